//! How the positions of a map are divided among threads.

use std::fmt;

use cgis_ir::{ScheduleHints, Tunable};

use super::hardware::BYTES_IN_FLIGHT;
use super::{Array, QUAD, Request, Resource, THREADS, Target, WORD_BYTES, counted, is_small};
use crate::analysis::Hazard;
use crate::ssa::Op;
use crate::{Kernel, Plan};

/// The elements that a thread takes when each is little work. It loads them all before it stores any.
const SMALL_ELEMENTS: u32 = 4;
/// The most quads that a thread takes to have [`BYTES_IN_FLIGHT`].
const MAX_QUADS: u32 = 4;
/// The most instructions of one position from each of those quads together.
const MAX_QUADS_INSTRUCTIONS: u64 = 160;
/// The most elements that a hint can give a thread, and the most instructions of those together.
const MAX_HINTED_ELEMENTS: u32 = 32;
const MAX_HINTED_INSTRUCTIONS: u64 = 8192;
/// The width and height of a patch. The 32 threads that run in step are then 8 × 4 positions, which tend to loop alike
/// and to read the same data.
const PATCH: [u32; 2] = [8, 16];

/// Which positions each thread of a map takes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Tiling {
    pub threads: u32,
    pub elements_per_thread: u32,
    pub order: Order,
}

/// How the positions of a workgroup lie.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Order {
    /// In storage order. A thread's elements are a workgroup's threads apart.
    Linear,
    /// A thread's elements lie below each other, so that their gathers share loads.
    Columns,
    /// A thread's elements form quads in storage order, which are a workgroup's threads apart. So it owns whole words
    /// of a stream with a format.
    Quads,
    /// A workgroup is a rectangle of this width, with one element a thread. The planes of a volume count as more rows.
    Patches { width: u32 },
}

impl Tiling {
    /// The usual tiling, changed by those of the kernel's hints that it can obey.
    pub(super) fn propose(plan: &Plan, kernel: &Kernel, domain: &[u32], target: Target) -> Self {
        let mut tiling = Self::usual(plan, kernel, domain, target);
        tiling.threads = Request::new(plan, target, kernel.hints).threads(tiling.threads);
        if let Order::Patches { width } = &mut tiling.order {
            *width = tiling.threads.min(*width);
        }
        match kernel.hints.get(Tunable::PerThread) {
            Some(elements) if tiling.can_take(kernel, elements) => Self { elements_per_thread: elements, ..tiling },
            Some(_) | None => tiling,
        }
    }

    /// Whether each thread can take so many elements. Those past the end of the domain run too, so they must have no
    /// effect, and all draw on one budget for their loops.
    fn can_take(self, kernel: &Kernel, elements: u32) -> bool {
        let is_repeatable = kernel.bounds.is_none()
            && !kernel.cost.may_run_long()
            && !kernel.any(|op| matches!(op, Op::Store { .. } | Op::Read { .. } | Op::Log { .. }))
            && !kernel.any(|op| matches!(op, Op::ReadLocal(_) | Op::WriteLocal(_)));
        let suits_order = match self.order {
            Order::Linear | Order::Columns => true,
            Order::Quads => elements.is_multiple_of(QUAD),
            Order::Patches { .. } => false,
        };
        let is_short = kernel.cost.size * u64::from(elements) <= MAX_HINTED_INSTRUCTIONS;
        is_repeatable && suits_order && (1..=MAX_HINTED_ELEMENTS).contains(&elements) && is_short
    }

    fn usual(plan: &Plan, kernel: &Kernel, domain: &[u32], target: Target) -> Self {
        let count: u32 = domain.iter().product();
        let linear = Self { threads: THREADS, elements_per_thread: 1, order: Order::Linear };
        if kernel.bounds.is_some() {
            return linear;
        }
        if count == 1 {
            return Self { threads: 1, ..linear };
        }
        if is_small(plan, kernel) {
            if suits_quads(plan, kernel) {
                let elements_per_thread = QUAD * quads_per_thread(plan, kernel, target);
                return Self { elements_per_thread, order: Order::Quads, ..linear };
            }
            let has_columns = kernel.uses_position() && domain.get(1).is_some_and(|&rows| rows >= SMALL_ELEMENTS);
            let order = if has_columns { Order::Columns } else { Order::Linear };
            return Self { elements_per_thread: SMALL_ELEMENTS, order, ..linear };
        }
        let [width, height] = PATCH;
        let holds_patches = domain.len() > 1 && domain[0] >= width && count / domain[0] >= height;
        if holds_patches && (kernel.diverges || kernel.cost.may_run_long()) {
            return Self { threads: width * height, order: Order::Patches { width }, ..linear };
        }
        linear
    }

    pub(super) fn settings(self) -> ScheduleHints {
        ScheduleHints::default().with(Tunable::Threads, self.threads).with(Tunable::PerThread, self.elements_per_thread)
    }

    /// The threads that a domain needs when each takes a column.
    pub fn column_count(self, domain: &[u32]) -> u32 {
        domain.iter().product::<u32>() / domain[1] * domain[1].div_ceil(self.elements_per_thread)
    }

    pub(super) fn workgroups(self, domain: &[u32]) -> u32 {
        let count: u32 = domain.iter().product();
        match self.order {
            Order::Linear | Order::Quads => count.div_ceil(self.threads * self.elements_per_thread),
            Order::Columns => self.column_count(domain).div_ceil(self.threads),
            Order::Patches { width } => domain[0].div_ceil(width) * (count / domain[0]).div_ceil(self.threads / width),
        }
    }
}

/// Whether a small kernel stores parts of words, or goes straight through a stream with a format.
fn suits_quads(plan: &Plan, kernel: &Kernel) -> bool {
    kernel.effects.slots().any(|(slot, used)| {
        let slot = &plan.layout[slot];
        let stores_parts = used.written_all && !slot.bytes().is_multiple_of(WORD_BYTES);
        let goes_through = slot.format.is_some() && (used.read_own || used.written_all) && !kernel.uses_position();
        stores_parts || goes_through
    })
}

fn quads_per_thread(plan: &Plan, kernel: &Kernel, target: Target) -> u32 {
    if target.is_software || kernel.effects.slots().any(|(_, used)| used.read_any) {
        return 1;
    }
    let (mut loaded, mut stored) = (0, 0);
    for (slot, used) in kernel.effects.slots() {
        loaded += u32::from(used.read_own) * plan.layout[slot].bytes();
        stored += u32::from(used.written_all) * plan.layout[slot].bytes();
    }
    let wanted = BYTES_IN_FLIGHT.div_ceil(QUAD * loaded.max(stored));
    let affordable = MAX_QUADS_INSTRUCTIONS / kernel.cost.instructions.expect("a small kernel ends").max(1);
    wanted.min(affordable as u32).clamp(1, MAX_QUADS)
}

/// Whether a map in the order of quads touches an array in no other way, and finds the last quad there whole.
pub(super) fn moves_in_quads(domain: &[u32], array: &Array) -> bool {
    let is_read = matches!(array.resource, Resource::Old(_)) || array.used.hazard() == Hazard::None;
    let is_gathered = is_read && array.used.any(|slot| slot.read_any);
    let has_whole_quads = domain.iter().product::<u32>().is_multiple_of(QUAD) || !array.cut.has_whole_words();
    has_whole_quads && !is_gathered && (!array.is_writable || array.used.is_replaced)
}

impl fmt::Display for Tiling {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "workgroups of {}, {} a thread",
            counted(self.threads, "thread"),
            counted(self.elements_per_thread, "element")
        )?;
        match self.order {
            Order::Linear => write!(f, ", in storage order"),
            Order::Quads => write!(f, ", {QUAD} side by side"),
            Order::Columns => write!(f, ", below each other"),
            Order::Patches { width } => write!(f, ", in patches of {width} by {}", self.threads / width),
        }
    }
}
