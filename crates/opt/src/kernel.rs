//! One kernel in SSA form: its functions, bound to the program's data, and what the analyses found in them.

use cgis_ir::{self as ir, Arena, Base, Binding, FoldTarget, KernelId, Launch, SlotId, Vector, shape};

use crate::analysis::{self, Cost, Effects, Uniformity};
use crate::lower::{Argument, Instrumentation, Lowering};
use crate::passes::{eliminate_dead_code, optimise};
use crate::probe::{Breakpoint, Probes, Site, Sites, Subject};
use crate::ssa::{self, Builder, Definition, Function, Op, Operation, Value};
use crate::{Plan, ScalarSlotId};

/// An optimised kernel.
pub struct Kernel {
    pub work: Work,
    pub effects: Effects,
    /// That of one position, with one join if this is a fold, and without what only probes need.
    pub cost: Cost,
    /// Whether a loop is left after unrolling.
    pub has_loop: bool,
    /// Whether a loop may run longer at one position than at another.
    pub diverges: bool,
    pub probes: Probes,
    /// What its probes tally, by their numbers.
    pub sites: Vec<Site>,
}

/// What a kernel does.
pub enum Work {
    Map(Map),
    Fold(Box<Fold>),
    Product(Product),
}

/// Runs a function at each position.
pub struct Map {
    /// Its results are the components of the outputs, one after the other.
    pub function: Function,
    /// Only those that it changes.
    pub outputs: Vec<Output>,
}

/// Joins one value from each position, in storage order.
pub struct Fold {
    /// Its results are the components of a position's value.
    pub element: Function,
    /// Its parameters are the components of the later value, then those of the earlier one.
    pub combine: Function,
    /// In a checked run: `combine` without probes, to try other groupings, and the site that tallies their differences.
    pub regrouping: Option<(Function, u32)>,
    /// The leaves of a value, with where they go.
    pub outputs: Vec<Output>,
    /// The extents of the blocks that are each folded by themselves. For a total or a scan, that is the whole domain.
    pub block: Vec<u32>,
    /// Whether each position gets the fold up to and including it.
    pub is_scan: bool,
    pub is_commutative: bool,
}

/// `result = left · right`, for matrices of `rows` by `terms` and of `terms` by `columns` floats.
pub struct Product {
    pub left: SlotId,
    pub right: SlotId,
    pub result: SlotId,
    pub rows: u32,
    pub terms: u32,
    pub columns: u32,
    /// Whether `right` and `result` have one dimension.
    pub is_vector: bool,
}

/// A leaf that a kernel writes as a whole.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Output {
    Element(SlotId),
    Scalar(ScalarSlotId),
}

impl Output {
    /// The leaf's type.
    pub fn ty(self, plan: &Plan) -> Vector {
        match self {
            Self::Element(slot) => plan.layout[slot].ty,
            Self::Scalar(slot) => plan.scalars.slots[slot].ty,
        }
    }

    /// The leaf's path as the source spells it.
    pub fn name(self, plan: &Plan) -> String {
        match self {
            Self::Element(slot) => plan.slot_name(slot),
            Self::Scalar(slot) => plan.scalars.slots[slot].name.clone(),
        }
    }

    /// The operation that reads the leaf as it was before the launch.
    fn read(self) -> Operation {
        match self {
            Self::Element(slot) => Operation::Element(slot),
            Self::Scalar(slot) => Operation::Scalar(slot),
        }
    }
}

impl Work {
    /// The functions that run.
    pub fn functions(&self) -> Vec<&Function> {
        match self {
            Self::Map(map) => vec![&map.function],
            Self::Fold(fold) => vec![&fold.element, &fold.combine],
            Self::Product(_) => Vec::new(),
        }
    }
}

impl Fold {
    /// How many blocks lie along each axis of the domain.
    pub fn blocks(&self) -> Vec<u32> {
        self.element.domain.iter().zip(&self.block).map(|(extent, block)| extent / block).collect()
    }
}

impl Kernel {
    pub(crate) fn new(plan: &Plan, id: KernelId, probes: Probes) -> Self {
        let mut sites = Sites::default();
        let instrumentation = Instrumentation { probes, breakpoints: &[] };
        let work = match &plan.program.kernels[id].work {
            ir::Work::Map(launch) => Work::Map(map(plan, launch, instrumentation, &mut sites)),
            ir::Work::Fold { elements, combine, target } => {
                Work::Fold(Box::new(fold(plan, elements, *combine, target, instrumentation, &mut sites)))
            }
            &ir::Work::Product { left, right, result } => {
                sites.number(Subject::Product, Vec::new());
                Work::Product(product(plan, [left, right, result]))
            }
        };
        let functions = work.functions();
        let cost =
            functions.iter().map(|function| Cost::of_block(function, &function.body)).fold(Cost::ZERO, Cost::then);
        let has_loop = functions.iter().any(|function| function.has_loop(&function.body));
        let diverges = functions.iter().any(|function| Uniformity::of(function).has_divergent_loop(function));
        let mut kernel =
            Self { effects: Effects::of(plan, &work), work, cost, has_loop, diverges, probes, sites: sites.list };
        if probes != Probes::default() {
            // The cost decides how a scan is grouped, and probes must not change how it rounds.
            kernel.cost = Self::new(plan, id, Probes::default()).cost;
        }
        kernel
    }

    /// The extents of its positions.
    pub fn domain(&self, plan: &Plan) -> Vec<u32> {
        match &self.work {
            Work::Map(map) => map.function.domain.clone(),
            Work::Fold(fold) => fold.element.domain.clone(),
            Work::Product(product) => plan.extents(product.result),
        }
    }

    /// The arithmetic operations of one launch, unless they depend on how often a loop runs.
    pub fn operations(&self, plan: &Plan) -> Option<f64> {
        let positions: f64 = self.domain(plan).into_iter().map(f64::from).product();
        match &self.work {
            Work::Map(_) | Work::Fold(_) => Some(self.cost.operations? * positions),
            Work::Product(product) => Some(2.0 * f64::from(product.terms) * positions),
        }
    }

    /// Whether any of its instructions passes `test`.
    pub fn any(&self, test: impl Fn(&Op) -> bool) -> bool {
        let functions = self.work.functions();
        functions.iter().any(|function| function.any(&function.body, &|instruction| test(&instruction.op)))
    }

    /// Whether it asks for its position, if only to gather.
    pub fn uses_position(&self) -> bool {
        self.any(|op| matches!(op, Op::Pure(Operation::Position(_) | Operation::Gather { .. })))
    }

    /// The loops of the source that may not end here, or not soon.
    pub fn long_loops(&self) -> Vec<ssa::Statement> {
        let mut loops = Vec::new();
        for function in self.work.functions() {
            function.walk(&function.body, &mut |instruction| {
                if matches!(instruction.op, Op::Loop(_)) && Cost::of_instruction(function, instruction).may_run_long() {
                    loops.extend(instruction.statement);
                }
            });
        }
        loops
    }

    /// Its map, if that runs once and touches no stream.
    pub fn scalar_map(&self) -> Option<&Map> {
        let Work::Map(map) = &self.work else { return None };
        (map.function.domain.is_empty() && self.effects.buffers.is_empty()).then_some(map)
    }

    /// Whether it runs once, on scalars that the host has.
    pub fn stays_on_host(&self, plan: &Plan) -> bool {
        let reads_device = self.effects.scalars_read.iter().any(|&slot| plan.scalars.slots[slot].is_resident);
        self.scalar_map().is_some() && !reads_device
    }

    /// Its functions as text, and where their results go.
    pub fn print(&self, plan: &Plan) -> String {
        let names = |outputs: &[Output]| outputs.iter().map(|output| output.name(plan)).collect::<Vec<_>>().join(", ");
        match &self.work {
            Work::Map(Map { function, outputs }) => {
                let target = if outputs.is_empty() { String::new() } else { format!(" into {}", names(outputs)) };
                format!("map over {:?}{target}\n{}", function.domain, ssa::print(plan, function, "element"))
            }
            Work::Fold(fold) => format!(
                "{} over {:?} in blocks of {:?} into {}, {}\n{}{}",
                if fold.is_scan { "scan" } else { "fold" },
                fold.element.domain,
                fold.block,
                names(&fold.outputs),
                if fold.is_commutative { "in any order" } else { "in storage order" },
                ssa::print(plan, &fold.element, "element"),
                ssa::print(plan, &fold.combine, "combine"),
            ),
            Work::Product(Product { left, right, result, rows, terms, columns, .. }) => {
                let [left, right, result] = [left, right, result].map(|&slot| plan.slot_name(slot));
                format!("product of {left} ({rows} by {terms}) and {right} ({terms} by {columns}) into {result}\n")
            }
        }
    }
}

/// The leaves of the data that a parameter stands for, if it is a value that lies in memory.
fn leaves(plan: &Plan, binding: &Binding) -> Vec<Output> {
    match binding {
        Binding::Element(view) => plan.layout.slot_ids(view).map(Output::Element).collect(),
        Binding::Scalar(view) => plan.scalars.slot_ids(view).map(Output::Scalar).collect(),
        Binding::Size(_) | Binding::Stream(_) => Vec::new(),
    }
}

/// Lowers a launch. Returns the builder, and the final components of each parameter that is written.
fn lower_launch<'a>(
    plan: &'a Plan,
    launch: &Launch,
    functions: &'a Arena<ir::Function>,
    instrumentation: Instrumentation<'a>,
    sites: &'a mut Sites,
) -> (Builder<'a>, Vec<Vec<Value>>) {
    let mut builder = Builder::new(plan, shape::extents(&launch.domain, &plan.sizes));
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
    let results = lowering.call_for_components(launch.function, args);
    (lowering.builder, results)
}

fn map(plan: &Plan, launch: &Launch, instrumentation: Instrumentation, sites: &mut Sites) -> Map {
    let (builder, results) = lower_launch(plan, launch, &plan.program.functions, instrumentation, sites);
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
    eliminate_dead_code(plan, &mut function);
    Map { function, outputs }
}

fn is_unchanged(function: &Function, output: Output, components: &[Value]) -> bool {
    let Definition::Result(id, _) = function.values[components[0]].definition else { return false };
    let instruction = &function.instructions[id];
    matches!(instruction.op, Op::Pure(read) if read == output.read()) && instruction.results[..] == *components
}

fn fold(
    plan: &Plan,
    elements: &Launch,
    combine: ir::FunctionId,
    target: &FoldTarget,
    instrumentation: Instrumentation,
    sites: &mut Sites,
) -> Fold {
    let (builder, results) = lower_launch(plan, elements, &plan.program.functions, instrumentation, sites);
    let element = optimise(plan, builder.finish(results.concat()));
    let types: Vec<Base> = element.body.results.iter().map(|&result| element.ty(result)).collect();
    let regrouping = instrumentation.probes.faults.then(|| {
        let plain = lower_combine(plan, combine, &types, Instrumentation::default(), &mut Sites::default());
        (plain, sites.number(Subject::Grouping, Vec::new()))
    });
    let combine = lower_combine(plan, combine, &types, instrumentation, sites);

    let mut block = element.domain.clone();
    let outputs = match target {
        FoldTarget::Scalar(view) => plan.scalars.slot_ids(view).map(Output::Scalar).collect(),
        FoldTarget::Blocks(view) | FoldTarget::Prefixes(view) => {
            plan.layout.slot_ids(view).map(Output::Element).collect()
        }
    };
    if let FoldTarget::Blocks(view) = target {
        for (extent, blocks) in block.iter_mut().rev().zip(plan.stream_extents(view).into_iter().rev()) {
            *extent /= blocks;
        }
    }
    let is_scan = matches!(target, FoldTarget::Prefixes(_));
    Fold { is_commutative: analysis::is_commutative(&combine), element, combine, regrouping, outputs, block, is_scan }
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

fn product(plan: &Plan, streams: [ir::StreamId; 3]) -> Product {
    let [left, right, result] =
        streams.map(|stream| plan.layout.slot_ids(&stream.into()).next().expect("a stream has a leaf"));
    let (left_extents, right_extents) = (plan.extents(left), plan.extents(right));
    let is_vector = right_extents.len() == 1;
    let columns = if is_vector { 1 } else { right_extents[0] };
    Product { left, right, result, rows: left_extents[1], terms: left_extents[0], columns, is_vector }
}

/// See [`Plan::search`].
pub(crate) fn search(
    plan: &Plan,
    launch: &Launch,
    breakpoints: &[Breakpoint],
    functions: &Arena<ir::Function>,
) -> Option<Function> {
    let mut sites = Sites::default();
    let instrumentation = Instrumentation { probes: Probes::default(), breakpoints };
    let function = lower_launch(plan, launch, functions, instrumentation, &mut sites).0.finish(Vec::new());
    (!sites.list.is_empty()).then(|| optimise(plan, function))
}
