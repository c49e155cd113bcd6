//! Drives the real `cgis` as a user or a script does.

#![allow(clippy::unwrap_used, reason = "the helpers of tests fail by panicking too")]

#[cfg(target_os = "linux")]
mod analyses;
mod backends;
mod batches;
mod check;
mod checked;
mod checkpoints;
mod commands;
#[path = "../common/mod.rs"]
mod common;
mod data;
#[cfg(target_os = "linux")]
#[path = "../common/display.rs"]
mod display;
mod each_step;
mod examples;
mod expectations;
#[cfg(target_os = "linux")]
mod faults;
mod flags;
mod fmt;
mod formats;
mod frames;
mod fusing;
#[cfg(unix)]
mod header;
#[cfg(target_os = "linux")]
mod laptops;
mod layers;
mod limits;
mod lines;
mod logging;
mod manual;
mod markers;
#[cfg(target_os = "linux")]
mod native;
mod new;
mod pack;
mod pictures;
#[cfg(target_os = "linux")]
mod playing;
mod printing;
mod profile;
mod runs;
mod schedules;
mod sizes;
mod steps;
mod translations;
mod values;
mod walkthrough;

#[cfg(target_os = "linux")]
use crate::common::waiting;

/// Doubles a stream and adds it up.
const DOUBLE: &str = "\
PROGRAM double;
INTERFACE
extern in int values<N>;
extern out int doubled<N>, total;
CODE
procedure twice(in int value, out int result) { result = value * 2; }
procedure add(in int next, reduce int sum) { sum += next; }
CONTROL
forall (v in values, d in doubled) twice(v, d);
forall (v in values) add(v, total);
";

/// Where a diagnostic or a label stands, as `file:line`.
fn place(entry: &serde_json::Value) -> String {
    format!("{}:{}", entry["file"].as_str().unwrap().replace('\\', "/"), entry["line"])
}

/// The places of a diagnostic's labels.
fn labels(diagnostic: &serde_json::Value) -> Vec<String> {
    diagnostic["labels"].as_array().unwrap().iter().map(place).collect()
}

/// Asserts that a text, or a JSON string, holds `part`.
#[track_caller]
fn assert_says(text: &(impl ToString + ?Sized), part: &str) {
    assert!(text.to_string().contains(part), "no {part:?} in:\n{}", text.to_string());
}
