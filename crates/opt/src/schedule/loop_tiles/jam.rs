//! Copies a kernel for all items of a thread at once.
//!
//! A loop that all positions leave together becomes one loop for all items, and so does a branch that all take alike. A
//! value is copied once for all the items that agree along the axes that it depends on. So in a thread with 4 × 4
//! items, `a[k, y]` is read four times for sixteen products.
//!
//! Every thread must reach the barriers of a tiled loop. So a branch around one that items take differently is
//! if-converted: it runs for all of them, and only its effects keep the condition. Cheap branches are treated alike.

use cgis_ir::{Base, BinaryOp, Branching};
use rustc_hash::{FxHashMap, FxHashSet};

use super::choice::Choice;
use super::fetch::quad_number;
use super::shape::Place;
use crate::Output;
use crate::analysis::{ALL_AXES, Cost, Dependence};
use crate::schedule::cooperative::{Instance, Items, Thread};
use crate::ssa::{Block, Builder, Function, If, Instruction, Op, Operation, SharedId, Value, Values};

/// The most instructions of a branch that become selects, and the same if nearly all positions run them anyway.
const MAX_CONVERTED_INSTRUCTIONS: u64 = 8;
const MAX_LIKELY_INSTRUCTIONS: u64 = 64;
/// A test that a number is greater than one up to this is taken to guard against a division by zero.
const MAX_EPSILON: f64 = 1e-3;

/// One position of a thread.
pub(super) struct Item<'a> {
    pub(super) instance: Instance<'a>,
    position: Vec<Value>,
    /// Whether it lies in the domain, and would run the code that is being copied.
    is_active: Value,
    /// By the first result of a load, what has been read for it from a tile.
    pub(super) staged: FxHashMap<Value, Values>,
}

/// A thread's function, as far as it has been built.
pub(super) struct Jam<'a> {
    pub(super) function: &'a Function,
    pub(super) dependence: &'a Dependence,
    pub(super) choice: &'a Choice<'a>,
    pub(super) place: Place,
    pub(super) items: Vec<Item<'a>>,
    /// The word in which threads say that they take a branch.
    ballot: Option<SharedId>,
}

impl<'a> Jam<'a> {
    pub(super) fn new(
        builder: &mut Builder,
        function: &'a Function,
        dependence: &'a Dependence,
        choice: &'a Choice<'a>,
        thread: Thread,
    ) -> Self {
        let shape = &choice.shape;
        let place = shape.place(builder, thread);
        let mut items = Vec::new();
        for item in 0..shape.items() as usize {
            let mut position = place.origin.clone();
            let mut is_active = builder.bool(true);
            for (side, along) in shape.split(item).into_iter().enumerate() {
                let (runs, offset) = shape.sides[side].locate(along);
                let run = builder.plus(place.first_runs[side], runs);
                let is_inside = shape.move_to(builder, &place, &mut position, (side, run, offset));
                is_active = builder.and(is_active, is_inside);
            }
            let instance = Instance::new(builder, function, &position);
            items.push(Item { instance, position, is_active, staged: FxHashMap::default() });
        }
        Self { function, dependence, choice, place, items, ballot: None }
    }

    /// Copies the whole kernel, and stores its outputs.
    pub(super) fn kernel(&mut self, builder: &mut Builder, outputs: &[Output]) {
        for instruction in self.in_order_of_need() {
            self.instruction(builder, instruction);
        }
        let function = self.function;
        for run in self.items.chunks(self.choice.shape.sides[0].run() as usize) {
            let indices: Vec<Value> = run.iter().map(|item| builder.index(&item.position, &function.domain)).collect();
            let is_whole = run.iter().all(|item| item.is_active == run[0].is_active);
            let quad = quad_number(builder, &indices);
            let mut results = &function.body.results[..];
            for &output in outputs {
                let leaf = results.split_off(..output.ty(builder.plan).width.into()).expect("an output has results");
                let leaves: Vec<Vec<Value>> = run.iter().map(|item| item.instance.of_all(builder, leaf)).collect();
                if is_whole && let (Output::Element(slot), Some(quad)) = (output, quad) {
                    builder.write_quad(slot, run[0].is_active, quad, &leaves.concat());
                    continue;
                }
                for ((item, &index), leaf) in run.iter().zip(&indices).zip(&leaves) {
                    builder.store_outputs(&[output], item.is_active, index, leaf);
                }
            }
        }
    }

    /// The kernel's instructions, with the operations that only later ones need moved behind the last tiled loop, so
    /// that they take no registers during it.
    fn in_order_of_need(&self) -> Vec<&'a Instruction> {
        let function = self.function;
        let all: Vec<&Instruction> = function.instructions_of(&function.body).collect();
        let last = all.iter().rposition(|it| self.holds_tiles(it)).expect("the kernel has a tiled loop");
        let mut needed = FxHashSet::<Value>::default();
        let mut early = Vec::new();
        let mut late = Vec::new();
        for &instruction in all[..=last].iter().rev() {
            if matches!(instruction.op, Op::Pure(_)) && !instruction.results.iter().any(|it| needed.contains(it)) {
                late.push(instruction);
                continue;
            }
            let mut need = |it: &Instruction| {
                needed.extend(it.args.iter().chain(it.op.blocks().iter().flat_map(|block| &block.results)));
            };
            need(instruction);
            instruction.op.blocks().iter().for_each(|block| function.walk(block, &mut need));
            early.push(instruction);
        }
        early.into_iter().rev().chain(late.into_iter().rev()).chain(all[last + 1..].iter().copied()).collect()
    }

    fn tiled_loop(&self, instruction: &Instruction) -> Option<usize> {
        self.choice.candidates.iter().position(|it| std::ptr::eq(it.counted.instruction, instruction))
    }

    /// Whether an instruction, or any in its blocks, passes `test`.
    fn holds(&self, instruction: &Instruction, test: &impl Fn(&Instruction) -> bool) -> bool {
        test(instruction) || instruction.op.blocks().iter().any(|block| self.function.any(block, test))
    }

    fn holds_tiles(&self, instruction: &Instruction) -> bool {
        self.holds(instruction, &|it| self.tiled_loop(it).is_some())
    }

    /// Whether an instruction may only run for an item that is active.
    fn has_effect(&self, instruction: &Instruction) -> bool {
        self.holds(instruction, &|it| !matches!(it.op, Op::Pure(_) | Op::If(_) | Op::ReadLocal(_)))
    }

    fn block(&mut self, builder: &mut Builder, block: &'a Block, targets: &[Value]) -> Vec<Value> {
        for instruction in self.function.instructions_of(block) {
            self.instruction(builder, instruction);
        }
        self.collect(builder, &block.results, targets)
    }

    pub(super) fn instruction(&mut self, builder: &mut Builder, instruction: &'a Instruction) {
        let Instruction { op, args, results, .. } = instruction;
        let copies = match op {
            Op::Loop(_) if self.tiled_loop(instruction).is_some() => {
                self.tiled(builder, self.tiled_loop(instruction).expect("the loop is tiled"))
            }
            Op::Loop(repeated) if self.dependence.common_exit(self.function, repeated).is_some() => {
                let initial = self.collect(builder, args, &repeated.body.parameters);
                self.jam(builder, instruction, &initial, repeated.trip_count, Self::instruction)
            }
            Op::If(branch) if self.dependence.axes(args[0]) == 0 => {
                let sides = branch.sides.each_ref().map(|side| {
                    builder.open_block();
                    let results = self.block(builder, side, results);
                    builder.close_block(results)
                });
                let condition = self.copy_of(builder, 0, args[0]);
                builder.push_if(condition, sides, branch.hints)
            }
            Op::If(branch) if self.holds_tiles(instruction) || self.is_cheap(instruction, branch) => {
                self.convert(builder, instruction, branch)
            }
            _ => self.separately(builder, instruction),
        };
        self.distribute(builder, results, &copies);
    }

    /// Copies an instruction for each item that needs it.
    fn separately(&mut self, builder: &mut Builder, instruction: &Instruction) -> Vec<Value> {
        let results = &instruction.results;
        let has_effect = self.has_effect(instruction);
        let shape = &self.choice.shape;
        let axes = if has_effect { ALL_AXES } else { self.dependence.of_all(results) };
        for number in (0..self.items.len()).filter(|&item| shape.representative(item, axes) == item) {
            let Item { instance, is_active, staged, .. } = &mut self.items[number];
            let condition = if has_effect { *is_active } else { builder.bool(true) };
            let copy = |builder: &mut Builder| {
                instance.instruction(builder, instruction, &mut |_, it, _| staged.get(it.results.first()?).cloned());
                instance.of_all(builder, results)
            };
            let copies = builder.choose(condition, copy, |builder| builder.zeros_like(self.function, results));
            instance.bind(builder, results, &copies);
        }
        self.collect(builder, results, results)
    }
}

impl<'a> Items<'a> for Jam<'a> {
    fn count(&self) -> usize {
        self.items.len()
    }

    fn instance(&self, item: usize) -> &Instance<'a> {
        &self.items[item].instance
    }

    fn instance_mut(&mut self, item: usize) -> &mut Instance<'a> {
        &mut self.items[item].instance
    }

    fn representative(&self, item: usize, value: Value) -> usize {
        self.choice.shape.representative(item, self.dependence.axes(value))
    }
}

impl<'a> Jam<'a> {
    /// Whether selects cost less than a branch for each item, which keeps their instructions from overlapping.
    fn is_cheap(&self, instruction: &Instruction, branch: &If) -> bool {
        let function = self.function;
        let likely = match function.operation(instruction.args[0]) {
            Some((Operation::Binary(BinaryOp::NotEqual), _)) => Some(0),
            Some((Operation::Binary(BinaryOp::Equal), _)) => Some(1),
            Some((Operation::Binary(BinaryOp::Greater), &[_, least])) if function.ty(least).is_floating() => {
                let is_small = |bits| (0.0..=MAX_EPSILON).contains(&function.ty(least).real(bits));
                function.constant(least).is_some_and(is_small).then_some(0)
            }
            Some(_) | None => None,
        };
        let is_short = |side: usize| {
            let most = if likely == Some(side) { MAX_LIKELY_INSTRUCTIONS } else { MAX_CONVERTED_INSTRUCTIONS };
            Cost::of_block(function, &branch.sides[side]).size <= most
        };
        !self.has_effect(instruction) && !branch.hints.contains(&Branching::Jump) && is_short(0) && is_short(1)
    }

    /// Copies both sides of a branch for all items, and selects the results. A workgroup skips a side with a loop if
    /// none of its positions takes it.
    fn convert(&mut self, builder: &mut Builder, instruction: &Instruction, branch: &'a If) -> Vec<Value> {
        let condition = instruction.args[0];
        let results = &instruction.results;
        let outer: Vec<Value> = self.items.iter().map(|item| item.is_active).collect();
        let [accepted, rejected] = [0, 1].map(|number| {
            for (item, &is_active) in outer.iter().enumerate() {
                let holds = self.copy_of(builder, item, condition);
                let is_taken = if number == 0 { holds } else { builder.not(holds) };
                self.items[item].is_active = builder.and(is_active, is_taken);
            }
            let function = self.function;
            let side = &branch.sides[number];
            let runs = if function.has_loop(side) { self.is_any_active(builder) } else { builder.bool(true) };
            let targets = self.targets_of_copies(results);
            builder.choose(
                runs,
                |builder| self.block(builder, side, results),
                |builder| builder.zeros_like(function, &targets),
            )
        });
        for (item, is_active) in self.items.iter_mut().zip(outer) {
            item.is_active = is_active;
        }
        let conditions = self.collect(builder, &vec![condition; results.len()], results);
        (0..conditions.len()).map(|it| builder.select(conditions[it], accepted[it], rejected[it])).collect()
    }

    /// Whether any item of the whole workgroup is active.
    fn is_any_active(&mut self, builder: &mut Builder) -> Value {
        let ballot = *self.ballot.get_or_insert_with(|| builder.atomic_shared("ballot", Base::Uint, 1));
        let never = builder.bool(false);
        let is_active = self.items.iter().fold(never, |any, item| builder.binary(BinaryOp::Or, any, item.is_active));
        let [zero, one] = [0, 1].map(|bits| builder.constant(Base::Uint, bits));
        for (writes, value) in [(builder.is_equal(self.place.local, 0), zero), (is_active, one)] {
            builder.barrier();
            builder.write_shared(ballot, writes, zero, &[value]);
        }
        builder.barrier();
        let verdict = builder.read_shared(ballot, zero)[0];
        builder.is_equal(verdict, 1)
    }
}
