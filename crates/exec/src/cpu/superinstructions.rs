//! Superinstructions: two neighbouring instructions of the lane machine as one.
//!
//! Each instruction writes a whole register, so the machine is bound by its stores, and a pair needs only one. A result
//! that has a single use, shortly after it and with no jump or effect in between, is computed within that use if the
//! machine has code for the pair.

use cgis_ir::{Base, BinaryOp};

use super::code::Op;
use super::registers::{Virtual, VirtualInstr};

/// How far back the first instruction of a pair may stand. Its operands stay in their registers for that long.
const REACH: usize = 16;

/// Hands `$then` the pairs that the machine has, as `name: type first second`. `Uint` stands for `int` and `bool` too.
macro_rules! pairs {
    ($then:ident) => {
        $then! {
            FloatMultiplyAdd: Float Multiply Add,
            FloatMultiplySubtract: Float Multiply Subtract,
            FloatMultiplyMultiply: Float Multiply Multiply,
            FloatAddAdd: Float Add Add,
            FloatAddSubtract: Float Add Subtract,
            FloatAddMultiply: Float Add Multiply,
            FloatSubtractAdd: Float Subtract Add,
            FloatSubtractSubtract: Float Subtract Subtract,
            FloatSubtractMultiply: Float Subtract Multiply,
            FloatAddLess: Float Add Less,
            FloatAddLessEqual: Float Add LessEqual,
            FloatAddGreater: Float Add Greater,
            FloatAddGreaterEqual: Float Add GreaterEqual,
            AddAdd: Uint Add Add,
            MultiplyAdd: Uint Multiply Add,
            XorAdd: Uint Xor Add,
            RotateLeftAdd: Uint RotateLeft Add,
            XorMultiply: Uint Xor Multiply,
            XorRotateLeft: Uint Xor RotateLeft,
            ShiftLeftXor: Uint ShiftLeft Xor,
            ShiftLeftOr: Uint ShiftLeft Or,
            XorXor: Uint Xor Xor,
            AndAnd: Uint And And,
            AndOr: Uint And Or,
            OrOr: Uint Or Or,
            EqualAnd: Uint Equal And,
            EqualOr: Uint Equal Or
        }
    };
}
pub(super) use pairs;

macro_rules! declare_pairs {
    ($($name:ident: $base:ident $first:ident $second:ident),*) => {
        /// Two operations and their type under one number, so that the machine finds their code with one jump.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub(super) enum Pair {
            $($name),*
        }

        impl Pair {
            fn of(base: Base, first: BinaryOp, second: BinaryOp) -> Option<Self> {
                match (base, first, second) {
                    $((Base::$base, BinaryOp::$first, BinaryOp::$second) => Some(Self::$name),)*
                    _ => None,
                }
            }
        }
    };
}
pairs!(declare_pairs);

/// The operation that does `first`, then `second` with that result on its left.
fn pair(first: Op, second: Op) -> Option<Op> {
    let (Op::Binary(first, base), Op::Binary(second, other)) = (first, second) else { return None };
    let base = match (base, other) {
        (Base::Float, Base::Float) => Base::Float,
        (Base::Float, _) | (_, Base::Float) => return None,
        _ => Base::Uint,
    };
    Pair::of(base, first, second).map(Op::Pair)
}

/// `second` with `first` made a part of it, if there is such an instruction.
fn join(first: &VirtualInstr, second: &VirtualInstr) -> Option<(Op, Vec<Virtual>)> {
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

/// Joins what can be joined, and says which instructions that leaves unneeded.
pub(super) fn join_pairs(instrs: &mut [VirtualInstr], outputs: &[Virtual], varies: &[bool]) -> Vec<bool> {
    let mut uses = vec![0_usize; varies.len()];
    instrs.iter().flat_map(|instr| &instr.args).chain(outputs).for_each(|value| uses[value.index()] += 1);
    let mut is_dropped = vec![false; instrs.len()];
    for at in 0..instrs.len() {
        let (before, [second, ..]) = instrs.split_at_mut(at) else { continue };
        let run = before.iter().enumerate().rev().take(REACH).take_while(|(_, instr)| instr.result.is_some());
        let mut candidates = run.filter(|(_, first)| {
            first.result.is_some_and(|it| uses[it.index()] == 1 && varies[it.index()] && second.args.contains(&it))
        });
        let joined = candidates.find_map(|(index, first)| {
            let is_overwritten =
                before[index..].iter().any(|instr| instr.result.is_some_and(|it| first.args.contains(&it)));
            if is_overwritten { None } else { Some((index, join(first, second)?)) }
        });
        if let Some((index, (op, args))) = joined {
            (second.op, second.args, is_dropped[index]) = (op, args, true);
        }
    }
    is_dropped
}
