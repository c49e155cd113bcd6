//! How many bytes a launch takes from memory and gives to it.

use std::collections::BTreeSet;

use cgis_ir::{BufferId, shape};

use super::{BufferUse, Effects, Hazard, SlotUse};
use crate::Plan;

/// The memory traffic of one launch.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Traffic {
    pub read: Vec<BufferId>,
    pub written: Vec<BufferId>,
    /// The buffers that are copied first, so that the kernel can read what it overwrites.
    pub copied: Vec<BufferId>,
    /// The bytes of the leaves that it reads, once, and of those that it writes, once.
    pub needed: u64,
    /// The same for the whole planes that they lie in, since memory moves in blocks; and a read and a write for each
    /// copy.
    pub moved: u64,
}

impl Traffic {
    /// The traffic of a kernel with these effects.
    pub fn of(plan: &Plan, effects: &Effects) -> Self {
        let buffers = |test: fn(&BufferUse) -> bool| -> Vec<BufferId> {
            effects.buffers.iter().filter(|used| test(used)).map(|used| used.buffer).collect()
        };
        let read = buffers(|used| used.any(SlotUse::is_needed));
        let written = buffers(BufferUse::is_written);
        let copied = buffers(|used| used.hazard() == Hazard::Copy);

        let leaves = effects.slots().map(|(slot, used)| {
            let slot = &plan.layout[slot];
            let passes = u64::from(used.is_needed()) + u64::from(used.is_written());
            let elements = shape::count(&plan.layout.buffers[slot.buffer].shape, &plan.sizes);
            elements.saturating_mul(u64::from(slot.bytes()) * passes)
        });
        let needed = leaves.fold(0, u64::saturating_add);
        let moved = effects.buffers.iter().map(|used| moved_bytes(plan, used)).fold(0, u64::saturating_add);
        Self { read, written, copied, needed, moved }
    }
}

fn moved_bytes(plan: &Plan, used: &BufferUse) -> u64 {
    let buffer = &plan.layout.buffers[used.buffer];
    let planes = |test: fn(SlotUse) -> bool| {
        let touched = used.slots.iter().filter(|(_, used)| test(**used));
        touched.map(|(&slot, _)| plan.layout[slot].plane).collect::<BTreeSet<u32>>().len() as u64
    };
    let copied = if used.hazard() == Hazard::Copy { 2 * u64::from(buffer.planes) } else { 0 };
    let passes = planes(SlotUse::is_needed) + planes(SlotUse::is_written) + copied;
    shape::count(&buffer.shape, &plan.sizes).saturating_mul(u64::from(buffer.stride_bytes) * passes)
}
