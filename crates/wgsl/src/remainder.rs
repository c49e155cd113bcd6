//! `%` of floating numbers. It is exact: a long division of the mantissas, of which only the rest is kept.

use cgis_ir::Base;

use crate::doubles::SIGN;
use crate::module::{Module, emit};

impl Module<'_> {
    /// The function for `%` on a floating type.
    pub(crate) fn remainder(&mut self, ty: Base) -> String {
        if ty == Base::Double { self.double_remainder() } else { self.float_remainder() }
    }

    /// That of `float`s takes eight bits of the quotient at a time.
    fn float_remainder(&mut self) -> String {
        self.has_loops = true;
        self.routine("remainder", "(x: f32, y: f32) -> f32", |m| {
            emit!(m, "let dividend = bitcast<u32>(x) & 0x7fffffffu;\nlet divisor = bitcast<u32>(y) & 0x7fffffffu;");
            m.return_for_short_quotient();
            emit!(m, "if (dividend >= 0x7f800000u) | (divisor > 0x7f800000u) | (divisor == 0u) {{");
            emit!(m, "return {};\n}}", m.constant(Base::Float, f32::NAN.to_bits().into()).text);
            emit!(m, "if dividend < divisor {{\nreturn x;\n}}");
            // Counted from that of a subnormal, an exponent leaves the mantissa its leading bit.
            emit!(m, "let high = max(dividend >> 23u, 1u) - 1u;\nlet low = max(divisor >> 23u, 1u) - 1u;");
            emit!(m, "let mantissa = divisor - (low << 23u);\nvar rest = (dividend - (high << 23u)) % mantissa;");
            emit!(m, "for (var left = high - low; left > 0u; left -= min(left, 8u)) {{");
            emit!(m, "rest = (rest << min(left, 8u)) % mantissa;\n}}");
            emit!(m, "let shift = min(countLeadingZeros(rest) - 8u, low);");
            emit!(m, "let size = select((rest << shift) + ((low - shift) << 23u), 0u, rest == 0u);");
            emit!(m, "return bitcast<f32>(size | (bitcast<u32>(x) & 0x80000000u));");
        })
    }

    /// Returns at once if the quotient is below 2²¹, and the divisor is neither huge nor tiny. A GPU's quotient can
    /// fall just beside a whole number, so its `guess` may be off by one.
    fn return_for_short_quotient(&mut self) {
        emit!(self, "if (divisor >= 0x0c800000u) & (0x74000000u > divisor) & (divisor + (21u << 23u) > dividend) {{");
        emit!(self, "let size = abs(y);\nlet guess = trunc(abs(x) / size);");
        if self.dialect.splits_fma {
            self.rest_by_integers();
        } else {
            self.rest_by_fma();
        }
        emit!(self, "return bitcast<f32>(bitcast<u32>(rest) | (bitcast<u32>(x) & 0x80000000u));\n}}");
    }

    /// Declares the `rest` for a short quotient. It is a `float` itself, so one rounding leaves it exact.
    fn rest_by_fma(&mut self) {
        emit!(self, "let off = fma(-size, guess, abs(x));");
        emit!(self, "let quotient = guess + select(f32(off >= size), -1.0f, (off < 0.0f));");
        emit!(self, "let rest = fma(-size, quotient, abs(x));");
    }

    /// The same in units of the divisor's last bit. The products wrap, but their difference is small.
    fn rest_by_integers(&mut self) {
        emit!(self, "let mantissa = (divisor & 0x7fffffu) | 0x800000u;");
        emit!(self, "let shift = ((dividend >> 23u) - (divisor >> 23u)) & 31u;");
        emit!(self, "let off = (((dividend & 0x7fffffu) | 0x800000u) << shift) - u32(guess) * mantissa;");
        emit!(self, "let raised = min(off, off + mantissa);\nlet units = min(raised, raised - mantissa);");
        emit!(self, "let unit = bitcast<f32>((divisor & 0x7f800000u) - (23u << 23u));");
        emit!(self, "let rest = select(f32(units) * unit, abs(x), divisor > dividend);");
    }

    /// That of `double`s takes one bit of the quotient at a time.
    fn double_remainder(&mut self) -> String {
        self.has_loops = true;
        self.routine("remainder double", "(x: f64, y: f64) -> f64", |m| {
            let is_finite = m.is_finite();
            let is_zero = m.is_zero();
            let is_nan = m.is_nan(Base::Double);
            let split = m.split();
            let scale = m.scale();
            emit!(m, "if !{is_finite}(x) | {is_nan}(y) | {is_zero}(y) {{\nreturn {};\n}}", m.double_constant(f64::NAN));
            emit!(m, "let dividend = {split}(x);\nlet divisor = {split}(y);");
            emit!(m, "if {is_zero}(x) | (dividend.exponent < divisor.exponent) {{\nreturn x;\n}}");
            emit!(m, "var rest = dividend.fraction;");
            emit!(m, "for (var bit = dividend.exponent; bit >= divisor.exponent; bit -= 1) {{");
            emit!(m, "rest = 2.0lf * select(rest, rest - divisor.fraction, rest >= divisor.fraction);\n}}");
            emit!(m, "let size = select(0lu, bitcast<u64>({scale}(rest, divisor.exponent - 1)), rest > 0.0lf);");
            emit!(m, "return bitcast<f64>(size | (bitcast<u64>(x) & {SIGN}));");
        })
    }
}
