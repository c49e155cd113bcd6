//! `--each`.

use serde_json::{Value, json};

use crate::common::{BACKENDS, Folder};
use crate::{DOUBLE, assert_says};

fn with_inputs(program: &str, inputs: &[(&str, &str)]) -> Folder {
    let folder = Folder::with(inputs);
    folder.write("p.cgis", program);
    std::fs::create_dir(folder.path("out")).unwrap();
    folder
}

/// One field of each entry of a report's `files`.
fn of_files(report: &Value, field: &str) -> Value {
    report["files"].as_array().unwrap().iter().map(|file| file[field].clone()).collect()
}

#[test]
fn each_file_gets_a_run_and_a_bad_one_does_not_stop_the_others() {
    let inputs =
        [("in/a.json", "[1, 2]"), ("in/b.json", "[1, 2.5]"), ("in/c.d.json", "[5, 6, 7]"), ("in/e.json", "[3, 4]")];
    for backend in BACKENDS {
        let folder = with_inputs(DOUBLE, &inputs);
        folder.write("in/._a.json", "what macOS leaves");
        let flags = ["--each", "values=in/*.json", "--save", "doubled=out/{name}.csv", "--outputs", "out/{name}.json"];
        let outcome = folder.run(&[&flags[..], &["--backend", backend]].concat());
        assert_eq!(outcome.error("bad-data")["file"].as_str().unwrap().replace('\\', "/"), "in/b.json");
        let report = outcome.json();
        assert_eq!(of_files(&report, "succeeded"), json!([true, false, true, true]));
        assert_eq!(of_files(&report, "scalars"), json!([{"total": 3}, {}, {"total": 18}, {"total": 7}]));
        assert_eq!((&report["steps"], &report["kernels"][0]["launches"]), (&json!(3), &json!(3)));
        assert_eq!([folder.read("out/c.d.csv"), folder.read("out/e.csv")], ["10\n12\n14\n", "6\n8\n"]);
        assert_eq!(folder.read_json("out/a.json"), json!({"doubled": [2, 4], "total": 3}));
        assert!(!folder.path("out/b.csv").exists());
    }
}

#[test]
fn each_run_starts_from_zeros_and_a_size_is_compiled_once() {
    let program = "PROGRAM p; INTERFACE extern in int s<N>; extern out int seen<N>, runs; intern int kept<N>;
        CODE CONTROL runs += 1; forall (e in s, k in kept, o in seen) { k += e; o += k; }";
    let inputs = [("a.json", "[1]"), ("b.json", "[2, 3]"), ("c.json", "[4]"), ("d.json", "[5, 6]")];
    for backend in BACKENDS {
        let folder = with_inputs(program, &inputs);
        let args =
            ["run", "p.cgis", "--each", "s=*.json", "--save", "seen=out/{name}.json", "--backend", backend, "--fuse"];
        let outcome = crate::common::Outcome::of(folder.command(&args).env("CGIS_LOG", "cgis_driver=debug"));
        assert_eq!(outcome.stderr.matches("starting a session").count(), 2, "{outcome:?}");
        assert_says(&outcome.stdout, "d.json: runs = 1\n");
        assert_says(&outcome.stdout, "4 files: all done");
        for (name, text) in inputs {
            assert_eq!(folder.read(&format!("out/{name}")).trim(), text);
        }
    }
}

#[test]
fn no_result_is_saved_over_another_or_over_another_input() {
    let inputs = [("in/a.json", "[1]"), ("in/a.csv", "2"), ("in/aa.json", "[3]")];
    for (pattern, save, words) in [
        ("in/*.json", "out/all.json", "would both be saved"),
        ("in/a.*", "out/{name}.json", "would both be saved"),
        ("in/*.json", "in/a{name}.json", "which is an input too"),
        ("in/*.png", "out/{name}.json", "no file matches"),
        ("in/[.json", "out/{name}.json", "is no pattern"),
    ] {
        let folder = with_inputs(DOUBLE, &inputs);
        let outcome = folder.run(&["--each", &format!("values={pattern}"), "--save", &format!("doubled={save}")]);
        assert_says(&outcome.error("bad-run")["message"], words);
        assert_eq!((folder.path("out").read_dir().unwrap().count(), folder.read("in/aa.json").as_str()), (0, "[3]"));
    }
}

#[test]
fn a_fault_that_all_files_would_have_is_reported_once() {
    let folder = with_inputs(DOUBLE, &[("a.json", "[1]"), ("b.json", "[2]"), ("c.json", "[3]")]);
    folder.run(&["--each", "values=*.json", "--save", "doubled=absent/{name}.json"]).error("io");
    let report = folder.run(&["--each", "values=*.json", "--device", "no such device"]).json();
    assert_eq!(of_files(&report, "succeeded"), json!([false]));
}

#[test]
fn an_error_in_a_run_names_its_file() {
    let program = "PROGRAM p; INTERFACE extern in int s<N>; CODE CONTROL forall (e in s) assert(e > 0);";
    let folder = with_inputs(program, &[("a.json", "[1]"), ("b.json", "[0]"), ("c.json", "[3]")]);
    let outcome = folder.run(&["--each", "s=*.json", "--backend", "cpu"]);
    assert_says(&outcome.error("assert")["message"], "for `b.json`");
    assert_eq!(of_files(&outcome.json(), "succeeded"), json!([true, false, true]));
}
