//! What runs have printed. It is shown as long as the program is as it was.

use std::collections::BTreeMap;
use std::sync::Arc;

use cgis_driver::printing::PrintedLine;
use cgis_ide::{Baseline, File, TextSize};
use cgis_run::Report;

use super::{Job, Results};
use crate::view::View;

/// The most characters of a line that a hint shows.
const MAX_LABEL_CHARS: usize = 60;

/// The most lines in a hint's tooltip.
const MAX_TOOLTIP_LINES: usize = 20;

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
