//! Quick fixes and refactorings.

mod create;
mod draft;
mod endless_loop;
mod extract;
mod hints;
mod importers;
mod kernel;
mod layout;
mod order;
mod parameters;
mod run_block;
mod stale_read;
#[cfg(test)]
mod tests;
mod unused;

use std::ops::Range;
use std::sync::Arc;

use cgis_hir::{
    Code, Database, Diagnostic, Facts, File, FileRange, Fix, Symbol, TextRange, check, is_library, range_of,
};
use cgis_syntax::{AstNode, Cgis, SyntaxNode};

use crate::Analysis;

/// A change that an editor can offer.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Action {
    pub title: String,
    pub kind: ActionKind,
    /// Texts to put in the place of others, in order and without overlaps.
    pub edits: Vec<(FileRange, String)>,
    /// What it mends.
    pub diagnostic: Option<Diagnostic>,
    /// Whether it is the one sure mend of its diagnostic.
    pub preferred: bool,
}

/// The kinds of [`Action`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ActionKind {
    QuickFix,
    /// Moves code into a new procedure.
    Extract,
    /// Writes something new.
    Generate,
}

type Edit = (FileRange, String);

/// A file, in the program that it is checked with.
#[derive(Clone, Copy)]
struct Source<'a> {
    analysis: &'a Analysis,
    db: &'a Database,
    root: File,
    file: File,
}

impl Analysis {
    /// The actions of the `wanted` kinds for a selection: first the mends of each diagnostic that it touches.
    pub fn actions(&self, selection: FileRange, wanted: impl Fn(ActionKind) -> bool) -> Vec<Action> {
        let FileRange { file, range } = selection;
        let source = Source { analysis: self, db: &self.db, root: self.context(file), file };
        let touches = |place: FileRange| place.file == file && place.range.intersect(range).is_some();
        let mut actions = Vec::new();
        let mut offer = |kind, fix: Fix, diagnostic: Option<&Diagnostic>, preferred| {
            if fix.edits.iter().any(|(place, _)| is_library(&self.db, place.file)) {
                return;
            }
            let (edits, diagnostic) = (layout::tidy(&self.db, fix.edits), diagnostic.cloned());
            actions.push(Action { title: fix.title, kind, edits, diagnostic, preferred });
        };
        let found = check(&self.db, source.root).iter().filter(|found| touches(found.primary.place));
        if wanted(ActionKind::QuickFix) {
            for diagnostic in found.clone() {
                for (fix, sure) in source.mends(diagnostic) {
                    offer(ActionKind::QuickFix, fix, Some(diagnostic), sure);
                }
            }
            source.add_count(range).into_iter().for_each(|fix| offer(ActionKind::QuickFix, fix, None, false));
        }
        if wanted(ActionKind::Extract) {
            let extractions = source.extract(range).into_iter().chain(source.extract_kernel(range));
            extractions.for_each(|fix| offer(ActionKind::Extract, fix, None, false));
        }
        if wanted(ActionKind::Generate) {
            for diagnostic in found.filter(|found| found.code == Code::UnknownName) {
                let created = source.create_procedure(diagnostic.primary.place.range);
                created.into_iter().for_each(|fix| offer(ActionKind::Generate, fix, Some(diagnostic), false));
            }
            source.run_block(range).into_iter().for_each(|fix| offer(ActionKind::Generate, fix, None, false));
            self.write_packing(selection).into_iter().for_each(|fix| offer(ActionKind::Generate, fix, None, false));
        }
        actions
    }
}

impl<'a> Source<'a> {
    /// The mends of a diagnostic in this file, each with whether it is the sure one.
    fn mends(self, diagnostic: &Diagnostic) -> Vec<(Fix, bool)> {
        let range = diagnostic.primary.place.range;
        let mut mends: Vec<(Fix, bool)> =
            diagnostic.fixes.iter().map(|fix| (fix.clone(), diagnostic.fixes.len() == 1)).collect();
        match diagnostic.code {
            Code::StatementOrder => mends.extend(self.reorder(range)),
            Code::UnknownName => mends.extend(self.pass_global(diagnostic).map(|fix| (fix, true))),
            Code::Unused => mends.extend(self.mend_unused(range).into_iter().flatten().map(|fix| (fix, false))),
            Code::StaleRead => mends.extend(self.mend_stale_read(range).into_iter().map(|fix| (fix, false))),
            Code::EndlessLoop => mends.extend(self.mend_endless_loop(range).into_iter().map(|fix| (fix, false))),
            Code::HintMisplaced | Code::HintConflict | Code::HintIneffective | Code::HintUnknown | Code::HintValue => {
                mends.extend(self.mend_hint(diagnostic).into_iter().flatten());
            }
            _ => {}
        }
        mends
    }

    /// Whether a fix in this file adds no error, as tried on a copy of the program.
    fn is_sound(self, fix: &Fix) -> bool {
        let edits = layout::tidy(self.db, fix.edits.clone());
        let copy = self.analysis.with_texts(&[self.root], |file| {
            let mut text = file.text(self.db).to_string();
            for (place, new) in edits.iter().rev().filter(|(place, _)| place.file == file) {
                text.replace_range(Range::<usize>::from(place.range), new);
            }
            text
        });
        let (before, after) = (check(self.db, self.root), check(&copy.db, copy.db.file(self.root.path(self.db))));
        let count = |all: &[Diagnostic], code: Code| all.iter().filter(|it| it.code == code).count();
        after.iter().filter(|it| it.is_error()).all(|error| count(after, error.code) <= count(before, error.code))
    }

    /// Whether an error stands in `range` of this file.
    fn has_error_in(self, range: TextRange) -> bool {
        let mut places = check(self.db, self.root).iter().filter(|it| it.is_error()).map(|it| it.primary.place);
        places.any(|place| place.file == self.file && range.contains_range(place.range))
    }

    /// Another file of the same program.
    fn of(self, file: File) -> Self {
        Self { file, ..self }
    }

    fn text(self) -> &'a str {
        self.file.text(self.db)
    }

    fn edit(self, range: TextRange, text: impl Into<String>) -> Edit {
        (FileRange { file: self.file, range }, text.into())
    }

    /// The innermost node that holds `range`.
    fn node(self, range: TextRange) -> Option<SyntaxNode> {
        let root = self.file.parse(self.db).syntax();
        let element = root.text_range().contains_range(range).then(|| root.covering_element(range))?;
        element.as_node().cloned().or_else(|| element.parent())
    }

    /// The innermost node of this kind that holds `range`.
    fn around<N: AstNode<Language = Cgis>>(self, range: TextRange) -> Option<N> {
        self.node(range)?.ancestors().find_map(N::cast)
    }

    /// What is known about the item that holds `range`, and where that item starts.
    fn facts(self, range: TextRange) -> Option<(&'a Facts, cgis_hir::TextSize)> {
        let facts = cgis_hir::facts(self.db, self.root, self.file, range.start())?;
        Some((facts, facts.item.range(self.db).start()))
    }

    /// What the name at `range` stands for.
    fn symbol(self, range: TextRange) -> Option<&'a Arc<Symbol>> {
        let (facts, start) = self.facts(range)?;
        Some(&facts.references.iter().find(|it| it.range + start == range)?.symbol)
    }
}
