//! Reductions and scans, as trees that join neighbours.
//!
//! Each level of a tree joins the values in pairs, and hands an odd one at the end up as it is. So storage order is
//! kept, and the shape follows from the sizes alone. A piece of 2ⁿ values that starts at a multiple of 2ⁿ is a subtree,
//! whatever n is. A long fold can therefore be cut into such pieces as suits the threads and the caches, with the same
//! bits: one *pass* leaves the fold of each piece in a [`List`], and the next pass folds that list.
//!
//! The kernel's code is only ever asked to evaluate a range of positions, or to join two lists ([`machines`]). Machine
//! code may also join the lowest levels as it evaluates. A thread does all that in its [`arena`], on a *chunk* of
//! values that fits the first-level cache.

mod arena;
mod blocks;
mod grouping;
mod machines;
mod scan;
mod shuffles;
mod tree;
mod worker;

use cgis_native::{Code, Subtrees};
use cgis_opt::Kernel;
use cgis_opt::probe::Probes;

use self::arena::Size;
use self::blocks::Blocks;
use self::scan::{Direction, Scan};
use self::tree::Lines;
use self::worker::{List, Source, Target, Worker};
use super::kernel::Compiled;
use super::memory::LINE_WORDS;
use super::parallel;
use super::shared::{Shared, Stopped};
use super::tile::{LANES, Order, WIDTH};

/// The words of a chunk. Two or three such lists fit the first-level cache.
const CHUNK_WORDS: usize = 1 << 12;

/// The positions that one instruction of a processor handles in about a cycle.
const VECTOR: u64 = 16;

/// What it takes to move a position's value about, counted in instructions.
const MOVES: u64 = 4;

/// The cycles between two looks at the clock.
const POLL_CYCLES: u64 = 100_000;

/// The cycles beside which the upper levels of a job's tree cost little.
const JOB_CYCLES: u64 = 16_384;

/// The jobs for each thread, so that others can help one that is late.
const JOBS_EACH: usize = 4;

/// The jobs for each thread if positions may take very different times.
const UNEVEN_JOBS_EACH: usize = 64;

/// The threads that a launch with probes is cut for. It is fixed, because what they sample depends on the cuts.
const PROBED_THREADS: usize = 16;

type Outcome<T> = Result<T, Stopped>;

/// One fold of one launch.
pub(super) struct Fold<'a> {
    compiled: &'a Compiled,
    /// A map that has to run at each position before that is evaluated.
    producer: Option<&'a Code>,
    shared: &'a Shared<'a>,
    order: Order,
    /// Those for each position, unless it may never end.
    instructions: Option<u64>,
    is_probed: bool,
    /// The values of a chunk, which is a power of two.
    chunk: usize,
}

/// How the work of a pass is shared out.
#[derive(Clone, Copy)]
struct Partition {
    threads: usize,
    /// About the values that one job should take.
    job: usize,
}

impl<'a> Fold<'a> {
    pub(super) fn new(
        kernel: &Kernel,
        compiled: &'a Compiled,
        producer: Option<(&Kernel, &'a Code)>,
        shared: &'a Shared<'a>,
        order: Order,
    ) -> Self {
        let of_producer = producer.map_or(Some(0), |(map, _)| map.cost.instructions);
        Self {
            compiled,
            producer: producer.map(|(_, code)| code),
            shared,
            order,
            instructions: kernel
                .cost
                .instructions
                .zip(of_producer)
                .map(|(own, of_producer)| own.saturating_add(of_producer)),
            is_probed: kernel.probes != Probes::default(),
            chunk: (CHUNK_WORDS / compiled.sinks.len().next_power_of_two()).max(LANES),
        }
    }

    /// The words of the fold of all positions.
    pub(super) fn total(&self) -> Outcome<Vec<u32>> {
        self.shared.poll()?;
        let total = self.list(1);
        Blocks::new(self.order.extents, self.order.extents).fold(self, Source::Positions, Target::List(&total))?;
        Ok(total.into_words())
    }

    /// Stores the fold of each block of these sizes, which divide the extents.
    pub(super) fn blocks(&self, block: [usize; 3]) -> Outcome<()> {
        self.shared.poll()?;
        Blocks::new(self.order.extents, block).fold(self, Source::Positions, Target::Columns(&self.compiled.columns()))
    }

    /// Stores the fold up to each position of each line along an axis. Without an axis, all positions are one line.
    pub(super) fn scan(&self, cgis_ir::Direction { axis, is_reversed }: cgis_ir::Direction) -> Outcome<()> {
        self.shared.poll()?;
        let lines = Lines::along(self.order.extents, axis.map(usize::from));
        let direction = if is_reversed { Direction::Backward } else { Direction::Forward };
        Scan::new(self, Source::Positions, lines, direction).run(Target::Columns(&self.compiled.columns()))
    }

    /// The words that stand for one value. In a checked run, the last is the number of its first position.
    fn words(&self) -> usize {
        self.compiled.sinks.len() + usize::from(self.compiled.grouping.is_some())
    }

    /// A list of so many values, for a pass to fill.
    fn list(&self, len: usize) -> List {
        List::new(self.words(), len)
    }

    /// About the cycles for each `VECTOR` values of `source`, unless they may never end.
    fn cycles(&self, source: Source) -> Option<u64> {
        match source {
            Source::Positions => self.instructions.map(|instructions| instructions.saturating_add(MOVES)),
            Source::List(_) => Some(VECTOR * self.words() as u64),
        }
    }

    /// The positions that are evaluated between two looks at the clock.
    fn poll_interval(&self) -> usize {
        let positions = self.cycles(Source::Positions).map_or(0, |cycles| POLL_CYCLES * VECTOR / cycles);
        (positions as usize).next_multiple_of(LANES).max(LANES)
    }

    /// How to share out a pass over `len` values, each of which takes so many cycles for a `VECTOR`.
    fn partition(&self, len: usize, cycles: Option<u64>) -> Partition {
        let threads = parallel::threads_for(cycles.map(|cycles| cycles.saturating_mul(len as u64) / VECTOR));
        let share = len.div_ceil(if self.is_probed { PROBED_THREADS } else { threads });
        let job = match cycles {
            _ if self.is_probed => share.max(self.chunk),
            _ if threads == 1 => len,
            Some(cycles) => (share / JOBS_EACH).max(share.min((JOB_CYCLES * VECTOR / cycles) as usize)),
            None => share / UNEVEN_JOBS_EACH,
        };
        Partition { threads, job: job.max(WIDTH) }
    }

    /// Does so many jobs, in arenas of this size.
    fn jobs(
        &self,
        threads: usize,
        size: Size,
        count: usize,
        job: impl Fn(&mut Worker, usize) -> Outcome<()> + Sync,
    ) -> Outcome<()> {
        parallel::spread(threads, count, || Worker::new(self, size), job)
    }
}

/// The subtrees that a fold's code may join by itself. A scan has none, since it needs all values. Nor has a fold whose
/// positions only a launch knows.
pub(super) fn subtrees(kernel: &Kernel, fold: &cgis_opt::Fold) -> Subtrees {
    if fold.scan.is_some() || kernel.bounds.is_some() {
        return Subtrees { step: 1, levels: 0 };
    }
    Blocks::new(Order::new(&fold.element.domain).extents, Order::new(&fold.block).extents).subtrees()
}

/// The greatest power of two that is at most `number`.
fn power_of_two_within(number: usize) -> usize {
    1 << number.ilog2()
}

/// The width of strips that are about alike, at most `limit` wide, and cover `width`.
fn strip_width(width: usize, limit: usize) -> usize {
    width.div_ceil(width.div_ceil(limit)).next_multiple_of(LINE_WORDS).min(limit).min(width)
}
