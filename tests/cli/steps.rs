//! Procedures of steps, kernels in a `forall` and counters, in reports and generated code.

use serde_json::{Value, json};

use crate::common::{BACKENDS, Folder};
use crate::{assert_says, labels, place};

/// Adds up 16 numbers in four levels, and sorts them.
const PYRAMID: &str = "\
PROGRAM p; INTERFACE extern inout int values<N>; extern out int total;
CODE
steps fold(in int fine<n>, out int sum) {
    if (n == 1) { sum = fine[0]; return; }
    intern int coarse<(n / 2)>;
    forall (c in coarse) {
        int i = 2 * indexX(c);
        c = fine[i] + fine[i + 1];
    }
    fold(coarse, sum);
}
CONTROL
fold(values, total);
sort(values);
//@ N = 16
//@ values = 16 - x
";

/// Some fields of each entry of a list.
fn columns(entries: &Value, fields: &[&str]) -> Value {
    let row = |entry: &Value| fields.iter().map(|field| entry[field].clone()).collect::<Value>();
    entries.as_array().unwrap().iter().map(row).collect()
}

#[test]
fn a_call_in_the_text_has_one_entry_for_all_its_expansions() {
    let folder = Folder::program(PYRAMID);
    for backend in BACKENDS {
        let report = folder.run(&["--backend", backend, "--steps", "3"]).report();
        assert_eq!(report["scalars"]["total"], 136);
        // The levels read 30 numbers and write 15.
        let kernels = json!([["forall", 6, 12, 45], ["sort", 14, 3, 128]]);
        assert_eq!(columns(&report["kernels"], &["name", "line", "launches", "bytes"]), kernels, "on {backend}");
        assert_eq!(columns(&report["calls"], &["name", "line", "calls"]), json!([["fold", 10, 12], ["fold", 13, 3]]));
        let [inner, outer] = [0, 1].map(|index| report["calls"][index]["ms"].as_f64().unwrap());
        assert!(inner <= outer && report["kernels"][0]["ms"].as_f64().unwrap() <= outer + 1e-5, "{report}");
    }
    let text = folder.cgis(&["run", "p.cgis", "--backend", "cpu"]).stdout;
    let rows: Vec<Vec<&str>> = text.lines().map(|line| line.split_whitespace().collect()).collect();
    assert!(rows.iter().any(|row| matches!(row[..], ["fold", "10", _, "ms", "4"])), "{text}");
}

#[test]
fn the_frames_of_an_animation_do_not_cut_the_times_short() {
    let program =
        PYRAMID.replace("total;", "total; extern out float shown<2,2>;").replace("sort(values);", "show(shown);");
    let report = Folder::program(&program).run(&["--backend", "cpu", "--steps", "3", "--show", "a.gif"]).report();
    assert_eq!(columns(&report["calls"], &["calls"]), json!([[12], [3]]));
}

#[test]
fn a_call_in_an_import_is_listed_with_its_file_after_those_of_the_program() {
    let folder = Folder::with(&[
        (
            "p.cgis",
            "PROGRAM p; INTERFACE extern out int a<4>; CODE import \"one.cgish\";\nCONTROL one(a);\nforall (e in a) e += 1;",
        ),
        ("one.cgish", "steps one(out int s<_>) {\n    forall (e in s) e = 1;\n}"),
    ]);
    let (report, outputs) = folder.results(&["--backend", "cpu"]);
    assert_eq!(outputs["a"], json!([2, 2, 2, 2]));
    assert_eq!(columns(&report["kernels"], &["file", "line"]), json!([[null, 3], ["one.cgish", 2]]));
    assert_says(&folder.cgis(&["run", "p.cgis", "--backend", "cpu"]).stdout, "one.cgish:2");
}

#[test]
fn a_kernel_over_counters_costs_what_its_launches_reach() {
    let folder = Folder::program(
        "PROGRAM p; INTERFACE extern in float a<1000>; extern out float b<1000>; CODE CONTROL
        for (int n = 10; n <= 30; n += 10) forall (i < n) b[i] = a[i] * 3;
        forall (i < 5000) b[0] += a[i];",
    );
    let kernels = &folder.run(&["--backend", "cpu"]).report()["kernels"];
    assert_eq!(columns(kernels, &["launches", "bytes"])[0], json!([3, 160]));
    assert_eq!(kernels[0]["operations"], 20);
    assert!(kernels[1]["bytes"].as_u64().unwrap() <= 12_000, "{kernels}");
}

#[test]
fn so_does_one_that_works_in_place() {
    let folder = Folder::program(
        "PROGRAM p; INTERFACE extern out int table<1000>, old<10>; CODE
        procedure bump(in int i, inplace int table<_>, out int old) { old = table[7 * i]; table[7 * i] = old + 1; }
        CONTROL forall (o in old) bump(indexX(o), table, o);",
    );
    assert_eq!(folder.run(&["--backend", "cpu"]).report()["kernels"][0]["bytes"], 120);
}

/// Needs `small` to be half as long as `large`, and that to be even.
const HALVE: &str = "\
PROGRAM p; INTERFACE extern in float large<N>; extern out float small<M>;
CODE
steps halve(in float fine<n>, out float coarse<_>) {
    intern float half<(n / 2)>;
    forall (h in half) h = fine[2 * indexX(h)];
    forall (h in half, c in coarse) c = h;
}
CONTROL
halve(large, small);
";

#[test]
fn sizes_that_a_call_refuses_are_an_error_there_before_the_run() {
    let folder = Folder::program(HALVE);
    let outcome = folder.run(&["--set", "N=10", "--set", "M=4"]);
    let error = outcome.error("size-mismatch");
    assert_eq!(place(&error), "p.cgis:9");
    assert!(labels(&error).contains(&"p.cgis:6".into()), "{error}");
    assert_eq!(outcome.json()["device"], Value::Null);
}

#[test]
fn made_up_sizes_fit_the_calls() {
    let sizes = |program: &str, args: &[&str]| {
        Folder::program(program).run(&[&["--backend", "cpu"], args].concat()).report()["sizes"].clone()
    };
    assert_eq!(sizes(HALVE, &["--set", "N=1000"]), json!({"N": 1000, "M": 500}));
    assert_eq!(sizes(HALVE, &["--set", "M=700"])["N"].as_u64().unwrap() / 2, 700);
    let both = sizes(HALVE, &[]);
    assert_eq!(both["N"].as_u64().unwrap() / 2, both["M"].as_u64().unwrap());

    let deep = PYRAMID.replace("(n / 2)", "(n - 1)").replace("//@ N = 16\n", "");
    assert!(sizes(&deep, &[])["N"].as_u64().unwrap() <= 64);
    assert_eq!(place(&Folder::program(&deep).run(&["--set", "N=100"]).error("limit")), "p.cgis:13");
}

#[test]
fn generated_code_and_the_packing_have_each_expansion() {
    let folder = Folder::program(PYRAMID);
    for target in ["wgsl", "ssa"] {
        let code = folder.cgis(&["emit", "p.cgis", "--target", target]).stdout;
        assert_says(&code, "// ---- sort, line 14 ----");
        (1..=4).for_each(|n| assert_says(&code, &format!("// ---- forall, line 6, expansion {n} of 4 ----")));
    }
    let packing = folder.cgis(&["pack", "p.cgis", "--format", "json"]).report();
    let mut lengths: Vec<_> = packing["buffers"].as_array().unwrap().iter().map(|it| it["elements"].as_u64()).collect();
    lengths.sort();
    assert_eq!(lengths, [1, 2, 4, 8, 16].map(Some));
    assert_eq!(columns(&packing["kernels"], &["line"]), json!([[6], [6], [6], [6], [14]]));
}

#[test]
fn counts_are_summed_over_expansions() {
    let report = Folder::program(PYRAMID).run(&["--lines"]).report();
    let lines = columns(&report["lines"], &["line", "runs", "per_element"]);
    for line in [7, 8] {
        assert!(lines.as_array().unwrap().contains(&json!([line, 15, 1.0])), "{lines}");
    }
}
