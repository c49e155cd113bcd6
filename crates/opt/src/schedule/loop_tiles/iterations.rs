//! The iterations of one strip, which read from the tiles what the original ones load.

use cgis_ir::{Base, BinaryOp};
use rustc_hash::FxHashMap;

use super::fetch::Strip;
use super::jam::{Jam, zeros};
use super::staging::{Reach, Tile};
use super::strips::TiledLoop;
use crate::schedule::cooperative::Lanes;
use crate::ssa::{Builder, Instruction, Op, SharedId, Value, Values};

/// Where the iterations that are written out together find their values.
struct Reads {
    /// Which half of the memory, and the first iteration's number within its strip.
    half: Value,
    first: Value,
    known: FxHashMap<(SharedId, Value), Values>,
}

impl<'a> Jam<'a> {
    /// Runs the iterations of a strip.
    pub(super) fn iterate(
        &mut self,
        builder: &mut Builder,
        tiled: &TiledLoop<'a>,
        strip: Strip,
        half: Value,
        state: &[Value],
    ) -> Vec<Value> {
        let unrolled = tiled.strips.unrolled;
        let mut run = |builder: &mut Builder, round: Value, state: &[Value]| {
            let round = builder.clamp(round, strip.depth / unrolled);
            let mut reads = Reads { half, first: builder.times(round, unrolled), known: FxHashMap::default() };
            let (first, mut state) = (builder.sum(strip.first, reads.first), state.to_vec());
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
        let [zero, rounds] = [0, strip.depth / unrolled].map(|number| builder.int(number));
        if unrolled == strip.depth {
            run(builder, zero, state)
        } else {
            builder.counted_loop([zero, rounds], 1, state, run)
        }
    }

    /// Reads for all lanes what an instruction loads, at any depth.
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
        for lane in 0..self.lanes.len() {
            let mut leaf = zeros(builder, function, &instruction.results);
            for (result, component) in instruction.results.iter().zip(&mut leaf) {
                let Some(&[tile, array, place]) = tiled.homes.get(result) else { continue };
                let (index, within) = self.locate(builder, tiled, reads, later, &tiled.tiles[tile], lane);
                let array = tiled.arrays[tile][array];
                let entry = reads.known.entry((array, index)).or_insert_with(|| builder.read_shared(array, index));
                *component = entry[place + within];
                if function.ty(*result) == Base::Bool {
                    *component = builder.binary_with(BinaryOp::NotEqual, *component, 0);
                }
            }
            self.lanes[lane].staged.insert(instruction.results[0], leaf.into());
        }
    }

    /// The entry of a tile that holds a lane's value, with the lane's place in it.
    fn locate(
        &self,
        builder: &mut Builder,
        tiled: &TiledLoop,
        reads: &Reads,
        later: u32,
        tile: &Tile,
        lane: usize,
    ) -> (Value, usize) {
        let (shape, depth) = (&self.choice.shape, tiled.strips.depth);
        let (start, offset, within) = match tile.reach {
            Reach::Common => (reads.first, later, 0),
            Reach::Side(side) => {
                let (pitch, (runs, within)) =
                    (tile.pitch(shape, side), shape.sides[side].locate(shape.split(lane)[side]));
                (builder.times_plus(reads.first, pitch, self.place.first_runs[side]), later * pitch + runs, within)
            }
            Reach::Window { slide } => {
                let (run, column) = (tile.run(shape), shape.split(lane)[0]);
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
