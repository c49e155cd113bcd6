//! Code from GLSL, C and Python, through its translation.
//!
//! An input is text for CODE, and after a form feed the body of a procedure.

use cgis_ide::{ActionKind, AnalysisHost, FileRange, TextRange, TextSize};

use super::files::{MAIN, Project, in_repository};
use super::{dice, editor, text};

/// The strings of the translation's tests that have statements or directives in them.
pub(super) fn seeds() -> Vec<Vec<u8>> {
    let rust = std::fs::read_to_string(in_repository("tests/lsp/foreign.rs")).unwrap().replace("\\n", "\n");
    let strings = rust.split('"').skip(1).step_by(2).filter(|string| string.contains([';', '(', '#']));
    let seed = |string: &str| {
        if string.contains("return ") || string.contains('#') {
            format!("{string}\n\x0Cr = x;\n")
        } else if string.contains(';') {
            format!("\x0C{string}\n")
        } else {
            format!("\x0Cr = {string};\n")
        }
    };
    strings.map(seed).map(String::into_bytes).collect()
}

/// Says whether the translation gave a program that can be compiled.
pub(super) fn run(input: &[u8]) -> bool {
    let (dice, input) = (&mut dice(input), cgis_hir::decode(input));
    let (code, body) = input.split_once('\x0C').unwrap_or((&input, ""));
    let program = format!(
        "PROGRAM pasted;\nINTERFACE\nextern inout float results<4>;\nCODE\n{code}\n\
         procedure work(in float x, in float y, in int i, in int j, out float r) {{\n{body}\n}}\n\
         CONTROL\nforall (e in results) work(e, 0.75, indexX(e), -7, e);\n"
    );
    let project = Project::new(&program.replace('\x0C', " "));
    let mut host = AnalysisHost::new(project.clone(), project);
    let file = host.db().file(MAIN.as_ref());
    host.set_open([file]);
    let whole = FileRange { file, range: TextRange::up_to(TextSize::of(&program)) };
    let mut actions = host.snapshot().actions(whole, |kind| matches!(kind, ActionKind::QuickFix | ActionKind::FixAll));
    actions.iter().for_each(|action| editor::check_action(host.db(), action));

    // The last action fixes all, if any can.
    for (place, inserted) in actions.pop().into_iter().flat_map(|action| action.edits).rev() {
        host.edit(place.file, place.range, &inserted);
    }
    text::findings(&host.snapshot());
    text::lower(&host.snapshot(), dice)
}
