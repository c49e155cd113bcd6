//! The memory in which one thread folds, and the ways to move values about in it.
//!
//! It has one row for each word of a value, and an offset names the same value in all of them. The rows are divided
//! into *places* of equal size, one for each use. Rows and places start on a cache line.

use std::cell::Cell;

use cgis_native::{Rows, SPARE_WORDS};

use super::shuffles;
use crate::cpu::memory::LINE_WORDS;

/// Lies between places, so that their starts fall into different sets of the cache.
const GAP: usize = 5 * LINE_WORDS;

/// The most words that a thread keeps for its next launch.
const KEPT_WORDS: usize = 1 << 20;

thread_local! {
    /// The words of this thread's last arena, which spare the next one an allocation and the clearing.
    static KEPT: Cell<Vec<u32>> = const { Cell::new(Vec::new()) };
}

/// What a place is used for.
#[derive(Clone, Copy)]
pub(super) enum Place {
    /// Values as they come from their source.
    Loaded,
    /// What the first levels of several chunks have left, or lines that have been transposed.
    Gathered,
    /// The first, third and so on of some steps.
    Even,
    /// The second, fourth and so on.
    Odd,
    /// Lines without their last steps, or short runs side by side.
    Trimmed,
    /// The fold of the steps that were trimmed off.
    Ends,
    /// Rows of blocks, when each has been folded along x.
    Rows,
    /// The result of the last subtree, or the values from which a scan goes on.
    Latest,
}

const PLACES: usize = Place::Latest as usize + 1;

/// What an arena must hold.
#[derive(Clone, Copy)]
pub(super) struct Size {
    /// The values in each place.
    pub(super) room: usize,
    /// The places for the levels of a tree.
    pub(super) levels: usize,
}

/// Rows of values that start `stride` apart.
#[derive(Clone, Copy)]
pub(super) struct Strided {
    pub(super) start: usize,
    pub(super) stride: usize,
}

pub(super) fn strided(start: usize, stride: usize) -> Strided {
    Strided { start, stride }
}

/// One thread's lists of values. What they hold at first is arbitrary.
pub(super) struct Arena {
    memory: Vec<u32>,
    /// The first word that starts a cache line.
    aligned: usize,
    /// Those of one value.
    words: usize,
    /// From one place to the next.
    spacing: usize,
    /// From one row to the next.
    pitch: usize,
}

impl Arena {
    /// An arena for values of so many words.
    pub(super) fn new(words: usize, size: Size) -> Self {
        let spacing = size.room.next_multiple_of(LINE_WORDS) + GAP;
        // An odd number of cache lines keeps the rows apart in the cache.
        let pitch = (spacing * (PLACES + size.levels)) | LINE_WORDS;
        let needed = LINE_WORDS + words * pitch + SPARE_WORDS;
        let mut memory = KEPT.take();
        if memory.len() < needed {
            memory = vec![0; needed];
        }
        let aligned = memory.as_ptr().align_offset(LINE_WORDS * size_of::<u32>()).min(LINE_WORDS);
        Self { memory, aligned, words, spacing, pitch }
    }

    /// The offset of a place.
    pub(super) fn at(&self, place: Place) -> usize {
        place as usize * self.spacing
    }

    /// The offset of the place for one level of a tree.
    pub(super) fn level(&self, level: usize) -> usize {
        (PLACES + level) * self.spacing
    }

    /// All rows, and the spare words after them.
    pub(super) fn rows(&mut self) -> Rows<'_> {
        Rows { words: &mut self.memory[self.aligned..], pitch: self.pitch }
    }

    /// The row for one word of the values.
    pub(super) fn row(&mut self, word: usize) -> &mut [u32] {
        &mut self.memory[self.aligned + word * self.pitch..][..self.pitch]
    }

    /// Copies so many values.
    pub(super) fn copy(&mut self, from: usize, to: usize, count: usize) {
        if from != to {
            (0..self.words).for_each(|word| self.row(word).copy_within(from..from + count, to));
        }
    }

    /// Copies `count` rows of `width` values to another place.
    pub(super) fn copy_rows(&mut self, from: Strided, to: Strided, width: usize, count: usize) {
        let span = |rows: Strided| rows.start..rows.start + (count - 1) * rows.stride + width;
        for word in 0..self.words {
            let [old, new] = self.row(word).get_disjoint_mut([span(from), span(to)]).expect("places do not overlap");
            shuffles::copy_rows(old, from.stride, new, to.stride, width);
        }
    }

    /// Fills `len` rows of `width` values at `to` from two other places in turn.
    pub(super) fn interleave(&mut self, even: usize, odd: usize, to: usize, width: usize, len: usize) {
        if width > 1 {
            self.copy_rows(strided(even, width), strided(to, 2 * width), width, len.div_ceil(2));
            return self.copy_rows(strided(odd, width), strided(to + width, 2 * width), width, len / 2);
        }
        for word in 0..self.words {
            let spans = [even..even + len.div_ceil(2), odd..odd + len / 2, to..to + len];
            let [even, odd, to] = self.row(word).get_disjoint_mut(spans).expect("places do not overlap");
            shuffles::interleave(even, odd, to);
        }
    }

    /// Copies a matrix whose entries are `width` values each to another place, with its columns as rows.
    pub(super) fn transpose(&mut self, from: usize, to: usize, [rows, columns]: [usize; 2], width: usize) {
        if width > 1 {
            // The rows or the columns are copied one by one, whichever are fewer.
            let (row_size, column_size) = (columns * width, rows * width);
            for index in 0..rows.min(columns) {
                let (from, to) = if columns <= rows {
                    (strided(from + index * width, row_size), strided(to + index * column_size, width))
                } else {
                    (strided(from + index * row_size, width), strided(to + index * width, column_size))
                };
                self.copy_rows(from, to, width, rows.max(columns));
            }
            return;
        }
        for word in 0..self.words {
            let spans = [from, to].map(|start| start..start + rows * columns);
            let [from, to] = self.row(word).get_disjoint_mut(spans).expect("places do not overlap");
            shuffles::transpose(from, to, rows, columns);
        }
    }

    /// Turns the order of `len` rows of `width` values round.
    pub(super) fn reverse(&mut self, at: usize, width: usize, len: usize) {
        (0..self.words).for_each(|word| shuffles::reverse(&mut self.row(word)[at..][..width * len], width));
    }
}

impl Drop for Arena {
    fn drop(&mut self) {
        if self.memory.len() <= KEPT_WORDS {
            KEPT.set(std::mem::take(&mut self.memory));
        }
    }
}
