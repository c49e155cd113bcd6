//! Editor features as plain functions. Internal to cgis, with no stable API.
//!
//! An [`AnalysisHost`] takes the changes, and hands out [`Analysis`] snapshots. Each feature is a method of the
//! snapshot, in a file of its own, and answers in offsets and text.

mod actions;
mod analysis;
mod completion;
mod context;
mod diagnostics;
#[cfg(test)]
mod fixture;
mod formatting;
mod hover;
mod inlay_hints;
mod kernels;
mod navigation;
mod overlay;
mod packing;
mod runs;
mod signature_help;
mod times;
mod tracing;

pub use cgis_hir::{
    Code, Database, Diagnostic, Encoding, File, FileRange, InputSource, Label, LineCol, LineIndex, Loader, Module,
    Options, Profile, RunHead, Runnable, STACK_SIZE, Severity, TextRange, TextSize, decode, is_program,
};
pub use cgis_ir::{Access, Combine, Program, Span, Target};

pub use crate::actions::*;
pub use crate::analysis::{Analysis, AnalysisHost, Workspace, cancellable};
pub use crate::completion::*;
pub use crate::formatting::*;
pub use crate::hover::*;
pub use crate::inlay_hints::*;
pub use crate::navigation::*;
pub use crate::packing::{Packing, PackingNote, PackingReview};
pub use crate::runs::CallSite;
pub use crate::signature_help::*;
pub use crate::times::{Baseline, Staleness, TimedCall};
pub use crate::tracing::{Subject, SubjectRole};
