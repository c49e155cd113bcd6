//! Looking inside kernels on the CPU: what the probes have seen.

use cgis_ir::{KernelId, Span};
use cgis_opt::ssa::Statement;

/// The neighbouring elements that a GPU runs in lock step, as branches are counted.
pub const GROUP: usize = 32;

/// What the probes have seen in all launches so far.
#[derive(Debug, Default)]
pub struct Findings {
    /// In the order in which they first happened: by launch, then by element.
    pub faults: Vec<Fault>,
    /// One for each statement of each kernel that was launched.
    pub counts: Vec<Count>,
    /// The loops of CONTROL that have run.
    pub loops: Vec<ControlLoop>,
}

/// The iterations of one loop of CONTROL.
#[derive(Clone, Debug)]
pub struct ControlLoop {
    pub head: Span,
    pub runs: u64,
    /// Those of all runs, and those of the longest.
    pub iterations: (u64, u32),
    /// In a checked run that went beyond its `max_count`: what happened the first time, and how often it did.
    pub excess: Option<(String, u64)>,
    /// The execution of CONTROL in which it first did so, from zero.
    pub execution: u64,
}

/// The message for a loop that ran more than `most` iterations.
pub(crate) fn too_many_iterations(iterations: u32, most: u32) -> String {
    format!("this loop ran {iterations} iterations, but its `max_count` is {most}")
}

/// Something that the language allows, but that is seldom meant.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum FaultKind {
    TooManyIterations,
    LookupClamped,
    WritebackDropped,
    WritebacksCollide,
    Race,
    IndexClamped,
    IndexDropped,
    NotFinite,
    DivisionByZero,
    DoesNotFit,
    NotAssociative,
    SumOverflow,
}

/// All faults of one kind that one operation has had.
#[derive(Clone, Debug)]
pub struct Fault {
    pub kind: FaultKind,
    pub kernel: KernelId,
    /// The calls that lead to its statement, then that. Empty if the step as a whole is at fault.
    pub path: Vec<Statement>,
    /// What happened the first time, with the values.
    pub message: String,
    /// The position of the first element. Empty in code that runs once, or that joins a reduction's values.
    pub position: Vec<u32>,
    /// The execution of CONTROL in which it first happened, from zero.
    pub execution: u64,
    pub times: u64,
}

/// How often one statement of one kernel ran.
#[derive(Clone, Debug)]
pub struct Count {
    pub statement: Statement,
    pub kernel: KernelId,
    /// The elements of all the kernel's launches.
    pub elements: u64,
    pub runs: u64,
    /// For an `if`: the groups that came to it, and those of them that took both sides.
    pub groups: Option<(u64, u64)>,
    /// For a loop: the iterations of all its runs, and those of the longest.
    pub iterations: Option<(u64, u32)>,
}
