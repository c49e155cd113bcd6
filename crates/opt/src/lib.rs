//! The optimiser. Internal to cgis, with no stable API.
//!
//! A [`Plan`] holds each kernel of a program in [`ssa`] form, specialised to one run's sizes, with what the
//! [`analysis`] modules found in it. Both back ends start from that. For a GPU, a [`schedule::Schedule`] then says how
//! a kernel's positions are spread over threads. This crate does no I/O, starts no thread and reads no clock.
//!
//! These words have one meaning throughout:
//!
//! | word | meaning |
//! |---|---|
//! | position, domain | A kernel's function runs once at each *position*. The *domain* is the box of all positions. |
//! | leaf, slot | A *leaf* is one number or vector inside an element or a scalar. Its *slot* says where it lies. |
//! | map, fold | A *map* runs a function at each position. A *fold* is a reduction or a scan. |
//! | gather, scatter | A *gather* loads at constant offsets from the position. A *scatter* stores at a computed one. |
//! | combining store | It is a scatter with `+=`, `min=` or `max=`, and atomic where positions may meet. |
//! | local | It is an array that each position has to itself, and that is still in memory. |
//! | launch, dispatch | A *launch* is one run of a kernel. On a GPU it takes one or more *dispatches*. |
//! | quad | It is four elements that follow each other in memory, and are loaded or stored together. |
//! | item | It is one of several positions that a single thread computes side by side. |
//! | team, lane | A *team* is some threads of a workgroup that share one piece of work. Each is a *lane* of it. |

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
