//! Random programs give the same results on the CPU and on wgpu as in a plain reference. `docs/testing.md` says how to run many.

#![allow(clippy::unwrap_used, reason = "the helpers of tests fail by panicking too")]

mod compare;
mod corners;
mod devices;
mod generate;
mod memory;
mod reference;
mod regressions;
mod shrink;

use std::mem::discriminant;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::{Duration, Instant};

use crate::compare::{Failure, compare};
use crate::devices::GPU;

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
    let [started, done, failed, fused, cramped, faulty] = [(); 6].map(|()| AtomicU64::new(0));
    let work = || {
        let numbers = std::iter::repeat_with(|| started.fetch_add(1, Relaxed));
        for number in numbers.take_while(|&number| number < count && start.elapsed() < limit) {
            let (seed, text) = (first + number, generate::program(first + number));
            if setting("PRINT") == Some(1) {
                println!("// seed {seed}\n{text}");
            }
            match compare(&text, seed) {
                Ok(agreement) => {
                    fused.fetch_add(agreement.fused.into(), Relaxed);
                    cramped.fetch_add(agreement.cramped.into(), Relaxed);
                    faulty.fetch_add(agreement.faulty.into(), Relaxed);
                }
                Err(failure) => {
                    if failed.fetch_add(1, Relaxed) < MAX_LISTED {
                        report(seed, &text, failure);
                    }
                }
            }
            done.fetch_add(1, Relaxed);
        }
    };
    std::thread::scope(|scope| {
        for _ in 0..threads {
            std::thread::Builder::new().stack_size(cgis_hir::STACK_SIZE).spawn_scoped(scope, work).unwrap();
        }
    });
    let [done, failed, fused, cramped, faulty] = [done, failed, fused, cramped, faulty].map(AtomicU64::into_inner);
    println!(
        "{done} programs from seed {first} on cpu and {} in {} s, {fused} also fused, {cramped} also cramped, \
         {faulty} with findings: {failed} failed",
        GPU.info().name,
        start.elapsed().as_secs()
    );
    assert!(done > 0 && failed == 0, "{failed} of {done} programs failed");
    // A few programs, such as one that is being looked into, need not have every kind of run.
    if done >= QUICK {
        assert!(fused > 0, "no program was fused");
        assert!(cramped > 0, "no program ran on a cramped device");
        assert!(faulty > 0, "no checked run found a fault");
    }
}
