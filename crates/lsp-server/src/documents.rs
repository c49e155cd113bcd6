//! The documents that the editor has open, and the URIs that it knows files by.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use cgis_driver::loader::DiskLoader;
use cgis_ide::{AnalysisHost, Encoding, File, Loader, Module, is_program};
use cgis_project::library;
use rustc_hash::FxHashMap;
use tower_lsp_server::ls_types::{TextDocumentContentChangeEvent, TextDocumentItem, Uri};

use crate::address::{Address, file_uri};
use crate::view::text_range;

/// An open document. Its text is in the analysis.
#[derive(Clone)]
pub(crate) struct Document {
    /// In the editor's spelling.
    pub(crate) uri: Uri,
    pub(crate) file: File,
    pub(crate) version: i32,
    address: Address,
}

/// The open documents and the workspace's folders.
#[derive(Clone, Default)]
pub(crate) struct Documents {
    open: Vec<Document>,
    /// Each folder as the editor names it, and with its links resolved.
    folders: Vec<(PathBuf, PathBuf)>,
    /// The files made for documents that are on no disk. Files are never freed, so they are used again.
    scratch: FxHashMap<Address, File>,
    /// The files and folders that have changed in a way that may have broken a closed program.
    changed: BTreeSet<PathBuf>,
}

impl Documents {
    /// Takes over a document's text from the disk.
    pub(crate) fn open(&mut self, host: &mut AnalysisHost, item: TextDocumentItem) {
        self.close(host, &item.uri);
        let address = Address::of(&item.uri);
        let (name, on_disk) = match &address {
            Address::Path(path) => {
                let module = library::module_at(path).filter(|module| module.text == item.text);
                (path.to_string_lossy(), Some(module.map_or_else(|| host.db().file(path), |it| it.file(host.db()))))
            }
            Address::Virtual(uri) => (uri.split(['?', '#']).next().unwrap_or_default().into(), None),
        };
        // A file that is open under two names, through a link, has two texts.
        let file = on_disk
            .filter(|&file| self.of_file(file).is_none())
            .unwrap_or_else(|| *self.scratch.entry(address.clone()).or_insert_with(|| host.db().scratch(&name, "")));
        host.set_text(file, &item.text);
        self.open.push(Document { uri: item.uri, file, version: item.version, address });
        host.set_open(self.open.iter().map(|document| document.file));
    }

    /// Applies the editor's changes, in order.
    pub(crate) fn change(
        &mut self,
        host: &mut AnalysisHost,
        uri: &Uri,
        version: i32,
        changes: &[TextDocumentContentChangeEvent],
        encoding: Encoding,
    ) {
        let Some(document) = self.index(uri).map(|index| &mut self.open[index]) else { return };
        document.version = version;
        // An edited copy of a module is a file like any other; the library stays as it is.
        if let (Some(module), Address::Path(path)) = (Module::of(host.db(), document.file), &document.address) {
            document.file = host.db().file(path);
            host.set_text(document.file, module.text);
            host.set_open(self.open.iter().map(|document| document.file));
            return self.change(host, uri, version, changes, encoding);
        }
        for change in changes {
            match change.range.map(|range| text_range(document.file.line_index(host.db()), range, encoding)) {
                Some(range) => host.edit(document.file, range, &change.text),
                None => host.set_text(document.file, &change.text),
            }
        }
        let path = document.file.path(host.db()).to_owned();
        self.note_change(host, path);
    }

    /// Notes that a file or a folder has changed. An open program has its own diagnostics, and nothing imports it.
    pub(crate) fn note_change(&mut self, host: &AnalysisHost, path: PathBuf) {
        let is_it = |open: &Document| open.file.path(host.db()) == path && is_program(host.db(), open.file);
        if !self.open.iter().any(is_it) {
            self.changed.insert(path);
        }
    }

    /// The files and folders whose changes have been noted.
    pub(crate) fn changed(&self) -> &BTreeSet<PathBuf> {
        &self.changed
    }

    /// Hands a document back to the disk, and returns its file.
    pub(crate) fn close(&mut self, host: &mut AnalysisHost, uri: &Uri) -> Option<File> {
        let Document { file, address, .. } = self.open.remove(self.index(uri)?);
        host.set_open(self.open.iter().map(|document| document.file));
        if self.scratch.get(&address) == Some(&file) {
            host.set_text(file, "")
        } else {
            host.reload(file)
        }
        Some(file)
    }

    /// The open document at `uri`.
    pub(crate) fn get(&self, uri: &Uri) -> Option<&Document> {
        self.index(uri).map(|index| &self.open[index])
    }

    /// The open document that holds the text of `file`.
    pub(crate) fn of_file(&self, file: File) -> Option<&Document> {
        self.open.iter().find(|document| document.file == file)
    }

    /// All open documents, oldest first.
    pub(crate) fn all(&self) -> &[Document] {
        &self.open
    }

    /// Changes the workspace's folders, and returns them all.
    pub(crate) fn change_folders(&mut self, added: &[Uri], removed: &[Uri]) -> Vec<PathBuf> {
        let paths = |uris: &[Uri]| uris.iter().filter_map(|uri| Address::of(uri).into_path()).collect::<Vec<_>>();
        let removed = paths(removed);
        self.folders.retain(|(named, _)| !removed.contains(named));
        self.folders.extend(paths(added).into_iter().map(|named| (named.clone(), DiskLoader.identify(&named))));
        self.folders.iter().map(|(_, resolved)| resolved.clone()).collect()
    }

    /// The URI of a file that is not open, by way of the editor's name for its folder.
    pub(crate) fn uri_on_disk(&self, path: &Path) -> Option<Uri> {
        let within = |(named, resolved): &(PathBuf, PathBuf)| Some(named.join(path.strip_prefix(resolved).ok()?));
        file_uri(&self.folders.iter().find_map(within).unwrap_or_else(|| path.to_owned()))
    }

    fn index(&self, uri: &Uri) -> Option<usize> {
        let address = Address::of(uri);
        self.open.iter().position(|document| document.address == address)
    }
}
