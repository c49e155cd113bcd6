//! From a program on disk to one of its runs.

use std::path::Path;
use std::sync::Arc;

use cgis_driver::diagnostic::{Diagnostic, Place};
use cgis_driver::loader::DiskLoader;
use cgis_driver::source::{resolve, unreadable, warnings};
use cgis_hir::{Code, Database, Options, Request, Runnable};

use crate::overrides::Overrides;

/// A run, unless there are errors among its diagnostics.
#[derive(Debug)]
pub struct Compiled {
    pub runnable: Option<Runnable>,
    pub diagnostics: Vec<Diagnostic>,
}

/// Compiles one run of the program at `path`, the named one or else the first, without its `expect` lines.
pub fn compile(path: &Path, run: Option<&str>, overrides: &Overrides) -> Compiled {
    let request = Request { run: run.map(str::to_owned), ..Request::default() };
    compile_request(&mut Database::new(Arc::new(DiskLoader)), path, request, overrides)
}

/// The same with its `expect` lines, unless the run is overridden.
pub fn compile_expecting(path: &Path, run: Option<&str>, overrides: &Overrides) -> Compiled {
    compile_in(&mut Database::new(Arc::new(DiskLoader)), path, run, overrides)
}

/// The same, in a database that the caller keeps.
pub fn compile_in(db: &mut Database, path: &Path, run: Option<&str>, overrides: &Overrides) -> Compiled {
    let request = Request { run: run.map(str::to_owned), test: overrides.is_empty(), ..Request::default() };
    compile_request(db, path, request, overrides)
}

/// The requested run, with the errors or the warnings for the request's profile.
pub(crate) fn compile_request(db: &mut Database, path: &Path, request: Request, overrides: &Overrides) -> Compiled {
    let failed = |diagnostics| Compiled { runnable: None, diagnostics };
    db.set_options(Options { profile: request.profile, strict: false });
    let root = db.file(path);
    if let Some(fault) = unreadable(db, root) {
        return failed(vec![fault]);
    }
    if !cgis_hir::is_program(db, root) {
        let fault = Diagnostic::error(Code::BadRun, Place::whole(path), "this is a fragment, not a program");
        return failed(vec![fault.help("name a `.cgis` file that imports it")]);
    }
    let request = match overrides.added_to(request, db) {
        Ok(request) => request,
        Err(faults) => return failed(faults),
    };
    match cgis_hir::lower_run(db, root, &request) {
        Ok(runnable) => Compiled { runnable: Some(runnable), diagnostics: warnings(db, root) },
        Err(errors) => failed(resolve(db, &errors).collect()),
    }
}
