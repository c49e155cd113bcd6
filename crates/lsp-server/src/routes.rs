//! Which message goes where.

use std::sync::Arc;

use serde_json::Value;
use tower_lsp_server::jsonrpc::Result;
use tower_lsp_server::ls_types::notification::{DidChangeConfiguration, Notification, WorkDoneProgressCancel};
use tower_lsp_server::ls_types::*;
use tower_lsp_server::{ClientSocket, LanguageServer, LspService};

use crate::abilities::Abilities;
use crate::capabilities::capabilities;
use crate::errors::failure;
use crate::features::{
    code_actions, code_lenses, completion, formatting, hover, inlay_hints, moves, navigation, signature_help,
};
use crate::server::{Server, State};
use crate::settings::SECTION;
use crate::transport::Outbox;
use crate::{packing, publish, run, values};

/// A new server behind its routes.
pub(crate) fn service(outbox: Outbox) -> (LspService<Server>, ClientSocket) {
    LspService::build(|client| Server::new(client, outbox))
        .custom_method(WorkDoneProgressCancel::METHOD, Server::cancel_progress)
        .finish()
}

impl LanguageServer for Server {
    async fn completion(&self, params: CompletionParams) -> Result<Option<CompletionResponse>> {
        let at = params.text_document_position;
        self.answer(at, |at| &at.text_document.uri, completion::answer).await
    }

    async fn formatting(&self, params: DocumentFormattingParams) -> Result<Option<Vec<TextEdit>>> {
        let outcome =
            self.answer(params.text_document.uri, |uri| uri, |view, file, _| formatting::answer(view, file, None));
        Ok(formatting::deliver(self, outcome.await?))
    }

    async fn range_formatting(&self, params: DocumentRangeFormattingParams) -> Result<Option<Vec<TextEdit>>> {
        let outcome = self.answer(
            params,
            |params| &params.text_document.uri,
            |view, file, params| formatting::answer(view, file, Some(params.range)),
        );
        Ok(formatting::deliver(self, outcome.await?))
    }

    async fn goto_definition(&self, params: GotoDefinitionParams) -> Result<Option<GotoDefinitionResponse>> {
        let at = params.text_document_position_params;
        self.answer(at, |at| &at.text_document.uri, navigation::places::definition).await
    }

    async fn goto_type_definition(&self, params: GotoDefinitionParams) -> Result<Option<GotoDefinitionResponse>> {
        let at = params.text_document_position_params;
        self.answer(at, |at| &at.text_document.uri, navigation::places::type_definition).await
    }

    async fn references(&self, params: ReferenceParams) -> Result<Option<Vec<Location>>> {
        self.answer(params, |it| &it.text_document_position.text_document.uri, navigation::places::references).await
    }

    async fn document_highlight(&self, params: DocumentHighlightParams) -> Result<Option<Vec<DocumentHighlight>>> {
        let at = params.text_document_position_params;
        self.answer(at, |at| &at.text_document.uri, navigation::places::highlights).await
    }

    async fn document_link(&self, params: DocumentLinkParams) -> Result<Option<Vec<DocumentLink>>> {
        self.answer(params, |it| &it.text_document.uri, navigation::places::links).await
    }

    async fn folding_range(&self, params: FoldingRangeParams) -> Result<Option<Vec<FoldingRange>>> {
        self.answer(params, |it| &it.text_document.uri, navigation::places::folds).await
    }

    async fn selection_range(&self, params: SelectionRangeParams) -> Result<Option<Vec<SelectionRange>>> {
        self.answer(params, |it| &it.text_document.uri, navigation::places::selections).await
    }

    async fn document_symbol(&self, params: DocumentSymbolParams) -> Result<Option<DocumentSymbolResponse>> {
        self.answer(params, |it| &it.text_document.uri, navigation::symbols::document).await
    }

    async fn symbol(&self, params: WorkspaceSymbolParams) -> Result<Option<WorkspaceSymbolResponse>> {
        self.read(move |view| navigation::symbols::workspace(view, &params.query)).await
    }

    async fn prepare_call_hierarchy(
        &self,
        params: CallHierarchyPrepareParams,
    ) -> Result<Option<Vec<CallHierarchyItem>>> {
        let at = params.text_document_position_params;
        self.answer(at, |at| &at.text_document.uri, navigation::symbols::call_root).await
    }

    async fn incoming_calls(
        &self,
        params: CallHierarchyIncomingCallsParams,
    ) -> Result<Option<Vec<CallHierarchyIncomingCall>>> {
        self.answer(params.item, |item| &item.uri, navigation::symbols::callers).await
    }

    async fn outgoing_calls(
        &self,
        params: CallHierarchyOutgoingCallsParams,
    ) -> Result<Option<Vec<CallHierarchyOutgoingCall>>> {
        self.answer(params.item, |item| &item.uri, navigation::symbols::callees).await
    }

    async fn semantic_tokens_full(&self, params: SemanticTokensParams) -> Result<Option<SemanticTokensResult>> {
        self.answer(params, |it| &it.text_document.uri, navigation::tokens::full).await
    }

    async fn semantic_tokens_range(
        &self,
        params: SemanticTokensRangeParams,
    ) -> Result<Option<SemanticTokensRangeResult>> {
        self.answer(params, |it| &it.text_document.uri, navigation::tokens::part).await
    }

    async fn prepare_rename(&self, at: TextDocumentPositionParams) -> Result<Option<PrepareRenameResponse>> {
        self.answer(at, |at| &at.text_document.uri, navigation::rename::prepare).await?.transpose()
    }

    async fn rename(&self, params: RenameParams) -> Result<Option<WorkspaceEdit>> {
        self.catch_up_with_workspace();
        navigation::rename::answer(self, params).await
    }

    async fn will_rename_files(&self, params: RenameFilesParams) -> Result<Option<WorkspaceEdit>> {
        self.catch_up_with_workspace();
        let edit = self.read(move |view| moves::edit(view, &moves::of(&params))).await?;
        edit.map_err(|reason| {
            // Editors go on with the move, and only log the error.
            self.outbox.show(MessageType::WARNING, format!("Paths were not updated: {reason}."));
            failure(reason)
        })
    }

    async fn did_rename_files(&self, params: RenameFilesParams) {
        let paths = moves::of(&params).into_iter().flat_map(|it| [it.from, it.to]).collect();
        self.catch_up_with_workspace();
        self.note_changes(paths);
    }

    async fn signature_help(&self, params: SignatureHelpParams) -> Result<Option<SignatureHelp>> {
        let at = params.text_document_position_params;
        self.answer(at, |at| &at.text_document.uri, signature_help::answer).await
    }

    async fn code_action(&self, params: CodeActionParams) -> Result<Option<CodeActionResponse>> {
        self.catch_up();
        self.answer(params, |params| &params.text_document.uri, code_actions::answer).await
    }

    async fn code_lens(&self, params: CodeLensParams) -> Result<Option<Vec<CodeLens>>> {
        self.answer(params, |params| &params.text_document.uri, code_lenses::answer).await
    }

    async fn hover(&self, params: HoverParams) -> Result<Option<Hover>> {
        self.answer(params.text_document_position_params, |at| &at.text_document.uri, hover::answer).await
    }

    async fn inlay_hint(&self, params: InlayHintParams) -> Result<Option<Vec<InlayHint>>> {
        self.await_values(&params.text_document.uri).await?;
        self.answer(params, |params| &params.text_document.uri, inlay_hints::answer).await
    }

    async fn execute_command(&self, params: ExecuteCommandParams) -> Result<Option<Value>> {
        self.command(params).await.map(Some)
    }

    async fn initialize(&self, params: InitializeParams) -> Result<InitializeResult> {
        let options = params.initialization_options.unwrap_or_default();
        let abilities = Abilities::new(&params.capabilities, &options);
        self.change(|state| {
            state.abilities = abilities;
            let trust = [&options["trusted"], &options[SECTION]["trusted"]];
            state.trusted = trust.iter().all(|given| matches!(given, Value::Null | Value::Bool(true)));
            if !state.trusted {
                state.host.distrust();
            }
            for complaint in state.initial.overlay(&options) {
                self.outbox.show(MessageType::WARNING, complaint);
            }
        });
        self.configure(&Value::Null);
        #[allow(deprecated, reason = "some editors send nothing else")]
        let folders = params.workspace_folders.map_or(params.root_uri.into_iter().collect(), uris);
        self.change_folders(&folders, &[]);
        #[cfg(unix)]
        crate::editor::follow(self.clone(), params.process_id);
        tokio::spawn(publish::follow(self.clone()));
        tokio::spawn(run::follow(self.clone()));
        tokio::spawn(values::trace::follow(self.clone()));
        tokio::spawn(packing::follow(self.clone()));
        let server_info = Some(ServerInfo { name: "cgis".into(), version: Some(env!("CARGO_PKG_VERSION").into()) });
        Ok(InitializeResult { capabilities: capabilities(abilities), server_info, ..InitializeResult::default() })
    }

    async fn initialized(&self, _: InitializedParams) {
        self.watch();
        let abilities = self.state().abilities;
        if abilities.registers_configuration {
            let client = self.client.clone();
            let method = DidChangeConfiguration::METHOD.into();
            let registration = Registration { id: "settings".into(), method, register_options: None };
            tokio::spawn(async move { client.register_capability(vec![registration]).await });
        }
        if abilities.configuration {
            self.fetch_configuration().await;
        }
    }

    async fn shutdown(&self) -> Result<()> {
        self.queue.stop();
        let playing = self.state().playing.clone();
        if let Some(playing) = playing {
            playing.stop().await;
        }
        self.pictures.clear();
        Ok(())
    }

    async fn did_open(&self, params: DidOpenTextDocumentParams) {
        self.change(|State { host, documents, .. }| Arc::make_mut(documents).open(host, params.text_document));
    }

    async fn did_change(&self, params: DidChangeTextDocumentParams) {
        let VersionedTextDocumentIdentifier { uri, version } = params.text_document;
        self.change(|State { host, documents, abilities, results, .. }| {
            Arc::make_mut(documents).change(host, &uri, version, &params.content_changes, abilities.encoding);
            results.retain_faults(host.db());
        });
    }

    async fn did_close(&self, params: DidCloseTextDocumentParams) {
        let uri = &params.text_document.uri;
        let closed = self.change(|State { host, documents, .. }| Arc::make_mut(documents).close(host, uri));
        let Some(file) = closed else { return };
        self.change(|State { results, recent, values, .. }| {
            results.forget(file);
            recent.forget(file);
            values.forget_captures(file);
        });
        if self.traced_program() == Some(file) {
            self.end_trace();
        }
        self.queue.cancel_runs_of(file);
        let playing = self.state().playing.clone();
        if let Some(playing) = playing
            && playing.program == file
        {
            playing.abandon();
        }
    }

    async fn did_change_configuration(&self, params: DidChangeConfigurationParams) {
        if params.settings.get(SECTION).is_none() && self.state().abilities.configuration {
            self.fetch_configuration().await;
        } else {
            self.configure(&params.settings);
        }
    }

    async fn did_change_watched_files(&self, params: DidChangeWatchedFilesParams) {
        self.files_changed(params.changes);
    }

    async fn did_change_workspace_folders(&self, params: DidChangeWorkspaceFoldersParams) {
        self.change_folders(&uris(params.event.added), &uris(params.event.removed));
    }
}

impl Server {
    fn change_folders(&self, added: &[Uri], removed: &[Uri]) {
        self.change(|state| self.disk.set_folders(Arc::make_mut(&mut state.documents).change_folders(added, removed)));
    }

    async fn cancel_progress(&self, params: WorkDoneProgressCancelParams) {
        self.queue.cancel(&params.token);
    }
}

fn uris(folders: Vec<WorkspaceFolder>) -> Vec<Uri> {
    folders.into_iter().map(|folder| folder.uri).collect()
}
