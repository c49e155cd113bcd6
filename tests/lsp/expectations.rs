//! What a run makes of its `expect` lines.

use serde_json::{Value, json};

use crate::PROGRAM;
use crate::client::Client;

/// A run that gives what it expects, and one that does not.
const RUNS: &str = "\
//@ run right
//@   expect total = 9900
//@ run wrong
//@   expect doubled = x < 7 ? 2 * x : 0
PROGRAM";

fn client() -> Client {
    let mut client = Client::with_settings(json!({"backend": "cpu"}));
    client.open("a.cgis", &PROGRAM.replace("PROGRAM", RUNS));
    client
}

/// The hints that are ticks, and those that are times.
fn hints(client: &mut Client) -> (Vec<Value>, Vec<Value>) {
    client.times("a.cgis").into_iter().partition(|hint| hint["label"].as_str().unwrap().starts_with('✓'))
}

#[test]
fn a_failed_line_has_a_diagnostic_until_it_is_edited() {
    let mut client = client();
    assert_eq!(client.run("a.cgis", Some("wrong"))["expectations"][0]["passed"], false);
    let error = client.errors("a.cgis", &["expect"]).remove(0);
    assert_eq!(error["range"], client.range("a.cgis", "//@   expect doubled = x < 7 ? 2 * x : 0"));
    let message = "`doubled` at x = 7 is 14.0, but 0.0 was expected\n93 of 100 elements differ, by up to 198";
    assert_eq!(error["message"], message);
    let (ticks, times) = hints(&mut client);
    assert_eq!((ticks.len(), times.len()), (0, 2));
    assert_eq!(client.wait_for_method(0, "$/cgis/ran")["ok"], true);

    client.run("a.cgis", Some("right"));
    client.replace("a.cgis", "x < 7", "x < 7");
    client.errors("a.cgis", &["expect"]);
    client.replace("a.cgis", "x < 7", "x < 700");
    client.errors("a.cgis", &[]);
    client.run("a.cgis", Some("wrong"));
    assert_eq!(hints(&mut client).0[0]["label"], "✓ wrong");
}

#[test]
fn a_passing_run_takes_the_diagnostic_away() {
    let mut client = client();
    client.replace("a.cgis", "9900", "\"total.json\"");
    client.write("total.json", "1");
    client.run("a.cgis", None);
    client.errors("a.cgis", &["expect"]);
    client.write("total.json", "9900");
    client.run("a.cgis", None);
    client.replace("a.cgis", "CODE", "CODE");
    client.errors("a.cgis", &[]);
}

#[test]
fn a_line_that_held_has_a_tick_until_an_edit() {
    let mut client = client();
    client.run("a.cgis", None);
    let (ticks, _) = hints(&mut client);
    assert_eq!((ticks.len(), &ticks[0]["label"]), (1, &json!("✓ right")));
    assert_eq!(ticks[0]["position"], client.range("a.cgis", "9900")["end"]);
    client.replace("a.cgis", "9900", "9901");
    let (ticks, times) = hints(&mut client);
    assert!(ticks.is_empty() && times.iter().all(|time| !time.to_string().contains("stale")), "{ticks:?} {times:?}");
}

#[test]
fn a_slider_is_not_held_to_the_lines() {
    let mut client = client();
    let argument = json!({"uri": client.uri("a.cgis"), "set": {"N": "3"}});
    let report = client.request("workspace/executeCommand", json!({"command": "cgis.run", "arguments": [argument]}));
    assert_eq!((&report["scalars"]["total"], &report["diagnostics"]), (&json!(6.0), &json!([])));
}

#[test]
fn checked_and_counted_runs_mark_the_lines_as_ordinary_runs_do() {
    for kind in ["checked", "lines"] {
        let mut client = client();
        let uri = client.uri("a.cgis");
        let probe = |client: &mut Client, run: &str| {
            let argument = json!({"uri": uri, "run": run, kind: true});
            client.request("workspace/executeCommand", json!({"command": "cgis.run", "arguments": [argument]}));
        };
        probe(&mut client, "wrong");
        let error = client.errors("a.cgis", &["expect"]).remove(0);
        assert_eq!(error["range"], client.range("a.cgis", "//@   expect doubled = x < 7 ? 2 * x : 0"));
        probe(&mut client, "right");
        assert_eq!(hints(&mut client).0[0]["label"], "✓ right");

        // The latest run of any kind decides, so a line is never marked twice.
        client.replace("a.cgis", "9900", "\"total.json\"");
        client.write("total.json", "1");
        client.run("a.cgis", Some("right"));
        client.errors("a.cgis", &["expect"]);
        client.write("total.json", "9900");
        probe(&mut client, "right");
        client.replace("a.cgis", "CODE", "CODE");
        client.errors("a.cgis", &[]);
    }
}
