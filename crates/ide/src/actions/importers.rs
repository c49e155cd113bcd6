//! The programs that share a fragment. Each gives its names a meaning of its own, and an edit has to suit them all.

use cgis_hir::{Fix, TextRange};

use super::Source;

impl Source<'_> {
    /// This file in its own program, and then in each other that imports it.
    pub(super) fn importers(self) -> Vec<Self> {
        let others = self.analysis.roots_seeing(self.file).into_iter().filter(|&root| root != self.root);
        std::iter::once(self.root).chain(others).map(|root| Self { root, ..self }).collect()
    }

    /// What `make` gives, if that is the same for each importer. It may not be where types or constants differ. An
    /// importer with an error in the item at `range` has no results to keep.
    pub(super) fn agreed(self, range: TextRange, make: impl Fn(Self) -> Option<Fix>) -> Option<Fix> {
        let fix = make(self)?;
        let item = self.facts(range)?.0.item.range(self.db);
        let agrees = |other: Self| other.has_error_in(item) || make(other).is_some_and(|own| own.edits == fix.edits);
        self.importers().into_iter().skip(1).all(agrees).then_some(fix)
    }

    /// Whether a fix adds no error to any importer.
    pub(super) fn is_sound_everywhere(self, fix: &Fix) -> bool {
        self.importers().into_iter().all(|importer| importer.is_sound(fix))
    }
}
