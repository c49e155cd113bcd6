//! The CPU back end: many elements in lock step, on all cores.
//!
//! [`predication`] turns a kernel's SSA form into [`code`] for the [`machine`]. There a register is a row of lanes, one
//! for each element of a [`tile`], and a branch is a mask.

mod claims;
mod code;
mod findings;
mod fold;
mod fuse;
mod kernel;
mod machine;
mod map;
mod memory;
mod narrow;
mod predication;
mod registers;
mod runner;
mod scatter;
mod search;
mod sort;
mod stores;
mod tally;
mod team;
#[cfg(test)]
mod tests;
mod tile;

pub(crate) use self::memory::allocate;
pub(crate) use self::runner::Runner;
use crate::DeviceInfo;

/// This machine's processor, as reports name it.
pub(crate) fn info() -> DeviceInfo {
    let threads = rayon::current_num_threads();
    let name = format!("CPU, {threads} thread{}, {}", if threads == 1 { "" } else { "s" }, machine::instruction_set());
    DeviceInfo { backend: "cpu".into(), name, software: false }
}
