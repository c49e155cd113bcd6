//! Random programs give the same results on the CPU and on wgpu. `docs/testing.md` says how to run many.

#![allow(clippy::unwrap_used, reason = "the helpers of tests fail by panicking too")]

mod compare;
mod generate;
mod regressions;
mod shrink;

use std::mem::discriminant;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::{Duration, Instant};

use crate::compare::{DEVICES, FUSED, Failure, compare};

/// The number of programs in the quick batch.
const QUICK: u64 = 24;
/// The most failures that are printed.
const MAX_LISTED: u64 = 20;
/// How long one failure is shrunk.
const SHRINK_TIME: Duration = Duration::from_secs(20);

/// The number in the environment variable `CGIS_DIFF_<name>`.
fn setting(name: &str) -> Option<u64> {
    let value = std::env::var(format!("CGIS_DIFF_{name}")).ok()?;
    Some(value.parse().unwrap_or_else(|_| panic!("CGIS_DIFF_{name} is `{value}`, which is no whole number")))
}

/// Prints a failure with the shortest program found that fails in the same way.
fn report(seed: u64, text: &str, mut failure: Failure) {
    let start = Instant::now();
    let short = shrink::shrink(text, |rest| {
        if start.elapsed() > SHRINK_TIME || matches!(failure, Failure::Rejected(_)) {
            return false;
        }
        let same = compare(rest, seed).err().filter(|other| discriminant(other) == discriminant(&failure));
        same.map(|same| failure = same).is_some()
    });
    println!("seed {seed}: {failure}\n{short}\n");
}

#[test]
fn random_programs_agree() {
    let (first, count) = (setting("SEED").unwrap_or(0), setting("COUNT").unwrap_or(QUICK));
    let threads = setting("THREADS").unwrap_or_else(|| std::thread::available_parallelism().unwrap().get() as u64);
    let (start, limit) = (Instant::now(), setting("SECONDS").map_or(Duration::MAX, Duration::from_secs));
    let [started, done, failed] = [(); 3].map(|()| AtomicU64::new(0));
    let work = || {
        let numbers = std::iter::repeat_with(|| started.fetch_add(1, Relaxed));
        for number in numbers.take_while(|&number| number < count && start.elapsed() < limit) {
            let (seed, text) = (first + number, generate::program(first + number));
            if let Err(failure) = compare(&text, seed)
                && failed.fetch_add(1, Relaxed) < MAX_LISTED
            {
                report(seed, &text, failure);
            }
            done.fetch_add(1, Relaxed);
        }
    };
    std::thread::scope(|scope| {
        for _ in 0..threads {
            std::thread::Builder::new().stack_size(cgis_hir::STACK_SIZE).spawn_scoped(scope, work).unwrap();
        }
    });
    let (done, failed, seconds) = (done.into_inner(), failed.into_inner(), start.elapsed().as_secs());
    let (gpu, fused) = (&DEVICES[1].info().name, FUSED.load(Relaxed));
    println!("{done} programs ({fused} also fused) from seed {first} on cpu and {gpu}, {seconds} s: {failed} failed");
    assert!(done > 0 && failed == 0, "{failed} of {done} programs failed");
}
