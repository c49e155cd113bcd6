//! Giving an end to a loop that has none.

use cgis_hir::{Fix, SymbolKind, TextRange, TextSize};
use cgis_syntax::ast::{self, BinaryOp};
use cgis_syntax::{AstNode, SyntaxKind as K};

use super::{Edit, Source, range_of};
use crate::kernels::is_loop;

impl Source<'_> {
    /// The fixes for the loop whose head is at `range`.
    pub(super) fn fix_endless_loop(self, range: TextRange) -> Vec<Fix> {
        let found = self.node(range).and_then(|node| node.ancestors().find(is_loop)).and_then(ast::Stmt::cast);
        let (condition, body) = match &found {
            Some(ast::Stmt::For(it)) => (it.condition(), it.body()),
            Some(ast::Stmt::While(it)) => (it.condition(), it.body()),
            Some(ast::Stmt::DoWhile(it)) => (it.condition(), it.body()),
            _ => return Vec::new(),
        };
        let Some(body) = body else { return Vec::new() };
        let mut fixes = Vec::new();
        if let Some(count) = condition.and_then(|condition| self.count_towards_end(&condition)) {
            let edits = match &found {
                Some(ast::Stmt::For(it)) => Vec::from_iter(self.add_step(it, &count)),
                _ => self.append(&body, &format!("{count};")),
            };
            fixes.push(Fix { title: format!("Count each iteration with `{count}`"), edits });
        }
        if !self.db.options().strict {
            fixes.push(Fix { title: "Leave the loop after one iteration".into(), edits: self.append(&body, "break;") });
        }
        fixes.retain(|fix| self.is_sound(fix));
        fixes
    }

    /// For `i < n` or `i > n`, the assignment that moves the variable `i` towards `n`.
    fn count_towards_end(self, condition: &ast::Expr) -> Option<String> {
        let ast::Expr::Binary(comparison) = condition else { return None };
        let operator = match comparison.op()? {
            BinaryOp::Lt | BinaryOp::Le => "+=",
            BinaryOp::Gt | BinaryOp::Ge => "-=",
            _ => return None,
        };
        let variable = self.symbol(range_of(&comparison.lhs()?))?;
        matches!(variable.kind, SymbolKind::Local | SymbolKind::Parameter)
            .then(|| format!("{} {operator} 1", variable.name))
    }

    /// Adds an assignment to the step of a `for`.
    fn add_step(self, header: &ast::For, assignment: &str) -> Option<Edit> {
        if let Some(step) = header.step() {
            return Some(self.edit(TextRange::empty(range_of(&step).end()), format!(", {assignment}")));
        }
        let semicolon = header.syntax().children_with_tokens().filter(|it| it.kind() == K::Semicolon).nth(1)?;
        let after = self.after(semicolon.text_range().end());
        let blanks =
            TextRange::at(semicolon.text_range().end(), TextSize::of(after) - TextSize::of(after.trim_start()));
        Some(self.edit(blanks, format!(" {assignment}")))
    }

    /// Adds a statement at the end of a loop's body, with braces if it has none.
    fn append(self, body: &ast::Stmt, statement: &str) -> Vec<Edit> {
        let range = range_of(body);
        let last = match body {
            ast::Stmt::Block(block) => block.statements().last(),
            ast::Stmt::EmptyStmt(_) => None,
            _ => {
                let open = self.edit(TextRange::empty(range.start()), "{ ");
                return vec![open, self.edit(TextRange::empty(range.end()), format!(" {statement} }}"))];
            }
        };
        match last.map(|last| range_of(&last)) {
            Some(last) => {
                let gap = self.gap_before(last.start());
                let end = if gap == " " { last.end() } else { self.past_comment(last.end()) };
                vec![self.edit(TextRange::empty(end), format!("{gap}{statement}"))]
            }
            None if body.syntax().kind() == K::Block => {
                vec![self.edit(TextRange::empty(range.start() + TextSize::of('{')), format!(" {statement} "))]
            }
            None => vec![self.edit(range, format!("{{ {statement} }}"))],
        }
    }
}
