//! The numbers of elements as sums, which shows which of them are neighbours.

use std::collections::BTreeMap;

use cgis_ir::{Base, BinaryOp};

use crate::schedule::QUAD;
use crate::ssa::{Builder, Function, Operation, Value};

/// The most operations that are taken apart. Shared operands could otherwise make that exponential.
const MAX_STEPS: usize = 64;

/// Multiples of some integers of 32 bits, plus a constant. It wraps as they do.
pub(super) struct Sum {
    factors: BTreeMap<Value, u32>,
    constant: u32,
}

impl Sum {
    pub(super) fn of(function: &Function, index: Value) -> Self {
        let mut sum = Self { factors: BTreeMap::new(), constant: 0 };
        let (mut pending, mut steps) = (vec![(index, 1u32)], 0);
        while let Some((value, factor)) = pending.pop() {
            steps += 1;
            if let Some(bits) = function.constant(value) {
                sum.constant = sum.constant.wrapping_add(factor.wrapping_mul(bits as u32));
                continue;
            }
            match function.operation(value).filter(|_| steps <= MAX_STEPS) {
                Some((Operation::Convert(_), &[a])) if matches!(function.ty(a), Base::Int | Base::Uint) => {
                    pending.push((a, factor));
                }
                Some((Operation::Binary(BinaryOp::Add), &[a, b])) => pending.extend([(a, factor), (b, factor)]),
                Some((Operation::Binary(BinaryOp::Multiply), &[a, b])) if function.constant(b).is_some() => {
                    let bits = function.constant(b).expect("the factor is a constant");
                    pending.push((a, factor.wrapping_mul(bits as u32)));
                }
                Some(_) | None => {
                    let known = sum.factors.entry(value).or_default();
                    *known = known.wrapping_add(factor);
                }
            }
        }
        sum
    }

    /// Its value as a `uint`. Sums that differ only in their constants share all but the last addition.
    pub(super) fn build(&self, builder: &mut Builder) -> Value {
        let mut sum = builder.constant(Base::Uint, 0);
        for (&value, &factor) in &self.factors {
            let value = builder.convert(Base::Uint, value);
            sum = builder.times_plus(value, factor, sum);
        }
        builder.plus(sum, self.constant)
    }
}

/// The number of the quad whose four elements `indices` number, if they surely are one.
pub(super) fn quad(builder: &mut Builder, indices: &[Value]) -> Option<Value> {
    let sums: Vec<Sum> = indices.iter().map(|&index| Sum::of(&builder.function, index)).collect();
    let first = sums.first().filter(|_| sums.len() == QUAD as usize)?;
    let is_aligned = first.factors.values().chain([&first.constant]).all(|number| number.is_multiple_of(QUAD));
    let follows = |(offset, sum): (u32, &Sum)| sum.factors == first.factors && sum.constant == first.constant | offset;
    (is_aligned && (0..).zip(&sums).all(follows)).then(|| {
        let index = first.build(builder);
        builder.binary_with(BinaryOp::ShiftRight, index, QUAD.ilog2().into())
    })
}
