//! Copies a loop for several positions of one thread at once (*unroll and jam*).
//!
//! Each position is an *item*. A loop that all items leave together becomes one loop, which carries a copy of each of
//! its values for each item. Items that agree on a value share one copy of it, so they share the counters and all that
//! follows from those. The strategies differ in which items agree, and in how they copy the instructions of the body.

use super::Instance;
use crate::analysis::TripCount;
use crate::ssa::{Builder, Instruction, Loop, Op, Value};

/// The copies of one function at several positions.
pub(crate) trait Items<'s> {
    fn count(&self) -> usize;
    fn instance(&self, item: usize) -> &Instance<'s>;
    fn instance_mut(&mut self, item: usize) -> &mut Instance<'s>;

    /// The first item that has the same `value` as `item`.
    fn representative(&self, item: usize, value: Value) -> usize;

    /// Whether all copies of `value` lie in its range, which was proved for positions inside the domain.
    fn keeps_range(&self, _value: Value) -> bool {
        true
    }

    /// The items that have a copy of their own of `value`.
    fn owners(&self, value: Value) -> impl Iterator<Item = usize> {
        (0..self.count()).filter(move |&item| self.representative(item, value) == item)
    }

    fn copy_of(&self, builder: &mut Builder, item: usize, value: Value) -> Value {
        self.instance(item).of_all(builder, &[value])[0]
    }

    /// The copies of `values` that are to become those of `targets`: one for each owner of the target.
    fn collect(&self, builder: &mut Builder, values: &[Value], targets: &[Value]) -> Vec<Value> {
        let mut copies = Vec::new();
        for (&value, &target) in values.iter().zip(targets) {
            copies.extend(self.owners(target).map(|item| self.copy_of(builder, item, value)));
        }
        copies
    }

    /// The target of each such copy.
    fn targets_of_copies(&self, targets: &[Value]) -> Vec<Value> {
        targets.iter().flat_map(|&target| self.owners(target).map(move |_| target)).collect()
    }

    /// Makes such copies stand for `targets` in all items.
    fn distribute(&mut self, builder: &mut Builder, targets: &[Value], copies: &[Value]) {
        let mut copies = copies.iter();
        for &target in targets {
            for item in 0..self.count() {
                let owner = self.representative(item, target);
                let copy = if owner == item {
                    *copies.next().expect("each owner has a copy")
                } else {
                    self.copy_of(builder, owner, target)
                };
                self.instance_mut(item).bind(builder, &[target], &[copy]);
            }
        }
    }

    /// Copies the loop `instruction`, with `copy` for each instruction of its body. Returns the copies of its results.
    fn jam(
        &mut self,
        builder: &mut Builder,
        instruction: &'s Instruction,
        initial: &[Value],
        trip_count: TripCount,
        mut copy: impl FnMut(&mut Self, &mut Builder, &'s Instruction),
    ) -> Vec<Value> {
        let Op::Loop(repeated) = &instruction.op else { unreachable!("only a loop is jammed") };
        self.open_loop(builder, repeated);
        for inner in self.instance(0).source.instructions_of(&repeated.body) {
            if matches!(inner.op, Op::BreakUnless) {
                self.leave_loop(builder, instruction, inner);
            } else {
                copy(self, builder, inner);
            }
        }
        self.close_loop(builder, instruction, initial, trip_count)
    }

    /// Starts such a copy. This and the next two are for a caller whose `copy` cannot be handed the builder.
    fn open_loop(&mut self, builder: &mut Builder, repeated: &Loop) {
        let source = self.instance(0).source;
        builder.open_loop();
        let mut copies = Vec::new();
        for parameter in self.targets_of_copies(&repeated.body.parameters) {
            let copy = builder.parameter(source.ty(parameter));
            if self.keeps_range(parameter) {
                builder.function.values[copy].range = source.values[parameter].range;
            }
            copies.push(copy);
        }
        self.distribute(builder, &repeated.body.parameters, &copies);
    }

    /// Copies the `exit` of the loop `instruction`.
    fn leave_loop(&self, builder: &mut Builder, instruction: &Instruction, exit: &Instruction) {
        let condition = self.copy_of(builder, 0, exit.args[0]);
        let results = self.collect(builder, &exit.args[1..], &instruction.results);
        builder.break_unless(condition, &results);
    }

    /// Ends the copy of the loop `instruction`, and returns the copies of its results.
    fn close_loop(
        &self,
        builder: &mut Builder,
        instruction: &Instruction,
        initial: &[Value],
        trip_count: TripCount,
    ) -> Vec<Value> {
        let source = self.instance(0).source;
        let body = &instruction.op.blocks()[0];
        let next = self.collect(builder, &body.results, &body.parameters);
        // A `max_count` would unroll a body that has been copied many times already.
        let jammed = Loop { body: builder.close_block(next), trip_count, max_count: None };
        let types = self.targets_of_copies(&instruction.results).into_iter().map(|it| source.ty(it)).collect();
        let outer = std::mem::replace(&mut builder.statement, instruction.statement);
        let results = builder.push_loop(jammed, initial, types);
        builder.statement = outer;
        results.to_vec()
    }
}
