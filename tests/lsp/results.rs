//! The commands behind an editor's panels, and the pictures for editors that have none.

use std::path::Path;

use serde_json::{Value, json};

use crate::client::Client;
use crate::{ENDLESS, PROGRAM};

/// Brightens a picture at each step, and fills a stream of structs.
const FADE: &str = "\
//@ W = 8
//@ H = 4
//@ gain = 0.125
//@ ramp = x + 10 * y
//@ steps 5
PROGRAM fade;
INTERFACE
struct { float2 at; int rank; } Cell;
extern in float gain;
extern in float ramp<W, H>;
extern out Cell cells<W, H>;
extern out float total;
intern float image<W, H>;
CODE
procedure sum(in float a, in float b, out float c) {
    c = a + b;
}
procedure brighten(in float by, inout float level) { level = sum(level, by); }
procedure mark(in float r, out Cell cell) { cell.at = [r, -r]; cell.rank = r; }
procedure add(in float next, reduce float all) { all += next; }
CONTROL
forall (i in image) brighten(gain, i);
forall (r in ramp, c in cells) mark(r, c);
forall (i in image) add(i, total);
show(image);
";

/// An editor that has run `text` on a back end.
pub(crate) fn after_run(backend: &str, text: &str) -> Client {
    let mut client = Client::with_settings(json!({"backend": backend}));
    client.open("a.cgis", text);
    assert_eq!(client.run("a.cgis", None)["diagnostics"], json!([]));
    client
}

/// Sends a command about `a.cgis`, and returns the request's id.
pub(crate) fn send(client: &mut Client, command: &str, mut argument: Value) -> i64 {
    argument["uri"] = client.uri("a.cgis").into();
    client.ask("workspace/executeCommand", json!({"command": format!("cgis.{command}"), "arguments": [argument]}))
}

/// The result of such a command.
pub(crate) fn answer(client: &mut Client, command: &str, argument: Value) -> Value {
    let id = send(client, command, argument);
    let response = client.response(id);
    response.get("result").unwrap_or_else(|| panic!("{response}")).clone()
}

/// Checks that such a command fails, and says `why`.
#[track_caller]
pub(crate) fn refused(client: &mut Client, command: &str, argument: Value, why: &str) {
    let id = send(client, command, argument);
    let response = client.response(id);
    assert!(response["error"]["message"].as_str().is_some_and(|message| message.contains(why)), "{response}");
}

/// A PNG's width and height, and its pixels.
fn decode(bytes: Vec<u8>) -> ([u32; 2], Vec<[u8; 3]>) {
    let mut reader = png::Decoder::new(std::io::Cursor::new(bytes)).read_info().unwrap();
    let mut pixels = vec![0; reader.output_buffer_size().unwrap()];
    let info = reader.next_frame(&mut pixels).unwrap();
    ([info.width, info.height], pixels.as_chunks().0.to_vec())
}

/// The PNG of a window.
pub(crate) fn window_png(client: &mut Client, argument: Value) -> ([u32; 2], Vec<[u8; 3]>) {
    use base64::prelude::{BASE64_STANDARD, Engine};
    decode(BASE64_STANDARD.decode(answer(client, "window", argument)["png"].as_str().unwrap()).unwrap())
}

/// The commands among the code actions.
fn offered(client: &mut Client) -> Vec<Value> {
    let mut params = client.about("a.cgis");
    (params["range"], params["context"]) = (client.range("a.cgis", "PROGRAM"), json!({"diagnostics": []}));
    let actions = client.request("textDocument/codeAction", params);
    let commands = actions.as_array().unwrap().iter().filter(|action| action.get("command").is_some());
    commands.map(|action| if action["command"].is_object() { &action["command"] } else { action }).cloned().collect()
}

#[test]
fn the_last_run_has_its_scalars_streams_and_frames() {
    for backend in ["cpu", "wgpu"] {
        let mut client = after_run(backend, FADE);
        assert_eq!(client.wait_for_method(0, "$/cgis/ran"), json!({"uri": client.uri("a.cgis"), "ok": true}));
        let last = answer(&mut client, "results", json!({}));
        assert_eq!(last["inputs"], json!([{"name": "gain", "type": "float", "value": 0.125}]));
        assert_eq!(last["outputs"], json!([{"name": "total", "type": "float", "value": 20.0}]));
        let streams = json!([
            {"name": "cells.at", "type": "float2", "format": null, "components": 2, "shape": [8, 4], "min": -37.0, "max": 37.0,
             "ranges": [[0.0, 37.0], [-37.0, -0.0]], "captured": false, "kept": true},
            {"name": "cells.rank", "type": "int", "format": null, "components": 1, "shape": [8, 4], "min": 0, "max": 37,
             "ranges": [[0, 37]], "captured": false, "kept": true},
        ]);
        assert_eq!(last["streams"], streams);
        assert_eq!(last["picture"]["frames"], json!([1, 2, 3, 4, 5]));
        assert_eq!(last["report"]["kernels"][0]["launches"], 5);
        let parts = last["upload_ms"].as_f64().unwrap() + last["readback_ms"].as_f64().unwrap();
        assert!((parts - last["report"]["time_ms"]["data"].as_f64().unwrap()).abs() < 1e-5, "{last}");
        assert_eq!(window_png(&mut client, json!({"frame": 1})), ([8, 4], vec![[64; 3]; 32]));
        assert_eq!(
            answer(&mut client, "window", json!({"format": "values", "x": 7, "y": 3}))["values"],
            json!([[0.625]])
        );
    }
}

#[test]
fn frames_follow_show_every_and_are_bounded() {
    let frames = |lines| {
        answer(&mut after_run("cpu", &FADE.replace("steps 5", lines)), "results", json!({}))["picture"]["frames"].take()
    };
    assert_eq!(frames("steps 10\n//@ show every 4"), json!([4, 8, 10]));
    assert_eq!(frames("steps 1"), json!([1]));
    assert_eq!(frames("until total > 10"), json!([1, 2, 3]));
    assert_eq!(frames("steps 1200"), (1..=120).map(|frame| frame * 10).collect::<Value>());
}

#[test]
fn kernels_keep_their_place_and_their_previous_time_through_edits() {
    let mut client = after_run("cpu", FADE);
    let first = answer(&mut client, "results", json!({}));
    assert_eq!((&first["stale"], &first["kernels"][1]["previous_ms"]), (&json!(false), &Value::Null));
    client.replace("a.cgis", "forall (i in image) brighten(gain, i);", "\n");
    let edited = answer(&mut client, "results", json!({}));
    assert_eq!((&edited["stale"], &edited["kernels"][0]["location"]), (&json!(true), &Value::Null));
    assert_eq!(edited["kernels"][1]["location"]["range"], client.range("a.cgis", "mark(r, c);"));
    client.run("a.cgis", None);
    let second = answer(&mut client, "results", json!({}));
    assert!(second["id"].as_u64() > first["id"].as_u64());
    assert_eq!(second["kernels"][0]["previous_ms"], first["report"]["kernels"][1]["ms"]);
    client.close("a.cgis");
    assert_eq!(answer(&mut client, "results", json!({})), Value::Null);
}

#[test]
fn windows_are_exact_or_downsampled() {
    let mut client = after_run("cpu", FADE);
    let exact = answer(&mut client, "window", json!({"stream": "cells.at", "x": 6, "y": 2, "width": 99, "height": 1}));
    assert_eq!((&exact["width"], &exact["values"]), (&json!(2), &json!([[26.0, 27.0], [-26.0, -27.0]])));
    let coarse = |format| json!({"stream": "cells.rank", "max_width": 2, "max_height": 2, "format": format});
    assert_eq!(answer(&mut client, "window", coarse("values"))["values"], json!([[12, 16, 32, 36]]));
    let ranges = answer(&mut client, "window", coarse("ranges"));
    assert_eq!([&ranges["min"], &ranges["max"]], [&json!([[0, 4, 20, 24]]), &json!([[13, 17, 33, 37]])]);
    for (argument, why) in [
        (json!({"stream": "ramp"}), "no output stream `ramp`"),
        (json!({"x": 8}), "none of the 8 × 4 elements"),
        (json!({"max_height": 0}), "none of the 8 × 4 elements"),
        (json!({"frame": 5}), "last frame of `image` is 4"),
        (json!({"plane": 1}), "last plane of `image` is 0"),
        (json!({"component": 1}), "last component of `image` is 0"),
        (json!({"x": -1}), "wrong argument"),
    ] {
        refused(&mut client, "window", argument, why);
    }
}

#[test]
fn a_volume_has_planes_and_may_hold_what_is_not_finite() {
    let text =
        "//@ A = 2\n//@ B = 1\n//@ C = 2\n//@ v = \"v.json\"\nPROGRAM p; INTERFACE extern inout float v<A, B, C>;
        CODE procedure same(inout float e) { e = e; } CONTROL forall (e in v) same(e);";
    let mut client = Client::with_settings(json!({"backend": "cpu"}));
    client.write("v.json", r#"[[[0.1, 2]], [["NaN", "-inf"]]]"#);
    client.open("a.cgis", text);
    refused(&mut client, "window", json!({}), "run it first");
    assert_eq!(client.run("a.cgis", None)["diagnostics"], json!([]));
    let last = answer(&mut client, "results", json!({}));
    assert_eq!((&last["streams"][0]["min"], &last["picture"]), (&json!(0.1), &Value::Null));
    assert_eq!(answer(&mut client, "window", json!({"stream": "v", "plane": 1}))["values"], json!([["NaN", "-inf"]]));
    assert_eq!(window_png(&mut client, json!({"stream": "v", "plane": 1, "format": "png"})).1, [[255, 0, 255]; 2]);
    assert_eq!(window_png(&mut client, json!({"stream": "v", "format": "png"})).1, [[68, 1, 84], [253, 231, 37]]);
}

#[test]
fn a_large_result_comes_in_windows_and_outlives_its_worker() {
    let text =
        "//@ run large\n//@ W = 4096\n//@ H = 4096\n//@ n = x + y\nPROGRAM p; INTERFACE extern inout int n<W, H>;
        CODE procedure grow(inout int e) { e += 1; } CONTROL forall (e in n) grow(e);";
    let mut client = after_run("cpu", text);
    client.open("b.cgis", ENDLESS);
    let from = client.log.len();
    // A bar that the server has to create first may begin after the last phase, and then sends no report.
    let command = json!({"command": "cgis.run", "arguments": [{"uri": client.uri("b.cgis")}], "workDoneToken": "b"});
    let endless = client.ask("workspace/executeCommand", command);
    client
        .wait_for(from, |message| message["params"]["token"] == "b" && message["params"]["value"]["kind"] == "report");
    client.notify("$/cancelRequest", json!({"id": endless}));
    client.response(endless);
    let all = answer(&mut client, "window", json!({"stream": "n", "max_width": 4096, "max_height": 4096}));
    assert_eq!([&all["columns"], &all["rows"], &all["values"][0][1]], [512, 512, 17]);
    assert_eq!(answer(&mut client, "window", json!({"stream": "n", "x": 4095, "y": 4095}))["values"], json!([[8191]]));
}

#[test]
fn a_slider_runs_once_and_leaves_the_times_alone() {
    let mut client = after_run("cpu", FADE);
    let times = client.times("a.cgis");
    let ids = ["1", "2", "3", "0.5 / 2"].map(|gain| send(&mut client, "run", json!({"set": {"gain": gain}})));
    let [replaced @ .., newest] = ids.map(|id| client.response(id));
    assert_eq!((&newest["result"]["scalars"]["total"], &newest["result"]["repeats"]), (&json!(40.0), &json!(0)));
    for (response, total) in replaced.iter().zip([160.0, 320.0, 480.0]) {
        assert!(response["error"]["code"] == -32800 || response["result"]["scalars"]["total"] == total, "{response}");
    }
    let last = answer(&mut client, "results", json!({}));
    assert_eq!((&last["set"], &last["inputs"][0]["value"]), (&json!({"gain": "0.5 / 2"}), &json!(0.25)));
    assert_eq!(client.times("a.cgis"), times);
    for set in [json!({"gain": "1 +"}), json!({"gain": "1\n//@ steps 9"}), json!({"absent": "1"})] {
        assert_eq!(answer(&mut client, "run", json!({"set": set}))["diagnostics"][0]["code"], "bad-run");
    }
    assert_eq!(client.log.iter().filter(|message| message["params"]["ok"] == false).count(), 3);
    assert!(client.log.iter().all(|message| message["method"] != "window/showMessage"));
    assert_eq!(answer(&mut client, "results", json!({}))["id"], last["id"]);
}

#[test]
fn a_png_is_saved_at_full_size() {
    let mut client = after_run("cpu", FADE);
    let [path, source, lost] = ["out.png", "a.cgis", "absent/out.png"].map(|name| client.path(name));
    answer(&mut client, "save", json!({"path": path, "frame": 3}));
    assert_eq!(decode(std::fs::read(path).unwrap()), ([8, 4], vec![[128; 3]; 32]));
    refused(&mut client, "save", json!({"path": source}), "must end in `.png`");
    refused(&mut client, "save", json!({"path": lost}), "its folder does not exist");
    refused(&mut client, "save", json!({"path": "out.png"}), "not an absolute path");
}

#[test]
fn code_actions_open_a_picture_or_say_where_it_is() {
    for opens in [true, false] {
        let capabilities = json!({"window": {"showDocument": {"support": opens}}});
        let mut client = Client::spawn().initialize(capabilities, json!({"backend": "cpu"}));
        client.open("a.cgis", FADE);
        assert_eq!(offered(&mut client).len(), 4);
        client.run("a.cgis", None);
        let (commands, from) = (offered(&mut client), client.log.len());
        let titles: Vec<_> = commands[1..].iter().map(|command| &command["title"]).collect();
        let shows = ["Show the picture", "Show cells.at", "Show cells.rank"];
        assert_eq!(titles, [shows, ["Run and check", "Run and count", "Play"]].concat());
        client.request("workspace/executeCommand", commands[1].clone());
        // This editor never reports that it has opened the file.
        let told = client.wait_for_method(from, "window/showMessage");
        let path = Path::new(told["message"].as_str().unwrap().strip_prefix("The picture is in ").unwrap());
        let asked = client.log.iter().find(|message| message["method"] == "window/showDocument");
        assert_eq!(asked.map(|it| it["params"]["uri"].as_str().unwrap().ends_with("/fade.png")), opens.then_some(true));
        assert_eq!(decode(std::fs::read(path).unwrap()), ([8, 4], vec![[159; 3]; 32]));
        #[cfg(unix)]
        assert_eq!(std::os::unix::fs::MetadataExt::mode(&path.parent().unwrap().metadata().unwrap()) & 0o077, 0);
        client.request("shutdown", Value::Null);
        assert!(!path.exists());
    }
}

#[test]
fn wgsl_is_that_of_the_call_or_of_one_that_reaches_the_procedure() {
    let mut client = Client::new();
    client.open("a.cgis", FADE);
    let mut at = |needle| {
        let position = client.range("a.cgis", needle)["start"].take();
        answer(&mut client, "wgsl", json!({"position": position}))
    };
    let names =
        ["mark(r", "forall (r", "a + b", "procedure sum", "all +=", "INTERFACE"].map(|it| at(it)["name"].take());
    assert_eq!(json!(names), json!(["mark", "mark", "brighten", "brighten", "add", null]));
    let kernel = at("cell.rank");
    assert!(kernel["wgsl"].as_str().unwrap().contains("@compute"), "{kernel}");
    assert_eq!(kernel["location"]["range"]["start"], client.range("a.cgis", "mark(r")["start"]);
    client.replace("a.cgis", "a + b", "a + absent");
    refused(&mut client, "wgsl", json!({"position": {"line": 0, "character": 0}}), "absent");
}

#[test]
fn the_device_of_a_run_is_among_the_devices() {
    let mut client = after_run("wgpu", PROGRAM);
    let listed = client.request("workspace/executeCommand", json!({"command": "cgis.devices"}));
    let used = answer(&mut client, "results", json!({}))["report"]["device"].take();
    assert!(listed["devices"].as_array().unwrap().contains(&used), "{listed}");
}

#[test]
fn an_untrusted_workspace_is_checked_and_never_run() {
    let mut client = Client::with_settings(json!({"trusted": false}));
    client.notify("workspace/didChangeConfiguration", json!({"settings": {"cgis": {"trusted": true}}}));
    client.open("a.cgis", PROGRAM);
    assert_eq!((client.lenses("a.cgis"), offered(&mut client)), (vec![], vec![]));
    for command in ["run", "show", "save"] {
        refused(&mut client, command, json!({}), "not trusted");
    }
    client.replace("a.cgis", "* 2", "* two");
    client.errors("a.cgis", &["unknown-name"]);
}

#[test]
fn large_integers_are_exact_and_each_vector_of_an_array_is_a_stream() {
    let program = "PROGRAM p; INTERFACE extern inout long keys[2]; extern in float2x2 turn;
        extern out long ids[2]<3>; extern out float shade<3> : unorm8;
        //@ keys = {5, 9007199254740993}
        CODE procedure k(in long keys[2], in float2x2 m, in int x, out long id[2], out float s) {
            id[0] = keys[0] + x; id[1] = keys[1] + x; s = m[1][0];
        }
        CONTROL forall (i in ids, s in shade) k(keys, turn, indexX(i), i, s);";
    let mut client = after_run("cpu", program);
    answer(&mut client, "run", json!({"set": {"turn": "{[0, 0], [0.201, 0]}"}}));
    let results = answer(&mut client, "results", json!({}));
    assert_eq!(results["outputs"], json!([{"name": "keys", "type": "long[2]", "value": [5, "9007199254740993"]}]));
    assert_eq!(results["inputs"][1]["value"], json!([[0.0, 0.0], [0.201, 0.0]]));
    let streams = results["streams"].as_array().unwrap().iter().map(|it| json!([it["name"], it["format"], it["max"]]));
    let expected = json!([["ids[0]", null, 7], ["ids[1]", null, "9007199254740995"], ["shade", "unorm8", 0.2]]);
    assert_eq!(streams.collect::<Value>(), expected);
    let digits = ["9007199254740993", "9007199254740994", "9007199254740995"];
    assert_eq!(answer(&mut client, "window", json!({"stream": "ids[1]"}))["values"], json!([digits]));
    let ranges = answer(&mut client, "window", json!({"stream": "ids[1]", "format": "ranges", "max_width": 1}));
    assert_eq!([&ranges["min"][0][0], &ranges["max"][0][0]], [digits[0], digits[2]]);
    assert_eq!(
        window_png(&mut client, json!({"stream": "ids[1]", "format": "png"})),
        window_png(&mut client, json!({"stream": "ids[0]", "format": "png"}))
    );
}
