//! Where breakpoints go, and which elements hit them.

use serde_json::json;

use crate::client::{Client, text};
use crate::common::Folder;
use crate::{BLUR, ENDLESS};

#[test]
fn a_plain_breakpoint_stops_in_the_first_element_of_each_launch_that_reaches_it() {
    let mut client = Client::run(BLUR, json!({}), &[("sum += extra", ""), ("sum = 0", "")]);
    for _pass in 0..2 {
        for round in ["0", "1", "2"] {
            assert_eq!(client.stop("breakpoint"), "sum += extra;");
            assert_eq!([client.value("element"), client.value("i")], ["[0, 0]", round]);
            client.go_on();
        }
        assert_eq!(client.stop("breakpoint"), "sum = 0;");
        assert_eq!(client.value("element"), "[2, 1]");
        client.go_on();
    }
    assert!(client.end(0).contains("total"));
}

#[test]
fn a_condition_stops_in_each_element_that_meets_it() {
    let condition = "twice(left) == 22 or element.x == 3 and element.y == ROUNDS - 1";
    let mut client = Client::run(BLUR, json!({}), &[("sum = left", condition)]);
    for element in ["[2, 1]", "[3, 2]", "[2, 1]", "[3, 2]"] {
        client.stop("breakpoint");
        assert_eq!(client.value("element"), element);
        client.go_on();
    }
    client.end(0);
}

#[test]
fn conditions_work_on_the_heads_of_loops_and_in_control() {
    let breakpoints = [("for (int i", "i == 2 and centre == 1"), ("for (int pass", "pass == 1")];
    let mut client = Client::run(BLUR, json!({}), &breakpoints);
    for expression in ["i == 2", "pass == 1", "i == 2"] {
        client.stop("breakpoint");
        assert_eq!(client.value(expression), "true");
        client.go_on();
    }
    client.end(0);
}

#[test]
fn a_chosen_element_is_the_only_one() {
    let mut client = Client::run(BLUR, json!({"element": [3, 1]}), &[("sum = left", ""), ("sum = 0", "")]);
    for _pass in 0..2 {
        client.stop("breakpoint");
        assert_eq!(client.value("[centre, left, below]"), "[13, 12, 23]");
        client.go_on();
    }
    client.end(0);
    let mut client = Client::run(BLUR, json!({"element": [4, 1]}), &[("sum = left", "")]);
    assert!(client.end(0).contains("No launch had an element [4, 1]"));
}

#[test]
fn breakpoints_move_to_code_or_say_why_they_cannot() {
    let mut client = Client::launch(Folder::program(BLUR), json!({}));
    let moves = [("The neighbours", "sum = left"), ("procedure twice", "result = v"), ("CONTROL", "int passes")];
    for (from, to) in moves {
        assert_eq!(client.set("p.cgis", &[(from, "")])[0]["line"], client.line("p.cgis", to));
    }
    let faulty = [
        ("never = 1", "", "reaches no statement"),
        ("extern out", "", "reaches no statement"),
        ("sum = 0", "extra > 1", "there is no `extra`"),
        ("sum = 0", "centre", "`bool`"),
        ("sum = 0", "centre >", "expected"),
    ];
    for (mark, condition, message) in faulty {
        let placed = &client.set("p.cgis", &[(mark, condition)])[0];
        assert!(placed["verified"] == false && text(&placed["message"]).contains(message), "{placed}");
    }
    client.folder.write("other.cgis", BLUR);
    assert_eq!(client.set("other.cgis", &[("sum = 0", "")])[0]["verified"], false);
    let far = json!({"source": {"path": client.folder.path("p.cgis")}, "breakpoints": [{"line": u32::MAX}]});
    assert_eq!(client.ask("setBreakpoints", far)["breakpoints"][0]["verified"], false);
    client.ask("configurationDone", json!({}));
    client.end(0);
}

#[test]
fn breakpoints_may_come_before_the_launch_and_count_from_zero() {
    let mut client = Client::new(Folder::program(BLUR), json!({"linesStartAt1": false, "columnsStartAt1": false}));
    let (path, line) = (client.folder.path("p.cgis"), client.line("p.cgis", "sum = left") - 1);
    let placed = client.ask("setBreakpoints", json!({"source": {"path": path}, "breakpoints": [{"line": line - 1}]}));
    let id = &placed["breakpoints"][0]["id"];
    client.ask("configurationDone", json!({}));
    client.ask("launch", json!({"program": path}));
    assert_eq!(client.event("breakpoint")["breakpoint"], json!({"id": id, "verified": true, "line": line}));
    assert_eq!(client.event("stopped")["hitBreakpointIds"], json!([id]));
    let top = &client.stack()[0];
    assert_eq!((&top["line"], &top["column"]), (&json!(line), &json!(4)));
}

#[test]
fn breakpoints_reach_imports_templates_and_the_library() {
    let program = "PROGRAM p; INTERFACE extern inout float a<2>; extern inout int b<2>;
        //@ a = x + 0.5
        //@ b = x + 7
        CODE import \"lib.cgish\"; import \"std/math.cgish\";
        procedure cut(inout float v) {
            v = clamp(v, 0.0, 2.0);
        }
        CONTROL forall (v in a) square(v);
        forall (v in b) square(v);
        forall (v in a) cut(v);";
    let library = "template <T> square(inout T v) {\n    T old = v;\n    v = old * old;\n}\n";
    let mut client = Client::launch(Folder::with(&[("p.cgis", program), ("lib.cgish", library)]), json!({}));
    client.set("lib.cgish", &[("v = old", "element == 1")]);
    client.set("p.cgis", &[("v = clamp", "")]);
    client.ask("configurationDone", json!({}));
    for old in ["1.5", "8"] {
        assert_eq!([client.stop("breakpoint"), client.value("old")], ["v = old * old;", old]);
        client.go_on();
    }
    client.stop("breakpoint");
    client.step("stepIn");
    let top = client.stack().remove(0);
    assert_eq!([&top["name"], &top["source"]["name"]], ["clamp", "std/math.cgish"]);
    assert!(client.variables(1).iter().any(|it| it["value"] == "0.25"));
    let wanted = json!({"source": top["source"], "breakpoints": [{"line": top["line"], "condition": "element == 1"}]});
    client.ask("setBreakpoints", wanted);
    client.go_on().stop("breakpoint");
    assert!(client.variables(1).iter().any(|it| it["value"] == "2.25"));
}

#[test]
fn a_breakpoint_that_is_set_during_an_endless_launch_sees_the_data_before_it() {
    let mut client = Client::run(ENDLESS, json!({}), &[]);
    std::thread::sleep(std::time::Duration::from_millis(500));
    client.set("p.cgis", &[("v += 1", "")]);
    client.stop("breakpoint");
    assert_eq!(client.value("[element, v]"), "[700, 700]");
    assert_eq!(client.ask("evaluate", json!({"expression": "[n[0], n[1499]]"}))["result"], "[0, 1499]");
}

#[test]
fn a_breakpoint_that_is_removed_stops_no_more() {
    let mut client = Client::run(BLUR, json!({}), &[("sum += extra", "")]);
    client.stop("breakpoint");
    client.set("p.cgis", &[]);
    client.go_on().end(0);
}

#[test]
fn only_a_breakpoint_that_can_stop_this_program_takes_the_place_of_the_entry() {
    let cases = [
        ("other.cgis", "sum = left", json!({}), "entry"),
        ("p.cgis", "never = 1", json!({}), "entry"),
        ("p.cgis", "sum = left", json!({"condition": "absent"}), "entry"),
        ("p.cgis", "sum = left", json!({"logMessage": "here"}), "entry"),
        ("p.cgis", "sum = left", json!({}), "breakpoint"),
    ];
    for (file, mark, fields, reason) in cases {
        let folder = Folder::with(&[("p.cgis", BLUR), ("other.cgis", BLUR)]);
        let mut client = Client::launch(folder, json!({"stopOnEntry": "auto"}));
        client.set_with(file, &[(mark, fields)]);
        client.ask("configurationDone", json!({}));
        client.stop(reason);
    }
}

#[test]
fn an_element_that_reaches_no_breakpoint_says_so() {
    let mut client = Client::run(BLUR, json!({"element": [0, 0], "stopOnEntry": "auto"}), &[("sum = 0", "")]);
    assert_eq!(client.warning(), "The element [0, 0] has reached no breakpoint.\n");
}

#[test]
fn a_faulty_condition_leaves_one_message_in_the_console() {
    let mut client = Client::launch(Folder::program(BLUR), json!({}));
    client.set("p.cgis", &[("sum = 0", "extra > 1")]);
    let message =
        "The breakpoint at p.cgis:21 is skipped, because the condition is faulty: there is no `extra` here.\n";
    assert_eq!(client.warning(), message);
    client.set("p.cgis", &[("sum = 0", "extra > 1"), ("never = 1", ""), ("for (int i", "i > 9")]);
    client.ask("configurationDone", json!({}));
    assert!(!client.end(0).contains("skipped"));
}

#[test]
fn a_condition_that_fits_only_some_launches_says_so() {
    let program = "PROGRAM p; INTERFACE extern inout int row<4>; extern inout int grid<2,2>;
        CODE procedure k(inout int v) {
            v += 1;
        }
        CONTROL forall (v in row) k(v);
        forall (v in grid) k(v);
        forall (w in row) w += 2;";
    let mut client = Client::run(program, json!({}), &[("v += 1", "element.y == 1"), ("w += 2", "w == 0 and false")]);
    assert!(client.warning().starts_with("The breakpoint at p.cgis:3 is skipped in some calls, because the condition"));
    client.stop("breakpoint");
    assert_eq!(client.value("element"), "[0, 1]");
    client.set("p.cgis", &[]);
    assert!(!client.go_on().end(0).contains("skipped"));
}

#[test]
fn a_condition_that_fails_when_it_is_evaluated_stops_in_that_element_and_says_why() {
    let program = "PROGRAM p; INTERFACE extern inout int n<300>;
        //@ n = x
        CODE
        procedure strict(in int v, out int r) { assert(v != 200); r = v; }
        procedure stuck(in int v, out int r) { r = v; while (r == 200) {} }
        procedure k(inout int v) {
            v += 1;
        }
        CONTROL forall (v in n) k(v);";
    for (condition, why) in [("strict(v) < 0", "an assertion fails"), ("stuck(v) < 0", "has not ended")] {
        let mut client = Client::run(program, json!({}), &[("v += 1", condition)]);
        let warning = client.warning();
        assert!(warning.contains("p.cgis:7") && warning.contains(why), "{warning}");
        client.stop("breakpoint");
        assert_eq!(client.value("element"), "200");
        client.go_on().end(0);
    }
}
