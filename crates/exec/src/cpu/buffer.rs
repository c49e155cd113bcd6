//! The memory of one buffer.

use std::ops::{Deref, DerefMut, Range};

use super::memory::{LINE_WORDS, allocate};

/// The cache lines of a small page. Addresses that are a page apart share a set of the first-level cache.
const PAGE_LINES: usize = 64;
/// The lines by which each buffer starts later in its page than the one before.
const STAGGER_LINES: usize = 11;

/// The words of a buffer.
#[derive(Debug)]
pub struct Buffer(Memory);

#[derive(Debug)]
enum Memory {
    /// The words start on a cache line, so that no aligned vector lies in two.
    Own { memory: Vec<u32>, words: Range<usize> },
    /// A caller's, which are only read.
    Borrowed(&'static [u32]),
}

impl Default for Buffer {
    fn default() -> Self {
        Self(Memory::Own { memory: Vec::new(), words: 0..0 })
    }
}

impl Buffer {
    /// So many zeros, if there is memory for them. Long buffers with different numbers start at different places of a
    /// page. A kernel goes through them in step, and its loads would otherwise wait for stores that only look alike.
    pub(super) fn zeros(len: usize, number: usize) -> Option<Self> {
        let period = LINE_WORDS * if len < LINE_WORDS * PAGE_LINES { 1 } else { PAGE_LINES };
        let memory: Vec<u32> = allocate(len.checked_add(period)?)?;
        let wanted = number * STAGGER_LINES * LINE_WORDS;
        let start = wanted.wrapping_sub(memory.as_ptr().addr() / size_of::<u32>()) % period;
        Some(Self(Memory::Own { memory, words: start..start + len }))
    }

    /// Words that belong to someone else.
    ///
    /// # Safety
    /// The buffer must not be used once the borrow has ended, and no kernel may write it.
    #[allow(unsafe_code, reason = "a session has no lifetime to tie the borrow to")]
    pub(crate) unsafe fn borrowing(words: &[u32]) -> Self {
        // SAFETY: the caller answers for the lifetime.
        Self(Memory::Borrowed(unsafe { &*std::ptr::from_ref(words) }))
    }

    /// The address of the words, for a kernel that may write them unless they are borrowed.
    pub(super) fn address(&mut self) -> *mut u32 {
        match &mut self.0 {
            Memory::Own { memory, words } => memory[words.clone()].as_mut_ptr(),
            Memory::Borrowed(words) => words.as_ptr().cast_mut(),
        }
    }
}

impl Deref for Buffer {
    type Target = [u32];

    fn deref(&self) -> &[u32] {
        match &self.0 {
            Memory::Own { memory, words } => &memory[words.clone()],
            Memory::Borrowed(words) => words,
        }
    }
}

impl DerefMut for Buffer {
    fn deref_mut(&mut self) -> &mut [u32] {
        match &mut self.0 {
            Memory::Own { memory, words } => &mut memory[words.clone()],
            Memory::Borrowed(_) => unreachable!("only a buffer that nothing changes is borrowed"),
        }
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
