//! Small pieces of messages.

use std::any::Any;

pub use cgis_hir::{counted, listed, nearest};

/// What a caught panic said, on one line.
pub fn panic_message(payload: &(dyn Any + Send)) -> String {
    let owned = payload.downcast_ref::<String>().map(String::as_str);
    let text = owned.or_else(|| payload.downcast_ref::<&str>().copied()).unwrap_or("no reason given");
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}
