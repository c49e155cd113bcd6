//! The symbols of a document and of the workspace, and the call hierarchy.

#![allow(deprecated, reason = "the protocol's symbols cannot be built without their `deprecated` field")]

use cgis_ide::{File, OutlineEntry, OutlineKind, SymbolKind as Declared};
use tower_lsp_server::ls_types::*;

use crate::abilities::ValueSet;
use crate::view::View;

/// The kinds of symbol that are sent. The last three came with a later version of the protocol.
pub(crate) static KINDS: [SymbolKind; 12] = [
    SymbolKind::VARIABLE,
    SymbolKind::MODULE,
    SymbolKind::NAMESPACE,
    SymbolKind::FIELD,
    SymbolKind::FUNCTION,
    SymbolKind::CONSTANT,
    SymbolKind::ARRAY,
    SymbolKind::CLASS,
    SymbolKind::METHOD,
    SymbolKind::STRUCT,
    SymbolKind::EVENT,
    SymbolKind::OPERATOR,
];

/// The kinds that an editor takes if it lists none.
pub(crate) fn original_kinds() -> &'static [SymbolKind] {
    &KINDS[..KINDS.len() - 3]
}

/// A document's outline: a tree if the editor can show one.
pub(crate) fn document(view: &View, file: File, _: &DocumentSymbolParams) -> Option<DocumentSymbolResponse> {
    let outline = view.analysis.outline(file);
    if view.abilities.nested_symbols {
        return Some(DocumentSymbolResponse::Nested(outline.into_iter().map(|entry| nested(view, entry)).collect()));
    }
    let mut symbols = Vec::new();
    for entry in &outline {
        entry.walk(None, &mut |entry, container| {
            let kind = declared_kind(entry.kind, view.abilities.document_symbol_kinds);
            symbols.extend(view.location(entry.place).map(|place| flat(entry, kind, container.map(Into::into), place)));
        });
    }
    Some(DocumentSymbolResponse::Flat(symbols))
}

/// The workspace's declarations that fit `query`.
pub(crate) fn workspace(view: &View, query: &str) -> Option<WorkspaceSymbolResponse> {
    let symbols = view.analysis.workspace_symbols(query).into_iter().filter_map(|(entry, container)| {
        let file = entry.place.file;
        let kind = declared_kind(entry.kind, view.abilities.workspace_symbol_kinds);
        Some(flat(&entry, kind, container, Location::new(view.uri(file)?, view.range(file, entry.focus))))
    });
    Some(WorkspaceSymbolResponse::Flat(symbols.collect()))
}

/// The root of a call hierarchy.
pub(crate) fn call_root(view: &View, file: File, at: &TextDocumentPositionParams) -> Option<Vec<CallHierarchyItem>> {
    Some(vec![call_item(view, view.analysis.call_node(file, view.offset(file, at.position))?)?])
}

/// Who calls `item`.
pub(crate) fn callers(view: &View, file: File, item: &CallHierarchyItem) -> Option<Vec<CallHierarchyIncomingCall>> {
    let edges = view.analysis.incoming_calls(file, view.offset(file, item.selection_range.start));
    let calls = edges.into_iter().filter_map(|edge| {
        let from_ranges = edge.ranges.iter().map(|&range| view.range(edge.other.place.file, range)).collect();
        Some(CallHierarchyIncomingCall { from: call_item(view, edge.other)?, from_ranges })
    });
    Some(calls.collect())
}

/// What `item` calls.
pub(crate) fn callees(view: &View, file: File, item: &CallHierarchyItem) -> Option<Vec<CallHierarchyOutgoingCall>> {
    let edges = view.analysis.outgoing_calls(file, view.offset(file, item.selection_range.start));
    let calls = edges.into_iter().filter_map(|edge| {
        let from_ranges = edge.ranges.iter().map(|&range| view.range(file, range)).collect();
        Some(CallHierarchyOutgoingCall { to: call_item(view, edge.other)?, from_ranges })
    });
    Some(calls.collect())
}

fn call_item(view: &View, entry: OutlineEntry) -> Option<CallHierarchyItem> {
    let uri = view.destination_uri(entry.place.file)?;
    let DocumentSymbol { name, kind, detail, range, selection_range, .. } = nested(view, entry);
    Some(CallHierarchyItem { name, kind, tags: None, detail, uri, range, selection_range, data: None })
}

fn nested(view: &View, entry: OutlineEntry) -> DocumentSymbol {
    let children: Vec<DocumentSymbol> = entry.children.into_iter().map(|child| nested(view, child)).collect();
    DocumentSymbol {
        name: entry.name,
        detail: Some(entry.detail).filter(|detail| !detail.is_empty()),
        kind: declared_kind(entry.kind, view.abilities.document_symbol_kinds),
        tags: None,
        deprecated: None,
        range: view.range(entry.place.file, entry.place.range),
        selection_range: view.range(entry.place.file, entry.focus),
        children: Some(children).filter(|children| !children.is_empty()),
    }
}

fn flat(
    entry: &OutlineEntry,
    kind: SymbolKind,
    container_name: Option<String>,
    location: Location,
) -> SymbolInformation {
    SymbolInformation { name: entry.name.clone(), kind, tags: None, deprecated: None, location, container_name }
}

/// The nearest kind that the editor has declared. Every symbol needs one, so any will do as a last resort.
fn declared_kind(entry: OutlineKind, declared: ValueSet<SymbolKind>) -> SymbolKind {
    let best = kind(entry);
    let older = match best {
        SymbolKind::STRUCT => SymbolKind::CLASS,
        SymbolKind::EVENT => SymbolKind::NAMESPACE,
        SymbolKind::OPERATOR => SymbolKind::METHOD,
        _ => best,
    };
    let mut choices = [best, older].into_iter().chain(declared.iter().copied());
    choices.find(|kind| declared.contains(kind)).unwrap_or(older)
}

fn kind(kind: OutlineKind) -> SymbolKind {
    match kind {
        OutlineKind::Program => SymbolKind::MODULE,
        OutlineKind::Section => SymbolKind::NAMESPACE,
        OutlineKind::Run => SymbolKind::EVENT,
        OutlineKind::Step => SymbolKind::OPERATOR,
        OutlineKind::Symbol(Declared::Struct) => SymbolKind::STRUCT,
        OutlineKind::Symbol(Declared::Field) => SymbolKind::FIELD,
        OutlineKind::Symbol(Declared::Procedure | Declared::Template | Declared::Instance) => SymbolKind::FUNCTION,
        OutlineKind::Symbol(Declared::Constant | Declared::Size | Declared::Let) => SymbolKind::CONSTANT,
        OutlineKind::Symbol(Declared::Stream | Declared::LocalStream) => SymbolKind::ARRAY,
        OutlineKind::Symbol(
            Declared::TypeVariable
            | Declared::LocalConstant
            | Declared::KernelSize
            | Declared::Scalar
            | Declared::StreamParameter
            | Declared::Counter
            | Declared::Parameter
            | Declared::Iterator
            | Declared::Local
            | Declared::Gathered
            | Declared::LookedUp
            | Declared::ControlVariable,
        ) => SymbolKind::VARIABLE,
    }
}
