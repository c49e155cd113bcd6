//! Reading files from disk.

use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Component, Path, PathBuf};

use crate::diagnostic::{Diagnostic, Place};

/// The most bytes that a source file may hold.
const MAX_SOURCE_BYTES: u64 = cgis_syntax::MAX_BYTES as u64;

/// Gives the checker the files on disk.
#[derive(Clone, Copy, Debug, Default)]
pub struct DiskLoader;

impl cgis_hir::Loader for DiskLoader {
    fn identify(&self, path: &Path) -> PathBuf {
        let absolute = std::path::absolute(path).unwrap_or_else(|_| path.to_owned());
        // Resolving as much as exists lets a file keep its identity when it is created or deleted.
        let known = absolute.ancestors().find_map(|start| Some((start, dunce::canonicalize(start).ok()?)));
        let Some((start, mut resolved)) = known else { return absolute };
        for part in absolute.components().skip(start.components().count()) {
            match part {
                Component::ParentDir => drop(resolved.pop()),
                Component::CurDir => {}
                _ => resolved.push(part),
            }
        }
        resolved
    }

    fn read(&self, path: &Path) -> Result<String, String> {
        Ok(cgis_hir::decode(&read_source(path)?))
    }
}

/// The bytes of a source file, or why they cannot be had.
pub fn read_source(path: &Path) -> Result<Vec<u8>, String> {
    let bytes = read_at_most(path, MAX_SOURCE_BYTES)?;
    check_source(&bytes).map(|()| bytes)
}

/// Refuses bytes that cannot be taken for source text.
pub fn check_source(bytes: &[u8]) -> Result<(), String> {
    if bytes.starts_with(b"\xFF\xFE") || bytes.starts_with(b"\xFE\xFF") {
        return Err("it is saved as UTF-16; save it as UTF-8".into());
    }
    if bytes.len() as u64 > MAX_SOURCE_BYTES { Err(too_large(MAX_SOURCE_BYTES)) } else { Ok(()) }
}

/// The error for a source file that cannot be read.
pub fn unreadable(path: &Path, why: &str) -> Diagnostic {
    Diagnostic::error(cgis_hir::Code::Io, Place::whole(path), format!("cannot read this file: {why}"))
}

fn too_large(limit: u64) -> String {
    format!("it is larger than {} MiB", limit >> 20)
}

/// The bytes of a file, or why they cannot be had.
pub fn read_at_most(path: &Path, limit: u64) -> Result<Vec<u8>, String> {
    // Merely opening a pipe would wait for a writer.
    let metadata = fs::metadata(path).map_err(|error| describe(&error))?;
    if !metadata.is_file() {
        return Err(if metadata.is_dir() { "it is a folder" } else { "it is not a regular file" }.into());
    }
    if metadata.len() > limit {
        return Err(too_large(limit));
    }
    let file = File::open(path).map_err(|error| describe(&error))?;
    let mut bytes = Vec::new();
    file.take(limit + 1).read_to_end(&mut bytes).map_err(|error| describe(&error))?;
    if bytes.len() as u64 > limit { Err(too_large(limit)) } else { Ok(bytes) }
}

/// An error of the operating system as the end of a sentence, without its number.
pub fn describe(error: &io::Error) -> String {
    let text = error.to_string();
    let mut text = text.split(" (os error").next().unwrap_or_default().to_owned();
    if let Some(first) = text.get_mut(..1) {
        first.make_ascii_lowercase();
    }
    text
}

#[cfg(test)]
mod tests {
    use cgis_hir::Loader;

    use super::*;

    #[test]
    fn a_file_has_one_identity_before_and_after_it_exists() {
        let folder = tempfile::tempdir().unwrap();
        let before = DiskLoader.identify(&folder.path().join("absent/../a.cgis"));
        fs::write(folder.path().join("a.cgis"), "").unwrap();
        assert_eq!(before, DiskLoader.identify(&folder.path().join("./a.cgis")));
    }

    #[test]
    fn only_small_regular_files_are_read() {
        let folder = tempfile::tempdir().unwrap();
        assert_eq!(DiskLoader.read(folder.path()).unwrap_err(), "it is a folder");
        let path = folder.path().join("huge.cgis");
        File::create(&path).unwrap().set_len(MAX_SOURCE_BYTES + 1).unwrap();
        assert_eq!(DiskLoader.read(&path).unwrap_err(), "it is larger than 8 MiB");
    }
}
