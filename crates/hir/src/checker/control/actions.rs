//! What checked steps do, before they are linked into a program.

use std::ops::Range;
use std::sync::Arc;

use cgis_ir::{Direction, Name, Relation, Shape, SizeId, StreamId, StreamView};
use cgis_syntax::{TextRange, TextSize};

use crate::checker::{Capture, Closure};
use crate::decl::{Instance, Interface};
use crate::{Hint, Symbol};

/// What steps do, and what they ask of the whole program.
#[derive(Default)]
pub(crate) struct Control {
    pub actions: Vec<Action>,
    pub constraints: Vec<ShapeConstraint>,
    /// Pairs of streams that are iterated together.
    pub iterated: Vec<[StreamId; 2]>,
    pub shows: Vec<(StreamView, TextRange)>,
    /// The sizes, streams and value parameters of a procedure of steps, which the ids in its steps stand for.
    pub own: Interface,
    /// Its constraints and calls, step by step.
    pub needs: Vec<Needs>,
    /// Whether some expansions may lack the current step.
    pub(super) may_be_dropped: bool,
    /// Whether an `if` on sizes lets the current step be a call that leads back to its procedure.
    pub(super) is_guarded: bool,
}

/// A step whose functions and variables are not yet linked.
pub(crate) enum Action {
    Launch { name: Name, reported: bool, range: TextRange, task: Box<Task> },
    Show(TextRange),
    Swap(StreamView, StreamView, TextRange),
    If { condition: Box<Closure>, accept: Vec<Action>, reject: Vec<Action> },
    Loop { test: Vec<Action>, body: Vec<Action>, step: Vec<Action>, hints: Vec<Hint>, range: TextRange },
    BreakUnless(Box<Closure>),
    Break(TextRange),
    Continue(TextRange),
    Return(TextRange),
    // Computes the bound of a counter, for the launches that follow.
    Bound(Arc<Closure>),
    Call { callee: Instance, streams: Vec<StreamView>, values: Vec<Arc<Symbol>>, range: TextRange },
    // The rest stand only in a procedure of steps.
    Choose { condition: Box<Closure>, accept: Vec<Action>, reject: Vec<Action> },
    Clear(StreamId, TextRange),
    Require(Needs),
    Refuse(String, TextRange),
}

/// The work of a kernel that is not yet linked.
pub(crate) enum Task {
    Map(Closure, Positions),
    Fold { elements: Closure, positions: Positions, combine: Instance, result_first: bool, sink: Sink },
    Product([StreamId; 3]),
    Sort { keys: StreamView, moved: Vec<StreamView> },
}

/// What a kernel runs over.
#[derive(Clone)]
pub(crate) enum Positions {
    Shape(Shape),
    /// The closure of each counter's [`Action::Bound`].
    Counters(Vec<Arc<Closure>>),
}

/// Where a fold's results go.
pub(crate) enum Sink {
    Scalar(Capture),
    Blocks(StreamView),
    Prefixes(StreamView, Direction),
}

/// What one step needs of the sizes of two streams.
#[derive(Clone, Debug)]
pub(crate) struct ShapeConstraint {
    pub streams: [StreamId; 2],
    pub relation: Relation,
    pub sizes: Vec<(SizeId, SizeId)>,
    /// The text that asks for it.
    pub range: TextRange,
    /// Where the step starts. Each step gets one error at most.
    pub step: TextSize,
}

/// What one step of a procedure of steps asks of the sizes, by itself and through its calls.
#[derive(Clone)]
pub(crate) struct Needs {
    /// Indices into [`Control::constraints`].
    pub constraints: Range<usize>,
    /// Indices into the calls of the facts.
    pub calls: Range<usize>,
    /// Whether every expansion has the step.
    pub is_certain: bool,
}
