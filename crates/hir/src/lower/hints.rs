//! Turns checked hints into the entries of a program's table.

use cgis_ir::{Branching, FunctionId, Hinted, Hints, Inlining, ScheduleHints, Tunable, WrittenHint};
use cgis_syntax::TextRange;

use super::link::Linker;
use crate::checker::{Task, body};
use crate::facts::{Construct, ConstructKind};
use crate::{Facts, Hint, HintKind, Profile};

impl Linker<'_> {
    /// The schedule hints of the kernel at `range` among the steps of `facts`: those of its `forall`, and then those of
    /// the procedures that it calls, from the last call to the first. Records where they stand.
    pub(super) fn schedule_hints(&mut self, facts: &Facts, range: TextRange, task: &Task) -> ScheduleHints {
        let (closure, combine) = match task {
            Task::Map(closure, _) => (closure, None),
            Task::Fold { elements, combine, .. } => (elements, Some(combine)),
            Task::Product(_) | Task::Sort { .. } => return ScheduleHints::default(),
        };
        let is_around = |it: &&Construct| it.kind == ConstructKind::Forall && it.head.start() <= range.start();
        let forall = facts.constructs.iter().rfind(is_around).expect("a kernel of the text stands in a `forall`");
        let mut written = self.written_hints(facts, forall);
        for callee in closure.code.callees.iter().chain(combine).rev() {
            let facts = &body(self.db, self.root, callee.clone()).facts;
            for procedure in facts.constructs.iter().filter(|it| it.kind == ConstructKind::Procedure) {
                written.extend(self.written_hints(facts, procedure));
            }
        }
        let hints = written.iter().map(|hint| (hint.tunable, hint.value)).collect();
        if !written.is_empty() {
            let span = self.span(&facts.site(range));
            self.program.hints.schedules.insert(span, written);
        }
        hints
    }

    /// The schedule hints of one construct that are in force on wgpu.
    fn written_hints(&mut self, facts: &Facts, construct: &Construct) -> Vec<WrittenHint> {
        let mut written = Vec::new();
        for tunable in Tunable::ALL {
            if let Some(hint) = Hint::in_force(&construct.hints, HintKind::Schedule(tunable), Profile::Wgpu) {
                // `no_tiles` and `no_private_bins` have no number, and stand for 0.
                let value = hint.value.unwrap_or(0);
                let span = self.span(&facts.site(hint.range));
                let is_inherited = construct.kind == ConstructKind::Procedure;
                written.push(WrittenHint { tunable, value, span, is_inherited });
            }
        }
        written
    }
}

/// Adds the hints of one procedure, or of a kernel in a `forall`.
pub(super) fn record<'a>(table: &mut Hints, function: FunctionId, constructs: impl IntoIterator<Item = &'a Construct>) {
    for construct in constructs.into_iter().filter(|construct| !construct.hints.is_empty()) {
        let hints = &construct.hints;
        let key = || (function, construct.stmt.expect("a branch or a loop of a procedure is a statement"));
        match construct.kind {
            ConstructKind::Procedure => table.inlining.extend(inlining(hints).map(|it| (function, it))),
            ConstructKind::Then => table.accept.extend(branching(hints).map(|it| (key(), it))),
            ConstructKind::Else => table.reject.extend(branching(hints).map(|it| (key(), it))),
            ConstructKind::Loop => table.loops.extend(max_count(hints).map(|it| (key(), it))),
            ConstructKind::Interface | ConstructKind::Forall => {}
        }
    }
}

pub(super) fn max_count(hints: &[Hint]) -> Option<Hinted<u32>> {
    answers(hints, |hint| hint.value)
}

pub(super) fn no_texture_reuse(hints: &[Hint]) -> Option<Hinted<()>> {
    answers(hints, |hint| (hint.kind == HintKind::NoTextureReuse).then_some(()))
}

fn inlining(hints: &[Hint]) -> Option<Hinted<Inlining>> {
    answers(hints, |hint| match hint.kind {
        HintKind::ForceInline => Some(Inlining::Always),
        HintKind::NeverInline => Some(Inlining::Never),
        _ => None,
    })
}

fn branching(hints: &[Hint]) -> Option<Hinted<Branching>> {
    answers(hints, |hint| match hint.kind {
        HintKind::ForceConversion => Some(Branching::Select),
        HintKind::NoConversion => Some(Branching::Jump),
        _ => None,
    })
}

/// What `hints` say about one question, unless none of them has an `answer`.
fn answers<T>(hints: &[Hint], answer: impl Fn(&Hint) -> Option<T>) -> Option<Hinted<T>> {
    let all: Vec<_> = hints.iter().filter_map(|hint| Some((hint.profile, answer(hint)?))).collect();
    if all.is_empty() { None } else { Some(Hinted(all)) }
}
