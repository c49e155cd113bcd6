//! An `if` among steps. In a procedure of steps, one on sizes and constants alone is decided before the run.

use cgis_syntax::{AstNode, ast};

use crate::checker::control::Action;
use crate::checker::stmt::head;
use crate::checker::{Checker, Context};
use crate::symbol::Storage;

/// Whether every way through `stmt` ends at a `return`.
fn always_returns(stmt: &ast::Stmt) -> bool {
    if let ast::Stmt::Block(block) = stmt {
        let mut statements = block.statements().take_while(|stmt| !may_leave_loop(stmt));
        statements.any(|stmt| always_returns(&stmt))
    } else if let ast::Stmt::If(choice) = stmt {
        [choice.then_branch(), choice.else_branch()].iter().all(|side| side.as_ref().is_some_and(always_returns))
    } else {
        matches!(stmt, ast::Stmt::Return(_))
    }
}

/// Whether a `return` of the procedure stands in `stmt`. That of a kernel in a `forall` ends only the kernel.
fn has_return(stmt: &ast::Stmt) -> bool {
    let mut returns = stmt.syntax().descendants().filter(|node| ast::Return::can_cast(node.kind()));
    returns.any(|node| !node.ancestors().any(|outer| ast::Forall::can_cast(outer.kind())))
}

/// Whether `stmt` has a `break` or a `continue` of a loop around it.
fn may_leave_loop(stmt: &ast::Stmt) -> bool {
    if let ast::Stmt::Block(block) = stmt {
        block.statements().any(|stmt| may_leave_loop(&stmt))
    } else if let ast::Stmt::If(choice) = stmt {
        [choice.then_branch(), choice.else_branch()].iter().flatten().any(may_leave_loop)
    } else {
        matches!(stmt, ast::Stmt::Break(_) | ast::Stmt::Continue(_))
    }
}

impl Checker<'_> {
    pub(super) fn step_choice(&mut self, choice: &ast::If) {
        let mentioned = self.facts.references.len();
        let value = self.condition(choice.condition());
        if let Some(holds) = self.decided(value) {
            self.discard();
            let mut chosen = self.steps(if holds { choice.then_branch() } else { choice.else_branch() });
            return self.control.actions.append(&mut chosen);
        }
        // In a template of the library, a condition without a value may be a question about its types.
        let is_early = matches!(self.context, Context::Steps)
            && (self.are_sizes_and_constants(mentioned) || value.is_none() && self.is_in_library());
        let condition = self.finish_condition(value, head(choice.syntax()));
        self.branch_hints(choice, None);
        let sides = [choice.then_branch(), choice.else_branch()];
        let (was_guarded, was_droppable) = (self.control.is_guarded, self.control.may_be_dropped);
        self.control.is_guarded |= is_early;
        self.control.may_be_dropped |= is_early;
        let [accept, reject] = sides.clone().map(|side| self.steps(side));

        // The steps after an `if` are not expanded where it has come to return on every way.
        let [first, second] = sides.each_ref().map(|side| side.as_ref().is_some_and(has_return));
        self.control.may_be_dropped = was_droppable || if is_early { first || second } else { first && second };
        self.control.is_guarded = was_guarded || is_early && sides.iter().flatten().any(always_returns);
        self.control.actions.extend(condition.map(|condition| match is_early {
            true => Action::Choose { condition, accept, reject },
            false => Action::If { condition, accept, reject },
        }));
    }

    /// Whether the names since the reference of this number stand for nothing that changes during a run.
    fn are_sizes_and_constants(&self, first: usize) -> bool {
        let mut symbols = self.facts.references[first..].iter().map(|reference| &reference.symbol);
        symbols.all(|symbol| matches!(symbol.storage, Storage::None | Storage::Constant(_) | Storage::Size(_)))
    }
}
