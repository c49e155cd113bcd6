//! Buffers that several drivers, or a driver and its host, have in common.
//!
//! Swaps and gathers move a stream from one memory to another. So between calls its memory lies in a [`SharedBuffer`]:
//! a driver takes it out for each call, and puts back whichever memory holds the stream afterwards.

use std::sync::Arc;

use cgis_exec::{ErrorKind, Result, Session, Store, Windows};
use cgis_ir::BufferId;
use parking_lot::Mutex;

use crate::Driver;
use crate::failure::catch_on;
use crate::printing::assertion_error;

/// The memory of one buffer. Clones refer to the same, and keep it alive.
#[derive(Clone)]
pub struct SharedBuffer(Arc<Mutex<Contents>>);

struct Contents {
    /// Absent while a driver has it.
    store: Option<Store>,
    /// The memory that a host has borrowed, into which the stream must return after each call.
    home: Option<Windows>,
}

impl SharedBuffer {
    /// Keeps the contents in their present wgpu buffer from now on, and returns that. There is none on the CPU, or for
    /// contents that lie in several.
    pub fn pin(&self) -> Option<wgpu::Buffer> {
        let contents = &mut *self.0.lock();
        let Some(Store::Gpu(windows)) = &contents.store else { return None };
        if windows.all().len() > 1 {
            return None;
        }
        Some(contents.home.get_or_insert_with(|| windows.clone()).all()[0].clone())
    }
}

impl Driver {
    /// Does `work` while the session has the memory of its shared buffers, and no other driver does.
    pub(crate) fn with_session<T>(&mut self, work: impl FnOnce(&mut Session) -> Result<T>) -> Result<T> {
        let Self { device, session, shared, .. } = self;
        // All drivers lock in one order, so none waits for another that waits for it.
        let mut shared: Vec<_> = shared.iter().collect();
        shared.sort_by_key(|(_, memory)| Arc::as_ptr(&memory.0));
        let mut held: Vec<_> = shared.into_iter().map(|(&buffer, memory)| (buffer, memory.0.lock())).collect();
        let mut homes = Vec::new();
        for (buffer, contents) in &mut held {
            session.put(*buffer, contents.store.take().expect("a shared buffer has its memory between calls"));
            homes.push((*buffer, contents.home.clone()));
        }
        let result = catch_on(device, || {
            let result = work(session);
            let released = if homes.is_empty() { Ok(()) } else { session.release(&homes) };
            result.and_then(|value| released.map(|()| value))
        });
        for (buffer, contents) in &mut held {
            contents.store = Some(session.take(*buffer));
        }
        result.map_err(|error| match session.failed_assertion() {
            Some(line) if error.kind == ErrorKind::Assert => assertion_error(line),
            Some(_) | None => error,
        })
    }

    /// Lets others use `buffers` too.
    pub fn share(&mut self, buffers: &[BufferId]) -> Result<Vec<SharedBuffer>> {
        self.release(buffers)?;
        let share = |&buffer: &BufferId| {
            let mut contents = || Contents { store: Some(self.session.take(buffer)), home: None };
            self.shared.entry(buffer).or_insert_with(|| SharedBuffer(Arc::new(Mutex::new(contents())))).clone()
        };
        Ok(buffers.iter().map(share).collect())
    }

    /// Gives up the memory of `buffers` for that of others of the same lengths, on the same device.
    pub fn attach(&mut self, buffers: &[BufferId], others: &[SharedBuffer]) -> Result<()> {
        self.release(buffers)?;
        for (&buffer, other) in buffers.iter().zip(others) {
            self.adopt(buffer, other.clone());
        }
        Ok(())
    }

    /// The buffer that already has this memory, if any.
    pub fn buffer_with(&self, memory: &SharedBuffer) -> Option<BufferId> {
        self.shared.iter().find(|(_, known)| Arc::ptr_eq(&known.0, &memory.0)).map(|(&buffer, _)| buffer)
    }

    /// Gives up a released buffer's memory for another.
    pub(crate) fn adopt(&mut self, buffer: BufferId, memory: SharedBuffer) {
        drop(self.session.take(buffer));
        self.shared.insert(buffer, memory);
    }

    fn release(&mut self, buffers: &[BufferId]) -> Result<()> {
        let homeless: Vec<_> = buffers.iter().map(|&buffer| (buffer, None)).collect();
        self.with_session(|session| session.release(&homeless))
    }
}
