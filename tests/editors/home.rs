//! An empty home folder, in which a test follows the manual's steps.

use std::env;
use std::ffi::OsStr;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::Command;

use tempfile::TempDir;

const MANUAL: &str = include_str!("../../docs/editors.md");

/// The repository's folder.
pub(crate) fn repository() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..").canonicalize().unwrap()
}

/// The programs and fragments below a folder, which may be given from the repository's.
pub(crate) fn programs_in(folder: impl AsRef<Path>) -> Vec<PathBuf> {
    let entries = walkdir::WalkDir::new(repository().join(folder)).sort_by_file_name().into_iter();
    let paths = entries.map(|entry| entry.unwrap().into_path());
    paths.filter(|path| path.extension().is_some_and(|ending| ending == "cgis" || ending == "cgish")).collect()
}

/// The first block of code in this language, after a heading of the manual.
pub(crate) fn from_manual(heading: &str, language: &str) -> &'static str {
    let section = MANUAL.split_once(&format!("# {heading}\n")).unwrap().1;
    section.split_once(&format!("```{language}\n")).unwrap().1.split_once("```").unwrap().0
}

/// Tells whether a test has what it needs. If not, it is skipped, or fails in CI.
pub(crate) fn require(what: &str, probe: &mut Command) -> bool {
    let found = probe.output().is_ok_and(|done| done.status.success());
    if !found {
        assert!(env::var_os("CI").is_none(), "{what} is not installed");
        // The harness would hide what `eprintln!` prints.
        _ = writeln!(std::io::stderr(), "SKIPPED: {what} is not installed");
    }
    found
}

/// Runs a command, which must succeed, and gives all that it printed.
pub(crate) fn succeed(command: &mut Command) -> String {
    let done = command.output().unwrap();
    let said = String::from_utf8_lossy(&[done.stdout, done.stderr].concat()).into_owned();
    assert!(done.status.success(), "{said}");
    said
}

/// A user's home folder, with `cgis` on the `PATH`.
pub(crate) struct Home(TempDir);

impl Home {
    pub(crate) fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    /// Runs the shell commands that the manual has under this heading.
    pub(crate) fn install(&self, heading: &str) {
        succeed(self.command("sh").args(["-ec", from_manual(heading, "sh")]).current_dir(repository()));
    }

    /// A command that runs in this folder, and takes all its settings from it.
    pub(crate) fn command(&self, program: impl AsRef<OsStr>) -> Command {
        let ours = Path::new(env!("CARGO_BIN_EXE_cgis")).parent().unwrap().to_owned();
        let others = env::var_os("PATH").unwrap();
        let mut command = Command::new(program);
        command.current_dir(&self.0).env("HOME", self.0.path()).env("LC_ALL", "C.UTF-8");
        command.env("PATH", env::join_paths([ours].into_iter().chain(env::split_paths(&others))).unwrap());
        for folder in ["CONFIG", "DATA", "STATE", "CACHE"] {
            command.env_remove(format!("XDG_{folder}_HOME"));
        }
        command
    }

    pub(crate) fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub(crate) fn write(&self, name: &str, text: &str) {
        std::fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        std::fs::write(self.path(name), text).unwrap();
    }

    pub(crate) fn read(&self, name: &str) -> String {
        std::fs::read_to_string(self.path(name)).unwrap()
    }
}
