//! The figures of a large GPU that several strategies plan with. They are those of an H100, and wgpu tells none of
//! them.

pub(super) const MULTIPROCESSORS: u32 = 132;
/// The threads that run in step, and whose loads go to the cache together.
pub(super) const WARP: u32 = 32;
/// The threads that keep all multiprocessors and the memory busy.
pub(super) const ENOUGH_THREADS: u32 = 1 << 18;
/// What each of them should load at a time for that.
pub(super) const BYTES_IN_FLIGHT: u32 = 32;
