//! Which stores can go straight to memory, and which must wait for the positions before them.

use std::collections::BTreeSet;

use cgis_ir::SlotId;
use cgis_opt::Plan;
use cgis_opt::analysis::Effects;
use cgis_opt::ssa::{Function, Op};

/// The leaves whose stores take effect at once: those that are read in place, and those in which no two positions can
/// store to one element.
pub(super) fn direct_leaves(plan: &Plan, effects: &Effects) -> BTreeSet<SlotId> {
    let one_to_one = effects.slots().filter(|(_, used)| used.scattered && !used.contested).map(|(slot, _)| slot);
    // An address may lead from a leaf to any other plane of its array.
    let array = |slot: SlotId| (plan.layout[slot].stream, plan.layout[slot].buffer);
    let read: BTreeSet<_> =
        effects.slots().filter(|(_, used)| used.read_in_place).map(|(slot, _)| array(slot)).collect();
    let in_place = effects.slots().map(|(slot, _)| slot).filter(|&slot| read.contains(&array(slot)));
    one_to_one.chain(in_place).collect()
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
