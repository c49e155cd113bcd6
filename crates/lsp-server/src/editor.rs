//! Ends the server with its editor. The end of the input usually does that, but another process may hold it open.

use std::os::unix::process::parent_id;
use std::time::Duration;

use cgis_run::exit_now;

use crate::server::Server;

/// The time between two looks at the editor.
const INTERVAL: Duration = Duration::from_secs(1);

/// Follows the process that `initialize` named, if that is the parent. Any other number may be from another machine.
pub(crate) fn follow(server: Server, editor: Option<u32>) {
    if editor != Some(parent_id()) {
        return;
    }
    tokio::spawn(async move {
        while editor == Some(parent_id()) {
            tokio::time::sleep(INTERVAL).await;
        }
        server.pictures.clear();
        exit_now(1)
    });
}
