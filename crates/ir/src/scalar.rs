//! What the operations do to one component. Constant folding and the CPU both use these definitions.
//!
//! Components are words. The functions are always inlined, so with a fixed operation and type they become the bare
//! instruction.

use crate::{Base, BinaryOp, UnaryOp};

/// Converts a number as an assignment does. A `float` rounds down, and saturates; NaN gives zero.
#[inline(always)]
pub fn convert(from: Base, to: Base, a: u32) -> u32 {
    match (from, to) {
        (Base::Float, Base::Int) => (f32::from_bits(a).floor() as i32).cast_unsigned(),
        (Base::Float, Base::Uint) => f32::from_bits(a) as u32,
        (Base::Int, Base::Float) => (a.cast_signed() as f32).to_bits(),
        (Base::Uint, Base::Float) => (a as f32).to_bits(),
        _ => a,
    }
}

/// Applies `op` to a component of type `base`. `All` and `Any` leave a single component as it is.
#[inline(always)]
pub fn unary(op: UnaryOp, base: Base, a: u32) -> u32 {
    let x = f32::from_bits(a);
    match (op, base) {
        (UnaryOp::Negate, Base::Float) => (-x).to_bits(),
        (UnaryOp::Negate, _) => a.wrapping_neg(),
        (UnaryOp::Not, Base::Bool) => a ^ 1,
        (UnaryOp::Not, _) => !a,
        (UnaryOp::Abs, Base::Float) => x.abs().to_bits(),
        (UnaryOp::Abs, Base::Int) => a.cast_signed().unsigned_abs(),
        (UnaryOp::Abs | UnaryOp::All | UnaryOp::Any, _) => a,
        (UnaryOp::Sin, _) => x.sin().to_bits(),
        (UnaryOp::Cos, _) => x.cos().to_bits(),
        (UnaryOp::Tan, _) => x.tan().to_bits(),
        (UnaryOp::Exp, _) => x.exp().to_bits(),
        (UnaryOp::Exp2, _) => x.exp2().to_bits(),
        (UnaryOp::Ln, _) => x.ln().to_bits(),
        (UnaryOp::Log2, _) => x.log2().to_bits(),
        (UnaryOp::Sqrt, _) => x.sqrt().to_bits(),
        (UnaryOp::Floor, _) => x.floor().to_bits(),
        (UnaryOp::Fract, _) => (x - x.floor()).to_bits(),
    }
}

/// Applies `op` to two components of type `base`. For `Dot` and `Cross` this is the product of one term.
#[inline(always)]
pub fn binary(op: BinaryOp, base: Base, a: u32, b: u32) -> u32 {
    let (x, y) = (f32::from_bits(a), f32::from_bits(b));
    let (i, j) = (a.cast_signed(), b.cast_signed());
    macro_rules! compare {
        ($op:tt) => {
            u32::from(match base {
                Base::Float => x $op y,
                Base::Int => i $op j,
                Base::Uint | Base::Bool => a $op b,
            })
        };
    }
    match (op, base) {
        (BinaryOp::Add, Base::Float) => (x + y).to_bits(),
        (BinaryOp::Add, _) => a.wrapping_add(b),
        (BinaryOp::Subtract, Base::Float) => (x - y).to_bits(),
        (BinaryOp::Subtract, _) => a.wrapping_sub(b),
        (BinaryOp::Multiply | BinaryOp::Dot | BinaryOp::Cross, Base::Float) => (x * y).to_bits(),
        (BinaryOp::Multiply | BinaryOp::Dot | BinaryOp::Cross, _) => a.wrapping_mul(b),
        (BinaryOp::Divide, Base::Float) => (x / y).to_bits(),
        (BinaryOp::Divide, Base::Int) => i.checked_div(j).unwrap_or(i).cast_unsigned(),
        (BinaryOp::Divide, _) => a.checked_div(b).unwrap_or(a),
        (BinaryOp::Remainder, Base::Float) => (x % y).to_bits(),
        (BinaryOp::Remainder, Base::Int) => i.checked_rem(j).unwrap_or(0).cast_unsigned(),
        (BinaryOp::Remainder, _) => a.checked_rem(b).unwrap_or(0),
        (BinaryOp::Min, Base::Float) => x.min(y).to_bits(),
        (BinaryOp::Min, Base::Int) => i.min(j).cast_unsigned(),
        (BinaryOp::Min, _) => a.min(b),
        (BinaryOp::Max, Base::Float) => x.max(y).to_bits(),
        (BinaryOp::Max, Base::Int) => i.max(j).cast_unsigned(),
        (BinaryOp::Max, _) => a.max(b),
        (BinaryOp::And, _) => a & b,
        (BinaryOp::Or, _) => a | b,
        (BinaryOp::Xor, _) => a ^ b,
        (BinaryOp::ShiftLeft, _) => a.wrapping_shl(b),
        (BinaryOp::ShiftRight, Base::Int) => i.wrapping_shr(b).cast_unsigned(),
        (BinaryOp::ShiftRight, _) => a.wrapping_shr(b),
        (BinaryOp::RotateLeft, _) => a.rotate_left(b),
        (BinaryOp::RotateRight, _) => a.rotate_right(b),
        (BinaryOp::Less, _) => compare!(<),
        (BinaryOp::LessEqual, _) => compare!(<=),
        (BinaryOp::Greater, _) => compare!(>),
        (BinaryOp::GreaterEqual, _) => compare!(>=),
        (BinaryOp::Equal, _) => compare!(==),
        (BinaryOp::NotEqual, _) => compare!(!=),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn int(op: BinaryOp, a: i32, b: i32) -> i32 {
        binary(op, Base::Int, a.cast_unsigned(), b.cast_unsigned()).cast_signed()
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
    fn floats_round_down() {
        let to = |base, x: f32| convert(Base::Float, base, x.to_bits());
        assert_eq!(to(Base::Int, -1.5).cast_signed(), -2);
        assert_eq!(to(Base::Uint, -1.5), 0);
        assert_eq!(to(Base::Uint, 3.9), 3);
        assert_eq!(to(Base::Int, 1e30).cast_signed(), i32::MAX);
    }
}
