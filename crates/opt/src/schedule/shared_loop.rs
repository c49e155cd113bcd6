//! Splits the loops of a map among threads.
//!
//! A thread for each position is slow where loops differ in length, where each thread walks along memory far from its
//! neighbours, and where the positions are too few to fill a GPU. The rows of a sparse matrix product are the usual
//! case. If a loop carries nothing but counters and reductions, a team of threads can run its iterations side by side,
//! each on partial sums of its own, and then join those. Integers stay exact, and floats are added in another order.
//!
//! 1. [`counted`] proves that the iterations can be numbered in advance, and [`accumulators`] that all else which the
//!    loop carries can be joined.
//! 2. [`choice`] decides from an [`estimate`] whether sharing pays, and picks a distribution. [`strided`] gives each
//!    position a team. [`balanced`] gives one team the loops of many positions, which evens out their lengths.
//! 3. [`order`] proves that the kernel's stores keep their meaning.
//! 4. [`rewrite`] copies the kernel into a thread's function.

mod accumulators;
mod as_axis;
mod balanced;
mod chains;
mod choice;
mod counted;
mod estimate;
mod order;
mod rewrite;
mod slice;
mod strided;
mod teams;

use cgis_ir::{Base, BinaryOp, ScheduleHints, Tunable};

pub(super) use self::as_axis::OnlyLoop;
use self::balanced::Balanced;
use self::counted::{Counted, Refusal};
use self::estimate::Estimate;
use self::slice::ForwardSlice;
use self::strided::Strided;
use super::sink::sink_stores;
use super::{Cooperative, Request, WORD_BYTES};
use crate::analysis::Cost;
use crate::ssa::{Block, Builder, Instruction, Loop, Op, Operation, Value};
use crate::{Kernel, Map, Plan, Work};

/// What an obstacle says was not done.
const TRANSFORMATION: &str = "a loop shared among threads";
/// The most iterations that one team shares. Their numbers stay far from the greatest `int`.
pub(super) const MAX_TRIPS: u32 = 1 << 30;
/// The most loops of a kernel that are shared.
const MAX_LOOPS: usize = 8;
/// The length from which on an inner loop is shared in place of the one around it, if there are so many positions.
const MIN_INNER_TRIPS: u32 = 128;
const MIN_INNER_POSITIONS: u32 = 256;

/// A map, and those of its loops that are shared.
struct SharedLoops<'a> {
    plan: &'a Plan,
    kernel: &'a Kernel,
    map: &'a Map,
    positions: u32,
    /// In the order of the code.
    loops: Vec<Counted<'a>>,
    /// What may differ between the threads of a workgroup.
    varying: ForwardSlice,
}

#[derive(Clone, Copy)]
enum Distribution {
    Strided(Strided),
    Balanced(Balanced),
}

/// How often some code runs at one position.
#[derive(Clone, Copy, PartialEq)]
enum Runs {
    Once,
    /// It stands in a loop that is not shared, but has a shared one in it.
    Repeatedly,
}

pub(super) fn propose(request: &mut Request, kernel: &Kernel) -> Option<Cooperative> {
    let Work::Map(map) = &kernel.work else { return None };
    let is_asked = request.hint(Tunable::ShareLoop).is_some();
    if !kernel.has_loop || request.hint(Tunable::ShareLoop) == Some(1) || request.target.is_software && !is_asked {
        return None;
    }
    let mut map = map.clone();
    sink_stores(request.plan, &mut map.function);
    let (map, function) = (&map, &map.function);
    let varying = ForwardSlice::of_results(function, estimate::is_private);
    let positions = function.domain.iter().product();
    let mut shared = SharedLoops { plan: request.plan, kernel, map, positions, loops: Vec::new(), varying };
    let refusal = shared.find_loops(&function.body, is_asked);
    if shared.loops.is_empty() || shared.loops.len() > MAX_LOOPS {
        // Many loops carry a value, and few of them would gain from sharing.
        return if is_asked || shared.has_uneven_walk() { decline(request, refusal?) } else { None };
    }
    let mut distribution = choice::choose(request, &shared)?;
    let is_aligned = matches!(distribution, Distribution::Strided(_));
    if let Err(refusal) = order::check(request.plan, kernel, &shared.loops, is_aligned) {
        return decline(request, refusal);
    }
    loop {
        let schedule = distribution.schedule(&shared);
        let capacity = request.target.capacity;
        let partial_bytes = u64::from(schedule.partial_words) * u64::from(WORD_BYTES);
        match &mut distribution {
            _ if schedule.fits(capacity) && partial_bytes <= capacity.binding_bytes => return Some(schedule),
            Distribution::Balanced(balanced) if balanced.batch > 1 => balanced.batch /= 2,
            Distribution::Balanced(_) | Distribution::Strided(_) => {
                let statement = shared.loops[0].instruction.statement;
                return request.decline(
                    TRANSFORMATION,
                    "its sums take more memory than the device has for them",
                    statement,
                );
            }
        }
    }
}

fn decline(request: &mut Request, refusal: Refusal) -> Option<Cooperative> {
    match refusal {
        Refusal::NotCounted => None,
        Refusal::Because(reason, statement) => request.decline(TRANSFORMATION, reason, statement),
    }
}

impl Distribution {
    fn schedule(self, shared: &SharedLoops) -> Cooperative {
        let settings = |threads, share, batch| {
            ScheduleHints::from_iter([
                (Tunable::Threads, threads),
                (Tunable::ShareLoop, share),
                (Tunable::PerThread, batch),
            ])
        };
        match self {
            Self::Strided(strided) => {
                let mut description = format!("each position's loop shared among {} threads", strided.share());
                if strided.splits > 1 {
                    description += &format!(" in {} workgroups, whose parts a further pass joins", strided.splits);
                }
                Cooperative {
                    passes: strided.passes(shared),
                    description,
                    settings: settings(strided.teams.threads, strided.share(), strided.batch),
                    partial_words: strided.partial_words(shared, shared.loops.len()),
                    reads_overwritten: false,
                }
            }
            Self::Balanced(balanced @ Balanced { teams, owners, batch }) => {
                let positions = super::counted(owners * teams.across, "position");
                let description = format!("the loops of {positions} dealt out evenly to {} threads", teams.threads);
                Cooperative::single(balanced.pass(shared), description, settings(teams.threads, teams.size, batch))
            }
        }
    }
}

impl<'a> SharedLoops<'a> {
    /// Adds the loops of a block that can be shared, and returns what kept the first of the others from that. Short
    /// ones are left out, unless a hint `is_asked`.
    fn find_loops(&mut self, block: &'a Block, is_asked: bool) -> Option<Refusal> {
        let function = &self.map.function;
        let mut refusal = None;
        for instruction in function.instructions_of(block) {
            let Op::Loop(repeated) = &instruction.op else {
                for side in instruction.op.blocks() {
                    refusal = refusal.or(self.find_loops(side, is_asked));
                }
                continue;
            };
            let is_short = repeated.trip_count.most().is_some_and(|most| most < choice::MIN_TRIPS) && !is_asked;
            let before = self.loops.len();
            let counted = Counted::of(function, instruction, repeated);
            if self.runs_in_step(repeated) {
                refusal = refusal.or(self.find_loops(&repeated.body, is_asked));
            }
            let is_long = |inner: &Counted| Estimate::of(self.plan, inner).trips >= MIN_INNER_TRIPS;
            let prefers_inner = self.positions >= MIN_INNER_POSITIONS && self.loops[before..].iter().any(is_long);
            match counted {
                Ok(_) if is_short || prefers_inner => {}
                Ok(counted) => {
                    self.loops.truncate(before);
                    self.loops.push(counted);
                }
                Err(Refusal::NotCounted) => {}
                Err(because) => refusal = refusal.or(Some(because)),
            }
        }
        refusal
    }

    /// Whether all threads of a workgroup can run a loop together, even those whose position never reaches it.
    fn runs_in_step(&self, repeated: &Loop) -> bool {
        let function = &self.map.function;
        let exit = function.single_exit(repeated).map(|at| &function.instructions[repeated.body.instructions[at]]);
        repeated.trip_count.most().is_some() && exit.is_some_and(|exit| !self.varying.contains(exit.args[0]))
    }

    /// Whether a shared loop stands in another loop.
    fn is_repeated(&self) -> bool {
        let function = &self.map.function;
        let is_around =
            |it: &Instruction| matches!(it.op, Op::Loop(_)) && self.loops.iter().any(|inner| inner.is_within(it));
        function.any(&function.body, &is_around)
    }

    /// Whether a loop that loads may run longer at one position than at another.
    fn has_uneven_walk(&self) -> bool {
        let function = &self.map.function;
        let is_load = |it: &Instruction| matches!(it.op, Op::Pure(Operation::Load(..)));
        self.kernel.diverges
            && function.any(
                &function.body,
                &|it| matches!(&it.op, Op::Loop(repeated) if function.any(&repeated.body, &is_load)),
            )
    }

    /// The cost of the code in `block` that stands outside the shared loops, with each loop around those counted once.
    fn cost_around(&self, block: &Block) -> Cost {
        let function = &self.map.function;
        let cost = |instruction: &Instruction| {
            if self.loops.iter().any(|counted| std::ptr::eq(counted.instruction, instruction)) {
                Cost::ZERO
            } else if self.loops.iter().any(|counted| counted.is_within(instruction)) {
                instruction.op.blocks().iter().map(|inner| self.cost_around(inner)).fold(Cost::ZERO, Cost::then)
            } else {
                Cost::of_instruction(function, instruction)
            }
        };
        function.instructions_of(block).map(cost).fold(Cost::ZERO, Cost::then)
    }

    /// Whether there is a position with this `int` number, and the number of the nearest one.
    fn position(&self, b: &mut Builder, number: Value) -> (Value, Value) {
        let number = b.convert(Base::Uint, number);
        let nearest = b.binary_with(BinaryOp::Min, number, (self.positions - 1).into());
        (b.is_below(number, self.positions), b.convert(Base::Int, nearest))
    }
}

/// The words that values of these types take.
fn words(types: &[Base]) -> u32 {
    types.iter().map(|ty| ty.bytes().div_ceil(WORD_BYTES)).sum()
}
