//! Turns a loop that keeps adding to one element, as in `result[i] += term`, into one with an accumulator.
//! The same goes for `min=` and `max=`.
//!
//! The element then gets a single store after the loop, where it would get an atomic operation in each iteration. That
//! regroups floats, so it is left to the schedules.

use cgis_ir::{Base, Bits, Combine, scalar};

use crate::ssa::{Block, Function, Instruction, InstructionId, Op, StoreArgs, Value};
use crate::{Plan, passes};

/// Sinks such stores out of the loops of a function, as far as they go.
pub(super) fn sink_stores(plan: &Plan, function: &mut Function) {
    let mut body = std::mem::take(&mut function.body);
    sink_in(plan, function, &mut body);
    function.body = body;
    passes::tidy(plan, function, "sinking stores");
}

fn sink_in(plan: &Plan, function: &mut Function, block: &mut Block) {
    for id in std::mem::take(&mut block.instructions) {
        block.instructions.push(id);
        let mut op = function.instructions[id].op.clone();
        if let Op::If(branch) = &mut op {
            branch.sides.iter_mut().for_each(|side| sink_in(plan, function, side));
        } else if let Op::Loop(repeated) = &mut op {
            sink_in(plan, function, &mut repeated.body);
        }
        function.instructions[id].op = op;
        while let Some(store) = sinkable(plan, function, id) {
            block.instructions.push(sink(plan, function, id, store));
        }
    }
}

/// A combining store to an address from outside, if `id` is a loop in which nothing could tell that it comes later.
fn sinkable(plan: &Plan, function: &Function, id: InstructionId) -> Option<InstructionId> {
    let Op::Loop(repeated) = &function.instructions[id].op else { return None };
    let inside = function.defined_in(&repeated.body);
    let mut pending = repeated.body.instructions.clone();
    while let Some(id) = pending.pop() {
        let Instruction { op, args, .. } = &function.instructions[id];
        if let Op::If(branch) = op {
            pending.extend(branch.sides.iter().flat_map(|side| &side.instructions));
        }
        let &Op::Store { slot, combine: Some(combine), .. } = op else { continue };
        let buffer = plan.layout[slot].buffer;
        let minds_order = |other: &Instruction| {
            let (Op::Store { slot, .. } | Op::Read { slot, .. }) = other.op else { return false };
            plan.layout[slot].buffer == buffer
                && !matches!(other.op, Op::Store { combine: Some(same), .. } if same == combine)
        };
        let address = StoreArgs::of(op, args).address;
        if !address.iter().any(|at| inside.contains(at)) && !function.any(&repeated.body, &minds_order) {
            return Some(id);
        }
    }
    None
}

/// Gives the loop `id` an accumulator for each component of `store`, and returns the store of their last values.
fn sink(plan: &Plan, function: &mut Function, id: InstructionId, store: InstructionId) -> InstructionId {
    let mut sunk = function.instructions[store].clone();
    let Op::Store { slot, components, combine: Some(combine), .. } = sunk.op else {
        unreachable!("only combining stores are sunk")
    };
    let ty = plan.layout[slot].ty;
    let first = vec![function.new_constant(ty.base, identity(combine, ty.base)); ty.width.into()];
    let sums: Vec<Value> =
        function.promote_stores(&mut Block { instructions: vec![id], ..Block::default() }, &[store], &first);
    sunk.args.truncate(sunk.args.len() - usize::from(components.width()));
    sunk.args[0] = function.new_constant(Base::Bool, 1);
    sunk.args.extend(components.components().iter().map(|&component| sums[usize::from(component)]));
    function.instructions.push(sunk)
}

/// The value that a combining store can be given without changing anything.
pub(super) fn identity(combine: Combine, ty: Base) -> Bits {
    let number = if combine == Combine::Add { -0.0 } else { f64::NAN };
    match combine {
        Combine::Min if ty.is_integer() => ty.truncate(ty.integer_bounds().1 as Bits),
        Combine::Max if ty.is_integer() => ty.truncate(ty.integer_bounds().0 as Bits),
        Combine::Add | Combine::Min | Combine::Max => scalar::convert(Base::Double, ty, number.to_bits()),
    }
}
