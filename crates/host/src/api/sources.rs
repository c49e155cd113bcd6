//! A program's text as a host sees it: from disk or from memory, and with `//@` lines as plain comments.

use std::collections::HashMap;
use std::path::{Component, Path, PathBuf};
use std::sync::Arc;

use cgis_hir::{Code, Database, File, Loader};
use cgis_syntax::AstNode;

use crate::compile::{resolve, unreadable};
use crate::diagnostic::{Diagnostic, Place};
use crate::variants::Variants;

/// Files that a host has in memory.
pub(super) struct Texts(HashMap<PathBuf, String>);

impl Texts {
    /// These files, by name and text. Of two with one name, the first counts.
    pub(super) fn new(files: &[(&str, &str)]) -> Self {
        Self(files.iter().rev().map(|&(name, text)| (tidy(Path::new(name)), text.to_owned())).collect())
    }
}

/// A path without its detours.
fn tidy(path: &Path) -> PathBuf {
    let mut tidy = PathBuf::new();
    for part in path.components() {
        match part {
            Component::ParentDir if tidy.file_name().is_some() => drop(tidy.pop()),
            Component::CurDir => {}
            _ => tidy.push(part),
        }
    }
    tidy
}

impl Loader for Texts {
    fn identify(&self, path: &Path) -> PathBuf {
        tidy(path)
    }

    fn read(&self, path: &Path) -> Result<String, String> {
        let text = self.0.get(path).ok_or("it is not among the texts that the host gave")?;
        crate::loader::vet_source(text.as_bytes()).map(|()| text.clone())
    }
}

/// Another loader's files, with a space for the `@` of each `//@` line.
struct WithoutRuns<L>(L);

impl<L: Loader> Loader for WithoutRuns<L> {
    fn identify(&self, path: &Path) -> PathBuf {
        self.0.identify(path)
    }

    fn read(&self, path: &Path) -> Result<String, String> {
        let mut text = self.0.read(path)?;
        for line in cgis_syntax::parse(&text).tree().run_lines() {
            let start = usize::from(line.syntax().text_range().start());
            if let Some(at) = text[start..].find('@') {
                text.replace_range(start + at..=start + at, " ");
            }
        }
        Ok(text)
    }
}

/// A program without errors.
pub(crate) struct Loaded {
    pub(crate) db: Database,
    pub(crate) root: File,
    pub(crate) variants: Variants,
    pub(crate) warnings: Vec<Diagnostic>,
}

/// Compiles the program at `path`, or gives its errors.
pub(crate) fn load(loader: impl Loader + 'static, path: &Path) -> Result<Loaded, Vec<Diagnostic>> {
    let db = Database::new(Arc::new(WithoutRuns(loader)));
    let root = db.file(path);
    if let Some(fault) = unreadable(&db, root) {
        return Err(vec![fault]);
    }
    if !cgis_hir::is_program(&db, root) {
        let fault = Diagnostic::error(Code::BadRun, Place::whole(path), "a host needs a program, not a fragment");
        return Err(vec![fault.help("name a `.cgis` file that imports it")]);
    }
    let variants =
        Variants::lower(&db, root, None, None).map_err(|errors| resolve(&db, &errors).collect::<Vec<_>>())?;
    let warnings = resolve(&db, cgis_hir::check(&db, root)).filter(|found| !found.is_error()).collect();
    Ok(Loaded { db, root, variants, warnings })
}
