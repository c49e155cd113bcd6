//! How the addresses in a loop move.

use cgis_ir::{Base, BinaryOp, UnaryOp};

use crate::ssa::{Function, Operation, Value};

/// How a value changes with the position along x, and from one iteration to the next.
#[derive(Clone, Copy)]
pub(super) struct Form {
    /// By how much, if that is constant.
    pub(super) slopes: [Option<i32>; 2],
    /// Whether it depends on these two only through their sum, and only through their difference.
    pub(super) is_diagonal: [bool; 2],
}

impl Form {
    pub(super) fn linear(slopes: [Option<i32>; 2]) -> Self {
        let [across, along] = slopes;
        Self { slopes, is_diagonal: [along, along.map(i32::wrapping_neg)].map(|it| it.is_some() && it == across) }
    }

    pub(super) fn of_operation(function: &Function, operation: Operation, args: &[Value], forms: &[Self]) -> Self {
        let scaled = |form: Self, factor: i32| form.slopes.map(|slope| Some(slope?.wrapping_mul(factor)));
        let sum = |factor: i32| {
            let (a, b) = (forms[0].slopes, scaled(forms[1], factor));
            [0, 1].map(|it| Some(a[it]?.wrapping_add(b[it]?)))
        };
        let takes_words = args.iter().all(|&arg| matches!(function.ty(arg), Base::Int | Base::Uint));
        let constant = args.get(1).and_then(|&arg| function.constant(arg));
        let slopes = match (operation, constant) {
            (Operation::Position(axis), _) => [Some((axis == 0).into()), Some(0)],
            (Operation::Element(_) | Operation::Gather { .. }, _) => return Self::linear([None, Some(0)]),
            (Operation::Convert(Base::Int | Base::Uint), _) if takes_words => forms[0].slopes,
            (Operation::Unary(UnaryOp::Negate), _) if takes_words => scaled(forms[0], -1),
            (Operation::Binary(BinaryOp::Add), _) if takes_words => sum(1),
            (Operation::Binary(BinaryOp::Subtract), _) if takes_words => sum(-1),
            (Operation::Binary(BinaryOp::Multiply), Some(bits)) if takes_words => scaled(forms[0], bits as i32),
            _ => [0, 1].map(|it| forms.iter().all(|form| form.slopes[it] == Some(0)).then_some(0)),
        };
        let mut form = Self::linear(slopes);
        for way in 0..2 {
            form.is_diagonal[way] |= !forms.is_empty() && forms.iter().all(|arg| arg.is_diagonal[way]);
        }
        form
    }
}
