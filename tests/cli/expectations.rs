//! `expect` lines, in `cgis test` and in `cgis run`.

use serde_json::json;

use crate::common::{BACKENDS, Folder, Outcome};
use crate::{DOUBLE, assert_says, place};

/// Moves a grid of bodies.
const BODIES: &str = "\
PROGRAM bodies;
INTERFACE
struct { int age; float2 at; } Body;
extern in Body before<3,2>;
extern out Body after<3,2>;
CODE
procedure move(in Body old, out Body new) { new.age = old.age + 1; new.at = old.at / 2; }
CONTROL
forall (b in before, a in after) move(b, a);
";

/// `DOUBLE` on the numbers from 0 to 3, whose sum is 6, with these lines from the third on.
fn doubling(lines: &str) -> String {
    format!("//@ N = 4\n//@ values = x\n{lines}\n{DOUBLE}")
}

fn test(folder: &Folder, args: &[&str]) -> Outcome {
    folder.cgis(&[&["test", ".", "--format", "json", "--backend", "cpu"], args].concat())
}

#[test]
fn each_run_with_a_line_is_done_on_each_back_end() {
    let runs = "//@ run sum\n//@ expect total = 6\n//@ run idle\n//@ run each\n//@ expect doubled = 2 * values";
    let folder = Folder::with(&[("a.cgis", &doubling(runs)), ("b.cgis", DOUBLE), ("c.cgish", "//@ expect total = 1")]);
    let outcome = folder.cgis(&["test", ".", "--backend", "all"]);
    let lines =
        ["sum (wgpu)", "sum (cpu)", "each (wgpu)", "each (cpu)"].map(|run| format!("test a.cgis {run} ... ok\n"));
    let expected = format!("running 4 tests\n{}\ntest result: ok. 4 passed; 0 failed; finished in", lines.concat());
    assert!(outcome.status == 0 && outcome.stdout.starts_with(&expected), "{outcome:?}");
    let report = test(&folder, &["--run", "each"]).report();
    assert_eq!((&report["passed"], &report["tests"][0]["run"]), (&json!(1), &json!("each")));
    assert_eq!(report["tests"][0]["expectations"], json!([{"name": "doubled", "line": 7, "passed": true}]));
}

#[test]
fn a_failure_names_the_first_element_that_differs() {
    let folder =
        Folder::program(&format!("//@ before = \"in.json\"\n//@ expect after = \"out.json\" within 0.25\n{BODIES}"));
    let grid = |age: i32, ys: [f32; 3]| json!([[0.0; 3], ys].map(|row| row.map(|y| json!({"age": age, "at": [0, y]}))));
    folder.write("in.json", grid(0, [2.0, 4.0, 6.0]).to_string());
    folder.write("out.json", grid(1, [1.25, 2.5, 4.0]).to_string());
    for backend in BACKENDS {
        let error = folder.cgis(&["test", "p.cgis", "--format", "json", "--backend", backend]).error("expect");
        assert_eq!(place(&error), "p.cgis:2");
        assert_eq!(error["message"], "`after.at.y` at (x, y) = (1, 1) is 2.0, but 2.5 within 0.25 was expected");
        assert_eq!(error["labels"][0]["message"], "2 of 6 elements differ, by up to 1");
    }
}

#[test]
fn a_failure_or_a_broken_program_does_not_stop_the_others() {
    let [wrong, broken, right] =
        ["//@ expect total = 7", "//@ expcet total = 6", "//@ expect total = 7 within 1"].map(doubling);
    let outcome = Folder::with(&[("a.cgis", &wrong), ("b.cgis", &broken), ("c.cgis", &right)]).cgis(&["test", "."]);
    assert_eq!(outcome.status, 1);
    assert_says(&outcome.stdout, "test b.cgis ... FAILED");
    assert_says(&outcome.stdout, "test result: FAILED. 1 passed; 2 failed");
    assert_says(&outcome.stderr, "error[expect]: `total` is 6, but 7 was expected");
    assert_says(&outcome.stderr, "b.cgis:3:5");
}

#[test]
fn nothing_to_test_is_no_pass() {
    let folder = Folder::with(&[("p.cgis", DOUBLE), ("q.cgish", "")]);
    assert_says(&test(&folder, &[]).error("bad-run"), "nothing to test: in 1 program, no run has an `expect` line");
    assert_says(&test(&folder, &["--run", "quick"]).error("bad-run"), "no run called `quick`");
    let outcome = folder.cgis(&["test", "q.cgish"]);
    assert_eq!((outcome.status, &*outcome.stdout), (1, ""));
    assert_says(&outcome.stderr, "a fragment is not run by itself");
    folder.write("p.cgis", doubling("//@ expect total = 6"));
    folder.cgis(&["test", "p.cgis", "absent.cgis", "--backend", "cpu", "--format", "json"]).error("io");
}

#[test]
fn the_right_side_means_the_inputs_as_they_were() {
    let turning = "//@ N = 4\n//@ values = x + 1\n//@ swap values doubled\n//@ steps 3\n//@ expect values = 8 * values";
    let folder = Folder::program(&format!("{turning}\n{DOUBLE}"));
    assert_eq!(test(&folder, &[]).report()["passed"], 1);
    assert_eq!(folder.run(&["--repeat", "2"]).report()["expectations"][0]["passed"], true);
    for line in ["//@ expect total = total", "//@ expect values = doubled / 2"] {
        folder.write("p.cgis", doubling(line));
        assert_says(&test(&folder, &[]).error("bad-run"), "is an output, so it has no value yet");
    }
}

#[test]
fn rounding_gets_a_tolerance_that_would_do() {
    let program = |end: &str| format!("//@ before.at = 2\n//@ expect after.at = 1.00003{end}\n{BODIES}");
    let folder = Folder::program(&program(""));
    assert_says(&test(&folder, &[]).error("expect")["help"], "`within 1e-4`");
    folder.write("p.cgis", program(" within 1e-4"));
    assert_eq!(test(&folder, &[]).report()["tests"][0]["generated"], json!(["before.age"]));
}

#[test]
fn a_file_can_be_renewed_and_must_have_the_shape() {
    let folder = Folder::program(&doubling("//@ expect doubled = \"good.json\""));
    assert_eq!(place(&test(&folder, &[]).error("bad-data")), "p.cgis:3");
    folder.run(&["--save", "doubled=good.json"]).report();
    test(&folder, &[]).report();
    folder.write("good.json", "[0, 2, 4]");
    assert_says(&test(&folder, &[]).error("size-mismatch"), "holds 3 elements, but `doubled` has 4");
}

#[test]
fn a_plain_run_checks_its_lines_unless_it_is_changed() {
    let folder = Folder::with(&[("p.cgis", &doubling("//@ expect total = 7")), ("in.json", r#"{"values": [1]}"#)]);
    folder.run(&["--outputs", "out.json"]).error("expect");
    assert_eq!(folder.read_json("out.json")["total"], 6);
    assert_says(&folder.cgis(&["run", "p.cgis"]).stdout, "expect total, line 3 ... FAILED");
    for flags in [["--set", "N=2"], ["--steps", "2"], ["--inputs", "in.json"]] {
        assert_eq!(folder.run(&flags).report()["expectations"], json!([]));
    }
}
