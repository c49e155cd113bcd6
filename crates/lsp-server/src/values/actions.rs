//! The code actions that start and end a trace, and that capture a value.

use cgis_ide::FileRange;
use serde_json::{Value, json};
use tower_lsp_server::ls_types::{Command, Uri};

use super::{capture, trace};
use crate::view::View;

/// The commands to offer for a selection. They are about the run whose results are shown, if there is one.
pub(crate) fn offered(view: &View, selection: FileRange, uri: &Uri) -> Vec<Command> {
    let program = view.program(selection.file);
    if !view.trusted || view.analysis.runs(program).is_empty() {
        return Vec::new();
    }
    let run = view.current_run(program);
    let shown = view.results.last_run(program).filter(|last| last.measured.report.run == run);
    let command = |title: String, name: &str, mut argument: Value| {
        argument["uri"] = json!(uri);
        argument["run"] = json!(run);
        if let Some(last) = shown.filter(|last| !last.set.is_empty()) {
            argument["set"] = json!(last.set);
        }
        Command::new(title, name.into(), Some(vec![argument]))
    };

    let mut commands = Vec::new();
    if !view.analysis.subjects(selection).is_empty() {
        let argument =
            json!({"range": view.range(selection.file, selection.range), "show": !view.abilities.draws_frames});
        commands.push(command("Show over all elements".into(), capture::COMMAND, argument));
    }
    if let Some(element) = position(&selection.file.text(view.analysis.db())[selection.range]) {
        commands.push(command(format!("Trace element {element:?}"), trace::COMMAND, json!({"element": element})));
    } else if view.analysis.is_in_kernel(selection) {
        commands.push(command("Trace the middle element".into(), trace::COMMAND, json!({"element": trace::MIDDLE})));
    }
    if view.values.tracing.is_some() {
        commands.push(command("End the trace".into(), trace::COMMAND, json!({"element": null})));
    }
    commands
}

/// The position in a text such as `3, 0` or `[3, 0]`.
fn position(text: &str) -> Option<Vec<u32>> {
    let numbers = text.trim().trim_start_matches('[').trim_end_matches(']').split(',');
    let position: Vec<u32> = numbers.map(|number| number.trim().parse().ok()).collect::<Option<_>>()?;
    if position.len() <= trace::MAX_AXES { Some(position) } else { None }
}
