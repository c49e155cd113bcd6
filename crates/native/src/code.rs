//! Compiles the functions of a kernel.

use cgis_ir::{BufferId, shape};
use cgis_opt::analysis::TripCount;
use cgis_opt::probe::Probes;
use cgis_opt::ssa::Op;
use cgis_opt::{Destinations, Fold, Kernel, Map, Plan};

use crate::allocate::allocate;
use crate::executable::Executable;
use crate::frame::{FrameLayout, Pointer};
use crate::isa::InstructionSet;
use crate::lower::{Job, Joins, Role, lower};
use crate::schedule::{LaunchProperties, MAX_EXTENT, Schedule, weight};

/// The most cells of a buffer. A gather numbers them with `int`s.
const MAX_CELLS: u64 = i32::MAX as u64;
/// The most instructions of a kernel. The allocation of registers can take time and memory with their square.
const MAX_INSTRUCTIONS: u64 = 20_000;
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
    pub(crate) frame: FrameLayout,
    /// The lanes of a register, and those that stand for positions.
    pub(crate) vector_lanes: usize,
    pub(crate) lanes: usize,
    /// As in the schedule.
    pub(crate) extents: [u32; 3],
    pub(crate) is_flattened: bool,
    /// Whether it joins neighbours in one row.
    pub(crate) joins_neighbours: bool,
    /// The neighbours that give one result.
    pub(crate) neighbours: usize,
    /// The words of each buffer that it touches, and the bytes of the scalars.
    pub(crate) buffer_words: Vec<(BufferId, usize)>,
    pub(crate) scalar_bytes: usize,
    group: usize,
    tile: Option<[u32; 3]>,
    cycles: Option<f64>,
}

/// The machine code of a fold.
pub struct FoldCode {
    /// It gives the values of the positions.
    pub values: Code,
    /// It gives what the lowest levels of the tree make of those. It comes with the levels that it joins.
    pub subtrees: Option<(Code, Subtrees)>,
    /// It joins the values in two rows.
    pub join_of_rows: Code,
    /// It joins each value with an even number in a row and the one after it.
    pub join_of_neighbours: Code,
}

/// The subtrees that a fold starts with.
#[derive(Clone, Copy)]
pub struct Subtrees {
    /// The positions from one of their values to the next.
    pub step: u32,
    /// The levels that each has at the least.
    pub levels: u32,
}

/// Whether a kernel can have machine code. One with probes, a huge stream or huge code cannot.
fn is_supported(plan: &Plan, kernel: &Kernel) -> bool {
    let fits = |extents: &[u32]| extents.iter().all(|&extent| extent <= MAX_EXTENT);
    let is_small = |buffer: BufferId| {
        let cell_bytes = plan.layout.slots_in(buffer).map(|slot| slot.encoding().bytes().min(size_of::<u32>())).min();
        let buffer = &plan.layout.buffers[buffer];
        let cells = buffer.bytes(&plan.sizes) / cell_bytes.expect("a buffer has a leaf") as u64;
        cells <= MAX_CELLS && fits(&shape::extents(&buffer.shape, &plan.sizes))
    };
    kernel.probes == Probes::default()
        && kernel.cost.size <= MAX_INSTRUCTIONS
        && kernel.effects.buffers.iter().all(|used| is_small(used.buffer))
        && (kernel.bounds.is_some() || fits(&kernel.domain(plan)))
}

impl FoldCode {
    /// There is none where [`Code::of_map`] would have none.
    pub fn new(plan: &Plan, kernel: &Kernel, fold: &Fold, subtrees: Subtrees, options: Options) -> Option<Self> {
        if !is_supported(plan, kernel) {
            return None;
        }
        let isa = options.set.0;
        let destinations = &Destinations::default();
        let has_fixed_extents = kernel.bounds.is_none();
        let launch = LaunchProperties {
            has_fixed_extents,
            is_any_order: false,
            can_repeat_rows: false,
            destinations,
            records_commute: true,
        };
        let job = |function, role| Job { plan, function, role, destinations, counts: options.counts };
        let values = &fold.element;
        let joins = Schedule::choose(isa, &fold.combine, &[MAX_JOINS], &launch);
        let in_registers = Schedule::for_subtrees(isa, fold, &launch, subtrees).and_then(|schedule| {
            let role =
                Role::Subtrees(Joins { combine: &fold.combine, variations: &joins.variations, step: subtrees.step });
            Some((Code::new(job(values, role), &schedule)?, Subtrees { levels: schedule.across.ilog2(), ..subtrees }))
        });
        Some(Self {
            values: Code::new(job(values, Role::Values), &Schedule::choose(isa, values, &values.domain, &launch))?,
            subtrees: in_registers,
            join_of_rows: Code::new(job(&fold.combine, Role::JoinRows), &joins)?,
            join_of_neighbours: Code::new(job(&fold.combine, Role::JoinNeighbours), &joins)?,
        })
    }
}

impl Code {
    /// There is none for a kernel with probes, a huge stream or huge code, or if the system refuses executable memory.
    pub fn of_map(
        plan: &Plan,
        kernel: &Kernel,
        map: &Map,
        destinations: &Destinations,
        options: Options,
    ) -> Option<Self> {
        if !is_supported(plan, kernel) || destinations.overlap() {
            return None;
        }
        let function = &map.function;
        let has_effects = function.any(&function.body, &|it| matches!(it.op, Op::Store { .. } | Op::Log { .. }));
        let launch = LaunchProperties {
            has_fixed_extents: kernel.bounds.is_none(),
            is_any_order: destinations.recorded.is_empty(),
            can_repeat_rows: !has_effects && !options.counts,
            destinations,
            records_commute: destinations.recorded.iter().all(|destination| destination.is_commutative(plan)),
        };
        let job = Job { plan, function, role: Role::Map(&map.outputs), destinations, counts: options.counts };
        Self::new(job, &Schedule::choose(options.set.0, function, &function.domain, &launch))
    }

    fn new(job: Job, schedule: &Schedule) -> Option<Self> {
        let Job { plan, function, .. } = job;
        let mut lowered = lower(job, schedule);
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
            neighbours: if matches!(job.role, Role::Subtrees(Joins { step: 1, .. })) {
                schedule.across as usize
            } else {
                1
            },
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

    /// The positions in one vector.
    pub fn lanes(&self) -> usize {
        self.lanes
    }

    /// The extents of the tiles that it is best run on, if those are not whole rows.
    pub fn tile(&self) -> Option<[u32; 3]> {
        self.tile
    }

    /// About the cycles that a position takes, unless that depends much on the data.
    pub fn cycles(&self) -> Option<f64> {
        self.cycles
    }
}
