//! Joins pairs of instructions. The machine is bound by its stores, and a pair needs only one.

use cgis_ir::{Base, BinaryOp};

use super::code::Op;
use super::registers::{Step, Virtual};

/// How far back the first instruction of a pair may stand. Its operands stay in their registers for that long.
const REACH: usize = 16;

/// Hands `$then` the pairs that the machine has, as `type: first second`. `Uint` stands for `int` and `bool` too.
macro_rules! pairs {
    ($then:ident) => {
        $then! {
            Float: Multiply Add, Float: Multiply Subtract, Float: Multiply Multiply,
            Float: Add Add, Float: Add Subtract, Float: Add Multiply,
            Float: Subtract Add, Float: Subtract Subtract, Float: Subtract Multiply,
            Float: Add Less, Float: Add LessEqual, Float: Add Greater, Float: Add GreaterEqual,
            Uint: Add Add, Uint: Multiply Add, Uint: Xor Add, Uint: RotateLeft Add, Uint: Xor Multiply,
            Uint: Xor RotateLeft, Uint: ShiftLeft Xor, Uint: ShiftLeft Or, Uint: Xor Xor,
            Uint: And And, Uint: And Or, Uint: Or Or, Uint: Equal And, Uint: Equal Or
        }
    };
}
pub(super) use pairs;

/// The operation that does `first`, then `second` with that result on its left.
fn pair(first: Op, second: Op) -> Option<Op> {
    let (Op::Binary(first, base), Op::Binary(second, other)) = (first, second) else { return None };
    let base = if base == Base::Float { base } else { Base::Uint };
    macro_rules! is_listed {
        ($($base:ident: $first:ident $second:ident),*) => {
            matches!((base, first, second), $((Base::$base, BinaryOp::$first, BinaryOp::$second))|*)
        };
    }
    ((base == Base::Float) == (other == Base::Float) && pairs!(is_listed)).then_some(Op::Pair(first, second, base))
}

/// `second` with `first` made a part of it, if there is such an instruction.
fn join(first: &Step, second: &Step) -> Option<(Op, Vec<Virtual>)> {
    use BinaryOp::*;
    let (result, &[a, b]) = (first.result?, &first.args[..]) else { return None };
    let commutes = matches!(second.op, Op::Binary(Add | Multiply | And | Or | Xor, _));
    match (&second.args[..], first.op) {
        (&[left, c], _) if left == result => Some((pair(first.op, second.op)?, vec![a, b, c])),
        (&[c, _], _) if commutes => Some((pair(first.op, second.op)?, vec![a, b, c])),
        (&[condition, sum, old], Op::Binary(Add, base)) if second.op == Op::Select && (sum, old) == (result, a) => {
            Some((Op::AddIf(base), vec![condition, a, b]))
        }
        _ => None,
    }
}

/// Joins what can be joined, and says which steps that leaves unneeded.
pub(super) fn fuse(steps: &mut [Step], outputs: &[Virtual], varies: &[bool]) -> Vec<bool> {
    let mut uses = vec![0_usize; varies.len()];
    steps.iter().flat_map(|step| &step.args).chain(outputs).for_each(|value| uses[value.index()] += 1);
    let mut is_dropped = vec![false; steps.len()];
    for at in 0..steps.len() {
        let (before, [second, ..]) = steps.split_at_mut(at) else { continue };
        let run = before.iter().enumerate().rev().take(REACH).take_while(|(_, step)| step.result.is_some());
        let mut candidates = run.filter(|(_, first)| {
            first.result.is_some_and(|it| uses[it.index()] == 1 && varies[it.index()] && second.args.contains(&it))
        });
        let joined = candidates.find_map(|(index, first)| {
            let is_overwritten =
                before[index..].iter().any(|step| step.result.is_some_and(|it| first.args.contains(&it)));
            Some((index, join(first, second).filter(|_| !is_overwritten)?))
        });
        if let Some((index, (op, args))) = joined {
            (second.op, second.args, is_dropped[index]) = (op, args, true);
        }
    }
    is_dropped
}
