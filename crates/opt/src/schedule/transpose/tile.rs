//! The size of a transposed tile, and which of its positions each thread takes.

use cgis_ir::{BinaryOp, ScheduleHints, Tunable};

use super::accesses::Direction;
use crate::Kernel;
use crate::schedule::cooperative::Thread;
use crate::schedule::{QUAD, RESERVED_WORKGROUP_BYTES, Request, THREADS};
use crate::ssa::{Builder, Value};

/// The usual side of a tile, and the least and the greatest.
const SIDE: u32 = 64;
const MIN_SIDE: u32 = 4;
const MAX_SIDE: u32 = 128;
/// Unless a hint asks for more, a tile takes at most this workgroup memory, so that many workgroups run at once.
const USUAL_BYTES: u32 = 20 << 10;
/// The most positions of a thread, and the most instructions of those together.
const MAX_PER_THREAD: u32 = 32;
const MAX_THREAD_INSTRUCTIONS: u64 = 1600;

/// How rows of positions are cut into tiles.
#[derive(Clone, Copy)]
pub(super) struct Tile {
    /// The length of a row, and the number of rows.
    extents: [u32; 2],
    /// The same for a tile. It is a square, unless the rows are too short or too few for that.
    pub(super) size: [u32; 2],
    side: u32,
    pub(super) threads: u32,
    /// The neighbours in a row that a thread computes together.
    pub(super) run: u32,
}

/// One of a thread's positions. Past the end of the tile or of the domain, the nearest one stands in.
pub(super) struct Place {
    pub(super) position: Vec<Value>,
    /// Its number in storage order.
    pub(super) number: Value,
    /// Its index in the tile's arrays.
    pub(super) entry: Value,
    pub(super) is_in_tile: Value,
    /// Whether it is in the tile and in the domain.
    pub(super) exists: Value,
}

impl Tile {
    /// The largest tile up to the wanted one that has room for `staged_bytes` at each position.
    pub(super) fn propose(
        request: &Request,
        kernel: &Kernel,
        extents: [u32; 2],
        staged_bytes: u32,
        run: u32,
    ) -> Option<Self> {
        let hinted = request.hint(Tunable::Tile);
        let room = request.target.capacity.workgroup_bytes - RESERVED_WORKGROUP_BYTES;
        let room = if hinted.is_some() { room } else { room.min(USUAL_BYTES) };
        let affordable = MAX_THREAD_INSTRUCTIONS / kernel.cost.instructions.expect("a short kernel ends").max(1);
        let most = (affordable as u32).clamp(QUAD, MAX_PER_THREAD);
        let wanted = hinted.unwrap_or(SIDE).clamp(MIN_SIDE, MAX_SIDE);
        let sides = std::iter::successors(Some(wanted), |side| Some(side.next_power_of_two() / 2));
        let mut tiles = sides.take_while(|&side| side >= MIN_SIDE).map(|side| {
            let size = Self::size(extents, side, run);
            let per_thread = request.hint(Tunable::PerThread).unwrap_or(1).max(run);
            let busy = (size[0] * size[1]).div_ceil(per_thread).next_power_of_two();
            let usual = if request.hint(Tunable::PerThread).is_some() { busy } else { busy.min(THREADS) };
            Self { extents, size, side, threads: request.threads(usual), run }
        });
        tiles.find(|tile| tile.per_thread() <= most && tile.entries().next_multiple_of(QUAD) * staged_bytes <= room)
    }

    fn size([length, rows]: [u32; 2], side: u32, run: u32) -> [u32; 2] {
        let stretched = |short: u32| (side * side / short.next_power_of_two()).max(side);
        let width = if rows < side { stretched(rows) } else { side }.next_multiple_of(run).min(length);
        [width, if length < side { stretched(length) } else { side }.min(rows)]
    }

    /// The tiles that cover the domain.
    pub(super) fn count(self) -> u32 {
        self.extents[0].div_ceil(self.size[0]) * self.extents[1].div_ceil(self.size[1])
    }

    /// The distance between two rows in workgroup memory. It is odd, so that a column lies in different banks.
    fn pitch(self) -> u32 {
        self.size[0] | 1
    }

    /// The length of an array with an entry for each position.
    pub(super) fn entries(self) -> u32 {
        self.pitch() * self.size[1]
    }

    fn per_thread(self) -> u32 {
        (self.size[0] * self.size[1]).div_ceil(self.threads * self.run) * self.run
    }

    pub(super) fn settings(self) -> ScheduleHints {
        let settings =
            [(Tunable::Threads, self.threads), (Tunable::PerThread, self.per_thread()), (Tunable::Tile, self.side)];
        settings.into_iter().collect()
    }

    /// A thread's positions, if neighbouring threads take neighbouring runs in this direction.
    pub(super) fn places(
        self,
        builder: &mut Builder,
        thread: Thread,
        domain: &[u32],
        direction: Direction,
        run: u32,
    ) -> Vec<Place> {
        let [fast, slow] = match direction {
            Direction::Across => [0, 1],
            Direction::Down => [1, 0],
        };
        let runs = self.size[fast] / run;
        let lines = self.size[slow];
        let mut places = Vec::new();
        for first in (0..runs * lines).step_by(self.threads as usize) {
            // Whole lines are added after the division, which the thread's positions then share.
            let item = builder.plus(thread.local, first % runs);
            let (line, along) = builder.divide(item, runs);
            let line = builder.plus(line, first / runs);
            let is_in_tile = builder.is_below(line, lines);
            let mut within = [builder.binary_with(BinaryOp::Min, line, (lines - 1).into()); 2];
            let start = builder.times(along, run);
            for k in 0..run {
                within[fast] = builder.plus(start, k);
                places.push(self.place(builder, thread, domain, within, is_in_tile));
            }
        }
        places
    }

    /// The place with these coordinates within a thread's tile.
    fn place(
        self,
        builder: &mut Builder,
        thread: Thread,
        domain: &[u32],
        within: [Value; 2],
        is_in_tile: Value,
    ) -> Place {
        let (down, across) = builder.divide(thread.group, self.extents[0].div_ceil(self.size[0]));
        let mut exists = is_in_tile;
        let [x, y] = [(0, across), (1, down)].map(|(axis, tile)| {
            let at = builder.times_plus(tile, self.size[axis], within[axis]);
            let extent = self.extents[axis];
            let is_inside = builder.is_below(at, extent);
            exists = builder.and(exists, is_inside);
            builder.binary_with(BinaryOp::Min, at, (extent - 1).into())
        });
        let number = builder.times_plus(y, self.extents[0], x);
        let axes = (1..domain.len()).find(|&axis| domain[..axis].iter().product::<u32>() == self.extents[0]);
        let position = match axes {
            Some(axes) => [builder.coordinates(x, &domain[..axes]), builder.coordinates(y, &domain[axes..])].concat(),
            None => builder.coordinates(number, domain),
        };
        let entry = builder.times_plus(within[1], self.pitch(), within[0]);
        Place { position, number, entry, is_in_tile, exists }
    }
}
