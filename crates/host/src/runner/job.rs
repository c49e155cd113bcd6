//! The part of a run that touches the device. It has a thread of its own, so that it can be left behind.

use std::cell::Cell;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::mpsc::Sender;
use std::time::{Duration, Instant};

use cgis_exec::{Device, Error, ErrorKind, Observer, Probes, Result, Session, Watch};
use cgis_ir::shape::extents;
use cgis_ir::{StreamView, Target};

use super::expect::Wanted;
use super::pass::Pass;
use super::reel::Reel;
use super::results::Outcome;
use super::saves::Save;
use super::{Progress, keep, ms_since};
use crate::data::Array;
use crate::inputs::Setting;
use crate::kept::Kept;
use crate::options::{Repeat, RunOptions};
use crate::sizes::Solution;
use crate::variants::{Variants, profile_of};
use crate::wording::panic_message;
use crate::{picture, target};

/// However short the time-out, opening the device and compiling may take this long, and so may reading the results.
const SETUP_TIME: Duration = Duration::from_secs(10);

/// A warm-up that takes longer than this is not repeated automatically.
const LONG_RUN: Duration = Duration::from_secs(2);

/// Automatic repeats go on while there are fewer than so many, and they have taken less than so long, in any row.
const AUTOMATIC: [(usize, Duration); 3] =
    [(1, Duration::MAX), (5, Duration::from_millis(800)), (21, Duration::from_millis(30))];

/// The fewest runs whose median does not mind one that is cold.
pub(super) const ROBUST_COUNT: u32 = 3;

/// A run whose inputs are all known.
pub(super) struct Job {
    pub(super) variants: Variants,
    /// Its `timeout` is the one in force.
    pub(super) options: RunOptions,
    /// Whether to keep the data for an editor.
    pub(super) keeps: bool,
    pub(super) settings: Vec<Setting>,
    pub(super) solution: Solution,
    pub(super) wanted: Vec<Wanted>,
    pub(super) saves: Vec<Save>,
    pub(super) deadline: Cell<Option<Instant>>,
    pub(super) watch: Watch,
    pub(super) events: Sender<Event>,
}

/// What a job tells the thread that waits for it.
pub(super) enum Event {
    Progress(Progress),
    /// When to stop waiting, from now on.
    Deadline(Option<Instant>),
    /// The device, and the milliseconds that it took to open.
    Opened(Device, f64),
    /// After this, the job only frees its memory.
    Done(Box<Result<Outcome>>),
}

impl Job {
    /// Does the run, on `device` if there is one.
    pub(super) fn run(self, device: Option<Device>, observer: Option<Box<dyn Observer>>) {
        let mut session = None;
        let work = || {
            let session = session.insert(self.open(device)?);
            session.set_observer(observer);
            self.execute(session)
        };
        let result = catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|panic| {
            let message = format!("the run broke off: {}", panic_message(&*panic));
            let help = Some("this is a fault in cgis or in the driver, not in the program".into());
            Err(Error { kind: ErrorKind::Device, message, help, span: None })
        });
        self.tell(Event::Done(Box::new(result)));
    }

    /// Says what the job is busy with.
    pub(super) fn report(&self, progress: Progress) {
        self.tell(Event::Progress(progress));
    }

    /// A stream's sizes.
    pub(super) fn shape(&self, view: &StreamView) -> Vec<u32> {
        extents(&self.variants.any().streams[view.global].shape, &self.solution.sizes)
    }

    /// The value that a size, a scalar or a stream has now.
    pub(super) fn read(&self, session: &mut Session, target: &Target) -> Result<Array> {
        let shape = extents(target::sizes(self.variants.any(), target), &self.solution.sizes);
        Ok(Array { shape, words: target::read(session, target)? })
    }

    fn tell(&self, event: Event) {
        // Nobody listens to a job that was given up.
        let _ = self.events.send(event);
    }

    /// Starts the clock on the time-out, stretched to at least `least`.
    fn allow(&self, least: Duration) -> Watch {
        self.resume(self.options.timeout.map(|timeout| timeout.max(least)))
    }

    /// Stops the clock on the time-out, and returns the time that is left.
    pub(super) fn pause(&self) -> Option<Duration> {
        self.tell(Event::Deadline(None));
        self.deadline.take().map(|deadline| deadline.saturating_duration_since(Instant::now()))
    }

    /// Starts the clock, with so much time left.
    pub(super) fn resume(&self, left: Option<Duration>) -> Watch {
        let deadline = left.and_then(|left| Instant::now().checked_add(left));
        self.deadline.set(deadline);
        self.tell(Event::Deadline(deadline));
        self.watch.with_deadline(deadline)
    }

    /// How long guarded loops may take in the first pass. A warm-up has guards anyway, since they count operations.
    fn patience(&self) -> Option<Duration> {
        let counts = self.options.explain && self.options.repeat != Repeat::Once;
        self.options.timeout.or(counts.then_some(Duration::MAX))
    }

    /// A session with its kernels compiled.
    fn open(&self, device: Option<Device>) -> Result<Session> {
        let (start, watch) = (Instant::now(), self.allow(SETUP_TIME));
        let open = || {
            self.report(Progress::Opening);
            Device::open(self.options.backend, self.options.device.as_deref())
        };
        let device = device.map_or_else(open, Ok)?;
        self.tell(Event::Opened(device.clone(), ms_since(start)));
        self.report(Progress::Compiling);
        let program = self.variants.get(profile_of(device.info()));
        let mut session = Session::new(&device, program.clone(), &self.solution.sizes)?;
        session.set_watch(watch);
        session.set_guard(self.patience());
        if self.options.is_probed() {
            session.set_probes(Probes { faults: self.options.checked, counts: self.options.lines })?;
        }
        session.compile()?;
        Ok(session)
    }

    /// Makes all passes, and reads the results of the last.
    fn execute(&self, session: &mut Session) -> Result<Outcome> {
        session.set_watch(self.allow(Duration::ZERO));
        let guarded = self.patience().is_some() && session.needs_guard();
        let mut reel = self.options.show.as_deref().filter(|path| picture::is_film(path)).map(Reel::new);
        let mut warm_ups = vec![Pass::make(self, session, true, self.options.repeat != Repeat::Once, reel.as_mut())?];
        let mut repeats = Vec::new();
        if self.wants_repeat(&warm_ups[0], &repeats) {
            // The same inputs give the same loops, which have now been seen to end.
            session.set_guard(None);
            session.compile()?;
            if guarded && matches!(self.options.repeat, Repeat::Times(count) if count < ROBUST_COUNT) {
                warm_ups.push(Pass::make(self, session, false, true, None)?);
            }
            while self.wants_repeat(&warm_ups[0], &repeats) {
                repeats.push(Pass::make(self, session, false, false, None)?);
            }
        }
        self.report(Progress::Saving);
        session.set_watch(self.allow(SETUP_TIME));
        let mut kept = if self.keeps { keep::read(self, session)? } else { Kept::default() };
        let (steps, duration) = (warm_ups[0].steps, warm_ups[0].duration);
        let outcome = Outcome::read(self, session, guarded && repeats.is_empty(), warm_ups, repeats, reel)?;
        if let Some(picture) = &mut kept.picture {
            session.set_watch(self.allow(Duration::ZERO));
            picture.earlier = keep::film(self, session, steps, duration);
        }
        Ok(outcome.with(kept))
    }

    fn wants_repeat(&self, warm_up: &Pass, repeats: &[Pass]) -> bool {
        match self.options.repeat {
            Repeat::Once => false,
            Repeat::Times(count) => repeats.len() < count as usize,
            Repeat::Auto => {
                let spent: Duration = repeats.iter().map(|pass| pass.duration).sum();
                // Repeats that nobody asked for must not run into the time-out.
                let in_time = self.options.timeout.is_none_or(|timeout| spent + warm_up.duration * 4 < timeout / 2);
                let more = AUTOMATIC.iter().any(|&(count, time)| repeats.len() < count && spent < time);
                warm_up.duration <= LONG_RUN && in_time && more
            }
        }
    }
}
