//! Spreads the jobs of a launch over threads.
//!
//! The calling thread works too, and the others are [`helpers`] that wait awake for its next launch. Each thread has a
//! share of the jobs, which is the same from launch to launch, so that its memory stays in that core's cache. A thread
//! that is done takes jobs from the far ends of the other shares. So no launch waits for a helper that comes late.

mod helpers;
#[cfg(test)]
mod tests;

use std::any::Any;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicUsize};

use parking_lot::Mutex;

use super::shared::Stopped;

/// Less work than this is done sooner than a helper hears of it and reports back.
const MIN_SHARED_CYCLES: u64 = 8_000;

/// The least work for each thread, once there are more than the next.
const THREAD_CYCLES: u64 = 2_000;

/// Any work that is shared gets so many threads. Steps of different costs then cut their streams into the same shares.
const COMMON_THREADS: u64 = 16;

/// How many threads are worth using for about so many processor cycles of work. `None` is work that may be long.
pub(super) fn threads_for(cycles: Option<u64>) -> usize {
    match cycles {
        None => rayon::current_num_threads(),
        Some(..MIN_SHARED_CYCLES) => 1,
        Some(cycles) => {
            (cycles / THREAD_CYCLES).next_power_of_two().max(COMMON_THREADS).min(rayon::current_num_threads() as u64)
                as usize
        }
    }
}

/// Does the jobs `0..jobs` on up to `threads` threads, the caller among them. Each thread that gets a job makes one
/// worker. After an error or a panic no new jobs start. Of several errors, it returns the one with the most iterations.
pub(super) fn spread<W>(
    threads: usize,
    jobs: usize,
    worker: impl Fn() -> W + Sync,
    job: impl Fn(&mut W, usize) -> Result<(), Stopped> + Sync,
) -> Result<(), Stopped> {
    let threads = threads.min(jobs);
    if threads <= 1 {
        return alone(jobs, worker, job);
    }
    let start = |thread: usize| thread * (jobs / threads) + thread.min(jobs % threads);
    let shares: Vec<Share> = (0..threads).map(|thread| Share::new(start(thread), start(thread + 1))).collect();
    let outcome = Outcome::default();
    helpers::run(threads, &|thread| {
        // Looking at a share costs a cache miss. So one with a single job is left to its thread, and to the caller.
        let others =
            shares[thread + 1..].iter().chain(&shares[..thread]).filter(|share| thread == 0 || share.len() > 1);
        outcome.work(shares[thread].take_from_front().chain(others.flat_map(Share::take_from_back)), &worker, &job);
    });
    outcome.finish()
}

/// As [`spread`], but jobs start in the order of their numbers, so that a job may wait for earlier ones.
pub(super) fn spread_in_order<W>(
    threads: usize,
    jobs: usize,
    worker: impl Fn() -> W + Sync,
    job: impl Fn(&mut W, usize) -> Result<(), Stopped> + Sync,
) -> Result<(), Stopped> {
    let threads = threads.min(jobs);
    if threads <= 1 {
        return alone(jobs, worker, job);
    }
    let next = AtomicUsize::new(0);
    let outcome = Outcome::default();
    helpers::run(threads, &|_| {
        let numbers = std::iter::repeat_with(|| next.fetch_add(1, Relaxed));
        outcome.work(numbers.take_while(|&number| number < jobs), &worker, &job);
    });
    outcome.finish()
}

/// As [`spread`], with a job that cannot fail for each of the `pieces`, such as the chunks of a mutable slice.
pub(super) fn for_each<T: Send>(threads: usize, pieces: impl IntoIterator<Item = T>, job: impl Fn(T) + Sync) {
    for_each_with(threads, pieces, || (), |(), piece| job(piece));
}

/// As [`for_each`], with a worker for each thread.
pub(super) fn for_each_with<T: Send, W>(
    threads: usize,
    pieces: impl IntoIterator<Item = T>,
    worker: impl Fn() -> W + Sync,
    job: impl Fn(&mut W, T) + Sync,
) {
    if threads <= 1 {
        let mut made = None;
        return pieces.into_iter().for_each(|piece| job(made.get_or_insert_with(&worker), piece));
    }
    let pieces: Vec<_> = pieces.into_iter().map(|piece| Mutex::new(Some(piece))).collect();
    let job = |worker: &mut W, number: usize| {
        job(worker, pieces[number].lock().take().expect("each job is done once"));
        Ok(())
    };
    spread(threads, pieces.len(), worker, job).unwrap_or_else(|_| unreachable!("no job fails"));
}

fn alone<W>(
    jobs: usize,
    worker: impl Fn() -> W,
    job: impl Fn(&mut W, usize) -> Result<(), Stopped>,
) -> Result<(), Stopped> {
    let mut made = None;
    (0..jobs).try_for_each(|number| job(made.get_or_insert_with(&worker), number))
}

/// The jobs that one thread starts on. It has a pair of cache lines to itself, since processors fetch such pairs.
#[repr(align(128))]
struct Share {
    start: usize,
    end: usize,
    /// How often a job has been asked for, at either end.
    claims: AtomicUsize,
    /// The jobs that have been taken from the back.
    stolen: AtomicUsize,
}

impl Share {
    fn new(start: usize, end: usize) -> Self {
        Self { start, end, claims: AtomicUsize::new(0), stolen: AtomicUsize::new(0) }
    }

    fn len(&self) -> usize {
        self.end - self.start
    }

    /// Reserves a job, if one is left.
    fn claim(&self) -> bool {
        self.claims.fetch_add(1, Relaxed) < self.len()
    }

    /// The jobs for the share's own thread.
    fn take_from_front(&self) -> impl Iterator<Item = usize> {
        (self.start..self.end).take_while(|_| self.claim())
    }

    /// The jobs for any other thread. It looks before it claims, because cores can read a line all at once.
    fn take_from_back(&self) -> impl Iterator<Item = usize> {
        std::iter::from_fn(|| {
            let is_claimed = self.claims.load(Relaxed) < self.len() && self.claim();
            is_claimed.then(|| self.end - 1 - self.stolen.fetch_add(1, Relaxed))
        })
    }
}

/// What has gone wrong in the threads of a launch.
#[derive(Default)]
#[repr(align(128))]
struct Outcome {
    has_failed: AtomicBool,
    stops: Mutex<Vec<Stopped>>,
    panic: Mutex<Option<Box<dyn Any + Send>>>,
}

impl Outcome {
    /// Does one thread's jobs, until they end or any thread fails. A number that is drawn is always done.
    fn work<W>(
        &self,
        mut numbers: impl Iterator<Item = usize>,
        worker: impl Fn() -> W,
        job: impl Fn(&mut W, usize) -> Result<(), Stopped>,
    ) {
        let result = catch_unwind(AssertUnwindSafe(|| {
            let mut made = None;
            while !self.has_failed.load(Relaxed)
                && let Some(number) = numbers.next()
            {
                job(made.get_or_insert_with(&worker), number)?;
            }
            Ok(())
        }));
        match result {
            Ok(Ok(())) => return,
            Ok(Err(stopped)) => self.stops.lock().push(stopped),
            Err(panic) => *self.panic.lock() = Some(panic),
        }
        self.has_failed.store(true, Relaxed);
    }

    fn finish(self) -> Result<(), Stopped> {
        if let Some(panic) = self.panic.into_inner() {
            resume_unwind(panic);
        }
        // A job that was stopped in a loop says more than one that was waiting.
        let stops = self.stops.into_inner().into_iter();
        stops.max_by_key(|Stopped(within)| within.map(|(_, iterations)| iterations)).map_or(Ok(()), Err)
    }
}
