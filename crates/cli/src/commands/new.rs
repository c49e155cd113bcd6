//! `cgis new`: a first program, which the VS Code extension offers too.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use cgis_driver::Code;
use cgis_driver::diagnostic::{Diagnostic, Place};
use cgis_driver::loader::describe;
use cgis_project::format::format_input;

use crate::args::Format;
use crate::console::{self, BOLD, paint};
use crate::output::{fail, status};

/// The program.
const TEMPLATE: &str = include_str!("new.cgis");

/// Its header, which gets the new name.
const HEADER: &str = "PROGRAM rings;";

/// Writes the program to `path`, and says what to do with it.
pub(crate) fn new(path: &Path) -> ExitCode {
    let name = program_name(&path.file_stem().unwrap_or_default().to_string_lossy());
    let Err(error) = create(path, &TEMPLATE.replacen(HEADER, &format!("PROGRAM {name};"), 1)) else {
        return status(console::print(&next_steps(path)));
    };
    let (why, help) = match error.kind() {
        ErrorKind::AlreadyExists => ("it exists already".into(), "choose another name; `cgis new` replaces nothing"),
        ErrorKind::NotFound => ("its folder does not exist".into(), "create the folder first"),
        _ => (describe(&error), "choose another name or folder"),
    };
    let message = format!("cannot create `{}`: {why}", path.display());
    fail(Format::Text, vec![Diagnostic::error(Code::Io, Place::whole(path), message).help(help)])
}

/// The file that the argument stands for, which ends in `.cgis`.
pub(crate) fn file(given: PathBuf) -> Result<PathBuf, &'static str> {
    let text = given.to_string_lossy().to_lowercase();
    let name = text.rsplit(std::path::is_separator).next().unwrap_or_default();
    if matches!(name, "" | "." | ".." | ".cgis") {
        Err("it must end in the program's name, as `blur` and `filters/blur.cgis` do")
    } else if name.ends_with(".cgish") {
        Err("a `.cgish` file is a fragment; a program's name ends in `.cgis`")
    } else {
        Ok(if name.ends_with(".cgis") { given } else { given.with_added_extension("cgis") })
    }
}

/// The name nearest to `stem` that a program may have.
fn program_name(stem: &str) -> String {
    let words: Vec<_> = stem.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty()).collect();
    let parses = |name: &str| {
        format_input(format!("PROGRAM {name}; INTERFACE CODE CONTROL").as_bytes()).1.diagnostics.is_empty()
    };
    match words.join("_") {
        name if name.is_empty() => "program".into(),
        name if parses(&name) => name,
        name => format!("program_{name}"),
    }
}

/// Writes a file where there is nothing, not even a link. A failure leaves no file.
fn create(path: &Path, text: &str) -> io::Result<()> {
    let mut file = File::create_new(path)?;
    let written = file.write_all(text.as_bytes()).and_then(|()| file.sync_all());
    drop(file);
    written.inspect_err(|_| drop(fs::remove_file(path)))
}

/// Commands to try, ready to be pasted.
fn next_steps(path: &Path) -> String {
    let file = argument(path);
    let picture = argument(&path.with_extension("png"));
    let created = paint(BOLD, console::plain(&path.to_string_lossy()));
    format!(
        "created {created}\n\nRun it, see its times and save its picture:\n  cgis run {file} --show {picture}\n\
         Check what it expects:\n  cgis test {file}\n"
    )
}

/// A path as one word for a shell, which no command takes for a flag.
fn argument(path: &Path) -> String {
    let text = console::plain(&path.to_string_lossy());
    let text = if text.starts_with('-') { format!("./{text}") } else { text };
    if cfg!(windows) {
        return format!("\"{text}\"");
    }
    // Only a NUL cannot be quoted, and plain text has none.
    shlex::try_quote(&text).unwrap_or_default().into_owned()
}
