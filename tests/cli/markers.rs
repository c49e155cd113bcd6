//! What an editor can make of the `//@` that starts a line.

use serde_json::{Value, json};

use crate::common::Folder;

/// A program that ends with `lines`, from line 3 on.
fn ending_with(lines: &str) -> Folder {
    Folder::program(&format!(
        "PROGRAM p; INTERFACE extern in int a; extern out int b; CODE CONTROL b = a;\n//@ a = 1\n{lines}\n"
    ))
}

/// The diagnostics of a run that succeeds without heeding the lines.
fn diagnostics(lines: &str) -> Vec<Value> {
    let (report, outputs) = ending_with(lines).results(&["--backend", "cpu"]);
    assert_eq!(outputs["b"], 1, "{lines}");
    report["diagnostics"].as_array().unwrap().clone()
}

#[test]
fn a_doubled_marker_is_an_error() {
    for (line, column) in [("//@ //@ expect b = 2", 5), ("//@//@ a = 2", 4), ("  //@   //@", 9)] {
        let folder = ending_with(&format!("{line}\n//@ expect b = 1"));
        for command in ["check", "run", "test"] {
            let error = folder.cgis(&[command, "p.cgis", "--format", "json"]).error("bad-run");
            assert_eq!(error["message"], "this line starts with `//@` twice");
            assert_eq!(json!([error["line"], error["column"]]), json!([3, column]));
        }
    }
}

#[test]
fn an_uncommented_line_is_told_how_to_be_switched_off() {
    let message = |line| ending_with(line).run(&[]).error("syntax")["message"].take();
    assert_eq!(message("@ a = 2"), "this `//@` line has lost its `//`");
    assert_eq!(message("@compute"), "the character `@` has no meaning here");
}

#[test]
fn a_comment_that_looks_like_a_line_has_a_warning() {
    for (line, words) in [("// @ a = 2", "has a space in it"), ("//@ steps 1 //@ a = 2", "only one `//@`")] {
        let [warning] = &diagnostics(line)[..] else { panic!("`{line}` has no single diagnostic") };
        assert!(warning["line"] == 3 && warning["message"].as_str().unwrap().contains(words), "{warning}");
    }
}

#[test]
fn a_line_that_is_switched_off_is_a_plain_comment() {
    let lines =
        "// //@ a = 2\n/* //@ a = 3 */\n//@ // a = 4\n//@ // //@ a = 5\n// @param a the input\n// @\n/* // @ a = 6 */";
    assert_eq!(diagnostics(lines), Vec::<Value>::new());
}
