//! The steps that stand only in CONTROL and in procedures of steps.

use super::*;

nodes! {
    /// `forall (iterators) hints body`, `forall (counters) hints body` or `scan axis reverse (iterators) hints body`.
    Forall {
        keyword: token(ForallKw | Ident),
        iterators: children(IteratorDecl),
        counters: children(CounterDecl),
        /// The hints between the header and the body.
        hints: children(Hint),
    }
    /// `float a in Stream.field`; the type may be left out.
    IteratorDecl { ty: child(TypeRef), name: child(Name), stream: child(Expr) }
    /// `i < bound`
    CounterDecl { name: child(Name), bound: child(Expr) }
    /// `intern float a<n>;` in a procedure of steps.
    LocalData { data: child(Data) }
    /// `show(path);`
    Show { stream: child(Expr) }
    /// `matvecmul(A, v, r);` or `matmatmul(A, B, C);`
    MatrixStep {
        keyword: token(MatvecmulKw | MatmatmulKw),
        /// Three `NameExpr`s.
        operands: children(Expr),
    }
}

/// The words for a scan's axes, in the order of the dimensions.
pub const AXES: [&str; 3] = ["x", "y", "z"];

impl Stmt {
    /// Whether this may stand in a `forall`'s body that is calls alone.
    pub fn fits_among_calls(&self) -> bool {
        matches!(self, Self::CallStmt(_) | Self::Hint(_) | Self::EmptyStmt(_))
    }
}

impl Forall {
    /// Whether this is a `scan`.
    pub fn is_scan(&self) -> bool {
        self.keyword().is_some_and(|keyword| keyword.kind() == K::Ident)
    }

    /// The word `x`, `y` or `z` after `scan`.
    pub fn axis_token(&self) -> Option<SyntaxToken> {
        tokens(&self.0).find(|word| AXES.contains(&word.text()))
    }

    /// The dimension along which a scan runs, counted from 0.
    pub fn axis(&self) -> Option<usize> {
        let word = self.axis_token()?;
        AXES.iter().position(|&axis| axis == word.text())
    }

    /// The word `reverse` after `scan`.
    pub fn reverse_token(&self) -> Option<SyntaxToken> {
        tokens(&self.0).find(|word| word.text() == "reverse")
    }

    /// The statement after the header and its hints.
    pub fn body(&self) -> Option<Stmt> {
        stmt::body(support::children(&self.0))
    }

    /// The statements in the body's braces, or else the body.
    pub fn statements(&self) -> Vec<Stmt> {
        match self.body() {
            Some(Stmt::Block(block)) => block.statements().collect(),
            body => Vec::from_iter(body),
        }
    }

    /// The calls of a body that is one call, or braces of calls alone; none if the body is a kernel.
    pub fn calls(&self) -> Vec<CallStmt> {
        let statements = self.statements();
        if !statements.iter().all(Stmt::fits_among_calls) {
            return Vec::new();
        }
        statements.iter().filter_map(|statement| CallStmt::cast(statement.syntax().clone())).collect()
    }

    /// The body, if it is one kernel and not calls alone.
    pub fn kernel(&self) -> Option<Stmt> {
        if self.calls().is_empty() { self.body() } else { None }
    }

    /// The hints among the calls in braces.
    pub fn loose_hints(&self) -> Vec<Hint> {
        match self.body() {
            Some(Stmt::Block(block)) if self.kernel().is_none() => support::children(block.syntax()).collect(),
            _ => Vec::new(),
        }
    }
}
