//! Reads back what the caller asked for, and no more, and turns it into a report and files.

use std::sync::Arc;
use std::time::Instant;

use cgis_data as data;
use cgis_data::picture;
use cgis_driver::Driver;
use cgis_driver::array::Array;
use cgis_driver::diagnostic::{Diagnostic, Fallible, Place};
use cgis_driver::lines::SourceLines;
use cgis_driver::target;
use cgis_driver::wording::counted;
use cgis_exec::{Result, UsedSchedule};
use cgis_hir::{Code, Runnable};
use cgis_ir::{Constant, Program, Target};
use cgis_opt::Plan;

use super::expect::Wanted;
use super::job::Job;
use super::pass::Pass;
use super::recorder::Recorder;
use super::saves::Save;
use super::times::Times;
use super::{expect, faults, ms_since};
use crate::kept::Kept;
use crate::lines;
use crate::options::RunOptions;
use crate::report::{Preview, Report, Verdict};
use crate::schedules::{self, ScheduleReport};

/// How many elements a preview has.
const PREVIEW_ELEMENTS: usize = 16;

/// All that a finished run took from the device.
pub(super) struct Outcome {
    pub(super) plan: Arc<Plan>,
    schedules: Vec<UsedSchedule>,
    /// The first pass, and any more whose times do not count.
    warm_ups: Vec<Pass>,
    repeats: Vec<Pass>,
    /// Whether the times are those of kernels with loop guards.
    guarded: bool,
    /// Each output. Unless they are to be saved or handed on, a stream's bytes are only its first, if any.
    outputs: Vec<(Target, Array)>,
    saves: Vec<(Save, Array)>,
    /// The last picture, or else the animation, if either is to be saved.
    picture: Option<Array>,
    recorder: Option<Recorder>,
    verdicts: Vec<(Verdict, Option<Diagnostic>)>,
    read_ms: f64,
    kept: Kept,
}

impl Outcome {
    /// Reads the results of the last pass.
    pub(super) fn read(
        job: &Job,
        driver: &mut Driver,
        guarded: bool,
        warm_ups: Vec<Pass>,
        repeats: Vec<Pass>,
        recorder: Option<Recorder>,
    ) -> Result<Self> {
        let (start, program, options) = (Instant::now(), &job.runnable.program, &job.options);
        let targets = target::outputs(program);
        if job.has_one_pass() {
            let saved = job.saves.iter().map(|save| &save.target);
            let wanted = targets.iter().chain(saved).chain(job.wanted.iter().map(Wanted::target));
            let streams = wanted.filter_map(|data| if let Target::Stream(view) = data { Some(view) } else { None });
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
        let wants_picture = options.results || options.show.is_some() && recorder.is_none();
        let picture = if wants_picture { driver.picture()? } else { None };
        let saves = job.saves.iter().map(|save| Ok((save.clone(), driver.read_array(&save.target)?)));
        let saves = saves.collect::<Result<_>>()?;
        let verdicts = expect::judge(job, driver, &warm_ups[0].expected)?;
        let read_ms = ms_since(start) + recorder.as_ref().map_or(0.0, |recorder| recorder.spent.as_secs_f64() * 1e3);
        Ok(Self {
            plan: driver.plan().clone(),
            schedules: driver.schedules(),
            warm_ups,
            repeats,
            guarded,
            outputs,
            saves,
            picture,
            recorder,
            verdicts,
            read_ms,
            kept: Kept::default(),
        })
    }

    /// Adds the data for an editor.
    pub(super) fn with(self, kept: Kept) -> Self {
        let read_ms = self.read_ms + kept.readback_ms;
        Self { read_ms, kept: Kept { readback_ms: read_ms, ..kept }, ..self }
    }

    /// Fills in the report, and writes the files.
    pub(super) fn deliver(
        mut self,
        Runnable { program, run }: &Runnable,
        options: &RunOptions,
        report: &mut Report,
    ) -> Fallible<()> {
        let start = Instant::now();
        self.report_times(report);
        for (target, Array { shape, bytes }) in &self.outputs {
            let (name, ty) = (target::name(program, target), target::ty(program, target));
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
        if let Some(until) = run.until.as_ref().filter(|_| self.warm_ups[0].capped) {
            let message = format!("the run stopped after {}, before this held", counted(report.steps as usize, "step"));
            let warning = Diagnostic::warning(Code::Limit, Place::in_program(program, until.span), message);
            report.diagnostics.push(warning.help("allow more with `//@ steps N` or `--steps N`"));
        }
        let findings = &self.warm_ups[0].findings;
        let warnings = faults::warnings(program, findings, self.warm_ups[0].steps);
        (report.checked, report.faults) = (options.checked, warnings.len());
        report.diagnostics.extend(warnings);
        report.lines = options.lines.then(|| lines::gather(program, findings));
        report.diagnostics.extend(schedules::ineffective_hints(program, &self.schedules));
        let saved = self.save(program, options);
        if options.results {
            let arrays = self.outputs.into_iter().map(|(_, array)| array).chain(self.picture);
            report.results = arrays.map(|array| array.bytes).collect();
        }
        report.time_ms.data += self.read_ms + ms_since(start);
        for (verdict, fault) in self.verdicts {
            report.verdicts.push(verdict);
            report.diagnostics.extend(fault);
        }
        report.kept = self.kept;
        saved
    }

    fn report_times(&self, report: &mut Report) {
        let passes = if self.repeats.is_empty() { &self.warm_ups[..1] } else { &self.repeats[..] };
        let last = &passes[passes.len() - 1];
        (report.steps, report.repeats, report.guarded) = (last.steps, self.repeats.len() as u32, self.guarded);
        report.time_ms.compile = self.warm_ups.iter().chain(&self.repeats).map(|pass| pass.timings.compile_ms).sum();
        report.time_ms.data += self.warm_ups[0].load_ms;
        let timed = passes.iter().map(|pass| &pass.timings).collect();
        let times = Times { plan: &self.plan, first: &self.warm_ups[0].timings, timed };
        let lines = SourceLines::new(&self.plan.program);
        report.time_ms.exe = times.exe_ms();
        report.kernels = times.kernels(&ScheduleReport::all(&self.plan, &self.schedules, &lines), &lines);
        report.calls = times.calls(&lines);
    }

    fn save(&mut self, program: &Program, options: &RunOptions) -> Fallible<()> {
        options.outputs.iter().try_for_each(|path| data::write_all(path, program, &self.outputs))?;
        self.saves.iter().try_for_each(|(save, array)| data::write_one(&save.path, program, &save.target, array))?;
        let (Some(path), Some(show)) = (&options.show, &program.show) else { return Ok(()) };
        let still = self.picture.as_ref().map(|array| picture::save(path, program, show, array));
        still.or_else(|| self.recorder.take()?.finish()).unwrap_or_else(|| {
            let message = "the run never reached this `show`, so there is no picture to save";
            Err(Diagnostic::error(Code::BadRun, Place::in_program(program, show.span), message).into())
        })
    }
}
