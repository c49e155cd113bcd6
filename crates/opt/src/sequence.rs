//! Several launches that a GPU runs as one.

mod merge;
pub(crate) mod neighbours;

use std::collections::BTreeSet;

use cgis_ir::{ScheduleHints, SlotId};

pub use self::merge::{Action, Merge, Merges};
use crate::{Kernel, Plan};

/// Maps, folds and kernels on the device's scalars, which are launched one straight after the other.
///
/// None has a combining store, an `inplace` stream, a log, a call that is kept, a loop that may run long, or bounds
/// that only a launch knows. All see the same values of the host's scalars. A kernel may occur several times. A
/// schedule stores either all elements of a leaf, or none.
pub struct Sequence<'a> {
    pub parts: Vec<&'a Kernel>,
    /// The leaves that some part writes, but that nothing after the sequence reads. A schedule need not store them.
    pub unstored: BTreeSet<SlotId>,
    /// The iterations of a loop that it is made of, or 1.
    pub sweeps: u32,
}

impl<'a> Sequence<'a> {
    /// These kernels, after which only the leaves in `live` matter.
    fn new(parts: Vec<&'a Kernel>, live: &BTreeSet<SlotId>) -> Self {
        let written = parts.iter().flat_map(|part| part.effects.slots()).filter(|(_, used)| used.is_written());
        let unstored = written.map(|(slot, _)| slot).filter(|slot| !live.contains(slot)).collect();
        Self { parts, unstored, sweeps: 1 }
    }

    /// Some of its iterations, but not all. They need not store what the next overwrites before it reads it.
    pub(crate) fn first_iterations(&self, plan: &Plan, sweeps: u32) -> Self {
        let length = self.parts.len() / self.sweeps as usize;
        let (parts, later) = self.parts.split_at(length * sweeps as usize);
        let mut live: BTreeSet<SlotId> = plan.layout.leaves().collect();
        later[..length].iter().rev().for_each(|part| part.effects.update_liveness(&mut live));
        Self { sweeps, ..Self::new(parts.to_vec(), &live) }
    }

    /// Whether its second iteration reads anything that its first has written.
    pub(crate) fn is_recurrence(&self) -> bool {
        let mut iterations = self.parts.chunks(self.parts.len() / self.sweeps as usize);
        let mut uses = || iterations.next().into_iter().flatten().flat_map(|part| part.effects.slots());
        let written: BTreeSet<SlotId> = uses().filter(|(_, used)| used.is_written()).map(|(slot, _)| slot).collect();
        uses().any(|(slot, used)| used.is_read() && written.contains(&slot))
    }

    /// Those of all parts, the earliest first.
    pub(crate) fn hints(&self) -> ScheduleHints {
        self.parts.iter().map(|part| part.hints).fold(ScheduleHints::default(), ScheduleHints::or)
    }
}
