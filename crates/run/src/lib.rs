//! Does a program's `//@` runs, and reports on them. Internal to cgis, with no stable API.
//!
//! [`compile`] a run, hand it to a [`Runner`], and get a [`Report`] with its times, its results and its verdicts.

mod compile;
mod inputs;
mod lines;
mod options;
mod overrides;
mod pack;
pub mod play;
mod profile;
mod report;
mod run_data;
mod runner;
mod schedules;
mod shader;
mod signals;
mod state;
mod suite;
mod tune;

pub use cgis_data::Depth;
pub use cgis_driver::diagnostic::COMMAND_LINE;
pub use cgis_hir::{Request, Runnable};

pub use crate::compile::{Compiled, compile, compile_expecting, compile_in};
pub use crate::inputs::solve;
pub use crate::lines::{COUNTS_NOTE, FileCounts, LineCounts};
pub use crate::options::{DEFAULT_TIMEOUT, Repeat, RunOptions};
pub use crate::overrides::Overrides;
pub use crate::pack::{PackKernel, PackReport, PackStore, PackUse, pack, pack_file};
pub use crate::profile::{Limit, Limits, Remark, measure_devices};
pub use crate::report::{CallReport, KernelReport, Preview, Report, Times, Verdict, device_to_protocol, rounded};
pub use crate::run_data::{Plane, RunData, StreamData, scalars_to_protocol};
pub use crate::runner::{BatchReport, Executor, Progress, RunEvent, Runner, STANDARD_STREAM, exit_now};
pub use crate::schedules::{ObstacleReport, ScheduleReport};
pub use crate::shader::Specialized;
pub use crate::state::StepReplay;
pub use crate::suite::{Suite, Test, suite};
pub use crate::tune::{DEFAULT_BUDGET, FileEdits, TunedForall, Tuning, Winner};
