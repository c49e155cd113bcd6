//! Procedures of steps, as they are written and as a run has expanded them.

use serde::{Deserialize, Serialize};

use crate::{Arena, Formula, Id, Kernel, Name, Scalar, ScalarId, Size, Span, Step, Stream, StreamView};

pub type StepProcedureId = Id<StepProcedure>;
pub type ExpansionId = Id<Expansion>;

/// Procedures of steps may be nested this deep.
pub const MAX_STEP_LEVELS: usize = 64;
/// A run may call them with so many different lists of streams.
pub const MAX_EXPANSIONS: usize = 4096;

/// A procedure of steps, or an instance of a template of them.
///
/// It is a small program: the sizes, scalars, streams and kernels that its steps name are its own. It shares the
/// functions and the numbering of steps with the program.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct StepProcedure {
    pub name: Name,
    /// Its name in the text.
    pub span: Span,
    /// The [named](crate::SizeRule::Named) ones are those in the shapes of its parameters, with one for each `_`. They
    /// take their values from a call's streams, which must agree wherever one stands twice.
    pub sizes: Arena<Size>,
    /// Its value parameters in order, then its variables and conditions. All are hidden.
    pub scalars: Arena<Scalar>,
    /// Its stream parameters in order, then its local streams, which are hidden.
    pub streams: Arena<Stream>,
    pub kernels: Arena<Kernel>,
    pub body: Vec<Step>,
}

/// A call of a procedure of steps.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct StepCall {
    pub procedure: StepProcedureId,
    /// One for each stream parameter.
    pub streams: Vec<StreamView>,
    /// For each value parameter, a hidden scalar of the caller that stands for it and serves this call alone. Launches
    /// before the call set each, to zero for an `out` parameter, and launches after it copy the results back.
    pub values: Vec<ScalarId>,
}

/// An `if` in a procedure of steps that is decided before the run.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct StepChoice {
    /// A `bool` that is computed from sizes alone.
    pub condition: Formula,
    pub accept: Vec<Step>,
    pub reject: Vec<Step>,
}

/// A procedure of steps for the streams of one or more calls. Its steps name the program's own data and kernels.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Expansion {
    pub name: Name,
    pub span: Span,
    /// What the procedure's own names stand for, as far as this expansion has them.
    pub names: Vec<(Name, crate::Target)>,
    pub body: Vec<Step>,
}
