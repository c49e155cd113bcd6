//! The files in `examples/data/`, which hold what the plain Rust versions compute.

use serde_json::{Value, json};

use crate::common::repository;

/// Rounds to the four decimals that the files keep.
pub(super) fn rounded(value: f64) -> f64 {
    // Adding zero turns -0 into 0.
    (value * 1e4).round() / 1e4 + 0.0
}

/// Asserts that a file holds the stream with these elements, by column and row. `UPDATE_EXPECT=1` rewrites it.
#[track_caller]
pub(super) fn assert_stream(name: &str, [width, height]: [i32; 2], element: impl Fn(i32, i32) -> Value) {
    assert_list(name, (0..height).map(|y| (0..width).map(|x| element(x, y)).collect()).collect());
}

/// The same for a list of rows, or of the elements of a 1-D stream.
#[track_caller]
pub(super) fn assert_list(name: &str, rows: Vec<Value>) {
    let path = repository().join("examples/data").join(name);
    if std::env::var_os("UPDATE_EXPECT").is_some() {
        let lines: Vec<String> = rows.iter().map(Value::to_string).collect();
        std::fs::write(&path, format!("[{}]\n", lines.join(",\n "))).unwrap();
    }
    let saved: Value = serde_json::from_slice(&std::fs::read(path).unwrap()).unwrap();
    assert_eq!(saved, json!(rows), "{name} is out of date; UPDATE_EXPECT=1 rewrites it");
}
