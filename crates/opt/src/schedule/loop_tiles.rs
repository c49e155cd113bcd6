//! Loop tiling, for a loop that reads what neighbouring positions read too.
//!
//! In a matrix product, all positions of a row load the same `a[k, y]`, and all of a column the same `b[x, k]`. In an
//! n-body sum, all positions load the same body. Tiling saves those repeated loads on two levels. A workgroup takes a
//! *tile* of positions, loads what they need for the next *strip* of iterations once, and keeps it in workgroup memory.
//! And each thread takes several positions, its *items*, whose loops are jammed into one, so that each read of
//! workgroup memory serves several results (*register blocking*).
//!
//! The body of the loop may do anything, and each position still runs its iterations in order. It only has to be
//! possible for one thread to load on behalf of another. So all positions must run the loop equally often, and the
//! addresses must follow from the position and the counters.
//!
//! 1. [`unflatten`] and [`interleave`] rewrite kernels that hide such a loop.
//! 2. This file finds the innermost loops that qualify, with the analysis in [`counting`].
//! 3. [`staging`] decides which of their loads go through workgroup memory.
//! 4. [`choice`] tries each [`shape`] of a tile on a cost model.
//! 5. [`jam`] copies the kernel for a thread's items, and [`strips`] rewrites the loops, with the loads from [`fetch`].

mod choice;
mod counting;
mod fetch;
mod interleave;
mod jam;
mod shape;
mod staging;
mod strips;
mod unflatten;

use cgis_ir::{ScheduleHints, Tunable};

use self::choice::Choice;
use self::counting::{Count, CountedLoop};
use self::jam::Jam;
use super::sink::sink_stores;
use super::{Cooperative, Pass, Request, counted};
use crate::analysis::{Cost, Dependence};
use crate::ssa::{Block, Function, Op};
use crate::{Kernel, Work, positions};

const TRANSFORMATION: &str = "tiles in workgroup memory";
/// A launch with fewer instructions in such loops takes less time than the longer shader takes to compile.
const MIN_INSTRUCTIONS: f64 = (1u64 << 28) as f64;
/// With fewer shared loads for each that a position makes alone, the time of a loop goes into the latter.
const MIN_SHARED_FOR_EACH_OWN: u32 = 2;
/// Fewer positions do not fill a GPU, unless threads share their loops.
const MIN_POSITIONS: u64 = 1 << 14;
/// A shorter loop is not worth its barriers.
const MIN_ITERATIONS: u32 = 8;

pub(super) fn propose(request: &mut Request, kernel: &Kernel) -> Option<Cooperative> {
    let Work::Map(map) = &kernel.work else { return None };
    let positions = positions::count(&map.function.domain);
    let is_asked = request.hint(Tunable::Tile).is_some();
    let is_shared = request.hint(Tunable::ShareLoop).is_some_and(|threads| threads > 1);
    let may_pay = positions >= MIN_POSITIONS && !request.target.is_software && !is_shared;
    if !kernel.has_loop || request.hint(Tunable::Tile) == Some(0) || !(is_asked || may_pay) {
        return None;
    }

    let mut function = map.function.clone();
    sink_stores(request.plan, &mut function);
    let unflattened = unflatten::unflatten(request.plan, &function);
    let function = unflattened.as_ref().unwrap_or(&function);
    let interleaved = interleave::interleave(request.plan, function);
    let function = interleaved.as_ref().unwrap_or(function);
    let dependence = Dependence::of(function);
    let loops = find_loops(request, function, &dependence);
    let statement = loops.first()?.counted.instruction.statement;
    let instructions = |it: &Candidate| it.weight * Cost::of_block(function, &it.counted.repeated.body).size as f64;
    if !is_asked && loops.iter().map(instructions).sum::<f64>() * (positions as f64) < MIN_INSTRUCTIONS {
        return None;
    }
    if kernel.any(|op| matches!(op, Op::Read { .. })) {
        return request.decline(TRANSFORMATION, "the kernel reads a stream in place", statement);
    }
    let Some(choice) = Choice::best(request, function, &dependence, &loops) else {
        return request.decline(TRANSFORMATION, "what one iteration loads does not fit in workgroup memory", statement);
    };
    if !choice.shares_more_than(if is_asked { 1 } else { MIN_SHARED_FOR_EACH_OWN }) {
        return request.decline(TRANSFORMATION, "each position loads elements of its own in this loop", statement);
    }

    let pass = Pass::build(request.plan, choice.shape.threads(), choice.shape.workgroups(), |builder, thread| {
        Jam::new(builder, function, &dependence, &choice, thread).kernel(builder, &map.outputs);
    });
    Some(Cooperative::single(pass, description(&choice), settings(&choice)))
}

fn description(choice: &Choice) -> String {
    let [columns, rows] = &choice.shape.sides;
    let iterations = counted(choice.loops[0].depth, "iteration");
    if choice.has_two_sides() {
        let (width, height) = (columns.width(), rows.width());
        let results = format!("{} × {} results a thread", columns.items, rows.items);
        format!("tiles of {width} × {height} in workgroup memory, {iterations} at a time, {results}")
    } else {
        format!("tiles of {iterations} in workgroup memory, {} a thread", counted(choice.shape.items(), "result"))
    }
}

fn settings(choice: &Choice) -> ScheduleHints {
    let tile = if choice.has_two_sides() { choice.shape.sides[0].width() } else { choice.loops[0].depth };
    [(Tunable::Threads, choice.shape.threads()), (Tunable::PerThread, choice.shape.items()), (Tunable::Tile, tile)]
        .into_iter()
        .collect()
}

/// A loop that all positions run equally often, and that loads what other positions load too.
struct Candidate<'a> {
    counted: CountedLoop<'a>,
    count: Count,
    /// The iterations that a position is likely to run in it, over all the times that it starts.
    weight: f64,
}

/// The innermost such loops.
fn find_loops<'a>(request: &mut Request, function: &'a Function, dependence: &Dependence) -> Vec<Candidate<'a>> {
    let mut search = Search { request, function, dependence, found: Vec::new() };
    search.block(&function.body, 1.0);
    search.found
}

struct Search<'s, 'r, 'a> {
    request: &'s mut Request<'r>,
    function: &'a Function,
    dependence: &'s Dependence,
    found: Vec<Candidate<'a>>,
}

impl<'a> Search<'_, '_, 'a> {
    fn block(&mut self, block: &'a Block, starts: f64) {
        for instruction in self.function.instructions_of(block) {
            match CountedLoop::new(self.request.plan, self.function, self.dependence, instruction) {
                Some(counted) if counted.iterations > 0 => self.repeat(counted, starts),
                Some(_) => {}
                None => instruction.op.blocks().iter().for_each(|side| self.block(side, starts)),
            }
        }
    }

    fn repeat(&mut self, counted: CountedLoop<'a>, starts: f64) {
        let function = self.function;
        let dependence = self.dependence;
        let repeated = counted.repeated;
        let least = if self.request.hint(Tunable::Tile).is_some() { 1 } else { MIN_ITERATIONS };
        let shares = counted.iterations >= least && counted.shares_a_load(function, dependence);
        let mut decline = |reason: &str| {
            if shares {
                self.request.decline::<()>(TRANSFORMATION, reason, counted.instruction.statement);
            }
        };
        if dependence.common_exit(function, repeated).is_none() {
            return decline("positions may leave this loop at different times");
        }
        let count = Count::of(function, dependence, repeated);
        if count.is_none() {
            decline("the iterations of this loop are not known when it starts");
        }
        let before = self.found.len();
        let weight = starts * f64::from(counted.iterations);
        self.block(&repeated.body, weight);
        if let Some(count) = count
            && shares
            && self.found.len() == before
        {
            self.found.push(Candidate { counted, count, weight });
        }
    }
}
