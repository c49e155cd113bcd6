//! The global data and its sizes.

use std::sync::Arc;

use cgis_ir::{Access, Name, Packing, ScalarId, Shape, SizeId, StreamId, Vector};
use cgis_syntax::ast::SectionKind;
use cgis_syntax::{AstNode, SyntaxKind, TextRange, ast};
use rustc_hash::FxHashMap;

use crate::checker::{Checker, Closure, Context};
use crate::decl::{arrays, constant_named, flow, packing, resolve_type, sources};
use crate::extensions::Extension;
use crate::facts::ConstructKind;
use crate::hints::check_hints;
use crate::items::range_of;
use crate::symbol::Storage;
use crate::{Code, Db, Facts, File, Hint, Item, ItemKind, Site, Symbol, SymbolKind};

/// The most dimensions of a stream.
pub(crate) const MAX_DIMENSIONS: usize = 3;

/// All sizes, scalars and streams of a program. Their positions here are their ids in the lowered program.
#[derive(Debug, Default, PartialEq, Eq)]
pub(crate) struct Interface {
    /// The data and the named sizes.
    pub by_name: FxHashMap<Name, Arc<Symbol>>,
    pub sizes: Vec<GlobalSize>,
    pub scalars: Vec<Arc<Symbol>>,
    pub streams: Vec<GlobalStream>,
    /// The loose hints that count.
    pub hints: Vec<Hint>,
    /// Of the data declarations, and of the loose hints in all sections.
    pub facts: Vec<Facts>,
}

/// A size. Those with one text, or one value, are one size.
#[derive(Debug, PartialEq, Eq)]
pub(crate) struct GlobalSize {
    pub name: Name,
    pub rule: Rule,
    pub site: Site,
}

/// Where a size's value comes from.
#[derive(Debug, PartialEq, Eq)]
pub(crate) enum Rule {
    Fixed(u32),
    Named,
    Derived(Box<Closure>),
}

/// A stream whose sizes are all sound.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct GlobalStream {
    pub symbol: Arc<Symbol>,
    pub shape: Shape,
    /// `None` if its layout is faulty.
    pub packing: Option<Packing>,
    /// The layout, or else the name.
    pub layout: Site,
}

impl Interface {
    /// The size behind an id.
    pub(crate) fn size(&self, id: SizeId) -> &GlobalSize {
        &self.sizes[id.index()]
    }

    /// The stream behind an id.
    pub(crate) fn stream(&self, id: StreamId) -> &GlobalStream {
        &self.streams[id.index()]
    }

    /// A stream's name with its sizes, as in `grid<W,H>`.
    pub(crate) fn spell(&self, id: StreamId) -> String {
        let stream = self.stream(id);
        let sizes: Vec<&str> = stream.shape.iter().map(|&size| self.size(size).name.as_str()).collect();
        format!("{}<{}>", stream.symbol.name, sizes.join(","))
    }
}

impl Symbol {
    /// Who may touch this global.
    pub(crate) fn access(&self) -> Access {
        self.flow.as_ref().map_or(Access::Intern, |(flow, _)| Access::Extern(*flow))
    }

    /// Whether the host gives this global a value.
    pub(crate) fn is_input(&self) -> bool {
        matches!(self.access(), Access::Extern(flow) if flow.reads())
    }
}

#[salsa::tracked]
pub(crate) fn global_named(db: &dyn Db, root: File, name: Name) -> Option<Arc<Symbol>> {
    interface(db, root).by_name.get(&name).cloned()
}

#[salsa::tracked]
pub(crate) fn stream_numbered(db: &dyn Db, root: File, id: StreamId) -> Option<GlobalStream> {
    interface(db, root).streams.get(id.index()).cloned()
}

#[salsa::tracked]
pub(crate) fn interface(db: &dyn Db, root: File) -> Interface {
    let mut builder = Builder { db, root, table: Interface::default(), size_ids: FxHashMap::default() };
    let items = &sources(db, root).items;
    let mut data: Vec<(ast::Data, Facts)> = Vec::new();
    let mut others = Vec::new();
    // Names come first, since a derived size may use a size that stands alone only later.
    let mut names: FxHashMap<Name, Arc<Symbol>> = FxHashMap::default();
    for (item, section) in items {
        match item.kind {
            ItemKind::Const => others.extend(constant_clash(db, root, item, &mut names)),
            ItemKind::Hint => others.extend(builder.loose_hint(item, *section)),
            ItemKind::Data => {
                let Some(syntax) = item.syntax::<ast::Data>(db) else { continue };
                let mut facts = Facts::of(item.clone(), &syntax);
                builder.declare_names(&syntax, &mut facts, &mut names);
                data.push((syntax, facts));
            }
            _ => {}
        }
    }
    for (syntax, facts) in data {
        let facts = builder.define(&syntax, facts);
        builder.table.facts.push(facts);
    }
    builder.table.facts.append(&mut others);
    builder.table
}

/// Notes the names of a list of constants, and reports those that data has taken.
fn constant_clash(db: &dyn Db, root: File, item: &Item, names: &mut FxHashMap<Name, Arc<Symbol>>) -> Option<Facts> {
    let mut facts = Facts::new(item.clone());
    for name in item.syntax::<ast::Const>(db)?.names() {
        let first = constant_named(db, root, name.text().into()).as_ref();
        let Some(constant) = first.filter(|first| first.site == item.site(range_of(&name))) else { continue };
        let earlier = names.entry(constant.name.clone()).or_insert_with(|| constant.clone());
        if earlier.kind != SymbolKind::Constant {
            facts.duplicate(constant.site.range, earlier);
        }
    }
    if facts.has_errors() { Some(facts) } else { None }
}

struct Builder<'a> {
    db: &'a dyn Db,
    root: File,
    table: Interface,
    size_ids: FxHashMap<Name, SizeId>,
}

impl Builder<'_> {
    fn loose_hint(&mut self, item: &Item, section: Option<SectionKind>) -> Option<Facts> {
        let syntax = item.syntax::<ast::Hint>(self.db)?;
        let mut facts = Facts::of(item.clone(), &syntax);
        // A fragment that is checked by itself may be meant for INTERFACE.
        let construct =
            section.is_none_or(|section| section == SectionKind::Interface).then_some(ConstructKind::Interface);
        self.table.hints.extend(check_hints(&mut facts, [syntax], construct));
        Some(facts)
    }

    /// Declares the data of one item, as yet without types, and the sizes that stand alone in it.
    fn declare_names(&mut self, syntax: &ast::Data, facts: &mut Facts, names: &mut FxHashMap<Name, Arc<Symbol>>) {
        for declarator in syntax.declarators() {
            if let Some(name) = declarator.name() {
                let kind = if declarator.size_list().is_some() { SymbolKind::Stream } else { SymbolKind::Scalar };
                if let Some(earlier) = names.get(name.text()) {
                    facts.duplicate(range_of(&name), earlier);
                } else {
                    let symbol = Arc::new(Symbol::new(name.text(), kind, facts.site(range_of(&name))));
                    names.insert(symbol.name.clone(), symbol.clone());
                    self.table.by_name.insert(symbol.name.clone(), symbol);
                }
            }
            for size in declarator.size_list().into_iter().flat_map(|list| list.sizes()) {
                let ast::Expr::NameExpr(size) = size else { continue };
                let Some(name) = size.name() else { continue };
                match self.table.by_name.get(name.text()) {
                    Some(earlier) if earlier.kind == SymbolKind::Size => {}
                    Some(earlier) => {
                        facts
                            .duplicate(range_of(&name), earlier)
                            .label("used as a size here")
                            .help("a size needs no declaration of its own, and CONTROL can pass it to a kernel");
                    }
                    None if constant_named(self.db, self.root, name.text().into()).is_some() => {}
                    None => {
                        let site = facts.site(range_of(&name));
                        let id = self.size_id(name.text().into(), Rule::Named, site.clone());
                        let symbol = Symbol::new(name.text(), SymbolKind::Size, site);
                        let ty = Some(Vector::INT.into());
                        let storage = Storage::Size(id);
                        let symbol = facts.declare(Symbol { ty, storage, ..symbol });
                        names.insert(symbol.name.clone(), symbol.clone());
                        self.table.by_name.insert(symbol.name.clone(), symbol);
                    }
                }
            }
        }
    }

    fn size_id(&mut self, name: Name, rule: Rule, site: Site) -> SizeId {
        *self.size_ids.entry(name.clone()).or_insert_with(|| {
            self.table.sizes.push(GlobalSize { name, rule, site });
            SizeId::new(self.table.sizes.len() - 1)
        })
    }

    /// Gives the data of one item its types, sizes and layouts.
    fn define(&mut self, syntax: &ast::Data, mut facts: Facts) -> Facts {
        let element = resolve_type(self.db, self.root, &mut facts, syntax.ty(), &[]);
        let keyword = syntax.flow_token().map(|token| facts.site(token.text_range()));
        let flow = syntax.flow().map(flow).zip(keyword);
        for declarator in syntax.declarators() {
            let Some(name) = declarator.name() else { continue };
            let site = facts.site(range_of(&name));
            let declared = self.table.by_name.get(name.text()).is_some_and(|first| first.site == site);
            let lengths =
                arrays::lengths(self.db, self.root, &mut facts, &name, |it| self.table.by_name.contains_key(it));
            let ty = lengths.and_then(|lengths| arrays::array_type(&mut facts, &name, element.clone(), &lengths));
            let shape = declarator.size_list().map(|list| self.shape(&list, &mut facts));
            let kind = if shape.is_some() { SymbolKind::Stream } else { SymbolKind::Scalar };
            let storage = match shape {
                _ if facts.broken || !declared => Storage::None,
                None => Storage::Scalar(ScalarId::new(self.table.scalars.len())),
                Some(Some(shape)) => Storage::Stream(StreamId::new(self.table.streams.len()), shape),
                Some(None) => Storage::None,
            };
            let symbol = Symbol { ty: ty.clone(), flow: flow.clone(), storage, ..Symbol::new(name.text(), kind, site) };
            let symbol = facts.declare(symbol);
            let layout = declarator.layout();
            let packing = layout.as_ref().map_or(Some(Packing::Free), |it| packing::read(it, ty.as_ref(), &mut facts));
            match &symbol.storage {
                Storage::Scalar(_) => self.table.scalars.push(symbol.clone()),
                Storage::Stream(_, shape) => {
                    let layout = layout.map_or(symbol.site.clone(), |layout| facts.site(range_of(&layout)));
                    let mut stream = GlobalStream { symbol: symbol.clone(), shape: shape.clone(), packing, layout };
                    packing::join_group(&mut stream, &self.table.streams, &mut facts);
                    self.table.streams.push(stream);
                }
                _ => {}
            }
            if declared {
                self.table.by_name.insert(symbol.name.clone(), symbol);
            }
        }
        facts
    }

    fn shape(&mut self, list: &ast::SizeList, facts: &mut Facts) -> Option<Shape> {
        let sizes: Vec<Option<SizeId>> = list.sizes().map(|size| self.size(&size, facts)).collect();
        check_dimensions(facts, sizes.len(), range_of(list), "sizes").then(|| sizes.into_iter().collect())?
    }

    fn size(&mut self, expr: &ast::Expr, facts: &mut Facts) -> Option<SizeId> {
        let range = range_of(expr);
        if let ast::Expr::NameExpr(name) = expr
            && let Some(symbol) = self.table.by_name.get(name.name()?.text())
        {
            let Storage::Size(id) = symbol.storage else { return None };
            if symbol.site != facts.site(range) {
                facts.refer(range, symbol);
            }
            return Some(id);
        }
        if let (ast::Expr::Paren(_), Some(list)) = (expr, expr.syntax().parent()) {
            facts.extensions.push((list.text_range(), Extension::DerivedSize));
        }
        let mut checker = Checker::new(self.db, self.root, Context::Size(&self.table.by_name), facts.take());
        let rule = checker.size_rule(expr);
        *facts = checker.facts;
        let rule = rule?;
        let name = match rule {
            Rule::Fixed(value) => value.to_string(),
            _ => spelling(expr),
        };
        Some(self.size_id(name.into(), rule, facts.site(range)))
    }
}

/// An expression's text without comments, and with spaces only where two words would run together.
pub(crate) fn spelling(expr: &ast::Expr) -> String {
    let tokens = expr.syntax().descendants_with_tokens().filter_map(|element| element.into_token());
    let words = tokens.filter(|token| !token.kind().is_trivia()).map(|token| match token.kind() {
        kind if kind.is_keyword() && !matches!(kind, SyntaxKind::TrueKw | SyntaxKind::FalseKw) => format!(" {token} "),
        _ => token.to_string(),
    });
    words.collect()
}

/// Checks the length of a list that has one entry for each dimension, and notes a third as an extension.
pub(crate) fn check_dimensions(facts: &mut Facts, count: usize, range: TextRange, entries: &str) -> bool {
    if count > MAX_DIMENSIONS {
        facts.report(
            Code::Syntax,
            range,
            format!("{count} {entries} are too many: a stream has at most three dimensions"),
        );
    } else if count == MAX_DIMENSIONS {
        facts.extensions.push((range, Extension::ThirdDimension));
    }
    (1..=MAX_DIMENSIONS).contains(&count)
}
