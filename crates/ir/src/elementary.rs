//! The elementary functions of a `float`: `sin`, `cos`, `tan`, `exp`, `exp2`, `ln` and `log2`.
//!
//! Each is written once, without branches, in terms of [`Arithmetic`]. Constant folding and the interpreter carry the
//! operations out, and a code generator emits them as vector instructions, so all get the same bits on every system.
//!
//! Each function reduces its argument to a short interval, evaluates a polynomial there, and undoes the reduction. The
//! coefficients minimise the greatest relative error on that interval. They were rounded to `float` one at a time, from
//! the lowest degree up, and the rest fitted again.
//!
//! Optimised builds inline everything, so that a loop over lanes vectorises. Debug builds do not, because there each
//! inlined step would bring the code of all operations with it.

mod formulas;
#[cfg(test)]
mod tests;

use crate::{Base, BinaryOp, UnaryOp, scalar};
use formulas::Formulas;

/// Arithmetic on 32-bit words: on one number, or on vectors in generated code.
pub trait Arithmetic {
    /// The bits of a `float`, an `int` or a `uint`.
    type Word: Copy;
    /// The result of a comparison.
    type Mask: Copy;

    /// The word with these bits.
    fn constant(&mut self, bits: u32) -> Self::Word;

    /// As [`scalar::binary`]. Only `Add`, `Subtract`, `Multiply` and `Divide` of `Float` occur, and `Add`, `Subtract`,
    /// `Min`, `Max`, `And`, `Or` and `Xor` of `Int` and `Uint`.
    fn binary(&mut self, op: BinaryOp, base: Base, a: Self::Word, b: Self::Word) -> Self::Word;

    /// `ShiftLeft` or `ShiftRight` (arithmetic for `Int`) by a constant.
    fn shift(&mut self, op: BinaryOp, base: Base, a: Self::Word, count: u32) -> Self::Word;

    /// `a * b + c` of floats, rounded once.
    fn multiply_add(&mut self, a: Self::Word, b: Self::Word, c: Self::Word) -> Self::Word;

    /// `if a < b { a } else { b }` of floats, so a NaN gives `b`. This is one instruction on x86.
    fn lesser(&mut self, a: Self::Word, b: Self::Word) -> Self::Word;

    /// `if a > b { a } else { b }` of floats, so a NaN gives `b`. This is one instruction on x86.
    fn greater(&mut self, a: Self::Word, b: Self::Word) -> Self::Word;

    /// The `float` nearest to an `int`.
    fn int_to_float(&mut self, a: Self::Word) -> Self::Word;

    /// A comparison of `Float` or `Int`, as [`scalar::binary`].
    fn compare(&mut self, op: BinaryOp, base: Base, a: Self::Word, b: Self::Word) -> Self::Mask;

    /// `accept` where the mask holds, and `reject` elsewhere.
    fn select(&mut self, mask: Self::Mask, accept: Self::Word, reject: Self::Word) -> Self::Word;

    /// `usual`, but where the mask holds, what [`scalar::unary`] gives for `op` and the `float` `argument`. Generated
    /// code branches to that only if some lane needs it.
    fn unless_rare(&mut self, is_rare: Self::Mask, op: UnaryOp, argument: Self::Word, usual: Self::Word) -> Self::Word;
}

/// Whether [`apply`] computes `op`.
pub fn is_elementary(op: UnaryOp) -> bool {
    use UnaryOp::{Cos, Exp, Exp2, Ln, Log2, Sin, Tan};
    matches!(op, Sin | Cos | Tan | Exp | Exp2 | Ln | Log2)
}

/// Computes `op` of the `float` `x`. The operation must be one for which [`is_elementary`] holds.
#[cfg_attr(not(debug_assertions), inline(always))]
pub fn apply<A: Arithmetic>(arithmetic: &mut A, op: UnaryOp, x: A::Word) -> A::Word {
    let mut formulas = Formulas(arithmetic);
    match op {
        UnaryOp::Sin => formulas.sin(x),
        UnaryOp::Cos => formulas.cos(x),
        UnaryOp::Tan => formulas.tan(x),
        UnaryOp::Exp => formulas.exp(x),
        UnaryOp::Exp2 => formulas.exp2(x),
        UnaryOp::Ln => formulas.ln(x),
        UnaryOp::Log2 => formulas.log2(x),
        _ => unreachable!("{op:?} is no elementary function"),
    }
}

/// Computes an elementary function of one `float`.
#[cfg_attr(not(debug_assertions), inline(always))]
pub(crate) fn of_float(op: UnaryOp, x: f32) -> f32 {
    f32::from_bits(apply(&mut OneNumber, op, x.to_bits()))
}

/// Computes an elementary function of one `double`, with the system's library.
#[inline]
pub(crate) fn of_double(op: UnaryOp, x: f64) -> f64 {
    match op {
        UnaryOp::Sin => x.sin(),
        UnaryOp::Cos => x.cos(),
        UnaryOp::Tan => x.tan(),
        UnaryOp::Exp => x.exp(),
        UnaryOp::Exp2 => x.exp2(),
        UnaryOp::Ln => x.ln(),
        UnaryOp::Log2 => x.log2(),
        _ => unreachable!("{op:?} is no elementary function"),
    }
}

/// Computes `op` for an argument that its formula does not cover. If this were inlined, the optimiser would compute
/// it for every argument.
#[cold]
#[inline(never)]
fn rare(op: UnaryOp, argument: u32) -> u32 {
    (of_double(op, f32::from_bits(argument).into()) as f32).to_bits()
}

/// Carries out each operation at once.
struct OneNumber;

impl Arithmetic for OneNumber {
    type Word = u32;
    type Mask = bool;

    #[inline(always)]
    fn constant(&mut self, bits: u32) -> u32 {
        bits
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn binary(&mut self, op: BinaryOp, base: Base, a: u32, b: u32) -> u32 {
        scalar::binary(op, base, a.into(), b.into()) as u32
    }

    #[inline(always)]
    fn shift(&mut self, op: BinaryOp, base: Base, a: u32, count: u32) -> u32 {
        self.binary(op, base, a, count)
    }

    #[inline(always)]
    fn multiply_add(&mut self, a: u32, b: u32, c: u32) -> u32 {
        f32::from_bits(a).mul_add(f32::from_bits(b), f32::from_bits(c)).to_bits()
    }

    #[inline(always)]
    fn lesser(&mut self, a: u32, b: u32) -> u32 {
        let (a, b) = (f32::from_bits(a), f32::from_bits(b));
        (if a < b { a } else { b }).to_bits()
    }

    #[inline(always)]
    fn greater(&mut self, a: u32, b: u32) -> u32 {
        let (a, b) = (f32::from_bits(a), f32::from_bits(b));
        (if a > b { a } else { b }).to_bits()
    }

    #[inline(always)]
    fn int_to_float(&mut self, a: u32) -> u32 {
        (a.cast_signed() as f32).to_bits()
    }

    #[inline(always)]
    fn compare(&mut self, op: BinaryOp, base: Base, a: u32, b: u32) -> bool {
        self.binary(op, base, a, b) != 0
    }

    #[inline(always)]
    fn select(&mut self, mask: bool, accept: u32, reject: u32) -> u32 {
        if mask { accept } else { reject }
    }

    #[inline(always)]
    fn unless_rare(&mut self, is_rare: bool, op: UnaryOp, argument: u32, usual: u32) -> u32 {
        if is_rare { rare(op, argument) } else { usual }
    }
}
