//! Formatting. There is one style, so the editor's options play no part.

use cgis_ide::File;
use tower_lsp_server::ls_types::*;

use crate::server::Server;
use crate::view::View;

/// The edits, or why there are none.
type Outcome = Result<Vec<TextEdit>, String>;

/// Formats a file, or the lines of a range.
pub(crate) fn answer(view: &View, file: File, range: Option<Range>) -> Option<Outcome> {
    Some(match view.analysis.format(file, range.map(|range| view.text_range(file, range))) {
        Ok(edits) => Ok(edits.into_iter().map(|edit| TextEdit::new(view.range(file, edit.range), edit.text)).collect()),
        Err(error) => {
            let line = view.position(file, error.range.start()).line + 1;
            Err(format!("Not formatted, because of a syntax error in line {line}: {}", error.message))
        }
    })
}

/// The edits to send. A refusal is a message, not a failed request, since editors format on every save.
pub(crate) fn deliver(server: &Server, outcome: Option<Outcome>) -> Option<Vec<TextEdit>> {
    outcome?.map_err(|why| server.outbox.show(MessageType::INFO, why)).ok()
}
