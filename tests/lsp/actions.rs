//! Quick fixes and refactorings.

use serde_json::{Value, json};

use crate::PROGRAM;
use crate::client::Client;

/// The actions for the first `needle`.
pub(crate) fn actions(client: &mut Client, name: &str, needle: &str, context: Value) -> Vec<Value> {
    let mut params = client.about(name);
    (params["range"], params["context"]) = (client.range(name, needle), context);
    client.request("textDocument/codeAction", params).as_array().unwrap().clone()
}

/// Applies an action to an open document of ASCII `text`, and returns the new text.
pub(crate) fn apply(client: &mut Client, name: &str, text: &str, action: &Value) -> String {
    let offset = |at: &Value| {
        let [line, column] = ["line", "character"].map(|key| at[key].as_u64().unwrap() as usize);
        text.split_inclusive('\n').take(line).map(str::len).sum::<usize>() + column
    };
    let mut new = text.to_owned();
    for edit in action["edit"]["changes"][client.uri(name)].as_array().unwrap().iter().rev() {
        let range = offset(&edit["range"]["start"])..offset(&edit["range"]["end"]);
        new.replace_range(range, edit["newText"].as_str().unwrap());
    }
    client.change(name, json!([{"text": new}]), new.clone());
    new
}

#[test]
fn a_sure_fix_is_preferred_is_tied_to_its_error_and_clears_it() {
    let (mut client, text) = (Client::new(), PROGRAM.replace("value * 2;", "value * 2"));
    client.open("a.cgis", &text);
    let errors = client.errors("a.cgis", &["syntax"]);
    let found = actions(&mut client, "a.cgis", "value * 2", json!({"diagnostics": errors, "only": ["quickfix"]}));
    let [fix] = &found[..] else { panic!("{found:?}") };
    assert_eq!((&fix["kind"], &fix["isPreferred"]), (&json!("quickfix"), &json!(true)));
    assert_eq!(fix["diagnostics"], json!(errors));
    assert_eq!(apply(&mut client, "a.cgis", &text, fix), PROGRAM);
    client.errors("a.cgis", &[]);
}

#[test]
fn an_extraction_is_offered_by_its_kind_and_keeps_the_result_and_the_line_ends() {
    let (mut client, text) = (Client::with_settings(json!({"backend": "cpu"})), PROGRAM.replace('\n', "\r\n"));
    client.open("a.cgis", &text);
    let mut only =
        |kind| actions(&mut client, "a.cgis", "result = value * 2;", json!({"diagnostics": [], "only": [kind]}));
    let counts = ["quickfix", "refactor", "refactor.extract", "refactor.inline", "ref"].map(|kind| only(kind).len());
    assert_eq!(counts, [0, 1, 1, 0, 0]);
    let extraction = only("refactor").remove(0);
    let new = apply(&mut client, "a.cgis", &text, &extraction);
    assert!(
        new.contains("procedure extracted(in float value, out float result) {\r\n    result = value * 2;\r\n}"),
        "{new}"
    );
    assert_eq!(client.run("a.cgis", None)["scalars"]["total"].as_f64(), Some(9900.0));
}

#[test]
fn a_written_run_block_runs_with_nothing_made_up() {
    let (mut client, text) =
        (Client::with_settings(json!({"backend": "cpu"})), &PROGRAM[PROGRAM.find("PROGRAM").unwrap()..]);
    client.open("a.cgis", text);
    let found = actions(&mut client, "a.cgis", "PROGRAM", json!({"diagnostics": [], "only": ["refactor"]}));
    apply(&mut client, "a.cgis", text, &found[0]);
    assert_eq!(client.run("a.cgis", Some("example"))["generated"], json!([]));
}

#[test]
fn a_fix_in_a_fragment_edits_its_unopened_program() {
    let mut client = Client::new();
    let program = "PROGRAM p; INTERFACE extern in int k; extern out int S<4>; CODE import \"a.cgish\";\nCONTROL forall (s in S) f(s);";
    client.write("p.cgis", program);
    client.open("a.cgish", "procedure f(out int r) { r = k; }");
    let found = actions(&mut client, "a.cgish", "k;", json!({"diagnostics": [], "only": ["quickfix"]}));
    let at = json!({"line": 1, "character": 26});
    let edits = json!([{"range": {"start": at, "end": at}, "newText": "k, "}]);
    assert_eq!(found[0]["edit"]["changes"][client.uri("p.cgis")], edits);
}
