//! The wgpu back end.

mod adapter;
mod budget;
mod capacity;
mod commands;
mod kernel;
mod memory;
mod runner;
mod stopwatch;
mod transfer;
mod wgsl;

pub(crate) use self::adapter::{Gpu, adapters, describe};
pub use self::memory::Windows;
pub(crate) use self::runner::Runner;
pub use self::wgsl::{KernelSource, wgsl};
