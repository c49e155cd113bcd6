//! Runs optimised programs on devices. Internal to cgis, with no stable API.
//!
//! Open a [`Device`], start a [`Session`] for a program and its sizes, set the inputs, and execute. Data crosses this
//! boundary as bytes in the stored form, element after element, as a [`cgis_ir::Codec`] describes it.

mod control;
mod cpu;
mod device;
mod engine;
mod error;
#[cfg(test)]
mod fixture;
mod gpu;
mod log;
pub mod periodic;
mod probing;
mod room;
mod session;
mod tested_loops;
mod timings;
mod watch;

pub use cgis_native::InstructionSet;
pub use cgis_opt::probe::{Breakpoint, Condition, Probes};
pub use cgis_opt::ssa::Statement;
pub use device::{Backend, Device, DeviceInfo, devices};
pub use error::{Error, ErrorKind, Result};
pub use gpu::{KernelSource, UsedSchedule, Windows, ssa, wgsl};
pub use log::{Line, LinePart, MAX_PRINTED_LINES, Printed};
pub use probing::{ControlLoop, Count, Fault, FaultKind, Findings, GROUP};
pub use session::{Cursor, Elements, Session, Store};
pub use tested_loops::TestedLoop;
pub use timings::{CallTime, Clock, KernelTime, Timings, ms_since};
pub use watch::Watch;
