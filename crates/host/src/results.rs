//! What an instance hands back besides its data.

use std::time::Duration;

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

/// What one kernel has cost: a call in CONTROL, or neighbouring calls that were fused.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct KernelTime {
    /// The procedure's name. Those of fused calls are joined by `+`.
    pub name: String,
    /// The line of its first call, from 1.
    pub line: u32,
    /// How often it ran.
    pub launches: u64,
    /// The total over all launches.
    pub time: Duration,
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
