//! What an evaluator needs to run one element of a kernel, and what it shows while it does.

use crate::{Bits, Combine, FunctionId, StmtId, StreamView, Stuck};

/// The streams around one element, and whoever watches it run.
pub trait World {
    /// The element's position, x first.
    fn position(&self) -> &[u32];

    /// A stream's size along an axis.
    fn extent(&self, stream: &StreamView, axis: usize) -> u32;

    /// The components of the element with this number in storage order.
    fn element(&mut self, stream: &StreamView, number: usize) -> Result<Vec<Bits>, Stuck>;

    /// Takes a writeback to the element with this number. A world that only watches an element drops it.
    fn store(&mut self, _stream: &StreamView, _number: usize, _value: Vec<Bits>, _combine: Option<Combine>) {}

    /// Is called before each statement, before each round of a loop, and at the end of each function.
    fn reach(&mut self, frame: &Frame) -> Result<(), Stuck>;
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

/// The element at `positions`, each of which is wrapped around or else clamped to the stream.
pub(super) fn read(
    world: &mut dyn World,
    stream: &StreamView,
    positions: &[i64],
    wrap: bool,
) -> Result<Vec<Bits>, Stuck> {
    let number = positions.iter().enumerate().rev().fold(0, |number, (axis, &at)| {
        let size = i64::from(world.extent(stream, axis));
        number * size + if wrap { at.rem_euclid(size) } else { at.clamp(0, size - 1) }
    });
    world.element(stream, number as usize)
}

/// Hands a writeback to the world, unless its `positions` are outside the stream.
pub(super) fn write(
    world: &mut dyn World,
    stream: &StreamView,
    positions: &[i64],
    value: Vec<Bits>,
    combine: Option<Combine>,
) {
    let mut number = 0;
    for (axis, &at) in positions.iter().enumerate().rev() {
        let size = i64::from(world.extent(stream, axis));
        if !(0..size).contains(&at) {
            return;
        }
        number = number * size + at;
    }
    world.store(stream, number as usize, value, combine);
}
