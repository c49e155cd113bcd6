//! The repository's files, and files in memory. No input can make a target read any other.

use std::path::{Path, PathBuf};
use std::sync::{Arc, LazyLock};

use cgis_hir::{Database, Diagnostic, FileRange, Loader};
use cgis_ide::Workspace;

/// The folders whose CGiS files are seeds.
const SOURCE_FOLDERS: [&str; 6] = ["benches", "crates", "examples", "fuzz", "std", "tests"];

/// The file that an input stands for.
pub(super) const MAIN: &str = "/project/main.cgis";

/// Each CGiS file of the repository: its path there, and its text.
pub(super) static SOURCES: LazyLock<Vec<(String, String)>> = LazyLock::new(|| {
    let paths = SOURCE_FOLDERS.into_iter().flat_map(files_in);
    let sources = paths.filter(|path| path.extension().is_some_and(|it| it == "cgis" || it == "cgish"));
    let name = |path: &Path| path.strip_prefix(in_repository("")).unwrap().to_string_lossy().into_owned();
    sources.map(|path| (name(&path), cgis_hir::decode(&std::fs::read(path).unwrap()))).collect()
});

/// A path that starts at the repository's root.
pub(super) fn in_repository(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap().join(path)
}

/// All files below a folder of the repository, sorted.
pub(super) fn files_in(folder: &str) -> impl Iterator<Item = PathBuf> + use<> {
    let entries = walkdir::WalkDir::new(in_repository(folder)).sort_by_file_name().into_iter().flatten();
    entries.filter(|entry| entry.file_type().is_file()).map(walkdir::DirEntry::into_path)
}

/// A project of [`MAIN`], and perhaps a fragment beside it.
pub(super) struct Project(Vec<(PathBuf, String)>);

impl Project {
    /// What follows a form feed in `text` is the fragment `part.cgish`.
    pub(super) fn new(text: &str) -> Arc<Self> {
        let files = [MAIN, "/project/part.cgish"].into_iter().zip(text.splitn(2, '\x0C'));
        Arc::new(Self(files.map(|(path, text)| (path.into(), text.into())).collect()))
    }
}

impl Loader for Project {
    fn identify(&self, path: &Path) -> PathBuf {
        path.components().collect()
    }

    fn read(&self, path: &Path) -> Result<String, String> {
        Ok(self.0.iter().find(|(known, _)| known == path).ok_or("no such file")?.1.clone())
    }
}

impl Workspace for Project {
    fn paths(&self) -> Arc<[PathBuf]> {
        self.0.iter().map(|(path, _)| path.clone()).collect()
    }
}

/// A place lies in its file, between characters.
#[track_caller]
pub(super) fn check_place(db: &Database, FileRange { file, range }: FileRange) {
    assert!(file.text(db).get(std::ops::Range::<usize>::from(range)).is_some(), "{range:?} is no part of the text");
}

/// All places of a diagnostic are sound, and it does not blame cgis itself.
pub(super) fn check_diagnostic(db: &Database, found: &Diagnostic) {
    found.secondary.iter().chain([&found.primary]).for_each(|label| check_place(db, label.place));
    found.fixes.iter().flat_map(|fix| &fix.edits).for_each(|(place, _)| check_place(db, *place));
    assert!(!found.help.as_ref().is_some_and(|help| help.starts_with("this is a fault of cgis")), "{}", found.message);
}
