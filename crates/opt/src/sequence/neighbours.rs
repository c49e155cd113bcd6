//! Finds the neighbouring calls that a GPU runs as one, though a position needs what others have computed.

use std::collections::BTreeSet;

use cgis_ir::{KernelId, Neighbours, Program, SlotId, Step, StepKind, StreamId};

use super::Sequence;
use crate::Plan;
use crate::schedule::{Obstacle, Schedule, Target};

/// The most kernels of one sequence.
const MAX_PARTS: usize = 16;

/// The device's launches in CONTROL and in the expansions, in runs that nothing else comes between.
fn runs(plan: &Plan) -> Vec<Vec<KernelId>> {
    let program = &plan.program;
    let mut blocks: Vec<&[Step]> = vec![&program.control];
    blocks.extend(program.expansions.values().iter().map(|expansion| &expansion.body[..]));
    blocks.extend(program.all_steps().into_iter().flat_map(|step| step.kind.blocks()));
    let launched = |step: &Step| if let StepKind::Launch(kernel) = step.kind { Some(kernel) } else { None };
    let is_branch = |step: &Step| matches!(step.kind, StepKind::If { .. } | StepKind::BreakUnless(_));
    let mut stretches = Vec::new();
    for steps in blocks.into_iter().flat_map(|block| block.split_inclusive(|step| launched(step).is_none())) {
        // A branch's condition stands alone, since the host may guess it instead of launching it.
        let branch = if steps.last().is_some_and(is_branch) { 2 } else { 0 };
        let (work, condition) = steps.split_at(steps.len().saturating_sub(branch));
        stretches.extend([work, condition]);
    }
    let on_device = |steps: &[Step]| {
        steps.iter().filter_map(launched).filter(|&kernel| !plan.kernel(kernel).stays_on_host(plan)).collect()
    };
    stretches.into_iter().map(on_device).collect()
}

/// The leaves that some launches need from before them.
fn needed_by(plan: &Plan, kernels: &[KernelId]) -> BTreeSet<SlotId> {
    let mut live = BTreeSet::new();
    for &kernel in kernels.iter().rev() {
        plan.kernel(kernel).effects.update_liveness(&mut live);
    }
    live
}

/// A launch of a run, and for each leaf that it touches, whether the contents matter after it.
struct Launch {
    kernel: KernelId,
    is_live: Vec<(SlotId, bool)>,
}

/// The launches of a run after which the leaves in `live_at_end` matter, from one pass backwards.
fn with_liveness(plan: &Plan, run: &[KernelId], live_at_end: &BTreeSet<SlotId>) -> Vec<Launch> {
    let touched = |&kernel: &KernelId| plan.kernel(kernel).effects.slots().map(|(slot, _)| slot);
    let mut live: BTreeSet<SlotId> = run.iter().flat_map(touched).filter(|slot| live_at_end.contains(slot)).collect();
    let mut launches = Vec::new();
    for &kernel in run.iter().rev() {
        launches.push(Launch { kernel, is_live: touched(&kernel).map(|slot| (slot, live.contains(&slot))).collect() });
        plan.kernel(kernel).effects.update_liveness(&mut live);
    }
    launches.reverse();
    launches
}

/// Some launches as one. Whether a leaf matters after them is known from the last that touches it.
fn sequence<'a>(plan: &'a Plan, launches: &[Launch]) -> Sequence<'a> {
    let mut live = BTreeSet::new();
    for &(slot, is_live) in launches.iter().flat_map(|launch| &launch.is_live) {
        if is_live {
            live.insert(slot);
        } else {
            live.remove(&slot);
        }
    }
    Sequence::new(launches.iter().map(|launch| plan.kernel(launch.kernel)).collect(), &live)
}

/// The sequences of a program. The streams that are `visible` are stored, even if no kernel reads them.
pub(crate) fn find(plan: &Plan, visible: &[StreamId]) -> Vec<Neighbours> {
    let runs = runs(plan);
    let mut live: BTreeSet<SlotId> = visible.iter().flat_map(|&it| plan.layout.slot_ids(&it.into())).collect();
    for run in &runs {
        live.extend(needed_by(plan, run));
    }
    let mut found = Vec::new();
    for run in &runs {
        let launches = with_liveness(plan, run, &live);
        let mut rest = launches.as_slice();
        while !rest.is_empty() {
            let most = rest.iter().take(MAX_PARTS).take_while(|it| plan.kernel(it.kernel).can_be_merged()).count();
            let mut length = 1;
            for tried in (2..=most).rev() {
                let sequence = sequence(plan, &rest[..tried]);
                if Schedule::suits(plan, &sequence, Target::LARGE_GPU).is_ok() {
                    let kernels = rest[..tried].iter().map(|launch| launch.kernel).collect();
                    found.push(Neighbours { kernels, unstored: sequence.unstored });
                    length = tried;
                    break;
                }
            }
            rest = &rest[length..];
        }
    }
    found
}

/// For each kernel that runs by itself, what keeps it from being one with the next.
pub(super) fn obstacles(plan: &Plan) -> Vec<(KernelId, Obstacle)> {
    let mut obstacles = Vec::new();
    let taken = plan.program.kernels_with_neighbours();
    let is_free = |&kernel: &KernelId| plan.kernel(kernel).can_be_merged() && !taken.contains(&kernel);
    for run in runs(plan) {
        for pair in run.windows(2).filter(|pair| pair.iter().all(is_free)) {
            let parts = pair.iter().map(|&it| plan.kernel(it)).collect();
            let sequence = Sequence { parts, unstored: BTreeSet::new(), sweeps: 1 };
            if let Err(reasons) = Schedule::suits(plan, &sequence, Target::LARGE_GPU) {
                obstacles.extend(reasons.into_iter().map(|reason| (pair[0], reason)));
            }
        }
    }
    obstacles
}

/// Makes the calls among some neighbours one entry of a report, which is that of the first.
pub(crate) fn report_as_one(program: &mut Program, neighbours: &Neighbours) {
    let calls: Vec<KernelId> = neighbours.kernels.iter().copied().filter(|&it| program.kernels[it].reported).collect();
    let Some((&first, others)) = calls.split_first() else { return };
    let names: Vec<&str> = calls.iter().map(|&call| program.kernels[call].name.as_str()).collect();
    program.kernels[first].name = names.join("+").into();
    for &other in others {
        program.kernels[other].reported = false;
    }
}
