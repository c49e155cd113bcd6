//! What a file declares, and the search for that in the workspace.

use cgis_hir::{File, FileRange, SymbolKind, TextRange, facts, files_of};
use cgis_syntax::{AstNode, Cgis, SyntaxKind, SyntaxNode, ast};
use rustc_hash::FxHashSet;

use crate::Analysis;
use crate::kernels::is_in_steps;

/// The most answers to one search.
const MAX_MATCHES: usize = 256;

/// A declaration or a section, with those in it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct OutlineEntry {
    pub name: String,
    pub kind: OutlineKind,
    /// Its type or its parameters; may be empty.
    pub detail: String,
    /// All of its text.
    pub place: FileRange,
    /// Its name.
    pub focus: TextRange,
    pub children: Vec<OutlineEntry>,
}

/// The kinds of [`OutlineEntry`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum OutlineKind {
    Program,
    Section,
    Run,
    /// A `forall`, a `scan`, a matrix step, or a call that is a step.
    Step,
    Symbol(SymbolKind),
}

impl OutlineEntry {
    /// Calls `visit` for this and all in it, each with the name of the one around it.
    pub fn walk<'a>(&'a self, container: Option<&'a str>, visit: &mut impl FnMut(&'a Self, Option<&'a str>)) {
        visit(self, container);
        for child in &self.children {
            child.walk(Some(&self.name), visit);
        }
    }

    /// An entry with no detail and no children.
    pub(super) fn new(name: &str, kind: OutlineKind, place: FileRange, focus: TextRange) -> Self {
        Self { name: name.into(), kind, detail: String::new(), place, focus, children: Vec::new() }
    }
}

impl Analysis {
    /// The declarations, steps and runs of `file`, nested by section, in text order.
    pub fn outline(&self, file: File) -> Vec<OutlineEntry> {
        let mut top: Vec<OutlineEntry> = Vec::new();
        for item in file.parse(&self.db).tree().items() {
            let entries = self.item_entries(file, &item);
            match top.last_mut().filter(|last| last.kind == OutlineKind::Section) {
                Some(section) if !matches!(item, ast::Item::Section(_)) => {
                    section.place.range = section.place.range.cover(item.syntax().text_range());
                    section.children.extend(entries);
                }
                _ => top.extend(entries),
            }
        }
        for run in self.run_entries(file) {
            insert(&mut top, run);
        }
        top
    }

    /// The workspace's declarations that have the letters of `query` in order, the closest first; each with the name
    /// of the struct, run or section that holds it.
    pub fn workspace_symbols(&self, query: &str) -> Vec<(OutlineEntry, Option<String>)> {
        let query = query.trim();
        let mut seen = FxHashSet::default();
        let mut found = Vec::new();
        let files = self.project_files().into_iter().flat_map(|file| files_of(&self.db, file));
        for entry in files.filter(|&&file| seen.insert(file)).flat_map(|&file| self.outline(file)) {
            entry.walk(None, &mut |entry, container| {
                let declares = !matches!(entry.kind, OutlineKind::Section | OutlineKind::Step);
                if let Some(rank) = rank(&entry.name, query)
                    && declares
                {
                    found.push((
                        rank,
                        OutlineEntry { children: Vec::new(), ..entry.clone() },
                        container.map(Into::into),
                    ));
                }
            });
        }
        found.sort_by_key(|(rank, entry, _)| (*rank, entry.name.len()));
        found.into_iter().take(MAX_MATCHES).map(|(_, entry, container)| (entry, container)).collect()
    }

    /// The entries that one item gives.
    pub(super) fn item_entries(&self, file: File, item: &ast::Item) -> Vec<OutlineEntry> {
        let node = item.syntax();
        let declare = |name, kind, detail| declared(file, node, name, OutlineKind::Symbol(kind), detail);
        let entry = match item {
            ast::Item::Header(it) => declared(file, node, it.name(), OutlineKind::Program, String::new()),
            ast::Item::Section(it) => it.keyword().map(|word| {
                let place = FileRange { file, range: node.text_range() };
                OutlineEntry::new(word.text(), OutlineKind::Section, place, word.text_range())
            }),
            ast::Item::Struct(it) => declare(it.name(), SymbolKind::Struct, String::new()).map(|entry| OutlineEntry {
                children: it.fields().flat_map(|it| fields(file, &it)).collect(),
                ..entry
            }),
            ast::Item::Const(it) => return variables(file, node, it.ty(), SymbolKind::Constant),
            ast::Item::Procedure(it) => {
                let kind = if it.is_template() { SymbolKind::Template } else { SymbolKind::Procedure };
                let entry = declare(it.name(), kind, compact(it.type_param_list()) + &compact(it.param_list()));
                let children = if it.is_steps() { self.step_entries(file, node) } else { Vec::new() };
                entry.map(|entry| OutlineEntry { children, ..entry })
            }
            ast::Item::Instance(it) => {
                let types: Vec<String> = it.type_args().map(|ty| ty.text().into()).collect();
                declare(it.name(), SymbolKind::Instance, format!("{}<{}>", compact(it.template()), types.join(", ")))
            }
            ast::Item::Data(it) => return self.data_entries(file, it),
            ast::Item::Stmt(ast::Stmt::VarDecl(it)) => {
                let is_const = it.const_token().is_some();
                let kind = if is_const { SymbolKind::LocalConstant } else { SymbolKind::ControlVariable };
                return variables(file, node, it.ty(), kind);
            }
            ast::Item::Stmt(_) => return self.step_entries(file, node),
            ast::Item::Import(_) | ast::Item::Hint(_) => None,
        };
        entry.into_iter().collect()
    }

    /// The steps and the local streams in `holder`, at any depth.
    fn step_entries(&self, file: File, holder: &SyntaxNode) -> Vec<OutlineEntry> {
        let entries = |node: SyntaxNode| match ast::Data::cast(node.clone()) {
            Some(data) => self.data_entries(file, &data),
            None => Vec::from_iter(step(file, &node)),
        };
        holder.descendants().flat_map(entries).collect()
    }

    /// Scalars and streams. A size stands under the stream that first names it.
    fn data_entries(&self, file: File, data: &ast::Data) -> Vec<OutlineEntry> {
        let access = data.flow_token().or(data.keyword()).map(|word| word.to_string()).unwrap_or_default();
        let entries = data.declarators().filter_map(|it| {
            let kind = match it.size_list() {
                Some(_) if is_in_steps(data.syntax()) => SymbolKind::LocalStream,
                Some(_) => SymbolKind::Stream,
                None => SymbolKind::Scalar,
            };
            let detail = format!("{access} {}{}", type_text(data.ty(), it.name()), compact(it.size_list()));
            declared(file, it.syntax(), it.name(), OutlineKind::Symbol(kind), detail)
        });
        let mut entries: Vec<OutlineEntry> = entries.collect();
        let facts = facts(&self.db, self.context(file), file, data.syntax().text_range().start());
        let sizes = facts.into_iter().flat_map(|facts| self.placed(facts, |it| it.usage.is_none()));
        for (place, size) in sizes.filter(|(_, it)| it.symbol.kind == SymbolKind::Size) {
            let size = OutlineEntry::new(&size.symbol.name, OutlineKind::Symbol(SymbolKind::Size), place, place.range);
            insert(&mut entries, size);
        }
        entries
    }

    /// The runs, each as far as its lines follow each other, and the `let` names.
    pub(super) fn run_entries(&self, file: File) -> Vec<OutlineEntry> {
        let mut entries: Vec<OutlineEntry> = Vec::new();
        let mut previous = None;
        for line in file.parse(&self.db).tree().run_lines() {
            let (node, directive) = (line.syntax(), line.directive());
            let mut before = std::iter::successors(node.prev_sibling_or_token(), |it| it.prev_sibling_or_token());
            let before = before.find(|element| !element.kind().is_trivia()).map(|element| element.text_range());
            let run = entries.last_mut().filter(|last| last.kind == OutlineKind::Run && before == previous);
            let name = match &directive {
                Some(ast::RunDirective::RunLet(it)) => it.name(),
                _ => None,
            };
            let entry = declared(file, node, name, OutlineKind::Symbol(SymbolKind::Let), String::new());
            match (directive, run) {
                (Some(ast::RunDirective::RunName(it)), _) => {
                    entries.extend(declared(file, node, it.name(), OutlineKind::Run, "run".into()));
                }
                (_, Some(run)) => {
                    run.place.range = run.place.range.cover(node.text_range());
                    run.children.extend(entry);
                }
                (_, None) => {
                    entries.extend(entry);
                    continue;
                }
            }
            previous = Some(node.text_range());
        }
        entries
    }
}

/// Puts `entry` in text order, under whatever holds it.
fn insert(entries: &mut Vec<OutlineEntry>, entry: OutlineEntry) {
    let index = entries.partition_point(|other| other.place.range.start() <= entry.place.range.start());
    match entries[..index].last_mut().filter(|other| other.place.range.contains_range(entry.place.range)) {
        Some(holder) => insert(&mut holder.children, entry),
        None => entries.insert(index, entry),
    }
}

fn declared(
    file: File,
    node: &SyntaxNode,
    name: Option<ast::Name>,
    kind: OutlineKind,
    detail: String,
) -> Option<OutlineEntry> {
    let name = name.filter(|name| !name.text().is_empty())?;
    let place = FileRange { file, range: node.text_range() };
    Some(OutlineEntry { detail, ..OutlineEntry::new(name.text(), kind, place, name.syntax().text_range()) })
}

/// The names of a declaration of constants or variables. A lone constant stands for all of it.
fn variables(file: File, declaration: &SyntaxNode, ty: Option<ast::TypeRef>, kind: SymbolKind) -> Vec<OutlineEntry> {
    let vars: Vec<ast::Var> = declaration.children().filter_map(ast::Var::cast).collect();
    let entry = |var: &ast::Var| {
        let node = if kind == SymbolKind::Constant && vars.len() == 1 { declaration } else { var.syntax() };
        declared(file, node, var.name(), OutlineKind::Symbol(kind), type_text(ty.clone(), var.name()))
    };
    vars.iter().filter_map(entry).collect()
}

/// A type as it is written, with the lengths after `name`: `float[9]`.
fn type_text(ty: Option<ast::TypeRef>, name: Option<ast::Name>) -> String {
    let lengths = name.into_iter().flat_map(|name| name.lengths()).map(|length| compact(Some(length)));
    compact(ty) + &lengths.collect::<String>()
}

fn fields(file: File, field: &ast::FieldDecl) -> Vec<OutlineEntry> {
    let kind = OutlineKind::Symbol(SymbolKind::Field);
    let entry = |name: ast::Name| {
        declared(file, name.syntax(), Some(name.clone()), kind, type_text(field.ty(), Some(name.clone())))
    };
    field.names().filter_map(entry).collect()
}

/// A step that launches kernels, named for what it calls.
fn step(file: File, node: &SyntaxNode) -> Option<OutlineEntry> {
    let (keyword, callees, streams): (_, Vec<String>, Vec<String>) = match ast::Stmt::cast(node.clone())? {
        ast::Stmt::Forall(it) => (
            it.keyword()?,
            it.calls().iter().filter_map(|call| Some(call.syntax().first_token()?.to_string())).collect(),
            it.iterators().map(|it| compact(it.stream())).chain(it.counters().map(Some).map(compact)).collect(),
        ),
        ast::Stmt::CallStmt(it) if node.ancestors().all(|node| node.kind() != SyntaxKind::Forall) => {
            let callee = node.first_token().filter(|it| !matches!(it.text(), "swap" | "print" | "assert"))?;
            (callee, Vec::new(), it.call()?.args().map(Some).map(compact).collect())
        }
        ast::Stmt::MatrixStep(it) => (it.keyword()?, Vec::new(), it.operands().map(Some).map(compact).collect()),
        _ => return None,
    };
    let name = format!("{keyword} {}", callees.join(", "));
    let place = FileRange { file, range: node.text_range() };
    let entry = OutlineEntry::new(name.trim_end(), OutlineKind::Step, place, keyword.text_range());
    Some(OutlineEntry { detail: streams.join(", "), ..entry })
}

/// The code of a node on one line.
fn compact(node: Option<impl AstNode<Language = Cgis>>) -> String {
    let mut text = String::new();
    let tokens = node.iter().flat_map(|node| node.syntax().descendants_with_tokens()).filter_map(|it| it.into_token());
    for token in tokens.filter(|token| token.parent_ancestors().all(|node| node.kind() != SyntaxKind::RunLine)) {
        if !token.kind().is_trivia() {
            text.push_str(token.text());
        } else if !text.ends_with([' ', '(']) {
            text.push(' ');
        }
    }
    text
}

/// How closely `name` fits `query`, the lower the closer. Case counts only to tell equals apart.
fn rank(name: &str, query: &str) -> Option<usize> {
    let (lower, wanted) = (name.to_lowercase(), query.to_lowercase());
    let mut letters = lower.chars();
    let scattered = wanted.chars().all(|letter| letters.any(|other| other == letter));
    let fits = [name == query, lower == wanted, lower.starts_with(&wanted), lower.contains(&wanted), scattered];
    fits.into_iter().position(|fits| fits)
}
