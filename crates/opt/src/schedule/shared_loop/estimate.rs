//! How long a loop probably is, and on what that depends.

use super::counted::Counted;
use super::dependence::Dependence;
use super::sample::Sample;
use crate::Plan;
use crate::schedule::hardware::WARP;
use crate::ssa::{Instruction, Op, Operation};

/// What is expected of a loop.
#[derive(Clone, Copy)]
pub(super) struct Estimate {
    /// Its mean length, or 0 if nothing points to one.
    pub(super) trips: u32,
    /// Whether its length comes from data that differs between positions.
    pub(super) is_uneven: bool,
    /// Whether each position then walks along a stretch of memory of its own.
    pub(super) has_own_stretch: bool,
}

impl Estimate {
    pub(super) fn of(plan: &Plan, counted: &Counted) -> Self {
        let (function, bounds) = (counted.function, counted.bounds());
        let positions: u32 = function.domain.iter().product();
        let most = counted.repeated.trip_count.most().unwrap_or(u32::MAX);
        let samples = [0, 1, 2].map(|iteration| Sample::at(plan, counted, positions / 2, iteration));
        if !Dependence::on_results(function, is_data).holds_for_any(&bounds) {
            let trips = counted.estimate(|value| samples[0].integer(value));
            return Self { trips: trips.min(most.into()) as u32, is_uneven: false, has_own_stretch: false };
        }

        // The loops of all positions together probably go once through the streams that they step through evenly.
        let rows = positions / if follows_x(counted) { 1 } else { function.domain[0] };
        let (mut own, mut common, mut has_own_stretch) = (None, None, false);
        for (number, (slot, elsewhere)) in Sample::at(plan, counted, 0, 0).accesses.into_iter().enumerate() {
            let [first, second, third] = samples.each_ref().map(|sample| sample.accesses[number].1);
            let stride = (second - first).unsigned_abs();
            if stride == 0 || second - first != third - second {
                continue;
            }
            let elements: u128 = plan.extents(slot).into_iter().map(u128::from).product();
            if elsewhere == first {
                common = common.max(Some(elements / stride));
            } else if stride <= WARP.into() {
                own = own.max(Some(elements / stride / u128::from(rows)));
                has_own_stretch = true;
            } else {
                own = own.max(Some(elements / stride.max(rows.into())));
            }
        }
        let trips = own.or(common).unwrap_or(0).min(most.into()) as u32;
        Self { trips, is_uneven: Dependence::on_results(function, is_private).holds_for_any(&bounds), has_own_stretch }
    }
}

/// Whether the length of a loop may differ between positions that differ only in x.
pub(super) fn follows_x(counted: &Counted) -> bool {
    let function = counted.function;
    let along_x = Dependence::on_results(function, is_private_along_x);
    let decides = |it: &Instruction| counted.is_within(it) && along_x.holds_for_any(&it.args);
    function.domain.len() == 1 || along_x.holds_for_any(&counted.bounds()) || function.any(&function.body, &decides)
}

/// Whether an instruction's results can differ between threads although its arguments do not.
pub(super) fn is_private(op: &Op) -> bool {
    matches!(op, Op::Pure(Operation::Position(_))) || is_private_along_x(op)
}

fn is_private_along_x(op: &Op) -> bool {
    use Operation::{Element, Gather, Position};
    // A thread that has no position skips loops and some branches, so it lacks their results.
    matches!(op, Op::Pure(Position(0) | Element(_) | Gather { .. })) || !matches!(op, Op::Pure(_))
}

/// Whether a [`Sample`] has to make an instruction's results up.
fn is_data(op: &Op) -> bool {
    use Operation::{Binary, Convert, Position, Select, Unary};
    !matches!(op, Op::Pure(Position(_) | Unary(_) | Binary(_) | Convert(_) | Select) | Op::If(_))
}
