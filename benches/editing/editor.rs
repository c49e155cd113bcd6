//! An editor with one document, which does no more than an editor must.

use std::io::{BufRead, BufReader, Read, Write};
use std::path::Path;
use std::process::{Child, ChildStdout, Command, Stdio};

use serde_json::{Value, json};

use crate::support::Result;

const UNTITLED: &str = "untitled:stages.cgis";

/// A line and a column.
pub(crate) type Place = (usize, usize);

/// An editor with its server.
pub(crate) struct Editor {
    server: Child,
    output: BufReader<ChildStdout>,
    uri: String,
    version: u64,
    last_id: u64,
}

impl Editor {
    /// Starts a server, and goes through the handshake.
    pub(crate) fn start() -> Result<Self> {
        Self::start_with(Value::Null)
    }

    /// The same, with these settings.
    pub(crate) fn start_with(settings: Value) -> Result<Self> {
        Self::initialize(UNTITLED.into(), json!({"initializationOptions": settings}))
    }

    /// The same for the file at `path`, whose folder is the workspace. The path must need no escapes in a URI.
    pub(crate) fn start_beside(path: &Path) -> Result<Self> {
        let uri = |path: &Path| format!("file://{}", path.display());
        Self::initialize(uri(path), json!({"rootUri": path.parent().map(uri)}))
    }

    fn initialize(uri: String, mut params: Value) -> Result<Self> {
        let mut command = Command::new(env!("CARGO_BIN_EXE_cgis"));
        let mut server = command.arg("lsp").stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()?;
        let output = BufReader::new(server.stdout.take().ok_or("the server has no output")?);
        let mut editor = Self { server, output, uri, version: 0, last_id: 0 };
        let completion = json!({"completionItem": {"snippetSupport": true}});
        let actions = json!({"codeActionLiteralSupport": {"codeActionKind": {"valueSet": []}}});
        let diagnostics = json!({"versionSupport": true});
        let documents = json!({"completion": completion, "codeAction": actions, "publishDiagnostics": diagnostics});
        params["capabilities"] = json!({"textDocument": documents});
        editor.request("initialize", params)?;
        editor.send(json!({"method": "initialized", "params": {}}))?;
        Ok(editor)
    }

    /// Opens the document.
    pub(crate) fn open(&mut self, text: &str) -> Result<()> {
        let document = json!({"uri": self.uri, "languageId": "cgis", "version": self.version, "text": text});
        self.send(json!({"method": "textDocument/didOpen", "params": {"textDocument": document}}))
    }

    /// Replaces the text between two places.
    pub(crate) fn edit(&mut self, start: Place, end: Place, text: &str) -> Result<()> {
        self.version += 1;
        let change = json!({"range": {"start": position(start), "end": position(end)}, "text": text});
        let params = json!({"textDocument": {"uri": self.uri, "version": self.version}, "contentChanges": [change]});
        self.send(json!({"method": "textDocument/didChange", "params": params}))
    }

    /// Waits for the diagnostics of the text as it is now.
    pub(crate) fn diagnostics(&mut self) -> Result<Value> {
        let version = self.version;
        Ok(self.wait_for(|message| message["params"]["version"] == version)?["params"]["diagnostics"].take())
    }

    /// The result of a request about a place.
    pub(crate) fn ask_at(&mut self, method: &str, place: Place) -> Result<Value> {
        self.request(method, json!({"textDocument": {"uri": self.uri}, "position": position(place)}))
    }

    /// The code actions of one kind for the text between two places.
    pub(crate) fn actions(&mut self, start: Place, end: Place, kind: &str) -> Result<Value> {
        let range = json!({"start": position(start), "end": position(end)});
        let context = json!({"diagnostics": [], "only": [kind]});
        self.request(
            "textDocument/codeAction",
            json!({"textDocument": {"uri": self.uri}, "range": range, "context": context}),
        )
    }

    /// The milliseconds that the server's present threads have spent on a processor.
    pub(crate) fn cpu_ms(&self) -> Result<f64> {
        let threads = std::fs::read_dir(format!("/proc/{}/task", self.server.id()))?;
        let figures = threads.flatten().flat_map(|thread| std::fs::read_to_string(thread.path().join("schedstat")));
        Ok(figures.filter_map(|line| line.split(' ').next()?.parse::<f64>().ok()).sum::<f64>() / 1e6)
    }

    /// The server's resident memory.
    pub(crate) fn resident_mib(&self) -> Result<f64> {
        resident_mib(&self.server.id().to_string())
    }

    /// That of the processes that it has started.
    pub(crate) fn children_mib(&self) -> Result<f64> {
        let threads = std::fs::read_dir(format!("/proc/{}/task", self.server.id()))?;
        let children: String =
            threads.flatten().flat_map(|it| std::fs::read_to_string(it.path().join("children"))).collect();
        children.split_whitespace().map(resident_mib).sum()
    }

    /// The result of a command about the document.
    pub(crate) fn execute(&mut self, command: &str, mut argument: Value) -> Result<Value> {
        argument["uri"] = self.uri.clone().into();
        self.request("workspace/executeCommand", json!({"command": command, "arguments": [argument]}))
    }

    fn request(&mut self, method: &str, params: Value) -> Result<Value> {
        self.last_id += 1;
        let id = self.last_id;
        self.send(json!({"id": id, "method": method, "params": params}))?;
        let mut response = self.wait_for(|message| message["id"] == id && message.get("method").is_none())?;
        if response["result"].is_null() {
            return Err(format!("{method} gave no result: {response}").into());
        }
        Ok(response["result"].take())
    }

    fn send(&mut self, mut message: Value) -> Result<()> {
        message["jsonrpc"] = "2.0".into();
        let (body, input) = (message.to_string(), self.server.stdin.as_mut().ok_or("the server has no input")?);
        Ok(input.write_all(format!("Content-Length: {}\r\n\r\n{body}", body.len()).as_bytes())?)
    }

    fn wait_for(&mut self, fits: impl Fn(&Value) -> bool) -> Result<Value> {
        loop {
            let mut header = String::new();
            self.output.read_line(&mut header)?;
            self.output.read_line(&mut header)?;
            let length = header.strip_prefix("Content-Length:").ok_or("the server has ended")?;
            let mut body = vec![0; length.trim().parse()?];
            self.output.read_exact(&mut body)?;
            let message: Value = serde_json::from_slice(&body)?;
            if message["method"] == "window/showMessage" {
                return Err(format!("the server says {}", message["params"]["message"]).into());
            } else if fits(&message) {
                return Ok(message);
            }
        }
    }
}

impl Drop for Editor {
    fn drop(&mut self) {
        // Waiting closes the server's input, which ends it.
        let _ = self.server.wait();
    }
}

fn resident_mib(process: &str) -> Result<f64> {
    let status = std::fs::read_to_string(format!("/proc/{process}/status"))?;
    let kib = status.lines().find_map(|line| line.strip_prefix("VmRSS:")?.strip_suffix("kB"));
    Ok(kib.ok_or("the process has ended")?.trim().parse::<f64>()? / 1024.0)
}

fn position((line, character): Place) -> Value {
    json!({"line": line, "character": character})
}
