//! The tree of a scan, within one thread's arena.
//!
//! It is Brent and Kung's, with two joins for each value. Steps are joined in pairs, and a scan of the pairs gives the
//! result for the second step of each. One more join then gives that for the first. The values from which the lines go
//! on, their *carry*, come in last, so that a piece adds only one rounding to a long sum.

use super::Outcome;
use super::arena::{Place, strided};
use super::tree::{Lines, WIDE};
use super::worker::Worker;
use crate::cpu::memory::LINE_WORDS;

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
    pub(super) fn scan(&mut self, at: usize, width: usize, len: usize, carry: Option<usize>) -> Outcome<()> {
        if width >= WIDE || len <= FEW_STEPS {
            return self.scan_in_place(Steps { first: at, stride: width, width, len }, carry);
        }
        self.try_groupings(at, Lines { width, len, groups: 1 })?;
        // The pairs have room for the carry in front of them, so that one call joins each even step with its past.
        let pairs = self.arena.level(len.ilog2() as usize) + width.next_multiple_of(LINE_WORDS);
        self.join_steps(at, width, len / 2, pairs)?;
        self.scan(pairs, width, len / 2, carry)?;

        let (even, count) = (self.arena.at(Place::Even), len.div_ceil(2));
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
