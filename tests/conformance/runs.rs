//! A case's runs give their outputs, or are refused, on both back ends, plain and fused.

use std::path::Path;

use serde::Deserialize;
use serde_json::{Map, Value};

use crate::common::values::difference;
use crate::common::{BACKENDS, Folder};

/// How far a float may be off, unless the run says.
const TOLERANCE: f64 = 1e-6;

/// One run of a case. It has either `outputs` or `error`.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Run {
    inputs: Map<String, Value>,
    args: Vec<String>,
    outputs: Option<Value>,
    tolerance: Option<f64>,
    /// How often CONTROL is executed.
    steps: Option<u64>,
    /// The codes that the run may be refused with, with `|` between them.
    error: Option<String>,
}

pub(crate) fn check(case: &Path, number: usize, run: &Run) {
    let folder = Folder::with(&[("in.json", &serde_json::to_string(&run.inputs).unwrap())]);
    let mut plain = vec!["run", case.to_str().unwrap(), "--format", "json", "--inputs", "in.json"];
    plain.extend(run.args.iter().map(String::as_str).filter(|&arg| arg != "--fuse"));
    let fused = [&plain[..], &["--fuse"]].concat();
    for backend in BACKENDS {
        for (way, args) in [("plain", &plain), ("fused", &fused)] {
            let what = format!("run {number} on {backend}, {way}");
            let outputs = format!("{backend}-{way}.json");
            let outcome = folder.cgis(&[args, &["--backend", backend, "--outputs", &outputs][..]].concat());
            let report = outcome.json();
            if let Some(codes) = &run.error {
                assert!(outcome.status == 1 && has_error(&report, codes), "{what} lacks `{codes}`: {outcome:?}");
                continue;
            }
            assert_eq!(outcome.status, 0, "{what}: {outcome:?}");
            assert_eq!(report["device"]["backend"], backend, "{what}");
            if let Some(steps) = run.steps {
                assert_eq!(report["steps"], steps, "the steps of {what}");
            }
            let expected = run.outputs.as_ref().expect("a run has `outputs` or `error`");
            let tolerance = run.tolerance.unwrap_or(TOLERANCE);
            assert_eq!(difference("outputs", expected, &folder.read_json(&outputs), tolerance), None, "{what}");
        }
    }
}

fn has_error(report: &Value, codes: &str) -> bool {
    let mut diagnostics = report["diagnostics"].as_array().unwrap().iter();
    diagnostics.any(|it| it["severity"] == "error" && codes.split('|').any(|code| it["code"] == code))
}
