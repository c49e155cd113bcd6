//! What worked with version 0.1.0 still works: its examples, the C headers that it wrote, and hosts in C and Rust.
//!
//! Nothing in `frozen/` is ever edited. If a test here fails or does not compile, a user's code has been broken too.

#![allow(clippy::unwrap_used, reason = "the helpers of tests fail by panicking too")]

#[allow(dead_code, reason = "other suites use the rest")]
#[path = "../common/mod.rs"]
mod common;
mod examples;
mod frozen {
    mod library;
    pub(crate) mod pond;
}
mod hosts;

use std::path::PathBuf;

fn frozen_folder() -> PathBuf {
    common::repository().join("tests/released/frozen")
}
