//! What is known of a run's inputs before it starts.

use cgis_hir::Origin;
use cgis_ir::{Formula, KernelId, Span, Target};

use crate::array::Datum;
use crate::diagnostic::Diagnostic;

/// One thing to do before the first step. Of two that overlap, the later wins.
#[derive(Debug)]
pub enum Setting {
    /// Gives a size or a scalar the value of a formula.
    Compute { target: Target, formula: Formula, origin: Origin, span: Span },
    /// Fills a stream by launching a kernel.
    Fill { target: Target, kernel: KernelId, origin: Origin },
    /// Copies a value from a file: the caller's, or one that a line names.
    Load { datum: Datum, from_caller: bool },
}

impl Setting {
    /// What it sets.
    pub fn target(&self) -> &Target {
        match self {
            Self::Compute { target, .. } | Self::Fill { target, .. } => target,
            Self::Load { datum, .. } => &datum.target,
        }
    }

    /// The warnings about its file.
    pub fn doubts(&self) -> &[Diagnostic] {
        if let Self::Load { datum, .. } = self { &datum.doubts } else { &[] }
    }

    /// Whether nobody gave its value.
    pub fn is_made_up(&self) -> bool {
        matches!(self, Self::Compute { origin: Origin::Generated, .. } | Self::Fill { origin: Origin::Generated, .. })
    }
}
