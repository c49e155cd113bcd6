//! Whether the stores of different positions can meet in one element.

use std::collections::{BTreeMap, BTreeSet};

use cgis_ir::SlotId;

use super::Affine;
use crate::Plan;
use crate::ssa::{Address, Function, Op};

/// The leaves in which two positions may store to one element.
pub(super) fn contested_leaves(plan: &Plan, function: &Function) -> BTreeSet<SlotId> {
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
    common.into_iter().filter(|(_, coordinates)| !is_one_to_one(coordinates)).map(|(slot, _)| slot).collect()
}

/// Whether a coordinate depends on this axis alone, and is another at each position along it.
fn tells_apart(coordinate: &Affine, axis: usize, extent: u32) -> bool {
    let is_alone = coordinate.factors.iter().enumerate().all(|(other, &factor)| (factor != 0) == (other == axis));
    is_alone && coordinate.factors[axis].unsigned_abs().checked_mul(extent).is_some()
}
