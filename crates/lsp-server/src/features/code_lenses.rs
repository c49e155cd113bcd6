//! Two lenses for each run: one that runs it and has its last total, and one that plays it.

use cgis_ide::File;
use tower_lsp_server::ls_types::{CodeLens, CodeLensParams};

use crate::run;
use crate::view::View;

/// The lenses of a file.
pub(crate) fn answer(view: &View, file: File, params: &CodeLensParams) -> Option<Vec<CodeLens>> {
    let heads = if view.trusted { view.analysis.runs(file) } else { Vec::new() };
    let runs = heads.iter().map(|head| {
        let mut command = run::command(&params.text_document.uri, head.name.as_deref());
        if let Some(measured) = view.results.of_run(file, head.name.as_deref()) {
            command.title += &format!(" · {}", measured.current_total(view));
        }
        CodeLens { range: view.range(file, head.range), command: Some(command), data: None }
    });
    let plays = heads.iter().map(|head| {
        let command = run::play::command(view, file, &params.text_document.uri, head.name.as_deref());
        CodeLens { range: view.range(file, head.range), command: Some(command), data: None }
    });
    Some(runs.chain(plays).collect())
}
