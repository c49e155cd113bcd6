//! Finds the axes of a matrix that lies in a stream of one dimension, as in `row = i / n; column = i % n`.

use cgis_ir::BinaryOp;

use crate::analysis::Affine;
use crate::ssa::{Builder, Function, Instruction, Op, Operation, Value, Values};
use crate::{Plan, passes};

const MAX_AXES: usize = 3;

/// The same function over two or three axes, with its positions in the same order, if it takes its position apart.
pub(super) fn unflatten(plan: &Plan, function: &Function) -> Option<Function> {
    if function.domain.len() != 1 {
        return None;
    }
    let mut unflattened = split(plan, function)?;
    while unflattened.domain.len() < MAX_AXES
        && let Some(again) = split(plan, &unflattened)
    {
        unflattened = again;
    }
    Some(unflattened)
}

/// A sum of multiples of the coordinates that is divided by a constant.
struct Division {
    factors: [u32; 3],
    divisor: u32,
    is_remainder: bool,
}

impl Division {
    fn of(function: &Function, op: &Op, args: &[Value]) -> Option<Self> {
        let &Op::Pure(Operation::Binary(op)) = op else { return None };
        let Affine { factors, constant: 0 } = function.values[args[0]].affine? else { return None };
        let constant = i32::try_from(function.constant(args[1])?).ok()?.cast_unsigned();
        let (divisor, is_remainder) = match op {
            BinaryOp::Divide => (constant, false),
            BinaryOp::Remainder => (constant, true),
            BinaryOp::ShiftRight => (1u32.checked_shl(constant)?, false),
            BinaryOp::And if (constant + 1).is_power_of_two() => (constant + 1, true),
            _ => return None,
        };
        let division = Self { factors: factors.map(i32::cast_unsigned), divisor, is_remainder };
        (divisor > 1 && division.greatest(&function.domain, |_| true) <= i32::MAX as u64).then_some(division)
    }

    /// The greatest sum of the terms whose factors pass `test`.
    fn greatest(&self, domain: &[u32], test: impl Fn(u32) -> bool) -> u64 {
        let terms = self.factors.iter().zip(domain).filter(|(factor, _)| test(**factor));
        terms.map(|(&factor, &extent)| u64::from(factor) * u64::from(extent - 1)).sum()
    }

    /// An axis that the divisor cuts, with the extent of its lower part.
    fn cut(&self, domain: &[u32]) -> Option<(usize, u32)> {
        self.factors.iter().zip(domain).enumerate().find_map(|(axis, (&factor, &extent))| {
            let lower = self.divisor.checked_div(factor)?;
            (lower * factor == self.divisor && 1 < lower && lower < extent && extent.is_multiple_of(lower))
                .then_some((axis, lower))
        })
    }

    /// Its result as such a sum, if each coordinate goes either into the quotient or into the remainder.
    fn separated(&self, builder: &mut Builder, position: &[Value]) -> Option<Value> {
        let is_low = |factor: u32| !factor.is_multiple_of(self.divisor);
        if self.greatest(&builder.function.domain, is_low) >= self.divisor.into() {
            return None;
        }
        let mut sum = builder.int(0);
        for (&factor, &coordinate) in self.factors.iter().zip(position) {
            if is_low(factor) == self.is_remainder {
                sum =
                    builder.times_plus(coordinate, if self.is_remainder { factor } else { factor / self.divisor }, sum);
            }
        }
        Some(sum)
    }
}

/// The function with one more axis.
fn split(plan: &Plan, function: &Function) -> Option<Function> {
    let mut cuts = Vec::new();
    function.walk(&function.body, &mut |Instruction { op, args, .. }| {
        cuts.extend(Division::of(function, op, args).and_then(|division| division.cut(&function.domain)));
    });
    let (axis, lower) = *cuts.first()?;
    let mut domain = function.domain.clone();
    domain.splice(axis..=axis, [lower, function.domain[axis] / lower]);

    let axes = 0..domain.len() as u8;
    let mut builder = Builder::new(plan, domain);
    let position: Vec<Value> = axes.map(|axis| builder.operation(Operation::Position(axis), &[])[0]).collect();
    let mut original = position.clone();
    original.splice(axis..=axis + 1, [builder.times_plus(position[axis + 1], lower, position[axis])]);
    let results = builder.inline(function, &original, &mut |builder, instruction, args| {
        if let Op::Pure(load @ Operation::Load(..)) = instruction.op {
            return Some(builder.operation(load, args));
        }
        let separated = Division::of(&builder.function, &instruction.op, args)?.separated(builder, &position)?;
        let ty = builder.function.ty(args[0]);
        Some(Values::from_slice(&[builder.convert(ty, separated)]))
    });
    let mut split = builder.finish(results);
    passes::tidy(plan, &mut split, "splitting an axis");
    Some(split)
}
