//! Recognises reductions, by following the next value of a loop's parameter back to that parameter.
//!
//! Every link of such a chain must join what came before with a term that depends on nothing which the loop carries,
//! and all links must use the same operation. The chain may pass through selects and branches on independent
//! conditions, and through inner loops. A choice on `term < best` between those same two values counts as a minimum, so
//! `if (e < m) m = e;` is found as well as `m = m min e`.

use cgis_ir::Base;
use cgis_ir::BinaryOp::{
    self, Add, And, Greater, GreaterEqual, Less, LessEqual, Max, Min, Multiply, Or, Subtract, Xor,
};
use rustc_hash::FxHashSet;

use super::accumulators::Join;
use super::slice::ForwardSlice;
use crate::schedule::cooperative::Instance;
use crate::ssa::{Block, Builder, Definition, Function, Instruction, Op, Operation, Value};

/// The most choices in a row that lead to an assignment.
const MAX_CHOICES: u32 = 6;

/// The most pairs of values that are looked at to find two alike.
const MAX_COMPARED: u32 = 200;

/// The search in one loop.
pub(super) struct Chains<'a> {
    function: &'a Function,
    /// The values that depend on what the loop carries, apart from its counters.
    dependent: &'a ForwardSlice,
    /// The links that one search has met. A bad link fails the whole search, so none is looked at twice.
    seen: FxHashSet<[Value; 2]>,
}

/// When an iteration assigns an independent value to a variable.
#[derive(PartialEq)]
pub(super) enum Assignment {
    Never,
    Always,
    /// As the first says if this value holds, and otherwise as the second does.
    Depending(Value, Box<[Self; 2]>),
}

/// A comparison of an independent term with the best value so far.
struct Comparison {
    op: BinaryOp,
    term: Value,
    best: Value,
}

/// The way of one result through an inner loop.
struct ThroughLoop {
    first: Value,
    parameter: Value,
    next: Value,
    /// What the break hands out.
    last: Value,
}

impl Assignment {
    /// Whether it does in the iteration that `instance` has just copied.
    pub(super) fn happens(&self, b: &mut Builder, instance: &Instance) -> Value {
        match self {
            Self::Never => b.bool(false),
            Self::Always => b.bool(true),
            Self::Depending(condition, sides) => {
                let [accept, reject] = sides.each_ref().map(|side| side.happens(b, instance));
                let condition = instance.of_all(b, &[*condition])[0];
                b.select(condition, accept, reject)
            }
        }
    }
}

impl<'a> Chains<'a> {
    pub(super) fn new(function: &'a Function, dependent: &'a ForwardSlice) -> Self {
        Self { function, dependent, seen: FxHashSet::default() }
    }

    /// The one join by which `next` comes from `start`.
    pub(super) fn join(&mut self, (start, next): (Value, Value)) -> Option<Join> {
        self.seen.clear();
        let mut found = None;
        if self.updates(start, next, &mut found) { found } else { None }
    }

    /// Whether the second of two parameters is replaced exactly when the first, a minimum or maximum, improves.
    pub(super) fn follows(&mut self, starts: [Value; 2], next: [Value; 2]) -> bool {
        self.seen.clear();
        self.are_in_step(starts, next)
    }

    /// When `value` is an independent one, if it is `start` at all other times, and the end of `body` can tell which.
    pub(super) fn assignment(&self, body: &Block, start: Value, value: Value) -> Option<Assignment> {
        self.assignment_within(body, start, value, MAX_CHOICES)
    }

    fn assignment_within(&self, body: &Block, start: Value, value: Value, choices: u32) -> Option<Assignment> {
        if value == start || self.is_independent(value) {
            return Some(if value == start { Assignment::Never } else { Assignment::Always });
        }
        let [condition, accept, reject] = self.choice(value)?;
        let defines = |it: &Instruction| it.results.contains(&condition);
        let is_hidden = self.function.any(body, &defines) && !self.function.instructions_of(body).any(defines);
        if is_hidden || !self.is_independent(condition) {
            return None;
        }
        let side = |value| self.assignment_within(body, start, value, choices.checked_sub(1)?);
        Some(Assignment::Depending(condition, Box::new([side(accept)?, side(reject)?])))
    }

    /// Whether `value` is `start` joined with independent terms, and only by the join that is `found`.
    fn updates(&mut self, start: Value, value: Value, found: &mut Option<Join>) -> bool {
        if value == start || !self.seen.insert([start, value]) {
            return true;
        }
        let (join, earlier) = if let Some((op, a, b)) = self.binary(value) {
            match op {
                Subtract if self.is_independent(b) => (Join::Binary(Add), a),
                Add | Multiply | Min | Max | And | Or | Xor if self.is_independent(b) => (Join::Binary(op), a),
                Add | Multiply | Min | Max | And | Or | Xor if self.is_independent(a) => (Join::Binary(op), b),
                _ => return false,
            }
        } else if let Some([condition, accept, reject]) = self.choice(value) {
            if self.is_independent(condition) {
                return self.updates(start, accept, found) && self.updates(start, reject, found);
            }
            let comparison =
                self.guarded_comparison(condition).filter(|it| self.is_same(it.term, accept) && it.best == reject);
            let Some(Comparison { op, best, .. }) = comparison else { return false };
            let (better, extreme) = if matches!(op, Less | LessEqual) { (Less, Min) } else { (Greater, Max) };
            (if self.function.ty(value).is_floating() { Join::Replace(better) } else { Join::Binary(extreme) }, best)
        } else if let Some(ThroughLoop { first, parameter, next, last }) = self.through_loop(value) {
            return [(parameter, next), (parameter, last), (start, first)]
                .into_iter()
                .all(|(start, value)| self.updates(start, value, found));
        } else {
            return false;
        };
        *found.get_or_insert(join) == join && self.updates(start, earlier, found)
    }

    fn are_in_step(&mut self, starts: [Value; 2], [leader, follower]: [Value; 2]) -> bool {
        if starts == [leader, follower] || !self.seen.insert([leader, follower]) {
            return true;
        }
        if let Some((its, own)) = self.through_loop(leader).zip(self.through_loop(follower)) {
            let [Definition::Result(a, _), Definition::Result(b, _)] =
                [leader, follower].map(|value| self.function.values[value].definition)
            else {
                return false;
            };
            let parameters = [its.parameter, own.parameter];
            return a == b
                && self.are_in_step(parameters, [its.next, own.next])
                && self.are_in_step(parameters, [its.last, own.last])
                && self.are_in_step(starts, [its.first, own.first]);
        }
        let Some([condition, accept, reject]) = self.choice(follower) else { return false };
        let leaders_choice = self.choice(leader).filter(|choice| choice[0] == condition);
        if self.is_independent(condition) {
            return leaders_choice.is_some_and(|[_, accepted, rejected]| {
                self.are_in_step(starts, [accepted, accept]) && self.are_in_step(starts, [rejected, reject])
            });
        }
        let Some(Comparison { op: op @ (Less | Greater), term, best }) = self.guarded_comparison(condition) else {
            return false;
        };
        let is_replaced = match self.function.operation(leader) {
            // The builder has turned a select of integers into this.
            Some((Operation::Binary(extreme @ (Min | Max)), operands)) => {
                self.function.ty(leader).is_integer()
                    && (extreme == Min) == (op == Less)
                    && self.comparison(condition).is_some()
                    && (operands == [term, best] || operands == [best, term])
            }
            _ => leaders_choice.is_some_and(|[_, accepted, rejected]| self.is_same(term, accepted) && rejected == best),
        };
        is_replaced && self.is_independent(accept) && self.are_in_step(starts, [best, reject])
    }

    fn is_independent(&self, value: Value) -> bool {
        !self.dependent.contains(value)
    }

    /// Whether two values are computed alike. The builder does not share those that stand in different branches.
    fn is_same(&self, a: Value, b: Value) -> bool {
        let mut pending = vec![(a, b)];
        for _ in 0..MAX_COMPARED {
            let Some((a, b)) = pending.pop() else { return true };
            match [a, b].map(|value| (self.function.operation(value), self.function.values[value].definition)) {
                _ if a == b => {}
                [
                    (Some((op, args)), Definition::Result(_, index)),
                    (Some((other, others)), Definition::Result(_, same)),
                ] if op == other && index == same => {
                    pending.extend(args.iter().copied().zip(others.iter().copied()));
                }
                _ => return false,
            }
        }
        false
    }

    /// The operator and the operands of a value. An `and` or an `or` may be a branch, to spare its second operand.
    fn binary(&self, value: Value) -> Option<(BinaryOp, Value, Value)> {
        if let Some((Operation::Binary(op), &[a, b])) = self.function.operation(value) {
            return Some((op, a, b));
        }
        if self.function.ty(value) != Base::Bool {
            return None;
        }
        let [condition, accept, reject] = self.choice(value)?;
        if reject == condition || self.function.constant(reject) == Some(0) {
            return Some((And, condition, accept));
        }
        (accept == condition || self.function.constant(accept) == Some(1)).then_some((Or, condition, reject))
    }

    /// The condition and the two options of a select or a branch.
    fn choice(&self, value: Value) -> Option<[Value; 3]> {
        let Definition::Result(id, index) = self.function.values[value].definition else { return None };
        let instruction = &self.function.instructions[id];
        if let Op::If(branch) = &instruction.op {
            return Some([instruction.args[0], branch.sides[0].results[index], branch.sides[1].results[index]]);
        }
        let (Operation::Select, &[condition, accept, reject]) = self.function.operation(value)? else { return None };
        Some([condition, accept, reject])
    }

    /// The comparison that a condition makes, perhaps together with independent conditions.
    fn guarded_comparison(&self, mut condition: Value) -> Option<Comparison> {
        while let Some((And, a, b)) = self.binary(condition) {
            condition = if self.is_independent(a) {
                b
            } else if self.is_independent(b) {
                a
            } else {
                return None;
            };
        }
        self.comparison(condition)
    }

    fn comparison(&self, condition: Value) -> Option<Comparison> {
        let (Operation::Binary(op @ (Less | LessEqual | Greater | GreaterEqual)), &[left, right]) =
            self.function.operation(condition)?
        else {
            return None;
        };
        if self.is_independent(left) {
            return Some(Comparison { op, term: left, best: right });
        }
        self.is_independent(right).then_some(Comparison { op: op.swapped()?, term: right, best: left })
    }

    /// How a value comes out of an inner loop whose length does not depend on what the outer one carries.
    fn through_loop(&self, value: Value) -> Option<ThroughLoop> {
        let Definition::Result(id, index) = self.function.values[value].definition else { return None };
        let instruction = &self.function.instructions[id];
        let Op::Loop(repeated) = &instruction.op else { return None };
        let body = &repeated.body;
        let exit = &self.function.instructions[body.instructions[self.function.single_exit(repeated)?]];
        let last = exit.args[1 + index];
        let number = (0..body.parameters.len()).find(|&at| body.parameters[at] == last || body.results[at] == last)?;
        let first = instruction.args[number];
        let parameter = body.parameters[number];
        let next = body.results[number];
        self.is_independent(exit.args[0]).then_some(ThroughLoop { first, parameter, next, last })
    }
}
