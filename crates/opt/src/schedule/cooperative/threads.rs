//! Building what one thread does: numbers, branches and loops, streams, and workgroup memory.

use cgis_ir::{Base, BinaryOp, Branching, Combine, SlotId, Swizzle, Vector};

use super::Pass;
use crate::analysis::{Limit, Range, TripCount};
use crate::kernel::Output;
use crate::ssa::{Address, Builder, Loop, Op, Operation, Shared, SharedId, Value, Values, WorkgroupOp};
use crate::{Plan, passes};

/// Where a thread stands in a dispatch.
#[derive(Clone, Copy)]
pub(crate) struct Thread {
    /// The `int` number of its workgroup.
    pub(crate) group: Value,
    /// Its `int` number within that.
    pub(crate) local: Value,
}

impl Pass {
    /// The pass in which each thread does what `build` adds.
    pub(crate) fn build(plan: &Plan, threads: u32, workgroups: u32, build: impl FnOnce(&mut Builder, Thread)) -> Self {
        let mut builder = Builder::new(plan, Vec::new());
        let [group, local] = [workgroups, threads].map(|count| {
            let number = builder.parameter(Base::Int);
            builder.function.values[number].range = Range { low: 0, high: i128::from(count) - 1 };
            number
        });
        build(&mut builder, Thread { group, local });
        let mut function = builder.finish(Vec::new());
        passes::tidy(plan, &mut function, "scheduling");
        Self { function, threads, workgroups }
    }
}

impl Builder<'_> {
    pub(crate) fn int(&mut self, number: impl Into<i64>) -> Value {
        self.constant(Base::Int, number.into().cast_unsigned())
    }

    pub(crate) fn sum(&mut self, a: Value, b: Value) -> Value {
        self.binary(BinaryOp::Add, a, b)
    }

    pub(crate) fn plus(&mut self, a: Value, number: impl Into<i64>) -> Value {
        self.binary_with(BinaryOp::Add, a, number.into().cast_unsigned())
    }

    pub(crate) fn times(&mut self, a: Value, number: u32) -> Value {
        self.binary_with(BinaryOp::Multiply, a, number.into())
    }

    /// `a * number + b`.
    pub(crate) fn times_plus(&mut self, a: Value, number: u32, b: Value) -> Value {
        let product = self.times(a, number);
        self.sum(product, b)
    }

    pub(crate) fn is_below(&mut self, a: Value, number: u32) -> Value {
        self.binary_with(BinaryOp::Less, a, number.into())
    }

    pub(crate) fn is_equal(&mut self, a: Value, number: u32) -> Value {
        self.binary_with(BinaryOp::Equal, a, number.into())
    }

    /// The quotient and the remainder, as `int`s, of an integer that is not negative.
    pub(crate) fn divide(&mut self, a: Value, divisor: u32) -> (Value, Value) {
        let unsigned = self.convert(Base::Uint, a);
        let [quotient, remainder] = [BinaryOp::Divide, BinaryOp::Remainder].map(|op| {
            let result = self.binary_with(op, unsigned, divisor.into());
            self.convert(Base::Int, result)
        });
        (quotient, remainder)
    }

    /// The `int` coordinates of the element with this number in storage order.
    pub(crate) fn coordinates(&mut self, index: Value, extents: &[u32]) -> Vec<Value> {
        let mut rest = self.convert(Base::Int, index);
        let mut coordinates = Vec::new();
        for &extent in &extents[..extents.len().saturating_sub(1)] {
            let (quotient, remainder) = self.divide(rest, extent);
            coordinates.push(remainder);
            rest = quotient;
        }
        if !extents.is_empty() {
            coordinates.push(rest);
        }
        coordinates
    }

    /// For workgroups of so many `threads` that take one position each: whether this thread has one, and the number in
    /// storage order and the coordinates of that, or else of the last.
    pub(crate) fn own_position(&mut self, thread: Thread, threads: u32, domain: &[u32]) -> (Value, Value, Vec<Value>) {
        let count = domain.iter().product::<u32>();
        let number = self.times_plus(thread.group, threads, thread.local);
        let exists = self.is_below(number, count);
        let index = self.binary_with(BinaryOp::Min, number, (count - 1).into());
        (exists, index, self.coordinates(index, domain))
    }

    /// Adds what `build` does, to run only if `condition` holds.
    pub(crate) fn when(&mut self, condition: Value, build: impl FnOnce(&mut Self)) {
        let accept = |builder: &mut Self| {
            build(builder);
            Vec::new()
        };
        self.choose(condition, accept, |_| Vec::new());
    }

    /// Adds a branch, and returns the results of the side that `condition` chooses.
    pub(crate) fn choose(
        &mut self,
        condition: Value,
        accept: impl FnOnce(&mut Self) -> Vec<Value>,
        reject: impl FnOnce(&mut Self) -> Vec<Value>,
    ) -> Vec<Value> {
        if let Some(bits) = self.function.constant(condition) {
            return if bits == 0 { reject(self) } else { accept(self) };
        }
        self.open_block();
        let results = accept(self);
        let accepted = self.close_block(results);
        self.open_block();
        let results = reject(self);
        let rejected = self.close_block(results);
        self.push_if(condition, [accepted, rejected], [Branching::Free; 2])
    }

    /// Adds `for (i = start; i < end; i += step)` on `int`s, where `end + step` does not wrap. `body` is given `i` and
    /// the carried values, and returns their next ones. The results are their last ones.
    ///
    /// If `statement` is set at this call, the loop stands for that one of the source, and gets a guard if it is long.
    /// Otherwise it gets none.
    pub(crate) fn counted_loop(
        &mut self,
        [start, end]: [Value; 2],
        step: u32,
        initial: &[Value],
        body: impl FnOnce(&mut Self, Value, &[Value]) -> Vec<Value>,
    ) -> Vec<Value> {
        let statement = self.statement;
        let [from, to] = [start, end].map(|it| self.function.values[it].range);
        let most = u32::try_from((to.high - from.low).max(0)).expect("two `int`s differ by a `uint`").div_ceil(step);
        if most == 0 {
            return initial.to_vec();
        }
        let is_exact = from.low == from.high && to.low == to.high;
        let trip_count = if is_exact { TripCount::Exactly(most) } else { TripCount::AtMost(most) };

        self.open_loop();
        let counter = self.parameter(Base::Int);
        let reached = Range { low: from.low, high: from.high.max(to.high + i128::from(step) - 1) };
        self.function.values[counter].range = reached.wrapped(Base::Int);
        let carried: Vec<Value> = initial.iter().map(|&first| self.parameter(self.function.ty(first))).collect();
        let goes_on = self.binary(BinaryOp::Less, counter, end);
        self.break_unless(goes_on, &carried);
        let next = body(self, counter, &carried);
        let advanced = self.plus(counter, step);
        let body = self.close_block([&[advanced], &next[..]].concat());

        self.statement = statement;
        let types = initial.iter().map(|&first| self.function.ty(first)).collect();
        self.push_loop(Loop { body, trip_count, max_count: None }, &[&[start], initial].concat(), types).to_vec()
    }

    /// The `uint` number of iterations, up to `most`, that `limit` surely allows a counter from `start`.
    pub(crate) fn iterations_within(&mut self, limit: &Limit, start: Value, bound: Value, most: u32) -> Value {
        let ty = self.function.ty(bound);
        let start = self.convert(ty, start);
        let first = self.plus(start, limit.offset);
        let (low, high) = if limit.step > 0 { (first, bound) } else { (bound, first) };
        let starts = self.binary(if limit.is_inclusive { BinaryOp::LessEqual } else { BinaryOp::Less }, low, high);
        let distance = self.binary(BinaryOp::Subtract, high, low);
        let distance = self.convert(ty.unsigned(), distance);
        let last = self.plus(distance, if limit.is_inclusive { 0 } else { -1 });
        let steps = self.binary_with(BinaryOp::Divide, last, limit.step.unsigned_abs());
        let steps = self.binary_with(BinaryOp::Min, steps, (most - 1).into());
        let steps = self.convert(Base::Uint, steps);
        let count = self.plus(steps, 1);
        let zero = self.constant(Base::Uint, 0);
        self.select(starts, count, zero)
    }

    /// A leaf of the element that is nearest to `int` coordinates.
    pub(crate) fn load_at(&mut self, slot: SlotId, coordinates: &[Value]) -> Values {
        let index = self.nearest_index(coordinates, &self.plan.extents(slot));
        self.load_element(slot, index)
    }

    /// A leaf of the element with this number in storage order, which exists.
    pub(crate) fn load_element(&mut self, slot: SlotId, index: Value) -> Values {
        let index = self.convert(Base::Uint, index);
        self.operation(Operation::Load(slot, Address::Index), &[index])
    }

    /// Stores a whole leaf of such an element, if `condition` holds.
    pub(crate) fn store_element(&mut self, slot: SlotId, condition: Value, index: Value, leaf: &[Value]) {
        let index = self.convert(Base::Uint, index);
        let components = Swizzle::new(0..self.plan.layout[slot].ty.width);
        let store = Op::Store { slot, address: Address::Index, components, combine: None };
        self.add(&store, &[&[condition, index], leaf].concat());
    }

    /// Stores the results of a kernel's function to its outputs: to such an element, or to a scalar.
    pub(crate) fn store_outputs(&mut self, outputs: &[Output], condition: Value, index: Value, mut results: &[Value]) {
        for &output in outputs {
            let leaf = results.split_off(..output.ty(self.plan).width.into()).expect("each output has its results");
            match output {
                Output::Element(slot) => self.store_element(slot, condition, index, leaf),
                Output::Scalar(slot) => {
                    _ = self.workgroup(WorkgroupOp::WriteScalar(slot), &[&[condition], leaf].concat())
                }
            }
        }
    }

    /// The same for the four elements from number `4 * quad` on, each of which has its list of results.
    pub(crate) fn store_output_quads(
        &mut self,
        outputs: &[Output],
        condition: Value,
        quad: Value,
        results: &[Vec<Value>],
    ) {
        let mut start = 0;
        for &output in outputs {
            let Output::Element(slot) = output else { unreachable!("a map with positions writes no scalar") };
            let end = start + usize::from(output.ty(self.plan).width);
            let components: Vec<Value> = results.iter().flat_map(|own| &own[start..end]).copied().collect();
            self.write_quad(slot, condition, quad, &components);
            start = end;
        }
    }

    /// The leaves of the four elements from number `4 * quad` on.
    pub(crate) fn read_quad(&mut self, slot: SlotId, quad: Value) -> Vec<Values> {
        let components = self.workgroup(WorkgroupOp::ReadQuad(slot), &[quad]);
        components.chunks(self.plan.layout[slot].ty.width.into()).map(Values::from_slice).collect()
    }

    /// Stores the components of those four leaves. It is wide only if nothing else in the schedule stores to the
    /// buffer.
    pub(crate) fn write_quad(&mut self, slot: SlotId, condition: Value, quad: Value, components: &[Value]) {
        self.workgroup(WorkgroupOp::WriteQuad(slot), &[&[condition, quad], components].concat());
    }

    /// Declares an array in workgroup memory.
    pub(crate) fn shared(&mut self, name: &str, ty: Vector, length: u32) -> SharedId {
        self.function.shared.push(Shared { name: name.to_owned(), ty, length, is_atomic: false })
    }

    /// The same for one that threads combine with.
    pub(crate) fn atomic_shared(&mut self, name: &str, ty: Base, length: u32) -> SharedId {
        self.function.shared.push(Shared { name: name.to_owned(), ty: ty.times(1), length, is_atomic: true })
    }

    pub(crate) fn read_shared(&mut self, array: SharedId, index: Value) -> Values {
        self.workgroup(WorkgroupOp::ReadShared(array), &[index])
    }

    pub(crate) fn write_shared(&mut self, array: SharedId, condition: Value, index: Value, entry: &[Value]) {
        self.workgroup(WorkgroupOp::WriteShared(array), &[&[condition, index], entry].concat());
    }

    pub(crate) fn combine_shared(&mut self, array: SharedId, combine: Combine, [condition, index, value]: [Value; 3]) {
        self.workgroup(WorkgroupOp::CombineShared(array, combine), &[condition, index, value]);
    }

    pub(crate) fn barrier(&mut self) {
        self.workgroup(WorkgroupOp::Barrier, &[]);
    }

    /// Values of these types from the partial results, from the word with the index `first` on.
    pub(crate) fn read_partials(&mut self, first: Value, types: &[Base]) -> Vec<Value> {
        let mut offset = 0;
        let mut values = Vec::new();
        for &ty in types {
            let mut bits = self.constant(ty.unsigned(), 0);
            for shift in (0..ty.bit_width()).step_by(u32::BITS as usize) {
                let index = self.plus(first, offset);
                let word = self.workgroup(WorkgroupOp::ReadPartial, &[index])[0];
                let widened = self.convert(ty.unsigned(), word);
                let shifted = self.binary_with(BinaryOp::ShiftLeft, widened, shift.into());
                bits = self.binary(BinaryOp::Or, bits, shifted);
                offset += 1;
            }
            values.push(match ty {
                Base::Bool => self.binary_with(BinaryOp::NotEqual, bits, 0),
                _ => self.reinterpret(ty, bits),
            });
        }
        values
    }

    /// Writes values there, each as one word or as two.
    pub(crate) fn write_partials(&mut self, condition: Value, first: Value, values: &[Value]) {
        let words: Vec<Value> = values.iter().flat_map(|&value| self.words(value)).collect();
        for (offset, word) in (0..).zip(words) {
            let index = self.plus(first, offset);
            self.workgroup(WorkgroupOp::WritePartial, &[condition, index, word]);
        }
    }

    fn workgroup(&mut self, op: WorkgroupOp, args: &[Value]) -> Values {
        self.add(&Op::Workgroup(op), args)
    }
}
