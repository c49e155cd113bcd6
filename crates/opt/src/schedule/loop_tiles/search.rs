//! Finds the loops to tile.

use cgis_ir::Tunable;

use super::TRANSFORMATION;
use super::counting::{Count, CountedLoop};
use crate::analysis::Dependence;
use crate::schedule::Request;
use crate::ssa::{Block, Function};

/// A shorter loop is not worth its barriers.
const MIN_ITERATIONS: u32 = 8;

/// A loop that all positions run equally often, and that loads what other positions load too.
pub(super) struct Candidate<'a> {
    pub(super) counted: CountedLoop<'a>,
    pub(super) count: Count,
    /// The iterations that a position is likely to run in it, over all the times that it starts.
    pub(super) weight: f64,
}

/// The innermost such loops.
pub(super) fn find<'a>(request: &mut Request, function: &'a Function, dependence: &Dependence) -> Vec<Candidate<'a>> {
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
        let (function, dependence, repeated) = (self.function, self.dependence, counted.repeated);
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
        let (before, weight) = (self.found.len(), starts * f64::from(counted.iterations));
        self.block(&repeated.body, weight);
        if let Some(count) = count.filter(|_| shares && self.found.len() == before) {
            self.found.push(Candidate { counted, count, weight });
        }
    }
}
