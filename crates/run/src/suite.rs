//! Finds the runs that have `expect` lines.

use std::path::PathBuf;
use std::sync::Arc;

use cgis_driver::diagnostic::{Diagnostic, Place};
use cgis_driver::loader::DiskLoader;
use cgis_driver::source::{resolve, unreadable};
use cgis_driver::wording::counted;
use cgis_hir::{Code, Database, File, Runnable};
use cgis_project::check::files_at;

/// The tests in some files and folders.
#[derive(Debug)]
pub struct Suite {
    pub tests: Vec<Test>,
    /// What went wrong in looking for them. To find none is an error.
    pub diagnostics: Vec<Diagnostic>,
}

/// A run with `expect` lines, or a program with errors, which may be hiding some.
#[derive(Debug)]
pub struct Test {
    pub file: PathBuf,
    /// The name on the `//@ run` line.
    pub run: Option<String>,
    pub runnable: Result<Runnable, Vec<Diagnostic>>,
}

/// Compiles the tests in `paths`; with `only`, just the runs of that name.
pub fn suite(paths: &[PathBuf], only: Option<&str>) -> Suite {
    let db = Database::new(Arc::new(DiskLoader));
    let (files, mut diagnostics) = files_at(&db, paths);
    diagnostics.extend(files.iter().filter_map(|&file| unreadable(&db, file)));
    let readable = files.into_iter().filter(|file| file.unreadable(&db).is_none());
    let programs: Vec<_> = readable.filter(|&file| cgis_hir::is_program(&db, file)).collect();
    let tests: Vec<_> = programs.iter().flat_map(|&file| tests_of(&db, file, only)).collect();
    if tests.is_empty() && diagnostics.is_empty() {
        diagnostics.push(nothing_found(programs.len(), only));
    }
    Suite { tests, diagnostics }
}

fn tests_of(db: &Database, root: File, only: Option<&str>) -> Vec<Test> {
    let test = |run, runnable| Test { file: root.path(db).to_owned(), run, runnable };
    let mut runs = cgis_hir::runs(db, root);
    runs.retain(|head| only.is_none() || head.name.as_deref() == only);
    let errors: Vec<_> = resolve(db, cgis_hir::check(db, root)).filter(Diagnostic::is_error).collect();
    if !errors.is_empty() && (only.is_none() || !runs.is_empty()) {
        return vec![test(None, Err(errors))];
    }
    runs.retain(|head| head.expects);
    let runnables = cgis_hir::lower_tests(db, root, &runs);
    let tests = runs.into_iter().zip(runnables).map(|(head, runnable)| {
        test(head.name.map(Into::into), runnable.map_err(|errors| resolve(db, &errors).collect()))
    });
    tests.collect()
}

fn nothing_found(programs: usize, only: Option<&str>) -> Diagnostic {
    let called = only.map(|name| format!(" called `{name}`"));
    let among = counted(programs, "program");
    let (reason, help) = match programs {
        0 => ("a fragment is not run by itself".into(), "name a `.cgis` file that imports it"),
        _ => (
            format!("in {among}, no run{} has an `expect` line", called.unwrap_or_default()),
            "say what a run must give, as in `//@ expect total = 136`",
        ),
    };
    Diagnostic::error(Code::BadRun, Place::command_line(), format!("there is nothing to test: {reason}")).help(help)
}
