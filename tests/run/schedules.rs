//! Each strategy for GPUs, against the CPU.

mod axes;
mod bins;
mod merged_folds;
mod shared_loops;
