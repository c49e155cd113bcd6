//! What a kernel reads and writes, and where it reads what it overwrites.
//!
//! The language promises that a kernel sees all data as it was before the launch, while a device runs its positions in
//! any order. One walk over the instructions notes how each leaf is used, and the [`Hazard`] of each buffer follows
//! from that. It tells a back end whether it can work in place, or needs a second buffer or a copy.
//!
//! A scatter is *contested* unless it is proved that no two positions store to the same element. The proof needs, for
//! each axis of the domain, a coordinate that depends on that axis alone, cannot wrap, and is the same affine function
//! in all stores to the leaf. So `T[y, x + 1]` is not contested, and `counts[key]` is.
//!
//! This looks at the instructions that will run, probes included. So the memory that a launch is given always suits its
//! code: a read that a probe keeps alive is a read like any other.

use std::collections::{BTreeMap, BTreeSet};

use cgis_ir::{BufferId, Neighbours, SlotId};

use super::Affine;
use crate::kernel::{Output, Work};
use crate::ssa::{Address, Function, Op, Operation, WorkgroupOp};
use crate::{Plan, ScalarSlotId};

/// The data that a kernel touches.
#[derive(Clone, Debug, Default)]
pub struct Effects {
    /// In the order of the layout.
    pub buffers: Vec<BufferUse>,
    pub scalars_read: BTreeSet<ScalarSlotId>,
    /// Those of them that it reads by an index, which takes the device's copy even if they are not resident.
    pub scalars_indexed: BTreeSet<ScalarSlotId>,
    pub scalars_written: BTreeSet<ScalarSlotId>,
    /// Whether it may print, or fail an assertion.
    pub logs: bool,
}

/// What a kernel does with one buffer.
#[derive(Clone, Debug)]
pub struct BufferUse {
    pub buffer: BufferId,
    /// The leaves that it touches.
    pub slots: BTreeMap<SlotId, SlotUse>,
    /// Whether nothing of the old contents is left after the launch.
    pub is_replaced: bool,
}

/// What a kernel does with one leaf of a stream.
#[derive(Clone, Copy, Debug, Default)]
pub struct SlotUse {
    /// Each position reads its own element.
    pub read_own: bool,
    /// A position may read any element.
    pub read_any: bool,
    /// A position may read any element as it is then, from the memory that is written.
    pub read_in_place: bool,
    /// Every element is written once.
    pub written_all: bool,
    /// A position may write any element.
    pub scattered: bool,
    /// Such a write combines with the element, atomically.
    pub combined: bool,
    /// Such writes of different positions may meet in one element.
    pub contested: bool,
}

/// What it takes for a kernel to see a buffer as it was before the launch.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Hazard {
    /// Nothing, since no position reads what another writes.
    None,
    /// It replaces the buffer, so it reads the old one and fills a second one.
    Flip,
    /// It reads a copy.
    Copy,
}

impl SlotUse {
    /// Whether the code loads the leaf.
    pub fn is_read(self) -> bool {
        self.read_own || self.read_any || self.read_in_place
    }

    /// Whether the launch changes the leaf.
    pub fn is_written(self) -> bool {
        self.written_all || self.scattered
    }

    /// Whether the old values matter to the launch.
    pub(crate) fn is_needed(self) -> bool {
        self.is_read() || self.combined
    }
}

impl BufferUse {
    /// Whether the use of some leaf passes `test`.
    pub fn any(&self, test: impl Fn(SlotUse) -> bool) -> bool {
        self.slots.values().copied().any(test)
    }

    /// Whether the launch changes the buffer.
    pub fn is_written(&self) -> bool {
        self.any(SlotUse::is_written)
    }

    /// Whether running the kernel again, after a launch that was broken off, needs the buffer's old contents.
    pub fn needs_backup(&self) -> bool {
        self.any(|slot| slot.scattered || slot.written_all && slot.is_read())
    }

    /// What it takes for all reads to see the old contents.
    pub fn hazard(&self) -> Hazard {
        if !self.any(|slot| slot.read_any && slot.is_written() || slot.read_own && slot.scattered) {
            Hazard::None
        } else if self.is_replaced {
            Hazard::Flip
        } else {
            Hazard::Copy
        }
    }
}

impl Effects {
    pub(crate) fn of(plan: &Plan, work: &Work) -> Self {
        let mut found = Collector::default();
        match work {
            Work::Map(map) => {
                found.function(plan, &map.function);
                found.outputs(&map.outputs);
            }
            Work::Fold(fold) => {
                found.function(plan, &fold.element);
                found.function(plan, &fold.combine);
                found.outputs(&fold.outputs);
            }
            Work::Product(product) => {
                found.slot(product.left).read_any = true;
                found.slot(product.right).read_any = true;
                found.slot(product.result).written_all = true;
            }
            // So each buffer is flipped or copied: a sort reads the old contents, and writes the others.
            Work::Sort(sort) => {
                for &slot in &sort.moved {
                    found.slot(slot).read_any = true;
                    found.slot(slot).written_all = true;
                }
            }
        }
        Self::collected(plan, found)
    }

    /// Those of the threads' functions of a sequence, which store each element of what they store to, and in place.
    pub(crate) fn of_threads<'a>(plan: &Plan, functions: impl Iterator<Item = &'a Function>) -> Self {
        let mut found = Collector::default();
        functions.for_each(|function| found.function(plan, function));
        for used in found.slots.values_mut() {
            *used = SlotUse { read_own: used.read_any, written_all: used.scattered, ..SlotUse::default() };
        }
        Self::collected(plan, found)
    }

    /// Makes each read of a position's own element count as one of any.
    pub(crate) fn read_anywhere(&mut self) {
        for used in self.buffers.iter_mut().flat_map(|buffer| buffer.slots.values_mut()) {
            used.read_any |= used.read_own;
        }
    }

    fn collected(plan: &Plan, found: Collector) -> Self {
        let mut by_buffer: BTreeMap<BufferId, BTreeMap<SlotId, SlotUse>> = BTreeMap::new();
        for (slot, used) in found.slots {
            by_buffer.entry(plan.layout[slot].buffer).or_default().insert(slot, used);
        }
        let buffers = by_buffer.into_iter().map(|(buffer, slots)| {
            let written = slots.iter().filter(|(_, used)| used.written_all);
            let bytes: u32 = written.map(|(&slot, _)| plan.layout[slot].bytes()).sum();
            let whole = &plan.layout.buffers[buffer];
            BufferUse { buffer, slots, is_replaced: bytes == whole.stride_bytes * whole.planes }
        });
        Self { buffers: buffers.collect(), ..found.scalars }
    }

    /// Turns the leaves whose contents matter after the launch into those that matter before it.
    pub(crate) fn update_liveness(&self, live: &mut BTreeSet<SlotId>) {
        #[cfg(test)]
        crate::tests::LIVENESS_UPDATES.with(|count| count.update(|count| count + 1));
        for (slot, used) in self.slots() {
            if used.is_needed() {
                live.insert(slot);
            } else if used.written_all {
                live.remove(&slot);
            }
        }
    }

    /// Those of launches that run as one, and that store nothing to the leaves in `unstored`.
    pub(crate) fn of_neighbours(plan: &Plan, Neighbours { kernels, unstored }: &Neighbours) -> Self {
        let mut found = Collector::default();
        for (slot, used) in kernels.iter().flat_map(|&kernel| plan.kernel(kernel).effects.slots()) {
            let merged = found.slot(slot);
            merged.read_own |= used.is_needed() && !merged.written_all;
            merged.written_all |= used.is_written();
        }
        for &slot in unstored {
            found.slot(slot).written_all = false;
        }
        Self::collected(plan, found)
    }

    /// The leaves of streams that it touches.
    pub fn slots(&self) -> impl Iterator<Item = (SlotId, SlotUse)> {
        self.buffers.iter().flat_map(|used| used.slots.iter().map(|(&slot, &used)| (slot, used)))
    }
}

/// The leaves that an access to `slot` with this kind of address may touch.
fn reached(plan: &Plan, slot: SlotId, address: Address) -> Vec<SlotId> {
    match address {
        Address::Coordinates | Address::Index => vec![slot],
        Address::Entry => plan.layout.planes(slot).collect(),
    }
}

#[derive(Default)]
struct Collector {
    slots: BTreeMap<SlotId, SlotUse>,
    /// It has no buffers.
    scalars: Effects,
}

impl Collector {
    fn slot(&mut self, slot: SlotId) -> &mut SlotUse {
        self.slots.entry(slot).or_default()
    }

    fn function(&mut self, plan: &Plan, function: &Function) {
        for slot in contested_leaves(plan, function) {
            self.slot(slot).contested = true;
        }
        function.walk(&function.body, &mut |instruction| match instruction.op {
            Op::Pure(operation) => self.operation(plan, operation),
            Op::Store { slot, address, combine, .. } => {
                for slot in reached(plan, slot, address) {
                    self.slot(slot).scattered = true;
                    self.slot(slot).combined |= combine.is_some();
                }
            }
            Op::Read { slot, address } => {
                reached(plan, slot, address).into_iter().for_each(|slot| self.slot(slot).read_in_place = true);
            }
            Op::Log { .. } => self.scalars.logs = true,
            Op::Workgroup(WorkgroupOp::ReadQuad(slot)) => self.slot(slot).read_any = true,
            Op::Workgroup(WorkgroupOp::WriteQuad(slot)) => self.slot(slot).scattered = true,
            Op::Workgroup(WorkgroupOp::WriteScalar(slot)) => _ = self.scalars.scalars_written.insert(slot),
            Op::Probe { .. } | Op::If(_) | Op::Loop(_) | Op::BreakUnless | Op::Call(_) => {}
            Op::ReadLocal(_) | Op::WriteLocal(_) | Op::Workgroup(_) => {}
        });
    }

    fn operation(&mut self, plan: &Plan, operation: Operation) {
        match operation {
            Operation::Scalar(slot) => _ = self.scalars.scalars_read.insert(slot),
            Operation::ScalarAt { scalar, .. } => {
                self.scalars.scalars_read.extend(plan.scalars.slot_ids(&scalar.into()));
                self.scalars.scalars_indexed.extend(plan.scalars.slot_ids(&scalar.into()));
            }
            Operation::Load(slot, address) => {
                reached(plan, slot, address).into_iter().for_each(|slot| self.slot(slot).read_any = true);
            }
            Operation::Element(slot) => self.slot(slot).read_own = true,
            Operation::Gather { slot, .. } => self.slot(slot).read_any = true,
            Operation::Position(_)
            | Operation::Convert(_)
            | Operation::Reinterpret(_)
            | Operation::Round(_)
            | Operation::Table(_)
            | Operation::Pick
            | Operation::Unary(_)
            | Operation::Binary(_)
            | Operation::Select => {}
        }
    }

    fn outputs(&mut self, outputs: &[Output]) {
        for &output in outputs {
            match output {
                Output::Element(slot) => self.slot(slot).written_all = true,
                Output::Scalar(slot) => _ = self.scalars.scalars_written.insert(slot),
            }
        }
    }
}

/// The leaves in which two positions may store to one element.
fn contested_leaves(plan: &Plan, function: &Function) -> BTreeSet<SlotId> {
    // By leaf, the coordinates that are the same linear function of the position in all its stores.
    let mut common: BTreeMap<SlotId, [Option<Affine>; 3]> = BTreeMap::new();
    function.walk(&function.body, &mut |instruction| {
        let Op::Store { slot, address, .. } = instruction.op else { return };
        let mut own = [None; 3];
        let axes = match address {
            Address::Coordinates => plan.extents(slot).len(),
            Address::Index => 0,
            Address::Entry => return common.extend(plan.layout.planes(slot).map(|plane| (plane, own))),
        };
        for (coordinate, &value) in own.iter_mut().zip(&instruction.args[1..=axes]) {
            *coordinate = function.values[value].affine;
        }
        for (coordinate, own) in common.entry(slot).or_insert(own).iter_mut().zip(own) {
            coordinate.take_if(|coordinate| Some(*coordinate) != own);
        }
    });
    let is_one_to_one = |coordinates: &[Option<Affine>; 3]| {
        let mut axes = function.domain.iter().enumerate();
        axes.all(|(axis, &extent)| coordinates.iter().flatten().any(|it| tells_apart(it, axis, extent)))
    };
    common.into_iter().filter(|(_, coordinates)| !is_one_to_one(coordinates)).map(|(slot, _)| slot).collect()
}

/// Whether a coordinate depends on this axis alone, and is another at each position along it.
fn tells_apart(coordinate: &Affine, axis: usize, extent: u32) -> bool {
    let is_alone = coordinate.factors.iter().enumerate().all(|(other, &factor)| (factor != 0) == (other == axis));
    is_alone && coordinate.factors[axis].unsigned_abs().checked_mul(extent).is_some()
}
