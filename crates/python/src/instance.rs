//! A program whose data stays on the device.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use cgis_data::{checkpoint, picture};
use cgis_driver::diagnostic::{Diagnostic, Place};
use cgis_driver::{Code, target};
use cgis_host::bindings::{Purpose, State};
use cgis_host::{KernelTime, Picture};
use cgis_ir::{StreamView, Target};
use pyo3::prelude::*;
use pyo3::types::PyDict;

use crate::arrays;
use crate::errors::{self, Failure, InProgram, Result, about};
use crate::inputs::{Inputs, check_given, check_shape};
use crate::program::Compiled;
use crate::runner::{Runner, on_large_stack};

/// How long a step may go on after Ctrl+C, so that the data is that of a whole step.
const GRACE: Duration = Duration::from_millis(500);

/// See `cgis.Instance`, which lets one thread at a time use it.
#[pyclass(module = "cgis._native")]
pub(crate) struct Instance {
    compiled: Arc<Compiled>,
    /// A class must be `Sync`. No thread ever waits for this lock.
    runner: parking_lot::Mutex<Runner>,
    #[pyo3(get)]
    steps: u64,
    /// Those of the last run.
    times: Vec<KernelTime>,
}

/// A stream of an instance, which others can be given in the place of an array.
#[pyclass(frozen, module = "cgis")]
pub(crate) struct SharedStream(pub(crate) cgis_host::SharedStream);

impl Instance {
    pub(crate) fn new(compiled: Arc<Compiled>, runner: Runner) -> Self {
        Self { compiled, runner: runner.into(), steps: 0, times: Vec::new() }
    }

    /// The instance that a checkpoint holds.
    pub(crate) fn restore(py: Python, compiled: Arc<Compiled>, path: &Path) -> Result<Self> {
        let code = compiled.code();
        let mut saved = py.detach(|| on_large_stack(|| checkpoint::read(path, code))).in_program(code)??;
        errors::warn(py, saved.warning.take())?;
        let (mut sizes, mut data) = (Vec::new(), Vec::new());
        for datum in saved.data {
            if let Target::Size(size) = datum.target {
                let length = target::codec(code, &datum.target).decode(&datum.array.bytes)[0];
                sizes.push((code.sizes[size].name.as_str(), length as usize));
            } else {
                data.push(datum);
            }
        }
        let mut runner = compiled.start(py, || Ok(sizes))?;
        runner.work(py, |state| {
            for datum in &data {
                check_shape(state, &datum.target, &datum.array.shape)?;
                state.write(&datum.target, &datum.array.bytes).in_program(code)?;
            }
            state.driver.leave_on_device(&saved.on_device).in_program(code)
        })?;
        Ok(Self { steps: saved.steps, ..Self::new(compiled, runner) })
    }

    fn last_picture(&mut self, py: Python) -> Result<Option<Picture>> {
        self.runner.get_mut().work(py, |state| state.picture().in_program(self.compiled.code()))
    }
}

/// The streams of these names, if they can be exchanged.
fn swappable(state: &State, (first, second): &(String, String)) -> Result<[StreamView; 2]> {
    let program = &state.program;
    let views = [state.stream(first).in_program(program)?, state.stream(second).in_program(program)?];
    let [a, b] = views.each_ref().map(Target::from);
    let form = |data: &Target| (target::ty(program, data), target::format(program, data), state.driver.shape(data));
    if a.overlaps(&b) || form(&a) != form(&b) {
        let message =
            format!("`{first}` and `{second}` cannot be swapped: that takes two streams of one type and shape");
        return Err(about(program, &a, Code::BadRun, message)
            .also(Place::declaration(program, &b), "the other")
            .into());
    }
    Ok(views)
}

#[pymethods]
impl Instance {
    #[getter]
    fn sizes(&mut self) -> Vec<(String, u32)> {
        let code = self.compiled.code();
        let sizes = self.runner.get_mut().state().driver.sizes();
        code.named_sizes().map(|size| (code.sizes[size].name.to_string(), sizes[size.index()])).collect()
    }

    fn get<'py>(&mut self, py: Python<'py>, name: &str) -> Result<Bound<'py, PyAny>> {
        let port = self.compiled.port(py, name, Purpose::Refer)?;
        let output = self.runner.get_mut().work(py, |state| {
            check_given(&state.program, state.unset.iter().filter(|leaf| leaf.overlaps(&port.target)))?;
            port.read(&mut state.driver).in_program(&state.program)
        })?;
        Ok(port.array(py, output)?)
    }

    fn set(&mut self, name: &str, value: &Bound<PyAny>) -> Result<()> {
        let mut inputs = Inputs::default();
        inputs.add(&self.compiled, name, value)?;
        self.runner.get_mut().work(value.py(), |state| inputs.set(state))
    }

    fn share(&mut self, py: Python, name: &str) -> Result<SharedStream> {
        self.runner.get_mut().work(py, |state| state.share(name).in_program(self.compiled.code()).map(SharedStream))
    }

    /// Executes CONTROL so often, and exchanges the pairs of streams after each time.
    fn run(&mut self, py: Python, steps: i64, swaps: Vec<(String, String)>) -> Result<()> {
        let code = self.compiled.code();
        if steps < 0 {
            return Err(
                Diagnostic::error(Code::BadRun, Place::of_program(code), format!("cannot run {steps} steps")).into()
            );
        }
        let mut is_within_step = false;
        let result = self.runner.get_mut().work_in_steps(py, GRACE, |state, stop| {
            check_given(code, &state.unset)?;
            let swaps: Vec<_> = swaps.iter().map(|pair| swappable(state, pair)).collect::<Result<_>>()?;
            is_within_step = true;
            for _ in (0..steps).take_while(|_| !stop.is_asked()) {
                state.execute().in_program(code)?;
                swaps.iter().try_for_each(|[a, b]| state.driver.swap(a, b)).in_program(code)?;
                self.steps += 1;
            }
            self.times = state.finish().in_program(code)?;
            is_within_step = false;
            Ok(())
        });
        result.map_err(|failure| {
            let error = PyErr::from(failure);
            let note = "The run has ended within a step, so the instance's data is only partly updated.";
            match is_within_step.then(|| error.add_note(py, note)) {
                Some(Err(other)) => Failure::Python(other),
                Some(Ok(())) | None => Failure::Python(error),
            }
        })
    }

    /// The entries of a report's `kernels`, as far as a host has them.
    fn kernels<'py>(&self, py: Python<'py>) -> PyResult<Vec<Bound<'py, PyDict>>> {
        let entry = |KernelTime { name, file, line, launches, time, .. }: &KernelTime| {
            let entry = PyDict::new(py);
            entry.set_item("name", name)?;
            file.iter().try_for_each(|file| entry.set_item("file", file.to_string_lossy()))?;
            entry.set_item("line", line)?;
            entry.set_item("launches", launches)?;
            entry.set_item("ms", time.as_secs_f64() * 1e3)?;
            Ok(entry)
        };
        self.times.iter().map(entry).collect()
    }

    fn picture<'py>(&mut self, py: Python<'py>) -> Result<Option<Bound<'py, PyAny>>> {
        let Some(Picture { width, height, pixels, .. }) = self.last_picture(py)? else { return Ok(None) };
        Ok(Some(arrays::of_bytes(py, &[height, width, 3], pixels.into_flattened())?))
    }

    fn png(&mut self, py: Python) -> Result<Option<Vec<u8>>> {
        let Some(Picture { width, height, pixels, .. }) = self.last_picture(py)? else { return Ok(None) };
        let mut png = Vec::new();
        py.detach(|| picture::encode(&mut png, [width as u32, height as u32], pixels.as_flattened()))
            .map_err(PyErr::from)?;
        Ok(Some(png))
    }

    fn save(&mut self, py: Python, path: PathBuf) -> Result<()> {
        let code = self.compiled.code();
        self.runner.get_mut().work(py, |state| {
            check_given(code, &state.unset)?;
            checkpoint::check_writable(&path, code, state.driver.sizes())?;
            let snapshot = state.driver.snapshot().in_program(code)?;
            Ok(on_large_stack(|| checkpoint::write(&path, code, &snapshot, self.steps)).in_program(code)??)
        })
    }
}

#[pymethods]
impl SharedStream {
    fn __repr__(&self) -> String {
        format!("<cgis.{:?}>", self.0)
    }
}
