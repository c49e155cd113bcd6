//! What the Python package builds on. It is no part of this library's API, and changes without notice.
//!
//! That package has the rules of a host, but needs more of the driver than an [`crate::Instance`] offers.

use std::path::Path;
use std::sync::Arc;

use cgis_driver::diagnostic::Diagnostic;
use cgis_hir::Loader;

pub use crate::data::{Purpose, find};
pub use crate::sizes::from_shapes;
pub use crate::state::{State, needed_inputs};
use crate::{Error, Program, Result, SharedStream};

/// Compiles the file at `path`, as `loader` gives it and its imports.
pub fn compile(loader: impl Loader + 'static, path: &Path) -> Result<Program> {
    Program::compile(loader, path)
}

pub fn code(program: &Program) -> &Arc<cgis_ir::Program> {
    program.code()
}

pub fn warnings(program: &Program) -> Vec<Diagnostic> {
    program.warnings().iter().map(|warning| warning.0.clone()).collect()
}

pub fn diagnostics(error: &Error) -> Vec<Diagnostic> {
    error.diagnostics().iter().map(|fault| fault.0.clone()).collect()
}

/// A diagnostic as text, with its lines of source.
pub fn quote(diagnostic: &Diagnostic) -> String {
    crate::Diagnostic(diagnostic.clone()).to_string()
}

/// The sizes of a shared stream, in the order of its declaration.
pub fn shape(stream: &SharedStream) -> &[usize] {
    stream.shape()
}
