//! Decides whether sharing pays, and in which form.

use cgis_ir::Knob;

use super::counted::Counted;
use super::dealing::Dealing;
use super::dependence::Dependence;
use super::lanes::Lanes;
use super::sample::{Sample, WARP, lines};
use super::teams::Teams;
use super::{Form, Shared};
use crate::Plan;
use crate::analysis::Cost;
use crate::schedule::{Request, THREADS};
use crate::ssa::{Instruction, Op, Operation};

/// The iterations of a launch below which a simple shader is the better bargain.
const MIN_ITERATIONS: u64 = 1 << 19;
/// The threads that fill a large GPU.
const FULL: u32 = 1 << 18;
/// The shortest loop of a known length that is shared, and the iterations that each thread should keep.
pub(super) const MIN_TRIPS: u32 = 16;
const MIN_TRIPS_EACH: u32 = 4;
/// The iterations that are enough for a thread, so that more threads only shorten the launch's end.
const AMPLE_TRIPS_EACH: u32 = 32;
/// The mean length from which on an uneven loop gets a workgroup to itself.
const MIN_TRIPS_FOR_LANES: u32 = 1024;
/// The most uneven loops that are dealt out. More are mostly the cells around a particle, which neighbours read alike.
const MAX_DEALT_LOOPS: usize = 4;
/// The iterations that a workgroup should be dealt.
const DEALT_ITERATIONS: u32 = 8192;
/// The most copies of a body in a batch, and the most instructions of all.
const MAX_BATCH: u32 = 16;
const USUAL_BATCH: u32 = 8;
const MAX_BATCH_INSTRUCTIONS: u64 = 400;
/// The most threads of all workgroups, if several share a position. It limits the partial results.
const MAX_SPLIT_THREADS: u32 = 1 << 22;

/// What is expected of a loop.
#[derive(Clone, Copy)]
pub(super) struct Estimate {
    /// Its mean length, or 0 if nothing points to one.
    pub(super) trips: u32,
    /// Whether its length comes from data that differs between positions.
    is_uneven: bool,
}

impl Estimate {
    pub(super) fn of(plan: &Plan, counted: &Counted) -> Self {
        let function = counted.function;
        let positions: u32 = function.domain.iter().product();
        let most = counted.repeated.trip_count.most().unwrap_or(u32::MAX);
        let sample = |position, iteration| Sample::at(plan, counted, position, iteration);
        let middle = sample(positions / 2, 0);
        let is_data = |op: &Op| match op {
            Op::Pure(operation) => !matches!(
                operation,
                Operation::Position(_)
                    | Operation::Unary(_)
                    | Operation::Binary(_)
                    | Operation::Convert(_)
                    | Operation::Select
            ),
            other => !matches!(other, Op::If(_)),
        };
        let bounds = counted.bounds();
        if !Dependence::on_results(function, is_data).holds_for_any(&bounds) {
            let trips = counted.estimate(|value| middle.integer(value));
            return Self { trips: trips.min(most.into()) as u32, is_uneven: false };
        }
        // The loops of all positions together probably go once through the streams that they walk along.
        let (later, elsewhere) = (sample(positions / 2, 1), sample(0, 0));
        let rows = u64::from(positions / if follows_x(counted) { 1 } else { function.domain[0] });
        let (mut private, mut common) = (None, None);
        for ((&(slot, at), &(_, next)), &(_, other)) in
            middle.accesses.iter().zip(&later.accesses).zip(&elsewhere.accesses)
        {
            let elements: u64 = plan.extents(slot).into_iter().map(u64::from).product();
            if (1..=i128::from(WARP)).contains(&(next - at).abs()) {
                let steps = elements / (next - at).unsigned_abs() as u64;
                if other == at { common = common.max(Some(steps)) } else { private = private.max(Some(steps / rows)) }
            }
        }
        let trips = private.or(common).unwrap_or(0).min(most.into()) as u32;
        Self {
            trips,
            is_uneven: private.is_some() && Dependence::on_results(function, is_private).holds_for_any(&bounds),
        }
    }
}

/// Whether an instruction's results can differ between positions although its arguments do not.
pub(super) fn is_private(op: &Op) -> bool {
    matches!(op, Op::Pure(Operation::Position(_))) || is_private_along_x(op)
}

fn is_private_along_x(op: &Op) -> bool {
    use Operation::{Element, Gather, Position};
    // A thread that has no position skips loops and some branches, so it lacks their results.
    matches!(op, Op::Pure(Position(0) | Element(_) | Gather { .. })) || !matches!(op, Op::Pure(_))
}

/// Whether the length of a loop may differ between positions that differ only in x.
fn follows_x(counted: &Counted) -> bool {
    let function = counted.function;
    let along_x = Dependence::on_results(function, is_private_along_x);
    let decides = |it: &Instruction| counted.is_within(it) && along_x.holds_for_any(&it.args);
    function.domain.len() == 1 || along_x.holds_for_any(&counted.bounds()) || function.any(&function.body, &decides)
}

/// The form that a hint asks for, or that is expected to be faster than a thread for each position.
pub(super) fn choose(request: &Request, shared: &Shared, estimates: &[Estimate]) -> Option<Form> {
    let size = |counted: &Counted| Cost::of_block(counted.function, &counted.repeated.body).size;
    let (main, estimate) =
        shared.loops.iter().zip(estimates).max_by_key(|(it, estimate)| u64::from(estimate.trips) * size(it))?;
    let hint = request.hint(Knob::ShareLoop).filter(|share| share.is_power_of_two());
    if hint.is_none()
        && (request.target.is_software || u64::from(estimate.trips) * u64::from(shared.positions) < MIN_ITERATIONS)
    {
        return None;
    }
    let fitting = (MAX_BATCH_INSTRUCTIONS / shared.loops.iter().map(size).max()?).clamp(1, MAX_BATCH.into()) as u32;
    let hinted_batch = request.hint(Knob::PerThread).filter(|&batch| batch.is_power_of_two() && batch <= fitting);
    let choice = Choice {
        shared,
        main,
        trips: estimate.trips,
        threads: request.threads(THREADS),
        hinted_batch,
        batch: hinted_batch.unwrap_or(floor(fitting.min(USUAL_BATCH))),
    };
    let can_deal = estimate.is_uneven && !shared.is_repeated();
    match hint {
        Some(share) if can_deal && share == choice.dealing().teams.size => Some(Form::Dealing(choice.dealing())),
        Some(share) => choice.cheapest(|_| share).map(|(lanes, _)| Form::Lanes(lanes)),
        None if estimate.is_uneven && (!can_deal || shared.loops.len() > MAX_DEALT_LOOPS || estimate.trips < 2) => None,
        None if can_deal && estimate.trips < MIN_TRIPS_FOR_LANES => Some(Form::Dealing(choice.dealing())),
        None => choice.lanes().map(Form::Lanes),
    }
}

/// What the numbers of a form follow from.
struct Choice<'a> {
    shared: &'a Shared<'a>,
    /// The loop with the most work, and its mean length.
    main: &'a Counted<'a>,
    trips: u32,
    threads: u32,
    hinted_batch: Option<u32>,
    batch: u32,
}

impl Choice<'_> {
    fn dealing(&self) -> Dealing {
        let Self { shared, threads, .. } = *self;
        let width = shared.map.function.domain[0];
        let across =
            if shared.loops.iter().any(follows_x) { 1 } else { (1 << width.trailing_zeros()).min(WARP).min(threads) };
        let teams = Teams { threads, size: threads / across, across };
        let for_length = (DEALT_ITERATIONS / across / self.trips.max(1)).next_power_of_two();
        let for_filling = floor(shared.positions / across / (FULL / THREADS));
        // A launch too small to fill any GPU is only dealt out at a hint's request.
        let is_small = u64::from(self.trips) * u64::from(shared.positions) < MIN_ITERATIONS;
        let owners = if is_small { for_length } else { for_length.min(for_filling) }.min(teams.size);
        let dealt = (owners * self.trips).div_ceil(teams.size).next_power_of_two();
        let words = shared.loops.iter().map(|counted| super::words(&counted.state_types())).sum::<u32>().max(1);
        let usual = self.batch.min(dealt).min(floor(2 * USUAL_BATCH / words));
        Dealing { teams, owners, batch: self.hinted_batch.unwrap_or(usual) }
    }

    /// Teams for each position, if they load better than single threads do, or if those are too few.
    fn lanes(&self) -> Option<Lanes> {
        let Self { shared, trips, threads, .. } = *self;
        let for_filling = (FULL / shared.positions).next_power_of_two();
        let share = |across: u32| {
            let for_length = if across < WARP { floor(trips / AMPLE_TRIPS_EACH).min(threads / across) } else { 1 };
            let wanted = for_filling.max(for_length).max(WARP / across);
            // Another pass is worth it only for long loops.
            let with_passes = if shared.is_repeated() { 1 } else { floor(trips / AMPLE_TRIPS_EACH) };
            wanted.min(floor(trips / MIN_TRIPS_EACH)).min(with_passes.max(threads / across))
        };
        let (lanes, cost) = self.cheapest(share)?;
        let alone = self.cost(Teams { threads, size: 1, across: 1 });
        let loads_better = 2 * alone >= 3 * cost && alone >= cost + WARP as usize / 4;
        let fills_better = for_filling >= 4 && lanes.share() >= 4;
        let work_each =
            u64::from(trips / lanes.share()) * Cost::of_block(self.main.function, &self.main.repeated.body).size;
        // Every member runs the code around the loops.
        let repeats_little = shared
            .cost_around(&shared.map.function.body)
            .is_within(work_each.max(MAX_BATCH_INSTRUCTIONS) * u64::from(for_filling));
        (trips >= MIN_TRIPS && (loads_better || fills_better) && repeats_little).then_some(lanes)
    }

    /// The interleaving that touches the fewest cache lines, with their number. `share` gives the threads for each.
    fn cheapest(&self, share: impl Fn(u32) -> u32) -> Option<(Lanes, usize)> {
        let Self { shared, threads, .. } = *self;
        let candidate = |across: u32| {
            let size = share(across).min(threads / across);
            let splits = share(across) / size;
            let all_threads = u64::from(shared.positions.next_multiple_of(threads / size)) * u64::from(share(across));
            let may_split = !shared.is_repeated() && all_threads <= MAX_SPLIT_THREADS.into();
            let batch = self.hinted_batch.unwrap_or(self.batch.min(floor(self.trips / share(across)).max(2)));
            let teams = Teams { threads, size, across };
            (share(across) > 1 && (splits == 1 || may_split))
                .then(|| (Lanes { teams, splits, batch }, self.cost(teams)))
        };
        let widest = WARP.min(threads).min(shared.positions.next_power_of_two());
        (0..=widest.ilog2()).filter_map(|power| candidate(1 << power)).min_by_key(|&(_, cost)| cost)
    }

    fn cost(&self, Teams { size, across, .. }: Teams) -> usize {
        let positions = self.shared.positions;
        let first = positions / 2 / WARP * WARP;
        let place = |thread: u32| {
            let team = thread / across / size * across + thread % across;
            ((first + team).min(positions - 1), thread / across % size)
        };
        lines(self.shared.plan, self.main, (0..WARP).map(place))
    }
}

/// The greatest power of two that is not above `number`, or 1.
fn floor(number: u32) -> u32 {
    1 << number.max(1).ilog2()
}
