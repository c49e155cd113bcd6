//! Small pieces of messages.

use std::any::Any;

pub use cgis_hir::{counted, listed, nearest};

/// What a caught panic said.
pub fn panic_message(payload: &(dyn Any + Send)) -> &str {
    let owned = payload.downcast_ref::<String>().map(String::as_str);
    owned.or_else(|| payload.downcast_ref::<&str>().copied()).unwrap_or("no reason given")
}
