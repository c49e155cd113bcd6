//! Turns a loop that keeps adding to one element, as in `result[i] += term`, into one with an accumulator.
//! The same goes for `min=` and `max=`.
//!
//! The element then gets a single store after the loop, where threads that share the loop would all wait for each other.

use cgis_ir::{Base, Bits, Combine, scalar};

use super::counted::captured;
use crate::Plan;
use crate::analysis::Range;
use crate::ssa::{Block, Definition, Function, Instruction, InstructionId, Op, Operation, Value, ValueInfo};

/// Sinks such stores out of the loops of a function, as far as they go.
pub(super) fn sink_stores(plan: &Plan, function: &mut Function) {
    let mut body = std::mem::take(&mut function.body);
    sink_in(plan, function, &mut body);
    function.body = body;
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
    let (exit, outside) = (function.single_exit(repeated)?, captured(function, repeated));
    let is_outside = |value: &Value| function.constant(*value).is_some() || outside.contains(value);
    let mut pending = repeated.body.instructions[exit..].to_vec();
    while let Some(id) = pending.pop() {
        let Instruction { op, args, .. } = &function.instructions[id];
        if let Op::If(branch) = op {
            pending.extend(branch.sides.iter().flat_map(|side| &side.instructions));
        }
        let &Op::Store { slot, components, combine: Some(combine), .. } = op else { continue };
        let buffer = plan.layout[slot].buffer;
        let minds_order = |other: &Instruction| {
            let (Op::Store { slot, .. } | Op::Read { slot, .. }) = other.op else { return false };
            plan.layout[slot].buffer == buffer
                && !matches!(other.op, Op::Store { combine: Some(same), .. } if same == combine)
        };
        let address = &args[1..args.len() - usize::from(components.width())];
        if address.iter().all(is_outside) && !function.any(&repeated.body, &minds_order) {
            return Some(id);
        }
    }
    None
}

/// Gives the loop `id` an accumulator for each component of `store`, and returns the store of their last values.
fn sink(plan: &Plan, function: &mut Function, id: InstructionId, store: InstructionId) -> InstructionId {
    let mut sunk = function.instructions[store].clone();
    let (Op::Store { slot, components, combine: Some(combine), .. }, Op::Loop(mut repeated)) =
        (sunk.op.clone(), function.instructions[id].op.clone())
    else {
        unreachable!("a store is sunk out of a loop")
    };
    let (ty, width) = (plan.layout[slot].ty.base, usize::from(components.width()));
    let sums: Vec<Value> = (0..width).map(|_| value(function, ty, Definition::Parameter)).collect();
    let next = accumulate(function, &mut repeated.body, store, &sums);
    repeated.body.parameters.extend(&sums);
    repeated.body.results.extend(next);
    let exit = function.breaks(&repeated.body)[0];
    function.instructions[exit].args.extend_from_slice(&sums);
    function.instructions[id].op = Op::Loop(repeated);

    let first = constant(function, ty, identity(combine, ty));
    sunk.args.truncate(sunk.args.len() - width);
    sunk.args[0] = constant(function, Base::Bool, 1);
    for _ in 0..width {
        function.instructions[id].args.push(first);
        sunk.args.push(result(function, id, ty));
    }
    function.instructions.push(sunk)
}

/// Replaces `store` in a block, or in a branch in it, by updates of `sums`. Returns the sums at the block's end.
fn accumulate(function: &mut Function, block: &mut Block, store: InstructionId, sums: &[Value]) -> Vec<Value> {
    let mut sums = sums.to_vec();
    for id in std::mem::take(&mut block.instructions) {
        if id == store {
            let Instruction { op: Op::Store { combine: Some(combine), .. }, args, .. } =
                function.instructions[id].clone()
            else {
                unreachable!("only combining stores are sunk")
            };
            for (sum, &term) in sums.iter_mut().rev().zip(args.iter().rev()) {
                let added = operation(function, block, Operation::Binary(combine.op()), &[*sum, term]);
                *sum = operation(function, block, Operation::Select, &[args[0], added, *sum]);
            }
            continue;
        }
        block.instructions.push(id);
        let Op::If(mut branch) = function.instructions[id].op.clone() else { continue };
        let ends = branch.sides.each_mut().map(|side| accumulate(function, side, store, &sums));
        if ends[0] != ends[1] {
            branch.sides.iter_mut().zip(ends).for_each(|(side, end)| side.results.extend(end));
            function.instructions[id].op = Op::If(branch);
            sums = sums.iter().map(|&sum| result(function, id, function.ty(sum))).collect();
        }
    }
    sums
}

/// The value that a combining store can be given without changing anything.
fn identity(combine: Combine, ty: Base) -> Bits {
    let number = if combine == Combine::Add { -0.0 } else { f64::NAN };
    match combine {
        Combine::Min if ty.is_integer() => ty.truncate(ty.integer_bounds().1 as Bits),
        Combine::Max if ty.is_integer() => ty.truncate(ty.integer_bounds().0 as Bits),
        Combine::Add | Combine::Min | Combine::Max => scalar::convert(Base::Double, ty, number.to_bits()),
    }
}

/// Appends an operation whose result has the type of its last argument.
fn operation(function: &mut Function, block: &mut Block, operation: Operation, args: &[Value]) -> Value {
    let instruction =
        Instruction { op: Op::Pure(operation), args: args.into(), results: <_>::default(), statement: None };
    let id = function.instructions.push(instruction);
    block.instructions.push(id);
    result(function, id, function.ty(args[args.len() - 1]))
}

/// Gives an instruction one more result.
fn result(function: &mut Function, id: InstructionId, ty: Base) -> Value {
    let result = value(function, ty, Definition::Result(id, function.instructions[id].results.len()));
    function.instructions[id].results.push(result);
    result
}

fn constant(function: &mut Function, ty: Base, bits: Bits) -> Value {
    value(function, ty, Definition::Constant(bits))
}

fn value(function: &mut Function, ty: Base, definition: Definition) -> Value {
    function.values.push(ValueInfo { ty, definition, variable: None, range: Range::of_type(ty), affine: None })
}
