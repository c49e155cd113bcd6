//! Sequences with folds: phases.

use super::{Cooperative, Request};

/// Whether `propose_sequence` would give a schedule, and that would be faster than the parts by themselves. It is asked
/// of each run of launches, the longest first, so it builds no code.
pub(super) fn suits(_request: &mut Request, _sequence: &crate::Sequence) -> bool {
    false
}

pub(super) fn propose_sequence(_request: &mut Request, _sequence: &crate::Sequence) -> Option<Cooperative> {
    None
}
