//! The errors and warnings to show: those of the open files, and the errors that a change causes in closed programs.

use std::collections::BTreeSet;
use std::path::PathBuf;

use cgis_hir::{Diagnostic, File, FileRange, Label, check, files_of, is_program, range_of};
use rustc_hash::FxHashSet;

use crate::Analysis;

impl Analysis {
    /// The diagnostics of the open files and of all that they import, each once.
    pub fn diagnostics(&self) -> Vec<&Diagnostic> {
        let mut all = Vec::new();
        let mut seen = FxHashSet::default();
        for &file in self.open.iter() {
            let reached = files_of(&self.db, file);
            let found = check(&self.db, self.context(file)).iter();
            let relevant = found.filter(|found| reached.contains(&found.primary.place.file));
            all.extend(relevant.filter(|&found| seen.insert((found.primary.place, found.code, &found.message))));
        }
        all
    }

    /// The errors of each closed program that has a file at or below one of the `changed` paths. Those that
    /// [`Self::diagnostics`] has are left out.
    pub fn errors_in_closed_programs(&self, changed: &BTreeSet<PathBuf>) -> Vec<Diagnostic> {
        if changed.is_empty() {
            return Vec::new();
        }
        let db = &self.db;
        let mut errors = Vec::new();
        let key = |found: &Diagnostic| (found.primary.place, found.code, found.message.clone());
        let mut seen: FxHashSet<_> = self.diagnostics().into_iter().map(key).collect();
        let has_changed = |file: &File| file.path(db).ancestors().any(|path| changed.contains(path));
        for root in self.project_files() {
            let is_closed_program = is_program(db, root) && !self.open.contains(&root) && root.unreadable(db).is_none();
            if !is_closed_program || !files_of(db, root).iter().any(has_changed) {
                continue;
            }
            for error in check(db, root).iter().filter(|found| found.is_error() && seen.insert(key(found))) {
                let mut error = error.clone();
                if let Some(header) = root.parse(db).tree().header()
                    && error.primary.place.file != root
                {
                    let place = FileRange { file: root, range: range_of(&header) };
                    error.secondary.push(Label { place, text: "as a part of this program".into() });
                }
                errors.push(error);
            }
        }
        errors
    }
}

#[cfg(test)]
mod tests {
    use crate::fixture::Fixture;

    const FILES: &str = r#"
//- one.cgis
PROGRAM one; INTERFACE struct { float m; } Body; CODE import "lib.cgish"; CONTROL show(absent);
//- two.cgis
PROGRAM two; INTERFACE struct { int m; } Body; CODE import "lib.cgish"; CONTROL
//- lib.cgish
procedure weigh(in Body b, out float w) { w = b.m * gravity; }
//- alone.cgish
procedure lift(out float w) { Body b; w = 1; }
"#;

    /// The errors with these files open, as `file code text`.
    #[track_caller]
    fn check(open: &[&str], expected: &[&str]) {
        let fixture = Fixture::new(FILES).with_open(open);
        let analysis = fixture.analysis();
        let errors = analysis.diagnostics().into_iter().filter(|found| found.is_error()).map(|found| {
            let place = found.primary.place;
            format!("{} {} {}", fixture.name(place.file), found.code.name(), fixture.text(place))
        });
        let mut errors: Vec<String> = errors.collect();
        errors.sort();
        assert_eq!(errors, expected);
    }

    #[test]
    fn a_fragment_gets_its_programs_names_but_not_its_errors() {
        check(&["lib.cgish"], &["lib.cgish unknown-name gravity"]);
    }

    #[test]
    fn a_fragment_without_a_program_is_checked_by_itself() {
        check(&["alone.cgish"], &["alone.cgish unknown-name Body"]);
    }

    #[test]
    fn an_error_that_two_programs_import_is_shown_once() {
        check(&["one.cgis", "two.cgis"], &["lib.cgish unknown-name gravity", "one.cgis unknown-name absent"]);
    }
}
