//! Where a program's streams lie: in buffers, or in the textures of a GPU of 2007.

use serde::Serialize;
use serde_json::{Map, Value};

use crate::Diagnostic;

/// What `cgis pack --format json` prints, and the answer to `cgis.packing`.
#[derive(Clone, Debug, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(untagged)]
pub enum PackingAnswer {
    Textures(TexturePacking),
    Buffers(BufferPacking),
    Failed { diagnostics: Vec<Diagnostic> },
}

#[derive(Clone, Debug, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct TexturePacking {
    pub program: String,
    pub profile: &'static str,
    pub optimal: bool,
    pub violations: usize,
    pub omega: u32,
    pub badness: u64,
    pub max_outputs: u32,
    /// The streams that the host must reorder.
    pub reordered: Vec<String>,
    pub kernels: Vec<TextureKernel>,
    pub textures: Vec<Texture>,
    pub diagnostics: Vec<Diagnostic>,
}

#[derive(Clone, Debug, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct BufferPacking {
    pub program: String,
    pub profile: &'static str,
    #[cfg_attr(test, ts(type = "Record<string, number>"))]
    pub sizes: Map<String, Value>,
    /// Those of the sizes that nobody gave.
    pub generated: Vec<String>,
    pub kernels: Vec<BufferKernel>,
    pub buffers: Vec<Buffer>,
    pub diagnostics: Vec<Diagnostic>,
}

#[derive(Clone, Debug, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct Texture {
    pub size: String,
    pub group: Option<u32>,
    pub leaves: Vec<TextureLeaf>,
}

#[derive(Clone, Debug, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct Buffer {
    pub size: String,
    pub group: Option<u32>,
    #[serde(flatten)]
    pub extent: Extent,
    pub leaves: Vec<BufferLeaf>,
}

/// What a buffer has that a texture has not.
#[derive(Clone, Debug, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct Extent {
    pub name: String,
    pub elements: u64,
    /// How often it has that many entries: once for each element of an array, or row of a matrix.
    pub planes: u32,
    pub format: Option<&'static str>,
    pub stride: u32,
    pub bytes: u64,
}

/// The start of a declaration or a call. Lines and columns count from 1.
#[derive(Clone, Debug, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct Site {
    pub file: String,
    pub line: u32,
    pub column: u32,
    /// That of `file`. Only the language server gives it.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[cfg_attr(test, ts(optional))]
    pub uri: Option<String>,
}

/// A stream, or a field of a struct stream, with its declaration.
#[derive(Clone, Debug, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct Leaf {
    pub name: String,
    #[serde(rename = "type")]
    pub ty: String,
    #[serde(flatten)]
    pub site: Site,
}

#[derive(Clone, Debug, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct TextureLeaf {
    #[serde(flatten)]
    pub leaf: Leaf,
    pub channels: String,
}

#[derive(Clone, Debug, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct BufferLeaf {
    #[serde(flatten)]
    pub leaf: Leaf,
    /// Those of its components, in bytes.
    pub offsets: Vec<u32>,
}

/// A call of a kernel, with the indices of the textures or buffers that it uses.
#[derive(Clone, Debug, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct PackedKernel {
    pub name: String,
    #[serde(flatten)]
    pub site: Site,
    pub inputs: Vec<usize>,
    pub outputs: Vec<usize>,
}

#[derive(Clone, Debug, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct TextureKernel {
    #[serde(flatten)]
    pub kernel: PackedKernel,
    /// The textures that it writes in part, and that need a compensation copy.
    pub compensated: Vec<usize>,
    pub badness: u32,
    /// Whether it writes more textures than the GPU can at once.
    pub violates: bool,
}

#[derive(Clone, Debug, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct BufferKernel {
    #[serde(flatten)]
    pub kernel: PackedKernel,
    /// The buffers that each launch copies first.
    pub copied: Vec<usize>,
    pub needed_bytes: u64,
    pub moved_bytes: u64,
}
