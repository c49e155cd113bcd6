//! What tuning has left behind. It is offered as long as the program is as it was.

use std::sync::Arc;

use cgis_ide::File;
use cgis_run::Tuning;

use super::{Job, Results};
use crate::view::View;

impl Results {
    /// Keeps a tuning, in the place of the program's last.
    pub(in crate::run) fn keep_tuning(&mut self, job: &Job, tuning: Tuning) {
        self.tuned.retain(|old| old.0.file() != job.baseline.file());
        self.tuned.push(Arc::new((job.baseline.clone(), tuning)));
    }

    /// A program's last tuning, if it still holds.
    pub(in crate::run) fn tuning(&self, view: &View, file: File) -> Option<&Tuning> {
        let (baseline, tuning) = &**self.tuned.iter().find(|tuned| tuned.0.file() == file)?;
        baseline.is_untouched(view.analysis.db()).then_some(tuning)
    }
}
