//! Records that wait for their job's turn. One job at a time has it and applies its own, while later jobs go on
//! computing.

use cgis_ir::{Base, Combine};

use super::{NO_ENTRY, Recorded, Records};
use crate::cpu::code::Target;
use crate::cpu::machine::write;
use crate::cpu::shared::{Shared, Stopped};

/// The words in its lists at which a job stops and waits for its turn.
const MAX_WAITING: usize = 1 << 20;

/// The stores of one job that are not yet applied.
#[derive(Default)]
pub(super) struct Lists {
    /// Each an entry and a word. Those after the last part mean nothing.
    writes: Vec<[u32; 2]>,
    /// The target of each run of `writes`, and where the run ends.
    parts: Vec<(Target, usize)>,
}

impl Lists {
    fn len(&self) -> usize {
        self.parts.last().map_or(0, |&(_, end)| end)
    }

    pub(super) fn is_full(&self) -> bool {
        self.len() >= MAX_WAITING
    }

    /// Adds a part for each word of the values, or for each pair of words that combine together.
    pub(super) fn add(&mut self, recorded: &Recorded, records: Records) {
        let together = if recorded.combine.is_some_and(|(_, base)| base.is_64_bit()) { 2 } else { 1 };
        for (word, &column) in recorded.columns.iter().enumerate().step_by(together) {
            let start = self.len();
            let room = start + records.sites * records.len * together;
            if self.writes.len() < room {
                self.writes.resize(room, [0; 2]);
            }
            let writes = &mut self.writes[start..];
            let value_words = recorded.columns.len();
            let count = match together {
                1 => compact::<1>(writes, records, value_words, word),
                _ => compact::<2>(writes, records, value_words, word),
            };
            if count > 0 {
                self.parts.push((Target { column, combine: recorded.combine }, start + count));
            }
        }
    }

    /// Waits until `job` has the turn, and empties the lists into memory.
    pub(super) fn apply(&mut self, job: usize, shared: &Shared) -> Result<(), Stopped> {
        shared.turn.wait(job, || shared.poll())?;
        let mut start = 0;
        for (target, end) in self.parts.drain(..) {
            let writes = &self.writes[start..end];
            if target.combine == Some((Combine::Add, Base::Float)) {
                shared.sums.add(shared, target.column, writes);
            } else {
                write(&shared.memory, target, writes);
            }
            start = end;
        }
        Ok(())
    }
}

/// Fills `writes` with the `N` words from `first_word` on of each record that has an entry, and returns their number.
fn compact<const N: usize>(writes: &mut [[u32; 2]], records: Records, value_words: usize, first_word: usize) -> usize {
    let kept = writes.as_chunks_mut::<N>().0;
    let mut count = 0;
    // Without a branch on the entry, which the processor could not predict.
    let mut keep = |site: &[u32], at: usize| {
        kept[count] = std::array::from_fn(|word| [site[at], site[(1 + first_word + word) * records.pitch + at]]);
        count += usize::from(site[at] != NO_ENTRY);
    };
    if records.sites == 1 {
        (0..records.len).for_each(|at| keep(records.words, at));
    } else {
        let sites = records.by_site(value_words);
        for at in 0..records.len {
            sites.clone().for_each(|site| keep(site, at));
        }
    }
    count * N
}
