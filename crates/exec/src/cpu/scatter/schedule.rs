//! Chooses how a launch applies its records. That decides how sums round, so it never looks at the number of threads.
//!
//! A private copy must be filled and merged, which costs about four cycles for each of its cells. So a launch gets as
//! many blocks as keep that a modest share of its work. With only a few blocks, taking turns may keep more threads
//! busy.

use cgis_opt::analysis::Cost;

use crate::cpu::scatter::Stores;
use crate::cpu::tile::LANES;

/// The cycles of work that a block must have for each cell of its copies.
const CYCLES_PER_CELL: u64 = 12;

/// The least work of a block, in cycles.
const MIN_BLOCK_CYCLES: u64 = 1 << 14;

/// Fewer blocks than this are not worth their copies.
const MIN_BLOCKS: u64 = 4;

/// So many blocks keep the threads of a common machine busy.
const ENOUGH_BLOCKS: u64 = 16;

const MAX_BLOCKS: u64 = 128;

/// The most cells in all copies of a kernel, which is 64 MiB.
const MAX_CELLS: u64 = 1 << 23;

/// The cycles that it takes to combine one component in a copy.
const COPY_CYCLES: u64 = 3;

/// The cycles that it takes to apply one in turn, when the target moves from one core's cache to the next.
const TURN_CYCLES: u64 = 8;

/// The instructions of a position that vector code runs in a cycle.
const INSTRUCTIONS_PER_CYCLE: u64 = 8;

/// The most times that each instruction of a kernel is taken to run. The bounds of loops are often far too high.
const MAX_REPEATS: u64 = 64;

/// How the records of one launch take effect.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(in crate::cpu) enum Schedule {
    /// One job at a time applies its own.
    InTurns,
    /// Each of `count` blocks of `size` positions has private copies.
    Blocks { count: usize, size: usize },
    /// Their order does not matter, so each of at most so many threads has private copies.
    PerThread(usize),
}

impl Schedule {
    /// That of a launch with so many `positions`, each of which has this `cost`.
    pub(in crate::cpu) fn of(stores: &Stores, cost: Cost, positions: usize) -> Self {
        let all_combine = stores.recorded.iter().all(|recorded| recorded.combine.is_some());
        if stores.recorded.is_empty() || !all_combine || stores.destinations.overlap() {
            return Self::InTurns;
        }
        let cells: u64 = stores.recorded.iter().map(|recorded| (recorded.entries * recorded.width) as u64).sum();
        let storing = stores.destinations.components_per_position.saturating_mul(COPY_CYCLES);
        let position_cycles = storing.saturating_add(guessed_instructions(cost) / INSTRUCTIONS_PER_CYCLE);
        let by_work =
            position_cycles.saturating_mul(positions as u64) / (cells * CYCLES_PER_CELL).max(MIN_BLOCK_CYCLES);
        let most = by_work.min(MAX_CELLS / cells.max(1)).min(positions.div_ceil(LANES) as u64).min(MAX_BLOCKS);
        if most < MIN_BLOCKS || most < ENOUGH_BLOCKS.min(threads_in_turns(stores, position_cycles) as u64) {
            return Self::InTurns;
        }
        if stores.recorded.iter().all(|recorded| recorded.is_commutative) {
            return Self::PerThread(most as usize);
        }
        // A power of two divides evenly among the threads of most machines.
        let size = positions.div_ceil(1 << most.ilog2()).next_multiple_of(LANES);
        Self::Blocks { count: positions.div_ceil(size), size }
    }

    /// The most copies of each destination that it uses.
    pub(super) fn copies(self) -> usize {
        match self {
            Self::InTurns => 0,
            Self::Blocks { count, .. } | Self::PerThread(count) => count,
        }
    }
}

/// About how many instructions a position runs.
pub(in crate::cpu) fn guessed_instructions(cost: Cost) -> u64 {
    cost.instructions.unwrap_or(u64::MAX).min(cost.size * MAX_REPEATS)
}

/// How many threads can take turns without waiting, if a position takes so many cycles to compute.
pub(in crate::cpu) fn threads_in_turns(stores: &Stores, position_cycles: u64) -> usize {
    let applying = stores.destinations.components_per_position.saturating_mul(TURN_CYCLES);
    position_cycles.checked_div(applying).map_or(usize::MAX, |threads| threads.max(1) as usize)
}
