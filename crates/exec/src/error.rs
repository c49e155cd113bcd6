//! Why a run failed.

use std::fmt;

use cgis_ir::Span;

/// The result of anything that touches a device.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// A failure to open a device, or to run a program on it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Error {
    pub kind: ErrorKind,
    pub message: String,
    /// The next step for the user.
    pub help: Option<String>,
    /// The loop, call or declaration at fault.
    pub span: Option<Span>,
}

/// The kinds of [`Error`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ErrorKind {
    /// No device fits, it was lost, or its driver cannot be trusted with this program.
    Device,
    /// The program needs more than the device has.
    Limit,
    /// The deadline passed, or a guarded loop did not end.
    Timeout,
    Cancelled,
    /// An `assert` failed. [`crate::Session::failed_assertion`] has its position and values.
    Assert,
    /// An invariant of cgis itself did not hold.
    Internal,
}

impl Error {
    /// An error with no place and no advice.
    pub fn new(kind: ErrorKind, message: impl Into<String>) -> Self {
        Self { kind, message: message.into(), help: None, span: None }
    }

    /// The time-out of a kernel whose loop at `span` has not ended.
    pub(crate) fn endless(kernel: &str, iterations: u64, span: Span) -> Self {
        Self::new(
            ErrorKind::Timeout,
            format!("gave up on `{kernel}`: this loop was still running after {iterations} iterations"),
        )
        .help("check that its condition becomes false, or allow more time")
        .at(span)
    }

    /// Gives the next step.
    pub fn help(self, help: impl Into<String>) -> Self {
        Self { help: Some(help.into()), ..self }
    }

    /// Gives the error a place, unless it has one.
    pub fn at(self, span: Span) -> Self {
        Self { span: self.span.or(Some(span)), ..self }
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl std::error::Error for Error {}
