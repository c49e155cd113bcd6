//! What the parser reports.

use crate::TextRange;

/// Which diagnostic a [`SyntaxError`] becomes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum ErrorKind {
    /// The text does not follow the grammar.
    Syntax,
    /// The text nests more deeply than [`crate::MAX_DEPTH`].
    Limit,
    /// A `//@` line is faulty.
    Run,
}

/// One fault in the text.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct SyntaxError {
    /// Where it is; empty where something is missing.
    pub range: TextRange,
    /// Which diagnostic it becomes.
    pub kind: ErrorKind,
    /// What is wrong.
    pub message: String,
    /// A few words to show at `range`.
    pub label: String,
    /// The next step.
    pub help: Option<String>,
    /// A mechanical fix: the text to replace, and what to put there.
    pub fix: Option<(TextRange, String)>,
    /// Whether the fix certainly keeps what the text was written to mean. Any other is a guess.
    pub is_sure: bool,
}

impl SyntaxError {
    /// A plain syntax error.
    pub(crate) fn new(range: TextRange, message: impl Into<String>, label: impl Into<String>) -> Self {
        let (message, label) = (message.into(), label.into());
        Self { range, kind: ErrorKind::Syntax, message, label, help: None, fix: None, is_sure: false }
    }

    pub(crate) fn help(self, help: impl Into<String>) -> Self {
        Self { help: Some(help.into()), ..self }
    }

    /// Offers to put `text` in place of the error's own range.
    pub(crate) fn replace(self, text: impl Into<String>) -> Self {
        let range = self.range;
        self.fix(range, text)
    }

    pub(crate) fn fix(self, range: TextRange, text: impl Into<String>) -> Self {
        Self { fix: Some((range, text.into())), ..self }
    }

    /// Marks the fix as sure.
    pub(crate) fn sure(self) -> Self {
        Self { is_sure: true, ..self }
    }

    /// The same error with its ranges moved.
    pub(crate) fn moved(self, shift: impl Fn(TextRange) -> TextRange) -> Self {
        Self { range: shift(self.range), fix: self.fix.map(|(range, text)| (shift(range), text)), ..self }
    }
}
