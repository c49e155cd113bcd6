//! Variables and expressions.

use serde_json::json;

use crate::BLUR;
use crate::client::{Client, listed};
use crate::common::Folder;

#[test]
fn each_frame_shows_what_is_in_its_scope() {
    let mut client = Client::run(BLUR, json!({"element": [1, 1]}), &[("result = v", "v == 1"), ("if (centre", "")]);
    client.stop("breakpoint");
    assert_eq!(listed(&client.variables(1)), "element = [1, 1]; v = 1; result = 0");
    assert_eq!(listed(&client.variables(2)), "element = [1, 1]; centre = 11; sum = 31; left = 10; below = 21; i = 1");
    assert_eq!(
        listed(&client.variables(3)),
        "element = [1, 1]; image = image<4,3>; blurred = blurred<4,3>; total = 0; passes = 2; pass = 0; p = 11; b = 0"
    );
    assert_eq!(client.ask("evaluate", json!({"expression": "p + image[9, 0] + passes", "frameId": 3}))["result"], "16");
    client.go_on().stop("breakpoint");
    assert_eq!(listed(&client.variables(1)), "element = [1, 1]; centre = 11; sum = 37; left = 10; below = 21");
    for (expression, message) in [("i", "there is no `i`"), ("total", "cannot see the global"), ("", "expected")] {
        let refusal = client.refusal("evaluate", json!({"expression": expression, "frameId": 1}));
        assert!(refusal.contains(message), "{refusal}");
    }
}

#[test]
fn structs_and_vectors_expand_and_streams_come_in_pages() {
    let program = "PROGRAM p; INTERFACE struct { float2 at; int id; } Body;
        extern in Body bodies<N>; extern out float found<N>;
        //@ N = 20000
        //@ bodies.at = [x, 2 * x]
        //@ bodies.id = x
        CODE
        procedure never(in int v, out int r) { r = v; while (r == v) {} }
        procedure k(in Body me, in Body all<n>, out float far) {
            far = all[me.id + 1].at.y;
        }
        CONTROL forall (b in bodies, f in found) k(b, bodies, f);";
    let mut client = Client::run(program, json!({}), &[("far = all", "all[me.id + 1].id == n - 2")]);
    client.stop("breakpoint");
    let variables = client.variables(1);
    assert_eq!(
        listed(&variables),
        "element = 19997; me = {at: [19997.0, 39994.0], id: 19997}; all = bodies<20000>; n = 20000; far = 0.0"
    );
    let fields = client.children(&variables[1], json!({}));
    assert_eq!(listed(&client.children(&fields[0], json!({}))), "x = 19997.0; y = 39994.0");
    assert_eq!((&fields[1]["variablesReference"], &fields[1]["type"]), (&json!(0), &json!("int")));

    let stream = client.ask("evaluate", json!({"expression": "all", "frameId": 1}));
    assert_eq!([&stream["indexedVariables"], &variables[2]["indexedVariables"]], [20000; 2]);
    let page = client.children(&stream, json!({"filter": "indexed", "start": 19999, "count": 5}));
    assert_eq!(listed(&page), "[19999] = {at: [19999.0, 39998.0], id: 19999}");
    assert!(client.children(&stream, json!({"filter": "named"})).is_empty());
    assert_eq!(client.value("all[3].at.yx + me.at.xx"), "[20003.0, 20000.0]");
    assert!(client.refusal("evaluate", json!({"expression": "never(1)", "frameId": 1})).contains("has not ended"));
}

#[test]
fn arrays_and_matrices_expand_and_wide_and_narrow_values_are_exact() {
    let program = "PROGRAM p; INTERFACE extern in float shade<3> : unorm8; extern inout long pairs[2]<3>;
        //@ shade = 0.201
        //@ pairs = long(9007199254740993) + x
        CODE
        procedure k(in float s, inout long pair[2]) {
            int many[300];
            many[299] = 7;
            double2x2 m = {{1, 0.1}, {0, 2}};
            pair[0] = many[pair[1] % 300] + m[0][1] + s;
        }
        CONTROL forall (s in shade, p in pairs) k(s, p);";
    let mut client = Client::run(program, json!({}), &[("pair[0] =", "pair[1] == 9007199254740995")]);
    client.stop("breakpoint");
    let variables = client.variables(1);
    assert_eq!(listed(&variables[..3]), "element = 2; s = 0.2; pair = {9007199254740995, 9007199254740995}");
    let (many, m) = (&variables[3], &variables[4]);
    assert!(many["value"].as_str().unwrap().ends_with("0, …"));
    assert_eq!((&many["type"], &many["indexedVariables"]), (&json!("int[300]"), &json!(300)));
    let page = client.children(many, json!({"filter": "indexed", "start": 298, "count": 100}));
    assert_eq!(listed(&page), "[298] = 0; [299] = 7");
    assert!(client.children(many, json!({"filter": "named"})).is_empty());
    let rows = client.children(m, json!({}));
    assert_eq!(listed(&rows), "[0] = [1.0, 0.1]; [1] = [0.0, 2.0]");
    assert_eq!(listed(&client.children(&rows[1], json!({}))), "x = 0.0; y = 2.0");
    assert_eq!(client.value("(m \\ m)[0].y"), "0.30000000000000004");
    assert_eq!(
        client.ask("evaluate", json!({"expression": "pairs[1][0]", "frameId": 2}))["result"],
        "9007199254740994"
    );
}

#[test]
fn values_are_those_of_an_ordinary_run() {
    let program = "PROGRAM p; INTERFACE intern float a<9,5>; extern out float b<9,5>;
        CODE
        procedure seed(in float2 at, out float v) { v = sin(at.x * 1.7) / (at.y + 0.3); }
        procedure k(in float v, in float all<_,_>, out float sum) {
            gather v wrap: far<-4,3>;
            sum = 0;
            for (int i = 1; i < 300; i++) sum += sin(v * i) * exp(far / i) / (i + 0.1) + all[i % 11, i / 70] * v;
            sum = sum;
        }
        CONTROL forall (v in a) seed(indexXY(v), v);
        forall (v in a, r in b) k(v, a, r);";
    let (_, outputs) = Folder::program(program).results(&["--backend", "cpu"]);
    let mut client = Client::run(program, json!({}), &[("sum = sum", "element.x > 6")]);
    for (x, y) in (0..5).flat_map(|y| [(7, y), (8, y)]) {
        client.stop("breakpoint");
        let expected = outputs["b"][y][x].as_f64().unwrap() as f32;
        assert_eq!(client.value("sum").parse::<f32>().unwrap().to_bits(), expected.to_bits());
        client.go_on();
    }
    client.end(0);
}

#[test]
fn a_reduction_is_shown_in_storage_order_and_says_so() {
    let program = "PROGRAM p; INTERFACE extern in int m<3,2>; extern out int rows<2>; extern out int total;
        //@ m = x + 10 * y
        CODE procedure add(reduce int all, in int e) {
            all += e;
        }
        CONTROL forall (e in m) add(total, e);
        forall (e in m) add(rows, e);";
    let mut client = Client::run(program, json!({}), &[("all += e", "e == 12")]);
    for so_far in ["24", "21"] {
        client.stop("breakpoint");
        assert_eq!([client.value("all"), client.value("element")], [so_far, "[2, 1]"]);
        assert_eq!(client.stack().len(), 2);
        client.go_on();
    }
    let output = client.end(0);
    assert!(output.contains("can round differently") && output.contains("= 3, 33"), "{output}");
}

#[test]
fn a_stream_is_listed_in_full_and_a_huge_one_in_ranges() {
    let program = "PROGRAM p; INTERFACE extern inout int small<10002>; extern inout int huge<1000,101>;
        //@ small = x
        //@ huge = x + y
        CODE CONTROL forall (v in small) v += 1;";
    let mut client = Client::run(program, json!({"stopOnEntry": true}), &[]);
    client.stop("entry");
    let streams = client.variables(1);
    for arguments in [json!({}), json!({"start": 0, "count": 0}), json!({"count": 20000})] {
        let all = client.children(&streams[0], arguments);
        assert_eq!(listed(&all[10000..]), "[10000] = 10000; [10001] = 10001");
    }
    let ranges = client.children(&streams[1], json!({}));
    assert_eq!((ranges.len(), &ranges[10]["name"]), (11, &json!("[0, 100] … [999, 100]")));
    assert_eq!(listed(&client.children(&ranges[10], json!({}))[999..]), "[999, 100] = 1099");
    assert_eq!(listed(&client.children(&ranges[1], json!({"start": 2, "count": 1}))), "[2, 10] = 12");
}
