//! Probes: instructions that change no data, and tally what the positions that reach them hold.
//!
//! Checked runs, counted runs and the debugger's search are made of these. A probe is an effect, so it is never moved
//! or dropped, and it keeps its operands alive. The optimiser therefore cannot change what it sees.

use cgis_ir::{Arg, Base, BinaryOp, FunctionId, Name, SlotId, StmtId, UnaryOp};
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
    /// Given an index and a digest of a value, finds the stores to this leaf that disagree with an earlier position's.
    Claim(SlotId),
}

/// What makes a position faulty.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Test {
    /// Some operand is not below its limit, as a `uint`.
    Beyond([u32; 3]),
    /// Of a result and its two operands, only the result is NaN or infinite.
    NotFinite,
    Zero,
    /// A `float` is NaN, or too large for this type. A negative one becomes the `uint` zero by rule.
    Outside(Base),
}

/// Whether the `float` with these bits is neither NaN nor infinite.
#[inline(always)]
pub fn is_finite(bits: u32) -> bool {
    let exponent = f32::INFINITY.to_bits();
    bits & exponent != exponent
}

impl Test {
    /// Whether these operands are faulty.
    #[inline(always)]
    pub fn fails(self, [a, b, c]: [u32; 3]) -> bool {
        let outside = |low: f32, high: f32| !((f32::from_bits(a) >= low) & (f32::from_bits(a) < high));
        match self {
            Self::Beyond([x, y, z]) => (a >= x) | (b >= y) | (c >= z),
            Self::NotFinite => !is_finite(a) & is_finite(b) & is_finite(c),
            Self::Zero => a == 0,
            Self::Outside(Base::Int) => outside(i32::MIN as f32, -(i32::MIN as f32)),
            Self::Outside(Base::Uint | Base::Float | Base::Bool) => outside(f32::NEG_INFINITY, u32::MAX as f32),
        }
    }

    /// Whether three operands are proved never to be faulty.
    pub(crate) fn always_passes(self, function: &Function, operands: &[Value]) -> bool {
        if let Self::Beyond(limits) = self {
            return operands.iter().zip(limits).all(|(&operand, limit)| {
                Range { low: 0, high: i64::from(limit) - 1 }.contains(function.values[operand].range)
            });
        }
        let constants = [0, 1, 2].map(|index| function.constant(operands[index]));
        matches!(constants, [Some(a), Some(b), Some(c)] if !self.fails([a, b, c]))
    }
}

/// What a probe stands for in the source.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Subject {
    Statement,
    Branch,
    Rounds,
    MaxCount(u32),
    /// Each of these three has the stream's name and extents.
    Lookup(Name, Vec<u32>),
    Writeback(Name, Vec<u32>),
    Collision(Name, Vec<u32>),
    Unary(UnaryOp),
    Binary(BinaryOp),
    Divisor(BinaryOp),
    Conversion(Base),
    /// The grouping of a fold, whose sample is the two results and their type.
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
