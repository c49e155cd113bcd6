//! Moving gathers, lookups and writebacks to their places.

use cgis_hir::{Fix, TextRange, TextSize};
use cgis_syntax::{AstNode, SyntaxKind as K, SyntaxNode, ast};

use super::layout::lines;
use super::{Edit, QuickFix, Source, range_of};
use crate::kernels::kernel_around;

/// The place of a statement's part in a body.
fn rank(kind: K) -> u8 {
    match kind {
        K::Gather => 0,
        K::Lookup => 1,
        K::Writeback => 3,
        _ => 2,
    }
}

impl Source<'_> {
    /// Puts the statement at `range`, and all at the top level of its kernel, in order.
    ///
    /// That is sure only for gathers: the others may come to see other values of their variables.
    pub(super) fn reorder(self, range: TextRange) -> Option<QuickFix> {
        let culprit = self.around::<ast::Stmt>(range)?.syntax().clone();
        let body = ast::Block::cast(kernel_around(&culprit)?.syntax().clone())?;
        let top = body.statements().map(|stmt| stmt.syntax().clone());
        let top: Vec<SyntaxNode> = top.filter(|stmt| !matches!(stmt.kind(), K::EmptyStmt | K::Hint)).collect();
        let nested = Some(&culprit).filter(|culprit| !top.contains(culprit));
        if nested.is_some_and(|nested| nested.kind() == K::Writeback) {
            return None;
        }
        let mut edits = Vec::new();
        let mut moved = Vec::new();
        for kind in [K::Gather, K::Lookup] {
            let (early, late) = top.split_at(top.iter().take_while(|stmt| rank(stmt.kind()) <= rank(kind)).count());
            let strays: Vec<&SyntaxNode> = late.iter().chain(nested).filter(|stmt| stmt.kind() == kind).collect();
            let anchor = early.iter().rfind(|stmt| !moved.contains(stmt)).map(|stmt| stmt.text_range().end());
            let anchor = anchor.unwrap_or(range_of(&body).start() + TextSize::of('{'));
            edits.extend(self.move_after(&body, anchor, &strays));
            moved.extend(strays);
        }
        if let Some(last) = top.iter().rposition(|stmt| rank(stmt.kind()) == rank(K::Block)) {
            let strays: Vec<&SyntaxNode> = top[..last].iter().filter(|stmt| stmt.kind() == K::Writeback).collect();
            edits.extend(self.move_after(&body, top[last].text_range().end(), &strays));
            moved.extend(strays);
        }
        // A wider scope must not take in another variable of the same name.
        let (facts, _) = self.facts(range)?;
        let mut names = moved.iter().flat_map(|stmt| stmt.descendants()).filter_map(ast::Name::cast);
        if names.any(|name| facts.scopes.iter().filter(|(symbol, _)| symbol.name == name.text()).count() > 1) {
            return None;
        }
        let title = match moved[..] {
            [] => return None,
            [only] => format!("Move the `{}` to its place", only.first_token()?),
            _ => "Put the statements in order".into(),
        };
        Some(QuickFix { fix: Fix { title, edits }, is_sure: moved.iter().all(|stmt| stmt.kind() == K::Gather) })
    }

    /// Moves statements, with the comments that end their lines, to follow `anchor` at the top level of `body`.
    fn move_after(self, body: &ast::Block, anchor: TextSize, statements: &[&SyntaxNode]) -> Vec<Edit> {
        let anchor = self.past_comment(anchor);
        let first = body.statements().next().map_or(anchor, |first| range_of(&first).start());
        let one_line = lines(&self.text()[range_of(body)]).len() == 1;
        let gap = if one_line { " ".into() } else { format!("\n{}", self.indent(first)) };
        let edits = statements.iter().flat_map(|&stmt| {
            let mut range = stmt.text_range();
            let removal = if self.after(anchor).is_empty() && stmt.parent().is_some_and(|it| it.kind() == K::Block) {
                range = range.cover_offset(self.past_comment(range.end()));
                self.delete(range)
            } else {
                self.remove(stmt)
            };
            [self.edit(TextRange::empty(anchor), format!("{gap}{}", &self.text()[range])), removal]
        });
        edits.collect()
    }
}
