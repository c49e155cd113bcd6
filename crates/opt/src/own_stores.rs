//! Stores that every position makes to its own element, as in `forall (i < N) S[i] = …`.
//!
//! Such a store does what an `out` iterator does. As a result of the function it needs no address, and tells the
//! analyses that nothing of the old contents is left. One that combines, as in `S[i] += …`, does what an `inout`
//! iterator does, and so needs no atomic operation. Where several combine, as in a loop, the element stays in a
//! register between them.

use std::collections::{BTreeMap, BTreeSet};

use cgis_ir::{BufferId, SlotId};

use crate::ssa::{Address, Block, Function, Instruction, InstructionId, Op, Operation};
use crate::{Output, Plan};

/// The stores to the own element of one leaf.
#[derive(Default)]
struct Stores {
    ids: Vec<InstructionId>,
    /// Whether one of them stands in a branch or a loop, has a condition, or leaves out a component.
    is_partial: bool,
    combines: bool,
    is_in_loop: bool,
}

/// The accesses of a function that keep their order.
struct Search<'a> {
    plan: &'a Plan,
    function: &'a Function,
    own: BTreeMap<SlotId, Stores>,
    /// The buffers that have others.
    shared: BTreeSet<BufferId>,
}

/// What stands around an instruction.
#[derive(Clone, Copy, Default)]
struct Surroundings {
    is_nested: bool,
    is_in_loop: bool,
    is_in_call: bool,
}

/// Turns those stores of a map into results, after the ones that it has, and returns where these go.
pub(crate) fn turn_into_results(plan: &Plan, function: &mut Function) -> Vec<Output> {
    let mut search = Search { plan, function, own: BTreeMap::new(), shared: BTreeSet::new() };
    search.block(&function.body, Surroundings::default());
    let Search { mut own, mut shared, .. } = search;
    shared.extend(own.iter().filter(|(_, stores)| !stores.pays()).map(|(&slot, _)| plan.layout[slot].buffer));
    own.retain(|&slot, _| !shared.contains(&plan.layout[slot].buffer));

    let mut body = std::mem::take(&mut function.body);
    let mut outputs = Vec::new();
    for (slot, Stores { ids, .. }) in own {
        let statement = function.instructions[ids[0]].statement;
        // Only a store that needs the old value keeps this load alive. It stands as late as it can.
        let first = body.instructions.iter().position(|&id| function.is_or_holds_any(id, &ids));
        let instructions = body.instructions.split_off(first.expect("the function has these stores"));
        let mut rest = Block { instructions, ..Block::default() };
        let old = function.append(&mut body, (Operation::Element(slot), &[]), plan.layout[slot].ty, statement);
        body.results.extend(function.promote_stores(&mut rest, &ids, &old));
        body.instructions.extend(rest.instructions);
        outputs.push(Output::Element(slot));
    }
    function.body = body;
    outputs
}

impl Stores {
    /// Whether they are better made a result. A single one that may not happen is not, since a result always does.
    fn pays(&self) -> bool {
        if self.ids.len() > 1 || self.is_in_loop { self.combines } else { !self.is_partial }
    }
}

impl Search<'_> {
    fn block(&mut self, block: &Block, around: Surroundings) {
        for &id in &block.instructions {
            let instruction = &self.function.instructions[id];
            if let Op::Store { slot, components, combine, .. } = instruction.op
                && self.is_own(slot, instruction)
                && !around.is_in_call
            {
                let is_whole = components.width() == self.plan.layout[slot].ty.width;
                let stores = self.own.entry(slot).or_default();
                stores.ids.push(id);
                stores.is_partial |=
                    around.is_nested || !is_whole || self.function.constant(instruction.args[0]) != Some(1);
                stores.combines |= combine.is_some();
                stores.is_in_loop |= around.is_in_loop;
            } else if let Op::Store { slot, .. } | Op::Read { slot, .. } = instruction.op {
                self.shared.insert(self.plan.layout[slot].buffer);
            }
            let inside = Surroundings {
                is_nested: true,
                is_in_loop: around.is_in_loop || matches!(instruction.op, Op::Loop(_)),
                is_in_call: around.is_in_call || matches!(instruction.op, Op::Call(_)),
            };
            instruction.op.blocks().iter().for_each(|inner| self.block(inner, inside));
        }
    }

    /// Whether a store to `slot` goes to the current position.
    fn is_own(&self, slot: SlotId, Instruction { op, args, .. }: &Instruction) -> bool {
        let function = self.function;
        let extents = self.plan.extents(slot);
        // For a load, any coordinate will do along an axis of one element.
        let is_inside =
            args[1..].iter().zip(&extents).all(|(&at, &extent)| extent > 1 || function.constant(at) == Some(0));
        matches!(op, Op::Store { address: Address::Coordinates, .. })
            && is_inside
            && function.offsets(&extents, &args[1..]) == Some([0; 3])
    }
}
