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
mod slices;
mod sort;
mod stopwatch;
#[cfg(test)]
mod tests;
mod transfer;
mod watchdog;

pub(crate) use self::adapter::{BACKENDS_VARIABLE, Gpu, adapters, describe};
pub use self::listing::{KernelSource, ssa, wgsl};
pub use self::memory::Windows;
pub(crate) use self::runner::Runner;
pub use self::schedules::UsedSchedule;
