//! Direct stores, which take effect at once, and claims. Those take effect in the order of the jobs, however many
//! threads there are: one job at a time has the turn and applies its own, while later jobs keep theirs in a list.

use cgis_ir::{Base, BinaryOp, Combine, scalar};
use cgis_opt::probe::{Access, Part};

use super::execute::binary;
use super::from_words;
use crate::cpu::claims::Claim;
use crate::cpu::code::Target;
use crate::cpu::memory::Memory;
use crate::cpu::shared::{Shared, Stopped};
use crate::cpu::tile::WIDTH;

/// The claims in its list at which a job stops and waits for its turn.
const MAX_WAITING: usize = 1 << 20;

/// The direct stores and the claims of one job that are not yet applied.
#[derive(Default)]
pub(in crate::cpu) struct Writes {
    /// The number of that job.
    pub(in crate::cpu) job: usize,
    /// Each an element and a word.
    list: Vec<[u32; 2]>,
    /// In a checked run, the accesses that must not conflict.
    pub(super) claims: Vec<Claim>,
    /// For each probe that has added to those: its site and what it claims, and where its claims end.
    claimed: Vec<(u32, Access, Part, usize)>,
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
        let mut kept = [[0; 2]; WIDTH];
        let mut count = 0;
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

    /// Empties the list into memory.
    pub(super) fn apply(&mut self, target: Target, memory: &Memory) {
        write(memory, target, &self.list);
        self.list.clear();
    }

    /// Ends a probe's part of the claims.
    pub(super) fn end_claims(&mut self, site: u32, access: Access, part: Part, shared: &Shared) -> Result<(), Stopped> {
        if self.claims.len() > self.claimed.last().map_or(0, |&(.., end)| end) {
            self.claimed.push((site, access, part, self.claims.len()));
        }
        let is_due = self.claims.len() >= MAX_WAITING || shared.turn.is_at(self.job);
        if is_due { self.apply_claims(shared) } else { Ok(()) }
    }

    /// Waits for the turn, and compares the claims with those before them.
    pub(in crate::cpu) fn apply_claims(&mut self, shared: &Shared) -> Result<(), Stopped> {
        shared.turn.wait(self.job, || shared.poll())?;
        let mut start = 0;
        for (site, access, part, end) in self.claimed.drain(..) {
            let claims = &self.claims[std::mem::replace(&mut start, end)..end];
            let entries = shared.memory.positions(part.buffer) * shared.layout.buffers[part.buffer].planes as usize;
            let tally = shared.observed.claims.lock().add(access, part, entries, claims);
            shared.observed.tallies().at(site).add(tally);
        }
        self.claims.clear();
        Ok(())
    }
}

/// Stores each word of `writes` to its entry. The two words of a 64-bit value that combines follow each other.
pub(in crate::cpu) fn write(memory: &Memory, Target { column, combine }: Target, writes: &[[u32; 2]]) {
    let words = writes.iter().map(|&[entry, word]| (entry, word));
    macro_rules! with {
        ($op:ident, $base:expr) => {
            memory.update(column, words, |_, old, new| binary(BinaryOp::$op, $base, old, new))
        };
    }
    match combine {
        None => memory.scatter(column, writes),
        Some((combine, base)) if base.is_64_bit() => {
            let values = writes.as_chunks().0.iter().map(|&[[entry, low], [_, high]]| (entry, from_words(low, high)));
            memory.update_wide(column, values, |old, new| scalar::binary(combine.op(), base, old, new));
        }
        Some((Combine::Add, Base::Float)) => with!(Add, Base::Float),
        Some((Combine::Add, _)) => with!(Add, Base::Uint),
        Some((Combine::Min, base)) => with!(Min, base),
        Some((Combine::Max, base)) => with!(Max, base),
    }
}
