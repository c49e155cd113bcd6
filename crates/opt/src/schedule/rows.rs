//! Reductions of rows and the maps that use them, as one kernel.
//!
//! A team of threads takes a row: a whole workgroup, or a part of one if rows are short. It loads the row into
//! registers, runs the maps there, and folds through workgroup memory, which gives the result to all its threads. So a
//! softmax reads each element once, and writes it once. A row that is too long for registers is cut into tiles, and read
//! again, from the cache, for each fold that needs an earlier one.

mod chain;
mod pass;

use cgis_ir::{Knob, ScheduleHints};

use self::chain::Chain;
use super::phases::part::{is_hinted, size, words};
use super::phases::team::Teams;
use super::{Cooperative, QUAD, RESERVED_WORKGROUP_BYTES, Request, THREADS, WORD_BYTES, counted};
use crate::Sequence;

/// The registers that a thread fills with elements: as a rule, at most, and at most in all threads of a workgroup.
const USUAL_WORDS: u32 = 16;
const MAX_WORDS: u32 = 64;
const MAX_WORKGROUP_WORDS: u32 = 32 << 10;
/// The most instructions of a thread's parts at all its positions.
const MAX_INSTRUCTIONS: u32 = 4096;
/// The most threads of a team.
const MAX_LANES: u32 = 1024;
/// A team loads at least so many neighbouring positions at a time, if the row has them.
const MIN_ADJACENT: u32 = 8;
/// Teams are made larger until there are so many threads.
const MIN_THREADS: u32 = 1 << 16;
/// Fewer rows than these leave much of a GPU idle, which matters if they are several tiles each.
const MIN_LONG_ROWS: u32 = 48;

/// How the rows are divided among threads.
#[derive(Clone, Copy)]
struct Shape {
    teams: Teams,
    /// The tiles of a row.
    tiles: u32,
    /// The stretches that a thread takes of each, and the positions of a stretch.
    each: u32,
    width: u32,
}

/// Whether a sequence is faster as one kernel over its rows. It builds no code.
pub(super) fn suits(request: &mut Request, sequence: &Sequence) -> bool {
    Chain::find(request, sequence).is_some_and(|chain| Shape::propose(request, &chain).is_some())
}

pub(super) fn propose_sequence(request: &mut Request, sequence: &Sequence) -> Option<Cooperative> {
    let chain = Chain::find(request, sequence)?;
    let shape = Shape::propose(request, &chain)?;
    let pass = pass::build(request.plan, &chain, shape);
    let lanes = counted(shape.teams.lanes, "thread");
    let description = match shape.tiles {
        1 => format!("each row in the registers of {lanes}, through all its reductions"),
        tiles => format!("each row in {tiles} pieces by {lanes}, read again after each reduction"),
    };
    let settings = [(Knob::Threads, pass.threads), (Knob::PerThread, shape.each * shape.width)];
    Some(Cooperative::single(pass, description, ScheduleHints::from_iter(settings)))
}

impl Shape {
    fn propose(request: &mut Request, chain: &Chain) -> Option<Self> {
        let room = request.target.capacity.workgroup_bytes - RESERVED_WORKGROUP_BYTES;
        let mut shape = Self::within(request, chain, 1 << request.threads(MAX_LANES).ilog2(), MAX_WORDS);
        while shape.shared_bytes(request, chain) > room {
            let (threads, positions) = (shape.teams.count * shape.teams.lanes, shape.each * shape.width);
            let gains_by_fewer = Self { each: 1, ..shape }.shared_bytes(request, chain) <= room && shape.each > 2;
            shape = match (gains_by_fewer, threads) {
                (true, _) => Self::within(request, chain, threads, positions / 2),
                (false, 2..) => Self::within(request, chain, threads / 2, positions),
                (false, _) => return None,
            };
        }
        if is_hinted(request) {
            return Some(shape);
        }
        if shape.tiles > 1 && chain.rows() < MIN_LONG_ROWS {
            let reason = format!("{} of this length would leave most of the GPU idle", counted(chain.rows(), "row"));
            return request.decline("one kernel for each row", reason, None);
        }
        (chain.adjacent() >= MIN_ADJACENT.min(chain.length())).then_some(shape)
    }

    /// The shape with at most so many threads a workgroup, and positions a thread.
    fn within(request: &Request, chain: &Chain, most_threads: u32, most_positions: u32) -> Self {
        let words = chain.words(request.plan);
        let size = size(chain.parts.iter().copied().filter(|&part| !chain.is_summary(part)));
        let most = |lanes: u32| {
            let registers = MAX_WORDS.min(MAX_WORKGROUP_WORDS / lanes);
            (registers / words).min(MAX_INSTRUCTIONS / size).min(most_positions).max(1)
        };
        let hinted = request.hint(Knob::PerThread).map(|hinted| hinted.clamp(1, most(1)));
        let wanted = hinted.unwrap_or(1 << (USUAL_WORDS / words).max(QUAD).min(most(1)).ilog2());
        let width = if chain.adjacent().is_multiple_of(QUAD) && wanted.is_multiple_of(QUAD) { QUAD } else { 1 };
        let stretches = chain.length() / width;

        let mut lanes = stretches.div_ceil(wanted / width).min(most_threads).next_power_of_two();
        let is_too_few = |lanes: u32| lanes * width < MIN_ADJACENT || chain.rows() < MIN_THREADS / lanes;
        while hinted.is_none() && lanes < stretches.min(most_threads) && is_too_few(lanes) {
            lanes *= 2;
        }
        let whole = stretches.div_ceil(lanes);
        let fits = whole * width <= hinted.unwrap_or(most(lanes));
        let each = if fits { whole } else { wanted / width };
        let threads = request.threads(THREADS).clamp(lanes, most_threads);
        Self { teams: Teams { count: threads / lanes, lanes }, tiles: whole.div_ceil(each), each, width }
    }

    fn shared_bytes(self, request: &Request, chain: &Chain) -> u32 {
        let folds = chain.parts.iter().filter_map(|part| part.fold).map(|fold| self.teams.bytes(fold, self.each));
        let broadcast = (self.teams.count * WORD_BYTES).next_multiple_of(16);
        folds.chain(chain.updated.iter().map(|&slot| words(request.plan, slot) * broadcast)).sum()
    }
}
