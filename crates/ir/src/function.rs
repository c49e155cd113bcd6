//! Sequential code: what one element of a kernel computes.

use serde::{Deserialize, Serialize};

use crate::{Arena, BinaryOp, Border, Expr, ExprId, FieldPath, Id, Name, Swizzle, Type};

pub type FunctionId = Id<Function>;
pub type VariableId = Id<Variable>;
pub type StreamParamId = Id<StreamParam>;
/// Numbers the statements of one function; [`crate::FunctionSource`] says where each stands.
pub type StmtId = Id<Stmt>;
/// An entry of [`Function::callees`].
pub type CalleeId = Id<FunctionId>;

/// A procedure, an instance of a template, or the wrapper between a step and its procedure.
///
/// It holds no spans, and no ids of the program but those in `callees`, so an edit elsewhere leaves it as it is.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Function {
    /// Not unique: the instances of a template can share one.
    pub name: Name,
    pub params: Vec<Param>,
    /// Value parameters and locals. On entry, all but the `in` and `inout` parameters are zero.
    pub variables: Arena<Variable>,
    pub streams: Arena<StreamParam>,
    /// Expressions form trees: each has one user at most, and stands after its operands. Unused ones may remain.
    pub exprs: Arena<Expr>,
    pub body: Vec<Stmt>,
    pub callees: Arena<FunctionId>,
    pub inlining: Inlining,
}

/// Which way data passes through a parameter.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Flow {
    In,
    Out,
    InOut,
}

impl Flow {
    /// Whether the receiver sees the old value.
    pub const fn reads(self) -> bool {
        !matches!(self, Self::Out)
    }

    /// Whether the receiver's changes reach the owner.
    pub const fn writes(self) -> bool {
        !matches!(self, Self::In)
    }

    /// The keyword in the source.
    pub const fn name(self) -> &'static str {
        match self {
            Self::In => "in",
            Self::Out => "out",
            Self::InOut => "inout",
        }
    }
}

/// One parameter of a [`Function`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Param {
    /// Copied in at the start and back at the end, as its flow says. The function may assign it whatever its flow.
    Value(VariableId, Flow),
    Stream(StreamParamId),
}

/// A local or a value parameter.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Variable {
    /// Not unique: sibling blocks can use one name.
    pub name: Name,
    pub ty: Type,
}

/// A stream as a function sees it. The stream behind a gathered parameter is one too, after the declared parameters.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct StreamParam {
    pub name: Name,
    pub element: Type,
    pub dimensions: u8,
    pub flow: Flow,
    /// The border that its declaration names. Without one reads are clamped, and a checked run reports that.
    pub border: Option<Border>,
    /// Whether it is `inplace`; its flow is then `inout`. If a launched function takes a stream so, all reads of that
    /// stream in the launch see their own position's earlier stores.
    pub is_in_place: bool,
}

/// What a hint says about calls to a function.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Inlining {
    #[default]
    Free,
    Always,
    Never,
}

/// A statement with its number.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Stmt {
    pub id: StmtId,
    pub kind: StmtKind,
}

/// What a statement does.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum StmtKind {
    /// Evaluates all of `value`, then stores it. With `components`, it goes to those components of a vector.
    Assign {
        place: Place,
        components: Option<Swizzle>,
        value: ExprId,
    },
    Call(Call),
    If {
        condition: ExprId,
        accept: Branch,
        reject: Branch,
    },
    Loop(Loop),
    Break,
    /// Goes on with the innermost loop's `step`.
    Continue,
    /// Ends the function; `out` and `inout` parameters are still copied back.
    Return,
    Store(Store),
    /// Writes one line.
    Print(Vec<Piece>),
    /// Unless the `bool` holds, this position goes no further, in any function, and the run fails.
    Assert {
        condition: ExprId,
        pieces: Vec<Piece>,
    },
}

/// A store to an element of a stream, or to a part of one.
///
/// It does nothing if an index is outside, nor if a position is and the stream's border is not `wrap`.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Store {
    pub stream: StreamParamId,
    /// Together, they have one `int` component for each axis.
    pub positions: Vec<ExprId>,
    /// The way to the part that is written, as in a [`Place`].
    pub path: Vec<Selector>,
    /// The components that are written, if that part is a vector and not all are.
    pub components: Option<Swizzle>,
    /// It has the type of what is written.
    pub value: ExprId,
    pub combine: Option<Combine>,
}

/// One argument of `print`, or of `assert` after the condition.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Piece {
    Text(String),
    Value(ExprId),
}

impl Piece {
    /// The values among `pieces`.
    pub fn values(pieces: &[Self]) -> impl Iterator<Item = ExprId> {
        pieces.iter().filter_map(|piece| if let Self::Value(value) = piece { Some(*value) } else { None })
    }
}

/// A variable, or something inside one.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Place {
    pub variable: VariableId,
    pub path: Vec<Selector>,
}

/// One step from a value to something inside it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Selector {
    /// As [`crate::ExprKind::Field`].
    Part(u32),
    /// As [`crate::ExprKind::Index`]. If the index is outside, a read takes the nearest and a write does nothing.
    Index(ExprId),
}

impl Selector {
    /// The indices along `path`.
    pub fn indices(path: &[Self]) -> impl Iterator<Item = ExprId> {
        path.iter().filter_map(|&step| if let Self::Index(index) = step { Some(index) } else { None })
    }
}

impl From<VariableId> for Place {
    fn from(variable: VariableId) -> Self {
        Self { variable, path: Vec::new() }
    }
}

impl Place {
    /// The part of `variable` at the end of `path`.
    pub fn part(variable: VariableId, path: &[u32]) -> Self {
        Self { variable, path: path.iter().copied().map(Selector::Part).collect() }
    }

    /// Its path up to the first index, which leads to the smallest part that surely holds it.
    pub fn fixed_path(&self) -> FieldPath {
        self.path
            .iter()
            .map_while(|&step| if let Selector::Part(number) = step { Some(number) } else { None })
            .collect()
    }

    /// The indices along its path.
    pub fn indices(&self) -> impl Iterator<Item = ExprId> {
        Selector::indices(&self.path)
    }
}

/// A call, with one argument for each of the callee's parameters.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Call {
    pub callee: CalleeId,
    pub args: Vec<Arg>,
}

/// An argument, of exactly its parameter's type.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Arg {
    /// For an `in` parameter.
    Value(ExprId),
    /// For an `out` or `inout` parameter. Its indices are evaluated once, before the call, and results are copied back
    /// from left to right. The places of one call can overlap only by their indices.
    Place(Place),
    /// A stream, or a field of its elements.
    Stream(StreamParamId, FieldPath),
}

/// One side of an `if`.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Branch {
    pub body: Vec<Stmt>,
    pub branching: Branching,
}

/// What a hint says about a [`Branch`]. It never changes a result.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Branching {
    #[default]
    Free,
    /// Compute it whatever the condition, and select the results, as far as that is safe.
    Select,
    /// Really jump.
    Jump,
}

/// Any loop. An iteration is: test (if `test_first`), `body`, `step`, test (if not).
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Loop {
    pub condition: ExprId,
    pub test_first: bool,
    pub body: Vec<Stmt>,
    /// Assignments only.
    pub step: Vec<Stmt>,
    /// The author's claim, which can be wrong: the loop still runs as long as its condition says.
    pub max_count: Option<u32>,
}

/// How a writeback joins its value with the element.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Combine {
    Add,
    Min,
    Max,
}

impl Combine {
    /// The operation on the element and the value.
    pub const fn op(self) -> BinaryOp {
        match self {
            Self::Add => BinaryOp::Add,
            Self::Min => BinaryOp::Min,
            Self::Max => BinaryOp::Max,
        }
    }
}

impl Call {
    /// The arguments to `in` value parameters.
    pub fn values(&self) -> impl Iterator<Item = ExprId> {
        self.args.iter().filter_map(|arg| if let Arg::Value(value) = arg { Some(*value) } else { None })
    }

    /// Those, and the indices in the other arguments.
    pub fn operands(&self) -> Vec<ExprId> {
        self.values().chain(self.places().flat_map(Place::indices)).collect()
    }

    /// The same expressions, to be changed.
    pub fn operands_mut(&mut self) -> Vec<&mut ExprId> {
        let mut operands = Vec::new();
        for arg in &mut self.args {
            match arg {
                Arg::Value(value) => operands.push(value),
                Arg::Place(place) => operands.extend(place.path.iter_mut().filter_map(|step| match step {
                    Selector::Index(index) => Some(index),
                    Selector::Part(_) => None,
                })),
                Arg::Stream(..) => {}
            }
        }
        operands
    }

    /// The arguments to `out` and `inout` value parameters.
    pub fn places(&self) -> impl Iterator<Item = &Place> {
        self.args.iter().filter_map(|arg| if let Arg::Place(place) = arg { Some(place) } else { None })
    }
}

impl StmtKind {
    /// The places in variables that this statement itself assigns to.
    pub fn assigned(&self) -> Vec<&Place> {
        match self {
            Self::Assign { place, .. } => vec![place],
            Self::Call(call) => call.places().collect(),
            Self::If { .. } | Self::Loop(_) | Self::Store(_) | Self::Print(_) | Self::Assert { .. } => Vec::new(),
            Self::Break | Self::Continue | Self::Return => Vec::new(),
        }
    }

    /// The expressions of this statement itself, without those of statements inside it.
    pub fn operands(&self) -> Vec<ExprId> {
        match self {
            Self::Assign { place, value, .. } => place.indices().chain([*value]).collect(),
            Self::Call(call) => call.operands(),
            Self::If { condition, .. } | Self::Loop(Loop { condition, .. }) => vec![*condition],
            Self::Store(Store { positions, path, value, .. }) => {
                positions.iter().copied().chain(Selector::indices(path)).chain([*value]).collect()
            }
            Self::Print(pieces) => Piece::values(pieces).collect(),
            Self::Assert { condition, pieces } => std::iter::once(*condition).chain(Piece::values(pieces)).collect(),
            Self::Break | Self::Continue | Self::Return => Vec::new(),
        }
    }
}

/// Calls `visit` on each statement of `block`, at any depth, outer ones first.
pub fn walk<'a>(block: &'a [Stmt], visit: &mut impl FnMut(&'a Stmt)) {
    for stmt in block {
        visit(stmt);
        let inner = match &stmt.kind {
            StmtKind::If { accept, reject, .. } => [&accept.body, &reject.body],
            StmtKind::Loop(Loop { body, step, .. }) => [body, step],
            StmtKind::Assign { .. } | StmtKind::Call(_) | StmtKind::Store(_) => continue,
            StmtKind::Print(_) | StmtKind::Assert { .. } => continue,
            StmtKind::Break | StmtKind::Continue | StmtKind::Return => continue,
        };
        inner.into_iter().for_each(|block| walk(block, visit));
    }
}

impl Function {
    /// Calls `visit` on `root` and on each expression below it, outer ones first.
    pub fn walk_expr(&self, root: ExprId, visit: &mut impl FnMut(ExprId)) {
        let mut pending = vec![root];
        while let Some(id) = pending.pop() {
            visit(id);
            pending.extend(self.exprs[id].kind.operands().into_iter().rev());
        }
    }

    /// The flow of a parameter of either kind.
    pub fn flow(&self, param: Param) -> Flow {
        match param {
            Param::Value(_, flow) => flow,
            Param::Stream(stream) => self.streams[stream].flow,
        }
    }
}
