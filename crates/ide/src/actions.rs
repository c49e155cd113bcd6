//! Quick fixes and refactorings.

mod create;
mod draft;
mod endless_loop;
mod extract;
mod fix_all;
mod flows;
mod foreign;
mod hints;
mod kernel;
mod layout;
mod order;
mod parameters;
mod regions;
mod run_block;
mod source;
mod stale_read;
#[cfg(test)]
mod tests;
mod unused;

use std::cell::LazyCell;

use cgis_hir::{Code, Diagnostic, FileRange, Fix, TextRange, check, is_library, range_of};

use self::fix_all::Translation;
use self::source::Source;
use crate::Analysis;

/// A change that an editor can offer.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Action {
    pub title: String,
    pub kind: ActionKind,
    /// Texts to put in the place of others, in order and without overlaps.
    pub edits: Vec<(FileRange, String)>,
    /// What it fixes.
    pub diagnostic: Option<Diagnostic>,
    /// Whether it certainly keeps the meaning that the text has, in the language that it comes from. A guess does not.
    pub preferred: bool,
}

impl Action {
    fn new(kind: ActionKind, fix: Fix) -> Self {
        Self { title: fix.title, kind, edits: fix.edits, diagnostic: None, preferred: false }
    }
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

/// A fix for a diagnostic.
struct QuickFix {
    fix: Fix,
    /// Whether it certainly keeps what the text was written to mean.
    is_sure: bool,
}

impl QuickFix {
    fn sure(fix: Fix) -> Self {
        Self { fix, is_sure: true }
    }

    fn guess(fix: Fix) -> Self {
        Self { fix, is_sure: false }
    }
}

impl Analysis {
    /// The actions of the `wanted` kinds for a selection: first the fixes of each diagnostic that it touches.
    pub fn actions(&self, selection: FileRange, wanted: impl Fn(ActionKind) -> bool) -> Vec<Action> {
        let FileRange { file, range } = selection;
        let source = Source::new(self, self.context(file), file);
        let touches = |place: FileRange| place.file == file && place.range.intersect(range).is_some();
        let touched: Vec<&Diagnostic> =
            check(&self.db, source.root).iter().filter(|found| touches(found.primary.place)).collect();
        let translation = LazyCell::new(|| source.translate());
        let mut actions = Vec::new();
        if wanted(ActionKind::QuickFix) {
            actions.extend(source.quick_fixes(range, &touched, &translation));
        }
        if wanted(ActionKind::FixAll) {
            actions.extend(source.fix_all(&translation).map(|fix| Action::new(ActionKind::FixAll, fix)));
        }
        if wanted(ActionKind::Extract) {
            let extractions = source.extract(range).into_iter().chain(source.extract_kernel(range));
            actions.extend(extractions.map(|fix| Action::new(ActionKind::Extract, fix)));
        }
        if wanted(ActionKind::Generate) {
            for &diagnostic in touched.iter().filter(|found| found.code == Code::UnknownName) {
                if let Some(fix) = source.create_procedure(diagnostic.primary.place.range) {
                    actions.push(Action {
                        diagnostic: Some(diagnostic.clone()),
                        ..Action::new(ActionKind::Generate, fix)
                    });
                }
            }
            let written = source.run_block(range).into_iter().chain(self.write_packing(selection));
            actions.extend(written.map(|fix| Action::new(ActionKind::Generate, fix)));
        }
        actions.retain(|action| action.edits.iter().all(|(place, _)| !is_library(&self.db, place.file)));
        for action in &mut actions {
            action.edits = layout::tidy(&self.db, std::mem::take(&mut action.edits));
        }
        actions
    }
}

impl Source<'_> {
    /// The quick fixes for `range`, which touches these diagnostics.
    fn quick_fixes(
        self,
        range: TextRange,
        touched: &[&Diagnostic],
        translation: &LazyCell<Translation, impl FnOnce() -> Translation>,
    ) -> Vec<Action> {
        let mut actions = Vec::new();
        for &diagnostic in touched {
            let fixes = match self.translation_fix(diagnostic, translation) {
                Some(fix) => vec![fix],
                None => self.local_fixes(diagnostic),
            };
            actions.extend(fixes.into_iter().map(|QuickFix { fix, is_sure }| Action {
                diagnostic: Some(diagnostic.clone()),
                preferred: is_sure,
                ..Action::new(ActionKind::QuickFix, fix)
            }));
        }
        actions.extend(self.add_count(range).map(|fix| Action::new(ActionKind::QuickFix, fix)));

        // Beside a sure fix stands the one for the whole file, if that does more. It checks a copy of the program,
        // which is too much for the one error that a half-typed line has.
        let faults = check(self.db, self.root).iter().filter(|it| it.primary.place.file == self.file);
        if let Some(first) = actions.iter().find(|action| action.preferred)
            && faults.filter(|fault| fault.code != Code::Unused).count() > 1
            && let Some(all) = self.fix_all(translation)
            && self.text_after(all.edits.clone()) != self.text_after(first.edits.clone())
        {
            actions.push(Action::new(ActionKind::QuickFix, all));
        }
        actions
    }

    /// The fixes of a diagnostic in this file that need no translation of it.
    fn local_fixes(self, diagnostic: &Diagnostic) -> Vec<QuickFix> {
        if let Some(fix) = self.foreign_fix(diagnostic) {
            return vec![fix];
        }
        let range = diagnostic.primary.place.range;
        let own = diagnostic.fixes.iter().enumerate();
        let mut fixes: Vec<QuickFix> = own
            .map(|(number, fix)| QuickFix { fix: fix.clone(), is_sure: number == 0 && diagnostic.first_fix_is_sure })
            .collect();
        match diagnostic.code {
            Code::Syntax if fixes.is_empty() => fixes.extend(self.add_flow(range).into_iter().flatten()),
            Code::Unassigned => {
                // With an `inout` parameter, a call is no value.
                fixes.retain(|it| self.is_sound(&it.fix));
                fixes.splice(..0, self.add_first_value(diagnostic).map(QuickFix::sure));
            }
            Code::StatementOrder => fixes.extend(self.reorder(range)),
            Code::UnknownName => fixes.extend(self.pass_global(diagnostic).map(QuickFix::sure)),
            Code::Unused => fixes.extend(self.fix_unused(range).into_iter().flatten().map(QuickFix::guess)),
            Code::StaleRead => fixes.extend(self.fix_stale_read(range).into_iter().map(QuickFix::guess)),
            Code::EndlessLoop => fixes.extend(self.fix_endless_loop(range).into_iter().map(QuickFix::guess)),
            Code::HintMisplaced | Code::HintConflict | Code::HintIneffective | Code::HintUnknown | Code::HintValue => {
                fixes.extend(self.fix_hint(diagnostic).into_iter().flatten());
            }
            _ => {}
        }
        fixes
    }
}
