//! What the steps of CONTROL may do, whichever way an execution goes.

use cgis_ir::{KernelId, Step, StepKind, StreamView, flatten};

/// The kernels that `steps` may launch.
pub(crate) fn launches(steps: &[Step]) -> impl Iterator<Item = KernelId> {
    flatten(steps)
        .into_iter()
        .filter_map(|step| if let StepKind::Launch(kernel) = step.kind { Some(kernel) } else { None })
}

/// The streams that `steps` may exchange.
pub(super) fn swaps(steps: &[Step]) -> impl Iterator<Item = [&StreamView; 2]> {
    flatten(steps)
        .into_iter()
        .filter_map(|step| if let StepKind::Swap(a, b) = &step.kind { Some([a, b]) } else { None })
}

/// Whether no execution can end without reaching `show`.
pub(super) fn always_shows(control: &[Step]) -> bool {
    let Some(show) = control.iter().position(|step| step.kind == StepKind::Show) else { return false };
    flatten(&control[..show]).iter().all(|step| step.kind != StepKind::Return)
}
