//! How every command ends: with its diagnostics or its JSON, and a status.

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use cgis_driver::diagnostic::Diagnostic;
use cgis_run::exit_now;
use serde_json::json;

use crate::args::Format;
use crate::console;
use crate::render::render;

/// Reports a command that has no result.
pub(crate) fn fail(format: Format, mut diagnostics: Vec<Diagnostic>) -> ExitCode {
    report(format, &mut diagnostics);
    ExitCode::FAILURE
}

/// The status after some runs. If one left its device `stuck`, the process ends here.
pub(crate) fn conclude(success: bool, stuck: bool) -> ExitCode {
    if stuck {
        exit_now(i32::from(!success));
    }
    status(success)
}

/// Prints diagnostics alone: as text on standard error, or as the JSON object. Says whether that worked.
pub(crate) fn report(format: Format, diagnostics: &mut [Diagnostic]) -> bool {
    shorten(diagnostics);
    if format == Format::Json {
        return print_json(&json!({"diagnostics": to_json(diagnostics)}));
    }
    diagnostics.iter().for_each(|diagnostic| console::tell(&(render(diagnostic) + "\n")));
    true
}

/// Names the files below the current folder from there.
pub(crate) fn shorten(diagnostics: &mut [Diagnostic]) {
    shorten_paths(diagnostics.iter_mut().flat_map(Diagnostic::places_mut).map(|place| &mut place.file));
}

/// The same for any paths.
pub(crate) fn shorten_paths<'a>(paths: impl Iterator<Item = &'a mut PathBuf>) {
    let Ok(here) = dunce::canonicalize(".") else { return };
    for path in paths {
        if let Ok(short) = path.strip_prefix(&here).or_else(|_| path.strip_prefix(".")) {
            *path = if short == Path::new("") { ".".into() } else { short.to_owned() };
        }
    }
}

/// A report's `diagnostics`.
pub(crate) fn to_json(diagnostics: &[Diagnostic]) -> serde_json::Value {
    diagnostics.iter().map(Diagnostic::to_json).collect()
}

/// Prints the one object, and says whether that worked.
pub(crate) fn print_json(value: &serde_json::Value) -> bool {
    console::print_raw(format!("{value}\n"))
}

/// The exit status.
pub(crate) fn status(success: bool) -> ExitCode {
    if success { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}
