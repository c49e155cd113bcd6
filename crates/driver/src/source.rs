//! From a program's files to its code, or to diagnostics that own their text.

use std::path::Path;
use std::sync::Arc;

use cgis_hir::{Code, Database, File, Loader, Profile};
use cgis_ir::Program;

use crate::diagnostic::{Diagnostic, Place};
use crate::loader;

/// A program without errors, as a host sees it.
pub struct Loaded {
    pub db: Database,
    pub root: File,
    pub program: Arc<Program>,
    pub warnings: Vec<Diagnostic>,
}

/// Compiles the program at `path` for a host, to which `//@` lines are plain comments, or gives its errors.
pub fn load(loader: impl Loader + 'static, path: &Path) -> Result<Loaded, Vec<Diagnostic>> {
    let db = Database::without_runs(Arc::new(loader));
    let root = db.file(path);
    if let Some(fault) = unreadable(&db, root) {
        return Err(vec![fault]);
    }
    if !cgis_hir::is_program(&db, root) {
        let fault = Diagnostic::error(Code::BadRun, Place::whole(path), "a host needs a program, not a fragment");
        return Err(vec![fault.help("name a `.cgis` file that imports it")]);
    }
    let program =
        cgis_hir::lower(&db, root, Profile::default()).map_err(|errors| resolve(&db, &errors).collect::<Vec<_>>())?;
    let warnings = warnings(&db, root);
    Ok(Loaded { db, root, program: Arc::new(program), warnings })
}

/// What the checker warns of in a program.
pub fn warnings(db: &Database, root: File) -> Vec<Diagnostic> {
    resolve(db, cgis_hir::check(db, root)).filter(|found| !found.is_error()).collect()
}

/// The error for a file that could not be read.
pub fn unreadable(db: &Database, file: File) -> Option<Diagnostic> {
    Some(loader::unreadable(file.path(db), file.unreadable(db)?))
}

/// The checker's diagnostics, with their places resolved.
pub fn resolve<'a>(
    db: &'a Database,
    found: impl IntoIterator<Item = &'a cgis_hir::Diagnostic>,
) -> impl Iterator<Item = Diagnostic> {
    found.into_iter().map(|found| Diagnostic::from_checker(db, found))
}
