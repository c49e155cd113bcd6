//! The operations that make up each elementary function.

use std::f32::consts::{FRAC_1_PI, FRAC_1_SQRT_2, FRAC_2_PI, LN_2, LOG2_E};

use super::Arithmetic;
use crate::Base::{Float, Int, Uint};
use crate::BinaryOp::{
    Add, And, Divide, Equal, Greater, Less, Max, Min, Multiply, Or, ShiftLeft, ShiftRight, Subtract, Xor,
};
use crate::{Base, BinaryOp, UnaryOp};

const SIGN: u32 = 1 << 31;
const FRACTION_BITS: u32 = f32::MANTISSA_DIGITS - 1;
const EXPONENT_BIAS: u32 = 127;
const QUIET_NAN: u32 = 0x7fc0_0000;

/// From this power of two on, floats are whole numbers.
const FIRST_WHOLE: f32 = (1 << FRACTION_BITS) as f32;

/// Adding this rounds a number to a whole one, and leaves that in the low bits, in two's complement.
const SHIFTER: f32 = 1.5 * FIRST_WHOLE;

/// As [`SHIFTER`], but the low bits become the sum of two biased exponents.
const EXPONENT_SHIFTER: f32 = SHIFTER + (2 * EXPONENT_BIAS) as f32;

/// Beyond this angle, the roundings of the reduction take the sine's error above two units in the last place.
const LARGEST_ANGLE: f32 = 500_000.0;

/// Three floats that add up to π. All are positive, which keeps the sign of an angle of zero.
const PI_PARTS: [f32; 3] = [3.141_592_5, 1.509_957_9e-7, 1.078_060_6e-14];

/// What [`LN_2`] lacks of the true value.
const LN_2_REST: f32 = -1.904_654_2e-9;

// The polynomials start with the constant term.

/// `sin(r) / r - 1` in `r²`, for `|r|` up to a little over π/2. The last digits are chosen so that the rounded sine
/// is 1 at π/2, and nowhere more.
const SIN: [f32; 5] = [0.0, -0.16666657, 0.008333007, -0.0001980549, 2.5967229e-6];

/// `tan(r) / r` is `(1 + TAN_NUMERATOR) / TAN_DENOMINATOR` in `r²`, for `|r|` up to a little over π/4.
const TAN_NUMERATOR: [f32; 3] = [0.0, -0.11138492, 0.0010768994];
const TAN_DENOMINATOR: [f32; 3] = [1.0, -0.44471824, 0.015982913];

/// `exp(r)`, for `|r|` up to ln(2)/2.
const EXP: [f32; 7] = [1.0, 1.0, 0.49999994, 0.16666521, 0.041668262, 0.00836867, 0.0013820911];

/// `exp2(r)`, for `|r|` up to 1/2.
const EXP2: [f32; 7] = [1.0, LN_2, 0.24022648, 0.0555036, 0.009618506, 0.0013390806, 0.00015326463];

/// `ln(1 + f) / f - 1`, for `1 + f` from √½ to √2.
const LN: [f32; 9] =
    [0.0, -0.4999999, 0.33333945, -0.25001773, 0.19962235, -0.16570395, 0.149165, -0.14307174, 0.08737681];

/// `log2(1 + f) / f - 1`, for `1 + f` from √½ to √2.
const LOG2: [f32; 10] = [
    0.44269505,
    -0.7213475,
    0.4808965,
    -0.36068258,
    0.2886188,
    -0.23995215,
    0.20415677,
    -0.18825443,
    0.18686533,
    -0.11639452,
];

pub(super) struct Formulas<'a, A>(pub(super) &'a mut A);

impl<A: Arithmetic> Formulas<'_, A> {
    /// With `x = nπ + r`, the sine is that of `r`, negated if `n` is odd.
    #[inline(always)]
    pub(super) fn sin(&mut self, x: A::Word) -> A::Word {
        let (shifted, n) = self.round_product(x, FRAC_1_PI, SHIFTER);
        let r = self.add_multiple_of_pi(x, n, -1.0);
        let usual = self.signed_sine(r, shifted);
        self.unless_large(UnaryOp::Sin, x, r, usual)
    }

    /// With `|x| = (n + ½)π - r`, the cosine is the sine of `r`, negated if `n` is odd.
    #[inline(always)]
    pub(super) fn cos(&mut self, x: A::Word) -> A::Word {
        let negative = self.with_bits(Or, Uint, x, SIGN);
        let factor = self.float(-FRAC_1_PI);
        let shifter = self.float(FIRST_WHOLE - 0.5);
        let shifted = self.0.multiply_add(negative, factor, shifter);
        // For small angles the sum stays where floats still have halves.
        let least = self.float(FIRST_WHOLE);
        let shifted = self.0.greater(least, shifted);
        let n_and_a_half = self.0.binary(Subtract, Float, shifted, shifter);
        let r = self.add_multiple_of_pi(negative, n_and_a_half, 1.0);
        let usual = self.signed_sine(r, shifted);
        self.unless_large(UnaryOp::Cos, x, r, usual)
    }

    /// With `x = nπ/2 + r`, the tangent is that of `r` if `n` is even, and else its negated reciprocal.
    #[inline(always)]
    pub(super) fn tan(&mut self, x: A::Word) -> A::Word {
        let (shifted, n) = self.round_product(x, FRAC_2_PI, SHIFTER);
        let r = self.add_multiple_of_pi(x, n, -0.5);
        let square = self.0.binary(Multiply, Float, r, r);
        let excess = self.polynomial(square, &TAN_NUMERATOR);
        let numerator = self.0.multiply_add(excess, r, r);
        let denominator = self.polynomial(square, &TAN_DENOMINATOR);
        let sign = self.0.shift(ShiftLeft, Uint, shifted, SIGN.ilog2());
        let zero = self.0.constant(0);
        let is_odd = self.0.compare(Less, Int, sign, zero);
        let dividend = self.0.select(is_odd, denominator, numerator);
        let divisor = self.0.select(is_odd, numerator, denominator);
        let quotient = self.0.binary(Divide, Float, dividend, divisor);
        let usual = self.0.binary(Xor, Uint, quotient, sign);
        self.unless_large(UnaryOp::Tan, x, r, usual)
    }

    /// With `x = n ln(2) + r`, the result is `exp(r)` times 2 to the `n`.
    #[inline(always)]
    pub(super) fn exp(&mut self, x: A::Word) -> A::Word {
        let x = self.clamp_exponent(x, LN_2);
        let (shifted, n) = self.round_product(x, LOG2_E, EXPONENT_SHIFTER);
        let r = self.add_multiple(x, n, -LN_2);
        let r = self.add_multiple(r, n, -LN_2_REST);
        let power = self.polynomial(r, &EXP);
        self.scale(power, shifted)
    }

    /// With `x = n + r`, the result is `exp2(r)` times 2 to the `n`.
    #[inline(always)]
    pub(super) fn exp2(&mut self, x: A::Word) -> A::Word {
        let x = self.clamp_exponent(x, 1.0);
        let shifted = self.with_float(Add, x, EXPONENT_SHIFTER);
        let n = self.with_float(Subtract, shifted, EXPONENT_SHIFTER);
        let r = self.0.binary(Subtract, Float, x, n);
        let power = self.polynomial(r, &EXP2);
        self.scale(power, shifted)
    }

    #[inline(always)]
    pub(super) fn ln(&mut self, x: A::Word) -> A::Word {
        self.logarithm(x, &LN, LN_2)
    }

    #[inline(always)]
    pub(super) fn log2(&mut self, x: A::Word) -> A::Word {
        self.logarithm(x, &LOG2, 1.0)
    }

    /// With `x` as `1 + f` times 2 to the `n`, the logarithm is that of `1 + f`, plus `n` times that of two.
    #[inline(always)]
    fn logarithm(&mut self, x: A::Word, coefficients: &[f32], log_of_two: f32) -> A::Word {
        /// What the normalisation adds to every exponent.
        const EXCESS: u32 = (EXPONENT_BIAS + FRACTION_BITS) << FRACTION_BITS;
        /// With that excess, which carries into the sign, a mantissa reads as itself divided by this.
        const MANTISSA_FACTOR: f32 = 1.0 / f32::from_bits(1.0_f32.to_bits() + EXCESS);

        // Converting the bits of a subnormal number normalises it. For other numbers, that term is a constant.
        let low = self.with_bits(Min, Int, x, f32::MIN_POSITIVE.to_bits());
        let high = self.with_bits(Max, Int, x, f32::MIN_POSITIVE.to_bits());
        let low = self.0.int_to_float(low);
        let normal = self.0.binary(Add, Int, high, low);

        // The exponent `n` stays in its place, above the bits of the fraction.
        let offset = self.with_bits(Subtract, Int, normal, FRAC_1_SQRT_2.to_bits() + EXCESS);
        let exponent = self.with_bits(And, Int, offset, u32::MAX << FRACTION_BITS);
        let mantissa = self.0.binary(Subtract, Int, normal, exponent);
        let factor = self.float(MANTISSA_FACTOR);
        let minus_one = self.float(-1.0);
        let f = self.0.multiply_add(mantissa, factor, minus_one);
        let excess = self.polynomial(f, coefficients);
        let log_of_mantissa = self.0.multiply_add(excess, f, f);

        let exponent = self.0.int_to_float(exponent);
        let exponent = self.special_logarithm(x, exponent);
        self.add_multiple(log_of_mantissa, exponent, log_of_two / FIRST_WHOLE)
    }

    /// The logarithm of `x` if that is infinite or NaN, and else `exponent`.
    #[inline(always)]
    fn special_logarithm(&mut self, x: A::Word, exponent: A::Word) -> A::Word {
        // Negative numbers become NaN. The difference keeps NaN and infinity, and takes the rest below their exponents.
        let unsigned = self.with_bits(Min, Uint, x, QUIET_NAN);
        let bound = self.with_float(Subtract, unsigned, f32::MAX);
        let exponent = self.0.greater(exponent, bound);
        let zero = self.float(0.0);
        let minus_infinity = self.float(f32::NEG_INFINITY);
        let is_zero = self.0.compare(Equal, Float, x, zero);
        self.0.select(is_zero, minus_infinity, exponent)
    }

    /// Limits `x / unit` to the exponents that [`Self::scale`] takes. NaN stays.
    #[inline(always)]
    fn clamp_exponent(&mut self, x: A::Word, unit: f32) -> A::Word {
        const LIMIT: f32 = (2 * EXPONENT_BIAS) as f32;
        let (least, most) = (self.float(-LIMIT * unit), self.float(LIMIT * unit));
        let x = self.0.greater(least, x);
        self.0.lesser(most, x)
    }

    /// Multiplies by 2 to the `n`, given `n + EXPONENT_SHIFTER`. With two factors, only the last product rounds,
    /// overflows or underflows. For the least `n`, the factors are zero.
    #[inline(always)]
    fn scale(&mut self, value: A::Word, shifted: A::Word) -> A::Word {
        let half = self.0.shift(ShiftRight, Uint, shifted, 1);
        let first = self.0.shift(ShiftLeft, Uint, half, FRACTION_BITS);
        let both = self.0.shift(ShiftLeft, Uint, shifted, FRACTION_BITS);
        let second = self.0.binary(Subtract, Uint, both, first);
        let value = self.0.binary(Multiply, Float, value, first);
        self.0.binary(Multiply, Float, value, second)
    }

    /// The sine of a reduced angle, negated if the lowest bit of `shifted` is set.
    #[inline(always)]
    fn signed_sine(&mut self, r: A::Word, shifted: A::Word) -> A::Word {
        let square = self.0.binary(Multiply, Float, r, r);
        let excess = self.polynomial(square, &SIN);
        let sine = self.0.multiply_add(excess, r, r);
        let sign = self.0.shift(ShiftLeft, Uint, shifted, SIGN.ilog2());
        self.0.binary(Xor, Uint, sine, sign)
    }

    /// `usual`, unless the angle `x` is too large. For an infinite one, the remainder `r` is NaN, so it is not rare.
    #[inline(always)]
    fn unless_large(&mut self, op: UnaryOp, x: A::Word, r: A::Word, usual: A::Word) -> A::Word {
        let size = self.0.multiply_add(x, x, r);
        let limit = self.float(LARGEST_ANGLE * LARGEST_ANGLE);
        let is_rare = self.0.compare(Greater, Float, size, limit);
        self.0.unless_rare(is_rare, op, x, usual)
    }

    /// Rounds `x * factor` to a whole number. Returns that with `shifter` added, and without.
    #[inline(always)]
    fn round_product(&mut self, x: A::Word, factor: f32, shifter: f32) -> (A::Word, A::Word) {
        let shifter = self.float(shifter);
        let shifted = self.add_multiple(shifter, x, factor);
        (shifted, self.0.binary(Subtract, Float, shifted, shifter))
    }

    /// `x + n * factor * π`, by Cody and Waite's method: the leading part cancels without an error.
    #[inline(always)]
    fn add_multiple_of_pi(&mut self, mut x: A::Word, n: A::Word, factor: f32) -> A::Word {
        for part in PI_PARTS {
            x = self.add_multiple(x, n, factor * part);
        }
        x
    }

    /// Evaluates a polynomial by Horner's rule.
    #[inline(always)]
    fn polynomial(&mut self, x: A::Word, coefficients: &[f32]) -> A::Word {
        let mut degree = coefficients.len() - 1;
        let mut sum = self.float(coefficients[degree]);
        while degree > 0 {
            degree -= 1;
            let coefficient = self.float(coefficients[degree]);
            sum = self.0.multiply_add(sum, x, coefficient);
        }
        sum
    }

    /// `x + n * factor`, rounded once.
    #[inline(always)]
    fn add_multiple(&mut self, x: A::Word, n: A::Word, factor: f32) -> A::Word {
        let factor = self.float(factor);
        self.0.multiply_add(n, factor, x)
    }

    #[inline(always)]
    fn with_float(&mut self, op: BinaryOp, a: A::Word, b: f32) -> A::Word {
        self.with_bits(op, Float, a, b.to_bits())
    }

    #[inline(always)]
    fn with_bits(&mut self, op: BinaryOp, base: Base, a: A::Word, b: u32) -> A::Word {
        let b = self.0.constant(b);
        self.0.binary(op, base, a, b)
    }

    #[inline(always)]
    fn float(&mut self, value: f32) -> A::Word {
        self.0.constant(value.to_bits())
    }
}
