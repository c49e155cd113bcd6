//! What a shader adds to its loops, so that the GPU can be stopped and its driver cannot be wrong unnoticed.

use super::Target;
use crate::Kernel;
use crate::analysis::{Cost, TripCount};
use crate::ssa::{Function, Instruction, Op};

/// In a guarded kernel, a loop that surely ends within so many instructions draws on no budget.
const MAX_FREE_INSTRUCTIONS: u64 = 1 << 12;
/// The most copies of a loop's body that a `max_count` hint brings.
const MAX_BODY_COPIES: u32 = 4;

/// How the loops of one kernel are written.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct LoopPolicy {
    /// Whether long loops draw on a budget. The shader then also counts its operations.
    pub is_guarded: bool,
    /// Whether each thread ends by testing that the driver has not limited its iterations.
    pub detects_limit: bool,
}

/// A way out of a loop besides its own breaks.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LoopExit {
    None,
    /// It is taken when the thread has spent its budget.
    Guard,
    /// It is never taken, but the driver cannot know that. Without it, a driver may delete a loop that does not end.
    Opaque,
}

impl LoopPolicy {
    pub(super) fn propose(kernel: &Kernel, target: Target) -> Self {
        Self { is_guarded: target.is_guarded && kernel.cost.may_run_long(), detects_limit: target.is_software }
    }

    /// The extra exit of the loop `instruction`.
    pub fn exit(self, function: &Function, instruction: &Instruction) -> LoopExit {
        let is_long = || !Cost::of_instruction(function, instruction).is_within(MAX_FREE_INSTRUCTIONS);
        if self.is_guarded && instruction.statement.is_some() && is_long() {
            LoopExit::Guard
        } else if matches!(&instruction.op, Op::Loop(repeated) if repeated.trip_count == TripCount::Unknown) {
            LoopExit::Opaque
        } else {
            LoopExit::None
        }
    }

    /// How many times the body of the loop `instruction` is written within it. Each copy keeps its breaks.
    pub fn body_copies(self, function: &Function, instruction: &Instruction) -> u32 {
        let Op::Loop(repeated) = &instruction.op else { unreachable!("only a loop has a body") };
        if function.has_loop(&repeated.body) {
            1
        } else if let Some(count) = repeated.max_count {
            count.clamp(1, MAX_BODY_COPIES)
        } else if self.exit(function, instruction) == LoopExit::Guard {
            Cost::of_block(function, &repeated.body).unrolled_copies()
        } else {
            1
        }
    }
}
