//! The operations on integers for which some processor has no vector instruction.

use cgis_ir::{Base, BinaryOp, Bits, UnaryOp};

use super::Lanes;
use crate::frame::Computation;
use crate::lir::{Builder, Class, Op, Reg};

const WORD_BITS: Bits = u32::BITS as Bits;

/// The number whose bits are ones and zeros by turns, in groups of `width`, with ones lowest.
fn alternating(width: u32) -> Bits {
    Bits::MAX / ((1 << width) + 1)
}

impl Builder {
    pub(super) fn multiply(&mut self, ty: Base, a: Reg, b: Reg) -> Reg {
        let is_shift = self.splatted(ty, b).is_some_and(Bits::is_power_of_two);
        if ty.is_floating() || !ty.is_64_bit() || is_shift {
            return self.vector(BinaryOp::Multiply, ty, a, b);
        }
        let ty = Base::Ulong;
        let [a_high, b_high] = [a, b].map(|it| self.vector_with(BinaryOp::ShiftRight, ty, it, WORD_BITS));
        let [low, left, right] = [[a, b], [a_high, b], [a, b_high]].map(|it| self.vector_op(Op::MultiplyLowWords, &it));
        let middle = self.vector(BinaryOp::Add, ty, left, right);
        let high = self.vector_with(BinaryOp::ShiftLeft, ty, middle, WORD_BITS);
        self.vector(BinaryOp::Add, ty, low, high)
    }

    /// A shift whose count is taken modulo the width.
    pub(super) fn shift_by(&mut self, op: BinaryOp, ty: Base, a: Reg, count: Reg) -> Reg {
        let last = Bits::from(ty.bit_width() - 1);
        let count = match self.splatted(ty, count) {
            Some(count) => self.splat(ty, count & last),
            None => self.vector_with(BinaryOp::And, ty, count, last),
        };
        if (op, ty) != (BinaryOp::ShiftRight, Base::Long) {
            return self.vector(op, ty, a, count);
        }
        // The sign bit moves down with the others, and subtracting it there fills the bits above it.
        let sign = self.splat(ty, 1 << last);
        let [moved, sign] = [a, sign].map(|it| self.vector(op, Base::Ulong, it, count));
        let flipped = self.vector(BinaryOp::Xor, ty, moved, sign);
        self.vector(BinaryOp::Subtract, ty, flipped, sign)
    }

    pub(super) fn rotate(&mut self, op: BinaryOp, ty: Base, a: Lanes, count: Lanes) -> Lanes {
        let rest = match self.bits(ty, count) {
            Some(bits) => self.constant_lanes(ty, ty.truncate(bits.wrapping_neg())),
            None => self.unary(UnaryOp::Negate, ty, count),
        };
        let [left, right] = if op == BinaryOp::RotateLeft { [count, rest] } else { [rest, count] };
        let high = self.binary(BinaryOp::ShiftLeft, ty, a, left);
        let low = self.binary(BinaryOp::ShiftRight, ty, a, right);
        self.binary(BinaryOp::Or, ty, high, low)
    }

    /// A quotient or a remainder. It is that of the magnitudes, with the right sign.
    pub(super) fn divide_integers(&mut self, op: BinaryOp, ty: Base, a: Lanes, b: Lanes) -> Lanes {
        let unsigned = ty.unsigned();
        let divisor = self.bits(ty, b).map(|bits| ty.integer(bits).unsigned_abs() as Bits);
        let (dividend, magnitude) = (self.unary(UnaryOp::Abs, ty, a), self.unary(UnaryOp::Abs, ty, b));
        let quotient = match divisor {
            Some(power) if power.is_power_of_two() => {
                self.binary_with(BinaryOp::ShiftRight, unsigned, dividend, power.trailing_zeros().into())
            }
            _ if ty.is_64_bit() => return self.compute_in_rust(Computation::Binary(op, ty), &[a, b]),
            Some(divisor @ 1..) => self.divide_by_constant(dividend, divisor),
            // A `double` has digits enough for this to be exact.
            Some(0) | None => {
                let [dividend, magnitude] = [dividend, magnitude].map(|it| self.convert(unsigned, Base::Double, it));
                let real = self.binary(BinaryOp::Divide, Base::Double, dividend, magnitude);
                let whole = self.unary(UnaryOp::Floor, Base::Double, real);
                self.low_word_of_whole(whole)
            }
        };
        let (mut result, signs, for_zero) = if op == BinaryOp::Divide {
            (quotient, self.binary(BinaryOp::Xor, ty, a, b), a)
        } else {
            let multiple = match divisor {
                Some(divisor) => self.binary_with(BinaryOp::Multiply, unsigned, quotient, divisor),
                None => self.binary(BinaryOp::Multiply, unsigned, quotient, magnitude),
            };
            (self.binary(BinaryOp::Subtract, unsigned, dividend, multiple), a, self.constant_lanes(ty, 0))
        };
        if self.may_be_negative(ty, a) || self.may_be_negative(ty, b) {
            let sign = self.binary_with(BinaryOp::ShiftRight, ty, signs, (ty.bit_width() - 1).into());
            let flipped = self.binary(BinaryOp::Xor, ty, result, sign);
            result = self.binary(BinaryOp::Subtract, ty, flipped, sign);
        }
        if matches!(divisor, Some(1..)) {
            return result;
        }
        let is_zero = self.binary_with(BinaryOp::Equal, ty, b, 0);
        self.select(ty, is_zero, for_zero, result)
    }

    fn may_be_negative(&self, ty: Base, a: Lanes) -> bool {
        match (a, self.bits(ty, a)) {
            (_, Some(bits)) => ty.integer(bits) < 0,
            (Lanes::Linear(linear), None) if self.linear_range(linear).low >= 0 => false,
            (_, None) => ty.is_signed_integer(),
        }
    }

    /// Divides a `uint` by multiplying it with a reciprocal of 33 bits, as Granlund and Montgomery describe (1994).
    fn divide_by_constant(&mut self, a: Lanes, divisor: Bits) -> Lanes {
        let ty = Base::Uint;
        let bits = divisor.next_power_of_two().trailing_zeros();
        let factor = ((((1 << bits) - divisor) << WORD_BITS) / divisor + 1) as u32;
        let high = self.multiply_high(a, factor);
        let rest = self.binary(BinaryOp::Subtract, ty, a, high);
        let half = self.binary_with(BinaryOp::ShiftRight, ty, rest, 1);
        let sum = self.binary(BinaryOp::Add, ty, half, high);
        self.binary_with(BinaryOp::ShiftRight, ty, sum, (bits - 1).into())
    }

    /// The high word of the product of two `uint`s.
    fn multiply_high(&mut self, a: Lanes, factor: u32) -> Lanes {
        if let Some(uniform) = a.as_uniform() {
            let args = [self.first(uniform), self.immediate(factor)];
            let high = self.pure(Op::MultiplyHigh, Class::Integer, &args);
            return Lanes::Linear(self.uniform(high));
        }
        let even = self.vector_of(Base::Uint, a);
        let factor = self.splat(Base::Uint, factor.into());
        let odd = self.vector_with(BinaryOp::ShiftRight, Base::Ulong, even, WORD_BITS);
        let products = [even, odd].map(|it| self.vector_op(Op::MultiplyLowWords, &[it, factor]));
        Lanes::Vector(self.shuffle(|lane| Some((products[lane % 2], lane | 1))))
    }

    /// The groups of `width` bits of an unsigned number: those with even numbers, and the others in their place.
    fn bit_groups(&mut self, ty: Base, a: Lanes, width: u32) -> [Lanes; 2] {
        let moved = self.binary_with(BinaryOp::ShiftRight, ty, a, width.into());
        [a, moved].map(|it| self.binary_with(BinaryOp::And, ty, it, alternating(width)))
    }

    /// The widths 1, 2, 4 and so on, up to half that of a type.
    fn widths(ty: Base) -> impl Iterator<Item = u32> {
        (0..ty.bit_width().ilog2()).map(|power| 1 << power)
    }

    pub(super) fn count_ones(&mut self, ty: Base, a: Lanes) -> Lanes {
        Self::widths(ty).fold(a, |counts, width| {
            let [even, odd] = self.bit_groups(ty, counts, width);
            self.binary(BinaryOp::Add, ty, even, odd)
        })
    }

    pub(super) fn reverse_bits(&mut self, ty: Base, a: Lanes) -> Lanes {
        Self::widths(ty).fold(a, |bits, width| {
            let [even, odd] = self.bit_groups(ty, bits, width);
            let raised = self.binary_with(BinaryOp::ShiftLeft, ty, even, width.into());
            self.binary(BinaryOp::Or, ty, raised, odd)
        })
    }

    pub(super) fn leading_zeros(&mut self, ty: Base, a: Lanes) -> Lanes {
        let from_highest_one = Self::widths(ty).fold(a, |bits, width| {
            let moved = self.binary_with(BinaryOp::ShiftRight, ty, bits, width.into());
            self.binary(BinaryOp::Or, ty, bits, moved)
        });
        let zeros = self.unary(UnaryOp::Not, ty, from_highest_one);
        self.count_ones(ty, zeros)
    }

    pub(super) fn trailing_zeros(&mut self, ty: Base, a: Lanes) -> Lanes {
        let borrowed = self.binary_with(BinaryOp::Subtract, ty, a, 1);
        let flipped = self.unary(UnaryOp::Not, ty, a);
        let below_lowest_one = self.binary(BinaryOp::And, ty, borrowed, flipped);
        self.count_ones(ty, below_lowest_one)
    }
}
