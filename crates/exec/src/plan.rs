//! What each kernel really reads and writes, and what follows from that. The same for every back end.

mod control;
mod operations;
mod task;
#[cfg(test)]
mod tests;
mod traffic;
mod usage;

use std::collections::BTreeSet;
use std::ops::Range;
use std::sync::Arc;

pub(crate) use cgis_ir::shape::count;
use cgis_ir::{Binding, BufferId, FoldTarget, KernelId, Layout, Program, ScalarView, Work};

pub(crate) use self::control::launches;
pub(crate) use self::operations::of_expressions;
pub use self::operations::operations;
pub(crate) use self::task::{BufferUse, Hazard, Task};
pub use self::traffic::{Traffic, traffic};
pub(crate) use self::usage::{ParamUse, Traits, Usage, is_unbounded};

/// A program with what follows from its text alone; sizes play no part.
pub(crate) struct Plan {
    pub(crate) program: Arc<Program>,
    pub(crate) layout: Layout,
    /// By function.
    pub(crate) usages: Vec<Usage>,
    /// By kernel.
    pub(crate) tasks: Vec<Task>,
    /// The number of words in all scalars.
    pub(crate) scalar_len: usize,
    /// Whether every execution reaches `show`, so that an earlier picture need not be kept.
    pub(crate) always_shows: bool,
    /// By scalar, its first word.
    scalar_starts: Vec<usize>,
    /// By scalar, whether kernels on the device produce it. Its readers then take it from there.
    resident: Vec<bool>,
}

impl Plan {
    /// Analyses `program`.
    pub(crate) fn new(program: Arc<Program>) -> Self {
        let mut scalar_starts = Vec::new();
        let mut scalar_len = 0;
        for scalar in program.scalars.values() {
            scalar_starts.push(scalar_len);
            scalar_len += scalar.ty.words() as usize;
        }
        let mut plan = Self {
            layout: Layout::new(&program.streams),
            usages: usage::analyse(&program.functions),
            tasks: Vec::new(),
            scalar_len,
            always_shows: control::always_shows(&program.control),
            scalar_starts,
            resident: resident_scalars(&program),
            program,
        };
        plan.tasks = plan.program.kernels.values().iter().map(|kernel| Task::new(&plan, &kernel.work)).collect();
        plan
    }

    /// What a kernel touches.
    pub(crate) fn task(&self, kernel: KernelId) -> &Task {
        &self.tasks[kernel.index()]
    }

    /// The buffers that CONTROL may change, and those of the streams that are `swapped` outside it.
    pub(crate) fn changed_buffers(&self, swapped: &[&cgis_ir::StreamView]) -> Vec<BufferId> {
        let control = &self.program.control;
        let uses = launches(control).flat_map(|kernel| &self.task(kernel).buffers);
        let swaps = control::swaps(control).flatten().chain(swapped.iter().copied());
        let swapped = swaps.flat_map(|view| self.layout.slots(view)).map(|slot| slot.buffer);
        let mut all: Vec<_> = uses.filter(|used| used.is_written()).map(|used| used.buffer).chain(swapped).collect();
        all.sort_unstable();
        all.dedup();
        all
    }

    /// The buffers of which a kernel of CONTROL needs a second.
    pub(crate) fn doubled_buffers(&self) -> BTreeSet<BufferId> {
        let uses = launches(&self.program.control).flat_map(|kernel| &self.task(kernel).buffers);
        uses.filter(|used| used.hazard() != Hazard::None).map(|used| used.buffer).collect()
    }

    /// Where a scalar lies among the words of all.
    pub(crate) fn scalar_words(&self, view: &ScalarView) -> Range<usize> {
        let start = self.scalar_starts[view.global.index()];
        let words = self.program.scalars[view.global].ty.words_at(&view.fields);
        start + words.start..start + words.end
    }

    /// Whether kernels read this scalar from the device's copy, rather than being handed its value.
    pub(crate) fn is_resident(&self, view: &ScalarView) -> bool {
        self.resident[view.global.index()]
    }

    /// Whether a parameter so bound needs the device.
    fn needs_device(&self, binding: &Binding) -> bool {
        needs_device(binding, &self.resident)
    }
}

fn needs_device(binding: &Binding, resident: &[bool]) -> bool {
    match binding {
        Binding::Scalar(view) => resident[view.global.index()],
        Binding::Size(_) => false,
        Binding::Element(_) | Binding::Stream(_) => true,
    }
}

/// Finds the results of reductions, and the scalars that are computed from those or from streams.
fn resident_scalars(program: &Program) -> Vec<bool> {
    let mut resident = vec![false; program.scalars.len()];
    loop {
        let before = resident.clone();
        for kernel in program.kernels.values() {
            match &kernel.work {
                Work::Fold { target: FoldTarget::Scalar(view), .. } => resident[view.global.index()] = true,
                Work::Map(launch) if launch.bindings.iter().any(|binding| needs_device(binding, &resident)) => {
                    let function = &program.functions[launch.function];
                    for (binding, &param) in launch.bindings.iter().zip(&function.params) {
                        if let Binding::Scalar(view) = binding {
                            resident[view.global.index()] |= function.flow(param).writes();
                        }
                    }
                }
                _ => {}
            }
        }
        if resident == before {
            return resident;
        }
    }
}
