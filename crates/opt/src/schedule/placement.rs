//! How buffers fit a device: in windows where one binding is too small, and in pools where bindings are too few.

use cgis_ir::{Buffer, BufferId, shape};

use crate::Plan;
use crate::analysis::{BufferUse, Effects, Hazard};

/// The bindings kept for the scalars, the status and the partial results.
const RESERVED_BINDINGS: usize = 3;
/// Shaders index the entries of a binding with `i32`s, and need some room above the last.
const MAX_BINDING_BYTES: u64 = 1 << 32;

/// What a device lets one shader use.
#[derive(Clone, Copy, Debug)]
pub struct Capacity {
    /// The storage buffers that it may bind.
    pub bindings: usize,
    /// The size of each.
    pub binding_bytes: u64,
    pub workgroup_bytes: u32,
}

/// How a buffer is cut into windows, each of which is allocated and bound by itself.
#[derive(Clone, Copy, Debug)]
pub struct Cut {
    pub positions: u64,
    /// The positions in each window but the last. With several windows, it is a power of two.
    pub per_window: u64,
    position_bytes: u64,
}

/// A storage buffer that a shader uses.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Resource {
    Buffer(BufferId),
    /// A buffer as it was before the launch.
    Old(BufferId),
    Scalars,
    Status,
    /// The intermediate results of a fold.
    Partials,
    /// Copies of some buffers that found no binding.
    Pool(usize),
}

/// One version of a buffer that a kernel uses.
#[derive(Clone, Debug)]
pub struct Array {
    pub resource: Resource,
    pub used: BufferUse,
    pub cut: Cut,
    pub is_writable: bool,
    /// Whether it is only ever touched four positions at a time.
    pub is_wide: bool,
}

/// Where a kernel finds its buffers.
#[derive(Clone, Debug, Default)]
pub struct Placement {
    /// Those that have bindings of their own.
    pub bound: Vec<Array>,
    /// Those that are copied into a shared binding, one after the other, around each launch.
    pub pools: Vec<Vec<Array>>,
}

impl Capacity {
    /// That of a large GPU.
    pub const AMPLE: Self = Self { bindings: 1 << 16, binding_bytes: MAX_BINDING_BYTES, workgroup_bytes: 48 << 10 };

    /// The windows of a buffer.
    pub fn cut(self, buffer: &Buffer, sizes: &[u32]) -> Cut {
        let positions = shape::count(&buffer.shape, sizes);
        let position_bytes = u64::from(buffer.stride_bytes);
        let most = self.binding_bytes.min(MAX_BINDING_BYTES) / position_bytes;
        Cut { positions, per_window: if positions <= most { positions } else { 1 << most.ilog2() }, position_bytes }
    }
}

impl Cut {
    /// The size of the whole buffer.
    pub fn bytes(self) -> u64 {
        self.positions.saturating_mul(self.position_bytes)
    }

    /// The number of windows.
    pub fn windows(self) -> usize {
        self.positions.div_ceil(self.per_window) as usize
    }

    /// The size of each window.
    pub fn window_bytes(self) -> impl Iterator<Item = u64> {
        let starts = (0..self.positions).step_by(self.per_window as usize);
        starts.map(move |start| self.per_window.min(self.positions - start) * self.position_bytes)
    }
}

impl Array {
    /// Whether stores combine with its elements.
    pub fn is_atomic(&self) -> bool {
        self.is_writable && self.used.any(|slot| slot.combined)
    }
}

/// The size of a pool with these buffers.
pub fn pool_bytes(pool: &[Array]) -> u64 {
    pool.iter().map(|array| array.cut.bytes()).sum()
}

impl Placement {
    /// Pools a kernel's smallest buffers until the rest have bindings. The result may still take too many.
    pub fn new(plan: &Plan, effects: &Effects, capacity: Capacity) -> Self {
        let mut placement = Self::default();
        for used in &effects.buffers {
            let cut = capacity.cut(&plan.layout.buffers[used.buffer], &plan.sizes);
            let array =
                |resource, is_writable| Array { resource, used: used.clone(), cut, is_writable, is_wide: false };
            if used.hazard() != Hazard::None {
                placement.bound.push(array(Resource::Old(used.buffer), false));
            }
            placement.bound.push(array(Resource::Buffer(used.buffer), used.is_written()));
        }
        let mut bindings = placement.bindings();
        if bindings > capacity.bindings {
            placement.bound.sort_by_key(|array| std::cmp::Reverse(array.cut.bytes()));
        }
        let mut pooled_bytes = 0;
        while bindings > capacity.bindings
            && let Some(smallest) = placement.bound.pop_if(|array| array.cut.windows() == 1)
        {
            pooled_bytes += smallest.cut.bytes();
            match placement.pools.last_mut() {
                Some(pool) if pooled_bytes <= capacity.binding_bytes.min(MAX_BINDING_BYTES) => {
                    bindings -= 1;
                    pool.push(smallest);
                }
                Some(_) | None => {
                    pooled_bytes = smallest.cut.bytes();
                    placement.pools.push(vec![smallest]);
                }
            }
        }
        placement
    }

    /// The bindings that it takes, with those that are kept for other things.
    pub fn bindings(&self) -> usize {
        self.bound.iter().map(|array| array.cut.windows()).sum::<usize>() + self.pools.len() + RESERVED_BINDINGS
    }

    /// Each pooled buffer with the number of its pool, and the byte at which it starts there.
    pub fn pooled(&self) -> impl Iterator<Item = (&Array, usize, u64)> {
        self.pools.iter().enumerate().flat_map(|(pool, arrays)| {
            arrays
                .iter()
                .scan(0, move |end, array| Some((array, pool, std::mem::replace(end, *end + array.cut.bytes()))))
        })
    }

    /// Makes the buffers that pass `test` wide, if they have one binding to themselves.
    pub(super) fn widen(&mut self, test: impl Fn(&BufferUse) -> bool) {
        for array in &mut self.bound {
            array.is_wide = array.cut.windows() == 1 && test(&array.used);
        }
    }
}
