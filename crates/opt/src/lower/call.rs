//! Passing arguments to a procedure, and inlining it.
//!
//! Arguments are copied in and back. For an array, the callee works on the caller's own locals wherever nobody could
//! tell the difference, so that a stack can be handed to `push` at no cost.

use cgis_ir::{self as ir, Arg, Flow, FunctionId, Inlining, Param, StmtKind, StreamView, VariableId};
use rustc_hash::FxHashSet;

use super::place::Location;
use super::storage::Region;
use super::{Frame, Lowering, Operand};
use crate::ssa::{Call, Callee, Value, Variable};

/// The most parameters of a function in a shader. A procedure with more components is inlined in spite of its hint.
const MAX_CALL_PARAMETERS: u32 = 255;

/// What a parameter is given.
pub(crate) enum Argument {
    /// It is ignored for an `out` parameter.
    Value(Operand),
    /// The caller's own locals, for an `out` or `inout` parameter.
    Reference(Region),
    Stream(StreamView),
    /// For an `out` parameter.
    None,
}

impl Argument {
    pub(crate) fn components(components: Vec<Value>) -> Self {
        Self::Value(Operand::Components(components))
    }
}

/// Whether the body of `function` assigns to any part of `variable`.
fn assigns(function: &ir::Function, variable: VariableId) -> bool {
    let mut found = false;
    ir::walk(&function.body, &mut |stmt| {
        found |= stmt.kind.assigned().iter().any(|place| place.variable == variable);
    });
    found
}

/// Whether the body of `function` has an `assert`.
fn asserts(function: &ir::Function) -> bool {
    let mut found = false;
    ir::walk(&function.body, &mut |stmt| found |= matches!(stmt.kind, StmtKind::Assert { .. }));
    found
}

impl Lowering<'_> {
    /// Lowers a call that is a statement, and copies its results back.
    pub(super) fn call_statement(&mut self, frame: &mut Frame, call: &ir::Call) {
        let callee = frame.function.callees[call.callee];
        let (arguments, locations) = self.arguments(frame, callee, &call.args);
        for (location, output) in locations.into_iter().zip(self.call(callee, arguments)) {
            if let (Some(location), Some(output)) = (location, output) {
                self.write(frame, &location, None, output);
            }
        }
    }

    /// Lowers a call in an expression, and returns the callee's last parameter.
    pub(super) fn call_for_value(&mut self, frame: &Frame, callee: FunctionId, args: &[Arg]) -> Operand {
        let (arguments, _) = self.arguments(frame, callee, args);
        self.call(callee, arguments).pop().flatten().expect("a procedure with a value has an `out` parameter")
    }

    /// Lowers a call, and returns the final components of each `out` and `inout` parameter; the others have none.
    pub(crate) fn call_for_components(&mut self, id: FunctionId, args: Vec<Argument>) -> Vec<Vec<Value>> {
        let outputs = self.call(id, args);
        outputs.into_iter().map(|output| output.map(|it| self.components_of(it)).unwrap_or_default()).collect()
    }

    /// Evaluates arguments. Those that are places come with their locations.
    fn arguments(&mut self, frame: &Frame, callee: FunctionId, args: &[Arg]) -> (Vec<Argument>, Vec<Option<Location>>) {
        let callee = &self.functions[callee];
        let mut arguments = Vec::new();
        let mut locations = Vec::new();
        // By argument, the locals that it reads or writes during the call or after it.
        let mut touched: Vec<Option<Region>> = Vec::new();
        for (arg, &param) in args.iter().zip(&callee.params) {
            let mut location = None;
            let argument = match arg {
                Arg::Value(value) => Argument::Value(self.operand(frame, *value)),
                Arg::Place(place) => {
                    let location = location.insert(self.locate(frame, place));
                    if callee.flow(param).reads() {
                        Argument::Value(self.read(frame, location))
                    } else {
                        Argument::None
                    }
                }
                Arg::Stream(stream, fields) => {
                    let mut view = frame.streams[stream.index()].clone();
                    view.fields.extend(fields);
                    Argument::Stream(view)
                }
            };
            touched.push(match (&location, &argument) {
                (Some(location), _) => self.enclosing_region(frame, location),
                (None, Argument::Value(Operand::Stored(region))) => Some(region.clone()),
                (None, _) => None,
            });
            arguments.push(argument);
            locations.push(location);
        }
        for (number, location) in locations.iter().enumerate() {
            let Some(region) = location.as_ref().and_then(|location| self.region(frame, location)) else { continue };
            if touched.iter().flatten().filter(|other| other.may_overlap(&region)).count() == 1 {
                arguments[number] = Argument::Reference(region);
            }
        }
        (arguments, locations)
    }

    /// Lowers a call, and returns the final value of each `out` and `inout` parameter. Arguments may be left off the
    /// end.
    fn call(&mut self, id: FunctionId, mut args: Vec<Argument>) -> Vec<Option<Operand>> {
        let function = &self.functions[id];
        args.resize_with(function.params.len(), || Argument::None);
        // The code inside a call could not see a condition from outside it.
        let has_condition = self.probe_condition.is_some() || self.assertions.may_have_failed;
        if function.inlining != Inlining::Never || !self.can_stay_a_call(id) || has_condition {
            return self.inline(id, args);
        }

        let mut streams = Vec::new();
        let mut inputs: Vec<&mut Value> = Vec::new();
        for (&param, arg) in function.params.iter().zip(&mut args) {
            match arg {
                Argument::Value(Operand::Components(values)) if function.flow(param).reads() => inputs.extend(values),
                Argument::Value(_) | Argument::Reference(_) | Argument::None => {}
                Argument::Stream(view) => streams.push(view.clone()),
            }
        }
        let outer: Vec<Value> = inputs.iter().map(|input| **input).collect();
        self.builder.open_call();
        for input in inputs {
            *input = self.builder.parameter(self.builder.function.ty(*input));
        }
        let outputs = self.inline(id, args);
        let mut outputs: Vec<_> = outputs.into_iter().map(|output| output.map(|it| self.components_of(it))).collect();
        let body = self.builder.close_block(outputs.iter().flatten().flatten().copied().collect());
        let results = self.builder.push_call(Call { callee: Callee { function: id, streams }, body }, &outer);
        for (output, result) in outputs.iter_mut().flatten().flatten().zip(results) {
            *output = result;
        }
        outputs.into_iter().map(|output| output.map(Operand::Components)).collect()
    }

    /// Whether a hint can keep a procedure from being inlined.
    ///
    /// It cannot if a variable of the procedure, or of one that it calls, has an array in it. A call would have to copy
    /// that, and would keep constant indices from putting it into registers. Nor can it if one of them asserts, since a
    /// failure has to reach the callers.
    fn can_stay_a_call(&self, id: FunctionId) -> bool {
        let function = &self.functions[id];
        let size = |param: &Param| match *param {
            Param::Value(variable, flow) if flow.reads() => function.variables[variable].ty.components(),
            Param::Value(..) | Param::Stream(_) => 0,
        };
        let mut pending = vec![id];
        let mut seen = FxHashSet::default();
        while let Some(reached) = pending.pop().map(|id| &self.functions[id]) {
            if reached.variables.values().iter().any(|variable| variable.ty.has_array()) || asserts(reached) {
                return false;
            }
            pending.extend(reached.callees.values().iter().filter(|&&callee| seen.insert(callee)));
        }
        function.params.iter().map(size).sum::<u32>() <= MAX_CALL_PARAMETERS
    }

    fn inline(&mut self, id: FunctionId, args: Vec<Argument>) -> Vec<Option<Operand>> {
        let mut frame = self.enter(id, args);
        let function = frame.function;
        let caller = self.builder.statement;
        let depth = self.callers.len();
        self.callers.extend(caller);
        let before = self.assertions;
        self.block(&mut frame, &function.body);
        self.assertions.may_have_failed = before.may_have_failed || self.assertions.count > before.count;
        self.callers.truncate(depth);
        self.builder.statement = caller;

        let output = |param: &Param| match *param {
            Param::Value(variable, flow) if flow.writes() => Some(frame.value(variable)),
            Param::Value(..) | Param::Stream(_) => None,
        };
        function.params.iter().map(output).collect()
    }
}

impl<'a> Lowering<'a> {
    /// The frame of a function at its start, with a home and a first value for each variable.
    fn enter(&mut self, id: FunctionId, args: Vec<Argument>) -> Frame<'a> {
        let function = &self.functions[id];
        let mut given: Vec<(Flow, Argument)> = function.variables.ids().map(|_| (Flow::Out, Argument::None)).collect();
        let mut streams = Vec::new();
        for (&param, arg) in function.params.iter().zip(args) {
            match (param, arg) {
                (Param::Stream(stream), Argument::Stream(view)) => streams.push((stream, view)),
                (Param::Stream(_), _) => unreachable!("the arguments of `{}` fit its parameters", function.name),
                (Param::Value(_, Flow::Out), Argument::Value(_)) => {}
                (Param::Value(variable, flow), arg) => given[variable.index()] = (flow, arg),
            }
        }
        streams.sort_by_key(|(stream, _)| *stream);

        let is_wrapper =
            self.builder.plan.program.sources.functions.get(id.index()).is_some_and(|source| source.is_wrapper);
        let mut frame = Frame {
            id,
            function,
            names_values: !is_wrapper || function.callees.is_empty(),
            streams: streams.into_iter().map(|(_, view)| view).collect(),
            regions: Vec::new(),
            starts: vec![1],
            state: vec![self.builder.bool(false)],
            loops: Vec::new(),
        };
        for (variable, (flow, arg)) in function.variables.ids().zip(given) {
            let (region, components) = match self.first_value(&frame, variable, flow, arg) {
                Operand::Stored(region) => (Some(region), Vec::new()),
                Operand::Components(components) => (None, components),
            };
            let start = frame.state.len();
            frame.regions.push(region);
            frame.state.extend(&components);
            frame.starts.push(frame.state.len());
            for (offset, value) in components.into_iter().enumerate() {
                self.set(&mut frame, start + offset, value);
            }
        }
        frame
    }

    /// What a variable is at the start of its function: its components, or the locals that it lies in.
    fn first_value(&mut self, frame: &Frame, variable: VariableId, flow: Flow, arg: Argument) -> Operand {
        let ty = &frame.function.variables[variable].ty;
        let is_only_read = || flow == Flow::In && !assigns(frame.function, variable);
        let (existing, value) = match arg {
            Argument::None if !ty.has_array() => return Operand::Components(self.zero(ty)),
            Argument::Value(value) if !ty.has_array() => return value,
            Argument::Value(value) if is_only_read() && self.can_be_indexed(&value) => return value,
            Argument::Reference(region) if flow.reads() => return Operand::Stored(region),
            Argument::Reference(region) => (Some(region), Some(Operand::Components(self.zero(ty)))),
            Argument::Value(value) => (None, Some(value)),
            // A local starts as zeros, but only once.
            Argument::None => (None, self.builder.is_in_loop().then(|| Operand::Components(self.zero(ty)))),
            Argument::Stream(_) => unreachable!("the arguments of `{}` fit its parameters", frame.function.name),
        };
        let name = frame.names_values.then_some(Variable { function: frame.id, id: variable, component: 0 });
        let region = existing.unwrap_or_else(|| Region::new(&mut self.builder, ty, name));
        if let Some(value) = value {
            let always = self.builder.bool(true);
            self.fill(&region, always, value);
        }
        Operand::Stored(region)
    }

    /// Whether an index into this array costs a single access, since it lies in some memory already.
    fn can_be_indexed(&self, array: &Operand) -> bool {
        match array {
            Operand::Stored(_) => true,
            Operand::Components(components) => components.iter().all(|&value| self.builder.function.is_given(value)),
        }
    }
}
