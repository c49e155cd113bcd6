//! One value at all positions.

use serde_json::{Value, json};

use crate::client::Client;
use crate::results::{answer, refused, window_png};
use crate::trace::action;

const PROGRAM: &str = "\
//@ N = 4
//@ A = x
//@ steps 2
PROGRAM p;
INTERFACE
struct { float2 at; bool odd; } Cell;
extern inout int A<N>;
extern out float total;
intern Cell cells<N>;
CODE
const int BASE = 10;
template<T> square(in T v, out T r) { r = v * v; }
procedure parts(in int n, out int half, inout Cell cell) { half = n / 2; cell.at = [n, -n]; cell.odd = n % 2 == 1; }
procedure work(inout int a, inout Cell c) {
    int sum = 0, halves[2];
    for (int i = 0; i * 1 < a; i += 1) {
        if (i == 1) continue;
        sum += BASE * 2 + i;
    }
    parts(a, halves[a % 2], c);
    bool both = a > 1 and a < 4;
    int chosen = both ? square(a + 1) : -a;
    if (a == 2) { a += 1; return; }
    float root = sqrt(8.0 * a - 23);
    do { chosen -= 5; } while (chosen + 0 > 0);
    a += 1;
}
procedure add(in float next, reduce float all) { all += next; }
procedure idle(out int never) { never = 1; }
CONTROL
forall (a in A, c in cells) work(a, c);
forall (a in A) add(a * 0.5, total);
";

fn opened(backend: &str, text: &str) -> Client {
    let mut client = Client::with_settings(json!({"backend": backend}));
    client.open("a.cgis", text);
    client
}

/// An argument for the text in `«»` within `context`.
fn selecting(client: &Client, context: &str) -> Value {
    let (start, end) = (context.find('«').unwrap(), context.find('»').unwrap() - '«'.len_utf8());
    let at = client.range("a.cgis", &context.replace(['«', '»'], ""))["start"].take();
    let position = |by| json!({"line": at["line"], "character": at["character"].as_u64().unwrap() + by as u64});
    json!({"range": {"start": position(start), "end": position(end)}})
}

/// The name of the capture of that text.
fn capture(client: &mut Client, context: &str) -> Value {
    let argument = selecting(client, context);
    answer(client, "capture", argument)["stream"].take()
}

/// Its first component.
fn values(client: &mut Client, context: &str) -> Value {
    let stream = capture(client, context);
    answer(client, "window", json!({"stream": stream}))["values"][0].take()
}

#[test]
fn any_value_is_captured_where_it_is_computed() {
    // In the second step, `a` is 1, 2, 3 and 4.
    let cases = [
        ("work(inout int «a»", json!([2, 3, 4, 5])),
        ("int «sum» = 0", json!([20, 20, 42, 65])),
        ("«sum» += BASE", json!([20, 20, 42, 65])),
        ("«i * 1» < a", json!([1, 2, 3, 4])),
        ("«i» += 1", json!([1, 2, 3, 4])),
        ("BASE * 2 + «i»", json!([0, 0, 2, 3])),
        ("parts(«a», halves", json!([1, 2, 3, 4])),
        ("«halves[a % 2]»", json!([0, 1, 1, 2])),
        ("«a < 4»", json!([null, 1, 1, 0])),
        ("«a + 1») : -a", json!([null, 3, 4, null])),
        ("r = «v * v»", json!([null, 9, 16, null])),
        (": «-a»", json!([-1, null, null, -4])),
        ("int «chosen»", json!([-6, 9, -4, -9])),
        ("«chosen + 0»", json!([-6, null, -4, -9])),
        ("float «root»", json!(["NaN", null, 1.0, 3.0])),
        ("add(«a * 0.5»", json!([1.0, 1.5, 2.0, 2.5])),
        ("«cell».at = ", json!([1.0, 2.0, 3.0, 4.0])),
    ];
    for backend in ["cpu", "wgpu"] {
        let mut client = opened(backend, PROGRAM);
        for (context, expected) in &cases {
            assert_eq!(values(&mut client, context), *expected, "{context} on {backend}");
        }
        assert_eq!(answer(&mut client, "window", json!({"stream": "A"}))["values"], json!([[2, 3, 4, 5]]));
    }
}

#[test]
fn a_capture_is_a_stream_with_its_gaps_and_its_nans_marked() {
    let mut client = opened("cpu", PROGRAM);
    let stream = capture(&mut client, "«sqrt(8.0 * a - 23)»");
    assert_eq!(client.wait_for_method(0, "$/cgis/captured")["stream"], stream);
    let expected = json!({
        "name": "sqrt(8.0 * a - 23) (line 24)", "type": "float", "format": null, "components": 1, "shape": [4],
        "min": 1.0, "max": 3.0, "ranges": [[1.0, 3.0]], "captured": true, "kept": true, "step": 2, "stale": false,
    });
    assert_eq!(answer(&mut client, "results", json!({}))["streams"][1], expected);
    let histogram = answer(&mut client, "window", json!({"stream": stream, "format": "histogram"}))["histogram"].take();
    assert_eq!([&histogram["nan"], &histogram["unreached"], &histogram["counts"][63]], [1, 1, 1]);
    assert_eq!(window_png(&mut client, json!({"stream": stream, "format": "png"})).1[..2], [[255, 0, 255], [128; 3]]);
    let ranges = answer(&mut client, "window", json!({"stream": stream, "format": "ranges", "x": 1, "max_width": 2}));
    assert_eq!(ranges["min"], json!([[null, 1.0]]));
}

#[test]
fn a_struct_is_a_stream_for_each_field_in_the_step_that_is_asked_for() {
    let mut client = opened("cpu", PROGRAM);
    let mut argument = selecting(&client, "2], «c»)");
    argument["step"] = 1.into();
    let streams = answer(&mut client, "capture", argument)["streams"].take();
    assert_eq!(streams, json!(["c.at (line 20)", "c.odd (line 20)"]));
    assert_eq!(answer(&mut client, "window", json!({"stream": streams[1]}))["values"], json!([[0, 1, 0, 1]]));
}

#[test]
fn a_capture_outlasts_later_results_and_goes_stale_with_the_text() {
    let mut client = opened("cpu", PROGRAM);
    capture(&mut client, "«a < 4»");
    let is_stale = |client: &mut Client| answer(client, "results", json!({}))["streams"][1]["stale"].take();
    client.run("a.cgis", None);
    assert_eq!(is_stale(&mut client), false);
    client.replace("a.cgis", "A = x", "A = 9");
    client.run("a.cgis", None);
    assert_eq!(is_stale(&mut client), true);
    assert_eq!(values(&mut client, "«a < 4»"), json!([0, 0, 0, 0]));
    assert_eq!(is_stale(&mut client), false);
}

#[test]
fn each_position_keeps_its_last_value_over_several_launches_and_shapes() {
    let text = "PROGRAM p; INTERFACE extern out int A<4>, B<2>; CODE
        steps fill(inout int S<n>) {
            for (int last = n; last > 0; last--) forall (i < last) if (i != 1) S[i] = 10 * last + i;
        }
        CONTROL fill(A); fill(B);";
    for backend in ["cpu", "wgpu"] {
        let mut client = opened(backend, text);
        assert_eq!(values(&mut client, "«10 * last + i»"), json!([10, null, 32, 43]));
        let remark = client.wait_for_method(0, "$/cgis/captured")["remark"].take();
        assert!(remark.as_str().unwrap().contains("the kernels over 4;"), "{remark}");
    }
}

#[test]
fn what_has_no_value_at_each_position_is_refused() {
    let mut client = opened("cpu", PROGRAM);
    let cases = [
        ("extern inout int «A»", "choose a variable or a whole expression"),
        ("BASE * «2 + i»", "choose a variable or a whole expression"),
        ("«BASE» * 2", "it is a constant"),
        ("{ «never» = 1", "the program does not use this code"),
        ("all += «next»", "is in a reduction"),
    ];
    for (context, why) in cases {
        let argument = selecting(&client, context);
        refused(&mut client, "capture", argument, why);
    }
    client.replace("a.cgis", "never = 1", "never = none");
    let argument = selecting(&client, "«a < 4»");
    refused(&mut client, "capture", argument.clone(), "while the program has an error");
    refused(&mut Client::with_settings(json!({"trusted": false})), "capture", argument, "not trusted");
}

#[test]
fn the_code_action_ends_in_a_picture_unless_the_editor_has_panels() {
    let mut client = opened("cpu", PROGRAM);
    assert_eq!(action(&mut client, "total", "Show over all elements"), None);
    let command = action(&mut client, "root", "Show over all elements").unwrap();
    client.request("workspace/executeCommand", command);
    let account = "`root (line 24)` goes from 1.0 to 3.0, has 1 NaN, and is not computed at 1 position.";
    client.wait_for(0, |message| message["params"]["message"] == account);
    let shown = client.wait_for(0, |it| it["params"]["message"].as_str().is_some_and(|it| it.ends_with(".png")));
    let path = shown["params"]["message"].as_str().unwrap().strip_prefix("The picture is in ").unwrap();
    assert!(std::fs::read(path).unwrap().starts_with(b"\x89PNG"));

    let command = action(&mut client, "[n, -n]", "Show over all elements").unwrap();
    client.request("workspace/executeCommand", command);
    let account = "`[n, -n] (line 13)` goes from -4 to 4. Its first component is drawn, and goes from 1 to 4.";
    client.wait_for(0, |message| message["params"]["message"] == account);

    let mut client = Client::with_settings(json!({"drawsFrames": true}));
    client.open("a.cgis", PROGRAM);
    assert_eq!(action(&mut client, "root", "Show over all elements").unwrap()["arguments"][0]["show"], false);
}
