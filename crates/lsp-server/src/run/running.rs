//! Tells the editor whether a program has a run that is under way or waiting.

use cgis_ide::File;
use cgis_protocol::{Notification, Running};
use parking_lot::Mutex;
use rustc_hash::FxHashMap;
use tower_lsp_server::ls_types::Uri;

use crate::server::Server;

/// How many runs each program has.
#[derive(Default)]
pub(super) struct RunCounts(Mutex<FxHashMap<File, usize>>);

/// Counts as one run of a program, until it is dropped.
pub(super) struct Counted {
    server: Server,
    program: File,
    uri: Uri,
}

impl Counted {
    pub(super) fn new(server: &Server, program: File, uri: Uri) -> Self {
        let mut counts = server.queue.counts.0.lock();
        let count = counts.entry(program).or_default();
        *count += 1;
        if *count == 1 {
            server.outbox.announce(Notification::Running(Running { uri: uri.as_str().into(), running: true }));
        }
        Self { server: server.clone(), program, uri }
    }
}

impl Drop for Counted {
    fn drop(&mut self) {
        let mut counts = self.server.queue.counts.0.lock();
        let count = counts.get_mut(&self.program).expect("this run has been counted");
        *count -= 1;
        if *count == 0 {
            counts.remove(&self.program);
            let uri = self.uri.as_str().into();
            self.server.outbox.announce(Notification::Running(Running { uri, running: false }));
        }
    }
}
