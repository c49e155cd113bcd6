//! The passes over a function, and their order.

mod dead_code;
mod lanes;
mod simplify;

pub use self::lanes::expand_for_lanes;
use crate::Plan;
use crate::ssa::{self, Function};

/// The most times that a function is simplified. Each time leaves trip counts and simpler exits, by which the next can
/// unroll more loops.
const SIMPLIFICATIONS: usize = 3;

/// Optimises a function that has just been lowered.
pub(crate) fn optimise(plan: &Plan, mut function: Function) -> Function {
    check(plan, &function, "lowering");
    eliminate_dead_code(plan, &mut function);
    for _ in 0..SIMPLIFICATIONS {
        let had_loop = function.has_loop(&function.body);
        function = simplify::simplify(plan, &function);
        check(plan, &function, "simplifying");
        eliminate_dead_code(plan, &mut function);
        if !had_loop {
            break;
        }
    }
    function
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
