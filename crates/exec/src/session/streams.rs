//! Moving streams in and out of their buffers, and the picture.

use std::collections::BTreeSet;

use cgis_ir::{BufferId, StreamId, StreamView, shape};

use super::{Session, Store, rows};
use crate::engine::Engine;
use crate::{Error, ErrorKind, Result, cpu, room};

/// Where the last picture is.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Picture {
    None,
    /// In a buffer that nothing has written since.
    Live(BufferId),
    /// In the engine's kept copy.
    Kept,
}

/// So many zeros.
fn zeros(bytes: usize) -> Result<Vec<u8>> {
    let no_room = || Error::new(ErrorKind::Limit, format!("this machine has no memory for {bytes} bytes"));
    cpu::allocate(bytes).ok_or_else(no_room)
}

impl Session {
    /// The number of elements in a stream.
    pub fn len(&self, view: &StreamView) -> usize {
        shape::count(&self.plan.program.streams[view.global].shape, &self.plan.sizes) as usize
    }

    /// Sets a stream, or a field of its elements.
    ///
    /// # Panics
    /// If `bytes` is not as long as the stream.
    pub fn write_stream(&mut self, view: &StreamView, bytes: &[u8]) -> Result<()> {
        let len = self.len(view);
        let needed = self.stream_bytes(view);
        assert_eq!(bytes.len(), needed, "the data does not fit `{}`", self.plan.program.stream_name(view));
        for portion in rows::portions(&self.plan.layout, view) {
            self.save_picture(portion.buffer)?;
            self.clear_if_due(portion.buffer)?;
            if portion.is_verbatim() {
                return self.engine.write(portion.buffer, bytes);
            }
            let mut buffer = self.room_for(view, portion.buffer_bytes(len, len))?;
            if !portion.fills_buffer() {
                self.engine.read(portion.buffer, &mut buffer)?;
            }
            portion.copy_to_buffer(bytes, &mut buffer);
            self.engine.write(portion.buffer, &buffer)?;
        }
        Ok(())
    }

    /// The bytes of a stream, or of a field of its elements.
    pub fn read_stream(&mut self, view: &StreamView) -> Result<Vec<u8>> {
        self.read_stream_start(view, usize::MAX)
    }

    /// The bytes of a stream's first `elements`, or of all if it has fewer.
    pub fn read_stream_start(&mut self, view: &StreamView, elements: usize) -> Result<Vec<u8>> {
        let mut bytes = self.room_for(view, self.len(view).min(elements) * self.element_bytes(view))?;
        self.read_stream_into(view, &mut bytes)?;
        Ok(bytes)
    }

    /// Fills `bytes` with whole elements from the start of a stream.
    pub fn read_stream_into(&mut self, view: &StreamView, bytes: &mut [u8]) -> Result<()> {
        let portions = rows::portions(&self.plan.layout, view);
        let len = self.len(view);
        portions.iter().try_for_each(|portion| self.clear_if_due(portion.buffer))?;
        let runner = match self.engine.as_cpu() {
            Some(runner) if !portions[0].is_verbatim() => runner,
            Some(_) | None => {
                return self.collect(view, bytes, |session, buffer, bytes| session.engine.read(buffer, bytes));
            }
        };
        // The CPU's buffers are at hand, so they need no staging copy.
        for portion in portions {
            let Store::Cpu(words) = runner.take(portion.buffer) else { unreachable!("the CPU has its own memory") };
            portion.copy_from_buffer(bytemuck::cast_slice(&words), len, bytes);
            runner.put(portion.buffer, Store::Cpu(words));
        }
        Ok(())
    }

    /// Exchanges two streams of one type, format and shape.
    pub fn swap(&mut self, a: &StreamView, b: &StreamView) -> Result<()> {
        let plan = self.plan.clone();
        // The other planes go with the first.
        let pairs = plan.layout.slot_ids(a).zip(plan.layout.slot_ids(b));
        for (first, second) in pairs.filter(|&(first, _)| plan.layout[first].plane == 0) {
            let (a, b) = (&plan.layout[first], &plan.layout[second]);
            self.clear_if_due(a.buffer)?;
            self.clear_if_due(b.buffer)?;
            if self.plan.layout.is_alone(a) && self.plan.layout.is_alone(b) {
                self.engine.swap_buffers(a.buffer, b.buffer);
                self.picture = match self.picture {
                    Picture::Live(buffer) if buffer == a.buffer => Picture::Live(b.buffer),
                    Picture::Live(buffer) if buffer == b.buffer => Picture::Live(a.buffer),
                    other => other,
                };
            } else {
                self.save_picture(a.buffer)?;
                self.save_picture(b.buffer)?;
                self.engine.swap_leaves(first, second)?;
            }
        }
        Ok(())
    }

    /// The bytes of the shown stream as it was at the last `show`, if one has been reached.
    pub fn picture(&mut self) -> Result<Option<Vec<u8>>> {
        if self.picture == Picture::None {
            return Ok(None);
        }
        let plan = self.plan.clone();
        let Some(show) = &plan.program.show else { return Ok(None) };
        let mut bytes = self.room_for(&show.stream, self.stream_bytes(&show.stream))?;
        self.collect(&show.stream, &mut bytes, |session, _, bytes| match session.picture {
            Picture::Live(buffer) => session.engine.read(buffer, bytes),
            Picture::Kept | Picture::None => session.engine.read_kept(bytes),
        })?;
        Ok(Some(bytes))
    }

    /// Frees the CPU's memory for all streams but the `wanted` ones and the picture. After this, only those and the
    /// scalars may be read, and nothing may be launched before a [reset](Self::reset).
    pub fn keep_only(&mut self, wanted: &[&StreamView]) {
        let plan = self.plan.clone();
        let Some(runner) = self.engine.as_cpu() else { return };
        runner.drop_spares();
        let wanted: BTreeSet<BufferId> =
            wanted.iter().flat_map(|view| plan.layout.slots(view)).map(|slot| slot.buffer).collect();
        for buffer in plan.layout.buffers.ids() {
            if !wanted.contains(&buffer) && self.picture != Picture::Live(buffer) {
                drop(runner.take(buffer));
            }
        }
    }

    /// Sets a local stream to zero, as far as anything can tell.
    pub(super) fn clear_later(&mut self, stream: StreamId) {
        self.uncleared.extend(self.plan.layout.slots(&stream.into()).iter().map(|slot| slot.buffer));
    }

    /// Clears a buffer that counts as zero, since its contents are about to matter.
    pub(super) fn clear_if_due(&mut self, buffer: BufferId) -> Result<()> {
        if self.uncleared.remove(&buffer) {
            self.save_picture(buffer)?;
            self.engine.clear(buffer)?;
        }
        Ok(())
    }

    /// Notes that the shown stream is the picture now.
    pub(super) fn take_picture(&mut self) {
        if let Some(show) = &self.plan.program.show {
            self.picture = Picture::Live(self.plan.layout.slots(&show.stream)[0].buffer);
        }
    }

    /// Copies the picture away if it lies in `buffer`, which is about to be written.
    pub(super) fn save_picture(&mut self, buffer: BufferId) -> Result<()> {
        if self.picture == Picture::Live(buffer) {
            self.engine.keep(buffer)?;
            self.picture = Picture::Kept;
        }
        Ok(())
    }

    /// Fills `bytes` with elements, put together from their leaves. `read` fills some bytes from the start of a buffer.
    fn collect(
        &mut self,
        view: &StreamView,
        bytes: &mut [u8],
        read: impl Fn(&mut Self, BufferId, &mut [u8]) -> Result<()>,
    ) -> Result<()> {
        let portions = rows::portions(&self.plan.layout, view);
        let len = self.len(view);
        if let [only] = &portions[..]
            && only.is_verbatim()
        {
            return read(self, only.buffer, bytes);
        }
        let elements = bytes.len() / self.element_bytes(view);
        let largest =
            portions.iter().map(|portion| portion.buffer_bytes(elements, len)).max().expect("a stream has a leaf");
        // The caller's bytes may not have been touched yet, and then the system counts them as free.
        self.check_room(view, bytes.len() + largest)?;
        let mut staging = zeros(largest)?;
        for portion in &portions {
            let buffer = &mut staging[..portion.buffer_bytes(elements, len)];
            read(self, portion.buffer, buffer)?;
            portion.copy_from_buffer(buffer, len, bytes);
        }
        Ok(())
    }

    /// So many zeros, for a copy of a stream.
    fn room_for(&self, view: &StreamView, bytes: usize) -> Result<Vec<u8>> {
        self.check_room(view, bytes)?;
        zeros(bytes)
    }

    /// Fails if this machine lacks so many bytes for a copy of a stream.
    pub fn check_room(&self, view: &StreamView, bytes: usize) -> Result<()> {
        let program = &self.plan.program;
        let what = || (format!("a copy of `{}`", program.stream_name(view)), program.streams[view.global].span);
        room::check(bytes as u64, what)
    }

    pub(super) fn element_bytes(&self, view: &StreamView) -> usize {
        self.plan.layout.slots(view).iter().map(|slot| slot.bytes() as usize).sum()
    }

    pub(super) fn stream_bytes(&self, view: &StreamView) -> usize {
        self.len(view) * self.element_bytes(view)
    }
}
