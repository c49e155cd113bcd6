//! Messages out of order, an editor that vanishes, and what opening a file may do.

use std::fs;

use serde_json::{Value, json};

use crate::PROGRAM;
use crate::client::Client;

/// The usual program, with a module of the library.
fn with_import() -> String {
    PROGRAM.replace("CODE\n", "CODE\nimport \"std/math.cgish\";\n")
}

#[test]
fn messages_out_of_order_cost_only_themselves() {
    let mut client = Client::spawn();
    client.open("early.cgis", PROGRAM);
    let mut client = client.initialize(json!({}), json!({"backend": "cpu"}));
    let early = client.start("early.cgis", None);
    assert_eq!(client.response(early)["error"]["message"], "that document is neither open nor on the disk");
    let again = client.ask("initialize", json!({"capabilities": {}}));
    assert_eq!(client.response(again)["error"]["code"], -32600);

    client.replace("early.cgis", "totals", "sums");
    client.close("never.cgis");
    client.notify("initialized", json!({}));
    client.notify("$/cancelRequest", json!({"id": 999}));
    client.notify("window/workDoneProgress/cancel", json!({"token": "none"}));
    client.notify("textDocument/didOpen", json!({"textDocument": 1}));
    client.notify("textDocument/codeLens", client.about("early.cgis"));
    client.send(json!({"jsonrpc": "2.0", "id": 999, "result": null}));
    client.open("a.cgis", "");
    client.open("a.cgis", PROGRAM);
    assert_eq!(client.run("a.cgis", None)["scalars"]["total"], 9900.0);

    client.request("shutdown", Value::Null);
    let late = client.start("a.cgis", None);
    assert_eq!(client.response(late)["error"]["code"], -32600);
    client.notify("exit", Value::Null);
    assert_eq!(client.exit_code(), Some(0));
}

#[test]
fn opening_a_file_runs_nothing_and_writes_nothing() {
    let mut client = Client::new();
    let text = with_import().replace("//@ values = x", "//@ values = \"in.csv\"\n//@ expect total = \"out.json\"");
    client.write("in.csv", &"1\n".repeat(100));
    client.open("a.cgis", &text);
    client.errors("a.cgis", &[]);
    let mut params = client.at("a.cgis", "std/");
    params["range"] = json!({"start": {"line": 0, "character": 0}, "end": {"line": 99, "character": 0}});
    params["context"] = json!({"diagnostics": []});
    let unasked =
        "codeLens inlayHint documentSymbol foldingRange semanticTokens/full codeAction documentHighlight hover";
    for method in unasked.split(' ') {
        client.request(&format!("textDocument/{method}"), params.clone());
    }
    let names = fs::read_dir(client.path("")).unwrap().map(|entry| entry.unwrap().file_name());
    assert_eq!(names.collect::<Vec<_>>(), ["in.csv"]);
    assert!(!client.log.iter().any(|message| message["method"] == "window/workDoneProgress/create"));
}

#[test]
fn without_a_cache_folder_only_the_librarys_text_is_missing() {
    let mut client = Client::with_settings(json!({"backend": "cpu"}));
    client.write(".cache", "a file");
    client.open("a.cgis", &with_import());
    assert_eq!(client.request("textDocument/definition", client.at("a.cgis", "std/")), Value::Null);
    assert_eq!(client.run("a.cgis", None)["scalars"]["total"], 9900.0);
}

#[cfg(target_os = "linux")]
#[test]
fn a_run_that_needs_terabytes_gives_a_message_and_the_next_works() {
    let streams = Vec::from_iter((0..400).map(|index| format!("s{index}<2000000000>")));
    let huge = format!("PROGRAM huge; INTERFACE extern out float4 {}; CODE CONTROL", streams.join(", "));
    for backend in ["cpu", "wgpu"] {
        let mut client = Client::with_settings(json!({"backend": backend}));
        client.open("huge.cgis", &huge);
        client.open("a.cgis", PROGRAM);
        assert_eq!(client.run("huge.cgis", None)["diagnostics"][0]["code"], "limit");
        assert!(client.wait_for_method(0, "window/showMessage")["message"].as_str().unwrap().contains("`s0`"));
        assert_eq!(client.run("a.cgis", None)["scalars"]["total"], 9900.0);
    }
}

#[cfg(unix)]
#[test]
fn the_server_ends_with_its_editor_though_the_input_stays_open() {
    use std::io::BufReader;
    use std::process::{Command, Stdio};

    use cgis_frame as frame;

    // The shell stands for the editor. A command after the server keeps it from becoming the server.
    let mut shell = Command::new("sh");
    shell.args(["-c", "\"$0\" lsp; exit", env!("CARGO_BIN_EXE_cgis")]);
    let mut editor = shell.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    let (mut input, mut output) = (editor.stdin.take().unwrap(), BufReader::new(editor.stdout.take().unwrap()));
    let params = json!({"processId": editor.id(), "capabilities": {}});
    frame::write(&mut input, &json!({"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": params})).unwrap();
    assert!(frame::read(&mut output).unwrap().unwrap()["result"].is_object());
    editor.kill().unwrap();
    editor.wait().unwrap();
    let reader = std::thread::spawn(move || while frame::read(&mut output).is_ok() {});
    crate::waiting::eventually(|| reader.is_finished().then_some(()));
}
