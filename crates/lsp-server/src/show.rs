//! Shows a picture in an editor that has no panels: as a file in a private temporary folder.

use std::io::{self, Write};
use std::path::PathBuf;

use parking_lot::Mutex;
use tempfile::{NamedTempFile, TempDir};
use tower_lsp_server::jsonrpc::{Error, Result};
use tower_lsp_server::ls_types::{MessageType, ShowDocumentParams};

use crate::address::file_uri;
use crate::server::Server;

/// The most characters of a file's name, which are its last.
const MAX_NAME: usize = 100;

/// The folder of shown files. It is made for the first, and goes with the server.
#[derive(Default)]
pub(crate) struct PictureFolder(Mutex<Option<TempDir>>);

impl PictureFolder {
    /// Removes the folder.
    pub(crate) fn clear(&self) {
        *self.0.lock() = None;
    }

    /// Writes a file, in place of any older one of that name.
    fn write(&self, name: &str, bytes: &[u8]) -> io::Result<PathBuf> {
        let mut slot = self.0.lock();
        let folder = slot.take().filter(|folder| folder.path().is_dir()).map_or_else(private_folder, Ok)?;
        let folder = slot.insert(folder).path();
        let plain = name.replace(|c: char| !c.is_ascii_alphanumeric() && !"._-".contains(c), "_");
        let path = folder.join(&plain[plain.len().saturating_sub(MAX_NAME)..]);
        let mut draft = NamedTempFile::new_in(folder)?;
        draft.write_all(bytes)?;
        draft.persist(&path)?;
        Ok(path)
    }
}

fn private_folder() -> io::Result<TempDir> {
    let mut builder = tempfile::Builder::new();
    #[cfg(unix)]
    builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o700));
    builder.prefix("cgis-").tempdir()
}

impl Server {
    /// Writes a file such as `blur.png`, and has the editor open it, or else tells the user where it is.
    pub(crate) async fn show_file(&self, name: String, bytes: Vec<u8>) -> Result<()> {
        let pictures = self.pictures.clone();
        let written = tokio::task::spawn_blocking(move || pictures.write(&name, &bytes)).await;
        let path = written.map_err(io::Error::from).flatten().map_err(|error| Error {
            message: format!("cannot write into the temporary folder: {error}").into(),
            ..Error::internal_error()
        })?;
        let uri = if self.state().abilities.shows_documents { file_uri(&path) } else { None };
        let client = self.client.clone();
        let outbox = self.outbox.clone();
        // Some editors handle no request while they wait for a command's answer.
        tokio::spawn(async move {
            let params =
                uri.map(|uri| ShowDocumentParams { uri, external: Some(true), take_focus: None, selection: None });
            let opened = match params {
                Some(params) => client.show_document(params).await == Ok(true),
                None => false,
            };
            if !opened {
                outbox.show(MessageType::INFO, format!("The picture is in {}", path.display()));
            }
        });
        Ok(())
    }
}
