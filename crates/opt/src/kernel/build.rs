//! Lowers and optimises each kind of work, with its parameters bound to the program's data.

use cgis_ir::{self as ir, Arena, Base, Binding, Direction, FoldTarget, Launch, StreamView};

use super::{Fold, Map, Output, Product, Sort};
use crate::lower::{Argument, Instrumentation, Lowering};
use crate::passes::{eliminate_dead_code, optimise};
use crate::positions::Positions;
use crate::probe::{Breakpoint, Sites, Subject};
use crate::ssa::{Builder, Definition, Function, Op, Value};
use crate::{Plan, analysis, own_stores};

/// The leaves of the data that a parameter stands for, if it is a value that lies in memory.
fn leaves(plan: &Plan, binding: &Binding) -> Vec<Output> {
    match binding {
        Binding::Element(view) => plan.layout.slot_ids(view).map(Output::Element).collect(),
        Binding::Scalar(view) => plan.scalars.slot_ids(view).map(Output::Scalar).collect(),
        Binding::Size(_) | Binding::Stream(_) => Vec::new(),
    }
}

/// Lowers a launch over `domain`. Returns the builder, and the final components of each parameter that is written.
fn lower_launch<'a>(
    plan: &'a Plan,
    launch: &Launch,
    domain: Vec<u32>,
    functions: &'a Arena<ir::Function>,
    instrumentation: Instrumentation<'a>,
    sites: &'a mut Sites,
) -> (Builder<'a>, Vec<Vec<Value>>) {
    let mut builder = Builder::new(plan, domain);
    let mut args = Vec::new();
    for binding in &launch.bindings {
        args.push(match binding {
            Binding::Size(size) => {
                Argument::components(vec![builder.constant(Base::Int, plan.sizes[size.index()].into())])
            }
            Binding::Stream(view) => Argument::Stream(view.clone()),
            Binding::Element(_) | Binding::Scalar(_) => {
                let leaves = leaves(plan, binding).into_iter();
                Argument::components(leaves.flat_map(|leaf| builder.operation(leaf.read(), &[])).collect())
            }
        });
    }
    let mut lowering = Lowering::new(builder, functions, instrumentation, sites);
    lowering.in_place = launch.in_place(functions);
    let results = lowering.call_for_components(launch.function, args);
    (lowering.builder, results)
}

pub(super) fn map(
    plan: &Plan,
    launch: &Launch,
    positions: &Positions,
    instrumentation: Instrumentation,
    sites: &mut Sites,
) -> Map {
    let (builder, results) =
        lower_launch(plan, launch, positions.domain.clone(), &plan.program.functions, instrumentation, sites);
    let written = launch.bindings.iter().zip(&results).filter(|(_, components)| !components.is_empty());
    let candidates: Vec<Output> = written.flat_map(|(binding, _)| leaves(plan, binding)).collect();
    let mut function = optimise(plan, builder.finish(results.concat()));

    // A leaf that comes out as it went in is neither read nor written.
    let mut results = std::mem::take(&mut function.body.results).into_iter();
    let mut outputs = Vec::new();
    for output in candidates {
        let components: Vec<Value> = results.by_ref().take(output.ty(plan).width.into()).collect();
        if !is_unchanged(&function, output, &components) {
            outputs.push(output);
            function.body.results.extend(components);
        }
    }
    if positions.bounds.is_none() {
        outputs.extend(own_stores::turn_into_results(plan, &mut function));
    }
    eliminate_dead_code(plan, &mut function);
    Map { function, outputs }
}

fn is_unchanged(function: &Function, output: Output, components: &[Value]) -> bool {
    let Definition::Result(id, _) = function.values[components[0]].definition else { return false };
    let instruction = &function.instructions[id];
    matches!(instruction.op, Op::Pure(read) if read == output.read()) && instruction.results[..] == *components
}

pub(super) fn fold(
    plan: &Plan,
    elements: &Launch,
    domain: Vec<u32>,
    combine: ir::FunctionId,
    target: &FoldTarget,
    instrumentation: Instrumentation,
    sites: &mut Sites,
) -> Fold {
    let (builder, results) = lower_launch(plan, elements, domain, &plan.program.functions, instrumentation, sites);
    let element = optimise(plan, builder.finish(results.concat()));
    let types: Vec<Base> = element.body.results.iter().map(|&result| element.ty(result)).collect();
    let regrouping = instrumentation.probes.faults.then(|| {
        let plain = lower_combine(plan, combine, &types, Instrumentation::default(), &mut Sites::default());
        (plain, sites.number(Subject::Grouping, Vec::new()))
    });
    let combine = lower_combine(plan, combine, &types, Instrumentation { is_combine: true, ..instrumentation }, sites);

    let mut block = element.domain.clone();
    let outputs = match target {
        FoldTarget::Scalar(view) => plan.scalars.slot_ids(view).map(Output::Scalar).collect(),
        FoldTarget::Blocks(view) | FoldTarget::Prefixes(view, _) => {
            plan.layout.slot_ids(view).map(Output::Element).collect()
        }
    };
    if let FoldTarget::Blocks(view) = target {
        for (extent, blocks) in block.iter_mut().rev().zip(plan.stream_extents(view).into_iter().rev()) {
            *extent /= blocks;
        }
    }
    let scan = if let FoldTarget::Prefixes(_, direction) = target { Some(*direction) } else { None };
    if let Some(Direction { axis: Some(axis), .. }) = scan {
        block = vec![1; block.len()];
        block[usize::from(axis)] = element.domain[usize::from(axis)];
    }
    Fold { is_commutative: analysis::is_commutative(&combine), element, combine, regrouping, outputs, block, scan }
}

/// The function that joins two values whose components have these types.
fn lower_combine(
    plan: &Plan,
    combine: ir::FunctionId,
    types: &[Base],
    instrumentation: Instrumentation,
    sites: &mut Sites,
) -> Function {
    let mut builder = Builder::new(plan, Vec::new());
    let args = [(); 2].map(|()| Argument::components(types.iter().map(|&ty| builder.parameter(ty)).collect()));
    let mut lowering = Lowering::new(builder, &plan.program.functions, instrumentation, sites);
    let results = lowering.call_for_components(combine, args.into());
    optimise(plan, lowering.builder.finish(results.concat()))
}

pub(super) fn product(plan: &Plan, streams: [ir::StreamId; 3]) -> Product {
    let [left, right, result] =
        streams.map(|stream| plan.layout.slot_ids(&stream.into()).next().expect("a stream has a leaf"));
    let left_extents = plan.extents(left);
    let right_extents = plan.extents(right);
    let is_vector = right_extents.len() == 1;
    let columns = if is_vector { 1 } else { right_extents[0] };
    Product { left, right, result, rows: left_extents[1], terms: left_extents[0], columns, is_vector }
}

pub(super) fn sort(plan: &Plan, keys: &StreamView, moved: &[StreamView]) -> Sort {
    Sort {
        keys: plan.layout.slot_ids(keys).next().expect("a stream has a leaf"),
        moved: moved.iter().flat_map(|view| plan.layout.slot_ids(view)).collect(),
        length: plan.stream_extents(keys)[0],
    }
}

/// See [`Plan::search`].
pub(crate) fn search(
    plan: &Plan,
    launch: &Launch,
    breakpoints: &[Breakpoint],
    functions: &Arena<ir::Function>,
) -> Option<Function> {
    let mut sites = Sites::default();
    let instrumentation = Instrumentation { breakpoints, ..Instrumentation::default() };
    let domain = Positions::of(plan, &launch.domain).domain;
    let function = lower_launch(plan, launch, domain, functions, instrumentation, &mut sites).0.finish(Vec::new());
    (!sites.list.is_empty()).then(|| optimise(plan, function))
}
