//! Spreads a map's machine code over the cores, in ranges of positions or in tiles.

use std::ops::Range;

use cgis_native::{Area, Code, Rows};
use cgis_opt::Kernel;

use super::Thread;
use crate::cpu::kernel::Compiled;
use crate::cpu::map::{Partition, Worker, run_jobs};
use crate::cpu::parallel::{spread, threads_for};
use crate::cpu::scatter::{Scatter, guessed_instructions};
use crate::cpu::shared::{Shared, Stopped};
use crate::cpu::tile::Order;

/// The cycles of a job: enough to be worth taking from another thread, and few enough to look at the clock often.
const LEAST_JOB_CYCLES: f64 = 16_000.0;
const MOST_JOB_CYCLES: f64 = 200_000.0;
/// The jobs for each thread, so that others can help one that is late.
const JOBS_EACH: f64 = 8.0;
/// The same if positions may take very different times, and the most positions of such a job.
const UNEVEN_JOBS_EACH: usize = 64;
const MOST_UNEVEN_POSITIONS: usize = 2048;
/// About the instructions of a position that vector code runs in a cycle.
const INSTRUCTIONS_PER_CYCLE: u64 = 8;

/// Runs a map, and returns the components of scalars that it sets.
pub(in crate::cpu) fn run(
    kernel: &Kernel,
    compiled: &Compiled,
    code: &Code,
    shared: &Shared,
    order: Order,
) -> Result<Vec<(usize, u32)>, Stopped> {
    let (positions, extents) = (order.len(), order.launch_extents());
    let threads = threads_for(code.cycles().map(|each| (each * positions as f64) as u64));
    let thread = || Thread::new(code, shared, extents);
    if let Some(tile) = code.tile() {
        return run_tiles(threads, extents, tile, thread).map(|()| Vec::new());
    }
    let job_size = match code.cycles() {
        Some(each) if !kernel.diverges => {
            let share = positions.div_ceil(threads) as f64;
            let jobs = (share * each / LEAST_JOB_CYCLES).floor().clamp(1.0, if threads == 1 { 1.0 } else { JOBS_EACH });
            (share / jobs).min(MOST_JOB_CYCLES / each).ceil()
        }
        Some(_) | None => (positions / (threads * UNEVEN_JOBS_EACH)).min(MOST_UNEVEN_POSITIONS) as f64,
    };
    let position_cycles = guessed_instructions(kernel.cost) / INSTRUCTIONS_PER_CYCLE;
    let partition =
        Partition { positions, threads, job_size: whole_units(job_size as usize, code, order), position_cycles };
    let scalar_words = compiled.scalar_places().count();
    let worker = || Mapper { thread: thread(), scalars: vec![0; scalar_words] };
    let Some(alone) = run_jobs(kernel, compiled, shared, partition, worker)? else { return Ok(Vec::new()) };
    Ok(compiled.scalar_places().zip(alone.scalars).collect())
}

/// About `size` positions, as whole rows if it is more than one, and else as whole groups.
fn whole_units(size: usize, code: &Code, order: Order) -> usize {
    let width = order.extents[0];
    size.max(1).next_multiple_of(if size >= width && code.has_rows() { width } else { code.group() })
}

fn run_tiles<'a>(
    threads: usize,
    extents: [u32; 3],
    tile: [u32; 3],
    thread: impl Fn() -> Thread<'a> + Sync,
) -> Result<(), Stopped> {
    let [across, down, deep] = [0, 1, 2].map(|axis| extents[axis].div_ceil(tile[axis]) as usize);
    spread(threads, across * down * deep, thread, |thread, number| {
        thread.shared.poll()?;
        let numbers = [number % across, number / across % down, number / across / down];
        let [x, y, mut layers] = [0, 1, 2].map(|axis| {
            let start = numbers[axis] as u32 * tile[axis];
            start..extents[axis].min(start + tile[axis])
        });
        let (worker, mut host) = thread.split(None);
        layers.try_for_each(|z| worker.run_tile(&Area { x: x.clone(), y: y.clone(), z }, &mut host))
    })
}

struct Mapper<'a> {
    thread: Thread<'a>,
    /// The words of the scalars that it sets. Such a map has one position.
    scalars: Vec<u32>,
}

impl Worker for Mapper<'_> {
    fn run(&mut self, positions: Range<usize>, sink: &mut Scatter) -> Result<(), Stopped> {
        let (worker, mut host) = self.thread.split(Some(sink));
        worker.run(positions, &mut Rows { words: &mut self.scalars, pitch: 1 }, 0, &mut host)
    }
}
