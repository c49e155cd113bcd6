//! The means to go back to the last whole step, or to the one before.
//!
//! A step that fails or is broken off leaves half-changed data, and a copy before each step would cost as much as many
//! steps do. So a copy is made now and then, and the signals of each step since are noted. Doing those steps again
//! gives the same data.

use std::time::{Duration, Instant};

use cgis_driver::Driver;
use cgis_exec::Result;
use cgis_hir::Run;

use crate::signals::Signals;
use crate::state::State;

/// The time between two copies is at least so many times that of a copy.
const SPACING: u32 = 20;

/// It is also at least this long.
const LEAST_INTERVAL: Duration = Duration::from_millis(250);

/// A copy of the state, and the steps since.
pub(super) struct History {
    pub(super) state: State,
    pub(super) steps: Vec<Signals>,
    /// When the next copy should be made.
    due: Instant,
}

impl History {
    /// One that begins with a copy of the driver's state.
    pub(super) fn begin(driver: &mut Driver, run: &Run) -> Result<Self> {
        let start = Instant::now();
        let state = State::read(driver, run)?;
        Ok(Self { state, steps: Vec::new(), due: Instant::now() + (start.elapsed() * SPACING).max(LEAST_INTERVAL) })
    }

    /// Whether it is time to begin another.
    pub(super) fn is_old(&self) -> bool {
        !self.steps.is_empty() && Instant::now() >= self.due
    }
}
