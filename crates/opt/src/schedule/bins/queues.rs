//! Combining stores to a large target, handed to neighbouring threads.
//!
//! A GPU combines with 32 bytes of memory as fast as with one number, but only if threads that run in step name them in
//! one instruction. A particle that adds to the cells around it, or to the components of a vector, names neighbouring
//! numbers one after the other. So each thread puts its stores into a queue in workgroup memory, and the threads then
//! take one store each, in the order of that queue.

use cgis_ir::{Base, BinaryOp, ScheduleHints, Tunable};

use super::targets::ScatterTarget;
use crate::kernel::Map;
use crate::schedule::cooperative::{Instance, Thread};
use crate::schedule::{Cooperative, Pass, Request};
use crate::ssa::{Address, Block, Builder, Function, Instruction, Op, SharedId, StoreArgs, Value, Values, WorkgroupOp};
use crate::{Kernel, Plan};

const THREADS: u32 = 128;
/// The stores that all queues together hold for each thread, and the least that one holds.
const USUAL_DEPTH: u32 = 12;
const MIN_DEPTH: u32 = 4;
/// The least positions that are worth a longer shader.
const MIN_POSITIONS: u32 = 1 << 16;
/// The most instructions of a position. The stores of a longer one do not decide its time.
const MAX_INSTRUCTIONS: u64 = 8192;

/// The stores to one target that wait in workgroup memory. Those of a thread lie side by side.
struct Queue<'a> {
    target: &'a ScatterTarget,
    /// For each store, the number of its component among all those of the target, or −1 if it does nothing.
    places: SharedId,
    values: SharedId,
    depth: u32,
    /// How many stores each thread has put there.
    filled: u32,
}

/// The copying of a kernel for one thread.
struct Queues<'a> {
    source: &'a Function,
    instance: Instance<'a>,
    queues: Vec<Queue<'a>>,
    threads: u32,
    local: Value,
}

pub(super) fn propose(request: &Request, kernel: &Kernel, map: &Map, targets: &[ScatterTarget]) -> Option<Cooperative> {
    let plan = request.plan;
    let function = &map.function;
    let positions: u32 = function.domain.iter().product();
    let pays = positions >= MIN_POSITIONS && !request.target.is_software;
    if !request.hint(Tunable::Tile).map_or(pays, |tile| tile > 0) || !kernel.cost.is_within(MAX_INSTRUCTIONS) {
        return None;
    }
    let counts = targets.iter().map(|target| (target, queued_stores(function, &function.body, target)));
    let queued: Vec<_> = counts.filter(|&(target, count)| count > 1 && has_places(plan, target)).collect();
    let longest = queued.iter().map(|&(_, count)| count).max()?;
    // A thread past the end takes the last position, whose data may change meanwhile.
    if kernel.diverges && !map.outputs.is_empty() || kernel.any(|op| matches!(op, Op::Read { .. })) {
        return None;
    }
    let threads = request.threads(THREADS);
    let usual = (USUAL_DEPTH / queued.len() as u32).max(MIN_DEPTH);
    let hinted = request.hint(Tunable::Tile).filter(|&depth| depth <= longest);
    let depth = hinted.unwrap_or_else(|| longest.div_ceil(longest.div_ceil(usual)));

    let pass = Pass::build(plan, threads, positions.div_ceil(threads), |b, thread @ Thread { local, .. }| {
        let (exists, index, position) = b.own_position(thread, threads, &function.domain);
        let queues = queued.iter().map(|&(target, count)| Queue::new(b, target, depth.min(count), threads)).collect();
        let mut copy =
            Queues { source: function, instance: Instance::new(b, function, &position), queues, threads, local };
        let results = copy.block(b, &function.body, exists);
        b.store_outputs(&map.outputs, exists, index, &results);
        copy.queues.iter_mut().for_each(|queue| queue.drain(b, threads, local));
    });
    let description = format!("combining stores handed to neighbouring threads, {depth} at a time");
    let settings =
        ScheduleHints::default().with(Tunable::Threads, threads).with(Tunable::Tile, depth).with(Tunable::PerThread, 1);
    Some(Cooperative::single(pass, description, settings))
}

/// Whether an `int` can number the components of a target, in the order in which they lie.
fn has_places(plan: &Plan, target: &ScatterTarget) -> bool {
    let slot = &plan.layout[target.slot];
    let is_contiguous = slot.byte_offsets.windows(2).all(|pair| pair[1] == pair[0] + slot.ty.base.bytes());
    let fits = target.bins * u64::from(slot.ty.width) <= i32::MAX as u64;
    target.address == Address::Coordinates && is_contiguous && fits
}

/// Whether both sides of a branch can run for all positions, with conditions on their stores.
fn can_be_flattened(function: &Function, instruction: &Instruction) -> bool {
    let has_order = |it: &Instruction| !matches!(it.op, Op::Pure(_) | Op::Store { .. } | Op::If(_));
    let combines = |it: &Instruction| matches!(it.op, Op::Store { combine: Some(_), .. });
    let Op::If(branch) = &instruction.op else { return false };
    branch.sides.iter().any(|side| function.any(side, &combines))
        && !branch.sides.iter().any(|side| function.any(side, &has_order))
}

/// How many components a block stores to a target where all threads can wait for each other. Stores whose places follow
/// the position do not count, since neighbouring threads make neighbouring ones anyway.
fn queued_stores(function: &Function, block: &Block, target: &ScatterTarget) -> u32 {
    let mut count = 0;
    for instruction in function.instructions_of(block) {
        if target.takes(&instruction.op) {
            let store = StoreArgs::of(&instruction.op, &instruction.args);
            if store.address.iter().any(|&at| function.values[at].affine.is_none()) {
                count += store.values.len() as u32;
            }
        } else if can_be_flattened(function, instruction) {
            count += instruction.op.blocks().iter().map(|side| queued_stores(function, side, target)).sum::<u32>();
        }
    }
    count
}

impl Queues<'_> {
    /// Copies a block for all threads, with stores only where `condition` holds, and returns its results.
    fn block(&mut self, b: &mut Builder, block: &Block, condition: Value) -> Vec<Value> {
        for instruction in self.source.instructions_of(block) {
            let args = self.instance.of_all(b, &instruction.args);
            if let Some(queue) = self.queues.iter_mut().find(|queue| queue.target.takes(&instruction.op)) {
                let store = StoreArgs::of(&instruction.op, &args);
                let store = StoreArgs { condition: b.and(condition, store.condition), ..store };
                queue.push(b, &store, self.threads, self.local);
            } else if can_be_flattened(self.source, instruction) {
                let results = self.flatten(b, instruction.op.blocks(), args[0], condition);
                self.instance.bind(b, &instruction.results, &results);
            } else {
                self.instance.instruction(b, instruction, &mut |b, instruction, args| -> Option<Values> {
                    let Op::Store { .. } = instruction.op else { return None };
                    Some(b.store_if(condition, &instruction.op, args))
                });
            }
        }
        self.instance.of_all(b, &block.results)
    }

    /// Copies both sides of a branch on `test`, and selects its results.
    fn flatten(&mut self, b: &mut Builder, sides: &[Block], test: Value, condition: Value) -> Vec<Value> {
        let fails = b.not(test);
        let accepts = b.and(condition, test);
        let rejects = b.and(condition, fails);
        let accepted = self.block(b, &sides[0], accepts);
        let rejected = self.block(b, &sides[1], rejects);
        b.select_all(test, &accepted, &rejected).to_vec()
    }
}

impl<'a> Queue<'a> {
    fn new(b: &mut Builder, target: &'a ScatterTarget, depth: u32, threads: u32) -> Self {
        let name = b.plan.slot_name(target.slot);
        let places = b.shared(&format!("{name} places"), Base::Int.times(1), depth * threads);
        let values = b.shared(&format!("{name} values"), target.ty(b.plan).times(1), depth * threads);
        Self { target, places, values, depth, filled: 0 }
    }

    fn push(&mut self, b: &mut Builder, store: &StoreArgs, threads: u32, local: Value) {
        let slot = self.target.slot;
        let extents = b.plan.extents(slot);
        let (is_inside, element) = (b.is_inside(store.address, &extents), b.index(store.address, &extents));
        let holds = b.and(store.condition, is_inside);
        let element = b.convert(Base::Int, element);
        let first = b.times(element, b.plan.layout[slot].ty.width.into());
        let nowhere = b.int(-1);
        let always = b.bool(true);
        for &(component, value) in &store.values {
            if self.filled == self.depth {
                self.drain(b, threads, local);
                b.barrier();
            }
            let place = b.plus(first, component);
            let row = b.int(self.filled);
            let place = b.select(holds, place, nowhere);
            let index = b.times_plus(local, self.depth, row);
            b.write_shared(self.places, always, index, &[place]);
            b.write_shared(self.values, always, index, &[value]);
            self.filled += 1;
        }
    }

    /// Makes all stores that wait.
    fn drain(&mut self, b: &mut Builder, threads: u32, local: Value) {
        let filled = std::mem::take(&mut self.filled);
        b.barrier();
        let end = b.int(filled * threads);
        b.counted_loop([local, end], threads, &[], |b, number, _| {
            let (thread, row) = b.divide(number, filled);
            let index = b.times_plus(thread, self.depth, row);
            let (place, value) = (b.read_shared(self.places, index)[0], b.read_shared(self.values, index)[0]);
            let holds = b.binary_with(BinaryOp::GreaterEqual, place, 0);
            let combine = WorkgroupOp::CombineComponent(self.target.slot, self.target.combine);
            b.add(&Op::Workgroup(combine), &[holds, place, value]);
            Vec::new()
        });
    }
}
