//! Where a sequence must wait for all workgroups.
//!
//! The parts are taken in order, and each joins the current phase if it can. A new phase starts where a part needs the
//! result of one of this phase's folds, reads at other positions what this phase writes, has another domain, or finds
//! the phase full. A walk backwards then finds which of the written leaves have to be stored.

use std::collections::BTreeSet;

use cgis_ir::SlotId;

use super::part::{Part, own_leaf, size, words};
use crate::{Fold, Plan, ScalarSlotId};

/// The most registers for the leaves of one position, instructions, and folds that a phase takes on.
const MAX_WORDS: u32 = 96;
const MAX_SIZE: u32 = 1024;
const MAX_FOLDS: usize = 12;

/// Parts that can run in one dispatch, since no position needs what another computes in it.
#[derive(Default)]
pub(super) struct Phase<'a> {
    pub(super) parts: Vec<Part<'a>>,
    /// That of the parts that have one.
    pub(super) domain: &'a [u32],
    /// The leaves that it takes from memory at the current position, and those that it reads at others.
    pub(super) loaded: BTreeSet<SlotId>,
    gathered: BTreeSet<SlotId>,
    written: BTreeSet<SlotId>,
    /// Those of the written ones that something needs later.
    pub(super) stored: BTreeSet<SlotId>,
    /// Kernels on scalars that have to wait for its folds. They start the next phase, so that this one can go on.
    waiting: Vec<Part<'a>>,
}

/// Whether a phase may overwrite the streams that it gathers from.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Versions {
    One,
    /// It then reads an old version of them.
    Two,
}

/// The phases of a sequence. The last has no fold.
pub(super) fn split<'a>(
    plan: &Plan,
    parts: &[Part<'a>],
    unstored: &BTreeSet<SlotId>,
    versions: Versions,
) -> Vec<Phase<'a>> {
    let mut phases = Vec::new();
    let mut open = Phase::default();
    for &part in parts {
        let must_wait = open.must_precede(part);
        if must_wait && part.domain().is_empty() && part.kernel.effects.buffers.is_empty() {
            open.waiting.push(part);
            continue;
        }
        if must_wait || !open.has_room_for(plan, part, versions) {
            let next = open.successor(plan);
            phases.push(std::mem::replace(&mut open, next));
        }
        open.add(plan, part);
    }
    let last = open.has_folds().then(|| open.successor(plan));
    phases.push(open);
    phases.extend(last);

    let mut needed: BTreeSet<SlotId> = &parts.iter().flat_map(|part| part.written()).collect() - unstored;
    for phase in phases.iter_mut().rev() {
        phase.stored = &phase.written & &needed;
        needed = &(&needed - &phase.written) | &(&phase.loaded | &phase.gathered);
    }
    phases
}

impl<'a> Phase<'a> {
    pub(super) fn folds(&self) -> impl Iterator<Item = &'a Fold> {
        self.parts.iter().filter_map(|part| part.fold)
    }

    pub(super) fn has_folds(&self) -> bool {
        self.folds().next().is_some()
    }

    /// Whether a position may read an element that another overwrites.
    pub(super) fn reads_overwritten(&self) -> bool {
        !self.gathered.is_disjoint(&self.stored)
    }

    pub(super) fn touches_streams(&self) -> bool {
        self.parts.iter().any(|part| !part.kernel.effects.buffers.is_empty())
    }

    /// The registers that the leaves of one position take.
    pub(super) fn words(&self, plan: &Plan) -> u32 {
        self.loaded.union(&self.stored).chain(&self.gathered).map(|&slot| words(plan, slot)).sum()
    }

    /// Whether `part` touches a scalar that is known only after this phase, or overwrites one that is needed then.
    fn must_precede(&self, part: Part) -> bool {
        let late = || self.parts.iter().filter(|part| part.fold.is_some()).chain(&self.waiting);
        let is_unknown = |slot: ScalarSlotId| late().any(|part| part.kernel.effects.scalars_written.contains(&slot));
        let is_needed = |slot| self.waiting.iter().any(|part| part.kernel.effects.scalars_read.contains(&slot));
        part.scalars_read().chain(part.scalars_written()).any(is_unknown) || part.scalars_written().any(is_needed)
    }

    fn has_room_for(&self, plan: &Plan, part: Part, versions: Versions) -> bool {
        let is_elsewhere = !self.domain.is_empty() && !part.domain().is_empty() && self.domain != part.domain();
        let reads = part.reads(plan);
        let gathers_written = reads.iter().any(|(slot, read)| own_leaf(read).is_none() && self.written.contains(slot));
        let overwrites = versions == Versions::One && part.written().any(|slot| self.gathered.contains(&slot));
        let held: u32 = self.loaded.union(&self.written).map(|&slot| words(plan, slot)).sum();
        let is_full =
            held > MAX_WORDS || size(self.parts.iter().copied()) > MAX_SIZE || self.folds().count() == MAX_FOLDS;
        !(is_elsewhere || gathers_written || overwrites || is_full)
    }

    fn add(&mut self, plan: &Plan, part: Part<'a>) {
        for (slot, read) in part.reads(plan) {
            if own_leaf(read).is_none() {
                self.gathered.insert(slot);
            } else if !self.written.contains(&slot) {
                self.loaded.insert(slot);
            }
        }
        self.written.extend(part.written());
        if !part.domain().is_empty() {
            self.domain = part.domain();
        }
        self.parts.push(part);
    }

    /// The next phase, with the parts that wait for this one.
    fn successor(&mut self, plan: &Plan) -> Self {
        let mut next = Self::default();
        self.waiting.drain(..).for_each(|part| next.add(plan, part));
        next
    }
}
