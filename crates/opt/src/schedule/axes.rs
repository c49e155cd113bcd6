//! Folds along any axis.

use super::{Cooperative, Request};
use crate::Kernel;

pub(super) fn propose(_request: &mut Request, _kernel: &Kernel) -> Option<Cooperative> {
    None
}
