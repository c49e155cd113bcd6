//! Whether a kernel's stores keep their meaning once other threads run the iterations of its loops.
//!
//! One position's stores, and its reads in place, happen in the order of the text. Threads keep no such order among
//! each other. So the accesses to each buffer must not care about it, or all those to one element must fall to one
//! thread.

use std::collections::BTreeMap;

use cgis_ir::{Base, BinaryOp, BufferId, SlotId, UnaryOp};

use super::Runs;
use super::counted::{Counted, Refusal};
use crate::analysis::Range;
use crate::ssa::{Address, Block, Function, Instruction, Op, Operation, Value};
use crate::{Kernel, Plan};

/// How deep an address is taken apart.
const MAX_DEPTH: u32 = 8;

/// A store, or a read in place.
struct Access<'a> {
    instruction: &'a Instruction,
    slot: SlotId,
    address: &'a [Value],
    /// The number of the shared loop that it stands in.
    inside: Option<usize>,
    /// Whether it may run before the last shared iteration has ended.
    is_early: bool,
    runs: Runs,
}

/// A 32-bit integer as a sum of multiples of values, in which `None` is the number of the iteration.
#[derive(Clone, Default, PartialEq)]
struct Linear {
    factors: BTreeMap<Option<Value>, i32>,
    constant: i32,
}

/// Checks the accesses of a kernel whose `loops` are shared. That `is_aligned` if iterations with one number fall to
/// one thread.
pub(super) fn check(plan: &Plan, kernel: &Kernel, loops: &[Counted], is_aligned: bool) -> Result<(), Refusal> {
    let function = loops[0].function;
    let mut search = Search { plan, function, loops, passed: 0, buffers: BTreeMap::new() };
    search.block(&function.body, None, Runs::Once);
    for (buffer, accesses) in search.buffers {
        let combine =
            |access: &Access| if let Op::Store { combine, .. } = access.instruction.op { combine } else { None };
        let early = || accesses.iter().filter(|access| access.is_early);
        let used = kernel.effects.buffers.iter().find(|used| used.buffer == buffer).expect("the kernel uses it");
        // A store that meets no other position's is not atomic.
        let is_atomic = |access: &Access| used.slots.get(&access.slot).is_some_and(|slot| slot.contested);
        let commute =
            accesses.iter().all(|it| combine(it).is_some() && combine(it) == combine(&accesses[0]) && is_atomic(it));
        let is_read_first = early().all(Access::is_read);
        let is_left_to_one = early().all(|access| access.inside.is_none() && !access.is_read());
        if !(commute
            || is_read_first
            || is_left_to_one
            || store_one_value(loops, &accesses)
            || are_apart(plan, loops, &accesses, is_aligned))
        {
            let store = early().find(|access| !access.is_read()).expect("not all of them are reads");
            return Err(Refusal::Because("iterations may store to the same element", store.instruction.statement));
        }
    }
    Ok(())
}

/// Whether there is just a plain store of a value that no iteration changes, such as a mark.
fn store_one_value(loops: &[Counted], accesses: &[Access]) -> bool {
    let [Access { instruction, address, inside: Some(number), runs: Runs::Once, .. }] = *accesses else {
        return false;
    };
    let Counted { function, captured, .. } = &loops[number];
    let is_fixed = |value: &Value| function.constant(*value).is_some() || captured.contains(value);
    matches!(instruction.op, Op::Store { combine: None, .. })
        && instruction.args[1 + address.len()..].iter().all(is_fixed)
}

/// Whether each iteration has an element to itself.
fn are_apart(plan: &Plan, loops: &[Counted], accesses: &[Access], is_aligned: bool) -> bool {
    let Some(first) = accesses[0].inside else { return false };
    let form = |access: &Access| -> Option<Vec<Option<Linear>>> {
        if access.runs == Runs::Repeatedly {
            return None;
        }
        let counted = &loops[access.inside?];
        Some(access.address.iter().map(|&value| Linear::of(counted, value, MAX_DEPTH)).collect())
    };
    let forms: Option<Vec<_>> = accesses.iter().map(form).collect();
    let Some(forms) = forms else { return false };
    let is_apart = |axis: usize| {
        let stride = forms[0][axis].as_ref().and_then(|form| form.factors.get(&None)).map_or(0, |it| it.unsigned_abs());
        let never_wraps = |access: &Access| {
            let most = access.inside.and_then(|number| loops[number].repeated.trip_count.most());
            stride % 2 == 1 || most.is_some_and(|most| most.checked_mul(stride).is_some())
        };
        stride != 0 && forms.iter().all(|form| form.get(axis) == forms[0].get(axis)) && accesses.iter().all(never_wraps)
    };
    let kinds: Vec<Address> = accesses.iter().map(Access::kind).collect();
    let is_one_loop = accesses.iter().all(|access| access.inside == Some(first));
    let are_aligned = is_aligned && loops.iter().all(Counted::is_covered);
    let has_reads = accesses.iter().any(Access::is_read);
    // Beyond a border, a read takes an element of another iteration. That matters unless only dropped stores use it.
    let is_unseen = || {
        let Counted { function, repeated, accumulators, .. } = &loops[first];
        let is_elsewhere = |it: &Instruction| {
            matches!(it.op, Op::Store { .. })
                && !accesses
                    .iter()
                    .any(|access| std::ptr::eq(access.instruction, it) && access.address == accesses[0].address)
        };
        is_one_loop
            && accesses.iter().all(|access| access.address == accesses[0].address)
            && accumulators.parameters().next().is_none()
            && !function.any(&repeated.body, &is_elsewhere)
    };
    let stays_inside = accesses.iter().all(|access| !access.is_read() || access.is_inside(plan, loops));
    kinds.iter().all(|&kind| kind == kinds[0])
        && (0..forms[0].len()).any(is_apart)
        && (loops.len() == 1 || is_one_loop && !has_reads || are_aligned)
        && (stays_inside || is_unseen())
}

impl Access<'_> {
    fn is_read(&self) -> bool {
        matches!(self.instruction.op, Op::Read { .. })
    }

    fn kind(&self) -> Address {
        let (Op::Store { address, .. } | Op::Read { address, .. }) = self.instruction.op else {
            unreachable!("an access is a store or a read")
        };
        address
    }

    /// Whether its address is proved to lie inside the stream, in the shared iterations of its loop.
    fn is_inside(&self, plan: &Plan, loops: &[Counted]) -> bool {
        let counted = &loops[self.inside.expect("it stands in a shared loop")];
        let fits =
            |(&at, extent): (&Value, u32)| Range { low: 0, high: i128::from(extent) - 1 }.contains(counted.range(at));
        self.kind() != Address::Coordinates || self.address.iter().zip(plan.extents(self.slot)).all(fits)
    }
}

/// Finds the accesses, by buffer.
struct Search<'a, 'l> {
    plan: &'a Plan,
    function: &'a Function,
    loops: &'l [Counted<'a>],
    /// How many of the shared loops lie behind.
    passed: usize,
    buffers: BTreeMap<BufferId, Vec<Access<'a>>>,
}

impl<'a> Search<'a, '_> {
    fn block(&mut self, block: &'a Block, inside: Option<usize>, runs: Runs) {
        for instruction in self.function.instructions_of(block) {
            if let Op::Store { slot, address, .. } | Op::Read { slot, address } = instruction.op {
                let axes = if address == Address::Coordinates { self.plan.extents(slot).len() } else { 1 };
                let address = &instruction.args[usize::from(matches!(instruction.op, Op::Store { .. }))..][..axes];
                let is_early = self.passed < self.loops.len() || runs == Runs::Repeatedly;
                let access = Access { instruction, slot, address, inside, is_early, runs };
                self.buffers.entry(self.plan.layout[slot].buffer).or_default().push(access);
            }
            let shared = self.loops.iter().position(|counted| std::ptr::eq(counted.instruction, instruction));
            let is_around = matches!(instruction.op, Op::Loop(_))
                && self.loops.iter().any(|counted| counted.is_within(instruction));
            for inner in instruction.op.blocks() {
                self.block(inner, inside.or(shared), if is_around { Runs::Repeatedly } else { runs });
            }
            self.passed += usize::from(shared.is_some());
        }
    }
}

impl Linear {
    fn of(counted: &Counted, value: Value, depth: u32) -> Option<Self> {
        let function = counted.function;
        if !matches!(function.ty(value), Base::Int | Base::Uint) {
            return None;
        }
        if let Some(bits) = function.constant(value) {
            return Some(Self { constant: bits as i32, ..Self::default() });
        }
        let leaf = |value, factor| Self { factors: BTreeMap::from([(value, factor)]), constant: 0 };
        let parameters = &counted.repeated.body.parameters;
        if let Some(&(number, step)) = counted.counters.iter().find(|&&(number, _)| parameters[number] == value) {
            let start = counted.instruction.args[number];
            let start =
                if function.constant(start).is_some() { Self::of(counted, start, 0)? } else { leaf(Some(start), 1) };
            return Some(start.plus(leaf(None, step as i32), 1));
        }
        if counted.captured.contains(&value) {
            return Some(leaf(Some(value), 1));
        }
        let (operation, args) = function.operation(value)?;
        let arg = |index: usize| Self::of(counted, args[index], depth.checked_sub(1)?);
        match operation {
            Operation::Convert(_) => arg(0),
            Operation::Unary(UnaryOp::Negate) => Some(Self::default().plus(arg(0)?, -1)),
            Operation::Binary(BinaryOp::Add) => Some(arg(0)?.plus(arg(1)?, 1)),
            Operation::Binary(BinaryOp::Subtract) => Some(arg(0)?.plus(arg(1)?, -1)),
            Operation::Binary(BinaryOp::Multiply) => {
                Some(Self::default().plus(arg(0)?, function.constant(args[1])? as i32))
            }
            _ => None,
        }
    }

    /// This plus a multiple of `other`.
    fn plus(mut self, other: Self, times: i32) -> Self {
        for (value, factor) in other.factors {
            let own = self.factors.entry(value).or_default();
            *own = own.wrapping_add(factor.wrapping_mul(times));
        }
        self.constant = self.constant.wrapping_add(other.constant.wrapping_mul(times));
        self
    }
}
