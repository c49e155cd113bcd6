//! Nothing is lost on the way in or out without a word.

use serde_json::{Value, json};

use super::{keeper, load, sample, value};
use crate::assert_says;

/// The messages of a run's `bad-data` warnings.
pub(super) fn warnings(report: &Value) -> Vec<&str> {
    let all = report["diagnostics"].as_array().unwrap().iter().filter(|found| found["code"] == "bad-data");
    all.map(|found| found["message"].as_str().unwrap()).collect()
}

/// Asserts what a file gives, and that it does so with just these words of warning, if any.
#[track_caller]
fn assert_loads(declaration: &str, name: &str, content: impl AsRef<[u8]>, expected: Value, words: Option<&str>) {
    let (outcome, folder) = load(declaration, name, content, &[]);
    let report = outcome.report();
    assert_eq!(folder.read_json("out.json")["s"], expected);
    assert_eq!(warnings(&report).len(), usize::from(words.is_some()), "{report:#}");
    words.into_iter().for_each(|words| assert_says(warnings(&report)[0], words));
}

#[test]
fn a_number_that_becomes_zero_or_is_cut_is_warned_of() {
    assert_loads("float s<N>", "s.csv", "1.0\n1e-50\n", json!([1.0, 0.0]), Some("1e-50 for `s`, which becomes 0.0"));
    assert_loads("double s<N>", "s.json", "[-1e-999]", json!([-0.0]), Some("a tiny number"));
    assert_loads("float s<N>", "s.npy", sample("tiny.npy"), json!([1.0, 0.0]), Some("which becomes 0.0 as a `float`"));
    assert_loads("float s<N> : half", "s.json", "[1e-9]", json!([0.0]), Some("as a `half`"));
    assert_loads("float s<N> : unorm8", "s.json", "[255]", json!([1.0]), Some("which becomes 1.0 as a `unorm8`"));
    assert_loads("int s<N> : int8", "s.json", "[200]", json!([127]), Some("which becomes 127"));
    assert_loads("float s<N>", "s.json", "[0, 0.0e-999, 1e-40, 0.1]", json!([0.0, 0.0, 1e-40, 0.1]), None);
    assert_loads("float s<N> : unorm8", "s.json", "[1e-9, 1]", json!([0.0, 1.0]), None);
}

#[test]
fn a_whole_number_that_loses_digits_is_warned_of_even_if_it_is_written_as_a_float() {
    for text in ["[16777217.0]", "[1.677721700000000000e+07]"] {
        assert_loads("float s<N>", "s.json", text, json!([16777216.0]), Some("which becomes 16777216"));
    }
    let harmless = "[16777216.5, 1.234568e9, 8.93193791e22]";
    assert_loads("float s<N>", "s.json", harmless, json!([16777216.0, 1.234568e9, 8.931938e22]), None);
}

#[test]
fn a_row_without_values_is_not_left_out_silently() {
    let both = || json!([[1.0, 2.0], [3.0, 4.5]]);
    for text in ["1.0,2.0\n,\n3.0,4.5\n", ",\n1.0,2.0\n3.0,4.5\n", "a;b\n1;2\n3;4,5\n;\n", "1\t2\n\t\n3\t4.5\n"] {
        assert_loads("float2 s<N>", "s.csv", text, both(), Some("has no values"));
    }
    assert_loads("float2 s<N>", "s.csv", "Title,\n,\na,b\n1,2\n\n3,4.5\n\n", both(), None);
    assert_loads("float s<N>", "s.csv", "1.0\n2\n\n3\n", json!([1.0, 2.0, 3.0]), Some("has no values"));
    assert_loads("float s<N>", "s.csv", "1.0\n\n2\n\n3\n\n", json!([1.0, 2.0, 3.0]), None);
}

#[test]
fn the_row_names_of_r_are_no_column() {
    for text in [
        "\"V1\" \"V2\"\n\"1\" 1 2\n\"2\" 3 4.5\n",
        "\"mpg\",\"cyl\"\n\"Mazda RX4\",1,2\n\"Datsun 710\",3,4.5\n",
        "V1\tV2\n1\t1\t2\n2\t3\t4.5\n",
        "\"1\" 1 2\n\"2\" 3 4.5\n",
        "\"\",\"1\",\"2\"\n\"1\",1,2\n\"2\",3,4.5\n",
    ] {
        assert_loads("float s<W,H>", "s.txt", text, json!([[1.0, 2.0], [3.0, 4.5]]), None);
    }
    assert_loads("float s<N>", "s.txt", "\"x\"\n\"1\" 0.5\n\"2\" 7\n", json!([0.5, 7.0]), None);
    assert_loads("float2 s<N>", "s.csv", "Readings\n1,5\n2,7.5\n", json!([[1.0, 5.0], [2.0, 7.5]]), None);
}

#[test]
fn a_total_is_no_element() {
    for text in
        ["name,s\na,1\nb,2\nTotal,3\n", ",s\n0,1\n1,2\nAll,3\n", "name,s\na,1\nSubtotal,1\nb,2\nGrand total:,3\n"]
    {
        assert_loads("int s<N>", "s.csv", text, json!([1, 2]), Some("left out"));
    }
    assert_loads("int s<N>", "s.csv", "name,s\nSum,1\nTotal Recall,2\n", json!([1, 2]), None);
}

#[test]
fn what_python_and_matlab_save_is_read() {
    assert_eq!(value("float s<N>", "s.json", "[NaN, Infinity, -Infinity, 1]"), json!(["NaN", "inf", "-inf", 1.0]));
    let error = load("int s<N>", "s.json", "[1,\n NaN]", &[]).0.error("bad-data");
    assert_eq!((&error["line"], &error["message"]), (&json!(2), &json!("`s[1]` should be a whole number, but is NaN")));
    assert_eq!(value("int s<N>", "s.npy", sample("row.npy")), json!([1, 2, 3]));
    assert_eq!(value("int3 s", "s.npy", sample("row.npy")), json!([1, 2, 3]));
    assert_eq!(value("int3 s<N>", "s.npy", sample("row.npy")), json!([[1, 2, 3]]));
}

#[test]
fn a_save_that_fails_costs_no_other() {
    let folder = keeper("int s<2,2>");
    folder.write("p.cgis", folder.read("p.cgis") + " show(s);");
    let flags = ["--set", "s=-1", "--save", "s=a.png", "--save", "s=b.npy", "--outputs", "c.json", "--show", "d.png"];
    assert_says(&folder.run(&flags).error("bad-data")["message"], "a.png");
    assert_eq!(["a.png", "b.npy", "c.json", "d.png"].map(|name| folder.path(name).exists()), [false, true, true, true]);
}

#[cfg(unix)]
#[test]
fn a_link_is_written_through_even_if_it_dangles() {
    let folder = keeper("int s");
    folder.write("kept/other", "");
    std::os::unix::fs::symlink("second.json", folder.path("kept/first.json")).unwrap();
    std::os::unix::fs::symlink("kept/first.json", folder.path("link.json")).unwrap();
    folder.run(&["--set", "s=7", "--save", "s=link.json"]).report();
    assert!(folder.path("link.json").is_symlink() && folder.read_json("kept/second.json") == 7);
    folder.run(&["--save", "s=link.json", "--outputs", "kept/second.json"]).error("bad-run");
    std::os::unix::fs::symlink("circle.json", folder.path("circle.json")).unwrap();
    assert_says(&folder.run(&["--save", "s=circle.json"]).error("io")["message"], "circle");
}

#[cfg(unix)]
#[test]
fn a_replaced_file_keeps_its_owner() {
    use std::fs::{Permissions, metadata, set_permissions};
    use std::os::unix::fs::{MetadataExt, PermissionsExt, chown};
    use std::os::unix::process::CommandExt;

    let folder = keeper("int s");
    folder.write("s.json", "an old and longer text");
    if chown(folder.path("s.json"), Some(1234), Some(5678)).is_err() {
        assert!(cfg!(target_os = "macos") || std::env::var_os("CI").is_none(), "CI runs as root on Linux");
        return eprintln!("SKIPPED: only root can give a file away");
    }
    // Another user can neither give the file back, nor reach the checkout.
    std::fs::copy(env!("CARGO_BIN_EXE_cgis"), folder.path("cgis")).unwrap();
    set_permissions(folder.path(""), Permissions::from_mode(0o777)).unwrap();
    set_permissions(folder.path("s.json"), Permissions::from_mode(0o666)).unwrap();
    for user in [4321, 0] {
        let mut command = std::process::Command::new(folder.path("cgis"));
        command.args(["run", "p.cgis", "--backend", "cpu", "--format", "json", "--save", "s=s.json", "--set"]);
        command.arg(format!("s={user}")).current_dir(folder.path("")).uid(user).gid(user);
        // Another test's child may still hold the copy open, which keeps it from being started.
        let outcome = crate::common::waiting::eventually(|| command.output().ok());
        let saved = metadata(folder.path("s.json")).unwrap();
        assert_eq!((saved.uid(), saved.gid(), folder.read_json("s.json")), (1234, 5678, json!(user)), "{outcome:?}");
    }
}
