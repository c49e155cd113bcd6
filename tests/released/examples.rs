//! The released examples check, and their small runs give the released results.

use std::path::PathBuf;

use serde_json::{Map, Value};

use crate::common::Folder;
use crate::common::values::difference;
use crate::frozen_folder;

/// How far a float may be off. Devices round differently, and the results have five digits.
const TOLERANCE: f64 = 1e-3;

fn examples() -> Vec<PathBuf> {
    let files = std::fs::read_dir(frozen_folder().join("examples")).unwrap().map(|entry| entry.unwrap().path());
    let examples: Vec<PathBuf> = files.filter(|path| path.extension().is_some_and(|it| it == "cgis")).collect();
    assert_eq!(examples.len(), 22);
    examples
}

/// Does each run that `results/` has outputs for. A run also fails if it does not meet its own `expect` lines.
fn check_results(backend: &str) {
    for example in examples() {
        let name = example.file_stem().unwrap().to_str().unwrap();
        let results = std::fs::read(frozen_folder().join(format!("results/{name}.json"))).unwrap();
        let runs: Map<String, Value> = serde_json::from_slice(&results).unwrap();
        assert!(!runs.is_empty(), "{name} has no results");
        for (run, expected) in &runs {
            let folder = Folder::with(&[]);
            let path = example.to_str().unwrap();
            let outcome = folder.cgis(&["run", path, "--run", run, "--backend", backend, "--outputs", "out.json"]);
            assert_eq!(outcome.status, 0, "run `{run}` of {name}: {outcome:?}");
            let found = difference("outputs", expected, &folder.read_json("out.json"), TOLERANCE);
            assert_eq!(found, None, "run `{run}` of {name}");
        }
    }
}

#[test]
fn all_check() {
    let examples = examples();
    let mut args = vec!["check"];
    args.extend(examples.iter().map(|path| path.to_str().unwrap()));
    let outcome = Folder::with(&[]).cgis(&args);
    assert_eq!(outcome.status, 0, "{outcome:?}");
}

#[test]
fn all_give_their_results_on_the_cpu() {
    check_results("cpu");
}

#[test]
fn all_give_their_results_on_wgpu() {
    check_results("wgpu");
}
