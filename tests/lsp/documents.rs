//! Texts, positions and URIs.

use serde_json::{Value, json};

use crate::PROGRAM;
use crate::client::{Client, published};

#[test]
fn positions_hold_in_both_encodings_and_with_any_line_end() {
    for (encoding, line_end) in [("utf-16", "\r\n"), ("utf-16", "\r"), ("utf-8", "\n")] {
        let mut client = Client::spawn().initialize(json!({"general": {"positionEncodings": [encoding]}}), Value::Null);
        assert_eq!(client.capabilities["positionEncoding"], encoding);
        let text = PROGRAM.replace("result =", "/* é😀 */ result =").replace('\n', line_end);
        client.open("a.cgis", &format!("\u{feff}{text}"));
        client.errors("a.cgis", &[]);
        client.replace("a.cgis", "* 2", "* /* 😀😀 */ missing");
        assert_eq!(client.errors("a.cgis", &["unknown-name"])[0]["range"], client.range("a.cgis", "missing"));
        assert_eq!(client.hover("a.cgis", "value *"), "in float value");
    }
}

#[test]
fn a_burst_of_edits_is_applied_in_order_and_versions_never_go_back() {
    let mut client = Client::new();
    client.open("a.cgis", &PROGRAM.replace("* 2", "* name0"));
    let mut hovers = Vec::new();
    for round in 0..300 {
        client.replace("a.cgis", &format!("name{round}"), &format!("\n name{}", round + 1));
        hovers.push(client.ask("textDocument/hover", client.at("a.cgis", "next;")));
    }
    assert_eq!(client.errors("a.cgis", &["unknown-name"])[0]["range"], client.range("a.cgis", "name300"));
    assert!(published(&client.log, &client.uri("a.cgis")).map(|params| params["version"].as_i64()).is_sorted());
    for id in hovers {
        let response = client.response(id);
        let text = response["result"]["contents"]["value"].as_str();
        assert!(text.is_some_and(|text| text.contains("next")) || response["error"]["code"] == -32801, "{response}");
    }
}

#[test]
fn changes_can_be_whole_texts_or_reach_past_the_end() {
    let mut client = Client::new();
    client.open("a.cgis", "");
    let beyond = json!({"start": {"line": 900, "character": 9}, "end": {"line": 800, "character": 0}});
    let changes = json!([{"text": PROGRAM}, {"range": beyond, "text": "show(missing);"}]);
    client.change("a.cgis", changes, format!("{PROGRAM}show(missing);"));
    assert_eq!(client.errors("a.cgis", &["unknown-name"])[0]["range"], client.range("a.cgis", "missing"));
}

#[test]
fn uris_are_answered_in_the_editors_spelling() {
    let mut client = Client::new();
    let loose = format!("{}[x]^%c3%a9/b.cgis", client.uri(""));
    for (name, folder) in [("my #1 é/a.cgis", "my #1 é"), (&loose, "[x]^é")] {
        client.write(&format!("{folder}/lib.cgish"), "procedure broken(out float x) { x = missing; }");
        client.open(name, &PROGRAM.replace("CODE", "CODE import \"lib.cgish\";"));
        client.errors(name, &[]);
        client.errors(&format!("{folder}/lib.cgish"), &["unknown-name"]);
        assert_eq!(client.lenses(name)[0]["command"]["arguments"][0]["uri"], client.uri(name));
    }
}

#[test]
fn an_untitled_buffer_is_checked_and_runs() {
    let (mut client, name) = (Client::new(), "untitled:Untitled-1");
    client.open(name, &PROGRAM.replace("* 2", "* missing"));
    client.errors(name, &["unknown-name"]);
    client.replace(name, "missing", "3");
    assert_eq!(client.run(name, None)["scalars"]["total"], 14850.0);
    client.close(name);
    client.errors(name, &[]);
}

#[cfg(unix)]
#[test]
fn a_file_that_is_open_under_two_names_has_two_texts() {
    let mut client = Client::new();
    client.write("a.cgis", PROGRAM);
    std::os::unix::fs::symlink(client.path("a.cgis"), client.path("link.cgis")).unwrap();
    client.open("link.cgis", PROGRAM);
    client.open("a.cgis", PROGRAM);
    client.replace("a.cgis", "* 2", "* missing");
    client.errors("a.cgis", &["unknown-name"]);
    client.errors("link.cgis", &[]);
}
