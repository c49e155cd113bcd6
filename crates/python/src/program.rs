//! A compiled program, and its calls.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use cgis_driver::diagnostic::{Diagnostic, Place};
use cgis_driver::loader::{DiskLoader, check_source};
use cgis_driver::wording::listed;
use cgis_driver::{Code, failure, target};
use cgis_exec::{Backend, Device};
use cgis_hir::Loader;
use cgis_host::bindings::{self, Purpose, State};
use cgis_ir::{Access, Flow, SizeId, Target};
use parking_lot::Mutex;
use pyo3::prelude::*;
use pyo3::types::PyDict;

use crate::arrays::{Output, Port};
use crate::devices;
use crate::errors::{self, Failure, InProgram, Result};
use crate::inputs::{Inputs, Signature};
use crate::instance::Instance;
use crate::runner::{Runner, on_large_stack};

/// For how many signatures a program keeps its compiled kernels, and the memory that goes with them.
const MAX_IDLE: usize = 8;

/// See `cgis.Program`.
#[pyclass(frozen, module = "cgis._native")]
pub(crate) struct Program {
    compiled: Arc<Compiled>,
    /// Those that earlier calls have left, the latest last. A call takes one out, so that threads can call at once.
    idle: Mutex<Vec<(Signature, Runner)>>,
}

/// What a program and its instances have in common.
pub(crate) struct Compiled {
    program: cgis_host::Program,
    device: Device,
    /// The `extern` data, in text order.
    ports: Vec<(Flow, Arc<Port>)>,
    /// The leaves of all `extern in` data.
    needed: Vec<Target>,
}

/// Gives one text from memory, and what it imports from disk.
struct TextLoader {
    path: PathBuf,
    text: String,
}

impl Loader for TextLoader {
    fn identify(&self, path: &Path) -> PathBuf {
        DiskLoader.identify(path)
    }

    fn read(&self, path: &Path) -> std::result::Result<String, String> {
        if path == self.path {
            check_source(self.text.as_bytes()).map(|()| self.text.clone())
        } else {
            DiskLoader.read(path)
        }
    }
}

impl Compiled {
    pub(crate) fn code(&self) -> &Arc<cgis_ir::Program> {
        bindings::code(&self.program)
    }

    /// The named size of this name.
    pub(crate) fn size(&self, name: &str) -> Option<SizeId> {
        self.code().named_sizes().find(|&size| self.code().sizes[size].name == name)
    }

    /// The data, or the field, that a caller may set by this name.
    pub(crate) fn input(&self, py: Python, name: &str) -> Result<Arc<Port>> {
        self.port(py, name, Purpose::Set)
    }

    pub(crate) fn port(&self, py: Python, name: &str, purpose: Purpose) -> Result<Arc<Port>> {
        match self.ports.iter().find(|(flow, port)| port.name == name && (flow.reads() || purpose != Purpose::Set)) {
            Some((_, port)) => Ok(port.clone()),
            None => {
                let target = bindings::find(self.code(), name, purpose).in_program(self.code())?;
                Ok(Arc::new(Port::new(py, self.code(), target)?))
            }
        }
    }

    fn outputs(&self) -> impl Iterator<Item = &Port> {
        self.ports.iter().filter(|(flow, _)| flow.writes()).map(|(_, port)| &**port)
    }

    /// A runner with the `sizes` that a closure works out.
    pub(crate) fn start<'a>(
        &'a self,
        py: Python,
        sizes: impl FnOnce() -> Result<Vec<(&'a str, usize)>> + Send,
    ) -> Result<Runner> {
        let start = || {
            devices::check_process(&self.device).in_program(self.code())?;
            Runner::new(&self.device, self.code(), &sizes()?)
        };
        py.detach(|| on_large_stack(start)).in_program(self.code())?
    }
}

/// The device for a program, and the warning if `auto` has to pass over a GPU.
fn open(program: &cgis_ir::Program, backend: Backend, name: Option<String>) -> Result<(Device, Option<Diagnostic>)> {
    let device = devices::open((backend, name)).in_program(program)?;
    match device.check_types(program) {
        Ok(()) => {
            let warning = failure::why_on(&device, program);
            Ok((device, warning))
        }
        Err(reason) if backend == Backend::Auto => {
            let warning =
                failure::why_on_cpu(program, reason).help("`backend=\"cpu\"` chooses the CPU without this warning");
            Ok((devices::open((Backend::Cpu, None)).in_program(program)?, Some(warning)))
        }
        Err(reason) => Err(reason).in_program(program),
    }
}

#[pymethods]
impl Program {
    /// Compiles the file at `path`, or `text` as if it stood there.
    #[new]
    fn new(py: Python, path: PathBuf, text: Option<String>, backend: &str, device: Option<String>) -> Result<Self> {
        let place = Place::whole(&path);
        let unknown = || {
            let message = format!("there is no back end `{backend}`; there are {}", listed(Backend::NAMES));
            Diagnostic::error(Code::Device, place.clone(), message)
        };
        let backend = Backend::from_name(backend).ok_or_else(unknown)?;
        let compile = || match text {
            Some(text) => bindings::compile(TextLoader { path: DiskLoader.identify(&path), text }, &path),
            None => bindings::compile(DiskLoader, &path),
        };
        let program = py.detach(compile).map_err(|error| Failure::of_host(&error, place))?;
        let code = bindings::code(&program);
        let (device, warning) = py.detach(|| on_large_stack(|| open(code, backend, device))).in_program(code)??;
        errors::warn(py, bindings::warnings(&program).into_iter().chain(warning))?;
        let externs = target::globals(code, |access| matches!(access, Access::Extern(_)));
        let port =
            |data: &Target| Ok((target::declared_flow(code, data), Arc::new(Port::new(py, code, data.clone())?)));
        let ports = externs.iter().map(port).collect::<Result<_>>()?;
        let needed = bindings::needed_inputs(code);
        Ok(Self { compiled: Arc::new(Compiled { program, device, ports, needed }), idle: Mutex::default() })
    }

    #[getter]
    fn name(&self) -> &str {
        self.compiled.program.name()
    }

    #[getter]
    fn device(&self) -> &str {
        &self.compiled.device.info().name
    }

    #[getter]
    fn sizes(&self) -> Vec<&str> {
        self.compiled.program.sizes().collect()
    }

    #[getter]
    fn inputs(&self) -> Vec<&str> {
        self.compiled.program.inputs().collect()
    }

    #[getter]
    fn outputs(&self) -> Vec<&str> {
        self.compiled.program.outputs().collect()
    }

    #[getter]
    fn declarations(&self) -> Vec<String> {
        self.compiled.program.data().map(|data| data.to_string()).collect()
    }

    /// Executes CONTROL once, and returns the outputs by name.
    fn call<'py>(&self, values: &Bound<'py, PyDict>) -> Result<Bound<'py, PyDict>> {
        let py = values.py();
        let compiled = &*self.compiled;
        let inputs = Inputs::of(compiled, values)?;
        inputs.check_complete(compiled.code(), &compiled.needed)?;
        let results =
            if inputs.shared.is_empty() { self.call_again(py, &inputs)? } else { self.call_sharing(py, &inputs)? };
        let outputs = PyDict::new(py);
        for (port, output) in compiled.outputs().zip(results) {
            outputs.set_item(&port.name, port.array(py, output)?)?;
        }
        Ok(outputs)
    }

    fn instance(&self, values: &Bound<PyDict>) -> Result<Instance> {
        let inputs = Inputs::of(&self.compiled, values)?;
        let mut runner = self.compiled.start(values.py(), || inputs.solve(self.compiled.code()))?;
        runner.work(values.py(), |state| inputs.set(state))?;
        Ok(Instance::new(self.compiled.clone(), runner))
    }

    fn restore(&self, py: Python, path: PathBuf) -> Result<Instance> {
        Instance::restore(py, self.compiled.clone(), &path)
    }
}

impl Program {
    /// A call on the runner of an earlier one with the same signature, if there is one.
    fn call_again(&self, py: Python, inputs: &Inputs) -> Result<Vec<Output>> {
        let compiled = &*self.compiled;
        let signature = inputs.signature();
        let earlier = self.idle.lock().extract_if(.., |(known, _)| *known == signature).next();
        let is_used = earlier.is_some();
        let mut runner = match earlier {
            Some((_, runner)) => runner,
            None => compiled.start(py, || inputs.solve(compiled.code()))?,
        };
        let results = runner.work(py, |State { driver, program, .. }| {
            let mut call = || {
                if is_used {
                    // What CONTROL does not change is still zero, or is given again.
                    driver.rewind(&[], &[])?;
                }
                let mut streams = Vec::new();
                for given in &inputs.data {
                    match given.target() {
                        Target::Stream(view) => streams.push((view, given.bytes())),
                        scalar => driver.write(scalar, given.bytes())?,
                    }
                }
                driver.execute_on(&streams)?;
                // A GPU may still fail, and keeps a record of each launch until it is asked for the times.
                if driver.device().as_wgpu().is_some() {
                    driver.finish()?;
                }
                compiled.outputs().map(|port| port.take(driver)).collect::<cgis_exec::Result<_>>()
            };
            call().in_program(program)
        })?;
        let mut idle = self.idle.lock();
        idle.push((signature, runner));
        let oldest = (idle.len() > MAX_IDLE).then(|| idle.remove(0));
        drop(idle);
        drop(oldest);
        Ok(results)
    }

    /// A call with shared streams, which no later call may find attached.
    fn call_sharing(&self, py: Python, inputs: &Inputs) -> Result<Vec<Output>> {
        let (compiled, code) = (&*self.compiled, self.compiled.code());
        compiled.start(py, || inputs.solve(code))?.work(py, |state| {
            inputs.set(state)?;
            state.execute().in_program(code)?;
            compiled.outputs().map(|port| port.read(&mut state.driver).in_program(code)).collect()
        })
    }
}
