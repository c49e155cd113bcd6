//! Threads with room for the deepest program, since the host's own may have a small stack.

use std::sync::Arc;
use std::sync::mpsc::{self, Sender};
use std::thread::{Builder, JoinHandle};

use cgis_hir::STACK_SIZE;
use parking_lot::Mutex;

use crate::{Error, ErrorKind, Result};

fn builder() -> Builder {
    Builder::new().name("cgis".into()).stack_size(STACK_SIZE)
}

fn no_thread(error: std::io::Error) -> Error {
    Error::new(ErrorKind::Device, format!("cannot start a thread: {}", cgis_driver::loader::describe(&error)))
}

/// Turns a panic in `work` into an error.
fn caught<T>(work: impl FnOnce() -> Result<T>) -> Result<T> {
    cgis_driver::failure::catch(|| Ok(work())).map_err(|error| Error::from_device(error, None))?
}

/// Does `work` on a thread of its own, and waits for it.
pub(crate) fn once<T: Send>(work: impl FnOnce() -> Result<T> + Send) -> Result<T> {
    std::thread::scope(|scope| {
        let thread = builder().spawn_scoped(scope, || caught(work)).map_err(no_thread)?;
        thread.join().unwrap_or_else(|_| Err(gone()))
    })
}

fn gone() -> Error {
    Error::new(ErrorKind::Internal, "a thread of cgis has ended; this is a fault in cgis")
}

/// Something to do with a worker's state.
type Job<S> = Box<dyn FnOnce(&mut S) + Send>;

/// A thread that works on an `S`, and drops it in the end. A call costs far less than a new thread would.
pub(crate) struct Worker<S> {
    running: Option<Running<S>>,
}

struct Running<S> {
    jobs: Sender<Job<S>>,
    thread: JoinHandle<()>,
    state: Arc<Mutex<S>>,
}

impl<S: Send + 'static> Worker<S> {
    /// Starts the thread.
    pub(crate) fn new(state: S) -> Result<Self> {
        let (jobs, queue) = mpsc::channel::<Job<S>>();
        let state = Arc::new(Mutex::new(state));
        let own = state.clone();
        let thread = builder().spawn(move || queue.into_iter().for_each(|job| job(&mut own.lock())));
        Ok(Self { running: Some(Running { jobs, thread: thread.map_err(no_thread)?, state }) })
    }

    /// Does `work` on a new thread, so that it can borrow from the caller.
    pub(crate) fn call_borrowing<T: Send>(&self, work: impl FnOnce(&mut S) -> Result<T> + Send) -> Result<T> {
        let state = &self.running.as_ref().ok_or_else(gone)?.state;
        once(|| work(&mut state.lock()))
    }

    /// Does `work` on the thread, and waits for it.
    pub(crate) fn call<T: Send + 'static>(&self, work: impl FnOnce(&mut S) -> Result<T> + Send + 'static) -> Result<T> {
        let (answer, reply) = mpsc::sync_channel(1);
        let Running { jobs, .. } = self.running.as_ref().ok_or_else(gone)?;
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
