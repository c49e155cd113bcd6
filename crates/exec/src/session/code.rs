//! The steps of CONTROL, compiled to a flat list of instructions with jumps.

use std::ops::Range;

use cgis_ir::{ExpansionId, KernelId, Program, ScalarId, Span, Step, StepId, StepKind, StreamId, StreamView};

/// CONTROL, compiled.
#[derive(Debug, Default)]
pub(super) struct Code {
    /// Those of the expansions, then those of CONTROL itself.
    pub(super) instructions: Vec<(StepId, Instruction)>,
    /// By expansion, the numbers of its instructions.
    pub(super) expansions: Vec<Range<usize>>,
    /// By label, the number of the instruction that follows it.
    pub(super) labels: Vec<usize>,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Label(pub(super) usize);

#[derive(Debug)]
pub(super) enum Instruction {
    Launch(KernelId),
    Show,
    Swap(StreamView, StreamView),
    Clear(StreamId),
    Enter(ExpansionId, Span),
    Jump(Label),
    JumpUnless(ScalarId, Label),
    EnterLoop {
        head: Span,
        max_count: Option<u32>,
    },
    /// The innermost loop has passed its test.
    CountIteration,
    LeaveLoop,
    Return,
}

/// Where `continue` and `break` lead in one loop.
#[derive(Clone, Copy)]
struct LoopLabels {
    next: Label,
    end: Label,
}

impl Code {
    pub(super) fn new(program: &Program) -> Self {
        let mut code = Self::default();
        for expansion in program.expansions.values() {
            let start = code.instructions.len();
            code.add_block(&expansion.body, None);
            code.expansions.push(start..code.instructions.len());
        }
        code.add_block(&program.control, None);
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
                emit(self, Instruction::CountIteration);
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
            StepKind::Clear(stream) => emit(self, Instruction::Clear(*stream)),
            StepKind::Enter(expansion) => emit(self, Instruction::Enter(*expansion, *span)),
            StepKind::Call(_) | StepKind::Choose(_) | StepKind::Require(_) | StepKind::Refuse(_) => {
                unreachable!("a program is expanded before it runs")
            }
        }
    }
}
