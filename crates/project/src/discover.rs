//! Finding source files in folders.

use std::collections::{BTreeSet, VecDeque};
use std::path::{Path, PathBuf};

use cgis_driver::diagnostic::{Diagnostic, Place};
use cgis_driver::loader::{DiskLoader, describe};
use cgis_hir::{Code, Loader};
use walkdir::{DirEntry, WalkDir};

use crate::files::has_extension;

/// How the names of programs and fragments end.
const SOURCES: [&str; 2] = [".cgis", ".cgish"];

/// Folders that hold other tools' output, which are passed over unless they are asked for by name.
const FOREIGN_FOLDERS: [&str; 2] = ["node_modules", "target"];

/// How many folders count as near a fragment: its own, and those above it.
const NEAR_LEVELS: usize = 3;

/// Each of those is searched with its direct subfolders.
const NEAR_DEPTH: usize = 2;

/// The most entries that are looked at on each of those levels.
const MAX_NEAR_ENTRIES: usize = 4000;

/// The most entries that are looked at in an editor's folders.
const MAX_WORKSPACE_ENTRIES: usize = 50_000;

/// The files that `paths` stand for, and what went wrong in looking for them.
pub(crate) fn sources(paths: &[PathBuf]) -> (Vec<PathBuf>, Vec<Diagnostic>) {
    let (mut files, mut faults) = (Vec::new(), Vec::new());
    for path in paths {
        if !path.is_dir() {
            files.push(path.clone());
            continue;
        }
        let before = files.len();
        for entry in walk([path], usize::MAX) {
            match entry {
                Ok(entry) if is_source(&entry, &SOURCES) => files.push(entry.into_path()),
                Ok(_) => {}
                Err(error) => {
                    let message =
                        format!("cannot read this folder: {}", error.io_error().map(describe).unwrap_or_default());
                    faults.push(Diagnostic::error(Code::Io, Place::whole(error.path().unwrap_or(path)), message));
                }
            }
        }
        files[before..].sort();
        if files.len() == before {
            faults.push(Diagnostic::error(
                Code::Io,
                Place::whole(path),
                "this folder holds no `.cgis` or `.cgish` file",
            ));
        }
    }
    (files, faults)
}

/// The programs that might import `fragment`, nearest first.
pub(crate) fn programs_near(fragment: &Path) -> impl Iterator<Item = PathBuf> {
    let folders = fragment.ancestors().skip(1).take(NEAR_LEVELS);
    let entries = folders.flat_map(|folder| walk([folder], NEAR_DEPTH).take(MAX_NEAR_ENTRIES).flatten());
    entries.filter(|entry| is_source(entry, &[".cgis"])).map(DirEntry::into_path)
}

/// The programs and fragments in an editor's folders, by the paths that identify them, sorted.
pub fn workspace_sources(folders: &[PathBuf]) -> Vec<PathBuf> {
    let entries = walk(folders, usize::MAX).take(MAX_WORKSPACE_ENTRIES).flatten();
    let files = entries.filter(|entry| is_source(entry, &SOURCES) && entry.path().is_file());
    files.map(|entry| DiskLoader.identify(entry.path())).collect::<BTreeSet<_>>().into_iter().collect()
}

/// The entries down to `depth` below some folders, the shallowest first, without hidden and foreign ones. Links to
/// folders are not followed.
fn walk(
    folders: impl IntoIterator<Item = impl Into<PathBuf>>,
    depth: usize,
) -> impl Iterator<Item = walkdir::Result<DirEntry>> {
    let mut pending: VecDeque<(PathBuf, usize)> = folders.into_iter().map(|folder| (folder.into(), depth)).collect();
    let next_folder = move || {
        let (folder, depth) = pending.pop_front()?;
        let listing = WalkDir::new(folder).min_depth(1).max_depth(1).sort_by_file_name().into_iter();
        let entries: Vec<_> = listing.filter(|entry| entry.as_ref().map_or(true, is_own)).collect();
        let below = entries.iter().flatten().filter(|entry| depth > 1 && entry.file_type().is_dir());
        pending.extend(below.map(|entry| (entry.path().to_owned(), depth - 1)));
        Some(entries)
    };
    std::iter::from_fn(next_folder).flatten()
}

/// Whether an entry is neither hidden nor another tool's.
fn is_own(entry: &DirEntry) -> bool {
    let name = entry.file_name().to_string_lossy();
    !(name.starts_with('.') || FOREIGN_FOLDERS.contains(&&*name))
}

fn is_source(entry: &DirEntry, extensions: &[&str]) -> bool {
    extensions.iter().any(|extension| has_extension(entry.path(), extension)) && !entry.path().is_dir()
}
