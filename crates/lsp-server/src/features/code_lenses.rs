//! A lens for each run, with its last total.

use cgis_ide::File;
use tower_lsp_server::ls_types::{CodeLens, CodeLensParams};

use crate::run;
use crate::view::View;

/// The lenses of a file.
pub(crate) fn answer(view: &View, file: File, params: &CodeLensParams) -> Option<Vec<CodeLens>> {
    let lenses = view.analysis.runs(file).into_iter().filter(|_| view.trusted).map(|head| {
        let mut command = run::command(&params.text_document.uri, head.name.as_deref());
        if let Some(measured) = view.results.of_run(file, head.name.as_deref()) {
            command.title += &format!(" · {}", measured.total(measured.standing(view).stale));
        }
        CodeLens { range: view.range(file, head.range), command: Some(command), data: None }
    });
    Some(lenses.collect())
}
