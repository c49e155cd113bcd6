//! Carries messages between an editor and the service.
//!
//! This stands in for tower-lsp's own loop, which stops at malformed input, catches no panic and runs handlers in any
//! order. Here each handler runs up to its first `await` before the next message is looked at.

mod spelling;
mod unknown_values;

use std::io::{BufRead, Write};
use std::panic::AssertUnwindSafe;
use std::sync::{Arc, mpsc};
use std::time::Duration;

use cgis_frame as frame;
use cgis_protocol as protocol;
use futures::{FutureExt, SinkExt, StreamExt};
use serde::Serialize;
use serde_json::Value;
use tower_lsp_server::jsonrpc::{Error, Id, Request, Response};
use tower_lsp_server::ls_types::notification::{Notification, ShowMessage};
use tower_lsp_server::ls_types::{MessageType, ShowMessageParams};
use tower_lsp_server::{ClientSocket, LanguageServer, LspService};
use tower_service::Service;

use self::spelling::Spellings;
use crate::errors::panicked;

/// How many messages are read ahead of the one being handled.
const READ_AHEAD: usize = 64;

/// How long the last messages may take to reach an editor, which may have stopped reading.
const FLUSH_TIME: Duration = Duration::from_secs(1);

/// Sends messages to the editor, in the order of the calls and without waiting.
#[derive(Clone)]
pub(crate) struct Outbox(mpsc::Sender<Option<Outgoing>>);

/// Makes a message's JSON. The writing thread calls it, so that a large answer holds up no request.
type Outgoing = Box<dyn FnOnce() -> Value + Send>;

impl Outbox {
    /// One that leads to no editor.
    #[cfg(test)]
    pub(crate) fn discarding() -> Self {
        Self(mpsc::channel().0)
    }

    /// Sends a notification.
    pub(crate) fn notify<N: Notification>(&self, params: N::Params) {
        let params = serde_json::to_value(params).unwrap_or_default();
        self.send(Request::build(N::METHOD).params(params).finish());
    }

    /// Sends one of the server's own notifications. An editor may ignore a method whose name starts with `$/`.
    pub(crate) fn announce(&self, notification: protocol::Notification) {
        let mut json = protocol::to_json(&notification);
        let method = format!("$/cgis/{}", json["name"].as_str().expect("a notification is tagged with its name"));
        self.send(Request::build(method).params(json["params"].take()).finish());
    }

    /// Shows a message to the user.
    pub(crate) fn show(&self, typ: MessageType, message: String) {
        self.notify::<ShowMessage>(ShowMessageParams { typ, message });
    }

    fn send(&self, message: impl Serialize + Send + 'static) {
        // Sending fails only when the editor is gone, and then the input ends too.
        let _ = self.0.send(Some(Box::new(|| serde_json::to_value(message).unwrap_or_default())));
    }
}

/// Serves until `exit` or the end of the input. Returns false for an `exit` that no `shutdown` came before.
pub(crate) async fn serve<S: LanguageServer>(
    input: impl BufRead + Send + 'static,
    output: impl Write + Send + 'static,
    build: impl FnOnce(Outbox) -> (LspService<S>, ClientSocket),
) -> bool {
    let spellings = Arc::new(Spellings::default());
    let mut inbox = read_all(input, spellings.clone());
    let (outbox, flushed) = write_all(output, spellings);
    let (mut service, socket) = build(outbox.clone());
    let (mut requests, mut responses) = socket.split();
    let forward = outbox.clone();
    tokio::spawn(async move {
        while let Some(request) = requests.next().await {
            forward.send(request);
        }
    });

    let mut shut_down = false;
    let mut orderly = true;
    while let Some(message) = inbox.recv().await {
        match message {
            Incoming::Request(request) if request.method() == "exit" => {
                orderly = shut_down;
                break;
            }
            Incoming::Request(request) => {
                shut_down |= request.method() == "shutdown";
                handle(&mut service, request, &outbox);
            }
            Incoming::Response(response) => drop(responses.send(response).await),
            Incoming::Invalid(id, error) => outbox.send(Response::from_error(id, error)),
        }
    }
    let _ = outbox.0.send(None);
    let _ = flushed.recv_timeout(FLUSH_TIME);
    orderly
}

/// A message from the editor.
enum Incoming {
    /// A request or a notification.
    Request(Request),
    Response(Response),
    /// Neither, with the answer that it gets.
    Invalid(Id, Error),
}

fn classify(mut message: Value) -> Incoming {
    let id = message.get("id").and_then(|id| serde_json::from_value(id.clone()).ok()).unwrap_or(Id::Null);
    let invalid = |id, why: serde_json::Error| {
        Incoming::Invalid(id, Error { message: format!("invalid message: {why}").into(), ..Error::invalid_request() })
    };
    let Some(fields) = message.as_object_mut() else { return Incoming::Invalid(id, Error::invalid_request()) };
    if fields.contains_key("result") || fields.contains_key("error") {
        return serde_json::from_value(message).map_or_else(|why| invalid(Id::Null, why), Incoming::Response);
    }
    // Emacs sends `null` or `{}` where there should be no parameters at all.
    if fields.get("method").is_some_and(|method| method == "shutdown") {
        fields.remove("params");
    }
    if fields.get("method").is_some_and(|method| method == "initialize")
        && let Some(params) = fields.get_mut("params")
    {
        unknown_values::remove(params);
    }
    serde_json::from_value(message).map_or_else(|why| invalid(id, why), Incoming::Request)
}

/// Starts a handler here, and leaves whatever follows its first `await` to a task.
fn handle<S: LanguageServer>(service: &mut LspService<S>, request: Request, outbox: &Outbox) {
    tracing::debug!(method = request.method(), "received");
    let id = request.id().cloned();
    let outbox = outbox.clone();
    // tower-lsp would never answer these.
    if request.method().starts_with("$/")
        && let Some(id) = id.clone()
    {
        return outbox.send(Response::from_error(id, Error::method_not_found()));
    }
    let handler = AssertUnwindSafe(service.call(request)).catch_unwind();
    let mut task = Box::pin(async move {
        match (handler.await, id) {
            (Ok(Ok(Some(response))), _) => outbox.send(response),
            (Ok(_), _) => {}
            (Err(panic), Some(id)) => outbox.send(Response::from_error(id, panicked(&*panic))),
            (Err(panic), None) => outbox.show(MessageType::ERROR, panicked(&*panic).message.into()),
        }
    });
    if task.as_mut().now_or_never().is_none() {
        tokio::spawn(task);
    }
}

fn read_all(
    mut input: impl BufRead + Send + 'static,
    spellings: Arc<Spellings>,
) -> tokio::sync::mpsc::Receiver<Incoming> {
    let (sender, receiver) = tokio::sync::mpsc::channel(READ_AHEAD);
    std::thread::spawn(move || {
        while let Ok(mut message) = frame::read(&mut input) {
            message.iter_mut().for_each(|message| spellings.escape(message));
            let malformed =
                |why: String| Incoming::Invalid(Id::Null, Error { message: why.into(), ..Error::parse_error() });
            if sender.blocking_send(message.map_or_else(malformed, classify)).is_err() {
                break;
            }
        }
    });
    receiver
}

/// The receiver hangs up once everything before a `None` is written.
fn write_all(mut output: impl Write + Send + 'static, spellings: Arc<Spellings>) -> (Outbox, mpsc::Receiver<()>) {
    let (sender, receiver) = mpsc::channel::<Option<Outgoing>>();
    let (writing, flushed) = mpsc::channel();
    std::thread::spawn(move || {
        let _writing = writing;
        while let Ok(Some(make)) = receiver.recv() {
            let mut message = make();
            spellings.restore(&mut message);
            if frame::write(&mut output, &message).is_err() {
                break;
            }
        }
    });
    (Outbox(sender), flushed)
}

#[cfg(test)]
mod tests {
    use std::io::{BufReader, Cursor};

    use serde_json::json;
    use tower_lsp_server::jsonrpc::Result;
    use tower_lsp_server::ls_types::*;

    use super::*;

    struct Faulty;

    impl LanguageServer for Faulty {
        async fn initialize(&self, _: InitializeParams) -> Result<InitializeResult> {
            Ok(InitializeResult::default())
        }

        async fn shutdown(&self) -> Result<()> {
            Ok(())
        }

        async fn execute_command(&self, _: ExecuteCommandParams) -> Result<Option<Value>> {
            panic!("the cause")
        }
    }

    #[tokio::test]
    async fn a_panic_costs_one_request() {
        let mut input = Vec::new();
        let requests = [
            ("initialize", json!({"capabilities": {}})),
            ("workspace/executeCommand", json!({"command": "any"})),
            ("shutdown", Value::Null),
        ];
        for (id, (method, params)) in requests.into_iter().enumerate() {
            frame::write(&mut input, &json!({"jsonrpc": "2.0", "id": id, "method": method, "params": params})).unwrap();
        }
        let (reader, writer) = std::io::pipe().unwrap();
        assert!(serve(Cursor::new(input), writer, |_| LspService::new(|_| Faulty)).await);

        let mut reader = BufReader::new(reader);
        let [_, failed, next] = [(); 3].map(|()| frame::read(&mut reader).unwrap().unwrap());
        assert!(failed["error"]["message"].as_str().unwrap().contains("the cause"), "{failed}");
        assert_eq!(next, json!({"jsonrpc": "2.0", "id": 2, "result": null}));
    }
}
