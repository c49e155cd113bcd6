//! The loads of a thread, written so that those of its cells are seen to be the same.
//!
//! The builder shares a load only if its coordinates are the same values. So a coordinate is taken apart into a sum of
//! terms and a constant, and put together again with the constant last. If four divides all terms along a row, the
//! element is also known to be a certain one of an aligned quad, which one instruction loads.

use std::collections::BTreeMap;

use cgis_ir::{Base, BinaryOp, SlotId, UnaryOp};
use rustc_hash::FxHashMap;

use crate::Plan;
use crate::schedule::{QUAD, WIDE_BYTES};
use crate::ssa::{Builder, Function, Operation, Value, Values};

/// The most operations of one coordinate that are taken apart.
const MAX_STEPS: u32 = 64;
pub(super) const SIGNED_QUAD: i32 = QUAD.cast_signed();

/// The quads that a thread has loaded.
pub(super) struct Memory {
    /// Whether its cells form whole quads.
    has_quads: bool,
    quads: FxHashMap<(SlotId, Value), Vec<Values>>,
}

/// A wrapping sum of 32-bit integers with constant factors.
#[derive(Default)]
struct Sum {
    terms: BTreeMap<Value, i32>,
    constant: i32,
}

/// The bytes from one element of a leaf to the next.
pub(super) fn stride(plan: &Plan, slot: SlotId) -> u32 {
    plan.layout.buffers[plan.layout[slot].buffer].stride_bytes
}

impl Memory {
    pub(super) fn new(block_width: u32) -> Self {
        Self { has_quads: block_width.is_multiple_of(QUAD), quads: FxHashMap::default() }
    }

    /// Whether a leaf with rows of this width is loaded in quads.
    pub(super) fn loads_quads(&self, plan: &Plan, slot: SlotId, width: u32) -> bool {
        self.has_quads && width.is_multiple_of(QUAD) && !stride(plan, slot).is_multiple_of(WIDE_BYTES)
    }

    /// The quad from the coordinate `start` on, or the nearest, in the row with this number.
    pub(super) fn quad(
        &mut self,
        builder: &mut Builder,
        slot: SlotId,
        [start, row]: [Value; 2],
        width: u32,
    ) -> &[Values] {
        let column = builder.binary_with(BinaryOp::ShiftRight, start, QUAD.ilog2().into());
        let number = builder.nearest_index(&[column], &[width / QUAD]);
        let number = builder.times_plus(row, width / QUAD, number);
        if self.quads.get(&(slot, number)).is_none_or(|quad| !builder.is_visible(quad[0][0])) {
            self.quads.insert((slot, number), builder.read_quad(slot, number));
        }
        &self.quads[&(slot, number)]
    }

    /// A leaf of the element that is nearest to any `int` coordinates.
    pub(super) fn load(&mut self, builder: &mut Builder, slot: SlotId, coordinates: &[Value]) -> Values {
        let extents = builder.plan.extents(slot);
        let sums: Vec<Sum> = coordinates.iter().map(|&at| Sum::of(&builder.function, at)).collect();
        let mut at = Vec::new();
        for (sum, &original) in sums.iter().zip(coordinates) {
            at.push(if sum.terms.is_empty() { original } else { sum.build(builder, sum.constant) });
        }
        let is_aligned = sums[0].terms.values().all(|factor| factor % SIGNED_QUAD == 0);
        if !is_aligned || !self.loads_quads(builder.plan, slot, extents[0]) {
            return builder.load_at(slot, &at);
        }
        let within_quad = sums[0].constant.rem_euclid(SIGNED_QUAD);
        let start = sums[0].build(builder, sums[0].constant - within_quad);
        let row = builder.nearest_index(&at[1..], &extents[1..]);
        let quad = self.quad(builder, slot, [start, row], extents[0]);
        let is_before = builder.is_below(start, 0);
        let is_within = builder.is_below(start, extents[0]);
        let inside = builder.select_all(is_before, &quad[0], &quad[within_quad as usize]);
        builder.select_all(is_within, &inside, &quad[QUAD as usize - 1])
    }
}

impl Sum {
    fn of(function: &Function, value: Value) -> Self {
        let mut sum = Self::default();
        let mut pending = vec![(value, 1_i32)];
        let mut steps = 0;
        while let Some((value, factor)) = pending.pop() {
            steps += 1;
            if let Some(bits) = function.constant(value) {
                sum.constant = sum.constant.wrapping_add(factor.wrapping_mul(bits as i32));
            } else if steps <= MAX_STEPS
                && let Some(parts) = parts(function, value)
            {
                pending.extend(parts.into_iter().map(|(part, own)| (part, factor.wrapping_mul(own))));
            } else {
                let total = sum.terms.entry(value).or_default();
                *total = total.wrapping_add(factor);
            }
        }
        sum.terms.retain(|_, factor| *factor != 0);
        sum
    }

    /// The `int` sum of its terms and `constant`.
    fn build(&self, builder: &mut Builder, constant: i32) -> Value {
        let mut total = builder.int(0);
        for (&term, &factor) in &self.terms {
            let term = builder.convert(Base::Int, term);
            total = builder.times_plus(term, factor.cast_unsigned(), total);
        }
        builder.plus(total, constant)
    }
}

/// The values, with their factors, that a 32-bit integer is the sum of.
fn parts(function: &Function, value: Value) -> Option<Vec<(Value, i32)>> {
    match function.operation(value)? {
        (Operation::Convert(_), &[a]) if matches!(function.ty(a), Base::Int | Base::Uint) => Some(vec![(a, 1)]),
        (Operation::Unary(UnaryOp::Negate), &[a]) => Some(vec![(a, -1)]),
        (Operation::Binary(BinaryOp::Add), &[a, b]) => Some(vec![(a, 1), (b, 1)]),
        (Operation::Binary(BinaryOp::Subtract), &[a, b]) => Some(vec![(a, 1), (b, -1)]),
        (Operation::Binary(BinaryOp::Multiply), &[a, b]) => Some(vec![(a, function.constant(b)? as i32)]),
        (Operation::Binary(BinaryOp::ShiftLeft), &[a, b]) => Some(vec![(a, 1 << function.constant(b)?)]),
        _ => None,
    }
}
