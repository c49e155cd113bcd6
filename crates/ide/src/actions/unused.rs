//! Removing what is unused, or marking it as meant.
//!
//! An unused stream can still decide a size: by the shape of its file, by a line that ties it to another stream, or by
//! its dimensions, from which a missing size is chosen. So its removal is offered only if each run finds the same sizes
//! without it.

use std::collections::BTreeSet;

use cgis_hir::{Facts, FileRange, Fix, InputSource, Runnable, Symbol, SymbolKind, TextRange, all_facts, callable};
use cgis_ir::{Name, SizeRule, Target};
use cgis_syntax::{AstNode, SyntaxKind as K, SyntaxNode, ast};

use super::{Edit, Source, range_of};

/// Whether the kernel around `member` is only calls without the `removed` parts. Each would then be a kernel of its
/// own, and see what the one before it wrote.
fn would_split_kernel(member: &SyntaxNode, removed: &[SyntaxNode]) -> bool {
    let Some(forall) = member.ancestors().find_map(ast::Forall::cast) else { return false };
    let goes = |stmt: &ast::Stmt| removed.iter().any(|part| part.parent().as_ref() == Some(stmt.syntax()));
    let kept: Vec<ast::Stmt> = forall.statements().into_iter().filter(|stmt| !goes(stmt)).collect();
    let calls = kept.iter().filter(|stmt| matches!(stmt, ast::Stmt::CallStmt(_))).count();
    calls > 1 && kept.iter().all(ast::Stmt::fits_among_calls)
}

/// The assignment or `//@` setting whose target starts with this name.
pub(super) fn setter(name: &SyntaxNode) -> Option<SyntaxNode> {
    let holder =
        name.ancestors().find(|node| !matches!(node.kind(), K::NameRef | K::NameExpr | K::Field | K::Index))?;
    let is_target = holder.text_range().start() == name.text_range().start();
    if is_target && matches!(holder.kind(), K::Assign | K::RunSet | K::RunEach) { Some(holder) } else { None }
}

impl<'a> Source<'a> {
    /// The fixes for the unused name that is declared at `range`.
    pub(super) fn fix_unused(self, range: TextRange) -> Option<Vec<Fix>> {
        let symbol = self.symbol(range)?;
        let Symbol { name, kind, .. } = &**symbol;
        let is_shared = symbol.is_global() || symbol.is_of_control();
        let reach = if is_shared { all_facts(self.db, self.root) } else { vec![self.facts(range)?.0] };
        let mentions = self.mentions(&reach, symbol);
        let removal = self.remove_declaration(range, &mentions, &reach);
        let removal = removal.map(|edits| Fix { title: format!("Remove the {} `{name}`", kind.name()), edits });
        let is_harmless = |fix: &Fix| {
            self.is_sound_everywhere(fix) && (*kind != SymbolKind::Stream || self.keeps_sizes(fix, &mentions))
        };
        let mut fixes = Vec::from_iter(removal.filter(is_harmless));
        let marked = format!("_{name}");
        if let Ok(renaming) = self.analysis.rename(self.file, range.start(), &marked) {
            let edits = renaming.places.into_iter().map(|place| (place, marked.clone())).collect();
            fixes.push(Fix { title: format!("Rename to `{marked}`"), edits });
        }
        Some(fixes)
    }

    /// Each place in these items that names `symbol`.
    pub(super) fn mentions(self, reach: &[&Facts], symbol: &Symbol) -> Vec<FileRange> {
        let places = reach.iter().flat_map(|facts| {
            let references = facts.references.iter().filter(|it| it.symbol.site == symbol.site);
            references.map(|it| facts.item.site(it.range).resolve(self.db))
        });
        places.collect()
    }

    /// Removes a declaration with all that sets it, unless something else depends on it.
    fn remove_declaration(self, name: TextRange, mentions: &[FileRange], reach: &[&Facts]) -> Option<Vec<Edit>> {
        let declaration = self.around::<ast::Name>(name)?.syntax().parent()?;
        if declaration.descendants().any(|node| node.kind() == K::RunLine) {
            return None;
        }
        let mut uses: Vec<FileRange> = mentions.to_vec();
        match declaration.kind() {
            K::Param => return self.remove_parameter(&ast::Param::cast(declaration)?),
            K::Procedure | K::Instance | K::Struct => return Some(vec![self.remove(&declaration)]),
            K::Declarator => uses.extend(self.orphaned_sizes(&declaration, reach)),
            K::Var | K::GatherEntry | K::LookupEntry => {}
            _ => return None,
        }
        let mut edits = Vec::new();
        let mut members = vec![declaration.clone()];
        for place in uses {
            if place.file == self.file && declaration.text_range().contains_range(place.range) {
                continue;
            }
            let setter = setter(&self.of(place.file).node(place.range)?)?;
            match setter.kind() {
                K::RunSet | K::RunEach => edits.push(self.of(place.file).remove(&setter.parent()?)),
                _ => members.push(setter),
            }
        }
        if members.iter().any(|member| would_split_kernel(member, &members) || self.prints_or_asserts(member)) {
            return None;
        }
        edits.extend(self.remove_members(&members));
        Some(edits)
    }

    /// Whether `code`, or a procedure that it calls, can print or assert.
    pub(super) fn prints_or_asserts(self, code: &SyntaxNode) -> bool {
        let mut pending = vec![code.clone()];
        let mut seen = Vec::new();
        while let Some(node) = pending.pop() {
            let users = node.descendants().filter(|it| matches!(it.kind(), K::Call | K::Instance));
            for name in users.filter_map(|user| user.children().find_map(ast::NameRef::cast)) {
                match callable(self.db, self.root, name.text()) {
                    None if matches!(name.text(), "print" | "assert") => return true,
                    Some((callee, _)) if !seen.contains(&&callee.site) => {
                        seen.push(&callee.site);
                        let item = &callee.site.item;
                        pending.extend(self.of(item.file).node(item.range(self.db)));
                    }
                    _ => {}
                }
            }
        }
        false
    }

    /// The mentions of the sizes that only this declarator declares.
    fn orphaned_sizes(self, declarator: &SyntaxNode, reach: &[&Facts]) -> Vec<FileRange> {
        let declares = |place: &FileRange| {
            let list = self.of(place.file).around::<ast::NameExpr>(place.range).and_then(|it| it.syntax().parent());
            list.is_some_and(|list| list.kind() == K::SizeList && list.parent().as_ref() != Some(declarator))
        };
        let names = declarator.descendants().filter_map(ast::NameRef::cast);
        let sizes = names.filter_map(|name| self.symbol(range_of(&name))).filter(|it| it.kind == SymbolKind::Size);
        sizes.map(|size| self.mentions(reach, size)).filter(|places| !places.iter().any(declares)).flatten().collect()
    }

    /// Whether each run has its sizes after this removal of the stream with these `mentions`.
    fn keeps_sizes(self, removal: &Fix, mentions: &[FileRange]) -> bool {
        self.runs_around(removal).iter().all(|runs| match runs {
            Some((before, after)) => {
                open_sizes(after).all(|size| size_evidence(before, size) == size_evidence(after, size))
            }
            // With errors there is no run to look at, so any line for the stream may matter.
            None => mentions.iter().all(|place| self.of(place.file).around::<ast::RunLine>(place.range).is_none()),
        })
    }
}

/// The names of the sizes that neither the text nor a line gives a value.
fn open_sizes(Runnable { program, run }: &Runnable) -> impl Iterator<Item = &Name> {
    let is_set = |size| run.inputs.iter().any(|input| input.target == Target::Size(size));
    program.named_sizes().filter(move |&size| !is_set(size)).map(|size| &program.sizes[size].name)
}

/// What a run works out an open size from.
#[derive(PartialEq)]
struct SizeEvidence<'a> {
    /// The most dimensions of a stream that has it.
    dimensions: Option<usize>,
    /// The streams that come from files, and have it or a size that may be derived from it.
    loaded: BTreeSet<&'a Name>,
    /// The other sizes that it, or such a derived size, is tied to.
    ties: BTreeSet<[&'a Name; 2]>,
}

fn size_evidence<'a>(Runnable { program, run }: &'a Runnable, name: &Name) -> SizeEvidence<'a> {
    let follows = |size| {
        let size: &cgis_ir::Size = &program.sizes[size];
        size.name == *name || matches!(size.rule, SizeRule::Derived(_))
    };
    let has_it = |stream: &&cgis_ir::Stream| stream.shape.iter().any(|&size| program.sizes[size].name == *name);
    let loaded = run.inputs.iter().filter_map(|input| match (&input.target, &input.source) {
        (Target::Stream(view), InputSource::File(_)) => Some(&program.streams[view.global]),
        _ => None,
    });
    let ties = program.constraints.iter().map(|tie| [tie.left, tie.right]);
    let ties = ties.filter(|&[left, right]| left != right && (follows(left) || follows(right)));
    SizeEvidence {
        dimensions: program.streams.values().iter().filter(has_it).map(|stream| stream.shape.len()).max(),
        loaded: loaded.filter(|it| it.shape.iter().any(|&size| follows(size))).map(|stream| &stream.name).collect(),
        ties: ties.map(|sizes| sizes.map(|size| &program.sizes[size].name)).collect(),
    }
}
