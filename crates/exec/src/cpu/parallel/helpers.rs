//! Threads of rayon's pool that stay awake between the launches of one calling thread.
//!
//! Waking a thread takes longer than many launches do. So each caller has numbered seats for helpers, and a helper
//! keeps its seat for a while after a launch, spinning on the word in which the caller announces the next one. Then it
//! returns to the pool, where it sleeps.
//!
//! The work borrows from the caller's stack, so no helper may touch it after the launch. A helper first marks its seat
//! as busy, and then checks that the launch is still open. The caller first closes the launch, and then waits for the
//! busy seats. These accesses are sequentially consistent, so at least one of the two sees what the other wrote. No
//! word is written by more than one core in this, which keeps a launch cheap on many cores.

use std::cell::Cell;
use std::sync::Arc;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::{AtomicBool, AtomicPtr, AtomicU64};
use std::thread::{self, Thread};
use std::time::{Duration, Instant};

use crate::periodic;

/// How long a helper waits for the next launch before it offers its core to other threads between looks.
const SPIN: Duration = Duration::from_micros(20);

/// How long a helper waits for the next launch in all, and the caller for a helper before it sleeps.
const IDLE_TIMEOUT: Duration = Duration::from_micros(200);

/// After so long a helper gives up its seat between launches, so that other work in the pool gets its turn.
const MAX_STAY: Duration = Duration::from_millis(50);

/// The looks at a word between two at the clock.
const SPINS: usize = 32;

/// An announcement has the launch's threads in these low bits, or 0 once it is closed, and its number above them.
const THREADS_MASK: u64 = 0xffff;

/// What each thread of a launch calls, with its number.
type Work<'a> = &'a (dyn Fn(usize) + Sync);

thread_local! {
    /// This thread's helpers, while it is not in a launch.
    static HELPERS: Cell<Option<Arc<Helpers>>> = const { Cell::new(None) };
}

/// Calls `work(0)`, while helpers that come in time call it with the other numbers below `threads`. It returns when
/// all these calls have. `work` must not panic in a helper.
pub(super) fn run(threads: usize, work: Work) {
    let helpers = HELPERS.take().unwrap_or_else(|| Arc::new(Helpers::new()));
    let threads = threads.min(helpers.seats.len());
    {
        let _open = helpers.open(threads, &work);
        helpers.wake((1..threads).filter(|&seat| helpers.seats[seat].take()).collect());
        work(0);
    }
    HELPERS.set(Some(helpers));
}

/// Keeps a value from sharing a pair of cache lines with others.
#[derive(Default)]
#[repr(align(128))]
struct Padded<T>(T);

#[derive(Default)]
struct Seat {
    /// Whether a helper has it, or is on its way.
    is_taken: Padded<AtomicBool>,
    /// Whether that helper may be using the work.
    is_busy: Padded<AtomicBool>,
}

impl Seat {
    /// Takes it, if it is free.
    fn take(&self) -> bool {
        !self.is_taken.0.load(SeqCst) && !self.is_taken.0.swap(true, SeqCst)
    }
}

/// What one calling thread and its helpers share.
#[repr(align(128))]
struct Helpers {
    announcement: AtomicU64,
    /// The address of the open launch's [`Work`].
    work: AtomicPtr<()>,
    /// By the number of the thread. The first stands for the caller, and stays empty.
    seats: Vec<Seat>,
    caller: Thread,
    is_caller_asleep: Padded<AtomicBool>,
}

/// An open launch. Dropping it closes the launch, and waits for the helpers that are in it.
struct Open<'a> {
    helpers: &'a Helpers,
    announcement: u64,
}

impl Helpers {
    fn new() -> Self {
        let threads = rayon::current_num_threads().min(THREADS_MASK as usize);
        Self {
            announcement: AtomicU64::new(0),
            work: AtomicPtr::default(),
            seats: (0..threads).map(|_| Seat::default()).collect(),
            caller: thread::current(),
            is_caller_asleep: Padded::default(),
        }
    }

    fn open<'a>(&'a self, threads: usize, work: &'a Work) -> Open<'a> {
        let announcement = (self.announcement.load(Relaxed) | THREADS_MASK) + 1 + threads as u64;
        self.work.store(std::ptr::from_ref(work).cast_mut().cast(), Relaxed);
        self.announcement.store(announcement, SeqCst);
        Open { helpers: self, announcement }
    }

    /// Finds helpers for seats that have been taken for them. Each wakes two more, which spares the caller that time.
    fn wake(self: &Arc<Self>, mut seats: Vec<usize>) {
        let Some(seat) = seats.pop() else { return };
        let helpers = Arc::clone(self);
        rayon::spawn(move || {
            helpers.wake(seats.split_off(seats.len() / 2));
            helpers.wake(seats);
            helpers.serve(seat);
        });
    }

    /// The announcement of an open launch that has a use for this seat, unless it is the one that is `done`.
    fn launch_for(&self, seat: usize, done: u64) -> Option<u64> {
        let announcement = self.announcement.load(SeqCst);
        (announcement != done && (seat as u64) < announcement & THREADS_MASK).then_some(announcement)
    }

    /// Helps with launches for as long as they follow each other closely.
    fn serve(self: &Arc<Self>, seat: usize) {
        let started = Instant::now();
        let mut idle_since = started;
        let mut done = 0;
        while idle_since - started < MAX_STAY {
            if let Some(announcement) = spin(|| self.launch_for(seat, done)) {
                self.help(seat, announcement);
                done = announcement;
                idle_since = Instant::now();
                continue;
            }
            match idle_since.elapsed() {
                idle if idle > IDLE_TIMEOUT => break,
                idle if idle > SPIN => thread::yield_now(),
                _ => {}
            }
        }
        self.seats[seat].is_taken.0.store(false, SeqCst);
        // The caller may just have opened a launch and found the seat still taken.
        if self.launch_for(seat, done).is_some() && self.seats[seat].take() {
            self.wake(vec![seat]);
        }
    }

    /// Takes part in a launch, if it is still open.
    #[allow(unsafe_code, reason = "a thread that outlives a launch cannot borrow its work safely")]
    fn help(&self, seat: usize, announcement: u64) {
        let is_busy = &self.seats[seat].is_busy.0;
        is_busy.store(true, SeqCst);
        if self.announcement.load(SeqCst) == announcement {
            // SAFETY: the launch was open after this seat became busy. So the address is that of its work, which its
            // `Open` keeps borrowed until the seat is no longer busy. Only this thread has the seat.
            let work = unsafe { *self.work.load(Relaxed).cast::<Work>() };
            work(seat);
        }
        is_busy.store(false, SeqCst);
        if self.is_caller_asleep.0.load(SeqCst) {
            self.caller.unpark();
        }
    }
}

impl Drop for Open<'_> {
    fn drop(&mut self) {
        let helpers = self.helpers;
        helpers.announcement.store(self.announcement & !THREADS_MASK, SeqCst);
        let seats = &helpers.seats[..(self.announcement & THREADS_MASK) as usize];
        let is_over = || seats.iter().all(|seat| !seat.is_busy.0.load(SeqCst));
        let mut since = None;
        while spin(|| is_over().then_some(())).is_none() {
            if since.get_or_insert_with(Instant::now).elapsed() > IDLE_TIMEOUT {
                helpers.is_caller_asleep.0.store(true, SeqCst);
                while !is_over() {
                    thread::park_timeout(periodic::INTERVAL);
                    periodic::call_if_due();
                }
                helpers.is_caller_asleep.0.store(false, SeqCst);
            }
        }
    }
}

/// Looks for something a few times.
fn spin<T>(look: impl Fn() -> Option<T>) -> Option<T> {
    for _ in 0..SPINS {
        if let Some(found) = look() {
            return Some(found);
        }
        std::hint::spin_loop();
    }
    None
}
