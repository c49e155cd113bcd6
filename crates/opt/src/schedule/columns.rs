//! The shape of a scan along y or z, whose lines lie side by side in memory.
//!
//! Each thread walks down one line, and its neighbours down the next ones, so together they read whole rows. Where
//! there are too few lines to fill a GPU, each is cut into *chunks* with a thread apiece. The chunks are folded first,
//! and their results, which again form lines side by side, are scanned in the same way. The shape depends on the sizes
//! alone, so a repeated run gives the same bits.

use std::fmt;

use super::tree::{self, Level, MAX_SMALL_BYTES};
use super::{Dispatch, THREADS, counted, is_small};
use crate::{Fold, Kernel, Plan};

/// The values that a thread of a small kernel loads before it stores any.
const BATCH: u32 = 4;
/// The shortest and the longest chunks for such a kernel, and the length of those for any other.
const MIN_CHUNK: u32 = 16;
const MAX_CHUNK: u32 = 512;
const LARGE_KERNEL_CHUNK: u32 = 8;
/// One thread walks so many values sooner than two more dispatches start.
const MAX_UNCUT: u32 = 64;
/// The threads that keep a large GPU's memory busy.
const ENOUGH_THREADS: u32 = 1 << 18;
/// From so many lines on, some idle time costs less than reading everything twice.
const ENOUGH_LINES: u32 = 1 << 16;
/// With fewer lines side by side, threads that run in step share cache lines only if their chunks are short.
const MIN_STRIDE: u32 = 32;

/// The shape of a scan whose threads walk down columns.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Columns {
    /// The lines that lie side by side, which is also the distance between two elements of one.
    pub stride: u32,
    /// The values that a thread loads at a time.
    pub batch: u32,
    pub value_bytes: u32,
    is_small: bool,
}

impl Columns {
    pub(super) fn settings(self) -> cgis_ir::ScheduleHints {
        cgis_ir::ScheduleHints::default()
    }

    /// The shape for a fold, if it is a scan whose lines are not contiguous.
    pub(super) fn propose(plan: &Plan, kernel: &Kernel, fold: &Fold) -> Option<Self> {
        let axis = usize::from(fold.scan?.axis?);
        let stride: u32 = fold.element.domain[..axis].iter().product();
        let value_bytes = tree::value_bytes(plan, fold);
        let is_small = is_small(plan, kernel) && value_bytes <= MAX_SMALL_BYTES;
        (stride > 1).then_some(Self { stride, batch: if is_small { BATCH } else { 1 }, value_bytes, is_small })
    }

    /// The most values in a chunk, for so many lines of this length.
    fn chunk_length(self, lines: u32, length: u32) -> u32 {
        if !self.is_small {
            LARGE_KERNEL_CHUNK
        } else if length <= MAX_UNCUT {
            length
        } else if self.stride < MIN_STRIDE {
            MIN_CHUNK
        } else if lines >= ENOUGH_LINES {
            MAX_CHUNK
        } else {
            (lines * length / ENOUGH_THREADS).clamp(MIN_CHUNK, MAX_CHUNK)
        }
    }

    /// The dispatches of a launch, and the bytes of the partial results that they keep.
    pub(super) fn dispatches(self, fold: &Fold) -> (Vec<Dispatch>, u64) {
        let segments = tree::segments(fold);
        let level = |length: u32, source: u32, sink: u32| {
            let chunks = length.div_ceil(self.chunk_length(segments, length));
            Level { segments, length, lanes: 1, chunks, source, sink }
        };
        let mut levels = vec![level(fold.block.iter().product(), 0, 0)];
        while let Some(&below) = levels.last().filter(|below| below.chunks > 1) {
            levels.push(level(below.chunks, below.sink, below.end()));
        }
        (tree::dispatches(fold, &levels, THREADS), tree::partial_bytes(&levels, self.value_bytes))
    }
}

impl fmt::Display for Columns {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} side by side, a thread for each chunk of one", counted(self.stride, "line"))
    }
}
