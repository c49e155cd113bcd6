//! What kernels compute inside: a trace of one element, and captures of one value at all positions.

mod actions;
pub(crate) mod capture;
mod hints;
pub(crate) mod trace;

use std::sync::Arc;

use cgis_driver::Backend;
use cgis_ide::File;

pub(crate) use self::actions::offered;
use self::capture::Captured;
use self::trace::Tracing;
use crate::disk::DataFiles;
use crate::view::View;

/// The trace and the captures. Cheap to clone.
#[derive(Clone, Default)]
pub(crate) struct Values {
    tracing: Option<Tracing>,
    /// The latest last.
    captures: Vec<Arc<Captured>>,
}

/// What values were computed from.
#[derive(Clone)]
struct Provenance {
    texts: Vec<(File, Arc<str>)>,
    data_files: DataFiles,
    backend: Backend,
    device: Option<String>,
}

impl Provenance {
    /// A program as it is now, without its data files.
    fn of(view: &View, program: File) -> Self {
        let texts = view.analysis.files_of(program).iter().map(|&file| (file, file.text(view.analysis.db()).clone()));
        let backend = view.settings.backend;
        let device = view.settings.device.clone();
        Self { texts: texts.collect(), data_files: DataFiles::default(), backend, device }
    }

    /// Whether all of it is still so.
    fn holds(&self, view: &View) -> bool {
        self.texts.iter().all(|(file, text)| file.text(view.analysis.db()) == text)
            && (self.backend, &self.device) == (view.settings.backend, &view.settings.device)
            && !self.data_files.have_changed()
    }
}
