//! What may start a statement or a step, and what may go on one.

use cgis_hir::{ConstructKind, Symbol, SymbolKind as S, TextSize};
use cgis_ir::Flow;
use cgis_syntax::{AstNode, SyntaxKind as K, ast};

use super::cursor::Region;
use super::places::BORDERS;
use super::snippets::{CallForm, allows, is_stream};
use super::{Completer, CompletionKind};
use crate::kernels::is_loop;

impl Completer<'_> {
    pub(super) fn statement_start(&mut self) {
        let cursor = self.cursor;
        let forall = self.cursor.forall();
        if cursor.head.is_some_and(|head| head != ConstructKind::Forall || !self.is_strict()) {
            self.keywords(&["#HINT"]);
        }
        let is_scan = forall.as_ref().is_some_and(ast::Forall::is_scan);
        // The language of 2007 has only parallel steps in CONTROL, and only calls in those.
        let takes_statements = !is_scan && (cursor.region == Region::Body || !self.is_strict());
        if takes_statements {
            self.sequential_statements();
        }
        if cursor.is_at_step() {
            self.keywords(&["forall", "scan", "swap", "sort", "matvecmul", "matmatmul"]);
            self.keywords(&[if cursor.region == Region::Steps { "intern" } else { "show" }]);
            self.callables(|_, signature| signature.is_some_and(|it| it.is_steps), CallForm::Statement);
            return self.forall_snippets();
        }
        let may_reduce = forall.is_some_and(|forall| !has_kernel_before(&forall, cursor.typed.start()));
        self.callables(
            |_, it| it.is_none_or(|it| !it.is_steps && (may_reduce || !it.is_reduction())),
            CallForm::Statement,
        );
        if takes_statements && cursor.head.is_none() {
            self.accesses();
        }
    }

    /// Offers what kernels and steps have in common.
    fn sequential_statements(&mut self) {
        let cursor = self.cursor;
        let is_at_step = cursor.is_at_step();
        let in_forall = cursor.forall();
        let may_store = !self.is_strict();
        let kernel_start = in_forall.map(|forall| forall.syntax().text_range().start());
        let db = &self.analysis.db;
        // A kernel in a `forall` writes no variable from outside.
        let is_own = |it: &Symbol| {
            let is_in_kernel = kernel_start.is_none_or(|start| it.site.resolve(db).range.start() > start);
            is_in_kernel && (is_at_step || !it.is_global())
        };
        self.values(|it| match it.kind {
            S::Parameter | S::Local | S::Gathered | S::LookedUp | S::ControlVariable | S::Scalar => is_own(it),
            S::Iterator => it.iterated().is_none_or(|stream| allows(stream, Flow::Out)),
            _ => is_stream(it) && allows(it, Flow::Out) && may_store && !is_at_step,
        });
        self.keywords(&["if", "for", "while", "do", "return", "const", "print", "assert"]);
        self.types();
        let mut around = cursor.enclosing().take_while(|node| node.kind() != K::Forall);
        if cursor.head == Some(ConstructKind::Loop) || around.any(|node| is_loop(&node)) {
            self.keywords(&["break", "continue"]);
        }
        let ended = cursor.previous.iter().flat_map(|it| it.parent_ancestors()).filter_map(ast::If::cast);
        let lacks_else =
            |it: &ast::If| it.else_token().is_none_or(|it| it.text_range().start() == cursor.typed.start());
        let mut branches = ended.filter(lacks_else).filter_map(|it| it.then_branch());
        if branches.any(|branch| branch.syntax().last_token() == cursor.previous) {
            self.keywords(&["else"]);
        }
    }

    /// At the top level of a kernel, offers those of `gather`, `lookup` and `writeback` that may follow what it has.
    fn accesses(&mut self) {
        let Some(body) = self.cursor.enclosing().find_map(ast::Block::cast) else { return };
        if !body.syntax().parent().is_some_and(|holder| matches!(holder.kind(), K::Procedure | K::Forall)) {
            return;
        }
        let before = body.statements().take_while(|it| it.syntax().text_range().end() <= self.cursor.typed.start());
        self.keywords(match before.last() {
            None | Some(ast::Stmt::Gather(_)) => &["gather", "lookup", "writeback"],
            Some(ast::Stmt::Lookup(_)) => &["lookup", "writeback"],
            Some(_) => &["writeback"],
        });
    }

    pub(super) fn statement(&mut self, kinds: &[K]) {
        let is_at_step = self.cursor.is_at_step();
        let in_angles = kinds.iter().rev().find(|it| matches!(it, K::Lt | K::Gt)) == Some(&K::Lt);
        let is_value = |it: &Symbol| it.dimensions() == 0 && !it.is_global();
        let is_given = |it: &Symbol| matches!(it.kind, S::Parameter | S::Iterator | S::Counter);
        match kinds {
            [K::ForallKw, ..] => self.header(kinds),
            [K::Ident, rest @ ..] if is_at_step && self.word(0) == "scan" && !rest.contains(&K::Eq) => {
                self.header(kinds)
            }
            [K::InternKw, ..] => self.item(kinds),
            [K::ShowKw | K::MatvecmulKw | K::MatmatmulKw, .., K::LParen | K::Comma] => self.values(is_stream),
            [K::Ident, .., K::LParen | K::Comma] if is_at_step && matches!(self.word(0), "swap" | "sort") => {
                self.values(is_stream)
            }
            [.., K::IndexFn, K::LParen] => self.values(|it| it.kind == S::Iterator),
            [K::GatherKw] if self.cursor.forall().is_some() => self.values(|it| it.kind == S::Iterator),
            [K::GatherKw] => {
                self.values(|it| it.kind == S::Parameter && it.flow.as_ref().is_some_and(|it| it.0.reads()))
            }
            [K::GatherKw, K::Ident] => self.keywords(&BORDERS),
            [K::LookupKw] => self.values(|it| is_stream(it) && allows(it, Flow::In)),
            [K::WritebackKw] => self.values(|it| is_stream(it) && allows(it, Flow::Out)),
            [K::WritebackKw, K::Ident] => self.keywords(&["min", "max"]),
            [K::LookupKw, ..] if in_angles => self.values(is_given),
            [K::GatherKw | K::LookupKw, ..] => {}
            [K::WritebackKw, ..] => self.values(is_value),
            [K::ForKw, K::LParen] => {
                self.types();
                self.values(is_value);
            }
            [K::Ident] if self.word(0) == "const" => self.types(),
            // A new name follows.
            [K::Ident, K::Ident] if self.word(0) == "const" => {}
            [K::Ident] | [.., K::BuiltinType] => {}
            [K::BuiltinType, .., K::Comma] | [K::Ident, K::Ident | K::BuiltinType, .., K::Comma]
                if self.cursor.open_brackets().is_empty() => {}
            _ => self.expression(),
        }
    }

    /// Offers what goes on the header of a `forall` or a `scan`.
    fn header(&mut self, kinds: &[K]) {
        let is_nested = self.cursor.open_brackets().len() > 1;
        let is_counter = kinds.get(3) == Some(&K::Lt);
        match kinds {
            [K::Ident] => self.keywords(&["x", "y", "z", "reverse"]),
            [K::Ident, K::Ident] if self.word(1) != "reverse" => self.keywords(&["reverse"]),
            _ if !kinds.contains(&K::LParen) => {}
            // A counter's name follows, or has just been written.
            [.., K::Comma] | [.., K::Comma, K::Ident] if is_counter && !is_nested => {}
            _ if is_counter => self.expression(),
            [.., K::InKw] => self.values(is_stream),
            [.., K::Ident] => _ = self.offer("in", CompletionKind::Keyword),
            _ => {}
        }
    }
}

/// Whether the text before `offset` already makes the body of `forall` a kernel, which can call no reduction.
fn has_kernel_before(forall: &ast::Forall, offset: TextSize) -> bool {
    forall.statements().iter().any(|it| it.syntax().text_range().start() < offset && !it.fits_among_calls())
}
