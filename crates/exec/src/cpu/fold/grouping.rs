//! Tries a fold's operation in both groupings, on some neighbours at each level of its tree.
//!
//! Rounding errors of a single join are tiny beside its operands, however much the whole fold cancels. So this needs
//! only a small tolerance, where two whole results could differ by any factor.

use cgis_ir::Base;

use super::{Outcome, Values, Worker, every, join};
use crate::cpu::kernel::Word;
use crate::cpu::tally::{Tally, approximate};

/// The most triples that are tried at one level of one job.
const TRIPLES: usize = 16;

/// The difference that counts as rounding, as a share of the greatest floating number among the operands and results.
const TOLERANCE: f64 = 1e-4;

/// Which positions the values of one level stand for.
#[derive(Clone, Copy, Default)]
pub(super) struct Level {
    /// The number of the first.
    pub(super) start: usize,
    /// From the first position of a run of values that are folded together, to that of the next run.
    pub(super) run: usize,
    /// From one value's position to that of the next in its run.
    pub(super) step: isize,
}

impl Worker<'_> {
    /// Tries some triples in these runs of `len` values, if the run is checked. Then moves up a level. The runs are
    /// interleaved in groups of `width`.
    pub(super) fn try_groupings(&mut self, values: &Values, len: usize, width: usize) -> Outcome<()> {
        let level = self.level;
        self.level.step *= 2;
        let (Some((machine, grouping)), 3..) = (&mut self.trial, len) else { return Ok(()) };
        let all = values[0].len() / len * (len - 2);
        let count = all.min(TRIPLES);
        let in_group = (len - 2) * width;
        let starts: Vec<usize> =
            (0..count).map(|at| at * all / count).map(|at| at / in_group * len * width + at % in_group).collect();
        let [a, b, c]: [Values; 3] = [0, 1, 2].map(|offset| {
            values.iter().map(|list| starts.iter().map(|start| list[start + offset * width]).collect()).collect()
        });
        let mut join =
            |earlier: &Values, later: &Values| join(machine, every(earlier, 0, 1), every(later, 0, 1), count);
        let (ab, bc) = (join(&a, &b)?, join(&b, &c)?);
        let (left, right) = (join(&ab, &c)?, join(&a, &bc)?);
        if left == right {
            return Ok(());
        }
        for (at, start) in starts.iter().enumerate() {
            if let Some(word) = differing(&grouping.words, at, [&left, &right, &a, &b, &c, &ab, &bc]) {
                let order = machine.tile.order;
                let run = level.start + start / (len * width) * level.run + start % width;
                let number = run.wrapping_add_signed((start / width % len).cast_signed() * level.step);
                let element = order.element(order.position(number));
                let base =
                    Base::ALL.iter().position(|&base| base == grouping.words[word].ty).expect("all types are listed");
                let sample = [left[word][at], right[word][at], base as u32];
                machine.tallies.at(grouping.site).add(Tally::faults(1, element as u32, sample));
            }
        }
        Ok(())
    }
}

/// A word in which the first two of these values differ beyond rounding. NaN and infinities prove nothing.
///
/// A `double` is judged by its high word, which has more digits than the tolerance asks for.
fn differing(words: &[Word], at: usize, all: [&Values; 7]) -> Option<usize> {
    let mut greatest = 0.0_f64;
    for (index, word) in words.iter().enumerate().filter(|(_, word)| word.ty.is_floating() && word.is_highest) {
        for number in all.map(|values| approximate(word.ty, values[index][at])) {
            greatest = greatest.max(number.is_finite().then_some(number.abs())?);
        }
    }
    let tolerance = (TOLERANCE * greatest).max(f32::MIN_POSITIVE.into());
    (0..words.len()).find(|&index| {
        let (Word { ty, is_highest }, left, right) = (words[index], all[0][index][at], all[1][index][at]);
        if ty.is_floating() {
            is_highest && (approximate(ty, left) - approximate(ty, right)).abs() > tolerance
        } else {
            left != right
        }
    })
}
