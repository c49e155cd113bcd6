//! What an instance hands back besides its data.

use std::fmt;
use std::path::PathBuf;
use std::time::Duration;

use cgis_driver::printing;

/// What `show` displayed. A 1-D stream is one row, and the planes of a 3-D one stand below each other.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Picture {
    /// The pixels in a row.
    pub width: usize,
    /// The number of rows.
    pub height: usize,
    /// Red, green and blue, row by row from the top.
    pub pixels: Vec<[u8; 3]>,
}

/// What one kernel has cost: a call in the text, or neighbouring calls that were fused. A call in a procedure of steps
/// has the sum over all calls of that procedure.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct KernelTime {
    /// The procedure's name. Those of fused calls are joined by `+`.
    pub name: String,
    /// The imported file that the call stands in, unless that is the program's own.
    pub file: Option<PathBuf>,
    /// The line of its first call, from 1.
    pub line: u32,
    /// How often it ran.
    pub launches: u64,
    /// The total over all launches.
    pub time: Duration,
}

/// What one `print` wrote at one position. `Display` gives the text after its place, as in `line 9 [3, 0]: rho 1.5`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct PrintedLine(pub(crate) printing::PrintedLine);

impl PrintedLine {
    /// The strings and values, with a space between them.
    pub fn text(&self) -> &str {
        &self.0.text
    }

    /// The position, x first. A `print` outside a kernel has none.
    pub fn element(&self) -> Option<&[u32]> {
        self.0.element.as_deref()
    }
}

impl fmt::Display for PrintedLine {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

/// Where a stream lies on a wgpu device: element `i` starts at byte `offset + i * stride`.
///
/// In a stream of arrays or matrices, that is only its first vector. The others, in order, each have a plane of their
/// own: vector `k` of element `i` starts `k * plane_stride` bytes further on.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct StreamBuffer {
    /// It can be used as `STORAGE`, `VERTEX`, `COPY_SRC` and `COPY_DST`.
    pub buffer: wgpu::Buffer,
    /// The bytes before the first element.
    pub offset: u64,
    /// The bytes from one element to the next. Nothing is padded, so a `float3` by itself has 12, or 3 as `unorm8`.
    pub stride: u64,
    /// The number of vectors in an element.
    pub planes: u32,
    /// The bytes from one plane to the next.
    pub plane_stride: u64,
}
