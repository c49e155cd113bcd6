//! The one shape of every message: what is wrong, the labelled places, and the next step.

use cgis_syntax::TextRange;
use serde::{Deserialize, Serialize};

use crate::{Code, File};

/// A range in a file.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct FileRange {
    pub file: File,
    pub range: TextRange,
}

/// Whether a diagnostic keeps the program from running.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Severity {
    Error,
    Warning,
}

impl Severity {
    /// The word for it in reports.
    pub const fn name(self) -> &'static str {
        match self {
            Self::Error => "error",
            Self::Warning => "warning",
        }
    }
}

/// A fault or a doubt. `P` is how its places are given.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Diagnostic<P = FileRange> {
    pub code: Code,
    pub severity: Severity,
    pub message: String,
    pub primary: Label<P>,
    pub secondary: Vec<Label<P>>,
    /// The rule, or the next step.
    pub help: Option<String>,
    pub fixes: Vec<Fix<P>>,
    /// Whether the first fix certainly keeps what the text was written to mean. All others are guesses.
    pub first_fix_is_sure: bool,
}

/// A place with a few words about it, which may be none.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Label<P = FileRange> {
    pub place: P,
    pub text: String,
}

/// A mechanical fix: texts to put in the place of others.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Fix<P = FileRange> {
    pub title: String,
    pub edits: Vec<(P, String)>,
}

impl<P> Diagnostic<P> {
    /// A diagnostic with the usual severity of its code.
    pub(crate) fn new(code: Code, place: P, message: impl Into<String>) -> Self {
        Self {
            code,
            severity: code.severity(),
            message: message.into(),
            primary: Label { place, text: String::new() },
            secondary: Vec::new(),
            help: None,
            fixes: Vec::new(),
            first_fix_is_sure: false,
        }
    }

    /// Whether this keeps the program from running.
    pub fn is_error(&self) -> bool {
        self.severity == Severity::Error
    }

    /// Sets the words at the primary place.
    pub(crate) fn label(&mut self, text: impl Into<String>) -> &mut Self {
        self.primary.text = text.into();
        self
    }

    /// Adds another place.
    pub(crate) fn also(&mut self, place: P, text: impl Into<String>) -> &mut Self {
        self.secondary.push(Label { place, text: text.into() });
        self
    }

    /// Sets the rule or the next step.
    pub(crate) fn help(&mut self, text: impl Into<String>) -> &mut Self {
        self.help = Some(text.into());
        self
    }

    /// Adds a fix that replaces one range.
    pub(crate) fn fix(&mut self, title: impl Into<String>, place: P, text: impl Into<String>) -> &mut Self {
        self.fixes.push(Fix { title: title.into(), edits: vec![(place, text.into())] });
        self
    }

    /// Marks the first fix as sure.
    pub(crate) fn sure(&mut self) -> &mut Self {
        self.first_fix_is_sure = true;
        self
    }

    /// The same diagnostic with its places given in another way.
    pub(crate) fn map<Q>(&self, place: impl Fn(&P) -> Q) -> Diagnostic<Q> {
        let label = |label: &Label<P>| Label { place: place(&label.place), text: label.text.clone() };
        let fix = |fix: &Fix<P>| Fix {
            title: fix.title.clone(),
            edits: fix.edits.iter().map(|(at, text)| (place(at), text.clone())).collect(),
        };
        Diagnostic {
            code: self.code,
            severity: self.severity,
            message: self.message.clone(),
            primary: label(&self.primary),
            secondary: self.secondary.iter().map(label).collect(),
            help: self.help.clone(),
            fixes: self.fixes.iter().map(fix).collect(),
            first_fix_is_sure: self.first_fix_is_sure,
        }
    }
}
