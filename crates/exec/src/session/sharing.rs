//! Handing a buffer's memory from one session to another on the same device, or to the host.

use cgis_ir::{BufferId, Layout};

use super::Session;
use crate::cpu::Buffer;
use crate::{Result, Windows};

/// The memory of one buffer.
#[derive(Debug)]
pub enum Store {
    Cpu(Buffer),
    Gpu(Windows),
}

impl Session {
    /// Where the streams lie.
    pub fn layout(&self) -> &Layout {
        &self.plan.layout
    }

    /// Readies `buffers` for others to use, and gives the device all work so far.
    ///
    /// Swaps and hazards move streams from one memory to another. Where a buffer has a *home*, a memory that it was
    /// given by [`Self::put`], its contents go back there.
    pub fn release(&mut self, buffers: &[(BufferId, Option<Windows>)]) -> Result<()> {
        for (buffer, home) in buffers {
            self.save_picture(*buffer)?;
            home.iter().try_for_each(|home| self.engine.move_home(*buffer, home))?;
        }
        self.engine.flush()
    }

    /// Takes away the memory of a released buffer. The session must not be used until it is given one again.
    pub fn take(&mut self, buffer: BufferId) -> Store {
        self.engine.take(buffer)
    }

    /// Gives a buffer a memory of its length from this device, which no other buffer of the session has.
    ///
    /// # Panics
    /// If the memory is another back end's.
    pub fn put(&mut self, buffer: BufferId, store: Store) {
        self.engine.put(buffer, store);
    }
}
