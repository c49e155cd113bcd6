//! The shape of a fold whose lines or blocks are narrow, and lie side by side in memory: a scan along y or z, or a
//! reduction of columns or of small blocks.
//!
//! A thread walks down a *strip* of one to four neighbouring lines or blocks, and its neighbours down the next strips,
//! so together they read whole rows. Where there are too few strips to fill a GPU, several *lanes* of a workgroup share
//! each, and join up through workgroup memory. Where that is still too little, each strip is cut into *chunks*. These
//! are folded first, and their results, which again form strips side by side, are folded or scanned in the same way.
//! The shape depends on the sizes alone, so a repeated run gives the same bits.

use std::fmt;

use cgis_ir::{ScheduleHints, Tunable};

use super::hardware::{ENOUGH_THREADS, WARP};
use super::tree::{self, Level, MAX_SMALL_BYTES};
use super::{Dispatch, Placement, QUAD, Target, counted, is_small};
use crate::{Fold, Kernel, Plan};

/// A reduction of fewer positions is a tree, whose shader is shorter.
const MIN_POSITIONS: u32 = 1 << 16;
/// The most that a thread loads from one row. With more, neighbouring threads would read too far apart.
const MAX_ROW_BYTES: u32 = 128;
/// The widest block that is walked down although a tree could load it in quads.
const MAX_QUAD_BLOCK: u32 = 8;
/// What a thread loads at a time, in at most so many rows.
const BATCH_BYTES: u32 = 128;
const MAX_BATCH: u32 = 16;
/// The rows at a time for a small launch, for a software driver, and where a lane's rows must be few.
const SHORT_BATCH: u32 = 4;
/// The threads of a workgroup that lie side by side, unless a scan needs more workgroups than that gives.
const ACROSS: u32 = WARP;
/// Threads that read less than this side by side share cache lines with the lanes below them.
const MIN_ACROSS_BYTES: u32 = 64;
/// The rows in a chunk of a kernel that is not small.
const LARGE_KERNEL_CHUNK: u32 = 8;
/// A thread takes so many batches sooner than another dispatch starts, and it never takes more than the second number.
const MAX_UNCUT_BATCHES: u32 = 8;
const MAX_BATCHES: u32 = 256;
/// From so many threads on, a scan loses less by idle time than by reading everything twice.
const ENOUGH_SCAN_THREADS: u32 = 1 << 14;
/// A scan's workgroups are made narrower until they have so many threads together.
const WANTED_SCAN_THREADS: u32 = 1 << 16;

/// The shape of a fold whose threads walk down columns.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Columns {
    /// The lines or blocks of a strip.
    pub width: u32,
    /// The neighbouring elements that each of them has in a row.
    pub block_width: u32,
    /// The strips that lie side by side.
    pub stride: u32,
    /// A workgroup is so many strips across, with so many lanes for each.
    pub across: u32,
    pub lanes: u32,
    /// The rows that a thread loads at a time.
    pub batch: u32,
    /// Whether neighbouring lanes take neighbouring rows, which changes the order.
    pub is_interleaved: bool,
    pub loads_quads: bool,
    /// The size of a strip's values.
    pub value_bytes: u32,
    /// The most batches that a thread takes from one chunk.
    max_batches: u32,
}

/// The elements of a block that lie side by side in memory, and how many blocks follow each other in that way.
fn row_of_blocks(fold: &Fold) -> (u32, u32) {
    let (mut block_width, mut blocks) = (1, 1);
    for (&extent, count) in fold.block.iter().zip(fold.blocks()) {
        if blocks > 1 && extent > 1 {
            break;
        }
        block_width *= extent;
        blocks *= count;
    }
    (block_width, blocks)
}

impl Columns {
    /// The shape for a fold, if its lines or blocks suit one.
    pub(super) fn propose(plan: &Plan, kernel: &Kernel, fold: &Fold, target: Target) -> Option<Self> {
        let hints = kernel.hints;
        if kernel.bounds.is_some() {
            return None;
        }
        let (block_width, blocks) = row_of_blocks(fold);
        let value_bytes = tree::value_bytes(plan, fold);
        let is_small = is_small(plan, kernel) && value_bytes <= MAX_SMALL_BYTES;
        let element_bytes = tree::element_bytes(plan, kernel, value_bytes);
        let most_positions = if is_small { tree::most_unrolled(kernel) } else { 1 };
        let most_in_row = (MAX_ROW_BYTES / element_bytes).clamp(1, most_positions);
        let is_large = fold.element.domain.iter().product::<u32>() >= MIN_POSITIONS;
        let is_asked = hints.get(Tunable::Tile).is_some();
        let suits = match fold.scan {
            Some(_) => block_width == 1,
            None => {
                let suits_tree = block_width > MAX_QUAD_BLOCK && fold.block[0].is_multiple_of(QUAD);
                block_width <= most_in_row && (is_asked || is_large && !suits_tree)
            }
        };
        if blocks == 1 || !suits {
            return None;
        }

        let mut columns = Self {
            width: 1,
            block_width,
            stride: blocks,
            across: tree::threads(value_bytes, target, hints),
            lanes: 1,
            batch: 1,
            is_interleaved: false,
            loads_quads: false,
            value_bytes,
            max_batches: LARGE_KERNEL_CHUNK,
        };
        if !is_small {
            return Some(columns);
        }
        columns.max_batches = MAX_BATCHES;
        let is_tuned = is_large || is_asked;
        if is_tuned {
            columns.take_quads(element_bytes, most_in_row);
        }
        let row_bytes = columns.span() * element_bytes;
        let usual = if is_tuned && !target.is_software { MAX_BATCH } else { SHORT_BATCH };
        let wanted = match hints.get(Tunable::PerThread) {
            Some(elements) => elements / columns.span(),
            None => usual.min(BATCH_BYTES / row_bytes),
        };
        columns.batch = wanted.min(most_positions / columns.span()).clamp(1, columns.rows(fold));
        columns.share_strips(fold, row_bytes, tree::threads(columns.value_bytes, target, hints), hints);
        Some(columns)
    }

    /// Widens the strips so that their rows are whole quads, and if possible their results too.
    fn take_quads(&mut self, element_bytes: u32, most_in_row: u32) {
        let gains = element_bytes < size_of::<[u32; QUAD as usize]>() as u32;
        let fits = |&width: &u32| {
            let span = width * self.block_width;
            let keeps_registers = width * self.value_bytes <= 2 * MAX_SMALL_BYTES;
            let is_needed = span <= 2 * MAX_QUAD_BLOCK || !(span / 2).is_multiple_of(QUAD) || width == 1;
            let is_whole = span.is_multiple_of(QUAD) && self.stride.is_multiple_of(width);
            gains && is_whole && is_needed && span <= most_in_row && keeps_registers
        };
        if let Some(width) = [QUAD, 2, 1].into_iter().find(fits) {
            self.loads_quads = true;
            self.width = width;
            self.stride /= width;
            self.value_bytes *= width;
        }
    }

    /// Arranges a workgroup's threads. Strips get lanes if they are long, and too few to fill a GPU.
    fn share_strips(&mut self, fold: &Fold, row_bytes: u32, threads: u32, hints: ScheduleHints) {
        let strips = self.strips(fold);
        let batches = self.rows(fold).div_ceil(self.batch);
        let across = match hints.get(Tunable::Tile) {
            Some(0) => threads,
            Some(elements) => (elements / self.span()).clamp(1, threads).min(self.stride),
            None if batches <= SHORT_BATCH || strips >= ENOUGH_THREADS && self.stride >= ACROSS => threads,
            None => {
                let mut across = ACROSS.min(threads);
                let is_sparse = |across: u32| fold.scan.is_some() && strips < WANTED_SCAN_THREADS / threads * across;
                let narrowest = (MIN_ACROSS_BYTES / row_bytes).max(1);
                while across > narrowest && is_sparse(across) && strips * threads / narrowest >= ENOUGH_SCAN_THREADS {
                    across /= 2;
                }
                across.min(self.stride)
            }
        };
        self.lanes = (threads / across).min(batches);
        self.across = if hints.get(Tunable::Tile).is_some_and(|it| it > 0) { across } else { threads / self.lanes };
        self.is_interleaved = fold.is_commutative && fold.scan.is_none() && self.lanes > 1;
        if self.stride * row_bytes < MIN_ACROSS_BYTES && !self.is_interleaved && self.lanes > 1 {
            // Lanes that keep the order share cache lines only if each takes few rows.
            self.max_batches = 1;
            if hints.get(Tunable::PerThread).is_none() {
                self.batch = self.batch.min(2 * SHORT_BATCH);
            }
        }
    }

    /// The elements in a row of a strip.
    pub fn span(self) -> u32 {
        self.width * self.block_width
    }

    /// The threads of a workgroup.
    pub fn threads(self) -> u32 {
        self.across * self.lanes
    }

    /// The rows that a strip's lanes load at a time. A chunk is a multiple of it, but for the last.
    pub fn rows_per_iteration(self) -> u32 {
        self.lanes * self.batch
    }

    fn strips(self, fold: &Fold) -> u32 {
        tree::segments(fold) / self.width
    }

    fn rows(self, fold: &Fold) -> u32 {
        fold.block.iter().product::<u32>() / self.block_width
    }

    /// The chunks of each strip, if it has this length.
    fn chunks(self, fold: &Fold, length: u32) -> u32 {
        let batches = length.div_ceil(self.rows_per_iteration());
        let threads = self.strips(fold).saturating_mul(self.lanes);
        let enough = if fold.scan.is_some() { ENOUGH_SCAN_THREADS } else { ENOUGH_THREADS / 2 };
        let chunk_batches = if batches <= MAX_UNCUT_BATCHES || threads >= enough {
            batches
        } else {
            (batches / (ENOUGH_THREADS / threads)).max(2)
        };
        batches.div_ceil(chunk_batches.min(self.max_batches))
    }

    /// The dispatches of a launch, and the bytes of the partial results that they keep.
    pub(super) fn dispatches(self, fold: &Fold) -> (Vec<Dispatch>, u64) {
        let (segments, lanes) = (self.strips(fold), self.lanes);
        let level = |length: u32, source: u32, sink: u32| Level {
            segments,
            length,
            lanes,
            chunks: self.chunks(fold, length),
            source,
            sink,
        };
        let mut levels = vec![level(self.rows(fold), 0, 0)];
        while let Some(&below) = levels.last().filter(|below| below.chunks > 1) {
            levels.push(level(below.chunks, below.sink, below.end()));
        }
        (tree::dispatches(fold, &levels, self.threads()), tree::partial_bytes(&levels, self.value_bytes))
    }

    /// Says which buffers are moved in quads.
    pub(super) fn place(self, placement: &mut Placement) {
        if self.loads_quads {
            tree::place_quads(self.width == QUAD, placement);
        }
    }

    pub(super) fn settings(self) -> ScheduleHints {
        let tile = if self.lanes > 1 { self.across * self.span() } else { 0 };
        // Lanes that do not divide a workgroup leave some of its threads out.
        let threads = self.threads().next_power_of_two();
        [(Tunable::Threads, threads), (Tunable::PerThread, self.batch * self.span()), (Tunable::Tile, tile)]
            .into_iter()
            .collect()
    }
}

impl fmt::Display for Columns {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let noun = if self.block_width == 1 { "line" } else { "block" };
        write!(f, "each thread walks down {}, {} at a time", counted(self.width, noun), counted(self.batch, "row"))?;
        match self.lanes {
            1 => Ok(()),
            lanes => write!(f, ", and {lanes} threads join theirs in workgroup memory"),
        }
    }
}
