//! Formatting.

use serde_json::{Value, json};

use crate::client::Client;

/// The answer to a request to format the file, or the range of `selected`.
fn format(client: &mut Client, name: &str, selected: Option<&str>) -> Value {
    let mut params = client.about(name);
    params["options"] = json!({"tabSize": 2, "insertSpaces": false});
    let Some(selected) = selected else { return client.request("textDocument/formatting", params) };
    params["range"] = client.range(name, selected);
    client.request("textDocument/rangeFormatting", params)
}

fn edit(line: u32, [start, end]: [u32; 2], text: &str) -> Value {
    json!({"range": {"start": {"line": line, "character": start}, "end": {"line": line, "character": end}}, "newText": text})
}

#[test]
fn a_file_or_a_range_gets_minimal_edits_in_the_agreed_encoding() {
    for (encoding, emoji) in [("utf-16", 2), ("utf-8", 4)] {
        let mut client = Client::spawn().initialize(json!({"general": {"positionEncodings": [encoding]}}), Value::Null);
        assert_eq!(client.capabilities["documentFormattingProvider"], true);
        assert_eq!(client.capabilities["documentRangeFormattingProvider"], true);
        client.open("a.cgish", "/*😀*/ const int a =1;\r\nconst int b = 2;const int c   = 3;\r\n");
        let second = [edit(1, [16, 16], "\r\n"), edit(1, [28, 30], "")];
        let all = json!([edit(0, [emoji + 18; 2], " "), second[0], second[1]]);
        assert_eq!(format(&mut client, "a.cgish", None), all);
        assert_eq!(format(&mut client, "a.cgish", Some("b = 2")), json!(second));
    }
}

#[test]
fn a_syntax_error_gives_a_message_and_no_edits() {
    let mut client = Client::new();
    client.open("a.cgish", "const int a = 1;\nconst int b = ;\n");
    assert_eq!(format(&mut client, "a.cgish", None), Value::Null);
    let message = client.wait_for_method(0, "window/showMessage")["message"].to_string();
    assert!(message.contains("Not formatted, because of a syntax error in line 2"), "{message}");
    client.replace("a.cgish", "= ;", "= 2;");
    assert_eq!(format(&mut client, "a.cgish", None), json!([]));
}
