//! Hashes that change exactly when the code or the data layout behind a kernel does.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::mem::discriminant;

use crate::steps::step_calls;
use crate::{
    Arena, Binding, Domain, FoldTarget, Formula, Function, FunctionId, Kernel, KernelId, Launch, Layout, Program,
    Scalar, ScalarView, Size, SizeId, SizeRule, Step, StepKind, StepProcedureId, Stream, StreamView, Target, Work,
};

/// Fingerprints of one program's parts. They depend on no span and no id, so they survive edits elsewhere.
pub struct Fingerprints<'a> {
    program: &'a Program,
    own: Scope<'a>,
    /// By procedure of steps.
    procedures: Vec<Scope<'a>>,
    functions: Vec<u64>,
}

/// What the steps of CONTROL, or of one procedure, can name.
struct Scope<'a> {
    sizes: &'a Arena<Size>,
    scalars: &'a Arena<Scalar>,
    streams: &'a Arena<Stream>,
    kernels: &'a Arena<Kernel>,
    layout: Layout,
}

/// Hashes the parts of one scope.
struct Parts<'a> {
    all: &'a Fingerprints<'a>,
    scope: &'a Scope<'a>,
}

fn hash(feed: impl FnOnce(&mut DefaultHasher)) -> u64 {
    let mut state = DefaultHasher::new();
    feed(&mut state);
    state.finish()
}

impl<'a> Fingerprints<'a> {
    /// Hashes the functions of `program`.
    pub fn new(program: &'a Program) -> Self {
        let mut functions: Vec<u64> = Vec::new();
        for function in program.functions.values() {
            let Function { name, params, variables, streams, exprs, body, callees, inlining } = function;
            let callees: Vec<u64> = callees.values().iter().map(|callee| functions[callee.index()]).collect();
            functions
                .push(hash(|state| (name, params, variables, streams, exprs, body, callees, inlining).hash(state)));
        }
        let scope =
            |sizes, scalars, streams, kernels| Scope { sizes, scalars, streams, kernels, layout: Layout::new(streams) };
        let procedures = program.procedures.values().iter();
        Self {
            program,
            own: scope(&program.sizes, &program.scalars, &program.streams, &program.kernels),
            procedures: procedures.map(|it| scope(&it.sizes, &it.scalars, &it.streams, &it.kernels)).collect(),
            functions,
        }
    }

    fn own(&self) -> Parts<'_> {
        Parts { all: self, scope: &self.own }
    }

    fn parts_of(&self, procedure: StepProcedureId) -> Parts<'_> {
        Parts { all: self, scope: &self.procedures[procedure.index()] }
    }

    /// A kernel's code and hints, and the names, types and layout of its data.
    pub fn kernel(&self, kernel: KernelId) -> u64 {
        self.own().kernel(kernel)
    }

    /// CONTROL, with every kernel that it launches.
    pub fn control(&self) -> u64 {
        hash(|state| {
            self.own().steps(&self.program.control, state);
            self.add_procedures(called(&self.program.control).collect(), state);
        })
    }

    /// A procedure of steps, with all that it calls.
    pub fn procedure(&self, procedure: StepProcedureId) -> u64 {
        hash(|state| self.add_procedures(vec![procedure], state))
    }

    /// Adds some procedures of steps and those that they reach, each once.
    fn add_procedures(&self, mut pending: Vec<StepProcedureId>, state: &mut DefaultHasher) {
        let mut seen = vec![false; self.procedures.len()];
        while let Some(id) = pending.pop() {
            if !std::mem::replace(&mut seen[id.index()], true) {
                let body = &self.program.procedures[id].body;
                self.parts_of(id).steps(body, state);
                pending.extend(called(body));
            }
        }
    }

    /// Adds a size's rule, or the name, type and layout of some data.
    pub fn target(&self, target: &Target, state: &mut DefaultHasher) {
        match target {
            Target::Size(size) => self.own().size(*size, state),
            Target::Scalar(view) => self.own().scalar(view, state),
            Target::Stream(view) => self.stream(view, state),
        }
    }

    /// Adds a formula's code, and what it reads.
    pub fn formula(&self, formula: &Formula, state: &mut DefaultHasher) {
        self.own().formula(formula, state);
    }

    /// Adds a stream's name, shape and layout.
    pub fn stream(&self, view: &StreamView, state: &mut DefaultHasher) {
        self.own().stream(view, state);
    }
}

/// The procedures that `steps` call.
fn called(steps: &[Step]) -> impl Iterator<Item = StepProcedureId> {
    step_calls(steps).map(|(_, call)| call.procedure)
}

impl Parts<'_> {
    /// A function with all that it calls.
    fn function(&self, function: FunctionId) -> u64 {
        self.all.functions[function.index()]
    }

    fn kernel(&self, kernel: KernelId) -> u64 {
        let Kernel { work, hints, .. } = &self.scope.kernels[kernel];
        hash(|state| {
            (discriminant(work), hints).hash(state);
            match work {
                Work::Map(launch) => self.launch(launch, state),
                Work::Fold { elements, combine, target } => {
                    self.launch(elements, state);
                    (self.function(*combine), discriminant(target)).hash(state);
                    match target {
                        FoldTarget::Scalar(view) => self.scalar(view, state),
                        FoldTarget::Blocks(view) => self.stream(view, state),
                        FoldTarget::Prefixes(view, direction) => {
                            self.stream(view, state);
                            direction.hash(state);
                        }
                    }
                }
                Work::Product { left, right, result } => {
                    [left, right, result].into_iter().for_each(|&stream| self.stream(&stream.into(), state));
                }
                Work::Sort { keys, moved } => std::iter::once(keys).chain(moved).for_each(|it| self.stream(it, state)),
            }
        })
    }

    fn steps(&self, steps: &[Step], state: &mut DefaultHasher) {
        steps.len().hash(state);
        for step in steps {
            discriminant(&step.kind).hash(state);
            match &step.kind {
                StepKind::Launch(kernel) => self.kernel(*kernel).hash(state),
                StepKind::Swap(a, b) => [a, b].into_iter().for_each(|view| self.stream(view, state)),
                StepKind::Clear(stream) => self.stream(&(*stream).into(), state),
                StepKind::Call(call) => {
                    self.all.program.procedures[call.procedure].name.hash(state);
                    call.streams.iter().for_each(|view| self.stream(view, state));
                }
                StepKind::Enter(expansion) => self.all.program.expansions[*expansion].name.hash(state),
                StepKind::Choose(choice) => self.formula(&choice.condition, state),
                StepKind::Show | StepKind::If { .. } | StepKind::Loop { .. } | StepKind::BreakUnless(_) => {}
                StepKind::Break | StepKind::Continue | StepKind::Return => {}
                StepKind::Require(_) | StepKind::Refuse(_) => {}
            }
            for block in step.kind.blocks() {
                self.steps(block, state);
            }
        }
    }

    fn launch(&self, launch: &Launch, state: &mut DefaultHasher) {
        self.bound(launch.function, &launch.bindings, state);
        (discriminant(&launch.domain), launch.domain.dimensions()).hash(state);
        match &launch.domain {
            Domain::Shape(shape) => shape.iter().for_each(|&size| self.size(size, state)),
            Domain::Counters(counters) => {
                counters.iter().flat_map(|counter| &counter.of_sizes).for_each(|bound| self.formula(bound, state));
            }
        }
    }

    fn formula(&self, formula: &Formula, state: &mut DefaultHasher) {
        self.bound(formula.function, &formula.bindings, state);
    }

    fn bound(&self, function: FunctionId, bindings: &[Binding], state: &mut DefaultHasher) {
        self.function(function).hash(state);
        for binding in bindings {
            discriminant(binding).hash(state);
            match binding {
                Binding::Element(view) | Binding::Stream(view) => self.stream(view, state),
                Binding::Scalar(view) => self.scalar(view, state),
                Binding::Size(size) => self.size(*size, state),
            }
        }
    }

    fn size(&self, size: SizeId, state: &mut DefaultHasher) {
        let size = &self.scope.sizes[size];
        match &size.rule {
            SizeRule::Fixed(value) => value.hash(state),
            SizeRule::Named => size.name.hash(state),
            SizeRule::Derived(formula) => self.formula(formula, state),
        }
    }

    fn scalar(&self, view: &ScalarView, state: &mut DefaultHasher) {
        let Scalar { name, ty, .. } = &self.scope.scalars[view.global];
        (ty.path_name(name, &view.fields), ty.at(&view.fields)).hash(state);
    }

    fn stream(&self, view: &StreamView, state: &mut DefaultHasher) {
        let Stream { name, element, shape, .. } = &self.scope.streams[view.global];
        let layout = &self.scope.layout;
        element.path_name(name, &view.fields).hash(state);
        shape.iter().for_each(|&size| self.size(size, state));
        for slot in layout.slots(view) {
            let buffer = &layout.buffers[slot.buffer];
            (slot.ty, slot.format, slot.plane, &slot.byte_offsets, &buffer.name, buffer.stride_bytes).hash(state);
        }
    }
}
