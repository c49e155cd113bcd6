//! Tries a fold's operation in both groupings, on some neighbours at each level of its tree.
//!
//! Rounding errors of a single join are tiny beside its operands, however much the whole fold cancels. So this needs
//! only a small tolerance, where two whole results could differ by any factor.

use cgis_ir::Base;
use cgis_opt::probe::is_finite;

use super::{Outcome, Values, Worker, every, join};
use crate::cpu::tally::Tally;

/// The most triples that are tried at one level of one job.
const TRIPLES: usize = 16;

/// The difference that counts as rounding, as a share of the greatest `float` among the operands and results.
const TOLERANCE: f32 = 1e-4;

/// Which positions the values of one level stand for.
#[derive(Clone, Copy, Default)]
pub(super) struct Level {
    /// The number of the first.
    pub(super) start: usize,
    /// The positions in a run of values that is folded into one.
    pub(super) run: usize,
    /// The positions in one value.
    pub(super) step: usize,
}

impl Worker<'_> {
    /// Tries some triples in these runs of `len` values, if the run is checked. Then moves up a level.
    pub(super) fn try_groupings(&mut self, values: &Values, len: usize) -> Outcome<()> {
        let level = self.level;
        self.level.step *= 2;
        let (Some((machine, grouping)), 3..) = (&mut self.trial, len) else { return Ok(()) };
        let all = values[0].len() / len * (len - 2);
        let count = all.min(TRIPLES);
        let starts: Vec<usize> =
            (0..count).map(|at| at * all / count).map(|at| at / (len - 2) * len + at % (len - 2)).collect();
        let [a, b, c]: [Values; 3] = [0, 1, 2].map(|offset| {
            values.iter().map(|list| starts.iter().map(|start| list[start + offset]).collect()).collect()
        });
        let mut join =
            |earlier: &Values, later: &Values| join(machine, every(earlier, 0, 1), every(later, 0, 1), count);
        let (ab, bc) = (join(&a, &b)?, join(&b, &c)?);
        let (left, right) = (join(&ab, &c)?, join(&a, &bc)?);
        if left == right {
            return Ok(());
        }
        for (at, start) in starts.iter().enumerate() {
            if let Some(word) = differing(&grouping.bases, at, [&left, &right, &a, &b, &c, &ab, &bc]) {
                let order = machine.tile.order;
                let element =
                    order.element(order.position(level.start + start / len * level.run + start % len * level.step));
                let base =
                    Base::ALL.iter().position(|&base| base == grouping.bases[word]).expect("all types are listed");
                let sample = [left[word][at], right[word][at], base as u32];
                machine.tallies.at(grouping.site).add(Tally::faults(1, element as u32, sample));
            }
        }
        Ok(())
    }
}

/// A word in which the first two of these values differ beyond rounding. NaN and infinities prove nothing.
fn differing(bases: &[Base], at: usize, all: [&Values; 7]) -> Option<usize> {
    let mut greatest = 0.0_f32;
    for word in (0..bases.len()).filter(|&word| bases[word] == Base::Float) {
        for number in all.map(|values| values[word][at]) {
            greatest = greatest.max(is_finite(number).then(|| f32::from_bits(number).abs())?);
        }
    }
    (0..bases.len()).find(|&word| match (bases[word], all[0][word][at], all[1][word][at]) {
        (Base::Float, left, right) => {
            (f32::from_bits(left) - f32::from_bits(right)).abs() > (TOLERANCE * greatest).max(f32::MIN_POSITIVE)
        }
        (_, left, right) => left != right,
    })
}
