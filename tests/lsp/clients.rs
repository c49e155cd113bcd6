//! Clients that declare less, or more, than VS Code does.

use serde_json::{Value, json};

use crate::client::{Client, fields_and_kinds, published};

/// A program with a struct, a run, a step, a fold of comments, an unused name, and an error with two places.
const PROGRAM: &str = "\
// One line,
// and another.
//@ run small
//@   N = 4
PROGRAM totals;
INTERFACE
struct { float mass; } body;
extern in body bodies<N>;
extern out float masses<N>;
intern float spare<N>;
CODE
procedure weigh(in body b, out float mass) {
    mass = b.mass * cla;
}
procedure copy(in float from, out float to) { float idle = 1; to = from; }
const float twice = 1, twice = 2;
CONTROL
forall (b in bodies, m in masses) weigh(b, m);
";

const FILE: &str = "a.cgis";

/// A client that declares just this, with the program's diagnostics.
fn open(capabilities: Value) -> (Client, Value) {
    let mut client = Client::spawn().initialize_exactly(capabilities, Value::Null);
    client.open(FILE, PROGRAM);
    let uri = client.uri(FILE);
    let diagnostics = client.wait_until(|log| published(log, &uri).next().cloned());
    (client, diagnostics)
}

/// The values of all fields of this name, at any depth.
fn all<'a>(value: &'a Value, name: &str) -> Vec<&'a Value> {
    match value {
        Value::Array(items) => items.iter().flat_map(|item| all(item, name)).collect(),
        Value::Object(fields) => {
            fields.get(name).into_iter().chain(fields.values().flat_map(|field| all(field, name))).collect()
        }
        _ => Vec::new(),
    }
}

/// The kinds in an answer, each once and in order.
fn kinds(answer: &Value) -> Vec<String> {
    let mut kinds: Vec<String> = all(answer, "kind").iter().map(ToString::to_string).collect();
    kinds.sort_by_key(|kind| (kind.len(), kind.clone()));
    kinds.dedup();
    kinds
}

fn ask_about(client: &mut Client, method: &str) -> Value {
    client.request(&format!("textDocument/{method}"), client.about(FILE))
}

fn ask_at(client: &mut Client, method: &str, needle: &str) -> Value {
    client.request(&format!("textDocument/{method}"), client.at(FILE, needle))
}

#[test]
fn optional_fields_go_only_to_a_client_that_declares_them() {
    let said = |capabilities| {
        let (mut client, diagnostics) = open(capabilities);
        let completions = ask_at(&mut client, "completion", ";\n}");
        client.replace(FILE, "const float twice = 1, twice = 2;", "");
        client.replace(FILE, " * cla", "");
        let later = client.wait_for(0, |message| all(message, "code").contains(&&json!("unused")));
        json!([client.capabilities, diagnostics, later, completions])
    };
    let (bare, full) = (said(json!({})), said(fields_and_kinds()));
    let optional = [
        "version",
        "relatedInformation",
        "tags",
        "labelDetails",
        "positionEncoding",
        "workspaceFolders",
        "prepareProvider",
        "retriggerCharacters",
        "semanticTokensProvider",
    ];
    for field in optional {
        assert!(!all(&full, field).is_empty(), "{field} is never sent");
        assert_eq!(all(&bare, field), Vec::<&Value>::new(), "{field}");
    }
}

#[test]
fn other_places_of_an_error_are_lines_of_its_message() {
    let (_, diagnostics) = open(json!({}));
    let messages = all(&diagnostics, "message");
    assert!(messages.iter().any(|message| message.as_str().unwrap().contains("\na.cgis:16: ")), "{diagnostics}");
}

#[test]
fn a_hover_is_a_string_unless_a_format_is_declared() {
    let (mut client, _) = open(json!({}));
    let hover = ask_at(&mut client, "hover", "weigh");
    assert!(hover["contents"].as_str().unwrap().starts_with("```cgis\nprocedure weigh("), "{hover}");
}

#[test]
fn symbols_have_the_nearest_kinds_that_are_declared() {
    let seen = |symbols: Value| {
        let (mut client, _) = open(json!({"textDocument": {"documentSymbol": symbols}}));
        let workspace = client.request("workspace/symbol", json!({"query": "body"}));
        assert!(kinds(&workspace).contains(&"5".into()), "a struct is a class here: {workspace}");
        kinds(&ask_about(&mut client, "documentSymbol"))
    };
    let every: Vec<i32> = (1..=26).collect();
    assert_eq!(seen(json!({"symbolKind": {"valueSet": every}})), ["2", "3", "8", "12", "14", "18", "23", "24", "25"]);
    for nested in [false, true] {
        assert_eq!(
            seen(json!({"hierarchicalDocumentSymbolSupport": nested})),
            ["2", "3", "5", "6", "8", "12", "14", "18"]
        );
    }
    assert_eq!(seen(json!({"symbolKind": {"valueSet": [12, 13, 99]}})), ["12", "13"]);
}

#[test]
fn kinds_that_a_client_does_not_list_are_left_out() {
    let (mut client, _) = open(json!({}));
    assert!(kinds(&ask_at(&mut client, "completion", "b.mass")).len() > 1);
    assert!(kinds(&ask_about(&mut client, "foldingRange")).contains(&"\"comment\"".into()));

    let (mut client, _) = open(json!({"textDocument": {
        "completion": {"completionItemKind": {"valueSet": [3]}},
        "foldingRange": {"foldingRangeKind": {"valueSet": ["region"]}},
    }}));
    assert_eq!(kinds(&ask_at(&mut client, "completion", "b.mass")), ["3"]);
    assert_eq!(kinds(&ask_about(&mut client, "foldingRange")), ["\"region\""]);
}

#[test]
fn semantic_tokens_have_only_declared_types_and_modifiers() {
    let (mut client, _) = open(json!({"textDocument": {"semanticTokens": {
        "requests": {"full": true},
        "formats": ["relative", "future"],
        "tokenTypes": ["future", "struct"],
        "tokenModifiers": ["future", "declaration", "static"],
    }}}));
    let legend = json!({"tokenTypes": ["struct"], "tokenModifiers": ["declaration", "static"]});
    assert_eq!(client.capabilities["semanticTokensProvider"]["legend"], legend);
    // The struct's declaration, and its two uses.
    let tokens = json!([6, 23, 4, 0, 1, 1, 10, 4, 0, 0, 4, 19, 4, 0, 0]);
    assert_eq!(ask_about(&mut client, "semanticTokens/full")["data"], tokens);
}

#[test]
fn values_from_a_later_protocol_are_ignored() {
    let formats = json!(["asciidoc", "markdown"]);
    let numbers = json!({"valueSet": [1, 12, 99]});
    let capabilities = json!({
        "general": {"positionEncodings": ["utf-7", "utf-8"]},
        "workspace": {
            "workspaceEdit": {"resourceOperations": ["rename", "copy"], "failureHandling": "retry"},
            "symbol": {"symbolKind": numbers, "tagSupport": numbers},
        },
        "textDocument": {
            "hover": {"contentFormat": formats},
            "completion": {
                "completionItem": {"documentationFormat": formats, "tagSupport": numbers, "insertTextModeSupport": numbers},
                "completionItemKind": numbers,
                "insertTextMode": 99,
            },
            "signatureHelp": {"signatureInformation": {"documentationFormat": formats}},
            "foldingRange": {"foldingRangeKind": {"valueSet": ["comment", "future"]}},
            "publishDiagnostics": {"tagSupport": numbers},
            "codeAction": {"codeActionLiteralSupport": {"codeActionKind": {"valueSet": ["quickfix", "future"]}}},
            "rename": {"prepareSupportDefaultBehavior": 99},
        },
    });
    let mut client = Client::spawn();
    let answer = client.request("initialize", json!({"capabilities": capabilities, "trace": "compact"}));
    client.capabilities = answer["capabilities"].clone();
    assert_eq!(client.capabilities["positionEncoding"], "utf-8");
    client.notify("initialized", json!({}));
    client.notify("$/setTrace", json!({"value": "compact"}));
    client.open(FILE, PROGRAM);
    client.notify("workspace/didChangeWatchedFiles", json!({"changes": [{"uri": client.uri(FILE), "type": 99}]}));
    assert_eq!(ask_at(&mut client, "hover", "weigh")["contents"]["kind"], "markdown");
    assert_eq!(kinds(&ask_about(&mut client, "foldingRange")), ["\"comment\""]);

    let range = client.range(FILE, "b, m)");
    let shown = json!({"range": range, "message": "new", "severity": 99, "tags": [99]});
    let context = json!({"triggerKind": 99, "isRetrigger": false, "diagnostics": [shown], "only": ["future", ""]});
    let params = json!({"textDocument": {"uri": client.uri(FILE)}, "position": range["start"], "range": range, "context": context});
    for method in ["completion", "signatureHelp", "codeAction"] {
        let answer = client.request(&format!("textDocument/{method}"), params.clone());
        assert!(!all(&answer, "label").is_empty() || !all(&answer, "title").is_empty(), "{method}: {answer}");
    }
}
