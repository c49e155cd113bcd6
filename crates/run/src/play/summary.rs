//! The times and the data that a play reports now and then.

use std::time::{Duration, Instant};

use cgis_driver::lines::SourceLines;
use cgis_driver::printing::PrintedLine;
use cgis_exec::{Result, Timings};

use super::PlayOptions;
use super::loaded::{LoadedProgram, Step};
use crate::Report;
use crate::runner::retain;
use crate::runner::times::PassTimes;
use crate::schedules::ScheduleReport;

/// The least time between two summaries of one program.
const INTERVAL: Duration = Duration::from_secs(1);

/// The time before the first summary of a program. While the user types, each one would be stale at once.
const FIRST_INTERVAL: Duration = Duration::from_millis(400);

/// The time between two summaries is also at least so many times that of one.
const SPACING: u32 = 20;

/// Of so many steps, the latest, a time is the median.
const MAX_STEPS: usize = 63;

/// A time that has changed by less than this part is reported as before, so that the figures do not flicker.
const HYSTERESIS: f64 = 0.15;

/// The steps of one program since its last summary.
pub(super) struct Summarizer {
    timings: Vec<Timings>,
    /// What the last of them printed.
    printed: Vec<PrintedLine>,
    due: Instant,
    /// The last summary's time of a step, and those of its kernels and calls.
    reported: Vec<f64>,
}

impl Summarizer {
    pub(super) fn new() -> Self {
        Self { timings: Vec::new(), printed: Vec::new(), due: Instant::now() + FIRST_INTERVAL, reported: Vec::new() }
    }

    pub(super) fn add(&mut self, step: Step) {
        if self.timings.len() == MAX_STEPS {
            self.timings.remove(0);
        }
        self.timings.push(step.timings);
        self.printed = step.printed;
    }

    /// The time of the last step's kernels.
    pub(super) fn last_ms(&self) -> f64 {
        self.reported.first().copied().or(self.timings.last().map(|last| last.exe_ms)).unwrap_or(0.0)
    }

    pub(super) fn is_due(&self) -> bool {
        Instant::now() >= self.due
    }

    /// The report after so many steps, with the times of one. There is none without a step since the last.
    pub(super) fn summarize(
        &mut self,
        loaded: &mut LoadedProgram,
        steps: u64,
        options: &PlayOptions,
    ) -> Result<Option<Report>> {
        let start = Instant::now();
        let timings = std::mem::take(&mut self.timings);
        let Some(last) = timings.last() else { return Ok(None) };
        // A kernel that only some steps launch would otherwise get a time from the steps without it.
        let is_alike =
            |step: &&Timings| step.kernels.iter().map(|it| it.launches).eq(last.kernels.iter().map(|it| it.launches));
        let plan = loaded.driver.plan().clone();
        let times = PassTimes { plan: &plan, first: last, timed: timings.iter().filter(is_alike).collect() };
        let lines = SourceLines::new(&plan.program);
        let mut report = loaded.report.clone();
        report.steps = u32::try_from(steps).unwrap_or(u32::MAX);
        report.is_of_play = true;
        report.repeats = times.timed.len() as u32;
        report.time_ms.exe = times.exe_ms();
        report.kernels = times.kernels(&ScheduleReport::all(&plan, &loaded.driver.schedules(), &lines), &lines);
        report.calls = times.calls(&lines);
        report.printed = std::mem::take(&mut self.printed);
        report.printed_count = report.printed.len() as u64;
        self.apply_hysteresis(&mut report);
        if options.retains_data {
            let solution = &loaded.solution;
            report.data = loaded.driver.observe(|driver| retain::read(driver, solution))?;
            report.scalars.clone_from(&report.data.outputs);
        }
        self.due = Instant::now() + (start.elapsed() * SPACING).max(INTERVAL);
        Ok(Some(report))
    }

    fn apply_hysteresis(&mut self, report: &mut Report) {
        let kernels = report.kernels.iter_mut().map(|kernel| &mut kernel.ms);
        let calls = report.calls.iter_mut().map(|call| &mut call.ms);
        let mut times: Vec<&mut f64> = [&mut report.time_ms.exe].into_iter().chain(kernels).chain(calls).collect();
        if times.len() == self.reported.len() {
            for (ms, before) in times.iter_mut().zip(&self.reported) {
                if (**ms - before).abs() < HYSTERESIS * before {
                    **ms = *before;
                }
            }
        }
        self.reported = times.into_iter().map(|ms| *ms).collect();
    }
}
