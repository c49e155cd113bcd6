//! The part of a run that touches the device. It has a thread of its own, so that it can be left behind.
//!
//! A job makes one or more *passes*, each of which sets the inputs and does all steps. The first pass has everything
//! that must happen only once or that disturbs the times: printing, I/O between steps, counting operations, and the
//! loop guards that let a time-out end a GPU's kernel. If warm times are wanted, it counts as the warm-up. The same
//! inputs lead to the same loops, which are now known to end, so the kernels are compiled again without guards and
//! counters, and the further passes are timed. The results are read after the last of those.
//!
//! The time-out is for the steps. Opening the device, compiling and reading the results get an allowance of their own,
//! and the deadline is suspended while files are encoded.

use std::cell::{Cell, RefCell};
use std::sync::mpsc::Sender;
use std::time::{Duration, Instant};

use cgis_driver::diagnostic::Diagnostic;
use cgis_driver::failure::catch;
use cgis_driver::printing::{PrintedLine, Printer};
use cgis_driver::sizes::{Setting, Solution};
use cgis_driver::{Driver, Setup};
use cgis_exec::{Backend, Device, Error, Probes, Result, Watch};
use cgis_hir::Runnable;

use super::expect::ExpectLine;
use super::files::Files;
use super::pass::{Pass, Purpose};
use super::prepare::Resumed;
use super::results::Outcome;
use super::step_io::StepIo;
use super::{Executor, Progress, ms_since, retain};
use crate::options::{Repeat, RunOptions};
use crate::run_data::RunData;
use crate::signals::Signals;

/// However short the time-out, opening the device and compiling may take this long, and so may reading the results.
const SETUP_TIME: Duration = Duration::from_secs(10);

/// How long a run that has failed waits for the reader of its last frames.
const FLUSH_TIME: Duration = Duration::from_secs(1);

/// A warm-up that takes longer than this is not repeated automatically.
const LONG_RUN: Duration = Duration::from_secs(2);

/// Automatic repeats go on while there are fewer than so many, and they have taken less than so long, in any row.
const AUTOMATIC: [(usize, Duration); 3] =
    [(1, Duration::MAX), (5, Duration::from_millis(800)), (21, Duration::from_millis(30))];

/// The fewest runs whose median does not mind one that is cold.
pub(super) const ROBUST_COUNT: u32 = 3;

/// A run whose inputs are all known.
pub(super) struct Job {
    pub(super) runnable: Runnable,
    pub(super) executor: RefCell<Option<Box<dyn Executor>>>,
    /// Only the first pass has one, since the others print the same again.
    pub(super) printer: RefCell<Option<Printer>>,
    /// Its `timeout` is the one in force.
    pub(super) options: RunOptions,
    /// Whether to keep the data for an editor.
    pub(super) retains_data: bool,
    /// A run of one pass lets go of each file's data once the device has it.
    pub(super) settings: RefCell<Vec<Setting>>,
    pub(super) solution: Solution,
    pub(super) expect_lines: Vec<ExpectLine>,
    pub(super) files: Files,
    pub(super) resumed: Resumed,
    /// Whether a later run wants its driver.
    pub(super) hands_on_driver: bool,
    pub(super) deadline: Cell<Option<Instant>>,
    pub(super) watch: Watch,
    pub(super) events: Sender<Event>,
}

/// What a job tells the thread that waits for it.
pub(super) enum Event {
    Progress(Progress),
    /// More printed lines, and the number of all so far.
    Printed(Vec<PrintedLine>, u64),
    /// When to stop waiting, from now on.
    Deadline(Option<Instant>),
    /// The device, and the milliseconds that it took to open.
    Opened(Device, f64),
    /// The CPU, which takes that device's place for this reason.
    Replaced(Device, Error),
    /// An error or a warning that does not end the job.
    Noted(Diagnostic),
    /// The driver of a run that has ended well.
    Idle(Box<Driver>),
    /// After this, the job only frees its memory.
    Done(Box<Result<Outcome>>),
}

/// What a job gets from an earlier one.
pub(super) enum Reused {
    Nothing,
    Device(Device),
    /// That of the same program with the same sizes.
    Driver(Box<Driver>),
}

impl Job {
    /// Does the run.
    pub(super) fn run(self, reused: Reused) {
        // Freeing the driver's memory can take a while, so it outlives the report.
        let mut driver = None;
        let result = catch(|| {
            let ready = match reused {
                Reused::Nothing => self.open(None)?,
                Reused::Device(device) => self.open(Some(device))?,
                Reused::Driver(mut driver) => {
                    driver.set_watch(self.allow_for_setup());
                    driver.reset()?;
                    *driver
                }
            };
            self.make_passes(driver.insert(ready))
        });
        if self.hands_on_driver
            && result.is_ok()
            && let Some(driver) = driver.take()
        {
            self.tell(Event::Idle(Box::new(driver)));
        }
        self.tell(Event::Done(Box::new(result)));
    }

    /// Executes CONTROL once.
    pub(super) fn execute(&self, driver: &mut Driver) -> Result<()> {
        if let Some(executor) = &mut *self.executor.borrow_mut() {
            return executor.execute(driver);
        }
        let has_room = || self.printer.borrow().as_ref().is_some_and(|printer| !printer.is_full());
        if !driver.has_messages() || !has_room() {
            return driver.execute();
        }
        // Lines are passed on at once, so that a long execution shows them, and one that is given up has them.
        let mut cursor = driver.begin()?;
        while cursor.step().is_some() {
            driver.advance(&mut cursor)?;
            if has_room() {
                self.pass_on_lines(driver);
            }
        }
        Ok(())
    }

    fn pass_on_lines(&self, driver: &mut Driver) {
        if let Some(printer) = &mut *self.printer.borrow_mut() {
            let before = printer.count();
            let lines = printer.take(driver);
            if printer.count() > before {
                self.tell(Event::Printed(lines, printer.count()));
            }
        }
    }

    /// The signals of the step after so many of this run.
    pub(super) fn signals(&self, done: u32) -> Signals {
        let unsteered = || Signals::unsteered(self.resumed.steps + u64::from(done));
        self.options.replay.as_ref().map_or_else(unsteered, |replay| replay.signals)
    }

    /// Whether the inputs are set only once, and nothing is launched after the results are read.
    pub(super) fn has_one_pass(&self) -> bool {
        self.options.repeat == Repeat::Once && !self.retains_data
    }

    /// Says what the job is busy with.
    pub(super) fn report(&self, progress: Progress) {
        self.tell(Event::Progress(progress));
    }

    /// Adds to the report's diagnostics.
    pub(super) fn note(&self, diagnostic: Diagnostic) {
        self.tell(Event::Noted(diagnostic));
    }

    fn tell(&self, event: Event) {
        // Nobody listens to a job that was given up.
        let _ = self.events.send(event);
    }

    /// Starts the clock on the time-out, stretched to at least `least`.
    fn allow(&self, least: Duration) -> Watch {
        self.resume(self.options.timeout.map(|timeout| timeout.max(least)))
    }

    /// The same for work that is no step.
    pub(super) fn allow_for_setup(&self) -> Watch {
        self.allow(SETUP_TIME)
    }

    /// A watch for `steps` that take about so long, after the run has been stopped.
    pub(super) fn overtime(&self, steps: Duration) -> Watch {
        self.despite_stop(SETUP_TIME + steps)
    }

    /// The same for the last frames.
    pub(super) fn allow_for_flush(&self) -> Watch {
        self.despite_stop(FLUSH_TIME)
    }

    fn despite_stop(&self, time: Duration) -> Watch {
        self.resume(Some(time));
        Watch::default().with_deadline(self.deadline.get())
    }

    /// Does `work`, such as encoding a file, without using up the time-out.
    pub(super) fn untimed<T>(&self, driver: &mut Driver, work: impl FnOnce() -> T) -> T {
        let left = self.pause();
        let result = work();
        driver.set_watch(self.resume(left));
        result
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
    fn guard_time(&self) -> Option<Duration> {
        let counts = self.options.explain && self.options.repeat != Repeat::Once;
        if counts { self.options.timeout.or(Some(Duration::MAX)) } else { self.options.timeout }
    }

    /// A driver with its kernels compiled.
    fn open(&self, device: Option<Device>) -> Result<Driver> {
        let start = Instant::now();
        let watch = self.allow_for_setup();
        let open = || {
            self.report(Progress::Opening);
            Device::open(self.options.backend, self.options.device.as_deref())
        };
        let mut device = device.map_or_else(open, Ok)?;
        self.tell(Event::Opened(device.clone(), ms_since(start)));
        if self.options.backend == Backend::Auto
            && let Err(reason) = device.check_types(&self.runnable.program)
        {
            device = Device::open(Backend::Cpu, None)?;
            self.tell(Event::Replaced(device.clone(), reason));
        }
        self.report(Progress::Compiling);
        let probes = if self.options.is_probed() {
            Some(Probes { faults: self.options.checked, counts: self.options.lines })
        } else {
            None
        };
        Driver::new(
            &device,
            &self.runnable.program,
            &self.solution.sizes,
            Setup { watch, guard: self.guard_time(), counts: self.options.explain, probes },
        )
    }

    /// Makes all passes, and reads the results of the last.
    fn make_passes(&self, driver: &mut Driver) -> Result<Outcome> {
        driver.set_watch(self.allow(Duration::ZERO));
        let guarded = driver.is_guarded();
        let mut step_io = StepIo::new(self, driver)?;
        let first = Pass::first(self, driver, &mut step_io);
        self.pass_on_lines(driver);
        self.printer.take();
        let mut warm_ups = vec![first.map_err(|error| step_io.salvage(driver, error))?];
        let mut repeats = Vec::new();
        if self.wants_repeat(&warm_ups[0], &repeats) {
            // The same inputs give the same loops, which have now been seen to end.
            driver.expect_repeats();
            driver.set_counting(false);
            driver.compile()?;
            if guarded && matches!(self.options.repeat, Repeat::Times(count) if count < ROBUST_COUNT) {
                warm_ups.push(Pass::again(self, driver, Purpose::WarmUp)?);
            }
            while self.wants_repeat(&warm_ups[0], &repeats) {
                repeats.push(Pass::again(self, driver, Purpose::Result)?);
            }
        }
        self.report(Progress::Saving);
        driver.set_watch(self.allow_for_setup());
        let mut data = if self.retains_data { retain::read(driver, &self.solution)? } else { RunData::default() };
        let steps = warm_ups[0].steps;
        let duration = warm_ups[0].duration;
        let guarded = driver.is_guarded();
        let outcome = Outcome::read(self, driver, guarded, warm_ups, repeats, step_io)?;
        if let Some(picture) = &mut data.picture {
            driver.set_watch(self.allow(Duration::ZERO));
            picture.earlier = retain::earlier_frames(self, driver, steps, duration)?;
        }
        Ok(outcome.with(data))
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
