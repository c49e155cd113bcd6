//! Runs a map on one *chunk*: the positions that the threads of a workgroup take at a time.
//!
//! A thread takes several positions, and its code is copied for all of them in lockstep, an instruction at a time. All
//! their loads then come before the stores that need them, and so are in flight together. A loop that all positions
//! leave together becomes [one loop](Items), in which they share what depends only on its counters. And where threads
//! would contend for a bin, each first adds up the terms that its consecutive positions have for the same one.

use std::collections::BTreeMap;

use cgis_ir::{BinaryOp, SlotId, Swizzle};

use super::targets::ScatterTarget;
use crate::analysis::Uniformity;
use crate::kernel::Map;
use crate::schedule::QUAD;
use crate::schedule::cooperative::{Hook, Instance, Items};
use crate::schedule::phases::tile;
use crate::ssa::{Builder, Function, Instruction, Op, Operation, StoreArgs, Value, Values};

/// How a map's positions are cut into chunks.
#[derive(Clone, Copy)]
pub(super) struct Chunks<'a> {
    pub(super) map: &'a Map,
    pub(super) threads: u32,
    pub(super) per_thread: u32,
    /// The targets for which a thread adds up its own terms first.
    pub(super) contended: &'a [&'a ScatterTarget],
}

/// Neighbouring positions of one thread: a quad, or a single one.
struct Run {
    /// Its number in storage order. Past the end of the domain, it is that of the last.
    number: Value,
    exists: Value,
    /// The quads that it has read.
    leaves: BTreeMap<SlotId, Vec<Values>>,
}

impl Chunks<'_> {
    /// How many there are.
    pub(super) fn count(self) -> u32 {
        self.positions().div_ceil(self.threads * self.per_thread)
    }

    fn positions(self) -> u32 {
        self.map.function.domain.iter().product()
    }

    /// The positions of a run. Quads pay only where a thread loads its own elements.
    fn run_length(self) -> u32 {
        let function = &self.map.function;
        let loads_own = function.any(&function.body, &|it| matches!(it.op, Op::Pure(Operation::Element(_))));
        if loads_own && self.per_thread.is_multiple_of(QUAD) && self.positions().is_multiple_of(QUAD) {
            QUAD
        } else {
            1
        }
    }

    /// Adds the work of the thread `local` on the chunk with this number. The stores that `hook` sees have conditions
    /// that fail past the end of the domain.
    pub(super) fn run(self, b: &mut Builder, chunk: Value, local: Value, hook: Hook) {
        let mut runs = self.runs(b, chunk, local);
        if let [only] = &mut runs[..] {
            // A thread past the end may not even read, since that could keep a loop from ending.
            let exists = std::mem::replace(&mut only.exists, b.bool(true));
            b.when(exists, |b| self.compute(b, &mut runs, hook));
        } else {
            self.compute(b, &mut runs, hook);
        }
    }

    /// The runs of a thread, which lie a workgroup's threads apart.
    fn runs(self, b: &mut Builder, chunk: Value, local: Value) -> Vec<Run> {
        let own = self.per_thread / self.run_length();
        let all = self.positions() / self.run_length();
        let first = b.times_plus(chunk, own * self.threads, local);
        let run = |step: u32| {
            let number = b.plus(first, step * self.threads);
            let exists = if all.is_multiple_of(own * self.threads) { b.bool(true) } else { b.is_below(number, all) };
            Run { number: b.binary_with(BinaryOp::Min, number, (all - 1).into()), exists, leaves: BTreeMap::new() }
        };
        (0..own).map(run).collect()
    }

    fn compute(self, b: &mut Builder, runs: &mut [Run], hook: Hook) {
        let function = &self.map.function;
        let length = self.run_length() as usize;
        if length > 1 {
            function.walk(&function.body, &mut |instruction| {
                let Op::Pure(Operation::Element(slot)) = instruction.op else { return };
                for Run { number, leaves, .. } in runs.iter_mut() {
                    leaves.entry(slot).or_insert_with(|| b.read_quad(slot, *number));
                }
            });
        }
        let mut positions = Vec::new();
        for &Run { number, exists, .. } in runs.iter() {
            let own = tile::positions(b, number, self.run_length(), &function.domain);
            positions.extend(own.into_iter().map(|coordinates| Position { coordinates, exists }));
        }
        let mut replace = |b: &mut Builder, number: usize, instruction: &Instruction, args: &[Value]| {
            let run = &runs[number / length];
            match instruction.op {
                Op::Pure(Operation::Element(slot)) if length > 1 => Some(run.leaves[&slot][number % length].clone()),
                _ => hook(b, instruction, args),
            }
        };
        let results = inline_in_lockstep(b, function, &positions, self.contended, &mut replace);
        for (run, results) in runs.iter().zip(results.chunks(length)) {
            match results {
                [only] => b.store_outputs(&self.map.outputs, run.exists, run.number, only),
                _ => b.store_output_quads(&self.map.outputs, run.exists, run.number, results),
            }
        }
    }
}

/// An inliner's hook that is also told which of the positions it works for.
type PositionHook<'h> = &'h mut dyn FnMut(&mut Builder, usize, &Instruction, &[Value]) -> Option<Values>;

/// One of the positions of a thread.
struct Position {
    coordinates: Vec<Value>,
    /// Unless this holds, it stands in for one past the end of the domain, and stores nothing.
    exists: Value,
}

struct Lockstep<'a> {
    source: &'a Function,
    uniformity: Uniformity,
    positions: &'a [Position],
    instances: Vec<Instance<'a>>,
    contended: &'a [&'a ScatterTarget],
}

/// Copies `source` for each of the positions, and returns the results of each. The stores to `contended` targets add.
fn inline_in_lockstep(
    b: &mut Builder,
    source: &Function,
    positions: &[Position],
    contended: &[&ScatterTarget],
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
                let copy = |items: &mut Self, b: &mut Builder, inner| items.instruction(b, inner, hook);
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
                if let Some(constants) = self.part(instruction, |term| self.source.constant(term).is_some()) {
                    (0..self.instances.len()).for_each(|number| self.copy(b, number, &constants, hook));
                }
                if let Some(others) = self.part(instruction, |term| self.source.constant(term).is_none()) {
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

    /// The store of those components of a store whose terms pass `test`, if it has any.
    fn part(&self, instruction: &Instruction, test: impl Fn(Value) -> bool) -> Option<Instruction> {
        let Op::Store { slot, address, combine, .. } = instruction.op else { unreachable!("only stores have targets") };
        let mut whole = StoreArgs::of(&instruction.op, &instruction.args);
        whole.values.retain(|&(_, term)| test(term));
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

impl<'a> Items<'a> for Lockstep<'a> {
    fn count(&self) -> usize {
        self.instances.len()
    }

    fn instance(&self, item: usize) -> &Instance<'a> {
        &self.instances[item]
    }

    fn instance_mut(&mut self, item: usize) -> &mut Instance<'a> {
        &mut self.instances[item]
    }

    fn representative(&self, item: usize, value: Value) -> usize {
        if self.uniformity.varies(value) { item } else { 0 }
    }
}
