//! The function that makes a group's calls one after the other, with each element in a variable.

use rustc_hash::FxHashSet;

use super::{contains, exposed, launch, uses};
use cgis_ir::{
    Arg, Binding, Call, Expr, ExprKind, Flow, Function, FunctionSource, Id, Kernel, KernelId, Launch, Param, Place,
    Program, ScheduleHints, Span, Stmt, StmtKind, StreamId, StreamView, Variable, VariableId, Work,
};

/// The function being built, with what its parameters stand for.
#[derive(Default)]
struct Joined {
    function: Function,
    bindings: Vec<Binding>,
    /// The variable for each iterated stream or field that is not inside another.
    elements: Vec<(StreamView, VariableId)>,
    /// The variables that a call has set, and that have not been rounded since.
    unrounded: Vec<VariableId>,
    /// By statement, the call that it comes from.
    spans: Vec<Span>,
}

impl Joined {
    /// Declares the elements. Those of a stream that is not `live` are locals.
    fn new(program: &Program, group: &[KernelId], live: &FxHashSet<StreamId>) -> Self {
        let mut joined = Self::default();
        let mut iterated = uses(program, group);
        let needed = exposed(program, group);
        iterated.retain(|used| !used.anywhere);
        iterated.sort_by_key(|used| used.view.fields.len());
        for view in iterated.iter().map(|used| used.view) {
            if joined.elements.iter().any(|(outer, _)| contains(outer, view)) {
                continue;
            }
            let name = program.stream_name(view).into();
            let ty = program.element_type(view).clone();
            let variable = joined.function.variables.push(Variable { name, ty });
            joined.elements.push((view.clone(), variable));
            if live.contains(&view.global) {
                let inside = || iterated.iter().filter(|used| contains(view, used.view));
                let reads = inside().any(|used| used.flow.reads() && needed.contains(&used.view));
                let flow = match (reads, inside().any(|used| used.flow.writes())) {
                    (_, false) => Flow::In,
                    (false, true) => Flow::Out,
                    (true, true) => Flow::InOut,
                };
                joined.function.params.push(Param::Value(variable, flow));
                joined.bindings.push(Binding::Element(view.clone()));
            }
        }
        joined
    }

    /// A parameter like the callee's `param`, for the same data.
    fn pass_on(&mut self, callee: &Function, param: Param, binding: Option<&Binding>) -> Arg {
        self.bindings.extend(binding.cloned());
        match param {
            Param::Stream(stream) => {
                let own = self.function.streams.push(callee.streams[stream].clone());
                self.function.params.push(Param::Stream(own));
                Arg::Stream(own, Vec::new())
            }
            Param::Value(variable, flow) => {
                let own = self.function.variables.push(callee.variables[variable].clone());
                self.function.params.push(Param::Value(own, flow));
                self.argument(own.into(), flow)
            }
        }
    }

    fn argument(&mut self, place: Place, flow: Flow) -> Arg {
        if flow.writes() {
            return Arg::Place(place);
        }
        let mut ty = self.function.variables[place.variable].ty.clone();
        let mut value = self.function.exprs.push(Expr { kind: ExprKind::Variable(place.variable), ty: ty.clone() });
        for field in place.fixed_path() {
            ty = ty.at(&[field]).clone();
            value = self.function.exprs.push(Expr { kind: ExprKind::Field(value, field), ty: ty.clone() });
        }
        Arg::Value(value)
    }

    fn push(&mut self, kind: StmtKind, span: Span) {
        self.function.body.push(Stmt { id: Id::new(self.spans.len()), kind });
        self.spans.push(span);
    }

    /// Before a call, rounds the narrow elements that it reads, as a store between the calls would.
    fn round(&mut self, program: &Program, kernel: KernelId) {
        for used in uses(program, &[kernel]).iter().filter(|used| !used.anywhere) {
            let Some(format) = program.streams[used.view.global].format() else { continue };
            let (_, variable) = *self.elements.iter().find(|(view, _)| view == used.view).expect("it is an element");
            if used.flow.reads() && self.unrounded.contains(&variable) {
                self.unrounded.retain(|&other| other != variable);
                let ty = self.function.variables[variable].ty.clone();
                let old = self.function.exprs.push(Expr { kind: ExprKind::Variable(variable), ty: ty.clone() });
                let value = self.function.exprs.push(Expr { kind: ExprKind::Round(format, old), ty });
                let assignment = StmtKind::Assign { place: variable.into(), components: None, value };
                self.push(assignment, program.kernels[kernel].span);
            }
        }
    }

    /// Adds a call. That of a reduction has one more parameter than bindings, which becomes the last here too.
    fn call(&mut self, program: &Program, launch: &Launch, span: Span) {
        let callee = &program.functions[launch.function];
        let args = callee.params.iter().enumerate().map(|(index, &param)| {
            let binding = launch.bindings.get(index);
            let place = self.elements.iter().find_map(|(outer, variable)| match binding {
                Some(Binding::Element(view)) if contains(outer, view) => {
                    Some(Place::part(*variable, &view.fields[outer.fields.len()..]))
                }
                _ => None,
            });
            match place {
                Some(place) => self.argument(place, callee.flow(param)),
                None => self.pass_on(callee, param, binding),
            }
        });
        let call = Call { args: args.collect(), callee: self.function.callees.push(launch.function) };
        self.unrounded.extend(call.places().map(|place| place.variable));
        self.push(StmtKind::Call(call), span);
    }
}

/// The kernel that does the work of a `group` of `program`. Its function is added to `fused`.
pub(super) fn join(program: &Program, group: &[KernelId], live: &FxHashSet<StreamId>, fused: &mut Program) -> Kernel {
    let call = |kernel| launch(program, kernel).expect("only calls join a group");
    let mut joined = Joined::new(program, group, live);
    for &kernel in group {
        joined.round(program, kernel);
        joined.call(program, call(kernel), program.kernels[kernel].span);
    }
    let kernels: Vec<&Kernel> = group.iter().map(|&kernel| &program.kernels[kernel]).collect();
    let Joined { mut function, bindings, spans: statements, .. } = joined;
    let span = kernels[0].span;
    function.name = kernels.iter().map(|kernel| kernel.name.as_str()).collect::<Vec<_>>().join("+").into();
    let scopes = vec![span; function.variables.len()];
    fused.sources.functions.push(FunctionSource { span, end: span.end, is_wrapper: true, statements, scopes });
    let name = function.name.clone();
    let domain = call(group[group.len() - 1]).domain.clone();
    let elements = Launch { function: fused.functions.push(function), bindings, domain };
    let work = match &kernels[kernels.len() - 1].work {
        Work::Fold { combine, target, .. } => Work::Fold { elements, combine: *combine, target: target.clone() },
        Work::Map(_) => Work::Map(elements),
        Work::Product { .. } | Work::Sort { .. } => unreachable!("only calls join a group"),
    };
    let hints = group.iter().map(|&id| program.kernels[id].hints).fold(ScheduleHints::default(), ScheduleHints::or);
    Kernel { name, reported: true, work, hints, span }
}
