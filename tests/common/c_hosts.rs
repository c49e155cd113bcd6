//! Builds hosts with the system's C and C++ compilers, against the C library.

use std::path::PathBuf;
use std::process::Command;
use std::sync::LazyLock;

use serde_json::Value;

use super::{Folder, Outcome, repository};

/// Each language that a header must suit: its compiler and its options.
pub(crate) const C99: &[&str] = &["cc", "-std=c99"];
pub(crate) const CPP: &[&str] = &["c++", "-x", "c++", "-std=c++11"];
const STRICT: [&str; 4] = ["-Wall", "-Wextra", "-pedantic", "-Werror"];

/// The files of the C library and of the examples in Rust. `cargo test` makes none of them for this test, so it asks for them.
static BUILT: LazyLock<Vec<PathBuf>> = LazyLock::new(|| {
    let args = ["build", "--workspace", "--locked", "--lib", "--examples", "--message-format", "json"];
    let mut cargo = Command::new(env!("CARGO"));
    // Build scripts can watch what cargo tells a test about its package, and would then run again.
    let told = ["CARGO_PKG_", "CARGO_MANIFEST_", "CARGO_BIN_"];
    for (name, _) in std::env::vars().filter(|(name, _)| told.iter().any(|start| name.starts_with(start))) {
        cargo.env_remove(name);
    }
    let messages = succeed(cargo.args(args).current_dir(repository())).stdout;
    let messages = messages.lines().map(|line| serde_json::from_str::<Value>(line).unwrap());
    messages.filter_map(|it| serde_json::from_value::<Vec<PathBuf>>(it["filenames"].clone()).ok()).flatten().collect()
});

pub(crate) fn built(name: &str) -> &'static PathBuf {
    BUILT.iter().find(|path| path.ends_with(name)).unwrap_or_else(|| panic!("cargo did not build {name}"))
}

#[track_caller]
pub(crate) fn succeed(command: &mut Command) -> Outcome {
    let outcome = Outcome::of(command);
    assert_eq!(outcome.status, 0, "{command:?}\n{}\n{}", outcome.stdout, outcome.stderr);
    outcome
}

/// A compiler that works in `folder`, and takes no warning.
pub(crate) fn compiler(folder: &Folder, language: &[&str]) -> Command {
    let mut command = Command::new(language[0]);
    command.args(&language[1..]).args(STRICT).arg("-I.").current_dir(folder.path(""));
    command
}

/// Builds `host` from `sources` and the shared library.
pub(crate) fn link(folder: &Folder, language: &[&str], sources: &[&str]) {
    let library = built(&format!("libcgis{}", std::env::consts::DLL_SUFFIX)).parent().unwrap().display();
    let options = [format!("-L{library}"), format!("-Wl,-rpath,{library}"), "-lcgis".into()];
    succeed(compiler(folder, language).args(sources).args(["-o", "host"]).args(options));
}

pub(crate) fn host(folder: &Folder, args: &[&str]) -> Command {
    let mut command = Command::new(folder.path("host"));
    command.args(args).current_dir(folder.path(""));
    command
}
