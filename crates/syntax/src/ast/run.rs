//! The `//@` lines that describe runs.

use super::*;

choice! {
    /// What a `//@` line says.
    RunDirective { RunSet, RunEach, RunLet, RunRequire, RunName, RunSteps, RunSwap, RunUntil, RunShow, RunExpect }
}

nodes! {
    /// A whole `//@` line. It may stand inside any other node; an empty one has no directive.
    RunLine { directive: child(RunDirective) }
    /// `path = value` or `path = "file"`.
    RunSet { target: child(Expr), value: after(Init, Eq), file_token: token(String) }
    /// `each path = value`
    RunEach { target: child(Expr), value: after(Init, Eq) }
    /// `let name = value`
    RunLet { name: child(Name), value: child(Expr) }
    /// `require condition`
    RunRequire { condition: child(Expr) }
    /// `run name`
    RunName { name: child(Name) }
    /// `steps count`
    RunSteps { count: token(Int) }
    /// `swap A B`
    RunSwap {
        /// Two `NameExpr`s.
        streams: children(Expr),
    }
    /// `until condition`
    RunUntil { condition: child(Expr) }
    /// `show every count`
    RunShow { count: token(Int) }
    /// `expect path = value within tolerance`, or with a file for the value.
    RunExpect {
        target: child(Expr),
        value: after(Init, Eq),
        file_token: token(String),
        tolerance: token(Int | Float),
    }
}

impl RunLine {
    /// Whether the line has a syntax error.
    pub fn has_error(&self) -> bool {
        crate::contains(&self.0.green(), K::Error)
    }
}

impl RunSet {
    /// The file's path, without its quotes.
    pub fn file(&self) -> Option<String> {
        self.file_token().as_ref().map(unquote)
    }
}

impl RunExpect {
    /// The file's path, without its quotes.
    pub fn file(&self) -> Option<String> {
        self.file_token().as_ref().map(unquote)
    }
}
