//! Errors, warnings and notes.

use cgis_ide::{Code, File, Severity};
use rustc_hash::FxHashMap;
use tower_lsp_server::ls_types::*;

use crate::view::View;

/// The diagnostics of each open document, and of each other file that has some.
pub(crate) fn all(view: &View) -> Vec<PublishDiagnosticsParams> {
    let mut files: FxHashMap<File, Vec<Diagnostic>> =
        view.documents.all().iter().map(|document| (document.file, Vec::new())).collect();
    let notes = view.analysis.packing_notes();
    let proved = view.analysis.diagnostics();
    let closed = view.analysis.errors_in_closed_programs(view.documents.changed());
    let seen = view.results.faults(view).filter(|seen| !proved.iter().any(|proved| is_duplicate(seen, proved)));
    for found in proved.iter().copied().chain(&closed).chain(seen).chain(&notes) {
        files.entry(found.primary.place.file).or_default().push(convert(view, found));
    }
    if !view.abilities.draws_frames {
        for place in view.values.skipped(view) {
            files.entry(place.file).or_default().push(not_taken(view, view.range(place.file, place.range)));
        }
    }
    let published = files.into_iter().filter_map(|(file, diagnostics)| {
        let version = view.documents.of_file(file).map(|document| document.version);
        Some(PublishDiagnosticsParams::new(view.uri(file)?, diagnostics, version))
    });
    published.collect()
}

/// Has an editor dim code that the traced element has skipped.
fn not_taken(view: &View, range: Range) -> Diagnostic {
    Diagnostic {
        range,
        severity: Some(DiagnosticSeverity::HINT),
        source: Some("cgis".into()),
        message: "not taken by the traced element".into(),
        tags: dimming_tags(view),
        ..Diagnostic::default()
    }
}

/// The tags that have the editor dim code, if it takes them.
fn dimming_tags(view: &View) -> Option<Vec<DiagnosticTag>> {
    view.abilities.unnecessary_tag.then(|| vec![DiagnosticTag::UNNECESSARY])
}

/// Whether a checked run has only `seen` what the checker has `proved` of the same place.
fn is_duplicate(seen: &cgis_ide::Diagnostic, proved: &cgis_ide::Diagnostic) -> bool {
    let mut places = proved.secondary.iter().chain([&proved.primary]).map(|label| label.place);
    !seen.is_error() && seen.code == proved.code && places.any(|place| place == seen.primary.place)
}

/// One diagnostic, with its own label and its help as further lines of the message. So are its other labels, for an
/// editor that takes no related information.
fn convert(view: &View, found: &cgis_ide::Diagnostic) -> Diagnostic {
    let help = found.help.as_ref().map(|help| format!("help: {help}")).unwrap_or_default();
    let mut lines = vec![found.message.clone(), found.primary.text.clone()];
    if !view.abilities.related_information {
        lines.extend(found.secondary.iter().map(|label| {
            let file = label.place.file;
            let name = file.path(view.analysis.db()).file_name().unwrap_or_default().display();
            format!("{name}:{}: {}", view.range(file, label.place.range).start.line + 1, label.text)
        }));
    }
    lines.push(help);
    lines.retain(|line| !line.is_empty());
    let related = found.secondary.iter().filter_map(|label| {
        Some(DiagnosticRelatedInformation { location: view.location(label.place)?, message: label.text.clone() })
    });
    Diagnostic {
        range: view.range(found.primary.place.file, found.primary.place.range),
        severity: Some(match found.severity {
            Severity::Error => DiagnosticSeverity::ERROR,
            Severity::Warning if found.code == Code::PackingCopy => DiagnosticSeverity::INFORMATION,
            Severity::Warning => DiagnosticSeverity::WARNING,
        }),
        code: Some(NumberOrString::String(found.code.name().into())),
        source: Some("cgis".into()),
        message: lines.join("\n"),
        related_information: (view.abilities.related_information && !found.secondary.is_empty())
            .then(|| related.collect()),
        tags: if found.code == Code::Unused { dimming_tags(view) } else { None },
        ..Diagnostic::default()
    }
}
