//! Diagnostics as Python's exceptions and warnings.

use cgis_driver::Code;
use cgis_driver::diagnostic::{Diagnostic, Place};
use cgis_host::{ErrorKind, bindings};
use cgis_ir::{Program, Target};
use pyo3::prelude::*;

/// The name of a program that is in no file. It stands in a folder only for the sake of its imports.
pub(crate) const TEXT: &str = "<text>";

/// A failure that can be made without the interpreter.
pub(crate) enum Failure {
    /// It becomes a `cgis.CompileError`.
    Compile(Vec<Diagnostic>),
    /// It becomes a `cgis.Error`.
    Other(Vec<Diagnostic>),
    Python(PyErr),
}

pub(crate) type Result<T> = std::result::Result<T, Failure>;

impl Failure {
    /// A host's error. One without a place of its own gets `place`.
    pub(crate) fn of_host(error: &cgis_host::Error, place: Place) -> Self {
        let mut diagnostics = bindings::diagnostics(error);
        if diagnostics.is_empty() {
            let code = match error.kind() {
                ErrorKind::Compile | ErrorKind::Usage => Code::BadRun,
                ErrorKind::Device => Code::Device,
                ErrorKind::Cancelled | ErrorKind::Timeout => Code::Timeout,
                ErrorKind::Assert => Code::Assert,
                _ => Code::Internal,
            };
            diagnostics.push(Diagnostic::error(code, place, error.to_string()));
        }
        if error.kind() == ErrorKind::Compile { Self::Compile(diagnostics) } else { Self::Other(diagnostics) }
    }
}

/// Turns a host's errors, and a device's, into failures of `program`.
pub(crate) trait InProgram<T> {
    fn in_program(self, program: &Program) -> Result<T>;
}

impl<T> InProgram<T> for cgis_host::Result<T> {
    fn in_program(self, program: &Program) -> Result<T> {
        self.map_err(|error| Failure::of_host(&error, Place::of_program(program)))
    }
}

impl<T> InProgram<T> for cgis_exec::Result<T> {
    fn in_program(self, program: &Program) -> Result<T> {
        self.map_err(|error| cgis_driver::failure::diagnose(program, error).into())
    }
}

impl From<Diagnostic> for Failure {
    fn from(diagnostic: Diagnostic) -> Self {
        Self::Other(vec![diagnostic])
    }
}

impl From<Box<Diagnostic>> for Failure {
    fn from(diagnostic: Box<Diagnostic>) -> Self {
        (*diagnostic).into()
    }
}

impl From<PyErr> for Failure {
    fn from(error: PyErr) -> Self {
        Self::Python(error)
    }
}

impl From<Failure> for PyErr {
    fn from(failure: Failure) -> Self {
        let (class, diagnostics) = match failure {
            Failure::Compile(diagnostics) => ("CompileError", diagnostics),
            Failure::Other(diagnostics) => ("Error", diagnostics),
            Failure::Python(error) => return error,
        };
        Python::attach(|py| make(py, class, &diagnostics).map_or_else(|error| error, Self::from_value))
    }
}

/// An exception of one of the package's classes.
fn make<'py>(py: Python<'py>, class: &str, diagnostics: &[Diagnostic]) -> PyResult<Bound<'py, PyAny>> {
    let mut diagnostics = diagnostics.to_vec();
    for place in diagnostics.iter_mut().flat_map(Diagnostic::places_mut).filter(|place| place.file.ends_with(TEXT)) {
        place.file = TEXT.into();
    }
    let text: Vec<String> = diagnostics.iter().map(bindings::quote).collect();
    let json: serde_json::Value = diagnostics.iter().map(Diagnostic::to_json).collect();
    let list = py.import("json")?.call_method1("loads", (json.to_string(),))?;
    py.import("cgis._errors")?.call_method1(class, (text.join("\n"), list))
}

/// Issues a `cgis.Warning` for each diagnostic, at the line that has called the package.
pub(crate) fn warn(py: Python, diagnostics: impl IntoIterator<Item = Diagnostic>) -> PyResult<()> {
    for diagnostic in diagnostics {
        py.import("cgis._errors")?.call_method1("warn", (make(py, "Warning", &[diagnostic])?,))?;
    }
    Ok(())
}

/// An error at the declaration of some data.
pub(crate) fn about(program: &Program, data: &Target, code: Code, message: String) -> Diagnostic {
    Diagnostic::error(code, Place::declaration(program, data), message)
}
