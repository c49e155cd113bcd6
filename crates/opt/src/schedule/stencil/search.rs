//! Finds a good shape of blocks, by building the code for some and estimating its time.
//!
//! The search is greedy. It starts with a block of one cell or one quad, and doubles it along an axis for as long as
//! the estimate improves enough. What the cells share is known only once the builder has merged their code, which is
//! why each candidate is really built.

use std::collections::VecDeque;

use cgis_ir::Tunable;

use super::block::{self, Built, Shape};
use super::estimate;
use super::memory::stride;
use super::pipeline::Pipeline;
use crate::schedule::{QUAD, Request, WORD_BYTES};

const THREADS: u32 = 128;
/// The most instructions of a thread before dead ones are dropped, and the same if hints ask for the shape.
const BUDGET: usize = 9000;
const HINTED_BUDGET: usize = 16_000;
const MAX_CELLS: u32 = 256;
/// A larger block takes longer to compile, so it must save this share of the time.
const MIN_GAIN: f64 = 0.02;
/// The same for one of more than so many cells. Drivers hold more of it in registers than the estimate assumes.
const MIN_LARGE_GAIN: f64 = 0.15;
const LARGE_CELLS: u32 = 32;

/// A pass with its expected time.
pub(super) struct Candidate {
    pub(super) shape: Shape,
    pub(super) built: Built,
    pub(super) cycles: f64,
}

impl Candidate {
    pub(super) fn new(request: &Request, pipeline: &Pipeline, shape: Shape, budget: usize) -> Option<Self> {
        let built = block::build(request.plan, pipeline, shape, budget)?;
        Some(Self { shape, cycles: estimate::cycles(request.plan, pipeline, shape, &built), built })
    }
}

/// The candidate that hints ask for, or else the fastest that is found.
pub(super) fn best(request: &Request, pipeline: &Pipeline) -> Option<Candidate> {
    let hinted = hinted_extents(request, &pipeline.grid).into_iter();
    let hinted = fastest(hinted.filter_map(|extents| in_better_order(request, pipeline, extents, HINTED_BUDGET)));
    hinted.or_else(|| fastest(widths(request, pipeline).into_iter().filter_map(|it| grown(request, pipeline, it))))
}

/// The widths to start from. Quads are the best wherever single numbers are loaded from aligned rows.
fn widths(request: &Request, pipeline: &Pipeline) -> Vec<u32> {
    let is_narrow = pipeline.loaded.iter().all(|&slot| stride(request.plan, slot) <= WORD_BYTES);
    let has_loop = pipeline.calls.iter().any(|call| call.stage.function.has_loop(&call.stage.function.body));
    match pipeline.grid[0] {
        ..QUAD => vec![1],
        width if width.is_multiple_of(QUAD) && is_narrow && !has_loop => vec![QUAD],
        _ => vec![QUAD, 1],
    }
}

/// The cycles of a pipeline of one call under the plain schedule, whose threads take a column of so many cells.
pub(super) fn plain_cycles(request: &Request, pipeline: &Pipeline, cells: u32) -> Option<f64> {
    let extents = if pipeline.grid.len() > 1 { [1, cells, 1] } else { [1; 3] };
    let shape = Shape { extents, is_one_strip: false, threads: THREADS };
    Some(Candidate::new(request, pipeline, shape, BUDGET)?.cycles)
}

fn fastest(candidates: impl Iterator<Item = Candidate>) -> Option<Candidate> {
    candidates.min_by(|a, b| a.cycles.total_cmp(&b.cycles))
}

/// Doubles a block along each axis in turn, the last first, until that does not pay along any.
fn grown(request: &Request, pipeline: &Pipeline, width: u32) -> Option<Candidate> {
    let mut best = in_better_order(request, pipeline, [width, 1, 1], BUDGET)?;
    let mut axes: VecDeque<usize> = (0..pipeline.grid.len()).rev().collect();
    while let Some(axis) = axes.pop_front() {
        let mut extents = best.shape.extents;
        extents[axis] *= 2;
        // Twice the cells take at least half as many instructions more.
        let has_room = best.shape.cells() < MAX_CELLS && best.built.pass.function.instructions.len() * 3 / 2 <= BUDGET;
        if has_room
            && extents[axis] <= pipeline.grid[axis]
            && let Some(larger) = in_better_order(request, pipeline, extents, BUDGET)
            && larger.cycles < best.cycles * (1.0 - least_gain(larger.shape))
        {
            best = larger;
            axes.push_back(axis);
        }
    }
    Some(best)
}

fn least_gain(shape: Shape) -> f64 {
    if shape.cells() > LARGE_CELLS { MIN_LARGE_GAIN } else { MIN_GAIN }
}

/// The better of a block that is computed row by row, and one whose cells go through a single call together.
fn in_better_order(request: &Request, pipeline: &Pipeline, extents: [u32; 3], budget: usize) -> Option<Candidate> {
    let by_rows = Shape { extents, is_one_strip: false, threads: request.threads(THREADS) };
    let mut shapes = vec![by_rows];
    if pipeline.calls.len() == 1 && by_rows.cells() > extents[0] {
        shapes.push(Shape { is_one_strip: true, ..by_rows });
    }
    fastest(shapes.into_iter().filter_map(|shape| Candidate::new(request, pipeline, shape, budget)))
}

/// The blocks with `per_thread` cells and with `tile` along the last axis, if there is either hint.
fn hinted_extents(request: &Request, grid: &[u32]) -> Vec<[u32; 3]> {
    let cells = request.hint(Tunable::PerThread);
    let tile = request.hint(Tunable::Tile);
    let last = grid.len() - 1;
    let sections: &[[u32; 2]] = match last {
        0 => &[[1, 1]],
        1 => &[[4, 1], [1, 1], [2, 1], [8, 1], [16, 1]],
        _ => &[[4, 1], [4, 2], [4, 4], [1, 1], [1, 2]],
    };
    let with_section = |&[width, height]: &[u32; 2]| {
        let mut extents = [width, height, 1];
        extents[last] = tile.or(cells.map(|cells| cells / (width * height)))?;
        let count = extents[last].checked_mul(width * height)?;
        ((1..=MAX_CELLS).contains(&count) && cells.is_none_or(|cells| cells == count)).then_some(extents)
    };
    sections.iter().filter_map(with_section).collect()
}
