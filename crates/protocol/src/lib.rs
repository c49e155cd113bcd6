//! The JSON of reports, and of the commands in `docs/protocol.md`. Internal to cgis, with no stable API.
//!
//! The names and the order of the fields are what users see. The VS Code extension's types are generated from these by
//! the test in `typescript.rs`, so only test builds depend on the generator.

mod commands;
mod packing;
mod report;
mod results;
#[cfg(test)]
mod typescript;

pub use crate::commands::*;
pub use crate::packing::*;
pub use crate::report::*;
pub use crate::results::*;

/// One of this crate's types as JSON.
pub fn to_json(message: &impl serde::Serialize) -> serde_json::Value {
    serde_json::to_value(message).expect("the protocol's types have only strings for keys")
}
