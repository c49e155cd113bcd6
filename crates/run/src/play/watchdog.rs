//! Breaks off a step that keeps an urgent command waiting.

use std::io;
use std::sync::{Arc, Weak};
use std::time::{Duration, Instant};

use cgis_exec::Watch;
use parking_lot::Mutex;

/// Work that has taken less than this is left to end, since going back to before it costs time too.
const GRACE: Duration = Duration::from_millis(300);

/// The time between two looks at the work, while a command waits.
const INTERVAL: Duration = Duration::from_millis(10);

/// What the player and those who give it commands know of each other.
pub(super) struct Watchdog {
    shared: Mutex<Shared>,
    thread: std::thread::Thread,
}

#[derive(Default)]
struct Shared {
    is_command_waiting: bool,
    /// When the work under way began, and what cancels it.
    work: Option<(Instant, Watch)>,
}

impl Watchdog {
    /// Starts its thread, which ends with it.
    pub(super) fn start() -> io::Result<Arc<Self>> {
        let (sender, receiver) = std::sync::mpsc::channel::<Weak<Self>>();
        let thread = std::thread::Builder::new().spawn(move || {
            let Ok(watchdog) = receiver.recv() else { return };
            while let Some(is_command_waiting) = watchdog.upgrade().map(|watchdog| watchdog.look()) {
                if is_command_waiting { std::thread::sleep(INTERVAL) } else { std::thread::park() }
            }
        })?;
        let watchdog = Arc::new(Self { shared: Mutex::default(), thread: thread.thread().clone() });
        sender.send(Arc::downgrade(&watchdog)).map_err(io::Error::other)?;
        Ok(watchdog)
    }

    /// Sends an urgent command.
    pub(super) fn alert(&self, send: impl FnOnce()) {
        let mut shared = self.shared.lock();
        send();
        shared.is_command_waiting = true;
        self.thread.unpark();
    }

    /// Says that the player is about to take all commands that wait.
    pub(super) fn clear_alert(&self) {
        self.shared.lock().is_command_waiting = false;
    }

    /// Whether an urgent command waits.
    pub(super) fn is_alert(&self) -> bool {
        self.shared.lock().is_command_waiting
    }

    /// Does work that must heed the watch it is given.
    pub(super) fn supervise<T>(&self, timeout: Duration, work: impl FnOnce(Watch) -> T) -> T {
        let start = Instant::now();
        let watch = Watch::default().with_deadline(start.checked_add(timeout));
        self.shared.lock().work = Some((start, watch.clone()));
        if self.is_alert() {
            self.thread.unpark();
        }
        let result = work(watch);
        self.shared.lock().work = None;
        result
    }

    /// Cancels overdue work, and says whether a command still waits for work.
    fn look(&self) -> bool {
        let shared = self.shared.lock();
        if let Some((start, watch)) = &shared.work
            && shared.is_command_waiting
            && start.elapsed() > GRACE
        {
            watch.cancel();
        }
        shared.is_command_waiting && shared.work.is_some()
    }
}

impl Drop for Watchdog {
    fn drop(&mut self) {
        self.thread.unpark();
    }
}
