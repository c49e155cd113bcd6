//! The programs that share a fragment. Each gives its names a meaning of its own, and an edit has to suit them all.

use cgis_hir::{Fix, Profile, Runnable, TextRange};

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

    /// Each run of this importer, before and after a fix; `None` for one that has errors.
    pub(super) fn runs_around(self, fix: &Fix) -> Vec<Option<(Runnable, Runnable)>> {
        let (copy, twin) = self.copy_after(fix);
        let both = |run: Option<&str>| {
            let before = self.analysis.lower(self.root, run, Profile::default()).ok()?;
            Some((before, copy.lower(twin, run, Profile::default()).ok()?))
        };
        self.analysis.runs(self.root).iter().map(|run| both(run.name.as_deref())).collect()
    }

    /// Whether a fix adds no error to any importer.
    pub(super) fn is_sound_everywhere(self, fix: &Fix) -> bool {
        self.importers().into_iter().all(|importer| importer.is_sound(fix))
    }
}
