//! Reductions of rows and the maps that use them, as one kernel.
//!
//! A team of threads takes a row: a whole workgroup, or a part of one if rows are short. It loads the row into
//! registers, runs the maps there, and folds through workgroup memory, which gives the result to all its threads. So a
//! softmax reads each element once, and writes it once. A row that is too long for registers is cut into tiles, and read
//! again, from the cache, for each fold that needs an earlier one. Columns and other blocks count as rows too.

mod chain;
mod pass;
mod shape;

use cgis_ir::{ScheduleHints, Tunable};

use self::chain::Chain;
use self::shape::Shape;
use super::{Cooperative, Request, counted};
use crate::Sequence;

const TRANSFORMATION: &str = "one kernel through the reductions";

/// Whether a sequence is faster as one kernel over its rows. It builds no code.
pub(super) fn suits(request: &mut Request, sequence: &Sequence) -> bool {
    Chain::find(request, sequence).is_some_and(|chain| Shape::propose(request, &chain).is_some())
}

pub(super) fn propose_sequence(request: &mut Request, sequence: &Sequence) -> Option<Cooperative> {
    let chain = Chain::find(request, sequence)?;
    let shape = Shape::propose(request, &chain)?;
    let pass = pass::build(request.plan, &chain, shape);
    let noun = match chain.block {
        [width, ..] if *width == chain.domain[0] && *width == chain.length() => "row",
        [1, height] if *height == chain.domain[1] => "column",
        _ => "block",
    };
    let lanes = counted(shape.teams.lanes, "thread");
    let description = match shape.tiles {
        1 => format!("each {noun} in the registers of {lanes}, through all its reductions"),
        tiles => format!("each {noun} in {tiles} pieces by {lanes}, read again after each reduction"),
    };
    let settings = [(Tunable::Threads, pass.threads), (Tunable::PerThread, shape.each * shape.width)];
    Some(Cooperative::single(pass, description, ScheduleHints::from_iter(settings)))
}
