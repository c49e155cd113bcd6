//! Renaming. A refusal is an error whose message the editor shows.

use std::collections::HashMap;

use cgis_ide::File;
use tower_lsp_server::jsonrpc::Result;
use tower_lsp_server::ls_types::*;

use crate::errors::failure;
use crate::view::View;

/// The name that would change.
pub(crate) fn prepare(
    view: &View,
    file: File,
    at: &TextDocumentPositionParams,
) -> Option<Result<PrepareRenameResponse>> {
    let range = view.analysis.prepare_rename(file, view.offset(file, at.position));
    Some(range.map(|range| PrepareRenameResponse::Range(view.range(file, range))).map_err(failure))
}

/// The edits of a rename.
pub(crate) fn edit(view: &View, file: File, params: &RenameParams) -> Option<Result<WorkspaceEdit>> {
    let (offset, name) = (view.offset(file, params.text_document_position.position), &params.new_name);
    let edit = view.analysis.rename(file, offset, name).and_then(|places| {
        let mut changes: HashMap<Uri, Vec<TextEdit>> = HashMap::new();
        for place in places {
            let unreachable = || format!("`{}` cannot be edited", place.file.path(view.analysis.db()).display());
            let Location { uri, range } = view.location(place).ok_or_else(unreachable)?;
            changes.entry(uri).or_default().push(TextEdit::new(range, name.clone()));
        }
        Ok(WorkspaceEdit::new(changes))
    });
    Some(edit.map_err(failure))
}
