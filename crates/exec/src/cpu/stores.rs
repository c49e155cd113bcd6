//! Where the stores of a kernel go.

use std::collections::BTreeSet;

use cgis_ir::{Base, Combine, SlotId};
use cgis_opt::ssa::{Function, Op};
use cgis_opt::{Destination, Destinations, Kernel, Plan};
use parking_lot::Mutex;

use super::code::{Column, words};
use super::scatter::Copies;

/// What all launches of a kernel need for its stores.
#[derive(Default)]
pub(super) struct Stores {
    pub(super) destinations: Destinations,
    /// By destination.
    pub(super) recorded: Vec<Recorded>,
    /// Those of the last launch. The next one uses their memory again.
    pub(super) copies: Mutex<Copies>,
}

/// A destination, as it lies in memory.
pub(super) struct Recorded {
    /// One for each word of a value, in plane 0.
    pub(super) columns: Vec<Column>,
    /// The components of a value.
    pub(super) width: usize,
    pub(super) base: Base,
    pub(super) combine: Option<(Combine, Base)>,
    /// Those of all planes.
    pub(super) entries: usize,
    /// Whether the order of its records cannot matter.
    pub(super) is_commutative: bool,
}

impl Stores {
    pub(super) fn new(plan: &Plan, kernel: &Kernel) -> Self {
        let destinations = Destinations::of(plan, kernel);
        let recorded = destinations.recorded.iter().map(|&destination| Recorded::new(plan, destination)).collect();
        Self { destinations, recorded, copies: Mutex::default() }
    }
}

impl Recorded {
    fn new(plan: &Plan, destination: Destination) -> Self {
        let slot = &plan.layout[destination.slot];
        let base = slot.ty.base;
        let all: Vec<Column> = Column::of(&plan.layout, destination.slot).collect();
        let by_component: Vec<&[Column]> = all.chunks(words(base) as usize).collect();
        let components = destination.components.components();
        Self {
            columns: components.iter().flat_map(|&component| by_component[usize::from(component)]).copied().collect(),
            width: components.len(),
            base,
            combine: destination.combine.map(|combine| (combine, base)),
            entries: plan.layout.buffers[slot.buffer].entries(&plan.sizes) as usize,
            is_commutative: destination.is_commutative(plan),
        }
    }
}

/// The leaves that the stores of a function name.
pub(super) fn stored_leaves(function: &Function) -> BTreeSet<SlotId> {
    let mut slots = BTreeSet::new();
    function.walk(&function.body, &mut |instruction| {
        if let Op::Store { slot, .. } = instruction.op {
            slots.insert(slot);
        }
    });
    slots
}
