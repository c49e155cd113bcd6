//! Compiles kernels: binds their parameters to the data, and says where their results go.

use cgis_ir::{Arena, Base, Binding, Function, FunctionId, KernelId, Launch, Param, StreamView, Work};

use super::code::{Code, Column, Op};
use super::graph::Value;
use super::inline::{Given, Inliner, Stream};
use super::probe::{Sites, Subject, Wanted};
use super::schedule::schedule;
use crate::Breakpoint;
use crate::plan::Plan;

/// A kernel's code, for given sizes.
#[derive(Default)]
pub(super) struct Compiled {
    /// For a fold, its outputs are the words of a position's contribution.
    pub(super) code: Code,
    /// For a map, where each output goes.
    pub(super) sinks: Vec<Sink>,
    /// For a fold, the code that joins two values. Its inputs are the later one's words, then the earlier one's.
    pub(super) combine: Code,
    /// Those of the probes in both.
    pub(super) sites: Sites,
    /// Whether it counts groups of neighbours, which must then lie in neighbouring lanes.
    pub(super) counts: bool,
    /// For a checked fold.
    pub(super) grouping: Option<Grouping>,
}

/// What it takes to try a fold's operation in other groupings.
pub(super) struct Grouping {
    /// As the fold's `combine`, with no probes.
    pub(super) combine: Code,
    /// The type of each word of a value.
    pub(super) bases: Vec<Base>,
    pub(super) site: u32,
}

/// Where a word of a map's results goes.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Sink {
    Element(Column),
    Scalar(usize),
}

/// The columns of a stream.
pub(super) fn columns(plan: &Plan, view: &StreamView) -> Vec<Column> {
    Column::of(&plan.layout, plan.layout.slots(view))
}

pub(super) fn compile(plan: &Plan, kernel: KernelId, sizes: &[u32], wanted: Wanted) -> Compiled {
    let (functions, counts) = (&plan.program.functions, wanted.probes.counts);
    let mut inliner = Inliner::new(functions, wanted, Sites::default());
    match &plan.program.kernels[kernel].work {
        Work::Product { .. } => {
            inliner.sites.number(Subject::Product, Vec::new());
            Compiled { sites: inliner.sites, ..Compiled::default() }
        }
        Work::Fold { elements, combine, .. } => {
            let value = run(&mut inliner, plan, elements, sizes).pop().unwrap_or_default();
            let joining =
                |wanted, sites| compile_combine(Inliner::new(functions, wanted, sites), *combine, value.len() as u32);
            let grouping = wanted.probes.faults.then(|| Grouping {
                combine: joining(Wanted::default(), Sites::default()).0,
                bases: bases(&functions[*combine]),
                site: inliner.sites.number(Subject::Grouping, Vec::new()),
            });
            let (combine, sites) = joining(wanted, inliner.sites);
            Compiled { code: schedule(inliner.graph, &value), sinks: Vec::new(), combine, sites, counts, grouping }
        }
        Work::Map(launch) => {
            let results = run(&mut inliner, plan, launch, sizes);
            let mut outputs: Vec<(Sink, Value)> = Vec::new();
            for ((binding, usage), words) in launch.bindings.iter().zip(&plan.task(kernel).params).zip(results) {
                let sinks: Vec<Sink> = match binding {
                    Binding::Element(view) => columns(plan, view).into_iter().map(Sink::Element).collect(),
                    Binding::Scalar(view) => plan.scalar_words(view).map(Sink::Scalar).collect(),
                    Binding::Size(_) | Binding::Stream(_) => continue,
                };
                let all = sinks.into_iter().zip(words).zip(&usage.written);
                outputs.extend(all.filter(|(_, written)| **written).map(|(output, _)| output));
            }
            let (sinks, values): (Vec<_>, Vec<_>) = outputs.into_iter().unzip();
            Compiled {
                code: schedule(inliner.graph, &values),
                sinks,
                sites: inliner.sites,
                counts,
                ..Compiled::default()
            }
        }
    }
}

/// The code that does only what it takes to tell whether an element reaches a breakpoint, unless none can.
pub(super) fn compile_search(
    plan: &Plan,
    functions: &Arena<Function>,
    kernel: KernelId,
    sizes: &[u32],
    breakpoints: &[Breakpoint],
) -> Option<Code> {
    let launch = plan.program.kernels[kernel].work.launch()?;
    let mut inliner = Inliner::new(functions, Wanted { stops: breakpoints, ..Wanted::default() }, Sites::default());
    run(&mut inliner, plan, launch, sizes);
    (!inliner.sites.list.is_empty()).then(|| schedule(inliner.graph, &[]))
}

/// The type of each word of the values that `combine` joins.
fn bases(combine: &Function) -> Vec<Base> {
    let Some(&Param::Value(later, _)) = combine.params.first() else { return Vec::new() };
    combine.variables[later].ty.bases()
}

/// Writes out a launch, and returns the final words of its function's parameters.
fn run(inliner: &mut Inliner, plan: &Plan, launch: &Launch, sizes: &[u32]) -> Vec<Vec<Value>> {
    let graph = &mut inliner.graph;
    let given = |binding: &Binding| match binding {
        Binding::Size(size) => Given::Words(vec![graph.constant(sizes[size.index()])]),
        Binding::Scalar(view) => {
            Given::Words(plan.scalar_words(view).map(|word| graph.node(Op::Scalar(word as u32), &[])).collect())
        }
        Binding::Element(view) => {
            let load = |column| graph.node(Op::Load { column, offsets: [0; 3], wrap: false }, &[]);
            Given::Words(columns(plan, view).into_iter().map(load).collect())
        }
        Binding::Stream(view) => {
            let extents = cgis_ir::shape::extents(&plan.program.streams[view.global].shape, sizes);
            Given::Stream(Stream { columns: columns(plan, view), extents })
        }
    };
    let args = launch.bindings.iter().map(given).collect();
    inliner.call(launch.function, args)
}

fn compile_combine(mut inliner: Inliner, function: FunctionId, words: u32) -> (Code, Sites) {
    let args = [0, words]
        .map(|first| Given::Words((first..first + words).map(|it| inliner.graph.node(Op::Input(it), &[])).collect()));
    let joined = inliner.call(function, args.into()).pop().unwrap_or_default();
    (schedule(inliner.graph, &joined), inliner.sites)
}
