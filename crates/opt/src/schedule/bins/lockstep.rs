//! Copies a kernel's code for several positions at once, an instruction at a time.
//!
//! All their loads then come before the stores that need them, and so are in flight together. A loop that all positions
//! leave together becomes [one loop](Lanes), in which they share what depends only on its counters. And where
//! threads would contend for a bin, each first adds up the terms that its consecutive positions have for the same one.

use cgis_ir::{BinaryOp, Swizzle};

use super::targets::Target;
use crate::analysis::Uniformity;
use crate::schedule::cooperative::{Instance, Lanes};
use crate::ssa::{Builder, Function, Instruction, Op, StoreArgs, Value, Values};

/// An inliner's hook that is also told which of the positions it works for.
pub(super) type PositionHook<'h> = &'h mut dyn FnMut(&mut Builder, usize, &Instruction, &[Value]) -> Option<Values>;

/// One of the positions of a thread.
pub(super) struct Position {
    pub(super) coordinates: Vec<Value>,
    /// Unless this holds, it stands in for one past the end of the domain, and stores nothing.
    pub(super) exists: Value,
}

struct Lockstep<'a> {
    source: &'a Function,
    uniformity: Uniformity,
    positions: &'a [Position],
    instances: Vec<Instance<'a>>,
    contended: &'a [&'a Target],
}

/// Copies `source` for each of the positions, and returns the results of each. The stores to `contended` targets add.
pub(super) fn inline(
    b: &mut Builder,
    source: &Function,
    positions: &[Position],
    contended: &[&Target],
    hook: PositionHook,
) -> Vec<Vec<Value>> {
    let instances = positions.iter().map(|position| Instance::new(b, source, &position.coordinates)).collect();
    let mut lockstep = Lockstep { source, uniformity: Uniformity::of(source), positions, instances, contended };
    for instruction in source.instructions_of(&source.body) {
        lockstep.instruction(b, instruction, hook);
    }
    lockstep.instances.iter().map(|instance| instance.of_all(b, &source.body.results)).collect()
}

impl<'a> Lockstep<'a> {
    fn instruction(&mut self, b: &mut Builder, instruction: &'a Instruction, hook: PositionHook) {
        match &instruction.op {
            Op::Loop(repeated) if self.uniformity.uniform_exit(self.source, repeated).is_some() => {
                let initial = self.collect(b, &instruction.args, &repeated.body.parameters);
                let copy = |lanes: &mut Self, b: &mut Builder, inner| lanes.instruction(b, inner, hook);
                let results = self.jam(b, instruction, &initial, repeated.trip_count, copy);
                self.distribute(b, &instruction.results, &results);
            }
            Op::Pure(_) if !self.uniformity.varies(instruction.results[0]) => {
                self.copy(b, 0, instruction, hook);
                let copies = self.instances[0].of_all(b, &instruction.results);
                self.distribute(b, &instruction.results, &copies);
            }
            op if self.contended.iter().any(|target| target.takes(op)) => {
                // The bins of a constant may only count its stores.
                if let Some(constants) = self.part(instruction, true) {
                    (0..self.instances.len()).for_each(|number| self.copy(b, number, &constants, hook));
                }
                if let Some(others) = self.part(instruction, false) {
                    self.add_up(b, &others, hook);
                }
            }
            _ => (0..self.instances.len()).for_each(|number| self.copy(b, number, instruction, hook)),
        }
    }

    fn copy(&mut self, b: &mut Builder, number: usize, instruction: &Instruction, hook: PositionHook) {
        let exists = self.positions[number].exists;
        self.instances[number].instruction(b, instruction, &mut |b, instruction, args| {
            if !matches!(instruction.op, Op::Store { .. }) {
                return hook(b, number, instruction, args);
            }
            let args = [&[b.and(args[0], exists)], &args[1..]].concat();
            Some(store(b, number, instruction, &args, hook))
        });
    }

    /// The store of those components of a store that are constants, or of the others, if it has any.
    fn part(&self, instruction: &Instruction, are_constant: bool) -> Option<Instruction> {
        let Op::Store { slot, address, combine, .. } = instruction.op else { unreachable!("only stores have targets") };
        let mut whole = StoreArgs::of(&instruction.op, &instruction.args);
        whole.values.retain(|&(_, term)| self.source.constant(term).is_some() == are_constant);
        if whole.values.is_empty() {
            return None;
        }
        let (components, terms): (Vec<u8>, Vec<Value>) = whole.values.into_iter().unzip();
        Some(Instruction {
            op: Op::Store { slot, address, components: Swizzle::new(components), combine },
            args: [&[whole.condition], whole.address, &terms].concat().into(),
            ..instruction.clone()
        })
    }

    /// Copies a store that adds. A position leaves its terms to the next one, if that names the same bin.
    fn add_up(&self, b: &mut Builder, instruction: &Instruction, hook: PositionHook) {
        let outer = std::mem::replace(&mut b.statement, instruction.statement);
        let first_term = 1 + StoreArgs::of(&instruction.op, &instruction.args).address.len();
        let args_at = |b: &mut Builder, number: usize| {
            let mut args = self.instances[number].of_all(b, &instruction.args);
            args[0] = b.and(args[0], self.positions[number].exists);
            args
        };
        let mut earlier = args_at(b, 0);
        for number in 1..self.positions.len() {
            let mut later = args_at(b, number);
            let mut is_passed_on = b.and(earlier[0], later[0]);
            for axis in 1..first_term {
                let is_same = b.binary(BinaryOp::Equal, earlier[axis], later[axis]);
                is_passed_on = b.and(is_passed_on, is_same);
            }
            for term in first_term..later.len() {
                let sum = b.sum(earlier[term], later[term]);
                later[term] = b.select(is_passed_on, sum, later[term]);
            }
            let is_kept = b.not(is_passed_on);
            earlier[0] = b.and(earlier[0], is_kept);
            store(b, number - 1, instruction, &earlier, hook);
            earlier = later;
        }
        store(b, self.positions.len() - 1, instruction, &earlier, hook);
        b.statement = outer;
    }
}

/// Adds a store, or what `hook` makes of it.
fn store(b: &mut Builder, number: usize, instruction: &Instruction, args: &[Value], hook: PositionHook) -> Values {
    hook(b, number, instruction, args).unwrap_or_else(|| b.add(&instruction.op, args))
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
