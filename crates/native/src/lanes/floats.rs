//! The operations on floating numbers that take more than one instruction. All give the bits of [`cgis_ir::scalar`].

use cgis_ir::elementary::Arithmetic;
use cgis_ir::{Base, BinaryOp, Bits, UnaryOp, scalar};

use crate::frame::Computation;
use crate::lir::{Builder, Op, Reg};

const SIGN: Bits = 1 << 31;

/// Below this, a rounded quotient is less than 1 away from the true one.
const MAX_QUOTIENT: f32 = (1 << (f32::MANTISSA_DIGITS - 2)) as f32;

impl Builder {
    pub(super) fn divide_floats(&mut self, ty: Base, a: Reg, b: Reg) -> Reg {
        // The reciprocal of a power of two is exact, so the product is rounded from the same number as the quotient.
        let is_power = |bits: Bits| {
            let real = ty.real(bits);
            let single = ty.real(bits) as f32;
            real == f64::from(single)
                && single.is_normal()
                && single.to_bits() << (u32::BITS + 1 - f32::MANTISSA_DIGITS) == 0
        };
        match self.splatted(ty, b).filter(|&bits| is_power(bits)) {
            Some(power) => {
                let reciprocal = scalar::binary(BinaryOp::Divide, ty, scalar::convert(Base::Int, ty, 1), power);
                self.vector_with(BinaryOp::Multiply, ty, a, reciprocal)
            }
            None => self.vector(BinaryOp::Divide, ty, a, b),
        }
    }

    /// `Min` or `Max`. Of two equal numbers it is the first, and a NaN loses.
    pub(super) fn float_extreme(&mut self, op: BinaryOp, ty: Base, a: Reg, b: Reg) -> Reg {
        let [first, second] = [a, b].map(|it| self.splatted(ty, it).map(|bits| ty.real(bits)));
        if second.is_some_and(|number| number != 0.0 && !number.is_nan()) {
            return self.vector(op, ty, a, b);
        }
        let unless_nan = self.vector(op, ty, b, a);
        if first.is_some_and(|number| !number.is_nan()) {
            return unless_nan;
        }
        let is_nan = self.compare(BinaryOp::NotEqual, ty, a, a);
        self.select_lanes(ty, is_nan, b, unless_nan)
    }

    /// The remainder of `float`s. It is always a `float` itself, so a fused multiply-add finds it without rounding.
    pub(super) fn float_remainder(&mut self, a: Reg, b: Reg) -> Reg {
        use BinaryOp::*;
        let ty = Base::Float;
        let [dividend, divisor] = [a, b].map(|it| self.vector_with(And, Base::Uint, it, SIGN - 1));
        let quotient = self.vector(Divide, ty, dividend, divisor);
        let whole = self.vector_op(Op::Floor(ty), &[quotient]);
        let negated = self.vector_with(Xor, Base::Uint, divisor, SIGN);
        let rest = self.vector_op(Op::MultiplyAdd, &[whole, negated, dividend]);
        // The quotient may have been rounded up to a whole number.
        let zero = self.float(0.0);
        let raised = self.vector(Add, ty, rest, divisor);
        let is_negative = self.compare(Less, ty, rest, zero);
        let magnitude = self.select_lanes(ty, is_negative, raised, rest);
        let sign = self.vector_with(And, Base::Uint, a, SIGN);
        let usual = self.vector(Or, Base::Uint, magnitude, sign);

        let most = self.float(MAX_QUOTIENT);
        let [is_small, is_finite] = [[quotient, most], [rest, divisor]].map(|[a, b]| self.compare(Less, ty, a, b));
        let is_usual = self.mask_logic(And, is_small, is_finite);
        let is_rare = self.mask_not(is_usual);
        self.vector_op(Op::UnlessRare(Computation::Binary(Remainder, ty)), &[usual, is_rare, a, b])
    }
}

impl Arithmetic for Builder {
    type Word = Reg;
    type Mask = Reg;

    fn constant(&mut self, bits: u32) -> Reg {
        self.splat(Base::Uint, bits.into())
    }

    fn binary(&mut self, op: BinaryOp, base: Base, a: Reg, b: Reg) -> Reg {
        self.vector(op, base, a, b)
    }

    fn shift(&mut self, op: BinaryOp, base: Base, a: Reg, count: u32) -> Reg {
        self.vector_with(op, base, a, count.into())
    }

    fn multiply_add(&mut self, a: Reg, b: Reg, c: Reg) -> Reg {
        self.vector_op(Op::MultiplyAdd, &[a, b, c])
    }

    fn lesser(&mut self, a: Reg, b: Reg) -> Reg {
        self.vector(BinaryOp::Min, Base::Float, a, b)
    }

    fn greater(&mut self, a: Reg, b: Reg) -> Reg {
        self.vector(BinaryOp::Max, Base::Float, a, b)
    }

    fn int_to_float(&mut self, a: Reg) -> Reg {
        self.vector_op(Op::IntToFloat, &[a])
    }

    fn compare(&mut self, op: BinaryOp, base: Base, a: Reg, b: Reg) -> Reg {
        Self::compare(self, op, base, a, b)
    }

    fn select(&mut self, mask: Reg, accept: Reg, reject: Reg) -> Reg {
        self.select_lanes(Base::Float, mask, accept, reject)
    }

    fn unless_rare(&mut self, is_rare: Reg, op: UnaryOp, argument: Reg, usual: Reg) -> Reg {
        self.vector_op(Op::UnlessRare(Computation::Unary(op, Base::Float)), &[usual, is_rare, argument])
    }
}
