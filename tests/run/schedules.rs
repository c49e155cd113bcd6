//! Each strategy for GPUs, against the CPU.

mod axes;
mod bins;
mod loop_tiles;
mod merged_folds;
mod shared_loops;
mod tested_loops;
mod stencils;
