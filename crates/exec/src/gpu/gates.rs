//! Which shaders do nothing after a wrong guess, and which of them check the guesses.

use std::collections::BTreeMap;
use std::sync::Arc;

use cgis_ir::KernelId;
use cgis_opt::schedule::sort::SortSchedule;
use cgis_opt::schedule::{Placement, Schedule, Strategy};
use cgis_opt::ssa::{Op, Operation, WorkgroupOp};
use cgis_opt::{Kernel, Plan, Work};
use cgis_wgsl::gate::{Check, Halt};

use super::Gpu;
use super::shaders::{Module, Pipelines};
use crate::{Result, TestedLoop};

/// The most instructions of a test that every thread of another kernel computes.
const MAX_CARRIED_INSTRUCTIONS: u64 = 64;

/// What the shader of a kernel in a [`TestedLoop`] does besides its work. It binds the halt buffer.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Gate {
    check: Option<Check>,
}

/// Compiles a module, with the halt buffer after its own unless that is unbound. Also returns whether it is new.
pub(super) fn compile(gpu: &Gpu, mut module: Module, halt: Halt) -> Result<(Arc<Pipelines>, bool)> {
    if halt != Halt::Unbound {
        module.writable.push(halt.check().is_some());
    }
    gpu.compile(&module)
}

/// The gates of all kernels that have one.
pub(super) fn gates(gpu: &Gpu, plan: &Plan) -> BTreeMap<KernelId, Gate> {
    let loops = TestedLoop::all(plan);
    let kernels = loops.iter().flat_map(|tested| &tested.kernels);
    let mut gates: BTreeMap<_, _> =
        kernels.filter(|&&id| has_free_binding(gpu, plan, plan.kernel(id))).map(|&id| (id, Gate::default())).collect();
    // DirectX's old compiler refuses a barrier after a return that depends on writable memory.
    let can_carry = gpu.device.adapter_info().backend != wgpu::Backend::Dx12;
    let tests = || loops.iter().flat_map(|tested| &tested.tests);
    for (&kernel, test) in tests().filter(|&(&kernel, _)| can_carry && is_light(plan.kernel(kernel))) {
        if let Some(gate) = test.follower.and_then(|follower| gates.get_mut(&follower)) {
            gate.check = Some(Check::Before(kernel));
        }
    }
    for (kernel, test) in tests() {
        if let Some(gate) = gates.get_mut(kernel) {
            gate.check = Some(Check::Own(test.condition));
        }
    }
    gates
}

impl Gate {
    /// What a shader with this schedule does with the halt buffer. It cannot compute a condition whose inputs it changes.
    pub(super) fn halt(self, plan: &Plan, kernel: &Kernel, schedule: &Schedule) -> Halt {
        let changes_inputs = |test: KernelId| {
            !plan.kernel(test).effects.scalars_read.is_disjoint(&schedule.effects.scalars_written)
                && first_dispatch_writes_scalars(kernel, schedule)
        };
        match self.check {
            None => Halt::Read,
            Some(Check::Before(test)) if changes_inputs(test) => Halt::Read,
            Some(check) => Halt::Checking(check),
        }
    }
}

/// Whether a schedule that writes scalars may do so in its first dispatch.
fn first_dispatch_writes_scalars(kernel: &Kernel, schedule: &Schedule) -> bool {
    let Strategy::Cooperative(cooperative) = &schedule.strategy else {
        return schedule.dispatches.len() == 1 || kernel.bounds.is_some();
    };
    let first = &cooperative.passes[0].function;
    first.any(&first.body, &|instruction| matches!(instruction.op, Op::Workgroup(WorkgroupOp::WriteScalar(_))))
}

/// Whether a condition is a little arithmetic on scalars.
fn is_light(test: &Kernel) -> bool {
    let needs_more = |op: &Op| match op {
        Op::Pure(operation) => matches!(operation, Operation::Table(_) | Operation::ScalarAt { .. }),
        other => !matches!(other, Op::If(_)),
    };
    test.scalar_map().is_some() && test.cost.is_within(MAX_CARRIED_INSTRUCTIONS) && !test.any(needs_more)
}

/// Whether the device has a binding left for the halt buffer.
fn has_free_binding(gpu: &Gpu, plan: &Plan, kernel: &Kernel) -> bool {
    let capacity = gpu.capacity;
    match &kernel.work {
        Work::Sort(sort) => SortSchedule::propose(plan, sort, capacity)
            .stages
            .iter()
            .all(|stage| stage.arrays.iter().map(|words| words.windows()).sum::<usize>() < capacity.bindings),
        Work::Map(_) | Work::Fold(_) | Work::Product(_) => {
            Placement::new(plan, kernel, capacity).bindings() < capacity.bindings
        }
    }
}
