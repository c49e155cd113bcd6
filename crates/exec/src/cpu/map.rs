//! Spreads a map over the cores.

use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering};

use cgis_opt::Kernel;
use cgis_opt::probe::Probes;
use rayon::prelude::*;

use super::code::Column;
use super::kernel::{Compiled, Sink};
use super::machine::{Machine, Shared, Stopped, store, store_elements};
use super::tile::{LANES, Order, Segment};

/// About the instructions of one job, for each lane: enough to hide the cost of handing it to a thread.
const JOB_COST: u64 = 512;

/// The most tiles in one job.
const JOB_TILES: u64 = 64;

/// Runs a map, and returns the components of scalars that it sets.
pub(super) fn run(
    kernel: &Kernel,
    compiled: &Compiled,
    shared: &Shared,
    order: Order,
) -> Result<Vec<(usize, u32)>, Stopped> {
    let takes_turns = compiled.takes_turns;
    // Stores take effect in storage order, lines are numbered so, and probes count groups of neighbours.
    let needs_storage_order = takes_turns || kernel.effects.logs || kernel.probes.counts;
    let order = if kernel.has_loop && !needs_storage_order { order.in_patches() } else { order };
    let tiles = kernel.cost.instructions.map_or(1, |each| (JOB_COST / each.max(1)).clamp(1, JOB_TILES));
    let size = LANES * tiles as usize;
    let (len, worker) = (order.len(), || Machine::new(&compiled.code, shared, order));
    let job = |machine: &mut Machine, job: usize| {
        machine.writes.job = job;
        positions(compiled, shared, machine, job * size..len.min((job + 1) * size))?;
        if takes_turns { machine.writes.end_job(shared) } else { Ok(()) }
    };
    let jobs = len.div_ceil(size);
    // What probes see of a race must not depend on the timing of threads.
    let probes_races = kernel.probes != Probes::default() && kernel.effects.slots().any(|(_, used)| used.read_in_place);
    let threads = if probes_races { 1 } else { rayon::current_num_threads().min(jobs) };

    if threads <= 1 {
        let mut machine = worker();
        (0..jobs).try_for_each(|number| job(&mut machine, number))?;
        return Ok(compiled.scalars(|output| machine.output(output)[0]));
    }
    if !takes_turns {
        return (0..jobs).into_par_iter().try_for_each_init(worker, job).map(|()| Vec::new());
    }
    // Jobs start in order, so the one whose turn the others wait for is always running.
    let next = AtomicUsize::new(0);
    let work = |_| {
        let _guard = shared.turn.guard();
        let mut machine = worker();
        let numbers = std::iter::repeat_with(|| next.fetch_add(1, Ordering::Relaxed));
        numbers.take_while(|&number| number < jobs).try_for_each(|number| job(&mut machine, number))
    };
    // A job that was stopped in a loop says more than one that was waiting.
    let stops = (0..threads).into_par_iter().map(work).filter_map(Result::err);
    stops.max_by_key(|Stopped(within)| within.map(|(_, rounds)| rounds)).map_or(Ok(Vec::new()), Err)
}

fn positions(kernel: &Compiled, shared: &Shared, machine: &mut Machine, range: Range<usize>) -> Result<(), Stopped> {
    shared.poll()?;
    for start in range.clone().step_by(LANES) {
        machine.tile.move_to(start, range.end);
        machine.run()?;
        let mut output = 0;
        while let Some(sink) = kernel.sinks.get(output) {
            output += match *sink {
                Sink::Scalar(_) => 1,
                Sink::Element(column) if !machine.tile.is_contiguous() => {
                    for Segment { lanes, position } in &machine.tile.segments {
                        let first = machine.tile.order.element(*position);
                        store(&shared.memory, column, first, &machine.output(output)[lanes.clone()]);
                    }
                    1
                }
                Sink::Element(column) if is_whole(column, &kernel.sinks[output..]) => {
                    store_elements(machine, column, output);
                    column.stride.into()
                }
                Sink::Element(column) => {
                    store(&shared.memory, column, start, machine.output(output));
                    1
                }
            };
        }
    }
    Ok(())
}

/// Whether `sinks` start with all words of the elements that `column` lies in, in order.
fn is_whole(column: Column, sinks: &[Sink]) -> bool {
    (0..column.stride).all(|offset| sinks.get(usize::from(offset)) == Some(&Sink::Element(Column { offset, ..column })))
}
