//! The standard library in the editor.

use std::fs;

use serde_json::{Value, json};

use crate::client::Client;

const USER: &str = "\
PROGRAM user;
INTERFACE
extern out float level;
CODE // kernels
import \"std/math.cgish\";
procedure blend(in float a, out float b) { b = a; }
CONTROL
level = smoothstep(0, 1, blend(PI));
";

fn editor(text: &str) -> Client {
    let mut client = Client::new();
    client.open("p.cgis", text);
    client
}

fn rename(client: &mut Client, needle: &str, name: &str) -> Value {
    let mut params = client.at("p.cgis", needle);
    params["newName"] = name.into();
    let id = client.ask("textDocument/rename", params);
    client.response(id)
}

#[test]
fn a_definition_opens_a_copy_that_nothing_else_writes() {
    let mut client = editor(USER);
    client.errors("p.cgis", &[]);
    assert!(client.hover("p.cgis", "smoothstep").contains("curve from 0"));
    let help = client.request("textDocument/signatureHelp", client.at("p.cgis", "1, blend"));
    assert!(help["signatures"][0]["label"].as_str().unwrap().contains("in F from"), "{help}");
    client.request("textDocument/documentLink", client.about("p.cgis"));
    assert!(!client.path(".cache/cgis").exists());

    let place = client.request("textDocument/definition", client.at("p.cgis", "smoothstep"));
    let version = fs::read_dir(client.path(".cache/cgis")).unwrap().next().unwrap().unwrap().file_name();
    let name = format!(".cache/cgis/{}/std/math.cgish", version.display());
    assert!(fs::metadata(client.path(&name)).unwrap().permissions().readonly());
    client.open(&name, &fs::read_to_string(client.path(&name)).unwrap());
    assert_eq!(place["uri"], client.uri(&name));
    assert_eq!(place["range"], client.range(&name, "smoothstep"));
    assert!(client.hover(&name, "step(from").contains("is below"));
    let mut params = client.at(&name, "smoothstep");
    params["context"] = json!({"includeDeclaration": false});
    assert_eq!(client.request("textDocument/references", params)[0]["uri"], client.uri("p.cgis"));

    client.replace(&name, "An S-curve", "Scribbled");
    assert!(client.hover(&name, "smoothstep").contains("Scribbled"));
    assert!(client.hover("p.cgis", "smoothstep").contains("curve from 0"));
}

#[test]
fn its_names_are_not_renamed_or_captured() {
    let mut client = editor(USER);
    let refusal = |response: Value| response["error"]["message"].as_str().unwrap().to_owned();
    assert!(refusal(rename(&mut client, "smoothstep", "ease")).contains("part of the library"));
    assert!(refusal(rename(&mut client, "blend", "smoothstep")).contains("already the name"));
    assert!(refusal(rename(&mut client, "level", "PI")).contains("already the name"));
    for (needle, name) in [("blend", "saturate"), ("a, out", "PI")] {
        let response = rename(&mut client, needle, name);
        assert_eq!(response["result"].to_string().matches("newText").count(), 2, "{response}");
    }
    client.close("p.cgis");
    client.open("p.cgis", &USER.replace("blend", "saturate"));
    assert_eq!(rename(&mut client, "saturate", "mine")["result"].to_string().matches("newText").count(), 2);
}

#[test]
fn completion_and_a_quick_fix_add_the_import() {
    let mut client = editor(&USER.replace("import \"std/math.cgish\";\n", "").replace("PI", "1"));
    let end = client.range("p.cgis", "kernels")["end"].clone();
    let import = json!({"range": {"start": end, "end": end}, "newText": "\nimport \"std/math.cgish\";"});
    let list = client.request("textDocument/completion", client.at("p.cgis", "step("));
    assert_eq!(list["items"][0]["label"], "smoothstep");
    assert_eq!(list["items"][0]["additionalTextEdits"], json!([import]));

    let mut params = client.about("p.cgis");
    params["range"] = client.range("p.cgis", "smoothstep");
    params["context"] = json!({"diagnostics": []});
    let action = client.request("textDocument/codeAction", params)[0].take();
    assert_eq!(action["title"], "Import `std/math.cgish`");
    assert!(action["edit"].to_string().contains(&import.to_string()), "{action}");
}
