//! Schedules in which the threads of a workgroup work together.
//!
//! Such a schedule rewrites a kernel, which says what one *position* computes, into functions that say what one
//! *thread* does. They are ordinary SSA, with the [instructions of a workgroup](crate::ssa::WorkgroupOp) besides, so
//! the builder folds, shares and hoists their code, and one printer serves all strategies.
//!
//! A thread's function has no position and no results. It loads by [`Operation::Load`](crate::ssa::Operation::Load),
//! which sees memory as it was before the pass, and it stores the kernel's outputs itself. Where an output is also
//! read, and the kernel has no [hazard](crate::analysis::Hazard), only the thread that stores an element may load it,
//! and before it does so.

mod inline;
mod jam;
mod threads;

use cgis_ir::ScheduleHints;

pub(crate) use self::inline::{Hook, Instance};
pub(crate) use self::jam::Items;
pub(crate) use self::threads::Thread;
use super::Capacity;
use crate::ssa::{Function, Shared};

/// The most passes of one schedule.
pub const MAX_PASSES: usize = 12;

/// A schedule that is made of threads' functions.
#[derive(Clone, Debug)]
pub struct Cooperative {
    /// One dispatch each. A pass sees all that the earlier ones have written.
    pub passes: Vec<Pass>,
    /// In plain words, without a capital or a full stop, as in "tiles of 128 × 128 in workgroup memory".
    pub description: String,
    /// The values that it has for the tunables that it obeys.
    pub settings: ScheduleHints,
    /// The words of partial results that its passes hand on.
    pub partial_words: u32,
    /// Whether a thread may load an element that another overwrites, though no kernel does. Those buffers then get a
    /// second version, as with a hazard. That takes kernels that need no guards, and only the first pass may touch
    /// streams. A sequence gets second versions in no other way.
    pub reads_overwritten: bool,
}

/// One dispatch of a cooperative schedule.
#[derive(Clone, Debug)]
pub struct Pass {
    /// Its parameters are the numbers of the workgroup and of the thread within that, both `int`s.
    pub function: Function,
    pub threads: u32,
    pub workgroups: u32,
}

impl Cooperative {
    /// A schedule of one pass.
    pub(crate) fn single(pass: Pass, description: String, settings: ScheduleHints) -> Self {
        Self { passes: vec![pass], description, settings, partial_words: 0, reads_overwritten: false }
    }

    /// Whether a device can run it.
    pub(super) fn fits(&self, capacity: Capacity) -> bool {
        let fits = |pass: &Pass| pass.threads <= capacity.threads && pass.shared_bytes() <= capacity.workgroup_bytes;
        self.passes.len() <= MAX_PASSES && self.passes.iter().all(fits)
    }
}

impl Pass {
    /// The workgroup memory that it takes, with a word for its guards.
    fn shared_bytes(&self) -> u32 {
        self.function.shared.values().iter().map(Shared::bytes).sum::<u32>() + super::RESERVED_WORKGROUP_BYTES
    }
}
