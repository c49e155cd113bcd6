//! What the language server takes for an edit or a request.

use std::path::Path;

use serde_json::json;

use crate::Usage;
use crate::editor::{Editor, Place};
use crate::support::{REPEATS, Result, median};

/// Measures something in the folder of one factor.
type Measure = fn(&Path) -> Result<Usage>;

/// The rows of the table.
pub(crate) const MEASURES: [(&str, Measure); 6] = [
    ("editor: keystroke in a kernel", |folder| keystroke(&folder.join("extended.cgis"), "4; i++")),
    ("editor: keystroke in `steps`", |folder| keystroke(&folder.join("extended.cgis"), "0; sweep <")),
    ("editor: keystroke in a shared fragment", |folder| keystroke(&folder.join(SHARED), "value * 1")),
    ("editor: code actions in a kernel", |folder| actions(&folder.join("extended.cgis"), "body.turn =", "refactor")),
    ("editor: code actions in a shared fragment", |folder| actions(&folder.join(SHARED), "result =", "refactor")),
    ("editor: translating GLSL", |folder| actions(&folder.join("pasted.cgis"), "float stripes", "source.fixAll")),
];

/// The fragment that all programs of its folder import.
const SHARED: &str = "importers/shared.cgish";

/// An editor that has the diagnostics of a file, and the first place of `needle` in it.
fn open(path: &Path, needle: &str) -> Result<(Editor, Place)> {
    let text = std::fs::read_to_string(path)?;
    let place = text.lines().enumerate().find_map(|(line, text)| Some((line, text.find(needle)?)));
    let mut editor = Editor::start_beside(path)?;
    editor.open(&text)?;
    editor.diagnostics()?;
    Ok((editor, place.ok_or(format!("{} has no `{needle}`", path.display()))?))
}

/// The median of typing a term before `needle`, until the diagnostics come.
fn keystroke(path: &Path, needle: &str) -> Result<Usage> {
    let (mut editor, place) = open(path, needle)?;
    let mut times = Vec::new();
    for _ in 0..REPEATS {
        let before = editor.cpu_ms()?;
        editor.edit(place, place, "1 * ")?;
        editor.diagnostics()?;
        times.push(editor.cpu_ms()? - before);
    }
    Ok([median(times), editor.resident_mib()?])
}

/// The first request for the actions of one kind, from `needle` to the end of its line. There must be one.
fn actions(path: &Path, needle: &str, kind: &str) -> Result<Usage> {
    let (mut editor, start) = open(path, needle)?;
    let before = editor.cpu_ms()?;
    if editor.actions(start, (start.0 + 1, 0), kind)? == json!([]) {
        return Err(format!("there is no action of the kind `{kind}` at `{needle}`").into());
    }
    Ok([editor.cpu_ms()? - before, editor.resident_mib()?])
}
