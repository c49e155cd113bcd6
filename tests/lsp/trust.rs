//! What the server refuses in a workspace that is not trusted.

use serde_json::json;

use crate::PROGRAM;
use crate::client::Client;
use crate::results::{answer, refused};

/// No CGiS, so a message about it quotes it.
const PRIVATE: &str = "swordfish swordfish;\n$";

fn untrusted() -> Client {
    Client::with_settings(json!({"trusted": false}))
}

fn importing(path: &str) -> String {
    format!("PROGRAM p; INTERFACE import \"{path}\"; extern out int n; CODE CONTROL n = LIMIT;")
}

/// Checks that importing `path` is refused, and that nothing which the server has sent tells of the private text.
#[track_caller]
fn is_refused(client: &mut Client, path: &str) {
    client.open("a.cgis", &importing(path));
    let error = client.errors("a.cgis", &["bad-import"]).remove(0);
    assert!(error["message"].as_str().unwrap().contains("only `.cgish` files are imported"), "{error}");
    client.request("textDocument/hover", client.at("a.cgis", path));
    assert_eq!(client.request("workspace/symbol", json!({"query": "sword"})), json!([]));
    assert!(!json!(client.log).to_string().contains("swordfish"));
}

#[test]
fn only_a_trusted_workspace_imports_a_file_of_any_name() {
    let fragment = "const int LIMIT = 3;";
    for (mut client, path) in [(untrusted(), "limits.cgish"), (Client::new(), "limits.txt")] {
        client.write(path, fragment);
        client.open("a.cgis", &importing(path));
        client.errors("a.cgis", &[]);
    }
    for path in ["notes.txt", "notes", "notes.cgish.bak", "absent.txt"] {
        let mut client = untrusted();
        client.write(&path.replace("absent", "other"), PRIVATE);
        is_refused(&mut client, path);
    }
    let mut client = untrusted();
    client.write("limits.cgis", fragment);
    is_refused(&mut client, "limits.cgis");
}

#[cfg(unix)]
#[test]
fn a_link_counts_as_the_file_that_it_leads_to() {
    for path in ["link.cgish", "absent/../link.cgish"] {
        let mut client = untrusted();
        client.write("notes.txt", PRIVATE);
        for link in ["link.cgish", "link.cgis"] {
            std::os::unix::fs::symlink("notes.txt", client.path(link)).unwrap();
        }
        is_refused(&mut client, path);
    }
}

#[test]
fn no_data_file_is_read_for_the_wgsl() {
    let at_call = |client: &Client| json!({"position": client.range("a.cgis", "twice(v")["start"]});
    let mut client = untrusted();
    client.open("a.cgis", PROGRAM);
    let position = at_call(&client);
    assert_eq!(answer(&mut client, "wgsl", position.clone())["name"], "twice");
    client.write("notes.json", "[\"swordfish\"]");
    client.replace("a.cgis", "values = x", "values = \"notes.json\"");
    refused(&mut client, "wgsl", position, "not trusted");
}
