//! The wgpu back end.

mod adapter;
mod checkpoint;
mod commands;
mod features;
mod gates;
mod kernel;
mod large_values;
mod limits;
mod listing;
mod log;
mod memory;
mod runner;
mod schedules;
mod sort;
mod stopwatch;
#[cfg(test)]
mod tests;
mod transfer;

pub(crate) use self::adapter::{Gpu, adapters, describe};
pub use self::listing::{KernelSource, ssa, wgsl};
pub use self::memory::Windows;
pub(crate) use self::runner::Runner;
pub use self::schedules::UsedSchedule;
