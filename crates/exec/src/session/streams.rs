//! Moving streams in and out of their buffers, and the picture.

use cgis_ir::{BufferId, Slot, StreamView};

use super::Session;
use crate::plan::count;
use crate::{Result, room};

/// Where the last picture is.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Picture {
    None,
    /// In a buffer that nothing has written since.
    Live(BufferId),
    /// In the engine's kept copy.
    Kept,
}

/// Copies one leaf of each element. Each side is its words, the words per element, and the offsets of the components.
fn copy_leaf(from: (&[u32], usize, &[u32]), to: (&mut [u32], usize, &[u32])) {
    for (source, target) in from.0.chunks_exact(from.1).zip(to.0.chunks_exact_mut(to.1)) {
        for (&read, &write) in from.2.iter().zip(to.2) {
            target[write as usize] = source[read as usize];
        }
    }
}

/// Each leaf with the offsets of its components in a whole element.
fn with_offsets(slots: &[Slot]) -> impl Iterator<Item = (&Slot, Vec<u32>)> {
    slots.iter().scan(0, |start, slot| {
        let first = *start;
        *start += u32::from(slot.ty.width);
        Some((slot, (first..*start).collect()))
    })
}

impl Session {
    /// The number of elements in a stream.
    pub fn len(&self, view: &StreamView) -> usize {
        count(&self.plan.program.streams[view.global].shape, &self.sizes) as usize
    }

    /// Sets a stream, or a field of its elements.
    ///
    /// # Panics
    /// If `words` is not as long as the stream.
    pub fn write_stream(&mut self, view: &StreamView, words: &[u32]) -> Result<()> {
        let plan = self.plan.clone();
        let (len, width) = (self.len(view), plan.program.element_type(view).words() as usize);
        assert_eq!(words.len(), len * width, "the data does not fit `{}`", plan.program.stream_name(view));
        for (slot, offsets) in with_offsets(plan.layout.slots(view)) {
            self.save_picture(slot.buffer)?;
            let (stride, alone) = (self.stride(slot), self.is_alone(slot));
            if alone && stride == width {
                return self.engine.write(slot.buffer, words);
            }
            let mut buffer = if alone { vec![0; len * stride] } else { self.engine.read(slot.buffer, len * stride)? };
            copy_leaf((words, width, &offsets), (&mut buffer, stride, &slot.offsets));
            self.engine.write(slot.buffer, &buffer)?;
        }
        Ok(())
    }

    /// The words of a stream, or of a field of its elements.
    pub fn read_stream(&mut self, view: &StreamView) -> Result<Vec<u32>> {
        self.read_stream_start(view, usize::MAX)
    }

    /// The words of a stream's first `elements`, or of all if it has fewer.
    pub fn read_stream_start(&mut self, view: &StreamView, elements: usize) -> Result<Vec<u32>> {
        self.collect(view, elements, |session, slot, count| session.engine.read(slot.buffer, count))
    }

    /// Exchanges two streams of one type and shape.
    pub fn swap(&mut self, a: &StreamView, b: &StreamView) -> Result<()> {
        let plan = self.plan.clone();
        for (a, b) in plan.layout.slots(a).iter().zip(plan.layout.slots(b)) {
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
                self.engine.swap_leaves(a, b)?;
            }
        }
        Ok(())
    }

    /// The words of the shown stream as it was at the last `show`, if one has been reached.
    pub fn picture(&mut self) -> Result<Option<Vec<u32>>> {
        let plan = self.plan.clone();
        let Some(show) = plan.program.show.as_ref().filter(|_| self.picture != Picture::None) else { return Ok(None) };
        let words = self.collect(&show.stream, usize::MAX, |session, _, count| match session.picture {
            Picture::Live(buffer) => session.engine.read(buffer, count),
            _ => session.engine.read_kept(count),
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

    /// Puts elements together from their leaves. `read` gives so many words from the start of a leaf's buffer.
    fn collect(
        &mut self,
        view: &StreamView,
        elements: usize,
        read: impl Fn(&mut Self, &Slot, usize) -> Result<Vec<u32>>,
    ) -> Result<Vec<u32>> {
        let plan = self.plan.clone();
        let (len, width) = (self.len(view).min(elements), plan.program.element_type(view).words() as usize);
        let slots = plan.layout.slots(view);
        let is_whole = matches!(slots, [only] if self.is_alone(only));
        let passing = slots.iter().map(|slot| self.stride(slot)).max().filter(|_| !is_whole).unwrap_or(0);
        let what =
            || (format!("a copy of `{}`", plan.program.stream_name(view)), plan.program.streams[view.global].span);
        room::check(len as u64 * (width + passing) as u64 * 4, what)?;
        let mut words = Vec::new();
        for (slot, offsets) in with_offsets(plan.layout.slots(view)) {
            let stride = self.stride(slot);
            let buffer = read(self, slot, len * stride)?;
            if self.is_alone(slot) && stride == width {
                return Ok(buffer);
            }
            words.resize(len * width, 0);
            copy_leaf((&buffer, stride, &slot.offsets), (&mut words, width, &offsets));
        }
        Ok(words)
    }

    fn stride(&self, slot: &Slot) -> usize {
        self.plan.layout.buffers[slot.buffer].stride as usize
    }

    /// Whether a leaf has its buffer to itself.
    fn is_alone(&self, slot: &Slot) -> bool {
        self.stride(slot) == slot.offsets.len()
    }
}
