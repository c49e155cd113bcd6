//! Runs that execute CONTROL several times.

use serde_json::json;

use crate::client::Client;

/// Each step adds its own number to all elements.
const RISING: &str = "PROGRAM p; INTERFACE extern inout int level<3,2>; extern in int rise;
//@ level = x
//@ each rise = step + 1
//@ steps 200
//@ show every 10
//@ expect level = x + 20100
CODE CONTROL
forall (v in level) {
    v += rise;
}
show(level);
";

#[test]
fn an_element_is_debugged_in_the_step_that_is_asked_for() {
    let mut client = Client::run(RISING, json!({"element": [2, 1], "step": 170, "stopOnEntry": "auto"}), &[]);
    assert_eq!(client.event("stopped")["description"], "Paused on entry in step 170");
    assert_eq!(client.stack()[1]["name"], "CONTROL, step 170, element [2, 1]");
    assert_eq!(client.value("[v, rise]"), format!("[{}, 170]", 2 + 169 * 170 / 2));
    client.go_on().end(0);
}

#[test]
fn breakpoints_hold_from_that_step_on_and_each_stop_names_its_own() {
    let mut client = Client::run(RISING, json!({"step": "199"}), &[("v += rise", "")]);
    for step in [199, 200] {
        assert_eq!(client.event("stopped")["description"], format!("Paused on a breakpoint in step {step}"));
        assert_eq!(client.value("rise"), step.to_string());
        client.go_on();
    }
    client.end(0);
}

#[test]
fn a_run_is_lengthened_to_the_step_of_a_play() {
    let mut client = Client::run(RISING, json!({"step": 250, "played": true, "stopOnEntry": true}), &[]);
    assert!(client.warning().contains("If you changed either during the play, the data differs"));
    client.stop("entry");
    assert_eq!(client.value("rise"), "250");
    assert!(client.go_on().end(0).contains("The run has 200 steps, and is lengthened to 250."));
}

#[test]
fn a_play_that_read_the_clock_or_the_pointer_is_said_to_be_beyond_reproducing() {
    let program = RISING.replace("step + 1", "pressed ? step : 0");
    let mut client = Client::run(&program, json!({"step": 3, "played": true}), &[]);
    let warning = client.warning();
    assert!(
        warning.starts_with("The data of the play cannot be reproduced, because its `each` lines read `pressed`."),
        "{warning}"
    );
}

#[test]
fn a_run_that_ends_before_the_step_says_so() {
    let program = RISING.replace("//@ steps 200", "//@ until rise == 5").replace("20100", "15");
    let mut client = Client::run(&program, json!({"step": 9, "stopOnEntry": true}), &[]);
    assert_eq!(client.warning(), "The run has ended in step 5, and so has no step 9.\n");
}

#[test]
fn an_assertion_that_fails_in_an_earlier_step_stops_there() {
    let program = RISING.replace("v += rise;", "assert(rise < 7);");
    let mut client = Client::run(&program, json!({"step": 9}), &[]);
    assert_eq!(client.event("stopped")["description"], "Paused on a failed assertion in step 7");
}
