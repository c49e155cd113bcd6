//! Which positions the lanes stand for.

/// The lanes of a chunk: a few vector instructions' worth, so that finding the chunk costs little.
pub(super) const WIDTH: usize = 64;

/// The chunks of `WIDTH` lanes in a register. A branch or a loop skips those in which no lane takes it.
pub(super) const CHUNKS: usize = 8;

/// The elements that run in lock step: enough to make an instruction's decoding cheap.
pub(super) const LANES: usize = WIDTH * CHUNKS;

/// The width of a patch: one cache line of words.
pub(super) const PATCH_WIDTH: usize = 16;

/// The order in which a launch numbers its positions: block by block, and in storage order within each.
#[derive(Clone, Copy)]
pub(super) struct Order {
    pub(super) extents: [usize; 3],
    block: [usize; 3],
}

impl Order {
    /// Storage order.
    pub(super) fn new(extents: &[u32]) -> Self {
        let extents = std::array::from_fn(|axis| extents.get(axis).map_or(1, |&extent| extent as usize));
        Self { extents, block: extents }
    }

    /// The order of blocks of these sizes, which divide the extents.
    fn in_blocks(self, block: [usize; 3]) -> Self {
        let partial = (0..3).find(|&axis| block[axis] < self.extents[axis]).unwrap_or(2);
        let is_contiguous = block[partial + 1..].iter().all(|&size| size == 1);
        if is_contiguous { self } else { Self { block, ..self } }
    }

    /// An order whose tiles are patches rather than strips, if the extents allow. Neighbours tend to loop alike and to
    /// read the same data, so fewer lanes then wait for others, and more reads hit the cache.
    pub(super) fn in_patches(self) -> Self {
        let [width, height, _] = self.extents;
        let rows = (WIDTH / PATCH_WIDTH..=LANES / PATCH_WIDTH).rev().find(|rows| height % rows == 0);
        match rows {
            Some(rows) if width % PATCH_WIDTH == 0 => self.in_blocks([PATCH_WIDTH, rows, 1]),
            Some(_) | None => self,
        }
    }

    /// Its extents, as a launch has them.
    pub(super) fn launch_extents(self) -> [u32; 3] {
        self.extents.map(|extent| extent as u32)
    }

    /// The number of positions.
    pub(super) fn len(self) -> usize {
        self.extents.iter().product()
    }

    /// The number of the element at `position`, in storage order.
    pub(super) fn element(self, [x, y, z]: [usize; 3]) -> usize {
        x + self.extents[0] * (y + self.extents[1] * z)
    }

    /// The position with this number.
    pub(super) fn position(self, number: usize) -> [usize; 3] {
        if self.block == self.extents {
            let [width, height, _] = self.extents;
            return if number < width {
                [number, 0, 0]
            } else {
                [number % width, number / width % height, number / width / height]
            };
        }
        let size: usize = self.block.iter().product();
        let (mut outer, mut inner) = (number / size, number % size);
        std::array::from_fn(|axis| {
            let size = self.block[axis];
            let count = self.extents[axis] / self.block[axis];
            let position = outer % count * size + inner % size;
            (outer, inner) = (outer / count, inner / size);
            position
        })
    }
}

/// Lanes that stand for neighbours in one row.
pub(super) struct Segment {
    pub(super) lanes: std::ops::Range<usize>,
    /// That of the first lane.
    pub(super) position: [usize; 3],
}

/// The positions of one run of the machine.
pub(super) struct Tile {
    pub(super) order: Order,
    /// The number of its first position.
    pub(super) start: usize,
    pub(super) len: usize,
    pub(super) segments: Vec<Segment>,
}

impl Tile {
    /// A tile with no positions yet.
    pub(super) fn new(order: Order) -> Self {
        Self { order, start: 0, len: 0, segments: Vec::new() }
    }

    /// Whether its elements follow each other in storage, from `start` on.
    pub(super) fn is_contiguous(&self) -> bool {
        self.order.block == self.order.extents
    }

    /// Moves to the positions from `start` on, as many as fit before `end`.
    pub(super) fn move_to(&mut self, start: usize, end: usize) {
        self.start = start;
        self.len = LANES.min(end - start);
        self.segments.clear();
        let mut lane = 0;
        let row = self.order.block[0];
        while lane < self.len {
            let position = match self.segments.last() {
                Some(&Segment { position: [x, y, z], ref lanes })
                    if lanes.len() == row && (y + 1) % self.order.block[1] != 0 =>
                {
                    [x, y + 1, z]
                }
                _ => self.order.position(start + lane),
            };
            let next = self.len.min(lane + row - if position[0] < row { position[0] } else { position[0] % row });
            self.segments.push(Segment { lanes: lane..next, position });
            lane = next;
        }
    }
}
