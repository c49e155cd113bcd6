//! Threads with room for the deepest program, since the host's own may have a small stack.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::mpsc::{self, Sender};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::thread::{Builder, JoinHandle};

use cgis_hir::STACK_SIZE;

use super::{Error, Result};
use crate::wording::panic_message;

fn builder() -> Builder {
    Builder::new().name("cgis".into()).stack_size(STACK_SIZE)
}

fn no_thread(error: std::io::Error) -> Error {
    Error::device(format!("cannot start a thread: {}", crate::loader::describe(&error)))
}

/// Turns a panic in `work` into an error.
pub(super) fn caught<T>(work: impl FnOnce() -> Result<T>) -> Result<T> {
    catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|panic| {
        let said = panic_message(&*panic);
        Err(Error::device(format!("cgis broke off: {said}; this is a fault in cgis or in the driver")))
    })
}

/// Does `work` on a thread of its own, and waits for it.
pub(super) fn once<T: Send>(work: impl FnOnce() -> Result<T> + Send) -> Result<T> {
    std::thread::scope(|scope| {
        let thread = builder().spawn_scoped(scope, || caught(work)).map_err(no_thread)?;
        thread.join().unwrap_or_else(|_| Err(gone()))
    })
}

fn gone() -> Error {
    Error::device("a thread of cgis has ended; this is a fault in cgis")
}

/// Something to do with a worker's state.
type Job<S> = Box<dyn FnOnce(&mut S) + Send>;

fn lock<S>(state: &Mutex<S>) -> MutexGuard<'_, S> {
    state.lock().unwrap_or_else(PoisonError::into_inner)
}

/// A thread that works on an `S`, and drops it in the end. A call costs far less than a new thread would.
pub(super) struct Worker<S> {
    running: Option<Running<S>>,
}

struct Running<S> {
    jobs: Sender<Job<S>>,
    thread: JoinHandle<()>,
    state: Arc<Mutex<S>>,
}

impl<S: Send + 'static> Worker<S> {
    /// Starts the thread.
    pub(super) fn new(state: S) -> Result<Self> {
        let ((jobs, queue), state) = (mpsc::channel::<Job<S>>(), Arc::new(Mutex::new(state)));
        let own = state.clone();
        let thread = builder().spawn(move || queue.into_iter().for_each(|job| job(&mut lock(&own))));
        Ok(Self { running: Some(Running { jobs, thread: thread.map_err(no_thread)?, state }) })
    }

    /// Does `work` on a new thread, so that it can borrow from the caller.
    pub(super) fn call_borrowing<T: Send>(&self, work: impl FnOnce(&mut S) -> Result<T> + Send) -> Result<T> {
        let state = &self.running.as_ref().ok_or_else(gone)?.state;
        once(|| work(&mut lock(state)))
    }

    /// Does `work` on the thread, and waits for it.
    pub(super) fn call<T: Send + 'static>(&self, work: impl FnOnce(&mut S) -> Result<T> + Send + 'static) -> Result<T> {
        let ((answer, reply), Running { jobs, .. }) = (mpsc::sync_channel(1), self.running.as_ref().ok_or_else(gone)?);
        jobs.send(Box::new(move |state| drop(answer.send(caught(|| work(state)))))).map_err(|_| gone())?;
        reply.recv().map_err(|_| gone())?
    }
}

impl<S> Drop for Worker<S> {
    fn drop(&mut self) {
        if let Some(Running { jobs, thread, state }) = self.running.take() {
            drop((state, jobs));
            drop(thread.join());
        }
    }
}
