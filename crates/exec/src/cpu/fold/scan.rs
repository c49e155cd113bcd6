//! Scans, of a whole stream or of each line along an axis.
//!
//! A job takes a *strip* of neighbouring lines, so that it reads memory in order whatever the axis. It cuts that into
//! *pieces* that fit the cache, and scans each with a [tree](Worker::scan). If there are strips enough for the
//! cores, one job takes all pieces of a strip in turn, and carries each one's last values on to the next. Otherwise a
//! first pass folds each piece, and a scan of those totals gives each piece a carry of its own.
//!
//! Rounding depends on that choice, and on the steps of a piece. So only the width of a strip may follow the threads.

use std::ops::Range;

use super::arena::{Place, Size, strided};
use super::tree::{Lines, WIDE};
use super::worker::{Source, Target, Worker};
use super::{Fold, Outcome, VECTOR, power_of_two_within, strip_width};
use crate::cpu::memory::LINE_WORDS;
use crate::cpu::tile::LANES;

/// The most lines side by side in a strip, unless there are strips to spare.
const STRIP_WIDTH: usize = 256;

/// The fewest steps of a piece, in a line that has so many.
const PIECE_STEPS: usize = 16;

/// The number of strips that is enough for the cores.
const ENOUGH_STRIPS: usize = 8;

/// The chunks in a piece of a wide strip, which is scanned where it lies.
const WIDE_CHUNKS: usize = 4;

/// The most instructions for a value that still counts as cheap. Dearer values make smaller pieces.
const CHEAP: u64 = 256;

/// The cycles that a scan takes beyond a reduction, for each word of `VECTOR` values.
const WORD_CYCLES: u64 = VECTOR / 2;

/// From which end of its lines a scan starts.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Direction {
    Forward,
    Backward,
}

/// Some steps of some lines.
#[derive(Clone, Copy)]
struct Piece {
    /// The number of its first value in storage order.
    start: usize,
    lines: Lines,
    /// The number of its first group.
    group: usize,
    /// That of its first line within the group.
    line: usize,
}

/// One scan of the positions, or of the totals of their pieces.
pub(super) struct Scan<'a> {
    fold: &'a Fold<'a>,
    source: Source<'a>,
    all: Lines,
    direction: Direction,
    /// The size of a piece that no end cuts short. It has several groups only if it has all of each.
    full: Lines,
    /// Whether one job takes all pieces of a strip.
    has_enough_strips: bool,
    threads: usize,
}

impl<'a> Scan<'a> {
    pub(super) fn new(fold: &'a Fold<'a>, source: Source<'a>, all: Lines, direction: Direction) -> Self {
        let cycles = fold.cycles(source).map(|cycles| cycles.saturating_add(WORD_CYCLES * fold.words() as u64));
        let partition = fold.partition(all.size(), cycles);
        let room = match fold.instructions {
            Some(..=CHEAP) if all.width >= WIDE => WIDE_CHUNKS * fold.chunk,
            Some(..=CHEAP) => fold.chunk,
            _ => LANES,
        };
        let has_enough_strips = all.width.div_ceil(STRIP_WIDTH) * all.groups >= ENOUGH_STRIPS;
        let (width, len) = if has_enough_strips && all.width > STRIP_WIDTH {
            let widest = (partition.job / all.len).min(room / PIECE_STEPS).max(STRIP_WIDTH);
            (strip_width(all.width, widest), PIECE_STEPS.min(all.len))
        } else {
            let width = strip_width(all.width, STRIP_WIDTH);
            let fitting = (room / width).max(PIECE_STEPS);
            (width, if all.len <= fitting { all.len } else { power_of_two_within(fitting) })
        };
        let is_whole = width == all.width && len == all.len;
        let groups = if is_whole { (room.min(fold.chunk) / (width * len)).clamp(1, all.groups) } else { 1 };
        let full = Lines { width, len, groups };
        Self { fold, source, all, direction, full, has_enough_strips, threads: partition.threads }
    }

    /// Stores the fold up to each value.
    pub(super) fn run(&self, target: Target) -> Outcome<()> {
        let strips = self.strips_across() * self.all.groups.div_ceil(self.full.groups);
        let pieces = self.all.len.div_ceil(self.full.len);
        if pieces > 1 && !self.has_enough_strips {
            return self.run_in_two_passes(strips, pieces, target);
        }
        self.jobs(strips, |worker, strip| {
            (0..pieces).try_for_each(|number| self.scan_piece(worker, self.piece(strip, number), number > 0, target))
        })
    }

    fn run_in_two_passes(&self, strips: usize, pieces: usize, target: Target) -> Outcome<()> {
        // A step for each piece but the last, in the order of the scan.
        let lines = Lines { len: pieces - 1, ..self.all };
        let step = |piece: Piece, number: usize| {
            let first = (piece.group * lines.len + number) * lines.width + piece.line;
            first..first + piece.lines.width
        };
        let totals = self.fold.list(lines.size());
        self.jobs(strips * lines.len, |worker, job| {
            let number = job / strips;
            let piece = self.piece(job % strips, job / strips);
            let [loaded, total] = [Place::Loaded, Place::Latest].map(|place| worker.arena.at(place));
            self.load(worker, piece, loaded)?;
            self.turn(worker, loaded, piece.lines);
            worker.reduce(loaded, piece.lines, total)?;
            worker.store(Target::List(&totals), step(piece, number), total);
            Ok(())
        })?;
        Scan::new(self.fold, Source::List(&totals), lines, Direction::Forward).run(Target::List(&totals))?;
        self.jobs(strips * pieces, |worker, job| {
            let number = job / strips;
            let piece = self.piece(job % strips, job / strips);
            if number > 0 {
                worker.load(Source::List(&totals), step(piece, number - 1), worker.arena.at(Place::Latest))?;
            }
            self.scan_piece(worker, piece, number > 0, target)
        })
    }

    fn jobs(&self, count: usize, job: impl Fn(&mut Worker, usize) -> Outcome<()> + Sync) -> Outcome<()> {
        let size = Size { room: self.full.size(), levels: self.full.len.ilog2() as usize + 1 };
        self.fold.jobs(self.threads, size, count, job)
    }

    /// The number of strips that lie side by side in a group.
    fn strips_across(&self) -> usize {
        self.all.width.div_ceil(self.full.width)
    }

    /// A piece of a strip. Its `number` counts from the end at which the scan starts.
    fn piece(&self, strip: usize, number: usize) -> Piece {
        let all = self.all;
        let full = self.full;
        let line = strip % self.strips_across() * full.width;
        let group = strip / self.strips_across() * full.groups;
        let done = number * full.len;
        let lines = Lines {
            width: full.width.min(all.width - line),
            len: full.len.min(all.len - done),
            groups: full.groups.min(all.groups - group),
        };
        let step = if self.direction == Direction::Backward { all.len - done - lines.len } else { done };
        Piece { start: (group * all.len + step) * all.width + line, lines, group, line }
    }

    /// The ranges of values that make up a piece, each with its offset in a list at `at`.
    fn ranges(&self, Piece { start, lines, .. }: Piece, at: usize) -> impl Iterator<Item = (Range<usize>, usize)> {
        let (len, count) = if lines.width == self.all.width { (lines.size(), 1) } else { (lines.width, lines.len) };
        (0..count).map(move |index| {
            let first = start + index * self.all.width;
            (first..first + len, at + index * len)
        })
    }

    fn load(&self, worker: &mut Worker, piece: Piece, to: usize) -> Outcome<()> {
        self.ranges(piece, to).try_for_each(|(numbers, to)| worker.load(self.source, numbers, to))
    }

    /// Changes one group from storage order to the order of the scan, or back.
    fn turn(&self, worker: &mut Worker, at: usize, lines: Lines) {
        if self.direction == Direction::Backward {
            worker.arena.reverse(at, lines.width, lines.len);
        }
    }

    /// Scans a piece. Its carry, if it has one, is in the place of the latest values, and is replaced by the next.
    fn scan_piece(&self, worker: &mut Worker, piece: Piece, has_carry: bool, target: Target) -> Outcome<()> {
        let lines = piece.lines;
        let loaded = worker.arena.at(Place::Loaded);
        self.load(worker, piece, loaded)?;
        if lines.has_small_groups() {
            self.scan_side_by_side(worker, loaded, lines)?;
        } else {
            for group in 0..lines.groups {
                self.scan_group(worker, loaded + group * lines.group_size(), lines, has_carry)?;
            }
        }
        self.ranges(piece, loaded).for_each(|(numbers, from)| worker.store(target, numbers, from));
        Ok(())
    }

    /// Scans small groups, which are transposed into one wide group for that.
    fn scan_side_by_side(&self, worker: &mut Worker, at: usize, lines: Lines) -> Outcome<()> {
        let gathered = worker.arena.at(Place::Gathered);
        worker.arena.transpose(at, gathered, [lines.groups, lines.len], lines.width);
        let wide = Lines { width: lines.count(), len: lines.len, groups: 1 };
        self.turn(worker, gathered, wide);
        worker.scan(gathered, wide.width, wide.len, None)?;
        self.turn(worker, gathered, wide);
        worker.arena.transpose(gathered, at, [lines.len, lines.groups], lines.width);
        Ok(())
    }

    fn scan_group(&self, worker: &mut Worker, at: usize, lines: Lines, has_carry: bool) -> Outcome<()> {
        let Lines { width, len, .. } = lines;
        let latest = worker.arena.at(Place::Latest);
        let carry = has_carry.then_some(latest);
        self.turn(worker, at, lines);
        if lines.is_thin() {
            let runs = worker.arena.at(Place::Gathered);
            worker.arena.transpose(at, runs, [len, width], 1);
            for line in 0..width {
                worker.scan(runs + line * len, 1, len, carry.map(|carry| carry + line))?;
            }
            worker.arena.transpose(runs, at, [width, len], 1);
        } else {
            worker.scan(at, width, len, carry)?;
        }
        if len < self.all.len {
            worker.arena.copy(at + (len - 1) * width, latest, width);
        }
        self.turn(worker, at, lines);
        Ok(())
    }
}

/// The most steps for which a call each costs less than the copies that would save calls.
const FEW_STEPS: usize = 4;

/// The steps of lines that lie side by side.
#[derive(Clone, Copy)]
struct Steps {
    first: usize,
    /// From one step to the next.
    stride: usize,
    width: usize,
    len: usize,
}

impl Steps {
    fn at(self, step: usize) -> usize {
        self.first + step * self.stride
    }
}

impl Worker<'_> {
    /// Replaces each of `len` steps of `width` values at `at` by the fold up to it, which starts with the step at
    /// `carry`.
    ///
    /// The tree is Brent and Kung's, with two joins for each value. Steps are joined in pairs, and a scan of the pairs
    /// gives the result for the second step of each. One more join then gives that for the first. The values from
    /// which the lines go on, their *carry*, come in last, so that a piece adds only one rounding to a long sum.
    fn scan(&mut self, at: usize, width: usize, len: usize, carry: Option<usize>) -> Outcome<()> {
        if width >= WIDE || len <= FEW_STEPS {
            return self.scan_in_place(Steps { first: at, stride: width, width, len }, carry);
        }
        self.try_groupings(at, Lines { width, len, groups: 1 })?;
        // The pairs have room for the carry in front of them, so that one call joins each even step with its past.
        let pairs = self.arena.level(len.ilog2() as usize) + width.next_multiple_of(LINE_WORDS);
        self.join_steps(at, width, len / 2, pairs)?;
        self.scan(pairs, width, len / 2, carry)?;

        let even = self.arena.at(Place::Even);
        let count = len.div_ceil(2);
        self.arena.copy_rows(strided(at, 2 * width), strided(even, width), width, count);
        if let Some(carry) = carry {
            self.arena.copy(carry, pairs - width, width);
            self.join_lists(pairs - width, even, even, count * width)?;
        } else {
            self.join_lists(pairs, even + width, even + width, (count - 1) * width)?;
        }
        self.arena.interleave(even, pairs, at, width, len);
        Ok(())
    }

    /// The same tree with a call for each join of two steps, and no copies.
    fn scan_in_place(&mut self, steps: Steps, carry: Option<usize>) -> Outcome<()> {
        let Steps { stride, width, len, .. } = steps;
        self.try_triples(len.saturating_sub(2) * width, |index| {
            [0, 1, 2].map(|step| steps.at(index / width + step) + index % width)
        })?;
        if len > 1 {
            self.join_to_previous(steps, 1)?;
            self.scan_in_place(Steps { first: steps.at(1), stride: 2 * stride, width, len: len / 2 }, carry)?;
        }
        if let Some(carry) = carry {
            self.join_lists(carry, steps.first, steps.first, width)?;
        }
        self.join_to_previous(steps, 2)
    }

    /// Replaces every second step from `first` on by its join with the step before it.
    fn join_to_previous(&mut self, steps: Steps, first: usize) -> Outcome<()> {
        (first..steps.len)
            .step_by(2)
            .try_for_each(|step| self.join_lists(steps.at(step - 1), steps.at(step), steps.at(step), steps.width))
    }
}
