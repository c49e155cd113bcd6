//! The wgpu back end.
//!
//! A [`Gpu`] is an open device, with the shaders that outlive a run. A [`Runner`] is one run on it. It compiles each
//! [kernel](kernel), keeps the run's [memory](memory), and turns launches into batches of [commands](commands).

mod adapter;
mod commands;
mod failure;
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
mod shaders;
mod slices;
mod sort;
mod stopwatch;
#[cfg(test)]
mod tests;
mod transfer;
mod undo;
mod watchdog;

pub(crate) use self::adapter::{BACKENDS_VARIABLE, Gpu, adapters, describe};
pub use self::listing::{KernelSource, ssa, wgsl};
pub use self::memory::Windows;
pub(crate) use self::runner::Runner;
pub use self::schedules::UsedSchedule;
