//! One pass through a run: the inputs, then the steps.

use std::time::{Duration, Instant};

use cgis_driver::Driver;
use cgis_driver::sizes::Setting;
use cgis_exec::{ErrorKind, Findings, Result, Timings};
use cgis_hir::Run;
use cgis_ir::{Codec, Target};

use super::job::Job;
use super::step_io::StepIo;
use super::{Progress, expect, ms_since};
use crate::options::Repeat;

/// The most steps of a run that has an `until` and no `steps`.
const DEFAULT_STEP_CAP: u32 = 100_000;

/// The time between two reports of progress.
const PROGRESS_INTERVAL: Duration = Duration::from_millis(50);

/// Whether a pass has another step.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum AfterStep {
    Continue,
    Stop,
}

/// Is told of each step, with the number of those that are `done`.
pub(super) trait Observer {
    /// It can end the pass.
    fn before_step(&mut self, _driver: &mut Driver, _done: u32) -> Result<AfterStep> {
        Ok(AfterStep::Continue)
    }

    fn after_step(&mut self, driver: &mut Driver, done: u32, next: AfterStep) -> Result<()>;
}

impl<F: FnMut(&mut Driver, u32) -> Result<()>> Observer for F {
    fn after_step(&mut self, driver: &mut Driver, done: u32, _: AfterStep) -> Result<()> {
        self(driver, done)
    }
}

/// What one pass did, and what it cost.
pub(super) struct Pass {
    pub(super) steps: u32,
    /// Whether it ended at the cap on steps, with its `until` still false.
    pub(super) capped: bool,
    /// Those of CONTROL, but for `compile_ms`, which is that of the inputs' kernels too.
    pub(super) timings: Timings,
    /// Setting the inputs, without compiling.
    pub(super) load_ms: f64,
    /// All of it, without compiling.
    pub(super) duration: Duration,
    /// For the first pass, what the expressions of the `expect` lines came to.
    pub(super) expected: Vec<Option<Vec<u8>>>,
    /// For the first pass, what its probes have seen.
    pub(super) findings: Findings,
}

/// How the steps of a pass have ended.
#[derive(Clone, Copy)]
struct Ending {
    steps: u32,
    /// As [`Pass::capped`].
    capped: bool,
}

/// What a pass is for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Purpose {
    WarmUp,
    Result,
}

impl Pass {
    /// Makes a new driver's first pass, which also works out the expected values and does the I/O between steps.
    pub(super) fn first(job: &Job, driver: &mut Driver, step_io: &mut StepIo) -> Result<Self> {
        let compiled_at_start = driver.finish()?.compile_ms;
        let start = Instant::now();
        job.report(Progress::Loading);
        set_scalars(job, driver)?;
        set_streams(job, driver)?;
        go_on_from_earlier(job, driver)?;
        let compiled_for_inputs = driver.finish()?.compile_ms;
        let load_ms = (ms_since(start) - compiled_for_inputs).max(0.0);
        let expected = expect::compute(job, driver)?;
        let compiled_to_expect = if expected.is_empty() { 0.0 } else { driver.finish()?.compile_ms };

        let stepping = Instant::now();
        let purpose = if job.options.repeat == Repeat::Once { Purpose::Result } else { Purpose::WarmUp };
        step_io.begin(driver)?;
        let ending = step(job, driver, purpose, step_io)?;
        let timings = step_io.end(driver, ending.steps)?;
        let mut pass = Self::new(ending, timings, load_ms, stepping);
        pass.timings.compile_ms += compiled_at_start + compiled_for_inputs + compiled_to_expect;
        Ok(Self { expected, findings: driver.findings(), ..pass })
    }

    /// Makes another pass from the same inputs.
    pub(super) fn again(job: &Job, driver: &mut Driver, purpose: Purpose) -> Result<Self> {
        let start = Instant::now();
        reload(job, driver)?;
        let compiled_before = driver.finish()?.compile_ms;
        let load_ms = ms_since(start);

        let stepping = Instant::now();
        let ending = step(job, driver, purpose, &mut |_: &mut Driver, _| Ok(()))?;
        let mut pass = Self::new(ending, driver.finish()?, load_ms, stepping);
        pass.timings.compile_ms += compiled_before;
        Ok(pass)
    }

    /// A pass that has just ended, and whose steps began at `stepping`.
    fn new(Ending { steps, capped }: Ending, timings: Timings, load_ms: f64, stepping: Instant) -> Self {
        let duration = Duration::from_secs_f64((load_ms + ms_since(stepping) - timings.compile_ms).max(0.0) / 1e3);
        Self { steps, capped, timings, load_ms, duration, expected: Vec::new(), findings: Findings::default() }
    }
}

/// Makes a pass that is not timed, and may be looked at after each step.
pub(super) fn unmeasured(job: &Job, driver: &mut Driver, observer: &mut dyn Observer) -> Result<()> {
    reload(job, driver)?;
    step(job, driver, Purpose::Result, observer).map(drop)
}

/// Puts the data back as it was before the first step.
fn reload(job: &Job, driver: &mut Driver) -> Result<()> {
    let settings = job.settings.borrow();
    let inputs = settings.iter().filter_map(|setting| match setting.target() {
        Target::Stream(view) => Some(view),
        Target::Size(_) | Target::Scalar(_) => None,
    });
    let swapped: Vec<_> = job.runnable.run.swaps.iter().flat_map(|(a, b)| [a, b]).collect();
    let has_streams = driver.rewind(&inputs.collect::<Vec<_>>(), &swapped)?;
    drop(settings);
    set_scalars(job, driver)?;
    if !has_streams {
        set_streams(job, driver)?;
    }
    go_on_from_earlier(job, driver)
}

/// Adds what a play's replay or a checkpoint has beyond the inputs.
fn go_on_from_earlier(job: &Job, driver: &mut Driver) -> Result<()> {
    job.options.replay.iter().try_for_each(|replay| replay.state.write(driver))?;
    driver.leave_on_device(&job.resumed.on_device)
}

fn set_scalars(job: &Job, driver: &mut Driver) -> Result<()> {
    for ((id, scalar), components) in job.runnable.program.scalars.iter().zip(&job.solution.scalars) {
        driver.write(Target::Scalar(id.into()), &Codec::new(&scalar.ty, None).encode(components))?;
    }
    Ok(())
}

fn set_streams(job: &Job, driver: &mut Driver) -> Result<()> {
    for setting in job.settings.borrow_mut().iter_mut().filter(|setting| matches!(setting.target(), Target::Stream(_)))
    {
        match setting {
            Setting::Fill { kernel, .. } => driver.launch(*kernel)?,
            Setting::Load { datum, .. } => {
                driver.write(&datum.target, &datum.array.bytes)?;
                if job.has_one_pass() {
                    datum.array.bytes = Vec::new();
                }
            }
            Setting::Compute { .. } => unreachable!("a formula sets no stream"),
        }
    }
    Ok(())
}

/// Executes CONTROL as often as the run says.
fn step(job: &Job, driver: &mut Driver, purpose: Purpose, observer: &mut dyn Observer) -> Result<Ending> {
    let run = &job.runnable.run;
    let reads_frames = !job.files.read_frames.is_empty();
    let total = match run.until {
        _ if job.options.replay.is_some() => {
            return one_step(job, driver, 0).map(|_| Ending { steps: 1, capped: false });
        }
        _ if reads_frames => job.options.max_frames.unwrap_or(u32::MAX),
        Some(_) => run.steps.unwrap_or(DEFAULT_STEP_CAP),
        None => run.steps.unwrap_or(1),
    };
    let mut told: Option<Instant> = None;
    for done in 0..total {
        if told.is_none_or(|told| told.elapsed() >= PROGRESS_INTERVAL) {
            told = Some(Instant::now());
            job.report(if reads_frames {
                Progress::Frames { done }
            } else {
                Progress::Running { done, total, open: run.until.is_some(), warm_up: purpose == Purpose::WarmUp }
            });
        }
        if observer.before_step(driver, done)? == AfterStep::Stop {
            return Ok(Ending { steps: done, capped: false });
        }
        let next = one_step(job, driver, done).map_err(|mut error| {
            let number = job.resumed.steps + u64::from(done) + 1;
            if error.kind == ErrorKind::Assert && (total > 1 || number > 1) {
                error.message += &format!(" (in step {number})");
            }
            error
        })?;
        observer.after_step(driver, done + 1, if done + 1 == total { AfterStep::Stop } else { next })?;
        if next == AfterStep::Stop {
            return Ok(Ending { steps: done + 1, capped: false });
        }
    }
    Ok(Ending { steps: total, capped: run.until.is_some() })
}

/// Does the step after so many others.
pub(super) fn one_step(job: &Job, driver: &mut Driver, done: u32) -> Result<AfterStep> {
    job.signals(done).update_inputs(&job.runnable.run, driver)?;
    job.execute(driver)?;
    end_step(&job.runnable.run, driver)
}

/// Swaps, and asks `until`.
pub(crate) fn end_step(run: &Run, driver: &mut Driver) -> Result<AfterStep> {
    run.swaps.iter().try_for_each(|(a, b)| driver.swap(a, b))?;
    let Some(until) = &run.until else { return Ok(AfterStep::Continue) };
    Ok(if driver.evaluate(&until.formula, until.span)? == [0] { AfterStep::Continue } else { AfterStep::Stop })
}
