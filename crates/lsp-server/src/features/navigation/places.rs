//! Definitions, references, highlights, links, folds and selections.

use cgis_ide::{File, FoldKind, OccurrenceRole};
use tower_lsp_server::ls_types::*;

use crate::view::View;

/// The kinds of fold that are sent, which are those that the protocol has always had.
pub(crate) static FOLD_KINDS: [FoldingRangeKind; 3] =
    [FoldingRangeKind::Comment, FoldingRangeKind::Imports, FoldingRangeKind::Region];

/// Where a name is declared.
pub(crate) fn definition(view: &View, file: File, at: &TextDocumentPositionParams) -> Option<GotoDefinitionResponse> {
    Some(view.destination(view.analysis.definition(file, view.offset(file, at.position))?)?.into())
}

/// Where a value's type is declared.
pub(crate) fn type_definition(
    view: &View,
    file: File,
    at: &TextDocumentPositionParams,
) -> Option<GotoDefinitionResponse> {
    Some(view.destination(view.analysis.type_definition(file, view.offset(file, at.position))?)?.into())
}

/// The mentions of a name in the workspace.
pub(crate) fn references(view: &View, file: File, params: &ReferenceParams) -> Option<Vec<Location>> {
    let all = view.analysis.references(file, view.offset(file, params.text_document_position.position)).into_iter();
    let wanted = all.filter(|it| params.context.include_declaration || it.role != OccurrenceRole::Declaration);
    Some(wanted.filter_map(|it| view.destination(it.place)).collect())
}

/// The mentions of a name in its document.
pub(crate) fn highlights(view: &View, file: File, at: &TextDocumentPositionParams) -> Option<Vec<DocumentHighlight>> {
    let highlights = view.analysis.highlights(file, view.offset(file, at.position)).into_iter().map(|it| {
        let kind = match it.role {
            OccurrenceRole::Declaration => DocumentHighlightKind::TEXT,
            OccurrenceRole::Read => DocumentHighlightKind::READ,
            OccurrenceRole::Write => DocumentHighlightKind::WRITE,
        };
        DocumentHighlight { range: view.range(file, it.place.range), kind: Some(kind) }
    });
    Some(highlights.collect())
}

/// The paths of a document's imports.
pub(crate) fn links(view: &View, file: File, _: &DocumentLinkParams) -> Option<Vec<DocumentLink>> {
    let links = view.analysis.import_links(file).into_iter().filter_map(|link| {
        let range = view.range(file, link.range);
        let target = Some(view.uri(link.target)?);
        Some(DocumentLink { range, target, tooltip: None, data: None })
    });
    Some(links.collect())
}

/// What can be folded, in whole lines.
pub(crate) fn folds(view: &View, file: File, _: &FoldingRangeParams) -> Option<Vec<FoldingRange>> {
    let folds = view.analysis.folds(file).into_iter().map(|fold| {
        let kind = match fold.kind {
            FoldKind::Code => None,
            FoldKind::Comment => Some(FoldingRangeKind::Comment),
            FoldKind::Imports => Some(FoldingRangeKind::Imports),
            FoldKind::Region => Some(FoldingRangeKind::Region),
        };
        let kind = kind.filter(|kind| view.abilities.fold_kinds.contains(kind));
        FoldingRange { start_line: fold.first_line, end_line: fold.last_line, kind, ..FoldingRange::default() }
    });
    Some(folds.collect())
}

/// How a selection grows from each position.
pub(crate) fn selections(view: &View, file: File, params: &SelectionRangeParams) -> Option<Vec<SelectionRange>> {
    let chains = params.positions.iter().map(|&position| {
        view.analysis.selections(file, view.offset(file, position)).into_iter().rfold(None, |parent, range| {
            Some(SelectionRange { range: view.range(file, range), parent: parent.map(Box::new) })
        })
    });
    chains.collect()
}
