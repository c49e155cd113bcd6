//! The report of a run, with its diagnostics and its device.

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

/// What `cgis run --format json` prints, and the answer to `cgis.run`.
#[derive(Clone, Debug, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct Report {
    pub program: String,
    pub run: Option<String>,
    pub device: Option<Device>,
    pub limits: Option<Limits>,
    #[cfg_attr(test, ts(type = "Record<string, number>"))]
    pub sizes: Map<String, Value>,
    pub steps: u32,
    /// The names of the sizes and inputs that nobody gave.
    pub generated: Vec<String>,
    pub repeats: u32,
    /// Whether the times are those of kernels with loop guards.
    pub guarded: bool,
    pub time_ms: Times,
    pub kernels: Vec<KernelTime>,
    pub calls: Vec<CallTime>,
    pub printed: Vec<PrintedLine>,
    pub printed_count: u64,
    #[cfg_attr(test, ts(type = "Record<string, Value>"))]
    pub scalars: Map<String, Value>,
    pub expectations: Vec<Verdict>,
    /// Null unless the run was a counted one.
    pub lines: Option<Vec<LineCounts>>,
    pub diagnostics: Vec<Diagnostic>,
}

/// What can run programs.
#[derive(Clone, Debug, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct Device {
    pub backend: String,
    pub name: String,
    /// Whether it is a driver that imitates a GPU on the CPU.
    pub software: bool,
}

/// What `cgis devices --format json` prints, and the answer to `cgis.devices`.
#[derive(Clone, Debug, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct Devices {
    pub devices: Vec<ListedDevice>,
    pub diagnostics: Vec<Diagnostic>,
}

#[derive(Clone, Debug, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct ListedDevice {
    #[serde(flatten)]
    pub device: Device,
    /// Only `--measure` gives them. They are null if measuring has failed.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[cfg_attr(test, ts(optional))]
    pub limits: Option<Option<Limits>>,
}

/// The peak memory bandwidth and arithmetic throughput that were measured on a device.
#[derive(Clone, Debug, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct Limits {
    pub bytes_per_second: f64,
    pub operations_per_second: f64,
}

/// Where the time of a run went, in milliseconds.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct Times {
    /// Opening the device.
    pub init: f64,
    pub compile: f64,
    /// Reading, generating, moving and writing data.
    pub data: f64,
    /// From the first launch to the end of the last.
    pub exe: f64,
    pub overall: f64,
}

/// A line of a program, counted from 1.
#[derive(Clone, Debug, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct SourceLine {
    pub line: u32,
    /// Absent for the program's own file.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[cfg_attr(test, ts(optional))]
    pub file: Option<String>,
}

/// What one call of a kernel in the text cost.
#[derive(Clone, Debug, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct KernelTime {
    pub name: String,
    pub launches: u64,
    pub ms: f64,
    pub clock: &'static str,
    pub bytes: u64,
    pub operations: Option<u64>,
    /// The limit that it comes nearer to, and the share of that which it reaches.
    pub limit: Option<&'static str>,
    pub of_limit: Option<f64>,
    pub remarks: Vec<Remark>,
    /// Null unless a GPU ran it.
    pub schedule: Option<Schedule>,
    #[serde(flatten)]
    pub at: SourceLine,
}

/// Something that a reader of a kernel's time should know.
#[derive(Clone, Debug, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct Remark {
    pub code: &'static str,
    pub message: String,
}

/// How a GPU ran a kernel.
#[derive(Clone, Debug, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct Schedule {
    pub description: String,
    /// Its parameters, as hints would set them.
    #[cfg_attr(test, ts(type = "Record<string, number>"))]
    pub settings: Map<String, Value>,
    /// What is done about the loop of CONTROL around it.
    #[serde(rename = "loop")]
    pub control_loop: Option<String>,
    pub obstacles: Vec<Obstacle>,
}

/// Why a transformation that nearly applied did not, with the line that stopped it.
#[derive(Clone, Debug, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct Obstacle {
    pub reason: String,
    #[serde(flatten)]
    pub at: SourceLine,
}

/// What one call of a procedure of steps cost.
#[derive(Clone, Debug, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct CallTime {
    pub name: String,
    pub calls: u64,
    pub ms: f64,
    #[serde(flatten)]
    pub at: SourceLine,
}

/// What one `print` wrote at one position.
#[derive(Clone, Debug, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct PrintedLine {
    pub element: Option<Vec<u32>>,
    pub text: String,
    #[serde(flatten)]
    pub at: SourceLine,
}

/// Whether an `expect` line held.
#[derive(Clone, Debug, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct Verdict {
    pub name: String,
    pub line: u32,
    pub passed: bool,
}

/// What one line did in a counted run.
#[derive(Clone, Debug, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct LineCounts {
    pub file: String,
    pub line: u32,
    pub runs: u64,
    pub per_element: f64,
    pub branches: Vec<BranchCounts>,
    pub loops: Vec<LoopCounts>,
}

/// How many groups of neighbouring elements came to an `if`, and the share of them that took both sides.
#[derive(Clone, Debug, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct BranchCounts {
    pub groups: u64,
    pub divergent: f64,
}

/// The mean and the greatest number of a loop's iterations.
#[derive(Clone, Debug, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct LoopCounts {
    pub mean_rounds: f64,
    pub max_rounds: u32,
}

/// An error or a warning.
#[derive(Clone, Debug, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct Diagnostic {
    #[serde(flatten)]
    pub range: SourceRange,
    pub severity: &'static str,
    pub code: String,
    pub message: String,
    pub labels: Vec<Label>,
    pub help: Option<String>,
    /// That of `file`. Only `cgis.packing` gives it.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[cfg_attr(test, ts(optional))]
    pub uri: Option<String>,
}

/// A place that a diagnostic says something about.
#[derive(Clone, Debug, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct Label {
    #[serde(flatten)]
    pub range: SourceRange,
    pub message: String,
    /// That of `file`. Only `cgis.packing` gives it.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[cfg_attr(test, ts(optional))]
    pub uri: Option<String>,
}

/// A part of a file. Lines and columns count from 1.
#[derive(Clone, Debug, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct SourceRange {
    pub file: String,
    pub line: u32,
    pub column: u32,
    pub end_line: u32,
    pub end_column: u32,
}
