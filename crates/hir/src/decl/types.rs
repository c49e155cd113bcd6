//! Struct types, and what the name of a type stands for.

use std::sync::Arc;

use cgis_ir::{Base, Field, Format, Name, Struct, Type, Vector};
use cgis_syntax::ast;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::cycles::closing_edges;
use crate::decl::{arrays, sources};
use crate::extensions::Extension;
use crate::items::range_of;
use crate::words::{list, nearest};
use crate::{Capability, Code, Db, Facts, File, ItemKind, Symbol, SymbolKind, library, limits};

/// A struct. Its symbol has no type if anything in it is faulty.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct StructDef {
    pub symbol: Arc<Symbol>,
    pub fields: Vec<Arc<Symbol>>,
}

/// All structs of a program.
#[derive(Debug, Default, PartialEq, Eq)]
pub(crate) struct Structs {
    pub by_name: FxHashMap<Name, StructDef>,
    pub facts: Vec<Facts>,
}

#[salsa::tracked]
pub(crate) fn struct_named(db: &dyn Db, root: File, name: Name) -> Option<StructDef> {
    structs(db, root).by_name.get(&name).cloned()
}

/// The declaration of a struct type. That may be the library's, even if the program has taken its name.
pub(crate) fn struct_of<'db>(db: &'db dyn Db, root: File, ty: &Type) -> Option<&'db StructDef> {
    let Type::Struct(definition) = ty else { return None };
    let named = |root| struct_named(db, root, definition.name.clone()).as_ref();
    let is_it = |def: &&StructDef| def.symbol.ty.as_ref() == Some(ty);
    let in_library = || sources(db, root).modules.iter().find_map(|&module| named(module).filter(is_it));
    named(root).filter(is_it).or_else(in_library)
}

/// The type that `reference` names, outside the declaration of a struct.
pub(crate) fn resolve_type(
    db: &dyn Db,
    root: File,
    facts: &mut Facts,
    reference: Option<ast::TypeRef>,
    variables: &[Arc<Symbol>],
) -> Option<Type> {
    let reference = reference?;
    let root = library::root_for(db, root, facts.item.file);
    let name = reference.text();
    let variable = variables.iter().find(|variable| variable.name == name);
    let declared = || is_struct_name(db, root, name).then(|| struct_named(db, root, name.into()).as_ref()).flatten();
    if let Some(symbol) = variable.or_else(|| Some(&declared()?.symbol)) {
        facts.refer(range_of(&reference), symbol);
        return symbol.ty.clone();
    }
    if let Some((stem, ending)) = name.split_once('_')
        && library::is_library(db, root)
        && let Some(variable) = variables.iter().find(|variable| variable.name == stem)
    {
        facts.refer(range_of(&reference), variable);
        if ending == "matrix" {
            facts.capabilities.push((range_of(&reference), Capability::Matrices));
        }
        return library::companion(variable.ty.as_ref()?, ending);
    }
    built_in(facts, &reference).or_else(|| {
        let known = struct_names(db, root).iter().chain(variables.iter().map(|variable| &variable.name));
        report_unknown(facts, &reference, known.map(Name::as_str));
        None
    })
}

/// The names of the structs that `root` declares or imports. Unlike their types, they depend on no constant.
#[salsa::tracked]
fn struct_names(db: &dyn Db, root: File) -> FxHashSet<Name> {
    let all = sources(db, root).of(ItemKind::Struct).chain(library::imported(db, root, ItemKind::Struct));
    all.map(|item| item.name.clone()).collect()
}

#[salsa::tracked(returns(copy))]
fn has_struct(db: &dyn Db, root: File, name: Name) -> bool {
    struct_names(db, root).contains(&name)
}

/// Whether `root` has a struct of this name.
pub(crate) fn is_struct_name(db: &dyn Db, root: File, name: &str) -> bool {
    !cgis_syntax::is_reserved(name) && has_struct(db, root, name.into())
}

/// The built-in type that `reference` names, where the program has not taken that name.
fn built_in(facts: &mut Facts, reference: &ast::TypeRef) -> Option<Type> {
    let ty = Type::from_name(reference.text())?;
    let range = range_of(reference);
    if let Some(capability) = Capability::for_type(&ty) {
        facts.capabilities.push((range, capability));
        facts
            .extensions
            .push((range, if capability == Capability::Matrices { Extension::Matrix } else { Extension::Type64 }));
    }
    Some(ty)
}

/// Every number, `bool`, vector and matrix type.
pub fn built_in_types() -> impl Iterator<Item = Type> {
    let vectors = || Base::ALL.into_iter().flat_map(|base| (1..=4).map(move |width| base.times(width)));
    let rows = vectors().filter(|row| row.base.is_floating() && row.width > 1);
    vectors().map(Type::Vector).chain(rows.map(Type::matrix))
}

fn report_unknown<'a>(facts: &mut Facts, reference: &ast::TypeRef, declared: impl Iterator<Item = &'a str>) {
    let name = reference.text();
    let fault = facts.report(Code::UnknownName, range_of(reference), format!("there is no type `{name}`"));
    if name == "return" {
        // `return x;` has the shape of a declaration.
        return fault.explain_return();
    }
    let is_row = |row: &str| row.starts_with("mat") || Vector::from_name(row).is_some_and(|row| row.width > 1);
    let built_in: Vec<String> = built_in_types().map(|ty| ty.to_string()).collect();
    let mut known: Vec<&str> = declared.take(limits::CANDIDATES + 1).collect();
    known.extend(built_in.iter().map(String::as_str));
    match (Format::from_name(name), crate::foreign::type_named(name), name.split_once('x')) {
        (Some(format), ..) => {
            let base = format.bases()[0].name();
            fault.suggest(Some(base)).help(format!("`{name}` is a stream's format, as in `{base} a<N> : {name}`"))
        }
        (_, Some(ours), _) => fault.respell_type(&ours),
        (.., Some((row, "2" | "3" | "4"))) if is_row(row) => {
            fault.help("matrices are square, and of `float` or `double`; for others, use an array of vectors")
        }
        _ if let Some(advice) = crate::foreign::advice_on_name(name) => fault.help(advice),
        _ => fault.suggest(nearest(name, known)),
    };
}

#[salsa::tracked]
pub(crate) fn structs(db: &dyn Db, root: File) -> Structs {
    let mut table = Table::default();
    for item in sources(db, root).of(ItemKind::Struct) {
        let Some(syntax) = item.syntax::<ast::Struct>(db) else { continue };
        table.first.entry(item.name.clone()).or_insert(table.entries.len());
        let symbol = Symbol::new(&item.name, SymbolKind::Struct, item.name_site(db));
        let facts = Facts::of(item.clone(), &syntax);
        table.entries.push(Entry { syntax, symbol, facts, started: false, def: None, depth: 1 });
    }
    for item in library::imported(db, root, ItemKind::Struct).filter(|item| !table.first.contains_key(&item.name)) {
        table.imported.extend(struct_named(db, item.file, item.name.clone()).clone().map(|it| (item.name.clone(), it)));
    }
    table.report_cycles();
    for index in 0..table.entries.len() {
        table.resolve(db, root, index);
    }

    let mut structs = Structs { by_name: table.imported, facts: Vec::new() };
    for Entry { symbol, mut facts, def, .. } in table.entries {
        match (structs.by_name.get(&symbol.name), def) {
            (Some(earlier), _) => _ = facts.duplicate(symbol.site.range, &earlier.symbol),
            (None, Some(def)) if !symbol.name.is_empty() => _ = structs.by_name.insert(symbol.name, def),
            _ => {}
        }
        structs.facts.push(facts);
    }
    structs
}

#[derive(Default)]
struct Table {
    entries: Vec<Entry>,
    first: FxHashMap<Name, usize>,
    /// The library's structs whose names the program has not taken.
    imported: FxHashMap<Name, StructDef>,
}

struct Entry {
    syntax: ast::Struct,
    symbol: Symbol,
    facts: Facts,
    started: bool,
    def: Option<StructDef>,
    depth: u32,
}

impl Table {
    fn report_cycles(&mut self) {
        let mut edges = Vec::new();
        let mut ranges = Vec::new();
        for (outer, entry) in self.entries.iter().enumerate() {
            for ty in entry.syntax.fields().filter_map(|field| field.ty()) {
                if let Some(&inner) = self.first.get(ty.text()) {
                    edges.push((outer, inner));
                    ranges.push(range_of(&ty));
                }
            }
        }
        for closing in closing_edges(self.entries.len(), &edges) {
            let Some((&outer, others)) = closing.nodes.split_last() else { continue };
            let mut message = format!("`{}` holds itself", self.entries[outer].symbol.name);
            if !others.is_empty() {
                message += &format!(", through {}", list(others.iter().map(|&node| &self.entries[node].symbol.name)));
            }
            self.entries[outer]
                .facts
                .report(Code::Recursion, ranges[closing.edge], message)
                .help("keep the values in a stream, and store a position here");
        }
    }

    fn resolve(&mut self, db: &dyn Db, root: File, index: usize) {
        if std::mem::replace(&mut self.entries[index].started, true) {
            return;
        }
        let mut fields: Vec<Arc<Symbol>> = Vec::new();
        let mut by_name: FxHashMap<Name, usize> = FxHashMap::default();
        for declaration in self.entries[index].syntax.fields() {
            let ty = declaration.ty().and_then(|reference| self.field_type(db, root, index, &reference));
            let facts = &mut self.entries[index].facts;
            for name in declaration.names() {
                let symbol = Symbol::new(name.text(), SymbolKind::Field, facts.site(range_of(&name)));
                let ty = arrays::field_type(db, root, facts, &name, ty.clone());
                let symbol = facts.declare(Symbol { ty, ..symbol });
                if let Some(&earlier) = by_name.get(&symbol.name) {
                    facts.duplicate(symbol.site.range, &fields[earlier]).help("rename one of the two");
                } else {
                    by_name.insert(symbol.name.clone(), fields.len());
                    fields.push(symbol);
                }
            }
        }
        let entry = &mut self.entries[index];
        let typed = fields.iter().map(|field| Some(Field { name: field.name.clone(), ty: field.ty.clone()? }));
        let typed = if entry.facts.broken { None } else { typed.collect::<Option<Vec<_>>>() };
        let ty = typed.and_then(|fields| entry.within_limits(fields));
        let symbol = entry.facts.declare(Symbol { ty, ..entry.symbol.clone() });
        entry.def = Some(StructDef { symbol, fields });
    }

    fn field_type(&mut self, db: &dyn Db, root: File, outer: usize, reference: &ast::TypeRef) -> Option<Type> {
        if !is_struct_name(db, root, reference.text())
            && let Some(ty) = built_in(&mut self.entries[outer].facts, reference)
        {
            return Some(ty);
        }
        if let Some(StructDef { symbol, .. }) = self.imported.get(reference.text()) {
            self.entries[outer].facts.refer(range_of(reference), symbol);
            return symbol.ty.clone();
        }
        let Some(&inner) = self.first.get(reference.text()) else {
            report_unknown(&mut self.entries[outer].facts, reference, self.first.keys().map(Name::as_str));
            return None;
        };
        self.resolve(db, root, inner);
        let Entry { symbol, def, depth, .. } = &self.entries[inner];
        // A struct on a cycle is still being resolved, and has no type.
        let symbol = def.as_ref().map_or_else(|| Arc::new(symbol.clone()), |def| def.symbol.clone());
        let depth = *depth;
        let outer = &mut self.entries[outer];
        outer.depth = outer.depth.max(depth + 1);
        outer.facts.refer(range_of(reference), &symbol);
        symbol.ty.clone()
    }
}

impl Entry {
    fn within_limits(&mut self, fields: Vec<Field>) -> Option<Type> {
        let name = self.symbol.name.clone();
        let components: u64 = fields.iter().map(|field| u64::from(field.ty.components())).sum();
        let message = if components > limits::STRUCT_COMPONENTS.into() {
            format!("`{name}` has {components} components, and the limit is {}", limits::STRUCT_COMPONENTS)
        } else if self.depth > limits::STRUCT_DEPTH {
            format!("`{name}` nests structs {} deep, and the limit is {}", self.depth, limits::STRUCT_DEPTH)
        } else {
            return Some(Type::Struct(Arc::new(Struct::new(name, fields))));
        };
        self.facts.report(Code::Limit, self.symbol.site.range, message).help("keep bulky data in streams");
        None
    }
}
