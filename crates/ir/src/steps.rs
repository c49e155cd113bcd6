//! The steps of CONTROL, and procedures of steps as they are written and as a run has expanded them.

use serde::{Deserialize, Serialize};

use crate::{
    Arena, Constraint, Formula, Id, Kernel, KernelId, Name, Scalar, ScalarId, Size, Span, Stream, StreamId, StreamView,
};

/// Procedures of steps may be nested this deep.
pub const MAX_STEP_LEVELS: usize = 64;
/// A run may call them with so many different lists of streams.
pub const MAX_EXPANSIONS: usize = 4096;

pub type StepId = Id<Step>;

/// A statement of CONTROL, or of a procedure of steps.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Step {
    /// No other step of the program has it.
    pub id: StepId,
    /// That of an `if` or a loop is its head alone.
    pub span: Span,
    pub kind: StepKind,
}

/// What a step does.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum StepKind {
    Launch(KernelId),
    /// Takes the picture that [`crate::Program::show`] describes, as the stream is now.
    Show,
    /// Exchanges the contents of two streams of one type and shape.
    Swap(StreamView, StreamView),
    /// The condition is a `bool` that an earlier launch has set.
    If {
        condition: ScalarId,
        accept: Vec<Step>,
        reject: Vec<Step>,
    },
    /// Repeats `test`, `body` and `step`, until a `Break` or a `BreakUnless` in any of them.
    Loop {
        /// An iteration counts once it is past these. A `do` loop has none, and tests in `step`.
        test: Vec<Step>,
        body: Vec<Step>,
        step: Vec<Step>,
        /// As that of a [`crate::Loop`].
        max_count: Option<u32>,
    },
    /// A loop's own test: leaves the loop unless a `bool`, which an earlier launch has set, is true.
    BreakUnless(ScalarId),
    Break,
    /// Goes on with the innermost loop's `step`.
    Continue,
    /// Ends the procedure of steps that it stands in, or else this execution.
    Return,
    /// The declaration of a local stream, which sets it to zero.
    Clear(StreamId),
    /// [`crate::expand`] turns it into an `Enter`.
    Call(StepCall),
    /// Runs an expanded procedure of steps.
    Enter(ExpansionId),
    /// Like the next two, it stands only in a [`crate::StepProcedure`], and no expansion has it.
    Choose(Box<StepChoice>),
    /// What the next step needs of two sizes.
    Require(Constraint),
    /// The sizes do not fit, for this reason.
    Refuse(String),
}

impl StepKind {
    /// The blocks directly inside it, in order.
    pub fn blocks(&self) -> Vec<&[Step]> {
        match self {
            Self::If { accept, reject, .. } => vec![accept, reject],
            Self::Loop { test, body, step, .. } => vec![test, body, step],
            Self::Choose(choice) => vec![&choice.accept, &choice.reject],
            Self::Launch(_)
            | Self::Show
            | Self::Swap(..)
            | Self::BreakUnless(_)
            | Self::Break
            | Self::Continue
            | Self::Return
            | Self::Clear(_)
            | Self::Call(_)
            | Self::Enter(_)
            | Self::Require(_)
            | Self::Refuse(_) => Vec::new(),
        }
    }

    /// The same blocks, to be changed.
    pub fn blocks_mut(&mut self) -> Vec<&mut Vec<Step>> {
        match self {
            Self::If { accept, reject, .. } => vec![accept, reject],
            Self::Loop { test, body, step, .. } => vec![test, body, step],
            Self::Choose(choice) => vec![&mut choice.accept, &mut choice.reject],
            Self::Launch(_)
            | Self::Show
            | Self::Swap(..)
            | Self::BreakUnless(_)
            | Self::Break
            | Self::Continue
            | Self::Return
            | Self::Clear(_)
            | Self::Call(_)
            | Self::Enter(_)
            | Self::Require(_)
            | Self::Refuse(_) => Vec::new(),
        }
    }
}

/// All steps at any depth, each before those inside it.
pub fn flatten(steps: &[Step]) -> Vec<&Step> {
    let mut all = Vec::new();
    let mut pending: Vec<&Step> = steps.iter().rev().collect();
    while let Some(step) = pending.pop() {
        all.push(step);
        pending.extend(step.kind.blocks().into_iter().flatten().rev());
    }
    all
}

/// The calls of procedures of steps among `steps`, at any depth.
pub(crate) fn step_calls(steps: &[Step]) -> impl Iterator<Item = (&Step, &StepCall)> {
    let steps = flatten(steps).into_iter();
    steps.filter_map(|step| if let StepKind::Call(call) = &step.kind { Some((step, call)) } else { None })
}

pub type StepProcedureId = Id<StepProcedure>;
pub type ExpansionId = Id<Expansion>;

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
