//! Simplifies control flow, by copying a function through a [`Builder`].
//!
//! The builder folds, shares and hoists each instruction again, now that dead code is gone and more is known. On the
//! way, short loops are unrolled, and cheap branches are *if-converted*: both sides run, and selects choose the
//! results.
//!
//! If-converted code is copied under a *predicate*, the condition under which it would have run. Operations ignore it.
//! Stores, writes, logs, probes and breaks take it into their own condition, and loops and calls get an `if` to
//! themselves.

use cgis_ir::{Base, BinaryOp, Branching, UnaryOp};

use super::copy::Copy;
use super::unrolling::Unrolling;
use crate::Plan;
use crate::analysis::{Counters, Limit, Range, TripCount};
use crate::ssa::{Block, Builder, Call, Function, If, Instruction, Loop, Op, Operation, Value, Values};

/// A side of a branch with so many cheap instructions costs less to run than to skip.
const MAX_CONVERTED_INSTRUCTIONS: usize = 6;
/// Deeper branches are if-converted whatever they cost, since shader compilers allow only so many blocks.
const MAX_BRANCH_DEPTH: usize = 24;

/// Replaces some instructions that hold no block. It is given their copied arguments, and returns their results.
pub(super) type Expansion = fn(&mut Builder, &Op, &[Value]) -> Option<Values>;

/// A simpler function with the same results and effects.
pub(super) fn simplify(plan: &Plan, function: &Function) -> Function {
    simplify_with(plan, function, |_, _, _| None)
}

/// The same, with some instructions replaced.
pub(super) fn simplify_with(plan: &Plan, source: &Function, expand: Expansion) -> Function {
    copy_function(plan, source, Unrolling::new(source), expand)
}

/// The same without replacements, but with loops unrolled as far as a filter's should be.
pub(super) fn unroll_windows(plan: &Plan, source: &Function) -> Function {
    copy_function(plan, source, Unrolling::for_windows(source), |_, _, _| None)
}

fn copy_function(plan: &Plan, source: &Function, unrolling: Unrolling, expand: Expansion) -> Function {
    let mut copier = Copier { copy: Copy::new(plan, source), source, unrolling, expand };
    let always = copier.copy.builder.bool(true);
    let results = copier.block(&source.body, always);
    copier.copy.builder.finish(results)
}

struct Copier<'a> {
    source: &'a Function,
    copy: Copy<'a>,
    unrolling: Unrolling<'a>,
    expand: Expansion,
}

impl Copier<'_> {
    /// Copies the instructions of `block` into the innermost open block, and returns its results.
    fn block(&mut self, block: &Block, predicate: Value) -> Vec<Value> {
        for instruction in self.source.instructions_of(block) {
            if self.copy.builder.is_unreachable() {
                return self.copy.zeros(&block.results);
            }
            self.instruction(instruction, predicate);
        }
        self.copy.of_all(&block.results)
    }

    fn instruction(&mut self, instruction: &Instruction, predicate: Value) {
        self.copy.builder.statement = instruction.statement;
        let mut args = self.copy.of_all(&instruction.args);
        if matches!(instruction.op, Op::Store { .. } | Op::WriteLocal(_) | Op::Log { .. } | Op::Probe { .. }) {
            args[0] = self.copy.builder.and(predicate, args[0]);
        }
        if let Some(results) = (self.expand)(&mut self.copy.builder, &instruction.op, &args) {
            return self.copy.bind(&instruction.results, &results);
        }
        let mut results = Vec::new();
        match &instruction.op {
            op @ (Op::Pure(_)
            | Op::Store { .. }
            | Op::Read { .. }
            | Op::Log { .. }
            | Op::Probe { .. }
            | Op::ReadLocal(_)
            | Op::WriteLocal(_)) => {
                results.extend(self.copy.builder.add(op, &args));
            }
            op @ Op::Workgroup(_) => unreachable!("no kernel has {op:?}"),
            Op::If(branch) => results = self.branch(instruction, branch, args[0], predicate),
            Op::Loop(repeated) => results = self.repeat(instruction, repeated, &args, predicate),
            Op::BreakUnless => {
                let elsewhere = self.copy.builder.not(predicate);
                let stays = self.copy.builder.binary(BinaryOp::Or, elsewhere, args[0]);
                self.copy.builder.break_unless(stays, &args[1..]);
            }
            Op::Call(call) => {
                results =
                    self.under(predicate, instruction, Branching::Free, |this| this.call(instruction, call, &args));
            }
        }
        self.copy.bind(&instruction.results, &results);
    }

    /// Puts what `copy` adds for `instruction` into an `if`. Its results mean something only where `condition` holds.
    fn under(
        &mut self,
        condition: Value,
        instruction: &Instruction,
        hint: Branching,
        copy: impl FnOnce(&mut Self) -> Vec<Value>,
    ) -> Vec<Value> {
        let zeros = self.copy.zeros(&instruction.results);
        match self.copy.builder.function.constant(condition) {
            Some(0) => zeros,
            Some(_) => copy(self),
            None => {
                self.copy.builder.open_block();
                let results = copy(self);
                let sides = [self.copy.builder.close_block(results), Block { results: zeros, ..Block::default() }];
                self.copy.builder.statement = instruction.statement;
                self.copy.builder.push_if(condition, sides, [hint, Branching::Free])
            }
        }
    }

    fn call(&mut self, instruction: &Instruction, call: &Call, args: &[Value]) -> Vec<Value> {
        self.copy.builder.open_call();
        self.copy.parameters(&call.body);
        let always = self.copy.builder.bool(true);
        let results = self.block(&call.body, always);
        let body = self.copy.builder.close_block(results);
        self.copy.builder.statement = instruction.statement;
        self.copy.builder.push_call(Call { callee: call.callee.clone(), body }, args).to_vec()
    }

    fn branch(&mut self, instruction: &Instruction, branch: &If, condition: Value, predicate: Value) -> Vec<Value> {
        if let Some(holds) = self.copy.builder.function.constant(condition) {
            return self.block(&branch.sides[usize::from(holds == 0)], predicate);
        }
        let conditions = [condition, self.copy.builder.not(condition)];
        // What follows a side that always breaks is the other side, which then needs no branch.
        if let Some(leaving) = branch.sides.iter().position(|side| self.always_breaks(side)) {
            self.side(instruction, branch, leaving, conditions[leaving], predicate);
            return self.block(&branch.sides[1 - leaving], predicate);
        }
        if self.copy.builder.function.constant(predicate).is_none() {
            let [accepted, rejected] =
                [0, 1].map(|side| self.side(instruction, branch, side, conditions[side], predicate));
            self.copy.builder.statement = instruction.statement;
            return self.copy.builder.select_all(condition, &accepted, &rejected).to_vec();
        }
        let converted = [0, 1].map(|side| {
            let is_converted = self.is_converted(branch, side, predicate);
            is_converted.then(|| self.side(instruction, branch, side, conditions[side], predicate))
        });
        let sides = [0, 1].map(|side| {
            self.copy.builder.open_block();
            let results = converted[side].clone().unwrap_or_else(|| self.block(&branch.sides[side], predicate));
            self.copy.builder.close_block(results)
        });
        self.copy.builder.statement = instruction.statement;
        self.copy.builder.push_if(condition, sides, branch.hints)
    }

    /// Copies one side of a branch by itself. Its results mean something only where `condition` and `predicate` hold.
    fn side(
        &mut self,
        instruction: &Instruction,
        branch: &If,
        side: usize,
        condition: Value,
        predicate: Value,
    ) -> Vec<Value> {
        let taken = self.copy.builder.and(predicate, condition);
        if self.copy.builder.function.constant(taken) != Some(0) && self.is_converted(branch, side, predicate) {
            return self.block(&branch.sides[side], taken);
        }
        let always = self.copy.builder.bool(true);
        self.under(taken, instruction, branch.hints[side], |this| this.block(&branch.sides[side], always))
    }

    fn always_breaks(&self, block: &Block) -> bool {
        let last = self.source.instructions_of(block).next_back();
        last.is_some_and(|last| matches!(last.op, Op::BreakUnless) && self.source.constant(last.args[0]) == Some(0))
    }

    /// Whether a side of a branch is to be if-converted. One inside a converted side is too, unless a hint forbids it.
    fn is_converted(&self, branch: &If, side: usize, predicate: Value) -> bool {
        let is_nested = self.copy.builder.function.constant(predicate).is_none();
        match branch.hints[side] {
            _ if self.copy.builder.depth() >= MAX_BRANCH_DEPTH => true,
            Branching::Select => true,
            Branching::Jump => false,
            Branching::Free => {
                is_nested || self.cheap_instructions(&branch.sides[side], MAX_CONVERTED_INSTRUCTIONS).is_some()
            }
        }
    }

    /// The instructions that `block` would be if it were if-converted, if they are cheap and at most `limit`.
    fn cheap_instructions(&self, block: &Block, limit: usize) -> Option<usize> {
        let mut count = 0;
        for instruction in self.source.instructions_of(block) {
            count += match &instruction.op {
                Op::Pure(operation) if is_cheap(*operation) => 1,
                Op::BreakUnless => 1,
                Op::If(branch) if !branch.hints.contains(&Branching::Jump) => {
                    let own = instruction.results.len().max(1);
                    let left = (limit - count).checked_sub(own)?;
                    let accept = self.cheap_instructions(&branch.sides[0], left)?;
                    own + accept + self.cheap_instructions(&branch.sides[1], left - accept)?
                }
                Op::ReadLocal(_) | Op::WriteLocal(_) | Op::Read { .. } | Op::Log { .. } => return None,
                Op::Workgroup(_) => return None,
                Op::Pure(_) | Op::Store { .. } | Op::Probe { .. } | Op::If(_) | Op::Loop(_) | Op::Call(_) => {
                    return None;
                }
            };
            if count > limit {
                return None;
            }
        }
        Some(count)
    }

    fn repeat(
        &mut self,
        instruction: &Instruction,
        repeated: &Loop,
        initial: &[Value],
        predicate: Value,
    ) -> Vec<Value> {
        let counters = Counters::of(self.source, repeated);
        let bounds = self.copy.of_all(&counters.bounds());
        let trip_count = counters.trip_count(&self.copy.builder.function, initial, &bounds);
        if let TripCount::Exactly(count) = trip_count
            && self.unrolling.pays(repeated, count, &self.copy.builder.function)
        {
            return self.unroll(repeated, initial, count, predicate);
        }
        if let TripCount::Exactly(count) = trip_count
            && let Some(limit) = counters.limit()
            && let Some(copies) = self.unrolling.copies(repeated, count)
            && self.copy.builder.function.constant(predicate) == Some(1)
        {
            let reached = self.unroll_partly(repeated, initial, &limit, count / copies, copies);
            return self.unroll(repeated, &reached, count % copies, predicate);
        }
        self.under(predicate, instruction, Branching::Free, |this| {
            this.copy_loop(instruction, repeated, initial, &counters, trip_count)
        })
    }

    /// Copies the body of a loop with a single exit `count` times, and then once more as far as that exit.
    fn unroll(&mut self, repeated: &Loop, initial: &[Value], count: u32, predicate: Value) -> Vec<Value> {
        let source = self.source;
        let body = &repeated.body;
        let exit = source.single_exit(repeated).expect("a loop with an exact trip count has a single exit");
        self.iterate(repeated, initial, count, predicate);
        for &id in &body.instructions[..exit] {
            self.instruction(&source.instructions[id], predicate);
        }
        self.copy.of_all(&source.instructions[body.instructions[exit]].args[1..])
    }

    /// Copies `count` iterations without their exit. Binds and returns the parameters of the next.
    fn iterate(&mut self, repeated: &Loop, initial: &[Value], count: u32, predicate: Value) -> Vec<Value> {
        let source = self.source;
        let body = &repeated.body;
        let mut parameters = initial.to_vec();
        self.copy.bind(&body.parameters, &parameters);
        for _ in 0..count {
            for instruction in source.instructions_of(body).filter(|it| !matches!(it.op, Op::BreakUnless)) {
                self.instruction(instruction, predicate);
            }
            parameters = self.copy.of_all(&body.results);
            self.copy.bind(&body.parameters, &parameters);
        }
        parameters
    }

    /// Adds a loop over `groups` of iterations, each with some `copies` of the body, and returns the parameters after
    /// it. The counter is computed from the number of the group, which shows what divides it.
    fn unroll_partly(
        &mut self,
        repeated: &Loop,
        initial: &[Value],
        limit: &Limit,
        groups: u32,
        copies: u32,
    ) -> Vec<Value> {
        let builder = &mut self.copy.builder;
        let statement = builder.statement;
        let start = initial[limit.parameter];
        let counter_in = |builder: &mut Builder, group: Value| {
            let group = builder.convert(builder.function.ty(start), group);
            let stride = (limit.step * i64::from(copies)).cast_unsigned();
            let distance = builder.binary_with(BinaryOp::Multiply, group, stride);
            builder.binary(BinaryOp::Add, start, distance)
        };
        let types: Vec<Base> = initial.iter().map(|&first| builder.function.ty(first)).collect();
        let first_group = builder.constant(Base::Uint, 0);
        let always = builder.bool(true);

        builder.open_loop();
        let group = builder.parameter(Base::Uint);
        builder.function.values[group].range = Range { low: 0, high: groups.into() };
        let mut parameters: Vec<Value> = types.iter().map(|&ty| builder.parameter(ty)).collect();
        let goes_on = builder.binary_with(BinaryOp::Less, group, groups.into());
        builder.break_unless(goes_on, &parameters);
        parameters[limit.parameter] = counter_in(builder, group);
        let next_group = builder.binary_with(BinaryOp::Add, group, 1);
        let next = self.iterate(repeated, &parameters, copies, always);

        let builder = &mut self.copy.builder;
        let body = builder.close_block([&[next_group], &next[..]].concat());
        builder.statement = statement;
        let shorter = Loop { body, trip_count: TripCount::Exactly(groups), max_count: None };
        let mut reached = builder.push_loop(shorter, &[&[first_group], initial].concat(), types).to_vec();
        let last_group = builder.constant(Base::Uint, groups.into());
        reached[limit.parameter] = counter_in(builder, last_group);
        reached
    }

    fn copy_loop(
        &mut self,
        instruction: &Instruction,
        repeated: &Loop,
        initial: &[Value],
        counters: &Counters,
        trip_count: TripCount,
    ) -> Vec<Value> {
        let body = &repeated.body;
        self.copy.builder.open_loop();
        // A parameter that the body hands on unchanged is just its first value.
        let changing: Vec<usize> = (0..initial.len()).filter(|&at| body.results[at] != body.parameters[at]).collect();
        let mut parameters = initial.to_vec();
        for &index in &changing {
            let ty = self.source.ty(body.parameters[index]);
            parameters[index] = self.copy.builder.parameter(ty);
            let values = &mut self.copy.builder.function.values;
            if let Some(range) = counters.range(index, values[initial[index]].range, trip_count) {
                values[parameters[index]].range = range.wrapped(ty);
            }
        }
        self.copy.bind(&body.parameters, &parameters);
        let always = self.copy.builder.bool(true);
        let next = self.block(body, always);
        let body = self.copy.builder.close_block(changing.iter().map(|&index| next[index]).collect());

        let initial: Vec<Value> = changing.iter().map(|&index| initial[index]).collect();
        let types: Vec<Base> = instruction.results.iter().map(|&result| self.source.ty(result)).collect();
        self.copy.builder.statement = instruction.statement;
        self.copy.builder.push_loop(Loop { body, trip_count, max_count: repeated.max_count }, &initial, types).to_vec()
    }
}

/// Whether an operation takes about one cycle on every device.
fn is_cheap(operation: Operation) -> bool {
    match operation {
        Operation::Select | Operation::Reinterpret(_) => true,
        Operation::Unary(op) => matches!(op, UnaryOp::Not | UnaryOp::Negate | UnaryOp::Abs),
        Operation::Binary(op) => !matches!(op, BinaryOp::Divide | BinaryOp::Remainder),
        Operation::Position(_)
        | Operation::Scalar(_)
        | Operation::Element(_)
        | Operation::Gather { .. }
        | Operation::Load(..)
        | Operation::ScalarAt { .. }
        | Operation::Table(_)
        | Operation::Pick
        | Operation::Round(_)
        | Operation::Convert(_) => false,
    }
}
