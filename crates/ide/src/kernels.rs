//! What the tree alone says about kernels and steps.

use cgis_hir::INDEX_FUNCTIONS;
use cgis_syntax::{AstNode, SyntaxKind, SyntaxNode, ast};

/// The body of the kernel that holds `node`: that of a procedure, or of a `forall` that is not calls alone.
pub(crate) fn kernel_around(node: &SyntaxNode) -> Option<ast::Stmt> {
    let body_of = |holder: SyntaxNode| match ast::Forall::cast(holder.clone()) {
        Some(forall) => forall.kernel(),
        None => ast::Procedure::cast(holder).filter(|it| !it.is_steps())?.body().map(ast::Stmt::Block),
    };
    node.ancestors().filter_map(body_of).find(|body| body.syntax().text_range().contains_range(node.text_range()))
}

/// Whether `node` stands in a procedure of steps, be it in a kernel there.
pub(crate) fn is_in_steps(node: &SyntaxNode) -> bool {
    node.ancestors().find_map(ast::Procedure::cast).is_some_and(|procedure| procedure.is_steps())
}

/// The calls that the language has as statements, unless a procedure hides them.
pub(crate) const BUILT_IN_STATEMENTS: [&str; 4] = ["swap", "sort", "print", "assert"];

/// Whether `node` asks where an iterator stands, as `indexX(a)` does. That touches no data.
pub(crate) fn is_position(node: &SyntaxNode) -> bool {
    let is_named = |name: &str| INDEX_FUNCTIONS.iter().any(|(known, _)| *known == name);
    node.kind() == SyntaxKind::Call && node.first_token().is_some_and(|token| is_named(token.text()))
}

/// Whether `node` is a `for`, a `while` or a `do`.
pub(crate) fn is_loop(node: &SyntaxNode) -> bool {
    matches!(node.kind(), SyntaxKind::For | SyntaxKind::While | SyntaxKind::DoWhile)
}
