//! Passing arguments to a procedure, and inlining it.
//!
//! Arguments are copied in and back. For an array, the callee works on the caller's own locals wherever nobody could
//! tell the difference, so that a stack can be handed to `push` at no cost.

use cgis_ir::{self as ir, Arg, Flow, FunctionId, Inlining, Param, StmtKind, StreamView, VariableId};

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
    ir::walk(&function.body, &mut |stmt| match &stmt.kind {
        StmtKind::Assign { place, .. } => found |= place.variable == variable,
        StmtKind::Call(call) => found |= call.places().any(|place| place.variable == variable),
        StmtKind::If { .. } | StmtKind::Loop(_) | StmtKind::Store { .. } => {}
        StmtKind::Break | StmtKind::Continue | StmtKind::Return => {}
    });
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
        let (mut arguments, mut locations) = (Vec::new(), Vec::new());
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
                (Some(location), _) => self.surroundings(frame, location),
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

    /// Lowers a call, and returns the final value of each `out` and `inout` parameter. Arguments may be left off the end.
    fn call(&mut self, id: FunctionId, mut args: Vec<Argument>) -> Vec<Option<Operand>> {
        let function = &self.functions[id];
        args.resize_with(function.params.len(), || Argument::None);
        let size = |param: &Param| match *param {
            Param::Value(variable, _) => function.variables[variable].ty.components(),
            Param::Stream(_) => 0,
        };
        let is_too_large = function.params.iter().map(size).sum::<u32>() > MAX_CALL_PARAMETERS;
        // The probes inside a call could not see a condition from outside it.
        if function.inlining != Inlining::Never || is_too_large || self.probe_condition.is_some() {
            return self.inline(id, args);
        }

        let mut streams = Vec::new();
        let mut inputs: Vec<Option<Vec<Value>>> = Vec::new();
        for (&param, arg) in function.params.iter().zip(&mut args) {
            inputs.push(match std::mem::replace(arg, Argument::None) {
                Argument::Stream(view) => {
                    streams.push(view.clone());
                    *arg = Argument::Stream(view);
                    None
                }
                Argument::Value(value) if function.flow(param).reads() => Some(self.components_of(value)),
                Argument::Reference(region) if function.flow(param).reads() => Some(region.read(&mut self.builder)),
                Argument::Value(_) | Argument::Reference(_) | Argument::None => None,
            });
        }
        self.builder.open_call();
        for (arg, input) in args.iter_mut().zip(&inputs) {
            if let Some(input) = input {
                let parameter = |&outer: &Value| self.builder.parameter(self.builder.function.ty(outer));
                *arg = Argument::components(input.iter().map(parameter).collect());
            }
        }
        let outputs = self.inline(id, args);
        let outputs: Vec<_> = outputs.into_iter().map(|output| output.map(|it| self.components_of(it))).collect();
        let body = self.builder.close_block(outputs.iter().flatten().flatten().copied().collect());
        let outer: Vec<Value> = inputs.into_iter().flatten().flatten().collect();
        let callee = Callee { function: id, streams };
        let mut results = self.builder.push_call(Call { callee, body }, &outer).into_iter();
        let mut outside = |inside: Vec<Value>| Operand::Components(results.by_ref().take(inside.len()).collect());
        outputs.into_iter().map(|output| output.map(&mut outside)).collect()
    }

    fn inline(&mut self, id: FunctionId, args: Vec<Argument>) -> Vec<Option<Operand>> {
        let mut frame = self.enter(id, args);
        let function = frame.function;
        let caller = self.builder.statement;
        let depth = self.callers.len();
        self.callers.extend(caller);
        self.block(&mut frame, &function.body);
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

        let is_glue = self.builder.plan.program.sources.functions.get(id.index()).is_some_and(|source| source.glue);
        let mut frame = Frame {
            id,
            function,
            names_values: !is_glue || function.callees.is_empty(),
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
            Argument::None => (None, self.builder.may_repeat().then(|| Operand::Components(self.zero(ty)))),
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
