//! The database, and the files that are its inputs.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use cgis_syntax::{LineIndex, Parse, TextRange};
use parking_lot::{Mutex, MutexGuard};
use rustc_hash::FxHashMap;
use salsa::Setter;

use crate::{Module, Profile};

/// Where files come from. This crate does no I/O of its own.
pub trait Loader: Send + Sync {
    /// The one spelling of `path` that all ways to the file share; tidied lexically if the file is missing.
    fn identify(&self, path: &Path) -> PathBuf;

    /// The file's text, or why there is none.
    fn read(&self, path: &Path) -> Result<String, String>;
}

/// The loader for a text that stands alone, and can import only the library.
pub struct NoFiles;

impl Loader for NoFiles {
    fn identify(&self, path: &Path) -> PathBuf {
        path.into()
    }

    fn read(&self, _: &Path) -> Result<String, String> {
        Err("there are no files here".into())
    }
}

/// What a check asks beyond the language itself.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Options {
    pub profile: Profile,
    /// Whether only the language of 2007 is allowed.
    pub strict: bool,
}

#[salsa::input(singleton)]
struct Settings {
    #[returns(copy)]
    options: Options,
    /// Whether `//@` lines are read, or are plain comments.
    #[returns(copy)]
    reads_runs: bool,
    /// Whether a text may have any file read that it names.
    #[returns(copy)]
    is_trusted: bool,
}

/// Why a file is not read for a text that is not trusted.
pub(crate) const UNTRUSTED: &str = "this workspace is not trusted, so only `.cgish` files are imported";

/// A source file, or a path where one is missing.
#[salsa::input]
#[derive(Debug, PartialOrd, Ord)]
pub struct File {
    #[returns(deref)]
    pub path: PathBuf,
    pub text: Arc<str>,
    pub parse: Parse,
    /// Why the loader has no text for it; the text is then empty.
    #[returns(as_deref)]
    pub unreadable: Option<String>,
    /// What the user wrote, if the text was made from that.
    original: Option<Arc<str>>,
    /// Whether it lies in a folder. An untitled document does not.
    #[returns(copy)]
    pub(crate) has_folder: bool,
}

impl File {
    /// The text that messages quote. It has each token at the same offset as [`Self::text`].
    pub fn quoted_text(self, db: &dyn Db) -> &Arc<str> {
        self.original(db).as_ref().unwrap_or_else(|| self.text(db))
    }
}

#[salsa::tracked]
impl File {
    /// Converts between offsets and lines in this file.
    #[salsa::tracked(no_eq)]
    pub fn line_index(self, db: &dyn Db) -> LineIndex {
        LineIndex::new(self.text(db))
    }
}

/// What queries see of a [`Database`].
#[salsa::db]
pub trait Db: salsa::Database {
    /// The file at `path`, read through the loader on first use.
    fn file_at(&self, path: &Path) -> File;
}

/// The options of `db`.
pub(crate) fn options(db: &dyn Db) -> Options {
    Settings::get(db).options(db)
}

/// Whether `db` reads `//@` lines.
pub(crate) fn reads_runs(db: &dyn Db) -> bool {
    Settings::get(db).reads_runs(db)
}

/// Whether the texts of `db` may import any file.
pub(crate) fn is_trusted(db: &dyn Db) -> bool {
    Settings::get(db).is_trusted(db)
}

/// Whether `path` ends in `.` and `extension`, in any case.
pub(crate) fn has_extension(path: &Path, extension: &str) -> bool {
    path.extension().is_some_and(|found| found.eq_ignore_ascii_case(extension))
}

/// Files, and all that has been worked out from them.
///
/// A clone is a snapshot. A change cancels the queries of all clones, and waits until they are dropped.
#[salsa::db]
#[derive(Clone)]
pub struct Database {
    storage: salsa::Storage<Self>,
    loader: Arc<dyn Loader>,
    files: Arc<Mutex<FxHashMap<PathBuf, File>>>,
}

#[salsa::db]
impl salsa::Database for Database {}

#[salsa::db]
impl Db for Database {
    fn file_at(&self, path: &Path) -> File {
        self.file(path)
    }
}

impl Database {
    /// A database that knows no file yet.
    pub fn new(loader: Arc<dyn Loader>) -> Self {
        Self::with_storage(loader, salsa::Storage::default())
    }

    /// A database to which `//@` lines are plain comments, as they are to a host program.
    pub fn without_runs(loader: Arc<dyn Loader>) -> Self {
        let mut db = Self::new(loader);
        Settings::get(&db).set_reads_runs(&mut db).to(false);
        db
    }

    pub(crate) fn with_storage(loader: Arc<dyn Loader>, storage: salsa::Storage<Self>) -> Self {
        let db = Self { storage, loader, files: Arc::default() };
        let reads_runs = true;
        let is_trusted = true;
        Settings::new(&db, Options::default(), reads_runs, is_trusted);
        db
    }

    fn table(&self) -> MutexGuard<'_, FxHashMap<PathBuf, File>> {
        self.files.lock()
    }

    fn identify(&self, path: &Path) -> PathBuf {
        if Module::at(path).is_some() { path.to_owned() } else { self.loader.identify(path) }
    }

    fn read(&self, path: &Path) -> Result<String, String> {
        if let Some(module) = Module::at(path) {
            return Ok(module.text.into());
        }
        if !is_trusted(self) {
            // A link may have taken the file's place since it was identified.
            let target = self.loader.identify(path);
            if !has_extension(&target, "cgis") && !has_extension(&target, "cgish") {
                return Err(UNTRUSTED.into());
            }
        }
        self.loader.read(path)
    }

    fn create(&self, path: PathBuf, text: &str, unreadable: Option<String>) -> File {
        File::new(self, path, text.into(), cgis_syntax::parse(text), unreadable, None, true)
    }

    /// The file at `path`, read through the loader on first use.
    pub fn file(&self, path: &Path) -> File {
        *self.table().entry(self.identify(path)).or_insert_with_key(|path| match self.read(path) {
            Ok(text) => self.create(path.clone(), &text, None),
            Err(reason) => self.create(path.clone(), "", Some(reason)),
        })
    }

    /// The file at `path`, if anything has asked for it.
    pub fn known_file(&self, path: &Path) -> Option<File> {
        self.table().get(&self.identify(path)).copied()
    }

    /// Every file that anything has asked the loader for, oldest first.
    pub fn files(&self) -> Vec<File> {
        let mut files: Vec<File> = self.table().values().copied().collect();
        files.sort();
        files
    }

    /// A new file that is on no disk, and that nothing can import.
    pub fn scratch(&self, name: &str, text: &str) -> File {
        File::new(self, name.into(), text.into(), cgis_syntax::parse(text), None, None, Path::new(name).is_absolute())
    }

    /// The same for a `text` that was made from an `original` of the same length, which messages quote instead.
    pub fn translated(&self, name: &str, text: &str, original: &str) -> File {
        assert_eq!(text.len(), original.len(), "a translation keeps all offsets");
        File::new(self, name.into(), text.into(), cgis_syntax::parse(text), None, Some(original.into()), false)
    }

    /// Replaces a file's text.
    pub fn set_text(&mut self, file: File, text: &str) {
        self.set_unreadable(file, None);
        self.replace(file, text);
    }

    /// Replaces part of a file's text. `range` must lie on character boundaries.
    pub fn edit(&mut self, file: File, range: TextRange, inserted: &str) {
        let old = file.text(self);
        let text = [&old[..range.start().into()], inserted, &old[range.end().into()..]].concat();
        let parse = file.parse(self).reparse(range, inserted);
        file.set_text(self).to(text.into());
        file.set_parse(self).to(parse);
    }

    /// Asks the loader for the file's text again.
    pub fn reload(&mut self, file: File) {
        match self.read(file.path(self)) {
            Ok(text) => self.set_text(file, &text),
            Err(reason) => {
                self.set_unreadable(file, Some(reason));
                self.replace(file, "");
            }
        }
    }

    /// The options of all checks.
    pub fn options(&self) -> Options {
        options(self)
    }

    /// Changes the options of all later checks.
    pub fn set_options(&mut self, options: Options) {
        if self.options() != options {
            Settings::get(self).set_options(self).to(options);
        }
    }

    /// From now on, reads only programs and fragments, and imports only `.cgish` files. Messages quote what is
    /// imported, so a stranger's text could otherwise bring any file into view.
    pub fn distrust(&mut self) {
        Settings::get(self).set_is_trusted(self).to(false);
    }

    fn set_unreadable(&mut self, file: File, reason: Option<String>) {
        if file.unreadable(self) != reason.as_deref() {
            file.set_unreadable(self).to(reason);
        }
    }

    /// Sets the text by an edit of what lies between the common start and the common end.
    fn replace(&mut self, file: File, new: &str) {
        let old = file.text(self);
        if **old == *new {
            return;
        }
        let start = new.floor_char_boundary(old.bytes().zip(new.bytes()).take_while(|(a, b)| a == b).count());
        let same_end = old[start..].bytes().rev().zip(new[start..].bytes().rev()).take_while(|(a, b)| a == b).count();
        let new_end = new.ceil_char_boundary(new.len() - same_end);
        let old_end = old.len() - (new.len() - new_end);
        self.edit(file, TextRange::new((start as u32).into(), (old_end as u32).into()), &new[start..new_end]);
    }
}
