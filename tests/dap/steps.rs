//! Kernels in a `forall`, procedures of steps, stores in place, and what a run prints and asserts.

use serde_json::json;

use crate::client::{Client, listed, text};

/// Adds up 8 numbers in three levels.
const PYRAMID: &str = "PROGRAM p;
INTERFACE extern in int values<N>; extern in int gain; extern out int total;
//@ N = 8
//@ values = x + 1
//@ gain = 3
CODE
template<T> steps fold(in T fine<n>, out T sum) {
    if (n == 1) {
        sum = fine[0];
        return;
    }
    intern T coarse<(n / 2)>;
    forall (c in coarse) {
        int i = 2 * indexX(c);
        c = fine[i];
        c += fine[i + 1];
    }
    fold(coarse, sum);
}
CONTROL
fold(values, total);
total *= gain;
";

fn stack(client: &mut Client) -> Vec<String> {
    client.stack().iter().map(|it| format!("{}:{}", text(&it["name"]), it["line"])).collect()
}

#[test]
fn a_condition_picks_a_level_and_each_frame_has_its_own_names() {
    let mut client = Client::run(PYRAMID, json!({}), &[("c += fine", "n == 4 and fine[i] > 3")]);
    assert_eq!(client.stop("breakpoint"), "c += fine[i + 1];");
    assert_eq!(stack(&mut client), ["forall:16", "fold, element [1]:13", "fold:18", "CONTROL:21"]);
    assert_eq!(
        listed(&client.variables(1)),
        "element = 1; n = 4; fine = fine<4>; sum = 0; coarse = coarse<2>; c = 11; i = 2"
    );
    assert_eq!(client.value("c + fine[i + 1]"), "26");
    assert_eq!(listed(&client.variables(3)), "n = 8; fine = values<8>; sum = 0; coarse = coarse<4>");
    assert!(client.go_on().end(0).contains("total = 108"));
}

#[test]
fn steps_lead_into_over_and_out_of_a_call_of_steps() {
    let mut client = Client::run(PYRAMID, json!({"stopOnEntry": true}), &[]);
    assert_eq!(client.stop("entry"), "fold(values, total);");
    for (command, line) in [
        ("stepIn", "intern T coarse<(n / 2)>;"),
        ("next", "forall (c in coarse) {"),
        ("stepIn", "int i = 2 * indexX(c);"),
        ("stepOut", "fold(coarse, sum);"),
        ("stepIn", "intern T coarse<(n / 2)>;"),
        ("next", "forall (c in coarse) {"),
        ("next", "fold(coarse, sum);"),
    ] {
        assert_eq!(client.step(command), line, "after `{command}`");
    }
    assert_eq!(stack(&mut client), ["fold:18", "fold:18", "CONTROL:21"]);
    assert_eq!(client.value("coarse[0] + coarse[1]"), "36");
    client.step("stepOut");
    assert_eq!(stack(&mut client), ["fold:18", "CONTROL:21"]);
    client.step("stepOut");
    assert_eq!(client.step("next"), "total *= gain;");
    assert_eq!(client.value("total"), "36");
}

#[test]
fn a_breakpoint_on_a_step_stops_once_in_each_call() {
    let mut client = Client::run(PYRAMID, json!({}), &[("fold(coarse", "")]);
    for length in ["8", "4", "2"] {
        client.stop("breakpoint");
        assert_eq!(client.value("n"), length);
        client.go_on();
    }
    client.end(0);
}

#[test]
fn counters_are_variables_and_a_launch_without_positions_is_passed() {
    let program = "PROGRAM p; INTERFACE extern out int grid<4,3>; extern in int wanted, marks<3>; CODE CONTROL
        //@ wanted = 2
        //@ marks = x * 5
        for (int rows = 0; rows <= 3; rows += 3)
            forall (x < 4, y < rows)
                grid[x, y] = x + 10 * y;";
    for condition in ["x == 3 and y == wanted", "x == 3 and marks[y] == 10"] {
        let mut client = Client::run(program, json!({}), &[("grid[x, y] =", condition)]);
        client.stop("breakpoint");
        assert_eq!(client.value("[x, y, rows]"), "[3, 2, 3]");
        client.go_on().end(0);
    }
}

#[test]
fn an_element_sees_its_own_stores_in_place_and_a_named_border() {
    let program = "PROGRAM p; INTERFACE extern inout int a<4>, b<4>; CODE
        //@ a = x
        //@ b = x
        procedure k(in int i, inplace int a<_>, inout int b<_> wrap) {
            a[i] += 10;
            a[i] *= 2;
            b[i] = 7;
        }
        CONTROL forall (i < 4) k(i, a, b);";
    let mut client = Client::run(program, json!({"element": [2]}), &[("b[i] = 7", "")]);
    client.stop("breakpoint");
    assert_eq!(client.step("next"), "}");
    assert_eq!(client.value("[a[i], a[0], b[i], b[-1]]"), "[24, 0, 2, 3]");
    assert!(client.go_on().end(0).contains("20, 22, 24, 26"));
}

#[test]
fn a_reversed_scan_is_followed_along_its_line() {
    let program = "PROGRAM p; INTERFACE extern in int a<3,2>; extern out int sums<3,2>; CODE
        //@ a = 1 + x + 10 * y
        procedure add(in int e, reduce int all) {
            all += e;
        }
        CONTROL scan x reverse (e in a, s in sums) add(e, s);";
    let mut client = Client::run(program, json!({"element": [0, 0]}), &[("all += e", "")]);
    client.stop("breakpoint");
    assert_eq!(client.value("[all, e]"), "[5, 1]");
}

const SPEAKING: &str = "PROGRAM p; INTERFACE extern inout int v<4>; CODE CONTROL
    //@ v = x
    print(\"start\");
    forall (e in v) {
        e += 10;
        print(\"e\", e);
        assert(e != 12, \"not\", e);
    }";

#[test]
fn printed_lines_reach_the_console_once_and_a_stepped_one_at_once() {
    let mut client = Client::run(&SPEAKING.replace("!= 12", "!= 99"), json!({"element": [1]}), &[("print(\"e", "")]);
    client.stop("breakpoint");
    assert_eq!(client.event("output")["output"], "line 3: start\n");
    client.step("next");
    assert_eq!(client.event("output")["output"], "line 6 [1]: e 11\n");
    let rest = client.go_on().end(0);
    assert!(rest.starts_with("line 6 [0]: e 10\nline 6 [2]: e 12\nline 6 [3]: e 13\np · "), "{rest}");
}

#[test]
fn a_failed_assertion_stops_in_its_element_before_the_run_ends() {
    let mut client = Client::run(SPEAKING, json!({}), &[]);
    let stop = client.event("stopped");
    assert_eq!([&stop["reason"], &stop["text"]], ["exception", "this assertion failed at element [2]: not 12"]);
    assert_eq!(stack(&mut client), ["forall:7", "CONTROL, element [2]:4"]);
    assert_eq!(client.value("[e, v[0]]"), "[12, 0]");
    assert!(client.go_on().end(1).contains("error[assert]"));

    assert!(Client::run(SPEAKING, json!({"noDebug": true}), &[]).end(1).contains("error[assert]"));
}
