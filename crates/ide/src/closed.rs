//! The errors of programs that are not open, once a file of theirs has changed.

use std::collections::BTreeSet;
use std::path::PathBuf;

use cgis_hir::{Diagnostic, File, FileRange, Label, check, files_of, is_program, range_of};
use rustc_hash::FxHashSet;

use crate::Analysis;

impl Analysis {
    /// The errors of each closed program that has a file at or below one of the `changed` paths. Those that
    /// [`Self::diagnostics`] has are left out.
    pub fn errors_in_closed_programs(&self, changed: &BTreeSet<PathBuf>) -> Vec<Diagnostic> {
        if changed.is_empty() {
            return Vec::new();
        }
        let (db, mut errors) = (&self.db, Vec::new());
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
                if let Some(header) = root.parse(db).tree().header().filter(|_| error.primary.place.file != root) {
                    let place = FileRange { file: root, range: range_of(&header) };
                    error.secondary.push(Label { place, text: "as a part of this program".into() });
                }
                errors.push(error);
            }
        }
        errors
    }
}
