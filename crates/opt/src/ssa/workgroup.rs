//! What the threads of a GPU's workgroup can do together. Only the functions of a
//! [`Cooperative`](crate::schedule::Cooperative) schedule have these instructions, and no kernel does.

use cgis_ir::{Base, Combine, Id, SlotId, Vector};

use super::{Function, Values};
use crate::schedule::QUAD;
use crate::{Plan, ScalarSlotId};

pub type SharedId = Id<Shared>;

/// An array in workgroup memory. It starts with any contents.
#[derive(Clone, Debug)]
pub struct Shared {
    pub name: String,
    /// One, two or four numbers. An atomic array has single ones, and of 64 bits only if the kernel combines such.
    pub ty: Vector,
    pub length: u32,
    /// Whether threads may combine with its entries.
    pub is_atomic: bool,
}

/// An instruction that keeps its order among the others, and among the stores.
///
/// An *index* is an `int` or a `uint`. Nothing checks it, so it must be in range whenever the instruction runs. The
/// first argument of each that writes is a condition.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum WorkgroupOp {
    /// The argument is an index, and the results are the entry's components.
    ReadShared(SharedId),
    /// After the condition come an index and the components.
    WriteShared(SharedId),
    /// The same, atomically.
    CombineShared(SharedId, Combine),
    /// The arguments are an index and a `uint`, which the entry of an atomic array may become if it is 0. The result is
    /// the entry after that.
    ClaimShared(SharedId),
    /// Waits for all threads of the workgroup, which then see what the others have written to its memory. All of them
    /// must reach it, and equally often.
    Barrier,
    /// The argument is a quarter of the number in storage order of an element, and the results are the components of
    /// that element's leaf and of the next three, which all exist. Where the layout allows, it loads 16 bytes at a
    /// time.
    ReadQuad(SlotId),
    /// After the condition come such a quarter and such components. It rounds them to the stream's format.
    WriteQuad(SlotId),
    /// After the condition come the number of a component among those of all elements of a leaf, and a value to combine
    /// with it. The components of the leaf lie side by side.
    CombineComponent(SlotId, Combine),
    /// The argument is the index of a word of the partial results, which last from one pass to the next. The result is
    /// a `uint`.
    ReadPartial,
    /// After the condition come such an index and a `uint`.
    WritePartial,
    /// After the condition come the components of a leaf of a scalar that lies on the device. No thread of the same
    /// pass may read it, but for this one before it writes.
    WriteScalar(ScalarSlotId),
}

impl Shared {
    /// The workgroup memory that it takes.
    pub fn bytes(&self) -> u32 {
        (self.length * self.ty.bytes()).next_multiple_of(16)
    }
}

impl WorkgroupOp {
    /// Whether it changes memory under a condition, and gives no result.
    pub fn writes(self) -> bool {
        match self {
            Self::WriteShared(_)
            | Self::CombineShared(..)
            | Self::WriteQuad(_)
            | Self::CombineComponent(..)
            | Self::WritePartial
            | Self::WriteScalar(_) => true,
            Self::ReadShared(_) | Self::ClaimShared(_) | Self::Barrier | Self::ReadQuad(_) | Self::ReadPartial => false,
        }
    }

    /// Whether it must run even if no result is used.
    pub(crate) fn has_effect(self) -> bool {
        self.writes() || matches!(self, Self::Barrier | Self::ClaimShared(_))
    }

    /// Whether it takes an index.
    pub(crate) fn is_indexed(self) -> bool {
        !matches!(self, Self::Barrier | Self::WriteScalar(_))
    }

    /// The types of the components that it reads or writes.
    pub(crate) fn moved(self, plan: &Plan, function: &Function) -> Vec<Base> {
        let (ty, count) = match self {
            Self::ReadShared(id) | Self::WriteShared(id) | Self::CombineShared(id, _) => (function.shared[id].ty, 1),
            Self::Barrier => return Vec::new(),
            Self::ReadQuad(slot) | Self::WriteQuad(slot) => (plan.layout[slot].ty, QUAD as usize),
            Self::CombineComponent(slot, _) => (plan.layout[slot].ty.base.times(1), 1),
            Self::ClaimShared(_) | Self::ReadPartial | Self::WritePartial => (Vector::UINT, 1),
            Self::WriteScalar(slot) => (plan.scalars.slots[slot].ty, 1),
        };
        vec![ty.base; usize::from(ty.width) * count]
    }

    /// Whether these are the right arguments and results for it.
    pub(super) fn accepts(self, plan: &Plan, function: &Function, args: &Values, results: &Values) -> bool {
        let types = |values: &Values| values.iter().map(|&value| function.ty(value)).collect::<Vec<_>>();
        let mut args = types(args).into_iter();
        let results = types(results);
        let moved = self.moved(plan, function);
        if self.writes() && args.next() != Some(Base::Bool) {
            return false;
        }
        if self.is_indexed() && !matches!(args.next(), Some(Base::Int | Base::Uint)) {
            return false;
        }
        if matches!(self, Self::ClaimShared(_)) && args.next() != Some(Base::Uint) {
            return false;
        }
        if self.writes() { args.eq(moved) && results.is_empty() } else { args.len() == 0 && results == moved }
    }
}
