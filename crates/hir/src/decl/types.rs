//! Struct types, and what the name of a type stands for.

use std::sync::Arc;

use cgis_ir::{Field, Name, Struct, Type, Vector};
use cgis_syntax::ast;
use rustc_hash::FxHashMap;

use crate::builtins::foreign_type;
use crate::cycles::closing_edges;
use crate::decl::sources;
use crate::items::{is_broken, range_of};
use crate::words::{list, nearest};
use crate::{Code, Db, Facts, File, ItemKind, Symbol, SymbolKind, library, limits};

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
    let (reference, root) = (reference?, library::home(db, root, facts.item.file));
    let name = reference.text();
    if let Some(vector) = Vector::from_name(name) {
        return Some(vector.into());
    }
    let variable = variables.iter().find(|variable| variable.name == name);
    let Some(symbol) = variable.or_else(|| Some(&struct_named(db, root, name.into()).as_ref()?.symbol)) else {
        let known = structs(db, root).by_name.keys().chain(variables.iter().map(|variable| &variable.name));
        report_unknown(facts, &reference, known.map(Name::as_str));
        return None;
    };
    facts.refer(range_of(&reference), symbol);
    symbol.ty.clone()
}

fn report_unknown<'a>(facts: &mut Facts, reference: &ast::TypeRef, declared: impl Iterator<Item = &'a str>) {
    const BUILT_IN: [&str; 16] = [
        "float", "float2", "float3", "float4", "int", "int2", "int3", "int4", "uint", "uint2", "uint3", "uint4",
        "bool", "bool2", "bool3", "bool4",
    ];
    let name = reference.text();
    let fault = facts.report(Code::UnknownName, range_of(reference), format!("there is no type `{name}`"));
    if name == "return" {
        // `return x;` has the shape of a declaration.
        return fault.explain_return();
    }
    match foreign_type(name).map(|ty| ty.to_string()) {
        Some(ours) => fault.suggest(Some(&ours)).help(format!("in CGiS, write `{ours}`")),
        None => fault.suggest(nearest(name, declared.chain(BUILT_IN))),
    };
}

#[salsa::tracked]
pub(crate) fn structs(db: &dyn Db, root: File) -> Structs {
    let mut table = Table::default();
    for item in sources(db, root).of(ItemKind::Struct) {
        let Some(syntax) = item.syntax::<ast::Struct>(db) else { continue };
        table.first.entry(item.name.clone()).or_insert(table.entries.len());
        let symbol = Symbol::new(&item.name, SymbolKind::Struct, item.name_site(db));
        let facts = Facts::new(item.clone(), is_broken(&syntax));
        table.entries.push(Entry { syntax, symbol, facts, started: false, def: None, depth: 1 });
    }
    for item in library::imported(db, root, ItemKind::Struct).filter(|item| !table.first.contains_key(&item.name)) {
        table.imported.extend(struct_named(db, item.file, item.name.clone()).clone().map(|it| (item.name.clone(), it)));
    }
    table.report_cycles();
    (0..table.entries.len()).for_each(|index| table.resolve(index));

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
        let (mut edges, mut ranges) = (Vec::new(), Vec::new());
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
            (self.entries[outer].facts.report(Code::Recursion, ranges[closing.edge], message))
                .help("keep the values in a stream, and store a position here");
        }
    }

    fn resolve(&mut self, index: usize) {
        if std::mem::replace(&mut self.entries[index].started, true) {
            return;
        }
        let mut fields: Vec<Arc<Symbol>> = Vec::new();
        let mut by_name: FxHashMap<Name, usize> = FxHashMap::default();
        for declaration in self.entries[index].syntax.fields() {
            let ty = declaration.ty().and_then(|reference| self.field_type(index, &reference));
            let facts = &mut self.entries[index].facts;
            for name in declaration.names() {
                let symbol = Symbol::new(name.text(), SymbolKind::Field, facts.site(range_of(&name)));
                let symbol = facts.declare(Symbol { ty: ty.clone(), ..symbol });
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
        let typed = typed.collect::<Option<Vec<_>>>().filter(|_| !entry.facts.broken);
        let ty = typed.and_then(|fields| entry.within_limits(fields));
        let symbol = entry.facts.declare(Symbol { ty, ..entry.symbol.clone() });
        entry.def = Some(StructDef { symbol, fields });
    }

    fn field_type(&mut self, outer: usize, reference: &ast::TypeRef) -> Option<Type> {
        if let Some(vector) = Vector::from_name(reference.text()) {
            return Some(vector.into());
        }
        if let Some(StructDef { symbol, .. }) = self.imported.get(reference.text()) {
            self.entries[outer].facts.refer(range_of(reference), symbol);
            return symbol.ty.clone();
        }
        let Some(&inner) = self.first.get(reference.text()) else {
            report_unknown(&mut self.entries[outer].facts, reference, self.first.keys().map(Name::as_str));
            return None;
        };
        self.resolve(inner);
        let Entry { symbol, def, depth, .. } = &self.entries[inner];
        // A struct on a cycle is still being resolved, and has no type.
        let (symbol, depth) = (def.as_ref().map_or_else(|| Arc::new(symbol.clone()), |def| def.symbol.clone()), *depth);
        let outer = &mut self.entries[outer];
        outer.depth = outer.depth.max(depth + 1);
        outer.facts.refer(range_of(reference), &symbol);
        symbol.ty.clone()
    }
}

impl Entry {
    fn within_limits(&mut self, fields: Vec<Field>) -> Option<Type> {
        let name = self.symbol.name.clone();
        let components: u64 = fields.iter().map(|field| u64::from(field.ty.words())).sum();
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
