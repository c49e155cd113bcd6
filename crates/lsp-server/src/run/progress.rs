//! A run's progress bar.

use std::sync::Arc;

use parking_lot::Mutex;
use tower_lsp_server::ls_types::*;

use crate::server::Server;
use crate::transport::Outbox;

/// A progress bar, which ends when this is dropped. The run never waits for the editor to create it.
pub(super) struct Progress(Arc<Bar>);

struct Bar {
    outbox: Outbox,
    token: ProgressToken,
    state: Mutex<BarState>,
}

#[derive(Default)]
struct BarState {
    begun: bool,
    message: Option<String>,
    conclusion: Option<String>,
}

impl Progress {
    /// Begins a bar with a token that the editor has given.
    pub(super) fn begin(server: &Server, token: ProgressToken, title: String) -> Self {
        let progress = Self::hidden(server, token);
        progress.0.begin(title);
        progress
    }

    /// Begins a bar with a token of the server's own, once the editor has agreed to create it.
    pub(super) fn create(server: &Server, token: ProgressToken, title: String) -> Self {
        let progress = Self::hidden(server, token);
        if server.state().abilities.progress {
            let client = server.client.clone();
            let bar = progress.0.clone();
            tokio::spawn(async move {
                if client.create_work_done_progress(bar.token.clone()).await.is_ok() {
                    bar.begin(title);
                }
            });
        }
        progress
    }

    /// A bar that never appears.
    pub(super) fn hidden(server: &Server, token: ProgressToken) -> Self {
        Self(Arc::new(Bar { outbox: server.outbox.clone(), token, state: Mutex::default() }))
    }

    /// Says what the run is busy with.
    pub(super) fn report(&self, message: String) {
        let mut state = self.0.state.lock();
        state.message = Some(message);
        if state.begun {
            let cancellable = Some(true);
            let message = state.message.clone();
            self.0.send(WorkDoneProgress::Report(WorkDoneProgressReport { cancellable, message, percentage: None }));
        }
    }

    /// Sets the last words.
    pub(super) fn conclude(&self, message: String) {
        self.0.state.lock().conclusion = Some(message);
    }
}

impl Bar {
    fn begin(&self, title: String) {
        let mut state = self.state.lock();
        state.begun = true;
        let cancellable = Some(true);
        let message = state.message.clone();
        self.send(WorkDoneProgress::Begin(WorkDoneProgressBegin { title, cancellable, message, percentage: None }));
    }

    fn send(&self, step: WorkDoneProgress) {
        let params = ProgressParams { token: self.token.clone(), value: ProgressParamsValue::WorkDone(step) };
        self.outbox.notify::<notification::Progress>(params);
    }
}

impl Drop for Bar {
    fn drop(&mut self) {
        let BarState { begun, conclusion, .. } = std::mem::take(&mut *self.state.lock());
        if begun {
            self.send(WorkDoneProgress::End(WorkDoneProgressEnd { message: conclusion }));
        }
    }
}
