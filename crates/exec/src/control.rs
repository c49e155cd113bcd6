//! What the steps of CONTROL may do, whichever way an execution goes.

use std::collections::BTreeSet;

use cgis_ir::{BufferId, KernelId, Program, Step, StepKind, StreamView, flatten};
use cgis_opt::Plan;
use cgis_opt::analysis::{BufferUse, Hazard};

/// The kernels that CONTROL may launch.
pub(crate) fn launches(program: &Program) -> impl Iterator<Item = KernelId> {
    program
        .all_steps()
        .into_iter()
        .filter_map(|step| if let StepKind::Launch(kernel) = step.kind { Some(kernel) } else { None })
}

/// The kernels of CONTROL that the host does not run itself.
pub(crate) fn device_launches(plan: &Plan) -> impl Iterator<Item = KernelId> {
    launches(&plan.program).filter(|&kernel| !plan.kernel(kernel).stays_on_host(plan))
}

fn buffer_uses(plan: &Plan) -> impl Iterator<Item = &BufferUse> {
    launches(&plan.program).flat_map(|kernel| &plan.kernel(kernel).effects.buffers)
}

/// The buffers that CONTROL may change, and those of the streams that are `swapped` outside it.
pub(crate) fn changed_buffers(plan: &Plan, swapped: &[&StreamView]) -> BTreeSet<BufferId> {
    let written = buffer_uses(plan).filter(|used| used.is_written()).map(|used| used.buffer);
    let swapped = swaps(&plan.program).flatten().chain(swapped.iter().copied());
    written.chain(swapped.flat_map(|view| plan.layout.slots(view)).map(|slot| slot.buffer)).collect()
}

/// The buffers of which a kernel of CONTROL needs a second.
pub(crate) fn doubled_buffers(plan: &Plan) -> BTreeSet<BufferId> {
    buffer_uses(plan).filter(|used| used.hazard() != Hazard::None).map(|used| used.buffer).collect()
}

/// The streams that CONTROL may exchange.
fn swaps(program: &Program) -> impl Iterator<Item = [&StreamView; 2]> {
    program
        .all_steps()
        .into_iter()
        .filter_map(|step| if let StepKind::Swap(a, b) = &step.kind { Some([a, b]) } else { None })
}

/// Whether no execution can end without reaching `show`.
pub(crate) fn always_shows(control: &[Step]) -> bool {
    let Some(show) = control.iter().position(|step| step.kind == StepKind::Show) else { return false };
    flatten(&control[..show]).iter().all(|step| step.kind != StepKind::Return)
}
