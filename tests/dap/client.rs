//! A client that talks to the real `cgis dap`.

use std::collections::VecDeque;
use std::io::{BufReader, Write};
use std::process::{Child, Stdio};
use std::sync::mpsc::{self, Receiver};

use cgis_frame as frame;
use serde_json::{Value, json};

use crate::common::Folder;
use crate::common::waiting::PATIENCE;

pub(crate) struct Client {
    pub(crate) folder: Folder,
    child: Child,
    messages: Receiver<Value>,
    events: VecDeque<Value>,
    seq: u64,
}

impl Client {
    /// An adapter that has been initialised with these arguments.
    pub(crate) fn new(folder: Folder, initialize: Value) -> Self {
        let mut child =
            folder.command(&["dap", "--stdio"]).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let (mut output, (sender, messages)) = (BufReader::new(child.stdout.take().unwrap()), mpsc::channel());
        std::thread::spawn(move || {
            std::iter::from_fn(|| frame::read(&mut output).ok()).try_for_each(|it| sender.send(it.unwrap()))
        });
        let mut client = Self { folder, child, messages, events: VecDeque::new(), seq: 0 };
        assert_eq!(client.ask("initialize", initialize)["supportsConditionalBreakpoints"], true);
        client.event("initialized");
        client
    }

    /// An adapter that has launched `p.cgis`, and waits for its configuration.
    pub(crate) fn launch(folder: Folder, mut arguments: Value) -> Self {
        arguments["program"] = json!(folder.path("p.cgis"));
        let mut client = Self::new(folder, json!({"adapterID": "cgis", "supportsVariableType": true}));
        client.ask("launch", arguments);
        client
    }

    /// A running program, with breakpoints at these marks and conditions.
    pub(crate) fn run(program: &str, arguments: Value, breakpoints: &[(&str, &str)]) -> Self {
        let mut client = Self::launch(Folder::program(program), arguments);
        for placed in client.set("p.cgis", breakpoints) {
            assert_eq!(placed["verified"], true, "{placed}");
        }
        client.ask("configurationDone", json!({}));
        client
    }

    /// The number of the first line of a file that holds `mark`.
    pub(crate) fn line(&self, file: &str, mark: &str) -> usize {
        self.folder.read(file).lines().position(|line| line.contains(mark)).unwrap() + 1
    }

    /// Replaces a file's breakpoints, each given by a part of its line and a condition.
    pub(crate) fn set(&mut self, file: &str, breakpoints: &[(&str, &str)]) -> Vec<Value> {
        self.set_with(file, &Vec::from_iter(breakpoints.iter().map(|&(mark, text)| (mark, json!({"condition": text})))))
    }

    /// The same, with all of a breakpoint's fields but its line.
    pub(crate) fn set_with(&mut self, file: &str, breakpoints: &[(&str, Value)]) -> Vec<Value> {
        let wanted = breakpoints.iter().map(|(mark, fields)| {
            let mut breakpoint = fields.clone();
            breakpoint["line"] = self.line(file, mark).into();
            breakpoint
        });
        let arguments = json!({"source": {"path": self.folder.path(file)}, "breakpoints": Value::from_iter(wanted)});
        self.ask("setBreakpoints", arguments)["breakpoints"].as_array().unwrap().clone()
    }

    pub(crate) fn write(&mut self, text: &str) {
        self.child.stdin.as_mut().unwrap().write_all(text.as_bytes()).unwrap();
    }

    pub(crate) fn request(&mut self, command: &str, arguments: Value) -> Value {
        self.seq += 1;
        let request = json!({"seq": self.seq, "type": "request", "command": command, "arguments": arguments});
        frame::write(self.child.stdin.as_mut().unwrap(), &request).unwrap();
        loop {
            let message = self.messages.recv_timeout(PATIENCE).unwrap();
            if message["type"] == "response" {
                assert_eq!((&message["request_seq"], &message["command"]), (&request["seq"], &request["command"]));
                return message;
            }
            self.events.push_back(message);
        }
    }

    /// The body of the response to a request that must succeed.
    #[track_caller]
    pub(crate) fn ask(&mut self, command: &str, arguments: Value) -> Value {
        let response = self.request(command, arguments);
        assert_eq!(response["success"], true, "{response}");
        response["body"].clone()
    }

    /// The message of a request that must fail.
    #[track_caller]
    pub(crate) fn refusal(&mut self, command: &str, arguments: Value) -> String {
        let response = self.request(command, arguments);
        assert_eq!(response["success"], false, "{response}");
        assert_eq!(response["body"]["error"]["format"], response["message"]);
        text(&response["message"])
    }

    /// The body of the next event of this kind. No stop and no end may come before it.
    #[track_caller]
    pub(crate) fn event(&mut self, kind: &str) -> Value {
        loop {
            if let Some(index) = self.events.iter().position(|event| event["event"] == kind) {
                return self.events.remove(index).unwrap()["body"].clone();
            }
            let is_final = |event: &Value| event["event"] == "stopped" || event["event"] == "terminated";
            assert!(!self.events.iter().any(is_final), "no `{kind}` among {:#?}", self.events);
            self.events.push_back(self.messages.recv_timeout(PATIENCE).unwrap());
        }
    }

    /// The text of the next output that the user must not miss.
    #[track_caller]
    pub(crate) fn warning(&mut self) -> String {
        loop {
            let output = self.event("output");
            if output["category"] == "important" {
                return text(&output["output"]);
            }
        }
    }

    /// Waits for a stop with this reason, and returns the text of its line.
    #[track_caller]
    pub(crate) fn stop(&mut self, reason: &str) -> String {
        assert_eq!(self.event("stopped")["reason"], reason);
        let top = &self.stack()[0];
        let source = std::fs::read_to_string(text(&top["source"]["path"])).unwrap();
        source.lines().nth(top["line"].as_u64().unwrap() as usize - 1).unwrap().trim().into()
    }

    /// Makes a step, and returns the text of the line that it leads to.
    #[track_caller]
    pub(crate) fn step(&mut self, command: &str) -> String {
        self.ask(command, json!({"threadId": 1}));
        self.stop("step")
    }

    pub(crate) fn go_on(&mut self) -> &mut Self {
        self.ask("continue", json!({"threadId": 1}));
        self
    }

    /// Waits for the end, and returns all output that has not been looked at.
    #[track_caller]
    pub(crate) fn end(&mut self, status: u8) -> String {
        assert_eq!(self.event("exited")["exitCode"], status);
        self.event("terminated");
        self.events.drain(..).filter(|it| it["event"] == "output").map(|it| text(&it["body"]["output"])).collect()
    }

    pub(crate) fn stack(&mut self) -> Vec<Value> {
        self.ask("stackTrace", json!({"threadId": 1}))["stackFrames"].as_array().unwrap().clone()
    }

    /// The variables of a frame, counted from 1.
    pub(crate) fn variables(&mut self, frame: u32) -> Vec<Value> {
        let scope = self.ask("scopes", json!({"frameId": frame}))["scopes"][0].clone();
        self.children(&scope, json!({}))
    }

    pub(crate) fn children(&mut self, parent: &Value, mut arguments: Value) -> Vec<Value> {
        arguments["variablesReference"] = parent["variablesReference"].clone();
        self.ask("variables", arguments)["variables"].as_array().unwrap().clone()
    }

    /// The value of an expression in the innermost frame.
    #[track_caller]
    pub(crate) fn value(&mut self, expression: &str) -> String {
        text(&self.ask("evaluate", json!({"expression": expression, "frameId": 1, "context": "hover"}))["result"])
    }

    /// Waits for the process to end well.
    pub(crate) fn exits(&mut self) {
        while self.messages.recv_timeout(PATIENCE).is_ok() {}
        assert_eq!(self.messages.try_recv(), Err(mpsc::TryRecvError::Disconnected));
        assert!(self.child.wait().unwrap().success());
    }

    pub(crate) fn hang_up(&mut self) {
        self.child.stdin = None;
    }
}

impl Drop for Client {
    fn drop(&mut self) {
        let _ = (self.child.kill(), self.child.wait());
    }
}

pub(crate) fn text(value: &Value) -> String {
    value.as_str().unwrap().into()
}

/// Variables on one line.
pub(crate) fn listed(variables: &[Value]) -> String {
    variables.iter().map(|it| format!("{} = {}", text(&it["name"]), text(&it["value"]))).collect::<Vec<_>>().join("; ")
}
