//! The kinds of tokens and nodes, and the reserved words.

macro_rules! kinds {
    ($($(#[$doc:meta])* $kind:ident $(= $text:literal)?,)*) => {
        /// What a token or a node is. Each node kind has a view of the same name in [`crate::ast`].
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        #[repr(u16)]
        pub enum SyntaxKind {
            $($(#[$doc])* $(#[doc = concat!("`", $text, "`")])? $kind,)*
        }

        impl SyntaxKind {
            const ALL: &[Self] = &[$(Self::$kind),*];

            /// The spelling of a token that has only one.
            pub fn text(self) -> Option<&'static str> {
                match self {
                    $($(Self::$kind => Some($text),)?)*
                    _ => None,
                }
            }

            /// The token that is always spelled `text`.
            pub(crate) fn from_text(text: &str) -> Option<Self> {
                match text {
                    $($($text => Some(Self::$kind),)?)*
                    _ => None,
                }
            }
        }
    };
}

kinds! {
    /// Spaces, line ends and the byte-order mark.
    Whitespace,
    /// `// …`, without its line end.
    LineComment,
    /// `/* … */`
    BlockComment,
    /// A name that is not reserved, such as `x`, `break` or `packing`.
    Ident,
    /// `42`
    Int,
    /// `0x2A`
    Hex,
    /// `4.2`, `4.`, `.5`, `1e-3`
    Float,
    /// `"…"`
    String,
    /// `float`, `int3` and the other built-in types.
    BuiltinType,
    /// `sin`, `abs` and the other built-in functions.
    BuiltinFn,
    /// `indexX`, `indexY` or `indexXY`. The newer `indexZ` and `indexXYZ` are plain names.
    IndexFn,
    /// Text that is no token of the language.
    Unknown,
    /// What the parser sees after the last token; never in a tree.
    End,

    RunMarker = "//@", HintKw = "#HINT", Underscore = "_",
    LParen = "(", RParen = ")", LBrace = "{", RBrace = "}", LBracket = "[", RBracket = "]",
    Comma = ",", Semicolon = ";", Colon = ":", Dot = ".", Question = "?",
    Plus = "+", Minus = "-", Star = "*", Slash = "/", Percent = "%", Hash = "#", Backslash = "\\",
    Shl = "<<", Shr = ">>", Rotl = "<<<", Rotr = ">>>",
    Lt = "<", Le = "<=", Gt = ">", Ge = ">=", EqEq = "==", Ne = "!=",
    Tilde = "~", Amp = "&", Caret = "^", Pipe = "|",
    AmpAmp = "&&", PipePipe = "||", CaretCaret = "^^", Bang = "!",
    Eq = "=", PlusEq = "+=", MinusEq = "-=", StarEq = "*=", SlashEq = "/=", PercentEq = "%=",
    AmpEq = "&=", PipeEq = "|=", CaretEq = "^=", ShlEq = "<<=", ShrEq = ">>=",

    ProgramKw = "PROGRAM", InterfaceKw = "INTERFACE", CodeKw = "CODE", ControlKw = "CONTROL",
    StructKw = "struct", ExternKw = "extern", InternKw = "intern",
    InKw = "in", OutKw = "out", InoutKw = "inout", ReduceKw = "reduce",
    ProcedureKw = "procedure", TemplateKw = "template", InstanceKw = "instance", ImportKw = "import",
    ForallKw = "forall", IfKw = "if", ElseKw = "else", ForKw = "for", WhileKw = "while", DoKw = "do",
    GatherKw = "gather", LookupKw = "lookup", WritebackKw = "writeback",
    TrueKw = "true", FalseKw = "false",
    AndKw = "and", OrKw = "or", XorKw = "xor", NotKw = "not", MaxKw = "max", MinKw = "min",
    ShowKw = "show", MatvecmulKw = "matvecmul", MatmatmulKw = "matmatmul",

    SourceFile, Error, Name, NameRef, TypeRef,
    Header, Section, Struct, FieldDecl, Data, Declarator, Length, SizeList, Layout, Const, Import,
    Hint, HintEntry, Procedure, TypeParamList, ParamList, Param, DimList, Dim, Border, Instance,
    Block, EmptyStmt, VarDecl, Var, InitList, AssignStmt, Assign, CallStmt,
    If, While, DoWhile, For, Break, Continue, Return,
    Gather, GatherEntry, Offset, Lookup, LookupEntry, Writeback, WritebackEntry, PositionList,
    Forall, IteratorDecl, CounterDecl, LocalData, Show, MatrixStep,
    NameExpr, Field, Index, Call, ArgList, Literal, StringLiteral, Vector, Paren, Prefix, Binary, Conditional,
    RunLine, RunSet, RunEach, RunLet, RunRequire, RunName, RunSteps, RunSwap, RunUntil, RunShow, RunExpect,
}

impl SyntaxKind {
    /// Whether this is white space or a comment. A `//@` line is a node, so it is neither.
    pub fn is_trivia(self) -> bool {
        matches!(self, Self::Whitespace | Self::LineComment | Self::BlockComment)
    }

    /// Whether this is a reserved word other than `_` and the built-in types and functions.
    pub fn is_keyword(self) -> bool {
        (Self::ProgramKw..=Self::MatmatmulKw).contains(&self)
    }

    /// Whether a token of this kind is spelled like a name, reserved or not.
    pub fn is_word(self) -> bool {
        use SyntaxKind::{BuiltinFn, BuiltinType, Ident, IndexFn, Underscore};
        self.is_keyword() || matches!(self, Ident | BuiltinType | BuiltinFn | IndexFn | Underscore)
    }

    /// The kind of a token that is spelled like a name.
    pub(crate) fn of_word(word: &str) -> Self {
        let base = word.strip_suffix(['2', '3', '4']).unwrap_or(word);
        if matches!(base, "float" | "int" | "uint" | "bool") {
            return Self::BuiltinType;
        }
        match word {
            "sin" | "cos" | "tan" | "exp" | "exp2" | "ln" | "ld" | "sqrt" | "flr" | "frc" | "abs" | "hand" | "hor" => {
                Self::BuiltinFn
            }
            "indexX" | "indexY" | "indexXY" => Self::IndexFn,
            _ => Self::from_text(word).unwrap_or(Self::Ident),
        }
    }
}

/// Whether `word` is reserved, so that nothing can be given that name.
pub fn is_reserved(word: &str) -> bool {
    let kind = SyntaxKind::of_word(word);
    kind.is_word() && kind != SyntaxKind::Ident
}

impl From<SyntaxKind> for rowan::SyntaxKind {
    fn from(kind: SyntaxKind) -> Self {
        Self(kind as u16)
    }
}

impl From<rowan::SyntaxKind> for SyntaxKind {
    fn from(raw: rowan::SyntaxKind) -> Self {
        Self::ALL.get(usize::from(raw.0)).copied().unwrap_or(Self::Error)
    }
}

/// Ties rowan's trees to [`SyntaxKind`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Cgis {}

impl rowan::Language for Cgis {
    type Kind = SyntaxKind;

    fn kind_from_raw(raw: rowan::SyntaxKind) -> SyntaxKind {
        raw.into()
    }

    fn kind_to_raw(kind: SyntaxKind) -> rowan::SyntaxKind {
        kind.into()
    }
}
