//! Names of the library that the program has yet to import.

use std::sync::Arc;

use cgis_hir::{
    ItemKind, Module, Signature, Symbol, callable, constant_symbols, is_library, modules_of, struct_symbols,
};

use super::{Candidate, Completer};

impl<'a> Completer<'a> {
    /// The library's names of this kind that start with what is typed, and that an import would bring in.
    pub(super) fn importable(&self, kind: ItemKind) -> Vec<(&'a Arc<Symbol>, Option<&'a Signature>)> {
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
    pub(super) fn offer_import(&mut self, symbol: &Arc<Symbol>) -> Option<&mut Candidate> {
        let module = Module::of(&self.analysis.db, symbol.site.item.file)?;
        let (place, text) = cgis_hir::import_edit(&self.analysis.db, self.file, module);
        let candidate = self.offer_symbol(symbol)?;
        candidate.completion.import = Some(super::Import { path: module.path, offset: place.range.start(), text });
        Some(candidate)
    }
}
