//! Log points and hit counts.

use serde_json::{Value, json};

use crate::BLUR;
use crate::client::{Client, text};
use crate::common::Folder;

fn run(program: &str, breakpoints: &[(&str, Value)]) -> Client {
    let mut client = Client::launch(Folder::program(program), json!({}));
    client.set_with("p.cgis", breakpoints);
    client.ask("configurationDone", json!({}));
    client
}

/// What log points print in a run that never stops.
fn logged(program: &str, breakpoints: &[(&str, Value)]) -> Vec<String> {
    let output = run(program, breakpoints).end(0);
    output.lines().filter(|line| line.starts_with("line ") || line.starts_with("step ")).map(Into::into).collect()
}

#[test]
fn a_log_point_prints_where_a_breakpoint_would_stop() {
    let breakpoints = [
        ("forall (p in", json!({"logMessage": "{{pass}} {pass}"})),
        ("sum = left", json!({"logMessage": "{left} and {twice(below)}", "condition": "centre > 21"})),
        ("if (centre", json!({"logMessage": "größe {[sum, centre]}"})),
    ];
    let pass = ["line 20 [0, 0]: größe [16, 0]", "line 15 [2, 2]: 21 and 44", "line 15 [3, 2]: 22 and 46"];
    assert_eq!(logged(BLUR, &breakpoints), [&["line 32: {pass} 0"], &pass[..], &["line 32: {pass} 1"], &pass].concat());
}

#[test]
fn a_line_of_several_statements_is_one_hit_and_a_logged_line_names_its_step() {
    let program = "PROGRAM p; INTERFACE extern inout int n;
        //@ n = 0
        //@ steps 2
        CODE CONTROL
        n += 1; n += 10;";
    let lines = logged(program, &[("n += 1", json!({"logMessage": "{n}"}))]);
    assert_eq!(lines, ["step 1, line 5: 0", "step 2, line 5: 11"]);
}

#[test]
fn a_log_point_ends_after_a_thousand_lines() {
    let program = "PROGRAM p; INTERFACE extern inout int n; CODE CONTROL
        for (int i = 0; i < 1200; i++)
            n += 1;";
    let output = run(program, &[("n += 1", json!({"logMessage": "round {i}."}))]).end(0);
    assert!(output.contains("round 999.") && !output.contains("round 1000."), "{output}");
    assert!(output.contains("The log point at p.cgis:3 has printed 1000 lines"), "{output}");
}

#[test]
fn a_hit_count_picks_among_the_hits() {
    // The first element of each of the two launches passes the line three times.
    let cases =
        [("5", "1"), ("== 3", "2"), (">4", "12"), (">= 4", "012"), ("< 3", "01"), ("<= 1", "0"), ("% 2", "102")];
    for (count, rounds) in cases {
        let lines = logged(BLUR, &[("sum += extra", json!({"logMessage": "{i}", "hitCondition": count}))]);
        assert_eq!(lines.iter().filter_map(|line| line.chars().last()).collect::<String>(), rounds, "{count}");
    }
}

#[test]
fn hits_are_those_that_meet_the_condition_and_outlast_a_change_to_another_breakpoint() {
    let counted = ("sum = left", json!({"condition": "element.x == 1", "hitCondition": "% 2"}));
    let mut client = run(BLUR, &[counted.clone(), ("sum = 0", json!({}))]);
    client.stop("breakpoint");
    assert_eq!(client.value("element"), "[1, 1]");
    assert_eq!(client.go_on().stop("breakpoint"), "sum = 0;");
    client.go_on().stop("breakpoint");
    assert_eq!(client.value("element"), "[1, 0]");
    // The fifth hit has passed at this stop, so a count that began again would miss the sixth.
    assert_eq!(client.go_on().stop("breakpoint"), "sum = 0;");
    client.set_with("p.cgis", &[counted]);
    client.go_on().stop("breakpoint");
    assert_eq!(client.value("element"), "[1, 2]");
    client.go_on().end(0);
}

#[test]
fn a_hit_count_that_is_never_reached_says_so() {
    let output = run(BLUR, &[("sum = left", json!({"hitCondition": "3"}))]).end(0);
    assert!(output.contains("The breakpoint at p.cgis:15 had 2 hits, too few for its hit count."), "{output}");
}

#[test]
fn a_faulty_hit_count_or_message_is_marked_and_told() {
    let mut client = Client::launch(Folder::program(BLUR), json!({}));
    let faulty = [
        (json!({"hitCondition": "often"}), "the hit count is faulty: `often` is not a number"),
        (json!({"hitCondition": "-1"}), "`-1` is not a number"),
        (json!({"hitCondition": "% 0"}), "no hit meets `% 0`"),
        (json!({"logMessage": "{absent}"}), "the log message is faulty: there is no `absent`"),
        (json!({"logMessage": "{left"}), "a brace has no partner"),
    ];
    for (fields, fault) in faulty {
        let placed = client.set_with("p.cgis", &[("sum = left", fields)]).remove(0);
        assert!(placed["verified"] == false && text(&placed["message"]).contains(fault), "{placed}");
        assert!(client.warning().contains(fault));
    }
}
