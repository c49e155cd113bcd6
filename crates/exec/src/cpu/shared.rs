//! What the threads of one launch share, whether they run machine code or the lane machine.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use cgis_ir::Layout;
use cgis_opt::ssa::Statement;
use parking_lot::Mutex;
use rustc_hash::FxHashMap;

use super::code::Column;
use super::memory::Memory;
use super::tally::Observed;
use crate::Watch;

/// What all threads of a launch share.
pub(super) struct Shared<'a> {
    pub(super) layout: &'a Layout,
    pub(super) memory: Memory<'a>,
    pub(super) scalars: &'a [u8],
    pub(super) watch: &'a Watch,
    /// The job that may apply its records and claims.
    pub(super) turn: Turn,
    pub(super) sums: Sums,
    pub(super) observed: &'a Observed,
}

impl<'a> Shared<'a> {
    /// That of a launch whose first job has the turn.
    pub(super) fn new(
        layout: &'a Layout,
        memory: Memory<'a>,
        scalars: &'a [u8],
        watch: &'a Watch,
        observed: &'a Observed,
    ) -> Self {
        Self { layout, memory, scalars, watch, turn: Turn::default(), sums: Sums::default(), observed }
    }

    /// Fails once the run is cancelled or out of time.
    pub(super) fn poll(&self) -> Result<(), Stopped> {
        if self.watch.is_over() { Err(Stopped(None)) } else { Ok(()) }
    }
}

/// The run was cancelled or ran out of time: in this loop after so many iterations, if it was in one.
pub(super) struct Stopped(pub(super) Option<(Statement, u64)>);

/// How many times larger than a term a sum must be for its loss to be kept.
const SMALL_TERM_RATIO: f32 = 4096.0;

/// What the sums of floats to which many positions add in turn have lost, by column and entry.
///
/// A `float` has 24 bits, so a sum loses more of each term as it grows, and at last all of it. What it loses of a term
/// that is far smaller than itself is therefore kept, and added to the next such term. This is Kahan's summation. A
/// column has no list until it loses something.
#[derive(Default)]
pub(super) struct Sums(Mutex<FxHashMap<Column, Vec<f32>>>);

impl Sums {
    /// Adds each `float` of `writes` to its entry.
    pub(super) fn add(&self, shared: &Shared, column: Column, writes: &[[u32; 2]]) {
        let entries = shared.memory.positions(column.buffer) * shared.layout.buffers[column.buffer].planes as usize;
        let mut columns = self.0.lock();
        let losses = columns.entry(column).or_default();
        shared.memory.update(column, writes.iter().map(|&[entry, term]| (entry, term)), |entry, sum, term| {
            let (sum, term) = (f32::from_bits(sum), f32::from_bits(term));
            if sum.abs() > SMALL_TERM_RATIO * term.abs() {
                if losses.is_empty() {
                    *losses = vec![0.0; entries];
                }
                add_small_term(sum, term, &mut losses[entry as usize]).to_bits()
            } else {
                (sum + term).to_bits()
            }
        });
    }
}

/// Adds a term and the earlier loss to a far larger sum, and replaces the loss.
fn add_small_term(sum: f32, term: f32, loss: &mut f32) -> f32 {
    let wanted = term + *loss;
    let next = sum + wanted;
    *loss = if next.is_finite() { wanted - (next - sum) } else { 0.0 };
    next
}

/// How often a waiting job yields its core before it starts to take naps.
const YIELDS: usize = 1 << 10;

/// The length of such a nap.
const NAP: Duration = Duration::from_micros(100);

/// The turn after a panic, which no job will ever get.
const LOST: usize = usize::MAX;

/// The number of the job that has the turn, which is the one that may apply its records and claims.
#[derive(Default)]
pub(super) struct Turn(AtomicUsize);

/// Releases the waiting jobs if its thread panics.
pub(super) struct Guard<'a>(&'a Turn);

impl Turn {
    pub(super) fn is_at(&self, job: usize) -> bool {
        self.0.load(Ordering::Acquire) == job
    }

    /// Hands it to the job after `job`.
    pub(super) fn pass(&self, job: usize) {
        self.0.fetch_max(job + 1, Ordering::Release);
    }

    /// Waits until `job` has it, for as long as `poll` allows.
    pub(super) fn wait(&self, job: usize, poll: impl Fn() -> Result<(), Stopped>) -> Result<(), Stopped> {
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
    pub(super) fn guard(&self) -> Guard<'_> {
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
