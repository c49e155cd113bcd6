//! Diagnostics that own their text and know their lines, for faults in programs, data and runs alike.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use cgis_hir::{Code, Database, Encoding, FileRange, LineIndex, Severity};
use cgis_ir::{Program, Span, Target};
use cgis_protocol as protocol;
use serde::{Deserialize, Serialize};

use crate::target;

/// The file name of places in flags.
pub const COMMAND_LINE: &str = "<command line>";

/// One fault, or one thing to beware of.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Diagnostic {
    pub severity: Severity,
    /// The name of a [`Code`].
    pub code: String,
    pub message: String,
    /// Where it stands.
    pub primary: Label,
    pub secondary: Vec<Label>,
    pub help: Option<String>,
}

/// A place, with what to say about it.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Label {
    pub place: Place,
    /// It may be empty.
    pub text: String,
}

/// A range of a source file or a data file.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Place {
    pub file: PathBuf,
    pub start: Position,
    pub end: Position,
    /// The whole file, to quote from. A place that stands for a file as a whole, or was deserialised, has none.
    #[serde(skip)]
    pub text: Option<Arc<str>>,
}

/// A point in a text.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Position {
    /// In bytes, from 0.
    pub offset: u32,
    /// From 1.
    pub line: u32,
    /// In characters, from 1. A byte-order mark is none.
    pub column: u32,
}

/// A step that ends in a diagnostic if it fails.
pub type Fallible<T> = Result<T, Box<Diagnostic>>;

impl Diagnostic {
    /// An error at `place`.
    pub fn error(code: Code, place: Place, message: impl Into<String>) -> Self {
        let (code, primary) = (code.name().to_owned(), Label { place, text: String::new() });
        Self { severity: Severity::Error, code, message: message.into(), primary, secondary: Vec::new(), help: None }
    }

    /// A warning at `place`.
    pub fn warning(code: Code, place: Place, message: impl Into<String>) -> Self {
        Self { severity: Severity::Warning, ..Self::error(code, place, message) }
    }

    /// The checker's diagnostic, with its places resolved.
    pub fn from_checker(db: &Database, found: &cgis_hir::Diagnostic) -> Self {
        let label =
            |label: &cgis_hir::Label| Label { place: Place::in_file(db, label.place), text: label.text.clone() };
        Self {
            severity: found.severity,
            code: found.code.name().to_owned(),
            message: found.message.clone(),
            primary: label(&found.primary),
            secondary: found.secondary.iter().map(label).collect(),
            help: found.help.clone(),
        }
    }

    /// Says something about the primary place.
    pub fn labelled(mut self, text: impl Into<String>) -> Self {
        self.primary.text = text.into();
        self
    }

    /// Points at another place too.
    pub fn also(mut self, place: Place, text: impl Into<String>) -> Self {
        self.secondary.push(Label { place, text: text.into() });
        self
    }

    /// Gives the next step.
    pub fn help(mut self, help: impl Into<String>) -> Self {
        self.help = Some(help.into());
        self
    }

    /// Whether this stops the work.
    pub fn is_error(&self) -> bool {
        self.severity == Severity::Error
    }

    /// All labels, the primary one first.
    pub fn labels(&self) -> impl Iterator<Item = &Label> {
        std::iter::once(&self.primary).chain(&self.secondary)
    }

    /// All places, the primary one first.
    pub fn places_mut(&mut self) -> impl Iterator<Item = &mut Place> {
        std::iter::once(&mut self.primary).chain(&mut self.secondary).map(|label| &mut label.place)
    }

    /// The entry of a report's `diagnostics`.
    pub fn to_protocol(&self) -> protocol::Diagnostic {
        let label = |label: &Label| protocol::Label {
            range: label.place.to_protocol(),
            message: label.text.clone(),
            uri: None,
        };
        protocol::Diagnostic {
            range: self.primary.place.to_protocol(),
            severity: self.severity.name(),
            code: self.code.clone(),
            message: self.message.clone(),
            labels: self.labels().filter(|label| !label.text.is_empty()).map(label).collect(),
            help: self.help.clone(),
            uri: None,
        }
    }

    /// The same as JSON.
    pub fn to_json(&self) -> serde_json::Value {
        protocol::to_json(&self.to_protocol())
    }
}

impl Place {
    /// A file as a whole.
    pub fn whole(file: &Path) -> Self {
        let start = Position { offset: 0, line: 1, column: 1 };
        Self { file: file.to_owned(), start, end: start, text: None }
    }

    /// The flags as a whole.
    pub fn command_line() -> Self {
        Self::whole(Path::new(COMMAND_LINE))
    }

    /// A program's file as a whole.
    pub fn of_program(program: &Program) -> Self {
        Self::whole(program.sources.files.values().first().map_or(Path::new(""), |file| &file.path))
    }

    /// A range of a file that the checker knows.
    pub fn in_file(db: &Database, FileRange { file, range }: FileRange) -> Self {
        Self::new(file.path(db), file.quoted_text(db), file.line_index(db), [range.start().into(), range.end().into()])
    }

    /// A span of a program.
    pub fn in_program(program: &Program, span: Span) -> Self {
        let file = &program.sources.files[span.file];
        Self::in_text(&file.path, &file.text, [span.start, span.end])
    }

    /// Where a size, a scalar or a stream is declared.
    pub fn declaration(program: &Program, data: &Target) -> Self {
        Self::in_program(program, target::declaration(program, data))
    }

    /// The bytes between two offsets of any text.
    pub fn in_text(file: &Path, text: &Arc<str>, range: [u32; 2]) -> Self {
        Self::new(file, text, &LineIndex::new(text), range)
    }

    pub fn new(file: &Path, text: &Arc<str>, index: &LineIndex, range: [u32; 2]) -> Self {
        let [start, end] = range.map(|offset| {
            let at = index.line_col(offset.into(), Encoding::Chars);
            let mark = u32::from(at.line == 0 && at.col > 0 && text.starts_with('\u{feff}'));
            Position { offset, line: at.line + 1, column: at.col + 1 - mark }
        });
        Self { file: file.to_owned(), start, end, text: Some(text.clone()) }
    }

    fn to_protocol(&self) -> protocol::SourceRange {
        protocol::SourceRange {
            file: self.file.to_string_lossy().into_owned(),
            line: self.start.line,
            column: self.start.column,
            end_line: self.end.line,
            end_column: self.end.column,
        }
    }
}

// The text is left out: it follows from the file.
impl PartialEq for Place {
    fn eq(&self, other: &Self) -> bool {
        (&self.file, self.start, self.end) == (&other.file, other.start, other.end)
    }
}

impl Eq for Place {}

impl std::hash::Hash for Place {
    fn hash<H: std::hash::Hasher>(&self, state: &mut H) {
        (&self.file, self.start, self.end).hash(state);
    }
}
