//! The answers to requests that fail.

use std::any::Any;

use cgis_driver::wording::panic_message;
use tower_lsp_server::jsonrpc::{Error, ErrorCode};

/// The protocol's `RequestFailed`.
const REQUEST_FAILED: i64 = -32803;

/// For a sound request that cannot be met.
pub(crate) fn failure(message: impl Into<String>) -> Error {
    Error { code: ErrorCode::ServerError(REQUEST_FAILED), message: message.into().into(), data: None }
}

/// For a command about a document that the server does not have.
pub(crate) fn not_open() -> Error {
    Error::invalid_params("that document is not open")
}

/// For a request that panicked.
pub(crate) fn panicked(panic: &(dyn Any + Send)) -> Error {
    Error { message: format!("this is a bug in cgis: {}", panic_message(panic)).into(), ..Error::internal_error() }
}
