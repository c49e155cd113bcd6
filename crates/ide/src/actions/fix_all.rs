//! Applies every sure fix in a file, and then those that these uncover.
//!
//! A syntax error hides the other faults of its item, and an unknown name those of its expression. So the fixes are
//! applied in passes, on a copy of the program that is checked after each. A pass takes the first of these stages
//! that has any work: syntax, names of types, imports, and all else. In the last, an expression waits for those
//! inside it, because its fix may depend on their types.
//!
//! The same passes translate foreign code. Much of that is valid CGiS with another meaning, such as `int(x)`, and has
//! no diagnostic. So the copy remembers which text was foreign, in its [`Origins`], and rewrites that too.

use std::time::{Duration, Instant};

use cgis_hir::{Code, Diagnostic, File, Fix, TextRange, TextSize, check};
use cgis_syntax::{ErrorKind, ast};
use salsa::Database as _;
use similar::{Algorithm, DiffTag};

use super::foreign::Origins;
use super::regions::{Moves, Regions};
use super::{Edit, Source, layout};
use crate::Analysis;

/// Each pass fixes one level of every expression, but only one grave syntax error of each item.
const MAX_PASSES: usize = 256;

/// A formula may name its argument twice, so deep nests of them would double the text in every pass.
const MAX_GROWTH: usize = 256 << 10;

/// To compare texts takes the square of the lines that differ. After this time, the rest becomes larger edits.
const DIFF_TIME: Duration = Duration::from_millis(250);

/// A file after all sure fixes.
pub(super) struct Translation {
    pub(super) text: String,
    /// Whether all foreign code was understood. If not, some of it may have another meaning now.
    pub(super) is_complete: bool,
    /// The expressions that were asked for, each with what it became if that has no error.
    expressions: Vec<(TextRange, Option<String>)>,
}

impl Translation {
    /// What the expression at `range` became.
    pub(super) fn expression(&self, range: TextRange) -> Option<&str> {
        self.expressions.iter().find(|(old, _)| *old == range)?.1.as_deref()
    }
}

/// A copy of a program, of which one file is being fixed.
struct WorkingCopy {
    analysis: Analysis,
    root: File,
    file: File,
    /// None if foreign code is to be left as it is.
    origins: Option<Origins>,
    /// Where each expression that was asked for is now, unless an edit has cut through it.
    followed: Vec<Option<TextRange>>,
    longest: usize,
}

impl Source<'_> {
    /// The edit that applies all sure fixes, if there are any. Foreign code is translated only if all of it can be.
    pub(super) fn fix_all(self, translation: &Translation) -> Option<Fix> {
        let edits = if translation.is_complete {
            self.edits_towards(&translation.text)
        } else {
            let mut copy = WorkingCopy::of(self, None, &[]);
            copy.fix_until_stable(self);
            self.edits_towards(copy.source().text())
        };
        (!edits.is_empty()).then(|| Fix { title: "Fix all in this file".into(), edits })
    }

    /// This file with all sure fixes, and with its foreign code translated as far as that goes.
    pub(super) fn translate(self) -> Translation {
        let own = check(self.db, self.root).iter().filter(|it| it.primary.place.file == self.file);
        let asked: Vec<TextRange> = own.filter_map(|diagnostic| self.foreign_expression(diagnostic)).collect();
        let (origins, headers) = self.find_origins();
        let mut copy = WorkingCopy::of(self, Some(origins), &asked);
        copy.apply(headers);
        let mut is_complete = copy.fix_until_stable(self);

        let (columns, are_all_transposed) = copy.source().transpose_indices(copy.origins());
        copy.apply(columns);
        is_complete &= copy.fix_until_stable(self) && are_all_transposed;
        copy.apply_fixes(copy.source().mark_open_conversions(copy.origins()));

        let (source, origins) = (copy.source(), copy.origins());
        let errors = source.file.parse(source.db).errors().iter().filter(|error| error.kind != ErrorKind::Run);
        is_complete &= !errors.into_iter().any(|error| origins.is_foreign(error.range));
        let now = copy.followed.iter().map(|range| {
            let range = range.filter(|&range| source.is_checked(range) && !source.has_error_in(range))?;
            Some(source.text()[range].to_owned())
        });
        Translation { text: source.text().to_owned(), is_complete, expressions: asked.into_iter().zip(now).collect() }
    }

    /// Whether no syntax error hides the faults at `range`.
    fn is_checked(self, range: TextRange) -> bool {
        let item = self.node(range).and_then(|node| node.ancestors().filter(|it| it.parent().is_some()).last());
        item.is_some_and(|item| !cgis_syntax::has_error(&item.green()))
    }

    /// Edits of whole lines that turn this file into `new`, so that marks on the other lines keep their places.
    pub(super) fn edits_towards(self, new: &str) -> Vec<Edit> {
        let old_lines: Vec<&str> = self.text().split_inclusive('\n').collect();
        let new_lines: Vec<&str> = new.split_inclusive('\n').collect();
        let mut edits = Vec::new();
        let mut offset = TextSize::new(0);
        let deadline = Some(Instant::now() + DIFF_TIME);
        for change in similar::capture_diff_slices_deadline(Algorithm::Myers, &old_lines, &new_lines, deadline) {
            let length = old_lines[change.old_range()].iter().map(|line| TextSize::of(*line)).sum();
            if change.tag() != DiffTag::Equal {
                edits.push(self.edit(TextRange::at(offset, length), new_lines[change.new_range()].concat()));
            }
            offset += length;
        }
        edits
    }

    /// The fix of `diagnostic` that is sure and stays in this file.
    fn sure_fix(self, diagnostic: &Diagnostic) -> Option<Fix> {
        if matches!(diagnostic.code, Code::Unused | Code::StaleRead | Code::EndlessLoop) {
            return None;
        }
        if diagnostic.code == Code::Unassigned {
            return self.add_first_value(diagnostic);
        }
        // The copy lacks the other programs that import a fragment, whose calls would need a new argument too.
        if diagnostic.code == Code::UnknownName && self.file != self.root && !diagnostic.secondary.is_empty() {
            return None;
        }
        let fix = self.local_fixes(diagnostic).into_iter().find(|it| it.is_sure)?.fix;
        if fix.edits.iter().all(|(place, _)| place.file == self.file) { Some(fix) } else { None }
    }

    /// The stage in which a diagnostic's fix is applied.
    fn stage(self, diagnostic: &Diagnostic, fix: &Fix) -> Stage {
        if diagnostic.code == Code::Syntax {
            Stage::Syntax
        } else if self.around::<ast::TypeRef>(diagnostic.primary.place.range).is_some() {
            Stage::Types
        } else if fix.edits.iter().all(is_import) {
            Stage::Imports
        } else {
            Stage::Rest
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Stage {
    Syntax,
    Types,
    Imports,
    Rest,
}

impl WorkingCopy {
    fn of(source: Source, origins: Option<Origins>, followed: &[TextRange]) -> Self {
        let mut analysis = source.analysis.with_texts(&[source.root], |file| file.text(source.db).to_string());
        analysis.db.set_options(source.db.options());
        let root = analysis.db.file(source.root.path(source.db));
        let file = analysis.db.file(source.file.path(source.db));
        let followed = followed.iter().copied().map(Some).collect();
        Self { analysis, root, file, origins, followed, longest: source.text().len() + MAX_GROWTH }
    }

    fn source(&self) -> Source<'_> {
        Source::new(&self.analysis, self.root, self.file)
    }

    fn origins(&self) -> &Origins {
        self.origins.as_ref().expect("a copy that is translated has origins")
    }

    /// Applies passes of fixes until none is left, and tells whether it got that far. A change to `original` cancels
    /// it.
    fn fix_until_stable(&mut self, original: Source) -> bool {
        for _ in 0..MAX_PASSES {
            original.db.unwind_if_revision_cancelled();
            let fixes = self.next_fixes();
            if fixes.is_empty() {
                return true;
            }
            self.apply_fixes(fixes);
            if self.source().text().len() > self.longest {
                break;
            }
        }
        false
    }

    /// The fixes of the first stage that has any.
    fn next_fixes(&mut self) -> Vec<Fix> {
        let mut origins = self.origins.take();
        let source = self.source();
        let mut fixes = Vec::new();
        for diagnostic in check(source.db, source.root).iter().filter(|it| it.primary.place.file == source.file) {
            let translated = origins.as_mut().and_then(|origins| source.fix_with_origins(diagnostic, origins));
            let name = &source.text()[diagnostic.primary.place.range];
            let is_overloaded = origins.as_ref().is_some_and(|origins| origins.is_overloaded(name));
            let fix = if is_overloaded { translated } else { translated.or_else(|| source.sure_fix(diagnostic)) };
            fixes.extend(fix.map(|fix| (source.stage(diagnostic, &fix), fix)));
        }
        let stage = fixes.iter().map(|(stage, _)| *stage).min().unwrap_or(Stage::Rest);
        let mut fixes: Vec<Fix> = fixes.into_iter().filter(|(own, _)| *own == stage).map(|(_, fix)| fix).collect();
        if let (Stage::Rest, Some(origins)) = (stage, &origins) {
            fixes.extend(source.silent_differences(origins));
        }
        self.origins = origins;
        fixes
    }

    /// Applies each of `fixes` that touches no smaller one. The others are found again in the next pass.
    fn apply_fixes(&mut self, fixes: Vec<Fix>) {
        let mut edits: Vec<Edit> = Vec::new();
        let mut spanned: Vec<(TextRange, Vec<Edit>)> = Vec::new();
        for fix in fixes {
            let (imports, own): (Vec<Edit>, Vec<Edit>) = fix.edits.into_iter().partition(is_import);
            for import in imports {
                if !edits.contains(&import) {
                    edits.push(import);
                }
            }
            let span = own.iter().map(|(place, _)| place.range).reduce(TextRange::cover);
            spanned.extend(span.map(|span| (span, own)));
        }
        spanned.sort_by_key(|(span, _)| span.len());
        let mut smaller = Regions::default();
        for (span, own) in spanned {
            if !smaller.touch(span) {
                edits.extend(own);
            }
            smaller.insert(span);
        }
        self.apply(edits);
    }

    /// Applies edits of the file, or of its original.
    fn apply(&mut self, edits: Vec<Edit>) {
        if edits.is_empty() {
            return;
        }
        let source = self.source();
        let edits =
            layout::tidy(source.db, edits.into_iter().map(|(place, text)| source.edit(place.range, text)).collect());
        let text = layout::apply(source.db, self.file, &edits);
        let moves = Moves::of(edits.iter().map(|(place, text)| (place.range, text.as_str())));
        for range in &mut self.followed {
            *range = range.filter(|&range| !moves.cut(range)).map(|range| moves.apply(range));
        }
        if let Some(origins) = &mut self.origins {
            origins.follow(&moves);
        }
        self.analysis.db.set_text(self.file, &text);
    }
}

fn is_import((place, text): &Edit) -> bool {
    place.range.is_empty() && text.trim_start().starts_with("import \"")
}
