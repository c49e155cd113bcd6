//! Named constants.

use std::sync::Arc;

use cgis_ir::Name;
use cgis_syntax::{AstNode, ast};
use rustc_hash::FxHashMap;

use crate::checker::{Checker, Context};
use crate::decl::sources;
use crate::extensions::Extension;
use crate::items::{is_broken, range_of};
use crate::symbol::Storage;
use crate::{Db, Facts, File, ItemKind, Symbol, SymbolKind, library};

/// All constants of a program.
#[derive(Debug, Default, PartialEq, Eq)]
pub(crate) struct Constants {
    pub by_name: FxHashMap<Name, Arc<Symbol>>,
    pub facts: Vec<Facts>,
}

#[salsa::tracked]
pub(crate) fn constant_named(db: &dyn Db, root: File, name: Name) -> Option<Arc<Symbol>> {
    constants(db, root).by_name.get(&name).cloned()
}

#[salsa::tracked]
pub(crate) fn constants(db: &dyn Db, root: File) -> Constants {
    let mut table = Constants::default();
    for item in library::imported(db, root, ItemKind::Const).filter(|item| !is_taken(db, root, &item.name)) {
        table.by_name.extend(constant_named(db, item.file, item.name.clone()).clone().map(|it| (it.name.clone(), it)));
    }
    for item in sources(db, root).of(ItemKind::Const) {
        let Some(syntax) = item.syntax::<ast::Const>(db) else { continue };
        let facts = Facts::new(item.clone(), is_broken(&syntax));
        let mut checker = Checker::new(db, root, Context::Constant(&table.by_name), facts);
        let ty = checker.resolve_type(syntax.ty());
        let value = checker.converted(syntax.value(), ty.as_ref()).and_then(|value| checker.constant(value));
        let mut facts = checker.facts;
        if let Some(name) = syntax.name() {
            facts.extensions.push((range_of(&name), Extension::Constant));
            let storage = value.filter(|_| !facts.broken).map_or(Storage::None, Storage::Constant);
            let symbol = Symbol::new(name.text(), SymbolKind::Constant, item.site(range_of(&name)));
            let symbol = facts.declare(Symbol { ty, storage, ..symbol });
            match table.by_name.get(&symbol.name) {
                Some(earlier) => _ = facts.duplicate(symbol.site.range, earlier),
                None => _ = table.by_name.insert(symbol.name.clone(), symbol),
            }
        }
        table.facts.push(facts);
    }
    table
}

/// Whether the program's own text declares a constant, a global or a size of this name.
fn is_taken(db: &dyn Db, root: File, name: &str) -> bool {
    let declares = |declarator: ast::Declarator| {
        let mut sizes = declarator.size_list().into_iter().flat_map(|list| list.sizes());
        declarator.name().is_some_and(|own| own.text() == name)
            || sizes.any(|size| matches!(size, ast::Expr::NameExpr(_)) && size.syntax().text() == name)
    };
    let data = sources(db, root).of(ItemKind::Data).filter_map(|item| item.syntax::<ast::Data>(db));
    sources(db, root).of(ItemKind::Const).any(|item| item.name == name)
        || data.flat_map(|data| data.declarators()).any(declares)
}
