//! A case's packing for a profile is as good as the best.

use std::path::Path;

use serde_json::{Value, json};

use crate::common::Folder;
use crate::common::values::difference;

pub(crate) fn check(case: &Path, profile: &str, best: &Value) {
    let report =
        Folder::with(&[]).cgis(&["pack", case.to_str().unwrap(), "--profile", profile, "--format", "json"]).json();
    let kernels = report["kernels"].as_array().unwrap();
    let figures = json!({
        "violations": report["violations"],
        "omega": report["omega"],
        "badness": report["badness"],
        "badness_sum": kernels.iter().map(|kernel| kernel["badness"].as_u64().unwrap()).sum::<u64>(),
        "texture_count": report["textures"].as_array().unwrap().len(),
    });
    assert_eq!(difference(profile, best, &figures, 0.0), None);
}
