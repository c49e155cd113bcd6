//! What the kernels of a program take from memory and give to it, without running them.

use std::sync::Arc;

use cgis_ir::{BufferId, KernelId, Program};

use super::{BufferUse, Hazard, Plan};

/// The memory traffic of one launch.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Traffic {
    pub kernel: KernelId,
    pub read: Vec<BufferId>,
    pub written: Vec<BufferId>,
    /// The buffers that are copied first, so that the kernel can read what it overwrites.
    pub copied: Vec<BufferId>,
    /// The bytes of the leaves that it reads, once, and of those that it writes, once.
    pub needed: u64,
    /// The same for whole buffers, since memory moves in blocks; and a read and a write for each copy.
    pub moved: u64,
}

/// The traffic of each call and matrix step in CONTROL, for these values of the sizes.
pub fn traffic(program: Arc<Program>, sizes: &[u32]) -> Vec<Traffic> {
    let plan = Plan::new(program);
    let reported = plan.program.kernels.iter().filter(|(_, kernel)| kernel.reported);
    let traffic = reported.map(|(kernel, _)| {
        let task = plan.task(kernel);
        let those = |test: fn(&BufferUse) -> bool| {
            let mut buffers: Vec<_> = task.buffers.iter().filter(|used| test(used)).map(|used| used.buffer).collect();
            buffers.sort_unstable();
            buffers
        };
        let (read, written) = (those(|used| used.needed() != 0), those(BufferUse::is_written));
        let copied = those(|used| used.hazard() == Hazard::Copy);
        let passes = [&read, &written, &copied, &copied].into_iter().flatten().map(|&id| &plan.layout.buffers[id]);
        let moved = passes.map(|buffer| buffer.bytes(sizes)).fold(0, u64::saturating_add);
        Traffic { kernel, read, written, copied, needed: task.bytes(&plan.layout, sizes), moved }
    });
    traffic.collect()
}
