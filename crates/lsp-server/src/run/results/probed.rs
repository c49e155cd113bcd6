//! What checked and counted runs have left behind. It is shown as long as the program is as it was.

use std::sync::Arc;

use cgis_ide::{Baseline, Diagnostic, File};
use cgis_run::{LineCounts, Report};

use super::{Job, Results};
use crate::view::View;

/// A program's last checked run, or its last counted one.
pub(super) struct Probed {
    pub(super) baseline: Baseline,
    pub(super) warnings: Vec<Diagnostic>,
    checked: bool,
    report: Arc<Report>,
}

impl Results {
    /// Keeps such a run, in the place of the last of its kind.
    pub(super) fn keep_probed(&mut self, job: &Job, report: &Arc<Report>, warnings: Vec<Diagnostic>) {
        let (baseline, checked) = (job.baseline.clone(), job.options.checked);
        let is_replaced = |old: &Probed| if old.checked { checked } else { job.options.lines };
        self.probed.retain(|old| old.baseline.file() != baseline.file() || !is_replaced(old));
        self.probed.push(Arc::new(Probed { baseline, warnings, checked, report: report.clone() }));
    }

    /// The counts of a file's lines, from the latest run that has some and still holds.
    pub(crate) fn counts(&self, view: &View, file: File) -> &[LineCounts] {
        let db = view.analysis.db();
        let current = self.probed.iter().rev().filter(|run| run.baseline.is_untouched(db));
        let mut files = current.flat_map(|run| run.report.lines.iter().flatten());
        files.find(|counts| counts.path == *file.path(db)).map_or(&[], |counts| &counts.lines)
    }
}
