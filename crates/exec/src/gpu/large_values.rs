//! Values that are too large for a shader.
//!
//! A shader has code for each component that it loads or stores, and a driver's time to compile that grows faster than
//! their number. A thread also has little memory for its local arrays, and for values that do not fit its registers.

use cgis_ir::{KernelId, Param};
use cgis_opt::ssa::{Function, Op, Operation};
use cgis_opt::{Kernel, Output, Plan, Work};

use super::Gpu;
use crate::{Error, ErrorKind, Result};

/// The most components that the shader of a kernel with arrays loads and stores: on a GPU, and on a software driver.
const MAX_MOVES: u64 = 8192;
const MAX_SOFTWARE_MOVES: u64 = 2048;
/// How often the shader of a reduction, and of a scan, moves a value between its threads and its dispatches.
const REDUCTION_MOVES: u64 = 6;
const SCAN_MOVES: u64 = 12;
/// The calls that join two values in an entry point of either.
const REDUCTION_JOINS: u64 = 2;
const SCAN_JOINS: u64 = 5;
/// The most memory of a thread: on a GPU, and on a software driver. At 16 KiB, NVIDIA's driver loses the device.
const MAX_THREAD_BYTES: u64 = 8 << 10;
const MAX_SOFTWARE_THREAD_BYTES: u64 = 64 << 10;

/// Fails if the values of a kernel that runs on the device are too large for it.
pub(super) fn check(gpu: &Gpu, plan: &Plan, id: KernelId) -> Result<()> {
    let kernel = plan.kernel(id);
    if kernel.stays_on_host(plan) {
        return Ok(());
    }
    let cgis_ir::Kernel { name, span, .. } = &plan.program.kernels[id];
    let device = &gpu.info.name;
    let refusal = |message: String| {
        let help = "use smaller arrays, one more dimension of a stream in their place, or the `cpu` back end";
        Err(Error::new(ErrorKind::Limit, message).help(help).at(*span))
    };
    let takes_arrays = takes_arrays(plan, id);
    let moves = moves(plan, kernel);
    let most = if gpu.info.software { MAX_SOFTWARE_MOVES } else { MAX_MOVES };
    if moves > most && takes_arrays {
        return refusal(format!(
            "the shader of `{name}` would load and store {moves} components, but {device} is given at most {most}"
        ));
    }
    let bytes = local_bytes(kernel) + if takes_arrays { held_bytes(plan, kernel) } else { 0 };
    let most = if gpu.info.software { MAX_SOFTWARE_THREAD_BYTES } else { MAX_THREAD_BYTES };
    if bytes > most {
        return refusal(format!(
            "the arrays of `{name}` take {bytes} bytes in each thread, but {device} is given at most {most}"
        ));
    }
    if let Work::Fold(fold) = &kernel.work {
        let bytes = value_bytes(plan, &fold.outputs);
        let most = u64::from(gpu.capacity.workgroup_bytes);
        if bytes > most {
            return refusal(format!("`{name}` joins values of {bytes} bytes, but {device} has room for {most}"));
        }
    }
    Ok(())
}

/// Whether the data that a kernel is given, or the value that it folds, has an array in it.
fn takes_arrays(plan: &Plan, id: KernelId) -> bool {
    let Some(launch) = plan.program.kernels[id].work.launch() else { return false };
    let function = &plan.program.functions[launch.function];
    function.params.iter().any(|&param| match param {
        Param::Value(variable, _) => function.variables[variable].ty.has_array(),
        Param::Stream(stream) => function.streams[stream].element.has_array(),
    })
}

/// The memory for a kernel's local arrays, if a driver gives each use of a fold's functions its own.
fn local_bytes(kernel: &Kernel) -> u64 {
    let of = function_local_bytes;
    match &kernel.work {
        Work::Map(map) => of(&map.function),
        Work::Fold(fold) if fold.scan.is_some() => 2 * of(&fold.element) + SCAN_JOINS * of(&fold.combine),
        Work::Fold(fold) => of(&fold.element) + REDUCTION_JOINS * of(&fold.combine),
        Work::Product(_) | Work::Sort(_) => 0,
    }
}

fn function_local_bytes(function: &Function) -> u64 {
    function.used_locals().into_iter().map(|id| u64::from(cgis_wgsl::local_bytes(&function.locals[id]))).sum()
}

/// The whole values that a thread holds at once: what it loads at its position or what it stores there, or those that
/// it joins.
fn held_bytes(plan: &Plan, kernel: &Kernel) -> u64 {
    let own = kernel.effects.slots().filter(|(_, used)| used.read_own);
    let loaded: u64 = own.map(|(slot, _)| u64::from(plan.layout[slot].ty.bytes())).sum();
    loaded.max(match &kernel.work {
        Work::Map(map) => value_bytes(plan, &map.outputs),
        Work::Fold(fold) => value_bytes(plan, &fold.outputs) * if fold.scan.is_some() { 4 } else { 2 },
        Work::Product(_) | Work::Sort(_) => 0,
    })
}

fn value_bytes(plan: &Plan, outputs: &[Output]) -> u64 {
    outputs.iter().map(|output| u64::from(output.ty(plan).bytes())).sum()
}

/// The components that a kernel's shader has code to load or store.
fn moves(plan: &Plan, kernel: &Kernel) -> u64 {
    let (outputs, times) = match &kernel.work {
        Work::Map(map) => (&map.outputs[..], 1),
        Work::Fold(fold) => (&fold.outputs[..], if fold.scan.is_some() { SCAN_MOVES } else { REDUCTION_MOVES }),
        Work::Product(_) | Work::Sort(_) => (&[][..], 0),
    };
    let mut moves = times * outputs.iter().map(|output| u64::from(output.ty(plan).width)).sum::<u64>();
    for function in kernel.work.functions() {
        function.walk(&function.body, &mut |instruction| match instruction.op {
            Op::Pure(Operation::Element(slot) | Operation::Gather { slot, .. } | Operation::Load(slot, _))
            | Op::Read { slot, .. } => moves += u64::from(plan.layout[slot].ty.width),
            Op::Store { components, .. } => moves += u64::from(components.width()),
            Op::Log { message, .. } => moves += u64::from(plan.messages.list[message].words),
            Op::Pure(Operation::Scalar(_)) => moves += instruction.results.len() as u64,
            Op::Pure(_) | Op::ReadLocal(_) | Op::WriteLocal(_) | Op::Probe { .. } => {}
            Op::If(_) | Op::Loop(_) | Op::BreakUnless | Op::Call(_) | Op::Workgroup(_) => {}
        });
    }
    moves
}
