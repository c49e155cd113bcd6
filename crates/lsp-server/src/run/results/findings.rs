//! What runs leave in the text beside their times: the verdicts of `expect` lines, the warnings and counts of checked
//! and counted runs, printed lines, and tuned hints.
//!
//! Each is stored with the `Baseline` of its run, and is shown only as long as the program is as it was then.

use std::collections::BTreeMap;
use std::sync::Arc;

use cgis_driver::printing::PrintedLine;
use cgis_ide::{Baseline, Diagnostic, File, TextSize};
use cgis_run::{LineCounts, Report, Tuning};

use super::{Job, Results};
use crate::disk::DataFiles;
use crate::view::View;

/// The most characters of a line that a hint shows.
const MAX_LABEL_CHARS: usize = 60;

/// The most lines in a hint's tooltip.
const MAX_TOOLTIP_LINES: usize = 20;

/// The last time that one run has checked its `expect` lines, be it an ordinary, a checked or a counted run.
pub(super) struct Verdicts {
    pub(super) baseline: Baseline,
    /// The diagnostics of the lines that did not hold.
    pub(super) unmet: Vec<Diagnostic>,
    data_files: DataFiles,
    report: Arc<Report>,
}

/// A program's last checked run, or its last counted one.
pub(super) struct Probed {
    pub(super) baseline: Baseline,
    pub(super) warnings: Vec<Diagnostic>,
    checked: bool,
    report: Arc<Report>,
}

/// A program's last run, which printed something.
pub(super) struct Printed {
    pub(super) baseline: Baseline,
    report: Arc<Report>,
}

/// What one `print` wrote in the last run.
pub(crate) struct PrintedHint {
    /// The end of the statement.
    pub(crate) end: TextSize,
    pub(crate) label: String,
    pub(crate) tooltip: String,
}

impl Results {
    /// Keeps the verdicts of a run that has ended, in the place of its earlier ones.
    pub(super) fn keep_verdicts(&mut self, job: &Job, report: &Arc<Report>, unmet: Vec<Diagnostic>) {
        let baseline = job.baseline.clone();
        let data_files = job.data_files.clone();
        self.verdicts.retain(|old| !old.baseline.is_of(baseline.file(), baseline.run()));
        if !report.verdicts.is_empty() || !unmet.is_empty() {
            self.verdicts.push(Arc::new(Verdicts { baseline, unmet, data_files, report: report.clone() }));
        }
    }

    /// The last report with verdicts of each of a program's runs, as long as the program is as it was then.
    pub(crate) fn reports_with_verdicts(&self, view: &View, file: File) -> impl Iterator<Item = &Report> {
        let own = self.verdicts.iter().filter(move |verdicts| verdicts.baseline.file() == file);
        own.filter(|verdicts| verdicts.is_untouched(view)).map(|verdicts| &*verdicts.report)
    }

    /// Keeps such a run, in the place of the last of its kind.
    pub(super) fn keep_probed(&mut self, job: &Job, report: &Arc<Report>, warnings: Vec<Diagnostic>) {
        let baseline = job.baseline.clone();
        let checked = job.options.checked;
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

    /// Keeps the lines of a run, in the place of the program's earlier ones.
    pub(super) fn keep_printed(&mut self, job: &Job, report: &Arc<Report>) {
        self.printed.retain(|old| old.baseline.file() != job.baseline.file());
        if !report.printed.is_empty() {
            self.printed.push(Arc::new(Printed { baseline: job.baseline.clone(), report: report.clone() }));
        }
    }

    /// Whether any run has left lines.
    pub(crate) fn has_printed(&self) -> bool {
        !self.printed.is_empty()
    }

    /// A hint for each `print` of a file, from the latest run that reached one and still holds.
    pub(crate) fn printed(&self, view: &View, file: File) -> Vec<PrintedHint> {
        let db = view.analysis.db();
        for run in self.printed.iter().rev().filter(|run| run.baseline.is_untouched(db)) {
            let mut statements: BTreeMap<u32, Vec<&PrintedLine>> = BTreeMap::new();
            for line in &run.report.printed {
                if line.at.file.as_ref().map_or(run.baseline.file() == file, |path| path == file.path(db)) {
                    statements.entry(line.span.end).or_default().push(line);
                }
            }
            if !statements.is_empty() {
                return statements.into_iter().map(|(end, lines)| hint(end, &lines, &run.report)).collect();
            }
        }
        Vec::new()
    }

    /// Keeps a tuning, in the place of the program's last.
    pub(in crate::run) fn keep_tuning(&mut self, job: &Job, tuning: Tuning) {
        self.tuned.retain(|old| old.0.file() != job.baseline.file());
        self.tuned.push(Arc::new((job.baseline.clone(), tuning)));
    }

    /// A program's last tuning, if it still holds.
    pub(in crate::run) fn tuning(&self, view: &View, file: File) -> Option<&Tuning> {
        let (baseline, tuning) = &**self.tuned.iter().find(|tuned| tuned.0.file() == file)?;
        if baseline.is_untouched(view.analysis.db()) { Some(tuning) } else { None }
    }
}

impl Verdicts {
    /// Whether the program's text and its data files are as they were.
    pub(super) fn is_untouched(&self, view: &View) -> bool {
        self.baseline.is_untouched(view.analysis.db()) && !self.data_files.have_changed()
    }
}

/// The first of a statement's `lines`, and how many follow.
fn hint(end: u32, lines: &[&PrintedLine], report: &Report) -> PrintedHint {
    let left_out = report.lines_left_out();
    let first = lines[0].text.replace(char::is_control, " ");
    let mut label: String = first.chars().take(MAX_LABEL_CHARS).collect();
    if label.len() < first.len() {
        label += "…";
    }
    if lines.len() > 1 {
        label += &format!(" (and {}{} more)", if left_out.is_some() { "at least " } else { "" }, lines.len() - 1);
    }
    let mut tooltip: Vec<String> = lines.iter().take(MAX_TOOLTIP_LINES).map(ToString::to_string).collect();
    if lines.len() > MAX_TOOLTIP_LINES {
        tooltip.push("The editor's output has the rest.".into());
    }
    PrintedHint { end: end.into(), label, tooltip: tooltip.join("\n") }
}
