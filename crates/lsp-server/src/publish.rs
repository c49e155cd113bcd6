//! Pushes diagnostics after each change.

use rustc_hash::FxHashMap;
use tower_lsp_server::ls_types::notification::PublishDiagnostics;
use tower_lsp_server::ls_types::{MessageType, PublishDiagnosticsParams, Uri};

use crate::features::diagnostics;
use crate::server::Server;

/// Follows the state for ever. It is the only sender of diagnostics, and drops a batch that a change has overtaken, so
/// older ones never follow newer ones.
pub(crate) async fn follow(server: Server) {
    let mut changes = server.changes();
    let mut shown: FxHashMap<Uri, PublishDiagnosticsParams> = FxHashMap::default();
    let mut last_failure = None;
    loop {
        let revision = *changes.borrow_and_update();
        match server.try_read(diagnostics::all).await {
            Ok(Some(batch)) if server.revision() == revision => publish(&server, &mut shown, batch),
            Err(error) if last_failure.as_ref() != Some(&error) => {
                server.outbox.show(MessageType::ERROR, format!("Checking failed; {}", error.message));
                last_failure = Some(error);
            }
            _ => {}
        }
        if changes.changed().await.is_err() {
            return;
        }
    }
}

/// Sends what differs from `shown`, in its diagnostics or its version.
fn publish(
    server: &Server,
    shown: &mut FxHashMap<Uri, PublishDiagnosticsParams>,
    batch: Vec<PublishDiagnosticsParams>,
) {
    // Clearing comes first: a file that has just been opened may now go by another spelling of the same URI.
    for (uri, _) in shown.extract_if(|uri, _| batch.iter().all(|file| file.uri != *uri)) {
        server.outbox.notify::<PublishDiagnostics>(PublishDiagnosticsParams::new(uri, Vec::new(), None));
    }
    for file in batch {
        if shown.get(&file.uri) != Some(&file) {
            shown.insert(file.uri.clone(), file.clone());
            let version = if server.state().abilities.diagnostic_versions { file.version } else { None };
            server.outbox.notify::<PublishDiagnostics>(PublishDiagnosticsParams { version, ..file });
        }
    }
}
