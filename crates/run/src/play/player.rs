//! The thread of a play: it takes commands, and makes a frame whenever one is wanted and due.
//!
//! A command only notes what is wanted. A new program, a slider or a restart takes effect before the next step, so of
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
use super::loaded::{LoadedProgram, PendingProgram};
use super::recording::Recording;
use super::sliders::Sliders;
use super::summary::Summarizer;
use super::watchdog::Watchdog;
use super::{Event, Frame, PlayCommand, PlayOptions, Status};
use crate::runner::diagnose;
use crate::runner::pass::AfterStep;
use crate::state::{State, StepReplay};
use crate::{DEFAULT_TIMEOUT, inputs};

/// A frame takes no further step after this long, however high the speed.
const FRAME_TIME: Duration = Duration::from_millis(25);

/// If no frame has followed the last for so long, that one counts as the one on the screen.
const REPLAY_DELAY: Duration = Duration::from_millis(200);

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
    loaded: Option<(LoadedProgram, u64)>,
    requested: Requested,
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
    replay: Option<StepReplay>,
}

/// What has been requested, and is not done yet.
#[derive(Default)]
struct Requested {
    frame: bool,
    /// The latest program, or new values of sliders.
    change: bool,
    restart: bool,
    single_steps: u32,
    replay: bool,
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
            loaded: None,
            requested: Requested { change: true, restart: true, ..Requested::default() },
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
            replay: None,
        }
    }

    /// Plays until it is told to stop, or cannot go on.
    pub(super) fn play(mut self, commands: &Receiver<PlayCommand>) {
        let ending =
            failure::catch(|| Ok(self.follow(commands))).unwrap_or_else(|error| Err(self.diagnose(error).into()));
        let diagnostics = ending.unwrap_or_else(|fault| vec![*fault]);
        self.finish_recording();
        let stuck = self.device.as_ref().is_some_and(Device::is_unusable);
        (self.tell)(Event::Ended { steps: self.status.step, diagnostics, stuck });
    }

    /// Returns what there is to say of the files that are saved at the end.
    fn follow(&mut self, commands: &Receiver<PlayCommand>) -> Fallible<Vec<Diagnostic>> {
        self.change()?;
        if let Some(path) = self.options.run.show.clone().filter(|path| picture::is_animation(path)) {
            self.record(&path);
        }
        loop {
            let was_running = self.is_running();
            self.take_commands(commands);
            if self.requested.stop {
                return self.end().map_err(|error| self.diagnose(error).into());
            }
            if self.loaded.is_none() || self.wait().is_some_and(|wait| wait.is_zero()) {
                self.change()?;
                self.make_frame().map_err(|error| self.diagnose(error))?;
            } else if was_running && !self.is_running() {
                self.stand_still().map_err(|error| self.diagnose(error))?;
            }
            if self.wait_for_replay().is_some_and(|wait| wait.is_zero()) {
                self.tell_replay().map_err(|error| self.diagnose(error))?;
            }
            self.tell_status();
        }
    }

    fn is_running(&self) -> bool {
        !self.status.paused && !self.is_blocked
    }

    /// How long it is until the next frame, if one is wanted.
    fn wait(&self) -> Option<Duration> {
        if self.requested.single_steps > 0 || self.loaded.is_none() {
            return Some(Duration::ZERO);
        }
        (self.requested.frame && self.is_running())
            .then(|| if self.requested.change { Duration::ZERO } else { self.clock.wait() })
    }

    /// How long a replay that is asked for can wait for the next frame. That of the last frame means doing steps again.
    fn wait_for_replay(&self) -> Option<Duration> {
        if !self.requested.replay {
            return None;
        }
        match &self.shown {
            Some((_, ended)) if self.is_running() => Some(REPLAY_DELAY.saturating_sub(ended.elapsed())),
            Some(_) | None => Some(Duration::ZERO),
        }
    }

    /// Waits for a command or the next frame, and takes all commands that have come.
    fn take_commands(&mut self, commands: &Receiver<PlayCommand>) {
        let wait = self.wait().into_iter().chain(self.wait_for_replay()).min();
        match commands.recv_timeout(wait.unwrap_or(Duration::MAX)) {
            Ok(command) => self.take(command),
            Err(RecvTimeoutError::Timeout) => {}
            Err(RecvTimeoutError::Disconnected) => self.requested.stop = true,
        }
        self.watchdog.clear_alert();
        commands.try_iter().for_each(|command| self.take(command));
    }

    fn take(&mut self, command: PlayCommand) {
        match command {
            PlayCommand::Frame => self.requested.frame = true,
            PlayCommand::Replace { runnable, version } => {
                self.latest = (*runnable, version);
                self.status.outdated = false;
                self.requested.change = true;
                self.is_blocked = false;
            }
            PlayCommand::Outdate => self.status.outdated = true,
            PlayCommand::Set(set) => {
                self.sliders.set = set;
                self.requested.change = true;
                self.is_blocked = false;
            }
            PlayCommand::Pointer(pointer) => self.clock.pointer = pointer,
            PlayCommand::Press(is_down) => self.clock.press(is_down),
            PlayCommand::Pause => (self.status.paused, self.requested.single_steps) = (true, 0),
            PlayCommand::Resume => (self.status.paused, self.is_blocked) = (false, false),
            PlayCommand::Step => {
                self.status.paused = true;
                self.requested.single_steps += 1;
            }
            PlayCommand::Restart => {
                self.requested.change = true;
                self.requested.restart = true;
                self.is_blocked = false;
                // A paused play shows its first step.
                self.requested.single_steps = self.status.paused.into();
            }
            PlayCommand::Speed(speed) => self.clock.set_speed(speed),
            PlayCommand::Record(path) => self.record(&path),
            PlayCommand::FinishRecording => self.finish_recording(),
            PlayCommand::Replay => self.requested.replay = true,
            PlayCommand::Status => {
                self.tell_status();
                (self.tell)(Event::Answer { step: self.status.step });
            }
            PlayCommand::Stop => self.requested.stop = true,
        }
    }

    /// Puts the latest program and the sliders in force. If that fails, the program before plays on; it is an error
    /// only if there is none.
    fn change(&mut self) -> Fallible<()> {
        if !std::mem::take(&mut self.requested.change) {
            return Ok(());
        }
        let pending = PendingProgram::new(&self.latest.0, &self.options.run, &mut self.sliders, &mut self.files);
        let fault = match pending.map(|pending| self.load(pending)) {
            Ok(Ok(())) => {
                self.failed_change = None;
                self.failed_step = None;
                // The next step may take long.
                self.tell_status();
                return Ok(());
            }
            Ok(Err(error)) if error.kind == ErrorKind::Cancelled => {
                self.requested.change = true;
                return Ok(());
            }
            Ok(Err(error)) => self.diagnose_in(&self.latest.0, error).into(),
            Err(fault) => fault,
        };
        if self.loaded.is_none() {
            return Err(fault);
        }
        self.requested.restart = false;
        self.failed_change = Some(*fault);
        Ok(())
    }

    fn load(&mut self, mut pending: PendingProgram) -> Result<()> {
        let timeout = self.timeout();
        let restarts = self.requested.restart;
        match &mut self.loaded {
            Some((loaded, _)) if !restarts && loaded.can_take(&pending) => loaded.take(pending)?,
            old => {
                let state = match old {
                    Some((loaded, _)) if !restarts => loaded.state_for(&pending)?,
                    _ => State::default(),
                };
                let device = self.device_for(&mut pending)?;
                let resumed_steps = pending.prepared.resumed.steps;
                // Every edit makes a shader that will not be needed again.
                device.forget_unused_shaders();
                let start = |watch| LoadedProgram::new(pending, &device, &state, watch, timeout / LAUNCHES_IN_TIMEOUT);
                let mut loaded = self.watchdog.supervise(timeout.max(DEFAULT_TIMEOUT), start)?;
                loaded.driver.set_watch(Watch::default());
                self.loaded = Some((loaded, self.latest.1));
                self.summarizer = Summarizer::new();
                if restarts {
                    self.status.step = resumed_steps;
                    self.requested.restart = false;
                    self.pause_at = self.options.pause_after.map(|steps| resumed_steps + u64::from(steps));
                    self.clock.rewind();
                }
            }
        }
        Ok(())
    }

    /// The device of the options, or the CPU if that cannot run the program and the choice was left open.
    fn device_for(&mut self, pending: &mut PendingProgram) -> Result<Device> {
        let run = &self.options.run;
        let device = self.device.take().map_or_else(|| Device::open(run.backend, run.device.as_deref()), Ok)?;
        let device = self.device.insert(device);
        pending.report.diagnostics.extend(failure::why_on(device, &pending.program));
        match device.check_types(&pending.program) {
            Err(reason) if run.backend == Backend::Auto => {
                pending.report.diagnostics.push(failure::why_on_cpu(&pending.program, reason));
                Device::open(Backend::Cpu, None)
            }
            Ok(()) | Err(_) => Ok(device.clone()),
        }
    }

    /// Takes the steps of one frame, and shows it. An error means that the data could not be made whole again.
    fn make_frame(&mut self) -> Result<()> {
        // A change that was broken off is tried again after the command that waits.
        if self.requested.change {
            return Ok(());
        }
        let Some((loaded, _)) = &self.loaded else { return Ok(()) };
        let start = Instant::now();
        let before = self.status.step;
        let steps = if self.requested.single_steps > 0 {
            self.clock.stand_still();
            1
        } else {
            let ended = self.shown.as_ref().map_or(start, |(_, ended)| *ended);
            self.clock.begin_frame(loaded.source.run.show_every.unwrap_or(1), ended)
        };
        for _ in 0..steps {
            let goes_on = self.step()? && self.is_running();
            if !goes_on || self.requested.replay || start.elapsed() > FRAME_TIME || self.watchdog.is_alert() {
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
            if self.requested.replay {
                self.tell_replay()?;
            }
        }
        Ok(())
    }

    /// Takes one step, and says whether it ended well. Otherwise the data is as it was before.
    fn step(&mut self) -> Result<bool> {
        let timeout = self.timeout();
        let signals = self.clock.tick(self.status.step);
        let needs_replay = self.requested.replay || self.status.paused;
        let (loaded, _) = self.loaded.as_mut().expect("a program is loaded before its first step");
        if needs_replay {
            loaded.renew_history()?;
        }
        let result = self.watchdog.supervise(timeout, |watch| {
            loaded.driver.set_watch(watch);
            loaded.step(signals)
        });
        loaded.driver.set_watch(Watch::default());
        let mut error = match result {
            Ok(step) => {
                self.status.step += 1;
                self.requested.single_steps = self.requested.single_steps.saturating_sub(1);
                self.status.paused |= step.next == AfterStep::Stop;
                self.status.paused |= self.pause_at == Some(self.status.step);
                self.failed_step = None;
                self.is_blocked = false;
                if !step.printed.is_empty() {
                    (self.tell)(Event::Printed(step.printed.clone()));
                }
                self.summarizer.add(step);
                self.has_unseen_step = true;
                self.replay = None;
                return Ok(true);
            }
            Err(error) => error,
        };
        loaded
            .driver
            .set_watch(Watch::default().with_deadline(Instant::now().checked_add(timeout.max(DEFAULT_TIMEOUT))));
        loaded.recover()?;
        loaded.driver.set_watch(Watch::default());
        self.clock.stand_still();
        if error.kind != ErrorKind::Cancelled {
            error.message += &format!(" (in step {})", self.status.step + 1);
            self.failed_step = Some(self.diagnose(error));
            self.is_blocked = true;
            self.requested.single_steps = 0;
        }
        Ok(false)
    }

    /// Leaves the last step on the screen, with its data and the means to do it again.
    fn stand_still(&mut self) -> Result<()> {
        self.clock.stand_still();
        self.find_replay()?;
        self.show()?;
        self.summarize()
    }

    fn find_replay(&mut self) -> Result<()> {
        if let Some((loaded, _)) = &mut self.loaded
            && let Some(replay) = loaded.replay()?
        {
            self.replay = Some(replay);
        }
        Ok(())
    }

    fn tell_replay(&mut self) -> Result<()> {
        self.find_replay()?;
        self.requested.replay = false;
        (self.tell)(Event::Replay(self.replay.clone()));
        Ok(())
    }

    fn show(&mut self) -> Result<()> {
        let is_still = !self.is_running();
        let frame = match &mut self.loaded {
            // After a failed step, the driver's picture may be of that step.
            Some((loaded, _)) if std::mem::take(&mut self.has_unseen_step) && loaded.has_stepped() => {
                let step = self.status.step;
                let ms = self.summarizer.last_ms();
                let side = self.options.max_side;
                Some(loaded.driver.observe(|driver| Frame::read(driver, step, ms, side))?)
            }
            _ => self.shown.take().map(|(frame, _)| frame),
        };
        let Some(mut frame) = frame else { return Ok(()) };
        frame.is_still = is_still;
        self.recording.iter_mut().for_each(|recording| recording.offer(&frame));
        if self.recording.as_ref().is_some_and(Recording::has_failed) {
            self.finish_recording();
        }
        self.requested.frame = false;
        self.tell_status();
        (self.tell)(Event::Frame(frame.clone()));
        self.shown = Some((frame, Instant::now()));
        Ok(())
    }

    fn summarize(&mut self) -> Result<()> {
        if let Some((loaded, version)) = self.loaded.as_mut().filter(|(loaded, _)| loaded.has_stepped())
            && let Some(report) = self.summarizer.summarize(loaded, self.status.step, &self.options)?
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
        if self.options.retains_data {
            self.summarize()?;
            self.tell_replay()?;
        }
        self.loaded.as_mut().map_or(Ok(Vec::new()), |(loaded, _)| loaded.save(&self.options.run, self.status.step))
    }

    fn current_status(&self) -> Status {
        let mut status = Status {
            speed: self.clock.speed,
            set: self.sliders.set.clone(),
            recording: self.recording.as_ref().map(|recording| recording.path.clone()),
            diagnostics: self.failed_step.iter().chain(&self.failed_change).cloned().collect(),
            ..self.status.clone()
        };
        let Runnable { program, run } = self.loaded.as_ref().map_or(&self.latest.0, |(loaded, _)| &loaded.source);
        let mut driven = inputs::scalars(program);
        driven.retain(|input| run.updates.iter().any(|update| update.target.overlaps(input)));
        status.driven = driven.iter().map(|input| target::name(program, input)).collect();
        status.takes_pointer = [Signal::Pointer, Signal::Pressed].into_iter().any(|it| run.scalar_of(it).is_some());
        if let Some((loaded, version)) = &self.loaded {
            status.inputs = inputs::values(program, &loaded.solution);
            status.inputs.retain(|(name, _)| !status.driven.contains(name));
            status.generated.clone_from(&loaded.report.generated);
            status.warnings.clone_from(&loaded.report.diagnostics);
            status.outdated |= *version != self.latest.1 && !self.requested.change;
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
        self.diagnose_in(self.loaded.as_ref().map_or(&self.latest.0, |(loaded, _)| &loaded.source), error)
    }

    fn diagnose_in(&self, runnable: &Runnable, error: Error) -> Diagnostic {
        diagnose(&runnable.program, error, Some(self.timeout()), &[])
    }
}
