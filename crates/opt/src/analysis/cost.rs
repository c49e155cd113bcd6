//! How much work code does for one position. Unrolling, schedules, loop guards and profiles all ask here.

use super::TripCount;
use crate::ssa::{Block, Function, Instruction, Op, Operation};

/// Code that surely ends within so many instructions needs no loop guards.
const MAX_UNGUARDED_INSTRUCTIONS: u64 = 1 << 20;
/// What a combining store or a log counts as, for each of its operands. On a GPU it may be a loop.
const ATOMIC_INSTRUCTIONS: u64 = 8;
/// An unrolled body is copied until it has so many instructions, or up to the second number of times.
const UNROLLED_INSTRUCTIONS: u64 = 96;
const MAX_UNROLLED_COPIES: u32 = 8;

/// The cost of running some code once. Probes are free, so that they change no decision.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Cost {
    /// The instructions that it is made of.
    pub size: u64,
    /// The most instructions that it runs, with both sides of each branch, unless it may never end.
    pub instructions: Option<u64>,
    /// Its arithmetic operations, with the cheaper side of each branch, unless they depend on how often a loop runs.
    pub operations: Option<f64>,
}

/// The arithmetic operations of an instruction itself, without the blocks in it. Moving a value is none.
pub fn arithmetic(function: &Function, instruction: &Instruction) -> u32 {
    match instruction.op {
        Op::Pure(Operation::Unary(_) | Operation::Binary(_)) => 1,
        Op::Pure(Operation::Convert(to)) => {
            u32::from(to.is_floating() || function.ty(instruction.args[0]).is_floating())
        }
        _ => 0,
    }
}

impl Cost {
    pub(crate) const ZERO: Self = Self { size: 0, instructions: Some(0), operations: Some(0.0) };

    /// The cost of a block.
    pub fn of_block(function: &Function, block: &Block) -> Self {
        let costs = function.instructions_of(block).map(|instruction| Self::of_instruction(function, instruction));
        costs.fold(Self::ZERO, Self::then)
    }

    /// How many copies of a loop's body with this cost should share one test. A guard takes about ten instructions.
    pub fn unrolled_copies(self) -> u32 {
        ((UNROLLED_INSTRUCTIONS / self.size.max(1)) as u32).clamp(1, MAX_UNROLLED_COPIES)
    }

    /// The cost of an instruction, with the blocks in it.
    pub fn of_instruction(function: &Function, instruction: &Instruction) -> Self {
        match &instruction.op {
            Op::Pure(Operation::Position(_) | Operation::Scalar(_) | Operation::Element(_)) | Op::Probe { .. } => {
                Self::ZERO
            }
            Op::Store { combine: Some(_), .. } | Op::Log { .. } => {
                let operands = (instruction.args.len() as u64 - 1).max(1);
                Self { size: 1, instructions: Some(ATOMIC_INSTRUCTIONS * operands), operations: Some(0.0) }
            }
            Op::Pure(_)
            | Op::Store { combine: None, .. }
            | Op::Read { .. }
            | Op::Workgroup(_)
            | Op::ReadLocal(_)
            | Op::WriteLocal(_)
            | Op::BreakUnless => {
                Self { size: 1, instructions: Some(1), operations: Some(arithmetic(function, instruction).into()) }
            }
            Op::If(branch) => {
                let [accept, reject] = branch.sides.each_ref().map(|side| Self::of_block(function, side));
                let operations = accept.operations.zip(reject.operations).map(|(a, b)| a.min(b));
                Self { operations, ..accept.then(reject) }
            }
            Op::Loop(repeated) => {
                let body = Self::of_block(function, &repeated.body);
                // The last iteration runs as far as its break, and even an empty one takes a jump.
                let most = repeated.trip_count.most().zip(body.instructions);
                let instructions = most.map(|(count, each)| (u64::from(count) + 1).saturating_mul(each.max(1)));
                let operations = match repeated.trip_count {
                    TripCount::Exactly(count) => body.operations.map(|each| each * f64::from(count)),
                    TripCount::AtMost(_) | TripCount::Unknown => None,
                };
                Self { size: body.size, instructions, operations }
            }
            Op::Call(call) => Self::of_block(function, &call.body),
        }
    }

    /// The cost of running this, and then `next`.
    pub(crate) fn then(self, next: Self) -> Self {
        Self {
            size: self.size + next.size,
            instructions: self.instructions.zip(next.instructions).map(|(a, b)| a.saturating_add(b)),
            operations: self.operations.zip(next.operations).map(|(a, b)| a + b),
        }
    }

    /// Whether it surely runs no more than so many instructions.
    pub fn is_within(self, instructions: u64) -> bool {
        self.instructions.is_some_and(|own| own <= instructions)
    }

    /// Whether it may not end, or not soon.
    pub fn may_run_long(self) -> bool {
        !self.is_within(MAX_UNGUARDED_INSTRUCTIONS)
    }
}
