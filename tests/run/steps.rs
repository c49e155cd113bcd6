//! Reductions, matrix steps and the order of steps.

use serde_json::json;

use crate::check;
use crate::common::{BACKENDS, Folder};

#[test]
fn a_reduction_keeps_the_order_and_ignores_the_old_value() {
    let marks: Vec<i32> = (0..9000).map(|i| if i % 701 == 700 { i } else { 0 }).collect();
    check(
        "extern in int marks<N>; extern inout int first, last;
         CODE
         procedure earliest(in int next, reduce int found) { if (found == 0) found = next; }
         procedure latest(reduce int found, in int next) { if (next != 0) found = next; }
         CONTROL forall (m in marks) { earliest(m, first); latest(last, m); }",
        json!({"marks": marks, "first": 5, "last": 5}),
        json!({"first": 700, "last": 8411}),
    );
}

#[test]
fn a_later_call_reads_the_result_of_a_reduction() {
    check(
        "extern inout int heights<N>; intern int lowest;
         CODE
         procedure least(in int h, reduce int low) { low = low min h; }
         procedure lower(inout int h, in int by) { h -= by; }
         CONTROL forall (h in heights) { least(h, lowest); lower(h, lowest); }",
        json!({"heights": [12, 7, 30]}),
        json!({"heights": [5, 0, 23]}),
    );
}

#[test]
fn a_product_may_overwrite_its_operands() {
    check(
        "extern inout float m<2,2> : matrix, v<2> : vector;
         CODE CONTROL matmatmul(m, m, m); matvecmul(m, v, v);",
        json!({"m": [[1, 1], [1, 0]], "v": [3, 2]}),
        json!({"m": [[2.0, 1.0], [1.0, 1.0]], "v": [8.0, 5.0]}),
    );
}

#[test]
fn more_launches_than_timestamps_are_all_counted() {
    let folder = Folder::program(
        "PROGRAM p; INTERFACE extern inout int ticks<2>;
         CODE procedure tick(inout int t) { t += 1; }
         CONTROL forall (t in ticks) tick(t);",
    );
    for backend in BACKENDS {
        let (report, outputs) = folder.results(&["--set", "ticks=x", "--steps", "5000", "--backend", backend]);
        assert_eq!(outputs["ticks"], json!([5000, 5001]));
        assert_eq!((&report["kernels"][0]["launches"], &report["kernels"][0]["bytes"]), (&json!(5000), &json!(16)));
    }
}

#[test]
fn each_repeat_starts_from_the_same_data() {
    // `kept` is never written, `counts` is no input, and the run's swap makes `left` one that changes.
    for line in ["", "//@ swap left right"] {
        let folder = Folder::program(&format!(
            "//@ kept = x + 1\n//@ left = 10\n//@ right = 20\n{line}
             PROGRAM p;
             INTERFACE extern in int kept<3>, left<3>, right<3>; extern out int total; intern int counts<3>;
             CODE procedure more(in int a, in int b, inout int c) {{ c += a + b; }}
             procedure add(in int c, reduce int sum) {{ sum += c; }}
             CONTROL forall (a in kept, b in left, c in counts) {{ more(a, b, c); add(c, total); }}"
        ));
        for backend in BACKENDS {
            assert_eq!(folder.run(&["--repeat", "3", "--backend", backend]).report()["scalars"]["total"], 36);
        }
    }
}
