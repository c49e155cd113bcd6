//! Which loops are unrolled.
//!
//! A short loop is, to save its tests and jumps. A much longer one is too if its counters index a small array, since
//! the indices then become constants, and the array can live in registers. The schedule of a filter asks for more,
//! since neighbouring positions can share only the loads whose offsets differ by constants. In a large launch, a short
//! loop is kept if a GPU's threads may gain by running it together. A loop of sines is kept too, since a shader can
//! then leave out the test of each angle.

use std::collections::BTreeSet;

use cgis_ir::{Base, BinaryOp};

use crate::analysis::{Cost, Dependence, Uniformity, X_AXIS, speculated_iterations};
use crate::positions;
use crate::ssa::{Function, Instruction, LocalId, Loop, Op, Operation, Value};

/// The most iterations of a loop that is unrolled, and the most instructions that they may run.
const MAX_ITERATIONS: u32 = 64;
const MAX_INSTRUCTIONS: u64 = 2048;
/// The same for a loop over an array. Most of its instructions deal with indices, and fold away.
const MAX_ARRAY_ITERATIONS: u32 = 128;
const MAX_ARRAY_INSTRUCTIONS: u64 = 65_536;
/// The least iterations of a product's loop that is kept, at one position and at all together.
const MIN_TILED_ITERATIONS: u32 = 8;
const MIN_TILED_TERMS: u64 = 1 << 26;
/// The same for a loop in which each position walks along a row of its own.
const MIN_SHARED_ITERATIONS: u32 = 16;
const MIN_SHARED_TERMS: u64 = 1 << 22;
/// The most iterations of a filter's loop that is unrolled, and the most instructions in the body of a longer one.
const MAX_WINDOW_ITERATIONS: u32 = 130;
const MAX_WINDOW_BODY: u64 = 384;
/// No more loops are unrolled once a function has so many instructions.
const MAX_FUNCTION_INSTRUCTIONS: usize = 32_768;

/// What it takes to decide on the loops of one function.
pub(super) struct Unrolling<'a> {
    function: &'a Function,
    /// Whether the loops run over the window of a filter.
    is_filter: bool,
    across_data: Uniformity,
    /// The small locals whose indices depend on no data.
    counted: BTreeSet<LocalId>,
}

impl<'a> Unrolling<'a> {
    pub(super) fn new(function: &'a Function) -> Self {
        let across_data = Uniformity::across_data(function);
        let mut counted = function.locals_whose_indices(|index| !across_data.varies(index));
        counted.retain(|&local| function.locals[local].length <= MAX_ARRAY_ITERATIONS);
        Self { function, is_filter: false, across_data, counted }
    }

    pub(super) fn for_windows(function: &'a Function) -> Self {
        Self { is_filter: true, ..Self::new(function) }
    }

    /// How often the body of a loop that stays one is to be copied, if more than once.
    pub(super) fn copies(&self, repeated: &Loop, count: u32) -> Option<u32> {
        let size = Cost::of_block(self.function, &repeated.body).size.max(1);
        let copies = 1 << (MAX_WINDOW_BODY / size).min(count.into()).checked_ilog2()?;
        (self.is_filter && copies > 1 && !self.function.has_loop(&repeated.body)).then_some(copies)
    }

    /// Whether a loop that runs `count` times is to be unrolled into `copy`.
    pub(super) fn pays(&self, repeated: &Loop, count: u32, copy: &Function) -> bool {
        if count == 0 || copy.instructions.len() >= MAX_FUNCTION_INSTRUCTIONS {
            return count == 0;
        }
        let body = Cost::of_block(self.function, &repeated.body);
        let is_within =
            |iterations, instructions: u64| count <= iterations && body.is_within(instructions / u64::from(count));
        is_within(if self.is_filter { MAX_WINDOW_ITERATIONS } else { MAX_ITERATIONS }, MAX_INSTRUCTIONS)
            && !self.is_large_product(repeated, count)
            && !self.is_loop_of_sines(repeated, count)
            && (self.is_filter || !self.walks_along_many_rows(repeated, count))
            || is_within(MAX_ARRAY_ITERATIONS, MAX_ARRAY_INSTRUCTIONS)
                && self.function.any(&repeated.body, &|instruction| self.has_index_from(repeated, instruction))
    }

    /// Whether a loop is better kept, since a GPU gains more from tiling it.
    fn is_large_product(&self, repeated: &Loop, count: u32) -> bool {
        count >= MIN_TILED_ITERATIONS
            && self.terms(count) >= MIN_TILED_TERMS
            && Dependence::of(self.function).has_crossing_loads(self.function, repeated)
    }

    /// Whether a loop is better kept, since it will speculate on its angles, and unrolling would gain little: it has no
    /// index, and no costly operation that would become a constant.
    fn is_loop_of_sines(&self, repeated: &Loop, count: u32) -> bool {
        let gains = |Instruction { op, results, .. }: &Instruction| match op {
            Op::Pure(Operation::Load(..) | Operation::ScalarAt { .. } | Operation::Table(_) | Operation::Pick) => true,
            Op::Read { .. } | Op::ReadLocal(_) => true,
            Op::Pure(Operation::Unary(_) | Operation::Binary(BinaryOp::Divide | BinaryOp::Remainder)) => {
                self.function.ty(results[0]) != Base::Bool && !self.across_data.varies(results[0])
            }
            _ => false,
        };
        speculated_iterations(self.function, &repeated.body, count).is_some()
            && !self.function.any(&repeated.body, &gains)
    }

    /// Whether a loop is better kept, since neighbouring threads would load from different rows unless they shared it.
    /// One inside another loop is not: unrolled, its loads may be hoisted out of that.
    fn walks_along_many_rows(&self, repeated: &Loop, count: u32) -> bool {
        if count < MIN_SHARED_ITERATIONS || self.terms(count) < MIN_SHARED_TERMS || self.is_nested(repeated) {
            return false;
        }
        let function = self.function;
        let dependence = Dependence::of(self.function);
        function.any(&repeated.body, &|Instruction { op, args, .. }| {
            matches!(op, Op::Pure(Operation::Load(..)))
                && dependence.of_all(args) & X_AXIS != 0
                && (dependence.axes(args[0]) & X_AXIS == 0 || self.stride(args[0]) >= count)
                && self.depends_on_counters(repeated, args[0])
        })
    }

    /// The iterations at all positions together.
    fn terms(&self, count: u32) -> u64 {
        positions::count(&self.function.domain).saturating_mul(count.into())
    }

    fn is_nested(&self, repeated: &Loop) -> bool {
        let is_this = |it: &Instruction| matches!(&it.op, Op::Loop(other) if std::ptr::eq(&**other, repeated));
        let is_around =
            |it: &Instruction| matches!(&it.op, Op::Loop(outer) if self.function.any(&outer.body, &is_this));
        self.function.any(&self.function.body, &is_around)
    }

    /// How far a flat index such as `64 * i + k` moves from one position to the next, as far as its first terms show.
    fn stride(&self, index: Value) -> u32 {
        let terms = match self.function.operation(index) {
            Some((Operation::Binary(BinaryOp::Add), terms)) => terms,
            _ => &[index],
        };
        let strides = terms.iter().filter_map(|&term| self.function.values[term].affine);
        strides.map(|affine| affine.factors[0].unsigned_abs()).max().unwrap_or(0)
    }

    /// Whether an instruction in `repeated` has an index that is worth knowing, and that unrolling helps to make known.
    fn has_index_from(&self, repeated: &Loop, instruction: &Instruction) -> bool {
        let index = match (instruction.local_access(), &instruction.op) {
            (Some((local, index)), _) if self.counted.contains(&local) => index,
            // Among options that lie in memory, an index costs one load either way.
            (_, Op::Pure(Operation::Pick)) if !instruction.args[1..].iter().all(|&it| self.function.is_given(it)) => {
                instruction.args[0]
            }
            _ => return false,
        };
        !self.across_data.varies(index) && self.depends_on_counters(repeated, index)
    }

    /// Whether `value` is computed from a parameter of `repeated`, or of a loop inside it whose start or end is.
    fn depends_on_counters(&self, repeated: &Loop, value: Value) -> bool {
        let mut sources = vec![value];
        self.function.walk(&repeated.body, &mut |instruction| {
            if let Op::Loop(inner) = &instruction.op {
                sources.extend(&instruction.args);
                sources
                    .extend(self.function.breaks(&inner.body).iter().map(|&id| self.function.instructions[id].args[0]));
            }
        });
        let mut seen = BTreeSet::new();
        while let Some(value) = sources.pop() {
            if repeated.body.parameters.contains(&value) && !self.across_data.varies(value) {
                return true;
            }
            if let Some((_, args)) = self.function.operation(value)
                && seen.insert(value)
            {
                sources.extend(args);
            }
        }
        false
    }
}
