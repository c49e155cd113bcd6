//! What the editor says of schedules, and tuning.

use serde_json::{Value, json};

use crate::actions::{actions, apply};
use crate::client::{Client, published};

/// Its one thread a workgroup leaves most of any GPU idle.
const WASTEFUL: &str = "\
//@ N = 20000
//@ values = x
PROGRAM churn;
INTERFACE
extern inout int values<N>;
CODE
procedure churn(inout int v) { for (int i = 0; i < 1000; i++) v = v * 31 + (v >> 7); }
CONTROL
forall (v in values) #HINT(threads=1) churn(v);
";

const WRITE: &str = "Write the tuned hints";

fn offered(client: &mut Client, title: &str) -> Option<Value> {
    actions(client, "a.cgis", "PROGRAM", json!({"diagnostics": []})).into_iter().find(|it| it["title"] == title)
}

/// The request of the action "Tune", with so many seconds.
fn tuning(client: &mut Client, budget: f64) -> Value {
    let mut command = offered(client, "Tune").unwrap()["command"].take();
    command["arguments"][0]["budget"] = json!(budget);
    json!({"command": command["command"], "arguments": command["arguments"], "workDoneToken": "bar"})
}

#[test]
fn a_hover_names_the_schedule_and_a_hint_that_was_not_obeyed_is_marked() {
    let mut client = Client::new();
    client.open("a.cgis", &WASTEFUL.replace("threads=1", "threads=64, sweeps=2"));
    assert!(!client.hover("a.cgis", "churn(v)").contains("Schedule"));
    assert!(client.hover("a.cgis", "threads").contains("threads in a workgroup"));
    client.run("a.cgis", None);
    let hover = client.hover("a.cgis", "churn(v)");
    assert!(hover.contains("Schedule") && hover.contains("64 threads"), "{hover}");
    let uri = client.uri("a.cgis");
    let warning = client.wait_until(|log| published(log, &uri).last()?["diagnostics"].get(0).cloned());
    assert_eq!(
        (&warning["code"], &warning["range"]),
        (&json!("hint-ineffective"), &client.range("a.cgis", "sweeps=2"))
    );

    client.replace("a.cgis", "threads=64", "threads=32");
    assert!(client.times("a.cgis")[0]["label"].as_str().unwrap().contains("stale"));
}

#[test]
fn tuning_offers_its_winner_as_an_edit_until_the_text_changes() {
    let mut client = Client::new();
    client.open("a.cgis", WASTEFUL);
    assert_eq!(offered(&mut client, WRITE), None);
    let request = tuning(&mut client, 0.5);
    let answer = client.request("workspace/executeCommand", request);
    let message = client.wait_for_method(0, "window/showMessage")["message"].take();
    assert!(message.as_str().is_some_and(|it| it.contains("Line 9 is") && it.contains(WRITE)), "{message}");
    let action = offered(&mut client, WRITE).unwrap();
    assert_eq!(action["edit"], answer["edit"]);

    assert!(!apply(&mut client, "a.cgis", WASTEFUL, &action).contains("threads=1)"));
    assert_eq!(offered(&mut client, WRITE), None);
    let schedule = client.run("a.cgis", None)["kernels"][0]["schedule"].take();
    assert_eq!(schedule["description"], answer["foralls"][0]["winner"]["schedule"]);
}

#[test]
fn tuning_shows_its_trials_and_can_be_cancelled() {
    let mut client = Client::new();
    client.open("a.cgis", WASTEFUL);
    let request = tuning(&mut client, 600.0);
    let id = client.ask("workspace/executeCommand", request);
    client.wait_for(0, |message| message["params"]["value"]["message"] == "tuning line 9, trial 1");
    client.notify("window/workDoneProgress/cancel", json!({"token": "bar"}));
    assert_eq!(client.response(id)["error"]["code"], -32800);
    assert_eq!(offered(&mut client, WRITE), None);
    assert_eq!(client.run("a.cgis", None)["diagnostics"], json!([]));
}

#[test]
fn tuning_needs_a_gpu_trust_and_a_budget() {
    let tune = |settings, budget: f64| {
        let mut client = Client::with_settings(settings);
        client.open("a.cgis", WASTEFUL);
        assert_eq!(offered(&mut client, "Tune"), None);
        let argument = json!({"uri": client.uri("a.cgis"), "budget": budget});
        let id = client.ask("workspace/executeCommand", json!({"command": "cgis.tune", "arguments": [argument]}));
        client.response(id).to_string()
    };
    assert!(tune(json!({"backend": "cpu"}), 1.0).contains("nothing to tune"));
    assert!(tune(json!({"backend": "cpu"}), -1.0).contains("seconds above 0"));
    assert!(tune(json!({"trusted": false}), 1.0).contains("not trusted"));
}
