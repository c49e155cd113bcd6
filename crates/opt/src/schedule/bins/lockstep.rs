//! Copies a kernel's code for several positions at once, an instruction at a time.
//!
//! All their loads then come before the stores that need them, and so are in flight together. A loop that all positions
//! leave together becomes one loop (*unroll and jam*), in which they share what depends only on its counters.

use crate::analysis::Uniformity;
use crate::schedule::cooperative::Instance;
use crate::ssa::{Block, Builder, Function, Instruction, Loop, Op, Value, Values};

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
    lockstep.block(b, &source.body, hook);
    lockstep.instances.iter().map(|instance| instance.of_all(b, &source.body.results)).collect()
}

impl Lockstep<'_> {
    fn block(&mut self, b: &mut Builder, block: &Block, hook: PositionHook) {
        for instruction in self.source.instructions_of(block) {
            match &instruction.op {
                Op::Loop(repeated) if self.uniformity.uniform_exit(self.source, repeated).is_some() => {
                    self.jam(b, instruction, repeated, hook);
                }
                // Only a loop that is jammed has its body copied here, and its one break is uniform.
                Op::BreakUnless => {
                    let condition = self.instances[0].of_all(b, &instruction.args[..1])[0];
                    let results = self.side_by_side(b, &instruction.args[1..], &instruction.args[1..]);
                    b.break_unless(condition, &results);
                }
                Op::Pure(_) if !self.uniformity.varies(instruction.results[0]) => {
                    self.copy(b, 0, instruction, hook);
                    let copies = self.instances[0].of_all(b, &instruction.results);
                    self.instances.iter_mut().for_each(|instance| instance.bind(b, &instruction.results, &copies));
                }
                _ => (0..self.instances.len()).for_each(|number| self.copy(b, number, instruction, hook)),
            }
        }
    }

    fn copy(&mut self, b: &mut Builder, number: usize, instruction: &Instruction, hook: PositionHook) {
        self.instances[number]
            .instruction(b, instruction, &mut |b, instruction, args| hook(b, number, instruction, args));
    }

    fn jam(&mut self, b: &mut Builder, instruction: &Instruction, repeated: &Loop, hook: PositionHook) {
        let parameters = &repeated.body.parameters;
        let initial = self.side_by_side(b, &instruction.args, parameters);
        b.open_loop();
        let mut copies = Vec::new();
        for &parameter in parameters {
            for _ in 0..self.copies_of(parameter) {
                let copy = b.parameter(self.source.ty(parameter));
                b.function.values[copy].range = self.source.values[parameter].range;
                copies.push(copy);
            }
        }
        self.bind_side_by_side(b, parameters, &copies, parameters);
        self.block(b, &repeated.body, hook);
        let next = self.side_by_side(b, &repeated.body.results, parameters);
        let body = b.close_block(next);

        let exit = self.uniformity.uniform_exit(self.source, repeated).expect("a jammed loop has a uniform exit");
        let given = &exit.args[1..];
        let types = given.iter().flat_map(|&value| vec![self.source.ty(value); self.copies_of(value)]).collect();
        let outer = std::mem::replace(&mut b.statement, instruction.statement);
        let jammed = Loop { body, trip_count: repeated.trip_count, max_count: repeated.max_count };
        let results = b.push_loop(jammed, &initial, types);
        b.statement = outer;
        self.bind_side_by_side(b, &instruction.results, &results, given);
    }

    /// How many different copies a value has.
    fn copies_of(&self, value: Value) -> usize {
        if self.uniformity.varies(value) { self.instances.len() } else { 1 }
    }

    /// The copies of `values`: of each as many as its counterpart in `like` has.
    fn side_by_side(&self, b: &mut Builder, values: &[Value], like: &[Value]) -> Vec<Value> {
        let mut copies = Vec::new();
        for (&value, &like) in values.iter().zip(like) {
            for instance in &self.instances[..self.copies_of(like)] {
                copies.extend(instance.of_all(b, &[value]));
            }
        }
        copies
    }

    /// Makes such a list stand for `values`.
    fn bind_side_by_side(&mut self, b: &mut Builder, values: &[Value], mut copies: &[Value], like: &[Value]) {
        for (&value, &like) in values.iter().zip(like) {
            let own = copies.split_off(..self.copies_of(like)).expect("each value has its copies");
            for (instance, &copy) in self.instances.iter_mut().zip(own.iter().cycle()) {
                instance.bind(b, &[value], &[copy]);
            }
        }
    }
}
