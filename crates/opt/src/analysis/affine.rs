//! Integers that are linear in the position, which is what makes an access regular.
//!
//! The builder works out the form of each new value from those of its arguments. So `2 * (x + 1) - x` is known to be `x
//! + 2`, however it was spelt, and a load at that coordinate can become a gather.

use cgis_ir::{Base, BinaryOp, Bits, UnaryOp};

use crate::ssa::{Function, Operation, Value};

/// The 32-bit integer `factors · position + constant`. Like the arithmetic that it describes, it wraps.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Affine {
    pub factors: [i32; 3],
    pub constant: i32,
}

impl Affine {
    pub(crate) fn of_constant(ty: Base, bits: Bits) -> Option<Self> {
        matches!(ty, Base::Int | Base::Uint).then_some(Self { factors: [0; 3], constant: bits as i32 })
    }

    pub(crate) fn of_operation(function: &Function, operation: Operation, args: &[Value]) -> Option<Self> {
        let arg = |index: usize| function.values[args[index]].affine;
        match operation {
            Operation::Position(axis) => Some(Self::position(axis.into())),
            Operation::Convert(Base::Int | Base::Uint) => arg(0),
            Operation::Unary(UnaryOp::Negate) => Some(arg(0)?.times(-1)),
            Operation::Binary(BinaryOp::Add) => Some(arg(0)?.plus(arg(1)?)),
            Operation::Binary(BinaryOp::Subtract) => Some(arg(0)?.plus(arg(1)?.times(-1))),
            Operation::Binary(BinaryOp::Multiply) => Some(arg(0)?.times(function.constant(args[1])? as i32)),
            Operation::Binary(BinaryOp::ShiftLeft) => Some(arg(0)?.times(1 << function.constant(args[1])?)),
            _ => None,
        }
    }

    /// The constant, if this is the position along an axis of length `extent` plus a constant, and never wraps.
    pub(crate) fn offset_along(self, axis: usize, extent: u32) -> Option<i32> {
        let fits = self.constant.checked_add_unsigned(extent - 1).is_some();
        (self.factors == Self::position(axis).factors && fits).then_some(self.constant)
    }

    fn position(axis: usize) -> Self {
        Self { factors: std::array::from_fn(|other| i32::from(other == axis)), constant: 0 }
    }

    fn plus(self, other: Self) -> Self {
        Self {
            factors: std::array::from_fn(|axis| self.factors[axis].wrapping_add(other.factors[axis])),
            constant: self.constant.wrapping_add(other.constant),
        }
    }

    fn times(self, factor: i32) -> Self {
        Self { factors: self.factors.map(|own| own.wrapping_mul(factor)), constant: self.constant.wrapping_mul(factor) }
    }
}
