//! The state at one moment, and conversions between the protocol's places and the analysis's.

use std::sync::Arc;

use cgis_ide::{Analysis, Encoding, File, FileRange, LineCol, LineIndex, Module, TextRange, TextSize};
use cgis_project::library;
use cgis_protocol as protocol;
use tower_lsp_server::ls_types::{
    DocumentChanges, Location, OneOf, OptionalVersionedTextDocumentIdentifier, Position, Range, TextDocumentEdit,
    TextEdit, Uri, WorkspaceEdit,
};

use crate::abilities::Abilities;
use crate::address::{Address, file_uri};
use crate::documents::Documents;
use crate::program::Recent;
use crate::run::Results;
use crate::run::play::Playing;
use crate::settings::Settings;
use crate::values::Values;

/// All that a feature may read. An edit waits for every view to go, so none is ever held across an `await`.
pub(crate) struct View {
    pub(crate) analysis: Analysis,
    pub(crate) documents: Arc<Documents>,
    pub(crate) settings: Settings,
    pub(crate) abilities: Abilities,
    pub(crate) trusted: bool,
    pub(crate) results: Results,
    pub(crate) playing: Option<Arc<Playing>>,
    pub(crate) recent: Recent,
    pub(crate) values: Values,
    /// Counts the changes of the state.
    pub(crate) revision: u64,
}

impl View {
    /// The open document at `uri`, or else the file on disk.
    pub(crate) fn file(&self, uri: &Uri) -> Option<File> {
        let open = self.documents.get(uri).map(|document| document.file);
        open.or_else(|| {
            let db = self.analysis.db();
            let path = Address::of(uri).into_path()?;
            Some(library::module_at(&path).map_or_else(|| db.file(&path), |module| module.file(db)))
        })
    }

    /// The URI of `file`, in the editor's spelling. A module of the library has one only while it is open.
    pub(crate) fn uri(&self, file: File) -> Option<Uri> {
        let open = self.documents.of_file(file).map(|document| document.uri.clone());
        let db = self.analysis.db();
        open.or_else(|| Module::of(db, file).is_none().then(|| self.documents.uri_on_disk(file.path(db)))?)
    }

    /// The URI of a file that the user has asked to go to. For a module of the library, this writes a copy.
    pub(crate) fn destination_uri(&self, file: File) -> Option<Uri> {
        self.uri(file).or_else(|| {
            let copy = library::copy(Module::of(self.analysis.db(), file)?);
            file_uri(&copy.inspect_err(|error| tracing::warn!("cannot write a copy of the library: {error}")).ok()?)
        })
    }

    /// A range that the user has asked to go to.
    pub(crate) fn destination(&self, FileRange { file, range }: FileRange) -> Option<Location> {
        Some(Location::new(self.destination_uri(file)?, self.range(file, range)))
    }

    /// The offset of a position, which is clamped to the text.
    pub(crate) fn offset(&self, file: File, position: Position) -> TextSize {
        self.text_range(file, Range::new(position, position)).start()
    }

    /// The offsets of a range, which is clamped to the text.
    pub(crate) fn text_range(&self, file: File, range: Range) -> TextRange {
        text_range(file.line_index(self.analysis.db()), range, self.abilities.encoding)
    }

    /// The position of an offset.
    pub(crate) fn position(&self, file: File, offset: TextSize) -> Position {
        let db = self.analysis.db();
        let encoding = self.abilities.encoding;
        let LineCol { line, mut col } = file.line_index(db).line_col(offset, encoding);
        // An editor drops the byte-order mark when it opens a file.
        if line == 0 && file.text(db).starts_with('\u{feff}') && self.documents.of_file(file).is_none() {
            col = col.saturating_sub(file.line_index(db).line_col(TextSize::of('\u{feff}'), encoding).col);
        }
        Position::new(line, col)
    }

    /// The positions of a range.
    pub(crate) fn range(&self, file: File, range: TextRange) -> Range {
        Range::new(self.position(file, range.start()), self.position(file, range.end()))
    }

    /// A range of any file.
    pub(crate) fn location(&self, FileRange { file, range }: FileRange) -> Option<Location> {
        Some(Location::new(self.uri(file)?, self.range(file, range)))
    }

    /// The same, for the answer to one of the server's own commands.
    pub(crate) fn protocol_location(&self, place: FileRange) -> Option<protocol::Location> {
        let Location { uri, range } = self.location(place)?;
        let [start, end] =
            [range.start, range.end].map(|Position { line, character }| protocol::Position { line, character });
        Some(protocol::Location { uri: uri.as_str().into(), range: protocol::Range { start, end } })
    }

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

/// The offsets of `range`, clamped to the text and put in order.
pub(crate) fn text_range(index: &LineIndex, range: Range, encoding: Encoding) -> TextRange {
    let [a, b] =
        [range.start, range.end].map(|at| index.offset(LineCol { line: at.line, col: at.character }, encoding));
    TextRange::new(a.min(b), a.max(b))
}
