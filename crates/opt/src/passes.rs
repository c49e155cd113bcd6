//! The passes over a function, and their order.
//!
//! The passes feed each other. Unrolling a loop turns its counter into constants, constant indices let a local array be
//! promoted to values, and those values can give another loop a known trip count. So [`optimise`] simplifies and
//! promotes in turns, until nothing more is promoted and the loops have had a fixed number of chances to unroll. Picks
//! are resolved last, because until then their indices may still become constants.
//!
//! There is no pass for constant folding, common subexpressions or loop-invariant code. Simplifying and promoting copy
//! the function through a [`Builder`](crate::ssa::Builder), which does all three on the way.

mod copy;
mod dead_code;
mod lanes;
mod picks;
mod promote;
mod reciprocals;
mod simplify;
mod unrolling;

pub use self::lanes::expand_for_lanes;
pub use self::reciprocals::with_reciprocals;
use crate::Plan;
use crate::ssa::{self, Function, Op, Operation};

/// How often a function with loops is simplified. Each time leaves trip counts and simpler exits, by which the next can
/// unroll more loops.
const SIMPLIFICATIONS: usize = 3;
/// The same while it has locals, for which even deeply nested loops are worth unrolling.
const SIMPLIFICATIONS_WITH_LOCALS: usize = 6;

/// Optimises a function that has just been lowered.
pub(crate) fn optimise(plan: &Plan, mut function: Function) -> Function {
    tidy(plan, &mut function, "lowering");
    promote_locals(plan, &mut function);
    let mut repetitions = 0;
    loop {
        let had_loop = function.has_loop(&function.body);
        function = simplify::simplify(plan, &function);
        tidy(plan, &mut function, "simplifying");
        repetitions += 1;
        let has_locals = function.any(&function.body, &|instruction| instruction.local_access().is_some());
        let most = if has_locals { SIMPLIFICATIONS_WITH_LOCALS } else { SIMPLIFICATIONS };
        // Each promotion takes a local away for good, so this ends.
        if !promote_locals(plan, &mut function) && (!had_loop || repetitions >= most) {
            break;
        }
    }
    if function.any(&function.body, &|instruction| matches!(instruction.op, Op::Pure(Operation::Pick))) {
        function = picks::resolve(plan, &function);
        tidy(plan, &mut function, "resolving picks");
    }
    function
}

/// An optimised filter, with its loops unrolled further.
pub(crate) fn unroll_windows(plan: &Plan, function: &Function) -> Function {
    let mut unrolled = simplify::unroll_windows(plan, function);
    tidy(plan, &mut unrolled, "unrolling windows");
    unrolled
}

/// Promotes the locals that can be, and says whether there were any.
fn promote_locals(plan: &Plan, function: &mut Function) -> bool {
    let locals = promote::promotable(function);
    if !locals.is_empty() {
        *function = promote::promote(plan, function, &locals);
        tidy(plan, function, "promoting locals");
    }
    !locals.is_empty()
}

/// Checks what a pass has left, and removes its dead code.
pub(crate) fn tidy(plan: &Plan, function: &mut Function, pass: &str) {
    check(plan, function, pass);
    eliminate_dead_code(plan, function);
}

/// Removes what neither a result nor an effect needs.
pub(crate) fn eliminate_dead_code(plan: &Plan, function: &mut Function) {
    dead_code::eliminate(function);
    check(plan, function, "eliminating dead code");
}

/// In a debug build, panics if a pass has broken a rule of the SSA form.
fn check(plan: &Plan, function: &Function, pass: &str) {
    if cfg!(debug_assertions)
        && let Err(rule) = ssa::validate(plan, function)
    {
        panic!("invalid SSA after {pass}: {rule}\n{}", ssa::print(plan, function, "invalid"));
    }
}
