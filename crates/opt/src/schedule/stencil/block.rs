//! What one thread of a stencil does: it computes a *block* of cells, and all that they need, in registers.
//!
//! A cell is named by its offsets from the block's origin. Asking for a version of a leaf at a cell computes that call
//! there, once, which in turn asks for its neighbours. So a thread also computes a *halo* of earlier calls around its
//! block, as its neighbours do, and no thread waits for another.
//!
//! A halo may lie outside the grid. A call's value there is not what its formula gives, but its value at the cell that
//! the border leads to. That cell belongs to the same thread, so a select puts it in the other's place. Under `wrap` it
//! does not, but then the formula is right at the wrapped position.

use cgis_ir::{Base, Border, SlotId};
use rustc_hash::FxHashMap;

use super::memory::{Memory, SIGNED_QUAD};
use super::neighbours::Offsets;
use super::pipeline::{Pipeline, Version};
use crate::Plan;
use crate::schedule::cooperative::Thread;
use crate::schedule::hardware::WARP;
use crate::schedule::{Pass, QUAD};
use crate::ssa::{Builder, Value, Values};

/// The blocks in a row of a workgroup's patch: those of the threads that run together.
const PATCH_WIDTH: u32 = WARP;
/// Patches may leave one in so many threads without a block.
const MIN_BLOCKS_PER_IDLE_THREAD: u32 = 16;

/// One thread's code, as far as it has been built.
pub(super) struct RegisterBlock<'b, 'a> {
    pub(super) builder: &'b mut Builder<'a>,
    pub(super) pipeline: &'b Pipeline<'b>,
    pub(super) memory: Memory,
    /// By call and cell, the leaves that the call writes. They are right only inside the grid.
    pub(super) computed: FxHashMap<(usize, Offsets), Vec<Values>>,
    /// The values that are also right beyond the edges of the first so many axes.
    pub(super) extended: FxHashMap<(Version, Offsets, usize), Values>,
    /// The most instructions that it may have.
    pub(super) budget: usize,
    shape: Shape,
    origin: Vec<Value>,
}

/// A pipeline's pass.
pub(super) struct Built {
    pub(super) pass: Pass,
    /// The bytes of neighbours that a thread loads above, below and within its block.
    pub(super) column_bytes: u32,
}

/// The pass whose threads take blocks of this shape, unless that needs more than `budget` instructions.
pub(super) fn build(plan: &Plan, pipeline: &Pipeline, shape: Shape, budget: usize) -> Option<Built> {
    let mut column_bytes = None;
    let pass = Pass::build(plan, shape.threads, shape.workgroups(&pipeline.grid), |builder, thread| {
        let (origin, exists) = shape.origin(builder, &pipeline.grid, thread);
        let mut block = RegisterBlock {
            builder,
            pipeline,
            memory: Memory::new(shape.extents[0]),
            computed: FxHashMap::default(),
            extended: FxHashMap::default(),
            budget,
            shape,
            origin,
        };
        column_bytes = block.store_all(exists).map(|()| block.column_bytes());
    });
    Some(Built { pass, column_bytes: column_bytes? })
}

impl RegisterBlock<'_, '_> {
    /// Computes and stores the block, a strip at a time, so that few values are alive together.
    fn store_all(&mut self, exists: Value) -> Option<()> {
        let pipeline = self.pipeline;
        for strip in self.shape.strips() {
            for call in pipeline.stored.iter().filter_map(|version| version.call) {
                self.compute(call, &strip)?;
            }
            for &version in &pipeline.stored {
                self.store(version, &strip, exists);
            }
        }
        Some(())
    }

    fn store(&mut self, version: Version, cells: &[Offsets], exists: Value) {
        let grid = &self.pipeline.grid;
        let in_quads = self.shape.extents[0].is_multiple_of(QUAD) && grid[0].is_multiple_of(QUAD);
        for together in cells.chunks(if in_quads { QUAD as usize } else { 1 }) {
            let at = self.coordinates(together[0]);
            let is_inside = self.builder.is_inside(&at, grid);
            let condition = self.builder.and(exists, is_inside);
            let leaves: Vec<Value> = together.iter().flat_map(|&cell| self.leaf(version, cell)).collect();
            if in_quads {
                let (column, _) = self.builder.divide(at[0], QUAD);
                let quads = [&[grid[0] / QUAD], &grid[1..]].concat();
                let number = self.builder.index(&[&[column], &at[1..]].concat(), &quads);
                self.builder.write_quad(version.slot, condition, number, &leaves);
            } else {
                let index = self.builder.index(&at, grid);
                self.builder.store_element(version.slot, condition, index, &leaves);
            }
        }
    }

    fn column_bytes(&self) -> u32 {
        let plan = self.builder.plan;
        let columns = 0..self.shape.extents[0].cast_signed();
        let loads = self.extended.keys().filter(|(version, _, axes)| version.call.is_none() && *axes == 0);
        let in_columns = loads.filter(|(_, cell, _)| columns.contains(&cell[0]));
        in_columns.map(|(version, ..)| plan.layout[version.slot].bytes()).sum()
    }

    /// The coordinates of a cell, which may lie outside the grid.
    pub(super) fn coordinates(&mut self, cell: Offsets) -> Vec<Value> {
        self.origin.iter().zip(cell).map(|(&origin, offset)| self.builder.plus(origin, offset)).collect()
    }

    /// Those of the cell inside the grid that the border leads to.
    pub(super) fn coordinates_inside(&mut self, cell: Offsets) -> Vec<Value> {
        let axes = self.coordinates(cell).into_iter().zip(&self.pipeline.grid);
        axes.map(|(at, &extent)| self.builder.bring_inside(at, extent, self.pipeline.border)).collect()
    }

    /// Makes a version known at some cells, also beyond the edges.
    pub(super) fn provide(&mut self, version: Version, cells: &[Offsets]) -> Option<()> {
        if let Some(call) = version.call {
            for row in cells.chunk_by(|a, b| a[1..] == b[1..]) {
                self.compute(call, row)?;
            }
        }
        for &cell in cells {
            self.extend(version, cell, self.origin.len())?;
        }
        Some(())
    }

    /// A version at a cell that may lie beyond the edges of the first `axes` axes.
    fn extend(&mut self, version: Version, cell: Offsets, axes: usize) -> Option<Values> {
        if let Some(known) = self.extended.get(&(version, cell, axes)) {
            return Some(known.clone());
        }
        let leaf = match (axes.checked_sub(1), version.call) {
            (Some(axis), _) => self.extend_along(version, cell, axis)?,
            (None, None) => self.load(version.slot, cell),
            (None, Some(call)) => {
                self.compute(call, &[cell])?;
                let computed = self.leaf(version, cell);
                self.builder.round_as_stored(version.slot, &computed)
            }
        };
        self.extended.insert((version, cell, axes), leaf.clone());
        Some(leaf)
    }

    fn extend_along(&mut self, version: Version, cell: Offsets, axis: usize) -> Option<Values> {
        let mut leaf = self.extend(version, cell, axis)?;
        let border = self.pipeline.border;
        let extent = self.pipeline.grid[axis];
        let moved_to = |offset: i32| std::array::from_fn(|other| if other == axis { offset } else { cell[other] });
        let origins = self.origins_at_edge(version, cell[axis], axis);
        if border == Border::Clamp && origins.len() > 1 {
            let nearer = self.extend(version, moved_to(cell[axis] - cell[axis].signum()), axis + 1)?;
            let at = self.builder.plus(self.origin[axis], cell[axis]);
            let is_inside = self.builder.is_inside(&[at], &[extent]);
            return Some(self.builder.select_all(is_inside, &leaf, &nearer));
        }
        for origin in origins {
            let outside = self.builder.int(origin + cell[axis]);
            let inside = self.builder.bring_inside(outside, extent, border);
            let inside = self.builder.function.constant(inside).expect("a constant leads to a constant") as i32;
            let replacement = self.extend(version, moved_to(inside - origin), axis)?;
            let is_here = self.builder.is_equal(self.origin[axis], origin.cast_unsigned());
            leaf = self.builder.select_all(is_here, &replacement, &leaf);
        }
        Some(leaf)
    }

    /// The origins of the blocks in which a version is wrong at this offset along an axis, and is used there.
    fn origins_at_edge(&self, version: Version, offset: i32, axis: usize) -> Vec<i32> {
        let is_right_outside = match version.call {
            _ if self.pipeline.border == Border::Wrap => true,
            Some(call) => self.pipeline.calls[call].is_flat[axis],
            None => axis > 0 || !self.loads_quads(version.slot),
        };
        let reach = if is_right_outside { 0 } else { self.pipeline.reach(version)[axis].cast_signed() };
        let extent = self.pipeline.grid[axis].cast_signed();
        let size = self.shape.extents[axis].cast_signed();
        let origins = (-reach..0).chain(extent..extent + reach).map(|outside| outside - offset);
        origins.filter(|origin| (0..extent).contains(origin) && origin % size == 0).collect()
    }

    fn loads_quads(&self, slot: SlotId) -> bool {
        self.memory.loads_quads(self.builder.plan, slot, self.pipeline.grid[0])
    }

    /// A leaf from memory. One of a quad is right beyond the ends of its row only under `wrap`.
    fn load(&mut self, slot: SlotId, cell: Offsets) -> Values {
        let grid = &self.pipeline.grid;
        let at = self.coordinates_inside(cell);
        if !self.loads_quads(slot) {
            let index = self.builder.index(&at, grid);
            return self.builder.load_element(slot, index);
        }
        let within_quad = cell[0].rem_euclid(SIGNED_QUAD);
        let mut start = self.builder.plus(self.origin[0], cell[0] - within_quad);
        if self.pipeline.border == Border::Wrap {
            start = self.builder.bring_inside(start, grid[0], Border::Wrap);
        }
        let row = self.builder.index(&at[1..], &grid[1..]);
        self.memory.quad(self.builder, slot, [start, row], grid[0])[within_quad as usize].clone()
    }

    /// A leaf as its call has computed it.
    fn leaf(&self, Version { slot, call }: Version, cell: Offsets) -> Values {
        let call = call.expect("a step has written the leaf");
        let number = self.pipeline.calls[call].stage.written.iter().position(|&written| written == slot);
        self.computed[&(call, cell)][number.expect("the step writes the leaf")].clone()
    }

    /// A leaf from memory where `is_needed` holds. Elsewhere it is that of the first element, which costs no traffic.
    pub(super) fn load_if_needed(&mut self, slot: SlotId, cell: Offsets, is_needed: Value) -> Values {
        let at = self.coordinates_inside(cell);
        let own = self.builder.index(&at, &self.pipeline.grid);
        let first = self.builder.constant(Base::Uint, 0);
        let index = self.builder.select(is_needed, own, first);
        self.builder.load_element(slot, index)
    }
}

/// How a grid is divided among threads.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Shape {
    /// The cells of a block along each axis.
    pub(super) extents: [u32; 3],
    /// Whether all cells of a block are computed together, and not a row at a time.
    pub(super) is_one_strip: bool,
    pub(super) threads: u32,
}

impl Shape {
    pub(super) fn cells(self) -> u32 {
        self.extents.iter().product()
    }

    /// The cells of a block in storage order, in the groups that are computed together.
    fn strips(self) -> Vec<Vec<Offsets>> {
        let [width, height, _] = self.extents;
        let cell = |number: u32| [number % width, number / width % height, number / width / height];
        let cells: Vec<Offsets> = (0..self.cells()).map(|number| cell(number).map(u32::cast_signed)).collect();
        let length = if self.is_one_strip { self.cells() } else { width };
        cells.chunks(length as usize).map(<[Offsets]>::to_vec).collect()
    }

    fn workgroups(self, grid: &[u32]) -> u32 {
        let ([columns, rows], width) = self.layout(grid);
        columns.div_ceil(width) * rows.div_ceil(self.threads / width)
    }

    /// The first cell of a thread's block, and whether it has one. If not, it takes a neighbour's.
    fn origin(self, builder: &mut Builder, grid: &[u32], thread: Thread) -> (Vec<Value>, Value) {
        let (extents, width) = self.layout(grid);
        let (patch_row, patch_column) = builder.divide(thread.group, extents[0].div_ceil(width));
        let (row, column) = builder.divide(thread.local, width);
        let column = builder.times_plus(patch_column, width, column);
        let row = builder.times_plus(patch_row, self.threads / width, row);
        let exists = builder.is_inside(&[column, row], &extents);
        let column = builder.clamp(column, extents[0]);
        let row = builder.clamp(row, extents[1]);
        let blocks = self.blocks(grid);
        let numbers = match extents[1] {
            1 => builder.coordinates(column, &blocks),
            _ => [vec![column], builder.coordinates(row, &blocks[1..])].concat(),
        };
        (numbers.into_iter().zip(self.extents).map(|(number, extent)| builder.times(number, extent)).collect(), exists)
    }

    fn blocks(self, grid: &[u32]) -> Vec<u32> {
        grid.iter().zip(self.extents).map(|(cells, extent)| cells.div_ceil(extent)).collect()
    }

    /// The columns and rows in which the blocks are dealt out, and the columns of a workgroup. In a patch of several
    /// rows, blocks find the halos above and below them in the cache. Narrow grids are dealt out as one row.
    fn layout(self, grid: &[u32]) -> ([u32; 2], u32) {
        let blocks = self.blocks(grid);
        let columns = blocks[0];
        let rows = blocks[1..].iter().product::<u32>();
        let idle = columns.next_multiple_of(PATCH_WIDTH) - columns;
        if self.threads > PATCH_WIDTH && rows >= self.threads && idle * MIN_BLOCKS_PER_IDLE_THREAD <= columns {
            ([columns, rows], PATCH_WIDTH)
        } else {
            ([columns * rows, 1], self.threads)
        }
    }
}
