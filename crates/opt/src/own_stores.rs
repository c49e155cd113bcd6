//! Stores that every position makes to its own element, as in `forall (i < N) S[i] = …`.
//!
//! Such a store does what an `out` iterator does. As a result of the function it needs no address, and tells the
//! analyses that nothing of the old contents is left.

use cgis_ir::{BufferId, SlotId};
use rustc_hash::FxHashMap;

use crate::ssa::{Address, Function, Instruction, Op};
use crate::{Output, Plan};

/// Turns those stores of a map into results, after the ones that it has, and returns where these go.
pub(crate) fn turn_into_results(plan: &Plan, function: &mut Function) -> Vec<Output> {
    // By buffer, the accesses that must keep their order and are no such stores; by leaf, those that are.
    let mut others: FxHashMap<BufferId, usize> = FxHashMap::default();
    let mut own: FxHashMap<SlotId, usize> = FxHashMap::default();
    function.walk(&function.body, &mut |instruction| {
        if let Op::Store { slot, .. } | Op::Read { slot, .. } = instruction.op {
            *others.entry(plan.layout[slot].buffer).or_default() += 1;
        }
    });
    for slot in function.instructions_of(&function.body).filter_map(|it| own_store(plan, function, it)) {
        *own.entry(slot).or_default() += 1;
        others.entry(plan.layout[slot].buffer).and_modify(|count| *count -= 1);
    }

    let (mut kept, mut outputs, mut results) = (Vec::new(), Vec::new(), Vec::new());
    for &id in &function.body.instructions {
        let instruction = &function.instructions[id];
        match own_store(plan, function, instruction) {
            Some(slot) if own[&slot] == 1 && others[&plan.layout[slot].buffer] == 0 => {
                outputs.push(Output::Element(slot));
                results.extend_from_slice(&instruction.args[1 + function.domain.len()..]);
            }
            Some(_) | None => kept.push(id),
        }
    }
    function.body.instructions = kept;
    function.body.results.extend(results);
    outputs
}

/// The leaf that an instruction sets as a whole, at the current position and without a condition.
fn own_store(plan: &Plan, function: &Function, Instruction { op, args, .. }: &Instruction) -> Option<SlotId> {
    let &Op::Store { slot, address: Address::Coordinates, components, combine: None } = op else { return None };
    let is_whole = components.width() == plan.layout[slot].ty.width && function.constant(args[0]) == Some(1);
    let extents = plan.extents(slot);
    // For a load, any coordinate will do along an axis of one element.
    let is_inside = args[1..].iter().zip(&extents).all(|(&at, &extent)| extent > 1 || function.constant(at) == Some(0));
    (is_whole && is_inside && function.offsets(&extents, &args[1..]) == Some([0; 3])).then_some(slot)
}
