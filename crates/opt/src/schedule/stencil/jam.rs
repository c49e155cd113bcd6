//! Copies a call's code for several cells at once, an instruction at a time.
//!
//! A weight is then loaded once and used by all the cells straight away, and a loop that all of them run equally often
//! stays one loop. Branches become selects where that costs little, so that the cells share what is computed in them.

use cgis_ir::{BinaryOp, Border, SlotId, Swizzle};

use super::block::RegisterBlock;
use super::neighbours::Offsets;
use super::pipeline::StageCall;
use crate::analysis::Uniformity;
use crate::schedule::cooperative::{Instance, Items};
use crate::ssa::{self, Address, Builder, If, Instruction, InstructionId, Loop, Op, Operation, Value, Values};

/// A call at one cell, as far as it has been copied.
struct Item<'s> {
    cell: Offsets,
    /// The coordinates on the grid that it runs at, and the kernel's position there.
    coordinates: Vec<Value>,
    position: Vec<Value>,
    instance: Instance<'s>,
    /// Whether the kernel would run the current instruction here.
    is_active: Value,
    stores: Vec<Store>,
}

/// The items of one call.
struct Cells<'s> {
    uniformity: &'s Uniformity,
    items: Vec<Item<'s>>,
}

/// A store to an item's own cell.
struct Store {
    slot: SlotId,
    condition: Value,
    components: Swizzle,
    values: Values,
}

impl<'b> RegisterBlock<'b, '_> {
    /// Computes a call at those of `cells` where it is not known yet, unless that takes too many instructions.
    pub(super) fn compute(&mut self, number: usize, cells: &[Offsets]) -> Option<()> {
        let call = &self.pipeline.calls[number];
        let missing: Vec<Offsets> =
            cells.iter().copied().filter(|&cell| !self.computed.contains_key(&(number, cell))).collect();
        if missing.is_empty() {
            return Some(());
        }
        let items = missing.into_iter().map(|cell| self.item(number, cell)).collect();
        let mut cells = Cells { uniformity: &call.stage.uniformity, items };
        self.copy_block(call, &call.stage.function.body, &mut cells)?;
        for item in cells.items {
            let results = item.instance.of_all(self.builder, &call.stage.function.body.results);
            let mut rest = &results[..];
            let mut leaves = Vec::new();
            for &slot in &call.stage.written[..call.stage.result_count] {
                let width = self.builder.plan.layout[slot].ty.width.into();
                leaves.push(rest.split_off(..width).expect("each output has its results").into());
            }
            for number in 0..call.kept.len() {
                leaves.push(self.stored_leaf(call, number, &item)?);
            }
            self.computed.insert((number, item.cell), leaves);
        }
        Some(())
    }

    fn item(&mut self, number: usize, cell: Offsets) -> Item<'b> {
        let pipeline = self.pipeline;
        let call = &pipeline.calls[number];
        let reach = pipeline.reach_of_call(number);
        let stage = &call.stage;
        let domain = &call.stage.function.domain;
        // Where the value outside the grid does not matter, plain sums let the cells share more.
        let (mut coordinates, inside) = (self.coordinates(cell), self.coordinates_inside(cell));
        for (axis, at) in coordinates.iter_mut().enumerate() {
            if pipeline.border == Border::Wrap || call.is_flat[axis] && reach[axis] > 0 {
                *at = inside[axis];
            }
        }
        let mut position = stage.mapping.position(self.builder, &coordinates);
        let is_active = self.builder.is_inside(&position, domain);
        if !stage.runs_anywhere {
            coordinates = inside;
            position = position.iter().zip(domain).map(|(&at, &extent)| self.builder.clamp(at, extent)).collect();
        }
        let instance = Instance::new(self.builder, &stage.function, &position);
        Item { cell, coordinates, position, instance, is_active, stores: Vec::new() }
    }

    /// What an item's stores leave of the kept leaf with this number.
    fn stored_leaf(&mut self, call: &StageCall, number: usize, item: &Item) -> Option<Values> {
        let kept = call.kept[number];
        let stores = || item.stores.iter().filter(|store| store.slot == kept.slot);
        let mut leaf = if kept.call.is_some() || self.pipeline.loaded.contains(&kept.slot) {
            self.provide(kept, &[item.cell])?;
            self.extended[&(kept, item.cell, item.coordinates.len())].clone()
        } else {
            let mut is_stored = self.builder.bool(false);
            for store in stores().filter(|it| it.values.len() == self.builder.plan.layout[it.slot].ty.width.into()) {
                is_stored = self.builder.binary(BinaryOp::Or, is_stored, store.condition);
            }
            let is_needed = self.builder.not(is_stored);
            self.load_if_needed(kept.slot, item.cell, is_needed)
        };
        for store in stores() {
            for (&component, &value) in store.components.components().iter().zip(&store.values) {
                let component = usize::from(component);
                leaf[component] = self.builder.select(store.condition, value, leaf[component]);
            }
        }
        Some(leaf)
    }

    fn copy_block(&mut self, call: &StageCall, block: &ssa::Block, cells: &mut Cells) -> Option<()> {
        block.instructions.iter().try_for_each(|&id| self.copy_for_all(call, id, cells))
    }

    fn copy_for_all(&mut self, call: &StageCall, id: InstructionId, cells: &mut Cells) -> Option<()> {
        let stage = &call.stage;
        let function = &call.stage.function;
        let instruction = &function.instructions[id];
        if let Op::If(branch) = &instruction.op
            && stage.converted.contains(&id)
        {
            return self.convert(call, instruction, branch, cells);
        }
        if self.builder.depth() == 0 {
            self.provide_neighbours(call, instruction, &cells.items)?;
        }
        if let Op::Loop(repeated) = &instruction.op
            && stage.uniformity.uniform_exit(function, repeated).is_some()
        {
            return self.jam(call, instruction, repeated, cells);
        }
        cells.items.iter_mut().for_each(|item| self.copy(call, instruction, item));
        Some(())
    }

    /// Provides what an instruction and the blocks in it read, outside those, where all later code can use it too.
    fn provide_neighbours(&mut self, call: &StageCall, instruction: &Instruction, items: &[Item]) -> Option<()> {
        if self.builder.function.instructions.len() > self.budget {
            return None;
        }
        let mut loads = Vec::from_iter(call.stage.load_number(instruction));
        for block in instruction.op.blocks() {
            call.stage.function.walk(block, &mut |inner| loads.extend(call.stage.load_number(inner)));
        }
        for (version, offsets) in loads.into_iter().filter_map(|load| call.neighbours[load]) {
            self.provide(version, &items.iter().map(|item| moved(item.cell, offsets)).collect::<Vec<_>>())?;
        }
        Some(())
    }

    /// Copies an instruction, with any blocks in it, for one item.
    fn copy(&mut self, call: &StageCall, instruction: &Instruction, item: &mut Item) {
        let Item { cell, coordinates, position, instance, is_active, stores } = item;
        let Self { builder, extended, memory, .. } = self;
        let stage = &call.stage;
        let mut replace = |builder: &mut Builder, instruction: &Instruction, args: &[Value]| {
            if let Some((version, offsets)) = stage.load_number(instruction).and_then(|load| call.neighbours[load]) {
                return Some(extended[&(version, moved(*cell, offsets), coordinates.len())].clone());
            }
            match instruction.op {
                Op::Pure(Operation::Load(slot, Address::Coordinates)) => Some(memory.load(builder, slot, args)),
                Op::Pure(Operation::Element(slot)) => Some(memory.load(builder, slot, position)),
                Op::Pure(Operation::Gather { slot, offsets, wrap }) => {
                    let at = gathered(builder, position, &stage.function.domain, offsets, wrap);
                    Some(memory.load(builder, slot, &at))
                }
                Op::Store { slot, components, .. } => {
                    let values = args[args.len() - usize::from(components.width())..].into();
                    stores.push(Store { slot, condition: builder.and(*is_active, args[0]), components, values });
                    Some(Values::new())
                }
                _ => Some([coordinates[stage.mapping.axis_computed_by(&stage.function, instruction)?]][..].into()),
            }
        };
        instance.instruction(builder, instruction, &mut replace);
    }

    /// Copies both sides of a branch, and chooses among their results.
    fn convert(&mut self, call: &StageCall, instruction: &Instruction, branch: &If, cells: &mut Cells) -> Option<()> {
        let conditions: Vec<Value> =
            cells.items.iter().map(|it| it.instance.of_all(self.builder, &instruction.args)[0]).collect();
        let before: Vec<Value> = cells.items.iter().map(|item| item.is_active).collect();
        for (side, holds) in branch.sides.iter().zip([true, false]) {
            for (number, item) in cells.items.iter_mut().enumerate() {
                let taken = if holds { conditions[number] } else { self.builder.not(conditions[number]) };
                item.is_active = self.builder.and(before[number], taken);
            }
            self.copy_block(call, side, cells)?;
        }
        for (number, item) in cells.items.iter_mut().enumerate() {
            let [accept, reject] =
                branch.sides.each_ref().map(|side| item.instance.of_all(self.builder, &side.results));
            let results = self.builder.select_all(conditions[number], &accept, &reject);
            item.instance.bind(self.builder, &instruction.results, &results);
            item.is_active = before[number];
        }
        Some(())
    }

    /// Copies a loop that all items leave together as one loop.
    fn jam(&mut self, call: &StageCall, instruction: &Instruction, repeated: &Loop, cells: &mut Cells) -> Option<()> {
        let initial = cells.collect(self.builder, &instruction.args, &repeated.body.parameters);
        cells.open_loop(self.builder, repeated);
        for &id in &repeated.body.instructions {
            let inner = &call.stage.function.instructions[id];
            if matches!(inner.op, Op::BreakUnless) {
                cells.leave_loop(self.builder, instruction, inner);
            } else {
                self.copy_for_all(call, id, cells)?;
            }
        }
        let results = cells.close_loop(self.builder, instruction, &initial, repeated.trip_count);
        cells.distribute(self.builder, &instruction.results, &results);
        Some(())
    }
}

impl<'s> Items<'s> for Cells<'s> {
    fn count(&self) -> usize {
        self.items.len()
    }

    fn instance(&self, item: usize) -> &Instance<'s> {
        &self.items[item].instance
    }

    fn instance_mut(&mut self, item: usize) -> &mut Instance<'s> {
        &mut self.items[item].instance
    }

    fn representative(&self, item: usize, value: Value) -> usize {
        if self.uniformity.varies(value) { item } else { 0 }
    }

    /// A cell of the margin may lie outside the grid.
    fn keeps_range(&self, value: Value) -> bool {
        !self.uniformity.varies(value)
    }
}

fn moved(cell: Offsets, offsets: Offsets) -> Offsets {
    [0, 1, 2].map(|axis| cell[axis] + offsets[axis])
}

/// The coordinates that a gather reads, before they are clamped.
fn gathered(builder: &mut Builder, position: &[Value], domain: &[u32], offsets: Offsets, wrap: bool) -> Vec<Value> {
    let along = |((&at, &extent), offset): ((&Value, &u32), i32)| {
        let last = extent.cast_signed() - 1;
        if wrap { builder.moved_and_wrapped(at, offset, extent) } else { builder.plus(at, offset.clamp(-last, last)) }
    };
    position.iter().zip(domain).zip(offsets).map(along).collect()
}
