//! The memory of one buffer.

use std::ops::{Deref, DerefMut, Range};

use super::memory::{LINE_WORDS, allocate};

/// The cache lines of a small page. Addresses that are a page apart share a set of the first-level cache.
const PAGE_LINES: usize = 64;
/// The lines by which each buffer starts later in its page than the one before.
const STAGGER_LINES: usize = 11;

/// Words that start on a cache line, so that no aligned vector lies in two.
#[derive(Debug, Default)]
pub struct Buffer {
    memory: Vec<u32>,
    words: Range<usize>,
}

impl Buffer {
    /// So many zeros, if there is memory for them. Long buffers with different numbers start at different places of a
    /// page. A kernel goes through them in step, and its loads would otherwise wait for stores that only look alike.
    pub(super) fn zeros(len: usize, number: usize) -> Option<Self> {
        let period = LINE_WORDS * if len < LINE_WORDS * PAGE_LINES { 1 } else { PAGE_LINES };
        let memory: Vec<u32> = allocate(len.checked_add(period)?)?;
        let wanted = number * STAGGER_LINES * LINE_WORDS;
        let start = wanted.wrapping_sub(memory.as_ptr().addr() / size_of::<u32>()) % period;
        Some(Self { memory, words: start..start + len })
    }
}

impl Deref for Buffer {
    type Target = [u32];

    fn deref(&self) -> &[u32] {
        &self.memory[self.words.clone()]
    }
}

impl DerefMut for Buffer {
    fn deref_mut(&mut self) -> &mut [u32] {
        &mut self.memory[self.words.clone()]
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn buffers_start_on_lines_of_their_own() {
        let place = |len, number| {
            let buffer = Buffer::zeros(len, number).unwrap();
            assert_eq!(buffer[..], vec![0; len]);
            buffer.as_ptr().addr() % 4096
        };
        assert_eq!([0, 1, 2].map(|number| place(100_000, number)), [0, 704, 1408]);
        assert_eq!([place(0, 1) % 64, place(7, 2) % 64], [0, 0]);
    }
}
