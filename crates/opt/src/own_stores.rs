//! Stores that every position makes to its own element, as in `forall (i < N) S[i] = …`.
//!
//! Such a store does what an `out` iterator does. As a result of the function it needs no address, and tells the
//! analyses that nothing of the old contents is left. One that combines, as in `S[i] += …`, does what an `inout` iterator
//! does, and so needs no atomic operation.

use cgis_ir::{BufferId, SlotId, Vector};
use rustc_hash::FxHashMap;

use crate::analysis::Range;
use crate::ssa::{Address, Definition, Function, Instruction, InstructionId, Op, Operation, Value, ValueInfo, Values};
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

    let (mut outputs, mut results) = (Vec::new(), Vec::new());
    for id in std::mem::take(&mut function.body.instructions) {
        match own_store(plan, function, &function.instructions[id]) {
            Some(slot) if own[&slot] == 1 && others[&plan.layout[slot].buffer] == 0 => {
                outputs.push(Output::Element(slot));
                results.extend(stored(plan, function, id, slot));
            }
            Some(_) | None => function.body.instructions.push(id),
        }
    }
    function.body.results.extend(results);
    outputs
}

/// The components that an own store leaves in its element. What it takes to compute them is added to the body.
fn stored(plan: &Plan, function: &mut Function, store: InstructionId, slot: SlotId) -> Vec<Value> {
    let Instruction { op, args, statement, .. } = function.instructions[store].clone();
    let (ty, given) = (plan.layout[slot].ty, &args[1 + function.domain.len()..]);
    let Op::Store { combine: Some(combine), .. } = op else { return given.to_vec() };
    let append = |function: &mut Function, operation: Operation, args: &[Value], ty: Vector| {
        let (id, range) = (InstructionId::new(function.instructions.len()), Range::of_type(ty.base));
        let result = |index: usize| {
            let definition = Definition::Result(id, index);
            function.values.push(ValueInfo { ty: ty.base, definition, variable: None, range, affine: None })
        };
        let results: Values = (0..ty.width.into()).map(result).collect();
        let op = Op::Pure(operation);
        function.instructions.push(Instruction { op, args: args.into(), results: results.clone(), statement });
        function.body.instructions.push(id);
        results
    };
    let old = append(function, Operation::Element(slot), &[], ty);
    let join = |(old, &given)| append(function, Operation::Binary(combine.op()), &[old, given], ty.base.times(1))[0];
    old.into_iter().zip(given).map(join).collect()
}

/// The leaf that an instruction changes as a whole, at the current position and without a condition.
fn own_store(plan: &Plan, function: &Function, Instruction { op, args, .. }: &Instruction) -> Option<SlotId> {
    let &Op::Store { slot, address: Address::Coordinates, components, .. } = op else { return None };
    let is_whole = components.width() == plan.layout[slot].ty.width && function.constant(args[0]) == Some(1);
    let extents = plan.extents(slot);
    // For a load, any coordinate will do along an axis of one element.
    let is_inside = args[1..].iter().zip(&extents).all(|(&at, &extent)| extent > 1 || function.constant(at) == Some(0));
    (is_whole && is_inside && function.offsets(&extents, &args[1..]) == Some([0; 3])).then_some(slot)
}
