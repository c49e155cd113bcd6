//! A case has the diagnostics that its lines are marked with, and no other error.

use std::path::Path;

use crate::common::Folder;

/// A diagnostic, or a mark that asks for one.
#[derive(Debug)]
struct Diagnostic {
    line: u64,
    severity: String,
    /// A mark may allow several, with `|` between them.
    code: String,
}

/// Whether a case fails if it has this diagnostic and no mark for it. Other warnings may come and go.
fn needs_mark(found: &Diagnostic) -> bool {
    found.severity == "error" || found.code == "precedence" || found.code.starts_with("hint-")
}

pub(crate) fn check(case: &Path) {
    let text = String::from_utf8_lossy(&std::fs::read(case).unwrap()).replace("\r\n", "\n").replace('\r', "\n");
    let mut args = vec!["check", case.to_str().unwrap(), "--format", "json"];
    args.extend(text.lines().filter_map(|line| line.strip_prefix("// args: ")).flat_map(str::split_whitespace));
    let outcome = Folder::with(&[]).cgis(&args);

    let mut found = Vec::new();
    for it in outcome.json()["diagnostics"].as_array().unwrap() {
        if Path::new(it["file"].as_str().unwrap()).file_name() == case.file_name() {
            let [severity, code] = ["severity", "code"].map(|key| it[key].as_str().unwrap().to_owned());
            found.push(Diagnostic { line: it["line"].as_u64().unwrap(), severity, code });
        }
    }
    let marks = marks(&text);
    for mark in &marks {
        let fits = |it: &Diagnostic| {
            it.line == mark.line && it.severity == mark.severity && mark.code.split('|').any(|code| code == it.code)
        };
        let index = found.iter().position(fits).unwrap_or_else(|| panic!("there is no {mark:?} among {found:#?}"));
        found.remove(index);
    }
    found.retain(needs_mark);
    assert!(found.is_empty(), "these have no mark: {found:#?}");
    assert_eq!(outcome.status, i32::from(marks.iter().any(|mark| mark.severity == "error")), "{outcome:?}");
}

/// Each `//~ SEVERITY CODE` in a text.
fn marks(text: &str) -> Vec<Diagnostic> {
    let mut marks = Vec::new();
    for (line, content) in (1..).zip(text.lines()) {
        for mark in content.split("//~ ").skip(1) {
            let mut words = mark.split_whitespace().map(str::to_owned);
            marks.push(Diagnostic { line, severity: words.next().unwrap(), code: words.next().unwrap() });
        }
    }
    marks
}
