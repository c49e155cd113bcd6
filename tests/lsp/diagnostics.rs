//! Diagnostics, across files that are open or on disk.

use serde_json::{Value, json};

use crate::PROGRAM;
use crate::client::Client;

const BROKEN: &str = "procedure deep(out float x) { x = missing; }";

/// Opens `main.cgis`, which imports `lib/inner.cgish` through another file.
fn open_chain(client: &mut Client, inner: &str) {
    client.write("lib/outer.cgish", "import \"inner.cgish\";");
    client.write("lib/inner.cgish", inner);
    let main =
        PROGRAM.replace("CODE", "CODE import \"lib/outer.cgish\";").replace("{ result =", "{ deep(result); result +=");
    client.open("main.cgis", &main);
}

#[test]
fn a_diagnostic_has_its_code_its_other_place_and_its_help() {
    let mut client = Client::new();
    client.open("a.cgis", &PROGRAM.replace("twice(v, d)", "twice(d, v)"));
    let error = client.errors("a.cgis", &["flow"]).remove(0);
    assert_eq!(error["range"]["start"], client.range("a.cgis", "v);")["start"]);
    assert!(error["message"].as_str().unwrap().contains("\nhelp: "), "{error}");
    let declaration = &client.range("a.cgis", "extern in")["start"]["line"];
    let mut related = error["relatedInformation"].as_array().unwrap().iter().map(|related| &related["location"]);
    assert!(related.any(|at| at["uri"] == client.uri("a.cgis") && at["range"]["start"]["line"] == *declaration));
    client.close("a.cgis");
    client.errors("a.cgis", &[]);
}

#[test]
fn an_unsaved_fix_two_imports_away_holds_until_it_is_closed() {
    let mut client = Client::new();
    open_chain(&mut client, "");
    client.errors("main.cgis", &["unknown-name"]);
    client.open("lib/inner.cgish", "procedure deep(out float x) { x = 1; }");
    client.errors("main.cgis", &[]);
    client.close("lib/inner.cgish");
    client.errors("main.cgis", &["unknown-name"]);
}

#[test]
fn changes_on_disk_are_noticed_without_a_report() {
    let mut client = Client::new();
    open_chain(&mut client, BROKEN);
    client.errors("lib/inner.cgish", &["unknown-name"]);
    std::fs::remove_file(client.path("lib/inner.cgish")).unwrap();
    client.errors("lib/inner.cgish", &[]);
    client.errors("lib/outer.cgish", &["bad-import"]);
    client.write("lib/inner.cgish", &BROKEN.replace("missing", "true"));
    client.errors("lib/outer.cgish", &[]);
    client.errors("lib/inner.cgish", &["type-mismatch"]);
}

#[test]
fn a_fragment_finds_a_program_that_appears_in_the_workspace() {
    for watches in [false, true] {
        let capabilities = json!({"workspace": {"didChangeWatchedFiles": {"dynamicRegistration": watches}}});
        let mut client = Client::spawn().initialize(capabilities, Value::Null);
        client.open("lib.cgish", "procedure weigh(in Body b, out float w) { w = b.mass; }");
        client.errors("lib.cgish", &["unknown-name"]);
        let program = "PROGRAM p; INTERFACE struct { float mass; } Body; CODE import \"../lib.cgish\"; CONTROL";
        client.write("programs/p.cgis", program);
        if watches {
            let registered = client.wait_for_method(0, "client/registerCapability");
            assert_eq!(registered["registrations"][0]["method"], "workspace/didChangeWatchedFiles");
            let created = json!({"uri": client.uri("programs/p.cgis"), "type": 1});
            client.notify("workspace/didChangeWatchedFiles", json!({"changes": [created]}));
        }
        client.errors("lib.cgish", &[]);
        assert!(client.hover("lib.cgish", "mass").contains("float"));

        let folder = json!({"uri": client.uri(""), "name": "root"});
        client.notify("workspace/didChangeWorkspaceFolders", json!({"event": {"added": [], "removed": [folder]}}));
        client.errors("lib.cgish", &["unknown-name"]);
    }
}

#[test]
fn a_byte_order_mark_on_disk_takes_no_column() {
    for encoding in ["utf-8", "utf-16"] {
        let mut client = Client::spawn().initialize(json!({"general": {"positionEncodings": [encoding]}}), Value::Null);
        open_chain(&mut client, &format!("\u{feff}{BROKEN}"));
        let start = client.errors("lib/inner.cgish", &["unknown-name"])[0]["range"]["start"].take();
        assert_eq!(start, json!({"line": 0, "character": BROKEN.find("missing")}));
    }
}

#[test]
fn a_reported_deletion_clears_the_files_errors() {
    let capabilities = json!({"workspace": {"didChangeWatchedFiles": {"dynamicRegistration": true}}});
    let mut client = Client::spawn().initialize(capabilities, Value::Null);
    open_chain(&mut client, BROKEN);
    client.errors("lib/inner.cgish", &["unknown-name"]);
    // An editor reports a deleted folder, and not the files that were in it.
    std::fs::remove_dir_all(client.path("lib")).unwrap();
    client.notify("workspace/didChangeWatchedFiles", json!({"changes": [{"uri": client.uri("lib"), "type": 3}]}));
    client.errors("lib/inner.cgish", &[]);
    client.errors("main.cgis", &["bad-import"]);
}
