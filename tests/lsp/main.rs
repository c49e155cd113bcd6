//! Drives the real `cgis lsp` over the protocol.

#![allow(clippy::unwrap_used, reason = "the helpers of tests fail by panicking too")]

mod actions;
mod capture;
mod checking;
mod client;
mod clients;
mod diagnostics;
#[cfg(target_os = "linux")]
#[path = "../common/display.rs"]
mod display;
mod documents;
mod edits;
mod every_edit;
mod expectations;
mod faults;
mod foreign;
mod formatting;
mod library;
mod navigation;
mod packing;
mod playing;
mod profile;
mod programs;
mod protocol;
mod refactoring;
mod results;
mod runs;
mod schedules;
mod settings;
mod steps;
mod trace;
mod trust;
mod typing;
mod values;
#[path = "../common/waiting.rs"]
mod waiting;
#[cfg(target_os = "linux")]
mod worker;

/// A sound program with two calls, and given inputs.
const PROGRAM: &str = "\
//@ N = 100
//@ values = x
PROGRAM totals;
INTERFACE
extern in float values<N>;
intern float doubled<N>;
extern out float total;
CODE
procedure twice(in float value, out float result) { result = value * 2; }
procedure add(in float next, reduce float sum) { sum += next; }
CONTROL
forall (v in values, d in doubled) twice(v, d);
forall (d in doubled) add(d, total);
";

/// A program whose first run never ends, and whose second does.
const ENDLESS: &str = "\
//@ N = 1
//@ run forever
//@   stride = 2
//@ run brief
//@   stride = 1
PROGRAM walk;
INTERFACE
extern in int stride;
extern out int ends<N>;
CODE
procedure walk(in int by, out int at) {
    at = 0;
    while (at != 7) { at = (at * at + by) & 7; if (at == 5) at = 7; }
}
CONTROL
forall (e in ends) walk(stride, e);
";
