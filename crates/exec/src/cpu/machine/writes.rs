//! Writebacks. They take effect in the order of the jobs, however many threads there are: one job at a time has the
//! turn and applies its own, while later jobs keep theirs in a list.

use cgis_ir::{Base, BinaryOp, Combine, SlotId, scalar};

use super::execute::binary;
use super::{Shared, Stopped};
use crate::cpu::code::Column;
use crate::cpu::memory::narrow;
use crate::cpu::tally::Claim;
use crate::cpu::tile::WIDTH;

/// The words in its list at which a job stops and waits for its turn.
const MAX_WAITING: usize = 1 << 20;

/// Where an instruction writes, and how it combines.
type Target = (Column, Option<(Combine, Base)>);

/// The writebacks of one job that are not yet applied.
#[derive(Default)]
pub(in crate::cpu) struct Writes {
    /// The number of that job.
    pub(in crate::cpu) job: usize,
    /// Each an element and a word.
    list: Vec<[u32; 2]>,
    /// For each instruction that has added to the list, where its part ends.
    parts: Vec<(Target, usize)>,
    /// In a checked run, the writebacks that must not collide.
    pub(super) claims: Vec<Claim>,
    /// For each probe that has added to those: its site and its leaf, and where its part ends.
    claimed: Vec<(u32, SlotId, usize)>,
}

impl Writes {
    /// Adds the lanes of a chunk in which `mask` holds.
    #[inline(always)]
    pub(super) fn add(&mut self, [mask, elements, words]: [[u32; WIDTH]; 3]) {
        let lanes = elements.iter().zip(&words).map(|(&element, &word)| [element, word]);
        if mask.iter().fold(true, |all, &holds| all & (holds != 0)) {
            return self.list.extend(lanes);
        }
        // Without a branch for each lane, which the processor could not predict.
        let (mut kept, mut count) = ([[0; 2]; WIDTH], 0);
        for (lane, &holds) in lanes.zip(&mask) {
            kept[count % WIDTH] = lane;
            count += usize::from(holds != 0);
        }
        self.list.extend_from_slice(&kept[..count]);
    }

    /// The same for a 64-bit value, whose two words follow each other in the list.
    pub(super) fn add_wide(&mut self, [mask, elements, low, high]: [[u32; WIDTH]; 4]) {
        for lane in (0..WIDTH).filter(|&lane| mask[lane] != 0) {
            self.list.extend([[elements[lane], low[lane]], [elements[lane], high[lane]]]);
        }
    }

    /// Ends an instruction's part. Applies the list if the job has the turn, or has to wait for it.
    pub(super) fn end_part(&mut self, target: Target, shared: &Shared) -> Result<(), Stopped> {
        if self.list.len() > self.parts.last().map_or(0, |&(_, end)| end) {
            self.parts.push((target, self.list.len()));
        }
        if shared.turn.is_at(self.job) || self.list.len() >= MAX_WAITING { self.apply(shared) } else { Ok(()) }
    }

    /// Ends a probe's part of the claims.
    pub(super) fn end_claims(&mut self, site: u32, slot: SlotId) {
        if self.claims.len() > self.claimed.last().map_or(0, |&(.., end)| end) {
            self.claimed.push((site, slot, self.claims.len()));
        }
    }

    /// Applies the rest, and hands the turn to the next job.
    pub(in crate::cpu) fn end_job(&mut self, shared: &Shared) -> Result<(), Stopped> {
        self.apply(shared).map(|()| shared.turn.pass(self.job))
    }

    /// Waits for the turn, and empties the list into memory.
    fn apply(&mut self, shared: &Shared) -> Result<(), Stopped> {
        shared.turn.wait(self.job, || shared.poll())?;
        let mut start = 0;
        for (site, slot, end) in self.claimed.drain(..) {
            let part = &self.claims[std::mem::replace(&mut start, end)..end];
            shared.seen.claim(site, slot, shared.memory.len(Column::first(shared.layout, slot)), part);
        }
        self.claims.clear();
        start = 0;
        for ((column, combine), end) in self.parts.drain(..) {
            let part = &self.list[std::mem::replace(&mut start, end)..end];
            macro_rules! with {
                ($op:ident, $base:expr) => {
                    shared.memory.update(column, part, |old, new| binary(BinaryOp::$op, $base, old, new))
                };
            }
            match combine {
                None => match column.narrow {
                    Some((format, base)) => narrow::scatter(&shared.memory, column, format, base, part),
                    None => shared.memory.update(column, part, |_, new| new),
                },
                Some((combine, base)) if base.is_64_bit() => {
                    shared.memory.update_wide(column, part, |old, new| scalar::binary(combine.op(), base, old, new));
                }
                Some((Combine::Add, Base::Float)) => with!(Add, Base::Float),
                Some((Combine::Add, _)) => with!(Add, Base::Uint),
                Some((Combine::Min, base)) => with!(Min, base),
                Some((Combine::Max, base)) => with!(Max, base),
            }
        }
        self.list.clear();
        Ok(())
    }
}
