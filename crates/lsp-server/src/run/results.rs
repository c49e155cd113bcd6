//! What runs have left behind: times, data, faults and counts.

mod judged;
mod played;
mod printed;
mod probed;
mod tuned;
mod words;

use std::sync::Arc;

use cgis_driver::diagnostic;
use cgis_ide::{
    Baseline, Code, Database, Diagnostic, File, FileRange, Label, Profile, Span, Standing, TextRange, TimedCall,
};
use cgis_protocol::Assignments;
use cgis_run::{CallReport, Kept, KernelReport, Report, RunOptions, Tuning};
use parking_lot::Mutex;
use rustc_hash::FxHashMap;

use self::judged::Judged;
use self::printed::Printed;
use self::probed::Probed;
use super::Job;
use super::play::ShownStep;
use crate::data_files::DataFiles;
use crate::view::View;

/// The most bytes of data that all documents' runs keep together. One run keeps less.
const MAX_KEPT_BYTES: usize = 768 << 20;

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
    judged: Vec<Arc<Judged>>,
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
    pub(crate) kept: Kept,
    /// Its step, if it is a summary of a play.
    pub(crate) played: Option<ShownStep>,
}

/// A run that ended well, if not with the expected results.
pub(crate) struct Measured {
    pub(crate) report: Arc<Report>,
    /// The times that the same run had before.
    earlier: Option<Earlier>,
    options: RunOptions,
    baseline: Baseline,
    data: DataFiles,
    /// The last comparison with the text, and the revision that it holds for.
    compared: Mutex<Option<(u64, Standing)>>,
}

/// The run before, as far as a later one compares itself with it.
struct Earlier {
    report: Arc<Report>,
    /// By the place of a call in the later run, that of the same call in this one.
    places: FxHashMap<Span, Span>,
}

impl Results {
    /// Keeps the outcome of a job, and returns its times if they are fit to stand in the text.
    pub(super) fn record(
        &mut self,
        db: &Database,
        job: &Job,
        report: &Arc<Report>,
        kept: Kept,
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
        self.keep(LastRun { id: self.count, set: job.set.clone(), measured: measured.clone(), kept, played: None });
        job.set.is_empty().then(|| {
            self.times.retain(|old| !same_run(old));
            self.times.push(measured.clone());
            measured.clone()
        })
    }

    /// The earlier run that a job's times can be compared with: one of the same name, and with the same `set`.
    fn predecessor(&self, job: &Job) -> Option<&Measured> {
        let (file, run) = (job.baseline.file(), job.baseline.run());
        if job.set.is_empty() {
            return self.of_run(file, run);
        }
        let last = self.last_run(file).filter(|last| last.set == job.set && last.measured.baseline.is_of(file, run));
        last.map(|last| &*last.measured)
    }

    /// Makes a run its program's last, and sheds the data of the oldest others until all fits.
    fn keep(&mut self, last: LastRun) {
        self.last_runs.retain(|old| old.measured.file() != last.measured.file());
        let mut bytes = last.kept.bytes();
        for old in self.last_runs.iter_mut().rev() {
            bytes += old.kept.bytes();
            if bytes > MAX_KEPT_BYTES {
                Arc::make_mut(old).kept.shed();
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
        let unmet = self.judged.iter().map(|run| (&run.baseline, &run.unmet));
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
        self.judged.retain(|run| run.baseline.file() != file);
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
            let all = measured.standing(view);
            all.calls.into_iter().map(|call| call.stale).chain([all.stale])
        });
        let marks = marks.chain(self.judged.iter().map(|run| !run.is_untouched(view)));
        let marks = marks.chain(self.probed.iter().map(|run| !run.baseline.is_untouched(view.analysis.db())));
        let marks = marks.chain(self.printed.iter().map(|run| !run.baseline.is_untouched(view.analysis.db())));
        marks.enumerate().filter_map(|(number, stale)| stale.then_some(number)).collect()
    }
}

impl Measured {
    fn new(job: &Job, report: Arc<Report>, earlier: Option<&Self>) -> Self {
        let baseline = if report.profile() == Profile::Cpu { &job.cpu_baseline } else { &job.baseline };
        let earlier = earlier.map(|old| Earlier { report: old.report.clone(), places: baseline.kin(&old.baseline) });
        let (options, baseline, data) = (job.options.clone(), baseline.clone(), job.data.clone());
        Self { report, earlier, options, baseline, data, compared: Mutex::default() }
    }

    /// The program's own file.
    pub(crate) fn file(&self) -> File {
        self.baseline.file()
    }

    /// What one call of steps cost, if it was reached.
    fn steps(&self, call: &TimedCall) -> Option<&CallReport> {
        self.report.calls.iter().find(|steps| steps.span == call.span)
    }

    /// What one call of a kernel cost.
    pub(crate) fn kernel(&self, call: &TimedCall) -> Option<&KernelReport> {
        self.report.kernels.iter().find(|kernel| kernel.span == call.span)
    }

    /// What a kernel's call cost in the run before, if it was reached.
    pub(crate) fn previous(&self, kernel: &KernelReport) -> Option<&KernelReport> {
        let Earlier { report, places } = self.earlier.as_ref()?;
        report.kernels.iter().find(|old| Some(&old.span) == places.get(&kernel.span) && old.launches > 0)
    }

    /// By what part its time has grown since then, if that is more than noise.
    pub(crate) fn change(&self, kernel: &KernelReport) -> Option<f64> {
        self.report.change(kernel, (&self.earlier.as_ref()?.report, self.previous(kernel)?))
    }

    /// Where the calls are now, and which times still hold. None does once the device, the fusion or a data file
    /// changes.
    pub(crate) fn standing(&self, view: &View) -> Standing {
        let mut standing = self.compare_with_text(view);
        let (now, then) = (&view.settings, &self.options);
        if now.backend != then.backend || now.device != then.device || now.fuse != then.fuse || self.data.have_changed()
        {
            standing.stale = true;
            standing.calls.iter_mut().for_each(|call| call.stale = true);
        }
        standing
    }

    fn compare_with_text(&self, view: &View) -> Standing {
        if let Some((_, standing)) = self.compared.lock().as_ref().filter(|(revision, _)| *revision == view.revision) {
            return standing.clone();
        }
        let standing = view.analysis.standing(&self.baseline);
        *self.compared.lock() = Some((view.revision, standing.clone()));
        standing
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
