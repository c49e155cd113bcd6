//! Rewrites a program so that some of its kernels also store a value at each position.

use cgis_ir::{
    Access, Arg, Binding, Call, Constant, ExprKind, Flow, Function, FunctionId, Kernel, KernelId, Launch, Packing,
    Param, Program, ScheduleHints, Size, SizeRule, Span, Step, StepId, StepKind, StmtKind, Store, Stream, StreamId,
    StreamParam, Type, Vector, Work,
};
use rustc_hash::FxHashMap;

use super::leading_to;
use super::subject::Tap;
use super::tapping::{Builder, tapped};

/// A program with two more streams.
pub(super) struct Instrumented {
    pub(super) program: Program,
    pub(super) sizes: Vec<u32>,
    pub(super) values: StreamId,
    /// Is 1 at each position that has stored a value.
    pub(super) marks: StreamId,
}

/// An expanded program in which `kernels` store what the taps of type `ty` see, in a stream with these extents.
pub(super) fn instrument(
    original: &Program,
    sizes: &[u32],
    taps: &[Tap],
    ty: &Type,
    extents: &[u32],
    kernels: &[KernelId],
) -> Instrumented {
    let mut program = original.clone();
    let span = original.kernels[kernels[0]].span;
    let taps: Vec<&Tap> = taps.iter().filter(|tap| tap.ty == *ty).collect();
    let mut copies = FxHashMap::default();
    for id in leading_to(original, taps.iter().copied()) {
        let points = taps.iter().filter(|tap| tap.function == id).map(|tap| tap.point).collect();
        let copy = tapped(original, id, points, ty, &copies).add_to(&mut program);
        copies.insert(id, copy);
    }

    let size = |&extent: &u32| Size { name: extent.to_string().into(), rule: SizeRule::Fixed(extent), span };
    let shape: Vec<_> = extents.iter().map(|extent| program.sizes.push(size(extent))).collect();
    let [values, marks] = [("captured", ty.clone()), ("reached", Vector::INT.into())].map(|(name, element)| {
        let name = name.into();
        let shape = shape.clone();
        program.streams.push(Stream { name, element, shape, access: Access::Hidden, packing: Packing::Free, span })
    });
    for &id in kernels {
        let kernel = &original.kernels[id];
        let launch = kernel.work.launch().expect("a kernel with positions has a launch");
        let function = entry(original, launch, copies[&launch.function], ty).add_to(&mut program);
        let streams = [values, marks].map(|stream| Binding::Stream(stream.into()));
        let bindings = launch.bindings.iter().cloned().chain(streams).collect();
        let work = Work::Map(Launch { function, bindings, domain: launch.domain.clone() });
        let storing = Kernel { work, hints: ScheduleHints::default(), ..kernel.clone() };
        if let Work::Map(_) = kernel.work {
            program.kernels[id] = storing;
        } else {
            // A fold cannot store, so a map computes its elements once more.
            let storing = program.kernels.push(Kernel { reported: false, ..storing });
            launch_before(&mut program, id, storing, kernel.span);
        }
    }
    Instrumented { program, sizes: [sizes, extents].concat(), values, marks }
}

/// A function for the bindings of `launch` and the two streams. It calls the tapped `copy`, and stores what that saw.
fn entry(program: &Program, launch: &Launch, copy: FunctionId, ty: &Type) -> Builder {
    let inner = &program.functions[launch.function];
    let mut builder = Builder::copy_of(program, launch.function);
    let (name, variables, streams) = (inner.name.clone(), inner.variables.clone(), inner.streams.clone());
    let params = inner.params[..launch.bindings.len()].to_vec();
    builder.function = Function { name, params, variables, streams, ..Function::default() };
    let (value, reached) = (builder.variable("captured", ty.clone()), builder.variable("reached", Vector::BOOL.into()));

    let mut args = Vec::new();
    for &param in &inner.params {
        args.push(match param {
            Param::Value(variable, Flow::In) => Arg::Value(builder.read(variable)),
            Param::Value(variable, Flow::Out | Flow::InOut) => Arg::Place(variable.into()),
            Param::Stream(stream) => Arg::Stream(stream, Vec::new()),
        });
    }
    args.extend([value, reached].map(|variable| Arg::Place(variable.into())));
    let callee = builder.function.callees.push(copy);
    let call = builder.statement(StmtKind::Call(Call { callee, args }));

    let dimensions = launch.domain.dimensions() as u8;
    let mut stores = Vec::new();
    for (name, value) in [("captured", builder.read(value)), ("reached", builder.constant(Constant::int(1)))] {
        let name = name.into();
        let element = builder.function.exprs[value].ty.clone();
        let param = StreamParam { name, element, dimensions, flow: Flow::Out, border: None, is_in_place: false };
        let stream = builder.function.streams.push(param);
        builder.function.params.push(Param::Stream(stream));
        let positions =
            (0..dimensions).map(|axis| builder.expr(ExprKind::Position(axis), Vector::INT.into())).collect();
        let store = Store { stream, positions, path: Vec::new(), components: None, value, combine: None };
        stores.push(builder.statement(StmtKind::Store(store)));
    }
    let condition = builder.read(reached);
    builder.function.body = vec![call, builder.choice(condition, stores, Vec::new())];
    builder
}

/// Puts a launch of `added` before that of `kernel`.
fn launch_before(program: &mut Program, kernel: KernelId, added: KernelId, span: Span) {
    fn insert(steps: &mut Vec<Step>, kernel: KernelId, added: &Step) {
        steps.iter_mut().flat_map(|step| step.kind.blocks_mut()).for_each(|block| insert(block, kernel, added));
        if let Some(index) = steps.iter().position(|step| step.kind == StepKind::Launch(kernel)) {
            steps.insert(index, added.clone());
        }
    }
    let last = program.all_steps().iter().map(|step| step.id.index()).max().expect("a step launches the kernel");
    let step = Step { id: StepId::new(last + 1), span, kind: StepKind::Launch(added) };
    insert(&mut program.control, kernel, &step);
    for id in program.expansions.ids() {
        insert(&mut program.expansions[id].body, kernel, &step);
    }
}
