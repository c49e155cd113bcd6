//! The optimiser. Internal to cgis, with no stable API.
//!
//! A [`Plan`] holds each kernel of a program in [`ssa`] form, specialised to one run's sizes, with what the
//! [`analysis`] modules found in it. Both back ends start from that. For a GPU, a [`schedule::Schedule`] then says how
//! a kernel's positions are spread over threads.
//!
//! This crate does no I/O, starts no thread and reads no clock.

pub mod analysis;
mod destinations;
mod fusion;
mod kernel;
mod lower;
mod messages;
mod own_stores;
mod passes;
mod plan;
pub mod positions;
pub mod probe;
mod scalars;
pub mod schedule;
mod sequence;
mod sort_key;
pub mod ssa;
#[cfg(test)]
mod tests;

pub use self::destinations::{Destination, Destinations};
pub use self::fusion::Fusion;
pub use self::kernel::{Fold, Kernel, Map, Output, Product, Sort, Work};
pub use self::messages::{Message, MessageId, Messages, Piece};
pub use self::passes::{expand_for_lanes, with_reciprocals};
pub use self::plan::Plan;
pub use self::scalars::{ScalarLayout, ScalarSlot, ScalarSlotId};
pub use self::sequence::{Action, Merge, Merges, Sequence};
pub use self::sort_key::{KeyKind, Moved, SortKey};
