//! Settings, by each way that they can come.

use serde_json::{Value, json};

use crate::client::Client;
use crate::{ENDLESS, PROGRAM};

#[test]
fn settings_apply_at_once_and_fall_back_to_the_initial_ones() {
    let mut client = Client::with_settings(json!({"strict": true}));
    client.open("a.cgis", &PROGRAM.replace("* 2", "% 2"));
    client.errors("a.cgis", &["extension"]);
    client.configuration = json!({"strict": false});
    client.notify("workspace/didChangeConfiguration", json!({"settings": null}));
    client.errors("a.cgis", &[]);
    client.notify("workspace/didChangeConfiguration", json!({"settings": {"cgis": {}}}));
    client.errors("a.cgis", &["extension"]);
}

#[test]
fn the_configuration_is_fetched_at_the_start() {
    let mut client = Client::new();
    client.configuration = json!({"profile": "nv30"});
    client.open("a.cgis", &ENDLESS.replace("& 7", ""));
    client.errors("a.cgis", &["profile-unsupported"]);
}

#[test]
fn a_wrong_setting_is_named_and_the_others_hold() {
    let mut client = Client::spawn().initialize(json!({}), json!({"timeout": -1, "strict": true}));
    let shown = client.wait_for_method(0, "window/showMessage");
    assert!(shown["message"].as_str().unwrap().contains("`cgis.timeout` must be"), "{shown}");
    client.open("a.cgis", &PROGRAM.replace("* 2", "% 2"));
    client.errors("a.cgis", &["extension"]);
}

#[test]
fn another_device_makes_times_stale_and_applies_to_the_next_run() {
    let mut client = Client::spawn().initialize(json!({}), Value::Null);
    client.open("a.cgis", PROGRAM);
    assert_eq!(client.run("a.cgis", None)["diagnostics"], json!([]));
    client.notify("workspace/didChangeConfiguration", json!({"settings": {"device": "no such device"}}));
    assert!(client.times("a.cgis")[0]["label"].as_str().unwrap().contains("stale"));
    assert_eq!(client.run("a.cgis", None)["diagnostics"][0]["code"], "device");
}

#[test]
fn each_kind_of_inlay_hint_can_be_switched_off() {
    let mut client = Client::spawn().initialize(json!({}), json!({"backend": "cpu"}));
    client.open("a.cgis", &PROGRAM.replace("result = value * 2", "int n = value; result = n"));
    assert_eq!(client.run("a.cgis", None)["diagnostics"], json!([]));
    let mut labels = |hints: Value| {
        client.notify("workspace/didChangeConfiguration", json!({"settings": {"cgis": hints}}));
        crate::typing::labels(&mut client)
    };
    assert_eq!(labels(json!({})).len(), 9);
    assert_eq!(labels(json!({"inlayHints": {"times": false, "types": false}})), ["int(", ")", "out", "reduce"]);
    let only_types = json!({"inlayHints.times": false, "inlayHints.flows": false, "inlayHints.conversions": false});
    assert_eq!(labels(only_types), ["float"; 3]);
}

#[test]
fn switching_a_kind_of_inlay_hint_refreshes_them() {
    let mut client = Client::new();
    client.notify("workspace/didChangeConfiguration", json!({"settings": {"cgis": {"inlayHints": {"flows": false}}}}));
    client.wait_for_method(0, "workspace/inlayHint/refresh");
}
