//! How a kernel runs on a GPU.
//!
//! A kernel's SSA form says what is computed. Its [`Schedule`] says by which threads, in which dispatches and through
//! which bindings. It is plain data: [`Schedule::propose`] makes all choices, from the analyses and the device's
//! limits, and the shader's printer makes none.

mod axis_sums;
mod bins;
mod columns;
mod cooperative;
mod hardware;
mod loop_tiles;
mod loops;
mod map;
mod phases;
mod placement;
mod product;
mod request;
mod rows;
mod shared_loop;
mod sink;
pub mod sort;
mod stencil;
mod transpose;
mod tree;
mod workload;

use std::fmt;

use cgis_ir::{Base, BinaryOp, ScheduleHints, Tunable, UnaryOp};

pub use self::columns::Columns;
pub use self::cooperative::{Cooperative, MAX_PASSES, Pass};
pub use self::loops::{LoopExit, LoopPolicy};
pub use self::map::{Order, Tiling};
pub use self::placement::{Array, Capacity, Cut, Placement, Resource, pool_bytes};
pub use self::product::{ProductTiling, SquareTile, TILE_THREADS, ThinTile, Tile};
pub use self::request::Obstacle;
use self::request::Request;
pub use self::tree::{Level, Tree};
pub use self::workload::Workload;
use crate::analysis::Effects;
use crate::ssa::{Op, Operation};
use crate::{Kernel, Plan, Sequence, Work, positions};

/// The threads of a workgroup, unless there is a reason for fewer.
pub const THREADS: u32 = 256;
/// The threads of a workgroup that every device allows.
pub const PORTABLE_THREADS: u32 = 128;
/// The threads of a [narrow](Schedule::narrow) map. Every device runs so many in lockstep.
const LOCKSTEP_THREADS: u32 = 8;
/// The neighbouring positions that are loaded or stored together. They fill whole words, even in a format.
pub const QUAD: u32 = 4;
/// The least and the most that one instruction of a shader loads or stores.
pub const WORD_BYTES: u32 = 4;
pub const WIDE_BYTES: u32 = 16;

/// The workgroup memory that a cooperative schedule leaves to its shader's guards.
const RESERVED_WORKGROUP_BYTES: u32 = 16;

/// The strategies that rewrite one kernel. The first that applies is taken.
const REWRITES: [fn(&mut Request, &Kernel) -> Option<Cooperative>; 6] = [
    axis_sums::propose,
    bins::propose,
    transpose::propose,
    loop_tiles::propose,
    stencil::propose,
    shared_loop::propose,
];

/// A strategy for sequences: whether one suits it, and then its schedule.
type Merger = (fn(&mut Request, &Sequence) -> bool, fn(&mut Request, &Sequence) -> Option<Cooperative>);
const MERGERS: [Merger; 3] = [
    (stencil::suits, stencil::propose_sequence),
    (rows::suits, rows::propose_sequence),
    (phases::suits, phases::propose_sequence),
];

/// The most instructions and buffers of a kernel that is small enough to be repeated within a thread.
const MAX_SMALL_INSTRUCTIONS: u64 = 320;
const MAX_SMALL_BUFFERS: usize = 12;
/// The most components that it loads and stores at its own position.
const MAX_SMALL_COMPONENTS: u64 = 96;

/// What a schedule depends on besides its kernel.
#[derive(Clone, Copy, Debug)]
pub struct Target {
    /// Whether the driver runs on the CPU. It then compiles slowly, and may cut loops short.
    pub is_software: bool,
    /// Whether long loops draw on a budget, so that they can be stopped.
    pub is_guarded: bool,
    pub capacity: Capacity,
}

impl Capacity {
    /// The threads of a workgroup for the strategies that come in only two sizes.
    fn usual_threads(self) -> u32 {
        if self.threads >= THREADS { THREADS } else { PORTABLE_THREADS }
    }
}

impl Target {
    /// A large GPU, without guards.
    pub const LARGE_GPU: Self = Self { is_software: false, is_guarded: false, capacity: Capacity::AMPLE };
}

/// All choices about how one kernel runs.
#[derive(Clone, Debug)]
pub struct Schedule {
    pub strategy: Strategy,
    /// What its shader touches.
    pub effects: Effects,
    pub placement: Placement,
    pub loops: LoopPolicy,
    /// What one launch dispatches, in order. If only a launch knows the positions, this is for the most that there can
    /// be, and [`Schedule::dispatches_over`] has those of the launch.
    pub dispatches: Vec<Dispatch>,
    /// The size that [`Resource::Partials`] needs for those.
    pub partial_bytes: u64,
    /// Whether the driver should check indices. Where they are in range by construction, that can cost much time.
    pub checks_bounds: bool,
    /// What kept other strategies from it.
    pub obstacles: Vec<Obstacle>,
    /// Whether only a launch knows the positions.
    varies: bool,
}

/// How the work is divided among threads.
#[derive(Clone, Debug)]
pub enum Strategy {
    Map(Tiling),
    Fold(Tree),
    Columns(Columns),
    Product(ProductTiling),
    Cooperative(Cooperative),
}

/// One dispatch of workgroups.
#[derive(Clone, Copy, Debug)]
pub struct Dispatch {
    pub entry: Entry,
    pub workgroups: u32,
    /// For a fold, the level of its tree.
    pub level: Option<Level>,
}

/// The entry points that a shader can have.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Entry {
    Main,
    /// Folds the elements, a chunk at a time.
    Fold,
    /// Folds the results of chunks.
    Merge,
    /// Scans the results of chunks.
    Spread,
    /// Scans the elements.
    Scan,
    /// Counts the digits of a sort's keys.
    Count,
    /// Moves the keys by one digit.
    Scatter,
    /// A later pass of a cooperative schedule, by its number from 0.
    Pass(usize),
}

impl Entry {
    /// That of the pass with this number.
    pub const fn of_pass(number: usize) -> Self {
        if number == 0 { Self::Main } else { Self::Pass(number) }
    }

    /// Its name in a shader.
    pub const fn name(self) -> &'static str {
        match self {
            Self::Main => "main",
            Self::Fold => "fold",
            Self::Merge => "merge",
            Self::Spread => "spread",
            Self::Scan => "scan",
            Self::Count => "count",
            Self::Scatter => "scatter",
            Self::Pass(number) => {
                const NAMES: [&str; MAX_PASSES] = [
                    "pass1", "pass2", "pass3", "pass4", "pass5", "pass6", "pass7", "pass8", "pass9", "pass10",
                    "pass11", "pass12",
                ];
                NAMES[number]
            }
        }
    }
}

impl Schedule {
    /// The schedule that is expected to be the fastest. No stream has more positions than an `int` can number.
    pub fn propose(plan: &Plan, kernel: &Kernel, target: Target) -> Self {
        let mut request = Request::new(plan, target, kernel.hints);
        let is_rewritable = kernel.can_be_rewritten() && !kernel.domain(plan).is_empty();
        for propose in REWRITES.iter().filter(|_| is_rewritable) {
            if let Some(rewritten) = propose(&mut request, kernel)
                && let Some(schedule) =
                    Self::cooperative(&request, rewritten, kernel.effects.clone(), LoopPolicy::propose(kernel, target))
            {
                return schedule;
            }
        }
        Self { obstacles: request.obstacles, ..Self::plain(plan, kernel, target) }
    }

    /// The schedule with the smallest workgroups, each of which takes about as long as one position. It is for a kernel
    /// whose usual workgroups take too long for a watchdog.
    pub fn narrow(plan: &Plan, kernel: &Kernel, target: Target) -> Self {
        let threads = if matches!(kernel.work, Work::Fold(_)) { tree::MIN_THREADS } else { LOCKSTEP_THREADS };
        Self::plain(plan, kernel, Target { capacity: Capacity { threads, ..target.capacity }, ..target })
    }

    /// Whether a sequence is better run as one, and otherwise what kept it from that.
    pub(crate) fn suits(plan: &Plan, sequence: &Sequence, target: Target) -> Result<(), Vec<Obstacle>> {
        let mut request = Request::new(plan, target, sequence.hints());
        if MERGERS.iter().any(|(suits, _)| suits(&mut request, sequence)) { Ok(()) } else { Err(request.obstacles) }
    }

    /// How many of the first of some `iterations` are best run as one, or what keeps them apart.
    pub(crate) fn sweeps(plan: &Plan, iterations: &Sequence, target: Target) -> Result<u32, Vec<Obstacle>> {
        let mut request = Request::new(plan, target, iterations.hints());
        match stencil::sweeps(&mut request, iterations) {
            sweeps @ 2.. => Ok(sweeps),
            _ => Err(request.obstacles),
        }
    }

    /// The schedule that runs a sequence as one, unless its parts are better run by themselves.
    pub(crate) fn of_sequence(plan: &Plan, sequence: &Sequence, target: Target) -> Option<Self> {
        let mut request = Request::new(plan, target, sequence.hints());
        let (_, propose) = MERGERS.iter().find(|(suits, _)| suits(&mut request, sequence))?;
        let merged = propose(&mut request, sequence)?;
        let effects = Effects::of_threads(plan, merged.passes.iter().map(|pass| &pass.function));
        Self::cooperative(&request, merged, effects, LoopPolicy::propose(sequence.parts[0], target))
    }

    /// The schedule around the threads' functions, if the device has room for them.
    fn cooperative(request: &Request, rewritten: Cooperative, mut effects: Effects, loops: LoopPolicy) -> Option<Self> {
        let capacity = request.target.capacity;
        if rewritten.reads_overwritten {
            assert!(!loops.is_guarded, "only an unguarded pass reads old versions");
            effects.read_anywhere();
        }
        let placement = Placement::of_passes(request.plan, &rewritten.passes, &effects, capacity);
        if !rewritten.fits(capacity) || placement.bindings() > capacity.bindings {
            return None;
        }
        let dispatch = |(number, pass): (usize, &Pass)| Dispatch {
            entry: Entry::of_pass(number),
            workgroups: pass.workgroups,
            level: None,
        };
        Some(Self {
            dispatches: rewritten.passes.iter().enumerate().map(dispatch).collect(),
            partial_bytes: u64::from(rewritten.partial_words) * u64::from(WORD_BYTES),
            strategy: Strategy::Cooperative(rewritten),
            effects,
            placement,
            loops,
            checks_bounds: false,
            obstacles: request.obstacles.clone(),
            varies: false,
        })
    }

    /// The schedule that runs a kernel's own functions.
    fn plain(plan: &Plan, kernel: &Kernel, target: Target) -> Self {
        let mut placement = Placement::new(plan, kernel, target.capacity);
        let (strategy, (dispatches, partial_bytes)) = match &kernel.work {
            Work::Map(map) => {
                let domain = &largest_launch(kernel, &map.function.domain);
                let tiling = Tiling::propose(plan, kernel, domain, target);
                if tiling.order == Order::Quads {
                    placement.widen(|array| map::moves_in_quads(domain, array));
                    placement.store_in_quads();
                }
                (Strategy::Map(tiling), single(tiling.workgroups(domain)))
            }
            Work::Fold(fold) => match Columns::propose(plan, kernel, fold, target) {
                Some(columns) => {
                    columns.place(&mut placement);
                    (Strategy::Columns(columns), columns.dispatches(fold))
                }
                None => {
                    let tree = Tree::propose(plan, kernel, fold, target);
                    tree.place(fold, &mut placement);
                    (Strategy::Fold(tree), tree.dispatches(fold, &largest_launch(kernel, &fold.block)))
                }
            },
            Work::Product(product) => {
                let tiling = ProductTiling::propose(product, target);
                tiling.place(product, &mut placement);
                (Strategy::Product(tiling), tiling.dispatches(product))
            }
            Work::Sort(_) => unreachable!("a sort has a schedule of its own"),
        };
        let checks_bounds = !matches!(kernel.work, Work::Product(_));
        Self {
            strategy,
            effects: kernel.effects.clone(),
            placement,
            loops: LoopPolicy::propose(kernel, target),
            dispatches,
            partial_bytes,
            checks_bounds,
            obstacles: Vec::new(),
            varies: kernel.bounds.is_some(),
        }
    }

    /// The dispatches of a launch with these extents, and the size that [`Resource::Partials`] needs for them. The
    /// kernel has [bounds](Kernel::bounds).
    pub fn dispatches_over(&self, kernel: &Kernel, extents: &[u32]) -> (Vec<Dispatch>, u64) {
        match (&kernel.work, &self.strategy) {
            (Work::Map(_), Strategy::Map(tiling)) => single(tiling.workgroups(extents)),
            (Work::Fold(fold), Strategy::Fold(tree)) => tree.dispatches(fold, extents),
            (_, strategy) => unreachable!("{strategy:?} is no schedule for counters"),
        }
    }

    /// Its strategy in plain words.
    pub fn description(&self) -> String {
        match &self.strategy {
            Strategy::Map(tiling) => tiling.to_string(),
            Strategy::Fold(tree) => tree.to_string(),
            Strategy::Columns(columns) => columns.to_string(),
            Strategy::Product(tiling) => tiling.to_string(),
            Strategy::Cooperative(cooperative) => cooperative.description.clone(),
        }
    }

    /// Its values for the tunables that its strategy obeys. A hint that asks for anything else has had no effect.
    pub fn settings(&self) -> ScheduleHints {
        let own = match &self.strategy {
            Strategy::Map(tiling) => tiling.settings(),
            Strategy::Fold(tree) => tree.settings(),
            Strategy::Columns(columns) => columns.settings(),
            Strategy::Product(_) => ScheduleHints::default(),
            Strategy::Cooperative(cooperative) => cooperative.settings,
        };
        let off = Tunable::ALL.into_iter().filter_map(|tunable| Some((tunable, tunable.off()?)));
        own.or(off.fold(ScheduleHints::default(), |all, (tunable, value)| all.with(tunable, value)))
    }

    /// Whether some dispatch runs `entry`.
    pub fn runs(&self, entry: Entry) -> bool {
        self.dispatches.iter().any(|dispatch| dispatch.entry == entry)
    }
}

/// A single dispatch, which keeps no partial results.
fn single(workgroups: u32) -> (Vec<Dispatch>, u64) {
    (vec![Dispatch { entry: Entry::Main, workgroups, level: None }], 0)
}

/// The extents of a kernel's domain or block. If only a launch knows them, this is one row with the most positions.
fn largest_launch(kernel: &Kernel, extents: &[u32]) -> Vec<u32> {
    match kernel.bounds {
        Some(_) => vec![positions::count(extents).min(positions::MAX_POSITIONS) as u32],
        None => extents.to_vec(),
    }
}

/// Whether a kernel is short enough to be repeated within a thread, and harmless to run where there is no element.
fn is_small(plan: &Plan, kernel: &Kernel) -> bool {
    kernel.cost.is_within(MAX_SMALL_INSTRUCTIONS)
        && kernel.effects.buffers.len() <= MAX_SMALL_BUFFERS
        && own_components(plan, kernel) <= MAX_SMALL_COMPONENTS
        && !kernel.any(|op| matches!(op, Op::Store { .. } | Op::Read { .. } | Op::Log { .. }))
        && !kernel.any(|op| matches!(op, Op::Call(_) | Op::ReadLocal(_) | Op::WriteLocal(_)))
        && !has_long_operation(kernel)
}

/// The components of streams that a kernel loads and stores at its own position, which its cost leaves out.
fn own_components(plan: &Plan, kernel: &Kernel) -> u64 {
    let mut components = 0;
    for (slot, used) in kernel.effects.slots() {
        components += u64::from(plan.layout[slot].ty.width) * (u64::from(used.read_own) + u64::from(used.written_all));
    }
    components
}

/// Whether a kernel has an operation on `double`s that takes a shader dozens of instructions.
fn has_long_operation(kernel: &Kernel) -> bool {
    use UnaryOp::{Cos, Exp, Exp2, Ln, Log2, Sin, Tan};
    kernel.work.functions().iter().any(|function| {
        function.any(&function.body, &|instruction| {
            let is_long = matches!(
                instruction.op,
                Op::Pure(
                    Operation::Unary(Sin | Cos | Tan | Exp | Exp2 | Ln | Log2) | Operation::Binary(BinaryOp::Remainder)
                )
            );
            is_long && function.ty(instruction.args[0]) == Base::Double
        })
    })
}

/// The schedule in plain words, a line for its strategy and one for each dispatch.
impl fmt::Display for Schedule {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "schedule: {}", self.description())?;
        for Dispatch { entry, workgroups, .. } in &self.dispatches {
            let limit = if self.varies { "at most " } else { "" };
            writeln!(f, "dispatch {}: {limit}{}", entry.name(), counted(*workgroups, "workgroup"))?;
        }
        Ok(())
    }
}

/// A number with a noun, as in "4 elements".
fn counted(count: u32, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}
