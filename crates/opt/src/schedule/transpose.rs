//! Maps whose loads or stores run down the domain's rows, as in a transpose or a quarter turn.
//!
//! A workgroup takes a tile of positions, and its threads compute them in one direction, across or down. The accesses
//! that run the other way are *staged*. Before the computation, the threads go through the tile in that other direction
//! and put what each position will load into workgroup memory; after it, they store from there in the same way. So
//! neighbouring threads always touch neighbouring elements, which lets the GPU coalesce their accesses.

mod accesses;
mod staging;
mod tile;

use cgis_ir::Tunable;

use self::accesses::{Access, Accesses, Direction};
use self::staging::Staging;
use self::tile::Tile;
use super::{Cooperative, Pass, QUAD, Request, WORD_BYTES};
use crate::ssa::{Function, Instruction, Op};
use crate::{Kernel, Map, Output, Plan, Work};

const NAME: &str = "transposed tiles";
/// A launch of fewer positions finds its data in the cache, in any order.
const MIN_POSITIONS: u32 = 1 << 18;
/// So does an access to a stream that is so many times smaller than the domain.
const CACHED_RATIO: u32 = 16;
/// The most instructions of a position. A longer kernel does not wait for its loads.
const MAX_INSTRUCTIONS: u64 = 400;

pub(super) fn propose(request: &mut Request, kernel: &Kernel) -> Option<Cooperative> {
    let (plan, Work::Map(map)) = (request.plan, &kernel.work) else { return None };
    let count: u32 = map.function.domain.iter().product();
    let is_hinted = request.hint(Tunable::Tile).is_some();
    if request.hint(Tunable::Tile) == Some(0) || !is_hinted && (request.target.is_software || count < MIN_POSITIONS) {
        return None;
    }
    let accesses = Accesses::of(plan, &map.function, if is_hinted { 0 } else { count / CACHED_RATIO });
    let (row_length, directions) = accesses.best_row_length()?;
    let running = |direction: Direction| -> Vec<Access> {
        let pairs = accesses.list.iter().zip(&directions);
        pairs.filter(|(_, own)| **own == Some(direction)).map(|(&access, _)| access).collect()
    };
    let statement = running(Direction::Down).first()?.instruction.statement;
    if kernel.any(|op| matches!(op, Op::Read { .. })) {
        return request.decline(NAME, "the kernel reads a stream in place", statement);
    }
    if !kernel.cost.is_within(MAX_INSTRUCTIONS) || !map.function.used_locals().is_empty() {
        return request.decline(NAME, "the kernel is long, or indexes a local array", statement);
    }

    let options = [Direction::Across, Direction::Down].map(|direction| {
        let (stores, loads) = running(direction.other()).into_iter().partition(|access| access.is_store());
        Staging { map, accesses: &accesses, direction, loads, stores }
    });
    let possible = options.into_iter().filter(|it| it.stores.iter().all(|it| can_wait(plan, &map.function, *it)));
    let Some(staging) = possible.min_by_key(|staging| staging.bytes(plan)) else {
        return request.decline(NAME, "its stores run both across and down", statement);
    };
    let run = if row_length.is_multiple_of(QUAD) && shares_words(plan, map) { QUAD } else { 1 };
    let Some(tile) = Tile::propose(request, kernel, [row_length, count / row_length], staging.bytes(plan), run) else {
        return request.decline(NAME, "its tiles do not fit a workgroup", statement);
    };
    let pass = Pass::build(plan, tile.threads, tile.count(), |builder, thread| staging.build(builder, thread, tile));
    let [width, height] = tile.size;
    let description = match staging.bytes(plan) {
        0 => format!("tiles of {width} × {height}, whose threads go down the columns"),
        _ => format!("tiles of {width} × {height}, transposed in workgroup memory"),
    };
    Some(Cooperative::single(pass, description, tile.settings()))
}

/// Whether a store can be done after the rest of its function: it stands in no branch, and is the only one to its
/// buffer.
fn can_wait(plan: &Plan, function: &Function, store: Access) -> bool {
    let buffer = plan.layout[store.slot].buffer;
    let is_rival = |other: &Instruction| {
        matches!(other.op, Op::Store { slot, .. } if plan.layout[slot].buffer == buffer) && !store.is(other)
    };
    function.instructions_of(&function.body).any(|it| store.is(it)) && !function.any(&function.body, &is_rival)
}

/// Whether neighbouring elements of some output share a word.
fn shares_words(plan: &Plan, map: &Map) -> bool {
    map.outputs.iter().any(|output| match *output {
        Output::Element(slot) => !plan.layout[slot].bytes().is_multiple_of(WORD_BYTES),
        Output::Scalar(_) => false,
    })
}
