//! All mentions of a name: in the workspace, or in one file with what they do to its value.

use std::collections::hash_map::Entry;

use cgis_hir::{Facts, File, FileRange, Reference, Symbol, SymbolKind, TextSize, facts, is_library};
use cgis_ir::Flow;
use rustc_hash::{FxHashMap, FxHashSet};

use super::names::{Named, is_visible_outside_item};
use crate::Analysis;

/// One place where a name stands.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Occurrence {
    pub place: FileRange,
    pub role: OccurrenceRole,
}

/// What an [`Occurrence`] does.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum OccurrenceRole {
    Read,
    /// It changes the value, and may read it too.
    Write,
    Declaration,
}

impl OccurrenceRole {
    pub(super) fn of(reference: &Reference) -> Self {
        match reference.usage {
            None => Self::Declaration,
            Some(Flow::In) => Self::Read,
            Some(Flow::Out | Flow::InOut) => Self::Write,
        }
    }
}

impl Analysis {
    /// The declaration and uses of the name at `offset`, in all programs that see it; by file, and then in text order.
    pub fn references(&self, file: File, offset: TextSize) -> Vec<Occurrence> {
        let declared = || {
            let FileRange { file, range } = self.instance_field_at(file, offset)?.symbol?.site.resolve(&self.db);
            self.named_at(file, range.start())
        };
        let Some(named) = self.named_at(file, offset).or_else(declared) else { return Vec::new() };
        let found = self.occurrences(&named);
        let Some(field) = named.symbol.filter(|symbol| symbol.kind == SymbolKind::Field) else { return found };
        let roots = self.roots_seeing(field.site.item.file).into_iter();
        let in_templates =
            roots.flat_map(|root| self.instance_fields(root)).filter(|(_, it)| it.symbol.site == field.site);
        let in_templates = in_templates.map(|(place, reference)| (place, OccurrenceRole::of(reference)));
        self.in_order(found.into_iter().map(|it| (it.place, it.role)).chain(in_templates))
    }

    /// The mentions in `file` of the name at `offset`, in text order. A stream's include those of its iterators.
    pub fn highlights(&self, file: File, offset: TextSize) -> Vec<Occurrence> {
        let Some(named) = self.named_at(file, offset) else { return Vec::new() };
        let Some(symbol) = &named.symbol else { return self.occurrences(&named) };
        let items: Vec<&Facts> = if is_visible_outside_item(symbol) {
            self.facts_in(file).collect()
        } else {
            facts(&self.db, self.context(file), file, offset).into_iter().collect()
        };
        let same = |other: &Symbol| other.name == symbol.name && other.site == symbol.site;
        let wanted = |it: &Reference| same(&it.symbol) || it.symbol.iterated().is_some_and(|stream| same(stream));
        let mentions = items.into_iter().flat_map(|facts| {
            self.placed(facts, wanted).map(|(place, reference)| (place, role_through_iterator(facts, reference)))
        });
        self.in_order(mentions)
    }

    /// All places that must be spelled like `named`. Each program may declare for itself what a shared fragment
    /// uses, so this follows mentions from program to program until it finds no more.
    pub(super) fn occurrences(&self, named: &Named) -> Vec<Occurrence> {
        let FileRange { file, range } = named.place;
        let Some(symbol) = &named.symbol else {
            return vec![Occurrence { place: named.place, role: OccurrenceRole::Declaration }];
        };
        if !is_visible_outside_item(symbol) {
            let facts = facts(&self.db, self.context(file), file, range.start());
            let mentions = facts.into_iter().flat_map(|facts| {
                let own = self.placed(facts, |it| it.symbol.name == symbol.name && it.symbol.site == symbol.site);
                own.map(|(place, reference)| (place, role_through_iterator(facts, reference)))
            });
            return self.in_order(mentions);
        }
        let mut found = FxHashMap::from_iter([(named.place, OccurrenceRole::Read)]);
        if is_library(&self.db, symbol.site.item.file) {
            found.insert(symbol.site.resolve(&self.db), OccurrenceRole::Declaration);
        }
        let (mut files, mut programs) = (FxHashSet::default(), FxHashMap::default());
        let mut known = 0;
        while known < found.len() {
            known = found.len();
            let new_files = found.keys().map(|place| place.file).filter(|&file| files.insert(file));
            for root in new_files.flat_map(|file| self.roots_seeing(file)) {
                if let Entry::Vacant(entry) = programs.entry(root) {
                    entry.insert(self.spelled(root, &symbol.name));
                }
            }
            for mentions in programs.values() {
                let tied = mentions.iter().filter(|(place, _)| found.contains_key(place));
                let sites: FxHashSet<_> = tied.map(|(_, reference)| &reference.symbol.site).collect();
                for (place, reference) in mentions.iter().filter(|(_, it)| sites.contains(&it.symbol.site)) {
                    let role = found.entry(*place).or_insert(OccurrenceRole::Read);
                    *role = OccurrenceRole::of(reference).max(*role);
                }
            }
        }
        self.in_order(found.into_iter())
    }

    /// One occurrence for each place, with its strongest role.
    fn in_order(&self, mentions: impl Iterator<Item = (FileRange, OccurrenceRole)>) -> Vec<Occurrence> {
        let mut all: Vec<Occurrence> = mentions.map(|(place, role)| Occurrence { place, role }).collect();
        all.sort_by_cached_key(|it| (it.place.file.path(&self.db), it.place.range.start(), std::cmp::Reverse(it.role)));
        all.dedup_by_key(|it| it.place);
        all
    }
}

/// The role of a reference. In the header of a `forall`, a stream is written if its iterator is.
fn role_through_iterator(facts: &Facts, reference: &Reference) -> OccurrenceRole {
    let at = reference.range.start();
    let in_header = facts.scopes.iter().rfind(|(it, scope)| it.site.range.end() <= at && at < scope.start());
    let iterator = in_header.filter(|(it, _)| it.iterated().is_some_and(|stream| stream.site == reference.symbol.site));
    let written = iterator.is_some_and(|(iterator, _)| {
        facts.references.iter().any(|it| it.symbol.site == iterator.site && it.usage.is_some_and(Flow::writes))
    });
    if written { OccurrenceRole::Write } else { OccurrenceRole::of(reference) }
}
