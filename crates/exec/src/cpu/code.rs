//! The instructions of the lane machine.

use cgis_ir::{Base, BinaryOp, BufferId, Combine, FunctionId, Layout, Slot, StmtId, UnaryOp, VariableId};

use super::probe::Probe;

/// One word of each element of a buffer.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Column {
    pub(super) buffer: BufferId,
    pub(super) stride: u8,
    pub(super) offset: u8,
}

impl Column {
    /// Those of some leaves, in the order of their words.
    pub(super) fn of(layout: &Layout, slots: &[Slot]) -> Vec<Self> {
        let columns = slots.iter().flat_map(|slot| {
            let (buffer, stride) = (slot.buffer, layout.buffers[slot.buffer].stride as u8);
            slot.offsets.iter().map(move |&offset| Self { buffer, stride, offset: offset as u8 })
        });
        columns.collect()
    }
}

/// What an instruction, or a node of the graph, does.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Op {
    Constant(u32),
    /// A word of the scalars.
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
    Pair(BinaryOp, BinaryOp, Base),
    /// Of `condition, a, b`: the sum where the condition holds, else `a`.
    AddIf(Base),
    /// Of `condition, accept, reject`.
    Select,
    Copy,
    /// A value that changes with each round of a loop. Only in the graph.
    Carried,
    /// What a carried value is after its loop. Only in the graph.
    Final,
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

impl Op {
    /// Whether it is there for what it does, and gives no value.
    pub(super) fn is_effect(self) -> bool {
        matches!(self, Self::Scatter(..) | Self::Probe(..))
    }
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

/// What an instruction was made from.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Origin {
    pub(super) stmt: Option<(FunctionId, StmtId)>,
    /// The first variable that its result is assigned to, and which word of it. Only the listings of tests show it.
    pub(super) variable: Option<(FunctionId, VariableId, u32)>,
}

/// A function, compiled for one launch.
#[derive(Debug, Default)]
pub(super) struct Code {
    pub(super) instrs: Vec<Instr>,
    /// By instruction.
    pub(super) origins: Vec<Origin>,
    /// The instructions before this one give the same for every tile, and run only once.
    pub(super) body: usize,
    /// By number; `None` for one that is not needed.
    pub(super) inputs: Vec<Option<Register>>,
    /// None of them is uniform.
    pub(super) outputs: Vec<Register>,
    /// The chunks that all registers take up.
    pub(super) chunks: usize,
}
