//! What hints, hovers and the Profile panel learn of a time's causes.

use serde_json::{Value, json};

use crate::PROGRAM;
use crate::client::Client;
use crate::waiting::eventually;

/// A kernel that is large enough to measure.
const LARGE: &str = "\
//@ N = 1048576
//@ values = x
PROGRAM decay;
INTERFACE
extern inout float values<N>;
CODE
procedure decay(inout float value) { for (int i = 0; i < 1; i++) value *= 0.999; }
CONTROL
forall (v in values) decay(v);
";

/// The first call's hint, and its entry in the results.
fn first(client: &mut Client) -> (String, Value) {
    let command = json!({"command": "cgis.results", "arguments": [{"uri": client.uri("a.cgis")}]});
    let entry = client.request("workspace/executeCommand", command)["kernels"][0].take();
    (client.times("a.cgis")[0]["label"].as_str().unwrap().to_owned(), entry)
}

#[test]
fn a_time_comes_with_its_limit_and_its_change() {
    let mut client = Client::with_settings(json!({"backend": "cpu"}));
    client.open("a.cgis", LARGE);
    assert!(!client.hover("a.cgis", "decay(v)").contains("Limits"));
    assert!(!client.path(".cache/cgis").exists());
    client.run("a.cgis", None);
    let (label, entry) = first(&mut client);
    let reach = entry["reach"].as_str().unwrap();
    assert!(reach.contains("% of ") && label.ends_with(&format!(" ms · {reach} (cpu)")), "{label}");
    let hover = client.hover("a.cgis", "decay(v)");
    assert!(["of copy", "of arithmetic", "Limits"].iter().all(|part| hover.contains(part)), "{hover}");

    client.replace("a.cgis", "i < 1", "i < 400");
    client.run("a.cgis", None);
    let (label, entry) = first(&mut client);
    assert!(label.contains("× slower") && entry["change"].as_f64().unwrap() > 1.0, "{label}");

    client.replace("a.cgis", "1048576", "1024");
    client.run("a.cgis", None);
    let (label, entry) = first(&mut client);
    assert!(!label.contains("faster") && entry["change"].is_null() && entry["previous_ms"].is_number(), "{label}");
}

#[test]
fn a_hint_names_the_remarks_and_a_hover_explains_them() {
    let mut client = Client::with_settings(json!({"backend": "cpu"}));
    client.open("a.cgis", PROGRAM);
    client.run("a.cgis", None);
    let (label, entry) = first(&mut client);
    assert!(label.ends_with(" ms · too small to measure (cpu)"), "{label}");
    assert_eq!(entry["reach"], Value::Null);
    assert!(client.hover("a.cgis", "twice(v, d)").contains("try larger sizes"));

    client.replace("a.cgis", "PROGRAM", "//@ steps 100\nPROGRAM");
    client.run("a.cgis", None);
    let (label, _) = first(&mut client);
    assert!(label.ends_with(" · bound by launch overhead · could be fused (cpu, 100 launches)"), "{label}");
}

#[test]
fn the_fuse_setting_merges_calls_in_runs_and_shaders_but_not_in_checked_runs() {
    let text = format!("{LARGE}forall (v in values) decay(v);\n");
    let mut client = Client::with_settings(json!({"backend": "cpu"}));
    client.open("a.cgis", &text);
    client.run("a.cgis", None);
    assert_eq!(client.times("a.cgis").len(), 2);

    client.configuration = json!({"fuse": true});
    client.notify("workspace/didChangeConfiguration", json!({"settings": null}));
    let uri = client.uri("a.cgis");
    let command = |name: &str, argument: Value| json!({"command": name, "arguments": [argument]});
    let second_call = command("cgis.wgsl", json!({"uri": uri, "position": {"line": 9, "character": 22}}));
    eventually(|| {
        (client.request("workspace/executeCommand", second_call.clone())["name"] == "decay+decay").then_some(())
    });

    assert_eq!(client.run("a.cgis", None)["kernels"][0]["name"], "decay+decay");
    assert_eq!(first(&mut client).1["previous_ms"], Value::Null);
    assert_eq!(client.times("a.cgis").len(), 1);
    let checked = client.request("workspace/executeCommand", command("cgis.run", json!({"uri": uri, "checked": true})));
    assert_eq!(checked["kernels"].as_array().unwrap().len(), 2);
}
