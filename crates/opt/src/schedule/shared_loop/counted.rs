//! A loop whose iterations can be numbered before it starts, and run in any order.
//!
//! Its *counters* grow by a constant in each iteration, and its only break compares them with values from outside. So a
//! number of iterations that it surely makes follows from those. They are what threads share. The loop itself then goes
//! on from where they end, which is nearly always to leave at once. That gives its results, and keeps the meaning of a
//! loop that is tested at its end, or whose counter wraps.

use cgis_ir::{Base, BinaryOp};
use rustc_hash::FxHashSet;

use super::MAX_TRIPS;
use super::accumulators::Accumulators;
use super::slice::ForwardSlice;
use crate::analysis::{Counters, Limit, Range, conjuncts, without_offset};
use crate::schedule::cooperative::Instance;
use crate::ssa::{Builder, Definition, Function, Instruction, Loop, Op, Statement, Value, Values};

/// Why a loop cannot be shared.
pub(super) enum Refusal {
    /// It is of another kind, which is not worth a word.
    NotCounted,
    Because(&'static str, Option<Statement>),
}

/// A loop that threads can share.
pub(super) struct Counted<'a> {
    pub(super) function: &'a Function,
    pub(super) instruction: &'a Instruction,
    pub(super) repeated: &'a Loop,
    /// The numbers of the parameters that are counters, each with its step.
    pub(super) counters: Vec<(usize, i64)>,
    pub(super) accumulators: Accumulators,
    /// The values from outside that its body uses, other than constants.
    pub(super) captured: Vec<Value>,
    limits: Vec<Limit>,
    /// Values from outside, each with what it must be for the loop to repeat.
    conditions: Vec<(Value, bool)>,
}

impl<'a> Counted<'a> {
    pub(super) fn of(
        function: &'a Function,
        instruction: &'a Instruction,
        repeated: &'a Loop,
    ) -> Result<Self, Refusal> {
        let body = &repeated.body;
        let exit =
            &function.instructions[body.instructions[function.single_exit(repeated).ok_or(Refusal::NotCounted)?]];
        let mut counters = Vec::new();
        let mut carried = Vec::new();
        for (number, (&parameter, &next)) in body.parameters.iter().zip(&body.results).enumerate() {
            match without_offset(function, next) {
                (base, step) if base == parameter && function.ty(base).is_integer() => {
                    counters.push((number, step as i64))
                }
                _ => carried.push(number),
            }
        }
        let captured = captured(function, repeated);
        let is_outside = |value: Value| function.constant(value).is_some() || captured.contains(&value);
        let mut parts = Vec::new();
        let mut limits = Vec::new();
        let mut conditions = Vec::new();
        conjuncts(function, exit.args[0], &mut parts);
        let tested = Counters::of(function, repeated);
        for (condition, expected) in parts {
            if is_outside(condition) {
                conditions.push((condition, expected));
            } else {
                limits.push(tested.limit_of(function, repeated, condition, expected).ok_or(Refusal::NotCounted)?);
            }
        }
        if limits.is_empty() {
            return Err(Refusal::NotCounted);
        }

        let sources: Vec<Value> = carried.iter().map(|&number| body.parameters[number]).collect();
        let dependent = ForwardSlice::of(function, body, &sources);
        let accumulators = Accumulators::of(function, repeated, &carried, &dependent).map_err(|next| {
            let statement = match function.values[next].definition {
                Definition::Result(id, _) => function.instructions[id].statement,
                Definition::Constant(_) | Definition::Parameter => instruction.statement,
            };
            Refusal::Because("an iteration needs a value from the one before it", statement)
        })?;
        let mut refusal = None;
        function.walk(body, &mut |inner| refusal = refusal.take().or_else(|| refuse(function, inner, &dependent)));
        if let Some(refusal) = refusal {
            return Err(refusal);
        }
        Ok(Self { function, instruction, repeated, counters, accumulators, captured, limits, conditions })
    }

    /// The values from outside that decide how often it runs.
    pub(super) fn bounds(&self) -> Vec<Value> {
        let tested = self.limits.iter().flat_map(|limit| [self.instruction.args[limit.parameter], limit.bound]);
        tested.chain(self.conditions.iter().map(|&(condition, _)| condition)).collect()
    }

    /// The types of a state of its accumulators.
    pub(super) fn state_types(&self) -> Vec<Base> {
        self.accumulators.types(self.function, self.repeated)
    }

    /// Those of the captured values that an iteration needs, once it is known to be made.
    pub(super) fn needed(&self) -> Vec<Value> {
        let function = self.function;
        let body = &self.repeated.body;
        let mut needed: FxHashSet<Value> = body.results.iter().copied().collect();
        for instruction in function.instructions_of(body).rev() {
            let is_unused =
                matches!(instruction.op, Op::Pure(_)) && !instruction.results.iter().any(|it| needed.contains(it));
            if !is_unused && !matches!(instruction.op, Op::BreakUnless) {
                needed.extend(uses(function, instruction));
            }
        }
        self.captured.iter().copied().filter(|value| needed.contains(value)).collect()
    }

    /// What its counters would have been a `uint` number of iterations before they had their `initial` values.
    pub(super) fn counters_before(&self, b: &mut Builder, initial: &[Value], iterations: Value) -> Vec<Value> {
        let before =
            |&(parameter, step): &(usize, i64)| advanced(b, initial[parameter], iterations, step.wrapping_neg());
        self.counters.iter().map(before).collect()
    }

    /// Whether it stands in one of the blocks of `outer`, at any depth.
    pub(super) fn is_within(&self, outer: &Instruction) -> bool {
        outer.op.blocks().iter().any(|block| self.function.any(block, &|it| std::ptr::eq(it, self.instruction)))
    }

    /// The range of a value in the iterations that are made in full. A counter never has its last value in those.
    pub(super) fn range(&self, value: Value) -> Range {
        let whole = self.function.values[value].range;
        let counter = self.counters.iter().find(|&&(number, _)| self.repeated.body.parameters[number] == value);
        let Some((&(number, step), most)) = counter.zip(self.repeated.trip_count.most()) else { return whole };
        let start = self.function.values[self.instruction.args[number]].range;
        let reached = start.union(start.shifted(i128::from(step) * i128::from(most.saturating_sub(1))));
        if whole.contains(reached) { reached } else { whole }
    }

    /// Whether nothing is left to do after the [`Self::trips`].
    pub(super) fn is_covered(&self) -> bool {
        let mut head =
            self.function.instructions_of(&self.repeated.body).take_while(|it| !matches!(it.op, Op::BreakUnless));
        self.repeated.trip_count.most().is_some_and(|count| count <= MAX_TRIPS)
            && self.limits.len() == 1
            && head.all(|it| matches!(it.op, Op::Pure(_)))
    }

    /// The `uint` number of iterations that it surely makes, up to [`MAX_TRIPS`].
    pub(super) fn trips(&self, b: &mut Builder, instance: &Instance) -> Value {
        let zero = b.constant(Base::Uint, 0);
        let mut trips = b.constant(Base::Uint, MAX_TRIPS.into());
        for limit in &self.limits {
            let ends = instance.of_all(b, &[self.instruction.args[limit.parameter], limit.bound]);
            let passes = b.iterations_within(limit, ends[0], ends[1], MAX_TRIPS);
            trips = b.binary(BinaryOp::Min, trips, passes);
        }
        for &(condition, expected) in &self.conditions {
            let holds = instance.of_all(b, &[condition])[0];
            trips = if expected { b.select(holds, trips, zero) } else { b.select(holds, zero, trips) };
        }
        trips
    }

    /// About how often it runs, if `known` gives the numbers from outside.
    pub(super) fn estimate(&self, known: impl Fn(Value) -> i128) -> i128 {
        let distance = |limit: &Limit| known(limit.bound) - known(self.instruction.args[limit.parameter]);
        self.limits.iter().map(|limit| distance(limit) / i128::from(limit.step)).min().expect("it has a limit").max(0)
    }

    /// The values of all its parameters, for a `state` of its accumulators and with the counters of `initial` advanced
    /// by a `uint` number of iterations.
    pub(super) fn parameters(
        &self,
        b: &mut Builder,
        initial: &[Value],
        iterations: Value,
        state: &[Value],
    ) -> Vec<Value> {
        let mut values = initial.to_vec();
        for &(parameter, step) in &self.counters {
            values[parameter] = advanced(b, initial[parameter], iterations, step);
        }
        for (parameter, &value) in self.accumulators.parameters().zip(state) {
            values[parameter] = value;
        }
        values
    }

    /// Adds one iteration that the loop surely makes, and returns the state after it. It stores only if `stores` holds.
    pub(super) fn iteration(
        &self,
        b: &mut Builder,
        instance: &mut Instance,
        initial: &[Value],
        [number, stores]: [Value; 2],
        state: &[Value],
    ) -> Vec<Value> {
        let body = &self.repeated.body;
        let parameters = self.parameters(b, initial, number, state);
        instance.bind(b, &body.parameters, &parameters);
        for instruction in self.function.instructions_of(body).filter(|it| !matches!(it.op, Op::BreakUnless)) {
            instance.instruction(b, instruction, &mut |b, instruction, args| store_if(b, stores, instruction, args));
        }
        self.accumulators.after(b, instance, self.repeated, state, number)
    }
}

/// Copies a store with one more condition, and leaves any other instruction to the inliner.
pub(super) fn store_if(b: &mut Builder, condition: Value, instruction: &Instruction, args: &[Value]) -> Option<Values> {
    let Op::Store { .. } = instruction.op else { return None };
    Some(b.store_if(condition, &instruction.op, args))
}

/// A counter after a `uint` number of steps.
fn advanced(b: &mut Builder, counter: Value, steps: Value, step: i64) -> Value {
    let steps = b.convert(b.function.ty(counter), steps);
    let distance = b.binary_with(BinaryOp::Multiply, steps, step.cast_unsigned());
    b.sum(counter, distance)
}

/// The values that an instruction uses, also in its blocks.
fn uses(function: &Function, instruction: &Instruction) -> Vec<Value> {
    let mut used = instruction.args.to_vec();
    for block in instruction.op.blocks() {
        used.extend(&block.results);
        used.extend(function.instructions_of(block).flat_map(|inner| uses(function, inner)));
    }
    used
}

/// The values from outside a loop that its body uses, other than constants.
fn captured(function: &Function, repeated: &Loop) -> Vec<Value> {
    let body = &repeated.body;
    let inside = function.defined_in(body);
    let mut used = body.results.clone();
    used.extend(function.instructions_of(body).flat_map(|instruction| uses(function, instruction)));
    used.retain(|value| !inside.contains(value) && function.constant(*value).is_none());
    used.sort_unstable();
    used.dedup();
    used
}

/// What an instruction of the body does that ties the iterations to one thread, or to their order.
fn refuse(function: &Function, instruction: &Instruction, carried: &ForwardSlice) -> Option<Refusal> {
    let Instruction { op, args, statement, .. } = instruction;
    if instruction.local_access().is_some() {
        return Some(Refusal::Because("the loop indexes a local array", *statement));
    }
    // A loop counts as an effect, since it might not end for a part of an accumulator.
    let has_effect = |it: &Instruction| matches!(it.op, Op::Store { .. } | Op::Loop(_));
    let is_dependent = if let Op::Loop(inner) = op {
        function.breaks(&inner.body).iter().any(|&exit| carried.contains(function.instructions[exit].args[0]))
    } else {
        let decides = |side| function.any(side, &has_effect) || !function.breaks(side).is_empty();
        carried.contains_any(args) && (has_effect(instruction) || op.blocks().iter().any(decides))
    };
    is_dependent.then_some(Refusal::Because("an iteration needs the sum so far", *statement))
}
