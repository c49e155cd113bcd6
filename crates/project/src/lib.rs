//! What cgis does with source files short of running them. Internal to cgis, with no stable API.
//!
//! It finds, checks and formats them, writes hints into them, and makes their C headers. Whatever cgis writes goes through [`files`].

pub mod cache;
pub mod check;
pub mod discover;
pub mod files;
pub mod format;
pub mod header;
pub mod hints;
pub mod library;
