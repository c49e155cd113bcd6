//! Spells out what a processor's vector instructions cannot do in one step: addresses, and integer division.
//!
//! Doing that here, and not in the back end, lets the arithmetic be folded, shared and hoisted like any other.

use cgis_ir::{BinaryOp, Bits};
use smallvec::smallvec;

use super::simplify::simplify_with;
use crate::Plan;
use crate::ssa::{Address, Builder, Function, Op, Operation, Value, Values};

/// An equal function in which all addresses are indices, and no integer is divided by a power of two.
pub fn expand_for_lanes(plan: &Plan, function: &Function) -> Function {
    let mut expanded = simplify_with(plan, function, expand);
    super::tidy(plan, &mut expanded, "expanding for lanes");
    expanded
}

fn expand(builder: &mut Builder, op: &Op, args: &[Value]) -> Option<Values> {
    match *op {
        Op::Pure(Operation::Load(slot, Address::Coordinates)) => {
            let index = builder.nearest_index(args, &builder.plan.extents(slot));
            Some(builder.operation(Operation::Load(slot, Address::Index), &[index]))
        }
        Op::Read { slot, address: Address::Coordinates } => {
            let index = builder.nearest_index(args, &builder.plan.extents(slot));
            Some(builder.add(&Op::Read { slot, address: Address::Index }, &[index]))
        }
        Op::Store { slot, address: Address::Coordinates, components, combine } => {
            let extents = builder.plan.extents(slot);
            let (coordinates, values) = args[1..].split_at(extents.len());
            let inside = builder.is_inside(coordinates, &extents);
            let condition = builder.and(args[0], inside);
            let index = builder.index(coordinates, &extents);
            let store = Op::Store { slot, address: Address::Index, components, combine };
            Some(builder.add(&store, &[&[condition, index], values].concat()))
        }
        Op::Pure(Operation::Binary(op @ (BinaryOp::Divide | BinaryOp::Remainder))) => {
            let divisor = builder.function.constant(args[1])?;
            let is_power = divisor.is_power_of_two() && (2..=1 << 30).contains(&divisor);
            (is_power && builder.function.ty(args[0]).is_integer())
                .then(|| smallvec![divide(builder, op, args[0], divisor)])
        }
        _ => None,
    }
}

/// The quotient or the remainder of an integer and a power of two.
fn divide(builder: &mut Builder, op: BinaryOp, dividend: Value, divisor: Bits) -> Value {
    let can_be_negative = builder.function.values[dividend].range.low < 0;
    if op == BinaryOp::Remainder && !can_be_negative {
        return builder.binary_with(BinaryOp::And, dividend, divisor - 1);
    }
    // A shift rounds down, so a negative dividend is first moved up by one less than the divisor.
    let mut biased = dividend;
    let ty = builder.function.ty(dividend);
    if ty.is_signed_integer() {
        let sign = builder.binary_with(BinaryOp::ShiftRight, dividend, (ty.bit_width() - 1).into());
        let bias = builder.binary_with(BinaryOp::And, sign, divisor - 1);
        biased = builder.binary(BinaryOp::Add, dividend, bias);
    }
    if op == BinaryOp::Divide {
        return builder.binary_with(BinaryOp::ShiftRight, biased, divisor.trailing_zeros().into());
    }
    let multiple = builder.binary_with(BinaryOp::And, biased, divisor.wrapping_neg());
    builder.binary(BinaryOp::Subtract, dividend, multiple)
}
