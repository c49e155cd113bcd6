//! The forms that the arguments of a launch may take.

use serde_json::json;

use crate::BLUR;
use crate::client::Client;
use crate::common::Folder;

#[test]
fn arguments_may_be_texts_and_an_empty_one_is_left_out() {
    let forms = [
        (json!("3, 1"), json!("image = 7 + x")),
        (json!("[3,1]"), json!(["image=7 + x", ""])),
        (json!(["3", "1"]), json!({"image": "7 + x"})),
    ];
    for (element, set) in forms {
        let mut client =
            Client::run(BLUR, json!({"element": element, "set": set, "stopOnEntry": "true", "run": ""}), &[]);
        client.stop("entry");
        assert_eq!(client.value("[element, centre]"), "[3, 1, 10]");
    }
    Client::run(BLUR, json!({"element": "", "set": "", "stopOnEntry": "false"}), &[]).end(0);
}

#[test]
fn set_takes_the_values_of_json() {
    let program = "PROGRAM p; INTERFACE struct { float2 at; int id; } Body;
        extern inout float s<N>; extern in float gain; extern in bool on; extern in float3 tint;
        extern in int list[3]; extern in float2x2 m; extern in Body body;
        CODE CONTROL forall (v in s) v = gain;";
    let set = json!({
        "N": 64, "gain": -2.5e-7, "on": true, "tint": [1, 0.5, "1 + 1"], "list": [4, 5, 6], "m": [[1, 2], [3, 4]],
        "body": {"at": [7, 8], "id": 9},
    });
    let mut client = Client::run(program, json!({"set": set, "stopOnEntry": true}), &[]);
    client.stop("entry");
    let values = ["N", "gain == -2.5e-7", "on", "tint", "list", "m[1]", "body"].map(|name| client.value(name));
    assert_eq!(values, ["64", "true", "true", "[1.0, 0.5, 2.0]", "{4, 5, 6}", "[3.0, 4.0]", "{at: [7.0, 8.0], id: 9}"]);
}

#[test]
fn the_program_and_the_files_of_set_are_found_from_cwd() {
    let program = "PROGRAM p; INTERFACE extern inout int n; CODE CONTROL n *= 2;";
    let folder = Folder::with(&[("work/code/p.cgis", program), ("work/n.json", "21")]);
    let mut client = Client::new(folder, json!({}));
    let cwd = client.folder.path("work");
    client.ask("launch", json!({"program": "code/p.cgis", "cwd": cwd, "set": {"n": "\"n.json\""}}));
    client.ask("configurationDone", json!({}));
    assert!(client.end(0).contains("n = 42"));
}

#[test]
fn a_faulty_argument_is_named() {
    let mut client = Client::new(Folder::program(BLUR), json!({}));
    let faulty = [
        ("cwd", json!("absent"), "cannot use `absent` as `cwd`"),
        ("element", json!("3, y"), "`element` must be a position"),
        ("stopOnEntry", json!("yes"), "`stopOnEntry` must be true, false or"),
        ("step", json!(0), "`step` must be a whole number from 1"),
        ("set", json!("image"), "`set` must give names with values"),
        ("set", json!({"image": null}), "`set` cannot give `image` the value null"),
        ("set", json!({"image": [1, 2]}), "`int2`"),
    ];
    for (name, value, message) in faulty {
        let refusal = client.refusal("launch", json!({"program": "p.cgis", name: value}));
        assert!(refusal.contains(message), "{refusal}");
    }
}
