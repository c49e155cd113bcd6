//! Reductions of blocks, of which a total is the case with one block.
//!
//! A block is some *rows*, each with a run of values. The runs are folded first, and then the rows. Blocks that lie
//! side by side are a *band*, and a job takes a *strip* of them. So it reads memory in order, and a join of two rows
//! has its lanes across the blocks. Runs that are too long for a job, and blocks that are too tall, take a pass over
//! their pieces first.

use std::ops::Range;

use cgis_native::Subtrees;

use super::arena::{Place, Size};
use super::tree::{CHUNK_LEVELS, Lines};
use super::worker::{Source, Target, Worker};
use super::{CHUNK_WORDS, Fold, Outcome, Partition, power_of_two_within, strip_width};

/// The fewest rows in a piece of a tall block, so that the next pass has much less to do.
const PIECE_ROWS: usize = 16;

/// How values are divided into blocks.
#[derive(Clone, Copy)]
pub(super) struct Blocks {
    /// The values in one row of a block.
    run: usize,
    /// The blocks of a band.
    across: usize,
    /// The rows of a block.
    rows: usize,
    bands: usize,
    /// How many rows of a block follow each other in memory. It is less than `rows` if the block has several layers.
    height: usize,
    /// The bands that share their layers.
    down: usize,
}

/// Some rows of some blocks. It has several bands only if it has all of each.
struct Piece {
    bands: Range<usize>,
    rows: Range<usize>,
    strip: Range<usize>,
}

impl Blocks {
    /// Blocks of these sizes, which divide the extents. Axes are merged, to make runs and bands as long as they can be.
    pub(super) fn new(extents: [usize; 3], block: [usize; 3]) -> Self {
        let [run, height, depth] = block;
        let [across, down, deep] = [0, 1, 2].map(|axis| extents[axis] / block[axis]);
        if across == 1 && down == 1 {
            Self::flat(run * height * depth, deep, 1, 1)
        } else if across == 1 || height == 1 {
            Self::flat(run * height, across * down, depth, deep)
        } else if down == 1 || depth == 1 {
            Self::flat(run, across, height * depth, down * deep)
        } else {
            Self { run, across, rows: height * depth, bands: down * deep, height, down }
        }
    }

    /// Blocks whose rows all follow each other.
    fn flat(run: usize, across: usize, rows: usize, bands: usize) -> Self {
        let (across, bands) = if rows == 1 { (across * bands, 1) } else { (across, bands) };
        Self { run, across, rows, bands, height: rows, down: 1 }
    }

    /// Its lowest subtrees, which lie in the runs, or else in the rows of blocks that are one value wide.
    pub(super) fn subtrees(self) -> Subtrees {
        match (self.run, self.down) {
            (1, 1) => Subtrees { step: self.across as u32, levels: self.rows.ilog2() },
            (..=CHUNK_WORDS, _) => Subtrees { step: 1, levels: self.run.trailing_zeros() },
            _ => Subtrees { step: 1, levels: CHUNK_LEVELS },
        }
    }

    /// The number of runs.
    fn runs(self) -> usize {
        self.across * self.rows * self.bands
    }

    /// The number of the first run in one row of a band.
    fn first_run(self, band: usize, row: usize) -> usize {
        if self.down == 1 {
            return (band * self.rows + row) * self.across;
        }
        let layer = band / self.down * (self.rows / self.height) + row / self.height;
        ((layer * self.down + band % self.down) * self.height + row % self.height) * self.across
    }

    /// Stores the fold of each block.
    pub(super) fn fold(self, fold: &Fold, source: Source, target: Target) -> Outcome<()> {
        let partition = fold.partition(self.runs() * self.run, fold.cycles(source));
        let longest = partition.job.min(fold.chunk << CHUNK_LEVELS);
        if self.run > longest {
            self.fold_long_runs(fold, partition.threads, power_of_two_within(longest), source, target)
        } else {
            self.fold_strips(fold, partition, source, target)
        }
    }

    /// Folds each `piece` values of each run, and then the blocks of what that leaves.
    fn fold_long_runs(self, fold: &Fold, threads: usize, piece: usize, source: Source, target: Target) -> Outcome<()> {
        let pieces = self.run.div_ceil(piece);
        let totals = fold.list(self.runs() * pieces);
        fold.jobs(threads, Size { room: fold.chunk, levels: 0 }, self.runs() * pieces, |worker, job| {
            let (run, done) = (job / pieces, job % pieces * piece);
            let total = worker.arena.at(Place::Latest);
            worker.fold_runs(source, run * self.run + done, Lines::runs(1, piece.min(self.run - done)), total)?;
            worker.store(Target::List(&totals), job..job + 1, total);
            Ok(())
        })?;
        Self { run: pieces, ..self }.fold(fold, Source::List(&totals), target)
    }

    /// The size of a piece that no end cuts short, as lines with a step for each row.
    fn full_piece(self, fold: &Fold, job: usize) -> Lines {
        // A chunk holds two rows of a strip, or three where other groupings are tried on them.
        let widest = fold.chunk / if fold.compiled.grouping.is_some() { 3 } else { 2 };
        let runs = job / self.run;
        let width = strip_width(self.across, (runs / self.rows.min(PIECE_ROWS)).clamp(1, widest));
        let fitting = (runs / width).max(PIECE_ROWS);
        let len = if self.rows <= fitting { self.rows } else { power_of_two_within(fitting) };
        let is_whole = width == self.across && len == self.rows;
        Lines { width, len, groups: if is_whole { (runs.min(fold.chunk) / (width * len)).max(1) } else { 1 } }
    }

    /// Folds blocks whose runs each fit a job.
    fn fold_strips(self, fold: &Fold, partition: Partition, source: Source, target: Target) -> Outcome<()> {
        let full = self.full_piece(fold, partition.job);
        let (strips, pieces) = (self.across.div_ceil(full.width), self.rows.div_ceil(full.len));
        let totals = (pieces > 1).then(|| fold.list(self.bands * pieces * self.across));
        let size = Size { room: fold.chunk.min(self.runs() * self.run), levels: full.len.ilog2() as usize + 1 };
        let jobs = strips * pieces * self.bands.div_ceil(full.groups);
        fold.jobs(partition.threads, size, jobs, |worker, job| {
            let part = |number: usize, len: usize, all: usize| number * len..all.min((number + 1) * len);
            let number = job / strips % pieces;
            let piece = Piece {
                bands: part(job / strips / pieces, full.groups, self.bands),
                rows: part(number, full.len, self.rows),
                strip: part(job % strips, full.width, self.across),
            };
            let results = worker.arena.at(Place::Latest);
            self.fold_piece(worker, source, &piece, None, results)?;
            let first = (piece.bands.start * pieces + number) * self.across + piece.strip.start;
            let numbers = first..first + piece.bands.len() * piece.strip.len();
            worker.store(totals.as_ref().map_or(target, Target::List), numbers, results);
            Ok(())
        })?;
        let Some(totals) = totals else { return Ok(()) };
        Self::flat(1, self.across, pieces, self.bands).fold(fold, Source::List(&totals), target)
    }

    /// Leaves at `to` the fold of each block's part of a piece. The fold of the rows just before it may be at `before`.
    fn fold_piece(
        self,
        worker: &mut Worker,
        source: Source,
        piece: &Piece,
        before: Option<usize>,
        to: usize,
    ) -> Outcome<()> {
        let lines = Lines { width: piece.strip.len(), len: piece.rows.len(), groups: piece.bands.len() };
        if lines.len == 1 {
            return self.fold_along_x(worker, source, piece, to);
        }
        if self.run == 1 && lines.groups == 1 && worker.joins_rows(source, lines) {
            return worker.load_joined_rows(
                self.first_run(piece.bands.start, piece.rows.start) + piece.strip.start,
                lines,
                to,
            );
        }
        if lines.size() <= worker.fold.chunk {
            let rows = worker.arena.at(Place::Rows);
            self.fold_along_x(worker, source, piece, rows)?;
            if self.run == 2 && self.rows == 2 {
                // No level of such a block has three values, so those of neighbouring blocks stand in.
                worker.try_groupings(rows, Lines::runs(1, lines.size()))?;
            }
            return worker.reduce(rows, lines, to);
        }
        let level = (lines.len - 1).ilog2() as usize;
        let middle = piece.rows.start + (1 << level);
        let part = |rows| Piece { rows, bands: piece.bands.clone(), strip: piece.strip.clone() };
        let earlier = worker.arena.level(level);
        let later = worker.arena.at(Place::Latest);
        self.fold_piece(worker, source, &part(piece.rows.start..middle), before, earlier)?;
        self.fold_piece(worker, source, &part(middle..piece.rows.end), Some(earlier), later)?;
        if let Some(before) = before {
            worker.try_triples(lines.width, |line| [before + line, earlier + line, later + line])?;
        }
        worker.join_lists(earlier, later, to, lines.width)
    }

    /// Leaves at `to` the fold of each run of a piece, row by row.
    fn fold_along_x(self, worker: &mut Worker, source: Source, piece: &Piece, mut to: usize) -> Outcome<()> {
        let width = piece.strip.len();
        let mut fold_rows = |band: usize, row: usize, rows: usize| {
            let first = (self.first_run(band, row) + piece.strip.start) * self.run;
            worker.fold_runs(source, first, Lines::runs(rows * width, self.run), to)?;
            to += rows * width;
            Ok(())
        };
        if width == self.across && self.down == 1 {
            return fold_rows(piece.bands.start, piece.rows.start, piece.bands.len() * piece.rows.len());
        }
        for band in piece.bands.clone() {
            let mut row = piece.rows.start;
            while row < piece.rows.end {
                let together = if width == self.across { self.height - row % self.height } else { 1 };
                fold_rows(band, row, together.min(piece.rows.end - row))?;
                row += together;
            }
        }
        Ok(())
    }
}
