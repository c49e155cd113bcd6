//! Fuses maps, reductions into scalars and kernels on scalars into few dispatches, as in a conjugate gradient solver.
//!
//! A reduction needs the results of all workgroups, and those can wait for each other only between two dispatches. So
//! the sequence is split into *phases* of one dispatch each. The threads of a phase load their elements once, run
//! its maps and the first level of its folds on them, and leave one partial result a workgroup for each fold.
//!
//! Every workgroup of the next phase folds those partial results by itself, in the same order, so all get the same bits
//! without a dispatch in between. Only where that would be much work does a *merge* fold them first. Kernels on scalars
//! are computed by all threads.

pub(super) mod part;
mod passes;
mod split;
pub(super) mod team;
pub(super) mod tile;

use std::collections::BTreeSet;

use cgis_ir::{ScheduleHints, Tunable};

use self::part::{Part, packet_width, size};
use self::split::{Phase, Versions, split};
use self::team::Teams;
use super::{Cooperative, MAX_PASSES, QUAD, RESERVED_WORKGROUP_BYTES, Request, THREADS, counted};
use crate::{ScalarSlotId, Sequence};

/// The registers that a thread fills with elements, and the most that a hint can ask for.
const USUAL_WORDS: u32 = 32;
const MAX_WORDS: u32 = 128;
/// The most instructions of a thread's parts at all its positions.
const MAX_INSTRUCTIONS: u32 = 2048;
/// Threads take fewer positions until there are so many workgroups.
const MIN_WORKGROUPS: u32 = 512;
/// The most partial results of a fold that one thread loads, and the most if its workgroup is the only one.
const PARTIALS_A_THREAD: u32 = 8;
const PARTIALS_A_LONE_THREAD: u32 = 32;
/// The most that all workgroups of a phase load together. Beyond that, a merge takes less time.
const MAX_REPEATED_PARTIALS: u64 = 1 << 22;

/// The threads of one dispatch.
#[derive(Clone, Copy)]
struct Shape {
    threads: u32,
    workgroups: u32,
    /// The packets that a thread takes, or in a merge the partial results.
    each: u32,
    /// The positions of a packet.
    width: u32,
}

/// One dispatch: a phase, or else a merge.
#[derive(Clone, Copy)]
struct PlannedPass<'p, 'a> {
    phase: Option<&'p Phase<'a>>,
    shape: Shape,
}

/// Whether a sequence takes fewer dispatches in phases. It builds no code.
pub(super) fn suits(request: &mut Request, sequence: &Sequence) -> bool {
    phases(request, sequence).is_some_and(|(phases, _)| plan_passes(request, &phases).is_some())
}

pub(super) fn propose_sequence(request: &mut Request, sequence: &Sequence) -> Option<Cooperative> {
    let (phases, replaced) = phases(request, sequence)?;
    let planned = plan_passes(request, &phases)?;
    let (passes, partial_words) = passes::build(request.plan, &planned, &replaced);
    let first =
        planned.iter().find(|pass| pass.phase.is_some_and(|phase| !phase.domain.is_empty())).unwrap_or(&planned[0]);
    let Shape { threads, each, width, .. } = first.shape;
    let manner = match phases.iter().any(Phase::has_folds) {
        true => "with reductions that start beside the maps and end in the next dispatch",
        false => "in which every thread computes the scalars",
    };
    let dispatches = if passes.len() == 1 { "1 dispatch".to_owned() } else { format!("{} dispatches", passes.len()) };
    Some(Cooperative {
        description: format!("{} in {dispatches}, {manner}", counted(sequence.parts.len() as u32, "kernel")),
        settings: ScheduleHints::from_iter([(Tunable::Threads, threads), (Tunable::PerThread, each * width)]),
        reads_overwritten: phases[0].reads_overwritten(),
        passes,
        partial_words,
    })
}

/// The phases of a sequence that gains by them, and the scalars that it reads and later writes.
fn phases<'a>(request: &Request, sequence: &Sequence<'a>) -> Option<(Vec<Phase<'a>>, BTreeSet<ScalarSlotId>)> {
    let plan = request.plan;
    let parts = Part::all(request, sequence)?;
    let mut written = BTreeSet::new();
    let mut old = BTreeSet::new();
    for &part in &parts {
        let writes_streams = part.fold.is_none() && !part.domain().is_empty();
        let own_kind = if writes_streams { part.written().count() } else { part.scalars_written().count() };
        if own_kind != part.outputs.len() || part.fold.is_some() && part.domain().is_empty() {
            return None;
        }
        old.extend(part.scalars_read().filter(|slot| !written.contains(slot)));
        written.extend(part.scalars_written());
    }
    let is_indexed = |slot| parts.iter().any(|part| part.kernel.effects.scalars_indexed.contains(slot));
    if written.is_empty() || written.iter().any(|slot| is_indexed(slot) || !plan.scalars.slots[*slot].is_resident) {
        return None;
    }
    let replaced = &old & &written;

    // All passes see the old version of a stream that has two, so only the first may touch streams then.
    let mut phases = split(plan, &parts, &sequence.unstored, Versions::Two);
    if phases[1..].iter().any(Phase::touches_streams) {
        phases = split(plan, &parts, &sequence.unstored, Versions::One);
        if phases.iter().any(Phase::reads_overwritten) {
            return None;
        }
    }
    // A phase that hands on no fold might as well end the sequence, which leaves its maps to other strategies.
    let (last, others) = phases.split_last().expect("a sequence has a phase");
    let is_chain = others.iter().all(Phase::has_folds);
    // A single pass has none before it that could carry old values, so only one thread can run it.
    let races = others.is_empty() && !last.domain.is_empty() && !replaced.is_empty();
    (is_chain && !races).then_some((phases, replaced))
}

/// The dispatches for some phases, if they are not too many.
fn plan_passes<'p, 'a>(request: &Request, phases: &'p [Phase<'a>]) -> Option<Vec<PlannedPass<'p, 'a>>> {
    // Half of the workgroup memory is for a phase's own folds, and half for those that it finishes.
    let room = (request.target.capacity.workgroup_bytes - RESERVED_WORKGROUP_BYTES) / 2;
    let fitting = |mut threads: u32| {
        while phases.iter().any(|phase| shared_bytes(phase, threads, 1) > room) {
            threads /= 2;
        }
        threads
    };
    let threads = fitting(request.threads(THREADS));
    let merging_threads = fitting(THREADS.min(request.target.capacity.threads));
    let mut planned = Vec::new();
    let mut partials = 0;
    for phase in phases {
        let shape = match phase.domain {
            [] => Shape { threads: if partials > 1 { threads } else { 1 }, workgroups: 1, each: 1, width: 1 },
            _ => shape(request, phase, threads, room),
        };
        let most = if shape.workgroups == 1 { PARTIALS_A_LONE_THREAD } else { PARTIALS_A_THREAD };
        while partials > threads * most
            || partials > 1 && u64::from(partials) * u64::from(shape.workgroups) > MAX_REPEATED_PARTIALS
        {
            let each = partials.div_ceil(merging_threads).min(PARTIALS_A_THREAD);
            partials = partials.div_ceil(merging_threads * each);
            let shape = Shape { threads: merging_threads, workgroups: partials, each, width: 1 };
            planned.push(PlannedPass { phase: None, shape });
        }
        planned.push(PlannedPass { phase: Some(phase), shape });
        partials = shape.workgroups;
        // The partial results of a phase must stay small beside its streams.
        if partials > MAX_REPEATED_PARTIALS as u32 {
            return None;
        }
    }
    (planned.len() <= MAX_PASSES).then_some(planned)
}

/// How the positions of a phase are divided among threads, whose folds have so much `room` in workgroup memory.
fn shape(request: &Request, phase: &Phase, threads: u32, room: u32) -> Shape {
    let positions: u32 = phase.domain.iter().product();
    let words = phase.words(request.plan).max(1);
    let size = size(phase.parts.iter().copied().filter(|part| !part.domain().is_empty()));
    let most = (MAX_WORDS / words).min(MAX_INSTRUCTIONS / size).max(1);
    let hinted = request.hint(Tunable::PerThread).map(|hinted| hinted.clamp(1, most));
    let wanted = hinted.unwrap_or(1 << (USUAL_WORDS / words).max(QUAD).min(most).ilog2());
    let width = packet_width(request.plan, phase.parts.iter().copied(), positions, wanted);
    let workgroups = |each: u32| (positions / width).div_ceil(threads * each);
    let mut each = wanted / width;
    while each > 1
        && (shared_bytes(phase, threads, each) > room || hinted.is_none() && workgroups(each) < MIN_WORKGROUPS)
    {
        each /= 2;
    }
    Shape { threads, workgroups: workgroups(each), each, width }
}

/// The workgroup memory for the folds of a phase.
fn shared_bytes(phase: &Phase, threads: u32, each: u32) -> u32 {
    phase.folds().map(|fold| Teams::single(threads).bytes(fold, each)).sum()
}
