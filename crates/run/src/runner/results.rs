//! Reads back what the caller asked for, and no more, and turns it into a report and files.

use std::sync::Arc;
use std::time::Instant;

use cgis_driver::Driver;
use cgis_driver::array::Array;
use cgis_driver::diagnostic::{Diagnostic, Place};
use cgis_driver::lines::SourceLines;
use cgis_driver::target;
use cgis_driver::wording::counted;
use cgis_exec::{Result, UsedSchedule};
use cgis_hir::{Code, Runnable};
use cgis_ir::{Constant, Program, Target};
use cgis_opt::Plan;

use super::expect::ExpectLine;
use super::files::Unsaved;
use super::job::Job;
use super::pass::Pass;
use super::recorder::Recorder;
use super::step_io::StepIo;
use super::times::PassTimes;
use super::{expect, faults, ms_since};
use crate::options::RunOptions;
use crate::report::{Preview, Report, Verdict};
use crate::run_data::RunData;
use crate::schedules::{self, ScheduleReport};
use crate::{lines, profile};

/// How many elements a preview has.
const PREVIEW_ELEMENTS: usize = 16;

/// All that a finished run took from the device.
pub(super) struct Outcome {
    /// With the program as it ran.
    runnable: Runnable,
    plan: Arc<Plan>,
    schedules: Vec<UsedSchedule>,
    /// The first pass, and any more whose times do not count.
    warm_ups: Vec<Pass>,
    repeats: Vec<Pass>,
    /// Whether the times are those of kernels with loop guards.
    guarded: bool,
    /// Unless the outputs are to be saved or handed on, a stream's bytes are only its first, if any.
    unsaved: Unsaved,
    /// The steps before this run's.
    resumed_steps: u64,
    recorder: Option<Recorder>,
    verdicts: Vec<(Verdict, Option<Diagnostic>)>,
    read_ms: f64,
    data: RunData,
}

impl Outcome {
    /// Reads the results of the last pass.
    pub(super) fn read(
        job: &Job,
        driver: &mut Driver,
        guarded: bool,
        warm_ups: Vec<Pass>,
        repeats: Vec<Pass>,
        step_io: StepIo,
    ) -> Result<Self> {
        let start = Instant::now();
        let program = &job.runnable.program;
        let options = &job.options;
        let targets = target::outputs(program);
        if job.has_one_pass() {
            let saved = job.files.saves.iter().map(|save| &save.target);
            let needed = targets.iter().chain(saved).chain(job.expect_lines.iter().map(ExpectLine::target));
            let streams = needed.filter_map(|data| if let Target::Stream(view) = data { Some(view) } else { None });
            driver.keep_only(&streams.collect::<Vec<_>>());
        }
        let mut outputs = Vec::new();
        for target in targets {
            let (shape, bytes) = match &target {
                Target::Scalar(view) => (Vec::new(), driver.read(view)?),
                Target::Stream(view) if options.outputs.is_some() || options.results => {
                    (driver.shape(view), driver.read(view)?)
                }
                Target::Stream(view) if options.preview => {
                    (driver.shape(view), driver.read_start(view, PREVIEW_ELEMENTS)?)
                }
                Target::Stream(_) | Target::Size(_) => continue,
            };
            outputs.push((target, Array { shape, bytes }));
        }
        let unsaved = Unsaved::read(driver, &job.files, options, outputs)?;
        let verdicts = expect::judge(job, driver, &warm_ups[0].expected)?;
        let read_ms = ms_since(start) + step_io.spent.as_secs_f64() * 1e3;
        Ok(Self {
            runnable: job.runnable.clone(),
            plan: driver.plan().clone(),
            schedules: driver.schedules(),
            warm_ups,
            repeats,
            guarded,
            unsaved,
            resumed_steps: job.resumed.steps,
            recorder: step_io.recorder,
            verdicts,
            read_ms,
            data: RunData::default(),
        })
    }

    /// Adds the data for an editor.
    pub(super) fn with(self, data: RunData) -> Self {
        let read_ms = self.read_ms + data.readback_ms;
        Self { read_ms, data: RunData { readback_ms: read_ms, ..data }, ..self }
    }

    /// Fills in the report, and writes the files.
    pub(super) fn deliver(mut self, options: &RunOptions, report: &mut Report) {
        // An input without a whole frame has been reported, and leaves nothing to save.
        if self.warm_ups[0].steps == 0 {
            return;
        }
        let start = Instant::now();
        let Runnable { program, run } = &self.runnable;
        self.report_times(report);
        for (target, Array { shape, bytes }) in &self.unsaved.outputs {
            let name = target::name(program, target);
            let ty = target::ty(program, target);
            let codec = target::codec(program, target);
            let mut values = bytes.chunks(codec.bytes()).map(|stored| Constant::new(ty.clone(), codec.decode(stored)));
            if shape.is_empty() {
                report.scalars.extend(values.next().map(|value| (name, value)));
            } else if options.preview {
                report.previews.push(Preview {
                    name,
                    shape: shape.clone(),
                    elements: values.take(PREVIEW_ELEMENTS).collect(),
                });
            }
        }
        if self.warm_ups[0].capped
            && let Some(until) = &run.until
        {
            let message = format!("the run stopped after {}, before this held", counted(report.steps as usize, "step"));
            let warning = Diagnostic::warning(Code::Limit, Place::in_program(program, until.span), message);
            report.diagnostics.push(warning.help("allow more with `//@ steps N` or `--steps N`"));
        }
        let findings = &self.warm_ups[0].findings;
        let warnings = faults::warnings(program, findings, self.warm_ups[0].steps);
        report.checked = options.checked;
        report.faults = warnings.len();
        report.diagnostics.extend(warnings);
        report.lines = options.lines.then(|| lines::gather(program, findings));
        report.diagnostics.extend(schedules::ineffective_hints(program, &self.schedules));
        let written = self.unsaved.write(program, options, self.resumed_steps + u64::from(report.steps));
        let mut unsaved: Vec<_> = written.into_iter().map(|(_, diagnostic)| diagnostic).collect();
        if options.show.is_some() && self.unsaved.picture.is_none() {
            unsaved.extend(finish_film(program, self.recorder.take()));
        }
        if options.results {
            let arrays = self.unsaved.outputs.into_iter().map(|(_, array)| array).chain(self.unsaved.picture);
            report.results = arrays.map(|array| array.bytes).collect();
        }
        report.time_ms.data += self.read_ms + ms_since(start);
        for (verdict, fault) in self.verdicts {
            report.verdicts.push(verdict);
            report.diagnostics.extend(fault);
        }
        report.diagnostics.extend(unsaved);
        report.data = self.data;
        if options.explain {
            profile::add_remarks(&self.runnable, &self.plan, options.fuse, &mut report.kernels);
        }
    }

    fn report_times(&self, report: &mut Report) {
        let passes = if self.repeats.is_empty() { &self.warm_ups[..1] } else { &self.repeats[..] };
        let last = &passes[passes.len() - 1];
        report.steps = last.steps;
        report.repeats = self.repeats.len() as u32;
        report.guarded = self.guarded;
        report.time_ms.compile = self.warm_ups.iter().chain(&self.repeats).map(|pass| pass.timings.compile_ms).sum();
        report.time_ms.data += self.warm_ups[0].load_ms;
        let timed = passes.iter().map(|pass| &pass.timings).collect();
        let times = PassTimes { plan: &self.plan, first: &self.warm_ups[0].timings, timed };
        let lines = SourceLines::new(&self.plan.program);
        report.time_ms.exe = times.exe_ms();
        report.kernels = times.kernels(&ScheduleReport::all(&self.plan, &self.schedules, &lines), &lines);
        report.calls = times.calls(&lines);
    }
}

/// Saves the animation of a run that has no still picture to save. Returns what went wrong.
fn finish_film(program: &Program, recorder: Option<Recorder>) -> Option<Diagnostic> {
    if let Some(finished) = recorder.and_then(Recorder::finish) {
        return finished.err().map(|fault| *fault);
    }
    let message = "the run never reached this `show`, so there is no picture to save";
    Some(Diagnostic::error(Code::BadRun, Place::in_program(program, program.show.as_ref()?.span), message))
}
