//! A file's items, and places that are given relative to one.
//!
//! Whatever is worked out for an item holds no absolute offset, so it survives edits elsewhere in the file.

use cgis_ir::Name;
use cgis_syntax::ast::{self, SectionKind};
use cgis_syntax::{AstNode, Cgis, GreenNode, RUN_MARKER, SyntaxKind, SyntaxNode, SyntaxToken, TextRange, TextSize};
use rustc_hash::FxHashMap;

use crate::{Db, File, FileRange};

/// What kind of thing an [`Item`] is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum ItemKind {
    Header,
    Struct,
    Data,
    Const,
    Import,
    Hint,
    /// A procedure or a template.
    Procedure,
    Instance,
    /// A statement at the top of CONTROL.
    Step,
    /// A `//@` line, which may stand inside another item.
    RunLine,
}

/// Names a top-level piece of a file, in a way that edits elsewhere seldom change.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Item {
    pub file: File,
    pub kind: ItemKind,
    /// Empty for the kinds that have no one name. A list of constants has that of its first.
    pub name: Name,
    /// How many items of this kind and name stand before it.
    pub(crate) nth: u32,
}

/// A range, counted from the start of an item.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Site {
    pub item: Item,
    pub range: TextRange,
}

/// An item with its syntax and its place.
struct Entry {
    item: Item,
    green: GreenNode,
    range: TextRange,
    section: Option<SectionKind>,
}

/// The items of one file: first all but the `//@` lines, then those, each part in text order.
struct ItemList {
    entries: Vec<Entry>,
    index: FxHashMap<Item, usize>,
}

impl ItemList {
    fn get(&self, item: &Item) -> Option<&Entry> {
        self.index.get(item).map(|&index| &self.entries[index])
    }
}

#[salsa::tracked(no_eq)]
fn item_list(db: &dyn Db, file: File) -> ItemList {
    let root = file.parse(db).syntax();
    let mut entries = Vec::new();
    let mut counts: FxHashMap<(ItemKind, Name), u32> = FxHashMap::default();
    let mut add = |node: &SyntaxNode, kind, name: Option<ast::Name>, section| {
        let name = name.map(|name| Name::new(name.text())).unwrap_or_default();
        let count = counts.entry((kind, name.clone())).or_default();
        let item = Item { file, kind, name, nth: *count };
        *count += 1;
        entries.push(Entry { item, green: node.green().into_owned(), range: node.text_range(), section });
    };
    let mut section = None;
    for item in root.children().filter_map(ast::Item::cast) {
        let (kind, name) = match &item {
            ast::Item::Section(marker) => {
                section = marker.kind();
                continue;
            }
            ast::Item::Header(it) => (ItemKind::Header, it.name()),
            ast::Item::Struct(it) => (ItemKind::Struct, it.name()),
            ast::Item::Const(it) => (ItemKind::Const, it.names().next()),
            ast::Item::Procedure(it) => (ItemKind::Procedure, it.name()),
            ast::Item::Instance(it) => (ItemKind::Instance, it.name()),
            ast::Item::Data(_) => (ItemKind::Data, None),
            ast::Item::Import(_) => (ItemKind::Import, None),
            ast::Item::Hint(_) => (ItemKind::Hint, None),
            ast::Item::Stmt(_) => (ItemKind::Step, None),
        };
        add(item.syntax(), kind, name, section);
    }
    if crate::db::reads_runs(db) {
        let markers = tokens_starting_with(db, file, RUN_MARKER).filter(|token| token.kind() == SyntaxKind::RunMarker);
        for line in markers.filter_map(|marker| marker.parent()).filter(|line| line.kind() == SyntaxKind::RunLine) {
            add(&line, ItemKind::RunLine, None, None);
        }
    }
    let index = entries.iter().enumerate().map(|(index, entry)| (entry.item.clone(), index)).collect();
    ItemList { entries, index }
}

/// The tokens of `file` whose text begins with `start`. Searching the text is much quicker than walking the whole tree.
pub(crate) fn tokens_starting_with(db: &dyn Db, file: File, start: &'static str) -> impl Iterator<Item = SyntaxToken> {
    let root = file.parse(db).syntax();
    file.text(db).match_indices(start).filter_map(move |(offset, _)| {
        let range = TextRange::at(TextSize::new(offset as u32), TextSize::of(start));
        root.covering_element(range).into_token().filter(|token| token.text_range().start() == range.start())
    })
}

/// A file's items with the sections that they stand in. It changes only when items come or go.
#[salsa::tracked(returns(deref))]
pub(crate) fn outline(db: &dyn Db, file: File) -> Vec<(Item, Option<SectionKind>)> {
    item_list(db, file).entries.iter().map(|entry| (entry.item.clone(), entry.section)).collect()
}

/// An item's syntax. An edit leaves the other items at their addresses, so comparing them need not walk their trees.
#[derive(Clone, Eq)]
struct Green(GreenNode);

impl PartialEq for Green {
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq(&*self.0, &*other.0) || self.0 == other.0
    }
}

#[salsa::tracked]
fn item_green(db: &dyn Db, file: File, item: Item) -> Option<Green> {
    item_list(db, file).get(&item).map(|entry| Green(entry.green.clone()))
}

/// The innermost item that holds or touches `offset`.
pub fn item_at(db: &dyn Db, file: File, offset: TextSize) -> Option<Item> {
    let entries = &item_list(db, file).entries;
    let (others, run_lines) = entries.split_at(entries.partition_point(|entry| entry.item.kind != ItemKind::RunLine));
    [run_lines, others].into_iter().find_map(|part| {
        let entry = part[..part.partition_point(|entry| entry.range.start() <= offset)].last()?;
        (offset <= entry.range.end()).then(|| entry.item.clone())
    })
}

impl Item {
    /// The item's syntax as a tree of its own, whose offsets start at zero.
    pub fn syntax<N: AstNode<Language = Cgis>>(&self, db: &dyn Db) -> Option<N> {
        N::cast(SyntaxNode::new_root(item_green(db, self.file, self.clone()).clone()?.0))
    }

    /// Where the item stands now.
    pub fn range(&self, db: &dyn Db) -> TextRange {
        item_list(db, self.file).get(self).map(|entry| entry.range).unwrap_or_default()
    }

    /// A range in this item.
    pub fn site(&self, range: TextRange) -> Site {
        Site { item: self.clone(), range }
    }

    /// Where the item's name stands, or all of it if it has none.
    pub(crate) fn name_site(&self, db: &dyn Db) -> Site {
        let node = self.syntax::<ast::Item>(db).map(|item| item.syntax().clone());
        let name = |node: &SyntaxNode| match ast::Const::cast(node.clone()) {
            Some(constants) => Some(constants.names().next()?.syntax().clone()),
            None => node.children().find(|child| child.kind() == SyntaxKind::Name),
        };
        let named = node.map(|node| name(&node).unwrap_or(node));
        self.site(named.map(|node| node.text_range()).unwrap_or_default())
    }
}

impl Site {
    /// Where this is in its file now.
    pub fn resolve(&self, db: &dyn Db) -> FileRange {
        FileRange { file: self.item.file, range: self.range + self.item.range(db).start() }
    }
}

/// The range of a typed node.
pub fn range_of(node: &impl AstNode<Language = Cgis>) -> TextRange {
    node.syntax().text_range()
}

/// Whether a syntax error lies in a typed node.
pub(crate) fn is_broken(node: &impl AstNode<Language = Cgis>) -> bool {
    cgis_syntax::has_error(&node.syntax().green())
}
