//! Small streams that every position reads at many constant places, such as the centres of clusters.
//!
//! Such loads would move in front of the loop over a thread's positions, and take more registers than a thread has.
//! So they read a copy in workgroup memory, which gives a whole vector at a time.

use std::collections::BTreeMap;

use cgis_ir::{Base, SlotId, Vector};

use crate::Plan;
use crate::ssa::{Address, Builder, Function, Op, Operation, Shared, SharedId, Value, Values};

/// The most components that stay in registers.
const MAX_HELD_COMPONENTS: u32 = 24;
/// The most bytes that are copied.
const MAX_STAGED_BYTES: u32 = 8 << 10;

/// The leaves to copy, with their arrays.
pub(super) struct Staging(Vec<(SlotId, Shared)>);

/// The copies of a workgroup.
pub(super) struct Staged(BTreeMap<SlotId, SharedId>);

impl Staging {
    pub(super) fn propose(plan: &Plan, function: &Function) -> Self {
        let mut loads: BTreeMap<SlotId, u32> = BTreeMap::new();
        function.walk(&function.body, &mut |instruction| {
            if let Op::Pure(Operation::Load(slot, Address::Coordinates)) = instruction.op
                && instruction.args.iter().all(|&at| function.constant(at).is_some())
            {
                *loads.entry(slot).or_default() += u32::from(plan.layout[slot].ty.width);
            }
        });
        let mut staging = Self(Vec::new());
        if loads.values().sum::<u32>() <= MAX_HELD_COMPONENTS {
            return staging;
        }
        for slot in loads.into_keys() {
            let Vector { base, width } = plan.layout[slot].ty;
            let ty = base.times(width.next_power_of_two());
            let length: u32 = plan.extents(slot).iter().product();
            if base != Base::Bool && length <= MAX_STAGED_BYTES.saturating_sub(staging.bytes()) / ty.bytes() {
                staging.0.push((slot, Shared { name: plan.slot_name(slot), ty, length, is_atomic: false }));
            }
        }
        staging
    }

    /// The workgroup memory that it takes.
    pub(super) fn bytes(&self) -> u32 {
        self.0.iter().map(|(_, array)| array.bytes()).sum()
    }

    /// Makes the copies. A barrier must follow.
    pub(super) fn fill(&self, b: &mut Builder, local: Value, threads: u32) -> Staged {
        let mut arrays = BTreeMap::new();
        for (slot, Shared { name, ty, length, .. }) in &self.0 {
            let array = b.shared(name, *ty, *length);
            let end = b.int(*length);
            let always = b.bool(true);
            b.counted_loop([local, end], threads, &[], |b, index, _| {
                let mut leaf = b.load_element(*slot, index);
                leaf.resize(ty.width.into(), leaf[0]);
                b.write_shared(array, always, index, &leaf);
                Vec::new()
            });
            arrays.insert(*slot, array);
        }
        Staged(arrays)
    }
}

impl Staged {
    /// The leaf of the element that is nearest to `int` coordinates, if it has a copy.
    pub(super) fn load(&self, b: &mut Builder, slot: SlotId, coordinates: &[Value]) -> Option<Values> {
        let array = *self.0.get(&slot)?;
        let index = b.nearest_index(coordinates, &b.plan.extents(slot));
        let mut leaf = b.read_shared(array, index);
        leaf.truncate(b.plan.layout[slot].ty.width.into());
        Some(leaf)
    }
}
