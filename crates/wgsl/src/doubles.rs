//! Taking `double`s apart and putting them together.
//!
//! Drivers regroup sums, flush subnormals to zero, and assume that there is no NaN or infinity. So whatever depends on
//! one of these goes through the two words of a number's bits, which also needs no 64-bit integers.

use cgis_ir::Base;

use crate::module::{Module, emit};
use crate::names::literal;

/// The parameters and the result of a function of one `double`.
pub(crate) const UNARY: &str = "(x: f64) -> f64";

/// A finite `double` as a literal.
pub(crate) fn number(value: f64) -> String {
    literal(Base::Double, value.to_bits())
}

impl Module<'_> {
    /// Any `double` as a constant.
    pub(crate) fn special(&mut self, value: f64) -> String {
        self.constant(Base::Double, value.to_bits()).text
    }

    /// The function that gives its argument back, in a way that no driver can regroup a sum across.
    pub(crate) fn settle(&mut self) -> String {
        self.routine("settle", UNARY, |m| {
            emit!(m, "let words = bitcast<vec2<u32>>(x);");
            emit!(m, "return bitcast<f64>(vec2<u32>(words.x ^ {}, words.y));", m.opaque(0));
        })
    }

    /// The function that tells whether a number is neither NaN nor infinite.
    pub(crate) fn is_finite(&mut self) -> String {
        self.routine("is finite", "(x: f64) -> bool", |m| {
            emit!(m, "return (bitcast<vec2<u32>>(x).y & 0x7ff00000u) != 0x7ff00000u;");
        })
    }

    /// The function that tells whether a number is zero, and not just subnormal.
    pub(crate) fn is_zero(&mut self) -> String {
        self.routine("is zero", "(x: f64) -> bool", |m| {
            emit!(m, "let words = bitcast<vec2<u32>>(x);\nreturn ((words.y & 0x7fffffffu) | words.x) == 0u;");
        })
    }

    /// The function that gives the size of a finite number but zero as a `fraction` from 1 to 2, and an `exponent` of 2.
    pub(crate) fn split(&mut self) -> String {
        self.routine("split", "(x: f64) -> Split", |m| {
            m.globals.push_str("struct Split {\nfraction: f64,\nexponent: i32,\n}\n\n");
            emit!(m, "var words = bitcast<vec2<u32>>(x);\nvar bias = 1023;");
            emit!(m, "if (words.y & 0x7ff00000u) == 0u {{");
            emit!(m, "words = bitcast<vec2<u32>>(f64(words.y & 0xfffffu) * 0x1p32 + f64(words.x));\nbias += 1074;\n}}");
            emit!(m, "let fraction = bitcast<f64>(vec2<u32>(words.x, (words.y & 0xfffffu) | 0x3ff00000u));");
            emit!(m, "return Split(fraction, i32((words.y >> 20u) & 0x7ffu) - bias);");
        })
    }

    /// The function that multiplies a positive, normal number by a power of 2. The result may be subnormal or infinite.
    pub(crate) fn scale(&mut self) -> String {
        self.routine("scale", "(x: f64, exponent: i32) -> f64", |m| {
            emit!(m, "let words = bitcast<vec2<u32>>(x);\nlet high = words.y & 0xfffffu;");
            emit!(m, "let biased = i32(words.y >> 20u) + exponent;");
            emit!(m, "if biased >= 0x7ff {{\nreturn {};\n}}", m.special(f64::INFINITY));
            emit!(m, "if biased > 0 {{\nreturn bitcast<f64>(vec2<u32>(words.x, high | (u32(biased) << 20u)));\n}}");
            // A subnormal is a whole number of the least steps. Adding 2⁵² rounds to one, and leaves it in the low bits.
            emit!(m, "let steps = bitcast<f64>(vec2<u32>(words.x, high | (u32(max(biased + 1074, 1)) << 20u)));");
            emit!(m, "let rounded = bitcast<vec2<u32>>(steps + 0x1p52);");
            emit!(m, "return bitcast<f64>(vec2<u32>(rounded.x, rounded.y - 0x43300000u));");
        })
    }
}
