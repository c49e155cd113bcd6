//! Reductions of rows and the maps that use them, as one kernel.
//!
//! A team of threads takes a row: a whole workgroup, or a part of one if rows are short. It loads the row into
//! registers, runs the maps there, and folds through workgroup memory, which gives the result to all its threads. So a
//! softmax reads each element once, and writes it once. A row that is too long for registers is cut into tiles, and
//! read again, from the cache, for each fold that needs an earlier one. Columns and other blocks count as rows too.
//!
//! [`chain`] proves that no row needs another's results, this file divides the rows among teams, and [`pass`] builds
//! what a thread does.

mod chain;
mod pass;

use cgis_ir::{ScheduleHints, Tunable};

use self::chain::Chain;
use super::phases::part::{is_hinted, packet_width, size, words};
use super::phases::team::Teams;
use super::{Cooperative, QUAD, RESERVED_WORKGROUP_BYTES, Request, THREADS, WORD_BYTES, counted};
use crate::Sequence;

const TRANSFORMATION: &str = "one kernel through the reductions";
/// The registers that a thread fills with elements: as a rule, at most, and at most in all threads of a workgroup.
const USUAL_WORDS: u32 = 16;
const MAX_WORDS: u32 = 64;
const MAX_WORKGROUP_WORDS: u32 = 32 << 10;
/// The most instructions of a thread's parts at all its positions.
const MAX_INSTRUCTIONS: u32 = 4096;
/// The most threads of a workgroup.
const MAX_THREADS: u32 = 1024;
/// Neighbouring threads load at least so many neighbouring positions.
const MIN_ADJACENT: u32 = 8;
/// The columns that a workgroup takes side by side. Fewer make room for longer ones.
const COLUMNS: [u32; 3] = [32, 16, MIN_ADJACENT];
/// Teams are made larger until there are so many threads.
const MIN_THREADS: u32 = 1 << 16;
/// Fewer workgroups leave much of a GPU idle, which matters if each has several tiles to do.
const MIN_WORKGROUPS: u32 = 64;

/// Whether a sequence is faster as one kernel over its rows. It builds no code.
pub(super) fn suits(request: &mut Request, sequence: &Sequence) -> bool {
    Chain::find(request, sequence).is_some_and(|chain| Shape::propose(request, &chain).is_some())
}

pub(super) fn propose_sequence(request: &mut Request, sequence: &Sequence) -> Option<Cooperative> {
    let chain = Chain::find(request, sequence)?;
    let shape = Shape::propose(request, &chain)?;
    let pass = pass::build(request.plan, &chain, shape);
    let noun = match chain.block {
        [width, ..] if *width == chain.domain[0] && *width == chain.length() => "row",
        [1, height] if *height == chain.domain[1] => "column",
        _ => "block",
    };
    let lanes = counted(shape.teams.lanes, "thread");
    let description = match shape.tiles {
        1 => format!("each {noun} in the registers of {lanes}, through all its reductions"),
        tiles => format!("each {noun} in {tiles} pieces by {lanes}, read again after each reduction"),
    };
    let settings = [(Tunable::Threads, pass.threads), (Tunable::PerThread, shape.each * shape.width)];
    Some(Cooperative::single(pass, description, ScheduleHints::from_iter(settings)))
}

/// Which positions each thread takes.
#[derive(Clone, Copy)]
struct Shape {
    teams: Teams,
    /// The tiles of a row.
    tiles: u32,
    /// The packets that a thread takes of each, and the positions of a packet.
    each: u32,
    width: u32,
}

/// What a shape has to keep to.
#[derive(Clone, Copy)]
struct Limits {
    /// The most threads of a workgroup, a power of two, and the most positions of a thread.
    threads: u32,
    positions: u32,
    /// The fewest teams of a workgroup.
    teams: u32,
}

impl Shape {
    /// The shape for a chain, unless its parts are faster by themselves.
    fn propose(request: &mut Request, chain: &Chain) -> Option<Self> {
        let shape = if is_crosswise(chain) {
            let shapes = COLUMNS.map(|columns| Self::fitting(request, chain, columns));
            shapes.into_iter().find(|shape| shape.tiles == 1).unwrap_or(shapes[0])
        } else {
            Self::fitting(request, chain, 1)
        };
        if shape.shared_bytes(request, chain) > room(request) {
            return None;
        }
        if is_hinted(request) || shape.tiles == 1 && !is_crosswise(chain) {
            return Some(shape);
        }
        // A lone fold saves no pass over memory, and has faster schedules for such shapes.
        if chain.parts.iter().filter(|&&part| !chain.is_summary(part)).count() == 1 {
            return None;
        }
        if shape.tiles > 1 && chain.rows().div_ceil(shape.teams.count) < MIN_WORKGROUPS {
            let reason = format!("{} of this length would leave most of the GPU idle", counted(chain.rows(), "block"));
            return request.decline(TRANSFORMATION, reason, None);
        }
        Some(shape)
    }

    /// The largest shape that workgroup memory has room for, or else the smallest.
    fn fitting(request: &Request, chain: &Chain, teams: u32) -> Self {
        let mut limits = Limits { threads: 1 << request.threads(MAX_THREADS).ilog2(), positions: MAX_WORDS, teams };
        loop {
            let shape = Self::within(request, chain, limits);
            let threads = shape.teams.count * shape.teams.lanes;
            if threads == 1 || shape.shared_bytes(request, chain) <= room(request) {
                return shape;
            }
            if shape.each > 2 && (Self { each: 1, ..shape }).shared_bytes(request, chain) <= room(request) {
                limits.positions = shape.each * shape.width / 2;
            } else {
                limits.threads = 1 << (threads / 2).ilog2();
            }
        }
    }

    fn within(request: &Request, chain: &Chain, limits: Limits) -> Self {
        let parts = || chain.parts.iter().copied().filter(|&part| !chain.is_summary(part));
        let words = chain.words(request.plan);
        let size = size(parts());
        let most = |threads: u32| {
            let registers = MAX_WORDS.min(MAX_WORKGROUP_WORDS / threads);
            (registers / words).min(MAX_INSTRUCTIONS / size).min(limits.positions).max(1)
        };
        let hinted = request.hint(Tunable::PerThread).map(|hinted| hinted.clamp(1, most(1)));
        let wanted = hinted.unwrap_or(1 << (USUAL_WORDS / words).max(QUAD).min(most(1)).ilog2());
        let width = packet_width(request.plan, parts(), chain.adjacent(), wanted);
        let packets = chain.length() / width;

        let teams = limits.teams.min(chain.rows().next_power_of_two()).min(limits.threads);
        let most_lanes = limits.threads / teams;
        let mut lanes = packets.div_ceil(wanted / width).min(most_lanes).next_power_of_two();
        let is_too_few = |lanes: u32| teams * lanes * width < MIN_ADJACENT || chain.rows() < MIN_THREADS / lanes;
        while hinted.is_none() && lanes < packets.min(most_lanes) && is_too_few(lanes) {
            lanes *= 2;
        }
        let whole = packets.div_ceil(lanes);
        let each = if whole <= hinted.unwrap_or(most(teams * lanes)) / width { whole } else { wanted / width };
        let threads = request.threads(THREADS).clamp(teams * lanes, limits.threads);
        let teams = Teams { count: threads / lanes, lanes, is_interleaved: is_crosswise(chain) };
        Self { teams, tiles: whole.div_ceil(each), each, width }
    }

    fn shared_bytes(self, request: &Request, chain: &Chain) -> u32 {
        let folds = chain.parts.iter().filter_map(|part| part.fold).map(|fold| self.teams.bytes(fold, self.each));
        let broadcast = (self.teams.count * WORD_BYTES).next_multiple_of(16);
        folds.chain(chain.updated.iter().map(|&slot| words(request.plan, slot) * broadcast)).sum()
    }
}

fn room(request: &Request) -> u32 {
    request.target.capacity.workgroup_bytes - RESERVED_WORKGROUP_BYTES
}

/// Whether the rows of a chain run across those of memory, as columns do.
fn is_crosswise(chain: &Chain) -> bool {
    chain.adjacent() < MIN_ADJACENT.min(chain.length())
}
