//! What a fold asks of its kernel's code.
//!
//! All of it works on an *arena*, in which a list of values is one row for each word of a value, `pitch` words apart.
//! The arena has [`cgis_native::SPARE_WORDS`] after the last that any call names, which the code may read.

use std::ops::Range;

use cgis_native::{Rows, Subtrees};

use super::Outcome;
use crate::cpu::code::Code;
use crate::cpu::kernel::Compiled;
use crate::cpu::machine::Machine;
use crate::cpu::native::{Native, Thread};
use crate::cpu::shared::Shared;
use crate::cpu::tile::{LANES, Order};

/// For each `i` below `count`, the value at `to + i` becomes the join of those at `earlier + i * step` and
/// `later + i * step`. Either `step` is 1, or it is 2 and `later` is `earlier + 1`.
///
/// It is done forwards. So `to` may equal an operand or lie before it, and otherwise must not overlap it.
#[derive(Clone, Copy)]
pub(super) struct Join {
    pub(super) earlier: usize,
    pub(super) later: usize,
    pub(super) step: usize,
    pub(super) to: usize,
    pub(super) count: usize,
}

/// The subtrees that machine code joins as it evaluates, one in each lane.
#[derive(Clone, Copy)]
pub(super) struct Shape {
    /// The positions from one value of a subtree to the next.
    pub(super) step: u32,
    pub(super) levels: u32,
    pub(super) lanes: usize,
}

/// One thread's means to run a fold's code.
#[allow(clippy::large_enum_variant, reason = "each thread has one, for a whole pass")]
pub(super) enum Machines<'a> {
    Native {
        values: Thread<'a>,
        subtrees: Option<(Thread<'a>, Shape)>,
        join_of_rows: Thread<'a>,
        join_of_neighbours: Thread<'a>,
    },
    Interpreted {
        elements: Machine<'a>,
        combiner: Combiner<'a>,
    },
}

impl<'a> Machines<'a> {
    pub(super) fn new(compiled: &'a Compiled, shared: &'a Shared<'a>, order: Order) -> Self {
        match &compiled.native {
            Some(Native::Fold(code)) => Self::Native {
                values: Thread::new(&code.values, shared, order.launch_extents()),
                subtrees: code.subtrees.as_ref().map(|(code, Subtrees { step, levels })| {
                    (
                        Thread::new(code, shared, order.launch_extents()),
                        Shape { step: *step, levels: *levels, lanes: code.lanes() },
                    )
                }),
                join_of_rows: Thread::new(&code.join_of_rows, shared, [1; 3]),
                join_of_neighbours: Thread::new(&code.join_of_neighbours, shared, [1; 3]),
            },
            Some(Native::Map(_)) | None => Self::Interpreted {
                elements: Machine::new(&compiled.code, shared, order),
                combiner: Combiner::new(&compiled.combine, shared, order),
            },
        }
    }

    /// Writes what the positions with these numbers in storage order contribute, from offset `to` on.
    pub(super) fn evaluate(&mut self, arena: &mut Rows, positions: Range<usize>, to: usize) -> Outcome<()> {
        match self {
            Self::Native { values, .. } => values.run(positions, arena, to),
            Self::Interpreted { elements, combiner } => {
                for start in positions.clone().step_by(LANES) {
                    elements.tile.move_to(start, positions.end);
                    elements.run()?;
                    write_outputs(elements, combiner.words, arena, to + (start - positions.start));
                }
                Ok(())
            }
        }
    }

    pub(super) fn subtrees(&self) -> Option<Shape> {
        if let Self::Native { subtrees: Some((_, shape)), .. } = self { Some(*shape) } else { None }
    }

    /// As `evaluate`, with the fold of a subtree in the place of its values. Of subtrees across rows, `positions` has
    /// only the first row.
    pub(super) fn evaluate_subtrees(&mut self, arena: &mut Rows, positions: Range<usize>, to: usize) -> Outcome<()> {
        let Self::Native { subtrees: Some((thread, _)), .. } = self else { unreachable!("the code has subtrees") };
        thread.run(positions, arena, to)
    }

    /// Carries out `join`.
    pub(super) fn join(&mut self, arena: &mut Rows, join: Join) -> Outcome<()> {
        match self {
            Self::Native { join_of_rows, join_of_neighbours, .. } => {
                let (worker, mut host) = if join.step == 1 { join_of_rows } else { join_of_neighbours }.split(None);
                worker.join(arena, [join.to, join.earlier, join.later], join.count, &mut host)
            }
            Self::Interpreted { combiner, .. } => combiner.join(arena, join),
        }
    }
}

/// Interprets code that joins two values.
pub(super) struct Combiner<'a> {
    machine: Machine<'a>,
    /// Those of one value.
    words: usize,
}

impl<'a> Combiner<'a> {
    pub(super) fn new(code: &'a Code, shared: &'a Shared<'a>, order: Order) -> Self {
        Self { machine: Machine::new(code, shared, order), words: code.outputs.len() }
    }

    /// Carries out `join`.
    pub(super) fn join(&mut self, arena: &mut Rows, join: Join) -> Outcome<()> {
        let Join { earlier, later, step, to, count } = join;
        for done in (0..count).step_by(LANES) {
            self.machine.tile.len = LANES.min(count - done);
            for word in 0..self.words {
                let row = &arena.words[word * arena.pitch + done * step..];
                self.machine.set_input(word, &row[later..], step);
                self.machine.set_input(self.words + word, &row[earlier..], step);
            }
            self.machine.run()?;
            write_outputs(&self.machine, self.words, arena, to + done);
        }
        Ok(())
    }
}

/// Copies so many outputs into the arena, from `to` on.
fn write_outputs(machine: &Machine, words: usize, arena: &mut Rows, to: usize) {
    for word in 0..words {
        let lanes = machine.output(word);
        arena.words[word * arena.pitch + to..][..lanes.len()].copy_from_slice(lanes);
    }
}
