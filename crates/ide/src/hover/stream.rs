//! A stream's flow, size, border and users.

use cgis_hir::{Db, File, Symbol, TextRange, counted, listed, step_facts, stream_format, stream_sizes};
use cgis_ir::Flow;
use cgis_syntax::{AstNode, SyntaxKind as K, SyntaxNode, ast};
use rustc_hash::FxHashSet;

use super::HoverSection::{self, Prose};
use super::manual;
use crate::kernels::{is_in_steps, is_position, kernel_around};

/// What follows the declaration of a local stream.
pub(super) fn local(db: &dyn Db, root: File, stream: &Symbol) -> HoverSection {
    let size = size(db, root, stream).map(|size| format!(" {size}")).unwrap_or_default();
    Prose(format!("A local stream. It starts as zero each time, and lives to the end of its block.{size}"))
}

/// What reads of a stream parameter see, inside the stream and past its edges.
pub(super) fn rules(param: &ast::Param) -> Option<HoverSection> {
    if is_in_steps(param.syntax()) {
        return Some(Prose("The caller's stream itself, not a copy.".into()));
    }
    let inside = match param.flow()? {
        ast::Flow::Inplace => manual::meaning("inplace"),
        ast::Flow::Inout => Some("Reads see the data as it was before the call, even after a store.".into()),
        ast::Flow::In | ast::Flow::Out | ast::Flow::Reduce => None,
    };
    let outside = match param.border().and_then(|border| border.token()) {
        Some(word) => manual::meaning(word.text()),
        None if param.flow()? == ast::Flow::Out => Some("A store past an edge does nothing.".into()),
        None => manual::meaning("clamp"),
    };
    Some(Prose(inside.into_iter().chain(outside).collect::<Vec<_>>().join(" ")))
}

/// What follows the declaration of a global stream.
pub(super) fn sections(db: &dyn Db, root: File, stream: &Symbol) -> [HoverSection; 2] {
    let flow = match stream.flow.as_ref().map(|(flow, _)| flow) {
        Some(Flow::In) => "An input, which the host sets.",
        Some(Flow::Out) => "An output, which the host reads.",
        Some(Flow::InOut) => "An input and an output.",
        None => "Internal to the program.",
    };
    let size = size(db, root, stream).map(|size| format!(" {size}")).unwrap_or_default();
    let [readers, writers] =
        users(db, root, stream).map(|names| if names.is_empty() { "no step".into() } else { listed(names) });
    [Prose(format!("{flow}{size}")), Prose(format!("Read by {readers}. Written by {writers}."))]
}

fn size(db: &dyn Db, root: File, stream: &Symbol) -> Option<String> {
    let sizes = stream_sizes(db, root, stream);
    let ty = stream.ty.as_ref()?;
    let format = stream_format(db, root, stream);
    let each = u128::from(format.map_or(ty.bytes(), |format| format.bytes() * ty.components()));
    let spell = |&(text, value): &(&str, Option<u32>)| {
        value.map_or_else(|| format!("`{}`", text.replace(['`', '\n', '\r'], " ")), |value| value.to_string())
    };
    let shape = sizes.iter().map(spell).collect::<Vec<_>>().join(" × ");
    let total = sizes.iter().try_fold(each, |total, (_, value)| total.checked_mul((*value)?.into()));
    let total = total.map(|total| format!(", {} in all", bytes(total))).unwrap_or_default();
    let rounding = format.map(|format| format!(" Every store rounds to `{}`.", format.name())).unwrap_or_default();
    (!sizes.is_empty()).then(|| format!("{shape} elements of {}{total}.{rounding}", counted(each as usize, "byte")))
}

fn bytes(count: u128) -> String {
    match [(30, "GiB"), (20, "MiB"), (10, "KiB")].into_iter().find(|(bits, _)| count >> bits > 0) {
        Some((bits, unit)) => format!("{:.1} {unit}", count as f64 / f64::from(1u32 << bits)),
        None => format!("{count} bytes"),
    }
}

/// The steps that read the stream, and those that write it, directly or through an iterator.
fn users(db: &dyn Db, root: File, stream: &Symbol) -> [Vec<String>; 2] {
    let mut users: [Vec<String>; 2] = [Vec::new(), Vec::new()];
    for facts in step_facts(db, root) {
        for reference in &facts.references {
            let owner = reference.symbol.iterated().unwrap_or(&reference.symbol);
            if owner.site != stream.site {
                continue;
            }
            let Some(flow) = reference.usage else { continue };
            let step = facts.item.syntax::<ast::Stmt>(db);
            let Some(name) = step.and_then(|step| user(step.syntax(), reference.range)) else { continue };
            for (names, applies) in users.iter_mut().zip([flow.reads(), flow.writes()]) {
                if applies {
                    names.push(name.clone());
                }
            }
        }
    }
    for names in &mut users {
        let mut seen = FxHashSet::default();
        names.retain(|name| seen.insert(name.clone()));
    }
    users
}

/// The name of the step that gets the data at `range`. Declaring an iterator or asking for its position touches none.
fn user(step: &SyntaxNode, range: TextRange) -> Option<String> {
    let name = step.covering_element(range).ancestors().next()?;
    if name.ancestors().any(|node| is_position(&node) || node.kind() == K::IteratorDecl) {
        return None;
    }
    if kernel_around(&name).is_some() {
        return Some("forall".into());
    }
    match name.ancestors().find(|node| matches!(node.kind(), K::CallStmt | K::Show | K::MatrixStep)) {
        Some(call) => Some(call.first_token().filter(|token| token.kind().is_word())?.text().to_owned()),
        None => Some("CONTROL".into()),
    }
}
