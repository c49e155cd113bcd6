//! Plans and runs checked programs. Internal to cgis, with no stable API.
//!
//! Open a [`Device`], start a [`Session`] for a program and its sizes, set the inputs, and execute. Data crosses this
//! boundary as *words*: element after element, each in the order that [`cgis_ir::Type`] describes.

mod cpu;
mod device;
mod engine;
mod error;
#[cfg(test)]
mod fixture;
mod gpu;
mod plan;
mod probing;
mod room;
mod session;
mod timings;
mod watch;

pub use device::{Backend, Device, DeviceInfo, devices};
pub use error::{Error, ErrorKind, Result};
pub use gpu::{KernelSource, Windows, wgsl};
pub use plan::{Traffic, operations, traffic};
pub use probing::{Breakpoint, Condition, ControlLoop, Count, Fault, FaultKind, Findings, GROUP, Probes, Statement};
pub use session::{Cursor, Session, Store};
pub use timings::{Clock, KernelTime, Timings, ms_since};
pub use watch::Watch;
