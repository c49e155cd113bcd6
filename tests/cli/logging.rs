//! `CGIS_LOG`.

use std::fs::File;

use crate::assert_says;
use crate::common::{Folder, Outcome};

const REQUEST: &str = r#"{"jsonrpc":"2.0","id":1,"method":"initialize","params":{"capabilities":{}}}"#;

/// What the language server logs for one request.
fn log(setting: &str) -> String {
    let folder = Folder::with(&[("input", &format!("Content-Length: {}\r\n\r\n{REQUEST}", REQUEST.len()))]);
    let input = File::open(folder.path("input")).unwrap();
    let outcome = Outcome::of(folder.command(&["lsp"]).env("CGIS_LOG", setting).stdin(input));
    assert!(outcome.status == 0 && outcome.stdout.starts_with("Content-Length: "), "{outcome:?}");
    outcome.stderr
}

#[test]
fn the_variable_chooses_what_is_logged() {
    assert_eq!(log(""), "");
    let steps = log("cgis=debug");
    assert!(steps.contains("initialize") && !steps.contains(REQUEST), "{steps}");
    assert_says(&log("cgis_frame=trace"), REQUEST);
}

#[test]
fn a_wrong_value_is_warned_of() {
    assert_says(&log("cgis=loud"), "CGIS_LOG is ignored");
}
