//! Branches and loops, by *predication*.
//!
//! A condition that is common to the whole group becomes a jump. Under any other, both sides of a branch run, each with
//! a mask of the lanes that take it, and selects join their results. A side that is not very short is skipped if no
//! lane takes it.
//!
//! A loop that lanes leave at different times carries a mask of those that *remain*, and their results so far. At a
//! break, the active lanes write their results, and those that leave drop out of the mask, so theirs are never written
//! again. The loop ends when the mask is empty.
//!
//! A loop that may run long also counts down its *fuel*. Each time that is spent, the code returns to Rust and asks
//! whether it may go on, which is how a run is cancelled.

use cgis_ir::{Base, BinaryOp, UnaryOp};
use cgis_opt::analysis::{Cost, Range};
use cgis_opt::ssa::{Block, If, Instruction, Loop, Operation, Statement, Value};

use super::{Group, Lowering};
use crate::divergence::Variation;
use crate::frame::Request;
use crate::lanes::{Lanes, Linear, can_be_linear};
use crate::lir::{Builder, Class, Likelihood, Place, Reg, ZERO};
use crate::schedule::weight;

/// About the instructions that loops run between two polls.
pub(super) const FUEL: u32 = 1 << 20;
/// A loop that surely ends within so many instructions does not poll.
const MAX_UNPOLLED_INSTRUCTIONS: u64 = 1 << 16;
/// A side with so many instructions costs less to run than to skip.
const MAX_UNSKIPPED_WEIGHT: u64 = 8;

/// How a value is held where paths join.
#[derive(Clone, Copy)]
struct Representation {
    ty: Base,
    variation: Variation,
}

const MASK: Representation = Representation { ty: Base::Bool, variation: Variation::VARYING };

pub(super) struct OpenLoop {
    /// Those of its results.
    forms: Vec<Representation>,
    parameters: Vec<Value>,
    /// If it diverges: the mask of the lanes that are remaining, and then the results.
    state: Option<Vec<Group>>,
    /// The branches in its body that are open.
    branches: usize,
    /// If it polls, its statement and the number of its iterations so far.
    iterations: Option<(Option<Statement>, Reg)>,
}

impl Representation {
    /// The stride, if it is held in an integer register.
    fn stride(self) -> Option<i32> {
        if can_be_linear(self.ty) { self.variation.stride } else { None }
    }

    fn zero(self, b: &mut Builder) -> Lanes {
        match self.stride() {
            Some(stride) => Lanes::Linear(Linear { base: ZERO, offset: 0, stride }),
            None => b.constant_lanes(self.ty, 0),
        }
    }
}

/// The registers that hold some values.
fn pack(b: &mut Builder, forms: &[Representation], groups: &[Group]) -> Vec<Reg> {
    let mut regs = Vec::new();
    for (form, group) in forms.iter().zip(groups) {
        for &lanes in if form.variation.is_common { &group[..1] } else { group } {
            match (form.stride(), lanes) {
                (None, _) => regs.extend(b.vectors_of(form.ty, lanes)),
                (Some(stride), Lanes::Linear(linear)) if linear.stride == stride => regs.push(b.first(linear)),
                (Some(_), _) => unreachable!("a value with a stride is held as one"),
            }
        }
    }
    regs
}

impl Lowering<'_> {
    fn forms(&self, values: &[Value]) -> Vec<Representation> {
        values
            .iter()
            .map(|&value| Representation { ty: self.ty(value), variation: self.variations.get(value) })
            .collect()
    }

    fn zeros(&mut self, forms: &[Representation]) -> Vec<Group> {
        let zeros: Vec<Lanes> = forms.iter().map(|form| form.zero(&mut self.b)).collect();
        zeros.into_iter().map(|zero| self.for_all(zero)).collect()
    }

    /// The reverse of [`pack`]. It takes what it needs from the front of `regs`.
    fn unpack(&self, forms: &[Representation], regs: &mut &[Reg]) -> Vec<Group> {
        let mut take = |form: &Representation| {
            let own = regs.split_off(..if form.ty.is_64_bit() { 2 } else { 1 }).expect("each value has its registers");
            form.stride()
                .map_or(Lanes::of_vectors(own), |stride| Lanes::Linear(Linear { base: own[0], offset: 0, stride }))
        };
        let group = |form: &Representation| {
            if form.variation.is_common {
                self.for_all(take(form))
            } else {
                self.parts.iter().map(|_| take(form)).collect()
            }
        };
        forms.iter().map(group).collect()
    }

    /// The forms of the innermost loop's state.
    fn state_forms(&self) -> Vec<Representation> {
        [&[MASK], &self.loops.last().expect("a break stands in a loop").forms[..]].concat()
    }

    fn state(&mut self) -> &mut Option<Vec<Group>> {
        &mut self.loops.last_mut().expect("a break stands in a loop").state
    }

    /// Whether some of these blocks let lanes leave a loop that diverges.
    fn loses_lanes(&self, blocks: &[Block]) -> bool {
        let diverges = self.loops.last().is_some_and(|innermost| innermost.state.is_some());
        diverges && blocks.iter().any(|block| !self.job.function.breaks(block).is_empty())
    }

    /// Makes those of the lanes `before` active that have not left the innermost loop since.
    fn go_on_with(&mut self, before: Group, has_lost_lanes: bool) {
        self.active = before;
        if has_lost_lanes {
            let remaining = self.state().as_ref().expect("the loop diverges")[0].clone();
            self.active = self.active_where(&remaining);
        }
    }

    /// Jumps to what `side` builds for 0 if `condition` holds, and else to what it builds for 1. The breaks in
    /// `blocks` are the only ones by which those may leave the innermost loop.
    fn choose(
        &mut self,
        condition: Reg,
        forms: &[Representation],
        blocks: &[Block],
        mut side: impl FnMut(&mut Self, usize) -> Vec<Group>,
    ) -> Vec<Group> {
        if let Some(holds) = self.b.value(condition) {
            return side(self, usize::from(holds == 0));
        }
        let active = self.active.clone();
        let loses_lanes = self.loses_lanes(blocks);
        let (state, state_forms) =
            if loses_lanes { (self.state().clone(), self.state_forms()) } else { (None, Vec::new()) };
        let mut build = |this: &mut Self, number: usize| {
            let results = side(this, number);
            let mut regs = pack(&mut this.b, forms, &results);
            if loses_lanes {
                let after = std::mem::replace(this.state(), state.clone()).expect("the loop diverges");
                regs.extend(pack(&mut this.b, &state_forms, &after));
            }
            this.active = active.clone();
            regs
        };
        let mut branch = self.b.open_if(condition, Likelihood::Often);
        let accepted = build(self, 0);
        self.b.open_else(&mut branch, &accepted);
        let rejected = build(self, 1);
        let mut joined = &self.b.close_if(branch, &rejected)[..];
        let results = self.unpack(forms, &mut joined);
        if loses_lanes {
            *self.state() = Some(self.unpack(&state_forms, &mut joined));
        }
        self.go_on_with(active, loses_lanes);
        results
    }

    pub(super) fn branch(&mut self, instruction: &Instruction, branch: &If, condition: &Group) -> Vec<Group> {
        let forms = self.forms(&instruction.results);
        if let Some(innermost) = self.loops.last_mut() {
            innermost.branches += 1;
        }
        let results = match condition[0].as_uniform() {
            Some(holds) if condition.iter().all(|&it| it == condition[0]) => {
                let holds = self.b.first(holds);
                self.choose(holds, &forms, &branch.sides, |this, side| this.block(&branch.sides[side]))
            }
            Some(_) | None => {
                let otherwise = condition.iter().map(|&it| self.b.unary(UnaryOp::Not, Base::Bool, it)).collect();
                let mut sides = [(&branch.sides[1], &otherwise), (&branch.sides[0], condition)];
                // The selects are skipped together with the side that comes last.
                sides.sort_by_key(|(block, _)| block.instructions.len());
                let first = self.masked_side(sides[0], &forms, None);
                self.masked_side(sides[1], &forms, Some(first))
            }
        };
        if let Some(innermost) = self.loops.last_mut() {
            innermost.branches -= 1;
        }
        results
    }

    /// Runs a side in the active lanes in which its condition holds. Its results are `others` elsewhere, or else
    /// anything.
    fn masked_side(
        &mut self,
        (block, condition): (&Block, &Group),
        forms: &[Representation],
        others: Option<Vec<Group>>,
    ) -> Vec<Group> {
        let function = self.job.function;
        let before = self.active.clone();
        let blocks = std::slice::from_ref(block);
        let loses_lanes = self.loses_lanes(blocks);
        self.active = self.active_where(condition);
        let is_cheap = !function.has_loop(block) && weight(function, block, &|_| 1) <= MAX_UNSKIPPED_WEIGHT;
        let is_taken = if is_cheap { self.b.immediate(1) } else { self.b.any(&self.active) };
        let results = self.choose(is_taken, forms, blocks, |this, side| match (side, &others) {
            (0, None) => this.block(block),
            (0, Some(others)) => {
                let own = this.block(block);
                select(&mut this.b, forms, condition, &own, others)
            }
            (_, None) => this.zeros(forms),
            (_, Some(others)) => others.clone(),
        });
        self.go_on_with(before, loses_lanes);
        results
    }

    pub(super) fn repeat(&mut self, instruction: &Instruction, repeated: &Loop, initial: &[Group]) -> Vec<Group> {
        // After a break in a branch, no lane may be active. A loop would then run on values that the source never has.
        let may_be_idle = self.loops.last().is_some_and(|outer| outer.state.is_some());
        let is_reached = if may_be_idle { self.b.any(&self.active) } else { self.b.immediate(1) };
        let forms = self.forms(&instruction.results);
        self.choose(is_reached, &forms, &[], |this, side| {
            if side == 0 { this.reached_loop(instruction, repeated, initial) } else { this.zeros(&forms) }
        })
    }

    fn reached_loop(&mut self, instruction: &Instruction, repeated: &Loop, initial: &[Group]) -> Vec<Group> {
        let function = self.job.function;
        let body = &repeated.body;
        let outer = self.active.clone();
        let forms = self.forms(&instruction.results);
        let carried = self.forms(&body.parameters);
        let zeros = self.zeros(&forms);
        let diverges = self.variations.diverges(function, repeated);
        let state_forms = if diverges { [&[MASK], &forms[..]].concat() } else { Vec::new() };

        let mut first = vec![ZERO];
        first.extend(pack(&mut self.b, &carried, initial));
        first.extend(pack(&mut self.b, &state_forms, &[std::slice::from_ref(&outer), &zeros].concat()));
        let classes: Vec<Class> = pack(&mut self.b, &forms, &zeros).into_iter().map(|it| self.b.class(it)).collect();
        let regs = self.b.open_loop(&first, &classes);
        let iterations = regs[0];
        let mut rest = &regs[1..];
        let parameters = self.unpack(&carried, &mut rest);
        self.bind_parameters(&body.parameters, parameters);
        let state = diverges.then(|| self.unpack(&state_forms, &mut rest));
        if let Some(state) = &state {
            self.active = state[0].clone();
        }
        let polls = !Cost::of_instruction(function, instruction).is_within(MAX_UNPOLLED_INSTRUCTIONS);
        let polled = polls.then_some((instruction.statement, iterations));
        self.loops.push(OpenLoop {
            forms,
            parameters: body.parameters.clone(),
            state,
            branches: 0,
            iterations: polled,
        });

        let results = self.block(body);
        if polls {
            self.poll(body);
        }
        let OpenLoop { forms, state, .. } = self.loops.pop().expect("the loop was opened above");
        let one = self.b.immediate(1);
        let mut next = vec![self.b.tally(iterations, one)];
        next.extend(pack(&mut self.b, &carried, &results));
        next.extend(pack(&mut self.b, &state_forms, &state.unwrap_or_default()));
        let results = self.b.close_loop(&next);
        self.active = outer;
        self.unpack(&forms, &mut &results[..])
    }

    /// The range of a counter holds for active lanes, and an iteration starts only if some lane is active.
    fn bind_parameters(&mut self, parameters: &[Value], groups: Vec<Group>) {
        for (&parameter, group) in parameters.iter().zip(&groups) {
            if let Some(counter) = group[0].as_uniform()
                && self.variations.get(parameter).is_common
            {
                self.b.assume(counter.base, self.job.function.values[parameter].range);
            }
        }
        self.bind(parameters, groups);
    }

    /// Takes an iteration from the fuel. When that is spent, the code asks whether it may go on.
    fn poll(&mut self, body: &Block) {
        let cost = Cost::of_block(self.job.function, body);
        let cost = cost.instructions.unwrap_or(cost.size).clamp(1, MAX_UNPOLLED_INSTRUCTIONS);
        let b = &mut self.b;
        let before = b.copy(self.fuel);
        let left = b.integer_with(BinaryOp::Subtract, Base::Int, before, cost as u32);
        b.assign(self.fuel, left);
        let is_spent = b.integer_with(BinaryOp::Less, Base::Int, left, 0);
        let branch = b.open_if(is_spent, Likelihood::Rarely);
        let polled: Vec<_> = self.loops.iter().filter_map(|open| open.iterations).collect();
        let places = (b.frame.scratch(polled.len() * size_of::<u64>())..).step_by(size_of::<u64>());
        let mut loops = Vec::new();
        for ((statement, iterations), place) in polled.into_iter().zip(places) {
            b.store_integer(Place::in_frame(place), size_of::<u64>() as u8, iterations);
            loops.push((statement, place));
        }
        b.request(Request::Poll(loops));
        let full = b.immediate(FUEL);
        b.assign(self.fuel, full);
        b.close_without_else(branch);
    }

    pub(super) fn break_unless(&mut self, condition: Value, values: &[Group]) {
        let open = self.loops.last().expect("a break stands in a loop");
        let forms = open.forms.clone();
        let is_in_branch = open.branches > 0;
        let Some(mut state) = open.state.clone() else {
            return self.jump_out_unless(condition, |b| pack(b, &forms, values));
        };
        // What is common to all lanes, such as a limit on the iterations, needs no mask.
        let (common, own): (Vec<Value>, Vec<Value>) =
            self.conjuncts(condition).into_iter().partition(|&it| !is_in_branch && self.variations.get(it).is_common);
        for condition in common {
            let active = self.active.clone();
            self.jump_out_unless(condition, |b| {
                let results = select(b, &forms, &active, values, &state[1..]);
                pack(b, &forms, &results)
            });
        }
        if own.is_empty() {
            return;
        }
        let before = self.active.clone();
        let results = select(&mut self.b, &forms, &self.active, values, &state[1..]);
        for condition in own {
            let stays = self.group(condition);
            self.active = self.active_where(&stays);
        }
        for ((remaining, before), &after) in state[0].iter_mut().zip(before).zip(&self.active) {
            *remaining = if is_in_branch {
                let leaving = self.b.binary(BinaryOp::Xor, Base::Bool, before, after);
                self.b.binary(BinaryOp::Xor, Base::Bool, *remaining, leaving)
            } else {
                after
            };
        }
        let goes_on = self.b.any(&state[0]);
        self.b.break_unless(goes_on, |b| pack(b, &forms, &results));
        state.splice(1.., results);
        *self.state() = Some(state);
    }

    /// The conditions that all have to hold for this one to.
    fn conjuncts(&self, condition: Value) -> Vec<Value> {
        match self.job.function.operation(condition) {
            Some((Operation::Binary(BinaryOp::And), &[a, b])) => vec![a, b],
            _ => vec![condition],
        }
    }

    /// Leaves the loop unless a common condition holds. A counter that has passed its test is then known to be below
    /// its bound.
    fn jump_out_unless(&mut self, condition: Value, results: impl FnOnce(&mut Builder) -> Vec<Reg>) {
        let holds = self.group(condition);
        let holds = self.b.any(&holds[..1]);
        self.b.break_unless(holds, results);

        let function = self.job.function;
        let open = self.loops.last().expect("a break stands in a loop");
        if let Some((Operation::Binary(op @ (BinaryOp::Less | BinaryOp::LessEqual)), &[counter, bound])) =
            function.operation(condition)
            && function.ty(counter) == Base::Int
            && open.branches == 0
            && open.parameters.contains(&counter)
            && self.variations.get(counter).is_common
            && let (Some(counter), Some(bound)) =
                (self.group(counter)[0].as_uniform(), self.group(bound)[0].as_uniform())
        {
            let before = self.b.range(counter.base);
            let last = self.b.linear_range(bound).high - i128::from(op == BinaryOp::Less);
            self.b.assume(counter.base, Range { high: last.clamp(before.low, before.high), ..before });
        }
    }
}

/// `accepted` where `condition` holds, and else `rejected`.
fn select(
    b: &mut Builder,
    forms: &[Representation],
    condition: &Group,
    accepted: &[Group],
    rejected: &[Group],
) -> Vec<Group> {
    let group = |(form, (accept, reject)): (&Representation, (&Group, &Group))| {
        (0..condition.len()).map(|part| b.select(form.ty, condition[part], accept[part], reject[part])).collect()
    };
    forms.iter().zip(accepted.iter().zip(rejected)).map(group).collect()
}
