//! Which job of a launch may apply its records and claims.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use super::Stopped;

/// How often a waiting job yields its core before it starts to take naps.
const YIELDS: usize = 1 << 10;

/// The length of such a nap.
const NAP: Duration = Duration::from_micros(100);

/// The turn after a panic, which no job will ever get.
const LOST: usize = usize::MAX;

/// The number of the job that has the turn.
#[derive(Default)]
pub(in crate::cpu) struct Turn(AtomicUsize);

/// Releases the waiting jobs if its thread panics.
pub(in crate::cpu) struct Guard<'a>(&'a Turn);

impl Turn {
    pub(in crate::cpu) fn is_at(&self, job: usize) -> bool {
        self.0.load(Ordering::Acquire) == job
    }

    /// Hands it to the job after `job`.
    pub(in crate::cpu) fn pass(&self, job: usize) {
        self.0.fetch_max(job + 1, Ordering::Release);
    }

    /// Waits until `job` has it, for as long as `poll` allows.
    pub(in crate::cpu) fn wait(&self, job: usize, poll: impl Fn() -> Result<(), Stopped>) -> Result<(), Stopped> {
        let mut tries = 0;
        while !self.is_at(job) {
            if self.is_at(LOST) {
                return Err(Stopped(None));
            }
            poll()?;
            tries += 1;
            if tries < YIELDS { std::thread::yield_now() } else { std::thread::sleep(NAP) }
        }
        Ok(())
    }

    /// For a thread to hold while it does jobs that others wait for.
    pub(in crate::cpu) fn guard(&self) -> Guard<'_> {
        Guard(self)
    }
}

impl Drop for Guard<'_> {
    fn drop(&mut self) {
        if std::thread::panicking() {
            self.0.0.store(LOST, Ordering::Release);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_panic_releases_the_jobs_that_wait() {
        let turn = Turn::default();
        drop(turn.guard());
        assert!(turn.wait(0, || panic!("job 0 has the turn")).is_ok());
        let faulty = || {
            let _guard = turn.guard();
            panic!("job 1 breaks off")
        };
        assert!(std::panic::catch_unwind(faulty).is_err());
        turn.pass(0);
        assert!(turn.wait(2, || panic!("job 2 would wait for ever")).is_err());
    }
}
