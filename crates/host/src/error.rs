//! What can go wrong, and how it prints.

use std::fmt;
use std::path::Path;

use cgis_driver::diagnostic::{self, Label, Place};
use cgis_driver::failure;

/// The longest line of source that a diagnostic quotes.
const MAX_QUOTED: usize = 200;
/// What ends a line, alone or together.
const LINE_ENDS: [char; 2] = ['\r', '\n'];

/// The result of this library's calls.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// A failure. `Display` and `Debug` both give the whole message, so `?` in `main` reads well.
#[derive(Clone)]
pub struct Error {
    kind: ErrorKind,
    message: String,
    diagnostics: Vec<Diagnostic>,
}

/// Whose fault an [`Error`] is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ErrorKind {
    /// The program cannot be read, or has errors.
    Compile,
    /// A name, a size, a type or the order of calls does not fit the program. Nothing has changed.
    Usage,
    /// There is no such device, it has too little memory, or it failed. After a failed execution, data is unspecified.
    Device,
    /// The instance's [`crate::CancelToken`] is cancelled. If that stopped an execution, data is unspecified.
    Cancelled,
    /// The instance's deadline has passed, or a loop cannot end before it. If that stopped an execution, data is
    /// unspecified.
    Timeout,
    /// An `assert` in the program failed. The execution has ended there, and data is unspecified.
    Assert,
    /// cgis itself is at fault.
    Internal,
}

/// An error or a warning at a place in a program. `Display` quotes the source.
#[derive(Clone)]
pub struct Diagnostic(pub(crate) diagnostic::Diagnostic);

impl Error {
    /// Whose fault it is.
    pub fn kind(&self) -> ErrorKind {
        self.kind
    }

    /// The places in the program that are at fault, if any.
    pub fn diagnostics(&self) -> &[Diagnostic] {
        &self.diagnostics
    }

    /// A call that does not fit the program.
    pub(crate) fn usage(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::Usage, message)
    }

    /// A failure with no place in a program.
    pub(crate) fn new(kind: ErrorKind, message: impl Into<String>) -> Self {
        Self { kind, message: message.into(), diagnostics: Vec::new() }
    }

    /// Faults at places in a program.
    pub(crate) fn at(kind: ErrorKind, found: Vec<diagnostic::Diagnostic>) -> Self {
        let diagnostics: Vec<_> = found.into_iter().map(Diagnostic).collect();
        let message = diagnostics.iter().map(ToString::to_string).collect::<Vec<_>>().join("\n");
        Self { kind, message, diagnostics }
    }

    /// A back end's failure, at its place in `program` if it has one.
    pub(crate) fn from_device(error: cgis_exec::Error, program: Option<&cgis_ir::Program>) -> Self {
        let kind = match error.kind {
            cgis_exec::ErrorKind::Device | cgis_exec::ErrorKind::Limit => ErrorKind::Device,
            cgis_exec::ErrorKind::Cancelled => ErrorKind::Cancelled,
            cgis_exec::ErrorKind::Timeout => ErrorKind::Timeout,
            cgis_exec::ErrorKind::Assert => ErrorKind::Assert,
            cgis_exec::ErrorKind::Internal => ErrorKind::Internal,
        };
        match (program, error.span, &error.help) {
            (Some(program), Some(_), _) => Self::at(kind, vec![failure::diagnose(program, error)]),
            (_, _, Some(help)) => Self::new(kind, format!("{}; {help}", error.message)),
            (_, _, None) => Self::new(kind, error.message),
        }
    }
}

impl Diagnostic {
    /// The rule's name, such as `type-mismatch`.
    pub fn code(&self) -> &str {
        &self.0.code
    }

    /// What is wrong, in one line.
    pub fn message(&self) -> &str {
        &self.0.message
    }

    /// The file that it stands in.
    pub fn file(&self) -> &Path {
        &self.0.primary.place.file
    }

    /// Its line, from 1.
    pub fn line(&self) -> u32 {
        self.0.primary.place.start.line
    }

    /// Its column in characters, from 1.
    pub fn column(&self) -> u32 {
        self.0.primary.place.start.column
    }
}

/// Writes where a label stands, and marks that place under its line.
fn quote(f: &mut fmt::Formatter<'_>, Label { place, text }: &Label) -> fmt::Result {
    let Place { file, start, end, .. } = place;
    write!(f, "\n  --> {}", file.display())?;
    let Some(source) = &place.text else { return Ok(()) };
    write!(f, ":{}:{}", start.line, start.column)?;
    let before = &source[..source.floor_char_boundary(start.offset as usize)];
    let rest = &source[before.rfind(LINE_ENDS).map_or(0, |end| end + 1)..];
    let line = rest.trim_start_matches('\u{feff}').split(LINE_ENDS).next().unwrap_or_default();
    if line.len() > MAX_QUOTED {
        return if text.is_empty() { Ok(()) } else { write!(f, ": {text}") };
    }
    let line = line.replace(char::is_control, " ");
    let before = start.column as usize - 1;
    let until = if end.line == start.line { end.column as usize - 1 } else { line.chars().count() };
    let marks = format!("{}{} {text}", " ".repeat(before), "^".repeat(until.saturating_sub(before).max(1)));
    write!(f, "\n   | {line}\n   | {}", marks.trim_end())
}

impl fmt::Display for Diagnostic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}[{}]: {}", self.0.severity.name(), self.code(), self.message())?;
        self.0.labels().try_for_each(|label| quote(f, label))?;
        self.0.help.iter().try_for_each(|help| write!(f, "\n  help: {help}"))
    }
}

impl fmt::Debug for Diagnostic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl std::error::Error for Error {}
