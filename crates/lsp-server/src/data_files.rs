//! The data files that a run reads, as they were when it started.

use std::path::PathBuf;

use cgis_ide::{InputSource, Runnable};

use crate::disk::{Disk, Stamp, stamp};

/// The files of a run's inputs and of its `expect` lines.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct DataFiles(Vec<(PathBuf, Stamp)>);

impl DataFiles {
    /// Those of a run that is about to start. From now on, `disk` reports their changes.
    pub(crate) fn of(Runnable { run, .. }: &Runnable, disk: &Disk) -> Self {
        let inputs = run.inputs.iter().chain(run.expectations.iter().map(|expectation| &expectation.expected));
        let paths = inputs.filter_map(|input| match &input.source {
            InputSource::File(path) => Some(path),
            InputSource::Formula(_) | InputSource::Kernel(_) => None,
        });
        Self(paths.map(|path| (path.clone(), disk.follow_data(path))).collect())
    }

    /// Whether one of them is no longer as it was.
    pub(crate) fn have_changed(&self) -> bool {
        self.0.iter().any(|(path, old)| stamp(path) != *old)
    }
}
