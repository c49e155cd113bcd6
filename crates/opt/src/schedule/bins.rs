//! Combining stores that meet in few places: *private bins*.
//!
//! Stores to one place in the device's memory wait for each other. So each workgroup combines into bins of its own in
//! workgroup memory, goes through many chunks of positions, and only then combines each bin that has changed with the
//! target. A target that is a few times too large for that is cut into *slices*, and each position is then visited by
//! one workgroup for each slice. Still larger targets get [`queues`].

mod chunks;
mod lockstep;
mod private;
mod queues;
mod staging;
mod targets;

use cgis_ir::{Knob, ScheduleHints};

use self::chunks::Chunks;
use self::private::{Arrangement, Cell, PrivateBins};
use self::staging::Staging;
use self::targets::{StoreArgs, Target};
use super::cooperative::Thread;
use super::{Cooperative, Pass, QUAD, RESERVED_WORKGROUP_BYTES, Request, THREADS, WORD_BYTES, counted};
use crate::analysis::Uniformity;
use crate::kernel::Map;
use crate::ssa::{Address, Builder, Instruction, Op, Operation, Value, Values};
use crate::{Kernel, Work};

const TRANSFORMATION: &str = "private bins";

/// The least stores to a target that are worth a longer shader: in all, and for each bin.
const MIN_STORES: u64 = 1 << 16;
const MIN_STORES_PER_BIN: u64 = 16;
/// The most slices, and the most instructions of a position that is visited for each.
const MAX_SLICES: u32 = 8;
const MAX_SLICED_INSTRUCTIONS: u64 = 64;

/// The workgroup memory that copies may fill. Bins that need more get twice the threads.
const COPIES_BYTES: u32 = 16 << 10;
/// As many as there are banks in workgroup memory.
const MAX_COPIES: u32 = 32;
/// What an array in workgroup memory may be padded by.
const PADDING_BYTES: u32 = 16;

/// The least positions for which a thread takes several at a time.
const MIN_JAMMED_POSITIONS: u32 = 1 << 20;
/// The most positions that it takes at a time, and the most instructions and own bytes of them all.
const MAX_PER_THREAD: u32 = 16;
const MAX_JAMMED_INSTRUCTIONS: u64 = 4096;
const MAX_JAMMED_BYTES: u32 = 256;
/// The same instructions for positions that share no loads, or on a driver that compiles slowly.
const MAX_UNSHARED_INSTRUCTIONS: u64 = 512;
/// What a thread should load at a time to keep the memory busy.
const BYTES_IN_FLIGHT: u32 = 32;

/// The threads that a large GPU runs at once.
const RESIDENT_THREADS: u32 = 132 * 2048;
const MAX_WORKGROUPS: u32 = 65_535;
/// About the instructions that a thread spends on clearing and handing in: once, and for each word of the bins.
const FIXED_OVERHEAD: u64 = 64;
const OVERHEAD_PER_WORD: u64 = 4;
/// How many times that it should spend on positions.
const WORK_OVER_OVERHEAD: u64 = 16;

/// The targets that get private bins.
struct Chosen {
    targets: Vec<(Target, Vec<Cell>)>,
    slices: u32,
}

pub(super) fn propose(request: &mut Request, kernel: &Kernel) -> Option<Cooperative> {
    let Work::Map(map) = &kernel.work else { return None };
    let targets = Target::all(request.plan, kernel, &map.function);
    if targets.is_empty() {
        return None;
    }
    let staging = Staging::propose(request.plan, &map.function);
    let room = request.target.capacity.workgroup_bytes.saturating_sub(RESERVED_WORKGROUP_BYTES + staging.bytes());
    match choose(request, kernel, map, &targets, room) {
        Some(chosen) => Some(build(request, kernel, map, &chosen, &staging, room)),
        None => queues::propose(request, kernel, map, &targets),
    }
}

impl Chosen {
    /// The workgroup memory that so many copies of the bins take.
    fn bytes(&self, copies: u32) -> u64 {
        let mut bytes = 0;
        for (target, cells) in &self.targets {
            for cell in cells {
                let each = target.bins.div_ceil(self.slices.into()) * u64::from(cell.ty.bytes());
                bytes += each.saturating_mul(copies.into()).next_multiple_of(PADDING_BYTES.into());
            }
        }
        bytes
    }
}

/// The targets whose bins pay and fit `room`, the smallest first.
fn choose(request: &mut Request, kernel: &Kernel, map: &Map, targets: &[Target], room: u32) -> Option<Chosen> {
    let positions: u32 = map.function.domain.iter().product();
    let pays = |target: &&Target| match request.hint(Knob::PrivateBins) {
        Some(copies) => copies > 0,
        None => target.stores.saturating_mul(positions.into()) >= MIN_STORES.max(MIN_STORES_PER_BIN * target.bins),
    };
    let with_cells = |target: &Target| (target.clone(), Cell::all(request.plan, target, positions));
    let mut chosen = Chosen { targets: targets.iter().filter(pays).map(with_cells).collect(), slices: 1 };
    chosen.targets.sort_by_key(|(target, cells)| target.bins * cells.len() as u64);

    let has_other_effects = !map.outputs.is_empty()
        || kernel
            .any(|op| matches!(op, Op::Store { .. }) && !chosen.targets.iter().any(|(target, _)| target.takes(op)));
    let is_wanted = !request.target.is_software || request.hint(Knob::PrivateBins).is_some();
    if is_wanted && !has_other_effects && kernel.cost.is_within(MAX_SLICED_INSTRUCTIONS) {
        while chosen.slices < MAX_SLICES && chosen.bytes(1) > room.into() {
            chosen.slices += 1;
        }
    }
    if chosen.bytes(1) > room.into() {
        chosen.slices = 1;
    }
    while chosen.bytes(1) > room.into() {
        let (Target { slot, bins, statement, .. }, _) = chosen.targets.pop().expect("only bins take room");
        let reason =
            format!("the {bins} elements of `{}` do not fit a workgroup's memory", request.plan.slot_name(slot));
        request.decline::<()>(TRANSFORMATION, reason, statement);
    }
    (!chosen.targets.is_empty()).then_some(chosen)
}

fn build(request: &Request, kernel: &Kernel, map: &Map, chosen: &Chosen, staging: &Staging, room: u32) -> Cooperative {
    let slices = chosen.slices;
    let hinted = request.hint(Knob::PrivateBins).filter(|&it| it <= room && chosen.bytes(it) <= room.into());
    let usual = COPIES_BYTES.min(room) / chosen.bytes(1) as u32;
    let copies = hinted.unwrap_or(1 << usual.clamp(1, MAX_COPIES).ilog2());
    let bytes = chosen.bytes(copies) as u32;
    let threads = request.threads(if bytes > COPIES_BYTES { 2 * THREADS } else { THREADS });
    let chunks = Chunks { map, threads, per_thread: per_thread(request, kernel, map) };
    let strides = strides(kernel, chunks, bytes, slices);

    let pass = Pass::build(request.plan, threads, strides * slices, |b, Thread { group, local }| {
        let (first_chunk, slice) = b.divide(group, slices);
        let arrangement = Arrangement { threads, copies, slices, slice, local };
        let all: Vec<PrivateBins> =
            chosen.targets.iter().map(|(target, cells)| PrivateBins::new(b, target, cells, arrangement)).collect();
        let staged = staging.fill(b, local, threads);
        b.barrier();
        let mut hook = |b: &mut Builder, instruction: &Instruction, args: &[Value]| {
            if let Op::Pure(Operation::Load(slot, Address::Coordinates)) = instruction.op {
                return staged.load(b, slot, args);
            }
            let bins = all.iter().find(|bins| bins.target.takes(&instruction.op))?;
            bins.combine(b, &StoreArgs::of(&instruction.op, args));
            Some(Values::new())
        };
        let end = b.int(chunks.count());
        b.counted_loop([first_chunk, end], strides, &[], |b, chunk, _| {
            chunks.run(b, chunk, local, &mut hook);
            Vec::new()
        });
        b.barrier();
        all.iter().for_each(|bins| bins.hand_in(b));
    });
    let copied = if copies > 1 { format!(" in {copies} copies") } else { String::new() };
    let sliced = if slices > 1 { format!(", for one of {slices} slices of the target each") } else { String::new() };
    let taken = counted(chunks.per_thread, "element");
    let description = format!("private bins in workgroup memory{copied}{sliced}; a thread takes {taken} at a time");
    let settings = [(Knob::PrivateBins, copies), (Knob::Threads, threads), (Knob::PerThread, chunks.per_thread)];
    Cooperative::single(pass, description, ScheduleHints::from_iter(settings))
}

/// The positions that a thread takes at a time.
fn per_thread(request: &Request, kernel: &Kernel, map: &Map) -> u32 {
    let (plan, function) = (request.plan, &map.function);
    if kernel.diverges || !function.used_locals().is_empty() {
        return 1;
    }
    let fits = |count: u32, instructions: u64| count == 1 || u64::from(count) * kernel.cost.size <= instructions;
    if let Some(hinted @ 1..=MAX_PER_THREAD) = request.hint(Knob::PerThread)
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
/// make up for clearing and handing in so many bytes.
fn strides(kernel: &Kernel, chunks: Chunks, bytes: u32, slices: u32) -> u32 {
    let overhead = FIXED_OVERHEAD + OVERHEAD_PER_WORD * u64::from(bytes / WORD_BYTES / chunks.threads);
    let work = kernel.cost.instructions.unwrap_or(u64::MAX).saturating_mul(chunks.per_thread.into());
    let rounds = (WORK_OVER_OVERHEAD * overhead).div_ceil(work) as u32;
    let resident = (RESIDENT_THREADS / chunks.threads / slices).min(MAX_WORKGROUPS);
    let wanted = (chunks.count() / rounds).min(MAX_WORKGROUPS);
    let whole_waves = if rounds > 1 && wanted > resident { wanted - wanted % resident } else { wanted };
    whole_waves.max(resident / 2).min(chunks.count())
}
