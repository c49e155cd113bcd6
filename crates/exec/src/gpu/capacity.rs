//! How streams fit a device: in windows where one binding is too small, and in pools where bindings are too few.

use cgis_ir::{Buffer, KernelId};

use super::wgsl::Resource;
use crate::plan::{BufferUse, Hazard, Plan, count};

/// The bindings kept for the scalars, the status and the partial results.
const RESERVED_SLOTS: usize = 3;
/// Shaders index the words of a binding with `i32`s, and need some room above the last.
const MAX_BINDING_BYTES: u64 = 1 << 32;

/// What a device lets one shader use.
#[derive(Clone, Copy, Debug)]
pub(super) struct Capacity {
    /// The storage buffers that it may bind.
    pub(super) slots: usize,
    /// The size of each.
    pub(super) binding_bytes: u64,
    /// A workgroup's shared memory.
    pub(super) shared_bytes: u32,
}

/// How a buffer is cut into windows, each of which is allocated and bound by itself.
#[derive(Clone, Copy, Debug)]
pub(super) struct Cut {
    pub(super) positions: u64,
    /// The positions in each window but the last. With several windows, it is a power of two.
    pub(super) per_window: u64,
    position_bytes: u64,
}

/// One version of a buffer that a kernel uses.
#[derive(Clone, Copy)]
pub(super) struct Wanted<'a> {
    pub(super) resource: Resource,
    pub(super) used: &'a BufferUse,
    pub(super) writable: bool,
    pub(super) cut: Cut,
}

/// Where a kernel finds its buffers.
#[derive(Default)]
pub(super) struct Placement<'a> {
    /// Those that have bindings of their own.
    pub(super) bound: Vec<Wanted<'a>>,
    /// Those that are copied into a shared binding, one after the other.
    pub(super) pools: Vec<Vec<Wanted<'a>>>,
}

impl Cut {
    /// The size of the whole buffer.
    pub(super) fn bytes(self) -> u64 {
        self.positions.saturating_mul(self.position_bytes)
    }

    pub(super) fn windows(self) -> usize {
        self.positions.div_ceil(self.per_window) as usize
    }

    /// The size of each window.
    pub(super) fn window_bytes(self) -> impl Iterator<Item = u64> {
        let starts = (0..self.positions).step_by(self.per_window as usize);
        starts.map(move |start| self.per_window.min(self.positions - start) * self.position_bytes)
    }
}

impl Placement<'_> {
    /// The bindings that it takes, with those that are kept for other things.
    pub(super) fn slots(&self) -> usize {
        self.bound.iter().map(|wanted| wanted.cut.windows()).sum::<usize>() + self.pools.len() + RESERVED_SLOTS
    }
}

/// The size of a pool with these buffers.
pub(super) fn pool_bytes(pool: &[Wanted]) -> u64 {
    pool.iter().map(|wanted| wanted.cut.bytes()).sum()
}

impl Capacity {
    /// That of a large GPU.
    pub(super) const AMPLE: Self = Self { slots: 1 << 16, binding_bytes: MAX_BINDING_BYTES, shared_bytes: 48 << 10 };

    pub(super) fn of(limits: &wgpu::Limits) -> Self {
        Self {
            slots: limits.max_storage_buffers_per_shader_stage as usize,
            binding_bytes: limits.max_storage_buffer_binding_size.min(limits.max_buffer_size).min(MAX_BINDING_BYTES),
            shared_bytes: limits.max_compute_workgroup_storage_size,
        }
    }

    /// The windows of a buffer.
    pub(super) fn cut(self, buffer: &Buffer, sizes: &[u32]) -> Cut {
        let (positions, position_bytes) = (count(&buffer.shape, sizes), u64::from(buffer.stride) * 4);
        let most = self.binding_bytes / position_bytes;
        Cut { positions, per_window: if positions <= most { positions } else { 1 << most.ilog2() }, position_bytes }
    }

    /// Pools a kernel's smallest buffers until the rest have bindings. The result may still take too many.
    pub(super) fn place<'a>(self, plan: &'a Plan, kernel: KernelId, sizes: &[u32]) -> Placement<'a> {
        let mut placement = Placement::default();
        for used in &plan.task(kernel).buffers {
            let cut = self.cut(&plan.layout.buffers[used.buffer], sizes);
            if used.hazard() != Hazard::None {
                placement.bound.push(Wanted { resource: Resource::Old(used.buffer), used, writable: false, cut });
            }
            let (resource, writable) = (Resource::Buffer(used.buffer), used.is_written());
            placement.bound.push(Wanted { resource, used, writable, cut });
        }
        let (mut slots, mut pooled) = (placement.slots(), 0);
        if slots > self.slots {
            placement.bound.sort_by_key(|wanted| std::cmp::Reverse(wanted.cut.bytes()));
        }
        while slots > self.slots
            && let Some(smallest) = placement.bound.pop_if(|wanted| wanted.cut.windows() == 1)
        {
            pooled += smallest.cut.bytes();
            match placement.pools.last_mut() {
                Some(pool) if pooled <= self.binding_bytes => {
                    slots -= 1;
                    pool.push(smallest);
                }
                _ => {
                    pooled = smallest.cut.bytes();
                    placement.pools.push(vec![smallest]);
                }
            }
        }
        placement
    }
}
