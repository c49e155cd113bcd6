//! What a kernel reads and how long it loops is decided for the code that really runs.
//!
//! These have endless kernels, which can hang a real GPU, so they name the software driver.

use std::process::Stdio;
use std::time::Duration;

use serde_json::Value;

use crate::common::Folder;
use crate::{assert_says, place};

const SOFTWARE: [&str; 4] = ["--backend", "wgpu", "--device", "llvmpipe"];

/// A program that clears `v`, whose old values are all 1. `body` may read them through `e` or through `all`.
fn clearing(body: &str) -> Folder {
    Folder::program(&format!(
        "//@ v = 1
        PROGRAM p; INTERFACE extern inout int v<100000>; CODE
        procedure tenth(in int divisor, out int result) {{ result = 10 / divisor; }}
        procedure k(inout int e, in int at, in int all<_>) {{ {body} e = 0; }}
        CONTROL forall (e in v) k(e, indexX(e), v);"
    ))
}

/// The diagnostics of a checked run with this code.
fn findings(folder: &Folder, code: &str) -> Vec<Value> {
    let mut all = folder.run(&["--checked"]).report()["diagnostics"].as_array().unwrap().clone();
    all.retain(|diagnostic| diagnostic["code"] == code);
    all
}

#[test]
fn a_read_whose_result_is_unused_sees_the_old_values_in_a_checked_run() {
    let bodies = [
        "gather e: left<-1>; int _unused = 10 / left;",
        "gather e wrap: far<-5000>; int _unused = 10 / far;",
        "int _unused = 10 / all[at - 1 max 0];",
        "gather e: left<-1>; int _unused = tenth(left);",
        "gather e: left<-1>; e = 10 / left;",
        "gather e: left<-1>; if (10 / left > 3) { int _unused = 1; }",
    ];
    for body in bodies {
        assert_eq!(findings(&clearing(body), "division-by-zero"), [Value::Null; 0], "{body}");
    }
}

#[test]
fn a_fault_in_such_a_read_is_found_at_every_element() {
    let found = findings(&clearing("gather e: left<-1>; int _unused = 10 / (left - 1);"), "division-by-zero");
    assert_eq!(found.len(), 1, "{found:#?}");
    assert_says(&found[0]["message"], "times, first at element [0]");
    assert_says(&found[0]["message"].as_str().unwrap().replace(',', ""), "(100000 times");
}

#[test]
fn a_read_whose_result_is_unused_sees_the_old_values_in_a_counted_run() {
    let folder = clearing("gather e: left<-1>; int _rounds = 0;\nif (left == 1)\n_rounds = 1;\n");
    let report = folder.run(&["--lines"]).report();
    let line = report["lines"].as_array().unwrap().iter().find(|line| line["line"] == 6);
    assert_eq!(line.unwrap()["runs"], 100_000);
}

/// A program whose kernel has this body on line 4. `x` is 1, and the size `n` is 4096.
fn looping(body: &str) -> Folder {
    Folder::program(&format!(
        "//@ a = 1
        PROGRAM p; INTERFACE extern in uint a<4>; extern out uint b<4>; intern int long<4096>; CODE
        procedure spin(inout uint y) {{ for (int l = 0; l < 4096; l++) y = y * y + uint(l); }}
        procedure k(in uint x, out uint y, in int _long<n>) {{ y = 5; {body} }}
        CONTROL forall (x in a, y in b) k(x, y, long);"
    ))
}

#[test]
fn an_endless_loop_does_not_end_well_without_a_time_out() {
    let bodies = [
        "int i = 0; while (i < 10) y += x;",
        "int i = 0; do y += x; while (i < 10);",
        "for (int i = 0; i < 10; i += 0) y += x;",
        "for (int i = 1; i != 10; i += 2) y += x;",
        "while (x > 0) {}",
    ];
    let folders = bodies.map(looping);
    let args = [&["run", "p.cgis", "--format", "json"][..], &SOFTWARE].concat();
    for (folder, body) in folders.iter().zip(bodies) {
        let mut child = folder.command(&args).stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
        // A loop that is deleted ends as soon as a short one, however slow this machine is.
        let short = looping("int i = 0; while (i < 10) y += x, i++;").run(&SOFTWARE);
        std::thread::sleep(Duration::from_secs(1));
        let has_ended = child.try_wait().unwrap().is_some();
        child.kill().unwrap();
        let output = child.wait_with_output().unwrap();
        short.report();
        if has_ended {
            let said = String::from_utf8_lossy(&output.stdout);
            assert_eq!(output.status.code(), Some(1), "{body}: {said}");
            assert!(said.contains("\"timeout\"") || said.contains("\"limit\""), "{body}: {said}");
        }
    }
}

#[test]
fn short_loops_that_are_long_together_are_guarded() {
    let bodies = [
        "for (int i = 0; i < 4096; i++) for (int j = 0; j < 4096; j++) for (int l = 0; l < 4096; l++) y = y * y + l;",
        "for (int i = 0; i < n; i++) for (int j = 0; j < n; j++) for (int l = 0; l < n; l++) y = y * y + l;",
        "for (int i = 0; i < 4096; i++) for (int j = 0; j < 4096; j++) spin(y);",
        &format!(
            "{} y = y * y + 1;",
            (0..6).map(|i| format!("for (int i{i} = 0; i{i} < 64; i{i}++) ")).collect::<String>()
        ),
    ];
    for body in bodies {
        let error = looping(body).run(&[&SOFTWARE[..], &["--timeout", "3"]].concat()).error("timeout");
        assert_says(&error["message"], "this loop was still running");
        assert!(["p.cgis:3", "p.cgis:4"].contains(&place(&error).as_str()), "{body}: {error}");
    }
}
