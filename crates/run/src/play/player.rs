//! The thread of a play: it takes orders, and makes a frame whenever one is wanted and due.
//!
//! An order only notes what is wanted. A new program, a slider or a restart takes effect before the next step, so of
//! several edits between two frames only the last is compiled, and none while the play is paused or unseen.

use std::path::Path;
use std::sync::Arc;
use std::sync::mpsc::{Receiver, RecvTimeoutError};
use std::time::{Duration, Instant};

use cgis_data::picture;
use cgis_driver::diagnostic::{Diagnostic, Fallible};
use cgis_driver::{failure, target};
use cgis_exec::{Backend, Device, Error, ErrorKind, Result, Watch};
use cgis_hir::{Runnable, Signal};

use super::clock::Clock;
use super::file_cache::FileCache;
use super::recording::Recording;
use super::sliders::Sliders;
use super::stage::{Draft, Stage};
use super::summary::Summarizer;
use super::watchdog::Watchdog;
use super::{Event, Frame, Order, PlayOptions, Status};
use crate::runner::diagnose;
use crate::runner::pass::Course;
use crate::state::{Moment, State};
use crate::{DEFAULT_TIMEOUT, inputs};

/// A frame takes no further step after this long, however high the speed.
const FRAME_TIME: Duration = Duration::from_millis(25);

/// If no frame has followed the last for so long, that one counts as the one on the screen.
const MOMENT_PATIENCE: Duration = Duration::from_millis(200);

/// One launch on a GPU cannot be broken off, so its loops get only this part of the time-out.
const LAUNCHES_IN_TIMEOUT: u32 = 10;

/// The state of a play.
pub(super) struct Player {
    options: PlayOptions,
    tell: Box<dyn FnMut(Event)>,
    watchdog: Arc<Watchdog>,
    device: Option<Device>,
    /// The newest program, with its version.
    latest: (Runnable, u64),
    /// The program that plays, with its version. Absent only before the first step.
    stage: Option<(Stage, u64)>,
    wanted: Wanted,
    /// The step after which it pauses by itself.
    pause_at: Option<u64>,
    /// Why the latest program or the sliders could not be put in force.
    failed_change: Option<Diagnostic>,
    /// Why the last step failed.
    failed_step: Option<Diagnostic>,
    /// Whether it did, and nothing has changed since.
    is_blocked: bool,
    status: Status,
    /// The status as it was last told.
    told: Status,
    clock: Clock,
    sliders: Sliders,
    files: FileCache,
    summarizer: Summarizer,
    recording: Option<Recording>,
    /// Whether a step has ended well since the last frame.
    has_unseen_step: bool,
    /// The last frame, and when it was done.
    shown: Option<(Frame, Instant)>,
    /// That frame's step, while the play stands still.
    moment: Option<Moment>,
}

/// What has been ordered, and is not done yet.
#[derive(Default)]
struct Wanted {
    frame: bool,
    /// The latest program, or new values of sliders.
    change: bool,
    restart: bool,
    single_steps: u32,
    moment: bool,
    stop: bool,
}

impl Player {
    pub(super) fn new(
        runnable: Runnable,
        options: PlayOptions,
        watchdog: Arc<Watchdog>,
        tell: Box<dyn FnMut(Event)>,
    ) -> Self {
        Self {
            sliders: Sliders::new(options.set.clone()),
            options,
            tell,
            watchdog,
            device: None,
            latest: (runnable, 0),
            stage: None,
            wanted: Wanted { change: true, restart: true, ..Wanted::default() },
            pause_at: None,
            failed_change: None,
            failed_step: None,
            is_blocked: false,
            status: Status { speed: 1.0, ..Status::default() },
            told: Status::default(),
            clock: Clock::new(),
            files: FileCache::default(),
            summarizer: Summarizer::new(),
            recording: None,
            has_unseen_step: false,
            shown: None,
            moment: None,
        }
    }

    /// Plays until it is told to stop, or cannot go on.
    pub(super) fn play(mut self, orders: &Receiver<Order>) {
        let ending =
            failure::catch(|| Ok(self.follow(orders))).unwrap_or_else(|error| Err(self.diagnose(error).into()));
        let diagnostics = ending.unwrap_or_else(|fault| vec![*fault]);
        self.finish_recording();
        let stuck = self.device.as_ref().is_some_and(Device::is_unusable);
        (self.tell)(Event::Ended { steps: self.status.step, diagnostics, stuck });
    }

    /// Returns what there is to say of the files that are saved at the end.
    fn follow(&mut self, orders: &Receiver<Order>) -> Fallible<Vec<Diagnostic>> {
        self.change()?;
        if let Some(path) = self.options.run.show.clone().filter(|path| picture::is_film(path)) {
            self.record(&path);
        }
        loop {
            let was_running = self.is_running();
            self.take_orders(orders);
            if self.wanted.stop {
                return self.end().map_err(|error| self.diagnose(error).into());
            }
            if self.stage.is_none() || self.wait().is_some_and(|wait| wait.is_zero()) {
                self.change()?;
                self.make_frame().map_err(|error| self.diagnose(error))?;
            } else if was_running && !self.is_running() {
                self.stand_still().map_err(|error| self.diagnose(error))?;
            }
            if self.wait_for_moment().is_some_and(|wait| wait.is_zero()) {
                self.tell_moment().map_err(|error| self.diagnose(error))?;
            }
            self.tell_status();
        }
    }

    fn is_running(&self) -> bool {
        !self.status.paused && !self.is_blocked
    }

    /// How long it is until the next frame, if one is wanted.
    fn wait(&self) -> Option<Duration> {
        if self.wanted.single_steps > 0 || self.stage.is_none() {
            return Some(Duration::ZERO);
        }
        (self.wanted.frame && self.is_running())
            .then(|| if self.wanted.change { Duration::ZERO } else { self.clock.wait() })
    }

    /// How long a moment that is wanted can wait for the next frame. That of the last frame means doing steps again.
    fn wait_for_moment(&self) -> Option<Duration> {
        let last = self.shown.as_ref().filter(|_| self.is_running());
        self.wanted
            .moment
            .then(|| last.map_or(Duration::ZERO, |(_, ended)| MOMENT_PATIENCE.saturating_sub(ended.elapsed())))
    }

    /// Waits for an order or the next frame, and takes all orders that have come.
    fn take_orders(&mut self, orders: &Receiver<Order>) {
        let wait = self.wait().into_iter().chain(self.wait_for_moment()).min();
        match orders.recv_timeout(wait.unwrap_or(Duration::MAX)) {
            Ok(order) => self.take(order),
            Err(RecvTimeoutError::Timeout) => {}
            Err(RecvTimeoutError::Disconnected) => self.wanted.stop = true,
        }
        self.watchdog.calm();
        orders.try_iter().for_each(|order| self.take(order));
    }

    fn take(&mut self, order: Order) {
        match order {
            Order::Frame => self.wanted.frame = true,
            Order::Replace { runnable, version } => {
                (self.latest, self.status.outdated) = ((*runnable, version), false);
                (self.wanted.change, self.is_blocked) = (true, false);
            }
            Order::Outdate => self.status.outdated = true,
            Order::Set(set) => {
                self.sliders.set = set;
                (self.wanted.change, self.is_blocked) = (true, false);
            }
            Order::Pointer(pointer) => self.clock.pointer = pointer,
            Order::Press(is_down) => self.clock.press(is_down),
            Order::Pause => (self.status.paused, self.wanted.single_steps) = (true, 0),
            Order::Resume => (self.status.paused, self.is_blocked) = (false, false),
            Order::Step => {
                self.status.paused = true;
                self.wanted.single_steps += 1;
            }
            Order::Restart => {
                (self.wanted.change, self.wanted.restart, self.is_blocked) = (true, true, false);
                // A paused play shows its first step.
                self.wanted.single_steps = self.status.paused.into();
            }
            Order::Speed(speed) => self.clock.set_speed(speed),
            Order::Record(path) => self.record(&path),
            Order::FinishRecording => self.finish_recording(),
            Order::Moment => self.wanted.moment = true,
            Order::Status => {
                self.tell_status();
                (self.tell)(Event::Answer { step: self.status.step });
            }
            Order::Stop => self.wanted.stop = true,
        }
    }

    /// Puts the latest program and the sliders in force. If that fails, the program before plays on; it is an error
    /// only if there is none.
    fn change(&mut self) -> Fallible<()> {
        if !std::mem::take(&mut self.wanted.change) {
            return Ok(());
        }
        let draft = Draft::new(&self.latest.0, &self.options.run, &mut self.sliders, &mut self.files);
        let fault = match draft.map(|draft| self.load(draft)) {
            Ok(Ok(())) => {
                (self.failed_change, self.failed_step) = (None, None);
                // The next step may take long.
                self.tell_status();
                return Ok(());
            }
            Ok(Err(error)) if error.kind == ErrorKind::Cancelled => {
                self.wanted.change = true;
                return Ok(());
            }
            Ok(Err(error)) => self.diagnose_in(&self.latest.0, error).into(),
            Err(fault) => fault,
        };
        if self.stage.is_none() {
            return Err(fault);
        }
        self.wanted.restart = false;
        self.failed_change = Some(*fault);
        Ok(())
    }

    fn load(&mut self, mut draft: Draft) -> Result<()> {
        let (timeout, restarts) = (self.timeout(), self.wanted.restart);
        match &mut self.stage {
            Some((stage, _)) if !restarts && stage.can_take(&draft) => stage.take(draft)?,
            old => {
                let state = match old {
                    Some((stage, _)) if !restarts => stage.state_for(&draft)?,
                    _ => State::default(),
                };
                let (device, resumed_steps) = (self.device_for(&mut draft)?, draft.prepared.resumed.steps);
                // Every edit makes a shader that will not be needed again.
                device.forget_unused_shaders();
                let start = |watch| Stage::new(draft, &device, &state, watch, timeout / LAUNCHES_IN_TIMEOUT);
                let mut stage = self.watchdog.supervise(timeout.max(DEFAULT_TIMEOUT), start)?;
                stage.driver.set_watch(Watch::default());
                (self.stage, self.summarizer) = (Some((stage, self.latest.1)), Summarizer::new());
                if restarts {
                    (self.status.step, self.wanted.restart) = (resumed_steps, false);
                    self.pause_at = self.options.pause_after.map(|steps| resumed_steps + u64::from(steps));
                    self.clock.rewind();
                }
            }
        }
        Ok(())
    }

    /// The device of the options, or the CPU if that cannot run the program and the choice was left open.
    fn device_for(&mut self, draft: &mut Draft) -> Result<Device> {
        let run = &self.options.run;
        let device = self.device.take().map_or_else(|| Device::open(run.backend, run.device.as_deref()), Ok)?;
        let device = self.device.insert(device);
        draft.report.diagnostics.extend(failure::why_on(device, &draft.program));
        match device.check_types(&draft.program) {
            Err(reason) if run.backend == Backend::Auto => {
                draft.report.diagnostics.push(failure::why_on_cpu(&draft.program, reason));
                Device::open(Backend::Cpu, None)
            }
            Ok(()) | Err(_) => Ok(device.clone()),
        }
    }

    /// Takes the steps of one frame, and shows it. An error means that the data could not be made whole again.
    fn make_frame(&mut self) -> Result<()> {
        // A change that was broken off is tried again after the order that waits.
        let Some((stage, _)) = self.stage.as_ref().filter(|_| !self.wanted.change) else { return Ok(()) };
        let (start, before) = (Instant::now(), self.status.step);
        let steps = if self.wanted.single_steps > 0 {
            self.clock.stand_still();
            1
        } else {
            let ended = self.shown.as_ref().map_or(start, |(_, ended)| *ended);
            self.clock.begin_frame(stage.source.run.show_every.unwrap_or(1), ended)
        };
        for _ in 0..steps {
            let goes_on = self.step()? && self.is_running();
            if !goes_on || self.wanted.moment || start.elapsed() > FRAME_TIME || self.watchdog.is_alert() {
                break;
            }
        }
        if !self.is_running() {
            return self.stand_still();
        }
        if self.status.step > before {
            self.show()?;
            if self.summarizer.is_due() {
                self.summarize()?;
            }
            if self.wanted.moment {
                self.tell_moment()?;
            }
        }
        Ok(())
    }

    /// Takes one step, and says whether it ended well. Otherwise the data is as it was before.
    fn step(&mut self) -> Result<bool> {
        let (timeout, signals) = (self.timeout(), self.clock.tick(self.status.step));
        let needs_moment = self.wanted.moment || self.status.paused;
        let (stage, _) = self.stage.as_mut().expect("a program is loaded before its first step");
        if needs_moment {
            stage.renew_history()?;
        }
        let result = self.watchdog.supervise(timeout, |watch| {
            stage.driver.set_watch(watch);
            stage.step(signals)
        });
        stage.driver.set_watch(Watch::default());
        let mut error = match result {
            Ok(step) => {
                self.status.step += 1;
                self.wanted.single_steps = self.wanted.single_steps.saturating_sub(1);
                self.status.paused |= step.course == Course::End;
                self.status.paused |= self.pause_at == Some(self.status.step);
                (self.failed_step, self.is_blocked) = (None, false);
                if !step.printed.is_empty() {
                    (self.tell)(Event::Printed(step.printed.clone()));
                }
                self.summarizer.add(step);
                self.has_unseen_step = true;
                self.moment = None;
                return Ok(true);
            }
            Err(error) => error,
        };
        stage
            .driver
            .set_watch(Watch::default().with_deadline(Instant::now().checked_add(timeout.max(DEFAULT_TIMEOUT))));
        stage.recover()?;
        stage.driver.set_watch(Watch::default());
        self.clock.stand_still();
        if error.kind != ErrorKind::Cancelled {
            error.message += &format!(" (in step {})", self.status.step + 1);
            self.failed_step = Some(self.diagnose(error));
            (self.is_blocked, self.wanted.single_steps) = (true, 0);
        }
        Ok(false)
    }

    /// Leaves the last step on the screen, with its data and the means to do it again.
    fn stand_still(&mut self) -> Result<()> {
        self.clock.stand_still();
        self.find_moment()?;
        self.show()?;
        self.summarize()
    }

    fn find_moment(&mut self) -> Result<()> {
        if let Some((stage, _)) = &mut self.stage
            && let Some(moment) = stage.moment()?
        {
            self.moment = Some(moment);
        }
        Ok(())
    }

    fn tell_moment(&mut self) -> Result<()> {
        self.find_moment()?;
        self.wanted.moment = false;
        (self.tell)(Event::Moment(self.moment.clone()));
        Ok(())
    }

    fn show(&mut self) -> Result<()> {
        let is_still = !self.is_running();
        let frame = match &mut self.stage {
            // After a failed step, the driver's picture may be of that step.
            Some((stage, _)) if std::mem::take(&mut self.has_unseen_step) && stage.has_stepped() => {
                let (step, ms, side) = (self.status.step, self.summarizer.last_ms(), self.options.max_side);
                Some(stage.driver.observe(|driver| Frame::read(driver, step, ms, side))?)
            }
            _ => self.shown.take().map(|(frame, _)| frame),
        };
        let Some(mut frame) = frame else { return Ok(()) };
        frame.is_still = is_still;
        self.recording.iter_mut().for_each(|recording| recording.offer(&frame));
        if self.recording.as_ref().is_some_and(Recording::has_failed) {
            self.finish_recording();
        }
        self.wanted.frame = false;
        self.tell_status();
        (self.tell)(Event::Frame(frame.clone()));
        self.shown = Some((frame, Instant::now()));
        Ok(())
    }

    fn summarize(&mut self) -> Result<()> {
        if let Some((stage, version)) = self.stage.as_mut().filter(|(stage, _)| stage.has_stepped())
            && let Some(report) = self.summarizer.summarize(stage, self.status.step, self.options.keeps)?
        {
            (self.tell)(Event::Summary { report: Box::new(report), version: *version });
        }
        Ok(())
    }

    fn record(&mut self, path: &Path) {
        self.finish_recording();
        match Recording::start(path) {
            Ok(mut recording) => {
                self.shown.iter().for_each(|(frame, _)| recording.offer(frame));
                self.recording = Some(recording);
            }
            Err(fault) => (self.tell)(Event::Recorded(Err(fault))),
        }
    }

    fn finish_recording(&mut self) {
        if let Some(recording) = self.recording.take() {
            (self.tell)(Event::Recorded(recording.finish()));
        }
    }

    /// Leaves an editor the last step, and writes the files. Returns what there is to say of those.
    fn end(&mut self) -> Result<Vec<Diagnostic>> {
        if self.options.keeps {
            self.summarize()?;
            self.tell_moment()?;
        }
        self.stage.as_mut().map_or(Ok(Vec::new()), |(stage, _)| stage.save(&self.options.run, self.status.step))
    }

    fn current_status(&self) -> Status {
        let mut status = Status {
            speed: self.clock.speed,
            set: self.sliders.set.clone(),
            recording: self.recording.as_ref().map(|recording| recording.path.clone()),
            diagnostics: self.failed_step.iter().chain(&self.failed_change).cloned().collect(),
            ..self.status.clone()
        };
        let Runnable { program, run } = self.stage.as_ref().map_or(&self.latest.0, |(stage, _)| &stage.source);
        let mut driven = inputs::scalars(program);
        driven.retain(|input| run.updates.iter().any(|update| update.target.overlaps(input)));
        status.driven = driven.iter().map(|input| target::name(program, input)).collect();
        status.takes_pointer = [Signal::Pointer, Signal::Pressed].into_iter().any(|it| run.scalar_of(it).is_some());
        if let Some((stage, version)) = &self.stage {
            status.inputs = inputs::values(program, &stage.solution);
            status.inputs.retain(|(name, _)| !status.driven.contains(name));
            status.generated.clone_from(&stage.report.generated);
            status.warnings.clone_from(&stage.report.diagnostics);
            status.outdated |= *version != self.latest.1 && !self.wanted.change;
        }
        status
    }

    fn tell_status(&mut self) {
        let status = self.current_status();
        self.told.step = status.step;
        if status != self.told {
            self.told = status.clone();
            (self.tell)(Event::Status(status));
        }
    }

    /// How long one step may take.
    fn timeout(&self) -> Duration {
        self.options.run.timeout.unwrap_or(DEFAULT_TIMEOUT)
    }

    fn diagnose(&self, error: Error) -> Diagnostic {
        self.diagnose_in(self.stage.as_ref().map_or(&self.latest.0, |(stage, _)| &stage.source), error)
    }

    fn diagnose_in(&self, runnable: &Runnable, error: Error) -> Diagnostic {
        diagnose(&runnable.program, error, Some(self.timeout()), &[])
    }
}
