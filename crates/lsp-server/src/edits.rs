//! Edits of several files, in the form that the editor takes.

use cgis_ide::{File, FileRange};
use tower_lsp_server::ls_types::*;

use crate::view::View;

impl View {
    /// The edit that puts each text in its place, or why there is none. Where the editor takes versions, it can tell
    /// that a document has changed since.
    pub(crate) fn workspace_edit(
        &self,
        edits: impl IntoIterator<Item = (FileRange, String)>,
    ) -> Result<WorkspaceEdit, String> {
        let mut files: Vec<(File, Uri, Vec<TextEdit>)> = Vec::new();
        for (FileRange { file, range }, text) in edits {
            let edit = TextEdit::new(self.range(file, range), text);
            if let Some((_, _, edits)) = files.iter_mut().rfind(|(known, ..)| *known == file) {
                edits.push(edit);
            } else {
                let unreachable = || format!("`{}` cannot be edited", file.path(self.analysis.db()).display());
                files.push((file, self.uri(file).ok_or_else(unreachable)?, vec![edit]));
            }
        }
        if !self.abilities.versioned_edits {
            return Ok(WorkspaceEdit::new(files.into_iter().map(|(_, uri, edits)| (uri, edits)).collect()));
        }
        let documents = files.into_iter().map(|(file, uri, edits)| {
            let version = self.documents.of_file(file).map(|document| document.version);
            let text_document = OptionalVersionedTextDocumentIdentifier { uri, version };
            TextDocumentEdit { text_document, edits: edits.into_iter().map(OneOf::Left).collect() }
        });
        let document_changes = Some(DocumentChanges::Edits(documents.collect()));
        Ok(WorkspaceEdit { document_changes, ..WorkspaceEdit::default() })
    }
}
