//! Lets a run write a checkpoint of its last whole step, wherever it is stopped.
//!
//! A run that is stopped within a step has half-changed data, and a copy of all data before each step would cost as
//! much as many steps do. So a snapshot is taken only now and then. Steps are deterministic, so after a stop the run
//! goes back to that snapshot, and does the whole steps since then again.

use std::time::{Duration, Instant};

use cgis_driver::Driver;
use cgis_driver::snapshot::Snapshot;
use cgis_exec::Result;

use super::job::Job;
use super::pass;

/// The steps between two snapshots take at least so many times as long as a snapshot does.
const SPACING: u32 = 20;

/// They also take this long, since a GPU has to come to rest for each.
const LEAST_INTERVAL: Duration = Duration::from_millis(250);

/// A snapshot, with what is known of the steps since.
pub(super) struct RestorePoint {
    pub(super) snapshot: Snapshot,
    /// The steps of this run before it.
    steps_before: u32,
    taken: Instant,
    /// How long after that the next is due.
    interval: Duration,
    /// The whole steps of this run, and when the last of them ended.
    steps: u32,
    last_step: Instant,
}

impl RestorePoint {
    /// Takes a snapshot after so many steps.
    pub(super) fn new(driver: &mut Driver, steps: u32) -> Result<Self> {
        let start = Instant::now();
        let snapshot = driver.snapshot()?;
        let taken = Instant::now();
        let interval = (start.elapsed() * SPACING).max(LEAST_INTERVAL);
        Ok(Self { snapshot, steps_before: steps, taken, interval, steps, last_step: taken })
    }

    /// Whether it is time for another.
    pub(super) fn is_old(&self) -> bool {
        self.taken.elapsed() >= self.interval
    }

    pub(super) fn count_step(&mut self) {
        self.steps += 1;
        self.last_step = Instant::now();
    }

    /// The data as of the last whole step, and the number of that. If the device does not get there again, as when it
    /// is still busy with an endless kernel, this is the snapshot's earlier step.
    pub(super) fn recover(self, job: &Job, driver: &mut Driver) -> (Snapshot, u32) {
        if self.steps > self.steps_before {
            driver.set_watch(job.overtime((self.last_step - self.taken) * 2));
            let mut redo = || {
                driver.restore(&self.snapshot)?;
                (self.steps_before..self.steps).try_for_each(|done| pass::one_step(job, driver, done).map(drop))?;
                driver.snapshot()
            };
            match redo() {
                Ok(snapshot) => return (snapshot, self.steps),
                Err(error) => tracing::debug!(%error, "the steps since the snapshot could not be done again"),
            }
        }
        (self.snapshot, self.steps_before)
    }
}
