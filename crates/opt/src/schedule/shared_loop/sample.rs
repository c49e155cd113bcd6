//! Estimates how long a loop is and how its loads lie in memory, by computing its addresses for a few positions.
//!
//! Nothing here decides what a kernel computes, only how. A number that comes from memory is made up from its address, so
//! equal addresses give equal numbers, and others give scattered ones.

use std::collections::BTreeSet;
use std::hash::BuildHasher;

use cgis_ir::{Bits, SlotId, scalar};
use rustc_hash::FxBuildHasher;

use super::counted::Counted;
use crate::Plan;
use crate::ssa::{Address, Block, Instruction, Op, Operation, Value};

/// The bytes that a cache gives a warp at once.
const LINE_BYTES: i128 = 128;
/// A made-up number is below this.
const MADE_UP_LIMIT: u64 = 1 << 24;

/// The values of a kernel at one position, in one iteration of a loop, and in the first of any other.
pub(super) struct Sample<'a> {
    plan: &'a Plan,
    counted: &'a Counted<'a>,
    position: u32,
    iteration: u32,
    values: Vec<Bits>,
    /// The stream and the element of each load and store in the loop.
    pub(super) accesses: Vec<(SlotId, i128)>,
}

impl<'a> Sample<'a> {
    /// For the position with this number in storage order.
    pub(super) fn at(plan: &'a Plan, counted: &'a Counted<'a>, position: u32, iteration: u32) -> Self {
        let function = counted.function;
        let values = function.values.ids().map(|value| function.constant(value).unwrap_or(0)).collect();
        let mut sample = Self { plan, counted, position, iteration, values, accesses: Vec::new() };
        sample.block(&function.body, false);
        sample
    }

    pub(super) fn integer(&self, value: Value) -> i128 {
        self.counted.function.ty(value).integer(self.values[value.index()])
    }

    fn block(&mut self, block: &Block, is_inside: bool) {
        let function = self.counted.function;
        for instruction in function.instructions_of(block) {
            let is_target = std::ptr::eq(instruction, self.counted.instruction);
            for inner in instruction.op.blocks() {
                for (parameter, first) in inner.parameters.iter().zip(&instruction.args) {
                    self.values[parameter.index()] = self.values[first.index()];
                }
                for &(number, step) in self.counted.counters.iter().filter(|_| is_target) {
                    let counter = inner.parameters[number];
                    let advanced = self.integer(counter) + i128::from(step) * i128::from(self.iteration);
                    self.values[counter.index()] = function.ty(counter).truncate(advanced as Bits);
                }
                self.block(inner, is_inside || is_target);
            }
            let access = self.access(instruction);
            self.accesses.extend(access.filter(|_| is_inside));
            for (index, &result) in instruction.results.iter().enumerate() {
                self.values[result.index()] = function.ty(result).truncate(self.result(instruction, index));
            }
        }
    }

    fn result(&self, Instruction { op, args, results, .. }: &Instruction, index: usize) -> Bits {
        let function = self.counted.function;
        let (arg, ty) = (|at: usize| self.values[args[at].index()], || function.ty(args[0]));
        let made_up = |position: u32| {
            let operands: Vec<Bits> = (0..args.len()).map(arg).collect();
            FxBuildHasher.hash_one((results[index], operands, position)) % MADE_UP_LIMIT
        };
        if let Op::If(branch) = op {
            return self.values[branch.sides[usize::from(arg(0) == 0)].results[index].index()];
        }
        let &Op::Pure(operation) = op else { return made_up(0) };
        match operation {
            Operation::Position(axis) => {
                let (faster, slower) = function.domain.split_at(axis.into());
                (self.position / faster.iter().product::<u32>() % slower[0]).into()
            }
            Operation::Convert(to) => scalar::convert(ty(), to, arg(0)),
            Operation::Unary(op) => scalar::unary(op, ty(), arg(0)),
            Operation::Binary(op) => scalar::binary(op, ty(), arg(0), arg(1)),
            Operation::Select => arg(if arg(0) == 0 { 2 } else { 1 }),
            Operation::Element(_) | Operation::Gather { .. } => made_up(self.position),
            // A scalar in an address is mostly a row's length.
            Operation::Scalar(_) | Operation::ScalarAt { .. } => SCALAR,
            _ => made_up(0),
        }
    }

    /// The element that an instruction loads or stores, as if the stream had no borders.
    fn access(&self, Instruction { op, args, .. }: &Instruction) -> Option<(SlotId, i128)> {
        let (Op::Pure(Operation::Load(slot, address)) | Op::Read { slot, address } | Op::Store { slot, address, .. }) =
            *op
        else {
            return None;
        };
        let extents = if address == Address::Coordinates { self.plan.extents(slot) } else { vec![1] };
        let axes = args[usize::from(matches!(op, Op::Store { .. }))..].iter().zip(extents);
        Some((slot, axes.rev().fold(0, |outer, (&at, extent)| outer * i128::from(extent) + self.integer(at))))
    }
}

/// What a scalar is taken to be.
const SCALAR: Bits = 1024;

/// The cache lines that one warp touches in an iteration, if its threads run these iterations at these positions.
pub(super) fn lines(plan: &Plan, counted: &Counted, threads: impl Iterator<Item = (u32, u32)>) -> usize {
    let mut lines = BTreeSet::new();
    for (position, iteration) in threads {
        for (number, (slot, element)) in Sample::at(plan, counted, position, iteration).accesses.into_iter().enumerate()
        {
            lines.insert((number, element * i128::from(plan.layout[slot].bytes()) / LINE_BYTES));
        }
    }
    lines.len()
}
