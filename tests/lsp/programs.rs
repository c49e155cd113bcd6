//! Which program a document stands for, whether it is running, and whether its results still hold.

use serde_json::{Value, json};

use crate::ENDLESS;
use crate::client::Client;
use crate::results::{after_run, answer, refused, send, window_png};

const SCALE: &str = "\
//@ N = 4
//@ gain = 2
//@ run quick
//@ run slow
//@   steps 3
PROGRAM scale;
INTERFACE
struct { float2 pos; float power; } Light;
extern in float gain;
extern in Light light;
extern inout float values<N>;
CODE
import \"lib.cgish\";
CONTROL
forall (v in values) grow(gain + light.power, v);
";

const LIBRARY: &str = "procedure grow(in float by, inout float v) { v *= by; }";

fn about_library(client: &mut Client, command: &str) -> Value {
    let params = json!({"command": command, "arguments": [{"uri": client.uri("lib.cgish")}]});
    client.request("workspace/executeCommand", params)
}

fn with_library() -> Client {
    let mut client = Client::with_settings(json!({"backend": "cpu"}));
    client.write("lib.cgish", LIBRARY);
    client.open("lib.cgish", LIBRARY);
    client
}

#[test]
fn a_program_tells_its_runs_and_inputs_as_they_are_now() {
    let mut client = with_library();
    assert_eq!(about_library(&mut client, "cgis.program"), Value::Null);
    client.open("a.cgis", SCALE);
    let inputs = ["gain", "light.pos", "light.power"];
    let files = [client.uri("a.cgis"), client.uri("lib.cgish")];
    let runs = ["quick", "slow"];
    let expected = json!({"uri": files[0], "files": files, "runs": runs, "last_run": "quick", "inputs": inputs});
    assert_eq!(answer(&mut client, "program", json!({})), expected);
    assert_eq!(about_library(&mut client, "cgis.program"), expected);

    client.run("a.cgis", Some("slow"));
    assert_eq!(answer(&mut client, "program", json!({}))["last_run"], "slow");
    client.replace("a.cgis", "run slow", "run long");
    client.replace("a.cgis", "grow(", "shrink(");
    let now = answer(&mut client, "program", json!({}));
    assert_eq!([&now["runs"][1], &now["last_run"], &now["inputs"]], [&json!("long"), &json!("quick"), &Value::Null]);
}

#[test]
fn a_shared_fragment_stands_for_the_program_that_ran_last() {
    let mut client = with_library();
    client.open("a.cgis", SCALE);
    client.open("b.cgis", &SCALE.replace("PROGRAM scale", "PROGRAM other"));
    for (name, program) in [("b.cgis", "other"), ("a.cgis", "scale"), ("b.cgis", "other")] {
        client.run(name, None);
        assert_eq!(about_library(&mut client, "cgis.program")["uri"], client.uri(name));
        let results = about_library(&mut client, "cgis.results");
        assert_eq!([&results["uri"], &results["report"]["program"]], [&client.uri(name), program]);
    }
    let from = client.log.len();
    assert_eq!(client.run("lib.cgish", None)["program"], "other");
    assert_eq!(client.wait_for_method(from, "$/cgis/ran")["uri"], client.uri("b.cgis"));
}

#[test]
fn stop_cancels_all_runs_and_the_editor_hears_when_none_is_left() {
    let mut client = Client::with_settings(json!({"backend": "cpu", "timeout": 1000}));
    client.open("a.cgis", ENDLESS);
    let endless = client.start("a.cgis", Some("forever"));
    assert_eq!(client.wait_for_method(0, "$/cgis/running"), json!({"uri": client.uri("a.cgis"), "running": true}));
    let waiting = send(&mut client, "run", json!({"run": "brief"}));
    client.wait_for(0, |message| message["params"]["value"]["message"] == "waiting for another run");
    assert_eq!(answer(&mut client, "stop", json!({})), Value::Null);
    for id in [endless, waiting] {
        assert_eq!(client.response(id)["error"]["code"], -32800);
    }
    assert_eq!(client.run("a.cgis", Some("brief"))["diagnostics"], json!([]));
    let told = client.log.iter().filter(|message| message["method"] == "$/cgis/running");
    assert_eq!(told.map(|message| &message["params"]["running"]).collect::<Vec<_>>(), [true, false, true, false]);
}

#[test]
fn a_changed_data_file_makes_results_and_times_stale() {
    let mut client = with_library();
    client.write("values.json", "[1, 2, 3, 4]");
    client.write("a.cgis", "");
    client.open("a.cgis", &SCALE.replace("N = 4", "values = \"values.json\""));
    client.run("a.cgis", None);
    assert_eq!(answer(&mut client, "results", json!({}))["stale"], false);
    let from = client.log.len();
    client.write("values.json", "[1, 2, 3, 40]");
    client.wait_for_method(from, "workspace/inlayHint/refresh");
    assert_eq!(answer(&mut client, "results", json!({}))["stale"], true);
    assert!(client.times("a.cgis")[0]["label"].as_str().unwrap().contains("stale"));
    client.run("a.cgis", None);
    assert_eq!(answer(&mut client, "results", json!({}))["stale"], false);
}

#[test]
fn a_run_is_compared_only_with_one_that_had_the_same_sliders() {
    let mut client = with_library();
    client.open("a.cgis", SCALE);
    let runs = [(json!({}), false), (json!({"gain": "3"}), false), (json!({"gain": "3"}), true)];
    for (set, is_compared) in runs.into_iter().chain([(json!({"gain": "4"}), false), (json!({}), true)]) {
        answer(&mut client, "run", json!({"set": set}));
        let results = answer(&mut client, "results", json!({}));
        assert_eq!(results["kernels"][0]["previous_ms"].is_number(), is_compared, "{set}");
    }
}

#[test]
fn each_component_has_its_own_colours_and_histogram() {
    let text = "//@ N = 130\nPROGRAM p; INTERFACE extern out float2 v<N>; CODE
        CONTROL forall (i < N) v[i] = [i < 128 ? i : (i - 128.0) / (i - i), 1000 * (i min 127)];";
    let mut client = after_run("cpu", text);
    let streams = answer(&mut client, "results", json!({}))["streams"].take();
    assert_eq!(streams[0]["ranges"], json!([[0.0, 127.0], [0.0, 127000.0]]));
    let [x, y] = [0, 1].map(|it| window_png(&mut client, json!({"stream": "v", "format": "png", "component": it})).1);
    assert_eq!(x[..128], y[..128]);
    assert_ne!(x[0], x[127]);

    let histogram = answer(&mut client, "window", json!({"stream": "v", "format": "histogram", "width": 1}));
    let expected = json!({"min": 0.0, "max": 127.0, "counts": vec![2; 64], "nan": 1, "infinite": 1, "unreached": 0});
    assert_eq!(histogram["histogram"], expected);
    refused(&mut client, "window", json!({"stream": "v", "format": "histogram", "component": 2}), "last component");
}
