//! Sizes that are given, inferred or made up.

use serde_json::{Value, json};

use crate::common::Folder;
use crate::{DOUBLE, assert_says, labels, place};

/// A program of `lines` and `data` that does nothing. The lines come first.
fn idle(lines: &str, data: &str) -> Folder {
    Folder::program(&format!("{lines}\nPROGRAM idle;\nINTERFACE\n{data}\nCODE\nCONTROL\n"))
}

fn sizes(lines: &str, data: &str) -> Value {
    idle(lines, data).run(&[]).report()["sizes"].clone()
}

#[test]
fn what_nobody_gave_is_made_up_repeatably_and_said() {
    let folder = Folder::program(DOUBLE);
    let (report, outputs) = folder.results(&[]);
    assert_eq!((&report["sizes"], &report["generated"]), (&json!({"N": 65536}), &json!(["N", "values"])));
    assert!(outputs["doubled"].as_array().unwrap().iter().all(|value| (2..=32).contains(&value.as_i64().unwrap())));
    assert_eq!(folder.results(&[]).1, outputs);
    assert_says(&folder.cgis(&["run", "p.cgis"]).stdout, "made up: N, values");
}

#[test]
fn the_usual_size_depends_on_the_dimensions() {
    let data = "intern float a<N>, b<W,H>, row<W>, c<X,Y,Z>;";
    assert_eq!(sizes("", data), json!({"N": 65536, "W": 512, "H": 512, "X": 64, "Y": 64, "Z": 64}));
}

#[test]
fn made_up_sizes_meet_the_requirements() {
    let data = "intern float a<W,H>;";
    assert_eq!(sizes("//@ require W == 2 * H", data), json!({"W": 512, "H": 256}));
    assert_eq!(sizes("//@ require W % 7 == 0\n//@ require H <= 100", data), json!({"W": 511, "H": 100}));
    assert_eq!(sizes("//@ H = 3 * W\n//@ require H == 60", data), json!({"W": 20, "H": 60}));
    assert_eq!(sizes("//@ W = 30\n//@ require W % H == 0", data), json!({"W": 30, "H": 30}));
}

#[test]
fn made_up_scalars_meet_the_requirements() {
    let folder =
        idle("//@ require n > 100 and rate < 0.25 and rate > 0", "extern inout int n; extern inout float rate;");
    assert_eq!(folder.run(&[]).report()["scalars"], json!({"n": 101, "rate": 0.125}));
}

#[test]
fn a_size_that_cannot_be_made_up_is_asked_for() {
    let error = idle("//@ require N + N == 7", "intern float a<N>;").run(&[]).error("size-mismatch");
    assert_eq!(place(&error), "p.cgis:1");
    assert_says(&error["help"], "could be made up for `N`");
}

#[test]
fn a_given_size_that_breaks_a_requirement_is_refused() {
    let error = idle("//@ require N < 5\n//@ N = 9", "intern float a<N>;").run(&[]).error("size-mismatch");
    assert_says(&error["message"], "`N` is 9");
    assert_eq!(labels(&error), ["p.cgis:1", "p.cgis:2"]);
}

#[test]
fn a_size_follows_from_the_data_of_a_derived_one() {
    let folder = idle("", "extern in int starts<(N + 1)>; extern out int rows<N>, both<(2 * N)>;");
    folder.write("in.json", r#"{"starts": [0, 2, 5, 9]}"#);
    let (report, outputs) = folder.results(&["--inputs", "in.json"]);
    assert_eq!((&report["sizes"], &report["generated"]), (&json!({"N": 3}), &json!([])));
    assert_eq!(outputs["both"].as_array().unwrap().len(), 6);
}

#[test]
fn a_size_follows_from_one_that_it_must_equal() {
    let folder = Folder::program(&DOUBLE.replace("doubled<N>", "doubled<M>"));
    assert_eq!(folder.run(&["--set", "M=3"]).report()["sizes"], json!({"N": 3, "M": 3}));
}

#[test]
fn a_flag_can_build_on_the_line_that_it_overrides() {
    let folder = idle("//@ W = 10", "intern float a<W>;");
    assert_eq!(folder.run(&["--set", "W=W*3"]).report()["sizes"], json!({"W": 30}));
}

#[test]
fn a_conflict_names_both_sources() {
    let folder = Folder::program(&DOUBLE.replace("doubled<N>", "doubled<M>"));
    folder.write("in.json", "{\n\"values\": [1, 2, 3]}");
    let error = folder.run(&["--inputs", "in.json", "--set", "M=4"]).error("size-mismatch");
    let mut places = labels(&error);
    places.sort();
    assert_eq!(places, ["<command line>:1", "in.json:2", "p.cgis:9"]);
    let error = folder.run(&["--inputs", "in.json", "--set", "N=4"]).error("size-mismatch");
    assert_eq!(error["message"], "`values` has 3 elements, but `N` is 4");
    assert_eq!(labels(&error), ["in.json:2", "p.cgis:3", "<command line>:1"]);
}

#[test]
fn a_size_beyond_any_device_is_a_limit() {
    idle("//@ W = 2000000000", "extern out float4 a<W,W>;").run(&[]).error("limit");
}
