//! Runs a map on one *chunk*: the positions that the threads of a workgroup take at a time.

use std::collections::BTreeMap;

use cgis_ir::{BinaryOp, SlotId};

use super::lockstep::{self, Position};
use super::targets::Target;
use crate::kernel::{Map, Output};
use crate::schedule::QUAD;
use crate::schedule::cooperative::Hook;
use crate::schedule::phases::tile;
use crate::ssa::{Builder, Instruction, Op, Operation, Value, Values};

/// How a map's positions are cut into chunks.
#[derive(Clone, Copy)]
pub(super) struct Chunks<'a> {
    pub(super) map: &'a Map,
    pub(super) threads: u32,
    pub(super) per_thread: u32,
    /// The targets for which a thread adds up its own terms first.
    pub(super) contended: &'a [&'a Target],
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
        let (own, all) = (self.per_thread / self.run_length(), self.positions() / self.run_length());
        let first = b.times_plus(chunk, own * self.threads, local);
        let run = |step: u32| {
            let number = b.plus(first, step * self.threads);
            let exists = if all.is_multiple_of(own * self.threads) { b.bool(true) } else { b.is_below(number, all) };
            Run { number: b.binary_with(BinaryOp::Min, number, (all - 1).into()), exists, leaves: BTreeMap::new() }
        };
        (0..own).map(run).collect()
    }

    fn compute(self, b: &mut Builder, runs: &mut [Run], hook: Hook) {
        let (function, length) = (&self.map.function, self.run_length() as usize);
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
        let results = lockstep::inline(b, function, &positions, self.contended, &mut replace);
        for (run, results) in runs.iter().zip(results.chunks(length)) {
            match results {
                [only] => b.store_outputs(&self.map.outputs, run.exists, run.number, only),
                _ => self.store_quad(b, run, results),
            }
        }
    }

    fn store_quad(self, b: &mut Builder, run: &Run, results: &[Vec<Value>]) {
        let mut start = 0;
        for &output in &self.map.outputs {
            let Output::Element(slot) = output else { unreachable!("a map with a domain sets no scalar") };
            let end = start + usize::from(output.ty(b.plan).width);
            let components: Vec<Value> = results.iter().flat_map(|own| &own[start..end]).copied().collect();
            b.write_quad(slot, run.exists, run.number, &components);
            start = end;
        }
    }
}
