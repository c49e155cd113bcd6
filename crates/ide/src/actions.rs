//! Quick fixes and refactorings.

mod create;
mod draft;
mod endless_loop;
mod extract;
mod fix_all;
mod flows;
mod foreign;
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

use std::cell::LazyCell;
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
    /// Whether it certainly keeps the meaning that the text has, in the language that it comes from. A guess does not.
    pub preferred: bool,
}

/// The kinds of [`Action`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ActionKind {
    QuickFix,
    /// Applies all the preferred fixes of a file.
    FixAll,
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
        let translation = LazyCell::new(|| source.translate());
        if wanted(ActionKind::QuickFix) {
            let mut first_sure = None;
            for diagnostic in found.clone() {
                let translated = source.translated_mend(diagnostic, &translation);
                for (fix, sure) in translated.map_or_else(|| source.local_mends(diagnostic), |mend| vec![mend]) {
                    if sure && first_sure.is_none() {
                        first_sure = Some(fix.edits.clone());
                    }
                    offer(ActionKind::QuickFix, fix, Some(diagnostic), sure);
                }
            }
            source.add_count(range).into_iter().for_each(|fix| offer(ActionKind::QuickFix, fix, None, false));
            // Beside a sure fix stands the one for the whole file, if that does more. It checks a copy of the program,
            // which is too much for the one error that a half-typed line has.
            let faults = check(&self.db, source.root).iter().filter(|it| it.primary.place.file == file);
            if let Some(first) = first_sure
                && faults.filter(|fault| fault.code != Code::Unused).count() > 1
                && let Some(all) = source.fix_all(&translation)
                && source.text_after(all.edits.clone()) != source.text_after(first)
            {
                offer(ActionKind::QuickFix, all, None, false);
            }
        }
        if wanted(ActionKind::FixAll) {
            source.fix_all(&translation).into_iter().for_each(|fix| offer(ActionKind::FixAll, fix, None, false));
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
    /// The mends of a diagnostic in this file that need no translation of it, each with whether it is sure.
    fn local_mends(self, diagnostic: &Diagnostic) -> Vec<(Fix, bool)> {
        if let Some(mend) = self.foreign_mend(diagnostic) {
            return vec![mend];
        }
        let range = diagnostic.primary.place.range;
        let own = diagnostic.fixes.iter().enumerate();
        let mut mends: Vec<(Fix, bool)> =
            own.map(|(number, fix)| (fix.clone(), number == 0 && diagnostic.first_fix_is_sure)).collect();
        match diagnostic.code {
            Code::Syntax if mends.is_empty() => mends.extend(self.add_flow(range).into_iter().flatten()),
            Code::Unassigned => {
                // With an `inout` parameter, a call is no value.
                mends.retain(|(fix, _)| self.is_sound(fix));
                mends.splice(..0, self.add_first_value(diagnostic).map(|fix| (fix, true)));
            }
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
        let (copy, root) = self.copy_after(fix);
        let (before, after) = (check(self.db, self.root), check(&copy.db, root));
        let count = |all: &[Diagnostic], code: Code| all.iter().filter(|it| it.code == code).count();
        after.iter().filter(|it| it.is_error()).all(|error| count(after, error.code) <= count(before, error.code))
    }

    /// A copy of the program with `fix` applied, and its root there.
    fn copy_after(self, fix: &Fix) -> (Analysis, File) {
        let edits = layout::tidy(self.db, fix.edits.clone());
        let copy = self.analysis.with_texts(&[self.root], |file| layout::apply(self.db, file, &edits));
        let root = copy.db.file(self.root.path(self.db));
        (copy, root)
    }

    /// The text of this file after those of `edits` that are in it.
    fn text_after(self, edits: Vec<Edit>) -> String {
        layout::apply(self.db, self.file, &layout::tidy(self.db, edits))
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
