//! Runs a program with other hints, and checks its results against those of the program as it is.

use std::sync::Arc;
use std::time::{Duration, Instant};

use cgis_driver::diagnostic::{Diagnostic, Place};
use cgis_hir::{Code, Runnable};
use cgis_ir::{Program, ScheduleHints};

use super::Forall;
use super::agreement::first_difference;
use super::search::{Bench, Call, Sample};
use crate::options::{Repeat, RunOptions};
use crate::report::Report;
use crate::runner::{Progress, Runner};

/// A trial repeats its run for about so many milliseconds, and at most so often.
const TIMING_MS: f64 = 200.0;
const MAX_REPEATS: f64 = 11.0;

/// A trial is given up after so many times the time of the program as it is, but not before [`LEAST_TIMEOUT`].
const TIMEOUT_FACTOR: f64 = 20.0;
const LEAST_TIMEOUT: Duration = Duration::from_secs(10);

/// The trials of one program.
pub(super) struct Trials<'a> {
    runner: &'a mut Runner,
    /// With the winners so far.
    runnable: Runnable,
    options: RunOptions,
    /// The results of the program as it was given.
    expected: Vec<Vec<u8>>,
    tell: &'a mut dyn FnMut(Progress),
    count: u32,
    warnings: Vec<Diagnostic>,
}

/// Those that change one `forall`.
pub(super) struct ForallTrials<'t, 'a> {
    trials: &'t mut Trials<'a>,
    forall: &'t Forall,
    start: Instant,
    time: Duration,
}

impl<'a> Trials<'a> {
    /// Runs the program as it is. Trials can follow only if that report is of a success.
    pub(super) fn start(
        runner: &'a mut Runner,
        runnable: &Runnable,
        options: &RunOptions,
        tell: &'a mut dyn FnMut(Progress),
    ) -> (Self, Report) {
        let mut options = RunOptions { repeat: Repeat::Auto, explain: false, results: true, ..options.clone() };
        let mut report = runner.run(runnable, &options, &mut *tell);
        let expected = std::mem::take(&mut report.results);
        let repeats = (TIMING_MS / report.time_ms.exe).clamp(1.0, MAX_REPEATS);
        options.repeat = Repeat::Times(repeats as u32);
        let limit = Duration::from_secs_f64(report.time_ms.overall / 1e3 * TIMEOUT_FACTOR).max(LEAST_TIMEOUT);
        options.timeout = Some(options.timeout.map_or(limit, |timeout| timeout.min(limit)));
        let runnable = runnable.clone();
        (Self { runner, runnable, options, expected, tell, count: 0, warnings: Vec::new() }, report)
    }

    /// The trials for `forall`, which may take so much `time`.
    pub(super) fn on<'t>(&'t mut self, forall: &'t Forall, time: Duration) -> ForallTrials<'t, 'a> {
        ForallTrials { trials: self, forall, start: Instant::now(), time }
    }

    /// Leaves `hints` on `forall` in all later trials.
    pub(super) fn keep(&mut self, forall: &Forall, hints: ScheduleHints) {
        self.runnable = self.with_hints(forall, hints);
    }

    /// The warnings about the trials that were refused.
    pub(super) fn finish(self) -> Vec<Diagnostic> {
        self.warnings
    }

    /// The program as it would be if `forall` had these schedule hints and no others.
    fn with_hints(&self, forall: &Forall, hints: ScheduleHints) -> Runnable {
        let mut runnable = self.runnable.clone();
        let Program { kernels, procedures, hints: table, .. } = Arc::make_mut(&mut runnable.program);
        let set = |kernel: &mut cgis_ir::Kernel| {
            if kernel.reported && forall.kernels.contains(&kernel.span) {
                let inherited = table.schedules.get(&kernel.span).into_iter().flatten().filter(|it| it.is_inherited);
                kernel.hints = hints.or(inherited.map(|hint| (hint.tunable, hint.value)).collect());
            }
        };
        kernels.ids().for_each(|id| set(&mut kernels[id]));
        for procedure in procedures.ids() {
            let kernels = &mut procedures[procedure].kernels;
            kernels.ids().for_each(|id| set(&mut kernels[id]));
        }
        runnable
    }

    /// Why the run of this report cannot count, if it cannot.
    fn flaw(&self, report: &Report) -> Option<String> {
        if let Some(error) = report.diagnostics.iter().find(|fault| fault.is_error()) {
            return Some(format!("the run failed: {}", error.message));
        }
        let name = first_difference(&self.runnable.program, &report.results, &self.expected)?;
        Some(format!("`{name}` differs from the first run by more than rounding"))
    }

    /// Warns of a refused trial, once for each `forall`.
    fn warn(&mut self, forall: &Forall, hints: ScheduleHints, flaw: &str) {
        let place = Place::in_program(&self.runnable.program, forall.kernels[0]);
        if self.warnings.iter().any(|earlier| earlier.primary.place == place) {
            return;
        }
        let warning = if hints == forall.hints(&self.runnable.program) {
            Diagnostic::warning(Code::BadRun, place, format!("this is not tuned, since even without a change {flaw}"))
                .help("tuning needs results that repeat; `cgis run --checked` finds stores that collide")
        } else {
            let schedule = if hints.is_empty() { "without hints".into() } else { format!("with `{hints}`") };
            Diagnostic::warning(Code::BadRun, place, format!("the schedule {schedule} is not offered, since {flaw}"))
        };
        self.warnings.push(warning);
    }
}

impl Bench for ForallTrials<'_, '_> {
    fn has_time(&self) -> bool {
        self.start.elapsed() < self.time && !self.trials.runner.is_stuck()
    }

    fn measure(&mut self, hints: ScheduleHints) -> Option<Sample> {
        let Self { trials, forall, .. } = self;
        if trials.runner.is_stuck() {
            return None;
        }
        trials.count += 1;
        (trials.tell)(Progress::Tuning { line: forall.entries[0].at.line, trial: trials.count });
        let report = trials.runner.run(&trials.with_hints(forall, hints), &trials.options, drop);
        if let Some(flaw) = trials.flaw(&report) {
            trials.warn(forall, hints, &flaw);
            return None;
        }
        let calls = report.kernels.into_iter().filter_map(|entry| {
            let is_own = forall.kernels.contains(&entry.span);
            Some(Call { span: entry.span, name: entry.name, is_own, schedule: entry.schedule?, ms: entry.ms })
        });
        Some(Sample { calls: calls.collect() })
    }
}
