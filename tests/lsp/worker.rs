//! The worker process's life. These tests find it through `/proc`.

use std::fs;
use std::process::Command;

use serde_json::{Value, json};

use crate::client::Client;
use crate::waiting::eventually;
use crate::{ENDLESS, PROGRAM};

/// The parent of a process that has not ended.
fn parent(process: u32) -> Option<u32> {
    let stat = fs::read_to_string(format!("/proc/{process}/stat")).ok()?;
    let mut fields = stat.rsplit_once(") ")?.1.split(' ');
    fields.next().filter(|&state| state != "Z").and(fields.next()?.parse().ok())
}

fn workers(client: &Client) -> Vec<u32> {
    let all = fs::read_dir("/proc").unwrap().flatten().filter_map(|entry| entry.file_name().to_str()?.parse().ok());
    all.filter(|&process| parent(process) == Some(client.server.id())).collect()
}

fn wait_for_end(process: u32) {
    eventually(|| parent(process).is_none().then_some(()));
}

/// A server whose runs go to a software driver, since an endless kernel can hang a real GPU.
fn software(timeout: f64) -> Client {
    Client::with_settings(json!({"backend": "wgpu", "device": "llvmpipe", "timeout": timeout}))
}

/// A server in the middle of an endless run, with that request's id, its progress token and its worker.
fn busy() -> (Client, i64, Value, u32) {
    let mut client = software(600.0);
    client.open(
        "a.cgis",
        &ENDLESS
            .replace("//@ run forever\n//@   stride = 2", "//@ run forever\n//@   stride = 1\n//@   steps 2000000000"),
    );
    let id = client.start("a.cgis", None);
    let running = |message: &Value| message["params"]["value"]["message"].as_str().is_some_and(|m| m.contains("step"));
    let token = client.wait_for(0, running)["params"]["token"].take();
    let worker = workers(&client)[0];
    (client, id, token, worker)
}

/// A server that gives a run on the CPU all the time that a test takes.
fn on_the_cpu() -> Client {
    Client::with_settings(json!({"backend": "cpu", "timeout": 600}))
}

/// Starts the endless loop, and returns the request's id and the worker.
fn spin(client: &mut Client) -> (i64, u32) {
    let id = client.start("a.cgis", None);
    client.wait_for(0, |message| message["params"]["value"]["message"] == "warming up");
    (id, workers(client)[0])
}

fn signal(name: &str, process: u32) {
    assert!(Command::new("sh").args(["-c", &format!("kill -{name} {process}")]).status().unwrap().success());
}

#[track_caller]
fn assert_next_run_works(client: &mut Client) {
    let report = client.run("a.cgis", Some("brief"));
    assert_eq!((&report["diagnostics"], &report["kernels"][0]["launches"]), (&json!([]), &json!(1)));
}

#[test]
fn one_worker_starts_at_the_first_run_and_serves_many_presses() {
    let mut client = Client::new();
    client.open("a.cgis", PROGRAM);
    client.errors("a.cgis", &[]);
    client.lenses("a.cgis");
    assert!(workers(&client).is_empty());
    client.run("a.cgis", None);
    let first = workers(&client);
    assert_eq!(first.len(), 1);
    for id in [(); 30].map(|()| client.start("a.cgis", None)) {
        assert_eq!(client.response(id)["result"]["scalars"]["total"], 9900.0);
    }
    assert_eq!(workers(&client), first);
    client.request("shutdown", Value::Null);
    wait_for_end(first[0]);
}

#[test]
fn an_endless_kernel_is_given_up_on_at_its_loop_or_call() {
    let mut client = software(3.0);
    client.open("a.cgis", ENDLESS);
    assert_eq!(client.run("a.cgis", None)["diagnostics"][0]["code"], "timeout");
    let line = client.errors("a.cgis", &["timeout"])[0]["range"]["start"]["line"].take();
    assert!(["while", "forall"].iter().any(|word| client.range("a.cgis", word)["start"]["line"] == line), "{line}");
    client.notify("workspace/didChangeConfiguration", json!({"settings": {"cgis": {"timeout": 60}}}));
    assert_next_run_works(&mut client);
    client.errors("a.cgis", &[]);
}

#[test]
fn an_endless_loop_on_the_cpu_ends_at_the_time_out_and_the_worker_stays() {
    let mut client = Client::with_settings(json!({"backend": "cpu", "timeout": 1}));
    client.open("a.cgis", ENDLESS);
    assert_eq!(client.run("a.cgis", None)["diagnostics"][0]["code"], "timeout");
    assert_eq!(client.errors("a.cgis", &["timeout"])[0]["range"]["start"], client.range("a.cgis", "while")["start"]);
    let worker = workers(&client);
    assert_next_run_works(&mut client);
    assert_eq!(workers(&client), worker);
}

#[test]
fn an_endless_loop_on_the_cpu_can_be_cancelled() {
    let mut client = on_the_cpu();
    client.open("a.cgis", ENDLESS);
    let (id, worker) = spin(&mut client);
    client.notify("$/cancelRequest", json!({"id": id}));
    assert_eq!(client.response(id)["error"]["code"], -32800);
    wait_for_end(worker);
    assert_next_run_works(&mut client);
}

#[test]
fn the_server_answers_during_a_run_and_either_cancellation_kills_it() {
    for by_token in [false, true] {
        let (mut client, id, token, worker) = busy();
        client.replace("a.cgis", "at = 0;", "at = nought;");
        client.errors("a.cgis", &["unknown-name"]);
        client.replace("a.cgis", "nought", "0");
        if by_token {
            client.notify("window/workDoneProgress/cancel", json!({"token": token}));
        } else {
            client.notify("$/cancelRequest", json!({"id": id}));
        }
        assert_eq!(client.response(id)["error"]["code"], -32800);
        client
            .wait_for(0, |message| message["params"]["token"] == token && message["params"]["value"]["kind"] == "end");
        wait_for_end(worker);
        assert_next_run_works(&mut client);
    }
}

#[test]
fn a_mended_run_replaces_the_one_under_way() {
    let (mut client, id, ..) = busy();
    client.replace("a.cgis", "steps 2000000000", "steps 2");
    assert_eq!(client.run("a.cgis", None)["steps"], 2);
    assert_eq!(client.response(id)["error"]["code"], -32800);
}

#[test]
fn a_worker_that_dies_gives_a_message() {
    let (mut client, id, _, worker) = busy();
    signal("KILL", worker);
    assert_eq!(client.response(id)["result"]["diagnostics"][0]["code"], "device");
    assert!(
        client.wait_for_method(0, "window/showMessage")["message"].as_str().unwrap().contains("ended unexpectedly")
    );
    assert_next_run_works(&mut client);
}

#[test]
fn the_worker_ends_with_a_killed_server_in_mid_run() {
    let (mut client, _, _, worker) = busy();
    client.server.kill().unwrap();
    wait_for_end(worker);
}

#[test]
fn an_idle_or_spinning_worker_ends_with_its_server() {
    for (mut client, name) in [(software(600.0), "KILL"), (on_the_cpu(), "KILL"), (on_the_cpu(), "TERM")] {
        client.open("a.cgis", ENDLESS);
        let (_, worker) = spin(&mut client);
        signal(name, client.server.id());
        wait_for_end(worker);
    }
    let mut client = on_the_cpu();
    client.open("a.cgis", ENDLESS);
    assert_next_run_works(&mut client);
    let worker = workers(&client)[0];
    client.server.kill().unwrap();
    wait_for_end(worker);
}

#[test]
fn a_worker_that_dies_between_runs_is_replaced() {
    let mut client = on_the_cpu();
    client.open("a.cgis", ENDLESS);
    assert_next_run_works(&mut client);
    let worker = workers(&client)[0];
    signal("KILL", worker);
    wait_for_end(worker);
    // Its parent learns of the end only once all its threads are gone.
    eventually(|| (fs::read_dir(format!("/proc/{worker}/task")).map_or(0, Iterator::count) <= 1).then_some(()));
    assert_next_run_works(&mut client);
}

#[test]
fn twenty_presses_share_one_endless_run() {
    let mut client = on_the_cpu();
    client.open("a.cgis", ENDLESS);
    let (_, worker) = spin(&mut client);
    let presses = [(); 20].map(|()| client.start("a.cgis", None));
    client.notify("$/cancelRequest", json!({"id": presses[0]}));
    assert_eq!(client.response(presses[0])["error"]["code"], -32800);
    assert_eq!(workers(&client), [worker]);
    signal("KILL", worker);
    let ran = client.wait_for_method(0, "$/cgis/ran");
    assert_eq!((&ran["ok"], &ran["diagnostics"][0]["code"]), (&json!(false), &json!("device")));
}

#[test]
fn closing_a_document_ends_its_run() {
    // A rename is a close and an open, and so is a deletion without the open.
    let mut client = on_the_cpu();
    client.write("old.cgis", ENDLESS);
    client.open("old.cgis", ENDLESS);
    let id = client.start("old.cgis", None);
    client.wait_for(0, |message| message["params"]["value"]["message"] == "warming up");
    fs::rename(client.path("old.cgis"), client.path("a.cgis")).unwrap();
    client.close("old.cgis");
    client.open("a.cgis", ENDLESS);
    assert_eq!(client.response(id)["error"]["code"], -32800);
    assert_next_run_works(&mut client);
}
