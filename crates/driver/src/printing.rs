//! The text of printed lines and of failed assertions.

use std::fmt;

use cgis_exec::{Error, ErrorKind, Line, LinePart, MAX_PRINTED_LINES};
use cgis_ir::{Program, Span};
use cgis_protocol as protocol;
use serde::{Deserialize, Serialize};

use crate::lines::{SourceLine, SourceLines};
use crate::wording::counted;
use crate::{Driver, value};

/// The message for a formula whose evaluation on the host has failed an `assert`.
pub(crate) const FAILED_IN_FORMULA: &str = "an assertion failed while this was computed";

/// What one `print` wrote at one position.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct PrintedLine {
    /// The statement.
    pub span: Span,
    pub at: SourceLine,
    /// The position, x first. A step has none.
    pub element: Option<Vec<u32>>,
    pub text: String,
}

impl PrintedLine {
    /// Its entry of a report's `printed`.
    pub fn to_protocol(&self) -> protocol::PrintedLine {
        protocol::PrintedLine { element: self.element.clone(), text: self.text.clone(), at: self.at.to_protocol() }
    }

    /// Where it comes from, as in `line 9 [3, 0]`.
    pub fn origin(&self) -> String {
        let word = if self.at.file.is_none() { "line " } else { "" };
        let element = self.element.as_ref().map(|element| format!(" {element:?}")).unwrap_or_default();
        format!("{word}{}{element}", self.at)
    }
}

impl fmt::Display for PrintedLine {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", self.origin(), self.text)
    }
}

/// Collects the lines of one run, up to the most that a run keeps.
pub struct Printer {
    lines: SourceLines,
    kept: usize,
    /// The number of all lines so far.
    count: u64,
}

impl Printer {
    /// A printer for a run of `program`.
    pub fn new(program: &Program) -> Self {
        Self { lines: SourceLines::new(program), kept: 0, count: 0 }
    }

    /// Forgets the lines so far, as for another run of the same program.
    pub fn start_again(&mut self) {
        (self.kept, self.count) = (0, 0);
    }

    /// Whether it only counts further lines.
    pub fn is_full(&self) -> bool {
        self.kept == MAX_PRINTED_LINES
    }

    /// The number of all lines that it has taken, kept or not.
    pub fn count(&self) -> u64 {
        self.count
    }

    /// How many of them it has not kept.
    pub fn left_out(&self) -> u64 {
        self.count - self.kept as u64
    }

    /// Takes what `driver` has printed since the last call, and returns the lines that there is room for.
    pub fn take(&mut self, driver: &mut Driver) -> Vec<PrintedLine> {
        let printed = driver.session.take_printed();
        let room = MAX_PRINTED_LINES - self.kept;
        let lines: Vec<_> = printed.lines.iter().take(room).map(|line| self.spell(line)).collect();
        self.kept += lines.len();
        self.count += printed.count;
        lines
    }

    /// A line as text.
    pub fn spell(&self, line: &Line) -> PrintedLine {
        PrintedLine { span: line.span, at: self.lines.of(line.span), element: line.element.clone(), text: text(line) }
    }
}

/// What to say of so many lines that were printed and not kept.
pub fn left_out(count: u64) -> String {
    format!("… and {}; a run keeps {MAX_PRINTED_LINES}", counted(count as usize, "more printed line"))
}

/// The strings and values of a line, with a space between them.
fn text(line: &Line) -> String {
    let parts = line.parts.iter().map(|part| match part {
        LinePart::Text(text) => text.clone(),
        LinePart::Value(constant) => value::to_json_text(constant),
    });
    parts.collect::<Vec<_>>().join(" ")
}

/// The error for the `assert` that failed with this line.
pub fn assertion_error(line: &Line) -> Error {
    let mut message = "this assertion failed".to_owned();
    if let Some(element) = &line.element {
        message += &format!(" at element {element:?}");
    }
    if !line.parts.is_empty() {
        message += &format!(": {}", text(line));
    }
    Error::new(ErrorKind::Assert, message).at(line.span)
}
