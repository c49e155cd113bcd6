//! Finding and renaming things.

use serde_json::{Value, json};

use crate::PROGRAM;
use crate::client::Client;

const FRAGMENT: &str = "/* 🙂 */ procedure fill(out Cell made) { made.n = 1; }\n";

/// A program that declares what [`FRAGMENT`] needs.
const USER: &str = "\
PROGRAM user;
INTERFACE
struct { int n; } Cell;
extern out Cell cells<8>;
CODE
import \"lib/../lib/cell.cgish\";
CONTROL
forall (c in cells) fill(c);
";

/// An editor with one user of the fragment and the fragment open, and another user on the disk.
fn project() -> Client {
    let mut client = Client::new();
    client.write("lib/cell.cgish", FRAGMENT);
    client.write("closed.cgis", &USER.replace("CONTROL", "procedure spare() {} CONTROL"));
    client.write("open.cgis", USER);
    client.open("open.cgis", USER);
    client.open("lib/cell.cgish", FRAGMENT);
    client
}

/// The result of a request at the start of `needle`, with further parameters.
fn ask(client: &mut Client, method: &str, name: &str, needle: &str, more: Value) -> Value {
    let mut params = client.at(name, needle);
    params.as_object_mut().unwrap().extend(more.as_object().cloned().unwrap_or_default());
    client.request(&format!("textDocument/{method}"), params)
}

/// One part of each entry of a list.
fn each(list: &Value, pointer: &str) -> Value {
    list.as_array().unwrap().iter().map(|entry| entry.pointer(pointer).cloned().unwrap_or_default()).collect()
}

#[test]
fn all_of_it_is_advertised() {
    let features = "definition typeDefinition references documentHighlight documentSymbol workspaceSymbol \
                    callHierarchy documentLink foldingRange selectionRange semanticTokens rename";
    let client = Client::new();
    for feature in features.split(' ') {
        assert!(!client.capabilities[format!("{feature}Provider")].is_null(), "{feature}");
    }
}

#[test]
fn names_types_and_imports_lead_to_their_declarations() {
    let mut client = project();
    let fill = json!({"uri": client.uri("lib/cell.cgish"), "range": client.range("lib/cell.cgish", "fill")});
    assert_eq!(ask(&mut client, "definition", "open.cgis", "fill", Value::Null), fill);
    assert_eq!(ask(&mut client, "definition", "open.cgis", "cell.cgish", Value::Null)["uri"], fill["uri"]);
    let cell = json!({"uri": client.uri("open.cgis"), "range": client.range("open.cgis", "Cell")});
    assert_eq!(ask(&mut client, "typeDefinition", "lib/cell.cgish", "made.n", Value::Null), cell);
    let link = json!({"range": client.range("open.cgis", "lib/../lib/cell.cgish"), "target": fill["uri"]});
    assert_eq!(client.request("textDocument/documentLink", client.about("open.cgis")), json!([link]));
}

#[test]
fn references_and_callers_come_from_closed_programs_too() {
    let mut client = project();
    let [closed, fragment, open] = ["closed.cgis", "lib/cell.cgish", "open.cgis"].map(|name| client.uri(name));
    for (declaration, files) in [(true, json!([closed, fragment, open])), (false, json!([closed, open]))] {
        let context = json!({"context": {"includeDeclaration": declaration}});
        assert_eq!(each(&ask(&mut client, "references", "open.cgis", "fill", context), "/uri"), files);
    }
    let fill = ask(&mut client, "prepareCallHierarchy", "open.cgis", "fill", Value::Null)[0].take();
    let callers = client.request("callHierarchy/incomingCalls", json!({"item": fill}));
    assert_eq!(each(&callers, "/from/uri"), json!([closed, open]));
    assert_eq!(each(&callers, "/from/name"), json!(["CONTROL", "CONTROL"]));
    let callees = client.request("callHierarchy/outgoingCalls", json!({"item": callers[1]["from"]}));
    assert_eq!(callees, json!([{"to": fill, "fromRanges": [client.range("open.cgis", "fill")]}]));
}

#[test]
fn highlights_tell_reads_from_writes() {
    let mut client = Client::new();
    client.open("untitled:1", PROGRAM);
    let highlights = ask(&mut client, "documentHighlight", "untitled:1", "doubled", Value::Null);
    assert_eq!(each(&highlights, "/kind"), json!([1, 1, 3, 3, 1, 2, 2]));
}

#[test]
fn symbols_name_their_containers() {
    let mut client = project();
    let symbols = client.request("textDocument/documentSymbol", client.about("open.cgis"));
    let names = ["user", "INTERFACE", "Cell", "n", "cells", "CODE", "CONTROL", "forall fill"];
    assert_eq!(each(&symbols, "/name"), json!(names));
    assert_eq!(symbols[3]["containerName"], "Cell");
    let found = client.request("workspace/symbol", json!({"query": "SPR"}));
    assert_eq!(each(&found, "/name"), json!(["spare"]));
    assert_eq!(found[0]["location"]["uri"], client.uri("closed.cgis"));
}

#[test]
fn symbols_nest_where_the_editor_can_show_it() {
    let capabilities = json!({"textDocument": {"documentSymbol": {"hierarchicalDocumentSymbolSupport": true}}});
    let mut client = Client::spawn().initialize(capabilities, Value::Null);
    client.open("a.cgis", USER);
    let symbols = client.request("textDocument/documentSymbol", client.about("a.cgis"));
    assert_eq!(each(&symbols, "/name"), json!(["user", "INTERFACE", "CODE", "CONTROL"]));
    assert_eq!(
        symbols[1]["children"][0]["children"][0]["selectionRange"]["start"],
        json!({"line": 2, "character": 13})
    );
}

#[test]
fn sections_fold_and_selections_grow() {
    let mut client = project();
    let folds = client.request("textDocument/foldingRange", client.about("open.cgis"));
    assert_eq!([each(&folds, "/startLine"), each(&folds, "/endLine")], [json!([1, 4, 6]), json!([3, 5, 7])]);
    let positions = json!({"positions": [client.range("open.cgis", "fill")["start"]]});
    let chain = ask(&mut client, "selectionRange", "open.cgis", "fill", positions)[0].take();
    assert_eq!(chain["range"], client.range("open.cgis", "fill"));
    assert_eq!(chain["parent"]["range"], client.range("open.cgis", "fill(c)"));
}

/// Semantic tokens as `text type.modifier…`.
fn decode(client: &Client, text: &str, tokens: &Value) -> Vec<String> {
    let legend = &client.capabilities["semanticTokensProvider"]["legend"];
    let numbers: Vec<usize> = serde_json::from_value(tokens["data"].clone()).unwrap();
    let (mut line, mut column) = (0, 0);
    let tokens = numbers.chunks(5).map(|token| {
        (line, column) = (line + token[0], token[1] + if token[0] == 0 { column } else { 0 });
        let units: Vec<u16> = text.lines().nth(line).unwrap().encode_utf16().collect();
        let modifiers = (0..8).filter(|bit| token[4] >> bit & 1 == 1).map(|bit| &legend["tokenModifiers"][bit]);
        let names = [&legend["tokenTypes"][token[3]]].into_iter().chain(modifiers);
        let names: Vec<&str> = names.map(|name| name.as_str().unwrap()).collect();
        format!("{} {}", String::from_utf16(&units[column..][..token[2]]).unwrap(), names.join("."))
    });
    tokens.collect()
}

#[test]
fn semantic_tokens_tell_kinds_of_names_apart() {
    let (mut client, text) = (Client::new(), format!("/* 🙂\r\n\r\nend */\n{PROGRAM}"));
    client.open("a.cgis", &text);
    let all = client.request("textDocument/semanticTokens/full", client.about("a.cgis"));
    let all = decode(&client, &text, &all);
    assert_eq!(all[..4], ["/* 🙂 comment", "end */ comment", "//@ keyword", "N number.readonly.static.modification"]);
    for token in ["values class.static", "v enumMember", "value parameter", "result parameter.modification"] {
        assert!(all.iter().any(|found| found == token), "no {token} in {all:?}");
    }
    let range = json!({"range": client.range("a.cgis", "add(d, total)")});
    let part = ask(&mut client, "semanticTokens/range", "a.cgis", "add", range);
    assert_eq!(decode(&client, &text, &part), ["add function", "d enumMember", "total variable.static.modification"]);
}

#[test]
fn a_rename_edits_every_file_or_says_why_not() {
    let mut client = project();
    let name = client.range("lib/cell.cgish", "fill");
    assert_eq!(ask(&mut client, "prepareRename", "lib/cell.cgish", "ill", Value::Null), name);
    let edit = ask(&mut client, "rename", "open.cgis", "fill", json!({"newName": "seed"}));
    let call = json!([{"range": client.range("open.cgis", "fill"), "newText": "seed"}]);
    let changes = json!({
        client.uri("lib/cell.cgish"): [{"range": name, "newText": "seed"}],
        client.uri("open.cgis"): call,
        client.uri("closed.cgis"): call,
    });
    assert_eq!(edit["changes"], changes);

    for (method, needle, reason) in [("rename", "fill", "closed.cgis:7"), ("prepareRename", "forall", "language")] {
        let mut params = client.at("open.cgis", needle);
        params["newName"] = "spare".into();
        let id = client.ask(&format!("textDocument/{method}"), params);
        let error = client.response(id)["error"].take();
        assert_eq!(error["code"], -32803);
        assert!(error["message"].as_str().unwrap().contains(reason), "{error}");
    }
}

#[test]
fn an_untitled_program_can_be_renamed_in() {
    let mut client = Client::new();
    client.open("untitled:1", PROGRAM);
    let edit = ask(&mut client, "rename", "untitled:1", "values", json!({"newName": "given"}));
    assert_eq!(each(&edit["changes"]["untitled:1"], "/range/start/line"), json!([1, 4, 11]));
}
