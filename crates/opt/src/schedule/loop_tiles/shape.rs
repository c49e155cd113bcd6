//! Which positions a workgroup takes, and which of those each of its threads.
//!
//! The axes of the domain fall into three groups. A tile spans its *columns* and its *rows*, each of which may be
//! several axes in storage order, and it has one coordinate along each other axis. The positions of one thread are its
//! *items*.

use crate::analysis::{Axes, extents};
use crate::positions;
use crate::schedule::QUAD;
use crate::schedule::cooperative::Thread;
use crate::ssa::{Builder, Value};

/// The columns or the rows of a tile.
#[derive(Clone, Copy)]
pub(super) struct Side {
    pub(super) axes: Axes,
    /// The positions of the domain along these axes.
    pub(super) length: u32,
    pub(super) threads: u32,
    pub(super) items: u32,
    /// Whether all items of a thread are neighbours. Otherwise the threads take runs of them in turn.
    pub(super) is_consecutive: bool,
}

/// The tiles of a domain.
#[derive(Clone, Copy)]
pub(super) struct Shape<'a> {
    pub(super) domain: &'a [u32],
    /// The columns, then the rows.
    pub(super) sides: [Side; 2],
}

/// Where a thread stands.
pub(super) struct Place {
    pub(super) local: Value,
    /// Along each side, the number of its workgroup's tile, and that of its first run of items within the tile.
    pub(super) tiles: [Value; 2],
    pub(super) first_runs: [Value; 2],
    /// A position with the workgroup's coordinates along the axes of neither side.
    pub(super) origin: Vec<Value>,
}

fn numbers(domain: &[u32], axes: Axes) -> impl Iterator<Item = usize> {
    (0..domain.len()).filter(move |axis| axes >> axis & 1 != 0)
}

impl Side {
    /// The positions of a tile.
    pub(super) fn width(self) -> u32 {
        self.threads * self.items
    }

    /// The neighbouring items whose values are read from workgroup memory together.
    pub(super) fn run(self) -> u32 {
        self.items.min(QUAD)
    }

    /// The runs of a tile.
    pub(super) fn runs(self) -> u32 {
        self.width() / self.run()
    }

    fn tiles(self) -> u32 {
        self.length.div_ceil(self.width())
    }

    /// How many runs an item lies after its thread's first, and its number within its run.
    pub(super) fn locate(self, item: u32) -> (u32, u32) {
        (item / self.run() * if self.is_consecutive { 1 } else { self.threads }, item % self.run())
    }
}

impl Shape<'_> {
    pub(super) fn threads(&self) -> u32 {
        self.sides[0].threads * self.sides[1].threads
    }

    pub(super) fn items(&self) -> u32 {
        self.sides[0].items * self.sides[1].items
    }

    pub(super) fn workgroups(&self) -> u32 {
        let layers = positions::count(self.domain) as u32 / (self.sides[0].length * self.sides[1].length);
        self.sides[0].tiles() * self.sides[1].tiles() * layers
    }

    /// The different values that a thread has of something that depends on `axes`.
    pub(super) fn copies(&self, axes: Axes) -> u32 {
        self.sides.iter().filter(|side| side.axes & axes != 0).map(|side| side.items).product()
    }

    /// The column and the row of an item within its thread.
    pub(super) fn split(&self, item: usize) -> [u32; 2] {
        [item as u32 % self.sides[0].items, item as u32 / self.sides[0].items]
    }

    /// The first item whose position agrees with that of `item` along `axes`.
    pub(super) fn representative(&self, item: usize, axes: Axes) -> usize {
        let [column, row] =
            [0, 1].map(|side| if self.sides[side].axes & axes == 0 { 0 } else { self.split(item)[side] });
        (row * self.sides[0].items + column) as usize
    }

    pub(super) fn place(&self, builder: &mut Builder, thread: Thread) -> Place {
        let [columns, rows] = self.sides;
        let (rest, across) = builder.divide(thread.group, columns.tiles());
        let (layer, down) = builder.divide(rest, rows.tiles());
        let mut origin = vec![builder.int(0); self.domain.len()];
        let others = !(columns.axes | rows.axes);
        let coordinates = builder.coordinates(layer, &extents(self.domain, others));
        for (axis, coordinate) in numbers(self.domain, others).zip(coordinates) {
            origin[axis] = coordinate;
        }
        let (row, column) = builder.divide(thread.local, columns.threads);
        let first_runs = [(columns, column), (rows, row)]
            .map(|(side, at)| builder.times(at, if side.is_consecutive { side.items / side.run() } else { 1 }));
        Place { local: thread.local, tiles: [across, down], first_runs, origin }
    }

    /// Moves `position` along one side, to `offset` within a run of the tile. Returns whether that lies in the domain;
    /// if not, it takes one of the last positions that do.
    pub(super) fn move_to(
        &self,
        builder: &mut Builder,
        place: &Place,
        position: &mut [Value],
        (side, run, offset): (usize, Value, u32),
    ) -> Value {
        let tile = place.tiles[side];
        let side = self.sides[side];
        let mut extents = extents(self.domain, side.axes);
        let mut number = builder.times_plus(tile, side.runs(), run);
        // Where no run crosses the end of a line, its positions visibly follow each other.
        let unit = if extents.first().is_some_and(|first| first.is_multiple_of(side.run())) { side.run() } else { 1 };
        if unit == 1 {
            let first = builder.times(number, side.run());
            number = builder.plus(first, offset);
        } else {
            extents[0] /= unit;
        }
        let is_inside = builder.is_below(number, side.length / unit);
        let nearest = builder.clamp(number, side.length / unit);
        let mut coordinates = builder.coordinates(nearest, &extents);
        if unit > 1 {
            let first = builder.times(coordinates[0], unit);
            coordinates[0] = builder.plus(first, offset);
        }
        for (axis, coordinate) in numbers(self.domain, side.axes).zip(coordinates) {
            position[axis] = coordinate;
        }
        is_inside
    }
}
