//! The instructions of the lane machine.

use cgis_ir::{Base, BinaryOp, BufferId, Combine, Layout, SlotId, UnaryOp};
use cgis_opt::probe::Probe;
use cgis_opt::ssa::Statement;

use super::fuse::Pair;

/// The size of a lane.
const WORD_BYTES: u32 = u32::BITS / 8;

/// One word of each element of a buffer.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Column {
    pub(super) buffer: BufferId,
    pub(super) stride: u8,
    pub(super) offset: u8,
}

impl Column {
    /// Those of a leaf, one for each component.
    pub(super) fn of(layout: &Layout, slot: SlotId) -> impl Iterator<Item = Self> {
        let buffer = layout[slot].buffer;
        let stride = (layout.buffers[buffer].stride_bytes / WORD_BYTES) as u8;
        layout[slot].byte_offsets.iter().map(move |offset| Self { buffer, stride, offset: (offset / WORD_BYTES) as u8 })
    }

    /// That of a leaf's first component.
    pub(super) fn first(layout: &Layout, slot: SlotId) -> Self {
        Self::of(layout, slot).next().expect("a leaf has a component")
    }
}

/// What an instruction does.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Op {
    Constant(u32),
    /// The word at this byte of the scalars.
    Scalar(u32),
    /// A value that the caller puts in its register.
    Input(u32),
    /// Whether a lane holds an element.
    Valid,
    Position(u8),
    /// The word at these offsets from each lane's position, clamped or wrapped.
    Load {
        column: Column,
        offsets: [i32; 3],
        wrap: bool,
    },
    /// The word of the element with this number.
    Lookup(Column),
    Convert(Base, Base),
    Unary(UnaryOp, Base),
    Binary(BinaryOp, Base),
    /// Of `a, b, c`: the first operation on `a` and `b`, then the second on that and `c`.
    Pair(Pair),
    /// Of `condition, a, b`: the sum where the condition holds, else `a`.
    AddIf(Base),
    /// Of `condition, accept, reject`.
    Select,
    Copy,
    /// Of `mask, element, value`.
    Scatter(Column, Option<(Combine, Base)>),
    /// Of a mask and three operands, for the site with this number.
    Probe(u32, Probe),
    /// Saves the set of live chunks.
    Enter,
    /// Drops the chunks in which no lane has both operands true, and if none is left goes to this instruction.
    Narrow(u32),
    /// Goes back to this instruction.
    Repeat(u32),
    /// Restores what the last `Enter` saved.
    Leave,
}

/// Where a value is: the first of its chunks.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Register {
    pub(super) start: u32,
    /// Masks a chunk's number: zero if all lanes are alike, and one chunk stands for all.
    pub(super) spread: u8,
}

impl Register {
    /// Whether all lanes are alike.
    pub(super) fn is_uniform(self) -> bool {
        self.spread == 0
    }
}

/// One instruction. Unused operands are the default register.
#[derive(Clone, Copy, Debug)]
pub(super) struct Instr {
    pub(super) op: Op,
    pub(super) result: Register,
    pub(super) args: [Register; 4],
}

/// A function, compiled for one launch.
#[derive(Debug, Default)]
pub(super) struct Code {
    pub(super) instrs: Vec<Instr>,
    /// By instruction, what it was made from.
    pub(super) statements: Vec<Option<Statement>>,
    /// The instructions before this one give the same for every tile, and run only once.
    pub(super) body: usize,
    /// By number; `None` for one that is not needed.
    pub(super) inputs: Vec<Option<Register>>,
    /// None of them is uniform.
    pub(super) outputs: Vec<Register>,
    /// The chunks that all registers take up.
    pub(super) chunks: usize,
}
