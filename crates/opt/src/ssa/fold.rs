//! Constant folding and algebraic simplification.
//!
//! No rule changes a result. In particular, arithmetic on floats is folded only where all operands are constants: even
//! `x + 0` differs from `x`, for a negative zero.

use cgis_ir::{Base, BinaryOp, Bits, SlotId, UnaryOp, scalar};
use smallvec::smallvec;

use super::{Address, Builder, Operation, Value, Values};

impl Builder<'_> {
    /// The results of a simpler form of an operation, if there is one.
    pub(super) fn fold(&mut self, operation: Operation, args: &[Value]) -> Option<Values> {
        let value = match operation {
            Operation::Convert(to) => self.fold_conversion(to, args[0]),
            Operation::Reinterpret(to) => self.fold_reinterpretation(to, args[0]),
            Operation::Round(format) => {
                let ty = self.function.ty(args[0]);
                self.function.constant(args[0]).map(|bits| self.constant(ty, format.round(ty, bits)))
            }
            Operation::Pick => self.fold_pick(args[0], &args[1..]),
            Operation::Unary(op) => self.fold_unary(op, args[0]),
            Operation::Binary(op) => self.fold_binary(op, args[0], args[1]),
            Operation::Select => self.fold_select(args[0], args[1], args[2]),
            Operation::Load(slot, Address::Coordinates) => return self.fold_load(slot, args),
            // An element is loaded before the code runs, so a read that stands in a branch stays a gather.
            Operation::Gather { slot, offsets: [0, 0, 0], .. } if self.depth() == 0 => {
                return Some(self.operation(Operation::Element(slot), &[]));
            }
            Operation::Position(_)
            | Operation::Scalar(_)
            | Operation::Element(_)
            | Operation::Gather { .. }
            | Operation::ScalarAt { .. }
            | Operation::Table(_)
            | Operation::Load(_, Address::Index | Address::Entry) => None,
        };
        Some(smallvec![value?])
    }

    /// A load at constant offsets from the current position is a gather, however it was spelt.
    fn fold_load(&mut self, slot: SlotId, coordinates: &[Value]) -> Option<Values> {
        let offsets = self.function.offsets(&self.plan.extents(slot), coordinates)?;
        Some(self.operation(Operation::Gather { slot, offsets, wrap: false }, &[]))
    }

    fn fold_conversion(&mut self, to: Base, a: Value) -> Option<Value> {
        let from = self.function.ty(a);
        if from == to {
            return Some(a);
        }
        if let Some(bits) = self.function.constant(a) {
            return Some(self.constant(to, scalar::convert(from, to, bits)));
        }
        let (Operation::Convert(_), &[original]) = self.function.operation(a)? else { return None };
        let loses_nothing = from.is_integer() && to.is_integer() && from.bytes() >= to.bytes();
        (loses_nothing && self.function.ty(original) == to).then_some(original)
    }

    fn fold_reinterpretation(&mut self, to: Base, a: Value) -> Option<Value> {
        if let Some(bits) = self.function.constant(a) {
            return Some(self.constant(to, bits));
        }
        let from = self.function.ty(a);
        if from == to || !from.is_floating() && !to.is_floating() {
            return Some(self.convert(to, a));
        }
        let (Operation::Reinterpret(_), &[original]) = self.function.operation(a)? else { return None };
        Some(self.reinterpret(to, original))
    }

    fn fold_pick(&self, index: Value, options: &[Value]) -> Option<Value> {
        match self.function.constant(index) {
            // Only code that never runs has an index beyond the options.
            Some(number) => Some(options[(number as usize).min(options.len() - 1)]),
            None => options.iter().all(|&option| option == options[0]).then_some(options[0]),
        }
    }

    fn fold_unary(&mut self, op: UnaryOp, a: Value) -> Option<Value> {
        let ty = self.function.ty(a);
        if let Some(bits) = self.function.constant(a) {
            let result = Operation::Unary(op).result_type(self.plan, &self.function, &[a]);
            return Some(self.constant(result.base, scalar::unary(op, ty, bits)));
        }
        match (op, self.function.operation(a)) {
            (UnaryOp::Abs, _) if ty == ty.unsigned() => Some(a),
            (UnaryOp::Not | UnaryOp::Negate, Some((Operation::Unary(inner), &[original]))) if inner == op => {
                Some(original)
            }
            (UnaryOp::Not, Some((Operation::Binary(inner), &[left, right]))) if self.function.ty(left).is_integer() => {
                Some(self.binary(inner.negated()?, left, right))
            }
            _ => None,
        }
    }

    fn fold_binary(&mut self, op: BinaryOp, a: Value, b: Value) -> Option<Value> {
        let ty = self.function.ty(a);
        match (self.function.constant(a), self.function.constant(b)) {
            (Some(a), Some(b)) => {
                let result = if op.is_comparison() { Base::Bool } else { ty };
                Some(self.constant(result, scalar::binary(op, ty, a, b)))
            }
            _ if ty.is_floating() => None,
            (None, Some(bits)) => self.fold_with_constant(op, a, bits),
            // Constants go to the right, and other operands into one order, so that equal operations look equal.
            (Some(_), None) => Some(self.binary(op.swapped()?, b, a)),
            (None, None) if a > b && op.is_commutative() => Some(self.binary(op, b, a)),
            (None, None) if a == b && matches!(op, BinaryOp::And | BinaryOp::Or | BinaryOp::Min | BinaryOp::Max) => {
                Some(a)
            }
            (None, None) => self.fold_extreme(op, a, b),
        }
    }

    /// Simplifies an operation on integers or `bool`s whose right operand is a constant.
    fn fold_with_constant(&mut self, op: BinaryOp, a: Value, bits: Bits) -> Option<Value> {
        use BinaryOp::*;
        let ty = self.function.ty(a);
        let all_ones = if ty == Base::Bool { 1 } else { ty.truncate(Bits::MAX) };
        let width = Bits::from(ty.bit_width());
        match (op, bits) {
            (Add | Or | Xor | ShiftLeft | ShiftRight | RotateLeft | RotateRight | Divide, 0) => Some(a),
            (Multiply | Divide, 1) => Some(a),
            (Multiply | And | Remainder, 0) | (Remainder, 1) => Some(self.constant(ty, 0)),
            (And, _) if bits == all_ones => Some(a),
            (Or, _) if bits == all_ones => Some(self.constant(ty, all_ones)),
            (Subtract, _) => Some(self.binary_with(Add, a, bits.wrapping_neg())),
            (ShiftLeft | ShiftRight | RotateLeft | RotateRight, _) if bits >= width => {
                Some(self.binary_with(op, a, bits % width))
            }
            (Add, _) => {
                let (Operation::Binary(Add), &[base, inner]) = self.function.operation(a)? else { return None };
                Some(self.binary_with(Add, base, self.function.constant(inner)?.wrapping_add(bits)))
            }
            _ => {
                let constant = self.constant(ty, bits);
                self.fold_extreme(op, a, constant)
            }
        }
    }

    /// A minimum or maximum of integers whose ranges show which one it is.
    fn fold_extreme(&self, op: BinaryOp, a: Value, b: Value) -> Option<Value> {
        let (left, right) = (self.function.values[a].range, self.function.values[b].range);
        let (least, greatest) = if left.high <= right.low {
            (a, b)
        } else if right.high <= left.low {
            (b, a)
        } else {
            return None;
        };
        match op {
            BinaryOp::Min => Some(least),
            BinaryOp::Max => Some(greatest),
            _ => None,
        }
    }

    fn fold_select(&mut self, condition: Value, accept: Value, reject: Value) -> Option<Value> {
        if let Some(holds) = self.function.constant(condition) {
            return Some(if holds != 0 { accept } else { reject });
        }
        if accept == reject {
            return Some(accept);
        }
        if self.function.ty(accept) == Base::Bool
            && let Some(logic) = self.select_as_logic(condition, accept, reject)
        {
            return Some(logic);
        }
        if let Some((Operation::Unary(UnaryOp::Not), &[opposite])) = self.function.operation(condition) {
            return Some(self.select(opposite, reject, accept));
        }
        // With a NaN, a select of floats is no minimum or maximum.
        let extreme = self.function.selected_extreme(condition, accept, reject)?;
        self.function.ty(accept).is_integer().then(|| self.binary(extreme, accept, reject))
    }

    /// A select of `bool`s of which one is a constant.
    fn select_as_logic(&mut self, condition: Value, accept: Value, reject: Value) -> Option<Value> {
        let (chosen_if, constant, other) = match (self.function.constant(accept), self.function.constant(reject)) {
            (Some(constant), _) => (condition, constant, reject),
            (None, Some(constant)) => (self.not(condition), constant, accept),
            (None, None) => return None,
        };
        if constant != 0 {
            return Some(self.binary(BinaryOp::Or, chosen_if, other));
        }
        let otherwise = self.not(chosen_if);
        Some(self.and(otherwise, other))
    }
}

impl super::Function {
    /// How far `coordinates` are from the current position, if that is constant and the launch has these `extents`.
    pub(crate) fn offsets(&self, extents: &[u32], coordinates: &[Value]) -> Option<[i32; 3]> {
        if extents != self.domain {
            return None;
        }
        let mut offsets = [0; 3];
        for (axis, (&coordinate, &extent)) in coordinates.iter().zip(extents).enumerate() {
            if extent > 1 {
                offsets[axis] = self.values[coordinate].affine?.offset_along(axis, extent)?;
            }
        }
        Some(offsets)
    }

    /// `Min` or `Max`, if a select takes the lesser or the greater of its two values.
    pub(crate) fn selected_extreme(&self, condition: Value, accept: Value, reject: Value) -> Option<BinaryOp> {
        let (Operation::Binary(op), &[left, right]) = self.operation(condition)? else { return None };
        let accept_first = if (left, right) == (accept, reject) {
            op
        } else if (left, right) == (reject, accept) {
            op.swapped()?
        } else {
            return None;
        };
        match accept_first {
            BinaryOp::Less | BinaryOp::LessEqual => Some(BinaryOp::Min),
            BinaryOp::Greater | BinaryOp::GreaterEqual => Some(BinaryOp::Max),
            _ => None,
        }
    }
}
