//! Integers as linear functions of the position, within a box of positions.
//!
//! A coordinate such as `max(x - 1, 0)` or `(x + W - 1) % W` is not linear, but it is on each side of the place where
//! it bends or jumps. Evaluating it on a few boxes that cover a grid therefore proves what it is everywhere, however it
//! was spelt.

use cgis_ir::{Base, BinaryOp, Border, UnaryOp};

use crate::analysis::Range;
use crate::ssa::{Definition, Function, Op, Operation, Value};

/// The most operations that are looked at for one value.
const MAX_STEPS: u32 = 256;

/// An integer, or a `bool` as 0 or 1, that is linear within a box.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Linear {
    /// Its value at the box's first corner.
    first: i128,
    /// What it gains from one side of the box to the other, along each axis.
    rises: [i128; 3],
}

/// A kernel's function within one box.
pub(super) struct Region<'a> {
    pub(super) function: &'a Function,
    /// The position along each axis of the kernel.
    pub(super) position: Vec<Linear>,
    /// The steps from one side of the box to the other.
    pub(super) steps: [i128; 3],
}

impl Linear {
    pub(super) fn constant(first: i128) -> Self {
        Self { first, rises: [0; 3] }
    }

    /// The coordinate along `axis`, which runs from `low` to `high`.
    pub(super) fn coordinate(axis: usize, low: i128, high: i128) -> Self {
        Self { first: low, rises: std::array::from_fn(|other| if other == axis { high - low } else { 0 }) }
    }

    pub(super) fn single_value(self) -> Option<i128> {
        (self.rises == [0; 3]).then_some(self.first)
    }

    pub(super) fn range(self) -> Range {
        let low = self.first + self.rises.iter().map(|&rise| rise.min(0)).sum::<i128>();
        let high = self.first + self.rises.iter().map(|&rise| rise.max(0)).sum::<i128>();
        Range { low, high }
    }

    pub(super) fn plus(self, other: Self) -> Self {
        Self { first: self.first + other.first, rises: [0, 1, 2].map(|axis| self.rises[axis] + other.rises[axis]) }
    }

    pub(super) fn shifted(self, offset: i128) -> Self {
        Self { first: self.first + offset, ..self }
    }

    pub(super) fn times(self, factor: i128) -> Self {
        Self { first: self.first * factor, rises: self.rises.map(|rise| rise * factor) }
    }

    /// The number in storage order of the element at `coordinates`.
    pub(super) fn index(coordinates: &[Self], extents: &[u32]) -> Self {
        let axes = coordinates.iter().zip(extents).rev();
        axes.fold(Self::constant(0), |index, (&at, &extent)| index.times(extent.into()).plus(at))
    }

    /// The coordinate within `extent` that this one leads to.
    pub(super) fn under(self, border: Border, extent: u32) -> Option<Self> {
        let last = i128::from(extent) - 1;
        match border {
            Border::Clamp | Border::Zero => self.max(Self::constant(0))?.min(Self::constant(last)),
            Border::Wrap => self.modulo(last + 1),
            Border::Mirror if last == 0 => Some(Self::constant(0)),
            Border::Mirror => {
                let phase = self.abs()?.modulo(2 * last)?;
                phase.min(Self::constant(2 * last).minus(phase))
            }
        }
    }

    fn minus(self, other: Self) -> Self {
        self.plus(other.times(-1))
    }

    fn min(self, other: Self) -> Option<Self> {
        let Range { low, high } = self.minus(other).range();
        if high <= 0 { Some(self) } else { (low >= 0).then_some(other) }
    }

    fn max(self, other: Self) -> Option<Self> {
        Some(self.times(-1).min(other.times(-1))?.times(-1))
    }

    fn abs(self) -> Option<Self> {
        self.max(self.times(-1))
    }

    /// What is left of it from 0 to `period - 1`.
    fn modulo(self, period: i128) -> Option<Self> {
        let Range { low, high } = self.range();
        let periods = low.div_euclid(period);
        (high.div_euclid(period) == periods).then(|| self.shifted(-periods * period))
    }

    /// The same bits as a number of type `ty`.
    fn wrapped(self, ty: Base) -> Option<Self> {
        let Range { low, high } = Range::of_type(ty);
        Some(self.shifted(-low).modulo(high - low + 1)?.shifted(low))
    }

    fn compare(self, op: BinaryOp, other: Self) -> Option<Self> {
        let Range { low, high } = self.minus(other).range();
        let always = |op: BinaryOp| match op {
            BinaryOp::Less => high < 0,
            BinaryOp::LessEqual => high <= 0,
            BinaryOp::Greater => low > 0,
            BinaryOp::GreaterEqual => low >= 0,
            BinaryOp::Equal => low == 0 && high == 0,
            BinaryOp::NotEqual => low > 0 || high < 0,
            _ => false,
        };
        if always(op) { Some(Self::constant(1)) } else { always(op.negated()?).then_some(Self::constant(0)) }
    }
}

impl Region<'_> {
    /// A value, if it is linear here.
    pub(super) fn linear(&self, value: Value) -> Option<Linear> {
        let mut steps_left = MAX_STEPS;
        self.evaluate(value, &mut steps_left)
    }

    /// Whether a condition holds, if that is the same throughout.
    pub(super) fn decide(&self, condition: Value) -> Option<bool> {
        Some(self.linear(condition)?.single_value()? != 0)
    }

    fn evaluate(&self, value: Value, steps_left: &mut u32) -> Option<Linear> {
        *steps_left = steps_left.checked_sub(1)?;
        let ty = self.function.ty(value);
        if !matches!(ty, Base::Int | Base::Uint | Base::Bool) {
            return None;
        }
        let (instruction, index) = match self.function.values[value].definition {
            Definition::Constant(bits) => return Some(Linear::constant(ty.integer(bits))),
            Definition::Parameter => return None,
            Definition::Result(id, index) => (&self.function.instructions[id], index),
        };
        let args = &instruction.args;
        let mut of = |value: Value| self.evaluate(value, steps_left);
        let exact = match instruction.op {
            Op::If(ref branch) => {
                let side = usize::from(of(args[0])?.single_value()? == 0);
                of(branch.sides[side].results[index])?
            }
            Op::Pure(Operation::Select) => {
                let side = usize::from(of(args[0])?.single_value()? == 0);
                of(args[1 + side])?
            }
            Op::Pure(Operation::Position(axis)) => self.position[usize::from(axis)],
            Op::Pure(Operation::Convert(Base::Int | Base::Uint)) => of(args[0])?,
            Op::Pure(Operation::Unary(UnaryOp::Negate)) => of(args[0])?.times(-1),
            Op::Pure(Operation::Unary(UnaryOp::Abs)) => of(args[0])?.abs()?,
            Op::Pure(Operation::Unary(UnaryOp::Not)) if ty == Base::Bool => of(args[0])?.times(-1).shifted(1),
            Op::Pure(Operation::Binary(op @ (BinaryOp::And | BinaryOp::Or))) if ty == Base::Bool => {
                let deciding = Some(Linear::constant((op == BinaryOp::Or).into()));
                let (a, b) = (of(args[0]), of(args[1]));
                if a == deciding || b == deciding { deciding? } else { a.and(b)? }
            }
            Op::Pure(Operation::Binary(op)) => self.binary(op, of(args[0])?, of(args[1])?)?,
            _ => return None,
        };
        if ty == Base::Bool { Some(exact) } else { exact.wrapped(ty) }
    }

    /// The result of `op` before it wraps.
    fn binary(&self, op: BinaryOp, a: Linear, b: Linear) -> Option<Linear> {
        let power = || b.single_value().filter(|shift| (0..32).contains(shift)).map(|shift| 1 << shift);
        match op {
            BinaryOp::Add => Some(a.plus(b)),
            BinaryOp::Subtract => Some(a.minus(b)),
            BinaryOp::Multiply => Some(a.times(b.single_value()?)),
            BinaryOp::ShiftLeft => Some(a.times(power()?)),
            BinaryOp::Min => a.min(b),
            BinaryOp::Max => a.max(b),
            BinaryOp::Divide => Some(self.divide(a, b.single_value()?)?.0),
            BinaryOp::Remainder => Some(self.divide(a, b.single_value()?)?.1),
            BinaryOp::ShiftRight if a.range().low >= 0 => Some(self.divide(a, power()?)?.0),
            BinaryOp::And => {
                let mask = b.single_value().filter(|&mask| mask > 0 && mask & (mask + 1) == 0)?;
                Some(self.divide_down(a, mask + 1)?.1)
            }
            _ if op.is_comparison() => a.compare(op, b),
            _ => None,
        }
    }

    /// The quotient, rounded towards zero, and the remainder.
    fn divide(&self, a: Linear, divisor: i128) -> Option<(Linear, Linear)> {
        let Range { low, high } = a.range();
        if divisor <= 0 || low < 0 && high > 0 {
            return None;
        }
        let sign = if low < 0 { -1 } else { 1 };
        let (quotient, remainder) = self.divide_down(a.times(sign), divisor)?;
        Some((quotient.times(sign), remainder.times(sign)))
    }

    /// The same rounded down. An axis along which each step adds a multiple of the divisor goes to the quotient alone.
    fn divide_down(&self, a: Linear, divisor: i128) -> Option<(Linear, Linear)> {
        let mut rest = a;
        for (rise, steps) in rest.rises.iter_mut().zip(self.steps) {
            if steps > 0 && *rise / steps % divisor == 0 {
                *rise = 0;
            }
        }
        let remainder = rest.modulo(divisor)?;
        let whole = a.minus(remainder);
        Some((Linear { first: whole.first / divisor, rises: whole.rises.map(|rise| rise / divisor) }, remainder))
    }
}
