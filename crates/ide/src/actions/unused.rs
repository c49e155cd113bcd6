//! Removing what is unused, or marking it as meant.

mod sizes;

use cgis_hir::{Facts, FileRange, Fix, Symbol, SymbolKind, TextRange, all_facts, callable};
use cgis_syntax::{AstNode, SyntaxKind as K, SyntaxNode, ast};

use super::{Edit, Source, range_of};

impl<'a> Source<'a> {
    /// The mends for the unused name that is declared at `range`.
    pub(super) fn mend_unused(self, range: TextRange) -> Option<Vec<Fix>> {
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
        let (mut edits, mut members) = (Vec::new(), vec![declaration.clone()]);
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
        let (mut pending, mut seen) = (vec![code.clone()], Vec::new());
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
}

/// Whether the kernel around `member` is only calls without the `removed` parts. Each would then be a kernel of its own,
/// and see what the one before it wrote.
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
    (is_target && matches!(holder.kind(), K::Assign | K::RunSet | K::RunEach)).then_some(holder)
}
