//! Scans, of a whole stream or of each line along an axis.
//!
//! A job takes a *strip* of neighbouring lines, so that it reads memory in order whatever the axis. It cuts that into
//! *pieces* that fit the cache, and scans each with a tree, in about two joins for each value. If there are strips
//! enough for the cores, one job takes all pieces of a strip in turn, and hands each one's last values on to the next.
//! Otherwise a first pass folds each piece, and a scan of those totals gives each piece a start of its own.

use super::grouping::Level;
use super::{Every, Fold, Outcome, Values, Worker, every};
use crate::cpu::code::Column;

/// The most lines side by side in a strip.
const STRIP_WIDTH: usize = 256;

/// The fewest steps of a piece, in a line that has so many.
const PIECE_STEPS: usize = 16;

/// The number of strips that is enough for the cores. It is fixed, so that results do not depend on the threads.
const ENOUGH_STRIPS: usize = 8;

/// Lines that lie in memory one *group* after the other. A group has `len` steps, each with a value of `width` lines.
#[derive(Clone, Copy)]
pub(in crate::cpu) struct Lines {
    width: usize,
    len: usize,
    groups: usize,
}

impl Lines {
    /// Those along an axis of these extents. Without an axis, all positions are one line.
    pub(in crate::cpu) fn along(extents: [usize; 3], axis: Option<usize>) -> Self {
        let Some(axis) = axis else { return Self { width: 1, len: extents.iter().product(), groups: 1 } };
        Self {
            width: extents[..axis].iter().product(),
            len: extents[axis],
            groups: extents[axis + 1..].iter().product(),
        }
    }

    fn count(self) -> usize {
        self.width * self.groups
    }

    /// These lines with another number of steps.
    fn with_len(self, len: usize) -> Self {
        Self { len, ..self }
    }

    /// A copy of `count` steps of each line.
    fn copy(self, Every { values, start, step }: Every, count: usize) -> Values {
        let copy = |list: &Vec<u32>| {
            let mut copied = Vec::with_capacity(count * self.count());
            for group in list.chunks(list.len() / self.groups) {
                let rest = &group[start * self.width..];
                if self.width == 1 {
                    copied.extend(rest.iter().step_by(step).take(count));
                } else {
                    rest.chunks(self.width).step_by(step).take(count).for_each(|row| copied.extend_from_slice(row));
                }
            }
            copied
        };
        values.iter().map(copy).collect()
    }

    /// Sets every second step from `start` on, for as many as `new` has.
    fn set_alternate(self, values: &mut Values, start: usize, new: &Values) {
        for (list, new) in values.iter_mut().zip(new) {
            for (group, new) in list.chunks_mut(self.len * self.width).zip(new.chunks(new.len() / self.groups)) {
                let rest = &mut group[start * self.width..];
                if self.width == 1 {
                    rest.iter_mut().step_by(2).zip(new).for_each(|(word, new)| *word = *new);
                } else {
                    let rows = rest.chunks_mut(self.width).step_by(2);
                    rows.zip(new.chunks(self.width)).for_each(|(row, new)| row.copy_from_slice(new));
                }
            }
        }
    }

    /// Turns each line round.
    fn reverse(self, values: &mut Values) {
        for group in values.iter_mut().flat_map(|list| list.chunks_mut(self.len * self.width)) {
            group.reverse();
            if self.width > 1 {
                group.chunks_mut(self.width).for_each(<[u32]>::reverse);
            }
        }
    }
}

/// Some steps of some lines.
#[derive(Clone, Copy)]
struct Piece {
    /// The number of its first position in storage order.
    start: usize,
    lines: Lines,
}

/// One scan of one launch.
pub(in crate::cpu) struct Scan<'a> {
    fold: Fold<'a>,
    all: Lines,
    is_reversed: bool,
    /// The size of a piece that no end cuts short. It has several groups only if it has all of each.
    full: Lines,
}

impl<'a> Scan<'a> {
    pub(in crate::cpu) fn new(fold: Fold<'a>, all: Lines, is_reversed: bool) -> Self {
        let width = all.width.div_ceil(all.width.div_ceil(STRIP_WIDTH));
        let len = (fold.job / width).max(PIECE_STEPS).min(all.len);
        let groups = if (width, len) == (all.width, all.len) { (fold.job / (width * len)).max(1) } else { 1 };
        Self { fold, all, is_reversed, full: Lines { width, len, groups } }
    }

    /// Stores the fold up to each position in `target`.
    pub(in crate::cpu) fn run(&self, target: &[Column]) -> Outcome<()> {
        let strips = self.strips_across() * self.all.groups.div_ceil(self.full.groups);
        let pieces = self.all.len.div_ceil(self.full.len);
        let jobs = if pieces == 1 || strips >= ENOUGH_STRIPS {
            self.fold.jobs(strips, |worker, strip| self.scan_strip(worker, strip, pieces, target))
        } else {
            let starts = self.starts(strips, pieces)?;
            self.fold.jobs(strips * pieces, |worker, job| {
                let (number, strip) = (job / strips, job % strips);
                let piece = self.piece(strip, number);
                let start = number.checked_sub(1).map(|last| piece.lines.copy(every(&starts[strip], last, 1), 1));
                self.scan_piece(worker, piece, start.as_ref(), target).map(drop)
            })
        };
        jobs.map(drop)
    }

    /// The number of strips that lie side by side in a group.
    fn strips_across(&self) -> usize {
        self.all.width.div_ceil(self.full.width)
    }

    /// A piece of a strip. Its `number` counts from the end at which the scan starts.
    fn piece(&self, strip: usize, number: usize) -> Piece {
        let (all, full) = (self.all, self.full);
        let line = strip % self.strips_across() * full.width;
        let group = strip / self.strips_across() * full.groups;
        let done = number * full.len;
        let lines = Lines {
            width: full.width.min(all.width - line),
            len: full.len.min(all.len - done),
            groups: full.groups.min(all.groups - group),
        };
        let step = if self.is_reversed { all.len - done - lines.len } else { done };
        Piece { start: (group * all.len + step) * all.width + line, lines }
    }

    /// The number of positions that follow each other in a piece, and where each such run starts.
    fn runs(&self, Piece { start, lines }: Piece) -> (usize, impl Iterator<Item = usize> + use<>) {
        let is_contiguous = lines.width == self.all.width;
        let (len, count) = if is_contiguous { (lines.count() * lines.len, 1) } else { (lines.width, lines.len) };
        (len, (start..).step_by(self.all.width).take(count))
    }

    /// The level of values that each stand for so many steps, from the start of `piece` on.
    fn level(&self, piece: Piece, steps: usize) -> Level {
        let step = (steps * self.all.width).cast_signed();
        let forwards = Level { start: piece.start, run: self.all.len * self.all.width, step };
        let last = piece.start + (piece.lines.len - 1) * self.all.width;
        if self.is_reversed { Level { start: last, step: -step, ..forwards } } else { forwards }
    }

    /// What the positions of a piece contribute, in the order of the scan.
    fn values(&self, worker: &mut Worker, piece: Piece) -> Outcome<Values> {
        let (len, starts) = self.runs(piece);
        let mut values = worker.empty(piece.lines.count() * piece.lines.len);
        for start in starts {
            worker.add_values(start..start + len, &mut values)?;
        }
        if self.is_reversed {
            piece.lines.reverse(&mut values);
        }
        worker.level = self.level(piece, 1);
        Ok(values)
    }

    /// By strip, the fold up to the end of each piece but the last.
    fn starts(&self, strips: usize, pieces: usize) -> Outcome<Vec<Values>> {
        let totals = self.fold.jobs(strips * (pieces - 1), |worker, job| {
            let piece = self.piece(job % strips, job / strips);
            let values = self.values(worker, piece)?;
            worker.fold_lines(&values, piece.lines)
        })?;
        self.fold.jobs(strips, |worker, strip| {
            let first = self.piece(strip, 0);
            let mut values = worker.empty(first.lines.width * (pieces - 1));
            for total in totals[strip..].iter().step_by(strips) {
                values.iter_mut().zip(total).for_each(|(list, words)| list.extend(words));
            }
            worker.level = self.level(first, self.full.len);
            worker.scan_lines(values, first.lines.with_len(pieces - 1))
        })
    }

    fn scan_strip(&self, worker: &mut Worker, strip: usize, pieces: usize, target: &[Column]) -> Outcome<()> {
        let mut start = None;
        for number in 0..pieces {
            start = Some(self.scan_piece(worker, self.piece(strip, number), start.as_ref(), target)?);
        }
        Ok(())
    }

    /// Scans a piece whose lines go on from the values `start`, and returns those with which they end.
    fn scan_piece(
        &self,
        worker: &mut Worker,
        piece: Piece,
        start: Option<&Values>,
        target: &[Column],
    ) -> Outcome<Values> {
        let (lines, mut values) = (piece.lines, self.values(worker, piece)?);
        if let Some(start) = start {
            let first = worker.join_steps(every(start, 0, 1), every(&values, 0, 1), 1, lines)?;
            lines.set_alternate(&mut values, 0, &first);
        }
        let mut values = worker.scan_lines(values, lines)?;
        let end = lines.copy(every(&values, lines.len - 1, 1), 1);
        if self.is_reversed {
            lines.reverse(&mut values);
        }
        for (&column, words) in target.iter().zip(&values) {
            let (len, starts) = self.runs(piece);
            starts.zip(words.chunks(len)).for_each(|(start, words)| self.fold.store_words(column, start, words));
        }
        Ok(end)
    }
}

impl Worker<'_> {
    /// Joins so many pairs of steps in each line.
    fn join_steps(&mut self, earlier: Every, later: Every, count: usize, lines: Lines) -> Outcome<Values> {
        if lines.count() == 1 {
            return self.join(earlier, later, count);
        }
        let [earlier, later] = [earlier, later].map(|steps| lines.copy(steps, count));
        self.join(every(&earlier, 0, 1), every(&later, 0, 1), count * lines.count())
    }

    /// The next level of the tree: each step with an even number, joined with the one after it.
    fn join_pairs(&mut self, values: &Values, lines: Lines) -> Outcome<Values> {
        self.try_groupings(values, lines.len, lines.width)?;
        self.join_steps(every(values, 0, 2), every(values, 1, 2), lines.len / 2, lines)
    }

    /// The fold of each line.
    fn fold_lines(&mut self, values: &Values, lines: Lines) -> Outcome<Values> {
        if lines.len == 1 {
            return Ok(values.clone());
        }
        let pairs = self.join_pairs(values, lines)?;
        let total = self.fold_lines(&pairs, lines.with_len(lines.len / 2))?;
        if lines.len.is_multiple_of(2) {
            return Ok(total);
        }
        self.join_steps(every(&total, 0, 1), every(values, lines.len - 1, 1), 1, lines)
    }

    /// The fold up to each step of each line.
    fn scan_lines(&mut self, mut values: Values, lines: Lines) -> Outcome<Values> {
        if lines.len > 1 {
            let pairs = self.join_pairs(&values, lines)?;
            let odd = self.scan_lines(pairs, lines.with_len(lines.len / 2))?;
            lines.set_alternate(&mut values, 1, &odd);
            if lines.len > 2 {
                let even = self.join_steps(every(&odd, 0, 1), every(&values, 2, 2), (lines.len - 1) / 2, lines)?;
                lines.set_alternate(&mut values, 2, &even);
            }
        }
        Ok(values)
    }
}
