//! The statements of CONTROL and of procedures of steps.
//!
//! Each becomes a list of [`Action`]s. Whatever computes, be it an assignment or a condition, becomes a closure that is
//! launched once. In a procedure of steps, an `if` on sizes and constants alone is decided before the run, which is
//! what lets such a procedure call itself.

mod actions;
mod call;

use std::sync::Arc;

use cgis_ir::{ExprId, Name};
use cgis_syntax::{AstNode, TextRange, ast};
use rustc_hash::FxHashMap;

pub(crate) use self::actions::{Action, Control, Needs, Positions, ShapeConstraint, Sink, Task};
use crate::checker::declare::Declared;
use crate::checker::stmt::{LoopSyntax, head, keyword};
use crate::checker::{Checker, Closure, Context};
use crate::decl::sources;
use crate::extensions::Extension;
use crate::facts::ConstructKind;
use crate::hints::check_hints;
use crate::items::{is_broken, range_of};
use crate::symbol::Storage;
use crate::{Db, Facts, File, Item, ItemKind, Symbol, SymbolKind};

/// A checked statement at the top of CONTROL, or a checked procedure of steps.
pub(crate) struct Steps {
    pub facts: Facts,
    pub control: Control,
}

/// The variables at the top of CONTROL, which later steps see.
#[salsa::tracked]
pub(crate) fn control_variables(db: &dyn Db, root: File) -> FxHashMap<Name, Arc<Symbol>> {
    let mut variables = FxHashMap::default();
    for item in sources(db, root).of(ItemKind::Step) {
        let Some(declaration) = item.syntax::<ast::VarDecl>(db) else { continue };
        // A length may use an earlier `const`, so the values are needed too. The faults are reported with the step.
        let facts = Facts::silenced(item.clone());
        let mut checker = Checker::new(db, root, Context::ControlDeclaration(&variables), facts);
        checker.declare_in_control(&declaration);
        for (symbol, _) in checker.facts.scopes {
            variables.entry(symbol.name.clone()).or_insert(symbol);
        }
    }
    variables
}

#[salsa::tracked(no_eq)]
pub(crate) fn step(db: &dyn Db, root: File, item: Item) -> Steps {
    let syntax = item.syntax::<ast::Stmt>(db);
    let facts = Facts { broken: syntax.as_ref().is_none_or(is_broken), ..Facts::new(item.clone()) };
    let mut checker = Checker::new(db, root, Context::Control(item.nth), facts);
    checker.facts.holds_steps = true;
    if let Some(stmt) = syntax {
        if matches!(stmt, ast::Stmt::Block(_) | ast::Stmt::EmptyStmt(_)) {
            checker.extension(keyword(stmt.syntax()), Extension::Statement);
        }
        checker.scoped(range_of(&stmt).end(), |checker| checker.step(&stmt));
    }
    Steps { facts: checker.facts, control: checker.control }
}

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
    pub(super) fn step(&mut self, stmt: &ast::Stmt) {
        self.step_by_kind(stmt);
        // A step that is faulty, or lacks a template's types, leaves these behind.
        self.discard();
        self.require_sizes();
    }

    fn step_by_kind(&mut self, stmt: &ast::Stmt) {
        let range = range_of(stmt);
        match stmt {
            ast::Stmt::Forall(forall) => return self.forall(forall),
            ast::Stmt::Show(show) => return self.show(show).unwrap_or_default(),
            ast::Stmt::MatrixStep(step) => return self.product(step).unwrap_or_default(),
            ast::Stmt::Block(block) => {
                return self.scoped(range.end(), |this| block.statements().for_each(|stmt| this.step(&stmt)));
            }
            ast::Stmt::Hint(hint) => return drop(check_hints(&mut self.facts, [hint.clone()], None)),
            ast::Stmt::LocalData(local) => return local.data().iter().for_each(|data| self.local_streams(data)),
            // The parser has reported these, but for the empty statement.
            ast::Stmt::EmptyStmt(_) | ast::Stmt::Gather(_) | ast::Stmt::Lookup(_) | ast::Stmt::Writeback(_) => return,
            ast::Stmt::VarDecl(_) | ast::Stmt::AssignStmt(_) => self.compute(stmt),
            ast::Stmt::CallStmt(call) => return call.call().and_then(|call| self.call_step(&call)).unwrap_or_default(),
            ast::Stmt::If(choice) => self.step_choice(choice),
            ast::Stmt::While(_) | ast::Stmt::DoWhile(_) | ast::Stmt::For(_) => {
                if let Some(it) = LoopSyntax::of(stmt) {
                    self.scoped(range.end(), |this| this.step_loop(it));
                }
            }
            ast::Stmt::Break(_) => self.add_action(Action::Break(range)),
            ast::Stmt::Continue(_) => self.add_action(Action::Continue(range)),
            ast::Stmt::Return(_) => {
                self.add_action(Action::Return(range));
                self.control.may_be_dropped = true;
            }
        }
        if !matches!(self.context, Context::Steps) {
            self.extension(keyword(stmt.syntax()), Extension::Statement);
        }
    }

    /// Adds a step, after what it needs of the sizes.
    pub(super) fn add_action(&mut self, action: Action) {
        self.require_sizes();
        self.control.actions.push(action);
    }

    /// The actions that `fill` adds. A `return` among them says nothing of the steps after them.
    fn actions(&mut self, fill: impl FnOnce(&mut Self)) -> Vec<Action> {
        let outer = std::mem::take(&mut self.control.actions);
        let is_guarded = self.control.is_guarded;
        let may_be_dropped = self.control.may_be_dropped;
        fill(self);
        self.control.is_guarded = is_guarded;
        self.control.may_be_dropped = may_be_dropped;
        std::mem::replace(&mut self.control.actions, outer)
    }

    fn steps(&mut self, stmt: Option<ast::Stmt>) -> Vec<Action> {
        self.actions(|this| stmt.iter().for_each(|stmt| this.scoped(range_of(stmt).end(), |this| this.step(stmt))))
    }

    /// Launches a kernel that the user wrote, and that a run's report therefore lists.
    pub(super) fn launch(&mut self, name: &str, range: TextRange, task: Task) {
        self.add_action(Action::Launch { name: name.into(), reported: true, range, task: Box::new(task) });
    }

    /// Turns the closure so far into a kernel that runs once.
    pub(super) fn launch_once(&mut self, name: &str, range: TextRange) {
        let closure = self.finish(name, range);
        let task = Box::new(Task::Map(closure, Positions::Shape(Vec::new())));
        self.add_action(Action::Launch { name: name.into(), reported: false, range, task });
    }

    /// A declaration or an assignment.
    fn compute(&mut self, stmt: &ast::Stmt) {
        if let ast::Stmt::AssignStmt(assigns) = stmt {
            for assign in assigns.assigns() {
                self.assign(&assign);
                self.launch_once("assignment", range_of(&assign));
            }
        } else if let ast::Stmt::VarDecl(declaration) = stmt {
            self.declare_in_control(declaration);
        }
    }

    fn declare_in_control(&mut self, declaration: &ast::VarDecl) {
        let element = self.declaration_type(declaration);
        for var in declaration.vars() {
            let range = range_of(&var);
            match self.declared(declaration, &var, element.clone(), SymbolKind::ControlVariable) {
                Some(Declared { symbol, is_variable: true, value }) => {
                    let symbol = self.declare(Symbol { storage: Storage::ControlVariable, ..symbol }, range.end());
                    if let Some(value) = value {
                        self.set_variable(&symbol, value, range);
                    }
                    self.launch_once("assignment", range);
                }
                Some(Declared { symbol, .. }) => _ = self.declare(symbol, range.end()),
                None => {}
            }
            self.discard();
        }
    }

    /// Ends the closure that computes a condition.
    fn finish_condition(&mut self, value: Option<ExprId>, head: TextRange) -> Option<Box<Closure>> {
        let closure = value.map(|value| Box::new(self.finish_formula("condition", head, value)));
        self.discard();
        self.require_sizes();
        closure
    }

    fn step_loop(&mut self, syntax: LoopSyntax) {
        let range = syntax.head();
        if let Some(init) = &syntax.init {
            self.compute(init);
        }
        let test = |this: &mut Self| {
            let value = this.condition(syntax.condition.clone());
            let condition = this.finish_condition(value, syntax.condition.as_ref().map_or(range, range_of));
            Vec::from_iter(condition.map(Action::BreakUnless))
        };
        let first = if syntax.test_first { test(self) } else { Vec::new() };
        let body = self.steps(syntax.body.clone());
        let step = match &syntax.step {
            _ if !syntax.test_first => test(self),
            step => {
                self.actions(|this| step.iter().for_each(|step| this.compute(&ast::Stmt::AssignStmt(step.clone()))))
            }
        };
        self.construct(ConstructKind::Loop, range, syntax.hints, None, None);
        let hints = self.facts.constructs.last().map(|construct| construct.hints.clone()).unwrap_or_default();
        self.control.actions.push(Action::Loop { test: first, body, step, hints, range });
    }

    fn step_choice(&mut self, choice: &ast::If) {
        let mentioned = self.facts.references.len();
        let value = self.condition(choice.condition());
        if let Some(holds) = self.decided(value) {
            self.discard();
            let mut chosen = self.steps(if holds { choice.then_branch() } else { choice.else_branch() });
            return self.control.actions.append(&mut chosen);
        }
        // In a template of the library, a condition without a value may be a question about its types.
        let is_static = matches!(self.context, Context::Steps)
            && (self.are_sizes_and_constants(mentioned) || value.is_none() && self.is_in_library());
        let condition = self.finish_condition(value, head(choice.syntax()));
        self.branch_hints(choice, None);
        let sides = [choice.then_branch(), choice.else_branch()];
        let was_guarded = self.control.is_guarded;
        let was_droppable = self.control.may_be_dropped;
        self.control.is_guarded |= is_static;
        self.control.may_be_dropped |= is_static;
        let [accept, reject] = sides.clone().map(|side| self.steps(side));

        // The steps after an `if` are not expanded where it has come to return on every way.
        let [first, second] = sides.each_ref().map(|side| side.as_ref().is_some_and(has_return));
        self.control.may_be_dropped = was_droppable || if is_static { first || second } else { first && second };
        self.control.is_guarded = was_guarded || is_static && sides.iter().flatten().any(always_returns);
        let Some(condition) = condition else { return };
        self.control.actions.push(if is_static {
            Action::Choose { condition, accept, reject }
        } else {
            Action::If { condition, accept, reject }
        });
    }

    /// Whether the names since the reference of this number stand for nothing that changes during a run.
    fn are_sizes_and_constants(&self, first: usize) -> bool {
        let mut symbols = self.facts.references[first..].iter().map(|reference| &reference.symbol);
        symbols.all(|symbol| matches!(symbol.storage, Storage::None | Storage::Constant(_) | Storage::Size(_)))
    }

    /// In a procedure of steps, makes a step of what the text so far needs of the sizes.
    fn require_sizes(&mut self) {
        let control = &mut self.control;
        let (constraints, calls) = control.needs.last().map_or((0, 0), |last| (last.constraints.end, last.calls.end));
        let constraints = constraints..control.constraints.len();
        let calls = calls..self.facts.calls.len();
        if matches!(self.context, Context::Steps) && !(constraints.is_empty() && calls.is_empty()) {
            let needs = Needs { constraints, calls, is_certain: !control.may_be_dropped };
            control.needs.push(needs.clone());
            control.actions.push(Action::Require(needs));
        }
    }
}
