//! Stencils.

use super::{Cooperative, Request};
use crate::Kernel;

pub(super) fn propose(_request: &mut Request, _kernel: &Kernel) -> Option<Cooperative> {
    None
}

/// Whether `propose_sequence` would give a schedule, and that would be faster than the parts by themselves. It is asked
/// of each run of launches, the longest first, so it builds no code.
pub(super) fn suits(_request: &mut Request, _sequence: &crate::Sequence) -> bool {
    false
}

pub(super) fn propose_sequence(_request: &mut Request, _sequence: &crate::Sequence) -> Option<Cooperative> {
    None
}

/// How many repetitions of `round` are best made one sequence, or 1 for none. `round.unstored` are the leaves that each
/// round overwrites before it reads them.
pub(super) fn sweeps(_request: &mut Request, _round: &crate::Sequence) -> u32 {
    1
}
