//! Probes: instructions that change no data, and tally what the positions that reach them hold.
//!
//! Checked runs, counted runs and the debugger's search are made of these. A probe is an effect, so it is never moved
//! or dropped, and it keeps its operands alive. The optimiser therefore cannot change what it sees.

use cgis_ir::{Arg, Base, BinaryOp, BufferId, FunctionId, Name, StmtId, UnaryOp};
use rustc_hash::FxHashMap;

use crate::analysis::Range;
use crate::ssa::{Function, Statement, Value};

/// What the kernels of a plan look for while they run.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Probes {
    pub faults: bool,
    pub counts: bool,
}

/// A statement to stop at. A loop is reached when it starts, and before each of its tests.
#[derive(Clone, Debug)]
pub struct Breakpoint {
    pub function: FunctionId,
    pub stmt: StmtId,
    pub condition: Option<Condition>,
}

/// A call, as the stopped function would make it, of a function whose last parameter is an `out bool`.
#[derive(Clone, Debug)]
pub struct Condition {
    pub function: FunctionId,
    /// One for each parameter but the last. Nothing is copied back.
    pub args: Vec<Arg>,
}

/// What a probe does with its operands.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Probe {
    /// Counts the groups of neighbouring positions, and those of them that disagree on a condition.
    Branch,
    /// Counts the positions.
    Count,
    /// Finds the sum and the greatest of a number.
    Sum,
    /// Counts the positions that fail a test, and remembers the first.
    Fault(Test),
    /// Ends the launch if a condition holds, and notes the first such position.
    Stop,
    /// Given an entry of a buffer and a digest of a value, finds the accesses that conflict with another position's.
    Claim(Access, Part),
}

/// What a position does with a part of an element.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Access {
    /// A plain store, which conflicts with one of another value.
    Store,
    /// A read of an `inplace` stream, which conflicts with a write.
    Read,
    /// A write to an `inplace` stream, which conflicts with any access.
    Write,
}

/// One component of each entry of a buffer.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Part {
    pub buffer: BufferId,
    pub byte_offset: u8,
}

/// What makes a position faulty.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Test {
    /// Some operand is not below its limit, as a `uint`.
    Beyond([u32; 3]),
    /// Of a result and its two operands, which have this type, only the result is NaN or infinite. A `double` is given
    /// by its high word.
    NotFinite(Base),
    /// The first operand is zero, or false.
    Zero,
}

/// Whether the `float` with these bits, or the `double` with this high word, is neither NaN nor infinite.
#[inline(always)]
pub fn is_finite(ty: Base, word: u32) -> bool {
    let exponent = if ty.is_64_bit() { (f64::INFINITY.to_bits() >> u32::BITS) as u32 } else { f32::INFINITY.to_bits() };
    word & exponent != exponent
}

impl Test {
    /// Whether these operands are faulty.
    #[inline(always)]
    pub fn fails(self, [a, b, c]: [u32; 3]) -> bool {
        match self {
            Self::Beyond([x, y, z]) => (a >= x) | (b >= y) | (c >= z),
            Self::NotFinite(ty) => !is_finite(ty, a) & is_finite(ty, b) & is_finite(ty, c),
            Self::Zero => a == 0,
        }
    }

    /// Whether three operands are proved never to be faulty.
    pub(crate) fn always_passes(self, function: &Function, operands: &[Value]) -> bool {
        if let Self::Beyond(limits) = self {
            return operands.iter().zip(limits).all(|(&operand, limit)| {
                Range { low: 0, high: i128::from(limit) - 1 }.contains(function.values[operand].range)
            });
        }
        let constants = [0, 1, 2].map(|index| function.constant(operands[index]).map(|bits| bits as u32));
        matches!(constants, [Some(a), Some(b), Some(c)] if !self.fails([a, b, c]))
    }
}

/// What a probe stands for in the source.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Subject {
    Statement,
    Branch,
    Iterations,
    MaxCount(u32),
    /// Each of these three has the stream's name and extents.
    Lookup(Name, Vec<u32>),
    Writeback(Name, Vec<u32>),
    /// Its sample is the entry, the other position, and whether that one wrote.
    Conflict(Access, Name, Vec<u32>),
    /// Each of these two has the name of the variable, if it is one, and the number of indices that are inside.
    IndexRead(Option<Name>, u32),
    IndexWrite(Option<Name>, u32),
    Unary(UnaryOp, Base),
    Binary(BinaryOp, Base),
    Divisor(BinaryOp),
    /// A sum of signed integers in a reduction. Its sample is whether that fits, and the low words of the operands.
    Overflow(Base),
    /// Its sample is whether the number fits, and the number's words.
    Conversion {
        from: Base,
        to: Base,
    },
    /// The grouping of a fold, whose sample is the two results, as for [`Test::NotFinite`], and their type.
    Grouping,
    Product,
}

/// What one tally is about. The copies of a probe in an unrolled loop share one.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Site {
    pub subject: Subject,
    /// The calls that lead to its statement, then that.
    pub path: Vec<Statement>,
}

/// Numbers the sites of one kernel.
#[derive(Default)]
pub(crate) struct Sites {
    pub(crate) list: Vec<Site>,
    numbers: FxHashMap<Site, u32>,
}

impl Sites {
    /// The number of a site, which may be new.
    pub(crate) fn number(&mut self, subject: Subject, path: Vec<Statement>) -> u32 {
        *self.numbers.entry(Site { subject, path }).or_insert_with_key(|site| {
            self.list.push(site.clone());
            self.list.len() as u32 - 1
        })
    }
}
