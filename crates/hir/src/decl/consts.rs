//! Named constants.

use std::sync::Arc;

use cgis_ir::{Name, Type};
use cgis_syntax::{AstNode, ast};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::checker::{Checker, Context};
use crate::decl::{is_struct_name, resolve_type, sources};
use crate::extensions::Extension;
use crate::items::range_of;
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

/// The constants that need no struct. The lengths of fields see these alone, so that the two tables form no cycle.
#[derive(Debug, Default, PartialEq, Eq)]
pub(super) struct BeforeStructs {
    pub by_name: FxHashMap<Name, Arc<Symbol>>,
    /// The names of the others.
    pub later: FxHashSet<Name>,
}

#[salsa::tracked]
pub(crate) fn constants(db: &dyn Db, root: File) -> Constants {
    let mut table = Constants { by_name: imported(db, root), facts: Vec::new() };
    for item in sources(db, root).of(ItemKind::Const) {
        let Some(syntax) = item.syntax::<ast::Const>(db) else { continue };
        let mut facts = Facts::of(item.clone(), &syntax);
        let element = resolve_type(db, root, &mut facts, syntax.ty(), &[]);
        facts.extensions.extend(syntax.names().next().map(|first| (range_of(&first), Extension::Constant)));
        for var in syntax.vars() {
            facts = define(db, root, facts, &var, element.clone(), &mut table.by_name);
        }
        table.facts.push(facts);
    }
    table
}

#[salsa::tracked]
pub(super) fn constants_before_structs(db: &dyn Db, root: File) -> BeforeStructs {
    let mut table = BeforeStructs::default();
    for (name, symbol) in imported(db, root) {
        match symbol.ty.as_ref().and_then(Type::base) {
            Some(_) => _ = table.by_name.insert(name, symbol),
            None => _ = table.later.insert(name),
        }
    }
    for item in sources(db, root).of(ItemKind::Const) {
        let Some(syntax) = item.syntax::<ast::Const>(db) else { continue };
        let is_struct = syntax.ty().is_some_and(|ty| is_struct_name(db, root, ty.text()));
        for var in syntax.vars() {
            let mut mentions = var.syntax().descendants().filter_map(|node| ast::NameExpr::cast(node)?.name());
            if is_struct || mentions.any(|name| table.later.contains(name.text())) {
                table.later.extend(var.name().map(|name| name.text().into()));
            } else {
                // The faults are reported with the whole table.
                let facts = Facts::of(item.clone(), &syntax);
                let element = syntax.ty().and_then(|ty| Type::from_name(ty.text()));
                define(db, root, facts, &var, element, &mut table.by_name);
            }
        }
    }
    table
}

/// The library's constants whose names the program has not taken.
fn imported(db: &dyn Db, root: File) -> FxHashMap<Name, Arc<Symbol>> {
    let items = library::imported(db, root, ItemKind::Const).filter(|item| !is_taken(db, root, &item.name));
    let symbols = items.filter_map(|item| constant_named(db, item.file, item.name.clone()).clone());
    symbols.map(|symbol| (symbol.name.clone(), symbol)).collect()
}

/// Works out one constant of a list, and adds it to the `earlier` ones.
fn define(
    db: &dyn Db,
    root: File,
    facts: Facts,
    var: &ast::Var,
    element: Option<Type>,
    earlier: &mut FxHashMap<Name, Arc<Symbol>>,
) -> Facts {
    let mut checker = Checker::new(db, root, Context::Constant(earlier), facts);
    let ty = var.name().and_then(|name| checker.declared_type(&name, element));
    let value =
        var.init().and_then(|init| checker.init(init, ty.as_ref())).and_then(|value| checker.draft.constant(value));
    let mut facts = checker.facts;
    let Some(name) = var.name() else { return facts };
    let storage = if facts.broken { Storage::None } else { value.map_or(Storage::None, Storage::Constant) };
    let symbol = Symbol::new(name.text(), SymbolKind::Constant, facts.site(range_of(&name)));
    let symbol = facts.declare(Symbol { ty, storage, ..symbol });
    match earlier.get(&symbol.name) {
        Some(first) => _ = facts.duplicate(symbol.site.range, first),
        None => _ = earlier.insert(symbol.name.clone(), symbol),
    }
    facts
}

/// Whether the program's own text declares a constant, a global or a size of this name.
fn is_taken(db: &dyn Db, root: File, name: &str) -> bool {
    let declares = |declarator: ast::Declarator| {
        let mut sizes = declarator.size_list().into_iter().flat_map(|list| list.sizes());
        declarator.name().is_some_and(|own| own.text() == name)
            || sizes.any(|size| matches!(size, ast::Expr::NameExpr(_)) && size.syntax().text() == name)
    };
    let data = sources(db, root).of(ItemKind::Data).filter_map(|item| item.syntax::<ast::Data>(db));
    let lists = sources(db, root).of(ItemKind::Const).filter_map(|item| item.syntax::<ast::Const>(db));
    lists.flat_map(|list| list.names()).any(|own| own.text() == name)
        || data.flat_map(|data| data.declarators()).any(declares)
}
