//! Lowers a function of the program to SSA form, with all that it calls inlined.
//!
//! The statements are run symbolically. A frame holds the current value of each component of each variable, so an
//! assignment only changes that table. Where control flow joins, the components that differ become results of the `if`
//! or parameters of the loop.
//!
//! SSA has a break, but no other jump. A `continue`, and a `return` outside loops, therefore set a flag that skips the
//! statements after them. A `return` inside loops breaks out of each in turn.

mod expr;
mod probes;

use cgis_ir as ir;
use cgis_ir::{Arena, Arg, Base, BinaryOp, Branching, FunctionId, Inlining, Param, Place, Stmt, StmtKind, StreamView};

use crate::analysis::TripCount;
use crate::probe::{Breakpoint, Probes, Sites};
use crate::ssa::{Address, Builder, Call, Callee, Loop, Statement, Value, Variable};

/// The most parameters of a function in a shader. A procedure with more components is inlined in spite of its hint.
const MAX_CALL_PARAMETERS: usize = 255;

/// Which probes to place.
#[derive(Clone, Copy, Default)]
pub(crate) struct Instrumentation<'a> {
    pub(crate) probes: Probes,
    /// If there are any, the code only searches for them, and stores nothing.
    pub(crate) breakpoints: &'a [Breakpoint],
}

/// What a parameter is given.
pub(crate) enum Argument {
    /// Its components. They are ignored for an `out` parameter.
    Value(Vec<Value>),
    Stream(StreamView),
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
}

/// One call that is being inlined.
struct Frame<'a> {
    id: FunctionId,
    function: &'a ir::Function,
    /// Whether values are named after its variables. Glue leaves that to the procedure that it calls.
    names_values: bool,
    /// By stream parameter.
    streams: Vec<StreamView>,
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
    fn indices(&self, place: &Place) -> std::ops::Range<usize> {
        let start = self.starts[place.variable.index()];
        let components = self.function.variables[place.variable].ty.words_at(&place.fields);
        start + components.start..start + components.end
    }

    /// The variable that an index of the state belongs to.
    fn variable(&self, index: usize) -> Option<Variable> {
        let after = self.starts.partition_point(|&start| start <= index);
        let variable = after.checked_sub(1).filter(|_| after < self.starts.len())?;
        let component = (index - self.starts[variable]) as u32;
        Some(Variable { function: self.id, id: ir::VariableId::new(variable), component })
    }

    /// The indices in `state` that a loop assigns to, in order.
    fn assigned_by(&self, repeated: &ir::Loop) -> Vec<usize> {
        let mut indices = Vec::new();
        for block in [&repeated.body, &repeated.step] {
            ir::walk(block, &mut |stmt| match &stmt.kind {
                StmtKind::Assign { place, .. } => indices.extend(self.indices(place)),
                StmtKind::Call(call) => indices.extend(call.places().flat_map(|place| self.indices(place))),
                StmtKind::If { .. } | StmtKind::Loop(_) | StmtKind::Store { .. } => {}
                StmtKind::Break | StmtKind::Continue | StmtKind::Return => {}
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
        Self { builder, functions, instrumentation, sites, callers: Vec::new(), probe_condition: None }
    }

    /// Lowers a call, and returns the final components of each `out` and `inout` parameter; the others have none.
    /// Arguments may be left off the end.
    pub(crate) fn call(&mut self, id: FunctionId, mut args: Vec<Argument>) -> Vec<Vec<Value>> {
        let function = &self.functions[id];
        let mut streams = Vec::new();
        let mut inputs: Vec<&mut Value> = Vec::new();
        for (&param, arg) in function.params.iter().zip(&mut args) {
            match arg {
                Argument::Value(components) if function.flow(param).reads() => inputs.extend(components),
                Argument::Value(_) => {}
                Argument::Stream(view) => streams.push(view.clone()),
            }
        }
        // The probes inside a call could not see a condition from outside it.
        if function.inlining != Inlining::Never || inputs.len() > MAX_CALL_PARAMETERS || self.probe_condition.is_some()
        {
            return self.inline(id, args);
        }

        let outer: Vec<Value> = inputs.iter().map(|input| **input).collect();
        self.builder.open_call();
        for input in inputs {
            *input = self.builder.parameter(self.builder.function.ty(*input));
        }
        let mut outputs = self.inline(id, args);
        let body = self.builder.close_block(outputs.concat());
        let results = self.builder.push_call(Call { callee: Callee { function: id, streams }, body }, &outer);
        for (output, result) in outputs.iter_mut().flatten().zip(results) {
            *output = result;
        }
        outputs
    }

    fn inline(&mut self, id: FunctionId, args: Vec<Argument>) -> Vec<Vec<Value>> {
        let function = &self.functions[id];
        let mut state = vec![self.builder.bool(false)];
        let mut starts = vec![state.len()];
        for variable in function.variables.values() {
            state.extend(self.zero(&variable.ty));
            starts.push(state.len());
        }
        let is_glue = self.builder.plan.program.sources.functions.get(id.index()).is_some_and(|source| source.glue);
        let names_values = !is_glue || function.callees.is_empty();
        let mut frame = Frame { id, function, names_values, streams: Vec::new(), starts, state, loops: Vec::new() };
        let mut streams = Vec::new();
        for (&param, arg) in function.params.iter().zip(args) {
            match (param, arg) {
                (Param::Value(variable, flow), Argument::Value(components)) => {
                    if flow.reads() {
                        self.assign(&mut frame, &variable.into(), &components);
                    }
                }
                (Param::Stream(stream), Argument::Stream(view)) => streams.push((stream, view)),
                (Param::Value(..), Argument::Stream(_)) | (Param::Stream(_), Argument::Value(_)) => {
                    unreachable!("the arguments of `{}` fit its parameters", function.name)
                }
            }
        }
        streams.sort_by_key(|(stream, _)| *stream);
        frame.streams = streams.into_iter().map(|(_, view)| view).collect();

        let caller = self.builder.statement;
        let depth = self.callers.len();
        self.callers.extend(caller);
        self.block(&mut frame, &function.body);
        self.callers.truncate(depth);
        self.builder.statement = caller;

        let output = |param: &Param| match *param {
            Param::Value(variable, flow) if flow.writes() => frame.state[frame.indices(&variable.into())].to_vec(),
            Param::Value(..) | Param::Stream(_) => Vec::new(),
        };
        function.params.iter().map(output).collect()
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

    fn assign(&mut self, frame: &mut Frame, place: &Place, components: &[Value]) {
        for (index, &value) in frame.indices(place).zip(components) {
            self.set(frame, index, value);
        }
    }

    /// Lowers statements. Those after one that may skip them go into an `if`, and these `if`s do not nest.
    fn block(&mut self, frame: &mut Frame, block: &[Stmt]) {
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
        let mut sides = [0, 1].map(|side| {
            self.builder.open_block();
            lower_side(self, frame, side);
            let mut after = std::mem::replace(&mut frame.state, before.clone());
            // What a side assigns before it breaks reaches only the loop's results.
            if self.builder.is_unreachable() {
                after[SKIPS + 1..].copy_from_slice(&before[SKIPS + 1..]);
                after[SKIPS] = self.builder.bool(false);
            }
            self.builder.close_block(after)
        });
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
            StmtKind::Assign { place, components: None, value } => {
                let values = self.expr(frame, *value);
                self.assign(frame, place, &values);
            }
            StmtKind::Assign { place, components: Some(mask), value } => {
                let start = frame.indices(place).start;
                for (&component, value) in mask.components().iter().zip(self.expr(frame, *value)) {
                    self.set(frame, start + usize::from(component), value);
                }
            }
            StmtKind::Call(call) => {
                let outputs = self.call_from(frame, frame.function.callees[call.callee], &call.args);
                for (arg, output) in call.args.iter().zip(outputs) {
                    if let Arg::Place(place) = arg {
                        self.assign(frame, place, &output);
                    }
                }
            }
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
            StmtKind::Store { stream, positions, value, combine } => {
                let components = self.expr(frame, *value);
                let coordinates = self.coordinates(frame, positions);
                self.probe_store(frame, *stream, &coordinates);
                if combine.is_none() {
                    self.probe_claim(frame, *stream, &coordinates, &components);
                }
                if self.instrumentation.breakpoints.is_empty() {
                    self.store(&frame.streams[stream.index()], &coordinates, &components, *combine);
                }
            }
        }
    }

    fn store(
        &mut self,
        view: &StreamView,
        coordinates: &[Value],
        mut components: &[Value],
        combine: Option<ir::Combine>,
    ) {
        let layout = &self.builder.plan.layout;
        let always = self.builder.bool(true);
        for slot in layout.slot_ids(view) {
            let (leaf, rest) = components.split_at(layout[slot].ty.width.into());
            self.builder.store(slot, Address::Coordinates, combine, &[&[always], coordinates, leaf].concat());
            components = rest;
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
            let (stays, returns) = (self.builder.not(condition), self.builder.bool(true));
            self.break_unless(frame, stays, returns);
        }
    }

    fn repeat(&mut self, frame: &mut Frame, repeated: &ir::Loop) {
        let statement = self.builder.statement;
        let mut changed = frame.assigned_by(repeated);
        let counter = self.counts_iterations(repeated).then_some(frame.state.len());
        if let Some(counter) = counter {
            frame.state.push(self.builder.constant(Base::Uint, 0));
            changed.push(counter);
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

    fn test(&mut self, frame: &Frame, repeated: &ir::Loop) {
        self.probe_breakpoints(frame);
        let holds = self.expr(frame, repeated.condition)[0];
        let returns = self.builder.bool(false);
        self.break_unless(frame, holds, returns);
    }
}
