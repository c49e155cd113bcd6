//! The changing state, and snapshots of it.

use std::panic::AssertUnwindSafe;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use cgis_hir::{Database, File, Loader, Options, TextRange};
use cgis_ir::{Program, Target};

use crate::packing::{Cache, PackingNote};

/// Knows which files belong to the user's project.
pub trait Workspace: Send + Sync {
    /// Its programs and fragments, sorted. This may be slow the first time, so ask only where they are needed.
    fn paths(&self) -> Arc<[PathBuf]>;

    /// Whether the data file at `path` gives a target of a renamed program what it gave that of the old one, or gave
    /// that nothing. Without files, it does.
    fn reads_alike(&self, _path: &Path, _old: (&Program, &Target), _renamed: (&Program, &Target)) -> bool {
        true
    }
}

/// Takes changes. Each cancels the work on all snapshots, and waits until they are dropped.
pub struct AnalysisHost(Analysis);

/// The files at one moment. Call its methods under [`cancellable`].
#[derive(Clone)]
pub struct Analysis {
    pub(crate) db: Database,
    pub(crate) workspace: Arc<dyn Workspace>,
    /// The files that the editor has open, oldest first.
    pub(crate) open: Arc<[File]>,
    pub(crate) packings: Arc<Cache>,
    pub(crate) packing_notes: Arc<[PackingNote]>,
}

/// Runs work on a snapshot. Gives `None` if a change cancels it, or another thread panics in a query that it needs.
pub fn cancellable<T>(work: impl FnOnce() -> T) -> Option<T> {
    salsa::Cancelled::catch(AssertUnwindSafe(work)).ok()
}

impl AnalysisHost {
    /// A host with no file open.
    pub fn new(loader: Arc<dyn Loader>, workspace: Arc<dyn Workspace>) -> Self {
        Self(Analysis {
            db: Database::new(loader),
            workspace,
            open: Arc::default(),
            packings: Arc::default(),
            packing_notes: Arc::default(),
        })
    }

    /// The files as they are now.
    pub fn snapshot(&self) -> Analysis {
        self.0.clone()
    }

    /// The files' paths and texts.
    pub fn db(&self) -> &Database {
        &self.0.db
    }

    /// Says which files the editor has open, oldest first.
    pub fn set_open(&mut self, files: impl IntoIterator<Item = File>) {
        self.0.open = files.into_iter().collect();
    }

    /// Takes the notes of the latest [`Analysis::review_packings`].
    pub fn set_packing_notes(&mut self, notes: Arc<[PackingNote]>) {
        self.0.packing_notes = notes;
    }

    /// Replaces a file's text.
    pub fn set_text(&mut self, file: File, text: &str) {
        self.0.db.set_text(file, text);
    }

    /// Replaces part of a file's text. `range` must lie on character boundaries.
    pub fn edit(&mut self, file: File, range: TextRange, inserted: &str) {
        self.0.db.edit(file, range, inserted);
    }

    /// Asks the loader for a file's text again.
    pub fn reload(&mut self, file: File) {
        self.0.db.reload(file);
    }

    /// Keeps texts from having other files read than programs and fragments.
    pub fn distrust(&mut self) {
        self.0.db.distrust();
    }

    /// Changes how programs are checked.
    pub fn set_options(&mut self, options: Options) {
        self.0.db.set_options(options);
    }
}

impl Analysis {
    /// The files' paths and texts.
    pub fn db(&self) -> &Database {
        &self.db
    }
}
