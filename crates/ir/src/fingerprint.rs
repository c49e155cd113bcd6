//! Hashes that change exactly when the code or the data layout behind a kernel does.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::mem::discriminant;

use crate::{
    Binding, FoldTarget, Formula, Function, FunctionId, KernelId, Launch, Layout, Program, ScalarView, SizeId,
    SizeRule, Step, StepKind, StreamView, Target, Work,
};

/// Fingerprints of one program's parts. They depend on no span and no id, so they survive edits elsewhere.
pub struct Fingerprints<'a> {
    program: &'a Program,
    layout: Layout,
    functions: Vec<u64>,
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
        Self { program, layout: Layout::new(&program.streams), functions }
    }

    /// A function with all that it calls.
    fn function(&self, function: FunctionId) -> u64 {
        self.functions[function.index()]
    }

    /// A kernel's code, and the names, types and layout of its data.
    pub fn kernel(&self, kernel: KernelId) -> u64 {
        let work = &self.program.kernels[kernel].work;
        hash(|state| {
            discriminant(work).hash(state);
            match work {
                Work::Map(launch) => self.launch(launch, state),
                Work::Fold { elements, combine, target } => {
                    self.launch(elements, state);
                    (self.function(*combine), discriminant(target)).hash(state);
                    match target {
                        FoldTarget::Scalar(view) => self.scalar(view, state),
                        FoldTarget::Blocks(view) | FoldTarget::Prefixes(view) => self.stream(view, state),
                    }
                }
                Work::Product { left, right, result } => {
                    [left, right, result].into_iter().for_each(|&stream| self.stream(&stream.into(), state));
                }
            }
        })
    }

    /// Adds a size's rule, or the name, type and layout of some data.
    pub fn target(&self, target: &Target, state: &mut DefaultHasher) {
        match target {
            Target::Size(size) => self.size(*size, state),
            Target::Scalar(view) => self.scalar(view, state),
            Target::Stream(view) => self.stream(view, state),
        }
    }

    /// CONTROL, with every kernel that it launches.
    pub fn control(&self) -> u64 {
        hash(|state| self.steps(&self.program.control, state))
    }

    fn steps(&self, steps: &[Step], state: &mut DefaultHasher) {
        steps.len().hash(state);
        for step in steps {
            discriminant(&step.kind).hash(state);
            if let StepKind::Launch(kernel) = &step.kind {
                self.kernel(*kernel).hash(state);
            } else if let StepKind::Swap(a, b) = &step.kind {
                self.stream(a, state);
                self.stream(b, state);
            }
            for block in step.kind.blocks() {
                self.steps(block, state);
            }
        }
    }

    fn launch(&self, launch: &Launch, state: &mut DefaultHasher) {
        self.bound(launch.function, &launch.bindings, state);
        launch.domain.iter().for_each(|&size| self.size(size, state));
    }

    /// Adds a formula's code, and what it reads.
    pub fn formula(&self, formula: &Formula, state: &mut DefaultHasher) {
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
        let size = &self.program.sizes[size];
        match &size.rule {
            SizeRule::Fixed(value) => value.hash(state),
            SizeRule::Named => size.name.hash(state),
            SizeRule::Derived(formula) => self.formula(formula, state),
        }
    }

    fn scalar(&self, view: &ScalarView, state: &mut DefaultHasher) {
        (self.program.scalar_name(view), self.program.scalar_type(view)).hash(state);
    }

    /// Adds a stream's name, shape and layout.
    pub fn stream(&self, view: &StreamView, state: &mut DefaultHasher) {
        self.program.stream_name(view).hash(state);
        self.program.streams[view.global].shape.iter().for_each(|&size| self.size(size, state));
        for slot in self.layout.slots(view) {
            let buffer = &self.layout.buffers[slot.buffer];
            (slot.ty, slot.format, slot.plane, &slot.byte_offsets, &buffer.name, buffer.stride_bytes).hash(state);
        }
    }
}
