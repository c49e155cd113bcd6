//! The code of a kernel, in static single assignment (SSA) form.
//!
//! Every value is one number or `bool`, and is defined once: all other types are split into their components.
//! Control flow is structured. An `if` and a loop are instructions that hold blocks and have results, and a value can
//! be used only after its definition, in the same block or in one inside it.
//!
//! All reads see the data as it was before the launch, and no operation can fail. So every [`Operation`], loads
//! included, may be moved, shared or dropped. Only stores, logs, probes and loops that may not end have effects.
//!
//! There are two exceptions, whose reads and writes keep their order: a [`Local`], which is the memory of an array
//! whose indices are not known before the run, and a stream that the launch takes in place.

mod build;
mod fold;
mod print;
mod promote_stores;
mod validate;
mod workgroup;

use std::collections::BTreeSet;

use cgis_ir::{
    Arena, Base, BinaryOp, Bits, Branching, Combine, Format, FunctionId, Id, ScalarId, SlotId, StmtId, StreamView,
    Swizzle, UnaryOp, VariableId,
};
use rustc_hash::FxHashSet;
use smallvec::SmallVec;

pub(crate) use self::build::Builder;
pub(crate) use self::print::print;
pub(crate) use self::validate::validate;
pub use self::workgroup::{Shared, SharedId, WorkgroupOp};
use crate::analysis::{Affine, Range, TripCount};
use crate::probe::Probe;
use crate::{MessageId, ScalarSlotId};

pub type Value = Id<ValueInfo>;
pub type InstructionId = Id<Instruction>;
pub type LocalId = Id<Local>;
pub type TableId = Id<Table>;
pub type Values = SmallVec<[Value; 4]>;

/// A statement of the source.
pub type Statement = (FunctionId, StmtId);

/// What one position computes, or how a fold joins two values.
#[derive(Clone, Debug, Default)]
pub struct Function {
    /// Entries that no block refers to may remain in both arenas.
    pub values: Arena<ValueInfo>,
    pub instructions: Arena<Instruction>,
    pub body: Block,
    /// Entries that no instruction refers to may remain in these two as well.
    pub locals: Arena<Local>,
    pub tables: Arena<Table>,
    /// Only the function of a thread has these.
    pub shared: Arena<Shared>,
    /// The extents of the launch, which bound [`Operation::Position`].
    pub domain: Vec<u32>,
}

/// An array of single numbers or `bool`s that each position has to itself. It starts as zeros.
#[derive(Clone, Debug)]
pub struct Local {
    pub ty: Base,
    pub length: u32,
    /// What its first entry is in the source.
    pub variable: Option<Variable>,
}

/// An array of constants.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Table {
    pub ty: Base,
    pub entries: Vec<Bits>,
}

/// Instructions that run in order.
#[derive(Clone, Debug, Default)]
pub struct Block {
    /// The values that the block is given. The sides of an `if` have none.
    pub parameters: Vec<Value>,
    pub instructions: Vec<InstructionId>,
    pub results: Vec<Value>,
}

/// What is known of a value wherever it is used.
#[derive(Clone, Debug)]
pub struct ValueInfo {
    pub ty: Base,
    pub definition: Definition,
    /// The first variable of the source that it was assigned to.
    pub variable: Option<Variable>,
    pub range: Range,
    pub affine: Option<Affine>,
}

/// Where a value comes from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Definition {
    /// These bits. A constant belongs to no block, and can be used anywhere.
    Constant(Bits),
    Parameter,
    /// The result with this index.
    Result(InstructionId, usize),
}

/// One component of a variable of the source.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Variable {
    pub function: FunctionId,
    pub id: VariableId,
    pub component: u32,
}

/// One instruction, with the statement that it was made from.
#[derive(Clone, Debug)]
pub struct Instruction {
    pub op: Op,
    pub args: Values,
    pub results: Values,
    pub statement: Option<Statement>,
}

/// The arguments of a store.
pub(crate) struct StoreArgs<'a> {
    pub(crate) condition: Value,
    pub(crate) address: &'a [Value],
    /// Each component's number with its value.
    pub(crate) values: Vec<(u8, Value)>,
}

impl<'a> StoreArgs<'a> {
    /// Names `args`, which are those of the store `op` or copies of them.
    pub(crate) fn of(op: &Op, args: &'a [Value]) -> Self {
        let Op::Store { components, .. } = op else { unreachable!("{op:?} is no store") };
        let (address, values) = args[1..].split_at(args.len() - 1 - usize::from(components.width()));
        let values = components.components().iter().copied().zip(values.iter().copied()).collect();
        Self { condition: args[0], address, values }
    }
}

/// What an instruction does.
#[derive(Clone, Debug)]
pub enum Op {
    Pure(Operation),
    /// The arguments are a condition, an address, and a value for each of the `components`. With `combine`, the store
    /// is atomic. Like every store to a stream with a format, it rounds them.
    Store {
        slot: SlotId,
        address: Address,
        /// Those of the leaf that it writes, rising. Other positions may write the others meanwhile.
        components: Swizzle,
        combine: Option<Combine>,
    },
    /// As [`Operation::Load`], from a stream that the launch takes in place. It reads the memory that stores write, and
    /// sees this position's earlier ones. No `Operation` reads such a leaf.
    Read {
        slot: SlotId,
        address: Address,
    },
    /// The arguments are a condition and the message's words, as `uint`s. If that holds, the position prints a line, or
    /// reports a failed assertion; the code after that skips the rest by itself. Only maps have it.
    Log {
        message: MessageId,
        is_failure: bool,
    },
    /// The argument is the `uint` index of an entry that exists.
    ReadLocal(LocalId),
    /// The arguments are a condition, such an index, and the value.
    WriteLocal(LocalId),
    /// The arguments are a condition and three operands, which are tallied under the site with this number.
    Probe {
        site: u32,
        probe: Probe,
    },
    /// The argument is the condition, and the results are those of the side that it chooses.
    If(Box<If>),
    /// The arguments are the body's parameters in the first iteration. The results come from the break that ends it.
    Loop(Box<Loop>),
    /// Leaves the innermost loop unless the first argument holds. The other arguments then become the loop's results.
    BreakUnless,
    /// The arguments are the body's parameters, and the results are its results.
    Call(Box<Call>),
    Workgroup(WorkgroupOp),
}

/// A computation that has no effect.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Operation {
    /// The position along an axis of the launch.
    Position(u8),
    /// The components of one leaf of a scalar.
    Scalar(ScalarSlotId),
    /// One component of an array in a scalar. The `uint` argument is the 32-bit word at which it starts in the device's
    /// copy of all the scalars.
    ScalarAt { scalar: ScalarId, ty: Base },
    /// The entry of a table. The `uint` argument is the index of one that exists.
    Table(TableId),
    /// Of the arguments after the first, the one that this `uint` numbers. It is folded once the index is known, and
    /// the last pass replaces the others, so no back end meets one.
    Pick,
    /// The components of one leaf of a stream, at the current position. Those of a format are widened to their type.
    Element(SlotId),
    /// The same at constant offsets from the current position, clamped or wrapped at the borders.
    Gather { slot: SlotId, offsets: [i32; 3], wrap: bool },
    /// The same at the address that the arguments give.
    Load(SlotId, Address),
    /// To this type, as [`cgis_ir::scalar::convert`] defines it.
    Convert(Base),
    /// The same bits as another number type of the same size. A `bool` counts as 32 bits.
    Reinterpret(Base),
    /// As [`Format::round`] defines it.
    Round(Format),
    /// Neither `All` nor `Any`.
    Unary(UnaryOp),
    /// Neither `Dot` nor `Cross`.
    Binary(BinaryOp),
    /// The arguments are the condition, the value if it holds, and the value if not.
    Select,
}

/// How a load or a store names an element.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Address {
    /// One `int` for each axis. Outside the stream, a load takes the nearest element and a store does nothing.
    Coordinates,
    /// One `uint`, the number in storage order of an element that exists.
    Index,
    /// One `uint`, the number of an entry that exists in the leaf's buffer, in whichever plane.
    Entry,
}

/// A choice between two blocks.
#[derive(Clone, Debug)]
pub struct If {
    /// The side for a condition that holds, then the other.
    pub sides: [Block; 2],
    pub hints: [Branching; 2],
}

/// A block that repeats until a break. Its results are its parameters in the next iteration.
#[derive(Clone, Debug)]
pub struct Loop {
    pub body: Block,
    pub trip_count: TripCount,
    /// The author's claim, which can be wrong.
    pub max_count: Option<u32>,
}

/// A procedure that a hint keeps from being inlined. Its body uses no local, and no value from outside
/// except constants.
#[derive(Clone, Debug)]
pub struct Call {
    pub callee: Callee,
    pub body: Block,
}

/// A procedure with the streams that it is given. Calls with equal callees compute the same.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Callee {
    pub function: FunctionId,
    pub streams: Vec<StreamView>,
}

impl ValueInfo {
    /// A value of which nothing is known yet but its type.
    pub(crate) fn new(ty: Base, definition: Definition) -> Self {
        Self { ty, definition, variable: None, range: Range::of_type(ty), affine: None }
    }
}

impl Op {
    /// The blocks directly inside.
    pub fn blocks(&self) -> &[Block] {
        match self {
            Self::If(branch) => &branch.sides,
            Self::Loop(repeated) => std::slice::from_ref(&repeated.body),
            Self::Call(call) => std::slice::from_ref(&call.body),
            Self::Pure(_) | Self::Store { .. } | Self::Probe { .. } | Self::BreakUnless => &[],
            Self::ReadLocal(_) | Self::WriteLocal(_) | Self::Read { .. } | Self::Log { .. } => &[],
            Self::Workgroup(_) => &[],
        }
    }
}

impl Instruction {
    /// The local that it reads or writes, with the index.
    pub fn local_access(&self) -> Option<(LocalId, Value)> {
        match self.op {
            Op::ReadLocal(local) => Some((local, self.args[0])),
            Op::WriteLocal(local) => Some((local, self.args[1])),
            Op::Pure(_) | Op::Store { .. } | Op::Read { .. } | Op::Log { .. } | Op::Probe { .. } => None,
            Op::If(_) | Op::Loop(_) | Op::BreakUnless | Op::Call(_) | Op::Workgroup(_) => None,
        }
    }
}

impl Function {
    /// The type of a value.
    pub fn ty(&self, value: Value) -> Base {
        self.values[value].ty
    }

    /// The bits of a value, if it is a constant.
    pub fn constant(&self, value: Value) -> Option<Bits> {
        match self.values[value].definition {
            Definition::Constant(bits) => Some(bits),
            Definition::Parameter | Definition::Result(..) => None,
        }
    }

    /// The operation that computes a value, with its arguments.
    pub fn operation(&self, value: Value) -> Option<(Operation, &[Value])> {
        let Definition::Result(id, _) = self.values[value].definition else { return None };
        let instruction = &self.instructions[id];
        let Op::Pure(operation) = instruction.op else { return None };
        Some((operation, &instruction.args))
    }

    /// Whether a value is a constant, or is read straight from a scalar or a stream.
    pub fn is_given(&self, value: Value) -> bool {
        use Operation::{Element, Gather, Load, Scalar};
        let is_read = matches!(self.operation(value), Some((Scalar(_) | Element(_) | Gather { .. } | Load(..), _)));
        is_read || self.constant(value).is_some()
    }

    /// The locals that are read or written.
    pub fn used_locals(&self) -> BTreeSet<LocalId> {
        self.locals_whose_indices(|_| true)
    }

    /// The locals that are used, and only with indices that pass `test`.
    pub(crate) fn locals_whose_indices(&self, test: impl Fn(Value) -> bool) -> BTreeSet<LocalId> {
        let mut used = BTreeSet::new();
        let mut failed = BTreeSet::new();
        self.walk(&self.body, &mut |instruction| {
            if let Some((local, index)) = instruction.local_access() {
                if test(index) {
                    used.insert(local)
                } else {
                    failed.insert(local)
                };
            }
        });
        &used - &failed
    }

    /// The instructions directly in `block`.
    pub fn instructions_of<'a>(&'a self, block: &'a Block) -> impl DoubleEndedIterator<Item = &'a Instruction> {
        block.instructions.iter().map(|&id| &self.instructions[id])
    }

    /// Calls `visit` on each instruction of `block`, at any depth, outer ones first.
    pub fn walk<'a>(&'a self, block: &'a Block, visit: &mut impl FnMut(&'a Instruction)) {
        for instruction in self.instructions_of(block) {
            visit(instruction);
            for inner in instruction.op.blocks() {
                self.walk(inner, visit);
            }
        }
    }

    /// Whether any instruction of `block`, at any depth, passes `test`.
    pub fn any(&self, block: &Block, test: &impl Fn(&Instruction) -> bool) -> bool {
        self.instructions_of(block)
            .any(|instruction| test(instruction) || instruction.op.blocks().iter().any(|inner| self.any(inner, test)))
    }

    /// The values that `block` defines at any depth, with its parameters.
    pub(crate) fn defined_in(&self, block: &Block) -> FxHashSet<Value> {
        let mut values: FxHashSet<Value> = block.parameters.iter().copied().collect();
        self.walk(block, &mut |instruction| {
            values.extend(&instruction.results);
            values.extend(instruction.op.blocks().iter().flat_map(|inner| &inner.parameters));
        });
        values
    }

    /// How deep blocks nest within `block`.
    pub fn depth(&self, block: &Block) -> usize {
        let inner = self.instructions_of(block).flat_map(|instruction| instruction.op.blocks());
        inner.map(|inner| 1 + self.depth(inner)).max().unwrap_or(0)
    }

    /// Whether `block` holds a loop at any depth.
    pub fn has_loop(&self, block: &Block) -> bool {
        self.any(block, &|instruction| matches!(instruction.op, Op::Loop(_)))
    }

    /// Whether `block` holds a barrier at any depth.
    pub fn has_barrier(&self, block: &Block) -> bool {
        self.any(block, &|instruction| matches!(instruction.op, Op::Workgroup(WorkgroupOp::Barrier)))
    }

    /// The breaks in `block` that leave the loop around it.
    pub fn breaks(&self, block: &Block) -> Vec<InstructionId> {
        let mut breaks = Vec::new();
        for &id in &block.instructions {
            match &self.instructions[id].op {
                Op::BreakUnless => breaks.push(id),
                Op::If(branch) => breaks.extend(branch.sides.iter().flat_map(|side| self.breaks(side))),
                Op::Pure(_) | Op::Store { .. } | Op::Probe { .. } | Op::Loop(_) | Op::Call(_) => {}
                Op::ReadLocal(_) | Op::WriteLocal(_) | Op::Read { .. } | Op::Log { .. } | Op::Workgroup(_) => {}
            }
        }
        breaks
    }

    /// The index in a loop's body of its only break, unless there are others or it stands in an `if`.
    pub(crate) fn single_exit(&self, repeated: &Loop) -> Option<usize> {
        let [only] = self.breaks(&repeated.body)[..] else { return None };
        repeated.body.instructions.iter().position(|&id| id == only)
    }
}
