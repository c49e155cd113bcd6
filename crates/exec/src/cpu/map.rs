//! Spreads a map over the cores.
//!
//! The positions are cut into *jobs* of neighbouring ones. Each thread makes one [`Worker`], which is machine code or
//! the lane machine, and runs jobs with it. Without stores by index, jobs are independent, and go to the threads in any
//! order. With them, the [`Schedule`] of the stores decides how large a job is, and whether jobs must start in order.

use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering};

use cgis_opt::Kernel;
use cgis_opt::probe::Probes;

use super::code::Column;
use super::kernel::{Compiled, Sink};
use super::machine::{Machine, store, store_elements};
use super::parallel::{spread, spread_in_order, threads_for};
use super::scatter::{Scatter, Schedule, guessed_instructions, threads_in_turns};
use super::shared::{Shared, Stopped};
use super::tile::{LANES, Order, Segment};

/// About the instructions of one job, for each lane: enough to hide the cost of handing it to a thread.
const JOB_COST: u64 = 512;

/// The most tiles in one job.
const JOB_TILES: u64 = 64;

/// About how many instructions of one lane the machine runs in a cycle.
const INSTRUCTIONS_PER_CYCLE: u64 = 4;

/// The lanes of a tile that must keep the records of a loop until it ends.
const RECORDING_LANES: usize = LANES / 4;

/// One thread's way to run the positions of a map.
pub(super) trait Worker {
    /// Runs some positions, and hands their records to `sink`.
    fn run(&mut self, positions: Range<usize>, sink: &mut Scatter) -> Result<(), Stopped>;
}

/// How the positions of a launch are shared among threads. None of it changes a result.
#[derive(Clone, Copy)]
pub(super) struct Partition {
    pub(super) positions: usize,
    /// The most that are used.
    pub(super) threads: usize,
    /// The most positions that a worker runs at a time. The clock is looked at in between.
    pub(super) job_size: usize,
    /// About the cycles that a worker takes for one position.
    pub(super) position_cycles: u64,
}

/// Runs a map, and returns the components of scalars that it sets.
pub(super) fn run(
    kernel: &Kernel,
    compiled: &Compiled,
    shared: &Shared,
    order: Order,
) -> Result<Vec<(usize, u32)>, Stopped> {
    // Stores and claims take effect in storage order, lines are numbered so, and probes count groups of neighbours.
    let has_records = !compiled.stores.recorded.is_empty();
    let needs_storage_order = has_records || compiled.has_claims || kernel.effects.logs || kernel.probes.counts;
    let order = if kernel.has_loop && !needs_storage_order { order.in_patches() } else { order };
    let positions = order.len();
    let tiles = kernel.cost.instructions.map_or(1, |each| (JOB_COST / each.max(1)).clamp(1, JOB_TILES));
    let cycles =
        kernel.cost.instructions.map(|each| each.max(1).saturating_mul(positions as u64) / INSTRUCTIONS_PER_CYCLE);
    // What probes see of a race must not depend on the timing of threads.
    let probes_races = kernel.probes != Probes::default() && kernel.effects.slots().any(|(_, used)| used.read_in_place);
    let partition = Partition {
        positions,
        threads: if probes_races { 1 } else { threads_for(cycles) },
        job_size: LANES * tiles as usize,
        position_cycles: guessed_instructions(kernel.cost) / INSTRUCTIONS_PER_CYCLE,
    };
    let worker = || Interpreter { compiled, shared, machine: Machine::new(&compiled.code, shared, order) };
    let alone = run_jobs(kernel, compiled, shared, partition, worker)?;
    Ok(alone.map_or_else(Vec::new, |worker| compiled.scalars(|output| worker.machine.output(output)[0])))
}

/// Runs all positions, and applies their records. If one worker did that on the calling thread, it is returned.
pub(super) fn run_jobs<W: Worker>(
    kernel: &Kernel,
    compiled: &Compiled,
    shared: &Shared,
    partition: Partition,
    worker: impl Fn() -> W + Sync,
) -> Result<Option<W>, Stopped> {
    let stores = &compiled.stores;
    let positions = partition.positions;
    let schedule = Schedule::of(stores, kernel.cost, positions);
    let (size, most_threads) = match schedule {
        Schedule::InTurns => (partition.job_size, threads_in_turns(stores, partition.position_cycles)),
        Schedule::Blocks { count, size } => (size, count),
        Schedule::PerThread(most) => (partition.job_size, most),
    };
    let jobs = positions.div_ceil(size);
    let threads = partition.threads.min(most_threads).min(jobs);
    let takes_turns = compiled.has_claims || schedule == Schedule::InTurns && !stores.recorded.is_empty();

    let mut copies = stores.copies.lock();
    copies.prepare(stores, schedule);
    let in_use = &*copies;
    let started = AtomicUsize::new(0);
    let start = || {
        let mut sink = Scatter::new(stores, shared);
        if let Schedule::PerThread(_) = schedule {
            sink.use_copies(in_use, started.fetch_add(1, Ordering::Relaxed));
        }
        (worker(), sink)
    };
    let job = |state: &mut _, job: usize| {
        let (worker, sink): &mut (W, Scatter) = state;
        let _guard = shared.turn.guard();
        sink.job = job;
        if let Schedule::Blocks { .. } = schedule {
            sink.use_copies(in_use, job);
        }
        let end = positions.min((job + 1) * size);
        for first in (job * size..end).step_by(partition.job_size) {
            shared.poll()?;
            worker.run(first..end.min(first + partition.job_size), sink)?;
        }
        if takes_turns { sink.end_turn() } else { Ok(()) }
    };

    let mut alone = None;
    if threads <= 1 {
        let mut state = start();
        (0..jobs).try_for_each(|number| job(&mut state, number))?;
        alone = Some(state.0);
    } else if takes_turns {
        // The job whose turn the others wait for is then always running.
        spread_in_order(threads, jobs, start, job)?;
    } else {
        spread(threads, jobs, start, job)?;
    }
    if schedule != Schedule::InTurns {
        copies.merge(stores, shared)?;
    }
    Ok(alone)
}

/// Runs positions on the lane machine.
struct Interpreter<'a> {
    compiled: &'a Compiled,
    shared: &'a Shared<'a>,
    machine: Machine<'a>,
}

impl Worker for Interpreter<'_> {
    fn run(&mut self, positions: Range<usize>, sink: &mut Scatter) -> Result<(), Stopped> {
        let lanes = if self.compiled.code.keeps_records_of_loop { RECORDING_LANES } else { LANES };
        self.machine.writes.job = sink.job;
        for start in positions.clone().step_by(lanes) {
            self.machine.tile.move_to(start, positions.end.min(start + lanes));
            self.machine.run_recording(sink)?;
            self.store_outputs();
        }
        if self.compiled.has_claims { self.machine.writes.apply_claims(self.shared) } else { Ok(()) }
    }
}

impl Interpreter<'_> {
    /// Writes the results of the current tile to its elements.
    fn store_outputs(&self) {
        let machine = &self.machine;
        let memory = &self.shared.memory;
        let sinks = &self.compiled.sinks;
        let mut output = 0;
        while let Some(sink) = sinks.get(output) {
            output += match *sink {
                Sink::Scalar(_) => 1,
                Sink::Element(column) if !machine.tile.is_contiguous() => {
                    for Segment { lanes, position } in &machine.tile.segments {
                        let first = machine.tile.order.element(*position);
                        store(memory, column, first, &machine.output(output)[lanes.clone()]);
                    }
                    1
                }
                Sink::Element(column) if is_whole(column, &sinks[output..]) => {
                    store_elements(machine, column, output);
                    column.stride.into()
                }
                Sink::Element(column) => {
                    store(memory, column, machine.tile.start, machine.output(output));
                    1
                }
            };
        }
    }
}

/// Whether `sinks` start with all words of the elements that `column` lies in, in order.
fn is_whole(column: Column, sinks: &[Sink]) -> bool {
    (0..column.stride).all(|offset| sinks.get(usize::from(offset)) == Some(&Sink::Element(Column { offset, ..column })))
}
