//! A program's files, from memory.

use std::collections::HashMap;
use std::path::{Component, Path, PathBuf};

use cgis_hir::Loader;

/// Files that a host has in memory.
pub(crate) struct Texts(HashMap<PathBuf, String>);

impl Texts {
    /// These files, by name and text. Of two with one name, the first counts.
    pub(crate) fn new(files: &[(&str, &str)]) -> Self {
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
        cgis_driver::loader::vet_source(text.as_bytes()).map(|()| text.clone())
    }
}
