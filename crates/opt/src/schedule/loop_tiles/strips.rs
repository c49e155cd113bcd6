//! Rewrites a loop as one over *strips* of iterations (strip mining), whose loads come from workgroup memory.
//!
//! Where its registers allow, a thread fetches the next strip before it computes the current one, which hides the time
//! that loads take. Where workgroup memory has room for two strips, they alternate between its halves (double
//! buffering), which saves a barrier.
//!
//! ```text
//! store(fetch(0)); barrier
//! for each whole strip s:
//!     next = fetch(s + 1)
//!     run the iterations of s
//!     barrier, unless the strips alternate between two halves of the memory
//!     store(next); barrier
//! the original loop, from where the strips have left off
//! ```
//!
//! So the strips need no test, and the original loop deals with the last iterations, the exit and the results.

use cgis_ir::{Base, BinaryOp};
use rustc_hash::FxHashMap;

use super::choice::Strips;
use super::counting::{CountedLoop, advanced};
use super::fetch::{Entry, Strip};
use super::jam::Jam;
use super::staging::{Reach, Tile};
use crate::analysis::TripCount;
use crate::schedule::cooperative::Items;
use crate::ssa::{Builder, Instruction, Op, SharedId, Value, Values};

/// A loop with its workgroup memory.
struct TiledLoop<'a> {
    counted: &'a CountedLoop<'a>,
    strips: Strips,
    tiles: &'a [Tile],
    /// By tile, its arrays.
    arrays: Vec<Vec<SharedId>>,
    /// By value that is staged, its tile, its array within that, and its place in the array's list.
    homes: FxHashMap<Value, [usize; 3]>,
    /// The parameters that are no counters, with their first and their next values.
    carried: Vec<Value>,
    initial: Vec<Value>,
    next: Vec<Value>,
}

impl<'a> Jam<'a> {
    /// Copies the tiled loop with this number, and returns its results.
    pub(super) fn tiled(&mut self, builder: &mut Builder, number: usize) -> Vec<Value> {
        let tiled = self.declare(builder, number);
        let CountedLoop { instruction, repeated, .. } = tiled.counted;
        let count = &self.choice.candidates[number].count;
        let body = &repeated.body;
        let depth = tiled.strips.depth;
        let iterations = count.build(builder, instruction, &self.items[0].instance);
        let (whole, _) = builder.divide(iterations, depth);
        let initial = self.collect(builder, &tiled.initial, &tiled.carried);
        let state = self.strips(builder, &tiled, whole, &initial);

        self.items.iter_mut().for_each(|item| item.staged.clear());
        let done = builder.times(whole, depth);
        self.enter(builder, &tiled, done, &state);
        let rest = count.after(repeated, depth);
        if rest != TripCount::Exactly(0) {
            let initial = self.collect(builder, &body.parameters, &body.parameters);
            return self.jam(builder, instruction, &initial, rest, Self::instruction);
        }
        for inner in self.function.instructions_of(body) {
            if matches!(inner.op, Op::BreakUnless) {
                return self.collect(builder, &inner.args[1..], &instruction.results);
            }
            self.instruction(builder, inner);
        }
        unreachable!("a counted loop has an exit")
    }

    fn declare(&self, builder: &mut Builder, number: usize) -> TiledLoop<'a> {
        let choice = self.choice;
        let shape = &self.choice.shape;
        let counted = &choice.candidates[number].counted;
        let strips = choice.loops[number];
        let tiles = &choice.stagings[number].tiles;
        let mut arrays = Vec::new();
        let mut homes = FxHashMap::default();
        for (number, tile) in tiles.iter().enumerate() {
            let length = tile.length(shape, strips.depth) << u32::from(strips.alternates);
            arrays.push(tile.entry_types(shape).map(|ty| builder.shared("tile", ty, length)).collect());
            for (array, values) in tile.arrays.iter().enumerate() {
                homes.extend(values.iter().enumerate().map(|(place, &value)| (value, [number, array, place])));
            }
        }
        let [carried, initial, next] = counted.carried();
        TiledLoop { counted, strips, tiles, arrays, homes, carried, initial, next }
    }

    /// Adds the loop over `whole` strips, and returns the carried values after it.
    fn strips(&mut self, builder: &mut Builder, tiled: &TiledLoop<'a>, whole: Value, initial: &[Value]) -> Vec<Value> {
        let Strips { depth, prefetches, alternates, .. } = tiled.strips;
        let zero = builder.int(0);
        let counted = tiled.counted;
        let last = builder.plus(whole, -1);
        let last = builder.binary(BinaryOp::Max, last, zero);
        let strip = |builder: &mut Builder, number: Value| {
            let number = builder.binary(BinaryOp::Min, number, last);
            Strip { counted, first: builder.times(number, depth), depth }
        };
        let half = |builder: &mut Builder, number| builder.binary_with(BinaryOp::And, number, alternates.into());
        if prefetches {
            let first = strip(builder, zero);
            let entries = self.fetch_all(builder, tiled, first);
            self.store_all(builder, tiled, zero, entries);
            builder.barrier();
        }
        let outer = std::mem::replace(&mut builder.statement, counted.instruction.statement);
        let state = builder.counted_loop([zero, whole], 1, initial, |builder, number, state| {
            builder.statement = None;
            let own = strip(builder, number);
            let own_half = half(builder, number);
            if !prefetches {
                self.stage(builder, tiled, own);
                builder.barrier();
                let state = self.iterate(builder, tiled, own, own_half, state);
                builder.barrier();
                return state;
            }
            let following = builder.plus(number, 1);
            let ahead = strip(builder, following);
            let other_half = half(builder, following);
            let entries = self.fetch_all(builder, tiled, ahead);
            let state = self.iterate(builder, tiled, own, own_half, state);
            if !alternates {
                builder.barrier();
            }
            self.store_all(builder, tiled, other_half, entries);
            builder.barrier();
            state
        });
        builder.statement = outer;
        state
    }

    /// Loads this thread's entries of a strip, each with its tile and with whether it exists.
    fn fetch_all(&self, builder: &mut Builder, tiled: &TiledLoop, strip: Strip) -> Vec<(usize, Value, Entry)> {
        let shape = &self.choice.shape;
        let local = self.place.local;
        let mut fetched = Vec::new();
        for (number, tile) in tiled.tiles.iter().enumerate() {
            let entries = tile.entries(shape, strip.depth);
            for skipped in (0..entries).step_by(shape.threads() as usize) {
                let exists = builder.is_below(local, entries - skipped);
                let thread = builder.clamp(local, entries - skipped);
                fetched.push((number, exists, self.fetch(builder, tile, strip, (thread, skipped))));
            }
        }
        fetched
    }

    fn store_all(&self, builder: &mut Builder, tiled: &TiledLoop, half: Value, entries: Vec<(usize, Value, Entry)>) {
        for (number, exists, entry) in entries {
            let length = tiled.tiles[number].length(&self.choice.shape, tiled.strips.depth);
            let index = builder.times_plus(half, length, entry.index);
            for (&array, components) in tiled.arrays[number].iter().zip(&entry.components) {
                builder.write_shared(array, exists, index, components);
            }
        }
    }

    /// Brings a strip straight into workgroup memory. Tiles with fewer entries than threads go to different threads.
    fn stage(&self, builder: &mut Builder, tiled: &TiledLoop, strip: Strip) {
        let shape = &self.choice.shape;
        let zero = builder.int(0);
        let mut busy = 0;
        for (number, tile) in tiled.tiles.iter().enumerate() {
            let entries = tile.entries(shape, strip.depth);
            let turned = builder.plus(self.place.local, shape.threads() - busy % shape.threads());
            let (_, local) = builder.divide(turned, shape.threads());
            for skipped in (0..entries).step_by(shape.threads() as usize) {
                let exists = builder.is_below(local, entries - skipped);
                let thread = builder.clamp(local, entries - skipped);
                builder.when(exists, |builder| {
                    let entry = (number, builder.bool(true), self.fetch(builder, tile, strip, (thread, skipped)));
                    self.store_all(builder, tiled, zero, vec![entry]);
                });
            }
            busy += entries;
        }
    }

    /// Gives the loop's parameters their values for an iteration.
    fn enter(&mut self, builder: &mut Builder, tiled: &TiledLoop, iteration: Value, state: &[Value]) {
        self.distribute(builder, &tiled.carried, state);
        for [parameter, start, step] in tiled.counted.counters() {
            let [starts, steps] = [start, step].map(|value| self.collect(builder, &[value], &[parameter]));
            let values: Vec<Value> =
                starts.iter().zip(steps).map(|(&it, step)| advanced(builder, it, step, iteration)).collect();
            self.distribute(builder, &[parameter], &values);
        }
    }
}

/// Where the iterations that are written out together find their values.
struct Reads {
    /// Which half of the memory, and the first iteration's number within its strip.
    half: Value,
    first: Value,
    known: FxHashMap<(SharedId, Value), Values>,
}

impl<'a> Jam<'a> {
    /// Runs the iterations of a strip.
    fn iterate(
        &mut self,
        builder: &mut Builder,
        tiled: &TiledLoop<'a>,
        strip: Strip,
        half: Value,
        state: &[Value],
    ) -> Vec<Value> {
        let unrolled = tiled.strips.unrolled;
        let mut run = |builder: &mut Builder, group: Value, state: &[Value]| {
            let group = builder.clamp(group, strip.depth / unrolled);
            let mut reads = Reads { half, first: builder.times(group, unrolled), known: FxHashMap::default() };
            let first = builder.sum(strip.first, reads.first);
            let mut state = state.to_vec();
            for later in 0..unrolled {
                let iteration = builder.plus(first, later);
                self.enter(builder, tiled, iteration, &state);
                for instruction in self.function.instructions_of(&tiled.counted.repeated.body) {
                    if !matches!(instruction.op, Op::BreakUnless) {
                        self.read_loads(builder, tiled, &mut reads, later, instruction);
                        self.instruction(builder, instruction);
                    }
                }
                state = self.collect(builder, &tiled.next, &tiled.carried);
            }
            state
        };
        let [zero, groups] = [0, strip.depth / unrolled].map(|number| builder.int(number));
        if unrolled == strip.depth {
            run(builder, zero, state)
        } else {
            builder.counted_loop([zero, groups], 1, state, run)
        }
    }

    /// Reads for all items what an instruction loads, at any depth.
    fn read_loads(
        &mut self,
        builder: &mut Builder,
        tiled: &TiledLoop,
        reads: &mut Reads,
        later: u32,
        instruction: &Instruction,
    ) {
        let function = self.function;
        for inner in instruction.op.blocks().iter().flat_map(|block| function.instructions_of(block)) {
            self.read_loads(builder, tiled, reads, later, inner);
        }
        if !instruction.results.iter().any(|result| tiled.homes.contains_key(result)) {
            return;
        }
        for item in 0..self.items.len() {
            let mut leaf = builder.zeros_like(function, &instruction.results);
            for (result, component) in instruction.results.iter().zip(&mut leaf) {
                let Some(&[tile, array, place]) = tiled.homes.get(result) else { continue };
                let (index, within) = self.locate(builder, tiled, reads, later, &tiled.tiles[tile], item);
                let array = tiled.arrays[tile][array];
                let entry = reads.known.entry((array, index)).or_insert_with(|| builder.read_shared(array, index));
                *component = entry[place + within];
                if function.ty(*result) == Base::Bool {
                    *component = builder.binary_with(BinaryOp::NotEqual, *component, 0);
                }
            }
            self.items[item].staged.insert(instruction.results[0], leaf.into());
        }
    }

    /// The entry of a tile that holds an item's value, with the item's place in it.
    fn locate(
        &self,
        builder: &mut Builder,
        tiled: &TiledLoop,
        reads: &Reads,
        later: u32,
        tile: &Tile,
        item: usize,
    ) -> (Value, usize) {
        let shape = &self.choice.shape;
        let depth = tiled.strips.depth;
        let (start, offset, within) = match tile.reach {
            Reach::Common => (reads.first, later, 0),
            Reach::Side(side) => {
                let pitch = tile.pitch(shape, side);
                let (runs, within) = shape.sides[side].locate(shape.split(item)[side]);
                (builder.times_plus(reads.first, pitch, self.place.first_runs[side]), later * pitch + runs, within)
            }
            Reach::Window { slide } => {
                let run = tile.run(shape);
                let column = shape.split(item)[0];
                let element = if slide < 0 { column + depth - later } else { column + later };
                let (slid, _) = builder.divide(reads.first, run);
                (
                    builder.times_plus(slid, slide.cast_unsigned(), self.place.first_runs[0]),
                    element / run,
                    element % run,
                )
            }
        };
        let start = builder.times_plus(reads.half, tile.length(shape, depth), start);
        (builder.plus(start, offset), within as usize)
    }
}
