//! Executing CONTROL one step at a time.
//!
//! All that an execution knows of its own progress through the [`Code`] is a [`Cursor`]: a program counter, and the
//! loops and calls that are open. So a caller can stop between any two steps, look at the data, and go on later.

use std::sync::Arc;

use cgis_ir::{ExpansionId, KernelId, Span, StepId};

use super::Session;
use super::calls::ChainId;
use super::code::{Code, Instruction};
use super::speculation::Rollback;
use super::streams::Picture;
use crate::engine::Launcher;
use crate::{ErrorKind, Result};

/// How far one execution of CONTROL has got.
#[derive(Clone, Debug)]
pub struct Cursor {
    code: Arc<Code>,
    next: usize,
    /// The innermost is last, in both.
    loops: Vec<OpenLoop>,
    calls: Vec<OpenCall>,
}

#[derive(Clone, Debug)]
struct OpenCall {
    /// The number of its instruction.
    at: usize,
    expansion: ExpansionId,
    /// The number of loops that are open around it.
    loops: usize,
    chain: ChainId,
}

#[derive(Clone, Debug)]
struct OpenLoop {
    head: Span,
    max_count: Option<u32>,
    iterations: u32,
}

impl Cursor {
    /// The step that is next, unless the execution has ended. An `if` or a loop comes up again between its parts.
    pub fn step(&self) -> Option<StepId> {
        self.code.instructions.get(self.next).map(|(step, _)| *step)
    }

    /// If a launch is next, moves past it and returns its kernel, which the caller has to [launch](Session::launch).
    pub fn take_launch(&mut self) -> Option<KernelId> {
        let (_, Instruction::Launch(kernel)) = *self.code.instructions.get(self.next)? else { return None };
        self.next += 1;
        self.leave_finished_calls();
        Some(kernel)
    }

    /// The calls of steps that the next step stands in, outermost first, each with what it runs.
    pub fn calls(&self) -> Vec<(StepId, ExpansionId)> {
        self.calls.iter().map(|call| (self.code.instructions[call.at].0, call.expansion)).collect()
    }

    fn leave_finished_calls(&mut self) {
        while let Some(call) = self.calls.pop_if(|call| self.next == self.code.expansions[call.expansion.index()].end) {
            self.next = call.at + 1;
        }
    }
}

impl Session {
    /// Starts an execution of CONTROL, which [`Self::advance`] carries out.
    pub fn begin(&mut self) -> Result<Cursor> {
        self.abandon_guesses();
        self.watch.check(&self.plan.program)?;
        if self.always_shows {
            self.picture = Picture::None;
        }
        if let Some(runner) = self.engine.as_cpu() {
            runner.begin_execution();
        }
        let next = self.code.expansions.last().map_or(0, |last| last.end);
        Ok(Cursor { code: self.code.clone(), next, loops: Vec::new(), calls: Vec::new() })
    }

    /// Takes the next step of an execution, if it has one.
    ///
    /// Within a loop, a GPU's session may run ahead on a guess, and later put the cursor back. Printed lines are always
    /// right, but the data can be relied on only outside all loops.
    ///
    /// # Panics
    /// If the cursor is another session's.
    pub fn advance(&mut self, cursor: &mut Cursor) -> Result<()> {
        assert!(Arc::ptr_eq(&cursor.code, &self.code), "a cursor stays with its session");
        self.take_step(cursor).map_err(|error| {
            self.abandon_guesses();
            match cursor.loops.last() {
                Some(open) => error.at(open.head),
                None => error,
            }
        })
    }

    fn take_step(&mut self, cursor: &mut Cursor) -> Result<()> {
        let rollback = match cursor.code.instructions.get(cursor.next) {
            Some(&(_, Instruction::Launch(kernel))) if self.can_guess(kernel) => {
                cursor.next += 1;
                return self.guess(kernel, cursor);
            }
            Some(&(_, Instruction::Launch(kernel))) => self.before_launch(kernel, cursor)?,
            Some(&(_, Instruction::JumpUnless(condition, _))) => self.before_branch(condition, cursor)?,
            Some((_, Instruction::CountIteration)) => self.before_iteration(cursor)?,
            Some(_) | None => Rollback::None,
        };
        if rollback == Rollback::Done {
            return Ok(());
        }
        if let Err(error) = self.follow_instruction(cursor) {
            // A launch that only a wrong guess has led to may exceed a limit.
            let is_undone = error.kind == ErrorKind::Limit && self.settle(cursor)? == Rollback::Done;
            return if is_undone { Ok(()) } else { Err(error) };
        }
        cursor.leave_finished_calls();
        if cursor.loops.is_empty() {
            self.catch_up(cursor)?;
        }
        Ok(())
    }

    fn follow_instruction(&mut self, Cursor { code, next, loops, calls }: &mut Cursor) -> Result<()> {
        let Some((_, instruction)) = code.instructions.get(*next) else { return Ok(()) };
        *next += 1;
        match instruction {
            Instruction::Launch(kernel) => {
                if let Some(call) = calls.last() {
                    self.calls.count_launch(call.chain, *kernel);
                }
                self.run(*kernel, Launcher::Control)?;
            }
            Instruction::Clear(stream) => self.clear_later(*stream),
            &Instruction::Enter(expansion, span) => {
                self.watch.check(&self.plan.program)?;
                let name = &self.plan.program.expansions[expansion].name;
                let chain = self.calls.enter(calls.last().map(|outer| outer.chain), name, span);
                calls.push(OpenCall { at: *next - 1, expansion, loops: loops.len(), chain });
                *next = code.expansions[expansion.index()].start;
            }
            Instruction::Show => self.take_picture(),
            Instruction::Swap(a, b) => self.swap(a, b)?,
            Instruction::Jump(label) => *next = code.labels[label.0],
            Instruction::JumpUnless(condition, label) => {
                if self.read_scalar(&(*condition).into())?.iter().all(|&byte| byte == 0) {
                    *next = code.labels[label.0];
                }
            }
            &Instruction::EnterLoop { head, max_count } => loops.push(OpenLoop { head, max_count, iterations: 0 }),
            Instruction::CountIteration => {
                let open = loops.last_mut().expect("an iteration belongs to an open loop");
                open.iterations = open.iterations.saturating_add(1);
                self.watch.check(&self.plan.program)?;
            }
            Instruction::LeaveLoop => self.record_loop(loops.pop().expect("only an open loop is left")),
            Instruction::Return => {
                let (outer_loops, end) = match calls.last() {
                    Some(call) => (call.loops, code.expansions[call.expansion.index()].end),
                    None => (0, code.instructions.len()),
                };
                for open in loops.drain(outer_loops..).rev() {
                    self.record_loop(open);
                }
                *next = end;
            }
        }
        Ok(())
    }

    /// Tells the probes, if there are any, of a loop that has ended.
    fn record_loop(&mut self, OpenLoop { head, max_count, iterations }: OpenLoop) {
        if let Some(runner) = self.engine.as_cpu() {
            runner.record_loop(head, max_count, iterations);
        }
    }
}
