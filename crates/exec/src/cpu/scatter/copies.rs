//! Private copies of a destination, and how they are merged.
//!
//! A copy has a *cell* of 64 bits for each component of each entry. So `float`s are summed as `double`s, and a sum goes
//! on growing however many terms it has. Only the range of entries that records have named is filled and merged. Blocks
//! whose positions lie close together thus pay little, and the system never supplies the other pages.

use std::ops::Range;

use super::accumulate::{Join, SPARE_ENTRIES, accumulate, narrow, widen};
use super::{NO_ENTRY, Recorded, Records};
use crate::cpu::machine::vectorised;
use crate::cpu::memory::Memory;
use crate::cpu::parallel::{spread, threads_for};
use crate::cpu::shared::{Shared, Stopped};

/// The entries that one job merges.
const PIECE_ENTRIES: usize = 2048;

/// About the cycles that it takes to merge one cell of one copy.
const MERGE_CYCLES: usize = 2;

/// What the records of one block or thread have combined to.
#[derive(Default)]
pub(super) struct PrivateCopy {
    /// Empty until the first records come.
    cells: Vec<u64>,
    /// The entries whose cells mean something.
    filled: Range<usize>,
}

impl PrivateCopy {
    pub(super) fn clear(&mut self) {
        self.filled = 0..0;
    }

    pub(super) fn add(&mut self, recorded: &Recorded, records: Records) {
        let Survey { named, has_gaps } = survey(records, recorded.columns.len());
        if named.is_empty() {
            return;
        }
        if named.start < self.filled.start || named.end > self.filled.end {
            self.fill(recorded, named);
        }
        accumulate(&mut self.cells, recorded, records, has_gaps);
    }

    /// Makes the filled range hold the `named` entries too.
    fn fill(&mut self, recorded: &Recorded, named: Range<usize>) {
        let Recorded { entries, width, .. } = *recorded;
        if self.cells.is_empty() {
            self.cells = vec![0; (entries + SPARE_ENTRIES) * width];
        }
        let old = if self.filled.is_empty() { named.start..named.start } else { self.filled.clone() };
        self.filled = old.start.min(named.start)..old.end.max(named.end);
        for new in [self.filled.start..old.start, old.end..self.filled.end] {
            self.cells[new.start * width..new.end * width].fill(Join::of(recorded).identity());
        }
    }
}

/// What the entries of some records are.
struct Survey {
    /// From the least to the greatest.
    named: Range<usize>,
    /// Whether any record has no entry.
    has_gaps: bool,
}

vectorised! {
    fn survey(records: Records<'_>, value_words: usize) -> Survey {
        let mut least = NO_ENTRY;
        let mut greatest = 0;
        let mut end = 0;
        for site in records.by_site(value_words) {
            for &entry in &site[..records.len] {
                least = least.min(entry);
                greatest = greatest.max(entry);
                // This makes zero of `NO_ENTRY`.
                end = end.max(entry.wrapping_add(1));
            }
        }
        Survey { named: least as usize..end as usize, has_gaps: greatest == NO_ENTRY }
    }
}

/// Joins the `copies` in their order, and memory with the result. Threads share that by entries.
pub(super) fn merge(recorded: &Recorded, copies: &[&PrivateCopy], shared: &Shared) -> Result<(), Stopped> {
    let filled = || copies.iter().map(|copy| copy.filled.clone()).filter(|range| !range.is_empty());
    let Some(all) = filled().reduce(|a, b| a.start.min(b.start)..a.end.max(b.end)) else { return Ok(()) };
    let cells: usize = filled().map(|range| range.len() * recorded.width).sum();
    let threads = threads_for(Some((cells * MERGE_CYCLES) as u64));
    spread(threads, all.len().div_ceil(PIECE_ENTRIES), Vec::new, |totals, piece| {
        let start = all.start + piece * PIECE_ENTRIES;
        join_copies(totals, recorded, copies, start..all.end.min(start + PIECE_ENTRIES));
        join_memory(&shared.memory, recorded, start, totals);
        Ok(())
    })
}

vectorised! {
    /// Sets `totals` to the cells of some `entries`, joined over all copies.
    fn join_copies(totals: &mut Vec<u64>, recorded: &Recorded, copies: &[&PrivateCopy], entries: Range<usize>) {
        let join = Join::of(recorded);
        let width = recorded.width;
        totals.clear();
        totals.resize(entries.len() * width, join.identity());
        for copy in copies {
            let (start, end) = (copy.filled.start.max(entries.start), copy.filled.end.min(entries.end));
            if start < end {
                let pairs = totals[(start - entries.start) * width..].iter_mut().zip(&copy.cells[start * width..end * width]);
                match join {
                    Join::AddReal => pairs.for_each(|(total, &cell)| *total = Join::AddReal.apply(*total, cell)),
                    Join::AddInteger => pairs.for_each(|(total, &cell)| *total = Join::AddInteger.apply(*total, cell)),
                    _ => pairs.for_each(|(total, &cell)| *total = join.apply(*total, cell)),
                }
            }
        }
    }
}

/// Joins the entries from `first` on with `totals`. One that no record has changed keeps its bits.
fn join_memory(memory: &Memory, recorded: &Recorded, first: usize, totals: &[u64]) {
    let join = Join::of(recorded);
    let base = recorded.base;
    let joined = |old: u64, total: u64| narrow(base, join.apply(widen(base, old), total));
    for (component, columns) in recorded.columns.chunks(recorded.columns.len() / recorded.width).enumerate() {
        let own = totals[component..].iter().copied().step_by(recorded.width);
        let changed = (first as u32..).zip(own).filter(|&(_, total)| total != join.identity());
        if base.is_64_bit() {
            memory.update_wide(columns[0], changed, joined);
        } else {
            memory.update(columns[0], changed, |_, old, total| joined(old.into(), total) as u32);
        }
    }
}
