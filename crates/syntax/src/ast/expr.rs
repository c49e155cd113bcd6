//! Expressions and their operators.

use super::*;

choice! {
    /// An expression. Paths, such as assignment targets, are expressions too.
    Expr { NameExpr, Field, Index, Call, Literal, StringLiteral, Vector, Paren, Prefix, Binary, Conditional }
}

nodes! {
    /// A variable, a constant, a stream or a size.
    NameExpr { name: child(NameRef) }
    /// `base.name`: a field, a swizzle or a static mask.
    Field { base: child(Expr), name: child(NameRef) }
    /// `base[positions]`
    Index { base: child(Expr) }
    /// `callee(arguments)`
    Call { arg_list: child(ArgList) }
    /// `(arguments)`
    ArgList { args: children(Expr) }
    /// A number without its sign, `true` or `false`.
    Literal { token: token(Int | Hex | Float | TrueKw | FalseKw) }
    /// `"text"`, which stands only as a whole argument of a call that is spelled `print`, `assert` or `_refuse`.
    StringLiteral { token: token(String) }
    /// `[entries]`
    Vector { entries: children(Expr) }
    /// `(inner)`
    Paren { inner: child(Expr) }
    /// `-a`, `+a`, `not a` or `~a`.
    Prefix { op_token: token(Minus | Plus | NotKw | Tilde), operand: child(Expr) }
    /// `lhs op rhs`
    Binary { lhs: child(Expr) }
    /// `condition ? then_value : else_value`
    Conditional { condition: child(Expr), else_value: after(Expr, Colon) }
}

/// What a call names.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Callee {
    /// A procedure or template; or `swap`, `indexZ` or `indexXYZ`, which are not reserved.
    Name(NameRef),
    /// A built-in function.
    Builtin(SyntaxToken),
    /// A built-in type.
    Conversion(TypeRef),
    /// `indexX`, `indexY` or `indexXY`.
    Index(SyntaxToken),
}

impl Call {
    /// What is called.
    pub fn callee(&self) -> Option<Callee> {
        match self.0.first_child_or_token()? {
            rowan::NodeOrToken::Token(token) => match token.kind() {
                K::BuiltinFn => Some(Callee::Builtin(token)),
                K::IndexFn => Some(Callee::Index(token)),
                _ => None,
            },
            rowan::NodeOrToken::Node(node) => match node.kind() {
                K::TypeRef => TypeRef::cast(node).map(Callee::Conversion),
                _ => NameRef::cast(node).map(Callee::Name),
            },
        }
    }

    /// The arguments.
    pub fn args(&self) -> impl Iterator<Item = Expr> + use<> {
        self.arg_list().into_iter().flat_map(|list| list.args())
    }
}

impl StringLiteral {
    /// The text, without its quotes.
    pub fn value(&self) -> Option<String> {
        self.token().as_ref().map(item::unquote)
    }
}

impl Index {
    /// The expressions in brackets.
    pub fn positions(&self) -> impl Iterator<Item = Expr> + use<> {
        between(&self.0, Some((K::LBracket, 0)), None)
    }
}

/// An operator before its operand.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum PrefixOp {
    /// `-`
    Neg,
    /// `+`
    Plus,
    /// `not`
    Not,
    /// `~`
    BitNot,
}

impl Prefix {
    /// The operator.
    pub fn op(&self) -> Option<PrefixOp> {
        Some(match self.op_token()?.kind() {
            K::Minus => PrefixOp::Neg,
            K::Plus => PrefixOp::Plus,
            K::NotKw => PrefixOp::Not,
            _ => PrefixOp::BitNot,
        })
    }
}

macro_rules! binary_ops {
    ($($op:ident = $token:ident),* $(,)?) => {
        /// An operator between two operands.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum BinaryOp {
            $($op,)*
        }

        impl BinaryOp {
            pub(crate) fn from_token(kind: K) -> Option<Self> {
                match kind {
                    $(K::$token => Some(Self::$op),)*
                    _ => None,
                }
            }

            /// The operator's spelling.
            pub fn text(self) -> &'static str {
                let token = match self {
                    $(Self::$op => K::$token,)*
                };
                token.text().unwrap_or_default()
            }
        }
    };
}

binary_ops! {
    Mul = Star, Div = Slash, Rem = Percent, Cross = Hash, Dot = Backslash, Add = Plus, Sub = Minus,
    Shl = Shl, Shr = Shr, Rotl = Rotl, Rotr = Rotr, Lt = Lt, Le = Le, Gt = Gt, Ge = Ge, Eq = EqEq, Ne = Ne,
    Max = MaxKw, Min = MinKw, BitAnd = Amp, BitXor = Caret, BitOr = Pipe, And = AndKw, Xor = XorKw, Or = OrKw,
}

impl Binary {
    /// The operator's token.
    pub fn op_token(&self) -> Option<SyntaxToken> {
        tokens(&self.0).next()
    }

    /// The operator.
    pub fn op(&self) -> Option<BinaryOp> {
        BinaryOp::from_token(self.op_token()?.kind())
    }

    /// The right operand.
    pub fn rhs(&self) -> Option<Expr> {
        support::children(&self.0).nth(1)
    }
}

impl Conditional {
    /// The value where the condition holds.
    pub fn then_value(&self) -> Option<Expr> {
        between(&self.0, Some((K::Question, 0)), Some((K::Colon, 0))).next()
    }
}
