//! What runs have left behind: times, data, faults and counts.

mod findings;
mod measured;

use std::sync::Arc;

use cgis_driver::diagnostic;
use cgis_ide::{Baseline, Code, Database, Diagnostic, File, FileRange, Label, TextRange};
use cgis_protocol::Assignments;
use cgis_run::{Report, RunData, Tuning};

use self::findings::{Printed, Probed, Verdicts};
use self::measured::Measured;
use super::Job;
use super::play::ShownStep;
use crate::view::View;

/// The most bytes of data that all documents' runs keep together. One run keeps less.
const MAX_DATA_BYTES: usize = 768 << 20;

/// The results of runs, oldest first. Cheap to clone.
#[derive(Clone, Default)]
pub(crate) struct Results {
    /// The last success of each run.
    times: Vec<Arc<Measured>>,
    /// The diagnostics of each program's last run, but for those of `expect` lines.
    faults: Vec<Arc<(Baseline, Vec<Diagnostic>)>>,
    /// The last success of each program, even if a slider started it.
    last_runs: Vec<Arc<LastRun>>,
    probed: Vec<Arc<Probed>>,
    verdicts: Vec<Arc<Verdicts>>,
    /// What each program's last run printed, whether or not it ended well.
    printed: Vec<Arc<Printed>>,
    /// Each program's last tuning.
    tuned: Vec<Arc<(Baseline, Tuning)>>,
    /// How many runs have ended well.
    count: u64,
}

/// A run with its data.
#[derive(Clone)]
pub(crate) struct LastRun {
    pub(crate) id: u64,
    pub(crate) set: Assignments,
    pub(crate) measured: Arc<Measured>,
    pub(crate) data: RunData,
    /// Its step, if it is a summary of a play.
    pub(crate) played: Option<ShownStep>,
}

impl Results {
    /// Keeps the outcome of a job, and returns its times if they are fit to stand in the text.
    pub(super) fn record(
        &mut self,
        db: &Database,
        job: &Job,
        report: &Arc<Report>,
        data: RunData,
    ) -> Option<Arc<Measured>> {
        self.keep_printed(job, report);
        let located = report.diagnostics.iter().map(|fault| locate(db, job, fault));
        let (unmet, faults) = located.partition(|fault| fault.code == Code::Expect);
        if report.completed() && job.set.is_empty() {
            self.keep_verdicts(job, report, unmet);
        }
        if job.options.is_probed() && report.completed() {
            self.keep_probed(job, report, faults);
            return None;
        }
        self.faults.push(Arc::new((job.baseline.clone(), faults)));
        if !report.completed() {
            return None;
        }
        // A fused kernel has the place of its first call, but does the work of several. A play's times are of one step.
        let earlier =
            self.predecessor(job).filter(|old| old.options.fuse == job.options.fuse && !old.report.is_of_play);
        let measured = Arc::new(Measured::new(job, report.clone(), earlier));
        let same_run = |old: &Arc<Measured>| old.baseline.is_of(measured.file(), measured.baseline.run());
        self.count += 1;
        self.keep(LastRun { id: self.count, set: job.set.clone(), measured: measured.clone(), data, played: None });
        job.set.is_empty().then(|| {
            self.times.retain(|old| !same_run(old));
            self.times.push(measured.clone());
            measured.clone()
        })
    }

    /// Keeps a summary as the program's last run, and says whether the text would show anything else for it.
    pub(super) fn keep_play(&mut self, job: &Job, set: Assignments, report: Arc<Report>, data: RunData) -> bool {
        let measured = Arc::new(Measured::new(job, report.clone(), None));
        let old = self.times.extract_if(.., |old| old.baseline.is_of(measured.file(), job.baseline.run())).last();
        let is_news = old.is_none_or(|old| {
            let is_same_text = old.baseline.has_texts_of(&job.baseline);
            !is_same_text || figures(&old.report) != figures(&report) || old.report.printed != report.printed
        });
        self.keep_printed(job, &report);
        self.times.push(measured.clone());
        self.count += 1;
        let played = Some(ShownStep { run: report.run.clone(), set: set.clone(), replay: None });
        self.keep(LastRun { id: self.count, set, measured, data, played });
        is_news
    }

    /// Keeps the means to do the step of those results again, for when the play has ended.
    pub(super) fn note_shown_step(&mut self, program: File, step: ShownStep) {
        let is_of_step = |last: &&mut Arc<LastRun>| {
            let number = step.replay.as_ref().map(|replay| replay.step());
            last.measured.file() == program
                && last.played.is_some()
                && number == Some(last.measured.report.steps.into())
        };
        if let Some(last) = self.last_runs.iter_mut().find(is_of_step) {
            Arc::make_mut(last).played = Some(step);
        }
    }

    /// Puts a play's diagnostics in the place of the program's earlier ones. Those of an older text have no place.
    pub(super) fn keep_faults_of_play(&mut self, db: &Database, job: &Job, faults: &[diagnostic::Diagnostic]) {
        let is_current = |fault: &&diagnostic::Diagnostic| {
            let place = &fault.primary.place;
            let file = job.baseline.files().find(|file| file.path(db) == place.file);
            file.is_none_or(|file| place.text.as_ref().is_none_or(|text| **text == **file.text(db)))
        };
        let located = faults.iter().filter(is_current).map(|fault| locate(db, job, fault)).collect();
        self.clear_faults(job.head.file);
        self.faults.push(Arc::new((job.baseline.clone(), located)));
    }

    /// The earlier run that a job's times can be compared with: one of the same name, and with the same `set`.
    fn predecessor(&self, job: &Job) -> Option<&Measured> {
        let file = job.baseline.file();
        let run = job.baseline.run();
        if job.set.is_empty() {
            return self.of_run(file, run);
        }
        let last = self.last_run(file).filter(|last| last.set == job.set && last.measured.baseline.is_of(file, run));
        last.map(|last| &*last.measured)
    }

    /// Makes a run its program's last, and sheds the data of the oldest others until all fits.
    fn keep(&mut self, last: LastRun) {
        self.last_runs.retain(|old| old.measured.file() != last.measured.file());
        let mut bytes = last.data.bytes();
        for old in self.last_runs.iter_mut().rev() {
            bytes += old.data.bytes();
            if bytes > MAX_DATA_BYTES {
                Arc::make_mut(old).data.drop_elements();
            }
        }
        self.last_runs.push(Arc::new(last));
    }

    /// A program's last run that ended well.
    pub(crate) fn last_run(&self, file: File) -> Option<&Arc<LastRun>> {
        self.last_runs.iter().find(|last| last.measured.file() == file)
    }

    /// The faults of the programs that have a file open, and are still as they were run.
    pub(crate) fn faults(&self, view: &View) -> impl Iterator<Item = &Diagnostic> {
        let is_open = |run: &Baseline| run.files().any(|file| view.documents.of_file(file).is_some());
        let unmet = self.verdicts.iter().map(|run| (&run.baseline, &run.unmet));
        let probed = self.probed.iter().map(|run| (&run.baseline, &run.warnings));
        let all = self.faults.iter().map(|faults| (&faults.0, &faults.1)).chain(unmet).chain(probed);
        all.filter(move |(run, _)| is_open(run) && run.is_untouched(view.analysis.db())).flat_map(|(_, faults)| faults)
    }

    /// Drops the faults of the programs that have been edited.
    pub(crate) fn retain_faults(&mut self, db: &Database) {
        self.faults.retain(|faults| faults.0.is_untouched(db));
    }

    /// Drops a program's faults.
    pub(super) fn clear_faults(&mut self, file: File) {
        self.faults.retain(|faults| faults.0.file() != file);
    }

    /// Drops all of a program's results.
    pub(crate) fn forget(&mut self, file: File) {
        self.clear_faults(file);
        self.printed.retain(|run| run.baseline.file() != file);
        self.probed.retain(|run| run.baseline.file() != file);
        self.verdicts.retain(|run| run.baseline.file() != file);
        self.tuned.retain(|tuned| tuned.0.file() != file);
        self.last_runs.retain(|last| last.measured.file() != file);
        self.times.retain(|measured| measured.baseline.file() != file);
    }

    /// The times of a program's latest run.
    pub(crate) fn latest(&self, file: File) -> Option<&Measured> {
        self.times.iter().rfind(|measured| measured.baseline.file() == file).map(Arc::as_ref)
    }

    /// The times of one run.
    pub(crate) fn of_run(&self, file: File, run: Option<&str>) -> Option<&Measured> {
        self.times.iter().find(|measured| measured.baseline.is_of(file, run)).map(Arc::as_ref)
    }

    /// Whether any run has left times, counts or printed lines.
    pub(super) fn has_figures(&self) -> bool {
        !self.times.is_empty() || !self.probed.is_empty() || self.has_printed()
    }

    /// The numbers of the times that are stale, counting through all calls, totals, verdicts, counts and printed lines.
    pub(super) fn stale_marks(&self, view: &View) -> Vec<usize> {
        let marks = self.times.iter().flat_map(|measured| {
            let all = measured.staleness(view);
            all.calls.into_iter().map(|call| call.stale).chain([all.stale])
        });
        let marks = marks.chain(self.verdicts.iter().map(|run| !run.is_untouched(view)));
        let marks = marks.chain(self.probed.iter().map(|run| !run.baseline.is_untouched(view.analysis.db())));
        let marks = marks.chain(self.printed.iter().map(|run| !run.baseline.is_untouched(view.analysis.db())));
        marks.enumerate().filter_map(|(number, stale)| stale.then_some(number)).collect()
    }
}

/// A run's diagnostic, placed in the program's files. One that lies in a data file goes to the run's line.
fn locate(db: &Database, job: &Job, fault: &diagnostic::Diagnostic) -> Diagnostic {
    let label = |label: &diagnostic::Label| {
        let file = job.baseline.files().find(|file| file.path(db) == label.place.file)?;
        let range = TextRange::new(label.place.start.offset.into(), label.place.end.offset.into());
        Some(Label { place: FileRange { file, range }, text: label.text.clone() })
    };
    let diagnostic::Place { file, start, .. } = &fault.primary.place;
    let elsewhere = || Label { place: job.head, text: format!("in {}, line {}", file.display(), start.line) };
    Diagnostic {
        code: Code::from_name(&fault.code).unwrap_or(Code::Device),
        severity: fault.severity,
        message: fault.message.clone(),
        primary: label(&fault.primary).unwrap_or_else(elsewhere),
        secondary: fault.secondary.iter().filter_map(label).collect(),
        help: fault.help.clone(),
        fixes: Vec::new(),
        first_fix_is_sure: false,
    }
}

/// All the times of a report, and its launches.
fn figures(report: &Report) -> Vec<f64> {
    let kernels = report.kernels.iter().flat_map(|kernel| [kernel.ms, kernel.launches as f64]);
    kernels.chain(report.calls.iter().map(|call| call.ms)).chain([report.time_ms.exe]).collect()
}
