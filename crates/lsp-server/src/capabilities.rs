//! What the server advertises.

use cgis_ide::Encoding;
use tower_lsp_server::ls_types::*;

use crate::abilities::Abilities;
use crate::commands;
use crate::features::moves;
use crate::features::navigation::tokens;

/// What an editor with these abilities is offered.
pub(crate) fn capabilities(abilities: Abilities) -> ServerCapabilities {
    let encoding =
        if abilities.encoding == Encoding::Utf8 { PositionEncodingKind::UTF8 } else { PositionEncodingKind::UTF16 };
    let work_done_progress_options = WorkDoneProgressOptions::default();
    let full = Some(SemanticTokensFullOptions::Bool(true));
    let signs = |signs: &str| Some(signs.chars().map(String::from).collect());
    ServerCapabilities {
        position_encoding: abilities.chooses_encoding.then_some(encoding),
        text_document_sync: Some(TextDocumentSyncCapability::Options(TextDocumentSyncOptions {
            open_close: Some(true),
            change: Some(TextDocumentSyncKind::INCREMENTAL),
            ..TextDocumentSyncOptions::default()
        })),
        workspace: Some(WorkspaceServerCapabilities {
            workspace_folders: abilities.workspace_folders.then_some(WorkspaceFoldersServerCapabilities {
                supported: Some(true),
                change_notifications: Some(OneOf::Left(true)),
            }),
            file_operations: moves::capabilities(abilities),
        }),
        execute_command_provider: Some(ExecuteCommandOptions {
            commands: commands::ALL.iter().map(ToString::to_string).collect(),
            work_done_progress_options: WorkDoneProgressOptions { work_done_progress: Some(true) },
        }),
        code_action_provider: Some(true.into()),
        code_lens_provider: Some(CodeLensOptions { resolve_provider: Some(false) }),
        hover_provider: Some(true.into()),
        inlay_hint_provider: Some(OneOf::Left(true)),
        completion_provider: Some(CompletionOptions {
            trigger_characters: signs(".#\"@"),
            ..CompletionOptions::default()
        }),
        signature_help_provider: Some(SignatureHelpOptions {
            trigger_characters: signs("([,"),
            retrigger_characters: if abilities.retriggers_signatures { signs(")]") } else { None },
            work_done_progress_options,
        }),
        document_formatting_provider: Some(OneOf::Left(true)),
        document_range_formatting_provider: Some(OneOf::Left(true)),
        definition_provider: Some(OneOf::Left(true)),
        type_definition_provider: Some(true.into()),
        references_provider: Some(OneOf::Left(true)),
        document_highlight_provider: Some(OneOf::Left(true)),
        document_symbol_provider: Some(OneOf::Left(true)),
        workspace_symbol_provider: Some(OneOf::Left(true)),
        call_hierarchy_provider: Some(true.into()),
        folding_range_provider: Some(true.into()),
        selection_range_provider: Some(true.into()),
        document_link_provider: Some(DocumentLinkOptions { resolve_provider: Some(false), work_done_progress_options }),
        rename_provider: Some(if abilities.prepares_renames {
            OneOf::Right(RenameOptions { prepare_provider: Some(true), work_done_progress_options })
        } else {
            OneOf::Left(true)
        }),
        semantic_tokens_provider: tokens::legend(abilities)
            .map(|legend| SemanticTokensOptions { legend, full, range: Some(true), work_done_progress_options }.into()),
        ..ServerCapabilities::default()
    }
}
