//! Lenses, runs, and the times that they leave.

use serde_json::{Value, json};

use crate::client::Client;
use crate::{ENDLESS, PROGRAM};

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_else(|| panic!("{value} is no text"))
}

/// Whether the total, and each call's time, is marked stale.
fn stale(client: &mut Client, name: &str) -> (bool, Vec<bool>) {
    let total = text(&client.lenses(name)[0]["command"]["title"]).contains("stale");
    (total, client.times(name).iter().map(|hint| text(&hint["label"]).contains("stale")).collect())
}

#[test]
fn from_an_error_to_a_time_beside_the_call() {
    let mut client = Client::new();
    client.open("a.cgis", &PROGRAM.replace("* 2", "* two"));
    assert_eq!(client.errors("a.cgis", &["unknown-name"])[0]["range"], client.range("a.cgis", "two"));
    client.replace("a.cgis", "two", "2");
    client.errors("a.cgis", &[]);
    assert!(client.hover("a.cgis", "* 2").starts_with("```cgis\nfloat\n```"));
    assert!(client.times("a.cgis").is_empty());

    let command = client.lenses("a.cgis")[0]["command"].take();
    assert_eq!(command["title"], "Run and profile");
    let report = client.request("workspace/executeCommand", command);
    assert_eq!(report["diagnostics"], json!([]));
    assert_eq!(report["device"]["backend"], "wgpu");
    assert_eq!(report["scalars"]["total"], 9900.0);
    client.wait_for_method(0, "workspace/inlayHint/refresh");
    client.wait_for_method(0, "workspace/codeLens/refresh");

    let hints = client.times("a.cgis");
    assert_eq!(hints.len(), 2);
    for (index, call) in ["twice(v, d);", "add(d, total);"].into_iter().enumerate() {
        let (kernel, label) = (&report["kernels"][index], text(&hints[index]["label"]));
        assert_eq!(hints[index]["position"], client.range("a.cgis", call)["end"]);
        let shown: f64 = label.split_once(" ms").unwrap().0.parse().unwrap();
        assert!((shown - kernel["ms"].as_f64().unwrap()).abs() <= 0.05 * shown + 1e-4, "{label} for {kernel}");
        assert_eq!(report["device"]["software"], label.contains("software driver"));
        assert_eq!(kernel["clock"] == "wall", label.contains("wall time"));
        assert!(!label.contains("made-up") && !label.contains("launches"), "{label}");
    }
    let lens = client.lenses("a.cgis").remove(0);
    assert!(text(&lens["command"]["title"]).contains(&format!(" ms on {}", text(&report["device"]["name"]))));
    assert!(!client.path("a.cgis").exists());
}

#[test]
fn an_editor_that_cannot_refresh_hints_is_told_the_total() {
    let mut client = Client::spawn().initialize(json!({}), json!({"backend": "cpu"}));
    client.open("a.cgis", PROGRAM);
    let device = client.run("a.cgis", None)["device"]["name"].take();
    let shown = client.wait_for_method(0, "window/showMessage");
    assert_eq!(shown["type"], 3);
    assert!(text(&shown["message"]).contains(&format!(" ms on {}", text(&device))), "{shown}");
}

#[test]
fn the_lens_and_the_hints_name_the_back_end() {
    for (backend, note) in [("wgpu", " (wgpu"), ("cpu", " (cpu)")] {
        let mut client = Client::with_settings(json!({"backend": backend}));
        client.open("a.cgis", PROGRAM);
        let report = client.run("a.cgis", None);
        assert_eq!((&report["device"]["backend"], &report["scalars"]["total"]), (&json!(backend), &json!(9900.0)));
        for label in [&client.lenses("a.cgis")[0]["command"]["title"], &client.times("a.cgis")[0]["label"]] {
            assert!(text(label).contains(note), "{label}");
        }
    }
}

#[test]
fn a_time_goes_stale_with_the_hints_of_the_back_end_that_ran() {
    let mut client = Client::with_settings(json!({"backend": "cpu"}));
    client.open("a.cgis", &PROGRAM.replace("* 2;", "* 2; if (value < 0) #HINT(CPU:force_conversion) result = 0;"));
    client.run("a.cgis", None);
    client.replace("a.cgis", "#HINT(", "#HINT(wgpu:no_conversion, ");
    assert_eq!(stale(&mut client, "a.cgis"), (false, vec![false, false]));
    client.replace("a.cgis", "CPU:", "G80:");
    assert_eq!(stale(&mut client, "a.cgis"), (true, vec![true, true]));
}

#[test]
fn each_run_has_a_lens_a_code_action_and_its_own_total() {
    let mut client = Client::new();
    client.open("a.cgis", ENDLESS);
    let commands: Vec<Value> = client.lenses("a.cgis").iter().map(|lens| lens["command"].clone()).collect();
    assert_eq!(commands[1]["arguments"], json!([{"uri": client.uri("a.cgis"), "run": "brief"}]));
    let mut params = client.about("a.cgis");
    (params["range"], params["context"]) = (client.range("a.cgis", "CODE"), json!({"diagnostics": []}));
    let actions = client.request("textDocument/codeAction", params.clone());
    let (runs, others) = actions.as_array().unwrap().split_at(2);
    let (others, plays) = others.split_at(3);
    assert!(runs.iter().chain(plays).map(|action| &action["command"]).eq(&commands), "{actions}");
    let titles = ["Run and check forever", "Run and count forever", "Tune forever"];
    assert!(others.iter().map(|action| &action["title"]).eq(titles));
    params["context"]["only"] = json!(["source"]);
    assert_eq!(client.request("textDocument/codeAction", params), json!([]));

    client.request("workspace/executeCommand", commands[1].clone());
    let timed = client.lenses("a.cgis").into_iter().map(|lens| text(&lens["command"]["title"]).contains(" ms"));
    assert!(timed.eq([false, true, false, false]));
}

#[test]
fn a_time_tells_of_made_up_inputs_and_of_its_launches() {
    let mut client = Client::new();
    client.open("a.cgis", &PROGRAM.replace("values = x", "steps 3"));
    assert_eq!(client.run("a.cgis", None)["generated"], json!(["values"]));
    assert!(text(&client.times("a.cgis")[0]["label"]).contains("3 launches, made-up inputs"));
    assert!(text(&client.lenses("a.cgis")[0]["command"]["title"]).contains("made-up inputs"));
}

#[test]
fn times_follow_their_calls_and_go_stale_only_when_they_could_change() {
    let mut client = Client::new();
    client.open("a.cgis", PROGRAM);
    client.run("a.cgis", None);
    client.replace("a.cgis", "CODE", "CODE // the kernels\nprocedure spare(out int n) { n = 1; }\n");
    assert_eq!(stale(&mut client, "a.cgis"), (false, vec![false, false]));
    assert_eq!(client.times("a.cgis")[1]["position"], client.range("a.cgis", "add(d, total);")["end"]);
    client.replace("a.cgis", "sum += next", "sum = sum max next");
    assert_eq!(stale(&mut client, "a.cgis"), (true, vec![false, true]));
    assert_eq!(client.run("a.cgis", None)["scalars"]["total"], 198.0);
    assert_eq!(stale(&mut client, "a.cgis"), (false, vec![false, false]));
}

#[test]
fn an_edit_in_an_import_refreshes_the_times() {
    let mut client = Client::new();
    client.open("lib.cgish", "const float FACTOR = 2;");
    client.open("a.cgis", &PROGRAM.replace("CODE", "CODE import \"lib.cgish\";").replace("* 2", "* FACTOR"));
    client.run("a.cgis", None);
    client.wait_for_method(0, "workspace/inlayHint/refresh");
    let from = client.log.len();
    client.replace("lib.cgish", "2", "3");
    client.wait_for_method(from, "workspace/inlayHint/refresh");
    assert_eq!(stale(&mut client, "a.cgis"), (true, vec![true, true]));
}

#[test]
fn a_run_that_cannot_start_answers_with_the_reason() {
    let mut client = Client::new();
    client.open("a.cgis", PROGRAM);
    assert_eq!(client.run("a.cgis", Some("absent"))["diagnostics"][0]["code"], "bad-run");
    client.replace("a.cgis", "* 2", "* two");
    let from = client.log.len();
    assert_eq!(client.run("a.cgis", None)["diagnostics"][0]["code"], "unknown-name");
    assert!(text(&client.wait_for_method(from, "window/showMessage")["message"]).contains("a.cgis:9"));
}

#[test]
fn a_fault_is_shown_until_the_next_run_or_edit() {
    let mut client = Client::new();
    client.open("a.cgis", &PROGRAM.replace("N = 100\n//@ values = x", "values = \"values.json\""));
    client.write("values.json", "[1, \"two\"]");
    assert_eq!(client.run("a.cgis", None)["diagnostics"][0]["code"], "bad-data");
    client.errors("a.cgis", &["bad-data"]);
    client.replace("a.cgis", "CODE", "CODE ");
    client.errors("a.cgis", &[]);
    client.run("a.cgis", None);
    client.errors("a.cgis", &["bad-data"]);
    client.write("values.json", "[1, 2]");
    assert_eq!(client.run("a.cgis", None)["scalars"]["total"], 6.0);
    client.errors("a.cgis", &[]);
}

#[test]
fn progress_under_the_editors_token_ends_before_the_answer() {
    let mut client = Client::new();
    client.open("a.cgis", PROGRAM);
    let mut command = client.lenses("a.cgis")[0]["command"].take();
    command["workDoneToken"] = "mine".into();
    client.request("workspace/executeCommand", command);
    let steps = client.log.iter().filter(|message| message["params"]["token"] == "mine");
    let mut kinds: Vec<&str> = steps.map(|message| text(&message["params"]["value"]["kind"])).collect();
    kinds.dedup();
    assert_eq!(kinds, ["begin", "report", "end"]);
}
