//! Programs with known answers, each a test, through the real `cgis`. `docs/testing.md` describes their files.

#![allow(clippy::unwrap_used, reason = "the helpers of tests fail by panicking too")]

#[allow(dead_code, reason = "other suites use the rest")]
#[path = "../common/mod.rs"]
mod common;
mod diagnostics;
mod packings;
mod runs;

use std::path::Path;

use libtest_mimic::{Arguments, Trial};
use serde::Deserialize;
use serde_json::{Map, Value};
use walkdir::WalkDir;

use crate::common::repository;

/// The contents of the JSON file beside a case.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Answers {
    runs: Vec<runs::Run>,
    /// The figures of the best packing, by profile.
    packings: Map<String, Value>,
}

fn main() {
    let root = repository().join("tests/conformance/cases");
    let mut tests = Vec::new();
    for entry in WalkDir::new(&root).sort_by_file_name() {
        let path = entry.unwrap().into_path();
        if path.extension().is_some_and(|it| it == "json") {
            assert!(path.with_extension("cgis").exists(), "{} belongs to no case", path.display());
        }
        if path.extension().is_some_and(|it| it == "cgis") {
            let name = path.strip_prefix(&root).unwrap().with_extension("").to_str().unwrap().replace('\\', "/");
            tests.push(Trial::test(name, move || {
                check(&path);
                Ok(())
            }));
        }
    }
    assert!(!tests.is_empty(), "there are no cases in {}", root.display());
    libtest_mimic::run(&Arguments::from_args(), tests).exit();
}

fn check(case: &Path) {
    diagnostics::check(case);
    let answers = answers(&case.with_extension("json"));
    for (number, run) in answers.runs.iter().enumerate() {
        runs::check(case, number, run);
    }
    for (profile, best) in &answers.packings {
        packings::check(case, profile, best);
    }
}

fn answers(path: &Path) -> Answers {
    if !path.exists() {
        return Answers::default();
    }
    serde_json::from_slice(&std::fs::read(path).unwrap()).unwrap()
}
