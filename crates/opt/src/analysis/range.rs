//! Interval analysis: the least and the greatest value that an integer can have.
//!
//! A range follows from a value's definition alone, and never from the branches around it. So it stays true wherever
//! the value is moved. An operation that may wrap has the whole range of its type.

use cgis_ir::{Base, BinaryOp, Bits, UnaryOp};

use crate::ssa::{Function, Operation, Value};

/// The numbers from `low` to `high`, both included. A `bool` counts as 0 or 1, and a floating number as its bits.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Range {
    pub low: i128,
    pub high: i128,
}

impl Range {
    /// All values of a type.
    pub fn of_type(ty: Base) -> Self {
        let (low, high) = ty.integer_bounds();
        Self { low, high }
    }

    pub(crate) fn of_constant(ty: Base, bits: Bits) -> Self {
        let value = ty.integer(bits);
        Self { low: value, high: value }
    }

    /// The range of an operation's result, which has type `ty`.
    pub(crate) fn of_operation(function: &Function, operation: Operation, args: &[Value], ty: Base) -> Self {
        let arg = |index: usize| function.values[args[index]].range;
        let takes_integers = args.last().is_some_and(|&last| function.ty(last).is_integer());
        let range = match operation {
            Operation::Position(axis) => {
                Some(Self { low: 0, high: i128::from(function.domain[usize::from(axis)]) - 1 })
            }
            Operation::Convert(_) if ty.is_integer() && function.ty(args[0]) == Base::Bool => Some(arg(0)),
            _ if !takes_integers || ty.is_floating() => None,
            Operation::Convert(_) => Some(arg(0)),
            Operation::Unary(UnaryOp::Negate) => Some(arg(0).negated()),
            Operation::Unary(UnaryOp::Abs) => Some(Self { low: 0, high: arg(0).high.max(-arg(0).low) }),
            Operation::Binary(op) if op.is_comparison() => arg(0).compare(op, arg(1)).map(Self::of_bool),
            Operation::Binary(op) => arg(0).binary(op, arg(1)),
            Operation::Select | Operation::Pick => (1..args.len()).map(arg).reduce(Self::union),
            _ => None,
        };
        range.map_or(Self::of_type(ty), |range| range.wrapped(ty))
    }

    /// The bits of the only value in this range.
    pub(crate) fn single_value(self) -> Option<Bits> {
        (self.low == self.high).then_some(self.low as Bits)
    }

    /// Whether all values of `other` lie in this range.
    pub fn contains(self, other: Self) -> bool {
        self.low <= other.low && other.high <= self.high
    }

    /// What is known of these numbers once they are stored in type `ty`.
    pub fn wrapped(self, ty: Base) -> Self {
        let whole = Self::of_type(ty);
        if whole.contains(self) { self } else { whole }
    }

    /// These numbers plus `offset`.
    pub fn shifted(self, offset: i128) -> Self {
        Self { low: self.low + offset, high: self.high + offset }
    }

    pub(crate) fn negated(self) -> Self {
        Self { low: -self.high, high: -self.low }
    }

    /// The least range that holds both.
    pub fn union(self, other: Self) -> Self {
        Self { low: self.low.min(other.low), high: self.high.max(other.high) }
    }

    fn of_bool(holds: bool) -> Self {
        Self::of_constant(Base::Bool, holds.into())
    }

    /// The range of `op` before it wraps.
    pub fn binary(self, op: BinaryOp, other: Self) -> Option<Self> {
        // These operations are monotonic in each operand, so their extremes lie at the corners.
        let corners = |apply: fn(i128, i128) -> i128| {
            let values = [self.low, self.high].map(|a| [other.low, other.high].map(|b| apply(a, b)));
            let values = values.as_flattened().iter().copied();
            Some(Self { low: values.clone().min()?, high: values.max()? })
        };
        match op {
            BinaryOp::Add => corners(|a, b| a + b),
            BinaryOp::Subtract => corners(|a, b| a - b),
            BinaryOp::Multiply => corners(i128::saturating_mul),
            BinaryOp::Min => corners(i128::min),
            BinaryOp::Max => corners(i128::max),
            BinaryOp::Divide if other.low > 0 => corners(|a, b| a / b),
            BinaryOp::ShiftRight if other.low >= 0 && other.high < u32::BITS.into() => corners(|a, b| a >> b),
            BinaryOp::Remainder if other.low > 0 => {
                let most = other.high - 1;
                Some(Self { low: self.low.clamp(-most, 0), high: self.high.clamp(0, most) })
            }
            BinaryOp::And => {
                let masks = [self, other].into_iter().filter(|range| range.low >= 0);
                Some(Self { low: 0, high: masks.map(|mask| mask.high).min()? })
            }
            _ => None,
        }
    }

    /// The result of a comparison, if it is the same for all values.
    pub fn compare(self, op: BinaryOp, other: Self) -> Option<bool> {
        let always = |op: BinaryOp| match op {
            BinaryOp::Less => self.high < other.low,
            BinaryOp::LessEqual => self.high <= other.low,
            BinaryOp::Greater => self.low > other.high,
            BinaryOp::GreaterEqual => self.low >= other.high,
            BinaryOp::NotEqual => self.high < other.low || self.low > other.high,
            _ => false,
        };
        if always(op) { Some(true) } else { always(op.negated()?).then_some(false) }
    }
}

#[cfg(test)]
mod tests {
    use cgis_ir::scalar;

    use super::*;

    #[test]
    fn a_range_holds_every_result_of_its_operands() {
        use BinaryOp::*;
        let mut random = fastrand::Rng::with_seed(1);
        let mut informative = 0;
        for _ in 0..20_000 {
            let ty = random.choice([Base::Int, Base::Uint, Base::Long, Base::Ulong]).unwrap();
            let whole = Range::of_type(ty);
            let mut operand = || {
                let centre = random.choice([0, 0, 31, 70_000, whole.low, whole.high]).unwrap();
                let mut points = [(); 3].map(|()| (centre + random.i128(-9..=9)).clamp(whole.low, whole.high));
                points.sort_unstable();
                (Range { low: points[0], high: points[2] }, ty.truncate(points[1] as Bits))
            };
            let ((left, a), (right, b)) = (operand(), operand());
            for op in [Add, Subtract, Multiply, Divide, Remainder, Min, Max, And, ShiftRight] {
                let range = left.binary(op, right).map_or(whole, |range| range.wrapped(ty));
                let result = Range::of_constant(ty, scalar::binary(op, ty, a, b));
                assert!(range.contains(result), "{left:?} {op:?} {right:?} is not within {range:?}");
                informative += usize::from(range != whole);
            }
            for op in [Less, LessEqual, Greater, GreaterEqual, Equal, NotEqual] {
                let holds = scalar::binary(op, ty, a, b) != 0;
                assert_ne!(left.compare(op, right), Some(!holds), "{left:?} {op:?} {right:?}");
            }
        }
        assert!(informative > 100_000, "{informative}");
    }
}
