//! The state of one debugging session, and the routes of its requests.

use std::ops::Range;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::mpsc::Sender;

use cgis_debug::{Content, Debugger, Elements, Motion};
use cgis_driver::wording::panic_message;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use crate::breakpoints::Breakpoints;
use crate::launch::Phase;
use crate::{Input, Wording};

/// The id of the one thread that a client is told of.
pub(crate) const THREAD: u32 = 1;

/// What a request that needs a stop is told while there is none.
pub(crate) const NOT_STOPPED: &str = "the program has not stopped";

/// The `id` of a failed response's error. The protocol asks for one, but only the text tells ours apart.
const ERROR_ID: u32 = 1;

/// The body of a response, which is null if the protocol defines none, or why the request failed.
pub(crate) type Answer = Result<Value, String>;

/// How a client counts, and what it can take.
#[derive(Clone, Copy, Default, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Client {
    lines_start_at1: Option<bool>,
    columns_start_at1: Option<bool>,
    supports_variable_type: Option<bool>,
}

impl Client {
    /// The number of a file's first line.
    pub(crate) fn first_line(self) -> u32 {
        self.lines_start_at1.unwrap_or(true).into()
    }

    /// The number of a line's first column.
    pub(crate) fn first_column(self) -> u32 {
        self.columns_start_at1.unwrap_or(true).into()
    }

    /// Whether variables may come with their types.
    pub(crate) fn shows_types(self) -> bool {
        self.supports_variable_type.unwrap_or(false)
    }
}

/// What a `variablesReference` stands for.
pub(crate) enum Handle {
    Frame(usize),
    Content(Content),
    /// The elements with these numbers.
    Elements(Elements, Range<usize>),
}

/// One session.
pub(crate) struct Adapter {
    pub(crate) wording: Wording,
    pub(crate) queue: Sender<Input>,
    pub(crate) client: Client,
    pub(crate) debugger: Option<Debugger>,
    pub(crate) phase: Phase,
    /// Whether the client has sent its first breakpoints.
    pub(crate) configured: bool,
    pub(crate) disconnected: bool,
    pub(crate) breakpoints: Breakpoints,
    /// Those of this stop; a reference is one more than its index.
    pub(crate) handles: Vec<Handle>,
    initialized: bool,
    outbox: Vec<Value>,
    sent: u64,
}

/// A request's arguments.
pub(crate) fn read<T: DeserializeOwned>(arguments: &Value) -> Result<T, String> {
    let arguments = if arguments.is_null() { &json!({}) } else { arguments };
    T::deserialize(arguments).map_err(|error| format!("the arguments are faulty: {error}"))
}

impl Adapter {
    pub(crate) fn new(wording: Wording, queue: Sender<Input>) -> Self {
        Self {
            wording,
            queue,
            client: Client::default(),
            debugger: None,
            phase: Phase::Fresh,
            configured: false,
            disconnected: false,
            breakpoints: Breakpoints::default(),
            handles: Vec::new(),
            initialized: false,
            outbox: Vec::new(),
            sent: 0,
        }
    }

    /// Answers a message. The response goes before the events that it causes, unless those explain a failure.
    pub(crate) fn receive(&mut self, message: Result<Value, String>) {
        let message = match message {
            Ok(message) => message,
            Err(why) => return self.output("stderr", &format!("A message was ignored: {why}.\n")),
        };
        let (Some(command), Some(seq)) = (message["command"].as_str(), message["seq"].as_i64()) else {
            return self.output("stderr", "A message was ignored: a request needs a `seq` and a `command`.\n");
        };
        if message["type"] == "response" {
            return self.output("stderr", "A message was ignored: it is a response, but nothing was asked.\n");
        }
        let answer = catch_unwind(AssertUnwindSafe(|| self.route(command, &message["arguments"])))
            .unwrap_or_else(|panic| Err(format!("this is a bug in cgis: {}", panic_message(&*panic))));
        let mut response =
            json!({"type": "response", "request_seq": seq, "command": command, "success": answer.is_ok()});
        match answer {
            Ok(body) => {
                // Helix fails on an empty object where it expects no body.
                if !body.is_null() {
                    response["body"] = body;
                }
                self.outbox.insert(0, response);
            }
            Err(why) => {
                // The protocol has `error` shown to the user, but many clients show `message`.
                response["body"] = json!({"error": {"id": ERROR_ID, "format": why}});
                response["message"] = why.into();
                self.outbox.push(response);
            }
        }
    }

    fn route(&mut self, command: &str, arguments: &Value) -> Answer {
        match command {
            "initialize" => self.initialize(arguments),
            "launch" => self.launch(arguments),
            "configurationDone" => {
                self.configured = true;
                self.start_if_ready()
            }
            "setBreakpoints" => self.set_breakpoints(arguments),
            "setExceptionBreakpoints" => Ok(json!({"breakpoints": []})),
            "threads" => Ok(json!({"threads": [{"id": THREAD, "name": "CONTROL"}]})),
            "stackTrace" => self.stack_trace(arguments),
            "scopes" => self.scopes(arguments),
            "variables" => self.variables(arguments),
            "evaluate" => self.evaluate(arguments),
            "continue" => self.resume(Motion::Continue).map(|_| json!({"allThreadsContinued": true})),
            "next" => self.resume(Motion::Over),
            "stepIn" => self.resume(Motion::In),
            "stepOut" => self.resume(Motion::Out),
            "pause" => {
                self.debugger.as_ref().ok_or("nothing is running")?.pause();
                Ok(Value::Null)
            }
            "terminate" | "disconnect" => {
                self.disconnected = command == "disconnect";
                self.end();
                Ok(Value::Null)
            }
            _ => Err(format!("`{command}` is not a request that cgis answers")),
        }
    }

    fn initialize(&mut self, arguments: &Value) -> Answer {
        if self.initialized {
            return Err("`initialize` may be sent only once".into());
        }
        if arguments["pathFormat"].as_str().is_some_and(|format| format != "path") {
            return Err("cgis names files by their paths; set `pathFormat` to `path`".into());
        }
        self.client = read(arguments)?;
        self.initialized = true;
        self.event("initialized", json!({}));
        Ok(json!({
            "supportsConfigurationDoneRequest": true,
            "supportsConditionalBreakpoints": true,
            "supportsHitConditionalBreakpoints": true,
            "supportsLogPoints": true,
            "supportsEvaluateForHovers": true,
            "supportsTerminateRequest": true,
        }))
    }

    fn resume(&mut self, motion: Motion) -> Answer {
        self.debugger.as_ref().and_then(|debugger| debugger.resume(motion)).ok_or(NOT_STOPPED)?;
        self.handles.clear();
        Ok(Value::Null)
    }

    /// Queues an event.
    pub(crate) fn event(&mut self, event: &str, body: Value) {
        self.outbox.push(json!({"type": "event", "event": event, "body": body}));
    }

    /// Queues text for the client's console.
    pub(crate) fn output(&mut self, category: &str, text: &str) {
        self.event("output", json!({"category": category, "output": text}));
    }

    /// The queued messages, numbered.
    pub(crate) fn take_messages(&mut self) -> Vec<Value> {
        for message in &mut self.outbox {
            self.sent += 1;
            message["seq"] = self.sent.into();
        }
        std::mem::take(&mut self.outbox)
    }
}
