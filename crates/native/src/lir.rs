//! The low-level intermediate representation (LIR): a list of instructions on unlimited registers, with labels and
//! jumps.
//!
//! Each operation is one instruction, or a few, in every instruction set that the [`Builder`] uses it for. All else is
//! composed of these operations once, for all processors.

mod build;
mod integers;
mod shuffles;
mod tidy;
mod vectors;

use cgis_ir::{Base, BinaryOp};
use smallvec::SmallVec;

pub(crate) use self::build::{Builder, Likelihood};
pub(crate) use self::integers::range_of;
pub(crate) use self::shuffles::Source;
use crate::frame::{Computation, FrameLayout, Offset};
use crate::isa::Isa;

/// A virtual register. Most are set once; those that join the paths of a branch or a loop are set on each path.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Reg(pub(crate) u32);

/// The address of the frame.
pub(crate) const FRAME: Reg = Reg(0);
/// The integer 0.
pub(crate) const ZERO: Reg = Reg(1);

pub(crate) type Args = SmallVec<[Reg; 4]>;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Label(pub(crate) u32);

/// A kind of register.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Class {
    /// An address or a tally of 64 bits, or else 32 bits with zeros above them.
    Integer,
    Vector,
    /// A bit for each lane.
    Mask,
}

/// The place `pointer + index * scale + displacement`. The pointer and the index are an instruction's first two
/// arguments.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Memory {
    /// 1, 2, 4 or 8.
    pub(crate) scale: u8,
    pub(crate) displacement: i32,
}

/// A [`Memory`] with its registers.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Place {
    pub(crate) pointer: Reg,
    pub(crate) index: Reg,
    pub(crate) memory: Memory,
}

impl Place {
    pub(crate) fn in_frame(offset: Offset) -> Self {
        Self { pointer: FRAME, index: ZERO, memory: Memory { scale: 1, displacement: offset } }
    }

    /// The place so many bytes later.
    pub(crate) fn after(self, bytes: usize) -> Self {
        Self { memory: Memory { displacement: self.memory.displacement + bytes as i32, ..self.memory }, ..self }
    }
}

/// What an instruction does. A size is that of a number in memory, in bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Op {
    /// The first value of a register.
    Copy,
    /// A value for a register that is set in several places.
    Assign,

    /// Of two `int`s or `uint`s, but no division and no rotation. A comparison gives 0 or 1.
    Integer(BinaryOp, Base),
    /// The high word of the product of two `uint`s.
    MultiplyHigh,
    /// Of a condition that is 0 or 1, the integer if it holds, and the integer if not.
    SelectInteger,
    /// The number from 0 to this that is nearest to an `int`, which is seldom outside.
    Clamp(u32),
    /// The address of a place.
    Address(Memory),
    /// It fills the high bits with zeros.
    LoadInteger(Memory, u8),
    StoreInteger(Memory, u8),

    /// The vector or the mask at this place of the frame, which nothing changes.
    Constant(Offset),
    /// Of an integer.
    Broadcast,
    /// The first 4 or 8 bytes of a vector, as an integer.
    FirstLane(u8),
    LoadBroadcast(Memory, u8),
    /// Numbers of this size that lie side by side, each with zeros above it.
    LoadVector(Memory, u8),
    /// Each lane must fit the size.
    StoreVector(Memory, u8),
    /// The same for the lanes of a mask, which is the last argument. It does not touch the memory of the others.
    StoreMasked(Memory, u8),
    /// Of a pointer, and a vector with the numbers of words from there.
    Gather,
    /// The reverse, of those two, the words and a mask. Later lanes win. Only AVX-512 has it.
    Scatter,
    /// Of a vector, and one with the number of a lane for each lane. NEON numbers bytes.
    Permute,
    /// Of two vectors, and one that numbers the lanes of both. Only AVX-512 has it.
    PermuteTwo,
    /// Of two vectors: the first in the lanes with these bits, and else the second. Only AVX2 has it.
    Blend(u8),

    /// Lane by lane. It adds, subtracts and combines the bits of all types. It multiplies all but 64-bit integers, and
    /// divides floating numbers. It shifts by counts below the width, but a `long` only left. `Min` is `a < b ? a : b`
    /// and `Max` is `a > b ? a : b`, for all but 64-bit integers.
    Vector(BinaryOp, Base),
    /// The same shifts by a constant, which is not 0.
    Shift(BinaryOp, Base, u8),
    /// The 64-bit products of the low words of 64-bit lanes.
    MultiplyLowWords,
    /// `a * b + c` of `float`s, rounded once.
    MultiplyAdd,
    /// Of the usual result, a mask, and the operands, all of 32 bits. If the mask holds in any lane, Rust computes all
    /// lanes instead. It becomes a branch only after the allocation, which many small branches would slow down.
    UnlessRare(Computation),
    SquareRoot(Base),
    Floor(Base),
    IntToFloat,
    /// It rounds towards zero, and gives anything for a number that does not fit.
    FloatToInt,
    /// Of the lower (0) or the upper (1) half of the lanes.
    FloatToDouble(u8),
    /// Of the lower and the upper half.
    DoubleToFloat,
    /// Of 16 bits in each lane.
    HalfToFloat,
    FloatToHalf,

    /// It gives a mask for lanes of the type's size. Floating numbers have `Less`, `LessEqual`, `Equal` and `NotEqual`.
    /// Without mask registers, integers have only `Equal` and a signed `Greater`.
    Compare(BinaryOp, Base),
    /// Of a mask for lanes of this size, the vector where it holds, and the vector where not.
    Select(u8),
    /// 1 if a mask holds in any lane, and else 0.
    AnyLane,
    /// The number of lanes in which a mask holds.
    CountLanes,
    /// `And`, `Or` or `Xor` of mask registers. The next three need those too.
    Mask(BinaryOp),
    MaskNot,
    /// Of the masks for the lower and the upper half of the lanes.
    JoinMasks,
    UpperMask,

    Label(Label),
    Jump(Label),
    /// It jumps if two integers compare so.
    Branch(BinaryOp, Base, Label),
    /// It jumps if a mask holds in any lane, or without `on_any` if it holds in none.
    BranchOnLanes {
        on_any: bool,
        label: Label,
    },
    /// Returns with the number of a request. When the code is resumed, it goes on here with all its registers.
    Request(u32),
    Return,
}

impl Op {
    /// Where it may jump.
    pub(crate) fn target(self) -> Option<Label> {
        match self {
            Self::Jump(label) | Self::Branch(.., label) | Self::BranchOnLanes { label, .. } => Some(label),
            _ => None,
        }
    }

    /// Whether the next instruction can follow it.
    pub(crate) fn falls_through(self) -> bool {
        !matches!(self, Self::Jump(_) | Self::Return)
    }
}

#[derive(Clone, Debug)]
pub(crate) struct Instr {
    pub(crate) op: Op,
    pub(crate) result: Option<Reg>,
    pub(crate) args: Args,
    /// A guess of how often it runs.
    pub(crate) frequency: f32,
}

/// What is known of a register before it has a place.
#[derive(Clone, Copy)]
pub(crate) struct Register {
    pub(crate) class: Class,
    /// The value of an integer constant. No instruction sets its register.
    pub(crate) immediate: Option<u32>,
}

/// A finished function.
pub(crate) struct Function {
    pub(crate) isa: Isa,
    pub(crate) instrs: Vec<Instr>,
    pub(crate) registers: Vec<Register>,
    pub(crate) labels: usize,
    pub(crate) frame: FrameLayout,
}
