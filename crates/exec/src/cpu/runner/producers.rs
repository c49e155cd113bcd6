//! Producer-consumer fusion of a map with the fold after it.
//!
//! Where a fused program has a map and a fold as neighbours, the launch of the map is deferred. The fold then runs the
//! map, its *producer*, on each chunk of positions just before it evaluates those. So it finds the map's results in the
//! cache, and the threads meet once instead of twice. Whatever else touches the data first [runs the deferred
//! map](Runner::run_deferred) by itself.

use cgis_ir::KernelId;
use cgis_native::Code;
use cgis_opt::analysis::{Hazard, SlotUse};
use cgis_opt::{Kernel, Output, Plan, Work};

use super::{Runner, needs_counting};
use crate::cpu::fold::subtrees;
use crate::cpu::kernel::Compiled;
use crate::cpu::native::Native;

/// By kernel, the fold that it can run inside.
pub(super) fn consumers(plan: &Plan) -> Vec<Option<KernelId>> {
    let mut consumers = vec![None; plan.kernels.len()];
    for pair in plan.program.neighbours.iter().flatten().flat_map(|neighbours| neighbours.kernels.windows(2)) {
        if can_fuse(plan.kernel(pair[0]), plan.kernel(pair[1])) {
            consumers[pair[0].index()] = Some(pair[1]);
        }
    }
    consumers
}

/// Whether each position of a fold needs only what that position of a map has left, and evaluates it just once.
fn can_fuse(first: &Kernel, second: &Kernel) -> bool {
    let (Work::Map(map), Work::Fold(fold)) = (&first.work, &second.work) else { return false };
    let is_plain = |kernel: &Kernel| {
        let has_hazard = kernel.effects.buffers.iter().any(|used| used.hazard() != Hazard::None);
        !has_hazard && !needs_counting(kernel) && !kernel.effects.slots().any(|(_, used)| used.scattered)
    };
    let conflicts = first.effects.buffers.iter().any(|own| {
        let mut others = second.effects.buffers.iter().filter(|other| other.buffer == own.buffer);
        others.any(|other| other.is_written() || own.is_written() && other.any(|used: SlotUse| used.read_any))
    });
    map.function.domain == fold.element.domain
        && map.outputs.iter().all(|output| matches!(output, Output::Element(_)))
        && fold.scan.is_none()
        && subtrees(second, fold).step == 1
        && is_plain(first)
        && is_plain(second)
        && !conflicts
}

/// The code of a map, if that can run in any ranges of positions.
pub(super) fn producer_code(compiled: Option<&Compiled>) -> Option<&Code> {
    let Some(Native::Map(code)) = &compiled?.native else { return None };
    if code.tile().is_none() { Some(code) } else { None }
}

impl Runner {
    /// Whether a kernel that has been compiled is to be deferred.
    pub(super) fn can_defer(&self, kernel: KernelId) -> bool {
        let is_native = |fold: KernelId| self.kernels[fold.index()].as_ref().is_some_and(|it| it.native.is_some());
        self.consumers[kernel.index()].is_some_and(is_native)
            && producer_code(self.kernels[kernel.index()].as_ref()).is_some()
    }

    /// Runs the deferred map, unless it can run inside this launch.
    pub(super) fn run_deferred_unless_consumed(&mut self, kernel: KernelId, scalars: &[u8]) {
        let Some(map) = self.deferred else { return };
        let mut read = self.plan.kernel(map).effects.scalars_read.iter().map(|&slot| &self.plan.scalars.slots[slot]);
        let agrees =
            read.all(|slot| slot.is_resident || self.scalars[slot.bytes.clone()] == scalars[slot.bytes.clone()]);
        if self.consumers[map.index()] != Some(kernel) || !agrees {
            self.run_deferred();
        }
    }

    /// Runs the deferred map by itself. It has no long loops, and nothing stops it, so this cannot fail.
    pub(super) fn run_deferred(&mut self) {
        let Some(map) = self.deferred.take() else { return };
        let watch = std::mem::take(&mut self.watch);
        let launched = self.launch_code(map, self.plan.kernel(map).domain(&self.plan));
        self.watch = watch;
        launched.expect("only a watch stops a map");
    }
}
