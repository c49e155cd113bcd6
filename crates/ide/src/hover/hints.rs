//! What a hint does where it stands, and how often a loop runs.

use cgis_hir::{Bound, Construct, ConstructKind, Facts, Hint, HintKind, Profile, TextSize};
use cgis_syntax::{AstNode, SyntaxNode, SyntaxToken, ast};

use super::HoverSection::{self, Code, Prose};
use super::{Hover, manual};

/// The hover for a token of `entry`, in an item that begins at `start`. Programs are checked for `current`.
pub(super) fn hover(
    entry: &ast::HintEntry,
    token: &SyntaxToken,
    facts: Option<&Facts>,
    start: TextSize,
    current: Profile,
) -> Option<Hover> {
    if entry.profile().as_ref() == Some(token) {
        let text = manual::profile_meaning(Profile::from_name(token.text())?);
        return Some(Hover { range: token.text_range(), sections: vec![Prose(text.into())] });
    }
    let kind = HintKind::from_name(entry.name()?.text())?;
    let range = entry.syntax().text_range();
    let mut sections = vec![Code(super::declaration::one_line(entry.syntax(), range.end())), Prose(kind.doc().into())];
    let constructs = facts.iter().flat_map(|facts| &facts.constructs);
    let mut hints = constructs.flat_map(|it| it.hints.iter().map(move |hint| (*hint, &it.hints[..], it.bound)));
    let found = hints.find(|(hint, ..)| hint.range + start == range);
    match found.or_else(|| Some((interface_hint(entry, kind)?, &[], None))) {
        Some((hint, neighbours, bound)) => {
            let lines = Profile::CHECKABLE.map(|profile| {
                let mark = if profile == current { " (selected)" } else { "" };
                format!("- `{profile}`{mark}: {}", effect(neighbours, &hint, profile))
            });
            sections.push(Prose(lines.join("\n")));
            sections.extend(max_count(&hint).map(|count| Prose(verdict(bound, count))));
        }
        None => sections.push(Prose(format!(
            "This one is ignored: it is faulty, repeated or out of place. It belongs {}.",
            kind.place()
        ))),
    }
    Some(Hover { range, sections })
}

/// The hint that `entry` spells, if it is a sound one that stands by itself in INTERFACE or in a fragment.
fn interface_hint(entry: &ast::HintEntry, kind: HintKind) -> Option<Hint> {
    let hint = entry.syntax().parent().filter(|hint| hint.parent().is_some_and(|it| it.parent().is_none()))?;
    let section = std::iter::successors(hint.prev_sibling(), SyntaxNode::prev_sibling).find_map(ast::Section::cast);
    let is_placed = section.is_none_or(|section| section.kind() == Some(ast::SectionKind::Interface));
    let profile = match entry.profile() {
        Some(prefix) => Some(Profile::from_name(prefix.text())?),
        None => None,
    };
    let is_sound = is_placed && kind.fits(ConstructKind::Interface) && entry.value().is_none();
    is_sound.then(|| Hint { kind, profile, value: None, range: entry.syntax().text_range() })
}

/// What is proved about the iterations of a loop, in an item that begins at `start`.
pub(super) fn iterations(facts: &Facts, start: TextSize, node: &SyntaxNode) -> Option<HoverSection> {
    let is_it =
        |it: &&Construct| it.kind == ConstructKind::Loop && it.head.start() + start == node.text_range().start();
    Some(Prose(format!("{}.", proved(facts.constructs.iter().find(is_it)?.bound?))))
}

fn proved(Bound { iterations, exact }: Bound) -> String {
    let how = if exact { "exactly" } else { "at most" };
    let plural = if iterations == 1 { "" } else { "s" };
    format!("This loop runs {how} {iterations} iteration{plural}")
}

/// The number of `hint`, if that is a `max_count`.
fn max_count(hint: &Hint) -> Option<u32> {
    if hint.kind == HintKind::MaxCount { hint.value } else { None }
}

/// How a `max_count` compares with what is proved.
fn verdict(bound: Option<Bound>, count: u32) -> String {
    match bound {
        None => "No bound is proved for this loop, so the count is taken on trust.".into(),
        Some(bound) if bound.iterations <= count => format!("{}, so the count holds.", proved(bound)),
        Some(bound) if bound.exact => format!("{}, so the count is too low.", proved(bound)),
        Some(bound) => format!("{}, so the count holds only if it ends early.", proved(bound)),
    }
}

/// What one of `all` the hints of a construct does under `profile`.
fn effect(all: &[Hint], hint: &Hint, profile: Profile) -> String {
    use HintKind::*;
    if let Some(prefix) = hint.profile.filter(|&prefix| prefix != profile) {
        return format!("nothing; it is for `{prefix}`");
    }
    if let Some(other) = Hint::in_force(all, hint.kind, profile).filter(|&other| other != hint) {
        let value = other.value.map(|value| format!("={value}")).unwrap_or_default();
        return format!("overridden by `{profile}:{}{value}`", other.kind.name());
    }
    if let Some(why) = hint.kind.obstacle(profile) {
        return format!("nothing; it {why}");
    }
    if max_count(hint).is_some_and(|count| count > profile.max_count()) {
        return format!("refused; its loops run at most {} iterations", profile.max_count());
    }
    let text = match (hint.kind, profile) {
        (ForceConversion, Profile::Wgpu) => "assignments become `select`s; calls, loops and jumps still branch",
        (NoConversion, Profile::Wgpu) => "the branch stays an `if`",
        (MaxCount, Profile::Wgpu) => "an innermost loop without `continue` is unrolled up to 4 times",
        (ForceInline, Profile::Wgpu) => "the body is written out at each call, unless it has a `return`",
        (NeverInline, Profile::Wgpu) => "it stays a function, and its kernel takes one element a thread",
        (Schedule(_) | NoTiles | NoPrivateBins, Profile::Wgpu) => {
            "obeyed if the kernel and the device allow it; a run warns if they do not"
        }
        (ForceConversion, Profile::Cpu) => "the branch runs even when no lane takes it",
        (NoConversion, Profile::Cpu) => "the branch is skipped when no lane takes it",
        (ForceInline | NeverInline, Profile::Cpu) => "nothing; every call is inlined",
        (MaxCount, Profile::Cpu) => "nothing; the condition alone ends the loop",
        (NoTextureReuse, Profile::Wgpu | Profile::Cpu) => "nothing; it has no textures",
        (NoTextureReuse, _) => "a group's free channels need no copy",
        _ => "accepted; programs are only checked for this GPU",
    };
    text.into()
}
