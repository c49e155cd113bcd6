//! A renamed copy of the programs, and how it differs from them.
//!
//! The rules for names are not repeated here. The edit is made in a copy, the copy is checked, and each mention of the
//! old or the new name is compared with its counterpart. The rename is safe if all of them resolve to the same
//! declarations as before and no new error has appeared.

use cgis_hir::{Code, Diagnostic, Encoding, File, FileRange, Symbol, TextRange, TextSize};
use cgis_hir::{all_facts, check, files_of, instance_facts, outer_values};
use cgis_syntax::SyntaxKind;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::Analysis;

/// The programs before and after a rename.
pub(super) struct Trial<'a> {
    pub before: &'a Analysis,
    pub after: Analysis,
    /// Where the old name stood in each file, in order.
    edits: FxHashMap<File, Vec<TextSize>>,
    /// The roots that see an edit, in `before`.
    pub roots: Vec<File>,
    pub old: &'a str,
    pub new: &'a str,
}

impl<'a> Trial<'a> {
    /// Puts `new` for `old` at `places`, which are in text order.
    pub(super) fn new(before: &'a Analysis, places: &[FileRange], old: &'a str, new: &'a str) -> Self {
        let db = &before.db;
        let mut edits: FxHashMap<File, Vec<TextSize>> = FxHashMap::default();
        for place in places {
            edits.entry(place.file).or_default().push(place.range.start());
        }
        let mut roots: Vec<File> = edits.keys().flat_map(|&file| before.roots_seeing(file)).collect();
        roots.sort_by_key(|&root| (root.path(db), root));
        roots.dedup();

        let after = before.with_texts(&roots, |file| {
            let text = file.text(db);
            let mut renamed = String::new();
            let mut done = 0;
            for &start in edits.get(&file).into_iter().flatten() {
                renamed.extend([&text[done..start.into()], new]);
                done = usize::from(start) + old.len();
            }
            renamed + &text[done..]
        });
        Self { before, after, edits, roots, old, new }
    }

    /// The fields that templates take from a type variable, and that an instance now lacks.
    pub(super) fn missed_fields(&self) -> Vec<FileRange> {
        let db = &self.before.db;
        let mut missed = Vec::new();
        for &root in &self.roots {
            let errors = self.new_errors(root);
            let labels = errors.iter().flat_map(|error| error.secondary.iter().chain([&error.primary]));
            let blamed: FxHashSet<FileRange> = labels.map(|label| label.place).collect();
            if blamed.is_empty() {
                continue;
            }
            for &file in files_of(db, root) {
                let fields = file.parse(db).syntax().descendants().filter(|node| node.kind() == SyntaxKind::Field);
                let names = fields.filter_map(|field| field.last_child()).filter(|name| name.text() == self.old);
                let places = names.map(|name| FileRange { file, range: name.text_range() });
                missed.extend(places.filter(|&place| !self.is_edited(place) && blamed.contains(&self.moved(place))));
            }
        }
        missed
    }

    /// Why the rename must not happen.
    pub(super) fn refusal(&self) -> Option<String> {
        let checks = [Self::clash, Self::capture, Self::breakage, Self::shared_template];
        self.roots.iter().find_map(|&root| checks.iter().find_map(|check| check(self, root)))
    }

    /// An edited field in a template, which some instance takes from a vector or from a struct that keeps its names.
    fn shared_template(&self, root: File) -> Option<String> {
        let db = &self.before.db;
        for facts in instance_facts(db, root) {
            let file = facts.item.file;
            let item = facts.item.range(db);
            let starts = self.edits.get(&file).into_iter().flatten().filter(|&&start| item.contains(start));
            for &start in starts {
                let place = FileRange { file, range: TextRange::at(start, TextSize::of(self.old)) };
                let mention = facts.references.iter().find(|it| it.range + item.start() == place.range);
                if mention.is_some_and(|it| self.is_edited(it.symbol.site.resolve(db))) {
                    continue;
                }
                let name = file.parse(db).syntax().covering_element(place.range);
                let field = name.ancestors().nth(1).filter(|node| node.kind() == SyntaxKind::Field);
                let Some(base) = field.and_then(|field| field.first_child()) else { continue };
                let ty = facts.types.iter().find(|(range, _)| *range + item.start() == base.text_range());
                let owner = ty.map_or("another type".into(), |(_, ty)| format!("a `{ty}`"));
                let at = self.file_and_line(self.moved(place));
                let Self { old, new, .. } = self;
                return Some(format!("the template at {at} also takes `{old}` from {owner}, and would take `{new}`"));
            }
        }
        None
    }

    /// A local name that would be declared twice. The checker is silent about that next to a syntax error.
    fn clash(&self, root: File) -> Option<String> {
        let db = &self.after.db;
        let root = self.copy_of(root);
        let places = self.edits.iter().flat_map(|(&file, starts)| starts.iter().map(move |&start| (file, start)));
        let renamed: FxHashSet<FileRange> = places
            .map(|(file, start)| self.moved(FileRange { file, range: TextRange::at(start, TextSize::of(self.old)) }))
            .collect();
        let is_renamed = |symbol: &Symbol| renamed.contains(&symbol.site.resolve(db));
        all_facts(db, root).into_iter().find_map(|facts| {
            let namesakes = || facts.scopes.iter().filter(|(symbol, _)| symbol.name == self.new);
            namesakes().find_map(|(inner, _)| {
                let locals = namesakes().filter(|(_, scope)| scope.contains(inner.site.range.start()));
                let mut visible = locals.map(|(symbol, _)| symbol.clone()).chain(outer_values(db, root, &facts.item));
                let outer = visible.find(|it| it.name == self.new && is_renamed(it) != is_renamed(inner))?;
                Some(self.taken(if is_renamed(inner) { &outer } else { inner }))
            })
        })
    }

    /// A name that would stand for something else than it does.
    fn capture(&self, root: File) -> Option<String> {
        let db = &self.before.db;
        let new = self.new;
        let after: FxHashMap<_, _> = self.after.spelled(self.copy_of(root), new).into_iter().collect();
        let mut before = self.before.spelled(root, self.old);
        before.retain(|(place, _)| self.is_edited(*place));
        before.extend(self.before.spelled(root, new));
        let mut unexplained: FxHashSet<FileRange> = after.keys().copied().collect();
        for (place, was) in before {
            let moved = self.moved(place);
            unexplained.remove(&moved);
            let Some(now) = after.get(&moved) else {
                // A declaration is lost only to a clash, which the checker words best.
                if let Some(error) = was.usage.is_none().then(|| self.breakage(root)).flatten() {
                    return Some(error);
                }
                return Some(format!(
                    "at {}, `{new}` would no longer mean this {}",
                    self.file_and_line(moved),
                    was.symbol.kind.name()
                ));
            };
            if now.symbol.site.resolve(&self.after.db) != self.moved(was.symbol.site.resolve(db)) {
                let other = if self.is_edited(place) { &now.symbol } else { &was.symbol };
                let site = if self.is_edited(place) {
                    other.site.resolve(&self.after.db)
                } else {
                    self.moved(other.site.resolve(db))
                };
                return Some(self.taken_at(other, site));
            }
        }
        // A name that was unknown may well come to be known.
        for error in check(db, root).iter().filter(|it| it.is_error()) {
            unexplained.remove(&self.moved(error.primary.place));
        }
        let captured = unexplained.into_iter().min_by_key(|place| place.range.start())?;
        Some(format!("`{new}` means something else at {}, and this would capture it", self.file_and_line(captured)))
    }

    /// A new error. In a faulty program, only those count that a name can cause by itself.
    fn breakage(&self, root: File) -> Option<String> {
        let was_sound = !check(&self.before.db, root).iter().any(Diagnostic::is_error);
        let counts =
            |it: &&Diagnostic| was_sound || matches!(it.code, Code::DuplicateName | Code::Syntax | Code::BadRun);
        let error = self.new_errors(root).into_iter().find(counts)?;
        Some(format!("that would be an error at {}: {}", self.file_and_line(error.primary.place), error.message))
    }

    fn new_errors(&self, root: File) -> Vec<&Diagnostic> {
        let old = check(&self.before.db, root).iter();
        let known: FxHashSet<_> = old.map(|it| (it.code, self.moved(it.primary.place))).collect();
        let all = check(&self.after.db, self.copy_of(root)).iter();
        all.filter(|it| it.is_error() && !known.contains(&(it.code, it.primary.place))).collect()
    }

    fn taken(&self, other: &Symbol) -> String {
        self.taken_at(other, other.site.resolve(&self.after.db))
    }

    fn taken_at(&self, other: &Symbol, place: FileRange) -> String {
        format!("`{}` is already the name of the {} at {}", self.new, other.kind.name(), self.file_and_line(place))
    }

    /// A place of the copy, as `file:line`.
    pub(super) fn file_and_line(&self, FileRange { file, range }: FileRange) -> String {
        let db = &self.after.db;
        let line = file.line_index(db).line_col(range.start(), Encoding::Utf8).line + 1;
        format!("{}:{line}", file.path(db).file_name().unwrap_or_default().display())
    }

    pub(super) fn is_edited(&self, place: FileRange) -> bool {
        self.edits.get(&place.file).is_some_and(|starts| starts.binary_search(&place.range.start()).is_ok())
    }

    /// The copy of a file.
    pub(super) fn copy_of(&self, file: File) -> File {
        self.after.db.file(file.path(&self.before.db))
    }

    /// Where a place is in the copy.
    pub(super) fn moved(&self, FileRange { file, range }: FileRange) -> FileRange {
        let starts = self.edits.get(&file).map_or(&[][..], Vec::as_slice);
        let [start, end] = [range.start(), range.end()].map(|offset| {
            let passed = starts.partition_point(|&start| start + TextSize::of(self.old) <= offset);
            TextSize::new((usize::from(offset) + passed * self.new.len() - passed * self.old.len()) as u32)
        });
        FileRange { file: self.copy_of(file), range: TextRange::new(start, end.max(start)) }
    }
}
