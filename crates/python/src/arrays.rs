//! Between NumPy's arrays and the stored form. `cgis._arrays` does the part that is easier in Python.

use cgis_data::numpy::{self, Element};
use cgis_driver::array::{Array, Datum};
use cgis_driver::diagnostic::{Diagnostic, Place};
use cgis_driver::{Code, Driver, target};
use cgis_exec::Elements;
use cgis_ir::{Program, Target};
use pyo3::buffer::PyUntypedBuffer;
use pyo3::exceptions::PyException;
use pyo3::intern;
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::{PyBool, PyByteArray, PyDict, PyFloat, PyInt, PyTuple, PyType};

use crate::errors::{self, Result, about};

/// Up to so many bytes are copied or converted without letting Python's other threads run.
const FEW_BYTES: usize = 64 << 10;

/// Some data of a program, with the form that NumPy has for it.
pub(crate) struct Port {
    pub(crate) name: String,
    pub(crate) target: Target,
    element: Element,
    dtype: Py<PyAny>,
}

/// The value of some data, or of a field of it, on its way in.
pub(crate) enum Input {
    /// An array whose memory is the stored form, with the sizes that it gives.
    Borrowed(Target, Vec<u32>, PyUntypedBuffer),
    Converted(Datum),
}

/// The value of some data on its way out, as NumPy holds it.
pub(crate) struct Output {
    /// In the order of the declaration.
    shape: Vec<u32>,
    memory: Memory,
}

/// Bytes that an array can be made of. The array keeps them alive.
#[pyclass(module = "cgis._native")]
struct Owner(Memory);

enum Memory {
    Copied(Vec<u8>),
    Computed(Elements),
}

fn helpers(py: Python<'_>) -> PyResult<&Bound<'_, PyModule>> {
    static HELPERS: PyOnceLock<Py<PyModule>> = PyOnceLock::new();
    Ok(HELPERS.get_or_try_init(py, || py.import("cgis._arrays").map(Bound::unbind))?.bind(py))
}

fn ndarray(py: Python<'_>) -> PyResult<&Bound<'_, PyType>> {
    static NDARRAY: PyOnceLock<Py<PyType>> = PyOnceLock::new();
    NDARRAY.import(py, "numpy", "ndarray")
}

/// The memory of a buffer in C order.
#[allow(unsafe_code, reason = "Python's buffers are raw memory")]
fn bytes_of(buffer: &PyUntypedBuffer) -> &[u8] {
    assert!(buffer.is_c_contiguous(), "only a contiguous buffer is kept");
    if buffer.len_bytes() == 0 {
        return &[];
    }
    // SAFETY: the memory stays for as long as the buffer does. As with NumPy's own functions, it is for the caller not
    // to write it from another thread meanwhile.
    unsafe { std::slice::from_raw_parts(buffer.buf_ptr().cast(), buffer.len_bytes()) }
}

impl Port {
    pub(crate) fn new(py: Python, program: &Program, target: Target) -> PyResult<Self> {
        let element = Element::of(program, &target);
        let dtype = helpers(py)?.call_method1("dtype_of", (&element.descr,))?.unbind();
        Ok(Self { name: target::name(program, &target), target, element, dtype })
    }

    /// Adds what a Python value gives for this data to `given`, and warns of what it loses.
    pub(crate) fn accept(&self, program: &Program, value: &Bound<PyAny>, given: &mut Vec<Input>) -> Result<()> {
        let py = value.py();
        if let Some(array) = self.borrow(program, value)? {
            given.push(array);
            return Ok(());
        }
        let parts = if let Some(SmallArray { descr, shape, bytes }) = small_array(value)? {
            numpy::read(program, &self.target, &descr, &shape, &bytes)
        } else {
            let is_struct = target::ty(program, &self.target).base().is_none();
            let array = helpers(py)?.call_method1("in_c_order", (value, is_struct));
            let array = array.map_err(|error| self.refused(py, program, error))?;
            if let Some(array) = self.borrow(program, &array)? {
                given.push(array);
                return Ok(());
            }
            let (descr, shape, memory): (String, Vec<usize>, Bound<PyAny>) =
                helpers(py)?.call_method1("taken_apart", (array,))?.extract()?;
            let buffer = PyUntypedBuffer::get(&memory)?;
            let read = || numpy::read(program, &self.target, &descr, &shape, bytes_of(&buffer));
            if buffer.len_bytes() > FEW_BYTES { py.detach(read) } else { read() }
        };
        for mut part in parts.map_err(|fault| self.at_declaration(program, *fault))? {
            errors::warn(py, part.warnings.drain(..).map(|warning| self.at_declaration(program, warning)))?;
            given.push(Input::Converted(part));
        }
        Ok(())
    }

    /// The value, if it is an array that needs no conversion.
    fn borrow(&self, program: &Program, value: &Bound<PyAny>) -> PyResult<Option<Input>> {
        let py = value.py();
        if !self.element.is_verbatim || !value.get_type().is(ndarray(py)?) {
            return Ok(None);
        }
        let dtype = value.getattr(intern!(py, "dtype"))?;
        if !dtype.is(&self.dtype) && !dtype.eq(&self.dtype)? {
            return Ok(None);
        }
        let dimensions = target::sizes(program, &self.target).len();
        // The buffer of a single number has no shape.
        if dimensions + self.element.axes.len() != value.getattr(intern!(py, "ndim"))?.extract::<usize>()?
            || dimensions == 0
        {
            return Ok(None);
        }
        let buffer = PyUntypedBuffer::get(value)?;
        let (sizes, axes) = buffer.shape().split_at(dimensions);
        let is_size = |size: &usize| (1..=i32::MAX as usize).contains(size);
        if !buffer.is_c_contiguous() || axes != self.element.axes || !sizes.iter().all(is_size) {
            return Ok(None);
        }
        let shape = sizes.iter().rev().map(|&size| size as u32).collect();
        Ok(Some(Input::Borrowed(self.target.clone(), shape, buffer)))
    }

    /// The error for a value of which NumPy makes no array.
    fn refused(&self, py: Python, program: &Program, error: PyErr) -> PyErr {
        if !error.is_instance_of::<PyException>(py) {
            return error;
        }
        let message = format!("the value for `{}` is no array of numbers: {}", self.name, error.value(py));
        let ours = PyErr::from(errors::Failure::from(about(program, &self.target, Code::BadData, message)));
        ours.set_cause(py, Some(error));
        ours
    }

    /// An array is in no file, so what is said of it stands at the declaration.
    fn at_declaration(&self, program: &Program, mut diagnostic: Diagnostic) -> Diagnostic {
        diagnostic.primary.place = Place::declaration(program, &self.target);
        Diagnostic { secondary: Vec::new(), ..diagnostic }
    }

    /// A copy of the data.
    pub(crate) fn read(&self, driver: &mut Driver) -> cgis_exec::Result<Output> {
        let Array { shape, bytes } = driver.observe(|driver| driver.read_array(&self.target))?;
        let bytes =
            if self.element.is_verbatim { bytes } else { numpy::elements(driver.program(), &self.target, &bytes) };
        Ok(Output { shape, memory: Memory::Copied(bytes) })
    }

    /// The data of a driver that is done with it.
    pub(crate) fn take(&self, driver: &mut Driver) -> cgis_exec::Result<Output> {
        if self.element.is_verbatim
            && let Target::Stream(view) = &self.target
            && let Some(elements) = driver.take_elements(view)
        {
            return Ok(Output { shape: driver.shape(view), memory: Memory::Computed(elements) });
        }
        self.read(driver)
    }

    /// The array for a value of this data. A single number or struct is one of NumPy's scalars.
    pub(crate) fn array<'py>(&self, py: Python<'py>, Output { shape, memory }: Output) -> PyResult<Bound<'py, PyAny>> {
        let shape: Vec<usize> =
            shape.iter().rev().map(|&size| size as usize).chain(self.element.axes.iter().copied()).collect();
        let array = array(py, &shape, self.dtype.bind(py), memory)?;
        if shape.is_empty() { array.get_item(PyTuple::empty(py)) } else { Ok(array) }
    }
}

/// An array of bytes with this shape.
pub(crate) fn of_bytes<'py>(py: Python<'py>, shape: &[usize], bytes: Vec<u8>) -> PyResult<Bound<'py, PyAny>> {
    array(py, shape, intern!(py, "u1"), Memory::Copied(bytes))
}

fn array<'py>(
    py: Python<'py>,
    shape: &[usize],
    dtype: &Bound<'py, PyAny>,
    memory: Memory,
) -> PyResult<Bound<'py, PyAny>> {
    let buffer = match memory {
        Memory::Copied(bytes) if bytes.len() <= FEW_BYTES => PyByteArray::new(py, &bytes).into_any(),
        memory => py.import("numpy")?.call_method1("asarray", (Owner(memory),))?,
    };
    ndarray(py)?.call1((PyTuple::new(py, shape)?, dtype, buffer))
}

/// A copy of a small array, or of a single number. Making it here spares a small call the detour through Python.
struct SmallArray {
    descr: String,
    shape: Vec<usize>,
    bytes: Vec<u8>,
}

/// The array that NumPy would make of one of Python's own numbers.
fn python_number(value: &Bound<PyAny>) -> Option<SmallArray> {
    let (descr, bytes) = if let Ok(float) = value.cast_exact::<PyFloat>() {
        ("<f8", float.value().to_le_bytes().into())
    } else if let Ok(truth) = value.cast_exact::<PyBool>() {
        ("|b1", vec![truth.is_true().into()])
    } else {
        ("<i8", value.cast_exact::<PyInt>().ok()?.extract::<i64>().ok()?.to_le_bytes().into())
    };
    Some(SmallArray { descr: descr.into(), shape: Vec::new(), bytes })
}

/// The value, if it is a number of Python or NumPy, or a small array of numbers.
fn small_array(value: &Bound<PyAny>) -> PyResult<Option<SmallArray>> {
    static NUMBER: PyOnceLock<Py<PyType>> = PyOnceLock::new();
    if let Some(number) = python_number(value) {
        return Ok(Some(number));
    }
    let py = value.py();
    if !value.get_type().is(ndarray(py)?) && !value.is_instance(NUMBER.import(py, "numpy", "number")?)? {
        return Ok(None);
    }
    let descr: String = value.getattr(intern!(py, "dtype"))?.getattr(intern!(py, "str"))?.extract()?;
    let is_plain = matches!(descr.as_bytes(), [_, b'b' | b'i' | b'u' | b'f', b'1' | b'2' | b'4' | b'8']);
    if !is_plain || value.getattr(intern!(py, "nbytes"))?.extract::<usize>()? > FEW_BYTES {
        return Ok(None);
    }
    let shape = value.getattr(intern!(py, "shape"))?.extract()?;
    let bytes = value.call_method0(intern!(py, "tobytes"))?.extract()?;
    Ok(Some(SmallArray { descr, shape, bytes }))
}

impl Input {
    pub(crate) fn target(&self) -> &Target {
        match self {
            Self::Borrowed(target, ..) | Self::Converted(Datum { target, .. }) => target,
        }
    }

    /// In the order of the declaration.
    pub(crate) fn shape(&self) -> &[u32] {
        match self {
            Self::Borrowed(_, shape, _) => shape,
            Self::Converted(datum) => &datum.array.shape,
        }
    }

    /// Its stored form.
    pub(crate) fn bytes(&self) -> &[u8] {
        match self {
            Self::Borrowed(.., buffer) => bytes_of(buffer),
            Self::Converted(datum) => &datum.array.bytes,
        }
    }
}

#[pymethods]
impl Owner {
    #[getter]
    fn __array_interface__<'py>(&mut self, py: Python<'py>) -> PyResult<Bound<'py, PyDict>> {
        let bytes = match &mut self.0 {
            Memory::Copied(bytes) => &mut bytes[..],
            Memory::Computed(elements) => elements.bytes_mut(),
        };
        let interface = PyDict::new(py);
        let is_read_only = false;
        interface.set_item("version", 3)?;
        interface.set_item("typestr", "|u1")?;
        interface.set_item("shape", (bytes.len(),))?;
        interface.set_item("data", (bytes.as_mut_ptr().expose_provenance(), is_read_only))?;
        Ok(interface)
    }
}
