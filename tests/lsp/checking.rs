//! Checked and counted runs.

use serde_json::{Value, json};

use crate::actions::{actions, apply};
use crate::client::{Client, published};

const PROGRAM: &str = "\
//@ values = x
PROGRAM p;
INTERFACE extern inout float values<64>;
CODE
procedure k(inout float v) {
    if (v < 8) v += 1; else v -= 1;
    if (v < 99) v = 1 / (v - 20);
}
CONTROL
forall (v in values) k(v);
";

/// A client that would take wgpu, after it has carried out the action with this title.
fn after(title: &str) -> Client {
    let mut client = Client::with_settings(json!({"backend": "wgpu"}));
    client.open("a.cgis", PROGRAM);
    carry_out(&mut client, title);
    client
}

fn carry_out(client: &mut Client, title: &str) {
    let offered = actions(client, "a.cgis", "CODE", json!({"diagnostics": []}));
    let command = offered.iter().find(|action| action["title"] == title).unwrap()["command"].clone();
    assert_eq!(client.request("workspace/executeCommand", command)["device"]["backend"], "cpu");
}

/// Waits until the document has so many diagnostics, and returns them.
fn diagnostics(client: &mut Client, count: usize) -> Vec<Value> {
    let uri = client.uri("a.cgis");
    client.wait_until(|log| {
        published(log, &uri).last()?["diagnostics"].as_array().filter(|it| it.len() == count).cloned()
    })
}

#[test]
fn a_fault_is_a_warning_until_an_edit() {
    let mut client = after("Run and check");
    let warning = diagnostics(&mut client, 1).remove(0);
    assert_eq!((&warning["code"], &warning["severity"]), (&json!("not-finite"), &json!(2)));
    assert_eq!(warning["range"]["start"], client.range("a.cgis", "v = 1 /")["start"]);
    assert!(warning["message"].as_str().unwrap().starts_with("`1.0 / 0.0` gave infinity (once, at element [21])"));
    assert_eq!(client.wait_for_method(0, "window/showMessage")["message"], "p: the checked run found 1 fault.");
    assert!(client.times("a.cgis").is_empty());
    client.replace("a.cgis", "- 20", "+ 20");
    diagnostics(&mut client, 0);
}

#[test]
fn a_count_that_is_proved_wrong_is_warned_of_once() {
    let mut client = Client::with_settings(json!({"backend": "cpu"}));
    let wrong = "for (int i = 0; i < 5; i++) #HINT(max_count=4) v += 0;\n    if (v < 99)";
    client.open("a.cgis", &PROGRAM.replace("if (v < 99)", wrong));
    carry_out(&mut client, "Run and check");
    let codes = Vec::from_iter(diagnostics(&mut client, 2).iter().map(|found| found["code"].clone()));
    assert_eq!(codes, ["hint-violated", "not-finite"]);
}

#[test]
fn counts_are_hints_until_an_edit() {
    let mut client = after("Run and count");
    client.wait_for_method(0, "workspace/inlayHint/refresh");
    carry_out(&mut client, "Run and check");
    let hints = client.times("a.cgis");
    assert_eq!(Vec::from_iter(hints.iter().map(|hint| &hint["label"])), ["1× · 50% diverge", "1× · 0% diverge", "1×"]);
    assert_eq!(hints[0]["position"], client.range("a.cgis", "v -= 1;")["end"]);
    let tooltip = hints[0]["tooltip"].as_str().unwrap();
    assert!(tooltip.contains("1 of 2 groups") && tooltip.contains("not GPU times"), "{tooltip}");
    client.replace("a.cgis", "v < 8", "v < 9");
    assert!(client.times("a.cgis").is_empty());
}

#[test]
fn only_a_short_divergent_branch_is_offered_a_conversion() {
    let (mut client, fixes) = (after("Run and count"), json!({"diagnostics": [], "only": ["quickfix"]}));
    assert!(actions(&mut client, "a.cgis", "v < 99", fixes.clone()).is_empty());
    let offered = actions(&mut client, "a.cgis", "v < 8", fixes.clone());
    let text = apply(&mut client, "a.cgis", PROGRAM, &offered[0]);
    assert!(text.contains("if (v < 8) #HINT(force_conversion) v += 1; else #HINT(force_conversion) v -= 1;"), "{text}");
    carry_out(&mut client, "Run and count");
    assert!(actions(&mut client, "a.cgis", "v < 8", fixes).is_empty());
}
