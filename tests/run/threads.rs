//! The CPU's results do not depend on the number of its threads.

use serde_json::Value;

use crate::common::{Folder, Outcome};

/// The outputs of a program with 300,007 floats of very different sizes, which must be the same on any threads.
#[track_caller]
fn outputs(rest: &str) -> Value {
    let lines = "//@ N = 300007\n//@ values = (random - 0.5) * exp2(20 * random)\n";
    let folder = Folder::program(&format!("{lines}PROGRAM p; INTERFACE extern in float values<N>; {rest}"));
    // Saved floats keep all their bits, so the same text means the same bits.
    let [one, two, five] = ["1", "2", "5"].map(|threads| {
        let mut command = folder.command(&["run", "p.cgis", "--backend", "cpu", "--outputs", "out.json"]);
        Outcome::of(command.args(["--format", "json"]).env("RAYON_NUM_THREADS", threads)).report();
        folder.read("out.json")
    });
    assert!(one == two && one == five, "the outputs differ");
    folder.read_json("out.json")
}

fn is_nonzero(value: &Value) -> bool {
    value.as_f64().unwrap() != 0.0
}

/// A program that writes each value into one of 13 bins, with that operator.
fn bins(operator: &str) -> Vec<Value> {
    let outputs = outputs(&format!(
        "extern inout float bins<13>;
         CODE procedure put(in float v, in int i, inout float b<_>) {{
             int at = i % 13;
             writeback b {operator} v<at>;
         }}
         CONTROL forall (v in values) put(v, indexX(v), bins);"
    ));
    outputs["bins"].as_array().unwrap().clone()
}

#[test]
fn a_float_sum() {
    let outputs = outputs(
        "extern out float total;
         CODE procedure add(in float next, reduce float sum) { sum += next; }
         CONTROL forall (v in values) add(v, total);",
    );
    assert!(is_nonzero(&outputs["total"]));
}

#[test]
fn a_float_scan() {
    let outputs = outputs(
        "extern out float sums<N>;
         CODE procedure add(in float next, reduce float sum) { sum += next; }
         CONTROL scan (v in values, s in sums) add(v, s);",
    );
    assert!(is_nonzero(&outputs["sums"][300_006]));
}

#[test]
fn writebacks_that_collide() {
    assert!(bins(":").iter().all(is_nonzero));
}

#[test]
fn writebacks_that_add_floats() {
    assert!(bins("+=").iter().all(is_nonzero));
}

#[test]
fn writebacks_from_a_loop() {
    let outputs = outputs(
        "extern inout float bins<13>; extern inout int counts<3>;
         //@ counts = 0
         CODE procedure once(in float v, in int at, in int round, inout float b<_>, inout int c<_>) {
             int one = 1;
             writeback b += v<at>;
             writeback c += one<round>;
         }
         procedure put(in float v, in int i, inout float b<_>, inout int c<_>) {
             for (int round = 0; round < i % 4; round++) once(v, (i + round) % 13, round, b, c);
         }
         CONTROL forall (v in values) put(v, indexX(v), bins, counts);",
    );
    assert_eq!(outputs["counts"], serde_json::json!([225_005, 150_003, 75_001]));
}
