//! The names that can be called: procedures, templates and instances.

use std::sync::Arc;

use cgis_ir::Name;
use cgis_syntax::ast;
use rustc_hash::FxHashMap;

use crate::decl::{Instance, resolve_type, sources};
use crate::facts::CallSite;
use crate::items::{is_broken, range_of};
use crate::words::{a, a_type, count, nearest};
use crate::{Code, Db, Facts, File, Item, ItemKind, Symbol, SymbolKind, library};

/// The first item of each name, and the faults of later ones.
#[derive(Debug, Default, PartialEq, Eq)]
pub(crate) struct Procedures {
    pub by_name: FxHashMap<Name, Item>,
    pub facts: Vec<Facts>,
}

/// What a name in a call stands for.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Callable {
    pub symbol: Arc<Symbol>,
    /// For a template, the one whose types are open. `None` if an `instance` line is faulty.
    pub instance: Option<Instance>,
}

#[salsa::tracked]
pub(crate) fn procedures(db: &dyn Db, root: File) -> Procedures {
    let mut table = Procedures::default();
    for (item, _) in &sources(db, root).items {
        if !matches!(item.kind, ItemKind::Procedure | ItemKind::Instance) || item.name.is_empty() {
            continue;
        }
        let first = table.by_name.entry(item.name.clone()).or_insert_with(|| item.clone());
        if first != item {
            let mut facts = Facts::new(item.clone());
            facts
                .duplicate(item.name_site(db).range, &symbol(db, first))
                .help("procedures cannot be overloaded; rename one, or write a template");
            table.facts.push(facts);
        }
    }
    for item in library::imported(db, root, ItemKind::Procedure) {
        table.by_name.entry(item.name.clone()).or_insert_with(|| item.clone());
    }
    table
}

#[salsa::tracked]
pub(crate) fn item_named(db: &dyn Db, root: File, name: Name) -> Option<Item> {
    procedures(db, root).by_name.get(&name).cloned()
}

/// The symbol that a procedure, a template or an `instance` line declares.
pub(crate) fn symbol(db: &dyn Db, item: &Item) -> Symbol {
    let kind = match item.syntax::<ast::Procedure>(db) {
        Some(procedure) if procedure.is_template() => SymbolKind::Template,
        Some(_) => SymbolKind::Procedure,
        None => SymbolKind::Instance,
    };
    Symbol::new(&item.name, kind, item.name_site(db))
}

#[salsa::tracked]
pub(crate) fn callable_named(db: &dyn Db, root: File, name: Name) -> Option<Callable> {
    let item = item_named(db, root, name).as_ref()?;
    let instance = match item.kind {
        ItemKind::Instance => instance_line(db, root, item.clone()).calls.first().map(|call| call.callee.clone()),
        _ => Some(Instance::of(item.clone())),
    };
    Some(Callable { symbol: Arc::new(symbol(db, item)), instance })
}

/// Checks an `instance` line. If it is sound, its one call is to the instance that it makes.
#[salsa::tracked]
pub(crate) fn instance_line(db: &dyn Db, root: File, item: Item) -> Facts {
    let Some(syntax) = item.syntax::<ast::Instance>(db) else { return Facts::silenced(item) };
    let mut facts = Facts::of(item.clone(), &syntax);
    if syntax.name().is_some() {
        facts.declare(symbol(db, &item));
    }
    let types: Vec<_> = syntax.type_args().map(|ty| resolve_type(db, root, &mut facts, Some(ty), &[])).collect();
    let Some(reference) = syntax.template() else { return facts };
    let name = reference.text();
    let range = range_of(&reference);
    let Some(template) = item_named(db, root, name.into()) else {
        let known = procedures(db, root).by_name.values().filter(|other| other.kind == ItemKind::Procedure);
        facts
            .report(Code::UnknownName, range, format!("there is no template `{name}`"))
            .suggest(nearest(name, known.map(|other| other.name.as_str())));
        return facts;
    };
    let symbol = Arc::new(symbol(db, template));
    facts.refer(range, &symbol);
    let declaration = template.syntax::<ast::Procedure>(db).filter(ast::Procedure::is_template);
    let Some(list) = declaration.as_ref().map(ast::Procedure::type_param_list) else {
        facts
            .report(Code::BadTemplate, range, format!("`{name}` is {}, not a template", a(symbol.kind.name())))
            .also(symbol.site.clone(), "declared here")
            .help("call it as it is");
        return facts;
    };
    let Some(wanted) = list.filter(|list| !is_broken(list)).map(|list| list.names().count()) else { return facts };
    if wanted != types.len() {
        let message = format!("`{name}` takes {}, but is given {}", count(wanted, "type"), types.len());
        facts.report(Code::BadTemplate, range, message).also(symbol.site.clone(), "declared here");
    } else if let Some(types) = types.into_iter().collect::<Option<Vec<_>>>()
        && !facts.broken
    {
        let callee = Instance { item: template.clone(), types, name: item.name };
        if let Some((wanted, given)) = library::refused_type(db, &callee) {
            let message = format!("`{name}` takes {wanted}, not {}", a_type(given));
            facts.report(Code::TypeMismatch, range_of(&syntax), message).also(symbol.site.clone(), "declared here");
            return facts;
        }
        facts.calls.push(CallSite { instantiates: true, ..CallSite::new(callee, range_of(&syntax)) });
    }
    facts
}
