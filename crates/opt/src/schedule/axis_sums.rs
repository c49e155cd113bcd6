//! Combining stores that are a reduction along some axes, as in `forall (x < W, y < H) sums[y] += image[x, y]`.
//!
//! If no store's address depends on an axis, all positions along it combine with the same elements. That axis then
//! becomes a loop with accumulators, which is what the strategies for loops expect: a product that is written with three
//! counters gets tiles, and the sum of a row is shared among threads. Each element gets one store for all those positions.

use cgis_ir::{Base, BinaryOp, ScheduleHints, Tunable};

use super::hardware::ENOUGH_THREADS;
use super::shared_loop::MAX_TRIPS;
use super::sink::sink_stores;
use super::{Cooperative, Pass, Request, THREADS, loop_tiles, shared_loop};
use crate::analysis::{Axes, Dependence, X_AXIS, extents};
use crate::ssa::{Address, Builder, Function, Instruction, Op, Operation, StoreArgs, Value};
use crate::{Kernel, Map, Plan, Work, positions};

/// The least positions that become one loop, and the least in all that are worth a longer shader.
const MIN_TERMS: u64 = 16;
const MIN_POSITIONS: u64 = 1 << 19;
/// Tiles take a longer sum in chunks, since its rounding error grows with the terms that one thread adds in a row.
const MAX_TILED_TERMS: u64 = 1 << 14;
/// The most that one thread takes in a row, whatever a hint asks. Nothing could stop it, and its sum of floats would stall.
const MAX_TERMS_EACH: u64 = 1 << 17;

pub(super) fn propose(request: &mut Request, kernel: &Kernel) -> Option<Cooperative> {
    let Work::Map(map) = &kernel.work else { return None };
    let domain = &map.function.domain;
    let is_asked =
        request.hint(Tunable::ShareLoop).is_some() || request.hint(Tunable::Tile).is_some_and(|tile| tile > 0);
    let may_pay = positions::count(domain) >= MIN_POSITIONS && !request.target.is_software;
    let asks_for_bins = request.hint(Tunable::PrivateBins).is_some_and(|copies| copies > 0);
    // The new loop has no guard, and no strategy shares one that indexes a local array.
    let is_plain = map.outputs.is_empty() && !kernel.cost.may_run_long() && map.function.used_locals().is_empty();
    if !(is_asked || may_pay) || asks_for_bins || !is_plain {
        return None;
    }
    let kept = axes_of_addresses(&map.function)?;
    let terms = positions::count(&extents(domain, !kept));
    if !(if is_asked { 2 } else { MIN_TERMS }..=MAX_TRIPS.into()).contains(&terms) {
        return None;
    }
    let in_chunks = |chunks| {
        let function = with_loop(request.plan, &map.function, kept, chunks)?;
        Some(Kernel::of_work(request.plan, Work::Map(Box::new(Map { function, outputs: Vec::new() })), kernel.hints))
    };
    let looping = in_chunks(1)?;
    // What stops these says nothing of a loop that the source has.
    let mut quiet = Request::new(request.plan, request.target, request.hints);
    let tiled = loop_tiles::propose(&mut quiet, &looping);
    let chunks = terms.div_ceil(MAX_TILED_TERMS) as u32;
    if tiled.is_some()
        && chunks > 1
        && let Some(mut schedule) = loop_tiles::propose(&mut quiet, &in_chunks(chunks)?)
    {
        schedule.description =
            format!("{terms} positions that store alike as {chunks} loops; {}", schedule.description);
        return Some(schedule);
    }
    let mut schedule = tiled
        .or_else(|| shared_loop::propose(&mut quiet, &looping))
        .or_else(|| a_thread_for_each(&quiet, &looping, kept))?;
    if terms / u64::from(schedule.settings.get(Tunable::ShareLoop).unwrap_or(1)) > MAX_TERMS_EACH {
        return None;
    }
    schedule.description = format!("{terms} positions that store alike as one loop; {}", schedule.description);
    Some(schedule)
}

/// The axes that some store's address depends on, if the function has stores and all of them combine.
fn axes_of_addresses(function: &Function) -> Option<Axes> {
    let keeps_order = |it: &Instruction| matches!(it.op, Op::Store { combine: None, .. } | Op::Read { .. });
    let is_store = |it: &Instruction| matches!(it.op, Op::Store { .. });
    if function.any(&function.body, &keeps_order) || !function.any(&function.body, &is_store) {
        return None;
    }
    let (dependence, mut axes) = (Dependence::of(function), 0);
    function.walk(&function.body, &mut |Instruction { op, args, .. }| {
        if matches!(op, Op::Store { .. }) {
            axes |= dependence.of_all(StoreArgs::of(op, args).address);
        }
    });
    Some(axes)
}

/// A function over the `kept` axes alone, with a loop over the others, unless a store would be left in that.
/// Several `chunks` of that loop lie along a further axis.
fn with_loop(plan: &Plan, source: &Function, kept: Axes, chunks: u32) -> Option<Function> {
    let (mut domain, folded) = (extents(&source.domain, kept), extents(&source.domain, !kept));
    if domain.is_empty() {
        domain.push(1);
    }
    let chunk_axis = domain.len() as u8;
    if chunks > 1 {
        domain.push(chunks);
    }
    let terms: u32 = folded.iter().product();
    let chunk_terms = terms.div_ceil(chunks);
    let mut b = Builder::new(plan, domain);
    let chunk = if chunks > 1 { b.operation(Operation::Position(chunk_axis), &[])[0] } else { b.int(0) };
    let bounds = [b.int(0), b.int(chunk_terms)];
    b.counted_loop(bounds, 1, &[], |b, counter, _| {
        let mut term = b.times_plus(chunk, chunk_terms, counter);
        let mut exists = b.constant(Base::Bool, 1);
        if chunks * chunk_terms > terms {
            exists = b.is_below(term, terms);
            term = b.binary_with(BinaryOp::Min, term, (terms - 1).into());
        }
        let (mut along_folded, mut kept_axes) = (b.coordinates(term, &folded).into_iter(), 0..);
        let coordinate = |axis: usize| match kept >> axis & 1 {
            0 => along_folded.next().expect("each folded axis has a coordinate"),
            _ => b.operation(Operation::Position(kept_axes.next().expect("axes are few")), &[])[0],
        };
        let position: Vec<Value> = (0..source.domain.len()).map(coordinate).collect();
        // Coordinates tell the analyses more than the index that a copy would load by.
        b.when(exists, |b| {
            b.inline(source, &position, &mut |b, instruction, args| match instruction.op {
                Op::Pure(Operation::Element(slot)) => {
                    Some(b.operation(Operation::Load(slot, Address::Coordinates), &position))
                }
                Op::Pure(load @ Operation::Load(..)) => Some(b.operation(load, args)),
                _ => None,
            });
        });
        Vec::new()
    });
    let mut function = b.finish(Vec::new());
    sink_stores(plan, &mut function);
    let stores_inside = |it: &Instruction| {
        it.op.blocks().iter().any(|block| function.any(block, &|inner| matches!(inner.op, Op::Store { .. })))
    };
    let is_left = function.instructions_of(&function.body).any(stores_inside);
    (!is_left).then_some(function)
}

/// The schedule in which no loop is shared, if there are enough positions and neighbouring ones load side by side.
fn a_thread_for_each(request: &Request, kernel: &Kernel, kept: Axes) -> Option<Cooperative> {
    let function = kernel.work.functions()[0];
    let count: u32 = function.domain.iter().product();
    let may_pay = count >= ENOUGH_THREADS / 2 && kept & X_AXIS != 0;
    if !request.hint(Tunable::ShareLoop).map_or(may_pay, |threads| threads == 1) {
        return None;
    }
    let threads = request.threads(THREADS);
    let pass = Pass::build(request.plan, threads, count.div_ceil(threads), |b, thread| {
        let (exists, _, position) = b.own_position(thread, threads, &function.domain);
        b.when(exists, |b| _ = b.inline(function, &position, &mut |_, _, _| None));
    });
    let settings = ScheduleHints::from_iter([(Tunable::Threads, threads), (Tunable::PerThread, 1)]);
    Some(Cooperative::single(pass, "a thread for each".to_owned(), settings))
}
