//! Moving a buffer's memory instead of copying it.
//!
//! A session can hand the memory to another session on the same device, or to the host. On the CPU it can also read a
//! caller's large inputs where they lie, and give its results away.

use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};

use cgis_ir::{Access, BufferId, Flow, Layout, StreamView};

use super::streams::Picture;
use super::{Session, rows};
use crate::cpu::Buffer;
use crate::{Result, Windows, control};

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

/// Fewer bytes than this are copied, which is as quick.
const LEAST_BYTES: usize = 64 << 10;

/// The elements of a stream, in the memory in which the CPU computed them.
pub struct Elements(Buffer);

impl Elements {
    /// Their stored form, and up to three bytes after it.
    pub fn bytes_mut(&mut self) -> &mut [u8] {
        bytemuck::cast_slice_mut(&mut self.0)
    }
}

impl Session {
    /// Executes CONTROL once on these inputs. Afterwards, those that are `extern in` count as not set.
    #[allow(unsafe_code, reason = "the session holds borrowed memory for the length of this call")]
    pub fn execute_on(&mut self, inputs: &[(&StreamView, &[u8])]) -> Result<()> {
        let mut borrowed: Vec<(BufferId, &[u32])> = Vec::new();
        for &(view, bytes) in inputs {
            match (self.buffer_to_borrow(view), bytemuck::try_cast_slice(bytes)) {
                (Some(buffer), Ok(words)) => {
                    assert_eq!(bytes.len(), self.stream_bytes(view), "the data fits its stream");
                    borrowed.push((buffer, words));
                }
                (None, _) | (_, Err(_)) => self.write_stream(view, bytes)?,
            }
        }
        let mut own = Vec::new();
        for (buffer, words) in borrowed {
            own.push((buffer, self.take(buffer)));
            // SAFETY: CONTROL does not change this buffer, and it gets its own memory back below, whatever happens.
            self.put(buffer, Store::Cpu(unsafe { Buffer::borrowing(words) }));
        }
        let result = catch_unwind(AssertUnwindSafe(|| self.execute()));
        for (buffer, store) in own {
            self.put(buffer, store);
            if self.picture == Picture::Live(buffer) {
                self.picture = Picture::None;
            }
        }
        result.unwrap_or_else(|panic| resume_unwind(panic))
    }

    /// Takes a stream's memory away, if that spares a copy. The session must be rewound before it executes again.
    pub fn take_elements(&mut self, view: &StreamView) -> Option<Elements> {
        let buffer = self.large_buffer_of(view)?;
        let Store::Cpu(words) = self.take(buffer) else { unreachable!("the CPU has its own memory") };
        Some(Elements(words))
    }

    /// The buffer of an input that the CPU can read wherever it lies.
    fn buffer_to_borrow(&mut self, view: &StreamView) -> Option<BufferId> {
        let is_input = self.plan.program.streams[view.global].access == Access::Extern(Flow::In);
        let buffer = self.large_buffer_of(view)?;
        (is_input && !control::changed_buffers(&self.plan, &[]).contains(&buffer)).then_some(buffer)
    }

    /// The CPU's buffer that holds a large stream's elements as a host has them, and nothing else.
    fn large_buffer_of(&mut self, view: &StreamView) -> Option<BufferId> {
        if self.stream_bytes(view) < LEAST_BYTES || self.engine.as_cpu().is_none() {
            return None;
        }
        match &rows::portions(&self.plan.layout, view)[..] {
            [only] if only.is_verbatim() => Some(only.buffer),
            _ => None,
        }
    }
}
