//! Ctrl+C, and any other signal whose handler raises an exception.
//!
//! Python runs its handlers only when the main thread asks for that. So a thread that runs a program asks now and then,
//! in a [periodic callback](cgis_exec::periodic), and stops the program if an exception comes of it.

use std::cell::Cell;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use cgis_exec::periodic;
use cgis_host::CancelToken;
use pyo3::prelude::*;

/// The two ways to stop a program.
#[derive(Default)]
pub(crate) struct Stop {
    after_step: AtomicBool,
    pub(crate) at_once: CancelToken,
}

/// What a thread is running.
struct Running {
    stop: Arc<Stop>,
    /// How long the step under way may go on after an exception.
    grace: Duration,
    raised: Option<(PyErr, Instant)>,
}

thread_local! {
    static RUNNING: Cell<Option<Running>> = const { Cell::new(None) };
}

impl Stop {
    /// Whether no further step is to start.
    pub(crate) fn is_asked(&self) -> bool {
        self.after_step.load(Ordering::Relaxed)
    }
}

/// Does `work` while Python's other threads run. Also returns the exception that has set `stop`, if one has.
pub(crate) fn detach_with_signals<T: Send>(
    py: Python,
    stop: &Arc<Stop>,
    grace: Duration,
    work: impl FnOnce() -> T + Send,
) -> (T, Option<PyErr>) {
    stop.after_step.store(false, Ordering::Relaxed);
    stop.at_once.reset();
    // A handler may itself run a program.
    let outer = RUNNING.replace(Some(Running { stop: stop.clone(), grace, raised: None }));
    let result = py.detach(|| periodic::with_callback(run_handlers, work));
    (result, RUNNING.replace(outer).and_then(|running| running.raised).map(|(error, _)| error))
}

fn run_handlers() {
    let Some(mut running) = RUNNING.take() else { return };
    if running.raised.is_none()
        && let Some(Err(error)) = Python::try_attach(|py| py.check_signals())
    {
        running.stop.after_step.store(true, Ordering::Relaxed);
        running.raised = Some((error, Instant::now()));
    }
    if running.raised.as_ref().is_some_and(|(_, when)| when.elapsed() >= running.grace) {
        running.stop.at_once.cancel();
    }
    RUNNING.set(Some(running));
}
