//! From files on disk to diagnostics, or to a program that is ready to run.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use cgis_hir::{Code, Database, File, Options, Profile, Request};

use crate::diagnostic::{Diagnostic, Place};
use crate::discover;
use crate::loader::{self, DiskLoader};
use crate::overrides::{COMMAND_LINE, Overrides};
use crate::variants::Variants;

/// What a check of some paths found.
#[derive(Debug)]
pub struct Checked {
    /// How many files the paths stood for.
    pub files: usize,
    pub diagnostics: Vec<Diagnostic>,
}

/// A program, unless there are errors among its diagnostics.
#[derive(Debug)]
pub struct Compiled {
    pub program: Option<Variants>,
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
pub(crate) fn files_at(db: &Database, paths: &[PathBuf]) -> (Vec<File>, Vec<Diagnostic>) {
    let ((paths, diagnostics), mut seen) = (discover::sources(paths), HashSet::new());
    (paths.iter().map(|path| db.file(path)).filter(|file| seen.insert(*file)).collect(), diagnostics)
}

/// Compiles one run of the program at `path`, the named one or else the first, without its `expect` lines.
pub fn compile(path: &Path, run: Option<&str>, overrides: &Overrides) -> Compiled {
    let (program, diagnostics) = compile_with(path, run, overrides, Profile::default(), |lower| Variants::new(lower));
    Compiled { program, diagnostics }
}

/// The same with its `expect` lines, unless the run is overridden.
pub fn compile_expecting(path: &Path, run: Option<&str>, overrides: &Overrides) -> Compiled {
    compile_in(&mut Database::new(Arc::new(DiskLoader)), path, run, overrides)
}

/// The same, in a database that the caller keeps.
pub(crate) fn compile_in(db: &mut Database, path: &Path, run: Option<&str>, overrides: &Overrides) -> Compiled {
    let request = Request { run: run.map(str::to_owned), test: overrides.is_empty(), ..Request::default() };
    let (program, diagnostics) = fulfil(db, path, &request, overrides, |lower| Variants::new(lower));
    Compiled { program, diagnostics }
}

/// What lowering gives.
type Lowered<T> = Result<T, Vec<cgis_hir::Diagnostic>>;

/// What `build` makes of one run, which it may lower for any profile, with the errors or the warnings for `profile`.
pub(crate) fn compile_with<T>(
    path: &Path,
    run: Option<&str>,
    overrides: &Overrides,
    profile: Profile,
    build: impl FnOnce(&dyn Fn(Profile) -> Lowered<cgis_ir::Program>) -> Lowered<T>,
) -> (Option<T>, Vec<Diagnostic>) {
    let request = Request { run: run.map(str::to_owned), profile, ..Request::default() };
    fulfil(&mut Database::new(Arc::new(DiskLoader)), path, &request, overrides, build)
}

fn fulfil<T>(
    db: &mut Database,
    path: &Path,
    request: &Request,
    overrides: &Overrides,
    build: impl FnOnce(&dyn Fn(Profile) -> Lowered<cgis_ir::Program>) -> Lowered<T>,
) -> (Option<T>, Vec<Diagnostic>) {
    let failed = |diagnostics| (None, diagnostics);
    db.set_options(Options { profile: request.profile, strict: false });
    let root = db.file(path);
    if let Some(fault) = unreadable(db, root) {
        return failed(vec![fault]);
    }
    if !cgis_hir::is_program(db, root) {
        let fault = Diagnostic::error(Code::BadRun, Place::whole(path), "this is a fragment, not a program");
        return failed(vec![fault.help("name a `.cgis` file that imports it")]);
    }
    let options = match overrides.lines() {
        Ok(lines) => (!lines.is_empty()).then(|| db.scratch(COMMAND_LINE, &lines)),
        Err(faults) => return failed(faults),
    };
    let lower = |profile| cgis_hir::lower(db, root, &Request { options, profile, ..request.clone() });
    match build(&|profile| lower(profile).map(|program| overrides.with_paths(program))) {
        Ok(program) => {
            let warnings = resolve(db, cgis_hir::check(db, root)).filter(|found| !found.is_error());
            (Some(program), warnings.collect())
        }
        Err(errors) => failed(resolve(db, &errors).collect()),
    }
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

/// The error for a file that could not be read.
pub(crate) fn unreadable(db: &Database, file: File) -> Option<Diagnostic> {
    Some(loader::unreadable(file.path(db), file.unreadable(db)?))
}

/// The checker's diagnostics, with their places resolved.
pub(crate) fn resolve<'a>(
    db: &'a Database,
    found: impl IntoIterator<Item = &'a cgis_hir::Diagnostic>,
) -> impl Iterator<Item = Diagnostic> {
    found.into_iter().map(|found| Diagnostic::from_checker(db, found))
}
