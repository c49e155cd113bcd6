//! What an evaluator needs to run one element of a kernel, and what it shows while it does.

use crate::{Bits, Border, Combine, Constant, FunctionId, Stmt, StmtId, StreamView, Stuck};

/// The streams around one element, and whoever watches it run.
pub trait World {
    /// The element's position, x first.
    fn position(&self) -> &[u32];

    /// A stream's size along an axis.
    fn extent(&self, stream: &StreamView, axis: usize) -> u32;

    /// The components of the element with this number in storage order. In a stream that the launch takes in place,
    /// the world's stores so far have changed it.
    fn element(&mut self, stream: &StreamView, number: usize) -> Result<Vec<Bits>, Stuck>;

    /// Takes a store to the element with this number.
    fn store(&mut self, stream: &StreamView, number: usize, stored: Stored) -> Result<(), Stuck>;

    /// Takes the values of the `print` that `frame` is at, or of the `assert` that fails there.
    fn print(&mut self, frame: &Frame, values: Vec<Constant>);

    /// Is called before each statement, before each iteration of a loop, and at the end of each function.
    fn reach(&mut self, frame: &Frame) -> Result<(), Stuck>;

    /// Is told what an assignment, a store, a call statement or a loop has done, once that has ended.
    fn note(&mut self, _frame: &Frame, _stmt: &Stmt, _effect: Effect) {}
}

/// What a statement has done.
#[derive(Clone, Copy, Debug)]
pub enum Effect<'a> {
    /// The value of an assignment or a store, which has gone nowhere unless all its indices are inside.
    Wrote { value: &'a [Bits], is_inside: bool },
    /// The final components of each parameter of the callee.
    Returned(&'a [Vec<Bits>]),
    /// The number of iterations that a loop has begun.
    Looped(u64),
}

/// What a store does to an element.
#[derive(Clone, Debug)]
pub struct Stored {
    /// Each component that it writes, by its number in the element, with its value.
    pub components: Vec<(usize, Bits)>,
    pub combine: Option<Combine>,
}

/// A running function.
pub struct Frame<'a> {
    pub function: FunctionId,
    /// The statement that it is about to run, or is in. At its end there is none.
    pub statement: Option<StmtId>,
    /// The components of each variable.
    pub variables: Vec<Vec<Bits>>,
    /// What each stream parameter stands for.
    pub streams: Vec<Option<StreamView>>,
    pub caller: Option<&'a Frame<'a>>,
}

/// What is passed for one parameter.
#[derive(Clone, Debug)]
pub enum Given {
    Value(Vec<Bits>),
    Stream(StreamView),
}

impl Frame<'_> {
    /// This frame and its callers, innermost first.
    pub fn chain(&self) -> impl Iterator<Item = &Frame<'_>> {
        std::iter::successors(Some(self), |frame| frame.caller)
    }
}

/// The number of the element that `positions` lead to under `border`, if they lead to one.
pub(super) fn element_number(
    world: &dyn World,
    stream: &StreamView,
    positions: &[i64],
    border: Border,
) -> Option<usize> {
    let mut number = 0;
    for (axis, &at) in positions.iter().enumerate().rev() {
        let size = i64::from(world.extent(stream, axis));
        number = number * size + border.coordinate(at, size)?;
    }
    Some(number as usize)
}
