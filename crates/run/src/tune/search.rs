//! The search for one `forall`'s best hints.
//!
//! It is a coordinate descent: one tunable at a time moves away from its setting, in both directions, for as long as
//! that pays. The fastest of many noisy trials is likely to have been lucky, so it is then measured again, in turns
//! with the hints that the text has.

use cgis_ir::{ScheduleHints, Span, Tunable};

use super::Winner;
use crate::schedules::{ScheduleReport, setting};

/// The search moves on for a gain of this share of the time.
const STEP_GAIN: f64 = 0.03;

/// A winner gains this share of the time, and at least so many milliseconds, in each of so many comparisons.
const CLEAR_GAIN: f64 = 0.05;
const CLEAR_GAIN_MS: f64 = 0.005;
const CONFIRMATIONS: usize = 3;

/// A tunable stops moving in one direction after so many values in a row that gain nothing.
const MAX_MISSES: u32 = 2;

/// The order of the search. The tunables that choose a transformation come before those that shape it.
const TUNABLES: [Tunable; 6] =
    [Tunable::Sweeps, Tunable::Tile, Tunable::PrivateBins, Tunable::ShareLoop, Tunable::PerThread, Tunable::Threads];

/// Runs trials.
pub(super) trait Bench {
    /// Whether the search may go on.
    fn has_time(&self) -> bool;

    /// The times with these hints on the `forall`, unless the run failed or gave other results.
    fn measure(&mut self, hints: ScheduleHints) -> Option<Sample>;
}

/// What one trial measured.
pub(super) struct Sample {
    /// All of the program that ran on the device.
    pub(super) calls: Vec<Call>,
}

pub(super) struct Call {
    pub(super) span: Span,
    pub(super) name: String,
    /// Whether it is one of the `forall`'s.
    pub(super) is_own: bool,
    pub(super) schedule: ScheduleReport,
    pub(super) ms: f64,
}

/// The outcome of a search, as in a [`super::TunedForall`].
#[derive(Default)]
pub(super) struct Found {
    pub(super) winner: Option<Winner>,
    pub(super) tried: u32,
    pub(super) refused: u32,
    pub(super) is_complete: bool,
}

/// A search under way.
pub(super) struct Search<B> {
    bench: B,
    /// All that have had a trial.
    seen: Vec<ScheduleHints>,
    found: Found,
}

/// The best so far.
struct Best {
    hints: ScheduleHints,
    sample: Sample,
}

/// What came of one trial.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Outcome {
    Faster,
    NoGain,
    /// The hints are not obeyed, or have had their trial.
    Skipped,
}

/// The values that are tried for a tunable, in ascending order.
fn values(tunable: Tunable) -> &'static [u32] {
    match tunable {
        Tunable::Threads => &[32, 64, 128, 256, 512, 1024],
        Tunable::PerThread => &[1, 2, 4, 8, 16, 32, 64],
        Tunable::Tile => &[2, 4, 8, 16, 32, 64, 128, 256, 512, 1024],
        Tunable::PrivateBins => &[1, 2, 4, 8, 16, 32],
        Tunable::ShareLoop => &[2, 4, 8, 16, 32, 64, 128, 256],
        Tunable::Sweeps => &[2, 3, 4, 6, 8, 12, 16],
    }
}

/// The values to try for a transformation that is off. If it can apply at all, it takes one of them.
fn first_values(tunable: Tunable) -> &'static [u32] {
    match tunable {
        Tunable::Tile => &[32, 4],
        Tunable::ShareLoop => &[32],
        Tunable::Threads | Tunable::PerThread | Tunable::PrivateBins | Tunable::Sweeps => &values(tunable)[..1],
    }
}

impl Sample {
    /// The schedule of the `forall`'s slowest call. There is none if fusion has given its calls to a neighbour.
    fn schedule(&self) -> Option<&ScheduleReport> {
        self.own().max_by(|a, b| a.ms.total_cmp(&b.ms)).map(|call| &call.schedule)
    }

    fn own(&self) -> impl Iterator<Item = &Call> {
        self.calls.iter().filter(|call| call.is_own)
    }

    fn obeys(&self, tunable: Tunable, value: u32) -> bool {
        self.own().any(|call| setting(call.schedule.settings, tunable) == Some(value))
    }

    /// Whether `call` ran here in the same way.
    fn has(&self, call: &Call) -> bool {
        self.calls.iter().any(|it| (it.span, &it.name, &it.schedule) == (call.span, &call.name, &call.schedule))
    }

    /// The time here and in `other` of the `forall` and of all else that ran differently, such as the calls that are
    /// merged with it. There is none if all ran in the same way.
    fn compare(&self, other: &Self) -> Option<[f64; 2]> {
        let time = |one: &Self, two: &Self| -> f64 {
            one.calls.iter().filter(|call| call.is_own || !two.has(call)).map(|call| call.ms).sum()
        };
        let is_same = self.calls.len() == other.calls.len() && self.calls.iter().all(|call| other.has(call));
        (!is_same).then(|| [time(self, other), time(other, self)])
    }
}

impl<B: Bench> Search<B> {
    pub(super) fn new(bench: B) -> Self {
        Self { bench, seen: Vec::new(), found: Found { is_complete: true, ..Found::default() } }
    }

    /// Looks for hints that are clearly better than the `written` ones.
    pub(super) fn run(mut self, written: ScheduleHints) -> Found {
        if !self.bench.has_time() {
            return Found::default();
        }
        let Some(sample) = self.bench.measure(written) else { return self.found };
        let obeyed: ScheduleHints = written.iter().filter(|&(tunable, value)| sample.obeys(tunable, value)).collect();
        self.seen.push(obeyed);
        let mut best = Best { hints: obeyed, sample };
        if !obeyed.is_empty() {
            self.trial(&mut best, ScheduleHints::default());
        }
        loop {
            let before = best.hints;
            TUNABLES.into_iter().for_each(|tunable| self.turn(&mut best, tunable));
            if best.hints == before {
                break;
            }
        }
        if best.hints != obeyed {
            self.found.winner = self.confirm(written, best.hints);
        }
        self.found
    }

    /// Moves one tunable to its best value.
    fn turn(&mut self, best: &mut Best, tunable: Tunable) {
        let current = best.sample.schedule().and_then(|schedule| schedule.settings.get(tunable));
        let others = best.hints;
        let centre = match (current, tunable.off()) {
            (None, None) => return,
            (Some(value), None) => value,
            (Some(value), Some(off)) if value != off => {
                self.attempt(best, others.with(tunable, off));
                value
            }
            (_, Some(_)) => {
                let is_taken = |&&value: &&u32| self.attempt(best, others.with(tunable, value)) != Outcome::Skipped;
                let Some(&value) = first_values(tunable).iter().find(is_taken) else { return };
                value
            }
        };
        let above = values(tunable).iter().filter(|&&value| value > centre);
        self.walk(best, above.map(|&value| others.with(tunable, value)));
        let below = values(tunable).iter().rev().filter(|&&value| value < centre);
        self.walk(best, below.map(|&value| others.with(tunable, value)));
    }

    /// Tries `candidates` in order, for as long as they gain.
    fn walk(&mut self, best: &mut Best, candidates: impl Iterator<Item = ScheduleHints>) {
        let mut misses = 0;
        for hints in candidates {
            misses = if self.attempt(best, hints) == Outcome::Faster { 0 } else { misses + 1 };
            if misses == MAX_MISSES {
                return;
            }
        }
    }

    /// Gives `hints` a trial, if they have had none and there is time.
    fn attempt(&mut self, best: &mut Best, hints: ScheduleHints) -> Outcome {
        if self.seen.contains(&hints) {
            return Outcome::Skipped;
        }
        if !self.bench.has_time() {
            self.found.is_complete = false;
            return Outcome::NoGain;
        }
        self.trial(best, hints)
    }

    /// Makes `hints` the best, if they are obeyed and faster.
    fn trial(&mut self, best: &mut Best, hints: ScheduleHints) -> Outcome {
        self.seen.push(hints);
        let Some(sample) = self.bench.measure(hints) else {
            self.found.refused += 1;
            return Outcome::NoGain;
        };
        if !hints.iter().all(|(tunable, value)| sample.obeys(tunable, value)) {
            return Outcome::Skipped;
        }
        let Some([old, new]) = best.sample.compare(&sample) else { return Outcome::NoGain };
        self.found.tried += 1;
        if new > old * (1.0 - STEP_GAIN) {
            return Outcome::NoGain;
        }
        *best = Best { hints, sample };
        Outcome::Faster
    }

    /// The winner with `hints`, if that clearly beats the `written` ones in every comparison.
    fn confirm(&mut self, written: ScheduleHints, hints: ScheduleHints) -> Option<Winner> {
        let mut measured = Vec::new();
        for _ in 0..CONFIRMATIONS {
            let old = self.bench.measure(written)?;
            let new = self.bench.measure(hints)?;
            let [before_ms, ms] = old.compare(&new)?;
            if before_ms - ms < (before_ms * CLEAR_GAIN).max(CLEAR_GAIN_MS) {
                return None;
            }
            measured.push(Winner { hints, schedule: new.schedule()?.description.clone(), before_ms, ms });
        }
        measured.sort_by(|a, b| (a.ms / a.before_ms).total_cmp(&(b.ms / b.before_ms)));
        Some(measured.swap_remove(CONFIRMATIONS / 2))
    }
}

#[cfg(test)]
mod tests;
