//! Whether the calls of steps in CONTROL fit the sizes.

use cgis_ir::{Program, SizeId, Span, StepKind, check_calls, flatten};

use super::attempt::{Blame, Fault, State, Violation};

impl State {
    /// Makes the first call that does not fit its fault, unless it has one. This takes longer than all other checks.
    pub(super) fn check_calls(&mut self, program: &Program) {
        if self.fault.is_some() || program.procedures.is_empty() {
            return;
        }
        let sizes: Vec<_> = program.sizes.ids().map(|size| Some(self.size(size)?.value.cast_unsigned())).collect();
        self.misfit = check_calls(program, &sizes).into_iter().min_by_key(|misfit| misfit.call.start);
        if let Some(misfit) = &self.misfit {
            let known = sizes_passed(program, misfit.call).into_iter().filter_map(|size| self.size(size));
            let blame = known.fold(Blame::default(), |blame, known| blame.and(known.blame));
            self.fault = Some(Fault { violation: Violation::Call(misfit.call.start), blame });
        }
    }
}

/// The sizes of the streams that the call at `span` passes, each once.
pub(super) fn sizes_passed(program: &Program, span: Span) -> Vec<SizeId> {
    let mut sizes = Vec::new();
    for step in flatten(&program.control).into_iter().filter(|step| step.span == span) {
        if let StepKind::Call(call) = &step.kind {
            sizes.extend(call.streams.iter().flat_map(|view| &program.streams[view.global].shape));
        }
    }
    sizes.sort_unstable();
    sizes.dedup();
    sizes
}
