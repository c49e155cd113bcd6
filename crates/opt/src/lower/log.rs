//! `print` and `assert`.
//!
//! A position whose assertion fails must leave every function that it is in, even from the middle of an expression. So
//! the failure sets a flag in a local, and each function returns on that flag before it starts another statement.

use cgis_ir::{Base, BinaryOp, Branching, ExprId, Piece};

use super::{Frame, Lowering, SKIPS};
use crate::MessageId;
use crate::ssa::{Local, LocalId, Op, Value};

/// What is known of the assertions so far.
#[derive(Clone, Copy, Default)]
pub(super) struct Assertions {
    /// How many have been lowered.
    pub(super) count: usize,
    /// Whether one may have failed since the current function last looked.
    pub(super) may_have_failed: bool,
    /// The flag, once there is an assertion.
    failed: Option<LocalId>,
}

impl Lowering<'_> {
    pub(super) fn print(&mut self, frame: &Frame, pieces: &[Piece]) {
        self.log(frame, pieces, |message| Op::Log { message, is_failure: false });
    }

    pub(super) fn assert(&mut self, frame: &mut Frame, condition: ExprId, pieces: &[Piece]) {
        let holds = self.expr(frame, condition)[0];
        let fails = self.builder.not(holds);
        self.branch(frame, fails, [Branching::Free; 2], |this, frame, side| {
            if side == 0 {
                this.log(frame, pieces, |message| Op::Log { message, is_failure: true });
                this.fail();
            }
        });
    }

    /// Adds the instruction that `op` makes for the message of the current statement.
    fn log(&mut self, frame: &Frame, pieces: &[Piece], op: fn(MessageId) -> Op) {
        let statement = self.builder.statement.expect("a message is a statement");
        let components: Vec<Value> = Piece::values(pieces).flat_map(|value| self.expr(frame, value)).collect();
        if self.is_search {
            return;
        }
        let failed = self.has_failed();
        let mut args = vec![self.builder.not(failed)];
        args.extend(components.into_iter().flat_map(|component| self.builder.words(component)));
        self.builder.add(&op(self.builder.plan.messages.of(statement)), &args);
    }

    fn fail(&mut self) {
        let locals = &mut self.builder.function.locals;
        let failed = *self
            .assertions
            .failed
            .get_or_insert_with(|| locals.push(Local { ty: Base::Bool, length: 1, variable: None }));
        let yes = self.builder.bool(true);
        let first = self.builder.constant(Base::Uint, 0);
        self.builder.write_local(failed, yes, first, yes);
        self.assertions.count += 1;
        self.assertions.may_have_failed = true;
    }

    fn has_failed(&mut self) -> Value {
        match self.assertions.failed {
            Some(failed) if self.assertions.may_have_failed => {
                let first = self.builder.constant(Base::Uint, 0);
                self.builder.read_local(failed, first)
            }
            Some(_) | None => self.builder.bool(false),
        }
    }

    /// Returns from the current function if an assertion has failed.
    pub(super) fn return_if_failed(&mut self, frame: &mut Frame) {
        if self.assertions.may_have_failed && !self.builder.is_unreachable() {
            let mut leaves = self.has_failed();
            if frame.loops.is_empty() {
                leaves = self.builder.binary(BinaryOp::Or, leaves, frame.state[SKIPS]);
            }
            self.return_if(frame, leaves);
        }
        self.assertions.may_have_failed = false;
    }
}
