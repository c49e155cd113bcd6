//! What a run says about its kernels' times: limits, operations and remarks.

use std::fs;

use serde_json::{Value, json};

use crate::assert_says;
use crate::common::{BACKENDS, Folder, Outcome};

/// Enough elements for a launch to be measurable.
const LARGE: &str = "N=1048576";

/// A program whose procedure `k` is called for each element of `a` and `b`.
fn calling(body: &str) -> Folder {
    Folder::program(&format!(
        "//@ N = 10\n//@ a = x\nPROGRAM p; INTERFACE extern in float a<N>; extern out float b<N>;
         CODE procedure square(in float v, out float s) {{ s = v * v; }}
         procedure k(in float v, out float r) {{ r = v; {body} }}
         CONTROL forall (v in a, r in b) k(v, r);"
    ))
}

/// The first kernel's remarks, by their codes.
fn remarks(folder: &Folder, args: &[&str]) -> Vec<String> {
    let report = folder.run(&[&["--backend", "cpu"], args].concat()).report();
    let remarks = report["kernels"][0]["remarks"].as_array().unwrap().iter();
    remarks.map(|remark| remark["code"].as_str().unwrap().to_owned()).collect()
}

/// The operations of the first kernel.
fn operations(folder: &Folder, args: &[&str]) -> Value {
    folder.run(args).report()["kernels"][0]["operations"].take()
}

#[test]
fn operations_are_counted_from_the_code() {
    let cases = [
        ("r = v * 3 + 1;", json!(20)),
        ("r = square(v) + square(v + 1);", json!(40)),
        // What is repeated or unused is not computed.
        ("r = square(v) + square(r);", json!(20)),
        ("float3 w = [v, v + 1, 1]; r = (w + w).y;", json!(20)),
        // A cheap side always runs, and otherwise the cheaper one counts.
        ("if (v > 2) r = v * v * v; else r = v + 1;", json!(40)),
        ("if (v > 2) r = sqrt(v) * v * v; else r = sin(v);", json!(20)),
        ("if (v > 2) return; r = sqrt(v);", json!(20)),
        // An unrolled loop has no counter.
        ("for (int i = 0; i < 5; i++) r *= v;", json!(50)),
        ("for (int i = 0; i < 500; i++) r *= v;", json!(15000)),
    ];
    for (body, expected) in cases {
        assert_eq!(operations(&calling(body), &["--backend", "cpu"]), expected, "{body}");
    }
}

#[test]
fn open_ended_loops_are_counted_in_the_warm_up() {
    assert_eq!(operations(&calling("while (r > 0) r -= 1;"), &["--backend", "cpu"]), 100);
    let count = |body, args: &[&str]| operations(&calling(body), &[&["--backend", "wgpu"], args].concat());
    // The elements 0 to 9 take 45 rounds of two operations, and ten last tests.
    let descent = "while (r > 0) r -= 1;";
    assert_eq!(count(descent, &[]), Value::Null);
    assert_eq!(count(descent, &["--repeat", "1", "--steps", "3"]), 100);
    // Ten more tests, and a branch that three elements take, or that all run.
    for (hint, expected) in [("", 116), ("#HINT(force_conversion)", 130)] {
        let body = format!("{descent} if (v > 6) {hint} r = sqrt(v) + 1;");
        assert_eq!(operations(&calling(&body), &["--backend", "wgpu", "--repeat", "1"]), expected);
    }
    // Threads outrun their first budget, and the total needs more than 32 bits.
    let long = count(descent, &["--repeat", "1", "--set", "N=110000", "--set", "a=20000"]);
    assert_eq!(long, 110_000 * 40_001u64);
}

#[test]
fn a_product_and_a_reduction_have_operations_too() {
    let folder = Folder::program(
        "PROGRAM p; INTERFACE extern in float a<3,5> : matrix, b<7,3> : matrix;
         intern float c<7,5> : matrix; extern out float total;
         CODE procedure add(in float next, reduce float sum) { sum += next; }
         CONTROL matmatmul(a, b, c); forall (v in c) add(v, total);",
    );
    let kernels = folder.run(&["--backend", "cpu"]).report()["kernels"].take();
    assert_eq!([&kernels[0]["operations"], &kernels[1]["operations"]], [2 * 3 * 5 * 7, 5 * 7]);
}

#[test]
fn a_large_kernel_is_held_against_the_nearer_limit() {
    let cases = [("", "copy"), ("for (int i = 0; i < 4000; i++) r = r * 0.5 + v;", "arithmetic")];
    for (backend, sizes) in BACKENDS.into_iter().zip([["N=8388608", "N=262144"], [LARGE, "N=4096"]]) {
        for ((body, limit), size) in cases.into_iter().zip(sizes) {
            let report = calling(body).run(&["--backend", backend, "--set", size]).report();
            let (kernel, number) = (&report["kernels"][0], |value: &Value| value.as_f64().unwrap());
            let amount = if limit == "copy" { "bytes" } else { "operations" };
            let most = number(&report["limits"][format!("{amount}_per_second")]);
            let share = number(&kernel[amount]) / number(&kernel["ms"]) * 1e3 / most;
            assert_eq!(kernel["limit"], limit, "{report}");
            assert!((number(&kernel["of_limit"]) / share - 1.0).abs() < 0.01, "{report}");
        }
    }
    let table = calling("").cgis(&["run", "p.cgis", "--backend", "cpu", "--set", LARGE]).stdout;
    ["limits: copy ", "% of copy"].iter().for_each(|part| assert_says(&table, part));
}

#[test]
fn limits_are_measured_when_needed_and_kept() {
    let folder = calling("");
    folder.write("p.cgis", format!("//@ expect b = x\n{}", folder.read("p.cgis").replace("N = 10", LARGE)));
    let cgis = |cache: &str, args: &[&str]| {
        let mut command = folder.command(&[args, &["--format", "json"]].concat());
        Outcome::of(command.env("XDG_CACHE_HOME", folder.path(cache))).report()
    };
    let limits = |cache| cgis(cache, &["run", "p.cgis", "--backend", "cpu"])["limits"].take();
    cgis("cache", &["test", "p.cgis", "--backend", "cpu"]);
    assert_eq!(cgis("cache", &["run", "p.cgis", "--backend", "cpu", "--set", "N=4"])["limits"], Value::Null);
    assert!(!folder.path("cache/cgis").exists());

    let first = limits("cache");
    assert!(first.is_object() && limits("cache") == first);
    let file = fs::read_dir(folder.path("cache/cgis/limits")).unwrap().next().unwrap().unwrap().path();
    fs::write(&file, "{\"key\": ").unwrap();
    let mended = limits("cache");
    assert!(mended.is_object() && mended != first && limits("cache") == mended);

    let listed = cgis("cache", &["devices", "--measure"]);
    let cpu = listed["devices"].as_array().unwrap().iter().find(|device| device["backend"] == "cpu").unwrap();
    assert!(cpu["limits"] != mended && cpu["limits"] == limits("cache"));
    assert!(limits("p.cgis").is_object(), "a cache that cannot be written is no error");
}

#[test]
fn a_small_kernel_is_too_small_or_bound_by_launches() {
    let folder = calling("");
    assert_eq!(remarks(&folder, &[]), ["small"]);
    assert_eq!(remarks(&folder, &["--steps", "100"]), ["launches"]);
    assert_eq!(remarks(&folder, &["--steps", "100", "--set", LARGE]), [""; 0]);
    assert_says(&folder.cgis(&["run", "p.cgis"]).stdout, "line 6 · too small to measure: ");
}

#[test]
fn a_packing_is_remarked_on_if_part_of_it_is_unused() {
    let program = |value| {
        Folder::program(&format!(
            "PROGRAM p; INTERFACE extern in float a<9> : packing(1) R, b<9> : packing(1) G; extern out float c<9>;
             CODE procedure k(in float v, out float r) {{ r = v; }}
             CONTROL forall (p in a, q in b, r in c) k({value}, r);"
        ))
    };
    assert_eq!(remarks(&program("p"), &[]), ["small", "packing"]);
    assert_says(&program("p").cgis(&["run", "p.cgis"]).stdout, "moves unused bytes: 33% belong");
    assert_eq!(remarks(&program("p + q"), &[]), ["small"]);
}

#[test]
fn a_gather_is_remarked_on_if_it_forces_a_copy() {
    let program = |packing| {
        Folder::program(&format!(
            "PROGRAM p; INTERFACE extern inout float a<9> {packing}; extern in float b<9> : packing(1) G;
             CODE procedure k(inout float v, in float by) {{ gather v: left<-1>; v = left + by; }}
             CONTROL forall (p in a, q in b) k(p, q);"
        ))
    };
    assert!(remarks(&program(": packing(1) R"), &[]).contains(&"copy".into()));
    assert_says(&program(": packing(1) R").cgis(&["run", "p.cgis"]).stdout, "each launch copies `a` and `b`");
    assert_eq!(remarks(&program(""), &[]), ["small"]);
}

#[test]
fn calls_that_would_merge_are_remarked_on_until_they_do() {
    let folder = calling("");
    folder.write("p.cgis", folder.read("p.cgis") + "forall (v in a, r in b) square(v, r);");
    assert_eq!(remarks(&folder, &[]), ["small"]);
    assert_eq!(remarks(&folder, &["--set", LARGE]), ["fuse"]);
    assert_eq!(remarks(&folder, &["--steps", "100"]), ["launches", "fuse"]);
    assert_says(&folder.cgis(&["run", "p.cgis", "--steps", "100"]).stdout, "`--fuse` would merge `k` and `square`");
    assert_eq!(remarks(&folder, &["--fuse", "--steps", "100"]), ["launches"]);
    assert_eq!(remarks(&folder, &["--fuse"]), ["small"]);
}
