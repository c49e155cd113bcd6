//! Executing CONTROL one step at a time.
//!
//! The tree of steps is compiled to a flat list of instructions with jumps. All that an execution knows of its own
//! progress is then a [`Cursor`]: a program counter, and the loops that are open. So a caller can stop between any two
//! steps, look at the data, and go on later.

use std::sync::Arc;

use cgis_ir::{KernelId, ScalarId, Span, Step, StepId, StepKind, StreamView};

use super::Session;
use super::streams::Picture;
use crate::Result;

/// CONTROL, compiled.
#[derive(Debug, Default)]
pub(super) struct Code {
    instructions: Vec<(StepId, Instruction)>,
    /// By label, the number of the instruction that follows it.
    labels: Vec<usize>,
}

#[derive(Clone, Copy, Debug)]
struct Label(usize);

#[derive(Debug)]
enum Instruction {
    Launch(KernelId),
    Show,
    Swap(StreamView, StreamView),
    Jump(Label),
    JumpUnless(ScalarId, Label),
    EnterLoop {
        head: Span,
        max_count: Option<u32>,
    },
    /// The innermost loop has passed its test.
    CountRound,
    LeaveLoop,
    Return,
}

/// Where `continue` and `break` lead in one loop.
#[derive(Clone, Copy)]
struct LoopLabels {
    next: Label,
    end: Label,
}

/// How far one execution of CONTROL has got.
#[derive(Clone, Debug)]
pub struct Cursor {
    code: Arc<Code>,
    next: usize,
    /// The innermost is last.
    loops: Vec<OpenLoop>,
}

#[derive(Clone, Debug)]
struct OpenLoop {
    head: Span,
    max_count: Option<u32>,
    rounds: u32,
}

impl Code {
    pub(super) fn new(control: &[Step]) -> Self {
        let mut code = Self::default();
        code.add_block(control, None);
        code
    }

    fn new_label(&mut self) -> Label {
        self.labels.push(usize::MAX);
        Label(self.labels.len() - 1)
    }

    /// Makes `label` lead to the next instruction that is added.
    fn place(&mut self, label: Label) {
        self.labels[label.0] = self.instructions.len();
    }

    fn add_block(&mut self, steps: &[Step], enclosing: Option<LoopLabels>) {
        for step in steps {
            self.add_step(step, enclosing);
        }
    }

    fn add_step(&mut self, Step { id, span, kind }: &Step, enclosing: Option<LoopLabels>) {
        let emit = |code: &mut Self, instruction| code.instructions.push((*id, instruction));
        let innermost = || enclosing.expect("a jump out of a loop stands in one");
        match kind {
            StepKind::Launch(kernel) => emit(self, Instruction::Launch(*kernel)),
            StepKind::Show => emit(self, Instruction::Show),
            StepKind::Swap(a, b) => emit(self, Instruction::Swap(a.clone(), b.clone())),
            StepKind::If { condition, accept, reject } => {
                let otherwise = self.new_label();
                let end = self.new_label();
                emit(self, Instruction::JumpUnless(*condition, otherwise));
                self.add_block(accept, enclosing);
                emit(self, Instruction::Jump(end));
                self.place(otherwise);
                self.add_block(reject, enclosing);
                self.place(end);
            }
            StepKind::Loop { test, body, step, max_count } => {
                let start = self.new_label();
                let labels = LoopLabels { next: self.new_label(), end: self.new_label() };
                emit(self, Instruction::EnterLoop { head: *span, max_count: *max_count });
                self.place(start);
                self.add_block(test, Some(labels));
                emit(self, Instruction::CountRound);
                self.add_block(body, Some(labels));
                self.place(labels.next);
                self.add_block(step, Some(labels));
                emit(self, Instruction::Jump(start));
                self.place(labels.end);
                emit(self, Instruction::LeaveLoop);
            }
            StepKind::BreakUnless(condition) => emit(self, Instruction::JumpUnless(*condition, innermost().end)),
            StepKind::Break => emit(self, Instruction::Jump(innermost().end)),
            StepKind::Continue => emit(self, Instruction::Jump(innermost().next)),
            StepKind::Return => emit(self, Instruction::Return),
        }
    }
}

impl Cursor {
    /// The step that is next, unless the execution has ended. An `if` or a loop comes up again between its parts.
    pub fn step(&self) -> Option<StepId> {
        self.code.instructions.get(self.next).map(|(step, _)| *step)
    }

    /// If a launch is next, moves past it and returns its kernel, which the caller has to [launch](Session::launch).
    pub fn take_launch(&mut self) -> Option<KernelId> {
        let (_, Instruction::Launch(kernel)) = self.code.instructions.get(self.next)? else { return None };
        self.next += 1;
        Some(*kernel)
    }
}

impl Session {
    /// Starts an execution of CONTROL, which [`Self::advance`] carries out.
    pub fn begin(&mut self) -> Result<Cursor> {
        self.watch.check(&self.plan.program)?;
        if self.always_shows {
            self.picture = Picture::None;
        }
        Ok(Cursor { code: self.code.clone(), next: 0, loops: Vec::new() })
    }

    /// Takes the next step of an execution, if it has one.
    ///
    /// # Panics
    /// If the cursor is another session's.
    pub fn advance(&mut self, cursor: &mut Cursor) -> Result<()> {
        assert!(Arc::ptr_eq(&cursor.code, &self.code), "a cursor stays with its session");
        self.follow_instruction(cursor).map_err(|error| match cursor.loops.last() {
            Some(open) => error.at(open.head),
            None => error,
        })
    }

    fn follow_instruction(&mut self, Cursor { code, next, loops }: &mut Cursor) -> Result<()> {
        let Some((_, instruction)) = code.instructions.get(*next) else { return Ok(()) };
        *next += 1;
        match instruction {
            Instruction::Launch(kernel) => self.run(*kernel, true)?,
            Instruction::Show => self.take_picture(),
            Instruction::Swap(a, b) => self.swap(a, b)?,
            Instruction::Jump(label) => *next = code.labels[label.0],
            Instruction::JumpUnless(condition, label) => {
                if self.read_scalar(&(*condition).into())?.iter().all(|&byte| byte == 0) {
                    *next = code.labels[label.0];
                }
            }
            &Instruction::EnterLoop { head, max_count } => loops.push(OpenLoop { head, max_count, rounds: 0 }),
            Instruction::CountRound => {
                let open = loops.last_mut().expect("a round belongs to an open loop");
                open.rounds = open.rounds.saturating_add(1);
                self.watch.check(&self.plan.program)?;
            }
            Instruction::LeaveLoop => self.record_loop(loops.pop().expect("only an open loop is left")),
            Instruction::Return => {
                while let Some(open) = loops.pop() {
                    self.record_loop(open);
                }
                *next = code.instructions.len();
            }
        }
        Ok(())
    }

    /// Tells the probes, if there are any, of a loop that has ended.
    fn record_loop(&mut self, OpenLoop { head, max_count, rounds }: OpenLoop) {
        if let Some(runner) = self.engine.as_cpu() {
            runner.record_loop(head, max_count, rounds);
        }
    }
}
