//! Packing: its hover, hints, notes, actions and commands.

use serde_json::{Value, json};

use crate::actions::{actions, apply};
use crate::client::{Client, published};
use crate::typing::labels;

/// On NV30, `start` needs no copy kernels only if its two streams share a texture, which `fade` then writes in part.
const SHARED: &str = "\
//@ N = 4
PROGRAM shared;
INTERFACE
intern float2 speed<N>;
intern float mass<N>;
extern out float total;
CODE
procedure start(out float2 s, out float m) { s = 1; m = 2; }
procedure fade(inout float m) { m *= 0.5; }
procedure add(in float next, reduce float sum) { sum += next; }
CONTROL
forall (s in speed, m in mass) start(s, m);
forall (m in mass) fade(m);
forall (m in mass) add(m, total);
";

fn editor(profile: &str) -> Client {
    let mut client = Client::with_settings(json!({"backend": "cpu", "profile": profile}));
    client.open("a.cgis", SHARED);
    client
}

fn configure(client: &mut Client, settings: Value) {
    client.notify("workspace/didChangeConfiguration", json!({"settings": {"cgis": settings}}));
}

/// Waits until that version of `a.cgis` has so many notes, and returns them.
fn notes(client: &mut Client, version: i64, count: usize) -> Vec<Value> {
    let uri = client.uri("a.cgis");
    client.wait_until(|log| {
        let last = published(log, &uri).last().filter(|params| params["version"] == version)?;
        let notes = last["diagnostics"].as_array()?.iter().filter(|it| it["code"] == "packing-copy");
        (notes.clone().count() == count).then(|| notes.cloned().collect())
    })
}

fn action(client: &mut Client, needle: &str, diagnostics: &[Value], title: &str) -> Option<Value> {
    let found = actions(client, "a.cgis", needle, json!({"diagnostics": diagnostics}));
    found.into_iter().find(|action| action["title"].as_str().unwrap().starts_with(title))
}

/// The whole response to `cgis.packing`.
fn packing(client: &mut Client, argument: Value) -> Value {
    let id = client.ask("workspace/executeCommand", json!({"command": "cgis.packing", "arguments": [argument]}));
    client.response(id)
}

#[test]
fn a_hover_draws_the_place_under_the_profile_in_force() {
    let mut client = editor("NV30");
    let hover = client.hover("a.cgis", "mass<");
    assert!(hover.contains("On NV30 it shares a texture with `speed`.\n\n```text\n"), "{hover}");
    assert!(hover.contains("│     speed     │ mass  │░░░░░░░│"), "{hover}");
    configure(&mut client, json!({"profile": "wgpu"}));
    assert!(client.hover("a.cgis", "mass<").contains("On wgpu it has a buffer to itself."));
}

#[test]
fn hints_are_off_until_asked_for_and_are_refreshed_with_the_packing() {
    let mut client = editor("NV30");
    let places =
        |client: &mut Client| labels(client).into_iter().filter(|it| it.contains("texture")).collect::<Vec<_>>();
    assert!(places(&mut client).is_empty());
    configure(&mut client, json!({"inlayHints": {"packing": true}}));
    client.wait_for_method(0, "workspace/inlayHint/refresh");
    assert_eq!(places(&mut client), ["texture 0 RG", "texture 0 B"]);
    let from = client.log.len();
    client.replace("a.cgis", "mass<N>", "mass<N> : R");
    client.wait_for_method(from, "workspace/inlayHint/refresh");
    assert_eq!(places(&mut client), ["texture 0 GB", "texture 0 R"]);
}

#[test]
fn a_note_says_why_follows_its_call_and_goes_with_the_profile() {
    let mut client = editor("NV30");
    let note = notes(&mut client, 1, 1).remove(0);
    assert_eq!((&note["severity"], &note["range"]), (&json!(3), &client.range("a.cgis", "fade(m);")));
    let message = note["message"].as_str().unwrap();
    assert!(
        message.starts_with("`fade` needs a compensation copy on NV30") && message.contains("keep `speed`"),
        "{note}"
    );

    let from = client.log.len();
    client.replace("a.cgis", "m *= 0.5;", "\nm *= 0.25;");
    let first = client.wait_for(from, |message| message["params"]["version"] == 2);
    assert_eq!(first["params"]["diagnostics"][0]["range"], client.range("a.cgis", "fade(m);"));

    client.replace("a.cgis", "mass<N>", "mass<N> : vector");
    let from = client.log.len();
    client.wait_for(from, |it| it.to_string().contains("`start` needs copy kernels on NV30: it writes 2 textures"));
    configure(&mut client, json!({"profile": "wgpu"}));
    notes(&mut client, 3, 0);
}

#[test]
fn the_written_packing_checks_packs_and_runs_as_before() {
    let mut client = editor("NV30");
    let argument = json!({"uri": client.uri("a.cgis")});
    let before = packing(&mut client, argument.clone())["result"].take();
    let write = action(&mut client, "mass<", &[], "Write the packing for NV30").unwrap();
    let new = apply(&mut client, "a.cgis", SHARED, &write);
    assert!(new.contains("speed<N> : packing(1) RG;\nintern float mass<N> : packing(1) B;"), "{new}");
    let after = packing(&mut client, argument)["result"].take();
    assert_eq!((&after["badness"], &after["textures"][0]["group"]), (&before["badness"], &json!(1)));
    assert_eq!(action(&mut client, "mass<", &[], "Write the packing"), None);
    assert_eq!(client.run("a.cgis", None)["scalars"]["total"].as_f64(), Some(4.0));
}

#[test]
fn the_command_reports_the_unsaved_text_with_its_uris() {
    let mut client = editor("wgpu");
    let uri = json!(client.uri("a.cgis"));
    let buffers = packing(&mut client, json!({"uri": uri}))["result"].take();
    assert_eq!((&buffers["buffers"][0]["bytes"], &buffers["buffers"][0]["leaves"][0]["uri"]), (&json!(32), &uri));
    let textures = packing(&mut client, json!({"uri": uri, "profile": "nv30"}))["result"].take();
    let (leaf, kernel) = (&textures["textures"][0]["leaves"][1], &textures["kernels"][1]);
    assert_eq!(
        [&leaf["name"], &leaf["channels"], &leaf["line"], &leaf["uri"]],
        [&json!("mass"), &json!("B"), &json!(5), &uri]
    );
    assert_eq!((&kernel["compensated"], &kernel["uri"]), (&json!([0]), &uri));

    let refusal = packing(&mut client, json!({"uri": uri, "profile": "SSE"}))["error"]["message"].take();
    assert!(refusal.as_str().unwrap().contains("NV30, NV40, G80"), "{refusal}");
    client.replace("a.cgis", "0.5", "half");
    let failure = packing(&mut client, json!({"uri": uri}))["result"].take();
    assert_eq!((&failure["diagnostics"][0]["code"], &failure["diagnostics"][0]["uri"]), (&json!("unknown-name"), &uri));
    assert_eq!(failure.as_object().unwrap().len(), 1);
}

#[test]
fn an_untitled_document_keeps_its_uri() {
    let mut client = Client::new();
    client.open("untitled:Untitled-1", SHARED);
    let report = packing(&mut client, json!({"uri": "untitled:Untitled-1"}))["result"].take();
    assert_eq!(report["kernels"][0]["uri"], "untitled:Untitled-1");
}

#[test]
fn the_drawing_is_opened_as_a_file() {
    let literals = json!({"codeActionLiteralSupport": {"codeActionKind": {"valueSet": []}}});
    let capabilities = json!({"window": {"showDocument": {"support": true}}, "textDocument": {"codeAction": literals}});
    let mut client = Client::spawn().initialize(capabilities, json!({"profile": "NV30"}));
    client.open("a.cgis", SHARED);
    let note = notes(&mut client, 1, 1);
    assert_eq!(action(&mut client, "start(s", &[], "Show the packing"), None);
    let show = action(&mut client, "mass<", &[], "Show the packing").unwrap();
    assert_eq!(action(&mut client, "fade(m)", &note, "Show the packing").as_ref(), Some(&show));
    client.request("workspace/executeCommand", show["command"].clone());
    let shown = client.wait_for_method(0, "window/showDocument");
    let path = shown["uri"].as_str().unwrap().strip_prefix(if cfg!(windows) { "file:///" } else { "file://" }).unwrap();
    let svg = std::fs::read_to_string(path.replace("%3A", ":")).unwrap();
    assert!(path.ends_with(".svg") && svg.contains("<svg") && svg.contains("speed"), "{svg}");
}

#[test]
fn an_editor_that_opens_nothing_is_told_where_the_drawing_is_or_why_there_is_none() {
    let mut client = Client::spawn().initialize(json!({}), Value::Null);
    client.open("a.cgis", SHARED);
    let show = action(&mut client, "mass<", &[], "Show the packing").unwrap();
    client.request("workspace/executeCommand", show.clone());
    let told = client.wait_for_method(0, "window/showMessage");
    assert!(told["message"].as_str().unwrap().contains("shared-packing"), "{told}");
    client.replace("a.cgis", "0.5", "half");
    client.request("workspace/executeCommand", show);
    client.wait_for(0, |it| it["params"]["type"] == 1 && it["params"]["message"].to_string().contains("a.cgis:9"));
}
