//! Branches that the lanes of a thread take differently, and that run for all of them.
//!
//! Every thread must reach the barriers of a tiled loop, so a branch around one runs for all lanes, and only its effects
//! keep the condition.

use cgis_ir::{Base, BinaryOp, Branching};

use super::jam::{Jam, zeros};
use crate::analysis::Cost;
use crate::schedule::cooperative::Lanes;
use crate::ssa::{Builder, If, Instruction, Operation, Value};

/// The most instructions of a branch that become selects, and the same if nearly all positions run them anyway.
const MAX_CONVERTED_INSTRUCTIONS: u64 = 8;
const MAX_LIKELY_INSTRUCTIONS: u64 = 64;
/// A test that a number is greater than one up to this is taken to guard against a division by zero.
const MAX_EPSILON: f64 = 1e-3;

impl<'a> Jam<'a> {
    /// Whether selects cost less than a branch for each lane, which keeps their instructions from overlapping.
    pub(super) fn is_cheap(&self, instruction: &Instruction, branch: &If) -> bool {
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

    /// Copies both sides of a branch for all lanes, and selects the results. A workgroup skips a side with a loop if
    /// none of its positions takes it.
    pub(super) fn convert(&mut self, builder: &mut Builder, instruction: &Instruction, branch: &'a If) -> Vec<Value> {
        let (condition, results) = (instruction.args[0], &instruction.results);
        let outer: Vec<Value> = self.lanes.iter().map(|lane| lane.is_active).collect();
        let [accepted, rejected] = [0, 1].map(|number| {
            for (lane, &is_active) in outer.iter().enumerate() {
                let holds = self.copy_of(builder, lane, condition);
                let is_taken = if number == 0 { holds } else { builder.not(holds) };
                self.lanes[lane].is_active = builder.and(is_active, is_taken);
            }
            let (function, side) = (self.function, &branch.sides[number]);
            let runs = if function.has_loop(side) { self.is_any_active(builder) } else { builder.bool(true) };
            let targets = self.targets_of_copies(results);
            builder.choose(
                runs,
                |builder| self.block(builder, side, results),
                |builder| zeros(builder, function, &targets),
            )
        });
        for (lane, is_active) in self.lanes.iter_mut().zip(outer) {
            lane.is_active = is_active;
        }
        let conditions = self.collect(builder, &vec![condition; results.len()], results);
        (0..conditions.len()).map(|it| builder.select(conditions[it], accepted[it], rejected[it])).collect()
    }

    /// Whether any lane of the whole workgroup is active.
    fn is_any_active(&mut self, builder: &mut Builder) -> Value {
        let ballot = *self.ballot.get_or_insert_with(|| builder.atomic_shared("ballot", Base::Uint, 1));
        let never = builder.bool(false);
        let is_active = self.lanes.iter().fold(never, |any, lane| builder.binary(BinaryOp::Or, any, lane.is_active));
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
