//! One thread of a pass: where its values come from, how it joins them, and where they go.

use std::ops::Range;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;

use cgis_native::Rows;

use super::arena::{Arena, Size};
use super::grouping::Trial;
use super::machines::{Join, Machines, Shape};
use super::tree::Lines;
use super::{Fold, Outcome};
use crate::cpu::code::Column;
use crate::cpu::machine::store;
use crate::cpu::native::Thread;

/// Values that the threads of one pass leave for the next, as one row for each word.
pub(super) struct List {
    cells: Vec<AtomicU32>,
    len: usize,
}

impl List {
    pub(super) fn new(words: usize, len: usize) -> Self {
        Self { cells: std::iter::repeat_with(AtomicU32::default).take(words * len).collect(), len }
    }

    /// All rows, one after the other.
    pub(super) fn into_words(self) -> Vec<u32> {
        self.cells.into_iter().map(AtomicU32::into_inner).collect()
    }

    fn rows(&self) -> impl Iterator<Item = &[AtomicU32]> {
        self.cells.chunks(self.len)
    }
}

/// What a pass folds.
#[derive(Clone, Copy)]
pub(super) enum Source<'a> {
    /// What the positions of the launch contribute.
    Positions,
    List(&'a List),
}

/// Where the results of a pass go.
#[derive(Clone, Copy)]
pub(super) enum Target<'a> {
    /// To a stream, with a column for each word.
    Columns(&'a [Column]),
    List(&'a List),
}

/// One thread's machines and memory.
pub(super) struct Worker<'a> {
    pub(super) fold: &'a Fold<'a>,
    pub(super) arena: Arena,
    machines: Machines<'a>,
    producer: Option<Thread<'a>>,
    /// In a checked run, what tries other groupings.
    pub(super) trial: Option<Trial<'a>>,
    /// The positions that it has evaluated since it looked at the clock.
    unpolled: usize,
    poll_interval: usize,
}

impl<'a> Worker<'a> {
    pub(super) fn new(fold: &'a Fold<'a>, size: Size) -> Self {
        Self {
            fold,
            arena: Arena::new(fold.words(), size),
            machines: Machines::new(fold.compiled, fold.shared, fold.order),
            producer: fold.producer.map(|code| Thread::new(code, fold.shared, fold.order.launch_extents())),
            trial: Trial::new(fold),
            unpolled: 0,
            poll_interval: fold.poll_interval(),
        }
    }

    /// Puts the values with these numbers into the arena, from `to` on.
    pub(super) fn load(&mut self, source: Source, numbers: Range<usize>, to: usize) -> Outcome<()> {
        let Source::List(list) = source else { return self.evaluate(numbers, to) };
        for (word, cells) in list.rows().enumerate() {
            for (value, cell) in self.arena.row(word)[to..].iter_mut().zip(&cells[numbers.clone()]) {
                *value = cell.load(Relaxed);
            }
        }
        Ok(())
    }

    /// Loads `runs` from the number `first` on, and climbs at most so many levels on the way. It returns how many.
    pub(super) fn load_subtrees(
        &mut self,
        source: Source,
        first: usize,
        runs: Lines,
        most: u32,
        to: usize,
    ) -> Outcome<u32> {
        let is_usable = |it: &Shape| it.step == 1 && it.levels <= most.min(runs.len.trailing_zeros());
        let (Source::Positions, Some(shape)) = (source, self.machines.subtrees().filter(is_usable)) else {
            return self.load(source, first..first + runs.size(), to).map(|()| 0);
        };
        // What is left after the last whole group climbs in the arena.
        let rest = runs.size() % (shape.lanes << shape.levels);
        let whole = runs.size() - rest;
        let end = to + ((runs.size() - rest) >> shape.levels);
        self.evaluate_subtrees(first..first + whole, whole, to)?;
        self.evaluate(first + whole..first + whole + rest, end)?;
        (1..=shape.levels).try_for_each(|level| self.join_neighbours(end, end, rest >> level))?;
        Ok(shape.levels)
    }

    /// Whether the code can fold these steps of whole rows as it evaluates them.
    pub(super) fn joins_rows(&self, source: Source, lines: Lines) -> bool {
        let fits = |it: Shape| it.step > 1 && lines.len == 1 << it.levels && lines.width >= it.lanes;
        matches!(source, Source::Positions) && self.machines.subtrees().is_some_and(fits)
    }

    /// Does that for lines whose first step starts at the number `first`.
    pub(super) fn load_joined_rows(&mut self, first: usize, lines: Lines, to: usize) -> Outcome<()> {
        let lanes = self.machines.subtrees().expect("the code joins rows").lanes;
        self.evaluate_subtrees(first..first + lines.width / lanes * lanes, lines.size(), to)?;
        if lines.width.is_multiple_of(lanes) {
            return Ok(());
        }
        // The last vector overlaps the one before it.
        let last = lines.width - lanes;
        self.evaluate_subtrees(first + last..first + lines.width, 0, to + last)
    }

    /// Runs the code for subtrees, which evaluates so many values in all.
    fn evaluate_subtrees(&mut self, positions: Range<usize>, values: usize, to: usize) -> Outcome<()> {
        self.prepare(positions.clone(), values)?;
        self.machines.evaluate_subtrees(&mut self.arena.rows(), positions, to)
    }

    /// Gets ready to evaluate so many values at some positions: it looks at the clock if it is time to, and runs the
    /// producer.
    fn prepare(&mut self, positions: Range<usize>, values: usize) -> Outcome<()> {
        if self.unpolled >= self.poll_interval {
            self.unpolled = 0;
            self.fold.shared.poll()?;
        }
        self.unpolled += values;
        self.producer
            .as_mut()
            .map_or(Ok(()), |producer| producer.run(positions, &mut Rows { words: &mut [], pitch: 0 }, 0))
    }

    fn evaluate(&mut self, mut positions: Range<usize>, mut to: usize) -> Outcome<()> {
        if let Some(trial) = &self.trial {
            trial.note_positions(&mut self.arena, positions.clone(), to);
        }
        while !positions.is_empty() {
            let count = positions.len().min(self.poll_interval);
            self.prepare(positions.start..positions.start + count, count)?;
            self.machines.evaluate(&mut self.arena.rows(), positions.start..positions.start + count, to)?;
            positions.start += count;
            to += count;
        }
        Ok(())
    }

    /// Stores the values from `from` on as those with these numbers.
    pub(super) fn store(&mut self, target: Target, numbers: Range<usize>, from: usize) {
        match target {
            Target::Columns(columns) => {
                for (word, &column) in columns.iter().enumerate() {
                    let values = &self.arena.row(word)[from..][..numbers.len()];
                    store(&self.fold.shared.memory, column, numbers.start, values);
                }
            }
            Target::List(list) => {
                for (word, cells) in list.rows().enumerate() {
                    for (&value, cell) in self.arena.row(word)[from..].iter().zip(&cells[numbers.clone()]) {
                        cell.store(value, Relaxed);
                    }
                }
            }
        }
    }

    /// Joins two lists of so many values, each value with its counterpart.
    pub(super) fn join_lists(&mut self, earlier: usize, later: usize, to: usize, count: usize) -> Outcome<()> {
        self.join(Join { earlier, later, step: 1, to, count })
    }

    /// Joins so many pairs of neighbours.
    pub(super) fn join_neighbours(&mut self, from: usize, to: usize, count: usize) -> Outcome<()> {
        self.join(Join { earlier: from, later: from + 1, step: 2, to, count })
    }

    fn join(&mut self, join: Join) -> Outcome<()> {
        if join.count == 0 {
            return Ok(());
        }
        if let Some(trial) = &self.trial {
            trial.note_join(&mut self.arena, join);
        }
        self.machines.join(&mut self.arena.rows(), join)
    }
}
