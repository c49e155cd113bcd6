//! Recognises powers of a square root, and sums of squares.

use cgis_ir::{Base, BinaryOp, UnaryOp};

use crate::ssa::{Function, Operation, Value};

/// The most factors of a product, and the most terms of a sum, that are looked at.
const MAX_OPERANDS: usize = 8;

/// A power of `sqrt(radicand)`, times factors that are the same throughout a launch.
pub(super) struct RootPower {
    pub(super) radicand: Value,
    pub(super) exponent: u32,
    pub(super) scales: Vec<Value>,
}

impl RootPower {
    pub(super) fn of(function: &Function, value: Value) -> Option<Self> {
        let factors = operands(function, BinaryOp::Multiply, value);
        let radicand = factors.iter().find_map(|&factor| radicand_of(function, factor))?;
        let mut power = Self { radicand, exponent: 0, scales: Vec::new() };
        for factor in factors {
            if radicand_of(function, factor) == Some(radicand) {
                power.exponent += 1;
            } else if factor == radicand {
                power.exponent += 2;
            } else if is_fixed(function, factor) {
                power.scales.push(factor);
            } else {
                return None;
            }
        }
        Some(power)
    }
}

/// The operands of a chain of `op`s, from left to right.
pub(super) fn operands(function: &Function, op: BinaryOp, value: Value) -> Vec<Value> {
    let (mut found, mut pending) = (Vec::new(), vec![value]);
    while let Some(value) = pending.pop() {
        match function.operation(value) {
            Some((Operation::Binary(own), &[a, b])) if own == op && found.len() + pending.len() < MAX_OPERANDS => {
                pending.extend([b, a]);
            }
            Some(_) | None => found.push(value),
        }
    }
    found
}

pub(super) fn is_fixed(function: &Function, value: Value) -> bool {
    function.constant(value).is_some() || matches!(function.operation(value), Some((Operation::Scalar(_), _)))
}

/// The number whose square root `value` is. The standard library's powers round a root, where that makes it exact.
fn radicand_of(function: &Function, value: Value) -> Option<Value> {
    match function.operation(value)? {
        (Operation::Unary(UnaryOp::Sqrt), &[radicand]) => Some(radicand),
        (Operation::Select, &[is_exact, rounded, root]) if unrounded(function, rounded) == Some(root) => {
            let (Operation::Unary(UnaryOp::Sqrt), &[radicand]) = function.operation(root)? else { return None };
            let (Operation::Binary(BinaryOp::Equal), &[square, of]) = function.operation(is_exact)? else {
                return None;
            };
            let squares = function.operation(square)? == (Operation::Binary(BinaryOp::Multiply), &[rounded; 2][..]);
            (squares && of == radicand).then_some(radicand)
        }
        _ => None,
    }
}

/// The floating number that `value` rounds to fewer significant bits.
fn unrounded(function: &Function, value: Value) -> Option<Value> {
    let with_constant = |value: Value, op: BinaryOp| match function.operation(value)? {
        (Operation::Binary(own), &[a, b]) if own == op => Some((a, function.constant(b)?)),
        _ => None,
    };
    let (Operation::Reinterpret(_), &[bits]) = function.operation(value)? else { return None };
    let (kept, dropped) = with_constant(bits, BinaryOp::ShiftLeft)?;
    let (raised, also_dropped) = with_constant(kept, BinaryOp::ShiftRight)?;
    let (bits, half) = with_constant(raised, BinaryOp::Add)?;
    let (Operation::Reinterpret(_), &[original]) = function.operation(bits)? else { return None };
    let digits = if function.ty(value) == Base::Double { f64::MANTISSA_DIGITS } else { f32::MANTISSA_DIGITS };
    (dropped == also_dropped && dropped < digits.into() && half < 1 << dropped).then_some(original)
}

pub(super) fn is_square(function: &Function, value: Value) -> bool {
    matches!(function.operation(value), Some((Operation::Binary(BinaryOp::Multiply), &[a, b])) if a == b)
}

/// Whether a floating number is a sum of squares and of constants from zero up.
pub(super) fn is_never_negative(function: &Function, value: Value) -> bool {
    operands(function, BinaryOp::Add, value).into_iter().all(|term| {
        is_square(function, term) || function.constant(term).is_some_and(|bits| function.ty(term).real(bits) >= 0.0)
    })
}
