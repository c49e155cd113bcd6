//! Which stores can go straight to memory, and which must wait for the positions before them.

use std::collections::{BTreeMap, BTreeSet};

use cgis_ir::SlotId;
use cgis_opt::Plan;
use cgis_opt::analysis::{Affine, Effects};
use cgis_opt::ssa::{Address, Function, Op};

/// The leaves whose stores take effect at once: those that are read in place, and those in which no two positions can
/// store to one element.
pub(super) fn direct_leaves(plan: &Plan, function: &Function, effects: &Effects) -> BTreeSet<SlotId> {
    // By leaf, the coordinates that are the same linear function of the position in all its stores.
    let mut common: BTreeMap<SlotId, [Option<Affine>; 3]> = BTreeMap::new();
    function.walk(&function.body, &mut |instruction| {
        let Op::Store { slot, address, .. } = instruction.op else { return };
        let mut own = [None; 3];
        let axes = match address {
            Address::Coordinates => plan.extents(slot).len(),
            Address::Index => 0,
            Address::Entry => return common.extend(plan.layout.planes(slot).map(|plane| (plane, own))),
        };
        for (coordinate, &value) in own.iter_mut().zip(&instruction.args[1..=axes]) {
            *coordinate = function.values[value].affine;
        }
        for (coordinate, own) in common.entry(slot).or_insert(own).iter_mut().zip(own) {
            coordinate.take_if(|coordinate| Some(*coordinate) != own);
        }
    });
    let is_one_to_one = |coordinates: &[Option<Affine>; 3]| {
        let mut axes = function.domain.iter().enumerate();
        axes.all(|(axis, &extent)| coordinates.iter().flatten().any(|it| tells_apart(it, axis, extent)))
    };
    let one_to_one = common.into_iter().filter(|(_, coordinates)| is_one_to_one(coordinates)).map(|(slot, _)| slot);
    // An address may lead from a leaf to any other plane of its array.
    let array = |slot: SlotId| (plan.layout[slot].stream, plan.layout[slot].buffer);
    let read: BTreeSet<_> =
        effects.slots().filter(|(_, used)| used.read_in_place).map(|(slot, _)| array(slot)).collect();
    let in_place = effects.slots().map(|(slot, _)| slot).filter(|&slot| read.contains(&array(slot)));
    one_to_one.chain(in_place).collect()
}

/// Whether a coordinate depends on this axis alone, and is another at each position along it.
fn tells_apart(coordinate: &Affine, axis: usize, extent: u32) -> bool {
    let is_alone = coordinate.factors.iter().enumerate().all(|(other, &factor)| (factor != 0) == (other == axis));
    is_alone && coordinate.factors[axis].unsigned_abs().checked_mul(extent).is_some()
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
