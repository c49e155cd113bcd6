//! A file in the program that it is checked with, and the questions that all actions ask of it.
//!
//! Several programs may import one fragment. Each gives its names a meaning of its own, and an edit has to suit them
//! all.

use std::cell::RefCell;
use std::sync::Arc;

use cgis_hir::{
    Code, Database, Diagnostic, Facts, File, FileRange, Fix, Profile, Runnable, Symbol, TextRange, TextSize, check,
};
use cgis_ir::Type;
use cgis_syntax::{AstNode, Cgis, SyntaxNode};
use rustc_hash::FxHashMap;

use super::{Edit, layout};
use crate::Analysis;

/// A file, in the program that it is checked with.
#[derive(Clone, Copy)]
pub(super) struct Source<'a> {
    pub analysis: &'a Analysis,
    pub db: &'a Database,
    pub root: File,
    pub file: File,
    /// Is there while a fix is made for each importer in turn.
    taken: Option<&'a TakenNames>,
}

/// The kinds of name that a new one must not clash with in any importer.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum NameKind {
    Procedure,
    Constant,
}

/// Whether any importer has a name. Without this cache, each importer would ask all the others again.
type TakenNames = RefCell<FxHashMap<(NameKind, String), bool>>;

impl<'a> Source<'a> {
    pub(super) fn new(analysis: &'a Analysis, root: File, file: File) -> Self {
        Self { analysis, db: &analysis.db, root, file, taken: None }
    }

    /// Whether a fix in this file adds no error, as tried on a copy of the program.
    pub(super) fn is_sound(self, fix: &Fix) -> bool {
        let (copy, root) = self.copy_after(fix);
        let before = check(self.db, self.root);
        let after = check(&copy.db, root);
        let count = |all: &[Diagnostic], code: Code| all.iter().filter(|it| it.code == code).count();
        after.iter().filter(|it| it.is_error()).all(|error| count(after, error.code) <= count(before, error.code))
    }

    /// A copy of the program with `fix` applied, and its root there.
    pub(super) fn copy_after(self, fix: &Fix) -> (Analysis, File) {
        let edits = layout::tidy(self.db, fix.edits.clone());
        let copy = self.analysis.with_texts(&[self.root], |file| layout::apply(self.db, file, &edits));
        let root = copy.db.file(self.root.path(self.db));
        (copy, root)
    }

    /// The text of this file after those of `edits` that are in it.
    pub(super) fn text_after(self, edits: Vec<Edit>) -> String {
        layout::apply(self.db, self.file, &layout::tidy(self.db, edits))
    }

    /// Whether an error stands in `range` of this file.
    pub(super) fn has_error_in(self, range: TextRange) -> bool {
        let mut places = check(self.db, self.root).iter().filter(|it| it.is_error()).map(|it| it.primary.place);
        places.any(|place| place.file == self.file && range.contains_range(place.range))
    }

    /// Another file of the same program.
    pub(super) fn of(self, file: File) -> Self {
        Self { file, taken: None, ..self }
    }

    pub(super) fn text(self) -> &'a str {
        self.file.text(self.db)
    }

    pub(super) fn edit(self, range: TextRange, text: impl Into<String>) -> Edit {
        (FileRange { file: self.file, range }, text.into())
    }

    /// The innermost node that holds `range`.
    pub(super) fn node(self, range: TextRange) -> Option<SyntaxNode> {
        let root = self.file.parse(self.db).syntax();
        let element = root.text_range().contains_range(range).then(|| root.covering_element(range))?;
        element.as_node().cloned().or_else(|| element.parent())
    }

    /// The innermost node of this kind that holds `range`.
    pub(super) fn around<N: AstNode<Language = Cgis>>(self, range: TextRange) -> Option<N> {
        self.node(range)?.ancestors().find_map(N::cast)
    }

    /// What is known about the item that holds `range`, and where that item starts.
    pub(super) fn facts(self, range: TextRange) -> Option<(&'a Facts, TextSize)> {
        let facts = cgis_hir::facts(self.db, self.root, self.file, range.start())?;
        Some((facts, facts.item.range(self.db).start()))
    }

    /// The type of the expression at `range`, unless that has a fault.
    pub(super) fn type_at(self, range: TextRange) -> Option<&'a Type> {
        let (facts, start) = self.facts(range)?;
        facts.type_at(range - start)
    }

    /// What the name at `range` stands for.
    pub(super) fn symbol(self, range: TextRange) -> Option<&'a Arc<Symbol>> {
        let (facts, start) = self.facts(range)?;
        Some(&facts.references.iter().find(|it| it.range + start == range)?.symbol)
    }

    /// This file in its own program, and then in each other that imports it.
    pub(super) fn importers(self) -> Vec<Self> {
        let others = self.analysis.roots_seeing(self.file).into_iter().filter(|&root| root != self.root);
        std::iter::once(self.root).chain(others).map(|root| Self { root, ..self }).collect()
    }

    /// Whether any importer `has` this name, given its root.
    pub(super) fn is_taken(self, kind: NameKind, name: &str, has: impl Fn(File) -> bool) -> bool {
        let search = || self.importers().iter().any(|importer| has(importer.root));
        let Some(taken) = self.taken else { return search() };
        *taken.borrow_mut().entry((kind, name.to_owned())).or_insert_with(search)
    }

    /// What `make` gives, if that is the same for each importer. It may not be where types or constants differ. An
    /// importer with an error in the item at `range` has no results to keep.
    pub(super) fn agreed(self, range: TextRange, make: impl Fn(Source<'_>) -> Option<Fix>) -> Option<Fix> {
        let taken = TakenNames::default();
        let first = Source { taken: Some(&taken), ..self };
        let fix = make(first)?;
        let item = self.facts(range)?.0.item.range(self.db);
        let agrees =
            |other: Source<'_>| other.has_error_in(item) || make(other).is_some_and(|own| own.edits == fix.edits);
        if first.importers().into_iter().skip(1).all(agrees) { Some(fix) } else { None }
    }

    /// Each run of this importer, before and after a fix; `None` for one that has errors.
    pub(super) fn runs_around(self, fix: &Fix) -> Vec<Option<(Runnable, Runnable)>> {
        let (copy, copied_root) = self.copy_after(fix);
        let both = |run: Option<&str>| {
            let before = self.analysis.lower(self.root, run, Profile::default()).ok()?;
            Some((before, copy.lower(copied_root, run, Profile::default()).ok()?))
        };
        self.analysis.runs(self.root).iter().map(|run| both(run.name.as_deref())).collect()
    }

    /// Whether a fix adds no error to any importer.
    pub(super) fn is_sound_everywhere(self, fix: &Fix) -> bool {
        self.importers().into_iter().all(|importer| importer.is_sound(fix))
    }
}
