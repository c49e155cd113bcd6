//! One pass through a run: the inputs, then the steps.

use std::time::{Duration, Instant};

use cgis_exec::{Error, ErrorKind, Findings, Result, Session, Timings};
use cgis_ir::{Binding, Evaluator, Formula, Span, Target};

use super::job::Job;
use super::reel::Reel;
use super::{Progress, expect, ms_since};
use crate::inputs::Setting;
use crate::sizes::FUEL;

/// The most steps of a run that has an `until` and no `steps`.
const DEFAULT_STEP_CAP: u32 = 100_000;

/// The time between two reports of progress.
const PROGRESS_INTERVAL: Duration = Duration::from_millis(50);

/// Is called after a step, with the number of steps so far.
type AfterStep<'a> = &'a mut dyn FnMut(&mut Session, u32) -> Result<()>;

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
    pub(super) expected: Vec<Option<Vec<u32>>>,
    /// For the first pass, what its probes have seen.
    pub(super) findings: Findings,
}

impl Pass {
    /// Makes a pass. Unless the session is `fresh`, its data is cleared first.
    pub(super) fn make(
        job: &Job,
        session: &mut Session,
        fresh: bool,
        warm_up: bool,
        mut reel: Option<&mut Reel>,
    ) -> Result<Self> {
        let compiled_before = if fresh { session.finish()?.compile_ms } else { 0.0 };
        let start = Instant::now();
        if fresh {
            job.report(Progress::Loading);
        }
        load(job, session, fresh)?;
        let compiled_for_inputs = session.finish()?.compile_ms;
        let load_ms = (ms_since(start) - if fresh { compiled_for_inputs } else { 0.0 }).max(0.0);
        let expected = if fresh { expect::compute(job, session)? } else { Vec::new() };
        let compiled_to_expect = if expected.is_empty() { 0.0 } else { session.finish()?.compile_ms };
        let stepping = Instant::now();
        let mut after =
            |session: &mut Session, done| reel.iter_mut().try_for_each(|reel| reel.follow(job, session, done));
        let (steps, capped) = step(job, session, warm_up, &mut after)?;
        let mut timings = match reel {
            Some(reel) => reel.end(job, session)?,
            None => session.finish()?,
        };
        let duration = Duration::from_secs_f64((load_ms + ms_since(stepping) - timings.compile_ms).max(0.0) / 1e3);
        timings.compile_ms += compiled_before + compiled_for_inputs + compiled_to_expect;
        let findings = if fresh { session.findings() } else { Findings::default() };
        Ok(Self { steps, capped, timings, load_ms, duration, expected, findings })
    }
}

/// Makes a pass that is not timed, and may be looked at after each step.
pub(super) fn replay(job: &Job, session: &mut Session, after: AfterStep) -> Result<()> {
    load(job, session, false)?;
    step(job, session, false, after).map(drop)
}

/// Sets all scalars, then the streams in order. Unless the session is `fresh`, it is rewound first.
fn load(job: &Job, session: &mut Session, fresh: bool) -> Result<()> {
    let streams =
        job.settings.iter().filter_map(|it| if let Target::Stream(view) = it.target() { Some(view) } else { None });
    let has_streams = !fresh && session.rewind(&streams.collect::<Vec<_>>())?;
    for (scalar, words) in job.variants.any().scalars.ids().zip(&job.solution.scalars) {
        session.write_scalar(&scalar.into(), words)?;
    }
    job.settings.iter().filter(|_| !has_streams).try_for_each(|setting| match (setting, setting.target()) {
        (Setting::Fill { kernel, .. }, _) => session.launch(*kernel),
        (Setting::Load { datum, .. }, Target::Stream(view)) => session.write_stream(view, &datum.array.words),
        _ => Ok(()),
    })
}

/// Executes CONTROL as often as the run says. Returns how often that was, and whether the cap ended it.
fn step(job: &Job, session: &mut Session, warm_up: bool, after: AfterStep) -> Result<(u32, bool)> {
    let run = &job.variants.any().run;
    let total = run.steps.unwrap_or(if run.until.is_some() { DEFAULT_STEP_CAP } else { 1 });
    let mut told: Option<Instant> = None;
    for done in 0..total {
        if told.is_none_or(|told| told.elapsed() >= PROGRESS_INTERVAL) {
            told = Some(Instant::now());
            job.report(Progress::Running { done, total, open: run.until.is_some(), warm_up });
        }
        session.execute()?;
        run.swaps.iter().try_for_each(|(a, b)| session.swap(a, b))?;
        after(session, done + 1)?;
        if let Some(until) = &run.until
            && evaluate(job, session, &until.formula, until.span)? != [0]
        {
            return Ok((done + 1, false));
        }
    }
    Ok((total, run.until.is_some()))
}

/// The value of the formula at `span`, for the scalars as they are now.
pub(super) fn evaluate(job: &Job, session: &mut Session, formula: &Formula, span: Span) -> Result<Vec<u32>> {
    let args = formula.bindings.iter().map(|binding| match binding {
        Binding::Size(size) => Ok(vec![job.solution.sizes[size.index()]]),
        Binding::Scalar(view) => session.read_scalar(view),
        Binding::Element(_) | Binding::Stream(_) => Ok(Vec::new()),
    });
    let args = args.collect::<Result<Vec<_>>>()?;
    let value = Evaluator::new(&job.variants.any().functions, FUEL).value(formula.function, &args);
    value.map_err(|_| {
        let message = "this value takes too long to compute".into();
        Error { kind: ErrorKind::Limit, message, help: None, span: Some(span) }
    })
}
