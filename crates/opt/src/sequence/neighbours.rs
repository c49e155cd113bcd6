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

/// The leaves whose contents matter before some launches, given those that matter after them.
fn live_before(plan: &Plan, kernels: &[KernelId], mut live: BTreeSet<SlotId>) -> BTreeSet<SlotId> {
    for &kernel in kernels.iter().rev() {
        plan.kernel(kernel).effects.step_back(&mut live);
    }
    live
}

/// The sequences of a program. The streams that are `visible` are stored, even if no kernel reads them.
pub(crate) fn find(plan: &Plan, visible: &[StreamId]) -> Vec<Neighbours> {
    let runs = runs(plan);
    let mut live: BTreeSet<SlotId> = visible.iter().flat_map(|&it| plan.layout.slot_ids(&it.into())).collect();
    for run in &runs {
        live.extend(live_before(plan, run, BTreeSet::new()));
    }
    let mut found = Vec::new();
    for mut rest in runs.iter().map(Vec::as_slice) {
        while !rest.is_empty() {
            let most = rest.iter().take(MAX_PARTS).take_while(|&&it| plan.kernel(it).can_be_merged()).count();
            let mut length = 1;
            for tried in (2..=most).rev() {
                let (kernels, later) = rest.split_at(tried);
                let sequence = Sequence::new(
                    kernels.iter().map(|&kernel| plan.kernel(kernel)).collect(),
                    &live_before(plan, later, live.clone()),
                );
                if Schedule::suits(plan, &sequence, Target::LARGE_GPU).is_ok() {
                    found.push(Neighbours { kernels: kernels.to_vec(), unstored: sequence.unstored });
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
    let is_free =
        |&kernel: &KernelId| plan.kernel(kernel).can_be_merged() && plan.program.neighbours_of(kernel).is_none();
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
