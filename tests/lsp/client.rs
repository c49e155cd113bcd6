//! An editor for tests: it starts a server in an empty folder, keeps its documents, and records all that it is sent.

use std::collections::HashMap;
use std::io::{BufRead, BufReader, Read, Write};
use std::path::PathBuf;
use std::process::{Child, ChildStdout, Command, Stdio};
use std::sync::mpsc::{self, Receiver};

use serde_json::{Value, json};
use tempfile::TempDir;

use crate::waiting::{PATIENCE, eventually};

/// An editor with its server. Documents go by their path in the folder, or by a whole URI.
pub(crate) struct Client {
    pub(crate) server: Child,
    /// What the server advertised.
    pub(crate) capabilities: Value,
    /// The answer to `workspace/configuration`.
    pub(crate) configuration: Value,
    /// All messages so far.
    pub(crate) log: Vec<Value>,
    folder: TempDir,
    messages: Receiver<Value>,
    /// Each open document's version and text, by URI.
    documents: HashMap<String, (i64, String)>,
    last_id: i64,
}

impl Client {
    /// An initialised server, with an editor that can do everything but watch files.
    pub(crate) fn new() -> Self {
        Self::with_settings(json!({"backend": "wgpu"}))
    }

    /// The same, with these initial settings.
    pub(crate) fn with_settings(settings: Value) -> Self {
        let refreshes = json!({"refreshSupport": true});
        let kinds = json!({"codeActionKind": {"valueSet": []}});
        let capabilities = json!({
            "workspace": {"configuration": true, "codeLens": refreshes, "inlayHint": refreshes},
            "window": {"workDoneProgress": true},
            "textDocument": {"hover": {"contentFormat": ["markdown"]}, "codeAction": {"codeActionLiteralSupport": kinds, "isPreferredSupport": true}},
        });
        Self::spawn().initialize(capabilities, settings)
    }

    /// A server that has been told nothing yet.
    pub(crate) fn spawn() -> Self {
        Self::spawn_with(&[])
    }

    /// The same, with these variables in its environment.
    pub(crate) fn spawn_with(environment: &[(&str, &str)]) -> Self {
        // The server gives the real paths of some files, and on macOS a link leads to the temporary folder.
        let folder = tempfile::tempdir_in(dunce::canonicalize(std::env::temp_dir()).unwrap()).unwrap();
        let mut command = Command::new(env!("CARGO_BIN_EXE_cgis"));
        command.env("XDG_CACHE_HOME", folder.path().join(".cache")).envs(environment.iter().copied());
        let mut server = command.arg("lsp").stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let (mut output, (sender, messages)) = (BufReader::new(server.stdout.take().unwrap()), mpsc::channel());
        std::thread::spawn(move || while read(&mut output).is_some_and(|message| sender.send(message).is_ok()) {});
        let (capabilities, configuration) = (Value::Null, Value::Null);
        let (log, documents) = Default::default();
        Self { server, capabilities, configuration, log, folder, messages, documents, last_id: 0 }
    }

    /// Goes through the handshake. Where `capabilities` is silent, the editor takes all optional fields and kinds.
    pub(crate) fn initialize(self, mut capabilities: Value, settings: Value) -> Self {
        fill_in(&mut capabilities, &fields_and_kinds());
        self.initialize_exactly(capabilities, settings)
    }

    /// Goes through the handshake, and declares nothing more.
    pub(crate) fn initialize_exactly(mut self, capabilities: Value, settings: Value) -> Self {
        let params = json!({"capabilities": capabilities, "initializationOptions": settings, "rootUri": self.uri("")});
        self.capabilities = self.request("initialize", params)["capabilities"].take();
        self.notify("initialized", json!({}));
        self
    }

    /// Sends bytes as they are.
    pub(crate) fn send_bytes(&mut self, bytes: &[u8]) {
        self.server.stdin.as_mut().unwrap().write_all(bytes).unwrap();
    }

    /// Sends any text as one message.
    pub(crate) fn send(&mut self, body: impl ToString) {
        let body = body.to_string();
        self.send_bytes(format!("Content-Length: {}\r\n\r\n{body}", body.len()).as_bytes());
    }

    /// Sends a notification.
    pub(crate) fn notify(&mut self, method: &str, params: Value) {
        self.send(json!({"jsonrpc": "2.0", "method": method, "params": params}));
    }

    /// Sends a request, and returns its id.
    pub(crate) fn ask(&mut self, method: &str, params: Value) -> i64 {
        self.last_id += 1;
        self.send(json!({"jsonrpc": "2.0", "id": self.last_id, "method": method, "params": params}));
        self.last_id
    }

    /// The whole response to a request.
    pub(crate) fn response(&mut self, id: i64) -> Value {
        self.wait_for(0, |message| message["id"] == id && message.get("method").is_none())
    }

    /// The result of a request, which must succeed.
    pub(crate) fn request(&mut self, method: &str, params: Value) -> Value {
        let id = self.ask(method, params);
        let response = self.response(id);
        response.get("result").unwrap_or_else(|| panic!("{method} failed: {response}")).clone()
    }

    /// The first message that fits, from entry `from` of the log on.
    pub(crate) fn wait_for(&mut self, from: usize, fits: impl Fn(&Value) -> bool) -> Value {
        self.wait_until(|log| log[from..].iter().find(|message| fits(message)).cloned())
    }

    /// The parameters of the first request or notification of that method, from entry `from` of the log on.
    pub(crate) fn wait_for_method(&mut self, from: usize, method: &str) -> Value {
        self.wait_for(from, |message| message["method"] == method)["params"].take()
    }

    /// Takes messages, and answers the server's requests, until `find` finds something in the log.
    pub(crate) fn wait_until<T>(&mut self, find: impl Fn(&[Value]) -> Option<T>) -> T {
        loop {
            if let Some(found) = find(&self.log) {
                return found;
            }
            let message = self.messages.recv_timeout(PATIENCE).unwrap_or_else(|error| {
                let last = &self.log[self.log.len().saturating_sub(6)..];
                panic!("{error}; the last messages were {}", json!(last))
            });
            if let (Some(id), Some(method)) = (message.get("id"), message.get("method")) {
                let result =
                    if method == "workspace/configuration" { json!([self.configuration]) } else { Value::Null };
                self.send(json!({"jsonrpc": "2.0", "id": id, "result": result}));
            }
            self.log.push(message);
        }
    }

    /// A path in the folder.
    pub(crate) fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    /// A document's URI.
    pub(crate) fn uri(&self, name: &str) -> String {
        if name.contains(':') {
            return name.into();
        }
        let path = self.path(name).to_str().unwrap().replace('\\', "/");
        // The server leaves the colon after a drive's letter as it is.
        let plain = |byte: u8| byte.is_ascii_alphanumeric() || b"/.-_~:".contains(&byte);
        let spell = |byte| if plain(byte) { char::from(byte).into() } else { format!("%{byte:02X}") };
        format!("file:///{}", path.trim_start_matches('/').bytes().map(spell).collect::<String>())
    }

    /// Writes a file to the disk, without telling the server.
    pub(crate) fn write(&self, name: &str, text: &str) {
        std::fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        std::fs::write(self.path(name), text).unwrap();
    }

    /// Opens a document with this text.
    pub(crate) fn open(&mut self, name: &str, text: &str) {
        let document = json!({"uri": self.uri(name), "languageId": "cgis", "version": 1, "text": text});
        self.documents.insert(self.uri(name), (1, text.into()));
        self.notify("textDocument/didOpen", json!({"textDocument": document}));
    }

    /// Closes a document without saving it.
    pub(crate) fn close(&mut self, name: &str) {
        self.documents.remove(&self.uri(name));
        self.notify("textDocument/didClose", self.about(name));
    }

    /// Edits the first `from` in a document.
    pub(crate) fn replace(&mut self, name: &str, from: &str, to: &str) {
        let change = json!({"range": self.range(name, from), "text": to});
        let text = self.documents[&self.uri(name)].1.replacen(from, to, 1);
        self.change(name, json!([change]), text);
    }

    /// Sends changes, which lead to `text`.
    pub(crate) fn change(&mut self, name: &str, changes: Value, text: String) {
        let uri = self.uri(name);
        let version = self.documents[&uri].0 + 1;
        self.documents.insert(uri.clone(), (version, text));
        let params = json!({"textDocument": {"uri": uri, "version": version}, "contentChanges": changes});
        self.notify("textDocument/didChange", params);
    }

    /// Where `needle` first stands in an open document, in the agreed encoding.
    pub(crate) fn range(&self, name: &str, needle: &str) -> Value {
        let text = &self.documents[&self.uri(name)].1;
        let start = text.find(needle).unwrap_or_else(|| panic!("{name} has no `{needle}`"));
        json!({"start": self.position(text, start), "end": self.position(text, start + needle.len())})
    }

    /// The position of an offset in `text`, in the agreed encoding.
    pub(crate) fn position(&self, text: &str, offset: usize) -> Value {
        let before = text[..offset].replace("\r\n", "\n").replace('\r', "\n");
        let line = before.rsplit('\n').next().unwrap();
        let utf8 = self.capabilities["positionEncoding"] == "utf-8";
        let character = if utf8 { line.len() } else { line.encode_utf16().count() };
        json!({"line": before.matches('\n').count(), "character": character})
    }

    /// The parameters of a request about a document.
    pub(crate) fn about(&self, name: &str) -> Value {
        json!({"textDocument": {"uri": self.uri(name)}})
    }

    /// The parameters of a request about the start of `needle`.
    pub(crate) fn at(&self, name: &str, needle: &str) -> Value {
        json!({"textDocument": {"uri": self.uri(name)}, "position": self.range(name, needle)["start"]})
    }

    /// Waits until a file's errors, in its current version, have exactly these codes, and returns them.
    pub(crate) fn errors(&mut self, name: &str, codes: &[&str]) -> Vec<Value> {
        let uri = self.uri(name);
        let version = json!(self.documents.get(&uri).map(|(version, _)| version));
        self.wait_until(|log| {
            let last = published(log, &uri).last().filter(|params| params["version"] == version)?;
            let errors = last["diagnostics"].as_array()?.iter().filter(|diagnostic| diagnostic["severity"] == 1);
            errors.clone().map(|error| &error["code"]).eq(codes).then(|| errors.cloned().collect())
        })
    }

    /// The text of the hover at the start of `needle`.
    pub(crate) fn hover(&mut self, name: &str, needle: &str) -> String {
        self.request("textDocument/hover", self.at(name, needle))["contents"]["value"].as_str().unwrap().into()
    }

    /// A document's lenses.
    pub(crate) fn lenses(&mut self, name: &str) -> Vec<Value> {
        self.request("textDocument/codeLens", self.about(name)).as_array().unwrap().clone()
    }

    /// The inlay hints that give a document's times, which are those of no kind.
    pub(crate) fn times(&mut self, name: &str) -> Vec<Value> {
        let mut params = self.about(name);
        params["range"] = json!({"start": {"line": 0, "character": 0}, "end": {"line": 1 << 30, "character": 0}});
        let hints = self.request("textDocument/inlayHint", params);
        hints.as_array().unwrap().iter().filter(|hint| hint["kind"].is_null()).cloned().collect()
    }

    /// Starts a run, and returns the request's id.
    pub(crate) fn start(&mut self, name: &str, run: Option<&str>) -> i64 {
        let argument = json!({"uri": self.uri(name), "run": run});
        self.ask("workspace/executeCommand", json!({"command": "cgis.run", "arguments": [argument]}))
    }

    /// The report of a run.
    pub(crate) fn run(&mut self, name: &str, run: Option<&str>) -> Value {
        let id = self.start(name, run);
        self.response(id)["result"].take()
    }

    /// Waits for the server to end, and returns its exit code.
    pub(crate) fn exit_code(&mut self) -> Option<i32> {
        eventually(|| self.server.try_wait().unwrap()).code()
    }
}

impl Drop for Client {
    fn drop(&mut self) {
        let _ = self.server.kill();
        let _ = self.server.wait();
    }
}

/// The capabilities that only let the server say more.
pub(crate) fn fields_and_kinds() -> Value {
    let symbols = json!({"symbolKind": {"valueSet": (1..=26).collect::<Vec<_>>()}});
    let types = "comment keyword number string operator macro namespace type struct typeParameter function property \
                 variable parameter class enumMember";
    let tokens = json!({
        "requests": {"full": true},
        "formats": ["relative"],
        "tokenTypes": types.split(' ').collect::<Vec<_>>(),
        "tokenModifiers": ["declaration", "readonly", "static", "modification", "defaultLibrary"],
    });
    json!({
        "general": {"positionEncodings": ["utf-16"]},
        "workspace": {"symbol": symbols, "workspaceFolders": true},
        "textDocument": {
            "publishDiagnostics": {"versionSupport": true, "relatedInformation": true, "tagSupport": {"valueSet": [1]}},
            "completion": {"completionItem": {"labelDetailsSupport": true}},
            "hover": {"contentFormat": ["plaintext"]},
            "signatureHelp": {"contextSupport": true},
            "rename": {"prepareSupport": true},
            "documentSymbol": symbols,
            "semanticTokens": tokens,
        },
    })
}

/// Adds the fields that `given` lacks, at every depth.
fn fill_in(given: &mut Value, defaults: &Value) {
    match (given, defaults) {
        (given @ Value::Null, _) => *given = defaults.clone(),
        (Value::Object(given), Value::Object(defaults)) => {
            for (key, default) in defaults {
                fill_in(given.entry(key).or_insert(Value::Null), default);
            }
        }
        _ => {}
    }
}

/// The parameters of each `publishDiagnostics` for `uri`.
pub(crate) fn published<'a>(log: &'a [Value], uri: &str) -> impl Iterator<Item = &'a Value> {
    let all = log.iter().filter(|message| message["method"] == "textDocument/publishDiagnostics");
    all.map(|message| &message["params"]).filter(move |params| params["uri"] == uri)
}

fn read(output: &mut BufReader<ChildStdout>) -> Option<Value> {
    let mut header = String::new();
    while !header.ends_with("\r\n\r\n") {
        output.read_line(&mut header).ok().filter(|&length| length > 0)?;
    }
    let mut body = vec![0; header.strip_prefix("Content-Length: ").unwrap().trim().parse().unwrap()];
    output.read_exact(&mut body).ok()?;
    Some(serde_json::from_slice(&body).unwrap())
}
