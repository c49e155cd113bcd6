//! Chooses the shape of the tiles, by trying all on a rough model of a large GPU.
//!
//! More items mean fewer reads of workgroup memory for each result, and larger tiles fewer loads. But both leave fewer
//! threads, and more of them beyond the border, so mid-sized and thin domains get smaller tiles.

use cgis_ir::Tunable;

use super::Candidate;
use super::counting::CountedLoop;
use super::shape::{Shape, Side};
use super::staging::{ByAxes, Reach, Staging};
use crate::analysis::{Axes, Cost, Dependence, extents};
use crate::schedule::hardware::{MULTIPROCESSORS, WARP};
use crate::schedule::{Request, Target, WORD_BYTES};
use crate::ssa::Function;

/// The threads that each multiprocessor runs in a cycle.
const CORES: f64 = 128.0;
/// The time that goes to waiting, as that of so many more threads for each core.
const LATENCY: f64 = 0.7;
/// The cycles of a thread for each word that it fetches, for a barrier, and for each bank cycle of its warp's reads.
const FETCH_CYCLES: f64 = 6.0;
const BARRIER_CYCLES: f64 = 30.0;
const BANK_CYCLES: f64 = 1.5;
/// What a loop loses if it has to wait for its loads.
const WAITING: f64 = 1.15;

const THREADS: [u32; 3] = [256, 128, 64];
const ITEMS: [u32; 5] = [1, 2, 4, 8, 16];
/// With a window, an odd number of runs keeps the threads' reads in different banks.
const WINDOW_ITEMS: [u32; 6] = [1, 2, 4, 8, 12, 20];
/// The most registers of a thread's items that last through a loop, without a hint and with one.
const MAX_REGISTERS: u32 = 88;
const MAX_HINTED_REGISTERS: u32 = 160;
/// The most instructions of a loop's body after unrolling.
const MAX_UNROLLED_INSTRUCTIONS: u32 = 2200;
/// The most iterations of a strip, without a hint and with one.
const MAX_DEPTH: u32 = 256;
const MAX_HINTED_DEPTH: u32 = 4096;
/// The least iterations of a strip that is made shorter so that it can be prefetched.
const MIN_PREFETCHED_DEPTH: u32 = 8;
/// The most words that a thread fetches for a strip that it holds in registers while it computes.
const MAX_PREFETCHED_WORDS: u32 = 20;
/// The workgroup memory that is left for votes and guards, and what aligning an array can take.
const SPARE_BYTES: u32 = 64;
const ALIGNMENT_BYTES: u32 = 32;

/// How long a thread's code may get. A software driver compiles slowly, and so gets less.
struct CodeLimits {
    /// The instructions of all its items, before unrolling.
    instructions: u64,
    /// The iterations that are written out.
    unrolled: u32,
    /// The words that it fetches for a strip.
    fetched_words: u32,
}

impl CodeLimits {
    fn of(target: Target) -> Self {
        if target.is_software {
            Self { instructions: 1200, unrolled: 2, fetched_words: 48 }
        } else {
            Self { instructions: 6000, unrolled: 16, fetched_words: 160 }
        }
    }
}

/// All that is chosen for a kernel.
pub(super) struct Choice<'a> {
    pub(super) shape: Shape<'a>,
    pub(super) candidates: &'a [Candidate<'a>],
    /// One of each for each of those.
    pub(super) stagings: Vec<Staging>,
    pub(super) loops: Vec<Strips>,
}

/// How a loop is cut into strips of iterations, whose loads are staged together.
#[derive(Clone, Copy)]
pub(super) struct Strips {
    /// The iterations of a strip, and how many of them are written out.
    pub(super) depth: u32,
    pub(super) unrolled: u32,
    /// Whether the next strip is loaded while this one is computed.
    pub(super) prefetches: bool,
    /// Whether workgroup memory has room for both, which saves a barrier.
    pub(super) alternates: bool,
}

impl<'a> Choice<'a> {
    /// The choice that misses the fewest hints, and then is likely to be the fastest.
    pub(super) fn best(
        request: &Request,
        function: &'a Function,
        dependence: &Dependence,
        candidates: &'a [Candidate<'a>],
    ) -> Option<Self> {
        let size = Cost::of_block(function, &function.body).size;
        let most_items = if function.used_locals().is_empty() {
            (CodeLimits::of(request.target).instructions / size).max(1) as u32
        } else {
            1
        };
        let best_for = |sides: [Axes; 2]| {
            let stagings: Vec<Staging> =
                candidates.iter().map(|it| Staging::new(function, dependence, &it.counted, sides)).collect();
            let model = Model { request, candidates, stagings: &stagings };
            let shapes = model.shapes(&function.domain, sides).into_iter().filter(|shape| shape.items() <= most_items);
            let (rank, shape, loops) = shapes.filter_map(|shape| model.rank(shape)).min_by_key(|ranked| ranked.0)?;
            Some((rank, Self { shape, candidates, stagings, loops }))
        };
        groupings(&function.domain).filter_map(best_for).min_by_key(|ranked| ranked.0).map(|(_, choice)| choice)
    }

    pub(super) fn has_two_sides(&self) -> bool {
        has_two_sides(&self.stagings)
    }

    /// Whether some loop shares more than so many loads for each that no other position makes.
    pub(super) fn shares_more_than(&self, each: u32) -> bool {
        self.stagings.iter().any(|staging| staging.shared_words > each * staging.own_words)
    }
}

fn has_two_sides(stagings: &[Staging]) -> bool {
    stagings.iter().flat_map(|staging| &staging.tiles).any(|tile| tile.reach == Reach::Side(1))
}

/// The axes that the columns and the rows can have. Stores are coalesced only if x is among the columns.
fn groupings(domain: &[u32]) -> impl Iterator<Item = [Axes; 2]> {
    let sets: Axes = 1 << domain.len();
    let pairs = (1..sets).step_by(2).flat_map(move |columns| (0..sets).map(move |rows| [columns, rows]));
    let spans = |axes: Axes| !extents(domain, axes).contains(&1);
    pairs.filter(move |&[columns, rows]| columns & rows == 0 && spans(rows))
}

/// The sum over a thread's items of something that is known for one position.
fn over_items<T: Copy + Into<f64>>(shape: &Shape, each: &ByAxes<T>) -> f64 {
    (0..).zip(each).map(|(axes, &amount)| f64::from(shape.copies(axes)) * amount.into()).sum()
}

/// The words that a thread fetches for a strip.
fn fetched_words(staging: &Staging, shape: &Shape, depth: u32) -> u32 {
    staging.tiles.iter().map(|tile| tile.entries(shape, depth).div_ceil(shape.threads()) * tile.words(shape)).sum()
}

struct Model<'m, 'r> {
    request: &'m Request<'r>,
    candidates: &'m [Candidate<'m>],
    stagings: &'m [Staging],
}

impl Model<'_, '_> {
    fn shapes<'a>(&self, domain: &'a [u32], [columns, rows]: [Axes; 2]) -> Vec<Shape<'a>> {
        let has_window = self.stagings.iter().any(Staging::has_window);
        let [width, height] = [columns, rows].map(|axes| extents(domain, axes).iter().product());
        let mut shapes = Vec::new();
        for threads in
            THREADS.map(|usual| self.request.threads(1 << usual.min(self.request.target.capacity.threads).ilog2()))
        {
            for down in (0..=if rows == 0 { 0 } else { threads.ilog2() }).map(|power| 1 << power) {
                for &items in if has_window { &WINDOW_ITEMS[..] } else { &ITEMS } {
                    let columns = Side {
                        axes: columns,
                        length: width,
                        threads: threads / down,
                        items,
                        is_consecutive: has_window,
                    };
                    let side =
                        |&items: &u32| Side { axes: rows, length: height, threads: down, items, is_consecutive: false };
                    let choices = if rows == 0 { &ITEMS[..1] } else { &ITEMS };
                    shapes.extend(choices.iter().map(|items| Shape { domain, sides: [columns, side(items)] }));
                }
            }
        }
        shapes
    }

    /// The hints that a shape misses and the cycles that it takes, with its strips, if it is possible.
    fn rank<'a>(&self, shape: Shape<'a>) -> Option<((usize, u64), Shape<'a>, Vec<Strips>)> {
        let per_thread = self.request.hint(Tunable::PerThread);
        let is_hinted = per_thread == Some(shape.items());
        let most_registers = f64::from(if is_hinted { MAX_HINTED_REGISTERS } else { MAX_REGISTERS });
        if shape.items() > 1 && self.stagings.iter().any(|it| over_items(&shape, &it.registers) > most_registers) {
            return None;
        }
        let mut loops = Vec::new();
        let mut cycles = 0.0;
        for (Candidate { counted, weight, .. }, staging) in self.candidates.iter().zip(self.stagings) {
            let strips = self.strips(counted, staging, &shape)?;
            cycles += weight * iteration_cycles(staging, &shape, strips);
            loops.push(strips);
        }
        // Narrow tiles store less than a sector of memory at a time.
        let [columns, _] = shape.sides;
        let stored = if columns.width() >= columns.length { WARP } else { (columns.threads * columns.run()).min(WARP) };
        cycles += f64::from(shape.items()) * FETCH_CYCLES * f64::from(WARP / stored).sqrt();

        let threads = f64::from(shape.workgroups().div_ceil(MULTIPROCESSORS)) * f64::from(shape.threads());
        let tile = if has_two_sides(self.stagings) { columns.width() } else { loops[0].depth };
        let asked = [(per_thread, shape.items()), (self.request.hint(Tunable::Tile), tile)];
        let missed = asked.into_iter().filter(|&(hint, own)| hint.is_some_and(|hint| hint != own)).count();
        Some(((missed, (cycles * (threads / CORES + LATENCY)) as u64), shape, loops))
    }

    fn strips(&self, counted: &CountedLoop, staging: &Staging, shape: &Shape) -> Option<Strips> {
        let target = self.request.target;
        let limits = CodeLimits::of(target);
        let room = target.capacity.workgroup_bytes.saturating_sub(SPARE_BYTES) / self.candidates.len() as u32;
        let bytes = |depth: u32| -> u64 {
            let tiles = staging.tiles.iter();
            let words =
                tiles.map(|tile| (u64::from(tile.length(shape, depth) * tile.words(shape)), tile.arrays.len() as u64));
            words.map(|(words, arrays)| words * u64::from(WORD_BYTES) + arrays * u64::from(ALIGNMENT_BYTES)).sum()
        };
        let fetched = |depth: u32| fetched_words(staging, shape, depth);
        let least = if staging.has_window() { shape.sides[0].run() } else { 1 };
        let fits = |&depth: &u32| {
            depth <= counted.most() && fetched(depth) <= limits.fetched_words && bytes(depth) <= room.into()
        };
        let hinted = if has_two_sides(self.stagings) { None } else { self.request.hint(Tunable::Tile) };
        let depths = (least.ilog2()..=MAX_HINTED_DEPTH.ilog2()).map(|power| 1 << power);
        let possible: Vec<u32> = depths.take_while(fits).collect();

        // The iterations after the last whole strip load for themselves, so they should be few.
        let leaves_little = |depth: u32| counted.iterations % depth <= counted.iterations / 8;
        let mut suitable = possible.iter().copied().rev().filter(|&depth| depth <= MAX_DEPTH && leaves_little(depth));
        let prefetched = suitable.clone().find(|&it| it >= MIN_PREFETCHED_DEPTH && fetched(it) <= MAX_PREFETCHED_WORDS);
        let hinted = hinted.filter(|depth| possible.contains(depth));
        let depth = hinted.or(prefetched).or(suitable.next()).or(possible.first().copied())?;

        let instructions = (over_items(shape, &staging.instructions) as u32).max(1);
        let most = (MAX_UNROLLED_INSTRUCTIONS / instructions).clamp(1, limits.unrolled);
        let prefetches = fetched(depth) <= MAX_PREFETCHED_WORDS;
        Some(Strips {
            depth,
            unrolled: (1 << most.ilog2()).clamp(least, depth),
            prefetches,
            alternates: prefetches && 2 * bytes(depth) <= room.into(),
        })
    }
}

/// The cycles that a thread takes for one iteration of all its items.
fn iteration_cycles(staging: &Staging, shape: &Shape, strips: Strips) -> f64 {
    let across = shape.sides[0].threads.min(WARP);
    let mut cycles = over_items(shape, &staging.cycles);
    let mut fetched = 0;
    for tile in &staging.tiles {
        // How often a thread reads an entry, and how many different ones its warp reads at once.
        let (reads, different) = match tile.reach {
            Reach::Common => (1.0, 1),
            Reach::Side(side) => (f64::from(shape.sides[side].items / tile.run(shape)), [across, WARP / across][side]),
            Reach::Window { .. } => {
                let runs = shape.sides[0].items / tile.run(shape);
                let entries = runs + strips.unrolled / tile.run(shape);
                (f64::from(entries) / f64::from(strips.unrolled), across << runs.trailing_zeros())
            }
        };
        for words in tile.entry_types(shape).map(|ty| ty.bytes() / WORD_BYTES) {
            cycles += reads * (1.0 + BANK_CYCLES * f64::from((different * words).div_ceil(WARP).max(words / 2)));
        }
        fetched += tile.entries(shape, strips.depth) * tile.words(shape);
    }
    cycles +=
        (FETCH_CYCLES * f64::from(fetched) / f64::from(shape.threads()) + BARRIER_CYCLES) / f64::from(strips.depth);
    if strips.prefetches { cycles } else { cycles * WAITING }
}
