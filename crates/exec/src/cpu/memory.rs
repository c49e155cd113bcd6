//! Streams as the threads of one launch share them. All unsafe code of this back end that touches memory is here,
//! and in its submodules.
#![allow(unsafe_code, reason = "threads use interleaved words of one buffer, which no safe split can express")]

pub(super) mod narrow;
mod scattered;

use std::marker::PhantomData;
use std::sync::atomic::AtomicU32;

use cgis_ir::BufferId;
use cgis_opt::analysis::{BufferUse, Hazard};

use super::buffer::Buffer;
use super::code::Column;
use super::parallel;
use super::tile::{LANES, PATCH_WIDTH};

/// The rows of a product that one job computes. It is fixed, so that results do not depend on the threads.
const PRODUCT_ROWS: usize = 128;

/// The most terms of a product that are summed in `float`s. The library adds them in blocks of 256.
const PRODUCT_SPAN: usize = 1 << 16;

/// About the terms of a product that a core sums in one cycle.
const PRODUCT_TERMS_A_CYCLE: u64 = 4;

/// The words of a cache line.
pub(super) const LINE_WORDS: usize = 16;

/// So many zeros, if there is memory for them. The system supplies their pages when they are first used.
pub(crate) fn allocate<T: bytemuck::Zeroable>(len: usize) -> Option<Vec<T>> {
    let words: Vec<T> = bytemuck::try_zeroed_vec(len).ok()?;
    // With small pages, a long stream misses the address cache every 4 KiB, and the processor's prefetching stops
    // there.
    #[cfg(target_os = "linux")]
    {
        const HUGE_PAGE: usize = 2 << 20;
        let aligned = words.get(words.as_ptr().align_offset(HUGE_PAGE)..).unwrap_or_default();
        if size_of_val(aligned) >= HUGE_PAGE {
            let bytes = size_of_val(aligned) / HUGE_PAGE * HUGE_PAGE;
            // SAFETY: the range lies in `words`, and this advice changes no contents. It may be refused.
            unsafe { libc::madvise(aligned.as_ptr().cast_mut().cast(), bytes, libc::MADV_HUGEPAGE) };
        }
    }
    Some(words)
}

/// The words of one buffer.
#[derive(Clone, Copy)]
struct Words {
    start: *mut u32,
    len: usize,
    /// The entries in each plane.
    positions: usize,
}

impl Words {
    /// The address of `column`'s cell in element `first`, after checking that `count` elements from there exist.
    #[inline(always)]
    fn at<Cell>(self, column: Column, first: usize, count: usize) -> *mut Cell {
        let (first, stride) = (usize::from(column.plane) * self.positions + first, usize::from(column.stride));
        assert!(column.offset < column.stride && (first + count) * stride <= self.cells::<Cell>());
        self.start.cast::<Cell>().wrapping_add(first * stride + usize::from(column.offset))
    }

    /// The address of `column`'s first cell, and the number from there of the last entry that lies within the memory.
    #[inline(always)]
    fn span<Cell>(self, column: Column) -> (*const Cell, u32) {
        let start = self.at::<Cell>(column, 0, 1);
        let entries = self.cells::<Cell>() / usize::from(column.stride) - usize::from(column.plane) * self.positions;
        (start, u32::try_from(entries - 1).unwrap_or(u32::MAX))
    }

    #[inline(always)]
    fn cells<Cell>(self) -> usize {
        self.len * (size_of::<u32>() / size_of::<Cell>())
    }
}

/// What one launch reads and writes.
///
/// Threads meet in a cell only through the atomics of [`scattered`]. Otherwise each writes only at its own positions,
/// and where a kernel reads words that other positions write, it has a hazard and so two buffers.
pub(super) struct Memory<'a> {
    /// By buffer: its words as they were before the launch, and where its new words go.
    buffers: Vec<[Words; 2]>,
    borrow: PhantomData<&'a mut [u32]>,
}

// SAFETY: see above.
unsafe impl Sync for Memory<'_> {}

/// Calls `$body` with a stride that the compiler knows, so that it can use vector shuffles.
macro_rules! with_stride {
    ($column:expr, |$stride:ident| $body:expr) => {
        with_stride!($column, $stride, $body, 1, 2, 3, 4)
    };
    ($column:expr, $stride:ident, $body:expr, $($known:literal),*) => {
        match $column.stride {
            $($known => {
                let $stride = $known;
                $body
            })*
            other => {
                let $stride = usize::from(other);
                $body
            }
        }
    };
}
use with_stride;

/// Asks for what the next tile will want in the place of this `line` of a column's words from `start` on. A tile
/// touches memory in bursts, and would otherwise wait for each.
#[inline(always)]
fn prefetch(start: *mut u32, column: Column, line: usize) {
    let (stride, offset) = (usize::from(column.stride), usize::from(column.offset));
    let _address = start.wrapping_add(LANES * stride + (line * stride + offset) * LINE_WORDS);
    #[cfg(target_arch = "x86_64")]
    // SAFETY: a prefetch never faults.
    unsafe {
        std::arch::x86_64::_mm_prefetch::<{ std::arch::x86_64::_MM_HINT_T0 }>(_address.cast());
    }
}

impl<'a> Memory<'a> {
    /// The memory for a kernel with these `uses`. Each buffer with a hazard has a spare of its length: a copy, or the
    /// one to fill. `positions` has the entries in each plane of each buffer.
    pub(super) fn new(
        positions: &[usize],
        uses: &[BufferUse],
        buffers: &'a mut [Buffer],
        spares: &'a mut [Buffer],
    ) -> Self {
        let of = |positions: usize, words: &mut Buffer| Words { start: words.address(), len: words.len(), positions };
        let mut buffers: Vec<_> = positions.iter().zip(buffers).map(|(&count, words)| [of(count, words); 2]).collect();
        for used in uses {
            let [old, new] = &mut buffers[used.buffer.index()];
            match used.hazard() {
                Hazard::None => {}
                Hazard::Copy => *old = of(old.positions, &mut spares[used.buffer.index()]),
                Hazard::Flip => *new = of(new.positions, &mut spares[used.buffer.index()]),
            }
        }
        Self { buffers, borrow: PhantomData }
    }

    /// A column's buffer as it was before the launch.
    #[inline(always)]
    fn old(&self, column: Column) -> Words {
        self.buffers[column.buffer.index()][0]
    }

    /// Where a column's new words go.
    #[inline(always)]
    fn new_words(&self, column: Column) -> Words {
        self.buffers[column.buffer.index()][1]
    }

    /// A buffer's old words and its new ones, for machine code.
    pub(super) fn cells_of(&self, buffer: BufferId) -> [&[AtomicU32]; 2] {
        // SAFETY: the words are borrowed for as long as this memory, and an atomic is laid out as its number.
        self.buffers[buffer.index()].map(|words| unsafe { std::slice::from_raw_parts(words.start.cast(), words.len) })
    }

    /// Fills `out` with the old words of the elements from `first` on.
    #[inline(always)]
    pub(super) fn load(&self, column: Column, first: usize, out: &mut [u32]) {
        if let Some((format, _)) = column.narrow {
            return narrow::load(self, column, format, first, out);
        }
        let start: *mut u32 = self.old(column).at(column, first, out.len());
        with_stride!(column, |stride| for (index, word) in out.iter_mut().enumerate() {
            // SAFETY: `at` has checked the bounds.
            *word = unsafe { start.add(index * stride).read() };
        });
    }

    /// As `load`, for a tile's own elements: it also asks for those of the next tile.
    #[inline(always)]
    pub(super) fn load_ahead(&self, column: Column, first: usize, out: &mut [u32]) {
        if let Some((format, _)) = column.narrow {
            return narrow::load(self, column, format, first, out);
        }
        let start: *mut u32 = self.old(column).at(column, first, out.len());
        with_stride!(column, |stride| {
            let (lines, rest) = out.as_chunks_mut::<LINE_WORDS>();
            // SAFETY: `at` has checked the bounds.
            let read = |index: usize| unsafe { start.add(index * stride).read() };
            for (line, words) in lines.iter_mut().enumerate() {
                for (index, word) in words.iter_mut().enumerate() {
                    *word = read(line * LINE_WORDS + index);
                }
                prefetch(start, column, line);
            }
            rest.iter_mut().zip(lines.len() * LINE_WORDS..).for_each(|(word, index)| *word = read(index));
        });
    }

    /// Sets the words of the elements from `first` on.
    #[inline(always)]
    pub(super) fn store(&self, column: Column, first: usize, words: &[u32]) {
        if let Some((format, base)) = column.narrow {
            return narrow::store(self, column, format, base, first, words);
        }
        let start: *mut u32 = self.new_words(column).at(column, first, words.len());
        let (lines, _) = words.as_chunks::<LINE_WORDS>();
        let whole = if column.stride == 1 { lines.len() } else { 0 };
        for (line, words) in lines[..whole].iter().enumerate() {
            // SAFETY: `at` has checked the bounds.
            unsafe { start.cast::<[u32; LINE_WORDS]>().add(line).write(*words) };
            prefetch(start, column, line);
        }
        for (index, &word) in words.iter().enumerate().skip(whole * LINE_WORDS) {
            // SAFETY: likewise.
            unsafe { start.add(index * usize::from(column.stride)).write(word) };
        }
    }

    /// Sets all `N` words of the elements from `first` on.
    #[inline(always)]
    pub(super) fn interleave<const N: usize>(&self, column: Column, first: usize, words: [&[u32]; N]) {
        if let Some((format, base)) = column.narrow {
            return narrow::interleave(self, column, format, base, first, &words);
        }
        let count = words[0].len();
        assert!((column.offset, usize::from(column.stride)) == (0, N) && words.iter().all(|list| list.len() == count));
        let start: *mut u32 = self.new_words(column).at(column, first, count);
        // SAFETY: `at` has checked the bounds, and all these words are at this thread's positions.
        let elements = unsafe { std::slice::from_raw_parts_mut(start.cast::<[u32; N]>(), count) };
        for (index, element) in elements.iter_mut().enumerate() {
            *element = std::array::from_fn(|word| words[word][index]);
        }
    }

    /// The number of entries in each plane of a buffer.
    pub(super) fn positions(&self, buffer: BufferId) -> usize {
        self.buffers[buffer.index()][0].positions
    }

    /// The old word of one element.
    #[inline(always)]
    pub(super) fn word(&self, column: Column, element: u32) -> u32 {
        let Some((format, _)) = column.narrow else { return self.reader(column).word(element) };
        let mut word = [element];
        narrow::look_up(self, column, format, &mut word);
        word[0]
    }

    /// Gives the old word of any element, in a stream without a format.
    #[inline(always)]
    pub(super) fn reader(&self, column: Column) -> Reader<'_> {
        let (start, last) = self.old(column).span(column);
        Reader { start, stride: column.stride.into(), last, borrow: PhantomData }
    }

    /// `result = left · right`, with `rows` by `depth` times `depth` by `columns` floats. Ends early once `stop` says
    /// so.
    pub(super) fn multiply(
        &self,
        [left, right, result]: [Column; 3],
        [rows, depth, columns]: [usize; 3],
        stop: impl Fn() -> bool + Sync,
    ) {
        let threads = parallel::threads_for(Some(rows as u64 * depth as u64 * columns as u64 / PRODUCT_TERMS_A_CYCLE));
        parallel::for_each(threads, (0..rows).step_by(PRODUCT_ROWS), |first| {
            if stop() {
                return;
            }
            let count = PRODUCT_ROWS.min(rows - first);
            let a = self.old(left).at::<f32>(left, first * depth, count * depth);
            let b = self.old(right).at::<f32>(right, 0, depth * columns);
            let c = self.new_words(result).at::<f32>(result, first * columns, count * columns);
            let (k, n) = (depth.cast_signed(), columns.cast_signed());
            // SAFETY: `at` has checked the bounds, and a result that is also an operand has a hazard.
            let multiply_span = |start: usize| unsafe {
                let (a, b, terms) = (a.add(start), b.add(start * columns), PRODUCT_SPAN.min(depth - start));
                matrixmultiply::sgemm(count, terms, columns, 1.0, a, k, 1, b, n, 1, 0.0, c, n, 1);
            };
            if depth <= PRODUCT_SPAN {
                return multiply_span(0);
            }
            let mut sums = vec![0.0; count * columns];
            for start in (0..depth).step_by(PRODUCT_SPAN).take_while(|_| !stop()) {
                multiply_span(start);
                // SAFETY: `at` has checked the bounds, and no other job has these rows.
                let partial = unsafe { std::slice::from_raw_parts(c, sums.len()) };
                sums.iter_mut().zip(partial).for_each(|(sum, &part)| *sum += f64::from(part));
            }
            // SAFETY: as for the partial sums.
            let results = unsafe { std::slice::from_raw_parts_mut(c, sums.len()) };
            results.iter_mut().zip(sums).for_each(|(result, sum)| *result = sum as f32);
        });
    }
}

/// The old words of one column. A number past the end, which only an idle lane has, reads the last.
pub(super) struct Reader<'a> {
    start: *const u32,
    stride: usize,
    last: u32,
    borrow: PhantomData<&'a [u32]>,
}

impl Reader<'_> {
    /// The word of one element.
    #[inline(always)]
    pub(super) fn word(&self, element: u32) -> u32 {
        // SAFETY: element `last` exists.
        unsafe { self.start.add(element.min(self.last) as usize * self.stride).read() }
    }

    /// The words for neighbouring lanes. Those often want one element, or consecutive ones, and then one read does.
    #[inline(always)]
    pub(super) fn line(&self, elements: &[u32; PATCH_WIDTH]) -> [u32; PATCH_WIDTH] {
        let [first, .., last] = *elements;
        if first == last && *elements == [first; PATCH_WIDTH] {
            return [self.word(first); PATCH_WIDTH];
        }
        let mut words = [0; PATCH_WIDTH];
        if last.checked_sub(first) == Some(PATCH_WIDTH as u32 - 1) && last <= self.last && self.stride == 1 {
            words.iter_mut().zip(0..).for_each(|(word, lane)| *word = first + lane);
            if *elements == words {
                // SAFETY: the elements from `first` to `last` exist.
                return unsafe { self.start.add(first as usize).cast::<[u32; PATCH_WIDTH]>().read() };
            }
        }
        for (word, &element) in words.iter_mut().zip(elements) {
            *word = self.word(element);
        }
        words
    }
}
