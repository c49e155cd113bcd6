//! The comparison of a counter that ends a loop.

use cgis_ir::{Base, BinaryOp, Bits};

use crate::analysis::without_offset;
use crate::ssa::{Builder, Function, Loop, Operation, Value};

/// The loop goes on only while a counter plus `offset` has not passed `bound`, in the type of that.
pub(super) struct Limit {
    pub(super) parameter: usize,
    pub(super) step: i64,
    offset: i64,
    pub(super) bound: Value,
    /// As the counter compares with the bound.
    op: BinaryOp,
}

impl Limit {
    /// The ways to read the demand that `condition` is `expected` as a limit of a counter.
    pub(super) fn of(
        function: &Function,
        repeated: &Loop,
        counters: &[(usize, i64)],
        condition: Value,
        expected: bool,
    ) -> Vec<Self> {
        use BinaryOp::{Greater, GreaterEqual, Less, LessEqual, NotEqual};
        let Some((Operation::Binary(op), &[left, right])) = function.operation(condition) else { return Vec::new() };
        let op = if expected { Some(op) } else { op.negated() };
        let test = |(counter, op, bound): (Value, Option<BinaryOp>, Value)| {
            let (base, offset) = without_offset(function, counter);
            let &(parameter, step) = counters.iter().find(|&&(number, _)| repeated.body.parameters[number] == base)?;
            let is_towards = match op? {
                Less | LessEqual => step > 0,
                Greater | GreaterEqual => step < 0,
                NotEqual => step != 0,
                _ => false,
            };
            is_towards.then_some(Self { parameter, step, offset: offset as i64, bound, op: op? })
        };
        [(left, op, right), (right, op.and_then(BinaryOp::swapped), left)].into_iter().filter_map(test).collect()
    }

    /// How often in a row it surely holds, up to `most`, as a `uint`.
    pub(super) fn passes(&self, b: &mut Builder, start: Value, bound: Value, most: u32) -> Value {
        let ty = b.function.ty(bound);
        let start = b.convert(ty, start);
        let first = b.plus(start, self.offset);
        let (low, high) = if self.step > 0 { (first, bound) } else { (bound, first) };
        let is_inclusive = matches!(self.op, BinaryOp::LessEqual | BinaryOp::GreaterEqual);
        let starts = b.binary(if is_inclusive { BinaryOp::LessEqual } else { BinaryOp::Less }, low, high);
        let distance = b.binary(BinaryOp::Subtract, high, low);
        let distance = b.convert(ty.unsigned(), distance);
        let last = b.plus(distance, if is_inclusive { 0 } else { -1 });
        let steps = b.binary_with(BinaryOp::Divide, last, self.step.unsigned_abs());
        let steps = b.binary_with(BinaryOp::Min, steps, Bits::from(most - 1));
        let steps = b.convert(Base::Uint, steps);
        let (count, zero) = (b.plus(steps, 1), b.constant(Base::Uint, 0));
        b.select(starts, count, zero)
    }
}
