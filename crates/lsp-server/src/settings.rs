//! What the user can set, and what the editor can do.

use std::time::Duration;

use cgis_driver::Backend;
use cgis_ide::{Encoding, Options, Profile};
use cgis_run::{DEFAULT_TIMEOUT, Repeat, RunOptions};
use serde_json::Value;
use tower_lsp_server::ls_types::{
    ClientCapabilities, CompletionItemKind, DiagnosticTag, FoldingRangeKind, SemanticTokenModifier, SemanticTokenType,
    SymbolKind,
};

use crate::features::completion;
use crate::features::navigation::{places, symbols, tokens};
use crate::value_set::ValueSet;

/// The configuration section.
pub(crate) const SECTION: &str = "cgis";

/// The longest time-out, in seconds.
const MAX_TIMEOUT: f64 = 1e6;

/// The settings in force.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Settings {
    pub(crate) backend: Backend,
    pub(crate) device: Option<String>,
    pub(crate) profile: Profile,
    pub(crate) strict: bool,
    pub(crate) fuse: bool,
    pub(crate) timeout: Duration,
    pub(crate) inlay_hints: InlayHints,
}

/// Which kinds of inlay hint are shown.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct InlayHints {
    pub(crate) types: bool,
    pub(crate) flows: bool,
    pub(crate) conversions: bool,
    pub(crate) times: bool,
    pub(crate) packing: bool,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            backend: Backend::Auto,
            device: None,
            profile: Profile::Wgpu,
            strict: false,
            fuse: false,
            timeout: DEFAULT_TIMEOUT,
            inlay_hints: InlayHints { types: true, flows: true, conversions: true, times: true, packing: false },
        }
    }
}

impl Settings {
    /// Takes what `given` sets, directly or under [`SECTION`]. Returns a complaint for each value that it cannot use.
    pub(crate) fn overlay(&mut self, given: &Value) -> Vec<String> {
        self.overlay_group("", given.get(SECTION).unwrap_or(given))
    }

    /// Takes the entries of an object, whose names go on from `prefix`.
    fn overlay_group(&mut self, prefix: &str, group: &Value) -> Vec<String> {
        let mut complaints = Vec::new();
        for (name, value) in group.as_object().into_iter().flatten().filter(|(_, value)| !value.is_null()) {
            let name = format!("{prefix}{name}");
            if name == "inlayHints" && value.is_object() {
                complaints.extend(self.overlay_group("inlayHints.", value));
            } else if let Err(wanted) = self.set(&name, value) {
                complaints.push(format!("The setting `{SECTION}.{name}` must be {wanted}, so {value} is ignored."));
            }
        }
        complaints
    }

    /// The error says what the value should be. An unknown name may be an editor extension's, and is no error.
    fn set(&mut self, name: &str, value: &Value) -> Result<(), String> {
        let switch = || value.as_bool().ok_or("true or false");
        match name {
            "backend" => self.backend = value.as_str().and_then(Backend::from_name).ok_or(one_of(&Backend::NAMES))?,
            "device" => {
                let text = value.as_str().ok_or("a part of a device's name")?;
                self.device = (!text.is_empty()).then(|| text.to_owned());
            }
            "profile" => self.profile = profile_named(value.as_str().unwrap_or_default())?,
            "strict" => self.strict = switch()?,
            "fuse" => self.fuse = switch()?,
            "inlayHints" => return Err("an object with `types`, `flows`, `conversions`, `times` or `packing`".into()),
            "inlayHints.types" => self.inlay_hints.types = switch()?,
            "inlayHints.flows" => self.inlay_hints.flows = switch()?,
            "inlayHints.conversions" => self.inlay_hints.conversions = switch()?,
            "inlayHints.times" => self.inlay_hints.times = switch()?,
            "inlayHints.packing" => self.inlay_hints.packing = switch()?,
            "timeout" => {
                let seconds = value.as_f64().filter(|&seconds| seconds > 0.0).ok_or("a number of seconds above 0")?;
                self.timeout = Duration::from_secs_f64(seconds.min(MAX_TIMEOUT));
            }
            _ => {}
        }
        Ok(())
    }

    /// How programs are checked.
    pub(crate) fn checking(&self) -> Options {
        Options { profile: self.profile, strict: self.strict }
    }

    /// How programs are run.
    pub(crate) fn running(&self) -> RunOptions {
        RunOptions {
            backend: self.backend,
            device: self.device.clone(),
            timeout: Some(self.timeout),
            fuse: self.fuse,
            repeat: Repeat::Auto,
            explain: true,
            ..RunOptions::default()
        }
    }
}

/// The profile of that name. The error says what the name should be.
pub(crate) fn profile_named(name: &str) -> Result<Profile, String> {
    let profile = Profile::from_name(name).filter(|profile| Profile::CHECKABLE.contains(profile));
    profile.ok_or_else(|| one_of(&Profile::CHECKABLE.map(Profile::name)))
}

fn one_of(names: &[&str]) -> String {
    format!("one of {}", names.join(", "))
}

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
