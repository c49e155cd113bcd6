//! Drives real Neovim, Helix and Emacs, each set up with the manual's own lines.

#![cfg(unix)]
#![allow(clippy::unwrap_used, reason = "the helpers of tests fail by panicking too")]

mod emacs;
mod grammar;
mod helix;
mod home;
mod neovim;
#[path = "../common/waiting.rs"]
mod waiting;

/// A program with each kind of indentation. The tests type it without any.
const INDENTED: &str = include_str!("indented.cgis");

/// A program to run and to debug.
const PROGRAM: &str = "\
//@ run small
//@   N = 100
//@   values = x + 20
PROGRAM totals;
INTERFACE
extern in float values<N>;
extern out float doubled<N>;
CODE
// Doubles a value.
procedure twice(in float value, out float result) {
    float sum = abs(value) + value;
    result = sum;
}
CONTROL
forall (v in values, d in doubled) twice(v, d);
";
