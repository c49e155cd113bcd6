//! Copies a kernel's code for several positions at once, an instruction at a time.
//!
//! All their loads then come before the stores that need them, and so are in flight together. A loop that all positions
//! leave together becomes [one loop](Lanes), in which they share what depends only on its counters.

use crate::analysis::Uniformity;
use crate::schedule::cooperative::{Instance, Lanes};
use crate::ssa::{Builder, Function, Instruction, Loop, Op, Value, Values};

/// An inliner's hook that is also told which of the positions it works for.
pub(super) type PositionHook<'h> = &'h mut dyn FnMut(&mut Builder, usize, &Instruction, &[Value]) -> Option<Values>;

struct Lockstep<'a> {
    source: &'a Function,
    uniformity: Uniformity,
    instances: Vec<Instance<'a>>,
}

/// Copies `source` for each of the positions, and returns the results of each.
pub(super) fn inline(
    b: &mut Builder,
    source: &Function,
    positions: &[Vec<Value>],
    hook: PositionHook,
) -> Vec<Vec<Value>> {
    let instances = positions.iter().map(|position| Instance::new(b, source, position)).collect();
    let mut lockstep = Lockstep { source, uniformity: Uniformity::of(source), instances };
    for instruction in source.instructions_of(&source.body) {
        lockstep.instruction(b, instruction, hook);
    }
    lockstep.instances.iter().map(|instance| instance.of_all(b, &source.body.results)).collect()
}

impl Lockstep<'_> {
    fn instruction(&mut self, b: &mut Builder, instruction: &Instruction, hook: PositionHook) {
        match &instruction.op {
            Op::Loop(repeated) if self.uniformity.uniform_exit(self.source, repeated).is_some() => {
                self.jam(b, instruction, repeated, hook);
            }
            Op::Pure(_) if !self.uniformity.varies(instruction.results[0]) => {
                self.copy(b, 0, instruction, hook);
                let copies = self.instances[0].of_all(b, &instruction.results);
                self.distribute(b, &instruction.results, &copies);
            }
            _ => (0..self.instances.len()).for_each(|number| self.copy(b, number, instruction, hook)),
        }
    }

    fn copy(&mut self, b: &mut Builder, number: usize, instruction: &Instruction, hook: PositionHook) {
        self.instances[number]
            .instruction(b, instruction, &mut |b, instruction, args| hook(b, number, instruction, args));
    }

    fn jam(&mut self, b: &mut Builder, instruction: &Instruction, repeated: &Loop, hook: PositionHook) {
        let initial = self.collect(b, &instruction.args, &repeated.body.parameters);
        self.open_loop(b, repeated);
        for inner in self.source.instructions_of(&repeated.body) {
            if matches!(inner.op, Op::BreakUnless) {
                self.leave_loop(b, instruction, inner);
            } else {
                self.instruction(b, inner, hook);
            }
        }
        let results = self.close_loop(b, instruction, &initial, repeated.trip_count);
        self.distribute(b, &instruction.results, &results);
    }
}

impl<'a> Lanes<'a> for Lockstep<'a> {
    fn count(&self) -> usize {
        self.instances.len()
    }

    fn instance(&self, lane: usize) -> &Instance<'a> {
        &self.instances[lane]
    }

    fn instance_mut(&mut self, lane: usize) -> &mut Instance<'a> {
        &mut self.instances[lane]
    }

    fn representative(&self, lane: usize, value: Value) -> usize {
        if self.uniformity.varies(value) { lane } else { 0 }
    }
}
