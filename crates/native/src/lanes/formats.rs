//! Between a component and its stored form, as [`Format::widen`] and [`Format::narrow`] define it.

use cgis_ir::{Base, BinaryOp, Bits, Encoding, Format};

use super::Lanes;
use crate::lir::{Builder, Op};

/// Adding this to a `float` from 0 to 65535 rounds it, and leaves the integer in the low bits.
const ROUNDER: f32 = (1 << (f32::MANTISSA_DIGITS - 1)) as f32;

/// The stored form whose bits are all ones.
fn all_ones(format: Format) -> Bits {
    (1 << (u8::BITS * format.bytes())) - 1
}

impl Builder {
    /// The component that kernels see. A narrow stored form has zeros above it.
    pub(crate) fn decode(&mut self, Encoding { base, format }: Encoding, stored: Lanes) -> Lanes {
        let word = match format {
            None | Some(Format::Uint8 | Format::Uint16) => stored,
            Some(format @ (Format::Int8 | Format::Int16)) => {
                let above = Bits::from(u32::BITS - u8::BITS * format.bytes());
                let raised = self.binary_with(BinaryOp::ShiftLeft, Base::Int, stored, above);
                self.binary_with(BinaryOp::ShiftRight, Base::Int, raised, above)
            }
            Some(Format::Half) => self.map(Base::Uint, stored, |this, it| this.vector_op(Op::HalfToFloat, &[it])),
            // With a reciprocal in two parts, the product is near enough to the quotient to be rounded as that is.
            Some(format @ (Format::Unorm8 | Format::Unorm16)) => self.map(Base::Uint, stored, |this, stored| {
                let reciprocal = (all_ones(format) as f64).recip();
                let high = reciprocal as f32;
                let [high, low] = [high, (reciprocal - f64::from(high)) as f32].map(|it| this.float(it));
                let number = this.vector_op(Op::IntToFloat, &[stored]);
                let small = this.vector(BinaryOp::Multiply, Base::Float, number, low);
                this.vector_op(Op::MultiplyAdd, &[number, high, small])
            }),
        };
        if base.is_64_bit() { word } else { self.reinterpret(Base::Uint, base, word) }
    }

    /// The reverse of that.
    pub(crate) fn encode(&mut self, Encoding { base, format }: Encoding, value: Lanes) -> Lanes {
        use BinaryOp::*;
        match format {
            None | Some(_) if base == Base::Bool => self.convert(base, Base::Uint, value),
            None => value,
            Some(Format::Half) => self.map(base, value, |this, it| this.vector_op(Op::FloatToHalf, &[it])),
            Some(format @ (Format::Unorm8 | Format::Unorm16)) => self.map(base, value, |this, value| {
                let [zero, most, rounder] = [0.0, all_ones(format) as f32, ROUNDER].map(|it| this.float(it));
                let steps = [(Max, zero), (Multiply, most), (Min, most), (Add, rounder)];
                let rounded = steps.into_iter().fold(value, |number, (op, other)| this.vector(op, base, number, other));
                this.vector_with(And, Base::Uint, rounded, all_ones(format))
            }),
            Some(format @ (Format::Uint8 | Format::Uint16)) => {
                let positive = if base == Base::Int { self.binary_with(Max, base, value, 0) } else { value };
                self.binary_with(Min, base, positive, all_ones(format))
            }
            Some(format @ (Format::Int8 | Format::Int16)) => {
                let greatest = all_ones(format) / 2;
                let raised = self.binary_with(Max, base, value, !greatest);
                let cut = self.binary_with(Min, base, raised, greatest);
                self.binary_with(And, base, cut, all_ones(format))
            }
        }
    }
}
