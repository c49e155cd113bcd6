//! Where a program's parts stand in its text.

use std::path::PathBuf;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::{Arena, ExprId, FunctionId, Id, StmtId, VariableId};

pub type FileId = Id<SourceFile>;

/// A range of bytes in a file's text.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Span {
    pub file: FileId,
    pub start: u32,
    pub end: u32,
}

/// A file as it was when the program was checked.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct SourceFile {
    pub path: PathBuf,
    pub text: Arc<str>,
}

/// The side table of a program's functions.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Sources {
    /// The program's own file is the first.
    pub files: Arena<SourceFile>,
    /// One for each function, in the same order.
    pub functions: Vec<FunctionSource>,
    /// What each expression in the text of a kernel has become. One can have several entries, or an unused one.
    pub expressions: Vec<(Span, FunctionId, ExprId)>,
}

/// Where one function and its parts stand.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct FunctionSource {
    /// A procedure's name, or the text that a wrapper was made for.
    pub span: Span,
    /// The offset in that file at which it ends, which for a procedure is after its closing brace.
    pub end: u32,
    /// Whether the compiler made this function for a step or an expression, rather than the user writing it.
    pub is_wrapper: bool,
    /// By statement number. That of an `if` or a loop is its head alone.
    pub statements: Vec<Span>,
    /// By variable number: where it is visible.
    pub scopes: Vec<Span>,
}

impl FunctionSource {
    /// Whether `variable` is not in the text, but holds a part of what the statement `stmt` stands for.
    pub fn is_temporary(&self, variable: VariableId, stmt: StmtId) -> bool {
        self.scopes[variable.index()] == self.statements[stmt.index()]
    }
}

impl Sources {
    /// Where a statement stands.
    pub fn statement(&self, function: FunctionId, stmt: StmtId) -> Span {
        self.functions[function.index()].statements[stmt.index()]
    }

    /// The text of `span`.
    pub fn text(&self, span: Span) -> &str {
        self.files[span.file].text.get(span.start as usize..span.end as usize).expect("a span lies in its file")
    }
}
