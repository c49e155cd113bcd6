//! What can be written at a place.

pub(crate) mod cursor;
mod names;
mod places;
mod snippets;
mod statements;
#[cfg(test)]
mod tests;

use std::sync::Arc;

use cgis_hir::{
    Facts, File, ItemKind, Module, Signature, Symbol, SymbolKind, TextRange, TextSize, callable, constant_symbols,
    facts, is_library, modules_of, struct_symbols,
};
use cgis_ir::Type;

use self::cursor::{Cursor, Region};
use crate::hover::{declaration_comment, manual};
use crate::{Analysis, HoverSection};

/// The most completions in one answer; typing on brings up the others.
const MAX_COMPLETIONS: usize = 100;

/// The words that `strict` refuses.
const EXTENSIONS: &[&str] = &[
    "const", "break", "continue", "return", "scan", "swap", "sort", "print", "assert", "steps", "inplace", "clamp",
    "wrap", "mirror", "zero", "indexZ", "indexXYZ",
];

/// The completions that match what is typed, best first.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Completions {
    /// The text that each replaces.
    pub range: TextRange,
    pub items: Vec<Completion>,
}

/// Something to write.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Completion {
    /// Also the text to write, if there is no snippet.
    pub label: String,
    pub kind: CompletionKind,
    /// A type or a declaration.
    pub detail: Option<String>,
    pub documentation: Option<HoverSection>,
    /// The text to write, with tab stops as in `${1:name}`.
    pub snippet: Option<String>,
    /// What to add to the file with it.
    pub import: Option<Import>,
}

/// The import that a name of the library needs.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Import {
    /// The module's path.
    pub path: &'static str,
    /// Where `text` is to be inserted.
    pub offset: TextSize,
    pub text: String,
}

/// The kinds of [`Completion`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CompletionKind {
    Variable,
    Field,
    Constant,
    Function,
    Type,
    Keyword,
    Hint,
    Profile,
    File,
    Snippet,
}

/// A completion with what decides its rank.
struct Candidate {
    completion: Completion,
    /// What it names; its declaration is read only if it makes the list.
    symbol: Option<Arc<Symbol>>,
    ty: Option<Type>,
    /// Whether the place is likely to refuse it.
    unfit: bool,
}

/// The state of one request.
struct Completer<'a> {
    analysis: &'a Analysis,
    root: File,
    file: File,
    cursor: &'a Cursor,
    typed: &'a str,
    snippets: bool,
    /// Those of the item around the cursor, with where that starts.
    facts: Option<(&'a Facts, TextSize)>,
    /// The type that the place asks for.
    expected: Option<Type>,
    found: Vec<Candidate>,
}

impl Analysis {
    /// What fits at `offset`. Without `snippets`, no completion has one.
    pub fn completions(&self, file: File, offset: TextSize, snippets: bool) -> Option<Completions> {
        let db = &self.db;
        let root = self.context(file);
        let cursor = &Cursor::new(&file.parse(db).syntax(), offset)?;
        // Between the steps of CONTROL, the last token belongs to an item that is over.
        let is_open = cursor.region == Region::RunLine || cursor.enclosing().any(|node| node.parent().is_some());
        let anchor = if is_open { cursor.previous.as_ref().map(|token| token.text_range().start()) } else { None };
        let facts = anchor.and_then(|at| facts(db, root, file, at)).map(|it| (it, it.item.range(db).start()));
        let typed = file.text(db).get(std::ops::Range::<usize>::from(cursor.typed))?;

        let mut completer =
            Completer { analysis: self, root, file, cursor, typed, snippets, facts, expected: None, found: Vec::new() };
        completer.complete();
        Some(Completions { range: cursor.typed, items: completer.ranked() })
    }
}

impl<'a> Completer<'a> {
    /// Whether the typed letters all stand in `label`, in order and in any case.
    fn matches(&self, mut label: impl Iterator<Item = u8>) -> bool {
        self.typed.bytes().all(|typed| label.any(|letter| letter.eq_ignore_ascii_case(&typed)))
    }

    /// Whether `label` starts with the typed letters, in any case.
    fn starts(&self, label: &str) -> bool {
        label.get(..self.typed.len()).is_some_and(|start| start.eq_ignore_ascii_case(self.typed))
    }

    /// Offers `label` if it matches, and returns it for more detail.
    fn offer(&mut self, label: &str, kind: CompletionKind) -> Option<&mut Candidate> {
        let completion =
            Completion { label: label.into(), kind, detail: None, documentation: None, snippet: None, import: None };
        self.matches(label.bytes())
            .then(|| self.found.push_mut(Candidate { completion, symbol: None, ty: None, unfit: false }))
    }

    /// Offers a declared name.
    fn offer_symbol(&mut self, symbol: &Arc<Symbol>) -> Option<&mut Candidate> {
        let kind = match symbol.kind {
            SymbolKind::Struct | SymbolKind::TypeVariable => CompletionKind::Type,
            SymbolKind::Field => CompletionKind::Field,
            SymbolKind::Procedure | SymbolKind::Template | SymbolKind::Instance => CompletionKind::Function,
            SymbolKind::Constant | SymbolKind::LocalConstant | SymbolKind::Size | SymbolKind::KernelSize => {
                CompletionKind::Constant
            }
            _ => CompletionKind::Variable,
        };
        let candidate = self.offer(&symbol.name, kind)?;
        (candidate.symbol, candidate.ty) = (Some(symbol.clone()), symbol.ty.clone());
        Some(candidate)
    }

    /// Offers a word of the language, with the manual's text.
    fn offer_word(&mut self, word: &str, kind: CompletionKind) -> Option<&mut Candidate> {
        if self.is_strict() && EXTENSIONS.contains(&word) {
            return None;
        }
        let region = self.cursor.region;
        let meaning = match region {
            Region::RunLine => manual::run_meaning(word),
            Region::Steps | Region::Control => {
                manual::meaning(&format!("scan {word}")).or_else(|| manual::meaning(&format!("steps {word}")))
            }
            Region::Items(_) | Region::Struct | Region::Body => None,
        };
        let meaning = meaning.or_else(|| manual::meaning(word));
        let is_bare = !self.is_before_parenthesis();
        let candidate = self.offer(word, kind)?;
        candidate.completion.documentation = meaning.map(HoverSection::Prose);
        if is_bare {
            candidate.completion.snippet = snippets::of_word(word, kind, region);
        }
        Some(candidate)
    }

    fn keywords(&mut self, words: &[&str]) {
        for word in words {
            self.offer_word(word, CompletionKind::Keyword);
        }
    }

    /// Whether only the language of 2007 may stand here.
    fn is_strict(&self) -> bool {
        self.analysis.db.options().strict && self.cursor.region != Region::RunLine
    }

    /// The best candidates: by how they start, then what needs no import, then by type, then the user's names first.
    fn ranked(mut self) -> Vec<Completion> {
        let mut found = std::mem::take(&mut self.found);
        found.sort_by_cached_key(|Candidate { completion, symbol, ty, unfit }| {
            let misfit = match self.expected.as_ref().zip(ty.as_ref()) {
                Some((wanted, ty)) if wanted == ty => 0,
                Some((Type::Vector(wanted), Type::Vector(ty)))
                    if wanted.base.is_number() == ty.base.is_number() && [1, wanted.width].contains(&ty.width) =>
                {
                    1
                }
                _ => 2,
            };
            let distance = match symbol {
                Some(symbol) => u8::from(symbol.is_global()),
                None => 2 + u8::from(completion.kind == CompletionKind::Snippet),
            };
            let name = symbol.as_ref().filter(|it| it.is_global()).map(|it| it.name.clone());
            (!self.starts(&completion.label), *unfit, completion.import.is_some(), misfit, distance, name)
        });
        let best = found.into_iter().take(MAX_COMPLETIONS);
        let finish = |Candidate { mut completion, symbol, ty, .. }| {
            if !self.snippets {
                completion.snippet = None;
            }
            if let Some(symbol) = symbol {
                let declaration = self.analysis.declaration(&symbol);
                completion.detail = Some(declaration.split_whitespace().collect::<Vec<_>>().join(" "));
                completion.documentation = declaration_comment(self.analysis, &symbol).map(HoverSection::Comment);
            }
            completion.detail = completion.detail.or(ty.as_ref().map(Type::to_string));
            completion
        };
        best.map(finish).collect()
    }

    /// The library's names of this kind that start with what is typed, and that an import would bring in.
    fn importable(&self, kind: ItemKind) -> Vec<(&'a Arc<Symbol>, Option<&'a Signature>)> {
        let db = &self.analysis.db;
        if self.typed.is_empty() || self.is_strict() || is_library(db, self.file) {
            return Vec::new();
        }
        let named = |root, name: &str| match kind {
            ItemKind::Struct => Some((struct_symbols(db, root).find(|it| it.name == name)?, None)),
            ItemKind::Const => Some((constant_symbols(db, root).find(|it| it.name == name)?, None)),
            _ => callable(db, root, name),
        };
        let all = Module::ALL.iter().flat_map(|module| module.exports(db));
        let fitting = all.filter(|item| item.kind == kind && self.starts(&item.name));
        let new = fitting.filter(|item| !modules_of(db, self.root).contains(&item.file));
        new.filter(|item| named(self.root, &item.name).is_none()).filter_map(|it| named(it.file, &it.name)).collect()
    }

    /// Offers a name from [`Self::importable`].
    fn offer_import(&mut self, symbol: &Arc<Symbol>) -> Option<&mut Candidate> {
        let module = Module::of(&self.analysis.db, symbol.site.item.file)?;
        let (place, text) = cgis_hir::import_edit(&self.analysis.db, self.file, module);
        let candidate = self.offer_symbol(symbol)?;
        candidate.completion.import = Some(Import { path: module.path, offset: place.range.start(), text });
        Some(candidate)
    }
}
