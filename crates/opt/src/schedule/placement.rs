//! How buffers fit a device: in windows where one binding is too small, and in pools where bindings are too few.

use cgis_ir::{Buffer, BufferId, SlotId};

use super::sort::Workspace;
use super::{Pass, QUAD, WORD_BYTES};
use crate::analysis::{BufferUse, Effects, Hazard};
use crate::ssa::{Function, Op, Operation, WorkgroupOp};
use crate::{Kernel, Plan};

/// The bindings kept for the scalars, the status, and a fold's partial results or a map's log.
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
    /// The memory of a workgroup, and its threads.
    pub workgroup_bytes: u32,
    pub threads: u32,
}

/// How a buffer is cut into windows, each of which is allocated and bound by itself.
///
/// Where entries are not whole words, the last window is padded to whole quads of them, which are.
#[derive(Clone, Copy, Debug)]
pub struct Cut {
    pub entries: u64,
    /// The entries in each window but the last. With several windows, it is a power of two.
    pub per_window: u64,
    entry_bytes: u64,
}

/// A storage buffer that a shader uses.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Resource {
    Buffer(BufferId),
    /// A buffer as it was before the launch.
    Old(BufferId),
    Scalars,
    /// The kernel's arrays of constants.
    Tables,
    Status,
    /// The intermediate results of a fold.
    Partials,
    /// What a launch prints, and its failed assertion.
    Log,
    /// Copies of some buffers that found no binding.
    Pool(usize),
    /// Scratch memory of sorts.
    Sorting(Workspace),
}

/// One version of a buffer that a kernel uses.
#[derive(Clone, Debug)]
pub struct Array {
    pub resource: Resource,
    pub used: BufferUse,
    pub cut: Cut,
    pub is_writable: bool,
    /// Whether its cells are as wide as they can be. Then it is stored to only four positions at a time.
    pub is_wide: bool,
    /// Whether different threads may write to different components of one vector.
    pub shares_vectors: bool,
    /// Whether different threads write to parts of one word.
    pub shares_words: bool,
    /// Whether stores combine with components of 64 bits, which a pool of words cannot do.
    combines_64_bits: bool,
}

/// Where a kernel finds its buffers.
#[derive(Clone, Debug, Default)]
pub struct Placement {
    /// Those that have bindings of their own.
    pub bound: Vec<Array>,
    /// Those that are copied into a shared binding, one after the other, around each launch.
    pub pools: Vec<Vec<Array>>,
    has_tables: bool,
}

impl Capacity {
    /// That of a large GPU.
    pub const AMPLE: Self =
        Self { bindings: 1 << 16, binding_bytes: MAX_BINDING_BYTES, workgroup_bytes: 48 << 10, threads: 1024 };

    /// The windows of a buffer.
    pub fn cut(self, buffer: &Buffer, sizes: &[u32]) -> Cut {
        let (entries, entry_bytes) = (buffer.entries(sizes), u64::from(buffer.stride_bytes));
        let whole = Cut { entries, per_window: entries, entry_bytes };
        let most_bytes = self.binding_bytes.min(MAX_BINDING_BYTES);
        if whole.bytes() <= most_bytes {
            return whole;
        }
        Cut { per_window: 1 << (most_bytes / entry_bytes).ilog2(), ..whole }
    }
}

impl Cut {
    /// The size of all windows together.
    pub fn bytes(self) -> u64 {
        self.padded_bytes(self.entries)
    }

    /// The number of windows.
    pub fn windows(self) -> usize {
        self.entries.div_ceil(self.per_window) as usize
    }

    /// The size of each window.
    pub fn window_bytes(self) -> impl Iterator<Item = u64> {
        let starts = (0..self.entries).step_by(self.per_window as usize);
        starts.map(move |start| self.padded_bytes(self.per_window.min(self.entries - start)))
    }

    /// Whether an entry is whole words.
    pub fn has_whole_words(self) -> bool {
        self.entry_bytes.is_multiple_of(WORD_BYTES.into())
    }

    fn padded_bytes(self, entries: u64) -> u64 {
        let together = if self.has_whole_words() { 1 } else { QUAD.into() };
        entries.div_ceil(together).saturating_mul(together * self.entry_bytes)
    }
}

impl Array {
    /// Whether its stores are atomic.
    pub fn is_atomic(&self) -> bool {
        self.is_writable && (self.shares_words || self.used.any(|slot| slot.combined))
    }

    fn fits_a_pool(&self) -> bool {
        self.cut.windows() == 1 && !self.combines_64_bits
    }
}

fn any(functions: &[&Function], test: impl Fn(&Op) -> bool) -> bool {
    functions.iter().any(|function| function.any(&function.body, &|instruction| test(&instruction.op)))
}

/// Whether `op` stores to only some components of a vector in `buffer`.
fn stores_part(plan: &Plan, op: &Op, buffer: BufferId) -> bool {
    let Op::Store { slot, components, .. } = op else { return false };
    plan.layout[*slot].buffer == buffer && components.width() < plan.layout[*slot].ty.width
}

/// The size of a pool with these buffers.
pub fn pool_bytes(pool: &[Array]) -> u64 {
    pool.iter().map(|array| array.cut.bytes()).sum()
}

impl Placement {
    /// Pools a kernel's smallest buffers until the rest have bindings. The result may still take too many.
    pub fn new(plan: &Plan, kernel: &Kernel, capacity: Capacity) -> Self {
        Self::of_functions(plan, &kernel.work.functions(), &kernel.effects, capacity)
    }

    /// The same for the passes of a cooperative schedule. What they move in quads is wide, if nothing else stores to
    /// it.
    pub(super) fn of_passes(plan: &Plan, passes: &[Pass], effects: &Effects, capacity: Capacity) -> Self {
        let functions: Vec<&Function> = passes.iter().map(|pass| &pass.function).collect();
        let mut placement = Self::of_functions(plan, &functions, effects, capacity);
        placement.widen(|array| {
            let buffer = array.used.buffer;
            let is_in = |slot: SlotId| plan.layout[slot].buffer == buffer;
            let is_source = matches!(array.resource, Resource::Old(_)) || array.used.hazard() == Hazard::None;
            let has_quads = any(&functions, |op| match *op {
                Op::Workgroup(WorkgroupOp::ReadQuad(slot)) => is_source && is_in(slot),
                Op::Workgroup(WorkgroupOp::WriteQuad(slot)) => array.is_writable && is_in(slot),
                _ => false,
            });
            let stores_less = any(&functions, |op| match *op {
                Op::Store { slot, .. } => is_in(slot),
                Op::Workgroup(WorkgroupOp::WriteQuad(slot)) => {
                    is_in(slot) && plan.layout[slot].bytes() < plan.layout.buffers[buffer].stride_bytes
                }
                _ => false,
            });
            let elements = array.cut.entries / u64::from(plan.layout.buffers[buffer].planes);
            has_quads && elements.is_multiple_of(QUAD.into()) && !(array.is_writable && stores_less)
        });
        for array in placement.bound.iter_mut().filter(|array| array.is_wide) {
            array.shares_words = false;
        }
        placement
    }

    fn of_functions(plan: &Plan, functions: &[&Function], effects: &Effects, capacity: Capacity) -> Self {
        let has_tables = any(functions, |op| matches!(op, Op::Pure(Operation::Table(_))));
        let mut placement = Self { has_tables, ..Self::default() };
        for used in &effects.buffers {
            let cut = capacity.cut(&plan.layout.buffers[used.buffer], &plan.sizes);
            let combines_64_bits =
                used.slots.iter().any(|(&slot, used)| used.combined && plan.layout[slot].ty.base.is_64_bit());
            let shares_vectors =
                used.any(|slot| slot.scattered) && any(functions, |op| stores_part(plan, op, used.buffer));
            let has_format = used.slots.keys().any(|&slot| plan.layout[slot].format.is_some());
            let array = |resource, is_writable| Array {
                resource,
                used: used.clone(),
                cut,
                is_writable,
                is_wide: false,
                shares_vectors: is_writable && shares_vectors,
                shares_words: is_writable && (!cut.has_whole_words() || shares_vectors && has_format),
                combines_64_bits: is_writable && combines_64_bits,
            };
            if used.hazard() != Hazard::None {
                placement.bound.push(array(Resource::Old(used.buffer), false));
            }
            placement.bound.push(array(Resource::Buffer(used.buffer), used.is_written()));
        }
        let mut bindings = placement.bindings();
        if bindings > capacity.bindings {
            placement.bound.sort_by_key(|array| (array.fits_a_pool(), std::cmp::Reverse(array.cut.bytes())));
        }
        let mut pooled_bytes = 0;
        while bindings > capacity.bindings
            && let Some(smallest) = placement.bound.pop_if(|array| array.fits_a_pool())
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
        let windows: usize = self.bound.iter().map(|array| array.cut.windows()).sum();
        windows + self.pools.len() + usize::from(self.has_tables) + RESERVED_BINDINGS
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
    pub(super) fn widen(&mut self, test: impl Fn(&Array) -> bool) {
        for array in &mut self.bound {
            array.is_wide = array.cut.windows() == 1 && test(array);
        }
    }

    /// Notes that each thread stores whole quads of elements, and so has its words to itself.
    pub(super) fn store_in_quads(&mut self) {
        for array in self.bound.iter_mut().chain(self.pools.iter_mut().flatten()) {
            array.shares_words = false;
        }
    }
}
