//! Maps that run inside the fold after them.
//!
//! Where a fused program has a map and a fold as neighbours, the map is held back. The fold then runs it as its *lead*, on
//! each chunk of positions just before it evaluates those. So it finds the map's results in the cache, and the threads
//! meet once instead of twice. Whatever else touches the data first [releases](Runner::release) the map.

use cgis_ir::KernelId;
use cgis_native::Code;
use cgis_opt::analysis::{Hazard, SlotUse};
use cgis_opt::{Kernel, Output, Plan, Work};

use super::{Runner, needs_counting};
use crate::cpu::fold::subtrees;
use crate::cpu::kernel::Compiled;
use crate::cpu::native::Native;

/// By kernel, the fold that it can lead.
pub(super) fn followers(plan: &Plan) -> Vec<Option<KernelId>> {
    let mut followers = vec![None; plan.kernels.len()];
    for pair in plan.program.neighbours.iter().flatten().flat_map(|neighbours| neighbours.kernels.windows(2)) {
        if can_lead(plan.kernel(pair[0]), plan.kernel(pair[1])) {
            followers[pair[0].index()] = Some(pair[1]);
        }
    }
    followers
}

/// Whether each position of a fold needs only what that position of a map has left, and evaluates it just once.
fn can_lead(first: &Kernel, second: &Kernel) -> bool {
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
pub(super) fn lead_code(compiled: Option<&Compiled>) -> Option<&Code> {
    let Some(Native::Map(code)) = &compiled?.native else { return None };
    code.tile().is_none().then_some(code)
}

impl Runner {
    /// Whether a kernel that has been compiled is to be held back.
    pub(super) fn leads(&self, kernel: KernelId) -> bool {
        let is_native = |fold: KernelId| self.kernels[fold.index()].as_ref().is_some_and(|it| it.native.is_some());
        self.followers[kernel.index()].is_some_and(is_native)
            && lead_code(self.kernels[kernel.index()].as_ref()).is_some()
    }

    /// Releases the map that is held back, unless it can lead this launch.
    pub(super) fn release_unless_leading(&mut self, kernel: KernelId, scalars: &[u8]) {
        let Some(map) = self.held else { return };
        let mut read = self.plan.kernel(map).effects.scalars_read.iter().map(|&slot| &self.plan.scalars.slots[slot]);
        let agrees =
            read.all(|slot| slot.is_resident || self.scalars[slot.bytes.clone()] == scalars[slot.bytes.clone()]);
        if self.followers[map.index()] != Some(kernel) || !agrees {
            self.release();
        }
    }

    /// Runs the map that is held back, by itself. It has no long loops, and nothing stops it, so this cannot fail.
    pub(super) fn release(&mut self) {
        let Some(map) = self.held.take() else { return };
        let watch = std::mem::take(&mut self.watch);
        let launched = self.launch_code(map, self.plan.kernel(map).domain(&self.plan));
        self.watch = watch;
        launched.expect("only a watch stops a map");
    }
}
