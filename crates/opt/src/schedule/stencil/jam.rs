//! Copies a step's code for several cells at once, an instruction at a time.
//!
//! A weight is then loaded once and used by all the cells straight away, and a loop that all of them run equally often
//! stays one loop. Branches become selects where that costs little, so that the cells share what is computed in them.

use cgis_ir::{BinaryOp, Border, SlotId, Swizzle};

use super::block::Block;
use super::memory::select_all;
use super::neighbours::Offsets;
use super::pipeline::Step;
use crate::analysis::Uniformity;
use crate::schedule::cooperative::{Instance, Lanes};
use crate::ssa::{self, Address, Builder, If, Instruction, InstructionId, Loop, Op, Operation, Value, Values};

/// A step at one cell, as far as it has been copied.
struct Lane<'s> {
    cell: Offsets,
    /// The coordinates on the grid that it runs at, and the kernel's position there.
    coordinates: Vec<Value>,
    position: Vec<Value>,
    instance: Instance<'s>,
    /// Whether the kernel would run the current instruction here.
    is_active: Value,
    stores: Vec<Store>,
}

/// The lanes of one step.
struct Cells<'s> {
    uniformity: &'s Uniformity,
    lanes: Vec<Lane<'s>>,
}

/// A store to a lane's own cell.
struct Store {
    slot: SlotId,
    condition: Value,
    components: Swizzle,
    values: Values,
}

impl<'b> Block<'b, '_> {
    /// Computes a step at those of `cells` where it is not known yet, unless that takes too many instructions.
    pub(super) fn compute(&mut self, number: usize, cells: &[Offsets]) -> Option<()> {
        let step = &self.pipeline.steps[number];
        let missing: Vec<Offsets> =
            cells.iter().copied().filter(|&cell| !self.computed.contains_key(&(number, cell))).collect();
        if missing.is_empty() {
            return Some(());
        }
        let lanes = missing.into_iter().map(|cell| self.lane(number, cell)).collect();
        let mut cells = Cells { uniformity: &step.stage.uniformity, lanes };
        self.copy_block(step, &step.stage.function.body, &mut cells)?;
        for lane in cells.lanes {
            let results = lane.instance.of_all(self.builder, &step.stage.function.body.results);
            let (mut rest, mut leaves) = (&results[..], Vec::new());
            for &slot in &step.stage.written[..step.stage.result_count] {
                let width = self.builder.plan.layout[slot].ty.width.into();
                leaves.push(rest.split_off(..width).expect("each output has its results").into());
            }
            for number in 0..step.kept.len() {
                leaves.push(self.stored_leaf(step, number, &lane)?);
            }
            self.computed.insert((number, lane.cell), leaves);
        }
        Some(())
    }

    fn lane(&mut self, number: usize, cell: Offsets) -> Lane<'b> {
        let pipeline = self.pipeline;
        let (step, reach) = (&pipeline.steps[number], pipeline.reach_of_step(number));
        let (stage, domain) = (&step.stage, &step.stage.function.domain);
        // Where the value outside the grid does not matter, plain sums let the cells share more.
        let (mut coordinates, inside) = (self.coordinates(cell), self.coordinates_inside(cell));
        for (axis, at) in coordinates.iter_mut().enumerate() {
            if pipeline.border == Border::Wrap || step.is_flat[axis] && reach[axis] > 0 {
                *at = inside[axis];
            }
        }
        let mut position = stage.frame.position(self.builder, &coordinates);
        let is_active = self.builder.is_inside(&position, domain);
        if !stage.runs_anywhere {
            coordinates = inside;
            position = position.iter().zip(domain).map(|(&at, &extent)| self.builder.clamp(at, extent)).collect();
        }
        let instance = Instance::new(self.builder, &stage.function, &position);
        Lane { cell, coordinates, position, instance, is_active, stores: Vec::new() }
    }

    /// What a lane's stores leave of the kept leaf with this number.
    fn stored_leaf(&mut self, step: &Step, number: usize, lane: &Lane) -> Option<Values> {
        let kept = step.kept[number];
        let stores = || lane.stores.iter().filter(|store| store.slot == kept.slot);
        let mut leaf = if kept.step.is_some() || self.pipeline.loaded.contains(&kept.slot) {
            self.provide(kept, &[lane.cell])?;
            self.extended[&(kept, lane.cell, lane.coordinates.len())].clone()
        } else {
            let mut is_stored = self.builder.bool(false);
            for store in stores().filter(|it| it.values.len() == self.builder.plan.layout[it.slot].ty.width.into()) {
                is_stored = self.builder.binary(BinaryOp::Or, is_stored, store.condition);
            }
            let is_needed = self.builder.not(is_stored);
            self.load_if_needed(kept.slot, lane.cell, is_needed)
        };
        for store in stores() {
            for (&component, &value) in store.components.components().iter().zip(&store.values) {
                let component = usize::from(component);
                leaf[component] = self.builder.select(store.condition, value, leaf[component]);
            }
        }
        Some(leaf)
    }

    fn copy_block(&mut self, step: &Step, block: &ssa::Block, cells: &mut Cells) -> Option<()> {
        block.instructions.iter().try_for_each(|&id| self.copy_for_all(step, id, cells))
    }

    fn copy_for_all(&mut self, step: &Step, id: InstructionId, cells: &mut Cells) -> Option<()> {
        let (stage, function) = (&step.stage, &step.stage.function);
        let instruction = &function.instructions[id];
        if let Op::If(branch) = &instruction.op
            && stage.converted.contains(&id)
        {
            return self.convert(step, instruction, branch, cells);
        }
        if self.builder.depth() == 0 {
            self.provide_neighbours(step, instruction, &cells.lanes)?;
        }
        if let Op::Loop(repeated) = &instruction.op
            && stage.uniformity.uniform_exit(function, repeated).is_some()
        {
            return self.jam(step, instruction, repeated, cells);
        }
        cells.lanes.iter_mut().for_each(|lane| self.copy(step, instruction, lane));
        Some(())
    }

    /// Provides what an instruction and the blocks in it read, outside those, where all later code can use it too.
    fn provide_neighbours(&mut self, step: &Step, instruction: &Instruction, lanes: &[Lane]) -> Option<()> {
        if self.builder.function.instructions.len() > self.budget {
            return None;
        }
        let mut loads = Vec::from_iter(step.stage.load_number(instruction));
        for block in instruction.op.blocks() {
            step.stage.function.walk(block, &mut |inner| loads.extend(step.stage.load_number(inner)));
        }
        for (version, offsets) in loads.into_iter().filter_map(|load| step.neighbours[load]) {
            self.provide(version, &lanes.iter().map(|lane| moved(lane.cell, offsets)).collect::<Vec<_>>())?;
        }
        Some(())
    }

    /// Copies an instruction, with any blocks in it, for one lane.
    fn copy(&mut self, step: &Step, instruction: &Instruction, lane: &mut Lane) {
        let Lane { cell, coordinates, position, instance, is_active, stores } = lane;
        let Self { builder, extended, memory, .. } = self;
        let stage = &step.stage;
        let mut replace = |builder: &mut Builder, instruction: &Instruction, args: &[Value]| {
            if let Some((version, offsets)) = stage.load_number(instruction).and_then(|load| step.neighbours[load]) {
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
                _ => Some([coordinates[stage.frame.axis_computed_by(&stage.function, instruction)?]][..].into()),
            }
        };
        instance.instruction(builder, instruction, &mut replace);
    }

    /// Copies both sides of a branch, and chooses among their results.
    fn convert(&mut self, step: &Step, instruction: &Instruction, branch: &If, cells: &mut Cells) -> Option<()> {
        let conditions: Vec<Value> =
            cells.lanes.iter().map(|it| it.instance.of_all(self.builder, &instruction.args)[0]).collect();
        let before: Vec<Value> = cells.lanes.iter().map(|lane| lane.is_active).collect();
        for (side, holds) in branch.sides.iter().zip([true, false]) {
            for (number, lane) in cells.lanes.iter_mut().enumerate() {
                let taken = if holds { conditions[number] } else { self.builder.not(conditions[number]) };
                lane.is_active = self.builder.and(before[number], taken);
            }
            self.copy_block(step, side, cells)?;
        }
        for (number, lane) in cells.lanes.iter_mut().enumerate() {
            let [accept, reject] =
                branch.sides.each_ref().map(|side| lane.instance.of_all(self.builder, &side.results));
            let results = select_all(self.builder, conditions[number], &accept, &reject);
            lane.instance.bind(self.builder, &instruction.results, &results);
            lane.is_active = before[number];
        }
        Some(())
    }

    /// Copies a loop that all lanes leave together as one loop.
    fn jam(&mut self, step: &Step, instruction: &Instruction, repeated: &Loop, cells: &mut Cells) -> Option<()> {
        let initial = cells.collect(self.builder, &instruction.args, &repeated.body.parameters);
        cells.open_loop(self.builder, repeated);
        for &id in &repeated.body.instructions {
            let inner = &step.stage.function.instructions[id];
            if matches!(inner.op, Op::BreakUnless) {
                cells.leave_loop(self.builder, instruction, inner);
            } else {
                self.copy_for_all(step, id, cells)?;
            }
        }
        let results = cells.close_loop(self.builder, instruction, &initial, repeated.trip_count);
        cells.distribute(self.builder, &instruction.results, &results);
        Some(())
    }
}

impl<'s> Lanes<'s> for Cells<'s> {
    fn count(&self) -> usize {
        self.lanes.len()
    }

    fn instance(&self, lane: usize) -> &Instance<'s> {
        &self.lanes[lane].instance
    }

    fn instance_mut(&mut self, lane: usize) -> &mut Instance<'s> {
        &mut self.lanes[lane].instance
    }

    fn representative(&self, lane: usize, value: Value) -> usize {
        if self.uniformity.varies(value) { lane } else { 0 }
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
        if wrap { builder.moved(at, offset, extent, true) } else { builder.plus(at, offset.clamp(-last, last)) }
    };
    position.iter().zip(domain).zip(offsets).map(along).collect()
}
