//! Something that a thread has to do now and then while it runs a program, such as Python's handling of signals.
//!
//! Handing a run to another thread would cost more than a small run does. So the caller works, and breaks off for its
//! attendant wherever it looks at a [`crate::Watch`] or waits for other threads.

use std::cell::Cell;
use std::time::{Duration, Instant};

/// The time between two turns of an attendant.
pub const INTERVAL: Duration = Duration::from_millis(100);

#[derive(Clone, Copy)]
struct Attendant {
    work: fn(),
    due: Instant,
}

thread_local! {
    static ATTENDANT: Cell<Option<Attendant>> = const { Cell::new(None) };
}

/// Puts back the attendant that a thread had before.
struct Restore(Option<Attendant>);

impl Drop for Restore {
    fn drop(&mut self) {
        ATTENDANT.set(self.0);
    }
}

/// Does `work`, during which this thread calls `attendant` at about every [`INTERVAL`].
pub fn with<T>(attendant: fn(), work: impl FnOnce() -> T) -> T {
    let _restore = Restore(ATTENDANT.replace(Some(Attendant { work: attendant, due: Instant::now() + INTERVAL })));
    work()
}

/// Calls this thread's attendant, if it has one whose turn has come.
pub fn attend() {
    if let Some(attendant) = ATTENDANT.get()
        && Instant::now() >= attendant.due
    {
        (attendant.work)();
        ATTENDANT.set(Some(Attendant { due: Instant::now() + INTERVAL, ..attendant }));
    }
}
