//! JSON inputs and outputs.

use serde_json::json;

use crate::common::Folder;
use crate::{DOUBLE, assert_says, place};

/// Holds data of every kind, and leaves it alone.
const KEEP: &str = "\
PROGRAM keep;
INTERFACE
struct { float2 at; bool live; } cell;
extern inout cell cells<W,H>;
extern inout float reals<N>;
extern inout uint mask;
extern inout int3 block<X,Y,Z>;
CODE
CONTROL
";

#[test]
fn data_of_every_kind_comes_back_as_it_went_in() {
    let cell = |x: f64, live: bool| json!({"at": [x, -x], "live": live});
    let inputs = json!({
        "cells": [[cell(1.5, true), cell(2.5, false), cell(3.5, true)], [cell(4.5, false), cell(5.5, true), cell(6.5, true)]],
        "reals": [0.1, -0.0, 1e-45, 3.4028235e38, 16777216.0, "NaN", "inf", "-inf"],
        "mask": u32::MAX,
        "block": [[[[i32::MIN, i32::MAX, 0]], [[1, 2, 3]]]],
    });
    let folder = Folder::with(&[("p.cgis", KEEP), ("in.json", &inputs.to_string())]);
    let (report, outputs) = folder.results(&["--inputs", "in.json"]);
    assert_eq!(outputs.to_string(), inputs.to_string());
    assert_eq!(report["sizes"], json!({"W": 3, "H": 2, "N": 8, "X": 1, "Y": 2, "Z": 1}));
    assert_eq!((&report["generated"], &report["scalars"]), (&json!([]), &json!({"mask": u32::MAX})));
}

#[test]
fn a_field_can_be_given_by_its_path() {
    let folder =
        Folder::with(&[("p.cgis", KEEP), ("in.json", r#"{"cells.at": [[[7, 8]]], "N": 1, "X": 1, "Y": 1, "Z": 1}"#)]);
    assert_eq!(folder.results(&["--inputs", "in.json"]).1["cells"][0][0]["at"], json!([7.0, 8.0]));
}

#[test]
fn faulty_data_is_refused_at_its_place() {
    let cases = [
        (r#"{"reels": [1]}"#, "bad-data", 2, "no size or data called `reels`"),
        (r#"{"reals": [1, "2"]}"#, "bad-data", 15, "`reals[1]` should be a number"),
        (r#"{"reals": [1, null]}"#, "bad-data", 15, "but is null"),
        (r#"{"reals": [1e39]}"#, "bad-data", 12, "does not fit `float`"),
        (r#"{"reals": 1}"#, "bad-data", 11, "should be an array of elements"),
        (r#"{"reals": [None]}"#, "bad-data", 12, "not valid JSON"),
        (r#"{"reals": [1, 2"#, "bad-data", 15, "ends too early"),
        (r#"{"mask": -1}"#, "bad-data", 10, "does not fit `uint`"),
        (r#"{"mask": 1.5}"#, "bad-data", 10, "a whole number"),
        (r#"{"mask": true}"#, "bad-data", 10, "a whole number"),
        (r#"{"mask": 1, "mask": 2}"#, "bad-data", 13, "given twice"),
        (r#"{"cells": [[{"at": [1, 2]}]]}"#, "bad-data", 13, "`cells[0][0]` lacks the field `live`"),
        (r#"{"cells": [[{"at": [1], "live": true}]]}"#, "bad-data", 20, "`cells[0][0].at` should be a `float2`"),
        (r#"{"cells": [[{"at": [1, 2], "live": 1}]]}"#, "bad-data", 36, "`true` or `false`"),
        (r#"{"cells": [[{"to": [1, 2]}]]}"#, "bad-data", 14, "has no field `to`"),
        (r#"{"cells.live": [[true], [true, false]]}"#, "size-mismatch", 25, "has 2 elements, but the first row has 1"),
        (r#"{"reals": []}"#, "size-mismatch", 11, "at least 1"),
        (r#"{"N": 0}"#, "size-mismatch", 2, "at least 1"),
        (r#"{"N": "4"}"#, "bad-data", 7, "a whole number"),
        (r#"{"mask": 1,}"#, "bad-data", 12, "a comma must not come last"),
        (r#"{"reals": [1, ]}"#, "bad-data", 15, "a comma must not come last"),
        ("// data\n{}", "bad-data", 1, "no comments"),
        ("[1]", "bad-data", 1, "expected an object"),
        ("", "bad-data", 1, "it is empty"),
    ];
    let folder = Folder::program(KEEP);
    for (text, code, column, words) in cases {
        folder.write("in.json", text);
        let error = folder.run(&["--inputs", "in.json"]).error(code);
        assert_says(&error["message"], words);
        assert_eq!((place(&error), &error["column"]), ("in.json:1".into(), &json!(column)), "{text}");
    }
}

#[test]
fn deep_nesting_is_only_a_wrong_type() {
    let text = format!(r#"{{"reals": {}{}}}"#, "[".repeat(100_000), "]".repeat(100_000));
    Folder::with(&[("p.cgis", KEEP), ("in.json", &text)]).run(&["--inputs", "in.json"]).error("bad-data");
}

#[test]
fn json_as_windows_saves_it_is_read() {
    let text = "\u{feff}{\r\n  \"values\": [1.0, 2e1]\r\n}\r\n";
    let folder = Folder::with(&[("p.cgis", DOUBLE), ("IN.JSON", text)]);
    folder.write("wide.json", text.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>());
    for file in ["IN.JSON", "wide.json"] {
        assert_eq!(folder.results(&["--inputs", file]).1, json!({"doubled": [2, 40], "total": 21}));
    }
}

#[test]
fn set_beats_the_inputs_file_which_beats_the_lines() {
    let folder = Folder::program(&format!("//@ N = 2\n//@ values = 5\n{DOUBLE}"));
    folder.write("in.json", r#"{"values": [1, 2, 3]}"#);
    assert_eq!(folder.results(&[]).1["doubled"], json!([10, 10]));
    assert_eq!(folder.results(&["--inputs", "in.json"]).1["doubled"], json!([2, 4, 6]));
    assert_eq!(folder.results(&["--inputs", "in.json", "--set", "values=x"]).1["doubled"], json!([0, 2, 4]));
}

#[test]
fn a_line_names_a_file_beside_its_program() {
    let program = |file: &str| format!("//@ values = \"{file}\"\n{DOUBLE}");
    let folder = Folder::with(&[("sub/p.cgis", &program("v.json")), ("sub/v.json", "[3, 4]"), ("v.xlsx", "3")]);
    let report = folder.cgis(&["run", "sub/p.cgis", "--format", "json"]).report();
    assert_eq!((&report["sizes"], &report["scalars"]), (&json!({"N": 2}), &json!({"total": 7})));
    for (file, words) in [("v.xlsx", "not a kind of data file"), ("absent.json", "cannot read")] {
        folder.write("p.cgis", program(file));
        let error = folder.run(&[]).error("bad-data");
        assert_says(&error["message"], words);
        assert_eq!(place(&error), "p.cgis:1");
    }
}

#[test]
fn a_failed_run_leaves_the_outputs_file_alone() {
    let folder = Folder::with(&[("p.cgis", DOUBLE), ("out.json", "precious")]);
    folder.run(&["--outputs", "out.json", "--set", "N=0"]).error("bad-run");
    assert_eq!(folder.read("out.json"), "precious");
    assert_eq!(std::fs::read_dir(folder.path("")).unwrap().count(), 2);
}

#[test]
fn a_place_that_cannot_take_the_outputs_is_refused_before_the_run() {
    let folder = Folder::program(DOUBLE);
    for (path, code) in [("absent/out.json", "io"), ("p.cgis", "bad-data")] {
        let outcome = folder.run(&["--outputs", path]);
        outcome.error(code);
        assert_eq!(outcome.json()["device"], json!(null));
    }
}
