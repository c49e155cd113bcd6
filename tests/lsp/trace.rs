//! The values of one element, beside the code.

use serde_json::{Value, json};

use crate::ENDLESS;
use crate::client::{Client, published};
use crate::results::{answer, refused, send};

const HALVE: &str = "\
//@ W = 8
//@ H = 4
//@ gain = 0.125
//@ level = x + 10 * y
//@ steps 3
PROGRAM halve;
INTERFACE
extern in float gain;
extern inout float level<W, H>;
CODE
procedure split(in float v, out float whole, out int tens) { whole = int(v); tens = int(v) / 10; }
procedure work(in float by, inout float v) {
    float scaled = v * by, spare;
    int tens;
    split(v, spare, tens);
    if (tens > 0) {
        scaled = -scaled;
    } else spare += 1;
    int sum = 0;
    for (int i = 0; i < 30 * tens; i++) sum += i;
    v += 1;
}
CONTROL
forall (v in level) work(gain, v);
show(level);
";

fn opened(settings: Value, text: &str) -> Client {
    let mut client = Client::with_settings(settings);
    client.open("a.cgis", text);
    client
}

fn on_cpu(text: &str) -> Client {
    opened(json!({"backend": "cpu"}), text)
}

/// The labels of a document's values, line by line.
fn labels(client: &mut Client, name: &str) -> Vec<String> {
    let hints = client.times(name);
    let lines = hints.chunk_by(|a, b| a["position"]["line"] == b["position"]["line"]);
    lines.map(|line| line.iter().map(|it| it["label"].as_str().unwrap()).collect::<Vec<_>>().join(" | ")).collect()
}

fn trace(client: &mut Client, argument: Value) -> Vec<String> {
    assert_eq!(answer(client, "trace", argument)["message"], Value::Null);
    labels(client, "a.cgis")
}

/// Makes an edit, and returns the state of the trace that follows.
fn after_edit(client: &mut Client, name: &str, from: &str, to: &str) -> Value {
    let start = client.log.len();
    client.replace(name, from, to);
    client.wait_for_method(start, "$/cgis/traced")
}

/// The commands among the code actions for a selection, by their titles.
pub(crate) fn action(client: &mut Client, needle: &str, title: &str) -> Option<Value> {
    let mut params = client.about("a.cgis");
    (params["range"], params["context"]) = (client.range("a.cgis", needle), json!({"diagnostics": []}));
    let actions = client.request("textDocument/codeAction", params);
    let found = actions.as_array().unwrap().iter().find(|action| action["title"] == title)?;
    Some(json!({"command": found["command"]["command"], "arguments": found["command"]["arguments"]}))
}

#[test]
fn each_assignment_shows_its_value_in_the_step_that_is_asked_for() {
    for backend in ["cpu", "wgpu"] {
        let mut client = opened(json!({"backend": backend}), HALVE);
        let first = ["= 2.0 | = 0", "= 0.25", "spare = 2.0, tens = 0", "= 3.0", "= 0", "= 0 | 0 iterations", "= 3.0"];
        assert_eq!(trace(&mut client, json!({"element": [2, 0], "step": 1})), first);
        let hint = client.times("a.cgis").pop().unwrap();
        assert_eq!(hint["position"], client.range("a.cgis", "v += 1;")["end"]);

        let loops = "= 0 | = 30 | 30 iterations | = 435";
        let last = ["= 16.0 | = 1", "= 2.0", "spare = 16.0, tens = 1", "= -2.0", "= 0", loops, "= 17.0"];
        assert_eq!(trace(&mut client, json!({"element": [4, 1]})), last);
        assert_eq!(trace(&mut client, json!({"element": [4, 1], "set": {"gain": "2"}}))[1], "= 32.0");
        assert_eq!(answer(&mut client, "results", json!({})), Value::Null);

        assert_eq!(answer(&mut client, "trace", json!({"element": null}))["element"], Value::Null);
        assert_eq!(labels(&mut client, "a.cgis"), [""; 0]);
    }
}

#[test]
fn a_loop_keeps_its_first_and_last_values_for_the_hover() {
    let mut client = on_cpu(HALVE);
    trace(&mut client, json!({"element": [4, 1]}));
    let hints = client.times("a.cgis");
    let tooltip = hints.iter().find(|hint| hint["label"] == "= 435").unwrap()["tooltip"].as_str().unwrap();
    let start = "Element [4, 1] of 8 × 4, in step 3, launched on line 24.\nIt ran 30 times:\n1: = 0\n2: = 1\n";
    assert!(tooltip.starts_with(start) && tooltip.contains("6: = 15\n…\n21: = 210"), "{tooltip}");
    assert!(client.hover("a.cgis", "sum += i").contains("29\\: \\= 406"));
}

#[test]
fn what_is_not_taken_is_dimmed_by_the_editor_or_by_diagnostics() {
    for draws in [false, true] {
        let mut client = opened(json!({"backend": "cpu", "drawsFrames": draws}), HALVE);
        let state = answer(&mut client, "trace", json!({"element": [2, 0]}));
        let ranges = ["{\n        scaled = -scaled;\n    }", "i++", "sum += i;"].map(|it| client.range("a.cgis", it));
        let skipped = ranges.clone().map(|range| json!({"uri": client.uri("a.cgis"), "range": range}));
        let expected =
            json!({"uri": client.uri("a.cgis"), "element": [2, 0], "step": 3, "skipped": skipped, "message": null});
        assert_eq!([&state, &client.wait_for_method(0, "$/cgis/traced")], [&expected; 2]);

        let uri = client.uri("a.cgis");
        let dimmed = |log: &[Value]| {
            let all = published(log, &uri).flat_map(|params| params["diagnostics"].as_array().unwrap());
            let hints = all.filter(|it| it["severity"] == 4 && it["tags"] == json!([1]));
            hints.map(|it| it["range"].clone()).take(3).collect::<Vec<_>>()
        };
        if draws {
            client.replace("a.cgis", "v += 1", "v += ");
            client.errors("a.cgis", &["syntax"]);
            assert_eq!(dimmed(&client.log), [Value::Null; 0]);
        } else {
            assert_eq!(client.wait_until(|log| Some(dimmed(log)).filter(|it| !it.is_empty())), ranges);
        }
    }
}

#[test]
fn values_follow_edits_in_the_program_and_in_its_fragments() {
    let text = "//@ N = 4\n//@ A = x\nPROGRAM p; INTERFACE extern inout int A<N>; CODE import \"lib.cgish\";
        CONTROL forall (a in A) { a = twice(a); }";
    let library = "template<T> twice(in T v, out T r) { r = v * 2; }";
    let mut client = on_cpu(text);
    client.write("lib.cgish", library);
    client.open("lib.cgish", library);
    assert_eq!(trace(&mut client, json!({"element": [3]})), ["= 6"]);
    assert_eq!(labels(&mut client, "lib.cgish"), ["= 6"]);

    after_edit(&mut client, "lib.cgish", "* 2", "* 5");
    assert_eq!(labels(&mut client, "a.cgis"), ["= 15"]);
    let broken = after_edit(&mut client, "a.cgis", "twice(a)", "thrice(a)");
    assert!(broken["message"].as_str().unwrap().contains("thrice"), "{broken}");
    assert_eq!([labels(&mut client, "a.cgis"), labels(&mut client, "lib.cgish")], [[""; 0]; 2]);
    assert_eq!(after_edit(&mut client, "a.cgis", "thrice(a)", "twice(a) + 1")["message"], Value::Null);
    assert_eq!(labels(&mut client, "a.cgis"), ["= 16"]);

    client.replace("a.cgis", "+ 1", "+ 100");
    let meanwhile = labels(&mut client, "a.cgis");
    assert!(meanwhile.is_empty() || meanwhile == ["= 115"], "{meanwhile:?}");
}

#[test]
fn an_editor_that_cannot_refresh_gets_the_new_values_when_it_asks() {
    let mut client = Client::spawn().initialize(json!({}), json!({"backend": "cpu"}));
    client.open("a.cgis", HALVE);
    trace(&mut client, json!({"element": [0, 0], "step": 1}));
    client.replace("a.cgis", "v += 1", "v += 7");
    let last = crate::waiting::eventually(|| labels(&mut client, "a.cgis").pop());
    assert_eq!(last, "= 7.0");
}

#[test]
fn launches_of_all_kinds_have_values() {
    let text = "//@ A = x + 10 * y + 100 * z\n//@ until total > 9000
        PROGRAM p; INTERFACE extern inout int A<3, 3, 3>; extern out int total, bins<2>; CODE
        procedure add(in int next, reduce int sum) { sum += next; }
        CONTROL
        for (int round = 0; round < 3; round++) forall (a in A) a++;
        forall (a in A) add(2 * a, total);
        forall (i < 3, j < 3, k < 3) bins[i] += j;
        forall (b in bins) b = 0;";
    let mut client = on_cpu(text);
    assert_eq!(
        trace(&mut client, json!({"element": [2, 1, 1], "step": 1})),
        ["= 115", "gives 230", "+= 1 (outside, not stored)"]
    );
    let tooltip = client.times("a.cgis")[0]["tooltip"].take();
    assert!(
        tooltip
            .as_str()
            .unwrap()
            .ends_with("3 launches of this step.\n= 115\nIn earlier launches, the latest last: 113; 114")
    );
    assert_eq!(trace(&mut client, json!({"element": [1]})), ["= 0"]);
    let steps = client.run("a.cgis", None)["steps"].take();
    assert_eq!(
        [answer(&mut client, "trace", json!({"element": [1]}))["step"].take(), json!(19)],
        [steps.clone(), steps]
    );
}

#[test]
fn the_middle_is_that_of_each_kernel() {
    let text = "PROGRAM p; INTERFACE extern out int A<4, 6>, B<100>; CODE CONTROL
        forall (b in B) b = indexX(b);
        forall (a in A) a = indexY(a); show(A);";
    assert_eq!(trace(&mut on_cpu(text), json!({"element": "middle"})), ["= 50", "= 3"]);
}

#[test]
fn a_shared_procedure_shows_the_launch_over_the_picture() {
    let text = "//@ A = 1\n//@ B = 5\nPROGRAM p; INTERFACE extern inout int A<4, 4>, B<2, 2>; CODE
        procedure grow(inout int v) { v *= 2; }
        CONTROL forall (a in A) grow(a); forall (b in B) grow(b); show(A);";
    assert_eq!(trace(&mut on_cpu(text), json!({"element": [1, 1]})), ["= 2"]);
}

#[test]
fn a_wrong_element_or_step_is_refused() {
    let mut client = on_cpu(HALVE);
    refused(&mut client, "trace", json!({"element": [8, 0]}), "no kernel has an element [8, 0]: they run over 8 × 4");
    refused(&mut client, "trace", json!({"element": [1, 0], "step": 4}), "the run ends after 3 steps");
    refused(&mut client, "trace", json!({"element": [1, 0], "step": 0}), "counted from 1");
    for element in [json!([]), json!([-1, 0]), json!([0, 0, 0, 0]), json!("first")] {
        refused(&mut client, "trace", json!({"element": element}), "one to three whole numbers");
    }
    assert_eq!(action(&mut client, "PROGRAM", "End the trace"), None);

    let mut client = opened(json!({"trusted": false}), HALVE);
    refused(&mut client, "trace", json!({"element": [0, 0]}), "not trusted");
    assert_eq!(action(&mut client, "v += 1", "Trace the middle element"), None);
}

#[test]
fn a_failed_assertion_leaves_the_values_before_it() {
    let mut client = on_cpu(&HALVE.replace("int tens;", "int tens; assert(v < 30, \"too high\");"));
    let state = answer(&mut client, "trace", json!({"element": [2, 3], "step": 1}));
    assert!(state["message"].as_str().unwrap().contains("too high"), "{state}");
    assert_eq!(labels(&mut client, "a.cgis"), ["= 4.0"]);
}

#[test]
fn an_endless_element_ends_at_the_time_out_or_when_it_is_stopped() {
    let mut client = opened(json!({"backend": "cpu", "timeout": 0.5}), ENDLESS);
    let state = answer(&mut client, "trace", json!({"element": [0], "run": "forever"}));
    assert!(state["message"].as_str().unwrap().contains("the time-out is 0.5 s"), "{state}");
    assert_eq!(labels(&mut client, "a.cgis"), [""; 0]);
    assert_eq!(after_edit(&mut client, "a.cgis", "stride = 2", "stride = 1")["message"], Value::Null);

    let mut client = opened(json!({"backend": "cpu", "timeout": 1000}), ENDLESS);
    let id = send(&mut client, "trace", json!({"element": [0]}));
    client.wait_for_method(0, "$/cgis/running");
    answer(&mut client, "stop", json!({}));
    assert_eq!(client.response(id)["result"]["message"], "There are no values: the trace was stopped");
}

#[test]
fn code_actions_start_and_end_a_trace() {
    let mut client = on_cpu(&format!("{HALVE}// 3, 2\n"));
    assert_eq!(action(&mut client, "INTERFACE", "Trace the middle element"), None);
    let actions = [
        ("v += 1", "Trace the middle element", json!([4, 2])),
        ("3, 2", "Trace element [3, 2]", json!([3, 2])),
        ("INTERFACE", "End the trace", Value::Null),
    ];
    for (needle, title, element) in actions {
        let command = action(&mut client, needle, title).unwrap();
        assert_eq!(client.request("workspace/executeCommand", command)["element"], element);
    }
}
