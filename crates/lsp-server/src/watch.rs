//! Keeps up with the files on disk.

use std::path::PathBuf;
use std::time::{Duration, Instant};

use serde_json::json;
use tower_lsp_server::ls_types::notification::{DidChangeWatchedFiles, Notification};
use tower_lsp_server::ls_types::{FileChangeType, FileEvent, Registration};

use crate::address::Address;
use crate::disk::Disk;
use crate::server::Server;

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
        self.reload(events.iter().filter_map(|event| Address::of(&event.uri).into_path()).collect());
    }

    /// Reads again those of the files that are in use and not open, and has results looked at if one holds data.
    pub(crate) fn reload(&self, paths: Vec<PathBuf>) {
        if paths.iter().any(|path| self.disk.is_data(path)) {
            self.change(|_| ());
        }
        for path in paths {
            let known = self.state().host.db().known_file(&path);
            if let Some(file) = known.filter(|&file| self.state().documents.of_file(file).is_none()) {
                self.change(|state| state.host.reload(file));
            }
        }
    }

    async fn poll<T: Send + 'static>(self, look: fn(&Disk) -> T, react: fn(&Self, T)) {
        let mut pause = PAUSE;
        loop {
            tokio::time::sleep(pause).await;
            let (disk, start) = (self.disk.clone(), Instant::now());
            let Ok((seen, took)) = tokio::task::spawn_blocking(move || (look(&disk), start.elapsed())).await else {
                return;
            };
            pause = PAUSE.max(took * IDLE_RATIO);
            react(&self, seen);
        }
    }
}
