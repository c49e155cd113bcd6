//! What a run's first pass does between its steps: reading and writing frames, saves, animations and checkpoints.
//!
//! None of this may count as the kernels' time. So each piece first waits for the device and sets the times so far
//! aside, and its own duration is reported as time for data. The order within a step matters for checkpoints: a new
//! restore point is taken before the step's frames are written, but replaces the old one only after that has worked.
//! A resumed run therefore never skips a frame.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use cgis_data::{checkpoint, picture};
use cgis_driver::diagnostic::{Diagnostic, Fallible};
use cgis_driver::snapshot::Snapshot;
use cgis_driver::{Driver, Severity};
use cgis_exec::{Error, ErrorKind, Result, Timings};
use cgis_hir::Code;

use super::files::{Unsaved, at_step, read_outputs};
use super::frames::{Sink, Source};
use super::job::Job;
use super::pass::{AfterStep, Observer};
use super::recorder::Recorder;
use super::restore_point::RestorePoint;

/// The files and pipes of a pass, and its restore point.
pub(super) struct StepIo<'a> {
    job: &'a Job,
    pub(super) recorder: Option<Recorder>,
    sources: Vec<Source>,
    sinks: Vec<Sink>,
    /// Absent without a checkpoint, and until the inputs are set.
    restore_point: Option<RestorePoint>,
    /// The files, by their names in the flags, of which an error or a warning has been reported.
    reported: HashSet<(PathBuf, Severity)>,
    /// What the driver had measured before the last of this I/O.
    earlier: Timings,
    /// The time that it has taken.
    pub(super) spent: Duration,
}

impl<'a> StepIo<'a> {
    pub(super) fn new(job: &'a Job, driver: &Driver) -> Result<Self> {
        let sources: Vec<_> =
            job.files.read_frames.iter().map(|file| Source::open(driver, file)).collect::<Result<_>>()?;
        for source in sources.iter().filter(|source| job.resumed.steps > 0 && source.file.path.is_file()) {
            let fault = source.fault(Code::BadRun, "is read from its first frame, although the run is resumed");
            let help = "to skip frames, pipe the rest in, as with `tail -c +BYTES`";
            job.note(Diagnostic { severity: Severity::Warning, ..fault.help(help) });
        }
        Ok(Self {
            job,
            recorder: job.options.show.as_deref().filter(|path| picture::is_animation(path)).map(Recorder::new),
            sources,
            sinks: job.files.write_frames.iter().map(Sink::open).collect::<Result<_>>()?,
            restore_point: None,
            reported: HashSet::new(),
            earlier: Timings::default(),
            spent: Duration::ZERO,
        })
    }

    /// Follows the setting of the inputs.
    pub(super) fn begin(&mut self, driver: &mut Driver) -> Result<()> {
        if self.job.options.checkpoint.is_some() {
            self.restore_point = Some(self.aside(driver, |_, driver| RestorePoint::new(driver, 0))?);
        }
        Ok(())
    }

    /// Follows the last of so many steps, and returns the times of them all.
    pub(super) fn end(&mut self, driver: &mut Driver, steps: u32) -> Result<Timings> {
        let timings = driver.finish()?.plus(&std::mem::take(&mut self.earlier));
        let job = self.job;
        let start = Instant::now();
        if steps == 0 {
            self.sinks.retain(Sink::has_failed);
            return self.finish_sinks(driver).map(|()| timings);
        }
        // The steps are done, so from here on the time-out costs no result.
        let left = job.pause();
        driver.set_watch(job.allow_for_setup());
        // A run too short for any frame of an animation gets its last picture.
        if let Some(recorder) = self.recorder.as_mut().filter(|recorder| recorder.is_empty()) {
            recorder.take(job, driver)?;
        }
        if self.restore_point.is_some() {
            let snapshot = driver.snapshot()?;
            job.untimed(driver, || self.write_checkpoint(&snapshot, steps));
        }
        driver.set_watch(job.resume(left));
        self.restore_point = None;
        self.finish_sinks(driver)?;
        self.spent += start.elapsed();
        Ok(timings)
    }

    /// Saves what can be saved of a pass that has failed, and says so in its `error`.
    pub(super) fn salvage(&mut self, driver: &mut Driver, mut error: Error) -> Error {
        let job = self.job;
        let is_stopped = matches!(error.kind, ErrorKind::Timeout | ErrorKind::Cancelled);
        if !is_stopped {
            self.restore_point = None;
        }
        let restore_point = self.restore_point.take();
        // A run that can be resumed keeps its frames so far. Otherwise only a pipe gets them.
        self.sinks.retain(|sink| restore_point.is_some() || !sink.is_file());
        if let Some(restore_point) = restore_point {
            let (snapshot, steps) = restore_point.recover(job, driver);
            job.pause();
            if let Some(path) = self.write_checkpoint(&snapshot, steps) {
                let path = path.display();
                let steps = job.resumed.steps + u64::from(steps);
                error.help = Some(format!("`{path}` holds the data after step {steps}; go on with `--resume`"));
            }
        }
        driver.set_watch(job.allow_for_flush());
        // A reader that takes no more frames does not add to what went wrong.
        let _ = self.finish_sinks(driver);
        error
    }

    fn finish_sinks(&mut self, driver: &Driver) -> Result<()> {
        // Files come first, since the wait for a pipe can fail.
        self.sinks.sort_by_key(|sink| !sink.is_file());
        for sink in std::mem::take(&mut self.sinks) {
            sink.finish(driver)?.into_iter().for_each(|diagnostic| self.job.note(diagnostic));
        }
        Ok(())
    }

    /// Does `work` once the steps so far are done and timed.
    fn aside<T>(&mut self, driver: &mut Driver, work: impl FnOnce(&mut Self, &mut Driver) -> Result<T>) -> Result<T> {
        self.earlier = driver.finish()?.plus(&self.earlier);
        let start = Instant::now();
        let result = driver.observe(|driver| work(self, driver));
        self.spent += start.elapsed();
        result
    }

    /// The next frame of each source, unless they have all ended.
    fn next_frames(&self, driver: &Driver, done: u32) -> Result<Fallible<Option<Vec<Vec<u8>>>>> {
        let mut frames = Vec::new();
        for source in &self.sources {
            match source.next(driver, done)? {
                Ok(frame) => frames.push(frame),
                Err(fault) => return Ok(Err(fault)),
            }
        }
        let [ended, going] = [true, false].map(|has_ended| frames.iter().position(|it| it.is_none() == has_ended));
        if let (Some(ended), Some(going)) = (ended, going) {
            let problem = format!("ends after frame {done}, but {} goes on", self.sources[going].name());
            return Ok(Err(self.sources[ended].fault(Code::SizeMismatch, &problem).into()));
        }
        Ok(Ok(frames.into_iter().collect()))
    }

    /// Writes what the end of the run would, as it is after so many steps.
    fn save(&mut self, driver: &mut Driver, steps: u32) -> Result<()> {
        let Job { runnable, options, files, resumed, .. } = self.job;
        let outputs = read_outputs(driver, &runnable.program, options)?;
        let unsaved = Unsaved::read(driver, files, options, outputs)?;
        let write = || unsaved.write(&runnable.program, options, resumed.steps + u64::from(steps));
        for (name, diagnostic) in self.job.untimed(driver, write) {
            self.report(&name, diagnostic);
        }
        Ok(())
    }

    /// Returns the file's name, if it was written.
    fn write_checkpoint(&mut self, snapshot: &Snapshot, steps: u32) -> Option<PathBuf> {
        let Job { runnable, options, resumed, .. } = self.job;
        let name = options.checkpoint.as_deref()?;
        let steps = resumed.steps + u64::from(steps);
        let path = at_step(name, steps);
        let written = checkpoint::write(&path, &runnable.program, snapshot, steps);
        written.map(|()| path).map_err(|fault| self.report(name, *fault)).ok()
    }

    /// Reports the first error and the first warning of each file that is written again and again.
    fn report(&mut self, name: &Path, diagnostic: Diagnostic) {
        if self.reported.insert((name.to_owned(), diagnostic.severity)) {
            self.job.note(diagnostic);
        }
    }
}

impl Observer for StepIo<'_> {
    fn before_step(&mut self, driver: &mut Driver, done: u32) -> Result<AfterStep> {
        if self.sinks.iter().any(Sink::has_failed) {
            return Ok(AfterStep::Stop);
        }
        if self.sources.is_empty() {
            return Ok(AfterStep::Continue);
        }
        let frames = match self.aside(driver, |this, driver| this.next_frames(driver, done))? {
            Ok(Some(frames)) => frames,
            Ok(None) => return Ok(AfterStep::Stop),
            Err(fault) => {
                self.job.note(*fault);
                return Ok(AfterStep::Stop);
            }
        };
        let start = Instant::now();
        self.sources.iter().zip(frames).try_for_each(|(source, frame)| driver.write(&source.file.target, &frame))?;
        self.spent += start.elapsed();
        Ok(AfterStep::Continue)
    }

    fn after_step(&mut self, driver: &mut Driver, done: u32, next: AfterStep) -> Result<()> {
        let job = self.job;
        let is_due = |every: u32| (job.resumed.steps + u64::from(done)).is_multiple_of(every.into());
        let records = self.recorder.is_some() && is_due(job.runnable.run.show_every.unwrap_or(1));
        let saves = next == AfterStep::Continue && job.options.save_every.is_some_and(is_due);
        // A step cannot be done again without its frame.
        let needs_snapshot = self
            .restore_point
            .as_ref()
            .is_some_and(|restore_point| saves || restore_point.is_old() || !self.sources.is_empty());
        let fresh =
            if needs_snapshot { Some(self.aside(driver, |_, driver| RestorePoint::new(driver, done))?) } else { None };
        if !self.sinks.is_empty() {
            self.aside(driver, |this, driver| this.sinks.iter_mut().try_for_each(|sink| sink.add(driver)))?;
        }
        self.restore_point.iter_mut().for_each(RestorePoint::count_step);
        self.restore_point = fresh.or(self.restore_point.take());
        if records {
            self.aside(driver, |this, driver| this.recorder.iter_mut().try_for_each(|it| it.take(job, driver)))?;
        }
        if saves {
            self.aside(driver, |this, driver| {
                this.save(driver, done)?;
                if let Some(restore_point) = this.restore_point.take() {
                    job.untimed(driver, || this.write_checkpoint(&restore_point.snapshot, done));
                    this.restore_point = Some(restore_point);
                }
                Ok(())
            })?;
        }
        Ok(())
    }
}
