//! Hover, completion, signature help and inlay hints.

use serde_json::{Value, json};

use crate::PROGRAM;
use crate::client::Client;

/// A client with these abilities for documents, and `text` open as `a.cgis`.
fn editor(abilities: Value, text: &str) -> Client {
    let mut client = Client::spawn().initialize(json!({"textDocument": abilities}), Value::Null);
    client.open("a.cgis", text);
    client
}

/// The labels of all inlay hints of `a.cgis`.
pub(crate) fn labels(client: &mut Client) -> Vec<String> {
    let mut params = client.about("a.cgis");
    params["range"] = json!({"start": {"line": 0, "character": 0}, "end": {"line": 99, "character": 0}});
    let hints = client.request("textDocument/inlayHint", params);
    hints.as_array().unwrap().iter().map(|hint| hint["label"].as_str().unwrap().to_owned()).collect()
}

pub(crate) fn completions(client: &mut Client, before: &str) -> Vec<Value> {
    client.request("textDocument/completion", client.at("a.cgis", before))["items"].as_array().unwrap().clone()
}

#[test]
fn a_comment_in_a_hover_stays_text() {
    let text = PROGRAM.replace("intern", "// <b>[x](y)</b>\n// ```\nintern");
    let mut client = editor(json!({"hover": {"contentFormat": ["markdown"]}}), &text);
    assert_eq!(
        client.hover("a.cgis", "doubled)"),
        "```cgis\nintern float doubled<N>\n```\n\n\\<b\\>\\[x\\]\\(y\\)\\<\\/b\\>  \n\\`\\`\\`\n\n\
         Internal to the program. `N` elements of 4 bytes.\n\nRead by `add`. Written by `twice`.\n\n\
         On wgpu it has a buffer to itself.\n\n```text\nbuffer doubled <N>\n┌─ +0 ────┐\n│ doubled │\n└─────────┘\n```"
    );
    assert!(editor(json!({}), &text).hover("a.cgis", "doubled)").contains("\n\n<b>[x](y)</b>\n```\n\n"));
}

#[test]
fn a_hint_says_what_it_does_under_each_profile() {
    let mut client = editor(json!({}), &PROGRAM.replace("result) {", "result) #HINT(never_inline) {"));
    let hover = client.hover("a.cgis", "never_inline");
    assert!(hover.contains("`cpu`: nothing; every call is inlined\n- `NV30`: nothing; it has no calls"), "{hover}");
}

#[test]
fn completion_replaces_the_typed_letters_with_the_best_name_first() {
    let mut client = editor(json!({}), &PROGRAM.replace("value * 2", "/* 😀 */ val * 2"));
    assert_eq!(client.capabilities["completionProvider"]["triggerCharacters"][0], ".");
    let best = &completions(&mut client, " * 2")[0];
    assert_eq!(best["textEdit"]["newText"], "value");
    assert_eq!(best["textEdit"]["range"]["start"], client.range("a.cgis", "val *")["start"]);
    assert_eq!(best["detail"], "in float value");
}

#[test]
fn only_an_editor_that_knows_snippets_gets_them() {
    let mut client = editor(json!({"completion": {"completionItem": {"snippetSupport": true}}}), PROGRAM);
    let items = completions(&mut client, "forall (d");
    let step = items.iter().find(|item| item["label"] == "forall twice").unwrap();
    assert_eq!(step["insertTextFormat"], 2);
    assert_eq!(
        step["textEdit"]["newText"],
        "forall (value in ${1:values}, result in ${2:doubled}) twice(value, result);"
    );
    let plain = completions(&mut editor(json!({}), PROGRAM), "forall (d");
    assert!(plain.iter().any(|item| item["label"] == "forall"));
    assert!(plain.iter().all(|item| item["textEdit"]["newText"] == item["label"]));
}

#[test]
fn signature_help_shows_flows() {
    let offsets = json!({"signatureInformation": {"parameterInformation": {"labelOffsetSupport": true}}});
    for (abilities, label) in [(json!({}), json!("out float result")), (offsets, json!([22, 38]))] {
        let mut client = editor(json!({"signatureHelp": abilities}), PROGRAM);
        let help = client.request("textDocument/signatureHelp", client.at("a.cgis", "d);"));
        assert_eq!(help["signatures"][0]["label"], "twice(in float value, out float result)");
        assert_eq!(help["signatures"][0]["parameters"][1]["label"], label);
        assert_eq!(help["activeParameter"], 1);
    }
}

#[test]
fn inlay_hints_keep_to_the_range_and_a_type_can_be_written_in() {
    let mut client = editor(json!({}), PROGRAM);
    let mut params = client.about("a.cgis");
    params["range"] = client.range("a.cgis", "forall (d in doubled) add(d, total);");
    let hints = client.request("textDocument/inlayHint", params);
    assert_eq!(hints.as_array().unwrap().len(), 2);
    assert_eq!(hints[0]["textEdits"][0]["newText"], "float ");
    assert_eq!(hints[1]["label"], "reduce");
    assert_eq!(hints[1]["position"], client.range("a.cgis", "total);")["start"]);
}
