//! Maps whose loads or stores run down the domain's rows, as in a transpose or a quarter turn.
//!
//! A workgroup takes a tile of positions. Its threads compute them in the direction in which the stores run. The loads
//! that run the other way are *staged*: the threads first go through the tile in that direction, and put what each
//! position will load into workgroup memory. So neighbouring threads always touch neighbouring elements.

mod accesses;
mod tile;

use cgis_ir::{Base, Knob};

use self::accesses::{Access, Accesses, Direction};
use self::tile::{Place, Tile};
use super::cooperative::Thread;
use super::{Cooperative, Pass, QUAD, Request, WORD_BYTES};
use crate::ssa::{Builder, Instruction, Op, SharedId, Value, Values};
use crate::{Kernel, Map, Output, Plan, Work};

const NAME: &str = "transposed tiles";
/// A launch of fewer positions finds its data in the cache, in any order.
const MIN_POSITIONS: u32 = 1 << 18;
/// So does an access to a stream that is so many times smaller than the domain.
const CACHED_RATIO: u32 = 16;
/// The most instructions of a position. A longer kernel does not wait for its loads.
const MAX_INSTRUCTIONS: u64 = 400;

/// What a schedule does with a map's accesses.
struct Transposition<'f> {
    map: &'f Map,
    accesses: Accesses<'f>,
    row_length: u32,
    /// The direction in which positions are computed.
    direction: Direction,
    staged: Vec<Access<'f>>,
    /// The first access that runs down.
    cause: &'f Instruction,
}

pub(super) fn propose(request: &mut Request, kernel: &Kernel) -> Option<Cooperative> {
    let Work::Map(map) = &kernel.work else { return None };
    let count: u32 = map.function.domain.iter().product();
    let is_hinted = request.hint(Knob::Tile).is_some();
    if request.hint(Knob::Tile) == Some(0) || !is_hinted && (request.target.is_software || count < MIN_POSITIONS) {
        return None;
    }
    let found = Transposition::of(request.plan, map, if is_hinted { 0 } else { count / CACHED_RATIO })?;
    let statement = found.cause.statement;
    if kernel.any(|op| matches!(op, Op::Read { .. })) {
        return request.decline(NAME, "the kernel reads a stream in place", statement);
    }
    if !kernel.cost.is_within(MAX_INSTRUCTIONS) || !map.function.used_locals().is_empty() {
        return request.decline(NAME, "the kernel is long, or indexes a local array", statement);
    }
    let staged_bytes = found.staged.iter().map(|access| request.plan.layout[access.slot].ty.bytes()).sum();
    let extents = [found.row_length, count / found.row_length];
    let Some(tile) = Tile::propose(request, kernel, extents, staged_bytes, found.stores_quads(request.plan)) else {
        return request.decline(NAME, "what it loads does not fit workgroup memory", statement);
    };
    let pass =
        Pass::build(request.plan, tile.threads, tile.count(), |builder, thread| found.build(builder, thread, tile));
    let [width, height] = tile.size;
    let description = match found.staged.is_empty() {
        true => format!("tiles of {width} × {height}, transposed so that threads follow the stores"),
        false => format!("tiles of {width} × {height}, transposed in workgroup memory"),
    };
    Some(Cooperative::single(pass, description, tile.settings()))
}

impl<'f> Transposition<'f> {
    /// Takes the length of a row for which the most accesses run down. Streams of fewer than `min_elements` do not count.
    fn of(plan: &'f Plan, map: &'f Map, min_elements: u32) -> Option<Self> {
        let mut accesses = Accesses::of(plan, &map.function);
        accesses.list.retain(|access| plan.extents(access.slot).iter().product::<u32>() >= min_elements);
        if !accesses.has_addresses() {
            return None;
        }
        let tried = accesses.row_lengths().into_iter().map(|length| (length, accesses.directions(length)));
        let (row_length, directions) = tried
            .rev()
            .max_by_key(|(_, directions)| directions.iter().filter(|&&it| it == Some(Direction::Down)).count())?;
        let running = |direction: Direction| {
            accesses
                .list
                .iter()
                .zip(&directions)
                .filter(move |(_, it)| **it == Some(direction))
                .map(|(&access, _)| access)
        };
        let cause = running(Direction::Down).next()?.instruction;
        let stores = |direction: Direction| running(direction).filter(|access| access.is_store()).count();
        let direction = match map.outputs.is_empty() && stores(Direction::Down) > stores(Direction::Across) {
            true => Direction::Down,
            false => Direction::Across,
        };
        let staged: Vec<Access> = running(direction.other()).filter(|access| !access.is_store()).collect();
        let gains = direction == Direction::Down || !staged.is_empty();
        gains.then_some(Self { map, accesses, row_length, direction, staged, cause })
    }

    /// Whether a thread should store four neighbours at a time, since they share words.
    fn stores_quads(&self, plan: &Plan) -> bool {
        let shares_words = |output: &Output| match *output {
            Output::Element(slot) => !plan.layout[slot].bytes().is_multiple_of(WORD_BYTES),
            Output::Scalar(_) => false,
        };
        self.row_length.is_multiple_of(QUAD) && self.map.outputs.iter().any(shares_words)
    }

    fn build(&self, builder: &mut Builder, thread: Thread, tile: Tile) {
        let domain = &self.map.function.domain;
        let places = tile.places(builder, thread, domain, self.direction, tile.run);
        if self.direction == Direction::Across {
            // These loads are on their way while the others are staged.
            for access in self.accesses.list.iter().filter(|access| access.is_own()) {
                for place in &places {
                    let index = builder.index(&place.position, domain);
                    builder.load_element(access.slot, index);
                }
            }
        }
        let loading = tile.places(builder, thread, domain, self.direction.other(), 1);
        let arrays = self.stage(builder, &loading, tile);
        let results: Vec<Vec<Value>> = places.iter().map(|place| self.compute(builder, place, &arrays)).collect();
        for (places, results) in places.chunks(tile.run as usize).zip(results.chunks(tile.run as usize)) {
            if tile.run == QUAD {
                self.store_quad(builder, &places[0], results);
            } else {
                builder.store_outputs(&self.map.outputs, places[0].exists, places[0].number, &results[0]);
            }
        }
    }

    /// Fills an array in workgroup memory for each component of each staged load, and returns those.
    fn stage(&self, builder: &mut Builder, places: &[Place], tile: Tile) -> Vec<Vec<SharedId>> {
        let mut arrays = Vec::new();
        for access in &self.staged {
            let ty = builder.plan.layout[access.slot].ty;
            let base = if ty.base == Base::Bool { Base::Uint } else { ty.base };
            arrays
                .push((0..ty.width).map(|_| builder.shared("tile", base.times(1), tile.entries())).collect::<Vec<_>>());
        }
        // All loads come first.
        let mut loaded = Vec::new();
        for place in places {
            let mut instance = self.accesses.at(builder, &place.position);
            for (access, arrays) in self.staged.iter().zip(&arrays) {
                instance.instruction(builder, access.instruction, &mut |_, _, _| None);
                let values = instance.of_all(builder, &access.instruction.results);
                loaded.extend(arrays.iter().zip(values).map(|(&array, value)| (array, place, value)));
            }
        }
        for (array, place, value) in loaded {
            let stored = builder.convert(builder.function.shared[array].ty.base, value);
            builder.write_shared(array, place.is_in_tile, place.entry, &[stored]);
        }
        if !arrays.is_empty() {
            builder.barrier();
        }
        arrays
    }

    /// Copies the function for one position, and returns its results.
    fn compute(&self, builder: &mut Builder, place: &Place, arrays: &[Vec<SharedId>]) -> Vec<Value> {
        builder.inline(&self.map.function, &place.position, &mut |builder, instruction, args| {
            if let Op::Store { .. } = instruction.op {
                let condition = builder.and(args[0], place.exists);
                return Some(builder.add(&instruction.op, &[&[condition], &args[1..]].concat()));
            }
            let number = self.staged.iter().position(|access| std::ptr::eq(access.instruction, instruction))?;
            let base = builder.plan.layout[self.staged[number].slot].ty.base;
            let component = |&array: &SharedId| {
                let stored = builder.read_shared(array, place.entry)[0];
                builder.convert(base, stored)
            };
            Some(arrays[number].iter().map(component).collect::<Values>())
        })
    }

    /// Stores the results of the four positions from `first` on.
    fn store_quad(&self, builder: &mut Builder, first: &Place, results: &[Vec<Value>]) {
        let (quad, _) = builder.divide(first.number, QUAD);
        let mut start = 0;
        for &output in &self.map.outputs {
            let Output::Element(slot) = output else { unreachable!("a map with positions writes no scalar") };
            let end = start + usize::from(output.ty(builder.plan).width);
            let components: Vec<Value> = results.iter().flat_map(|result| result[start..end].iter().copied()).collect();
            builder.write_quad(slot, first.exists, quad, &components);
            start = end;
        }
    }
}
