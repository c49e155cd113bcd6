//! The one driver of programs. Internal to cgis, with no stable API.
//!
//! Runs, tests, the debugger and host programs all take the same three steps: [solve the sizes](sizes) and
//! [`expand`] the program for them, start a [`Driver`], and move data in and out of it between executions. Nothing else
//! in cgis starts a session on a device.

pub mod array;
pub mod colour;
pub mod diagnostic;
mod driver;
mod expansion;
pub mod failure;
pub mod lines;
pub mod loader;
pub mod printing;
mod sharing;
pub mod sizes;
pub mod snapshot;
pub mod source;
pub mod target;
mod transfer;
pub mod value;
pub mod wording;

pub use cgis_exec::{Backend, DeviceInfo, devices};
pub use cgis_hir::{Code, Module, Options as CheckOptions, Profile, STACK_SIZE, Severity, decode};

pub use crate::driver::{Driver, Setup};
pub use crate::expansion::{entries, expand, fuse};
pub use crate::sharing::SharedBuffer;
