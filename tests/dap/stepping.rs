//! Stepping and pausing.

use serde_json::json;

use crate::client::{Client, text};
use crate::{BLUR, ENDLESS};

#[test]
fn steps_lead_through_control_into_a_kernel_and_back() {
    let mut client = Client::run(BLUR, json!({"stopOnEntry": true}), &[]);
    assert_eq!(client.stop("entry"), "int passes = 2;");
    let mut walk = |steps: &[(&str, &str)]| {
        for (command, start) in steps {
            let line = client.step(command);
            assert!(line.starts_with(start), "`{command}` led to `{line}`, not `{start}`");
        }
        client.stack().iter().map(|it| format!("{}:{}", text(&it["name"]), it["line"])).collect::<Vec<_>>()
    };
    let stack = walk(&[
        ("stepIn", "for (int pass"),
        ("next", "forall (p"),
        ("stepIn", "gather"),
        ("next", "sum = left"),
        ("next", "for (int i"),
        ("next", "int extra"),
        ("stepIn", "result = v"),
    ]);
    assert_eq!(stack, ["twice:10", "blur:17", "CONTROL, element [0, 0]:32"]);
    let stack = walk(&[
        ("stepOut", "sum += extra"),
        ("next", "for (int i"),
        ("next", "int extra"),
        ("next", "sum += extra"),
        ("stepOut", "for (int pass"),
        ("next", "forall (p"),
        ("next", "for (int pass"),
        ("next", "forall (b"),
        ("stepIn", "all += e"),
        ("next", "}"),
    ]);
    assert_eq!(stack, ["add:25", "CONTROL, element [1, 0]:33"]);
    client.ask("next", json!({"threadId": 1}));
    client.end(0);
}

#[test]
fn swaps_pictures_and_jumps_are_lines_too() {
    let program = "PROGRAM p; INTERFACE extern inout float a<2>; intern float b<2>;
        //@ a = 1
        CODE CONTROL
        while (true) {
            swap(a, b);
            if (1 < 2)
                break;
        }
        show(a);";
    let mut client = Client::run(program, json!({}), &[("swap", "")]);
    assert_eq!([client.stop("breakpoint"), client.value("a[0]")], ["swap(a, b);", "1.0"]);
    assert_eq!([client.step("next"), client.value("a[0]")], ["if (1 < 2)", "0.0"]);
    assert_eq!([client.step("next"), client.step("next")], ["break;", "show(a);"]);
}

#[test]
fn with_an_element_the_entry_is_its_first_statement() {
    let mut client = Client::run(BLUR, json!({"stopOnEntry": true, "element": [1, 2]}), &[]);
    assert!(client.stop("entry").starts_with("gather"));
    assert_eq!(client.value("centre"), "21");
}

#[test]
fn a_pause_finds_the_element_that_never_ends() {
    let mut client = Client::run(ENDLESS, json!({"stopOnEntry": true}), &[]);
    client.stop("entry");
    for _again in 0..2 {
        client.go_on().ask("pause", json!({"threadId": 1}));
        client.stop("pause");
        assert_eq!(client.value("[element, start]"), "[700, 700]");
    }
}

#[test]
fn a_pause_stops_an_endless_loop_of_control() {
    for line in ["while (true) n += 0x1;", "for (;;);", "while (true) {}", "for (;;) { for (;;) {} }"] {
        let program = format!("PROGRAM p; INTERFACE extern inout uint n; CODE CONTROL\n{line}");
        let mut client = Client::run(&program, json!({}), &[]);
        for _ in 0..3 {
            client.ask("pause", json!({"threadId": 1}));
            assert_eq!(client.stop("pause"), line);
            client.ask("continue", json!({"threadId": 1}));
        }
    }
}
