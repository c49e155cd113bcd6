//! Conversions between types, as [`cgis_ir::scalar::convert`] defines them, and between a component and its stored
//! form, as [`Format::widen`] and [`Format::narrow`] do.

use cgis_ir::{Base, BinaryOp, Bits, Encoding, Format, UnaryOp};
use smallvec::{SmallVec, smallvec};

use super::Lanes;
use crate::frame::Computation;
use crate::lir::{Builder, Op, Reg};

const TWO_TO_16: f32 = (1_u32 << 16) as f32;
const TWO_TO_31: f32 = (1_u32 << 31) as f32;
const TWO_TO_32: f32 = (1_u64 << 32) as f32;
/// From here up to twice this, the low bits of a `double` count ones.
const TWO_TO_52: f64 = (1_u64 << (f64::MANTISSA_DIGITS - 1)) as f64;
const SIGN: Bits = 1 << 31;
/// Adding this to a `float` from 0 to 65535 rounds it, and leaves the integer in the low bits.
const ROUNDER: f32 = (1 << (f32::MANTISSA_DIGITS - 1)) as f32;

impl Builder {
    /// To a `bool`, only from the `uint`s 0 and 1.
    pub(crate) fn convert(&mut self, from: Base, to: Base, a: Lanes) -> Lanes {
        use Base::*;
        match (from, to) {
            _ if from == to => a,
            (Int | Uint, Int | Uint) | (Long | Ulong, Long | Ulong) => a,
            (Bool, Int | Uint) if a.as_uniform().is_some() => a,
            (Bool, _) => {
                let [one, zero] = [1, 0].map(|it| self.constant_lanes(to, cgis_ir::scalar::convert(Uint, to, it)));
                self.select(to, a, one, zero)
            }
            (_, Bool) => self.binary_with(BinaryOp::NotEqual, from.unsigned(), a, 0),
            (Int | Uint, Long | Ulong) => {
                let high = if from == Int {
                    self.binary_with(BinaryOp::ShiftRight, from, a, 31)
                } else {
                    self.constant_lanes(from, 0)
                };
                self.of_words(to, &[a, high])
            }
            (Long | Ulong, Int | Uint) => self.words(from, a)[0],
            (Int, Float) => self.map(from, a, |this, a| this.vector_op(Op::IntToFloat, &[a])),
            (Uint, Float) => self.map(from, a, Self::uint_to_float),
            (Float, Int) => self.map(from, a, Self::float_to_int),
            (Float, Uint) => self.map(from, a, Self::float_to_uint),
            (Int | Uint, Double) => self.word_to_double(from, a),
            (Double, Int | Uint) => self.double_to_word(to, a),
            (Float, Double) => {
                let vector = self.vector_of(from, a);
                Lanes::Wide([0, 1].map(|half| self.vector_op(Op::FloatToDouble(half), &[vector])))
            }
            (Double, Float) => {
                let halves = self.vectors_of(from, a);
                Lanes::Vector(self.vector_op(Op::DoubleToFloat, &halves))
            }
            // Both words are exact, so only their sum is rounded.
            (Long | Ulong, Double) => {
                let words = self.words(from, a);
                let low = self.word_to_double(Uint, words[0]);
                let high = self.word_to_double(if from == Long { Int } else { Uint }, words[1]);
                let raised = self.binary_with(BinaryOp::Multiply, to, high, f64::from(TWO_TO_32).to_bits());
                self.binary(BinaryOp::Add, to, raised, low)
            }
            (Long | Ulong, Float) | (Float | Double, Long | Ulong) => {
                self.compute_in_rust(Computation::Convert(from, to), &[a])
            }
            (Float, Float) | (Double, Double) => unreachable!("equal types come first"),
        }
    }

    /// The same bits as another type of the same size.
    pub(crate) fn reinterpret(&mut self, from: Base, to: Base, a: Lanes) -> Lanes {
        match (from, to) {
            (Base::Bool, _) => {
                let word = self.convert(from, Base::Uint, a);
                self.reinterpret(Base::Uint, to, word)
            }
            (_, Base::Bool) => self.convert(Base::Uint, to, a),
            (_, Base::Float) => Lanes::Vector(self.vector_of(from, a)),
            _ => a,
        }
    }

    /// The bits of a value as one `uint` or as two, the low one first.
    pub(crate) fn words(&mut self, ty: Base, a: Lanes) -> SmallVec<[Lanes; 2]> {
        match a {
            Lanes::Wide(halves) => (0..2).map(|word| Lanes::Vector(self.deinterleave(halves, word))).collect(),
            Lanes::Linear(_) | Lanes::Vector(_) => smallvec![self.reinterpret(ty, Base::Uint, a)],
        }
    }

    /// The reverse of that.
    pub(crate) fn of_words(&mut self, ty: Base, words: &[Lanes]) -> Lanes {
        if !ty.is_64_bit() {
            return self.reinterpret(Base::Uint, ty, words[0]);
        }
        let [low, high] = [0, 1].map(|word| self.vector_of(Base::Uint, words[word]));
        Lanes::Wide(self.interleave(low, high))
    }

    /// Both halves are exact, so only their sum is rounded.
    fn uint_to_float(&mut self, a: Reg) -> Reg {
        let high = self.vector_with(BinaryOp::ShiftRight, Base::Uint, a, u16::BITS.into());
        let low = self.vector_with(BinaryOp::And, Base::Uint, a, u16::MAX.into());
        let [high, low] = [high, low].map(|half| self.vector_op(Op::IntToFloat, &[half]));
        let factor = self.float(TWO_TO_16);
        self.vector_op(Op::MultiplyAdd, &[high, factor, low])
    }

    fn float_to_int(&mut self, a: Reg) -> Reg {
        let ty = Base::Float;
        let whole = self.vector_op(Op::Floor(ty), &[a]);
        let [least, limit] = [-TWO_TO_31, TWO_TO_31].map(|it| self.float(it));
        let raised = self.vector(BinaryOp::Max, ty, whole, least);
        let integer = self.vector_op(Op::FloatToInt, &[raised]);
        let [fits, is_nan] =
            [(BinaryOp::Less, limit), (BinaryOp::NotEqual, a)].map(|(op, b)| self.compare(op, ty, a, b));
        let [greatest, zero] = [SIGN - 1, 0].map(|bits| self.splat(Base::Int, bits));
        let saturated = self.select_lanes(ty, fits, integer, greatest);
        self.select_lanes(ty, is_nan, zero, saturated)
    }

    fn float_to_uint(&mut self, a: Reg) -> Reg {
        let ty = Base::Float;
        let [zero, middle, limit] = [0.0, TWO_TO_31, TWO_TO_32].map(|it| self.float(it));
        let positive = self.vector(BinaryOp::Max, ty, a, zero);
        let lowered = self.vector(BinaryOp::Subtract, ty, positive, middle);
        let [small, rest] = [positive, lowered].map(|it| self.vector_op(Op::FloatToInt, &[it]));
        let large = self.vector_with(BinaryOp::Xor, Base::Uint, rest, SIGN);
        let [is_small, fits] = [middle, limit].map(|it| self.compare(BinaryOp::Less, ty, positive, it));
        let integer = self.select_lanes(ty, is_small, small, large);
        let greatest = self.splat(Base::Uint, u32::MAX.into());
        self.select_lanes(ty, fits, integer, greatest)
    }

    /// The word becomes the low one of a large `double`, from which the rest is then subtracted.
    fn word_to_double(&mut self, from: Base, a: Lanes) -> Lanes {
        let bias = if from == Base::Int { SIGN } else { 0 };
        let low = self.binary_with(BinaryOp::Xor, Base::Uint, a, bias);
        let high = self.constant_lanes(Base::Uint, TWO_TO_52.to_bits() >> u32::BITS);
        let large = self.of_words(Base::Double, &[low, high]);
        self.binary_with(BinaryOp::Subtract, Base::Double, large, TWO_TO_52.to_bits() + bias)
    }

    fn double_to_word(&mut self, to: Base, a: Lanes) -> Lanes {
        let ty = Base::Double;
        let (least, greatest) = to.integer_bounds();
        let whole = self.unary(UnaryOp::Floor, ty, a);
        let saturated = self.map(ty, whole, |this, whole| {
            let is_nan = this.compare(BinaryOp::NotEqual, ty, whole, whole);
            let zero = this.splat(ty, 0);
            let number = this.select_lanes(ty, is_nan, zero, whole);
            let raised = this.vector_with(BinaryOp::Max, ty, number, (least as f64).to_bits());
            this.vector_with(BinaryOp::Min, ty, raised, (greatest as f64).to_bits())
        });
        self.low_word_of_whole(saturated)
    }

    /// The low 32 bits, in two's complement, of a whole `double` that is far below 2⁵¹.
    pub(super) fn low_word_of_whole(&mut self, whole: Lanes) -> Lanes {
        let shifted = self.binary_with(BinaryOp::Add, Base::Double, whole, (1.5 * TWO_TO_52).to_bits());
        self.words(Base::Double, shifted)[0]
    }
}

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
