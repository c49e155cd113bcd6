//! Stencils and filters: maps that read streams at small offsets from their position.
//!
//! Each thread computes a [`block`] of neighbouring cells, whose loads and common terms it shares in registers. The
//! same code serves one filter, a producer with the stencil that reads it, and several sweeps of one kernel (*temporal
//! blocking*). Each is a [`pipeline`] of calls over one grid, of which only the last results reach memory. A thread
//! computes the earlier calls for a halo around its block too (*overlapped tiling*). That repeats some arithmetic, but
//! it needs neither workgroup memory nor barriers.
//!
//! 1. [`grid`] maps each kernel's positions to the cells of the grid.
//! 2. [`stage`] lists what a kernel reads and writes. [`neighbours`] proves which loads are at constant offsets, and
//!    under which border, with the arithmetic in [`region`].
//! 3. [`pipeline`] connects each load with the call that produces its value.
//! 4. [`search`] builds the code for blocks of several shapes, and keeps the one that [`estimate`] finds fastest.

mod block;
mod estimate;
mod grid;
mod jam;
mod memory;
mod neighbours;
mod pipeline;
mod region;
mod search;
mod stage;

use std::collections::BTreeSet;
use std::rc::Rc;

use cgis_ir::{ScheduleHints, Tunable};

use self::pipeline::{MERGING, Pipeline};
use self::search::Candidate;
use self::stage::{Load, Stage};
use super::{Cooperative, Request, Tiling};
use crate::{Kernel, Sequence, positions};

/// A larger shader is worth compiling for so many positions, or for so many instructions at all of them.
const MIN_POSITIONS: u64 = 1 << 21;
const MIN_INSTRUCTIONS: u64 = 1 << 29;
/// What a sweep counts as for that, since many more will follow.
const SWEEP_WEIGHT: u64 = 4;
/// The numbers of sweeps that are tried, until one is no better than the one before.
const SWEEPS: [u32; 3] = [2, 4, 8];
/// The share of the time that a stencil's schedule must be expected to save.
const MIN_GAIN: f64 = 0.08;

pub(super) fn propose(request: &mut Request, kernel: &Kernel) -> Option<Cooperative> {
    let is_hinted = request.hint(Tunable::Tile).is_some();
    let stages = stages(request, &[kernel], is_hinted, 1).filter(|stages| slides(stages))?;
    let pipeline = Pipeline::new(request, &stages, &BTreeSet::new())?;
    let best = search::best(request, &pipeline)?;
    let plain = Tiling::propose(request.plan, kernel, &kernel.domain(request.plan), request.target);
    let pays = is_hinted || gains(best.cycles, search::plain_cycles(request, &pipeline, plain.elements_per_thread)?);
    pays.then(|| schedule(&pipeline, best, 1))
}

/// Whether a sequence is a stencil, and faster as one than its parts are by themselves.
pub(super) fn suits(request: &mut Request, sequence: &Sequence) -> bool {
    // Sweeps have been weighed when their number was chosen.
    if sequence.sweeps > 1 {
        return true;
    }
    let is_hinted = request.hint(Tunable::Tile).is_some();
    let Some(stages) = stages(request, &sequence.parts, is_hinted, 1).filter(|it| slides(it)) else { return false };
    let Some(pipeline) = Pipeline::new(request, &stages, &sequence.unstored) else { return false };
    if let Some(merged) = search::best(request, &pipeline)
        && (is_hinted || beats_parts(request, &stages, merged.cycles) == Some(true))
    {
        return true;
    }
    let is_produced = |load: &&Load| stages.iter().any(|stage| stage.written.contains(&load.slot));
    if let Some(load) = stages[1..].iter().flat_map(|stage| &stage.loads).filter(is_produced).rfind(|it| it.slides) {
        let name = request.plan.slot_name(load.slot);
        let reason = format!("computing the neighbours in `{name}` again would take longer than storing them");
        request.decline::<()>(MERGING, reason, load.statement);
    }
    false
}

pub(super) fn propose_sequence(request: &mut Request, sequence: &Sequence) -> Option<Cooperative> {
    let stages = pipeline::stages(request.plan, &sequence.parts)?;
    let pipeline = Pipeline::new(request, &stages, &sequence.unstored)?;
    let best = search::best(request, &pipeline)?;
    Some(Cooperative { reads_overwritten: true, ..schedule(&pipeline, best, sequence.sweeps) })
}

/// How many of the first of some `iterations` are best made one sequence, or 1 for none.
pub(super) fn sweeps(request: &mut Request, iterations: &Sequence) -> u32 {
    let hint = request.hint(Tunable::Sweeps);
    let once = iterations.first_iterations(request.plan, 1);
    let Some(stages) = stages(request, &once.parts, hint.is_some(), SWEEP_WEIGHT) else { return 1 };
    if let Some(count) = hint {
        return if count > 1 && cycles_per_iteration(request, iterations, count).is_some() { count } else { 1 };
    }
    // Equal iterations would fold into one, and whoever repeats a kernel to time it would see a fraction of its time.
    if !iterations.is_recurrence() {
        return 1;
    }
    let mut best = 1;
    let mut least = cycles_per_iteration(request, iterations, 1).unwrap_or(f64::INFINITY);
    for count in SWEEPS {
        match cycles_per_iteration(request, iterations, count) {
            Some(cycles) if gains(cycles, least) => (best, least) = (count, cycles),
            Some(_) | None => break,
        }
    }
    if best > 1 && beats_parts(request, &stages, least) == Some(true) { best } else { 1 }
}

/// The stages of kernels that are large enough, or that a hint asks for.
fn stages<'a>(request: &Request, kernels: &[&'a Kernel], is_hinted: bool, weight: u64) -> Option<Vec<Rc<Stage<'a>>>> {
    let is_large = |kernel: &&Kernel| {
        let count = positions::count(&kernel.domain(request.plan)).saturating_mul(weight);
        count >= MIN_POSITIONS
            || kernel.cost.instructions.is_some_and(|each| each.saturating_mul(count) >= MIN_INSTRUCTIONS)
    };
    let is_wanted = is_hinted || !request.target.is_software && kernels.iter().any(is_large);
    if is_wanted && request.hint(Tunable::Tile) != Some(0) { pipeline::stages(request.plan, kernels) } else { None }
}

/// Whether neighbouring positions load the same elements.
fn slides(stages: &[Rc<Stage>]) -> bool {
    stages.iter().flat_map(|stage| &stage.loads).any(|load| load.slides)
}

fn gains(cycles: f64, before: f64) -> bool {
    cycles < before * (1.0 - MIN_GAIN)
}

/// Whether `cycles` are less than stages take if each is launched by itself.
fn beats_parts(request: &mut Request, stages: &[Rc<Stage>], cycles: f64) -> Option<bool> {
    let alone = |stage| Pipeline::new(request, std::slice::from_ref(stage), &BTreeSet::new());
    let parts: Vec<Pipeline> = stages.iter().map(alone).collect::<Option<_>>()?;
    if gains(cycles, parts.iter().map(|part| estimate::least_cycles(request.plan, part)).sum()) {
        return Some(true);
    }
    Some(gains(cycles, parts.iter().map(|part| Some(search::best(request, part)?.cycles)).sum::<Option<f64>>()?))
}

/// The cycles of each of the first `count` iterations, if they are launched as one.
fn cycles_per_iteration(request: &mut Request, iterations: &Sequence, count: u32) -> Option<f64> {
    if count >= iterations.sweeps {
        return None;
    }
    let sequence = iterations.first_iterations(request.plan, count);
    let stages = pipeline::stages(request.plan, &sequence.parts)?;
    let pipeline = Pipeline::new(request, &stages, &sequence.unstored)?;
    Some(search::best(request, &pipeline)?.cycles / f64::from(count))
}

fn schedule(pipeline: &Pipeline, Candidate { shape, built, .. }: Candidate, sweeps: u32) -> Cooperative {
    let extents = &shape.extents[..pipeline.grid.len()];
    let sides: Vec<String> = extents.iter().map(u32::to_string).collect();
    let mut description = format!("blocks of {} in each thread's registers", sides.join(" × "));
    let calls = pipeline.calls.len() / sweeps as usize;
    if calls > 1 {
        description += &format!(", through {calls} calls");
    }
    if sweeps > 1 {
        description += &format!(", {sweeps} sweeps a launch");
    }
    let settings = [
        (Tunable::Threads, shape.threads),
        (Tunable::PerThread, shape.cells()),
        (Tunable::Tile, extents[extents.len() - 1]),
        (Tunable::Sweeps, sweeps),
    ];
    Cooperative::single(built.pass, description, ScheduleHints::from_iter(settings))
}
