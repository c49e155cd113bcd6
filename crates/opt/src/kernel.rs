//! One kernel in SSA form: its functions, bound to the program's data, and what the analyses found in them.

use cgis_ir::{
    self as ir, Arena, Base, Binding, Direction, FoldTarget, KernelId, Launch, Param, SlotId, StreamView, Vector,
};

use crate::analysis::{self, Cost, Effects, Uniformity};
use crate::lower::{Argument, Instrumentation, Lowering};
use crate::passes::{eliminate_dead_code, optimise};
use crate::positions::{Bound, Positions};
use crate::probe::{Breakpoint, Probes, Site, Sites, Subject};
use crate::ssa::{self, Builder, Definition, Function, Op, Operation, Value};
use crate::{Plan, ScalarSlotId, own_stores};

/// An optimised kernel.
pub struct Kernel {
    pub work: Work,
    /// Those of its counters, if its positions are known only when a launch starts. Its `domain` and its `block` then
    /// only say how large each axis can be, and it is a map without outputs or a fold into a scalar.
    pub bounds: Option<Vec<Bound>>,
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
    Sort(Sort),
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
    /// The extents of the blocks that are each folded by themselves. For a total, that is the whole domain; for a scan,
    /// it is that or one line.
    pub block: Vec<u32>,
    /// The way through the domain, if each position gets the fold of its block up to and including it.
    pub scan: Option<Direction>,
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

/// Orders the elements of 1-D streams by their keys. It is stable, takes −0 for 0, and puts NaN last.
pub struct Sort {
    /// A leaf of single numbers, which may have a format.
    pub keys: SlotId,
    /// All leaves that move, the keys among them.
    pub moved: Vec<SlotId>,
    pub length: u32,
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
            Self::Product(_) | Self::Sort(_) => Vec::new(),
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
        let instrumentation = Instrumentation { probes, ..Instrumentation::default() };
        let work = match &plan.program.kernels[id].work {
            ir::Work::Map(launch) => Work::Map(map(plan, launch, instrumentation, &mut sites)),
            ir::Work::Fold { elements, combine, target } => {
                Work::Fold(Box::new(fold(plan, elements, *combine, target, instrumentation, &mut sites)))
            }
            &ir::Work::Product { left, right, result } => {
                sites.number(Subject::Product, Vec::new());
                Work::Product(product(plan, [left, right, result]))
            }
            ir::Work::Sort { keys, moved } => Work::Sort(sort(plan, keys, moved)),
        };
        let launch = plan.program.kernels[id].work.launch();
        let bounds = launch.and_then(|launch| Positions::of(plan, &launch.domain).bounds);
        let functions = work.functions();
        let cost =
            functions.iter().map(|function| Cost::of_block(function, &function.body)).fold(Cost::ZERO, Cost::then);
        let has_loop = functions.iter().any(|function| function.has_loop(&function.body));
        let diverges = functions.iter().any(|function| Uniformity::of(function).has_divergent_loop(function));
        let mut kernel = Self {
            effects: Effects::of(plan, &work),
            work,
            bounds,
            cost,
            has_loop,
            diverges,
            probes,
            sites: sites.list,
        };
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
            Work::Sort(sort) => vec![sort.length],
        }
    }

    /// The arithmetic operations of one launch, unless they depend on how often a loop runs, or on its `bounds`.
    pub fn operations(&self, plan: &Plan) -> Option<f64> {
        let positions: f64 = self.domain(plan).into_iter().map(f64::from).product();
        match &self.work {
            Work::Map(_) | Work::Fold(_) if self.bounds.is_some() => None,
            Work::Map(_) | Work::Fold(_) => Some(self.cost.operations? * positions),
            Work::Product(product) => Some(2.0 * f64::from(product.terms) * positions),
            Work::Sort(_) => Some(0.0),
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
                format!(
                    "map over {}{target}\n{}",
                    self.spell_extents(&function.domain),
                    ssa::print(plan, function, "element")
                )
            }
            Work::Fold(fold) => format!(
                "{} over {} in blocks of {} into {}, {}\n{}{}",
                match fold.scan {
                    Some(Direction { is_reversed: true, .. }) => "reverse scan",
                    Some(_) => "scan",
                    None => "fold",
                },
                self.spell_extents(&fold.element.domain),
                self.spell_extents(&fold.block),
                names(&fold.outputs),
                if fold.is_commutative { "in any order" } else { "in storage order" },
                ssa::print(plan, &fold.element, "element"),
                ssa::print(plan, &fold.combine, "combine"),
            ),
            Work::Product(Product { left, right, result, rows, terms, columns, .. }) => {
                let [left, right, result] = [left, right, result].map(|&slot| plan.slot_name(slot));
                format!("product of {left} ({rows} by {terms}) and {right} ({terms} by {columns}) into {result}\n")
            }
            Work::Sort(Sort { keys, moved, length }) => {
                let moved: Vec<String> = moved.iter().map(|&slot| plan.slot_name(slot)).collect();
                format!("sort of {} over [{length}] by {}\n", moved.join(", "), plan.slot_name(*keys))
            }
        }
    }

    /// Extents as a list, with `?` for each that only a launch knows.
    fn spell_extents(&self, extents: &[u32]) -> String {
        let spell = |(axis, extent): (usize, &u32)| match self.bounds.as_ref().map(|bounds| bounds[axis]) {
            Some(Bound::Known(bound)) => bound.to_string(),
            Some(Bound::Scalar(_)) => "?".to_owned(),
            None => extent.to_string(),
        };
        format!("[{}]", extents.iter().enumerate().map(spell).collect::<Vec<_>>().join(", "))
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
    let mut builder = Builder::new(plan, Positions::of(plan, &launch.domain).domain);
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
    let function = &functions[launch.function];
    for (binding, &param) in launch.bindings.iter().zip(&function.params) {
        if let (Binding::Stream(view), Param::Stream(stream)) = (binding, param)
            && function.streams[stream].is_in_place
        {
            lowering.in_place.push(view.clone());
        }
    }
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
    if Positions::of(plan, &launch.domain).bounds.is_none() {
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

fn product(plan: &Plan, streams: [ir::StreamId; 3]) -> Product {
    let [left, right, result] =
        streams.map(|stream| plan.layout.slot_ids(&stream.into()).next().expect("a stream has a leaf"));
    let (left_extents, right_extents) = (plan.extents(left), plan.extents(right));
    let is_vector = right_extents.len() == 1;
    let columns = if is_vector { 1 } else { right_extents[0] };
    Product { left, right, result, rows: left_extents[1], terms: left_extents[0], columns, is_vector }
}

fn sort(plan: &Plan, keys: &StreamView, moved: &[StreamView]) -> Sort {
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
    let function = lower_launch(plan, launch, functions, instrumentation, &mut sites).0.finish(Vec::new());
    (!sites.list.is_empty()).then(|| optimise(plan, function))
}
