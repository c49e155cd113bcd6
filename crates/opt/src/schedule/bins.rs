//! Privatisation, for scatters that combine in few places, as a histogram does.
//!
//! Atomic operations on one place in the device's memory wait for each other. So each workgroup gets *private bins* in
//! workgroup memory, and a thread does this:
//!
//! ```text
//! clear the private bins; barrier
//! for each chunk of positions that falls to this workgroup:
//!     run the kernel, with its combining stores redirected to the private bins
//! barrier
//! flush: combine each bin that has changed with the target
//! ```
//!
//! The size of the target decides the rest. A small one gets several copies of each bin, so that neighbouring threads
//! seldom meet. One that is a few times too large is cut into *slices*, and each position is then visited by one
//! workgroup for each slice. Still larger targets get [`queues`], or else a *cache*: private bins for the elements that
//! a workgroup happens to name first, which tend to be those that it names most.
//!
//! [`targets`] finds the stores, [`choice`] divides the workgroup's memory, [`chunks`] copies the kernel, and
//! [`private`] builds the code for the bins.

mod choice;
mod chunks;
mod private;
mod queues;
mod staging;
mod targets;

use cgis_ir::{BinaryOp, ScheduleHints, Tunable};

use self::choice::{COPIES_BYTES, Choice};
use self::chunks::Chunks;
use self::private::{Arrangement, PrivateBins};
use self::staging::Staging;
use self::targets::ScatterTarget;
use super::cooperative::Thread;
use super::hardware::{BYTES_IN_FLIGHT, ENOUGH_THREADS, MULTIPROCESSORS};
use super::shared_loop::OnlyLoop;
use super::{Cooperative, Pass, QUAD, RESERVED_WORKGROUP_BYTES, Request, THREADS, WORD_BYTES, counted};
use crate::analysis::Uniformity;
use crate::kernel::Map;
use crate::ssa::{Address, Builder, Instruction, Op, Operation, Value, Values};
use crate::{Kernel, Work};

/// The least positions for which a thread takes several at a time.
const MIN_JAMMED_POSITIONS: u32 = 1 << 20;
/// The most positions that it takes at a time, and the most instructions and own bytes of them all.
const MAX_PER_THREAD: u32 = 16;
const MAX_JAMMED_INSTRUCTIONS: u64 = 4096;
const MAX_JAMMED_BYTES: u32 = 256;
/// The same instructions for positions that share no loads, or on a driver that compiles slowly.
const MAX_UNSHARED_INSTRUCTIONS: u64 = 512;

/// The iterations that each thread keeps of a loop that is split.
const MIN_TRIPS_EACH: u32 = 32;

/// The threads that a large GPU runs at once.
const RESIDENT_THREADS: u32 = MULTIPROCESSORS * 2048;
const MAX_WORKGROUPS: u32 = 65_535;
/// About the instructions that a thread spends on clearing and flushing: once, and for each word of the bins.
const FIXED_OVERHEAD: u64 = 64;
const OVERHEAD_PER_WORD: u64 = 4;
/// How many times that it should spend on positions.
const WORK_OVER_OVERHEAD: u64 = 16;

pub(super) fn propose(request: &mut Request, kernel: &Kernel) -> Option<Cooperative> {
    let Work::Map(map) = &kernel.work else { return None };
    let targets = ScatterTarget::all(request.plan, kernel, &map.function);
    let asks_for_bins = request.hint(Tunable::PrivateBins).is_some_and(|copies| copies > 0);
    let asks_to_share = request.hint(Tunable::ShareLoop).is_some_and(|threads| threads > 1) && kernel.has_loop;
    if targets.is_empty() || asks_to_share && !asks_for_bins {
        return None;
    }
    let staging = Staging::propose(request.plan, &map.function);
    let room = request.target.capacity.workgroup_bytes.saturating_sub(RESERVED_WORKGROUP_BYTES + staging.bytes());
    let mut choice = Choice::new(request, kernel, map, &targets, room);
    if choice.binnings.is_empty()
        && !asks_for_bins
        && let Some(queued) = queues::propose(request, kernel, map, &targets)
    {
        return Some(queued);
    }
    choice.add_caches(request, kernel, &targets);
    if choice.binnings.is_empty() {
        return None;
    }
    Some(
        with_split_loop(request, kernel, map, &targets)
            .unwrap_or_else(|| build(request, kernel, map, &choice, &staging)),
    )
}

/// Private bins for a kernel with few positions and a long loop, whose iterations several threads take in turns.
fn with_split_loop(request: &Request, kernel: &Kernel, map: &Map, targets: &[ScatterTarget]) -> Option<Cooperative> {
    let is_atomic = |op: &Op| targets.iter().any(|target| target.takes(op));
    if kernel.any(|op| matches!(op, Op::Store { .. } | Op::Read { .. }) && !is_atomic(op)) {
        return None;
    }
    let plan = request.plan;
    let only = OnlyLoop::of(&map.function)?;
    let room = ENOUGH_THREADS / map.function.domain.iter().product::<u32>();
    let usual = if request.target.is_software { 1 } else { room.min(only.trips(plan) / MIN_TRIPS_EACH) };
    let parts = request.hint(Tunable::ShareLoop).filter(|&parts| parts <= room).unwrap_or(usual);
    if parts < 2 {
        return None;
    }
    let split = Work::Map(Box::new(Map { function: only.as_axis(plan, parts), outputs: Vec::new() }));
    let hints = request.hints.with(Tunable::ShareLoop, 1);
    let mut schedule = propose(&mut Request::new(plan, request.target, hints), &Kernel::of_work(plan, split, hints))?;
    schedule.description += &format!("; {parts} threads take each position's iterations in turns");
    schedule.settings = schedule.settings.with(Tunable::ShareLoop, parts);
    Some(schedule)
}

fn build(request: &Request, kernel: &Kernel, map: &Map, choice: &Choice, staging: &Staging) -> Cooperative {
    let Choice { slices, copies, .. } = *choice;
    let threads = request.threads(if choice.bytes() > COPIES_BYTES { 2 * THREADS } else { THREADS });
    let contended = choice.contended();
    let chunks = Chunks { map, threads, per_thread: per_thread(request, kernel, map), contended: &contended };
    let shares = shares(kernel, chunks, choice);

    let pass = Pass::build(request.plan, threads, shares * slices, |b, Thread { group, local }| {
        let (share, slice) = b.divide(group, slices);
        let arrangement = Arrangement { threads, copies, slices, slice, local };
        let all: Vec<_> = choice.binnings.iter().map(|binning| PrivateBins::new(b, binning, arrangement)).collect();
        let staged = staging.fill(b, local, threads);
        b.barrier();
        let mut hook = |b: &mut Builder, instruction: &Instruction, args: &[Value]| {
            if let Op::Pure(Operation::Load(slot, Address::Coordinates)) = instruction.op {
                return staged.load(b, slot, args);
            }
            let bins = all.iter().find(|bins| bins.target.takes(&instruction.op))?;
            bins.combine(b, &instruction.op, args);
            Some(Values::new())
        };
        let (bounds, step) = if choice.has_cache() {
            // Neighbouring positions tend to name the same bins.
            let each = chunks.count().div_ceil(shares);
            let start = b.times(share, each);
            let end = b.plus(start, each);
            ([start, b.binary_with(BinaryOp::Min, end, chunks.count().into())], 1)
        } else {
            ([share, b.int(chunks.count())], shares)
        };
        b.counted_loop(bounds, step, &[], |b, chunk, _| {
            chunks.run(b, chunk, local, &mut hook);
            Vec::new()
        });
        b.barrier();
        all.iter().for_each(|bins| bins.flush(b));
    });
    let description =
        format!("{}; a thread takes {} at a time", choice.describe(), counted(chunks.per_thread, "element"));
    let settings =
        [(Tunable::PrivateBins, copies), (Tunable::Threads, threads), (Tunable::PerThread, chunks.per_thread)];
    Cooperative::single(pass, description, ScheduleHints::from_iter(settings))
}

/// The positions that a thread takes at a time.
fn per_thread(request: &Request, kernel: &Kernel, map: &Map) -> u32 {
    let plan = request.plan;
    let function = &map.function;
    if kernel.diverges || !function.used_locals().is_empty() {
        return 1;
    }
    let fits = |count: u32, instructions: u64| count == 1 || u64::from(count) * kernel.cost.size <= instructions;
    if let Some(hinted @ 1..=MAX_PER_THREAD) = request.hint(Tunable::PerThread)
        && fits(hinted, MAX_JAMMED_INSTRUCTIONS)
    {
        return hinted;
    }
    if function.domain.iter().product::<u32>() < MIN_JAMMED_POSITIONS {
        return 1;
    }
    let uniformity = Uniformity::of(function);
    let is_shared_load =
        |it: &Instruction| matches!(it.op, Op::Pure(Operation::Load(..))) && !uniformity.varies(it.results[0]);
    let shares_loads = function.any(&function.body, &is_shared_load) && !request.target.is_software;
    let instructions = if shares_loads { MAX_JAMMED_INSTRUCTIONS } else { MAX_UNSHARED_INSTRUCTIONS };
    let own_leaves = kernel.effects.slots().filter(|(_, used)| used.read_own);
    let own_bytes: u32 = own_leaves.map(|(slot, _)| plan.layout[slot].bytes()).sum();

    let mut count = QUAD;
    if own_bytes > 0 && !request.target.is_software && !kernel.has_loop {
        while count < MAX_PER_THREAD
            && count * own_bytes < BYTES_IN_FLIGHT
            && fits(2 * count, MAX_UNSHARED_INSTRUCTIONS)
        {
            count *= 2;
        }
    }
    while count > 1 && (!fits(count, instructions) || count * own_bytes > MAX_JAMMED_BYTES) {
        count /= 2;
    }
    count
}

/// How many workgroups share the chunks, for each slice: enough to fill a GPU, and more while each has enough work to
/// make up for clearing and flushing its bins.
fn shares(kernel: &Kernel, chunks: Chunks, choice: &Choice) -> u32 {
    let overhead = FIXED_OVERHEAD + OVERHEAD_PER_WORD * u64::from(choice.bytes() / WORD_BYTES / chunks.threads);
    let work = kernel.cost.instructions.unwrap_or(u64::MAX).saturating_mul(chunks.per_thread.into());
    let chunks_each = (WORK_OVER_OVERHEAD * overhead).div_ceil(work) as u32;
    let resident = (RESIDENT_THREADS / chunks.threads / choice.slices).min(MAX_WORKGROUPS);
    let wanted = (chunks.count() / chunks_each).min(MAX_WORKGROUPS);
    let whole_waves = if chunks_each > 1 && wanted > resident { wanted - wanted % resident } else { wanted };
    whole_waves.max(resident / 2).min(chunks.count())
}
