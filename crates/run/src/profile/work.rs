//! The work of one launch, on average.

use cgis_exec::KernelTime;
use cgis_ir::{Domain, KernelId, Launch, SlotId};
use cgis_opt::ssa::{Block, Function, Op, Operation};
use cgis_opt::{Output, Plan, Work, positions};

/// The least that it must move. That is its whole streams, unless it runs over counters or works in place, and its
/// positions cannot reach so much.
pub(crate) fn bytes(plan: &Plan, id: KernelId, time: &KernelTime) -> u64 {
    let is_partial = |launch: &Launch| {
        let streams = plan.program.functions[launch.function].streams.values();
        matches!(launch.domain, Domain::Counters(_)) || streams.iter().any(|stream| stream.is_in_place)
    };
    if !plan.program.kernels[id].work.launch().is_some_and(is_partial) {
        return time.bytes;
    }
    let kernel = plan.kernel(id);
    let positions = match kernel.bounds {
        Some(_) => time.positions.unwrap_or(0).div_ceil(time.launches.max(1)),
        None => positions::count(&kernel.domain(plan)),
    };
    let functions = kernel.work.functions();
    let reached = functions.iter().map(|it| bytes_reached(plan, it, &it.body));
    let each = reached.fold(bytes_returned(plan, &kernel.work), u64::saturating_add);
    time.bytes.min(each.saturating_mul(positions))
}

/// The bytes of the elements that one position of a map gives as its results.
fn bytes_returned(plan: &Plan, work: &Work) -> u64 {
    let Work::Map(map) = work else { return 0 };
    let bytes = map.outputs.iter().map(|output| match *output {
        Output::Element(slot) => u64::from(plan.layout[slot].bytes()),
        Output::Scalar(_) => 0,
    });
    bytes.sum()
}

/// The most bytes of streams that one position reads and writes in `block`.
fn bytes_reached(plan: &Plan, function: &Function, block: &Block) -> u64 {
    let bytes = |slot: SlotId| u64::from(plan.layout[slot].bytes());
    let instructions = function.instructions_of(block).map(|instruction| {
        let blocks = instruction.op.blocks().iter();
        let inside = blocks.map(|inner| bytes_reached(plan, function, inner)).fold(0, u64::saturating_add);
        match instruction.op {
            Op::Pure(Operation::Element(slot) | Operation::Gather { slot, .. } | Operation::Load(slot, _))
            | Op::Read { slot, .. } => bytes(slot),
            Op::Store { slot, combine, .. } => bytes(slot) * if combine.is_some() { 2 } else { 1 },
            Op::Loop(ref repeated) => inside.saturating_mul(repeated.trip_count.most().map_or(u64::MAX, u64::from)),
            _ => inside,
        }
    });
    instructions.fold(0, u64::saturating_add)
}

/// Its operations, if they have been counted or its code fixes them.
pub(crate) fn operations(plan: &Plan, id: KernelId, time: &KernelTime) -> Option<f64> {
    let kernel = plan.kernel(id);
    let launches = time.launches.max(1) as f64;
    match (time.operations, &kernel.bounds) {
        (Some(count), _) => Some(count as f64 / launches),
        (None, Some(_)) => Some(kernel.cost.operations? * time.positions? as f64 / launches),
        (None, None) => plan.operations(id),
    }
}
