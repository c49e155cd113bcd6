//! Kernels in a `forall`, procedures of steps, `print`, and the warnings about kernels.

use serde_json::{Value, json};

use crate::actions::{actions, apply};
use crate::client::{Client, published};
use crate::typing::completions;

/// Sums a stream by halving it, and then counts its values by their remainders.
const PYRAMID: &str = "\
//@ N = 8
//@ values = x
PROGRAM pyramid;
INTERFACE
extern inout int values<N>;
extern out int total, mixed;
intern int bins<3>;
CODE
steps collapse(in int fine<n>, out int sum) {
    if (n == 1) { sum = fine[0]; return; }
    intern int coarse<(n / 2)>;
    forall (i < n / 2) coarse[i] = fine[2 * i] + fine[2 * i + 1];
    collapse(coarse, sum);
}
CONTROL
collapse(values, total);
int shift = 1;
forall (v in values) {
    if (indexX(v) == N - 1) return;
    bins[(v + shift) % 3] += total;
    v = values[indexX(v) + 1];
}
mixed = bins[0] + 10 * bins[1] + 100 * values[0] + 1000 * values[N - 1];
print(\"total\", total);
";

fn open(text: &str) -> Client {
    let mut client = Client::with_settings(json!({"backend": "cpu"}));
    client.open("a.cgis", text);
    client
}

/// The one action for `needle` whose title starts so.
fn action(client: &mut Client, needle: &str, title: &str) -> Value {
    let found = actions(client, "a.cgis", needle, json!({"diagnostics": []}));
    let fitting = found.iter().find(|it| it["title"].as_str().unwrap().starts_with(title));
    fitting.unwrap_or_else(|| panic!("no `{title}` in {found:?}")).clone()
}

#[test]
fn each_kernel_and_call_of_steps_has_its_time_and_a_print_its_line() {
    let mut client = open(PYRAMID);
    assert_eq!(client.run("a.cgis", None)["scalars"]["total"], 28);
    let hints = client.times("a.cgis");
    let places = ["2 * i + 1];", "collapse(coarse, sum);", "collapse(values, total);", "values) {", "\", total);"];
    let ends: Vec<Value> = places.iter().map(|place| client.range("a.cgis", place)["end"].take()).collect();
    assert_eq!(hints.iter().map(|hint| hint["position"].clone()).collect::<Vec<_>>(), ends);
    let labels: Vec<&str> = hints.iter().map(|hint| hint["label"].as_str().unwrap()).collect();
    assert!(labels[..4].iter().all(|label| label.contains(" ms")), "{labels:?}");
    assert!(labels[0].contains("3 launches") && labels[2].contains("in all"), "{labels:?}");
    assert!(labels[4].contains("total 28"), "{labels:?}");

    client.replace("a.cgis", "+= total", "-= total");
    let stale: Vec<bool> = client.times("a.cgis").iter().map(|it| it["label"].to_string().contains("stale")).collect();
    assert_eq!(stale[2..], [false, true]);
}

#[test]
fn a_call_in_an_imported_procedure_of_steps_has_its_time_there() {
    let (start, end) = (PYRAMID.find("steps").unwrap(), PYRAMID.find("CONTROL").unwrap());
    let mut client = open(&PYRAMID.replace(&PYRAMID[start..end], "import \"a.cgish\";\n"));
    client.open("a.cgish", &PYRAMID[start..end]);
    client.run("a.cgis", None);
    assert_eq!(client.times("a.cgish")[0]["position"], client.range("a.cgish", "2 * i + 1];")["end"]);
}

#[test]
fn a_kernel_that_becomes_a_procedure_gives_the_same_results() {
    let (mut client, mut text) = (open(PYRAMID), PYRAMID.to_owned());
    let before = client.run("a.cgis", None)["scalars"].take();
    assert_eq!(before["mixed"], 56 + 10 * 84 + 100 + 7000);
    for header in ["i < n / 2", "v in values"] {
        let refactoring = action(&mut client, header, "Turn the kernel");
        assert_eq!(refactoring["kind"], "refactor.extract");
        text = apply(&mut client, "a.cgis", &text, &refactoring);
    }
    assert!(text.contains("forall (i < n / 2) extracted(i, fine, coarse);"), "{text}");
    assert!(text.contains("forall (v in values) extracted2(N, shift, total, values, indexX(v), bins, v);"), "{text}");
    assert_eq!(client.run("a.cgis", None)["scalars"], before);
}

#[test]
fn each_warning_has_a_fix_that_does_what_it_says() {
    let cases = [
        ("r[0] = 3 / 2 * float(k);", "integer-division", "3 / 2", "", 1.5),
        ("uint u = 7; r[0] = u / k;", "unsigned", "u / k", "", 7.0),
        ("r[0] = 5; r[1] = r[0] + k;", "stale-read", "r[0] +", "Read the old", 1.0),
        ("r[0] = 5; r[1] = r[0] + k;", "stale-read", "r[0] +", "Read the stored", 6.0),
        ("int j = 0; while (j < 3) r[0] += k;", "endless-loop", "while", "Count", 3.0),
        ("int j = 0; while (j < 3) r[0] += k;", "endless-loop", "while", "Leave", 1.0),
    ];
    for (body, code, needle, title, expected) in cases {
        let last = if code == "stale-read" { 1 } else { 0 };
        let text = format!(
            "PROGRAM p; INTERFACE intern float r<2>; extern out float result; CODE\n\
             CONTROL int k = 1; forall (i < 1) {{ {body} }} result = r[{last}];"
        );
        let mut client = open(&text);
        let uri = client.uri("a.cgis");
        let has_it = |it: &Value| it["diagnostics"].as_array().unwrap().iter().any(|it| it["code"] == code);
        client.wait_until(|log| published(log, &uri).any(has_it).then_some(()));
        let fix = action(&mut client, needle, title);
        let text = apply(&mut client, "a.cgis", &text, &fix);
        let is_clean = |it: &Value| it["diagnostics"] == json!([]);
        client.wait_until(|log| published(log, &uri).any(is_clean).then_some(()));
        assert_eq!(client.run("a.cgis", None)["scalars"]["result"], expected, "{text}");
    }
}

#[test]
fn a_procedure_of_steps_is_known_like_any_other_code() {
    let mut client = open(PYRAMID);
    assert!(client.hover("a.cgis", "coarse[i]").contains("A local stream."));
    assert!(client.hover("a.cgis", "i] =").contains("int i < n / 2"));
    assert!(client.hover("a.cgis", "bins[0]").contains("Read by `forall` and `CONTROL`. Written by `forall`."));
    let labels: Vec<Value> = completions(&mut client, "fine[2 * i]").iter().map(|it| it["label"].clone()).collect();
    assert!(labels.contains(&json!("fine")) && labels.contains(&json!("i")) && !labels.contains(&json!("values")));
    let help = client.request("textDocument/signatureHelp", client.at("a.cgis", "total);"));
    assert_eq!(help["signatures"][0]["label"], "collapse(in int fine<n>, out int sum)");

    let mut params = client.at("a.cgis", "coarse<");
    params["newName"] = json!("halved");
    let renamed = json!({"edit": client.request("textDocument/rename", params)});
    assert_eq!(apply(&mut client, "a.cgis", PYRAMID, &renamed), PYRAMID.replace("coarse", "halved"));

    let item = client.request("textDocument/prepareCallHierarchy", client.at("a.cgis", "collapse"))[0].take();
    let calls = client.request("callHierarchy/incomingCalls", json!({"item": item}));
    let callers: Vec<&Value> = calls.as_array().unwrap().iter().map(|call| &call["from"]["name"]).collect();
    assert_eq!(callers, ["collapse", "CONTROL"]);
}

#[test]
fn printed_lines_reach_the_output_and_each_kernel_has_its_wgsl() {
    let mut client = open(PYRAMID);
    client.run("a.cgis", None);
    let log = client.wait_for(0, |it| it["method"] == "window/logMessage" && it["params"]["type"] == 4);
    assert_eq!(log["params"]["message"], "pyramid printed:\nline 24: total 28");
    let (inner, outer) = (json!(11), json!(17));
    for (needle, line) in [("fine[2 * i]", &inner), ("collapse(values", &inner), ("bins[(v", &outer)] {
        let argument = json!({"uri": client.uri("a.cgis"), "position": client.range("a.cgis", needle)["start"]});
        let kernel =
            client.request("workspace/executeCommand", json!({"command": "cgis.wgsl", "arguments": [argument]}));
        assert_eq!(
            (&kernel["name"], &kernel["location"]["range"]["start"]["line"]),
            (&json!("forall"), line),
            "{needle}"
        );
    }
}
