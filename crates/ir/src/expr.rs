//! Expressions and their operators.

use serde::{Deserialize, Serialize};

use crate::{Border, Call, Constant, Format, Id, StreamParamId, Type, VariableId};

pub type ExprId = Id<Expr>;

/// An expression with its type. Expressions change no data, though a call in one may print, fail or loop for ever.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Expr {
    pub kind: ExprKind,
    pub ty: Type,
}

/// What an expression computes. One whose operands are all constants is already folded.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum ExprKind {
    Constant(Constant),
    /// The value whose components are all zero.
    Zero,
    Variable(VariableId),
    /// A part that exists: a field of a struct, an element of an array, or a row of a matrix.
    Field(ExprId, u32),
    /// The element of an array, the row of a matrix or the component of a vector with this `int` index, which is
    /// clamped.
    Index(ExprId, ExprId),
    /// Picks components. It also repeats a width-1 value.
    Swizzle(ExprId, Swizzle),
    /// A value from its parts, or a vector from shorter vectors of its base type.
    Compose(Vec<ExprId>),
    /// The array or the matrix whose components all equal one number or `bool`.
    Fill(ExprId),
    /// Changes the base type of a vector or a matrix to a number type, as [`crate::scalar::convert`] does.
    Convert(ExprId),
    /// The same bits as a vector of another number type of the same size.
    Reinterpret(ExprId),
    /// What a vector becomes when it is stored in this format and loaded again.
    Round(Format, ExprId),
    /// A product of two matrices, of a matrix and a column, or of a row and a matrix. All have one base type and size.
    Product(ExprId, ExprId),
    Unary(UnaryOp, ExprId),
    /// Both operands have one type.
    Binary(BinaryOp, ExprId, ExprId),
    /// With a width-1 condition, evaluates only the side that it chooses; with a wider one, chooses per component.
    Select {
        condition: ExprId,
        accept: ExprId,
        reject: ExprId,
    },
    /// The value of the callee's last parameter, which is `out` and has no argument. All others are `in`.
    Call(Call),
    /// The current element's position along an axis of the launch, as an `int`.
    Position(u8),
    /// A stream's size along an axis, as an `int`.
    Extent(StreamParamId, u8),
    /// The element at these positions, which have one `int` component for each axis. Outside,
    /// the [`crate::StreamParam::border`] holds.
    Lookup(StreamParamId, Vec<ExprId>),
    /// The element at these offsets from the current position, in a stream of the launch's shape.
    Gather {
        stream: StreamParamId,
        offsets: Vec<i32>,
        border: Border,
    },
}

impl ExprKind {
    /// The expressions that this one is computed from.
    pub fn operands(&self) -> Vec<ExprId> {
        match self {
            Self::Constant(_) | Self::Zero | Self::Variable(_) => Vec::new(),
            Self::Position(_) | Self::Extent(..) | Self::Gather { .. } => Vec::new(),
            Self::Field(a, _) | Self::Swizzle(a, _) | Self::Convert(a) | Self::Unary(_, a) => vec![*a],
            Self::Fill(a) | Self::Reinterpret(a) | Self::Round(_, a) => vec![*a],
            Self::Binary(_, a, b) | Self::Index(a, b) | Self::Product(a, b) => vec![*a, *b],
            Self::Select { condition, accept, reject } => vec![*condition, *accept, *reject],
            Self::Compose(parts) | Self::Lookup(_, parts) => parts.clone(),
            Self::Call(call) => call.operands(),
        }
    }

    /// The same, to be changed.
    pub fn operands_mut(&mut self) -> Vec<&mut ExprId> {
        match self {
            Self::Constant(_) | Self::Zero | Self::Variable(_) => Vec::new(),
            Self::Position(_) | Self::Extent(..) | Self::Gather { .. } => Vec::new(),
            Self::Field(a, _) | Self::Swizzle(a, _) | Self::Convert(a) | Self::Unary(_, a) => vec![a],
            Self::Fill(a) | Self::Reinterpret(a) | Self::Round(_, a) => vec![a],
            Self::Binary(_, a, b) | Self::Index(a, b) | Self::Product(a, b) => vec![a, b],
            Self::Select { condition, accept, reject } => vec![condition, accept, reject],
            Self::Compose(parts) | Self::Lookup(_, parts) => parts.iter_mut().collect(),
            Self::Call(call) => call.operands_mut(),
        }
    }
}

/// One to four component numbers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Swizzle {
    len: u8,
    components: [u8; 4],
}

impl Swizzle {
    /// The swizzle of the first four `components`.
    pub fn new(components: impl IntoIterator<Item = u8>) -> Self {
        let mut swizzle = Self { len: 0, components: [0; 4] };
        for (slot, component) in swizzle.components.iter_mut().zip(components) {
            *slot = component;
            swizzle.len += 1;
        }
        swizzle
    }

    /// The component numbers, in order.
    pub fn components(&self) -> &[u8] {
        &self.components[..self.len.into()]
    }

    /// The width of the result.
    pub const fn width(&self) -> u8 {
        self.len
    }
}

/// An operation on one vector or matrix; per component, but for `All` and `Any`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum UnaryOp {
    Negate,
    /// `not` on `bool`s, `~` on integers.
    Not,
    /// Of a signed integer, it gives the unsigned one of that size.
    Abs,
    Sin,
    Cos,
    Tan,
    Exp,
    Exp2,
    Ln,
    Log2,
    Sqrt,
    InverseSqrt,
    Floor,
    Fract,
    /// On integers, like the next three. The result has the operand's type.
    CountOnes,
    LeadingZeros,
    TrailingZeros,
    ReverseBits,
    All,
    Any,
}

/// An operation on two vectors or matrices of one type; per component, but for `Dot` and `Cross`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum BinaryOp {
    Add,
    Subtract,
    Multiply,
    Divide,
    Remainder,
    Min,
    Max,
    /// On integers and on `bool`s, like `Or` and `Xor`. Both operands are evaluated.
    And,
    Or,
    Xor,
    ShiftLeft,
    ShiftRight,
    RotateLeft,
    RotateRight,
    Less,
    LessEqual,
    Greater,
    GreaterEqual,
    Equal,
    NotEqual,
    /// On numbers of any width, 1 included.
    Dot,
    Cross,
}

impl BinaryOp {
    /// Whether the operands are numbers and the result is a `bool`.
    pub const fn is_comparison(self) -> bool {
        matches!(self, Self::Less | Self::LessEqual | Self::Greater | Self::GreaterEqual | Self::Equal | Self::NotEqual)
    }

    /// Whether the operands may be exchanged.
    pub fn is_commutative(self) -> bool {
        self.swapped() == Some(self)
    }

    /// The operation that gives the same for exchanged operands.
    pub const fn swapped(self) -> Option<Self> {
        match self {
            Self::Add | Self::Multiply | Self::Min | Self::Max | Self::Dot => Some(self),
            Self::And | Self::Or | Self::Xor | Self::Equal | Self::NotEqual => Some(self),
            Self::Less => Some(Self::Greater),
            Self::LessEqual => Some(Self::GreaterEqual),
            Self::Greater => Some(Self::Less),
            Self::GreaterEqual => Some(Self::LessEqual),
            Self::Subtract | Self::Divide | Self::Remainder | Self::Cross => None,
            Self::ShiftLeft | Self::ShiftRight | Self::RotateLeft | Self::RotateRight => None,
        }
    }

    /// The comparison of integers that holds where this one does not.
    pub const fn negated(self) -> Option<Self> {
        match self {
            Self::Less => Some(Self::GreaterEqual),
            Self::LessEqual => Some(Self::Greater),
            Self::Greater => Some(Self::LessEqual),
            Self::GreaterEqual => Some(Self::Less),
            Self::Equal => Some(Self::NotEqual),
            Self::NotEqual => Some(Self::Equal),
            _ => None,
        }
    }
}
