//! Removing what is unused, or marking it as meant.

use cgis_hir::{Facts, FileRange, Fix, Symbol, SymbolKind, TextRange, all_facts};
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
        let mut fixes = Vec::new();
        if let Some(edits) = self.remove_declaration(range, &mentions, &reach) {
            fixes.push(Fix { title: format!("Remove the {} `{name}`", kind.name()), edits });
        }
        let marked = format!("_{name}");
        let outer = cgis_hir::outer_values(self.db, self.root, &symbol.site.item);
        let known = reach.iter().flat_map(|facts| &facts.references).map(|it| &it.symbol);
        if !known.chain(&outer).any(|other| other.name == marked) {
            let edits = mentions.into_iter().map(|place| (place, marked.clone())).collect();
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
        if members.iter().any(|member| would_split_kernel(member, &members)) {
            return None;
        }
        edits.extend(self.remove_members(&members));
        Some(edits)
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
