//! Formatting files and standard input.

use std::collections::HashSet;
use std::io::{Read, Write};
use std::path::{Path, PathBuf};

use cgis_driver::diagnostic::{Diagnostic, Fallible, Place};
use cgis_driver::loader::{DiskLoader, check_source, describe, read_source, unreadable};
use cgis_hir::{Code, Loader};
use cgis_syntax::ErrorKind;

use crate::discover;
use crate::files::write_whole;

/// The most bytes of standard input that are read, if only to hand them back.
const MAX_INPUT_BYTES: u64 = 256 << 20;

/// What diagnostics call standard input.
const STANDARD_INPUT: &str = "<standard input>";

/// What formatting some paths did.
#[derive(Debug)]
pub struct Formatted {
    /// How many files the paths stood for.
    pub files: usize,
    /// Those that were not formatted before.
    pub changed: Vec<PathBuf>,
    pub diagnostics: Vec<Diagnostic>,
}

/// What to do with a file that is not formatted.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mode {
    Write,
    /// Only to list it.
    Check,
}

/// Formats files, and all source files in folders.
pub fn format_files(paths: &[PathBuf], mode: Mode) -> Formatted {
    let (mut paths, diagnostics) = discover::sources(paths);
    let mut seen = HashSet::new();
    paths.retain(|path| seen.insert(DiskLoader.identify(path)));
    let mut result = Formatted { files: paths.len(), changed: Vec::new(), diagnostics };
    for path in paths {
        match format_file(&path, mode) {
            Ok(changed) => {
                if changed {
                    result.changed.push(path);
                }
            }
            Err(fault) => result.diagnostics.push(*fault),
        }
    }
    result
}

/// Formats all of `input`, which is standard input. After a fault, the bytes are those that were read, or none if
/// there were too many to keep.
pub fn format_input(input: impl Read) -> (Vec<u8>, Formatted) {
    let path = Path::new(STANDARD_INPUT);
    let mut old = Vec::new();
    let read = input.take(MAX_INPUT_BYTES + 1).read_to_end(&mut old).map_err(|error| describe(&error));
    let read = read.and_then(|_| check_source(&old));
    if old.len() as u64 > MAX_INPUT_BYTES {
        old.clear();
    }
    let mut result = Formatted { files: 1, changed: Vec::new(), diagnostics: Vec::new() };
    match read.map_err(|why| unreadable(path, &why).into()).and_then(|()| formatted(path, &old)) {
        Ok(new) => {
            if new != old {
                result.changed.push(path.to_owned());
            }
            (new, result)
        }
        Err(fault) => {
            result.diagnostics.push(*fault);
            (old, result)
        }
    }
}

/// Says whether the file needed it.
fn format_file(path: &Path, mode: Mode) -> Fallible<bool> {
    let old = read_source(path).map_err(|why| unreadable(path, &why))?;
    let new = formatted(path, &old)?;
    if mode == Mode::Write && new != old {
        write_whole(path, |out| out.write_all(&new))?;
    }
    Ok(new != old)
}

fn formatted(path: &Path, bytes: &[u8]) -> Fallible<Vec<u8>> {
    cgis_syntax::format(bytes).map_err(|error| {
        let range = [error.range.start(), error.range.end()].map(u32::from);
        let place = Place::in_text(path, &cgis_syntax::decode(bytes).into(), range);
        let code = if error.kind == ErrorKind::Limit { Code::Limit } else { Code::Syntax };
        let fault = Diagnostic::error(code, place, format!("{}; the file is left as it is", error.message));
        Diagnostic { help: error.help, ..fault.labelled(error.label) }.into()
    })
}
