//! Which angles may be too large for a GPU's own `sin`, `cos` and `tan`, and which loops should *speculate* that they
//! are not. A shader tests each such angle, and takes the whole turns out of a large one. A loop that speculates
//! leaves that out until it has met a large angle, and then repeats its last few iterations.

use cgis_ir::{Base, BinaryOp, UnaryOp};

use super::Cost;
use crate::ssa::{Block, Function, Op, Operation, Value};

/// Up to this angle, the rounding of a product with 1/2π changes a sine by less than 1e-5.
pub const MAX_SMALL_ANGLE: f64 = 64.0;
/// How many operations deep the search for the bound of an angle goes.
const MAX_BOUND_DEPTH: u32 = 8;
/// In a longer body, the tests matter little, and to repeat an iteration would cost much.
const MAX_SPECULATED_BODY: u64 = 96;
/// A loop that speculates has at least so many angles in all, and so many times the iterations that it may repeat.
const MIN_SPECULATED_ANGLES: u32 = 16;
const MIN_ITERATIONS_PER_REPEAT: u32 = 4;

/// Whether `angle` is a `float` that may be too large for a GPU's own `sin`, `cos` and `tan`.
pub fn may_be_large_angle(function: &Function, angle: Value) -> bool {
    function.ty(angle) == Base::Float && bound(function, angle, MAX_BOUND_DEPTH).is_none_or(|it| it > MAX_SMALL_ANGLE)
}

/// If a loop with this `body` and at most so many `iterations` should speculate, how many of them share one test.
pub fn speculated_iterations(function: &Function, body: &Block, iterations: u32) -> Option<u32> {
    let mut angles: u32 = 0;
    let mut can_repeat = true;
    function.walk(body, &mut |instruction| match instruction.op {
        Op::Pure(Operation::Unary(UnaryOp::Sin | UnaryOp::Cos | UnaryOp::Tan)) => {
            angles += u32::from(may_be_large_angle(function, instruction.args[0]));
        }
        Op::Pure(_) | Op::Read { .. } | Op::ReadLocal(_) | Op::If(_) | Op::BreakUnless => {}
        Op::Store { .. } | Op::WriteLocal(_) | Op::Log { .. } | Op::Probe { .. } => can_repeat = false,
        Op::Loop(_) | Op::Call(_) | Op::Workgroup(_) => can_repeat = false,
    });
    if !can_repeat || angles.saturating_mul(iterations) < MIN_SPECULATED_ANGLES {
        return None;
    }
    let cost = Cost::of_block(function, body);
    let copies = cost.unrolled_copies().min(iterations / MIN_ITERATIONS_PER_REPEAT);
    if cost.size <= MAX_SPECULATED_BODY && copies > 0 { Some(copies) } else { None }
}

/// The greatest magnitude of a value, apart from rounding, if the last `depth` operations that lead to it show one.
fn bound(function: &Function, value: Value, depth: u32) -> Option<f64> {
    let ty = function.ty(value);
    if !ty.is_floating() {
        let range = function.values[value].range;
        return Some(range.high.max(-range.low) as f64);
    }
    if let Some(bits) = function.constant(value) {
        return Some(ty.real(bits).abs()).filter(|size| size.is_finite());
    }
    let (operation, args) = function.operation(value)?;
    let arg = |index: usize| bound(function, args[index], depth.checked_sub(1)?);
    match operation {
        Operation::Unary(UnaryOp::Sin | UnaryOp::Cos | UnaryOp::Fract) => Some(1.0),
        Operation::Unary(UnaryOp::Negate | UnaryOp::Abs) | Operation::Convert(_) => arg(0),
        Operation::Binary(BinaryOp::Add | BinaryOp::Subtract) => Some(arg(0)? + arg(1)?),
        Operation::Binary(BinaryOp::Multiply) => Some(arg(0)? * arg(1)?),
        Operation::Binary(BinaryOp::Divide) => {
            let divisor = ty.real(function.constant(args[1])?).abs();
            Some(arg(0)? / divisor).filter(|size| size.is_finite())
        }
        Operation::Binary(BinaryOp::Remainder) => arg(1),
        Operation::Select => Some(arg(1)?.max(arg(2)?)),
        _ => None,
    }
}
