//! Each strategy for GPUs, against the CPU.

mod axes;
mod bins;
mod loop_tiles;
mod merged_folds;
mod shared_loops;
mod stencils;
mod tested_loops;
