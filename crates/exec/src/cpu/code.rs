//! The instructions of the lane machine.

use cgis_ir::{Base, BinaryOp, BufferId, Combine, Format, Layout, Slot, SlotId, UnaryOp};
use cgis_opt::MessageId;
use cgis_opt::probe::Probe;
use cgis_opt::ssa::{Address, Statement};

use super::superinstructions::Pair;

/// The size of a lane.
const WORD_BYTES: u32 = u32::BITS / 8;

/// The registers that a value of this type takes. The low word comes first.
pub(super) fn words(ty: Base) -> u32 {
    ty.bytes() / WORD_BYTES
}

/// One *cell* of each element in one plane of a buffer. A cell is a word, or in a stream with a format one component.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Column {
    pub(super) buffer: BufferId,
    pub(super) plane: u16,
    /// These two count cells.
    pub(super) stride: u8,
    pub(super) offset: u8,
    /// The format, and the type that it stores.
    pub(super) narrow: Option<(Format, Base)>,
}

impl Column {
    /// Those of a leaf: one for each component, or two if that has 64 bits.
    pub(super) fn of(layout: &Layout, slot: SlotId) -> impl Iterator<Item = Self> {
        let Slot { ty, format, buffer, plane, ref byte_offsets, .. } = layout[slot];
        let cell_bytes = format.map_or(WORD_BYTES, Format::bytes);
        let first = Self {
            buffer,
            plane: u16::try_from(plane).expect("an array has a limited length"),
            stride: (layout.buffers[buffer].stride_bytes / cell_bytes) as u8,
            offset: 0,
            narrow: format.map(|format| (format, ty.base)),
        };
        let cells =
            byte_offsets.iter().flat_map(move |start| (0..words(ty.base)).map(move |word| start / cell_bytes + word));
        cells.map(move |cell| Self { offset: cell as u8, ..first })
    }

    /// Those to which an address of this kind adds its number.
    pub(super) fn addressed(layout: &Layout, slot: SlotId, address: Address) -> Vec<Self> {
        let columns = Self::of(layout, slot);
        match address {
            Address::Index => columns.collect(),
            Address::Entry => columns.map(|column| Self { plane: 0, ..column }).collect(),
            Address::Coordinates => unreachable!("coordinates have been expanded"),
        }
    }

    /// That of a leaf's first component.
    pub(super) fn first(layout: &Layout, slot: SlotId) -> Self {
        Self::of(layout, slot).next().expect("a leaf has a component")
    }
}

/// Where a store writes, and how.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Target {
    pub(super) column: Column,
    pub(super) combine: Option<(Combine, Base)>,
}

/// Where one word of each entry of a local or a table lies, among those of all.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Entries {
    pub(super) start: u32,
    pub(super) length: u32,
}

/// An operation whose operands or result have 64 bits.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Wide {
    Convert(Base, Base),
    Unary(UnaryOp, Base),
    Binary(BinaryOp, Base),
}

/// What an instruction does.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Op {
    Constant(u32),
    /// The word at this byte of the scalars.
    Scalar(u32),
    /// The word of the scalars that is so many after the one with this number.
    ScalarAt(u8),
    /// The entry with this index.
    Table(Entries),
    ReadLocal(Entries),
    /// Of `mask, index, value`.
    WriteLocal(Entries),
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
    /// The word of the entry with this number, counted from the column's plane.
    Lookup(Column),
    /// The same as it is now, in a stream that the launch takes in place.
    Read(Column),
    Round(Format, Base),
    /// Of the low and the high word of each operand: the low word of the result.
    Wide(Wide),
    /// The high word of the result of the instruction before, which sets it. The low word is its operand.
    High,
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
    /// A direct store. Of `mask, element, value`, and of the high word if a 64-bit value combines.
    Scatter(Target),
    /// Of `mask, entry`: starts the records of any other store. Its entries count from `first_entry`.
    Record {
        destination: u32,
        first_entry: u32,
    },
    /// Adds its operand to the values of those records.
    RecordWord,
    /// Hands in the records of this destination, and does not wait for the end of the tile.
    HandIn(u32),
    /// Of a mask: starts a printed line in those lanes.
    Print(MessageId),
    /// Of a mask: starts the report of a failed assertion.
    Fail(MessageId),
    /// Adds its operand to what the last of those two has started.
    LogWord,
    /// Of a mask: those lanes have each done so many operations.
    Count(u32),
    /// Of a mask and three operands, for the site with this number.
    Probe(u32, Probe),
    /// Saves the set of live chunks.
    Enter,
    /// Drops the chunks in which no lane has both operands true, and if none is left goes to this instruction.
    Filter(u32),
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
    /// The entries of all tables, little-endian like the scalars.
    pub(super) tables: Vec<[u8; 4]>,
    /// The number of entries in all locals.
    pub(super) local_entries: u32,
    /// Whether the records of a store in a loop are kept until the tile ends.
    pub(super) keeps_records_of_loop: bool,
    /// The chunks that all registers take up.
    pub(super) chunks: usize,
}
