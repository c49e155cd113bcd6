//! The arguments and answers of the commands for programs, plays, traces and captures, and all notifications.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::Diagnostic;

/// Values for input scalars, as CGiS expressions by name.
pub type Assignments = BTreeMap<String, String>;

/// A place in a document, as LSP has it.
#[derive(Clone, Debug, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct Location {
    pub uri: String,
    pub range: Range,
}

#[derive(Clone, Debug, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct Range {
    pub start: Position,
    pub end: Position,
}

/// Lines and characters count from 0.
#[derive(Clone, Debug, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct Position {
    pub line: u32,
    pub character: u32,
}

/// The answer to `cgis.program`.
#[derive(Clone, Debug, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct Program {
    pub uri: String,
    /// Its own, and all that it imports.
    pub files: Vec<String>,
    pub runs: Vec<Option<String>>,
    pub last_run: Option<String>,
    /// The input scalars. Null while the program has errors.
    pub inputs: Option<Vec<String>>,
}

/// The part of a command's argument that says which run is meant, and with which inputs.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS), ts(optional_fields))]
pub struct RunChoice {
    pub run: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub set: Option<Assignments>,
}

/// The answer to `cgis.wgsl`.
#[derive(Clone, Debug, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct Shader {
    pub name: String,
    pub location: Option<Location>,
    pub wgsl: String,
}

/// The state of a play, which is the answer to `cgis.play` and `cgis.steer`.
#[derive(Clone, Debug, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct Play {
    pub uri: String,
    pub run: Option<String>,
    /// False once it has ended.
    pub playing: bool,
    pub paused: bool,
    pub speed: f64,
    pub step: u64,
    pub set: Assignments,
    /// The inputs that `//@ each` lines set.
    pub driven: Vec<String>,
    pub takes_pointer: bool,
    pub recording: Option<String>,
    /// Whether the text has errors, so that an earlier program plays.
    pub outdated: bool,
    pub diagnostics: Vec<Diagnostic>,
}

/// The argument of `cgis.steer`, without the document.
#[derive(Clone, Debug, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS), ts(optional_fields))]
pub struct Steer {
    pub paused: Option<bool>,
    pub speed: Option<f64>,
    pub set: Option<Assignments>,
    /// `u` and `v`, from the picture's top left corner.
    pub pointer: Option<[f32; 2]>,
    pub pressed: Option<bool>,
    pub action: Option<SteerAction>,
    /// The absolute path of a GIF to record.
    pub record: Option<PathBuf>,
}

#[derive(Clone, Copy, Debug, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "snake_case")]
pub enum SteerAction {
    Step,
    Restart,
    FinishRecording,
}

/// The answer to `cgis.frame`.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct Frame {
    pub id: u64,
    pub step: u64,
    pub width: u32,
    pub height: u32,
    pub mime: Option<String>,
    /// The file in base64. Null if the program has nothing to show.
    pub image: Option<String>,
}

/// The answer to `cgis.trace`.
#[derive(Clone, Debug, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct Trace {
    pub uri: String,
    /// Null once the trace has ended.
    pub element: Option<Vec<u32>>,
    pub step: Option<u64>,
    /// The branches that were not taken.
    pub skipped: Vec<Location>,
    /// Why there are no values, or not all.
    pub message: Option<String>,
}

/// The answer to `cgis.capture`.
#[derive(Clone, Debug, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct Captured {
    pub uri: String,
    /// The first of `streams`.
    pub stream: String,
    pub streams: Vec<String>,
    pub remark: Option<String>,
}

/// A run has ended, or a play has left new results.
#[derive(Clone, Debug, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct Ran {
    pub uri: String,
    /// Whether it has left results. Otherwise `diagnostics` says why not.
    pub ok: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    #[cfg_attr(test, ts(optional))]
    pub playing: Option<bool>,
    #[serde(skip_serializing_if = "Option::is_none")]
    #[cfg_attr(test, ts(optional))]
    pub diagnostics: Option<Vec<Diagnostic>>,
}

/// A program has got its first run that is under way or waiting, or has none left.
#[derive(Clone, Debug, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct Running {
    pub uri: String,
    pub running: bool,
}

/// The server's own notifications. The method of each is `$/cgis/` and its name.
#[derive(Clone, Debug, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(tag = "name", content = "params", rename_all = "lowercase")]
pub enum Notification {
    Ran(Ran),
    Running(Running),
    Play(Play),
    Traced(Trace),
    Captured(Captured),
}
