//! Compiles the functions of a kernel.

use cgis_ir::BufferId;
use cgis_opt::analysis::TripCount;
use cgis_opt::ssa::{Function, Op};
use cgis_opt::{Destinations, Fold, Kernel, Map, Plan};

use crate::allocate::allocate;
use crate::executable::Executable;
use crate::frame::{Layout, Pointer};
use crate::isa::InstructionSet;
use crate::lower::{Job, Role, lower};
use crate::schedule::{Freedom, MAX_EXTENT, Schedule, weight};

/// The most cells of a buffer. A gather numbers them with `int`s.
const MAX_CELLS: u64 = i32::MAX as u64;
/// The most values that one call joins.
const MAX_JOINS: u32 = MAX_EXTENT / 2;
/// A higher bound on a loop says little of how often it runs.
const MAX_LIKELY_ITERATIONS: u32 = 256;
/// The instructions that a processor finishes in a cycle.
const INSTRUCTIONS_PER_CYCLE: f64 = 2.0;

/// How to compile.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Options {
    pub set: InstructionSet,
    /// Whether the code counts its arithmetic operations, as [`cgis_opt::analysis::arithmetic`] defines them.
    pub counts: bool,
}

/// The machine code of one function, for one run's sizes.
pub struct Code {
    pub(crate) executable: Executable,
    pub(crate) frame: Layout,
    /// The lanes of a register, and those that stand for positions.
    pub(crate) vector_lanes: usize,
    pub(crate) lanes: usize,
    /// As in the schedule.
    pub(crate) extents: [u32; 3],
    pub(crate) is_flattened: bool,
    /// Whether it joins neighbours in one row.
    pub(crate) joins_neighbours: bool,
    /// The words of each buffer that it touches, and the bytes of the scalars.
    pub(crate) buffer_words: Vec<(BufferId, usize)>,
    pub(crate) scalar_bytes: usize,
    group: usize,
    tile: Option<[u32; 2]>,
    cycles: Option<f64>,
}

impl Code {
    /// That of a map. There is none for a kernel with probes or with a huge stream, or without executable memory.
    pub fn map(plan: &Plan, kernel: &Kernel, map: &Map, destinations: &Destinations, options: Options) -> Option<Self> {
        let function = &map.function;
        let has_effects = function.any(&function.body, &|it| matches!(it.op, Op::Store { .. } | Op::Log { .. }));
        let freedom = Freedom {
            has_fixed_extents: kernel.bounds.is_none(),
            is_any_order: destinations.recorded.is_empty(),
            can_repeat_rows: !has_effects && !options.counts,
            destinations,
        };
        let job = Job { plan, function, role: Role::Map(&map.outputs), destinations, counts: options.counts };
        if destinations.overlap() { None } else { Self::new(kernel, job, &function.domain, &freedom, options) }
    }

    /// That which gives the values of a fold's positions.
    pub fn values(plan: &Plan, kernel: &Kernel, fold: &Fold, options: Options) -> Option<Self> {
        Self::of_fold(plan, kernel, (&fold.element, Role::Values), &fold.element.domain, options)
    }

    /// That which joins the values in two rows.
    pub fn join_of_rows(plan: &Plan, kernel: &Kernel, fold: &Fold, options: Options) -> Option<Self> {
        Self::of_fold(plan, kernel, (&fold.combine, Role::JoinRows), &[MAX_JOINS], options)
    }

    /// That which joins each value with an even number in a row and the one after it.
    pub fn join_of_neighbours(plan: &Plan, kernel: &Kernel, fold: &Fold, options: Options) -> Option<Self> {
        Self::of_fold(plan, kernel, (&fold.combine, Role::JoinNeighbours), &[MAX_JOINS], options)
    }

    fn of_fold(
        plan: &Plan,
        kernel: &Kernel,
        (function, role): (&Function, Role),
        domain: &[u32],
        options: Options,
    ) -> Option<Self> {
        let destinations = &Destinations::default();
        let freedom = Freedom {
            has_fixed_extents: kernel.bounds.is_none(),
            is_any_order: false,
            can_repeat_rows: false,
            destinations,
        };
        Self::new(kernel, Job { plan, function, role, destinations, counts: options.counts }, domain, &freedom, options)
    }

    fn new(kernel: &Kernel, job: Job, domain: &[u32], freedom: &Freedom, options: Options) -> Option<Self> {
        let Job { plan, function, .. } = job;
        let cells = |buffer: BufferId| {
            let cell_bytes =
                plan.layout.tenants(buffer).map(|slot| slot.encoding().bytes().min(size_of::<u32>())).min();
            plan.layout.buffers[buffer].bytes(&plan.sizes) / cell_bytes.expect("a buffer has a leaf") as u64
        };
        let is_too_large = |buffer: BufferId| {
            let extents = cgis_ir::shape::extents(&plan.layout.buffers[buffer].shape, &plan.sizes);
            cells(buffer) > MAX_CELLS || extents.iter().any(|&extent| extent > MAX_EXTENT)
        };
        if kernel.effects.buffers.iter().any(|used| is_too_large(used.buffer))
            || kernel.bounds.is_none() && domain.iter().any(|&extent| extent > MAX_EXTENT)
            || kernel.probes != cgis_opt::probe::Probes::default()
        {
            return None;
        }
        let schedule = Schedule::choose(options.set.0, function, domain, freedom);
        let mut lowered = lower(job, &schedule);
        let locations = allocate(&mut lowered);
        let executable = Executable::new(&mut lowered, &locations)?;

        let words = |&(pointer, _): &(Pointer, _)| match pointer {
            Pointer::Old(buffer) | Pointer::New(buffer) => Some((
                buffer,
                plan.layout.buffers[buffer].bytes(&plan.sizes).div_ceil(size_of::<u32>() as u64) as usize,
            )),
            Pointer::Scalars | Pointer::Result(_) | Pointer::Earlier(_) | Pointer::Later(_) => None,
        };
        let iterations = |count: TripCount| match count {
            TripCount::Exactly(count) | TripCount::AtMost(count @ ..=MAX_LIKELY_ITERATIONS) => count.into(),
            TripCount::AtMost(_) | TripCount::Unknown => u64::MAX,
        };
        let instructions =
            weight(function, &function.body, &iterations).saturating_add(function.body.results.len() as u64 + 1);
        Some(Self {
            executable,
            vector_lanes: schedule.isa.lanes(),
            lanes: schedule.lanes,
            extents: schedule.extents,
            is_flattened: schedule.is_flattened,
            joins_neighbours: matches!(job.role, Role::JoinNeighbours),
            buffer_words: lowered.frame.pointers.iter().filter_map(words).collect(),
            scalar_bytes: plan.scalars.bytes,
            frame: lowered.frame,
            group: schedule.across as usize * schedule.lanes,
            tile: schedule.tile,
            cycles: (instructions < u64::MAX)
                .then(|| instructions as f64 / INSTRUCTIONS_PER_CYCLE / schedule.lanes as f64),
        })
    }

    /// Whether it can run a launch with these extents.
    pub fn can_run(&self, extents: [u32; 3]) -> bool {
        self.is_flattened || extents.into_iter().zip(self.extents).all(|(extent, most)| extent <= most)
    }

    /// Whether it runs row by row. Otherwise all positions are one row to it.
    pub fn has_rows(&self) -> bool {
        !self.is_flattened
    }

    /// The neighbours along x that it runs together. It is fastest on ranges that start at multiples of this.
    pub fn group(&self) -> usize {
        self.group
    }

    /// The columns and rows of the areas that it is best run on, if those are not whole rows.
    pub fn tile(&self) -> Option<[u32; 2]> {
        self.tile
    }

    /// About the cycles that a position takes, unless that depends much on the data.
    pub fn cycles(&self) -> Option<f64> {
        self.cycles
    }
}
