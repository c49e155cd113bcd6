//! The leaves in which the combining stores of many positions meet.

use std::collections::BTreeMap;

use cgis_ir::{Base, Bits, Combine, SlotId};

use crate::ssa::{Address, Block, Function, Instruction, Op, Statement, StoreArgs};
use crate::{Kernel, Plan};

/// The iterations that a loop without a known bound counts as, in an estimate.
const USUAL_ITERATIONS: u64 = 64;

/// A leaf with the stores that combine with it by one kind of address.
#[derive(Clone)]
pub(super) struct ScatterTarget {
    pub(super) slot: SlotId,
    pub(super) address: Address,
    pub(super) combine: Combine,
    /// How many elements or entries the address can name.
    pub(super) bins: u64,
    /// The components that are stored to. Each has the constant that all its stores give, if there is one.
    pub(super) components: BTreeMap<u8, Option<Bits>>,
    /// The most stores that one position makes to it, or an estimate unless `is_bounded`.
    pub(super) stores: u64,
    pub(super) is_bounded: bool,
    /// Its first store.
    pub(super) statement: Option<Statement>,
}

impl ScatterTarget {
    /// Those of a kernel with this function.
    pub(super) fn all(plan: &Plan, kernel: &Kernel, function: &Function) -> Vec<Self> {
        let mut targets = Vec::new();
        collect(plan, function, &function.body, Repetitions { times: 1, is_bounded: true }, &mut targets);
        let is_contested = |target: &Self| {
            kernel.effects.slots().any(|(slot, used)| slot == target.slot && used.contested && !used.read_in_place)
        };
        targets.retain(is_contested);
        targets
    }

    /// Whether an instruction is one of its stores.
    pub(super) fn takes(&self, op: &Op) -> bool {
        let Op::Store { slot, address, combine, .. } = *op else { return false };
        (slot, address, combine) == (self.slot, self.address, Some(self.combine))
    }

    /// The type of its components.
    pub(super) fn ty(&self, plan: &Plan) -> Base {
        plan.layout[self.slot].ty.base
    }
}

/// How often a block runs at one position: at most so many `times`, or about that often if it is not bounded.
#[derive(Clone, Copy)]
struct Repetitions {
    times: u64,
    is_bounded: bool,
}

/// Adds the stores of a block to their targets.
fn collect(plan: &Plan, function: &Function, block: &Block, runs: Repetitions, targets: &mut Vec<ScatterTarget>) {
    let Repetitions { times, is_bounded } = runs;
    for instruction in function.instructions_of(block) {
        let inner_runs = match &instruction.op {
            Op::Loop(repeated) => match repeated.trip_count.most() {
                Some(count) if count < i32::MAX.cast_unsigned() => {
                    Repetitions { times: times.saturating_mul(u64::from(count) + 1), is_bounded }
                }
                _ => Repetitions { times: times.saturating_mul(USUAL_ITERATIONS), is_bounded: false },
            },
            _ => runs,
        };
        for inner in instruction.op.blocks() {
            collect(plan, function, inner, inner_runs, targets);
        }
        if let Some(target) = target_of(plan, instruction, targets) {
            target.stores = target.stores.saturating_add(times);
            target.is_bounded &= is_bounded;
            for (number, value) in StoreArgs::of(&instruction.op, &instruction.args).values {
                let constant = function.constant(value);
                target.components.entry(number).or_insert(constant).take_if(|known| Some(*known) != constant);
            }
        }
    }
}

/// The target of a combining store, which is added to `targets` if it is not among them.
fn target_of<'t>(
    plan: &Plan,
    instruction: &Instruction,
    targets: &'t mut Vec<ScatterTarget>,
) -> Option<&'t mut ScatterTarget> {
    let Op::Store { slot, address, combine: Some(combine), .. } = instruction.op else { return None };
    if !targets.iter().any(|target| target.takes(&instruction.op)) {
        let bins = match address {
            Address::Coordinates | Address::Index => plan.extents(slot).into_iter().map(u64::from).product(),
            Address::Entry => plan.layout.buffers[plan.layout[slot].buffer].entries(&plan.sizes),
        };
        let components = BTreeMap::new();
        let statement = instruction.statement;
        targets.push(ScatterTarget {
            slot,
            address,
            combine,
            bins,
            components,
            stores: 0,
            is_bounded: true,
            statement,
        });
    }
    targets.iter_mut().find(|target| target.takes(&instruction.op))
}
