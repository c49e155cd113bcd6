//! The shape of a reduction or a scan: a tree that keeps the order and needs no identity.
//!
//! The values form *segments* of one length: one for a scalar result, and otherwise one for each block or line. A level
//! of the tree cuts each segment into *chunks*. Each of a chunk's *lanes* folds a short *run*, and the lanes join up
//! through workgroup memory. The chunks' results are the next level's values. The shape depends on the sizes alone, so
//! a repeated run gives the same bits.

use std::fmt;

use cgis_ir::{ScheduleHints, Tunable};

use super::{Dispatch, Entry, Placement, QUAD, THREADS, Target, counted, is_small};
use crate::analysis::SlotUse;
use crate::{Fold, Kernel, Plan};

/// The workgroup memory that every device has.
const WORKGROUP_BYTES: u32 = 16 << 10;
/// The largest value of which a thread holds a whole run.
pub(super) const MAX_SMALL_BYTES: u32 = 32;
/// What a lane loads at the first level, if neighbouring lanes read neighbouring values.
const INTERLEAVED_RUN_BYTES: u32 = 256;
/// The same if each lane reads a stretch of its own, and if it also writes one. Longer ones waste parts of cache lines.
const STRETCH_BYTES: u32 = 64;
const SCAN_BYTES: u32 = 32;
/// The most instructions and positions in a run that is unrolled.
const MAX_RUN_INSTRUCTIONS: u64 = 1024;
const MAX_UNROLLED_POSITIONS: u32 = 128;
/// The longest run for a software driver, which takes long over long code, and for one that is a loop.
const SHORT_RUN: u32 = 8;
/// The longest run if only a launch knows the positions, which may be few.
const UNKNOWN_LENGTH_RUN: u32 = 16;
/// Runs are shortened until there are so many workgroups, unless one does it all.
const MIN_WORKGROUPS: u32 = 512;
/// Where the order does not matter, they are also shortened until so many lanes read side by side.
const MIN_LANES: u32 = 8;
/// The fewest threads that a hint gets. With fewer, the partial results would be about as large as the elements.
pub(super) const MIN_THREADS: u32 = 16;
/// From so many lines on, a scan gives each a workgroup, and so reads it once. It has at most so many chunks then.
const ENOUGH_LINES: u32 = 256;
const MAX_WALKED_CHUNKS: u32 = 1024;

/// The shape of a fold.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Tree {
    pub threads: u32,
    pub value_bytes: u32,
    /// Whether a run is unrolled.
    pub is_unrolled: bool,
    /// Whether neighbouring lanes take neighbouring values, which changes the order.
    pub is_interleaved: bool,
    /// Whether each value of the first level is the fold of [`QUAD`] positions.
    pub loads_quads: bool,
    /// The length of a run at the first level, and at the later ones.
    pub first_run: u32,
    pub later_run: u32,
    /// Whether one workgroup scans all chunks of a line in turn, so that there is only one level.
    pub walks_lines: bool,
}

/// One level of a tree.
#[derive(Clone, Copy, Debug)]
pub struct Level {
    pub segments: u32,
    /// The values of a segment.
    pub length: u32,
    /// The lanes of a chunk, and the chunks of a segment.
    pub lanes: u32,
    pub chunks: u32,
    /// Where among the partial results its values start, and where its chunks' results do.
    pub source: u32,
    pub sink: u32,
}

impl Level {
    /// Where its chunks' results end among the partial results.
    pub(super) fn end(self) -> u32 {
        self.sink + self.segments * self.chunks
    }
}

impl Tree {
    /// The tree with the longest runs that pay.
    pub(super) fn propose(plan: &Plan, kernel: &Kernel, fold: &Fold, target: Target) -> Self {
        let hints = kernel.hints;
        let value_bytes = value_bytes(plan, fold);
        let threads = threads(value_bytes, target, hints);
        let is_interleaved = fold.is_commutative && fold.scan.is_none();
        // A scan holds all values of a run.
        let run = if fold.scan.is_some() { 2 } else { SHORT_RUN };
        let mut tree = Self {
            threads,
            value_bytes,
            is_unrolled: false,
            is_interleaved,
            loads_quads: false,
            first_run: run,
            later_run: run,
            walks_lines: false,
        };
        if is_small(plan, kernel) && value_bytes <= MAX_SMALL_BYTES {
            tree.is_unrolled = true;
            tree.loads_quads = kernel.bounds.is_none() && has_whole_quads(kernel, fold);
            tree.first_run = 1 << (tree.unrolled_positions(plan, kernel, fold, target) / tree.width()).max(1).ilog2();
            tree.later_run = if is_interleaved && !target.is_software { 2 * SHORT_RUN } else { SHORT_RUN };
        }
        match (hints.get(Tunable::PerThread), &kernel.bounds) {
            (Some(elements), _) => {
                let most = if tree.is_unrolled { most_unrolled(kernel) } else { run };
                tree.first_run = (elements.min(most) / tree.width()).max(1);
            }
            (None, Some(_)) => tree.first_run = tree.first_run.clamp(2, UNKNOWN_LENGTH_RUN),
            (None, None) => tree.shorten_first_run(fold),
        }
        if fold.scan.is_some() && tree.is_unrolled && segments(fold) >= ENOUGH_LINES {
            let chunks = tree.first_length(&fold.block).div_ceil(threads * tree.first_run);
            tree.walks_lines = (2..=MAX_WALKED_CHUNKS).contains(&chunks);
        }
        tree
    }

    /// The most positions that an unrolled run of the first level should take.
    fn unrolled_positions(self, plan: &Plan, kernel: &Kernel, fold: &Fold, target: Target) -> u32 {
        let run_bytes = if fold.scan.is_some() {
            SCAN_BYTES
        } else if self.is_interleaved {
            INTERLEAVED_RUN_BYTES
        } else {
            STRETCH_BYTES
        };
        let positions = (run_bytes / element_bytes(plan, kernel, self.value_bytes)).min(most_unrolled(kernel));
        if target.is_software { positions.min(SHORT_RUN) } else { positions }
    }

    fn shorten_first_run(&mut self, fold: &Fold) {
        let (threads, length) = (self.threads, self.first_length(&fold.block));
        let lanes = if self.is_interleaved { MIN_LANES } else { 1 };
        let total = segments(fold) * length;
        let few_workgroups = |run: u32| run > 2 && total > threads * run && total / (threads * run) < MIN_WORKGROUPS;
        while self.first_run > 1 && (self.first_run * lanes >= 2 * length || few_workgroups(self.first_run)) {
            self.first_run /= 2;
        }
    }

    /// The positions in one value of the first level.
    pub fn width(self) -> u32 {
        if self.loads_quads { QUAD } else { 1 }
    }

    /// The values in a segment of the first level.
    fn first_length(self, block: &[u32]) -> u32 {
        block.iter().product::<u32>() / self.width()
    }

    /// The levels from the elements up to the one at which a segment is a single chunk.
    fn levels(self, fold: &Fold, block: &[u32]) -> Vec<Level> {
        let segments = segments(fold);
        let level = |length: u32, run: u32, source: u32, sink: u32| {
            let lanes = length.div_ceil(run).next_power_of_two().min(self.threads);
            let chunks = if self.walks_lines { 1 } else { length.div_ceil(lanes * run) };
            Level { segments, length, lanes, chunks, source, sink }
        };
        let mut levels = vec![level(self.first_length(block), self.first_run, 0, 0)];
        while let Some(&below) = levels.last().filter(|below| below.chunks > 1) {
            levels.push(level(below.chunks, self.later_run, below.sink, below.end()));
        }
        levels
    }

    /// The dispatches of a launch with such blocks, and the bytes of the partial results that they keep.
    pub(super) fn dispatches(self, fold: &Fold, block: &[u32]) -> (Vec<Dispatch>, u64) {
        let levels = self.levels(fold, block);
        (dispatches(fold, &levels, self.threads), partial_bytes(&levels, self.value_bytes))
    }

    /// Says which buffers are moved in quads.
    pub(super) fn place(self, fold: &Fold, placement: &mut Placement) {
        if self.loads_quads {
            place_quads(fold.scan.is_some(), placement);
        }
    }

    pub(super) fn settings(self) -> ScheduleHints {
        [(Tunable::Threads, self.threads), (Tunable::PerThread, self.first_run * self.width())].into_iter().collect()
    }
}

/// A reduction goes up the levels. A scan needs no total, so it stops below the top, and then comes down through all of
/// them.
pub(super) fn dispatches(fold: &Fold, levels: &[Level], threads: u32) -> Vec<Dispatch> {
    let dispatch = |height: usize, [first, later]: [Entry; 2]| {
        let level = levels[height];
        let workgroups = (level.segments * level.chunks).div_ceil(threads / level.lanes);
        Dispatch { entry: if height == 0 { first } else { later }, workgroups, level: Some(level) }
    };
    let heights = 0..levels.len();
    let mut dispatches: Vec<Dispatch> =
        heights.clone().map(|height| dispatch(height, [Entry::Fold, Entry::Merge])).collect();
    if fold.scan.is_some() {
        dispatches.pop();
        dispatches.extend(heights.rev().map(|height| dispatch(height, [Entry::Scan, Entry::Spread])));
    }
    dispatches
}

/// The size of the results of all levels below the top, or of one value if there are none.
pub(super) fn partial_bytes(levels: &[Level], value_bytes: u32) -> u64 {
    let top = levels.last().expect("a tree has a level");
    u64::from(top.sink.max(1)) * u64::from(value_bytes)
}

/// The threads of a workgroup in which each keeps a value in workgroup memory. It is a power of two.
pub(super) fn threads(value_bytes: u32, target: Target, hints: ScheduleHints) -> u32 {
    let wanted = hints.get(Tunable::Threads).unwrap_or(THREADS).max(MIN_THREADS).min(target.capacity.threads);
    1 << wanted.min(WORKGROUP_BYTES / value_bytes).max(1).ilog2()
}

/// The most positions of a small kernel that a thread should compute in straight code.
pub(super) fn most_unrolled(kernel: &Kernel) -> u32 {
    let instructions = kernel.cost.instructions.expect("a small kernel ends").max(1);
    ((MAX_RUN_INSTRUCTIONS / instructions) as u32).clamp(1, MAX_UNROLLED_POSITIONS)
}

/// What a position loads, or the size of its value if that is more.
pub(super) fn element_bytes(plan: &Plan, kernel: &Kernel, value_bytes: u32) -> u32 {
    let loaded = kernel.effects.slots().filter(|(_, used)| used.read_own);
    value_bytes.max(loaded.map(|(slot, _)| plan.layout[slot].bytes()).sum())
}

pub(super) fn value_bytes(plan: &Plan, fold: &Fold) -> u32 {
    fold.outputs.iter().map(|output| output.ty(plan).bytes()).sum()
}

pub(super) fn segments(fold: &Fold) -> u32 {
    fold.blocks().iter().product()
}

/// Whether the elements of each segment lie side by side in fours, and in one row if their positions matter.
fn has_whole_quads(kernel: &Kernel, fold: &Fold) -> bool {
    let is_one_row = segments(fold) == 1 && !kernel.uses_position();
    let adjacent = if is_one_row { fold.block.iter().product() } else { fold.block[0] };
    adjacent.is_multiple_of(QUAD)
}

/// Widens the buffers that a fold which loads quads touches in no other way.
pub(super) fn place_quads(stores_quads: bool, placement: &mut Placement) {
    placement.widen(|array| {
        let used = &array.used;
        !used.any(|slot| slot.read_any) && (!used.any(SlotUse::is_written) || stores_quads && used.is_replaced)
    });
    if stores_quads {
        placement.store_in_quads();
    }
}

impl fmt::Display for Tree {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "{} in workgroups of {}, {} a thread, {}",
            if self.walks_lines { "one walk along each line" } else { "a tree" },
            counted(self.threads, "thread"),
            counted(self.first_run * self.width(), "element"),
            if self.is_interleaved { "interleaved with its neighbours'" } else { "in a row" }
        )
    }
}
