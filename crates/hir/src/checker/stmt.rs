//! The statements of a kernel, `print` and `assert` among them.

use cgis_ir::{Branch, Constant, ExprId, Loop, Piece, Stmt, StmtId, StmtKind};
use cgis_syntax::{AstNode, SyntaxKind, SyntaxNode, TextRange, ast};

use crate::checker::{Checker, access, loops};
use crate::decl::callable_named;
use crate::extensions::Extension;
use crate::facts::{Bound, Construct, ConstructKind};
use crate::hints::check_hints;
use crate::items::range_of;
use crate::{Capability, Code};

/// The parts that all three kinds of loop have.
pub(super) struct LoopSyntax {
    pub node: SyntaxNode,
    pub init: Option<ast::Stmt>,
    pub condition: Option<ast::Expr>,
    pub test_first: bool,
    pub step: Option<ast::AssignStmt>,
    pub hints: Vec<ast::Hint>,
    pub body: Option<ast::Stmt>,
}

impl LoopSyntax {
    /// The parts of `stmt`, if it is a loop.
    pub(super) fn of(stmt: &ast::Stmt) -> Option<Self> {
        let (init, condition, step, hints, body) = match stmt {
            ast::Stmt::While(it) => (None, it.condition(), None, it.hints(), it.body()),
            ast::Stmt::DoWhile(it) => (None, it.condition(), None, it.hints(), it.body()),
            ast::Stmt::For(it) => (it.init(), it.condition(), it.step(), it.hints(), it.body()),
            _ => return None,
        };
        let test_first = !matches!(stmt, ast::Stmt::DoWhile(_));
        Some(Self { node: stmt.syntax().clone(), init, condition, test_first, step, hints: hints.collect(), body })
    }

    /// The text up to the place for hints.
    pub(super) fn head(&self) -> TextRange {
        if self.test_first { head(&self.node) } else { keyword(&self.node) }
    }
}

/// The first token of a statement.
pub(super) fn keyword(node: &SyntaxNode) -> TextRange {
    node.first_token().map_or(node.text_range(), |token| token.text_range())
}

/// A statement's keyword, and what follows it in parentheses.
pub(super) fn head(node: &SyntaxNode) -> TextRange {
    let close = node.children_with_tokens().find(|child| child.kind() == SyntaxKind::RParen);
    close.map_or(keyword(node), |close| keyword(node).cover(close.text_range()))
}

impl Checker<'_> {
    /// A statement that stands directly in a kernel's body, where the kinds of statement have an order.
    pub(super) fn top_level_statement(&mut self, stmt: &ast::Stmt) {
        self.kernel.check_order(&mut self.facts, stmt);
        self.statement(stmt);
    }

    /// A statement in a block, a branch or a loop.
    fn inner_statement(&mut self, stmt: &ast::Stmt) {
        self.kernel.check_nesting(&mut self.facts, stmt);
        self.statement(stmt);
    }

    fn statement(&mut self, stmt: &ast::Stmt) {
        let range = range_of(stmt);
        match stmt {
            ast::Stmt::Block(block) => {
                self.scoped(range.end(), |this| block.statements().for_each(|stmt| this.inner_statement(&stmt)));
            }
            ast::Stmt::VarDecl(declaration) => self.var_decl(declaration),
            ast::Stmt::AssignStmt(assigns) => {
                for assign in assigns.assigns() {
                    self.draft.has_gap |= self.assign(&assign).is_none();
                }
            }
            ast::Stmt::CallStmt(call) => {
                if let Some(call) = call.call().filter(|call| !self.log_call(call)) {
                    self.draft.has_gap |= self.call_statement(&call).is_none();
                }
            }
            ast::Stmt::If(choice) => self.choice(choice),
            ast::Stmt::While(_) | ast::Stmt::DoWhile(_) | ast::Stmt::For(_) => {
                if let Some(parts) = LoopSyntax::of(stmt) {
                    self.scoped(range.end(), |this| this.repeat(parts));
                }
            }
            ast::Stmt::Break(_) => self.jump(StmtKind::Break, range),
            ast::Stmt::Continue(_) => self.jump(StmtKind::Continue, range),
            ast::Stmt::Return(_) => self.jump(StmtKind::Return, range),
            ast::Stmt::Gather(gather) => self.gather(gather),
            ast::Stmt::Lookup(lookup) => self.lookup_statement(lookup),
            ast::Stmt::Writeback(writeback) => self.writeback(writeback),
            ast::Stmt::Hint(hint) => _ = check_hints(&mut self.facts, [hint.clone()], None),
            // The parser has reported steps that stand in a procedure.
            ast::Stmt::Forall(_) | ast::Stmt::Show(_) | ast::Stmt::MatrixStep(_) | ast::Stmt::LocalData(_) => {}
            ast::Stmt::EmptyStmt(_) => {}
        }
    }

    /// The statement under `if`, `else` or a loop, which counts as a block.
    fn nested(&mut self, stmt: Option<ast::Stmt>) -> Vec<Stmt> {
        let Some(stmt) = stmt else { return Vec::new() };
        self.collect(|this| this.scoped(range_of(&stmt).end(), |this| this.inner_statement(&stmt)))
    }

    fn jump(&mut self, kind: StmtKind, range: TextRange) {
        let state = std::mem::take(&mut self.assigned.now);
        match kind {
            StmtKind::Break => self.assigned.at_break.join(state),
            StmtKind::Continue => self.assigned.at_continue.join(state),
            _ => self.assigned.at_return.join(state),
        }
        self.extension(range, Extension::Jump);
        self.draft.emit(kind, range);
    }

    /// Checks the hints of a construct, and records it.
    pub(super) fn construct(
        &mut self,
        kind: ConstructKind,
        head: TextRange,
        hints: impl IntoIterator<Item = ast::Hint>,
        stmt: Option<StmtId>,
        bound: Option<Bound>,
    ) {
        let hints = check_hints(&mut self.facts, hints, Some(kind));
        if !hints.is_empty() || matches!(kind, ConstructKind::Loop | ConstructKind::Forall) {
            self.facts.constructs.push(Construct { kind, head, hints, bound, stmt });
        }
    }

    /// Checks the hints of both branches of an `if`.
    pub(super) fn branch_hints(&mut self, choice: &ast::If, stmt: Option<StmtId>) {
        self.construct(ConstructKind::Then, head(choice.syntax()), choice.then_hints(), stmt, None);
        if let Some(token) = choice.else_token() {
            self.construct(ConstructKind::Else, token.text_range(), choice.else_hints(), stmt, None);
        }
    }

    fn choice(&mut self, choice: &ast::If) {
        let id = self.draft.number(head(choice.syntax()));
        let condition = self.condition(choice.condition());
        self.branch_hints(choice, Some(id));
        if let Some(holds) = self.decided(condition) {
            let mut chosen = self.nested(if holds { choice.then_branch() } else { choice.else_branch() });
            return self.draft.block.append(&mut chosen);
        }
        let before = self.assigned.now.clone();
        let accept = Branch { body: self.nested(choice.then_branch()), ..Branch::default() };
        let after = std::mem::replace(&mut self.assigned.now, before);
        let reject = Branch { body: self.nested(choice.else_branch()), ..Branch::default() };
        self.assigned.now.join(after);
        let condition = self.or_true(condition);
        self.draft.block.push(Stmt { id, kind: StmtKind::If { condition, accept, reject } });
    }

    /// A condition, which is `true` where it is left out.
    fn or_true(&mut self, condition: Option<ExprId>) -> ExprId {
        condition.unwrap_or_else(|| self.draft.push_constant(Constant::bool(true)))
    }

    fn repeat(&mut self, syntax: LoopSyntax) {
        use std::mem::{replace, take};
        let head = syntax.head();
        let test_first = syntax.test_first;
        self.facts.capabilities.push((head, Capability::Loops));
        if let Some(init) = &syntax.init {
            self.inner_statement(init);
        }
        let id = self.draft.number(head);
        let first_use = self.draft.uses.len();
        let first_access = self.facts.accesses.len();
        let jumps = (take(&mut self.assigned.at_break), take(&mut self.assigned.at_continue));
        let mut condition = if test_first { self.condition(syntax.condition.clone()) } else { None };
        let skipped = self.assigned.now.clone();
        self.loops += 1;
        let body = self.nested(syntax.body.clone());
        self.loops -= 1;
        self.assigned.now.join(replace(&mut self.assigned.at_continue, jumps.1));
        let step =
            self.collect(|this| syntax.step.iter().flat_map(|it| it.assigns()).for_each(|it| _ = this.assign(&it)));
        if !test_first {
            condition = self.condition(syntax.condition.clone());
        }
        let sound = condition.is_some() || syntax.condition.is_none();
        let condition = self.or_true(condition);

        let repeated = Loop { condition, test_first, body, step, max_count: None };
        let proof = if sound { loops::prove(&self.draft.function, &self.draft.block, &repeated) } else { None };
        loops::warn_if_endless(&mut self.facts, &self.draft, &syntax, &repeated, first_use);
        if self.draft.constant(condition) != Some(Constant::bool(false)) {
            access::repeat_accesses(&mut self.facts.accesses[first_access..], &self.assigned.now.stores);
        }
        if self.draft.constant(condition) == Some(Constant::bool(true)) {
            let earlier_iterations = take(&mut self.assigned.now).stores;
            if loops::jumps(&repeated.body, &StmtKind::Break) {
                self.assigned.now.stores = earlier_iterations;
            }
        } else if test_first && !proof.is_some_and(|proof| proof.entered) {
            self.assigned.now.join(skipped);
        }
        self.assigned.now.join(replace(&mut self.assigned.at_break, jumps.0));
        self.construct(ConstructKind::Loop, head, syntax.hints, Some(id), proof.map(|proof| proof.bound));
        self.draft.block.push(Stmt { id, kind: StmtKind::Loop(repeated) });
    }

    /// Whether `name` is `print` or `assert`, and no procedure hides it.
    pub(super) fn is_log_name(&self, name: &str) -> bool {
        matches!(name, "print" | "assert") && callable_named(self.db, self.root, name.into()).is_none()
    }

    /// Checks and emits `call` if it is `print` or `assert`, and says whether it is.
    pub(super) fn log_call(&mut self, call: &ast::Call) -> bool {
        let Some(ast::Callee::Name(name)) = call.callee() else { return false };
        if !self.is_log_name(name.text()) {
            return false;
        }
        let range = range_of(call);
        let kind = if name.text() == "print" {
            self.extension(range_of(&name), Extension::Print);
            self.pieces(call.args()).map(StmtKind::Print)
        } else {
            self.extension(range_of(&name), Extension::Assert);
            self.assertion(call)
        };
        if self.kernel.reduction {
            self.report(Code::BadReduction, range, format!("a reduction cannot have `{}`", name.text()))
                .help("a device joins the elements in any grouping; look at them in a `forall` of their own");
            return true;
        }
        self.facts.first_log.get_or_insert(range);
        if let Some(kind) = kind {
            self.draft.emit(kind, range);
        }
        true
    }

    fn assertion(&mut self, call: &ast::Call) -> Option<StmtKind> {
        let mut args = call.args();
        let Some(condition) = args.next() else {
            self.report(Code::BadCall, range_of(call), "`assert` takes a condition")
                .help("write it like `assert(rho > 0);`, or `assert(rho > 0, \"rho is\", rho);`");
            return None;
        };
        let condition = self.condition(Some(condition));
        let pieces = self.pieces(args);
        Some(StmtKind::Assert { condition: condition?, pieces: pieces? })
    }

    fn pieces(&mut self, args: impl Iterator<Item = ast::Expr>) -> Option<Vec<Piece>> {
        let piece = |arg: ast::Expr| match arg {
            ast::Expr::StringLiteral(text) => text.value().map(Piece::Text),
            value => self.value(&value).map(Piece::Value),
        };
        args.map(piece).collect::<Vec<_>>().into_iter().collect()
    }

    /// The statements that `fill` emits.
    pub(super) fn collect(&mut self, fill: impl FnOnce(&mut Self)) -> Vec<Stmt> {
        let outer = std::mem::take(&mut self.draft.block);
        fill(self);
        std::mem::replace(&mut self.draft.block, outer)
    }
}
