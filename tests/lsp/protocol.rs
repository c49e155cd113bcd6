//! The server's life, and messages that are wrong.

use serde_json::{Value, json};

use crate::PROGRAM;
use crate::client::Client;

#[test]
fn exit_ends_the_process_though_the_input_stays_open() {
    // Emacs sends parameters that `shutdown` should not have.
    for params in [Value::Null, json!({})] {
        let mut client = Client::spawn().initialize(json!({}), Value::Null);
        assert_eq!(client.request("shutdown", params), Value::Null);
        client.notify("exit", Value::Null);
        assert_eq!(client.exit_code(), Some(0));
    }
}

#[test]
fn exit_without_shutdown_is_a_failure() {
    let mut client = Client::new();
    client.notify("exit", Value::Null);
    assert_eq!(client.exit_code(), Some(1));
}

#[test]
fn the_end_of_the_input_ends_the_process() {
    let mut client = Client::new();
    client.send_bytes(b"Content-Length: 100\r\n\r\n{");
    client.server.stdin.take();
    assert_eq!(client.exit_code(), Some(0));
}

#[test]
fn malformed_messages_are_answered_and_survived() {
    let mut client = Client::new();
    client.open("a.cgis", PROGRAM);
    let cases: [(&[u8], i64); 5] = [
        (b"Content-Length: 5\r\n\r\n{oops", -32700),
        (b"Content-Length: 999999999999\r\n\r\n{}", -32700),
        (b"Content-Length: -1\r\n\r\n", -32700),
        (b"Content-Length: 2\r\n\r\n[]", -32600),
        (b"Content-Length: 13\r\n\r\n{\"method\": 1}", -32600),
    ];
    for (bytes, code) in cases {
        let from = client.log.len();
        client.send_bytes(bytes);
        assert_eq!(client.wait_for(from, |message| message.get("error").is_some())["error"]["code"], code);
        assert_eq!(client.lenses("a.cgis").len(), 2);
    }
}

#[test]
fn wrong_requests_get_errors() {
    let mut client = Client::spawn();
    let early = client.ask("textDocument/codeLens", client.about("a.cgis"));
    assert_eq!(client.response(early)["error"]["code"], -32002);
    let mut client = client.initialize(json!({}), Value::Null);
    let run = |arguments| json!({"command": "cgis.run", "arguments": arguments});
    let cases = [
        ("cgis/unheardOf", json!({}), -32601),
        ("$/unheardOf", json!({}), -32601),
        ("textDocument/hover", json!({"position": 1}), -32602),
        ("workspace/executeCommand", json!({"command": "cgis.fly"}), -32602),
        ("workspace/executeCommand", run(json!([])), -32602),
        ("workspace/executeCommand", run(json!([{"uri": "untitled:absent"}])), -32602),
    ];
    for (method, params, code) in cases {
        let id = client.ask(method, params);
        assert_eq!(client.response(id)["error"]["code"], code, "{method}");
    }
}
