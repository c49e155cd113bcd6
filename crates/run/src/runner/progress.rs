//! How far a run is.

use std::fmt;
use std::path::Path;

use cgis_driver::printing::PrintedLine;
use serde::{Deserialize, Serialize};

use crate::report::Report;

/// What a run tells its caller while it lasts.
#[derive(Clone, Copy, Debug)]
pub enum RunEvent<'a> {
    Progress(Progress),
    /// The next lines of its report's `printed`.
    Printed(&'a [PrintedLine]),
    /// The run for one file of a batch has ended, and its results are saved.
    File(&'a Path, &'a Report),
}

/// What a run is busy with.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Progress {
    Opening,
    Compiling,
    Loading,
    /// `done` steps of at most `total` are behind it.
    Running {
        done: u32,
        total: u32,
        /// Whether an `until` may end it sooner.
        open: bool,
        warm_up: bool,
    },
    /// So many frames are done, of an input that may end at any time.
    Frames {
        done: u32,
    },
    /// So many files of a batch are done.
    Files {
        done: u32,
        total: u32,
    },
    Saving,
    /// Finding the device's limits, after its first run.
    Measuring,
    /// Timing another schedule for the call on this line. Trials count from 1.
    Tuning {
        line: u32,
        trial: u32,
    },
}

impl Progress {
    /// What is going on, without numbers.
    pub const fn activity(self) -> &'static str {
        match self {
            Self::Opening => "opening the device",
            Self::Compiling => "compiling",
            Self::Loading => "setting the inputs",
            Self::Running { warm_up: true, .. } => "warming up",
            Self::Running { warm_up: false, .. } | Self::Frames { .. } | Self::Files { .. } => "running",
            Self::Saving => "reading the results",
            Self::Measuring => "measuring the device, once",
            Self::Tuning { .. } => "tuning",
        }
    }
}

impl fmt::Display for Progress {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.activity())?;
        match *self {
            Self::Running { done, total, .. } if total > 1 => write!(f, ", step {} of {total}", (done + 1).min(total)),
            Self::Tuning { line, trial } => write!(f, " line {line}, trial {trial}"),
            _ => Ok(()),
        }
    }
}
