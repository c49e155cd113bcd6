//! The shape of a thread's block, and where the blocks of a workgroup lie.

use super::neighbours::Offsets;
use crate::schedule::cooperative::Thread;
use crate::schedule::hardware::WARP;
use crate::ssa::{Builder, Value};

/// The blocks in a row of a workgroup's patch: those of the threads that run in step.
const PATCH_WIDTH: u32 = WARP;
/// Patches may leave one in so many threads without a block.
const MIN_BLOCKS_PER_IDLE_THREAD: u32 = 16;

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
    pub(super) fn strips(self) -> Vec<Vec<Offsets>> {
        let [width, height, _] = self.extents;
        let cell = |number: u32| [number % width, number / width % height, number / width / height];
        let cells: Vec<Offsets> = (0..self.cells()).map(|number| cell(number).map(u32::cast_signed)).collect();
        let length = if self.is_one_strip { self.cells() } else { width };
        cells.chunks(length as usize).map(<[Offsets]>::to_vec).collect()
    }

    pub(super) fn workgroups(self, grid: &[u32]) -> u32 {
        let ([columns, rows], width) = self.layout(grid);
        columns.div_ceil(width) * rows.div_ceil(self.threads / width)
    }

    /// The first cell of a thread's block, and whether it has one. If not, it takes a neighbour's.
    pub(super) fn origin(self, builder: &mut Builder, grid: &[u32], thread: Thread) -> (Vec<Value>, Value) {
        let (extents, width) = self.layout(grid);
        let (patch_row, patch_column) = builder.divide(thread.group, extents[0].div_ceil(width));
        let (row, column) = builder.divide(thread.local, width);
        let column = builder.times_plus(patch_column, width, column);
        let row = builder.times_plus(patch_row, self.threads / width, row);
        let exists = builder.is_inside(&[column, row], &extents);
        let (column, row) = (builder.clamp(column, extents[0]), builder.clamp(row, extents[1]));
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
        let (columns, rows) = (blocks[0], blocks[1..].iter().product::<u32>());
        let idle = columns.next_multiple_of(PATCH_WIDTH) - columns;
        if self.threads > PATCH_WIDTH && rows >= self.threads && idle * MIN_BLOCKS_PER_IDLE_THREAD <= columns {
            ([columns, rows], PATCH_WIDTH)
        } else {
            ([columns * rows, 1], self.threads)
        }
    }
}
