//! Lowers a function of the program to SSA form, with all that it calls inlined.
//!
//! The statements are run symbolically. A frame holds the current value of each component of each variable, so an
//! assignment only changes that table. Where control flow joins, the components that differ become results of the `if`
//! or parameters of the loop. Only arrays lie in memory instead; see [`storage`].
//!
//! SSA has a break, but no other jump. A `continue`, and a `return` outside loops, therefore set a flag that skips the
//! statements after them. A `return` inside loops breaks out of each in turn.

mod borders;
mod call;
mod expr;
mod log;
mod place;
mod probes;
mod storage;
mod streams;

use cgis_ir as ir;
use cgis_ir::{Arena, Base, BinaryOp, Branching, FunctionId, Name, Place, Stmt, StmtKind, StreamView, VariableId};

pub(crate) use self::call::Argument;
use self::log::Assertions;
use self::storage::Region;
use crate::analysis::TripCount;
use crate::probe::{Breakpoint, Probes, Sites};
use crate::ssa::{Builder, Loop, Statement, Value, Variable};

/// Which probes to place.
#[derive(Clone, Copy, Default)]
pub(crate) struct Instrumentation<'a> {
    pub(crate) probes: Probes,
    /// If there are any, the code only searches for them.
    pub(crate) breakpoints: &'a [Breakpoint],
    /// Whether the code joins the values of a fold.
    pub(crate) is_combine: bool,
}

/// A value of any type.
#[derive(Clone)]
pub(crate) enum Operand {
    Components(Vec<Value>),
    /// One with an array in it, which lies in locals.
    Stored(Region),
}

/// The state of lowering one function.
pub(crate) struct Lowering<'a> {
    pub(crate) builder: Builder<'a>,
    functions: &'a Arena<ir::Function>,
    instrumentation: Instrumentation<'a>,
    sites: &'a mut Sites,
    /// The calls that lead to the current statement.
    callers: Vec<Statement>,
    /// Where probes look, if that is not everywhere that the current block runs.
    probe_condition: Option<Value>,
    /// Whether the code only searches for breakpoints, and so prints nothing, and stores only in place.
    is_search: bool,
    /// The streams that the launch takes in place.
    pub(crate) in_place: Vec<StreamView>,
    assertions: Assertions,
}

/// One call that is being inlined.
struct Frame<'a> {
    id: FunctionId,
    function: &'a ir::Function,
    /// Whether values are named after its variables. A wrapper leaves that to the procedure that it calls.
    names_values: bool,
    /// By stream parameter.
    streams: Vec<StreamView>,
    /// By variable, the locals that it lies in. It then has no components in `state`.
    regions: Vec<Option<Region>>,
    /// By variable, the index of its first component in `state`; and last, the index after them all.
    starts: Vec<usize>,
    /// The flag `SKIPS`, then the components of all variables, then the iterations of the loops that probes count.
    state: Vec<Value>,
    /// The loops around the current statement, as the indices in `state` that each can change.
    loops: Vec<Vec<usize>>,
}

/// The index in a frame's state of the flag that skips the rest of an iteration, or outside loops of the function.
const SKIPS: usize = 0;

impl Frame<'_> {
    /// The indices in `state` that an assignment to `place` may change.
    fn indices(&self, place: &Place) -> std::ops::Range<usize> {
        if self.regions[place.variable.index()].is_some() {
            return 0..0;
        }
        let start = self.starts[place.variable.index()];
        let components = self.function.variables[place.variable].ty.components_at(&place.fixed_path());
        start + components.start..start + components.end
    }

    /// What a variable is now.
    fn value(&self, variable: VariableId) -> Operand {
        match &self.regions[variable.index()] {
            Some(region) => Operand::Stored(region.clone()),
            None => Operand::Components(self.state[self.indices(&variable.into())].to_vec()),
        }
    }

    fn name(&self, variable: VariableId) -> &Name {
        &self.function.variables[variable].name
    }

    /// The variable that an index of the state belongs to.
    fn variable(&self, index: usize) -> Option<Variable> {
        let after = self.starts.partition_point(|&start| start <= index);
        if after == 0 || after == self.starts.len() {
            return None;
        }
        let variable = after - 1;
        let component = (index - self.starts[variable]) as u32;
        Some(Variable { function: self.id, id: VariableId::new(variable), component })
    }

    /// The indices in `state` that a loop assigns to, in order.
    fn assigned_by(&self, repeated: &ir::Loop) -> Vec<usize> {
        let mut indices = Vec::new();
        for block in [&repeated.body, &repeated.step] {
            ir::walk(block, &mut |stmt| {
                indices.extend(stmt.kind.assigned().into_iter().flat_map(|place| self.indices(place)));
            });
        }
        indices.sort_unstable();
        indices.dedup();
        indices
    }
}

impl<'a> Lowering<'a> {
    /// `functions` starts with those of the program, and has the conditions of any breakpoints after them.
    pub(crate) fn new(
        builder: Builder<'a>,
        functions: &'a Arena<ir::Function>,
        instrumentation: Instrumentation<'a>,
        sites: &'a mut Sites,
    ) -> Self {
        Self {
            builder,
            functions,
            instrumentation,
            sites,
            callers: Vec::new(),
            probe_condition: None,
            is_search: !instrumentation.breakpoints.is_empty(),
            in_place: Vec::new(),
            assertions: Assertions::default(),
        }
    }

    /// The components of the value of type `ty` that is all zero.
    fn zero(&mut self, ty: &ir::Type) -> Vec<Value> {
        ty.bases().into_iter().map(|base| self.builder.constant(base, 0)).collect()
    }

    fn set(&mut self, frame: &mut Frame, index: usize, value: Value) {
        frame.state[index] = value;
        if let Some(variable) = frame.variable(index)
            && frame.names_values
        {
            self.builder.name(value, variable);
        }
    }

    fn components_of(&mut self, operand: Operand) -> Vec<Value> {
        match operand {
            Operand::Components(components) => components,
            Operand::Stored(region) => region.read(&mut self.builder),
        }
    }

    /// Lowers statements. Those after one that may skip them go into an `if`, and these `if`s do not nest.
    fn block(&mut self, frame: &mut Frame, block: &[Stmt]) {
        self.return_if_failed(frame);
        let proceeds = self.builder.bool(false);
        let mut rest = block.iter();
        while rest.len() > 0 && self.builder.function.constant(frame.state[SKIPS]) != Some(1) {
            let runs = self.builder.not(frame.state[SKIPS]);
            self.branch(frame, runs, [Branching::Free; 2], |this, frame, side| {
                if side == 1 {
                    frame.state[SKIPS] = this.builder.bool(true);
                    return;
                }
                frame.state[SKIPS] = proceeds;
                for stmt in rest.by_ref() {
                    this.statement(frame, stmt);
                    this.return_if_failed(frame);
                    if this.builder.is_unreachable() {
                        frame.state[SKIPS] = this.builder.bool(true);
                    }
                    if frame.state[SKIPS] != proceeds {
                        break;
                    }
                }
            });
        }
    }

    /// Lowers an `if`. `lower_side` is called with 0 for a condition that holds and with 1 for one that does not.
    fn branch(
        &mut self,
        frame: &mut Frame,
        condition: Value,
        hints: [Branching; 2],
        mut lower_side: impl FnMut(&mut Self, &mut Frame, usize),
    ) {
        if let Some(holds) = self.builder.function.constant(condition) {
            return lower_side(self, frame, usize::from(holds == 0));
        }
        let statement = self.builder.statement;
        let before = frame.state.clone();
        let failed_before = self.assertions.may_have_failed;
        let mut failed_after = false;
        let mut sides = [0, 1].map(|side| {
            self.builder.open_block();
            self.assertions.may_have_failed = failed_before;
            lower_side(self, frame, side);
            failed_after |= self.assertions.may_have_failed;
            let mut after = std::mem::replace(&mut frame.state, before.clone());
            // What a side assigns before it breaks reaches only the loop's results.
            if self.builder.is_unreachable() {
                after[SKIPS + 1..].copy_from_slice(&before[SKIPS + 1..]);
                after[SKIPS] = self.builder.bool(false);
            }
            self.builder.close_block(after)
        });
        self.assertions.may_have_failed = failed_after;
        let is_changed = |&index: &usize| sides.iter().any(|side| side.results[index] != before[index]);
        let changed: Vec<usize> = (0..before.len()).filter(is_changed).collect();
        for side in &mut sides {
            side.results = changed.iter().map(|&index| side.results[index]).collect();
        }
        self.builder.statement = statement;
        for (index, value) in changed.into_iter().zip(self.builder.push_if(condition, sides, hints)) {
            self.set(frame, index, value);
        }
    }

    fn statement(&mut self, frame: &mut Frame, stmt: &Stmt) {
        self.builder.statement = Some((frame.id, stmt.id));
        self.probe_statement(frame);
        let (no, yes) = (self.builder.bool(false), self.builder.bool(true));
        match &stmt.kind {
            StmtKind::Assign { place, components, value } => {
                let value = self.operand(frame, *value);
                let location = self.locate(frame, place);
                self.write(frame, &location, *components, value);
            }
            StmtKind::Call(call) => self.call_statement(frame, call),
            StmtKind::If { condition, accept, reject } => {
                let condition = self.expr(frame, *condition)[0];
                self.probe_branch(condition);
                self.branch(frame, condition, [accept.branching, reject.branching], |this, frame, side| {
                    this.block(frame, &[accept, reject][side].body);
                });
            }
            StmtKind::Loop(repeated) => self.repeat(frame, repeated),
            StmtKind::Break => self.break_unless(frame, no, no),
            StmtKind::Continue => frame.state[SKIPS] = yes,
            StmtKind::Return => self.return_if(frame, yes),
            StmtKind::Store(store) => self.store(frame, store),
            StmtKind::Print(pieces) => self.print(frame, pieces),
            StmtKind::Assert { condition, pieces } => self.assert(frame, *condition, pieces),
        }
    }

    /// Leaves the innermost loop unless `condition` holds. The loop's last result says whether to return after it.
    fn break_unless(&mut self, frame: &Frame, condition: Value, returns: Value) {
        let changed = frame.loops.last().expect("a break stands in a loop");
        let results: Vec<Value> = changed.iter().map(|&index| frame.state[index]).chain([returns]).collect();
        self.builder.break_unless(condition, &results);
    }

    fn return_if(&mut self, frame: &mut Frame, condition: Value) {
        if frame.loops.is_empty() {
            frame.state[SKIPS] = condition;
        } else {
            let stays = self.builder.not(condition);
            let returns = self.builder.bool(true);
            self.break_unless(frame, stays, returns);
        }
    }

    fn repeat(&mut self, frame: &mut Frame, repeated: &ir::Loop) {
        let statement = self.builder.statement;
        let mut changed = frame.assigned_by(repeated);
        let mut counter = None;
        if self.counts_iterations(repeated) {
            counter = Some(frame.state.len());
            changed.push(frame.state.len());
            frame.state.push(self.builder.constant(Base::Uint, 0));
        }
        let initial: Vec<Value> = changed.iter().map(|&index| frame.state[index]).collect();
        let mut types: Vec<Base> = initial.iter().map(|&value| self.builder.function.ty(value)).collect();

        self.builder.open_loop();
        for (&index, &ty) in changed.iter().zip(&types) {
            let parameter = self.builder.parameter(ty);
            self.set(frame, index, parameter);
        }
        frame.loops.push(changed.clone());
        self.iteration(frame, repeated, counter);
        frame.loops.pop();
        let body = self.builder.close_block(changed.iter().map(|&index| frame.state[index]).collect());

        self.builder.statement = statement;
        types.push(Base::Bool);
        let lowered = Loop { body, trip_count: TripCount::Unknown, max_count: repeated.max_count };
        let results = self.builder.push_loop(lowered, &initial, types);
        for (&index, &result) in changed.iter().zip(&results) {
            self.set(frame, index, result);
        }
        if let Some(counter) = counter {
            self.probe_iterations(repeated, frame.state.remove(counter));
        }
        self.return_if(frame, results[changed.len()]);
    }

    /// Lowers a loop's test, body and step, and adds one to the state at `counter`.
    fn iteration(&mut self, frame: &mut Frame, repeated: &ir::Loop, counter: Option<usize>) {
        let statement = self.builder.statement;
        if repeated.test_first {
            self.test(frame, repeated);
        }
        if self.builder.is_unreachable() {
            return;
        }
        if let Some(counter) = counter {
            frame.state[counter] = self.builder.binary_with(BinaryOp::Add, frame.state[counter], 1);
        }
        self.block(frame, &repeated.body);
        frame.state[SKIPS] = self.builder.bool(false);
        if self.builder.is_unreachable() {
            return;
        }
        self.block(frame, &repeated.step);
        if !repeated.test_first {
            self.builder.statement = statement;
            self.test(frame, repeated);
        }
    }

    fn test(&mut self, frame: &mut Frame, repeated: &ir::Loop) {
        self.probe_breakpoints(frame);
        let holds = self.expr(frame, repeated.condition)[0];
        self.return_if_failed(frame);
        let returns = self.builder.bool(false);
        self.break_unless(frame, holds, returns);
    }
}
