//! One thread of a pass: where its values come from, how it joins them, and where they go.

use std::ops::Range;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;

use super::arena::{Arena, Size};
use super::grouping::Trial;
use super::machines::{Join, Machines};
use super::{Fold, Outcome};
use crate::cpu::code::Column;
use crate::cpu::machine::store;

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

    fn evaluate(&mut self, mut positions: Range<usize>, mut to: usize) -> Outcome<()> {
        if let Some(trial) = &self.trial {
            trial.note_positions(&mut self.arena, positions.clone(), to);
        }
        while !positions.is_empty() {
            if self.unpolled >= self.poll_interval {
                self.unpolled = 0;
                self.fold.shared.poll()?;
            }
            let count = positions.len().min(self.poll_interval);
            let pitch = self.arena.pitch;
            self.machines.evaluate(self.arena.all(), pitch, positions.start..positions.start + count, to)?;
            self.unpolled += count;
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
        let pitch = self.arena.pitch;
        self.machines.join(self.arena.all(), pitch, join)
    }
}
