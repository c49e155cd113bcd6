//! Compiles and runs CGiS programs.
//!
//! Compile a [`Program`], open a [`Device`], and make an [`Instance`] of the two. Then set its inputs, execute it as
//! often as you like, and read its outputs.
//!
//! ```
//! use cgis_host::{Backend, Device, Instance, Program};
//!
//! let program = Program::from_text(
//!     "PROGRAM grow;
//!      INTERFACE extern inout float values<N>; extern in float rate;
//!      CODE procedure scale(inout float value, in float by) { value *= by; }
//!      CONTROL forall (v in values) scale(v, rate);",
//! )?;
//! let mut grow = Instance::new(&Device::open(Backend::Auto)?, &program, &[("N", 3)])?;
//! grow.set("values", &[1.0f32, 2.0, 3.0])?;
//! grow.set("rate", &[2.0f32])?;
//! for _ in 0..10 {
//!     grow.execute()?;
//! }
//! assert_eq!(grow.get::<f32>("values")?, [1024.0, 2048.0, 3072.0]);
//! # Ok::<(), cgis_host::Error>(())
//! ```
//!
//! A program [describes its data](Program::data), and can [work out its sizes](Program::sizes_from_shapes) from the
//! shapes of your arrays. A [`CancelToken`] or a [deadline](Instance::set_deadline) stops one that takes too long.
//!
//! Instances [share](Instance::share) streams without leaving the device. A host that draws with wgpu can
//! [bring its own device](Device::from_wgpu) and [borrow a stream's buffer](Instance::buffer).
//!
//! Every type here can be sent to another thread, and no call needs a large stack.

#[doc(hidden)]
pub mod bindings;
mod cancel;
mod data;
mod device;
mod error;
mod instance;
mod interface;
mod item;
mod program;
mod results;
mod sharing;
mod sizes;
mod state;
mod worker;

/// The wgpu that this library is built with, for a host that brings its own device.
pub use wgpu;

pub use crate::cancel::CancelToken;
pub use crate::device::{Backend, Device};
pub use crate::error::{Diagnostic, Error, ErrorKind, Result};
pub use crate::instance::Instance;
pub use crate::interface::{Data, Field, Format, Number, Type};
pub use crate::program::Program;
pub use crate::results::{KernelTime, Picture, PrintedLine, StreamBuffer};
pub use crate::sharing::SharedStream;
