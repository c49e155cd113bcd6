//! `//@ each` lines.

use serde_json::{Value, json};

use crate::assert_says;
use crate::common::{BACKENDS, Folder};

/// A program with these lines, which notes the value of `a` in each of its steps.
fn noting(lines: &str) -> Folder {
    Folder::program(&format!(
        "{lines}
//@ steps 3
//@ seen = 0
//@ n = 0
PROGRAM noting;
INTERFACE
extern in float a;
extern inout float b, seen<3>;
extern inout int n;
intern float hidden;
CODE
CONTROL
forall (s in seen) s = indexX(s) == n % 3 ? a : s;
n += 1;
hidden = b;
b = hidden;
"
    ))
}

fn seen(lines: &str, args: &[&str]) -> Value {
    let (report, outputs) = noting(&format!("//@ b = 7\n{lines}")).results(&[&["--backend", "cpu"], args].concat());
    assert_eq!((&report["generated"], &report["diagnostics"]), (&json!([]), &json!([])), "{lines}");
    outputs["seen"].clone()
}

#[test]
fn a_run_has_a_steady_clock_and_a_pointer_at_rest() {
    for backend in BACKENDS {
        let folder = noting("//@ each a = 100 * step + 60 * time + pointer.x + pointer.y + (pressed ? 9 : 0)");
        for more in [&[][..], &["--repeat", "2"], &["--fuse"]] {
            let (_, outputs) = folder.results(&[&["--backend", backend], more].concat());
            assert_eq!(outputs["seen"], json!([1.0, 102.0, 203.0]), "{backend} {more:?}");
        }
    }
}

#[test]
fn a_line_sees_the_others_of_the_same_step_in_any_order() {
    assert_eq!(seen("//@ each a = 2 * b\n//@ each b = step", &[]), json!([0.0, 2.0, 4.0]));
    assert_eq!(seen("//@ a = 10\n//@ each a = a + b", &[]), json!([17.0, 24.0, 31.0]));
    assert_eq!(seen("//@ each a = 1\n//@ each a = step", &[]), json!([0.0, 1.0, 2.0]));
}

#[test]
fn a_run_or_a_flag_overrides_it() {
    assert_eq!(seen("//@ each a = step", &["--set", "a=5"]), json!([5.0, 5.0, 5.0]));
    assert_eq!(seen("//@ each a = step\n//@ run still\n//@ a = 4", &[]), json!([4.0, 4.0, 4.0]));
    assert_eq!(seen("//@ a = 4\n//@ run moving\n//@ each a = step", &[]), json!([0.0, 1.0, 2.0]));
    assert_eq!(seen("//@ each a = a + 1", &["--set", "a=5"]), json!([6.0, 7.0, 8.0]));
}

#[test]
fn other_lines_see_its_first_value() {
    let (_, outputs) = noting("//@ each a = pointer.x + step\n//@ b = 4 * a").results(&["--backend", "cpu"]);
    assert_eq!(outputs["b"], 2.0);
}

#[test]
fn random_is_new_in_each_step_and_the_same_in_each_run() {
    let values = seen("//@ each a = random", &[]);
    assert!(values[0] != values[1] && values[1] != values[2], "{values}");
    assert_eq!(seen("//@ each a = random", &[]), values);
}

#[test]
fn the_step_goes_on_after_a_checkpoint() {
    let folder = noting("//@ each a = step");
    folder.run(&["--backend", "cpu", "--checkpoint", "c.npz"]).report();
    assert_eq!(folder.results(&["--backend", "cpu", "--resume", "c.npz"]).1["seen"], json!([3.0, 4.0, 5.0]));
}

#[test]
fn faults_are_named() {
    let faults = [
        ("//@ each seen = step", "`seen` is a stream"),
        ("//@ each hidden = step", "`hidden` is `intern`"),
        ("//@ each a = hidden", "`hidden` is no input"),
        ("//@ each a = seen", "needs one value"),
        ("//@ each a = \"a.json\"", "expected"),
        ("//@ each a = tme", "tme"),
        ("//@ a = time", "time"),
    ];
    for (line, says) in faults {
        assert_says(&noting(line).run(&[]).error("bad-run")["message"], says);
    }
}

#[test]
fn a_global_may_be_named_like_a_signal() {
    let text =
        "PROGRAM p;\n//@ each time = time\n//@ each = 2\nINTERFACE extern in float time, each; extern out float sum;
        CODE CONTROL sum += time * each;";
    let report = Folder::program(text).run(&["--steps", "31"]).report();
    assert!((report["scalars"]["sum"].as_f64().unwrap() - 15.5).abs() < 1e-4, "{report}");
    assert_eq!(report["diagnostics"], json!([]));
    let report = Folder::program(&text.replace("each = 2", "each each = time")).run(&[]).report();
    assert_says(&report["diagnostics"][0]["message"], "here `time` is the clock, not the global");
}
