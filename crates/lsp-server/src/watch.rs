//! Keeps up with the files on disk.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant};

use cgis_ide::Loader;
use serde_json::json;
use tower_lsp_server::ls_types::notification::{DidChangeWatchedFiles, Notification};
use tower_lsp_server::ls_types::{FileChangeType, FileEvent, Registration};

use crate::address::Address;
use crate::disk::Disk;
use crate::server::{Server, State};

/// The shortest pause between two looks at the disk.
const PAUSE: Duration = Duration::from_millis(500);

/// A pause is also at least this many times as long as the look before it.
const IDLE_RATIO: u32 = 50;

impl Server {
    /// Starts watching. Files in use are polled whatever the editor reports, since they may lie outside its folders.
    pub(crate) fn watch(&self) {
        tokio::spawn(self.clone().poll(Disk::changed_files, Self::reload));
        let server = self.clone();
        tokio::spawn(async move {
            let registration = Registration {
                id: "sources".into(),
                method: DidChangeWatchedFiles::METHOD.into(),
                register_options: Some(json!({"watchers": [{"globPattern": "**/*.{cgis,cgish}"}]})),
            };
            let offered = server.state().abilities.registers_watchers;
            if !offered || server.client.register_capability(vec![registration]).await.is_err() {
                server
                    .poll(Disk::relist, |server, changed| {
                        if changed {
                            server.change(|_| ())
                        }
                    })
                    .await;
            }
        });
    }

    /// Takes in the changes that the editor reports.
    pub(crate) fn files_changed(&self, events: Vec<FileEvent>) {
        if events.iter().any(|event| event.typ != FileChangeType::CHANGED) {
            self.change(|_| self.disk.forget_listing());
        }
        let paths: Vec<PathBuf> = events.iter().filter_map(|event| Address::of(&event.uri).into_path()).collect();
        self.reload(paths.clone());
        self.note_changes(paths.iter().map(|path| self.disk.identify(path)).collect());
    }

    /// Has the closed programs checked that use these files, or files in these folders.
    pub(crate) fn note_changes(&self, paths: Vec<PathBuf>) {
        self.change(|State { host, documents, .. }| {
            paths.into_iter().for_each(|path| Arc::make_mut(documents).note_change(host, path));
        });
    }

    /// Takes in what has happened to closed files since the last look. An edit of one must start from the text that the
    /// editor will find on the disk.
    pub(crate) fn catch_up(&self) {
        let has_other_text = |path: &PathBuf| {
            let state = self.state();
            let db = state.host.db();
            let closed = db.known_file(path).filter(|&file| state.documents.of_file(file).is_none());
            closed.is_some_and(|file| {
                let held = file.unreadable(db).is_none().then(|| &**file.text(db));
                self.disk.read(path).ok().as_deref() != held
            })
        };
        self.reload(self.disk.doubtful_sources().into_iter().filter(has_other_text).collect());
    }

    /// The same, and looks for new files too.
    pub(crate) fn catch_up_with_workspace(&self) {
        self.change(|_| self.disk.forget_listing());
        self.catch_up();
    }

    /// Reads again those of the files that are in use and not open, and has results looked at if one holds data.
    pub(crate) fn reload(&self, paths: Vec<PathBuf>) {
        if paths.iter().any(|path| self.disk.is_data(path)) {
            self.change(|_| ());
        }
        for path in paths {
            let known = self.state().host.db().known_file(&path);
            if let Some(file) = known.filter(|&file| self.state().documents.of_file(file).is_none()) {
                self.change(|State { host, documents, .. }| {
                    host.reload(file);
                    Arc::make_mut(documents).note_change(host, file.path(host.db()).to_owned());
                });
            }
        }
    }

    async fn poll<T: Send + 'static>(self, look: fn(&Disk) -> T, react: fn(&Self, T)) {
        let mut pause = PAUSE;
        loop {
            tokio::time::sleep(pause).await;
            let disk = self.disk.clone();
            let start = Instant::now();
            let Ok((seen, took)) = tokio::task::spawn_blocking(move || (look(&disk), start.elapsed())).await else {
                return;
            };
            pause = PAUSE.max(took * IDLE_RATIO);
            react(&self, seen);
        }
    }
}
