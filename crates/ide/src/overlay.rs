//! A copy of some programs with other texts, on which an edit can be tried.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use cgis_hir::{Database, File, Loader, files_of};
use parking_lot::Mutex;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::Analysis;

/// Gives the files of a database, with other texts for some.
struct Overlay {
    db: Mutex<Database>,
    texts: FxHashMap<PathBuf, String>,
}

impl Loader for Overlay {
    fn identify(&self, path: &Path) -> PathBuf {
        let db = self.db.lock();
        if self.texts.contains_key(path) {
            return path.into();
        }
        db.known_file(path).map_or(path, |file| file.path(&*db)).into()
    }

    fn read(&self, path: &Path) -> Result<String, String> {
        self.texts.get(path).cloned().ok_or_else(|| "no such file".into())
    }
}

impl Analysis {
    /// A copy of the programs `roots`, in which each file has the same path, and the text that `text_of` gives.
    pub(crate) fn with_texts(&self, roots: &[File], text_of: impl Fn(File) -> String) -> Self {
        let db = &self.db;
        let files: FxHashSet<File> = roots.iter().flat_map(|&root| files_of(db, root)).copied().collect();
        let readable = files.into_iter().filter(|file| file.unreadable(db).is_none());
        let texts = readable.map(|file| (file.path(db).to_owned(), text_of(file))).collect();
        let overlay = Overlay { texts, db: Mutex::new(db.clone()) };
        Self { db: Database::new(Arc::new(overlay)), open: Arc::default(), ..self.clone() }
    }
}
