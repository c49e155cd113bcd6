//! Compares the programs of many seeds, on several threads, and reports those that fail.

use std::mem::discriminant;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::{Duration, Instant};

use crate::compare::{Agreement, Failure, compare};
use crate::devices::GPU;
use crate::shrink::shrink;

/// The most failures that are printed.
const MAX_LISTED: u64 = 20;
/// How long one failure is shrunk.
const SHRINK_TIME: Duration = Duration::from_secs(20);

/// Something that at least one program of a batch must have had.
pub(crate) struct Coverage<'a> {
    /// It completes "12 programs …".
    pub(crate) name: String,
    pub(crate) holds: Box<dyn Fn(&Agreement) -> bool + Sync + 'a>,
}

impl<'a> Coverage<'a> {
    pub(crate) fn new(name: impl Into<String>, holds: impl Fn(&Agreement) -> bool + Sync + 'a) -> Self {
        Self { name: name.into(), holds: Box::new(holds) }
    }
}

/// Checks the programs of `quick` seeds, or of those that the environment asks for.
pub(crate) fn check(quick: u64, program: impl Fn(u64) -> String + Sync, coverage: &[Coverage]) {
    let (first, count) = (setting("SEED").unwrap_or(0), setting("COUNT").unwrap_or(quick));
    let threads = setting("THREADS").unwrap_or_else(|| std::thread::available_parallelism().unwrap().get() as u64);
    let (start, limit) = (Instant::now(), setting("SECONDS").map_or(Duration::MAX, Duration::from_secs));
    let [started, done, failed] = [(); 3].map(|()| AtomicU64::new(0));
    let covered: Vec<AtomicU64> = coverage.iter().map(|_| AtomicU64::new(0)).collect();
    let work = || {
        let numbers = std::iter::repeat_with(|| started.fetch_add(1, Relaxed));
        for number in numbers.take_while(|&number| number < count && start.elapsed() < limit) {
            let (seed, text) = (first + number, program(first + number));
            if setting("PRINT") == Some(1) {
                println!("// seed {seed}\n{text}");
            }
            match compare(&text, seed) {
                Ok(agreement) => {
                    for (wanted, tally) in coverage.iter().zip(&covered) {
                        tally.fetch_add((wanted.holds)(&agreement).into(), Relaxed);
                    }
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
    let [done, failed] = [done, failed].map(AtomicU64::into_inner);
    let tallies: Vec<_> = coverage.iter().zip(covered).map(|(it, tally)| (&it.name, tally.into_inner())).collect();
    let summary: String = tallies.iter().map(|(name, tally)| format!(", {tally} {name}")).collect();
    let (device, seconds) =
        (if is_for_machine_code() { "nothing else" } else { &GPU.info().name }, start.elapsed().as_secs());
    println!("{done} programs from seed {first} on cpu and {device} in {seconds} s{summary}: {failed} failed");
    assert!(done > 0 && failed == 0, "{failed} of {done} programs failed");
    // A few programs, such as one that is being looked into, need not cover everything.
    if done >= quick && !is_for_machine_code() {
        for (name, tally) in tallies {
            assert!(tally > 0, "0 programs {name}");
        }
    }
}

/// Whether programs only have their machine code compared with the interpreter, which is far quicker.
pub(crate) fn is_for_machine_code() -> bool {
    setting("NATIVE") == Some(1)
}

/// The number in the environment variable `CGIS_DIFF_<name>`.
fn setting(name: &str) -> Option<u64> {
    let value = std::env::var(format!("CGIS_DIFF_{name}")).ok()?;
    Some(value.parse().unwrap_or_else(|_| panic!("CGIS_DIFF_{name} is `{value}`, which is no whole number")))
}

/// Prints a failure with the shortest program found that fails in the same way.
fn report(seed: u64, text: &str, mut failure: Failure) {
    let (start, limit) = (Instant::now(), setting("SHRINK").map_or(SHRINK_TIME, Duration::from_secs));
    let short = shrink(text, |rest| {
        if start.elapsed() >= limit || matches!(failure, Failure::Rejected(_)) {
            return false;
        }
        let same = compare(rest, seed).err().filter(|other| discriminant(other) == discriminant(&failure));
        same.map(|same| failure = same).is_some()
    });
    println!("seed {seed}: {failure}\n{short}\n");
}
