//! One kernel in SSA form: its functions, bound to the program's data, and what the analyses found in them.

mod build;
mod print;

use cgis_ir::{self as ir, Direction, KernelId, ScheduleHints, SlotId, Vector};

pub(crate) use self::build::search;
use self::build::{fold, map, product, sort};
use crate::analysis::{Cost, Effects, Uniformity};
use crate::lower::Instrumentation;
use crate::positions::{Bound, Positions};
use crate::probe::{Probes, Site, Sites, Subject};
use crate::ssa::{self, Function, Op, Operation};
use crate::{Plan, ScalarSlotId};

/// An optimised kernel.
#[derive(Clone)]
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
    pub hints: ScheduleHints,
    pub probes: Probes,
    /// What its probes tally, by their numbers.
    pub sites: Vec<Site>,
}

/// What a kernel does.
#[derive(Clone)]
pub enum Work {
    Map(Box<Map>),
    Fold(Box<Fold>),
    Product(Product),
    Sort(Sort),
}

/// Runs a function at each position.
#[derive(Clone)]
pub struct Map {
    /// Its results are the components of the outputs, one after the other.
    pub function: Function,
    /// Only those that it changes.
    pub outputs: Vec<Output>,
}

/// Joins one value from each position, in storage order.
#[derive(Clone)]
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
#[derive(Clone)]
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
#[derive(Clone)]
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
        let (work, bounds) = match &plan.program.kernels[id].work {
            ir::Work::Map(launch) => {
                let positions = Positions::of(plan, &launch.domain);
                (Work::Map(Box::new(map(plan, launch, &positions, instrumentation, &mut sites))), positions.bounds)
            }
            ir::Work::Fold { elements, combine, target } => {
                let Positions { domain, bounds } = Positions::of(plan, &elements.domain);
                let fold = fold(plan, elements, domain, *combine, target, instrumentation, &mut sites);
                (Work::Fold(Box::new(fold)), bounds)
            }
            &ir::Work::Product { left, right, result } => {
                sites.number(Subject::Product, Vec::new());
                (Work::Product(product(plan, [left, right, result])), None)
            }
            ir::Work::Sort { keys, moved } => (Work::Sort(sort(plan, keys, moved)), None),
        };
        let analysed = Self::of_work(plan, work, plan.program.kernels[id].hints);
        let mut kernel = Self { bounds, probes, sites: sites.list, ..analysed };
        if probes != Probes::default() {
            // The cost decides how a scan is grouped, and probes must not change how it rounds.
            kernel.cost = Self::new(plan, id, Probes::default()).cost;
        }
        kernel
    }

    /// The kernel that does `work` at known positions, without probes.
    pub(crate) fn of_work(plan: &Plan, work: Work, hints: ScheduleHints) -> Self {
        let functions = work.functions();
        let cost =
            functions.iter().map(|function| Cost::of_block(function, &function.body)).fold(Cost::ZERO, Cost::then);
        let has_loop = functions.iter().any(|function| function.has_loop(&function.body));
        let diverges = functions.iter().any(|function| Uniformity::of(function).has_divergent_loop(function));
        let effects = Effects::of(plan, &work);
        Self {
            work,
            bounds: None,
            effects,
            cost,
            has_loop,
            diverges,
            hints,
            probes: Probes::default(),
            sites: Vec::new(),
        }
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

    /// Whether its code can be copied into the functions of threads, for positions that are known.
    pub(crate) fn can_be_rewritten(&self) -> bool {
        let has_functions = matches!(self.work, Work::Map(_) | Work::Fold(_));
        has_functions
            && self.bounds.is_none()
            && !self.any(|op| matches!(op, Op::Log { .. } | Op::Probe { .. } | Op::Call(_)))
    }

    /// Whether it can be a part of a [`crate::Sequence`].
    pub(crate) fn can_be_merged(&self) -> bool {
        let is_ordered = |op: &Op| matches!(op, Op::Store { combine: Some(_), .. } | Op::Read { .. });
        self.can_be_rewritten() && !self.cost.may_run_long() && !self.any(is_ordered)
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
}

impl Kernel {
    /// This map or fold, with each leaf replaced by what `rename` gives for it.
    pub(crate) fn renamed(&self, plan: &Plan, rename: impl Fn(SlotId) -> SlotId) -> Self {
        let mut kernel = self.clone();
        let (functions, outputs) = match &mut kernel.work {
            Work::Map(map) => (vec![&mut map.function], &mut map.outputs),
            Work::Fold(fold) => (vec![&mut fold.element, &mut fold.combine], &mut fold.outputs),
            Work::Product(_) | Work::Sort(_) => unreachable!("only maps and folds are merged"),
        };
        for function in functions {
            rename_leaves(function, &rename);
        }
        for output in outputs {
            if let Output::Element(slot) = output {
                *slot = rename(*slot);
            }
        }
        kernel.effects = Effects::of(plan, &kernel.work);
        kernel
    }
}

fn rename_leaves(function: &mut Function, rename: impl Fn(SlotId) -> SlotId) {
    for id in function.instructions.ids() {
        if let Op::Pure(Operation::Element(slot) | Operation::Gather { slot, .. } | Operation::Load(slot, _))
        | Op::Store { slot, .. }
        | Op::Read { slot, .. } = &mut function.instructions[id].op
        {
            *slot = rename(*slot);
        }
    }
}
