//! Starting, ending, and faulty messages.

use serde_json::json;

use crate::client::{Client, text};
use crate::common::Folder;
use crate::{BLUR, ENDLESS};

#[test]
fn a_run_without_debugging_prints_the_results_of_the_named_run() {
    let program = "PROGRAM p; INTERFACE extern inout int n;
        //@ run small
        //@ n = 1
        //@ run large
        //@ n = 50
        //@ steps 2
        //@ expect n = 7
        CODE CONTROL n *= 2;";
    let mut client =
        Client::launch(Folder::program(program), json!({"run": "large", "noDebug": true, "stopOnEntry": true}));
    assert_eq!(client.set("p.cgis", &[("n *= 2", "")])[0]["verified"], false);
    client.ask("configurationDone", json!({}));
    let output = client.end(1);
    assert!(output.contains("n = 200") && output.contains("FAILED") && !output.contains('\x1b'), "{output}");
}

#[test]
fn a_launch_can_set_inputs() {
    let mut client = Client::run(BLUR, json!({"set": {"image": "7 + x"}}), &[("sum = left", "element.x == 2")]);
    client.stop("breakpoint");
    assert_eq!(client.value("left"), "8");
}

#[test]
fn a_faulty_launch_says_what_is_wrong() {
    let mut client = Client::new(Folder::program(&BLUR.replace("v * 2", "w * 2")), json!({}));
    assert!(client.refusal("launch", json!({"program": "p.cgis"})).ends_with("p.cgis:10: there is no `w` here"));
    assert!(text(&client.event("output")["output"]).contains("result = w * 2;"));
    client.folder.write("p.cgis", BLUR);
    let faulty = [
        (json!({}), "`program`"),
        (json!({"program": "absent.cgis"}), "cannot read"),
        (json!({"program": "p.cgis", "run": "other"}), "there is no run `other`"),
        (json!({"program": "p.cgis", "element": []}), "`element`"),
        (json!({"program": "p.cgis", "element": [-1]}), "-1"),
    ];
    for (arguments, message) in faulty {
        let refusal = client.refusal("launch", arguments);
        assert!(refusal.contains(message), "{refusal}");
    }
}

#[test]
fn an_endless_loop_ends_with_the_session() {
    let mut client = Client::run(ENDLESS, json!({}), &[]);
    assert_eq!(client.refusal("stackTrace", json!({"threadId": 1})), "the program has not stopped");
    client.ask("terminate", json!({}));
    client.event("terminated");
    client.ask("disconnect", json!({}));
    client.exits();

    let mut client = Client::run(ENDLESS, json!({}), &[]);
    client.ask("disconnect", json!({}));
    client.exits();

    let mut client = Client::run(ENDLESS, json!({}), &[]);
    client.hang_up();
    client.exits();

    let mut client = Client::run(ENDLESS, json!({}), &[("v += 1", "")]);
    client.stop("breakpoint");
    client.hang_up();
    client.exits();
}

#[test]
fn faulty_messages_cost_only_themselves() {
    let mut client = Client::run(BLUR, json!({"stopOnEntry": true}), &[]);
    client.stop("entry");
    let faulty = [
        ("Content-Length: 3\r\n\r\n{{{", "not JSON"),
        ("Content-Length: 2\r\n\r\n[]", "needs a `seq`"),
        ("Content-Length: 99999999999\r\n\r\n", "over the limit"),
        ("Content-Length: 43\r\n\r\n{\"seq\":1,\"type\":\"response\",\"command\":\"any\"}", "it is a response"),
    ];
    for (message, complaint) in faulty {
        client.write(message);
        while !text(&client.event("output")["output"]).contains(complaint) {}
    }
    client.refusal("fly", json!({}));
    client.refusal("scopes", json!({"frameId": 0}));
    client.refusal("variables", json!({"variablesReference": 99}));
    client.refusal("evaluate", json!({"expression": "1", "frameId": 0}));
    client.refusal("launch", json!({"program": "p.cgis"}));
    assert_eq!(client.ask("threads", json!(null))["threads"][0]["id"], 1);
    assert_eq!(client.value("ROUNDS * 2"), "6");
}

#[test]
fn requests_out_of_order_are_refused() {
    let mut client = Client::new(Folder::program(BLUR), json!({}));
    assert!(client.refusal("initialize", json!({})).contains("only once"));
    let arguments = json!({"threadId": 1, "frameId": 1, "variablesReference": 1, "expression": "1"});
    let early = "continue next stepIn stepOut pause stackTrace scopes variables evaluate";
    early.split(' ').for_each(|command| drop(client.refusal(command, arguments.clone())));
    client.ask("configurationDone", json!({}));
    client.ask("launch", json!({"program": "p.cgis"}));
    client.end(0);
}

#[test]
fn the_thread_is_announced_and_nothing_is_sent_that_the_client_does_not_expect() {
    let mut client = Client::new(Folder::program(BLUR), json!({}));
    assert_eq!(client.request("launch", json!({"program": "p.cgis"})).get("body"), None);
    client.set("p.cgis", &[("sum = left", "")]);
    assert_eq!(client.request("configurationDone", json!({})).get("body"), None);
    assert_eq!(client.event("thread"), json!({"reason": "started", "threadId": 1}));
    client.stop("breakpoint");
    assert!(client.variables(1).iter().all(|variable| variable.get("type").is_none()));
    for step in ["next", "stepIn", "stepOut"] {
        assert_eq!(client.request(step, json!({"threadId": 1})).get("body"), None);
        client.event("stopped");
    }
    assert_eq!(client.ask("continue", json!({"threadId": 1})), json!({"allThreadsContinued": true}));
    assert_eq!(client.request("disconnect", json!({})).get("body"), None);
}
