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
//! Instances [share](Instance::share) streams without leaving the device. A host that draws with wgpu can
//! [bring its own device](Device::from_wgpu) and [borrow a stream's buffer](Instance::buffer).
//!
//! Every type here can be sent to another thread, and no call needs a large stack.

mod api;
mod compile;
mod data;
mod debug;
mod diagnostic;
mod discover;
mod files;
mod format;
mod header;
mod inputs;
mod kept;
mod library;
mod lines;
mod loader;
mod options;
mod overrides;
mod pack;
mod picture;
mod profile;
mod report;
mod runner;
mod shader;
mod sizes;
mod suite;
mod target;
mod value;
mod variants;
mod wording;

/// The wgpu that this library is built with, for a host that brings its own device.
pub use wgpu;

pub use crate::api::{
    Backend, Device, Diagnostic, Error, ErrorKind, Instance, KernelTime, Picture, Program, Result, SharedStream,
    StreamBuffer,
};

/// What the other cgis packages need. None of it is stable.
#[doc(hidden)]
pub mod internal {
    pub use cgis_exec::{DeviceInfo, devices};
    pub use cgis_hir::{Code, Options as CheckOptions, Profile, STACK_SIZE, Severity};

    pub use crate::compile::{Checked, Compiled, check, compile, compile_expecting};
    pub use crate::diagnostic::{Diagnostic, Label, Place, Position};
    pub use crate::discover::workspace_sources;
    pub use crate::files::abandon_drafts;
    pub use crate::format::{Formatted, format_files, format_input};
    pub use crate::header::c_header;
    pub use crate::kept::{Kept, Plane, Sheet};
    pub use crate::lines::{COUNTS_NOTE, FileCounts, LineCounts};
    pub use crate::loader::{DiskLoader, describe};
    pub use crate::options::{Backend, DEFAULT_TIMEOUT, Repeat, RunOptions};
    pub use crate::overrides::{COMMAND_LINE, Overrides};
    pub use crate::pack::{PackKernel, PackReport, PackStore, PackUse, pack, pack_file};
    pub use crate::profile::{Limit, Limits, Remark, measure_devices};
    pub use crate::report::{KernelReport, Preview, Report, Times, Verdict, rounded};
    pub use crate::runner::{Progress, Runner, exit_now};
    pub use crate::shader::{shader_at, shaders, wgsl};
    pub use crate::sizes::run_sizes;
    pub use crate::suite::{Suite, Test, suite};
    pub use crate::value::Value;
    pub use crate::variants::{Variants, profile_of};
    pub use crate::wording::{counted, listed, nearest, panic_message};

    /// The library's modules as files.
    pub mod library {
        pub use crate::library::*;
    }

    /// The debugger.
    pub mod debug {
        pub use crate::debug::*;
    }
}
