//! What the operations do to one component. Constant folding and the CPU both use these definitions.
//!
//! The functions are always inlined, so with a fixed operation and type they become the bare instruction.

use crate::{Base, BinaryOp, Bits, UnaryOp};

/// Converts a number as an assignment does, or a `bool` to 0 or 1.
///
/// To an integer, a floating number rounds down and saturates, and NaN gives zero. Between integers, the value is kept
/// as far as its low bits fit.
#[inline(always)]
pub fn convert(from: Base, to: Base, a: Bits) -> Bits {
    macro_rules! cast {
        ($value:expr, $whole:expr) => {
            match to {
                Base::Uint => Bits::from($value as u32),
                Base::Int => Bits::from(($whole as i32).cast_unsigned()),
                Base::Ulong => $value as u64,
                Base::Long => ($whole as i64).cast_unsigned(),
                Base::Float => Bits::from(($value as f32).to_bits()),
                Base::Double => ($value as f64).to_bits(),
                Base::Bool => a,
            }
        };
    }
    let word = a as u32;
    match from {
        Base::Uint | Base::Bool => cast!(word, word),
        Base::Int => cast!(word.cast_signed(), word.cast_signed()),
        Base::Ulong => cast!(a, a),
        Base::Long => cast!(a.cast_signed(), a.cast_signed()),
        Base::Float => cast!(f32::from_bits(word), f32::from_bits(word).floor()),
        Base::Double => cast!(f64::from_bits(a), f64::from_bits(a).floor()),
    }
}

/// Applies `op` to a component of type `base`. `All` and `Any` leave a single component as it is.
#[inline(always)]
pub fn unary(op: UnaryOp, base: Base, a: Bits) -> Bits {
    if base.is_64_bit() { in_64_bits::unary(op, base, a) } else { in_32_bits::unary(op, base, a as u32).into() }
}

/// Applies `op` to two components of type `base`. For `Dot` and `Cross` this is the product of one term.
#[inline(always)]
pub fn binary(op: BinaryOp, base: Base, a: Bits, b: Bits) -> Bits {
    if base.is_64_bit() {
        in_64_bits::binary(op, base, a, b)
    } else {
        in_32_bits::binary(op, base, a as u32, b as u32).into()
    }
}

/// Defines the operations for the types of one size: `$real` is the floating one, and `$signed` the signed integer.
/// `$elementary` computes `sin`, `exp` and their kin.
macro_rules! operations {
    ($module:ident, $word:ty, $float:ty, $real:path, $signed:path, $elementary:path) => {
        mod $module {
            use crate::{Base, BinaryOp, UnaryOp};

            #[inline(always)]
            pub(super) fn unary(op: UnaryOp, base: Base, a: $word) -> $word {
                let x = <$float>::from_bits(a);
                match (op, base) {
                    (UnaryOp::Negate, $real) => (-x).to_bits(),
                    (UnaryOp::Negate, _) => a.wrapping_neg(),
                    (UnaryOp::Not, Base::Bool) => a ^ 1,
                    (UnaryOp::Not, _) => !a,
                    (UnaryOp::Abs, $real) => x.abs().to_bits(),
                    (UnaryOp::Abs, $signed) => a.cast_signed().unsigned_abs(),
                    (UnaryOp::Abs | UnaryOp::All | UnaryOp::Any, _) => a,
                    (UnaryOp::Sin | UnaryOp::Cos | UnaryOp::Tan, _)
                    | (UnaryOp::Exp | UnaryOp::Exp2 | UnaryOp::Ln | UnaryOp::Log2, _) => $elementary(op, x).to_bits(),
                    (UnaryOp::Sqrt, _) => x.sqrt().to_bits(),
                    (UnaryOp::InverseSqrt, _) => x.sqrt().recip().to_bits(),
                    (UnaryOp::Floor, _) => x.floor().to_bits(),
                    (UnaryOp::Fract, _) => (x - x.floor()).to_bits(),
                    (UnaryOp::CountOnes, _) => a.count_ones() as $word,
                    (UnaryOp::LeadingZeros, _) => a.leading_zeros() as $word,
                    (UnaryOp::TrailingZeros, _) => a.trailing_zeros() as $word,
                    (UnaryOp::ReverseBits, _) => a.reverse_bits(),
                }
            }

            #[inline(always)]
            pub(super) fn binary(op: BinaryOp, base: Base, a: $word, b: $word) -> $word {
                let (x, y) = (<$float>::from_bits(a), <$float>::from_bits(b));
                let (i, j) = (a.cast_signed(), b.cast_signed());
                let count = b as u32;
                match (op, base) {
                    (BinaryOp::Add, $real) => (x + y).to_bits(),
                    (BinaryOp::Add, _) => a.wrapping_add(b),
                    (BinaryOp::Subtract, $real) => (x - y).to_bits(),
                    (BinaryOp::Subtract, _) => a.wrapping_sub(b),
                    (BinaryOp::Multiply | BinaryOp::Dot | BinaryOp::Cross, $real) => (x * y).to_bits(),
                    (BinaryOp::Multiply | BinaryOp::Dot | BinaryOp::Cross, _) => a.wrapping_mul(b),
                    (BinaryOp::Divide, $real) => (x / y).to_bits(),
                    (BinaryOp::Divide, $signed) => i.checked_div(j).unwrap_or(i).cast_unsigned(),
                    (BinaryOp::Divide, _) => a.checked_div(b).unwrap_or(a),
                    (BinaryOp::Remainder, $real) => (x % y).to_bits(),
                    (BinaryOp::Remainder, $signed) => i.checked_rem(j).unwrap_or(0).cast_unsigned(),
                    (BinaryOp::Remainder, _) => a.checked_rem(b).unwrap_or(0),
                    // Rust's `min` and `max` leave open which of two zeros they give.
                    (BinaryOp::Min, $real) => {
                        if y < x || x.is_nan() {
                            b
                        } else {
                            a
                        }
                    }
                    (BinaryOp::Min, $signed) => i.min(j).cast_unsigned(),
                    (BinaryOp::Min, _) => a.min(b),
                    (BinaryOp::Max, $real) => {
                        if y > x || x.is_nan() {
                            b
                        } else {
                            a
                        }
                    }
                    (BinaryOp::Max, $signed) => i.max(j).cast_unsigned(),
                    (BinaryOp::Max, _) => a.max(b),
                    (BinaryOp::And, _) => a & b,
                    (BinaryOp::Or, _) => a | b,
                    (BinaryOp::Xor, _) => a ^ b,
                    (BinaryOp::ShiftLeft, _) => a.wrapping_shl(count),
                    (BinaryOp::ShiftRight, $signed) => i.wrapping_shr(count).cast_unsigned(),
                    (BinaryOp::ShiftRight, _) => a.wrapping_shr(count),
                    (BinaryOp::RotateLeft, _) => a.rotate_left(count),
                    (BinaryOp::RotateRight, _) => a.rotate_right(count),
                    (BinaryOp::Less | BinaryOp::LessEqual, _)
                    | (BinaryOp::Greater | BinaryOp::GreaterEqual, _)
                    | (BinaryOp::Equal | BinaryOp::NotEqual, _) => <$word>::from(match base {
                        $real => super::compare(op, x, y),
                        $signed => super::compare(op, i, j),
                        _ => super::compare(op, a, b),
                    }),
                }
            }
        }
    };
}

operations!(in_32_bits, u32, f32, Base::Float, Base::Int, crate::elementary::of_float);
operations!(in_64_bits, u64, f64, Base::Double, Base::Long, crate::elementary::of_double);

#[inline(always)]
fn compare<T: PartialOrd>(op: BinaryOp, a: T, b: T) -> bool {
    match op {
        BinaryOp::Less => a < b,
        BinaryOp::LessEqual => a <= b,
        BinaryOp::Greater => a > b,
        BinaryOp::GreaterEqual => a >= b,
        BinaryOp::Equal => a == b,
        BinaryOp::NotEqual => a != b,
        _ => unreachable!("{op:?} is no comparison"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn int(op: BinaryOp, a: i32, b: i32) -> i32 {
        binary(op, Base::Int, a.cast_unsigned().into(), b.cast_unsigned().into()) as i32
    }

    #[test]
    fn integer_division_never_fails() {
        assert_eq!(int(BinaryOp::Divide, -7, 2), -3);
        assert_eq!(int(BinaryOp::Divide, 9, 0), 9);
        assert_eq!(int(BinaryOp::Divide, i32::MIN, -1), i32::MIN);
        assert_eq!(int(BinaryOp::Remainder, -7, 2), -1);
        assert_eq!(int(BinaryOp::Remainder, 9, 0), 0);
        assert_eq!(int(BinaryOp::Remainder, i32::MIN, -1), 0);
    }

    #[test]
    fn counts_are_taken_modulo_32() {
        assert_eq!(int(BinaryOp::ShiftLeft, 1, 33), 2);
        assert_eq!(int(BinaryOp::ShiftRight, -8, -31), -4);
        assert_eq!(binary(BinaryOp::ShiftRight, Base::Uint, 0x8000_0000, 31), 1);
        assert_eq!(int(BinaryOp::RotateRight, 1, 33), i32::MIN);
    }

    #[test]
    fn integers_widen_by_their_own_sign_and_narrow_to_their_low_bits() {
        assert_eq!(convert(Base::Int, Base::Ulong, 0xffff_ffff), u64::MAX);
        assert_eq!(convert(Base::Uint, Base::Long, 0xffff_ffff), 0xffff_ffff);
        assert_eq!(convert(Base::Long, Base::Int, 0x7_8000_0001), 0x8000_0001);
        assert_eq!(binary(BinaryOp::ShiftLeft, Base::Long, 1, 64 + 40), 1 << 40);
    }

    #[test]
    fn min_and_max_skip_nan_and_keep_the_first_of_two_zeros() {
        for base in [Base::Float, Base::Double] {
            let bits = |x: f64| convert(Base::Double, base, x.to_bits());
            for op in [BinaryOp::Min, BinaryOp::Max] {
                for (x, y, expected) in
                    [(0.0, -0.0, 0.0), (-0.0, 0.0, -0.0), (f64::NAN, 2.0, 2.0), (2.0, f64::NAN, 2.0)]
                {
                    assert_eq!(binary(op, base, bits(x), bits(y)), bits(expected), "{op:?} of {x} and {y}");
                }
            }
            assert_eq!(binary(BinaryOp::Min, base, bits(3.0), bits(-1.0)), bits(-1.0));
            assert_eq!(binary(BinaryOp::Max, base, bits(-1.0), bits(3.0)), bits(3.0));
        }
    }

    #[test]
    fn floats_round_down() {
        let to = |base, x: f32| convert(Base::Float, base, x.to_bits().into()) as u32;
        assert_eq!(to(Base::Int, -1.5).cast_signed(), -2);
        assert_eq!(to(Base::Uint, -1.5), 0);
        assert_eq!(to(Base::Uint, 3.9), 3);
        assert_eq!(to(Base::Int, 1e30).cast_signed(), i32::MAX);
    }
}
