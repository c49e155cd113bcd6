//! Checked programs, their memory layout and scalar semantics. Internal to cgis, with no stable API.
//!
//! A [`Program`] is plain, typed data. Templates are instantiated, conversions are explicit, sugar is gone, and calls
//! are still calls. Everything that runs a program reads this form and nothing above it.

mod arena;
mod base;
mod border;
mod constant;
mod data;
pub mod elementary;
mod encoding;
mod eval;
mod expand;
mod expr;
mod fingerprint;
mod function;
mod hints;
mod layout;
mod profile;
mod program;
pub mod scalar;
pub mod shape;
mod source;
mod steps;
mod types;

pub use arena::{Arena, Id};
pub use base::{Base, Bits, Vector};
pub use border::Border;
pub use constant::Constant;
pub use data::*;
pub use encoding::{Codec, Encoding, Format};
pub use eval::{Effect, Evaluator, Exit, Frame, Given, Stored, Stuck, World, fold};
pub use expand::{ExpansionFault, ExpansionFaultKind, check_calls, expand};
pub use expr::*;
pub use fingerprint::Fingerprints;
pub use function::*;
pub use hints::{Hinted, Hints, ScheduleHints, Tunable, WrittenHint};
pub use layout::{Buffer, BufferId, Layout, Slot, SlotId};
pub use profile::Profile;
pub use program::*;
pub use source::*;
pub use steps::*;
pub use types::*;

/// A name from the source text.
pub type Name = smol_str::SmolStr;
