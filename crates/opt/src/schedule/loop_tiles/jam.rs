//! Copies a kernel for all lanes of a thread at once.
//!
//! A loop that all positions leave together becomes one loop for all lanes, and so does a branch that all take alike.
//! A value is copied once for all the lanes that agree along the axes that it depends on.

use rustc_hash::{FxHashMap, FxHashSet};

use super::choice::Choice;
use super::index;
use super::shape::Place;
use crate::Output;
use crate::analysis::{ALL_AXES, Dependence};
use crate::schedule::cooperative::{Instance, Lanes, Thread};
use crate::ssa::{Block, Builder, Function, Instruction, Op, SharedId, Value, Values};

/// One position of a thread.
pub(super) struct Lane<'a> {
    pub(super) instance: Instance<'a>,
    position: Vec<Value>,
    /// Whether it lies in the domain, and would run the code that is being copied.
    pub(super) is_active: Value,
    /// By the first result of a load, what has been read for it from a tile.
    pub(super) staged: FxHashMap<Value, Values>,
}

/// A thread's function, as far as it has been built.
pub(super) struct Jam<'a> {
    pub(super) function: &'a Function,
    pub(super) dependence: &'a Dependence,
    pub(super) choice: &'a Choice<'a>,
    pub(super) place: Place,
    pub(super) lanes: Vec<Lane<'a>>,
    /// The word in which threads say that they take a branch.
    pub(super) ballot: Option<SharedId>,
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
        let mut lanes = Vec::new();
        for lane in 0..shape.lanes() as usize {
            let (mut position, mut is_active) = (place.origin.clone(), builder.bool(true));
            for (side, along) in shape.split(lane).into_iter().enumerate() {
                let (runs, offset) = shape.sides[side].locate(along);
                let run = builder.plus(place.first_runs[side], runs);
                let is_inside = shape.move_to(builder, &place, &mut position, (side, run, offset));
                is_active = builder.and(is_active, is_inside);
            }
            let instance = Instance::new(builder, function, &position);
            lanes.push(Lane { instance, position, is_active, staged: FxHashMap::default() });
        }
        Self { function, dependence, choice, place, lanes, ballot: None }
    }

    /// Copies the whole kernel, and stores its outputs.
    pub(super) fn kernel(&mut self, builder: &mut Builder, outputs: &[Output]) {
        for instruction in self.in_order_of_need() {
            self.instruction(builder, instruction);
        }
        let function = self.function;
        for run in self.lanes.chunks(self.choice.shape.sides[0].run() as usize) {
            let indices: Vec<Value> = run.iter().map(|lane| builder.index(&lane.position, &function.domain)).collect();
            let is_whole = run.iter().all(|lane| lane.is_active == run[0].is_active);
            let quad = index::quad(builder, &indices).filter(|_| is_whole);
            let mut results = &function.body.results[..];
            for &output in outputs {
                let leaf = results.split_off(..output.ty(builder.plan).width.into()).expect("an output has results");
                let leaves: Vec<Vec<Value>> = run.iter().map(|lane| lane.instance.of_all(builder, leaf)).collect();
                if let (Output::Element(slot), Some(quad)) = (output, quad) {
                    builder.write_quad(slot, run[0].is_active, quad, &leaves.concat());
                    continue;
                }
                for ((lane, &index), leaf) in run.iter().zip(&indices).zip(&leaves) {
                    builder.store_outputs(&[output], lane.is_active, index, leaf);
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
        let (mut needed, mut early, mut late) = (FxHashSet::<Value>::default(), Vec::new(), Vec::new());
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

    /// Whether an instruction may only run for a lane that is active.
    pub(super) fn has_effect(&self, instruction: &Instruction) -> bool {
        self.holds(instruction, &|it| !matches!(it.op, Op::Pure(_) | Op::If(_) | Op::ReadLocal(_)))
    }

    pub(super) fn block(&mut self, builder: &mut Builder, block: &'a Block, targets: &[Value]) -> Vec<Value> {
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

    /// Copies an instruction for each lane that needs it.
    fn separately(&mut self, builder: &mut Builder, instruction: &Instruction) -> Vec<Value> {
        let (results, has_effect) = (&instruction.results, self.has_effect(instruction));
        let (shape, axes) = (&self.choice.shape, if has_effect { ALL_AXES } else { self.dependence.of_all(results) });
        for number in (0..self.lanes.len()).filter(|&lane| shape.representative(lane, axes) == lane) {
            let Lane { instance, is_active, staged, .. } = &mut self.lanes[number];
            let condition = if has_effect { *is_active } else { builder.bool(true) };
            let copy = |builder: &mut Builder| {
                instance.instruction(builder, instruction, &mut |_, it, _| staged.get(it.results.first()?).cloned());
                instance.of_all(builder, results)
            };
            let copies = builder.choose(condition, copy, |builder| zeros(builder, self.function, results));
            instance.bind(builder, results, &copies);
        }
        self.collect(builder, results, results)
    }
}

impl<'a> Lanes<'a> for Jam<'a> {
    fn count(&self) -> usize {
        self.lanes.len()
    }

    fn instance(&self, lane: usize) -> &Instance<'a> {
        &self.lanes[lane].instance
    }

    fn instance_mut(&mut self, lane: usize) -> &mut Instance<'a> {
        &mut self.lanes[lane].instance
    }

    fn representative(&self, lane: usize, value: Value) -> usize {
        self.choice.shape.representative(lane, self.dependence.axes(value))
    }
}

/// Stand-ins for values that nothing will look at.
pub(super) fn zeros(builder: &mut Builder, source: &Function, values: &[Value]) -> Vec<Value> {
    values.iter().map(|&value| builder.constant(source.ty(value), 0)).collect()
}
