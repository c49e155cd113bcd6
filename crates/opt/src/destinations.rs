//! Where the stores of a map go on the CPU.
//!
//! A *direct* store goes straight to memory. Any other is *recorded*: the code notes its entry and its value, and the
//! records take effect in the order of the positions, and within a position in the order of the program. Only records
//! of one component can meet, so that order is kept for each *destination* by itself.

use std::collections::{BTreeMap, BTreeSet};

use cgis_ir::{Combine, SlotId, Swizzle};

use crate::analysis::Effects;
use crate::probe::Probes;
use crate::ssa::{Block, Function, Op};
use crate::{Kernel, Plan, Work};

/// The iterations that a loop is taken to run if the code does not fix them.
const GUESSED_ITERATIONS: u32 = 16;

/// Components of a buffer whose stores are recorded, and applied in the order of the positions.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Destination {
    /// The leaf in plane 0 of the buffer, from which entries count. It gives the type, the format and the byte offsets.
    pub slot: SlotId,
    pub components: Swizzle,
    pub combine: Option<Combine>,
}

/// How each store of a kernel takes effect.
#[derive(Clone, Debug, Default)]
pub struct Destinations {
    /// The leaves whose stores take effect at once.
    pub direct: BTreeSet<SlotId>,
    pub recorded: Vec<Destination>,
    /// About how many components one position records. Probes do not change it.
    pub components_per_position: u64,
}

impl Destination {
    /// Whether its records give the same in any order, as they do if they combine integers.
    pub fn is_commutative(self, plan: &Plan) -> bool {
        self.combine.is_some() && plan.layout[self.slot].ty.base.is_integer()
    }

    fn shares_component(self, slot: SlotId, components: Swizzle) -> bool {
        self.slot == slot && self.components.components().iter().any(|own| components.components().contains(own))
    }
}

impl Destinations {
    /// Those of one of the plan's kernels. Only a map has any.
    pub fn of(plan: &Plan, kernel: &Kernel) -> Self {
        let Work::Map(map) = &kernel.work else { return Self::default() };
        let direct = direct_leaves(plan, &kernel.effects);
        let recorded = recorded(plan, &map.function, &direct);
        // The estimate decides how sums are grouped, and probes must not change how they round.
        let id = plan.program.kernels.ids().zip(&plan.kernels).find(|&(_, other)| std::ptr::eq(other, kernel));
        let components_per_position = match id {
            _ if recorded.is_empty() => 0,
            Some((id, _)) if kernel.probes != Probes::default() => {
                Self::of(plan, &Kernel::new(plan, id, Probes::default())).components_per_position
            }
            _ => recorded_components(&map.function, &map.function.body, &direct),
        };
        Self { direct, recorded, components_per_position }
    }

    /// For a store that is not direct: the numbers of the destinations that its components go to. Each takes all of its
    /// `components` from the store.
    pub fn of_store(&self, plan: &Plan, slot: SlotId, components: Swizzle, combine: Option<Combine>) -> Vec<usize> {
        let slot = first_plane(plan, slot);
        let takes = |it: Destination| it.combine == combine && it.shares_component(slot, components);
        (0..self.recorded.len()).filter(|&number| takes(self.recorded[number])).collect()
    }

    /// Whether two destinations share a component, as with `=` and `+=` on one leaf. The order of each by itself then
    /// does not keep that of the program.
    pub fn overlap(&self) -> bool {
        self.recorded.iter().enumerate().any(|(number, later)| {
            self.recorded[..number].iter().any(|earlier| earlier.shares_component(later.slot, later.components))
        })
    }
}

/// The leaves whose stores take effect at once: those that are read in place, and those in which no two positions can
/// store to one element.
fn direct_leaves(plan: &Plan, effects: &Effects) -> BTreeSet<SlotId> {
    let one_to_one = effects.slots().filter(|(_, used)| used.scattered && !used.contested).map(|(slot, _)| slot);
    // An address may lead from a leaf to any other plane of its array.
    let array = |slot: SlotId| (plan.layout[slot].stream, plan.layout[slot].buffer);
    let read: BTreeSet<_> =
        effects.slots().filter(|(_, used)| used.read_in_place).map(|(slot, _)| array(slot)).collect();
    let in_place = effects.slots().map(|(slot, _)| slot).filter(|&slot| read.contains(&array(slot)));
    one_to_one.chain(in_place).collect()
}

fn first_plane(plan: &Plan, slot: SlotId) -> SlotId {
    plan.layout.planes(slot).next().unwrap_or(slot)
}

/// The components of a leaf stay together if all its stores write the same ones. Otherwise each is a destination.
fn recorded(plan: &Plan, function: &Function, direct: &BTreeSet<SlotId>) -> Vec<Destination> {
    let mut by_leaf: BTreeMap<SlotId, Vec<Destination>> = BTreeMap::new();
    function.walk(&function.body, &mut |instruction| {
        if let Op::Store { slot, components, combine, .. } = instruction.op
            && !direct.contains(&slot)
        {
            let slot = first_plane(plan, slot);
            by_leaf.entry(slot).or_default().push(Destination { slot, components, combine });
        }
    });
    let mut destinations = Vec::new();
    for stores in by_leaf.values() {
        let stay_together = stores.iter().all(|store| store.components == stores[0].components);
        for store in stores {
            let width = if stay_together { store.components.width() } else { 1 };
            for components in store.components.components().chunks(width.into()) {
                let destination = Destination { components: Swizzle::new(components.iter().copied()), ..*store };
                if !destinations.contains(&destination) {
                    destinations.push(destination);
                }
            }
        }
    }
    destinations
}

/// About how many components `block` records, if all conditions hold.
fn recorded_components(function: &Function, block: &Block, direct: &BTreeSet<SlotId>) -> u64 {
    let count = |op: &Op| {
        let blocks = op.blocks().iter().map(|inner| recorded_components(function, inner, direct));
        let inside = blocks.fold(0, u64::saturating_add);
        match op {
            Op::Store { slot, components, .. } if !direct.contains(slot) => components.width().into(),
            Op::Loop(repeated) => inside.saturating_mul(repeated.trip_count.estimate(GUESSED_ITERATIONS).into()),
            _ => inside,
        }
    };
    function.instructions_of(block).map(|instruction| count(&instruction.op)).fold(0, u64::saturating_add)
}
