//! The lines that reports name.

use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use cgis_hir::{Encoding, LineIndex};
use cgis_ir::{Program, SourceFile, Span};
use cgis_protocol as protocol;
use serde::{Deserialize, Serialize};

/// A line of a program, or of a file that it imports.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct SourceLine {
    /// Absent for the program's own.
    pub file: Option<PathBuf>,
    /// From 1.
    pub line: u32,
}

impl SourceLine {
    /// The line of `span`, which is in the file at `path`.
    pub fn new(span: Span, path: &Path, line: u32) -> Self {
        Self { file: (span.file.index() > 0).then(|| path.to_owned()), line }
    }

    /// The fields that it adds to an entry of a report.
    pub fn to_protocol(&self) -> protocol::SourceLine {
        let file = self.file.as_ref().map(|file| file.to_string_lossy().into_owned());
        protocol::SourceLine { line: self.line, file }
    }
}

/// As in `14` and `fft.cgish:14`.
impl fmt::Display for SourceLine {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(name) = self.file.as_ref().and_then(|file| file.file_name()) {
            write!(f, "{}:", name.display())?;
        }
        write!(f, "{}", self.line)
    }
}

/// Finds the lines of a program's spans.
pub struct SourceLines {
    /// By file. Each is indexed when a line of it is first asked for.
    files: Vec<(SourceFile, OnceLock<LineIndex>)>,
}

impl SourceLines {
    /// Those of `program`.
    pub fn new(program: &Program) -> Self {
        let files = program.sources.files.values().iter();
        Self { files: files.map(|file| (file.clone(), OnceLock::new())).collect() }
    }

    /// The line on which `span` starts.
    pub fn of(&self, span: Span) -> SourceLine {
        let (file, index) = &self.files[span.file.index()];
        let index = index.get_or_init(|| LineIndex::new(&file.text));
        SourceLine::new(span, &file.path, index.line_col(span.start.into(), Encoding::Utf8).line + 1)
    }
}
