//! What a play leaves behind, again and again while it goes on.

use std::sync::Arc;

use cgis_driver::diagnostic::Diagnostic;
use cgis_ide::{Database, File};
use cgis_protocol::Assignments;
use cgis_run::{Kept, Report};

use super::{Job, LastRun, Measured, Results, locate};
use crate::run::play::ShownStep;

impl Results {
    /// Keeps a summary as the program's last run, and says whether the text would show anything else for it.
    pub(in crate::run) fn keep_play(&mut self, job: &Job, set: Assignments, report: Arc<Report>, kept: Kept) -> bool {
        let measured = Arc::new(Measured::new(job, report.clone(), None));
        let old = self.times.extract_if(.., |old| old.baseline.is_of(measured.file(), job.baseline.run())).last();
        let is_news = old.is_none_or(|old| {
            let is_same_text = old.baseline.has_texts_of(&job.baseline);
            !is_same_text || figures(&old.report) != figures(&report) || old.report.printed != report.printed
        });
        self.keep_printed(job, &report);
        self.times.push(measured.clone());
        self.count += 1;
        let played = Some(ShownStep { run: report.run.clone(), set: set.clone(), moment: None });
        self.keep(LastRun { id: self.count, set, measured, kept, played });
        is_news
    }

    /// Keeps the means to do the step of those results again, for when the play has ended.
    pub(in crate::run) fn note_shown_step(&mut self, program: File, step: ShownStep) {
        let is_of_step = |last: &&mut Arc<LastRun>| {
            let number = step.moment.as_ref().map(|moment| moment.step());
            last.measured.file() == program
                && last.played.is_some()
                && number == Some(last.measured.report.steps.into())
        };
        if let Some(last) = self.last_runs.iter_mut().find(is_of_step) {
            Arc::make_mut(last).played = Some(step);
        }
    }

    /// Puts a play's diagnostics in the place of the program's earlier ones. Those of an older text have no place.
    pub(in crate::run) fn keep_faults_of_play(&mut self, db: &Database, job: &Job, faults: &[Diagnostic]) {
        let is_current = |fault: &&Diagnostic| {
            let place = &fault.primary.place;
            let file = job.baseline.files().find(|file| file.path(db) == place.file);
            file.is_none_or(|file| place.text.as_ref().is_none_or(|text| **text == **file.text(db)))
        };
        let located = faults.iter().filter(is_current).map(|fault| locate(db, job, fault)).collect();
        self.clear_faults(job.head.file);
        self.faults.push(Arc::new((job.baseline.clone(), located)));
    }
}

/// All the times of a report, and its launches.
fn figures(report: &Report) -> Vec<f64> {
    let kernels = report.kernels.iter().flat_map(|kernel| [kernel.ms, kernel.launches as f64]);
    kernels.chain(report.calls.iter().map(|call| call.ms)).chain([report.time_ms.exe]).collect()
}
