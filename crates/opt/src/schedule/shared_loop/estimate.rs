//! How long a loop probably is, and how its loads lie in memory. This decides how a kernel runs, never what it
//! computes.
//!
//! Both come from *samples*: the kernel's addresses are computed for a few positions and iterations, so it does not
//! matter how they are spelt. A number that would come from memory is replaced by a hash of its address, so equal
//! addresses give equal numbers, and others give scattered ones.
//!
//! If the bounds of a loop are data, as the row starts of a sparse matrix are, a sample says nothing about them. The
//! loops of all positions together are then taken to go once through the streams that they step through.

use std::collections::BTreeSet;
use std::hash::BuildHasher;

use cgis_ir::{Bits, SlotId, scalar};
use rustc_hash::FxBuildHasher;

use super::counted::Counted;
use super::slice::ForwardSlice;
use crate::Plan;
use crate::schedule::hardware::WARP;
use crate::ssa::{Address, Block, Instruction, Op, Operation, Value};

/// The bytes that a cache gives a warp at once.
const LINE_BYTES: i128 = 128;
/// A number that stands in for data is below this.
const ARBITRARY_LIMIT: u64 = 1 << 24;
/// What a scalar is taken to be.
const GUESSED_SCALAR: Bits = 1024;

/// What is expected of a loop.
#[derive(Clone, Copy)]
pub(super) struct Estimate {
    /// Its mean length, or 0 if nothing points to one.
    pub(super) trips: u32,
    /// Whether its length comes from data that differs between positions.
    pub(super) is_uneven: bool,
    /// Whether each position then walks along a stretch of memory of its own.
    pub(super) has_own_stretch: bool,
}

impl Estimate {
    pub(super) fn of(plan: &Plan, counted: &Counted) -> Self {
        let function = counted.function;
        let bounds = counted.bounds();
        let positions: u32 = function.domain.iter().product();
        let most = counted.repeated.trip_count.most().unwrap_or(u32::MAX);
        let samples = [0, 1, 2].map(|iteration| Sample::at(plan, counted, positions / 2, iteration));
        if !ForwardSlice::of_results(function, is_data).contains_any(&bounds) {
            let trips = counted.estimate(|value| samples[0].integer(value));
            return Self { trips: trips.min(most.into()) as u32, is_uneven: false, has_own_stretch: false };
        }

        // The loops of all positions together probably go once through the streams that they step through evenly.
        let rows = positions / if follows_x(counted) { 1 } else { function.domain[0] };
        let mut own = None;
        let mut common = None;
        let mut has_own_stretch = false;
        for (number, (slot, elsewhere)) in Sample::at(plan, counted, 0, 0).accesses.into_iter().enumerate() {
            let [first, second, third] = samples.each_ref().map(|sample| sample.accesses[number].1);
            let stride = (second - first).unsigned_abs();
            if stride == 0 || second - first != third - second {
                continue;
            }
            let elements: u128 = plan.extents(slot).into_iter().map(u128::from).product();
            if elsewhere == first {
                common = common.max(Some(elements / stride));
            } else if stride <= WARP.into() {
                own = own.max(Some(elements / stride / u128::from(rows)));
                has_own_stretch = true;
            } else {
                own = own.max(Some(elements / stride.max(rows.into())));
            }
        }
        let trips = own.or(common).unwrap_or(0).min(most.into()) as u32;
        Self { trips, is_uneven: ForwardSlice::of_results(function, is_private).contains_any(&bounds), has_own_stretch }
    }
}

/// Whether the length of a loop may differ between positions that differ only in x.
pub(super) fn follows_x(counted: &Counted) -> bool {
    let function = counted.function;
    let along_x = ForwardSlice::of_results(function, is_private_along_x);
    let decides = |it: &Instruction| counted.is_within(it) && along_x.contains_any(&it.args);
    function.domain.len() == 1 || along_x.contains_any(&counted.bounds()) || function.any(&function.body, &decides)
}

/// Whether an instruction's results can differ between threads although its arguments do not.
pub(super) fn is_private(op: &Op) -> bool {
    matches!(op, Op::Pure(Operation::Position(_))) || is_private_along_x(op)
}

fn is_private_along_x(op: &Op) -> bool {
    use Operation::{Element, Gather, Position};
    // A thread that has no position skips loops and some branches, so it lacks their results.
    matches!(op, Op::Pure(Position(0) | Element(_) | Gather { .. })) || !matches!(op, Op::Pure(_))
}

/// Whether a [`Sample`] has to give an instruction's results arbitrary values.
fn is_data(op: &Op) -> bool {
    use Operation::{Binary, Convert, Position, Select, Unary};
    !matches!(op, Op::Pure(Position(_) | Unary(_) | Binary(_) | Convert(_) | Select) | Op::If(_))
}

/// The values of a kernel at one position, in one iteration of a loop, and in the first of any other.
struct Sample<'a> {
    plan: &'a Plan,
    counted: &'a Counted<'a>,
    position: u32,
    iteration: u32,
    values: Vec<Bits>,
    /// The stream and the element of each load and store in the loop.
    accesses: Vec<(SlotId, i128)>,
}

/// Where a block stands, relative to the loop that is sampled.
#[derive(Clone, Copy, PartialEq)]
enum Place {
    Outside,
    InLoop,
}

impl<'a> Sample<'a> {
    /// For the position with this number in storage order.
    fn at(plan: &'a Plan, counted: &'a Counted<'a>, position: u32, iteration: u32) -> Self {
        let function = counted.function;
        let values = function.values.ids().map(|value| function.constant(value).unwrap_or(0)).collect();
        let mut sample = Self { plan, counted, position, iteration, values, accesses: Vec::new() };
        sample.block(&function.body, Place::Outside);
        sample
    }

    fn integer(&self, value: Value) -> i128 {
        self.counted.function.ty(value).integer(self.values[value.index()])
    }

    /// Moves the counters of the loop with this `body` from their first values to the sampled iteration.
    fn advance_counters(&mut self, body: &Block) {
        for &(number, step) in &self.counted.counters {
            let counter = body.parameters[number];
            let advanced = self.integer(counter) + i128::from(step) * i128::from(self.iteration);
            self.values[counter.index()] = self.counted.function.ty(counter).truncate(advanced as Bits);
        }
    }

    fn block(&mut self, block: &Block, place: Place) {
        let function = self.counted.function;
        for instruction in function.instructions_of(block) {
            let is_target = std::ptr::eq(instruction, self.counted.instruction);
            for inner in instruction.op.blocks() {
                for (parameter, first) in inner.parameters.iter().zip(&instruction.args) {
                    self.values[parameter.index()] = self.values[first.index()];
                }
                if is_target {
                    self.advance_counters(inner);
                }
                self.block(inner, if is_target { Place::InLoop } else { place });
            }
            if place == Place::InLoop {
                let access = self.access(instruction);
                self.accesses.extend(access);
            }
            for (index, &result) in instruction.results.iter().enumerate() {
                self.values[result.index()] = function.ty(result).truncate(self.result(instruction, index));
            }
        }
    }

    fn result(&self, Instruction { op, args, results, .. }: &Instruction, index: usize) -> Bits {
        let function = self.counted.function;
        let arg = |at: usize| self.values[args[at].index()];
        let ty = || function.ty(args[0]);
        let arbitrary = |position: u32| {
            let operands: Vec<Bits> = (0..args.len()).map(arg).collect();
            FxBuildHasher.hash_one((results[index], operands, position)) % ARBITRARY_LIMIT
        };
        if let Op::If(branch) = op {
            return self.values[branch.sides[usize::from(arg(0) == 0)].results[index].index()];
        }
        let &Op::Pure(operation) = op else { return arbitrary(0) };
        match operation {
            Operation::Position(axis) => {
                let (faster, slower) = function.domain.split_at(axis.into());
                (self.position / faster.iter().product::<u32>() % slower[0]).into()
            }
            Operation::Convert(to) => scalar::convert(ty(), to, arg(0)),
            Operation::Unary(op) => scalar::unary(op, ty(), arg(0)),
            Operation::Binary(op) => scalar::binary(op, ty(), arg(0), arg(1)),
            Operation::Select => arg(if arg(0) == 0 { 2 } else { 1 }),
            Operation::Element(_) | Operation::Gather { .. } => arbitrary(self.position),
            // A scalar in an address is mostly a row's length.
            Operation::Scalar(_) | Operation::ScalarAt { .. } => GUESSED_SCALAR,
            _ => arbitrary(0),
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
