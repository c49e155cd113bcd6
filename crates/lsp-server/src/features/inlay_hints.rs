//! Inlay hints: each call's time in the latest run, the `expect` lines that held, each line's counts, what was
//! printed, the values of a trace, and types, flows, conversions and streams' places.

use cgis_ide::{File, InlayKind, TextRange, TextSize};
use tower_lsp_server::ls_types::*;

use crate::view::View;

/// The hints in a range, of the kinds that are switched on.
pub(crate) fn answer(view: &View, file: File, params: &InlayHintParams) -> Option<Vec<InlayHint>> {
    let visible = view.text_range(file, params.range);
    let wanted = view.settings.inlay_hints;
    let mut hints = if wanted.times { times(view, file, visible) } else { Vec::new() };
    hints.extend(passes(view, file, visible));
    hints.extend(counts(view, file, visible));
    hints.extend(printed(view, file, visible));
    hints.extend(traced(view, file, visible));
    let places = if wanted.packing { view.analysis.packing_hints(file, visible) } else { Vec::new() };
    for hint in view.analysis.inlay_hints(file, visible).into_iter().chain(places) {
        let (is_wanted, kind) = match hint.kind {
            InlayKind::Type => (wanted.types, InlayHintKind::TYPE),
            InlayKind::Flow => (wanted.flows, InlayHintKind::PARAMETER),
            InlayKind::Conversion => (wanted.conversions, InlayHintKind::TYPE),
            InlayKind::Packing => (wanted.packing, InlayHintKind::TYPE),
        };
        if !is_wanted {
            continue;
        }
        let position = view.position(file, hint.offset);
        let insertion = || vec![TextEdit::new(Range::new(position, position), format!("{} ", hint.label))];
        hints.push(InlayHint {
            position,
            kind: Some(kind),
            text_edits: hint.insertable.then(insertion),
            label: InlayHintLabel::String(hint.label),
            tooltip: hint.tooltip.map(InlayHintTooltip::String),
            padding_left: (hint.kind == InlayKind::Packing).then_some(true),
            padding_right: Some(matches!(hint.kind, InlayKind::Type | InlayKind::Flow)),
            data: None,
        });
    }
    Some(hints)
}

fn times(view: &View, file: File, visible: TextRange) -> Vec<InlayHint> {
    let Some(measured) = view.results.latest(view.program(file)) else { return Vec::new() };
    let staleness = measured.staleness(view);
    let shown = staleness.calls.iter().filter(|call| call.file == file && visible.contains_inclusive(call.range.end()));
    let hints = shown.filter_map(|call| {
        Some(run_hint(view.position(file, call.range.end()), measured.time_of(call)?, measured.explanation_of(call)?))
    });
    hints.collect()
}

/// A tick after each `expect` line, for each run in which it held.
fn passes(view: &View, file: File, visible: TextRange) -> impl Iterator<Item = InlayHint> {
    view.results.reports_with_verdicts(view, file).flat_map(move |report| {
        let ends = report.verdicts.iter().filter(|verdict| verdict.passed).map(|verdict| verdict.span.end.into());
        ends.filter(move |&end| visible.contains_inclusive(end)).map(move |end| {
            let label = format!("✓ {}", report.run.as_deref().unwrap_or("passed"));
            let device = report.device.as_ref().map(|device| format!(" on {}", device.name)).unwrap_or_default();
            run_hint(view.position(file, end), label, format!("This held in the last run{device}."))
        })
    })
}

/// At the end of each line, what it did in the last counted run.
fn counts(view: &View, file: File, visible: TextRange) -> impl Iterator<Item = InlayHint> {
    let text = file.text(view.analysis.db());
    view.results.counts(view, file).iter().filter_map(move |line| {
        let rest = text.get(line.start as usize..)?.lines().next()?;
        let end = (line.start + rest.trim_end().len() as u32).into();
        let label = || [vec![line.rate()], line.remarks()].concat().join(" · ");
        visible.contains_inclusive(end).then(|| run_hint(view.position(file, end), label(), line.explanation()))
    })
}

/// After each `print`, what it wrote in the last run.
fn printed(view: &View, file: File, visible: TextRange) -> impl Iterator<Item = InlayHint> {
    let text = file.text(view.analysis.db());
    view.results.printed(view, file).into_iter().filter_map(move |print| {
        let has_semicolon = text.get(print.end.into()..)?.starts_with(';');
        let end = print.end + TextSize::new(has_semicolon.into());
        visible.contains_inclusive(end).then(|| run_hint(view.position(file, end), print.label, print.tooltip))
    })
}

/// After each statement, what it made at the traced element.
fn traced(view: &View, file: File, visible: TextRange) -> impl Iterator<Item = InlayHint> {
    let all = view.values.hints(view).iter();
    let shown = all.filter(move |it| it.statement.file == file && visible.contains_inclusive(it.offset));
    shown.map(move |it| run_hint(view.position(file, it.offset), it.label.clone(), it.explanation.clone()))
}

/// A hint that tells of a run.
fn run_hint(position: Position, label: String, tooltip: String) -> InlayHint {
    InlayHint {
        position,
        label: InlayHintLabel::String(label),
        tooltip: Some(InlayHintTooltip::String(tooltip)),
        padding_left: Some(true),
        padding_right: None,
        kind: None,
        text_edits: None,
        data: None,
    }
}
