//! What the editor can do, as it has declared in its `initialize` request.

use cgis_ide::Encoding;
use serde::Serialize;
use serde_json::Value;
use tower_lsp_server::ls_types::{
    ClientCapabilities, CompletionItemKind, DiagnosticTag, FoldingRangeKind, SemanticTokenModifier, SemanticTokenType,
    SymbolKind,
};

use crate::features::completion;
use crate::features::navigation::{places, symbols, tokens};
use crate::settings::SECTION;

/// The parts of the editor's capabilities that matter here.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Abilities {
    pub(crate) encoding: Encoding,
    /// Whether it has a choice of encodings. Otherwise it knows only UTF-16, and no field that names one.
    pub(crate) chooses_encoding: bool,
    pub(crate) markdown: bool,
    /// Whether it takes a hover as `MarkupContent` in plain text.
    pub(crate) plain_hovers: bool,
    pub(crate) completion_markdown: bool,
    pub(crate) signature_markdown: bool,
    pub(crate) snippets: bool,
    pub(crate) parameter_offsets: bool,
    pub(crate) action_literals: bool,
    pub(crate) preferred_actions: bool,
    pub(crate) configuration: bool,
    pub(crate) registers_configuration: bool,
    pub(crate) registers_watchers: bool,
    pub(crate) workspace_folders: bool,
    pub(crate) prepares_renames: bool,
    pub(crate) retriggers_signatures: bool,
    pub(crate) label_details: bool,
    pub(crate) completion_kinds: ValueSet<CompletionItemKind>,
    pub(crate) diagnostic_versions: bool,
    pub(crate) related_information: bool,
    /// Whether it takes the tag that dims a diagnostic's code.
    pub(crate) unnecessary_tag: bool,
    pub(crate) fold_kinds: ValueSet<FoldingRangeKind>,
    pub(crate) token_types: ValueSet<SemanticTokenType>,
    pub(crate) token_modifiers: ValueSet<SemanticTokenModifier>,
    pub(crate) document_symbol_kinds: ValueSet<SymbolKind>,
    pub(crate) workspace_symbol_kinds: ValueSet<SymbolKind>,
    pub(crate) nested_symbols: bool,
    pub(crate) progress: bool,
    pub(crate) shows_documents: bool,
    /// Whether it shows a message with a button, and makes an edit when asked to.
    pub(crate) offers_edits: bool,
    /// Whether it takes edits that name the versions of their documents.
    pub(crate) versioned_edits: bool,
    pub(crate) announces_moves: bool,
    pub(crate) reports_moves: bool,
    pub(crate) refreshes_lenses: bool,
    pub(crate) refreshes_hints: bool,
    /// Whether it has panels for pictures, and dims the code that a trace has skipped by itself.
    pub(crate) draws_frames: bool,
}

impl Abilities {
    /// Reads them from the capabilities and the options of the `initialize` request.
    pub(crate) fn new(capabilities: &ClientCapabilities, options: &Value) -> Self {
        let all = serde_json::to_value(capabilities).unwrap_or_default();
        let has = |path| all.pointer(path).is_some_and(|value| value == true || value.is_object());
        let lists = |path, entry: &str| {
            all.pointer(path).and_then(Value::as_array).is_some_and(|list| list.contains(&entry.into()))
        };
        let symbol_kinds = |path| ValueSet::new(all.pointer(path), &symbols::KINDS, symbols::original_kinds());
        let tags = all.pointer("/textDocument/publishDiagnostics/tagSupport/valueSet");
        Self {
            encoding: if lists("/general/positionEncodings", "utf-8") { Encoding::Utf8 } else { Encoding::Utf16 },
            chooses_encoding: all.pointer("/general/positionEncodings").is_some(),
            markdown: lists("/textDocument/hover/contentFormat", "markdown"),
            plain_hovers: lists("/textDocument/hover/contentFormat", "plaintext"),
            completion_markdown: lists("/textDocument/completion/completionItem/documentationFormat", "markdown"),
            signature_markdown: lists(
                "/textDocument/signatureHelp/signatureInformation/documentationFormat",
                "markdown",
            ),
            snippets: has("/textDocument/completion/completionItem/snippetSupport"),
            parameter_offsets: has(
                "/textDocument/signatureHelp/signatureInformation/parameterInformation/labelOffsetSupport",
            ),
            action_literals: has("/textDocument/codeAction/codeActionLiteralSupport"),
            preferred_actions: has("/textDocument/codeAction/isPreferredSupport"),
            configuration: has("/workspace/configuration"),
            registers_configuration: has("/workspace/didChangeConfiguration/dynamicRegistration"),
            registers_watchers: has("/workspace/didChangeWatchedFiles/dynamicRegistration"),
            workspace_folders: has("/workspace/workspaceFolders"),
            prepares_renames: has("/textDocument/rename/prepareSupport"),
            retriggers_signatures: has("/textDocument/signatureHelp/contextSupport"),
            label_details: has("/textDocument/completion/completionItem/labelDetailsSupport"),
            completion_kinds: ValueSet::new(
                all.pointer("/textDocument/completion/completionItemKind/valueSet"),
                &completion::KINDS,
                &completion::KINDS,
            ),
            diagnostic_versions: has("/textDocument/publishDiagnostics/versionSupport"),
            related_information: has("/textDocument/publishDiagnostics/relatedInformation"),
            unnecessary_tag: ValueSet::new(tags, &[DiagnosticTag::UNNECESSARY], &[])
                .contains(&DiagnosticTag::UNNECESSARY),
            fold_kinds: ValueSet::new(
                all.pointer("/textDocument/foldingRange/foldingRangeKind/valueSet"),
                &places::FOLD_KINDS,
                &places::FOLD_KINDS,
            ),
            token_types: ValueSet::new(all.pointer("/textDocument/semanticTokens/tokenTypes"), &tokens::TYPES, &[]),
            token_modifiers: ValueSet::new(
                all.pointer("/textDocument/semanticTokens/tokenModifiers"),
                &tokens::MODIFIERS,
                &[],
            ),
            document_symbol_kinds: symbol_kinds("/textDocument/documentSymbol/symbolKind/valueSet"),
            workspace_symbol_kinds: symbol_kinds("/workspace/symbol/symbolKind/valueSet"),
            nested_symbols: has("/textDocument/documentSymbol/hierarchicalDocumentSymbolSupport"),
            progress: has("/window/workDoneProgress"),
            shows_documents: has("/window/showDocument/support"),
            offers_edits: has("/window/showMessage") && has("/workspace/applyEdit"),
            versioned_edits: has("/workspace/workspaceEdit/documentChanges"),
            announces_moves: has("/workspace/fileOperations/willRename"),
            reports_moves: has("/workspace/fileOperations/didRename"),
            refreshes_lenses: has("/workspace/codeLens/refreshSupport"),
            refreshes_hints: has("/workspace/inlayHint/refreshSupport"),
            draws_frames: options["drawsFrames"] == true || options[SECTION]["drawsFrames"] == true,
        }
    }
}

/// Those values of an enumeration that an editor has declared, among at most 32 that the server would like to send.
#[derive(Debug)]
pub(crate) struct ValueSet<T: 'static> {
    known: &'static [T],
    /// One bit for each of `known`.
    members: u32,
}

// Deriving these would ask the same of `T`.
impl<T> Copy for ValueSet<T> {}

impl<T> Clone for ValueSet<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T: PartialEq + Serialize> ValueSet<T> {
    /// Those of `known` that the editor's list has. Without a list, they are the `implied` ones.
    pub(crate) fn new(list: Option<&Value>, known: &'static [T], implied: &[T]) -> Self {
        let is_member = |value: &T| match list.and_then(Value::as_array) {
            Some(list) => serde_json::to_value(value).is_ok_and(|value| list.contains(&value)),
            None => implied.contains(value),
        };
        let members = known.iter().enumerate().map(|(bit, value)| u32::from(is_member(value)) << bit).sum();
        Self { known, members }
    }

    /// The members, in the order of the fixed list.
    pub(crate) fn iter(self) -> impl Iterator<Item = &'static T> {
        self.known.iter().enumerate().filter(move |(bit, _)| self.members & (1 << bit) != 0).map(|(_, value)| value)
    }

    /// Whether the editor takes this value.
    pub(crate) fn contains(self, value: &T) -> bool {
        self.iter().any(|member| member == value)
    }
}
