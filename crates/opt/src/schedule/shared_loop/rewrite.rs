//! Copies a kernel into a thread's function, and hands its shared loops to the teams.
//!
//! All threads must reach the barriers of a shared loop. So a branch around one is flattened: both sides are copied,
//! and a flag says whether the position is really there. Where it is not, nothing is stored and no loop runs.

use cgis_ir::Base;

use super::counted::{Counted, store_if};
use super::{Runs, SharedLoops};
use crate::analysis::{BufferUse, SlotUse, TripCount};
use crate::schedule::cooperative::Instance;
use crate::ssa::{Block, Builder, Function, Instruction, Loop, Op, Value};

/// A way to share the iterations of loops.
pub(super) trait Sharing {
    /// Adds up to `trips` of the first iterations of the loop with this number. Returns nothing if the pass ends there.
    fn share(&mut self, b: &mut Builder, instance: &Instance, number: usize, trips: Value) -> Option<Progress>;
}

/// How far the team has brought one position's loop.
pub(super) struct Progress {
    pub(super) iterations: Value,
    /// That of its accumulators.
    pub(super) state: Vec<Value>,
}

/// The copy that one thread makes.
pub(super) struct Rewrite<'a> {
    shared: &'a SharedLoops<'a>,
    function: &'a Function,
    loops: &'a [Counted<'a>],
    sharing: &'a mut dyn Sharing,
    instance: Instance<'a>,
    /// Whether this thread makes the stores of its position that stand in no shared loop.
    is_leader: Value,
    /// Whether the rest of the kernel belongs to later passes.
    has_ended: bool,
}

impl<'a> Rewrite<'a> {
    /// Starts a copy for the position with this number.
    pub(super) fn new(
        b: &mut Builder,
        shared: &'a SharedLoops<'a>,
        sharing: &'a mut dyn Sharing,
        position: Value,
        is_leader: Value,
    ) -> Self {
        let function = &shared.map.function;
        let coordinates = b.coordinates(position, &function.domain);
        let instance = Instance::new(b, function, &coordinates);
        Self { shared, function, loops: &shared.loops, sharing, instance, is_leader, has_ended: false }
    }

    /// Adds the kernel, and stores its outputs if that position `exists`.
    pub(super) fn kernel(mut self, b: &mut Builder, exists: Value, position: Value) {
        let results = self.block(b, &self.function.body, exists, Runs::Once);
        let stores = b.and(exists, self.is_leader);
        b.store_outputs(&self.shared.map.outputs, stores, position, &results);
    }

    /// Copies a block, whose effects count only where `is_active` holds.
    fn block(&mut self, b: &mut Builder, block: &Block, mut is_active: Value, runs: Runs) -> Vec<Value> {
        let last = self.loops.last().expect("a loop is shared");
        for instruction in self.function.instructions_of(block) {
            self.instruction(b, instruction, is_active, runs);
            // Only the leader needs what comes after the last shared loop.
            if runs == Runs::Once && (std::ptr::eq(instruction, last.instruction) || last.is_within(instruction)) {
                is_active = b.and(is_active, self.is_leader);
            }
        }
        self.instance.of_all(b, &block.results)
    }

    fn instruction(&mut self, b: &mut Builder, instruction: &Instruction, is_active: Value, runs: Runs) {
        let results = if self.has_ended {
            b.zeros_like(self.function, &instruction.results)
        } else if let Some(number) = self.loops.iter().position(|it| std::ptr::eq(it.instruction, instruction)) {
            self.shared(b, number, is_active, runs)
        } else if !self.loops.iter().any(|counted| counted.is_within(instruction)) {
            self.alone(b, instruction, is_active)
        } else if let Op::Loop(repeated) = &instruction.op {
            let initial = self.instance.of_all(b, &instruction.args);
            self.repeat(b, instruction, repeated, &initial, |this, b| {
                this.block(b, &repeated.body, is_active, Runs::Repeatedly)
            })
        } else {
            self.flattened(b, instruction, is_active, runs)
        };
        self.instance.bind(b, &instruction.results, &results);
    }

    /// Copies an instruction that has no shared loop in it.
    fn alone(&mut self, b: &mut Builder, instruction: &Instruction, is_active: Value) -> Vec<Value> {
        let zeros = b.zeros_like(self.function, &instruction.results);
        let is_leader = self.is_leader;
        let mut copy = |b: &mut Builder| {
            self.instance.instruction(b, instruction, &mut |b, it, args| store_if(b, is_leader, it, args));
            self.instance.of_all(b, &instruction.results)
        };
        let may_act = |it: &Instruction| matches!(it.op, Op::Store { .. } | Op::WriteLocal(_) | Op::Loop(_));
        if may_act(instruction) || instruction.op.blocks().iter().any(|block| self.function.any(block, &may_act)) {
            b.choose(is_active, copy, |_| zeros)
        } else {
            copy(b)
        }
    }

    fn flattened(&mut self, b: &mut Builder, branch: &Instruction, is_active: Value, runs: Runs) -> Vec<Value> {
        let condition = self.instance.of_all(b, &branch.args)[0];
        let mut results = Vec::new();
        for (side, is_taken) in branch.op.blocks().iter().zip([condition, b.not(condition)]) {
            let is_active = b.and(is_active, is_taken);
            results.push(self.block(b, side, is_active, runs));
        }
        b.select_all(condition, &results[0], &results[1]).to_vec()
    }

    fn shared(&mut self, b: &mut Builder, number: usize, is_active: Value, runs: Runs) -> Vec<Value> {
        let counted = &self.loops[number];
        let Counted { instruction, repeated, .. } = *counted;
        let zeros = b.zeros_like(self.function, &instruction.results);
        let none = b.constant(Base::Uint, 0);
        let trips = counted.trips(b, &self.instance);
        let trips = b.select(is_active, trips, none);
        let Some(Progress { iterations, state }) = self.sharing.share(b, &self.instance, number, trips) else {
            self.has_ended = true;
            return zeros;
        };
        // Other members may still read what the leader overwrites next, or what the next iteration of an outer loop
        // does.
        let overwrites = |used: &BufferUse| used.is_written() && used.any(SlotUse::is_read);
        if runs == Runs::Repeatedly || self.shared.kernel.effects.buffers.iter().any(overwrites) {
            b.barrier();
        }
        let initial = self.instance.of_all(b, &instruction.args);
        let rest = counted.parameters(b, &initial, iterations, &state);
        let is_leader = self.is_leader;
        let is_last = number + 1 == self.loops.len() && runs == Runs::Once;
        let is_active = if is_last { b.and(is_active, is_leader) } else { is_active };
        let trip_count = repeated.trip_count.most().map_or(TripCount::Unknown, TripCount::AtMost);
        let shorter = Loop { trip_count, max_count: None, body: repeated.body.clone() };
        let body = |this: &mut Self, b: &mut Builder| {
            this.instance.block(b, &repeated.body, &mut |b, it, args| store_if(b, is_leader, it, args))
        };
        b.choose(is_active, |b| self.repeat(b, instruction, &shorter, &rest, body), |_| zeros)
    }

    /// Copies a loop, with other first values or another `body`.
    fn repeat(
        &mut self,
        b: &mut Builder,
        instruction: &Instruction,
        repeated: &Loop,
        initial: &[Value],
        body: impl FnOnce(&mut Self, &mut Builder) -> Vec<Value>,
    ) -> Vec<Value> {
        b.open_loop();
        for &parameter in &repeated.body.parameters {
            let copy = b.parameter(self.function.ty(parameter));
            self.instance.bind(b, &[parameter], &[copy]);
        }
        let next = body(self, b);
        let copy = Loop { body: b.close_block(next), trip_count: repeated.trip_count, max_count: None };
        let types = instruction.results.iter().map(|&result| self.function.ty(result)).collect();
        b.statement = instruction.statement;
        let results = b.push_loop(copy, initial, types);
        b.statement = None;
        results.to_vec()
    }
}
