//! Taking `double`s apart and putting them together.
//!
//! Drivers regroup sums, flush subnormals to zero, and assume that there is no NaN or infinity. So whatever depends on
//! one of these goes through a number's bits.

use cgis_ir::Base;

use crate::module::{Module, emit};
use crate::names::literal;

/// The masks for two parts of a `double`'s bits.
pub(crate) const SIGN: &str = "0x8000000000000000lu";
pub(crate) const MANTISSA: &str = "0xffffffffffffflu";

/// A finite `double` as a literal.
pub(crate) fn number(value: f64) -> String {
    literal(Base::Double, value.to_bits())
}

impl Module<'_> {
    /// Any `double` as a constant.
    pub(crate) fn double_constant(&mut self, value: f64) -> String {
        self.constant(Base::Double, value.to_bits()).text
    }

    /// The function that tells whether a number is neither NaN nor infinite.
    pub(crate) fn is_finite(&mut self) -> String {
        self.routine("is finite", "(x: f64) -> bool", |m| {
            emit!(m, "return ((bitcast<u64>(x) >> 52u) & 0x7fflu) != 0x7fflu;");
        })
    }

    /// The function that tells whether a number is zero, and not just subnormal.
    pub(crate) fn is_zero(&mut self) -> String {
        self.routine("is zero", "(x: f64) -> bool", |m| emit!(m, "return (bitcast<u64>(x) << 1u) == 0lu;"))
    }

    /// The function that gives the size of a finite number but zero as a `fraction` from 1 to 2, and an `exponent` of
    /// 2.
    pub(crate) fn split(&mut self) -> String {
        self.routine("split", "(x: f64) -> Split", |m| {
            m.globals.push_str("struct Split {\nfraction: f64,\nexponent: i32,\n}\n\n");
            emit!(m, "var bits = bitcast<u64>(x) & ~{SIGN};\nvar bias = 1023;");
            // A subnormal is a whole number of the least steps.
            emit!(m, "if bits <= {MANTISSA} {{\nbits = bitcast<u64>(f64(bits));\nbias += 1074;\n}}");
            emit!(m, "return Split(bitcast<f64>((bits & {MANTISSA}) | (1023lu << 52u)), i32(bits >> 52u) - bias);");
        })
    }

    /// The function that multiplies a positive, normal number by a power of 2. The result may be subnormal or infinite.
    pub(crate) fn scale(&mut self) -> String {
        self.routine("scale", "(x: f64, exponent: i32) -> f64", |m| {
            emit!(m, "let mantissa = bitcast<u64>(x) & {MANTISSA};");
            emit!(m, "let biased = i32(bitcast<u64>(x) >> 52u) + exponent;");
            emit!(m, "if biased >= 0x7ff {{\nreturn {};\n}}", m.double_constant(f64::INFINITY));
            emit!(m, "if biased > 0 {{\nreturn bitcast<f64>(mantissa | (u64(biased) << 52u));\n}}");
            // Counted in halves of the least subnormal. Half of that itself rounds to zero.
            emit!(m, "let halves = (mantissa | (1lu << 52u)) >> u32(min(-biased, 63));");
            emit!(m, "return bitcast<f64>((halves + (halves & u64(mantissa != 0lu))) >> 1u);");
        })
    }
}
