//! The tiles of a matrix product.

use super::{QUAD, Target};
use crate::Product;
use crate::analysis::BufferUse;

/// A workgroup is a square of threads with this side. It is also how many terms workgroup memory holds at a time.
pub const TILE_THREADS: u32 = 16;
/// The threads that share one row of a matrix-vector product.
pub const ROW_THREADS: u32 = 32;
/// With fewer large tiles than this, a GPU is not full, and gets small ones.
const MIN_LARGE_TILES: u32 = 64;

/// What a workgroup computes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct MatrixTile {
    /// Each thread sums `squares` × `squares` blocks of 4 × 4.
    pub squares: u32,
    /// Whether the loop over the terms in workgroup memory is unrolled.
    pub is_unrolled: bool,
}

impl MatrixTile {
    pub(super) fn propose(product: &Product, target: Target) -> Self {
        let large = Self { squares: 2, is_unrolled: true };
        let fits = large.workgroup_bytes() <= target.capacity.workgroup_bytes;
        if fits && !target.is_software && large.count(product) >= MIN_LARGE_TILES {
            large
        } else {
            Self { squares: 1, is_unrolled: !target.is_software }
        }
    }

    /// Its rows, and its columns.
    pub fn side(self) -> u32 {
        self.squares * TILE_THREADS * QUAD
    }

    /// The quads in workgroup memory for one term of the left and of the right matrix. The left has one more, so that
    /// storing a column hits different banks.
    pub fn pitches(self) -> [u32; 2] {
        [self.squares * TILE_THREADS + 1, self.squares * TILE_THREADS]
    }

    /// The tiles that cover the result.
    pub fn count(self, product: &Product) -> u32 {
        product.rows.div_ceil(self.side()) * product.columns.div_ceil(self.side())
    }

    fn workgroup_bytes(self) -> u32 {
        self.pitches().iter().sum::<u32>() * TILE_THREADS * size_of::<[f32; QUAD as usize]>() as u32
    }
}

/// Whether a buffer is the right matrix alone, and its rows can be loaded four elements at a time.
pub(super) fn moves_in_quads(product: &Product, used: &BufferUse) -> bool {
    let is_alone = product.right != product.left && product.right != product.result;
    used.slots.contains_key(&product.right) && is_alone && product.columns.is_multiple_of(QUAD)
}
