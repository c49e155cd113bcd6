//! A program with its sizes on a device, and the thread on which it works.

use std::sync::Arc;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;

use cgis_driver::printing::{Printer, left_out};
use cgis_driver::{STACK_SIZE, failure};
use cgis_exec::{Device, Error, ErrorKind, periodic};
use cgis_host::bindings::State;
use cgis_ir::Program;
use pyo3::prelude::*;

use crate::devices;
use crate::errors::{Failure, InProgram, Result};
use crate::signals::{self, Stop};

/// Code that nests no deeper than this runs on the CPU with the stack of any of Python's threads.
const SHALLOW: usize = 24;

/// A host's state, which can be stopped.
pub(crate) struct Runner {
    /// It is absent only while it is dropped.
    state: Option<State>,
    stop: Arc<Stop>,
    /// Whether it needs a thread with a large stack. Otherwise the caller's does the work, which is much quicker.
    is_deep: bool,
}

/// Does `work` on a thread with room for the deepest program, while this one goes on calling its periodic callback.
pub(crate) fn on_large_stack<T: Send>(work: impl FnOnce() -> T + Send) -> cgis_exec::Result<T> {
    std::thread::scope(|scope| {
        let (sender, receiver) = mpsc::sync_channel(1);
        let thread = std::thread::Builder::new().name("cgis".into()).stack_size(STACK_SIZE);
        let started = thread.spawn_scoped(scope, move || drop(sender.send(failure::catch(|| Ok(work())))));
        started.map_err(|error| Error::new(ErrorKind::Limit, format!("cannot start a thread: {error}")))?;
        loop {
            match receiver.recv_timeout(periodic::INTERVAL) {
                Ok(result) => return result,
                Err(RecvTimeoutError::Timeout) => periodic::call_if_due(),
                Err(RecvTimeoutError::Disconnected) => unreachable!("the thread catches its panics"),
            }
        }
    })
}

impl Runner {
    /// Sets aside the data, and compiles the kernels. Call it on a large stack.
    pub(crate) fn new(device: &Device, program: &Arc<Program>, sizes: &[(&str, usize)]) -> Result<Self> {
        let stop = Arc::<Stop>::default();
        let state = State::new(device, program, sizes, Some(stop.at_once.clone())).in_program(program)?;
        // A GPU compiles some shaders only when they are launched.
        let is_deep = device.as_wgpu().is_some() || state.driver.plan().depth() > SHALLOW;
        Ok(Self { state: Some(state), stop, is_deep })
    }

    pub(crate) fn state(&self) -> &State {
        self.state.as_ref().expect("a runner has its state until it is dropped")
    }

    /// Does `work` while Python's other threads run, and then passes on what the program has printed. Ctrl+C stops it.
    pub(crate) fn work<T: Send>(&mut self, py: Python, work: impl FnOnce(&mut State) -> Result<T> + Send) -> Result<T> {
        self.work_in_steps(py, Duration::ZERO, |state, _| work(state))
    }

    /// The same, but after Ctrl+C `work` has so much time to end by itself.
    pub(crate) fn work_in_steps<T: Send>(
        &mut self,
        py: Python,
        grace: Duration,
        work: impl FnOnce(&mut State, &Stop) -> Result<T> + Send,
    ) -> Result<T> {
        let Self { state, stop, is_deep } = self;
        let state = state.as_mut().expect("a runner has its state until it is dropped");
        devices::check_process(state.driver.device()).in_program(&state.program)?;
        let (result, raised) = signals::detach_with_signals(py, stop, grace, || {
            if *is_deep { on_large_stack(|| work(state, stop)) } else { failure::catch(|| Ok(work(state, stop))) }
        });
        let printed = print_lines(py, state);
        if let Some(exception) = raised {
            return Err(Failure::Python(exception));
        }
        let value = result.in_program(&state.program)??;
        printed.map(|()| value).map_err(Failure::Python)
    }
}

/// Writes the program's lines to `sys.stdout`, where a notebook shows them.
fn print_lines(py: Python, state: &mut State) -> PyResult<()> {
    if !state.driver.has_messages() {
        return Ok(());
    }
    let mut printer = Printer::new(&state.program);
    let mut lines: Vec<String> = printer.take(&mut state.driver).iter().map(ToString::to_string).collect();
    if printer.left_out() > 0 {
        lines.push(left_out(printer.left_out()));
    }
    if !lines.is_empty() {
        py.import("builtins")?.call_method1("print", (lines.join("\n"),))?;
    }
    Ok(())
}

impl Drop for Runner {
    fn drop(&mut self) {
        let Some(state) = self.state.take() else { return };
        if devices::check_process(state.driver.device()).is_err() {
            // Freeing it would wait for the parent's driver.
            std::mem::forget(state);
        } else {
            drop(on_large_stack(|| drop(state)));
        }
    }
}
