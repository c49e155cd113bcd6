//! Statements.

use super::*;

choice! {
    /// A statement of a procedure, or a step of CONTROL or of a procedure of steps.
    Stmt {
        Block, EmptyStmt, VarDecl, AssignStmt, CallStmt, If, While, DoWhile, For, Break, Continue, Return,
        Gather, Lookup, Writeback, Forall, Show, MatrixStep, LocalData, Hint,
    }
}

choice! {
    /// What a variable, or an entry in braces, starts as.
    Init { Expr, InitList }
}

nodes! {
    /// `{ statements }`
    Block { statements: children(Stmt) }
    /// `;`
    EmptyStmt {}
    /// `float a = 1, b;` or `const float a = 1;`, without the semicolon in a `for` header.
    VarDecl { const_token: token(Ident), ty: child(TypeRef), vars: children(Var) }
    /// `a = 1` or `b` in a declaration.
    Var { name: child(Name), init: child(Init) }
    /// `{ 1, { 2, 3 } }`
    InitList { entries: children(Init) }
    /// `a = 1, b++;`, without the semicolon in a `for` header.
    AssignStmt { assigns: children(Assign) }
    /// `target:mask op value`, `target++` or `target--`.
    Assign {
        /// A path: a `NameExpr` under any number of `Field`s and `Index`es.
        target: child(Expr),
        /// The variable of a dynamic mask.
        mask: child(NameRef),
    }
    /// `name(arguments);`, which includes `swap`, `sort`, `print`, `assert` and calls of steps.
    CallStmt { call: child(Call) }
    /// `if (condition) hints statement else hints statement`
    If { condition: child(Expr), else_token: token(ElseKw) }
    /// `while (condition) hints body`
    While { condition: child(Expr), hints: children(Hint) }
    /// `do hints body while (condition);`
    DoWhile { hints: children(Hint), condition: child(Expr) }
    /// `for (init; condition; step) hints body`
    For { condition: child(Expr), hints: children(Hint) }
    /// `break;`
    Break {}
    /// `continue;`
    Continue {}
    /// `return;`
    Return {}
    /// `gather source border: entries;`
    Gather { source: child(NameRef), border: child(Border), entries: children(GatherEntry) }
    /// `left<-1,0>`, with any number of offsets.
    GatherEntry { name: child(Name), offsets: children(Offset) }
    /// `-1`, `+1` or `1`.
    Offset { sign: token(Plus | Minus), number: token(Int) }
    /// `lookup stream: entries;`
    Lookup { stream: child(NameRef), entries: children(LookupEntry) }
    /// `v<i,j>`, which declares `v`.
    LookupEntry { name: child(Name), position_list: child(PositionList) }
    /// `writeback stream: entries;`, or with `+=`, `min` or `max` for the colon.
    Writeback {
        stream: child(NameRef),
        op_token: token(Colon | PlusEq | MinKw | MaxKw),
        entries: children(WritebackEntry),
    }
    /// `v<i,j>`, which stores `v`.
    WritebackEntry { value: child(NameRef), position_list: child(PositionList) }
    /// `<i,j>`, of any length.
    PositionList { positions: children(NameRef) }
}

/// How an assignment changes its target.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum AssignOp {
    /// `=`
    Set,
    /// `+=` and the like.
    Compound(BinaryOp),
    /// `++`
    Increment,
    /// `--`
    Decrement,
}

impl AssignOp {
    /// The operator that is this one token; `++`, `--`, `min=` and `max=` are two.
    pub(crate) fn from_token(kind: K) -> Option<Self> {
        Some(Self::Compound(match kind {
            K::Eq => return Some(Self::Set),
            K::PlusEq => BinaryOp::Add,
            K::MinusEq => BinaryOp::Sub,
            K::StarEq => BinaryOp::Mul,
            K::SlashEq => BinaryOp::Div,
            K::PercentEq => BinaryOp::Rem,
            K::AmpEq => BinaryOp::BitAnd,
            K::PipeEq => BinaryOp::BitOr,
            K::CaretEq => BinaryOp::BitXor,
            K::ShlEq => BinaryOp::Shl,
            K::ShrEq => BinaryOp::Shr,
            _ => return None,
        }))
    }
}

impl Assign {
    /// The operator's token; the first, where it has two.
    pub fn op_token(&self) -> Option<SyntaxToken> {
        tokens(&self.0).find(|token| token.kind() != K::Colon)
    }

    /// The operator.
    pub fn op(&self) -> Option<AssignOp> {
        match self.op_token()?.kind() {
            K::Plus => Some(AssignOp::Increment),
            K::Minus => Some(AssignOp::Decrement),
            K::MinKw => Some(AssignOp::Compound(BinaryOp::Min)),
            K::MaxKw => Some(AssignOp::Compound(BinaryOp::Max)),
            kind => AssignOp::from_token(kind),
        }
    }

    /// The right side; `++` and `--` have none.
    pub fn value(&self) -> Option<Expr> {
        support::children(&self.0).nth(1)
    }
}

/// The first statement that is not one of the hints before it.
pub(super) fn body(mut statements: impl Iterator<Item = Stmt>) -> Option<Stmt> {
    statements.find(|statement| !matches!(statement, Stmt::Hint(_)))
}

const ELSE: Option<(K, usize)> = Some((K::ElseKw, 0));
const HEADER_END: Option<(K, usize)> = Some((K::RParen, 0));

impl If {
    /// The hints after the condition.
    pub fn then_hints(&self) -> impl Iterator<Item = Hint> + use<> {
        between(&self.0, None, ELSE)
    }

    /// The statement after the condition.
    pub fn then_branch(&self) -> Option<Stmt> {
        body(between(&self.0, None, ELSE))
    }

    /// The hints after `else`.
    pub fn else_hints(&self) -> impl Iterator<Item = Hint> + use<> {
        between(&self.0, ELSE, None)
    }

    /// The statement after `else`.
    pub fn else_branch(&self) -> Option<Stmt> {
        body(between(&self.0, ELSE, None))
    }
}

impl While {
    /// The statement that is repeated.
    pub fn body(&self) -> Option<Stmt> {
        body(support::children(&self.0))
    }
}

impl DoWhile {
    /// The statement that is repeated.
    pub fn body(&self) -> Option<Stmt> {
        body(support::children(&self.0))
    }
}

impl For {
    /// The `VarDecl` or `AssignStmt` before the first semicolon.
    pub fn init(&self) -> Option<Stmt> {
        between(&self.0, None, Some((K::Semicolon, 0))).next()
    }

    /// The assignments after the second semicolon.
    pub fn step(&self) -> Option<AssignStmt> {
        between(&self.0, Some((K::Semicolon, 1)), HEADER_END).next()
    }

    /// The statement that is repeated.
    pub fn body(&self) -> Option<Stmt> {
        match support::token(&self.0, K::RParen) {
            Some(_) => body(between(&self.0, HEADER_END, None)),
            None => support::child(&self.0).map(Stmt::Block),
        }
    }
}

impl Writeback {
    /// `Add`, `Min` or `Max` for a combining writeback.
    pub fn combine(&self) -> Option<BinaryOp> {
        match self.op_token()?.kind() {
            K::PlusEq => Some(BinaryOp::Add),
            kind => BinaryOp::from_token(kind),
        }
    }
}
