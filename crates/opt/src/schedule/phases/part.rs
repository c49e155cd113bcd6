//! A kernel as a part of a sequence with folds, and what it reads and writes.

use cgis_ir::{SlotId, Tunable};

use crate::schedule::{QUAD, Request, WORD_BYTES};
use crate::ssa::{Address, Function, Instruction, Op, Operation};
use crate::{Fold, Kernel, Output, Plan, ScalarSlotId, Sequence, Work};

/// The most instructions of a part, whose code is repeated within a thread.
const MAX_INSTRUCTIONS: u64 = 512;
/// The most loads from other positions. Wider stencils gain more from a schedule of their own.
const MAX_GATHERS: usize = 27;
/// The largest value of a fold.
const MAX_VALUE_BYTES: u32 = 128;

/// A map, or a fold that is no scan.
#[derive(Clone, Copy)]
pub(in crate::schedule) struct Part<'a> {
    pub(in crate::schedule) kernel: &'a Kernel,
    /// What it computes at one position.
    pub(in crate::schedule) function: &'a Function,
    pub(in crate::schedule) outputs: &'a [Output],
    pub(in crate::schedule) fold: Option<&'a Fold>,
}

impl<'a> Part<'a> {
    /// The parts of a sequence, if each is short and stores only its outputs. A software driver takes long over their
    /// merged code, so it gets that only on a hint.
    pub(in crate::schedule) fn all(request: &Request, sequence: &Sequence<'a>) -> Option<Vec<Self>> {
        if sequence.parts.len() < 2 || request.target.is_software && !is_hinted(request) {
            return None;
        }
        sequence.parts.iter().map(|kernel| Self::new(request.plan, kernel)).collect()
    }

    fn new(plan: &Plan, kernel: &'a Kernel) -> Option<Self> {
        let part = match &kernel.work {
            Work::Map(map) => Self { kernel, function: &map.function, outputs: &map.outputs, fold: None },
            Work::Fold(fold) if fold.scan.is_none() => {
                Self { kernel, function: &fold.element, outputs: &fold.outputs, fold: Some(fold) }
            }
            Work::Fold(_) | Work::Product(_) | Work::Sort(_) => return None,
        };
        let value_bytes: u32 = part.outputs.iter().map(|output| output.ty(plan).bytes()).sum();
        let is_short = kernel.cost.is_within(MAX_INSTRUCTIONS)
            && !kernel.any(|op| matches!(op, Op::Store { .. } | Op::ReadLocal(_) | Op::WriteLocal(_)))
            && (part.fold.is_none() || value_bytes <= MAX_VALUE_BYTES);
        let gathers = || part.reads(plan).into_iter().filter(|(_, read)| own_leaf(read).is_none());
        let suits = is_short && gathers().count() <= MAX_GATHERS && !gathers().any(|(_, read)| part.transposes(read));
        suits.then_some(part)
    }

    /// The extents of its positions. A kernel on scalars has none.
    pub(in crate::schedule) fn domain(self) -> &'a [u32] {
        &self.function.domain
    }

    /// Each leaf that it may load, with the instruction that does so.
    pub(in crate::schedule) fn reads(self, plan: &Plan) -> Vec<(SlotId, &'a Instruction)> {
        let mut reads = Vec::new();
        self.function.walk(&self.function.body, &mut |instruction| match instruction.op {
            Op::Pure(Operation::Load(slot, Address::Entry)) => {
                reads.extend(plan.layout.planes(slot).map(|plane| (plane, instruction)));
            }
            Op::Pure(Operation::Element(slot) | Operation::Gather { slot, .. } | Operation::Load(slot, _)) => {
                reads.push((slot, instruction));
            }
            _ => {}
        });
        reads
    }

    /// The leaves of streams that it writes.
    pub(in crate::schedule) fn written(self) -> impl Iterator<Item = SlotId> + 'a {
        self.outputs.iter().filter_map(|&output| match output {
            Output::Element(slot) => Some(slot),
            Output::Scalar(_) => None,
        })
    }

    /// The leaves of scalars that it writes.
    pub(in crate::schedule) fn scalars_written(self) -> impl Iterator<Item = ScalarSlotId> + 'a {
        self.kernel.effects.scalars_written.iter().copied()
    }

    /// The leaves of scalars that it reads.
    pub(in crate::schedule) fn scalars_read(self) -> impl Iterator<Item = ScalarSlotId> + 'a {
        self.kernel.effects.scalars_read.iter().copied()
    }

    /// Whether neighbours along x load from different rows, which takes tiles to be fast.
    fn transposes(self, read: &Instruction) -> bool {
        let moves = |at| self.function.values[at].affine.is_some_and(|affine| affine.factors[0] != 0);
        let is_indexed = matches!(read.op, Op::Pure(Operation::Load(_, Address::Coordinates)));
        self.domain().len() > 1 && self.domain()[0] > 1 && is_indexed && read.args[1..].iter().copied().any(moves)
    }
}

/// The leaf, if an instruction loads it at the current position.
pub(in crate::schedule) fn own_leaf(instruction: &Instruction) -> Option<SlotId> {
    match instruction.op {
        Op::Pure(Operation::Element(slot) | Operation::Gather { slot, offsets: [0, 0, 0], .. }) => Some(slot),
        _ => None,
    }
}

/// Whether a hint sets one of the tunables that merged folds obey.
pub(in crate::schedule) fn is_hinted(request: &Request) -> bool {
    request.hint(Tunable::Threads).is_some() || request.hint(Tunable::PerThread).is_some()
}

/// The instructions that these parts are made of.
pub(in crate::schedule) fn size<'a>(parts: impl Iterator<Item = Part<'a>>) -> u32 {
    parts.map(|part| part.kernel.cost.size as u32 + 1).sum()
}

/// The positions of a packet, where so many lie side by side in memory, and a thread should take `wanted`. Quads pay
/// only if some leaf is at most a word: single ones that are larger make wide accesses already.
pub(in crate::schedule) fn packet_width<'a>(
    plan: &Plan,
    mut parts: impl Iterator<Item = Part<'a>>,
    adjacent: u32,
    wanted: u32,
) -> u32 {
    let is_narrow = |slot: SlotId| plan.layout[slot].bytes() <= WORD_BYTES || plan.layout[slot].format.is_some();
    let has_narrow = parts.any(|part| {
        let mut loaded = part.reads(plan).into_iter().filter_map(|(_, read)| own_leaf(read));
        loaded.any(is_narrow) || part.fold.is_none() && part.written().any(is_narrow)
    });
    if has_narrow && adjacent.is_multiple_of(QUAD) && wanted.is_multiple_of(QUAD) { QUAD } else { 1 }
}

/// The registers that a leaf takes.
pub(in crate::schedule) fn words(plan: &Plan, slot: SlotId) -> u32 {
    plan.layout[slot].ty.bytes().div_ceil(WORD_BYTES)
}
