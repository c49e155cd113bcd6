//! Counts the operations that a guarded shader really does. Each thread keeps a tally, and adds it to the status buffer.

use cgis_ir::{ExprId, Function};

use super::function::Frame;
use super::writer::{Writer, emit};
use super::{STATUS_CARRIES, STATUS_ROUNDS, STATUS_TALLIES, THREADS};
use crate::plan::of_expressions;

/// A thread hands in its tally after so many rounds, before that can overflow. A power of two.
pub(super) const TALLY_ROUNDS: u32 = 4096;

/// The operations that the status buffer has been told of.
pub(in crate::gpu) fn tallied(status: &[u32]) -> u64 {
    let words = status[STATUS_TALLIES..STATUS_ROUNDS].iter().map(|&word| u64::from(word));
    (u64::from(status[STATUS_CARRIES]) << 32) + words.sum::<u64>()
}

impl Writer<'_> {
    /// By expression, the operations to count; none inside its calls, which count their own.
    pub(super) fn operations(&self, function: &Function) -> Vec<Option<f64>> {
        if self.options.guarded { of_expressions(function, |_| Some(0.0)) } else { Vec::new() }
    }

    /// Counts the operations of some expressions, if `condition` holds.
    pub(super) fn tally(&mut self, frame: &Frame, exprs: &[ExprId], condition: Option<&str>) {
        let count = exprs.iter().filter_map(|id| *frame.operations.get(id.index())?).sum::<f64>() as u32;
        match condition {
            _ if count == 0 => {}
            Some(condition) => emit!(self, "tally += select(0u, {count}u, {condition});"),
            None => emit!(self, "tally += {count}u;"),
        }
    }

    /// Adds the tally, and the function that hands it in. Threads use different words, lest they wait for each other.
    pub(super) fn declare_tally(&mut self) {
        self.globals.push_str("var<private> tally: u32;\nvar<private> tally_word: u32;\n\n");
        self.function(|w| {
            emit!(
                w,
                "fn hand_in() {{\nlet before = atomicAdd(&status[{STATUS_TALLIES}u + tally_word % {THREADS}u], tally);"
            );
            emit!(w, "if before + tally < before {{\natomicAdd(&status[{STATUS_CARRIES}], 1u);\n}}\ntally = 0u;\n}}");
        });
    }
}
