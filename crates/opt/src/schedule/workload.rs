//! The most work that one workgroup of a schedule can do.
//!
//! A GPU with a watchdog is given only so many workgroups at a time as it can finish quickly, whatever the data. So this
//! is an upper bound: it counts both sides of each branch, and the most iterations of each loop. A guarded loop has no
//! such number of its own, but all guarded loops of a thread draw on one budget, so the bound grows with that.
//!
//! The unit is one addition of floats in one thread. The weights of other instructions are rough, and the caller
//! corrects them by the times that it measures.

use cgis_ir::{Base, BinaryOp, UnaryOp};

use super::{Dispatch, Entry, LoopExit, LoopPolicy, Schedule, Strategy};
use crate::ssa::{Block, Function, Instruction, Op, Operation};
use crate::{Kernel, Plan, Work, positions};

/// The weight of an access that hits a cache or workgroup memory, and of one whose address is computed.
const NEAR_ACCESS: f64 = 4.0;
const FAR_ACCESS: f64 = 16.0;
/// The weight of a combining store or a printed line, for which threads may wait on each other.
const ATOMIC: f64 = 64.0;
/// The weight of a division, a root or a transcendental function.
const SLOW_ARITHMETIC: f64 = 8.0;
/// How many times slower a laptop computes with doubles.
const DOUBLE_FACTOR: f64 = 16.0;
/// One term of a matrix product, with its share of the loads.
const PRODUCT_TERM: f64 = 4.0;
/// What a thread does around each call of a kernel's function: finding its position, and moving its own elements.
const AROUND_A_CALL: f64 = 16.0;

/// An upper bound on the work of a schedule's workgroups.
pub struct Workload {
    /// That of one thread of each pass if the schedule is cooperative, and otherwise that of one call of the kernel's
    /// functions.
    bounds: Vec<Bound>,
    is_unbounded: bool,
}

/// An upper bound on the work of some code.
#[derive(Clone, Copy, Default)]
struct Bound {
    /// If all loops run to their ends. It is infinite if one may not end.
    whole: f64,
    /// If no guarded loop repeats.
    without_budget: f64,
    /// The most that each draw on the budget adds to that.
    per_iteration: f64,
}

impl Workload {
    /// That of a kernel's schedule, or of the schedule of a sequence that starts with this kernel.
    pub fn new(plan: &Plan, kernel: &Kernel, schedule: &Schedule) -> Self {
        let of_function = |function: &Function| Bound::of_block(function, &function.body, schedule.loops);
        let one_position = match (&kernel.work, &schedule.strategy) {
            (Work::Product(_), Strategy::Product(tiling)) => Bound::fixed(PRODUCT_TERM * tiling.products_per_thread()),
            (work, _) => work.functions().into_iter().map(of_function).fold(Bound::fixed(AROUND_A_CALL), Bound::then),
        };
        let is_unbounded = kernel.cost.may_run_long() && !schedule.loops.is_guarded;
        let Strategy::Cooperative(cooperative) = &schedule.strategy else {
            return Self { bounds: vec![one_position], is_unbounded };
        };
        let mut bounds = Vec::new();
        for pass in &cooperative.passes {
            let bound = of_function(&pass.function);
            if bound.without_budget.is_finite() {
                bounds.push(bound);
            } else {
                // The pass strides over the positions in a loop whose end the analysis cannot see.
                let threads = f64::from(pass.workgroups) * f64::from(pass.threads);
                bounds.push(one_position.times((positions::count(&kernel.domain(plan)) as f64 / threads).ceil()));
            }
        }
        Self { bounds, is_unbounded }
    }

    /// The most work of one workgroup of a dispatch, whose threads each have a `budget` of iterations. It is infinite if
    /// the kernel may run long and has no guards.
    pub fn of_workgroup(&self, schedule: &Schedule, dispatch: &Dispatch, budget: u32) -> f64 {
        if self.is_unbounded {
            return f64::INFINITY;
        }
        let values_per_thread = |positions_per_value: u32| {
            let level = dispatch.level.expect("each dispatch of a fold has a level");
            let values = f64::from(level.length.div_ceil(level.lanes * level.chunks));
            // The levels above the first only join values, which is at most the work of a position.
            let reads_elements = matches!(dispatch.entry, Entry::Fold | Entry::Scan);
            if reads_elements { values * f64::from(positions_per_value) } else { values }
        };
        let (threads, bound) = match &schedule.strategy {
            Strategy::Map(tiling) => (tiling.threads, self.bounds[0].times(tiling.elements_per_thread.into())),
            Strategy::Fold(tree) => (tree.threads, self.bounds[0].times(values_per_thread(tree.width()))),
            Strategy::Columns(columns) => (columns.threads(), self.bounds[0].times(values_per_thread(columns.span()))),
            Strategy::Product(tiling) if dispatch.entry == Entry::Merge => {
                (tiling.threads, Bound::fixed(NEAR_ACCESS * f64::from(tiling.chunks)))
            }
            Strategy::Product(tiling) => (tiling.threads, self.bounds[0]),
            Strategy::Cooperative(cooperative) => {
                let number = if let Entry::Pass(number) = dispatch.entry { number } else { 0 };
                (cooperative.passes[number].threads, self.bounds[number])
            }
        };
        f64::from(threads) * bound.whole.min(bound.without_budget + f64::from(budget) * bound.per_iteration).max(1.0)
    }
}

impl Bound {
    fn fixed(work: f64) -> Self {
        Self { whole: work, without_budget: work, per_iteration: 0.0 }
    }

    fn of_block(function: &Function, block: &Block, policy: LoopPolicy) -> Self {
        let bounds = function.instructions_of(block).map(|it| Self::of_instruction(function, it, policy));
        bounds.fold(Self::default(), Self::then)
    }

    fn of_instruction(function: &Function, instruction: &Instruction, policy: LoopPolicy) -> Self {
        let blocks = instruction.op.blocks().iter().map(|block| Self::of_block(function, block, policy));
        let once = blocks.fold(Self::fixed(weight(function, instruction)), Self::then);
        let Op::Loop(repeated) = &instruction.op else { return once };
        // The last iteration runs as far as its break.
        let all = once.times(repeated.trip_count.most().map_or(f64::INFINITY, |count| f64::from(count) + 1.0));
        if policy.exit(function, instruction) == LoopExit::Guard {
            let copies = f64::from(policy.body_copies(function, instruction));
            let per_iteration = once.per_iteration.max(copies * once.without_budget);
            Self { whole: all.whole, without_budget: once.without_budget, per_iteration }
        } else {
            all
        }
    }

    /// The bound for this code and then `next`.
    fn then(self, next: Self) -> Self {
        Self {
            whole: self.whole + next.whole,
            without_budget: self.without_budget + next.without_budget,
            per_iteration: self.per_iteration.max(next.per_iteration),
        }
    }

    /// The bound for running this code so often in one thread.
    fn times(self, count: f64) -> Self {
        Self { whole: self.whole * count, without_budget: self.without_budget * count, ..self }
    }
}

/// The work of an instruction itself, without the blocks in it.
fn weight(function: &Function, instruction: &Instruction) -> f64 {
    use UnaryOp::{Cos, Exp, Exp2, InverseSqrt, Ln, Log2, Sin, Sqrt, Tan};
    let operation = match instruction.op {
        Op::Pure(operation) => operation,
        Op::Store { combine: Some(_), .. } | Op::Log { .. } => return ATOMIC,
        Op::Store { combine: None, .. } | Op::Read { .. } => return FAR_ACCESS,
        Op::ReadLocal(_) | Op::WriteLocal(_) | Op::Workgroup(_) => return NEAR_ACCESS,
        Op::If(_) | Op::Loop(_) | Op::BreakUnless | Op::Call(_) | Op::Probe { .. } => return 1.0,
    };
    let arithmetic = match operation {
        Operation::Load(..) => return FAR_ACCESS,
        Operation::Element(_) | Operation::Gather { .. } | Operation::Table(_) | Operation::ScalarAt { .. } => {
            return NEAR_ACCESS;
        }
        Operation::Position(_) | Operation::Scalar(_) | Operation::Pick | Operation::Select => return 1.0,
        Operation::Unary(Sin | Cos | Tan | Exp | Exp2 | Ln | Log2 | Sqrt | InverseSqrt)
        | Operation::Binary(BinaryOp::Divide | BinaryOp::Remainder)
        | Operation::Round(_) => SLOW_ARITHMETIC,
        Operation::Unary(_) | Operation::Binary(_) | Operation::Convert(_) | Operation::Reinterpret(_) => 1.0,
    };
    if function.ty(instruction.args[0]) == Base::Double { arithmetic * DOUBLE_FACTOR } else { arithmetic }
}
