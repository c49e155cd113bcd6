//! Decides whether sharing pays, and in which form.
//!
//! Loops of equal length get a team for each position if a warp then touches clearly fewer cache lines, or if there are
//! too few positions to fill a GPU. Loops whose lengths come from data are balanced, unless they are so long that each
//! can keep a workgroup busy by itself.

use cgis_ir::Tunable;

use super::balanced::Balanced;
use super::counted::Counted;
use super::estimate::{Estimate, follows_x, lines};
use super::strided::Strided;
use super::teams::Teams;
use super::{Distribution, SharedLoops};
use crate::analysis::Cost;
use crate::schedule::hardware::{ENOUGH_THREADS, WARP};
use crate::schedule::{Request, THREADS};

/// The iterations of a launch below which a simple shader is the better bargain.
const MIN_ITERATIONS: u64 = 1 << 19;
/// The shortest loop of a known length that is shared, and the iterations that each thread should keep.
pub(super) const MIN_TRIPS: u32 = 16;
const MIN_TRIPS_EACH: u32 = 4;
/// The iterations that are enough for a thread, so that more threads only shorten the launch's end.
const AMPLE_TRIPS_EACH: u32 = 32;
/// The mean length from which on an uneven loop gets a workgroup to itself.
const MIN_TRIPS_FOR_STRIDED: u32 = 1024;
/// The most uneven loops that are dealt out. More are mostly the cells around a particle, which neighbours read alike.
const MAX_BALANCED_LOOPS: usize = 4;
/// The least mean length of a loop that is dealt out, and the threads of a workgroup that does so.
const MIN_BALANCED_TRIPS: u32 = 8;
const BALANCED_THREADS: u32 = 128;
/// The iterations that a workgroup should be dealt.
const BALANCED_ITERATIONS: u32 = 8192;
/// The most copies of a body in a batch, and the most instructions of all.
const MAX_BATCH: u32 = 16;
const USUAL_BATCH: u32 = 8;
const MAX_BATCH_INSTRUCTIONS: u64 = 400;
/// The most threads of all workgroups, if several share a position. It limits the partial results.
const MAX_SPLIT_THREADS: u32 = 1 << 22;

/// The form that a hint asks for, or that is expected to be faster than a thread for each position.
pub(super) fn choose(request: &Request, shared: &SharedLoops) -> Option<Distribution> {
    let size = |counted: &Counted| Cost::of_block(counted.function, &counted.repeated.body).size;
    let estimates = shared.loops.iter().map(|counted| (counted, Estimate::of(shared.plan, counted)));
    let (main, estimate) = estimates.max_by_key(|(it, estimate)| u64::from(estimate.trips) * size(it))?;
    let hint = request.hint(Tunable::ShareLoop).filter(|share| share.is_power_of_two());
    let fitting = (MAX_BATCH_INSTRUCTIONS / shared.loops.iter().map(size).max()?).clamp(1, MAX_BATCH.into()) as u32;
    let hinted_batch = request.hint(Tunable::PerThread).filter(|&batch| batch.is_power_of_two() && batch <= fitting);
    let choice = Choice {
        shared,
        main,
        trips: estimate.trips,
        threads: request.threads(THREADS),
        hinted_batch,
        batch: hinted_batch.unwrap_or(power_of_two_within(fitting.min(USUAL_BATCH))),
    };
    let can_balance = estimate.is_uneven && !shared.is_repeated();
    let is_long = estimate.trips >= MIN_TRIPS_FOR_STRIDED && !choice.is_small();
    if let Some(share) = hint {
        if can_balance && !is_long && share == choice.balanced().teams.size {
            return Some(Distribution::Balanced(choice.balanced()));
        }
        return choice.cheapest(|_| share).map(|(strided, _)| Distribution::Strided(strided));
    }
    if request.target.is_software || choice.is_small() {
        return None;
    }
    if !estimate.is_uneven {
        return choice.strided().map(Distribution::Strided);
    }
    let is_short = estimate.trips < MIN_BALANCED_TRIPS;
    if !can_balance || !estimate.has_own_stretch || is_short || shared.loops.len() > MAX_BALANCED_LOOPS {
        return None;
    }
    if is_long {
        return choice.strided().map(Distribution::Strided);
    }
    Some(Distribution::Balanced(Choice { threads: request.threads(BALANCED_THREADS), ..choice }.balanced()))
}

/// What the numbers of a form follow from.
struct Choice<'a> {
    shared: &'a SharedLoops<'a>,
    /// The loop with the most work, and its mean length.
    main: &'a Counted<'a>,
    trips: u32,
    threads: u32,
    hinted_batch: Option<u32>,
    batch: u32,
}

impl Choice<'_> {
    fn is_small(&self) -> bool {
        u64::from(self.trips) * u64::from(self.shared.positions) < MIN_ITERATIONS
    }

    fn balanced(&self) -> Balanced {
        let Self { shared, threads, .. } = *self;
        let width = shared.map.function.domain[0];
        let across =
            if shared.loops.iter().any(follows_x) { 1 } else { (1 << width.trailing_zeros()).min(WARP).min(threads) };
        let teams = Teams { threads, size: threads / across, across };
        let for_length = (BALANCED_ITERATIONS / across / self.trips.max(1)).next_power_of_two();
        let for_filling = power_of_two_within(shared.positions / across / (ENOUGH_THREADS / THREADS));
        let owners = if self.is_small() { for_length } else { for_length.min(for_filling) }.min(teams.size);
        let dealt = (owners * self.trips.min(BALANCED_ITERATIONS)).div_ceil(teams.size).next_power_of_two();
        let words = shared.loops.iter().map(|counted| super::words(&counted.state_types())).sum::<u32>().max(1);
        let usual = self.batch.min(dealt).min(power_of_two_within(2 * USUAL_BATCH / words));
        Balanced { teams, owners, batch: self.hinted_batch.unwrap_or(usual) }
    }

    /// Teams for each position, if they load better than single threads do, or if those are too few.
    fn strided(&self) -> Option<Strided> {
        let Self { shared, trips, threads, .. } = *self;
        let for_filling = (ENOUGH_THREADS / shared.positions).next_power_of_two();
        let share = |across: u32| {
            let for_length =
                if across < WARP { power_of_two_within(trips / AMPLE_TRIPS_EACH).min(threads / across) } else { 1 };
            let wanted = for_filling.max(for_length).max(WARP / across);
            // Another pass is worth it only for long loops.
            let with_passes = if shared.is_repeated() { 1 } else { power_of_two_within(trips / AMPLE_TRIPS_EACH) };
            wanted.min(power_of_two_within(trips / MIN_TRIPS_EACH)).min(with_passes.max(threads / across))
        };
        let (strided, cost) = self.cheapest(share)?;
        let alone = self.cost(Teams { threads, size: 1, across: 1 });
        let loads_better = 2 * alone >= 3 * cost && alone >= cost + WARP as usize / 4;
        let fills_better = for_filling >= 4 && strided.share() >= 4;
        let work_each =
            u64::from(trips / strided.share()) * Cost::of_block(self.main.function, &self.main.repeated.body).size;
        // Every member runs the code around the loops.
        let repeats_little = shared
            .cost_around(&shared.map.function.body)
            .is_within(work_each.max(MAX_BATCH_INSTRUCTIONS) * u64::from(for_filling));
        (trips >= MIN_TRIPS && (loads_better || fills_better) && repeats_little).then_some(strided)
    }

    /// The interleaving that touches the fewest cache lines, with their number. `share` gives the threads for each.
    fn cheapest(&self, share: impl Fn(u32) -> u32) -> Option<(Strided, usize)> {
        let Self { shared, threads, .. } = *self;
        let candidate = |across: u32| {
            let size = share(across).min(threads / across);
            let splits = share(across) / size;
            let all_threads = u64::from(shared.positions.next_multiple_of(threads / size)) * u64::from(share(across));
            let may_split = !shared.is_repeated() && all_threads <= MAX_SPLIT_THREADS.into();
            let batch =
                self.hinted_batch.unwrap_or(self.batch.min(power_of_two_within(self.trips / share(across)).max(2)));
            let teams = Teams { threads, size, across };
            (share(across) > 1 && (splits == 1 || may_split))
                .then(|| (Strided { teams, splits, batch }, self.cost(teams)))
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
fn power_of_two_within(number: u32) -> u32 {
    1 << number.max(1).ilog2()
}
