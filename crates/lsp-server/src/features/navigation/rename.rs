//! Renaming. A refusal is an error whose message the editor shows.

use cgis_ide::{File, Renaming};
use tower_lsp_server::jsonrpc::Result;
use tower_lsp_server::ls_types::*;

use crate::errors::failure;
use crate::server::Server;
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

/// The edits of a rename. The user is told if a run's random inputs change with it.
pub(crate) async fn answer(server: &Server, params: RenameParams) -> Result<Option<WorkspaceEdit>> {
    let name = params.new_name.clone();
    let found = server.answer(params, |it| &it.text_document_position.text_document.uri, edit).await?;
    let Some((edit, redraws)) = found.transpose()? else { return Ok(None) };
    if redraws {
        let message = format!("Random inputs are drawn by name, so runs get other random numbers with `{name}`.");
        server.outbox.show(MessageType::WARNING, message);
    }
    Ok(Some(edit))
}

fn edit(view: &View, file: File, params: &RenameParams) -> Option<Result<(WorkspaceEdit, bool)>> {
    let offset = view.offset(file, params.text_document_position.position);
    let name = &params.new_name;
    let edit = view.analysis.rename(file, offset, name).and_then(|Renaming { places, redraws }| {
        Ok((view.workspace_edit(places.into_iter().map(|place| (place, name.clone())))?, redraws))
    });
    Some(edit.map_err(failure))
}
