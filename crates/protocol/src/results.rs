//! The data of a program's last run: a summary, and downsampled windows of its streams.

use serde::{Deserialize, Serialize};

use crate::{Assignments, Location, Report};

/// The answer to `cgis.results`.
#[derive(Clone, Debug, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct Results {
    pub id: u64,
    pub uri: Option<String>,
    pub report: Report,
    pub set: Assignments,
    /// Whether they are from a play that goes on.
    pub playing: bool,
    /// Whether they are from a play, which may have ended.
    pub played: bool,
    pub stale: bool,
    pub upload_ms: f64,
    pub readback_ms: f64,
    /// In the order of the report's.
    pub kernels: Vec<KernelResult>,
    pub calls: Vec<CallResult>,
    pub inputs: Vec<Scalar>,
    pub outputs: Vec<Scalar>,
    pub streams: Vec<Stream>,
    pub picture: Option<Stream>,
}

/// Where the call of a kernel is now, and how its time compares with the run before.
#[derive(Clone, Debug, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct KernelResult {
    pub location: Option<Location>,
    pub previous_ms: Option<f64>,
    /// By what part its time has grown, if that is more than noise.
    pub change: Option<f64>,
    /// How near it comes to the nearer limit, in words.
    pub reach: Option<String>,
}

/// Where a call of a procedure of steps is now.
#[derive(Clone, Debug, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct CallResult {
    pub location: Option<Location>,
}

/// A number. One that is not finite is a string, and so is an integer that JavaScript would round.
#[derive(Clone, Debug, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[cfg_attr(test, ts(type = r#"number | "NaN" | "inf" | "-inf" | `${bigint}`"#))]
pub struct Datum(pub serde_json::Value);

/// A value of any type. A vector, a matrix or an array is a list, and a struct in an array is an object.
#[derive(Clone, Debug, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[cfg_attr(test, ts(type = "Datum | boolean | Value[] | { [field: string]: Value }"))]
pub struct Value(pub serde_json::Value);

#[derive(Clone, Debug, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct Scalar {
    pub name: String,
    #[serde(rename = "type")]
    pub ty: String,
    pub value: Value,
}

/// An output stream, a capture or the picture, without its elements.
#[derive(Clone, Debug, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct Stream {
    pub name: String,
    #[serde(rename = "type")]
    pub ty: String,
    pub format: Option<&'static str>,
    pub components: u8,
    pub shape: Vec<u32>,
    pub min: Option<Datum>,
    pub max: Option<Datum>,
    /// The least and the greatest finite value of each component.
    pub ranges: Vec<Option<[Datum; 2]>>,
    pub captured: bool,
    /// Whether the server has its elements.
    pub kept: bool,
    /// For the picture, the step of each frame.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[cfg_attr(test, ts(optional))]
    pub frames: Option<Vec<u32>>,
    /// For a capture, its step.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[cfg_attr(test, ts(optional))]
    pub step: Option<u64>,
    /// For a capture, whether the program has changed since.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[cfg_attr(test, ts(optional))]
    pub stale: Option<bool>,
}

/// Which image of a run is meant.
#[derive(Clone, Debug, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS), ts(optional_fields))]
pub struct Slice {
    /// Without one, the picture is meant.
    pub stream: Option<String>,
    pub frame: Option<usize>,
    pub plane: Option<u32>,
    pub component: Option<usize>,
}

/// The argument of `cgis.window`, without the document.
#[derive(Clone, Debug, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS), ts(optional_fields))]
pub struct WindowRequest {
    #[serde(flatten)]
    pub slice: Slice,
    pub x: Option<u32>,
    pub y: Option<u32>,
    pub width: Option<u32>,
    pub height: Option<u32>,
    pub max_width: Option<u32>,
    pub max_height: Option<u32>,
    pub format: Option<WindowFormat>,
}

/// What a window's buckets are given as.
#[derive(Clone, Copy, Debug, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "lowercase")]
pub enum WindowFormat {
    Values,
    Ranges,
    Histogram,
    Png,
}

/// The answer to `cgis.window`.
#[derive(Clone, Debug, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct Window {
    /// That of the program's results, or 0 if it has none.
    pub id: u64,
    #[serde(flatten)]
    pub area: Area,
    pub columns: u32,
    pub rows: u32,
    #[serde(flatten)]
    pub data: WindowData,
}

/// A rectangle of elements.
#[derive(Clone, Debug, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct Area {
    pub x: u32,
    pub y: u32,
    pub width: u32,
    pub height: u32,
}

/// For each component, a number for each bucket, row by row. There is none where a capture has no value.
pub type Buckets = Vec<Vec<Option<Datum>>>;

/// What each format adds to a window.
#[derive(Clone, Debug, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(untagged)]
pub enum WindowData {
    Values { values: Buckets },
    Ranges { min: Buckets, max: Buckets },
    Histogram { histogram: Histogram },
    Png { png: String },
}

/// How one component's values are spread over even bins.
#[derive(Clone, Debug, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct Histogram {
    pub min: Option<Datum>,
    pub max: Option<Datum>,
    pub counts: Vec<usize>,
    pub nan: usize,
    pub infinite: usize,
    /// In a capture, the positions that never computed the value.
    pub unreached: usize,
}
