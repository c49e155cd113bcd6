//! Questions about one step of a run, which need no debugger session: one element's values, or one value everywhere.
//!
//! An ordinary run goes at full speed up to that step. It ends once the step has given the answer.

use std::sync::Arc;

use cgis_driver::Driver;
use cgis_driver::wording::counted;
use cgis_exec::{Error, ErrorKind, Result};
use cgis_ir::KernelId;
use cgis_run::{Executor, Progress, Repeat, Report, RunOptions, Runnable, Runner, StepReplay};
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};

use crate::capture::{self, Capture, Subject};
use crate::trace::{Element, Trace, Tracer};

/// A question, and the step that it is about.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Inquiry {
    pub question: Question,
    /// From 1; without it, the last. A run from a [`RunOptions::replay`] has only one step, which is then meant.
    pub step: Option<u64>,
}

/// What is to be found out.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Question {
    Trace(Element),
    Capture(Subject),
}

/// What a step has shown.
#[derive(Debug, Serialize, Deserialize)]
pub struct Answer {
    pub step: u64,
    pub finding: Finding,
}

/// What there is to say to a [`Question`].
#[derive(Debug, Serialize, Deserialize)]
pub enum Finding {
    Trace(Trace),
    Capture(Capture),
    /// Why the question does not fit the run.
    Refusal(String),
}

/// Lets some steps pass, and then has the next one answer.
struct Inquirer {
    steps_before: u64,
    question: Question,
    outcome: Arc<Mutex<Outcome>>,
}

#[derive(Default)]
struct Outcome {
    finding: Option<Finding>,
    /// Whether the step has ended well.
    is_whole: bool,
}

impl Inquiry {
    /// Runs a program as far as needed. The report has an error if there is no answer, and beside a trace that a
    /// failed assertion has cut short.
    pub fn run(
        self,
        runner: &mut Runner,
        runnable: &Runnable,
        options: &RunOptions,
        tell: impl Fn(Progress),
    ) -> (Report, Option<Answer>) {
        // A run that hands on its results keeps no frames, for which it would do all steps a second time.
        let options =
            RunOptions { repeat: Repeat::Once, fuse: false, explain: false, results: true, ..options.clone() };
        let step = match options.replay.as_ref().map(StepReplay::step).or(self.step) {
            Some(step) => step,
            None if runnable.run.until.is_none() => runnable.run.steps.unwrap_or(1).into(),
            None => match runner.run(runnable, &options, &tell) {
                report if report.completed() => report.steps.into(),
                report => return (report, None),
            },
        };
        let steps_before = if options.replay.is_some() { 0 } else { step.saturating_sub(1) };
        let outcome = Arc::<Mutex<Outcome>>::default();
        runner.set_executor(Some(Box::new(Inquirer {
            steps_before,
            question: self.question,
            outcome: outcome.clone(),
        })));
        let mut report = runner.run(runnable, &options, &tell);
        // A run that fails before it starts has not taken it.
        runner.set_executor(None);
        report.results.clear();

        let Outcome { mut finding, is_whole } = std::mem::take(&mut *outcome.lock());
        if is_whole {
            report.diagnostics.clear();
        } else if report.completed() {
            let steps = counted(report.steps as usize, "step");
            finding = Some(Finding::Refusal(format!("there is no step {step}, since the run ends after {steps}")));
        }
        (report, finding.map(|finding| Answer { step, finding }))
    }
}

impl Executor for Inquirer {
    fn execute(&mut self, driver: &mut Driver) -> Result<()> {
        if self.steps_before > 0 {
            self.steps_before -= 1;
            return driver.execute();
        }
        let finding = match &self.question {
            Question::Capture(subject) => capture::take(driver, subject)?,
            Question::Trace(element) => {
                let mut tracer = Tracer::new(driver, element);
                if let Err(error) = tracer.follow_step(driver) {
                    if let (ErrorKind::Assert, trace @ Finding::Trace(_)) = (error.kind, tracer.finish()) {
                        self.outcome.lock().finding = Some(trace);
                    }
                    return Err(error);
                }
                tracer.finish()
            }
        };
        *self.outcome.lock() = Outcome { finding: Some(finding), is_whole: true };
        Err(Error::new(ErrorKind::Cancelled, "the run has given its answer"))
    }
}

/// Executes CONTROL once, and calls `before` ahead of each launch that has positions, with their extents.
pub(crate) fn step_through_launches(
    driver: &mut Driver,
    mut before: impl FnMut(&mut Driver, KernelId, Vec<u32>) -> Result<()>,
) -> Result<()> {
    let mut cursor = driver.begin()?;
    while cursor.step().is_some() {
        let Some(kernel) = cursor.take_launch() else {
            driver.advance(&mut cursor)?;
            continue;
        };
        if driver.program().kernels[kernel].work.launch().is_some_and(|launch| launch.domain.dimensions() > 0) {
            let extents = driver.extents(kernel)?;
            if !extents.contains(&0) {
                before(driver, kernel, extents)?;
            }
        }
        driver.launch(kernel)?;
    }
    driver.finish().map(drop)
}

/// The extents of what the program shows.
pub(crate) fn picture_shape(driver: &Driver) -> Option<Vec<u32>> {
    driver.program().show.as_ref().map(|show| driver.shape(&show.stream))
}

/// Extents as in `640 × 480`.
pub fn spell_shape(extents: &[u32]) -> String {
    extents.iter().map(u32::to_string).collect::<Vec<_>>().join(" × ")
}
