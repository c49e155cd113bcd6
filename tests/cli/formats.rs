//! Data files of every kind. NumPy, Pillow and pandas wrote the samples; see `tests/data/make.py`.

mod arrays;
mod images;
mod losses;
mod narrow;
mod tables;
mod values;

use serde_json::{Value, json};

use crate::common::{Folder, Outcome, repository};

/// A struct with a field of each sort, and one with an array of structs.
const BODY: &str = "struct { float2 at; int tag; bool live; } body;
    struct { ulong id; float2 at; } corner; struct { corner ends[2]; bool live; } edge;";

/// A program that leaves `s` alone, which is declared as given.
fn keeper(declaration: &str) -> Folder {
    Folder::program(&format!("PROGRAM p; INTERFACE {BODY} extern inout {declaration}; CODE CONTROL"))
}

fn sample(name: &str) -> Vec<u8> {
    std::fs::read(repository().join("tests/data").join(name)).unwrap()
}

/// A run that loads `s` from a file with that name and content, and the folder with its `out.json`.
fn load(declaration: &str, name: &str, content: impl AsRef<[u8]>, flags: &[&str]) -> (Outcome, Folder) {
    let (folder, load) = (keeper(declaration), format!("s={name}"));
    folder.write(name, content);
    (folder.run(&[&["--backend", "cpu", "--load", &load, "--outputs", "out.json"], flags].concat()), folder)
}

/// What `s` is after loading a file.
#[track_caller]
fn value(declaration: &str, name: &str, content: impl AsRef<[u8]>) -> Value {
    let (outcome, folder) = load(declaration, name, content, &[]);
    assert_eq!(outcome.report()["generated"], json!([]));
    folder.read_json("out.json")["s"].take()
}

/// What `s` is after loading a sample.
#[track_caller]
fn loaded(declaration: &str, name: &str) -> Value {
    value(declaration, name, sample(name))
}

/// Asserts that a file is refused with that code and those words, and returns the diagnostic.
#[track_caller]
fn refused(declaration: &str, name: &str, content: impl AsRef<[u8]>, code: &str, words: &str) -> Value {
    let error = load(declaration, name, content, &[]).0.error(code);
    crate::assert_says(&error["message"], words);
    error
}

fn grid() -> Value {
    json!([[1, 2, 3], [4, 5, 6]])
}

fn reals() -> Value {
    json!([[0.5, -1.25, 3.0], [1000.0, "NaN", "-inf"]])
}

fn bodies() -> Value {
    json!([{"at": [1.5, 2.5], "tag": 7, "live": true}, {"at": [3.5, 4.5], "tag": -8, "live": false}])
}

#[test]
fn what_is_saved_reads_back_the_same() {
    let cases = [
        ("float s<N>", json!([0.1, -0.0, 1e-45, 3.4028235e38, 16777216.0, "NaN", "inf", "-inf"]), None),
        ("uint4 s", json!([0, 1, u32::MAX, 3]), None),
        ("body s<N>", bodies(), None),
        ("body s<W,H>", json!([bodies(), bodies(), bodies()]), Some("H=3")),
        ("int2 s<W,H,2>", json!([[[[i32::MIN, 1]], [[2, 3]]], [[[4, 5]], [[6, 7]]]]), Some("W=1")),
        ("bool s<W,H>", json!([[true, false]]), Some("H=1")),
    ];
    for (declaration, expected, size) in cases {
        assert_reads_back(declaration, &expected, size);
    }
}

/// Asserts that a value comes back from each kind of file that is no picture. `size` is what a raw file does not tell.
#[track_caller]
fn assert_reads_back(declaration: &str, expected: &Value, size: Option<&str>) {
    let files = ["o.npy", "o.npz", "o.csv", "o.tsv", "o.txt", "o.json", "o.bin"];
    let saves = files.map(|file| format!("--save=s={file}"));
    let (outcome, folder) = load(declaration, "in.json", expected.to_string(), &saves.each_ref().map(String::as_str));
    outcome.report();
    for file in files {
        let load = format!("s={file}");
        let mut flags = vec!["--backend", "cpu", "--load", &load];
        flags.extend(size.iter().filter(|_| file == "o.bin").flat_map(|size| ["--set", size]));
        assert_eq!(folder.results(&flags).1["s"].to_string(), expected.to_string(), "{declaration} in {file}");
    }
}

/// The warnings about its data that loading a file gives.
fn doubts(declaration: &str, name: &str, content: impl AsRef<[u8]>) -> Vec<String> {
    let report = load(declaration, name, content, &[]).0.report();
    let found = report["diagnostics"].as_array().unwrap().iter().filter(|found| found["code"] == "bad-data");
    found.map(|found| found["message"].as_str().unwrap().to_owned()).collect()
}

/// The bytes of the file `name`, which `s` is saved as after it is loaded from JSON.
fn saved(declaration: &str, value: &Value, name: &str) -> Vec<u8> {
    let (outcome, folder) = load(declaration, "in.json", value.to_string(), &["--save", &format!("s={name}")]);
    outcome.report();
    std::fs::read(folder.path(name)).unwrap()
}

#[test]
fn a_file_that_is_cut_short_is_refused() {
    for name in ["grid-i8.npy", "grid.npz", "grey.png", "turned-6.jpg", "progressive.jpg"] {
        let bytes = sample(name);
        for length in [0, 9, bytes.len() / 2, bytes.len() - 5] {
            refused("int s<W,H>", name, &bytes[..length], "bad-data", name);
        }
    }
}
