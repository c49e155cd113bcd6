//! Checking files and folders.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use cgis_driver::diagnostic::Diagnostic;
use cgis_driver::loader::DiskLoader;
use cgis_driver::source::{resolve, unreadable};
use cgis_hir::{Database, File, Options};

use crate::discover;

/// What a check of some paths found.
#[derive(Debug)]
pub struct Checked {
    /// How many files the paths stood for.
    pub files: usize,
    pub diagnostics: Vec<Diagnostic>,
}

/// Checks files, and all source files in folders. A fault that several programs share is reported once.
pub fn check(paths: &[PathBuf], options: Options) -> Checked {
    let mut db = Database::new(Arc::new(DiskLoader));
    db.set_options(options);
    let (files, mut diagnostics) = files_at(&db, paths);
    let programs = files.iter().filter(|&&file| cgis_hir::is_program(&db, file));
    let imported: HashSet<File> = programs.flat_map(|&program| cgis_hir::files_of(&db, program)).copied().collect();
    let mut importers = HashMap::new();
    for &file in &files {
        if let Some(fault) = unreadable(&db, file) {
            diagnostics.push(fault);
        } else if cgis_hir::is_program(&db, file) {
            diagnostics.extend(resolve(&db, cgis_hir::check(&db, file)));
        } else if !imported.contains(&file) {
            diagnostics.extend(check_fragment(&db, file, &mut importers));
        }
    }
    let mut seen = HashSet::new();
    diagnostics.retain(|found| seen.insert((found.code.clone(), found.primary.place.clone(), found.message.clone())));
    Checked { files: files.len(), diagnostics }
}

/// The source files that `paths` stand for, each once, and what went wrong in looking for them.
pub fn files_at(db: &Database, paths: &[PathBuf]) -> (Vec<File>, Vec<Diagnostic>) {
    let (paths, diagnostics) = discover::sources(paths);
    let mut seen = HashSet::new();
    (paths.iter().map(|path| db.file(path)).filter(|file| seen.insert(*file)).collect(), diagnostics)
}

/// Checks a fragment as part of a program nearby that imports it, or else by itself. `known` keeps the search's
/// results by folder.
fn check_fragment<'a>(
    db: &'a Database,
    fragment: File,
    known: &mut HashMap<Option<&'a Path>, Importers>,
) -> Vec<Diagnostic> {
    let importers = known.entry(fragment.path(db).parent()).or_insert_with(|| importers_near(db, fragment));
    let root = importers.get(&fragment).copied().unwrap_or(fragment);
    let own = cgis_hir::files_of(db, fragment);
    let found = cgis_hir::check(db, root).iter().filter(|found| own.contains(&found.primary.place.file));
    resolve(db, found).collect()
}

/// By file, the nearest program that imports it, directly or not.
type Importers = HashMap<File, File>;

/// What the programs near `fragment` import.
fn importers_near(db: &Database, fragment: File) -> Importers {
    let mut importers = Importers::new();
    for program in discover::programs_near(fragment.path(db)).map(|path| db.file(&path)) {
        for &file in cgis_hir::files_of(db, program) {
            importers.entry(file).or_insert(program);
        }
    }
    importers
}
