//! A callback that a thread calls now and then while it runs a program. Python handles its signals in one.
//!
//! Handing a run to another thread would cost more than a small run does. So the caller does the work itself, and calls
//! the callback wherever it polls a [`crate::Watch`] or waits for other threads.

use std::cell::Cell;
use std::time::{Duration, Instant};

/// The time between two calls of the callback.
pub const INTERVAL: Duration = Duration::from_millis(100);

#[derive(Clone, Copy)]
struct Timer {
    callback: fn(),
    due: Instant,
}

thread_local! {
    static TIMER: Cell<Option<Timer>> = const { Cell::new(None) };
}

/// Puts back the timer that a thread had before.
struct Restore(Option<Timer>);

impl Drop for Restore {
    fn drop(&mut self) {
        TIMER.set(self.0);
    }
}

/// Does `work`, during which this thread calls `callback` at about every [`INTERVAL`].
pub fn with_callback<T>(callback: fn(), work: impl FnOnce() -> T) -> T {
    let _restore = Restore(TIMER.replace(Some(Timer { callback, due: Instant::now() + INTERVAL })));
    work()
}

/// Calls this thread's callback, if it has one that is due.
pub fn call_if_due() {
    if let Some(timer) = TIMER.get()
        && Instant::now() >= timer.due
    {
        (timer.callback)();
        TIMER.set(Some(Timer { due: Instant::now() + INTERVAL, ..timer }));
    }
}
