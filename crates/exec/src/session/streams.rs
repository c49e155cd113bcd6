//! Moving streams in and out of their buffers, and the picture.

use cgis_ir::{BufferId, Slot, StreamView, shape};

use super::Session;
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

/// Where the components of one leaf lie in a run of elements.
struct Interleaving<'a> {
    stride_bytes: usize,
    byte_offsets: &'a [u32],
}

/// Copies one leaf of each element. Every component is 32 bits.
fn copy_leaf(source: &[u8], from: Interleaving, target: &mut [u8], to: Interleaving) {
    const BYTES: usize = size_of::<u32>();
    for (source, target) in source.chunks_exact(from.stride_bytes).zip(target.chunks_exact_mut(to.stride_bytes)) {
        for (&read, &write) in from.byte_offsets.iter().zip(to.byte_offsets) {
            target[write as usize..][..BYTES].copy_from_slice(&source[read as usize..][..BYTES]);
        }
    }
}

/// The size of a whole element with these leaves.
fn element_bytes(slots: &[Slot]) -> usize {
    slots.iter().map(|slot| slot.ty.bytes() as usize).sum()
}

/// Each leaf with the byte offsets of its components in a whole element.
fn with_offsets(slots: &[Slot]) -> impl Iterator<Item = (&Slot, Vec<u32>)> {
    slots.iter().scan(0, |start, slot| {
        let first = *start;
        *start += slot.ty.bytes();
        Some((slot, (first..*start).step_by(slot.ty.base.bytes() as usize).collect()))
    })
}

/// Zeros that take up so many bytes.
fn zeros(bytes: usize) -> Result<Vec<u32>> {
    let no_room = || Error::new(ErrorKind::Limit, format!("this machine has no memory for {bytes} bytes"));
    cpu::allocate(bytes.div_ceil(size_of::<u32>())).ok_or_else(no_room)
}

impl Session {
    /// The number of elements in a stream.
    pub fn len(&self, view: &StreamView) -> usize {
        shape::count(&self.plan.program.streams[view.global].shape, &self.plan.sizes) as usize
    }

    /// Sets a stream, or a field of its elements.
    ///
    /// # Panics
    /// If `words` is not as long as the stream.
    pub fn write_stream(&mut self, view: &StreamView, words: &[u32]) -> Result<()> {
        let plan = self.plan.clone();
        let (slots, len) = (plan.layout.slots(view), self.len(view));
        let (bytes, stride_bytes): (&[u8], _) = (bytemuck::cast_slice(words), element_bytes(slots));
        assert_eq!(bytes.len(), len * stride_bytes, "the data does not fit `{}`", plan.program.stream_name(view));
        for (slot, offsets) in with_offsets(slots) {
            self.save_picture(slot.buffer)?;
            if self.is_alone(slot) && slots.len() == 1 {
                return self.engine.write(slot.buffer, bytes);
            }
            let mut buffer = zeros(len * self.stride_bytes(slot))?;
            let buffer = bytemuck::cast_slice_mut(&mut buffer);
            if !self.is_alone(slot) {
                self.engine.read(slot.buffer, buffer)?;
            }
            copy_leaf(bytes, Interleaving { stride_bytes, byte_offsets: &offsets }, buffer, self.interleaving(slot));
            self.engine.write(slot.buffer, buffer)?;
        }
        Ok(())
    }

    /// The words of a stream, or of a field of its elements.
    pub fn read_stream(&mut self, view: &StreamView) -> Result<Vec<u32>> {
        self.read_stream_start(view, usize::MAX)
    }

    /// The words of a stream's first `elements`, or of all if it has fewer.
    pub fn read_stream_start(&mut self, view: &StreamView, elements: usize) -> Result<Vec<u32>> {
        self.collect(view, elements, |session, slot, bytes| session.engine.read(slot.buffer, bytes))
    }

    /// Exchanges two streams of one type and shape.
    pub fn swap(&mut self, a: &StreamView, b: &StreamView) -> Result<()> {
        let plan = self.plan.clone();
        for (first, second) in plan.layout.slot_ids(a).zip(plan.layout.slot_ids(b)) {
            let (a, b) = (&plan.layout[first], &plan.layout[second]);
            if self.is_alone(a) && self.is_alone(b) {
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

    /// The words of the shown stream as it was at the last `show`, if one has been reached.
    pub fn picture(&mut self) -> Result<Option<Vec<u32>>> {
        let plan = self.plan.clone();
        let Some(show) = plan.program.show.as_ref().filter(|_| self.picture != Picture::None) else { return Ok(None) };
        let words = self.collect(&show.stream, usize::MAX, |session, _, bytes| match session.picture {
            Picture::Live(buffer) => session.engine.read(buffer, bytes),
            Picture::Kept | Picture::None => session.engine.read_kept(bytes),
        });
        words.map(Some)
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

    /// Puts elements together from their leaves. `read` fills some bytes from the start of a leaf's buffer.
    fn collect(
        &mut self,
        view: &StreamView,
        elements: usize,
        read: impl Fn(&mut Self, &Slot, &mut [u8]) -> Result<()>,
    ) -> Result<Vec<u32>> {
        let plan = self.plan.clone();
        let (slots, len) = (plan.layout.slots(view), self.len(view).min(elements));
        let stride_bytes = element_bytes(slots);
        let is_whole_buffer = matches!(slots, [only] if self.is_alone(only));
        let widest = slots.iter().map(|slot| self.stride_bytes(slot)).max().expect("a stream has a leaf");
        let passing_bytes = if is_whole_buffer { 0 } else { widest };
        let what =
            || (format!("a copy of `{}`", plan.program.stream_name(view)), plan.program.streams[view.global].span);
        room::check(len as u64 * (stride_bytes + passing_bytes) as u64, what)?;

        let mut words = zeros(len * stride_bytes)?;
        let bytes = bytemuck::cast_slice_mut(&mut words);
        if is_whole_buffer {
            read(self, &slots[0], bytes)?;
            return Ok(words);
        }
        let mut passing = zeros(len * passing_bytes)?;
        for (slot, offsets) in with_offsets(slots) {
            let buffer = &mut bytemuck::cast_slice_mut(&mut passing)[..len * self.stride_bytes(slot)];
            read(self, slot, buffer)?;
            copy_leaf(buffer, self.interleaving(slot), bytes, Interleaving { stride_bytes, byte_offsets: &offsets });
        }
        Ok(words)
    }

    fn stride_bytes(&self, slot: &Slot) -> usize {
        self.plan.layout.buffers[slot.buffer].stride_bytes as usize
    }

    /// How a leaf lies in its buffer.
    fn interleaving<'a>(&self, slot: &'a Slot) -> Interleaving<'a> {
        Interleaving { stride_bytes: self.stride_bytes(slot), byte_offsets: &slot.byte_offsets }
    }

    /// Whether a leaf has its buffer to itself.
    fn is_alone(&self, slot: &Slot) -> bool {
        self.stride_bytes(slot) == slot.ty.bytes() as usize
    }
}
