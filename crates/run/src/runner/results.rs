//! Reads back what the caller asked for, and no more, and turns it into a report and files.

use std::sync::Arc;
use std::time::Instant;

use cgis_data as data;
use cgis_data::picture;
use cgis_driver::Driver;
use cgis_driver::array::Array;
use cgis_driver::diagnostic::{Diagnostic, Fallible, Place};
use cgis_driver::target;
use cgis_driver::wording::counted;
use cgis_exec::{Clock, Result};
use cgis_hir::{Code, LineIndex, Runnable};
use cgis_ir::{Constant, Program, Target};
use cgis_opt::Plan;

use super::expect::Wanted;
use super::job::{Job, ROBUST_COUNT};
use super::pass::Pass;
use super::recorder::Recorder;
use super::saves::Save;
use super::{expect, faults, ms_since};
use crate::kept::Kept;
use crate::lines;
use crate::options::RunOptions;
use crate::report::{KernelReport, Preview, Report, Verdict};

/// How many elements a preview has.
const PREVIEW_ELEMENTS: usize = 16;

/// All that a finished run took from the device.
pub(super) struct Outcome {
    pub(super) plan: Arc<Plan>,
    /// The first pass, and any more whose times do not count.
    warm_ups: Vec<Pass>,
    repeats: Vec<Pass>,
    /// Whether the times are those of kernels with loop guards.
    guarded: bool,
    /// Each output. Unless they are to be saved, a stream's bytes are only its first, if any.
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
                Target::Stream(view) if options.outputs.is_some() => (driver.shape(view), driver.read(view)?),
                Target::Stream(view) if options.preview => {
                    (driver.shape(view), driver.read_start(view, PREVIEW_ELEMENTS)?)
                }
                Target::Stream(_) | Target::Size(_) => continue,
            };
            outputs.push((target, Array { shape, bytes }));
        }
        let picture = if options.show.is_some() && recorder.is_none() { driver.picture()? } else { None };
        let saves = job.saves.iter().map(|save| Ok((save.clone(), driver.read_array(&save.target)?)));
        let saves = saves.collect::<Result<_>>()?;
        let verdicts = expect::judge(job, driver, &warm_ups[0].expected)?;
        let read_ms = ms_since(start) + recorder.as_ref().map_or(0.0, |recorder| recorder.spent.as_secs_f64() * 1e3);
        Ok(Self {
            plan: driver.plan().clone(),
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
        self.report_times(program, report);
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
        let warnings = faults::warnings(program, findings);
        (report.checked, report.faults) = (options.checked, warnings.len());
        report.diagnostics.extend(warnings);
        report.lines = options.lines.then(|| lines::gather(program, findings));
        let saved = self.save(program, options);
        report.time_ms.data += self.read_ms + ms_since(start);
        for (verdict, fault) in self.verdicts {
            report.verdicts.push(verdict);
            report.diagnostics.extend(fault);
        }
        report.kept = self.kept;
        saved
    }

    fn report_times(&self, program: &Program, report: &mut Report) {
        let passes = if self.repeats.is_empty() { &self.warm_ups[..1] } else { &self.repeats[..] };
        let last = &passes[passes.len() - 1];
        let median = |time: &dyn Fn(&Pass) -> f64| median(passes.iter().map(time).collect());
        (report.steps, report.repeats, report.guarded) = (last.steps, self.repeats.len() as u32, self.guarded);
        report.time_ms.compile = self.warm_ups.iter().chain(&self.repeats).map(|pass| pass.timings.compile_ms).sum();
        report.time_ms.data += self.warm_ups[0].load_ms;
        report.time_ms.exe = median(&|pass| pass.timings.exe_ms);
        let lines: Vec<_> = program.sources.files.values().iter().map(|file| LineIndex::new(&file.text)).collect();
        let kernels = program.kernels.iter().filter(|(_, kernel)| kernel.reported).map(|(id, kernel)| {
            let time = |pass: &Pass| pass.timings.kernels[id.index()];
            let first = time(&self.warm_ups[0]);
            let wall = passes.iter().any(|pass| time(pass).clock == Clock::Wall);
            let at = lines[kernel.span.file.index()].line_col(kernel.span.start.into(), cgis_hir::Encoding::Utf8);
            KernelReport {
                id,
                span: kernel.span,
                name: kernel.name.to_string(),
                line: at.line + 1,
                launches: time(last).launches,
                ms: median(&|pass| time(pass).ms),
                spread_ms: spread(passes.iter().map(|pass| time(pass).ms).collect()),
                clock: if wall { Clock::Wall } else { Clock::Gpu },
                bytes: time(last).bytes,
                operations: first.operations.map(|count| count as f64 / first.launches.max(1) as f64),
                remarks: Vec::new(),
            }
        });
        report.kernels = kernels.collect();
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

/// The middle of some values, or the mean of the middle two.
fn median(mut values: Vec<f64>) -> f64 {
    values.sort_by(f64::total_cmp);
    values[(values.len() - 1) / 2].midpoint(values[values.len() / 2])
}

/// The range of the middle half of some values, or of all three.
fn spread(mut values: Vec<f64>) -> Option<f64> {
    values.sort_by(f64::total_cmp);
    let quarter = (values.len() - 1) / 4;
    (values.len() >= ROBUST_COUNT as usize).then(|| values[values.len() - 1 - quarter] - values[quarter])
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_median_ignores_an_outlier() {
        assert_eq!(super::median(vec![90.0, 1.0, 2.0]), 2.0);
        assert_eq!(super::median(vec![90.0, 1.0, 2.0, 3.0]), 2.5);
        assert_eq!(super::median(vec![4.0]), 4.0);
    }

    #[test]
    fn so_does_a_spread() {
        assert_eq!(super::spread(vec![90.0, 1.0, 2.0, 3.0, 5.0]), Some(3.0));
        assert_eq!(super::spread(vec![1.0, 2.0]), None);
    }
}
