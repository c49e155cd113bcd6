//! Tries a fold's operation in both groupings, on some neighbours at each level of its tree.
//!
//! Rounding errors of a single join are tiny beside its operands, however much the whole fold cancels. So this needs
//! only a small tolerance, where two whole results could differ by any factor.

use std::ops::Range;

use cgis_ir::Base;
use cgis_native::{Rows, SPARE_WORDS};

use super::arena::Arena;
use super::machines::{Combiner, Join};
use super::tree::Lines;
use super::worker::Worker;
use super::{Fold, Outcome};
use crate::cpu::kernel::{Grouping, Word};
use crate::cpu::tally::{Observed, Tally, approximate};

/// The most triples that are tried at one level of one chunk.
const TRIPLES: usize = 16;

/// The difference that counts as rounding, as a share of the greatest floating number among the operands and results.
const TOLERANCE: f64 = 1e-4;

// The offsets of a trial's lists: the triples, their first joins, and the results of the two groupings.
const A: usize = 0;
const B: usize = A + TRIPLES;
const C: usize = B + TRIPLES;
const AB: usize = C + TRIPLES;
const BC: usize = AB + TRIPLES;
const LEFT: usize = BC + TRIPLES;
const RIGHT: usize = LEFT + TRIPLES;
const PITCH: usize = RIGHT + TRIPLES;

/// What one thread needs to try groupings. To say where a fault is, it gives the values in the thread's arena one more
/// word: the number of the first position that each stands for.
pub(super) struct Trial<'a> {
    grouping: &'a Grouping,
    observed: &'a Observed,
    combiner: Combiner<'a>,
    /// A small arena of its own.
    lists: Vec<u32>,
}

impl<'a> Trial<'a> {
    /// One for a fold that is checked.
    pub(super) fn new(fold: &Fold<'a>) -> Option<Self> {
        let grouping = fold.compiled.grouping.as_ref()?;
        Some(Self {
            grouping,
            observed: fold.shared.observed,
            combiner: Combiner::new(&grouping.combine, fold.shared, fold.order),
            lists: vec![0; grouping.words.len() * PITCH + SPARE_WORDS],
        })
    }

    fn first_positions<'b>(&self, arena: &'b mut Arena) -> &'b mut [u32] {
        arena.row(self.grouping.words.len())
    }

    /// Notes that the values from `to` on stand for these positions.
    pub(super) fn note_positions(&self, arena: &mut Arena, positions: Range<usize>, to: usize) {
        for (first, position) in self.first_positions(arena)[to..].iter_mut().zip(positions) {
            *first = position as u32;
        }
    }

    /// Notes that the results of a join start where their earlier operands do.
    pub(super) fn note_join(&self, arena: &mut Arena, join: Join) {
        let firsts = self.first_positions(arena);
        (0..join.count).for_each(|index| firsts[join.to + index] = firsts[join.earlier + index * join.step]);
    }

    /// Tries some of `all` triples, for each of which `triple` gives the offsets.
    fn run(&mut self, arena: &mut Arena, all: usize, triple: &dyn Fn(usize) -> [usize; 3]) -> Outcome<()> {
        let words = &self.grouping.words;
        let count = all.min(TRIPLES);
        let sampled = |lane: usize| triple(lane * all / count);
        for lane in 0..count {
            for (list, offset) in [A, B, C].into_iter().zip(sampled(lane)) {
                (0..words.len()).for_each(|word| self.lists[word * PITCH + list + lane] = arena.row(word)[offset]);
            }
        }
        let mut lists = Rows { words: &mut self.lists, pitch: PITCH };
        for (earlier, later, to) in [(A, B, AB), (B, C, BC), (AB, C, LEFT), (A, BC, RIGHT)] {
            self.combiner.join(&mut lists, Join { earlier, later, step: 1, to, count })?;
        }
        for lane in 0..count {
            let bits = |list: usize, word: usize| self.lists[word * PITCH + list + lane];
            if let Some(word) = differing(words, bits) {
                let element = self.first_positions(arena)[sampled(lane)[0]];
                let base = Base::ALL.iter().position(|&base| base == words[word].ty).expect("all types are listed");
                let sample = [bits(LEFT, word), bits(RIGHT, word), base as u32];
                self.observed.tallies().at(self.grouping.site).add(Tally::faults(1, element, sample));
            }
        }
        Ok(())
    }
}

impl Worker<'_> {
    /// Tries some triples of neighbouring steps in the `lines` at `at`, if the run is checked.
    pub(super) fn try_groupings(&mut self, at: usize, lines: Lines) -> Outcome<()> {
        let in_group = lines.len.saturating_sub(2) * lines.width;
        self.try_triples(in_group * lines.groups, |index| {
            let first = at + index / in_group * lines.group_size() + index % in_group;
            [0, 1, 2].map(|step| first + step * lines.width)
        })
    }

    /// Tries some of `all` triples, for each of which `triple` gives the offsets, if the run is checked.
    pub(super) fn try_triples(&mut self, all: usize, triple: impl Fn(usize) -> [usize; 3]) -> Outcome<()> {
        match &mut self.trial {
            Some(trial) => trial.run(&mut self.arena, all, &triple),
            None => Ok(()),
        }
    }
}

/// A word in which the two groupings of a triple differ beyond rounding. NaN and infinities prove nothing.
///
/// A `double` is judged by its high word, which has more digits than the tolerance asks for.
fn differing(words: &[Word], bits: impl Fn(usize, usize) -> u32) -> Option<usize> {
    if (0..words.len()).all(|word| bits(LEFT, word) == bits(RIGHT, word)) {
        return None;
    }
    let mut greatest = 0.0_f64;
    for (index, word) in words.iter().enumerate().filter(|(_, word)| word.ty.is_floating() && word.is_highest) {
        for number in [A, B, C, AB, BC, LEFT, RIGHT].map(|list| approximate(word.ty, bits(list, index))) {
            if !number.is_finite() {
                return None;
            }
            greatest = greatest.max(number.abs());
        }
    }
    let tolerance = (TOLERANCE * greatest).max(f32::MIN_POSITIVE.into());
    (0..words.len()).find(|&index| {
        let Word { ty, is_highest } = words[index];
        let left = bits(LEFT, index);
        let right = bits(RIGHT, index);
        if ty.is_floating() {
            is_highest && (approximate(ty, left) - approximate(ty, right)).abs() > tolerance
        } else {
            left != right
        }
    })
}
