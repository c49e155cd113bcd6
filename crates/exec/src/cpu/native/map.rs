//! Spreads a map's machine code over the cores, in ranges of positions or in tiles.

use std::ops::Range;

use cgis_native::{Area, Code, Rows};
use cgis_opt::Kernel;

use super::Thread;
use crate::cpu::kernel::{Compiled, Sink};
use crate::cpu::machine::{Shared, Stopped};
use crate::cpu::map::{Sharing, Worker, run_jobs};
use crate::cpu::scatter::{Scatter, guessed_instructions};
use crate::cpu::team::{spread, threads_for};
use crate::cpu::tile::Order;

/// The cycles of a job: enough to hide the cost of starting it, and few enough to look at the clock often.
const LEAST_JOB_CYCLES: f64 = 4_000.0;
const MOST_JOB_CYCLES: f64 = 200_000.0;
/// The jobs for each thread, so that others can help one that is late.
const JOBS_EACH: usize = 4;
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
    let job_size = match code.cycles().filter(|_| !kernel.diverges) {
        Some(each) => {
            let share = (positions / (threads * JOBS_EACH)) as f64;
            if threads == 1 {
                MOST_JOB_CYCLES / each
            } else {
                share.clamp(LEAST_JOB_CYCLES / each, MOST_JOB_CYCLES / each)
            }
        }
        None => (positions / (threads * UNEVEN_JOBS_EACH)).min(MOST_UNEVEN_POSITIONS) as f64,
    };
    let position_cycles = guessed_instructions(kernel.cost) / INSTRUCTIONS_PER_CYCLE;
    let sharing =
        Sharing { positions, threads, job_size: whole_units(job_size as usize, code, order), position_cycles };
    let scalar_words = compiled.sinks.iter().filter(|sink| matches!(sink, Sink::Scalar(_))).count();
    let worker = || Mapper { thread: thread(), scalars: vec![0; scalar_words] };
    let Some(alone) = run_jobs(kernel, compiled, shared, sharing, worker)? else { return Ok(Vec::new()) };
    Ok(compiled.scalar_places().zip(alone.scalars).collect())
}

/// About `size` positions, as whole rows if it is more than one, and else as whole groups.
fn whole_units(size: usize, code: &Code, order: Order) -> usize {
    let width = order.extents[0];
    size.max(1).next_multiple_of(if size >= width && code.has_rows() { width } else { code.group() })
}

fn run_tiles<'a>(
    threads: usize,
    [width, height, depth]: [u32; 3],
    [columns, rows]: [u32; 2],
    thread: impl Fn() -> Thread<'a> + Sync,
) -> Result<(), Stopped> {
    let [across, down] = [width.div_ceil(columns), height.div_ceil(rows)].map(|count| count as usize);
    spread(threads, across * down * depth as usize, thread, |thread, tile| {
        thread.shared.poll()?;
        let (x, y) = ((tile % across) as u32 * columns, (tile / across % down) as u32 * rows);
        let area = Area { x: x..width.min(x + columns), y: y..height.min(y + rows), z: (tile / across / down) as u32 };
        let (worker, mut host) = thread.split(None);
        worker.run_tile(&area, &mut host)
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
