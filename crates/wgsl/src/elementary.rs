//! The elementary functions of `double`s, which no driver has.
//!
//! Each takes a whole number of periods, or of powers of 2, out of its argument, and sums a Taylor series for the small
//! rest. The period is subtracted in parts that are short enough for their products to be exact, so nothing here needs
//! a fused multiply-add, and nothing suffers from one. A huge angle is reduced by [`crate::angles`] instead.

use std::f64::consts::{FRAC_2_PI, LN_2, LOG2_E, SQRT_2};

use cgis_ir::{Base, UnaryOp};

use crate::doubles::{SIGN, number};
use crate::module::{Module, emit};

/// These add up to π/2. All but the last have 32 bits, which leaves 21 for the number of quarter turns.
const QUARTER_TURN_PARTS: [f64; 4] =
    [1.570_796_326_734_125_6, 6.077_100_506_303_966e-11, 2.022_266_248_711_166_5e-21, 8.478_427_660_368_9e-32];
/// Up to this angle, the number of quarter turns has fewer bits than that.
const MAX_ANGLE_IN_PARTS: f64 = (1 << 20) as f64;
/// These add up to ln 2. The first has 40 bits.
const LN_2_PARTS: [f64; 2] = [0.693_147_180_559_208_2, 7.371_002_565_167_799e-13];
/// Beyond this exponent of 2, every result is zero or infinite.
const MAX_EXPONENT: f64 = 1100.0;

/// 1 / n!
fn inverse_factorial(n: u32) -> f64 {
    1.0 / (1..=n).map(f64::from).product::<f64>()
}

/// The same with the sign that it has in the series of the sine or the cosine.
fn alternating(n: u32) -> f64 {
    if n % 4 < 2 { inverse_factorial(n) } else { -inverse_factorial(n) }
}

impl Module<'_> {
    /// The function for an operation on a `double`, unless WGSL's own will do.
    pub(crate) fn double_function(&mut self, op: UnaryOp) -> Option<String> {
        let (name, write): (&str, fn(&mut Self)) = match op {
            UnaryOp::Sin => ("sin", |m| m.circular("circle.y")),
            UnaryOp::Cos => ("cos", |m| m.circular("circle.x")),
            UnaryOp::Tan => ("tan", |m| m.circular("circle.y / circle.x")),
            UnaryOp::Exp => ("exp", Self::exp),
            UnaryOp::Exp2 => ("exp2", Self::exp2),
            UnaryOp::Ln => ("ln", |m| m.logarithm(&format!("exponent * {} + ln_fraction", number(LN_2)))),
            UnaryOp::Log2 => ("ld", |m| m.logarithm(&format!("exponent + ln_fraction * {}", number(LOG2_E)))),
            // Drivers may give these two no more than the precision of a `float`.
            UnaryOp::InverseSqrt => ("inverse sqrt", Self::inverse_sqrt),
            UnaryOp::Fract => ("fract", |m| emit!(m, "return x - {}(floor(x));", m.settle(Base::Double))),
            UnaryOp::Negate | UnaryOp::Not | UnaryOp::Abs | UnaryOp::Sqrt | UnaryOp::Floor => return None,
            UnaryOp::CountOnes | UnaryOp::LeadingZeros | UnaryOp::TrailingZeros | UnaryOp::ReverseBits => return None,
            UnaryOp::All | UnaryOp::Any => return None,
        };
        Some(self.routine(&format!("{name} double"), "(x: f64) -> f64", write))
    }

    /// One step of third order trebles the digits of the driver's result. For zero and infinity, that is right as it is.
    fn inverse_sqrt(&mut self) {
        let settle = self.settle(Base::Double);
        let is_finite = self.is_finite();
        emit!(self, "let guess = {settle}(inverseSqrt(x));\nlet error = 1.0lf - {settle}(x * guess) * guess;");
        emit!(self, "let refined = guess + guess * error * (0.5lf + 0.375lf * error);");
        emit!(self, "return select(guess, refined, {is_finite}(refined));");
    }

    /// Declares `name` as the polynomial in `x` with these coefficients, the constant one first.
    fn polynomial(&mut self, name: &str, x: &str, coefficients: impl DoubleEndedIterator<Item = f64>) {
        let mut coefficients = coefficients.rev().map(number);
        emit!(self, "var {name} = {};", coefficients.next().expect("a polynomial has a coefficient"));
        for coefficient in coefficients {
            emit!(self, "{name} = {name} * {x} + {coefficient};");
        }
    }

    /// Declares `rest` as `x` less `count` times the sum of `parts`.
    fn subtract_in_parts(&mut self, x: &str, count: &str, parts: &[f64]) {
        let settle = self.settle(Base::Double);
        emit!(self, "var rest = {x};");
        for &part in parts {
            emit!(self, "rest = {settle}(fma({count}, {}, rest));", number(-part));
        }
    }

    fn circular(&mut self, result: &str) {
        emit!(self, "let circle = {}(x);", self.unit_circle());
        emit!(self, "return select({}, {result}, {}(x));", self.double_constant(f64::NAN), self.is_finite());
    }

    /// The function that gives the cosine and the sine of a finite angle.
    fn unit_circle(&mut self) -> String {
        self.routine("unit circle", "(x: f64) -> vec2<f64>", |m| {
            emit!(m, "var turns = floor(x * {} + 0.5lf);", number(FRAC_2_PI));
            m.subtract_in_parts("x", "turns", &QUARTER_TURN_PARTS);
            let reduce_huge = m.reduce_huge_double();
            m.emit_if(&format!("abs(x) > {}", number(MAX_ANGLE_IN_PARTS)), |m| {
                emit!(m, "let parts = {reduce_huge}(x);\nrest = parts.x;\nturns = parts.y;");
            });
            emit!(m, "let square = rest * rest;");
            m.polynomial("cosine", "square", (0..=8).map(|n| alternating(2 * n)));
            m.polynomial("series", "square", (0..=7).map(|n| alternating(2 * n + 1)));
            emit!(m, "let sine = select(rest * series, x, (abs(x) < 1e-9lf));");
            emit!(m, "let quadrant = u32(turns - 4.0lf * floor(turns * 0.25lf));\nlet is_odd = (quadrant & 1u) != 0u;");
            emit!(m, "let across = select(cosine, -sine, is_odd);\nlet up = select(sine, cosine, is_odd);");
            emit!(m, "return vec2<f64>(select(across, -across, quadrant >= 2u), select(up, -up, quadrant >= 2u));");
        })
    }

    fn exp(&mut self) {
        self.cut_exponent(MAX_EXPONENT * LN_2);
        emit!(self, "let whole = floor(cut * {} + 0.5lf);", number(LOG2_E));
        self.subtract_in_parts("cut", "whole", &LN_2_PARTS);
        self.return_power();
    }

    fn exp2(&mut self) {
        self.cut_exponent(MAX_EXPONENT);
        emit!(
            self,
            "let whole = floor(cut + 0.5lf);\nlet rest = {}(cut - whole) * {};",
            self.settle(Base::Double),
            number(LN_2)
        );
        self.return_power();
    }

    /// Returns a NaN, and declares `cut` as any other `x`, but no further from zero than `most`.
    fn cut_exponent(&mut self, most: f64) {
        emit!(self, "if {}(x) {{\nreturn x;\n}}", self.is_nan(Base::Double));
        emit!(self, "let cut = clamp(x, {}, {});", number(-most), number(most));
    }

    /// Returns 2 to the power of `whole`, times e to the power of `rest`.
    fn return_power(&mut self) {
        self.polynomial("power", "rest", (0..=13).map(inverse_factorial));
        emit!(self, "return {}(power, i32(whole));", self.scale());
    }

    /// Returns `result`, which knows an `exponent` of 2 and the logarithm of the fraction beside it, `ln_fraction`.
    fn logarithm(&mut self, result: &str) {
        emit!(self, "if {}(x) {{\nreturn {};\n}}", self.is_zero(), self.double_constant(f64::NEG_INFINITY));
        emit!(self, "if bitcast<u64>(x) >= {SIGN} {{\nreturn {};\n}}", self.double_constant(f64::NAN));
        emit!(self, "if !{}(x) {{\nreturn x;\n}}", self.is_finite());
        emit!(self, "let parts = {}(x);\nlet is_high = parts.fraction > {};", self.split(), number(SQRT_2));
        emit!(self, "let fraction = select(parts.fraction, parts.fraction * 0.5lf, is_high);");
        emit!(self, "let exponent = f64(parts.exponent + i32(is_high));");
        // The logarithm is twice the inverse hyperbolic tangent of this ratio.
        emit!(
            self,
            "let ratio = {}(fraction - 1.0lf) / (fraction + 1.0lf);\nlet square = ratio * ratio;",
            self.settle(Base::Double)
        );
        self.polynomial("series", "square", (0..=10).map(|n| 2.0 / f64::from(2 * n + 1)));
        emit!(self, "let ln_fraction = ratio * series;\nreturn {result};");
    }
}
