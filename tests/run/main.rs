//! What programs compute, through the real `cgis`.

#![allow(clippy::unwrap_used, reason = "the helpers of tests fail by panicking too")]

#[allow(dead_code, reason = "other suites use the rest")]
#[path = "../common/mod.rs"]
mod common;
mod elements;
mod fusion;
mod kernels;
mod large;
mod library;
mod library_ranges;
mod schedules;
mod shaders;
mod sort;
mod statements;
mod steps;
mod threads;

use serde_json::Value;

use crate::common::{BACKENDS, Folder};

/// Runs a program, given from its first global on, on each back end, and compares the outputs that `expected` names.
#[track_caller]
fn check(program: &str, inputs: Value, expected: Value) {
    let folder = Folder::program(&format!("PROGRAM p;\nINTERFACE\n{program}"));
    folder.write("in.json", inputs.to_string());
    for backend in BACKENDS {
        let (_, outputs) = folder.results(&["--inputs", "in.json", "--backend", backend]);
        for (name, value) in expected.as_object().unwrap() {
            assert_eq!(&outputs[name], value, "`{name}` on {backend}");
        }
    }
}
