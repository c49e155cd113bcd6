//! The tiles of a matrix product.
//!
//! Where the result has too few tiles to fill a GPU, the terms are cut into *chunks*, each with workgroups of its own,
//! and a second dispatch adds up their results. Very long sums are cut too, however many tiles there are, because the
//! rounding error of a thread's sum grows with its length.

use std::fmt;

use cgis_ir::SlotId;

use super::hardware::WARP;
use super::{Dispatch, Entry, Placement, QUAD, Target, WORD_BYTES, counted};
use crate::Product;

/// A workgroup is a square of threads with this side. It is also how many terms workgroup memory holds at a time.
pub const TILE_THREADS: u32 = 16;
/// With fewer large tiles than this, chunks included, a GPU is not full, and gets small ones.
const MIN_LARGE_TILES: u32 = 64;
/// The workgroups that fill a large GPU, with tiles in workgroup memory and without.
const ENOUGH_TILES: u32 = 264;
const ENOUGH_THIN_TILES: u32 = 1024;
/// The fewest terms that a thread takes from a chunk, with tiles in workgroup memory and without.
const MIN_TILE_TERMS: u32 = 256;
const MIN_THIN_TERMS: u32 = 64;
/// The most terms that a thread adds in a row, if there is memory for the chunks. So many like terms lose about 1e-4.
const MAX_THREAD_TERMS: u32 = 8192;
/// A result with at most so many rows or columns is thin.
const MAX_THIN: u32 = 32;
/// The most rows of a thread in a thin product: usually, and for a small launch or a software driver.
const THIN_ROWS: u32 = 8;
const FEW_THIN_ROWS: u32 = 2;
/// A product with fewer multiplications is a small launch.
const MIN_LARGE_WORK: u64 = 1 << 20;
/// The threads side by side in a thin product, if the columns allow.
const ACROSS: u32 = WARP;
/// The threads that add up the chunks of one result, if there are more of those than this.
const MERGE_LANES: u32 = 32;

/// How a product is divided among workgroups.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ProductTiling {
    pub tile: Tile,
    /// The most threads of a workgroup.
    pub threads: u32,
    /// The terms of each chunk but the last, and the number of chunks.
    pub chunk_terms: u32,
    pub chunks: u32,
}

/// What a workgroup computes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Tile {
    Square(SquareTile),
    Thin(ThinTile),
}

/// A tile whose operands pass through workgroup memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct SquareTile {
    /// Each thread sums `squares` × `squares` blocks of 4 × 4.
    pub squares: u32,
    /// Whether the loop over the terms in workgroup memory is unrolled.
    pub is_unrolled: bool,
}

/// A tile whose threads load their operands themselves. They are numbered across, then by lane, then down.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ThinTile {
    /// A thread's sums. Its columns lie side by side, and its rows are `down` apart.
    pub rows: u32,
    pub columns: u32,
    pub across: u32,
    /// The threads that share the terms of the same sums. It is a power of two.
    pub lanes: u32,
    pub down: u32,
}

impl SquareTile {
    fn propose(product: &Product, target: Target) -> Self {
        let large = Self { squares: 2, is_unrolled: true };
        let small = Self { squares: 1, is_unrolled: !target.is_software };
        let fits = large.workgroup_bytes() <= target.capacity.workgroup_bytes;
        let workgroups = Tile::Square(large).count(product).saturating_mul((product.terms / MIN_TILE_TERMS).max(1));
        let is_filled = workgroups >= MIN_LARGE_TILES && product.rows.min(product.columns) > small.side();
        if fits && is_filled && !target.is_software { large } else { small }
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

    fn workgroup_bytes(self) -> u32 {
        self.pitches().iter().sum::<u32>() * TILE_THREADS * size_of::<[f32; QUAD as usize]>() as u32
    }
}

impl ThinTile {
    fn propose(product: &Product, threads: u32, target: Target) -> Self {
        let columns = product.columns.min(QUAD);
        let work = u64::from(product.rows) * u64::from(product.terms) * u64::from(product.columns);
        let usual = if target.is_software || work < MIN_LARGE_WORK { FEW_THIN_ROWS } else { THIN_ROWS };
        let rows = usual.min(product.rows);

        let [row_groups, column_groups] = [product.rows.div_ceil(rows), product.columns.div_ceil(columns)];
        let steps = product.terms.div_ceil(QUAD);
        let mut across = column_groups.next_power_of_two().min(ACROSS);
        // Lanes read the left matrix in whole cache lines, and take up the threads that the rows leave.
        let for_cache = (ACROSS / across).min((steps / QUAD).max(steps.min(THIN_ROWS)));
        let spare = threads / across / row_groups.next_power_of_two();
        let lanes = 1 << for_cache.max(spare.min(steps / QUAD)).clamp(1, threads / across).ilog2();
        let down = (threads / across / lanes).min(row_groups.next_power_of_two());
        across = (threads / lanes / down).min(column_groups.next_power_of_two());
        Self { rows, columns, across, lanes, down }
    }

    /// The threads of a workgroup.
    pub fn threads(self) -> u32 {
        self.across * self.lanes * self.down
    }
}

impl Tile {
    /// The tiles across the result, and down it.
    pub fn grid(self, product: &Product) -> [u32; 2] {
        let [width, height] = match self {
            Self::Square(tile) => [tile.side(); 2],
            Self::Thin(tile) => [tile.across * tile.columns, tile.down * tile.rows],
        };
        [product.columns.div_ceil(width), product.rows.div_ceil(height)]
    }

    /// The tiles that cover the result.
    pub fn count(self, product: &Product) -> u32 {
        self.grid(product).iter().product()
    }
}

impl ProductTiling {
    pub(super) fn propose(product: &Product, target: Target) -> Self {
        let threads = target.capacity.usual_threads();
        let fits_square = threads >= TILE_THREADS * TILE_THREADS;
        let (tile, step, least, enough) = if product.rows.min(product.columns) <= MAX_THIN || !fits_square {
            let tile = ThinTile::propose(product, threads, target);
            (Tile::Thin(tile), tile.lanes * QUAD, tile.lanes * MIN_THIN_TERMS, ENOUGH_THIN_TILES)
        } else {
            (Tile::Square(SquareTile::propose(product, target)), TILE_THREADS, MIN_TILE_TERMS, ENOUGH_TILES)
        };
        let for_speed = (enough / tile.count(product)).min(product.terms / least);
        let fitting = u32::try_from(target.capacity.binding_bytes / result_bytes(product)).unwrap_or(u32::MAX);
        let wanted = for_speed.max(chunks_for_accuracy(product, tile)).min(fitting).max(1);
        let chunk_terms = product.terms.div_ceil(wanted).next_multiple_of(step);
        Self { tile, threads, chunk_terms, chunks: product.terms.div_ceil(chunk_terms) }
    }

    /// The multiplications of one thread.
    pub(super) fn products_per_thread(self) -> f64 {
        let (sums, lanes) = match self.tile {
            Tile::Square(tile) => ((tile.squares * QUAD).pow(2), 1),
            Tile::Thin(tile) => (tile.rows * tile.columns, tile.lanes),
        };
        f64::from(sums) * f64::from(self.chunk_terms.div_ceil(lanes))
    }

    /// The threads that add up the chunks of one result.
    pub fn merge_lanes(self) -> u32 {
        if self.chunks > MERGE_LANES { MERGE_LANES } else { 1 }
    }

    /// The dispatches of a launch, and the bytes of the partial results that they keep.
    pub(super) fn dispatches(self, product: &Product) -> (Vec<Dispatch>, u64) {
        let main = Dispatch { entry: Entry::Main, workgroups: self.tile.count(product) * self.chunks, level: None };
        if self.chunks == 1 {
            return (vec![main], 0);
        }
        let workgroups = (product.rows * product.columns).div_ceil(self.threads / self.merge_lanes());
        (
            vec![main, Dispatch { entry: Entry::Merge, workgroups, level: None }],
            u64::from(self.chunks) * result_bytes(product),
        )
    }

    /// Widens each matrix that has a buffer to itself, and is moved four elements at a time.
    pub(super) fn place(self, product: &Product, placement: &mut Placement) {
        let along_terms = matches!(self.tile, Tile::Thin(_)) && product.terms.is_multiple_of(QUAD);
        let along_rows = product.columns.is_multiple_of(QUAD);
        let matrices: [(SlotId, bool); 3] = [
            (product.left, along_terms),
            (product.right, along_rows || along_terms && product.columns < QUAD),
            (product.result, along_rows && self.chunks == 1),
        ];
        placement.widen(|array| {
            let mut here = matrices.iter().filter(|(slot, _)| array.used.slots.contains_key(slot));
            matches!((here.next(), here.next()), (Some((_, true)), None))
        });
    }
}

/// The chunks that keep each thread's sums short. Their results take at most half as much memory as the operands.
fn chunks_for_accuracy(product: &Product, tile: Tile) -> u32 {
    let lanes = match tile {
        Tile::Square(_) => 1,
        Tile::Thin(tile) => tile.lanes,
    };
    let operands = u64::from(product.terms) * (u64::from(product.rows) + u64::from(product.columns));
    let affordable = operands * u64::from(WORD_BYTES) / 2 / result_bytes(product);
    u64::from(product.terms.div_ceil(lanes * MAX_THREAD_TERMS)).min(affordable) as u32
}

fn result_bytes(product: &Product) -> u64 {
    u64::from(product.rows) * u64::from(product.columns) * u64::from(WORD_BYTES)
}

impl fmt::Display for ProductTiling {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.tile {
            Tile::Square(tile) => write!(f, "tiles of {0} × {0} in workgroup memory", tile.side())?,
            Tile::Thin(tile) => {
                let sums = counted(tile.rows * tile.columns, "sum");
                write!(f, "{sums} a thread in registers, and {} for each sum", counted(tile.lanes, "thread"))?;
            }
        }
        match self.chunks {
            1 => Ok(()),
            chunks => write!(f, ", with the terms cut into {chunks} chunks"),
        }
    }
}
