//! Completion.

use cgis_ide::{Completion, CompletionKind, File, TextRange};
use tower_lsp_server::ls_types::*;

use crate::features::hover::documentation;
use crate::view::View;

/// The kinds of completion that are sent. The first version of the protocol had them all.
pub(crate) static KINDS: [CompletionItemKind; 10] = [
    CompletionItemKind::VARIABLE,
    CompletionItemKind::FIELD,
    CompletionItemKind::VALUE,
    CompletionItemKind::FUNCTION,
    CompletionItemKind::CLASS,
    CompletionItemKind::KEYWORD,
    CompletionItemKind::PROPERTY,
    CompletionItemKind::MODULE,
    CompletionItemKind::FILE,
    CompletionItemKind::SNIPPET,
];

/// What fits at a position. The list depends on the letters typed, so the editor is told to ask again.
pub(crate) fn answer(view: &View, file: File, at: &TextDocumentPositionParams) -> Option<CompletionResponse> {
    let found = view.analysis.completions(file, view.offset(file, at.position), view.abilities.snippets)?;
    let range = view.range(file, found.range);
    let item = |(rank, completion): (usize, Completion)| CompletionItem {
        kind: Some(kind(completion.kind)).filter(|kind| view.abilities.completion_kinds.contains(kind)),
        detail: completion.detail,
        label_details: match &completion.import {
            Some(import) if view.abilities.label_details => {
                Some(CompletionItemLabelDetails { detail: None, description: Some(import.path.into()) })
            }
            Some(_) | None => None,
        },
        additional_text_edits: (completion.import)
            .map(|import| vec![TextEdit::new(view.range(file, TextRange::empty(import.offset)), import.text)]),
        documentation: completion.documentation.map(|it| documentation(it, view.abilities.completion_markdown)),
        sort_text: Some(format!("{rank:04}")),
        insert_text_format: completion.snippet.is_some().then_some(InsertTextFormat::SNIPPET),
        text_edit: Some(TextEdit::new(range, completion.snippet.unwrap_or_else(|| completion.label.clone())).into()),
        label: completion.label,
        ..CompletionItem::default()
    };
    let items = found.items.into_iter().enumerate().map(item).collect();
    Some(CompletionResponse::List(CompletionList { is_incomplete: true, items }))
}

fn kind(kind: CompletionKind) -> CompletionItemKind {
    match kind {
        CompletionKind::Variable => CompletionItemKind::VARIABLE,
        CompletionKind::Field => CompletionItemKind::FIELD,
        CompletionKind::Constant => CompletionItemKind::VALUE,
        CompletionKind::Function => CompletionItemKind::FUNCTION,
        CompletionKind::Type => CompletionItemKind::CLASS,
        CompletionKind::Keyword => CompletionItemKind::KEYWORD,
        CompletionKind::Hint => CompletionItemKind::PROPERTY,
        CompletionKind::Profile => CompletionItemKind::MODULE,
        CompletionKind::File => CompletionItemKind::FILE,
        CompletionKind::Snippet => CompletionItemKind::SNIPPET,
    }
}
