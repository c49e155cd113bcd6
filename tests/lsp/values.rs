//! Arrays, matrices, 64-bit types and formats in an editor.

use serde_json::{Value, json};

use crate::client::Client;
use crate::typing::labels;

const PROGRAM: &str = "\
PROGRAM shares;

INTERFACE
const int WAYS = 9, LAST = WAYS - 1;
extern in  float share[WAYS]<N>;
extern out float level<N> : half;

CODE
procedure sum(in float parts[WAYS], out float result) {
    double total = parts[LAST];
    total max= 0.1;
    result = total;
}

CONTROL
forall (s in share, l in level) sum(s, l);
";

fn editor(text: &str) -> Client {
    let mut client = Client::new();
    client.open("a.cgis", text);
    client
}

#[test]
fn an_index_is_checked_against_a_length_that_is_edited() {
    let mut client = editor(PROGRAM);
    client.errors("a.cgis", &[]);
    client.replace("a.cgis", "WAYS - 1", "WAYS");
    client.errors("a.cgis", &["bad-index"]);
}

#[test]
fn hints_show_an_array_type_and_a_narrowing() {
    assert_eq!(labels(&mut editor(PROGRAM)), ["float(", ")", "float[9]", "float", "out"]);
}

#[test]
fn a_constant_is_renamed_in_the_lengths_too() {
    let mut client = editor(PROGRAM);
    let mut params = client.at("a.cgis", "WAYS]<N>");
    params["newName"] = json!("COUNT");
    let edit = client.request("textDocument/rename", params).to_string();
    assert_eq!(edit.matches("COUNT").count(), PROGRAM.matches("WAYS").count(), "{edit}");
}

#[test]
fn the_outline_lists_each_constant_and_the_lengths() {
    let abilities = json!({"textDocument": {"documentSymbol": {"hierarchicalDocumentSymbolSupport": true}}});
    let mut client = Client::spawn().initialize(abilities, Value::Null);
    client.open("a.cgis", PROGRAM);
    let outline = client.request("textDocument/documentSymbol", client.about("a.cgis"));
    let entry = |it: &Value| format!("{} {}", it["name"].as_str().unwrap(), it["detail"].as_str().unwrap());
    let entries: Vec<String> = outline[1]["children"].as_array().unwrap().iter().map(entry).collect();
    assert_eq!(entries, ["WAYS int", "LAST int", "share in float[WAYS]<N>", "level out float<N>"]);
}

#[test]
fn a_64_bit_type_is_coloured_as_the_reserved_ones_are() {
    let tokens = |text: &str| {
        let mut client = editor(text);
        client.request("textDocument/semanticTokens/full", client.about("a.cgis"))["data"].clone()
    };
    assert_eq!(tokens(&PROGRAM.replace("double", "ulong")), tokens(&PROGRAM.replace("double", "float")));
}
