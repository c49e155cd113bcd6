//! What runs have made of their `expect` lines. It is the same for an ordinary, a checked and a counted run.

use std::sync::Arc;

use cgis_ide::{Baseline, Diagnostic, File};
use cgis_run::Report;

use super::{Job, Results};
use crate::data_files::DataFiles;
use crate::view::View;

/// The last time that one run has checked its lines.
pub(super) struct Judged {
    pub(super) baseline: Baseline,
    /// The diagnostics of the lines that did not hold.
    pub(super) unmet: Vec<Diagnostic>,
    data: DataFiles,
    report: Arc<Report>,
}

impl Results {
    /// Keeps the verdicts of a run that has ended, in the place of its earlier ones.
    pub(super) fn keep_verdicts(&mut self, job: &Job, report: &Arc<Report>, unmet: Vec<Diagnostic>) {
        let (baseline, data) = (job.baseline.clone(), job.data.clone());
        self.judged.retain(|old| !old.baseline.is_of(baseline.file(), baseline.run()));
        if !report.verdicts.is_empty() || !unmet.is_empty() {
            self.judged.push(Arc::new(Judged { baseline, unmet, data, report: report.clone() }));
        }
    }

    /// The last report with verdicts of each of a program's runs, as long as the program is as it was then.
    pub(crate) fn current(&self, view: &View, file: File) -> impl Iterator<Item = &Report> {
        let own = self.judged.iter().filter(move |judged| judged.baseline.file() == file);
        own.filter(|judged| judged.is_untouched(view)).map(|judged| &*judged.report)
    }
}

impl Judged {
    /// Whether the program's text and its data files are as they were.
    pub(super) fn is_untouched(&self, view: &View) -> bool {
        self.baseline.is_untouched(view.analysis.db()) && !self.data.have_changed()
    }
}
