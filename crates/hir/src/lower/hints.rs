//! Turns checked hints into the entries of a program's table.

use cgis_ir::{Branching, FunctionId, Hinted, Hints, Inlining};

use crate::facts::{Construct, ConstructKind};
use crate::{Hint, HintKind};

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
            ConstructKind::Interface => {}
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
    (!all.is_empty()).then_some(Hinted(all))
}
