//! Unrolls an outer loop, and jams the copies of a loop inside it.
//!
//! In a search for the nearest of many long vectors, the inner loop loads the position's own vector again for each
//! candidate, and no other position needs that. Once it measures the distances to many candidates side by side, most of
//! its loads are of the candidates, which all positions share. The rest of the outer body still runs in order.

use rustc_hash::FxHashSet;

use super::counting::{Count, CountedLoop, advanced, is_load};
use crate::analysis::{Cost, Dependence, TripCount};
use crate::schedule::cooperative::{Instance, Items};
use crate::ssa::{Block, Builder, Function, Instruction, Loop, Op, Operation, Value, Values};
use crate::{Plan, passes};

/// The most sums that the jammed loop carries, and the least copies that are worth making.
const MAX_CARRIED: u32 = 32;
const MIN_COPIES: u32 = 4;
/// The most instructions of the copies together.
const MAX_INSTRUCTIONS: u64 = 1000;

/// An outer loop with an inner one that needs nothing from the outer one's earlier iterations.
struct Nest<'a> {
    function: &'a Function,
    outer: CountedLoop<'a>,
    count: Count,
    inner: CountedLoop<'a>,
    /// The operations of the outer body that follow from its counters, as far as the inner loop.
    prelude: Vec<&'a Instruction>,
    /// The parameters of the inner loop that are the same in all outer iterations.
    common: Vec<Value>,
    copies: u32,
}

/// The outer iterations of one group.
struct Group<'n, 's> {
    common: &'n [Value],
    copies: Vec<Instance<'s>>,
}

/// The same function with its first such nest rewritten.
pub(super) fn interleave(plan: &Plan, function: &Function) -> Option<Function> {
    let dependence = Dependence::of(function);
    let nest = function.instructions_of(&function.body).find_map(|it| Nest::new(plan, function, &dependence, it))?;
    let mut builder = Builder::new(plan, function.domain.clone());
    let mut instance = Instance::new(&mut builder, function, &[]);
    for instruction in function.instructions_of(&function.body) {
        if std::ptr::eq(instruction, nest.outer.instruction) {
            let results = nest.rewrite(&mut builder, &mut instance);
            instance.bind(&mut builder, &instruction.results, &results);
        } else {
            instance.instruction(&mut builder, instruction, &mut unchanged);
        }
    }
    let results = instance.of_all(&mut builder, &function.body.results);
    let mut interleaved = builder.finish(results);
    passes::tidy(plan, &mut interleaved, "interleaving loops");
    Some(interleaved)
}

/// Keeps what a copy reads at its position, as the copy is a kernel's function too.
fn unchanged(builder: &mut Builder, instruction: &Instruction, args: &[Value]) -> Option<Values> {
    let Op::Pure(operation) = instruction.op else { return None };
    (!matches!(operation, Operation::Table(_))).then(|| builder.operation(operation, args))
}

/// The instructions of a block and of its branches.
fn flatten<'a>(function: &'a Function, block: &'a Block, found: &mut Vec<&'a Instruction>) {
    for instruction in function.instructions_of(block) {
        found.push(instruction);
        if let Op::If(branch) = &instruction.op {
            branch.sides.iter().for_each(|side| flatten(function, side, found));
        }
    }
}

impl<'a> Nest<'a> {
    fn new(plan: &Plan, function: &'a Function, dependence: &Dependence, outer: &'a Instruction) -> Option<Self> {
        let outer = CountedLoop::new(plan, function, dependence, outer)?;
        let count = Count::of(function, dependence, outer.repeated)?;
        let mut prelude = Vec::new();
        flatten(function, &outer.repeated.body, &mut prelude);
        prelude.truncate(prelude.iter().position(|it| matches!(it.op, Op::Loop(_)))? + 1);
        let inner = CountedLoop::new(plan, function, dependence, prelude.pop()?)?;
        let is_early = |value: &Value| !outer.inner.contains(value) || outer.has_form(*value);
        prelude.retain(|it| matches!(it.op, Op::Pure(_)) && it.results.iter().all(is_early));

        let body = &inner.repeated.body;
        let is_known = |value: &Value| inner.inner.contains(value) || is_early(value);
        let needs_more = |it: &Instruction| {
            let mut used = it.args.iter().chain(it.op.blocks().iter().flat_map(|block| &block.results));
            !matches!(it.op, Op::Pure(_) | Op::If(_) | Op::BreakUnless) || !used.all(is_known)
        };
        if function.any(body, &needs_more) || !inner.instruction.args.iter().chain(&body.results).all(is_known) {
            return None;
        }

        let is_outside = |value: Value| !outer.inner.contains(&value);
        let counters = (0..body.parameters.len()).filter(|&index| inner.steps[index].is_some_and(is_outside));
        let counters = counters.filter(|&index| is_outside(inner.instruction.args[index]));
        let common: Vec<Value> = counters.map(|index| body.parameters[index]).collect();
        let mut same: FxHashSet<Value> = common.iter().copied().collect();
        let mut reloads = false;
        function.walk(body, &mut |it| {
            if matches!(it.op, Op::Pure(_)) && it.args.iter().all(|&arg| is_outside(arg) || same.contains(&arg)) {
                same.extend(&it.results);
                reloads |= is_load(it) && dependence.of_all(&it.results) != 0;
            }
        });
        let exit = dependence.common_exit(function, inner.repeated)?;
        let ends_alike = matches!(inner.repeated.trip_count, TripCount::Exactly(_)) || same.contains(&exit.args[0]);

        let carried = (body.parameters.len() - common.len()).max(1) as u32;
        let room = MAX_INSTRUCTIONS / Cost::of_block(function, &outer.repeated.body).size;
        let most = (MAX_CARRIED / carried).min(room as u32).min(outer.iterations);
        let leaves_none = (most / 2 + 1..=most).rfind(|&copies| outer.iterations.is_multiple_of(copies));
        let copies = leaves_none.unwrap_or(most);
        let suits = reloads && ends_alike && inner.repeated.trip_count.most().is_some() && copies >= MIN_COPIES;
        suits.then_some(Self { function, outer, count, inner, prelude, common, copies })
    }

    /// Adds a loop over whole groups of outer iterations, and then the outer loop itself for the rest.
    fn rewrite(&self, builder: &mut Builder, instance: &mut Instance<'a>) -> Values {
        let CountedLoop { instruction, repeated, .. } = self.outer;
        let iterations = self.count.build(builder, instruction, instance);
        let zero = builder.int(0);
        let (groups, _) = builder.divide(iterations, self.copies);
        let [carried, initial, next] = self.outer.carried();
        let initial = instance.of_all(builder, &initial);
        let outside = std::mem::replace(&mut builder.statement, instruction.statement);
        let state = builder.counted_loop([zero, groups], 1, &initial, |builder, group, state| {
            let first = builder.times(group, self.copies);
            let mut copies = Vec::new();
            for later in 0..self.copies {
                let mut copy = instance.clone();
                let iteration = builder.plus(first, later);
                self.set_counters(builder, &mut copy, iteration);
                self.prelude.iter().for_each(|it| copy.instruction(builder, it, &mut unchanged));
                copies.push(copy);
            }
            let mut group = Group { common: &self.common, copies };
            self.jam(builder, &mut group);
            let mut state = state.to_vec();
            for copy in &mut group.copies {
                let results = copy.of_all(builder, &self.inner.instruction.results);
                copy.bind(builder, &carried, &state);
                for it in self.function.instructions_of(&repeated.body).filter(|it| !matches!(it.op, Op::BreakUnless)) {
                    copy.instruction(builder, it, &mut |builder, it, args| {
                        let is_inner = std::ptr::eq(it, self.inner.instruction);
                        if is_inner { Some(results[..].into()) } else { unchanged(builder, it, args) }
                    });
                }
                state = copy.of_all(builder, &next);
            }
            state
        });

        let done = builder.times(groups, self.copies);
        self.set_counters(builder, instance, done);
        instance.bind(builder, &carried, &state);
        let initial = instance.of_all(builder, &repeated.body.parameters);
        let rest = Loop { trip_count: self.count.after(repeated, self.copies), ..repeated.clone() };
        let results = instance.repeat(builder, instruction, &rest, &initial, &mut unchanged);
        builder.statement = outside;
        results
    }

    fn set_counters(&self, builder: &mut Builder, instance: &mut Instance, iteration: Value) {
        for [parameter, start, step] in self.outer.counters() {
            let given = instance.of_all(builder, &[start, step]);
            let value = advanced(builder, given[0], given[1], iteration);
            instance.bind(builder, &[parameter], &[value]);
        }
    }

    /// Adds one inner loop for all copies.
    fn jam(&self, builder: &mut Builder, group: &mut Group<'_, 'a>) {
        let CountedLoop { instruction, repeated, .. } = self.inner;
        let initial = group.collect(builder, &instruction.args, &repeated.body.parameters);
        let results = group.jam(builder, instruction, &initial, repeated.trip_count, |group, builder, inner| {
            group.copies.iter_mut().for_each(|copy| copy.instruction(builder, inner, &mut unchanged));
        });
        group.distribute(builder, &instruction.results, &results);
    }
}

impl<'s> Items<'s> for Group<'_, 's> {
    fn count(&self) -> usize {
        self.copies.len()
    }

    fn instance(&self, item: usize) -> &Instance<'s> {
        &self.copies[item]
    }

    fn instance_mut(&mut self, item: usize) -> &mut Instance<'s> {
        &mut self.copies[item]
    }

    fn representative(&self, item: usize, value: Value) -> usize {
        if self.common.contains(&value) { 0 } else { item }
    }
}
