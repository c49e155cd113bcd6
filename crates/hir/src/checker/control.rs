//! The statements of CONTROL, apart from those that work on streams.

use std::sync::Arc;

use cgis_ir::{Flow, Name, Relation, Shape, SizeId, StreamId, StreamView};
use cgis_syntax::{AstNode, TextRange, ast};
use rustc_hash::FxHashMap;

use crate::checker::declare::Declared;
use crate::checker::stmt::{LoopSyntax, head, keyword};
use crate::checker::{Capture, Checker, Context, Glue};
use crate::decl::{Instance, sources};
use crate::extensions::Extension;
use crate::facts::ConstructKind;
use crate::hints::check_hints;
use crate::items::{is_broken, range_of};
use crate::symbol::Storage;
use crate::{Db, Facts, File, Hint, Item, ItemKind, Symbol, SymbolKind};

/// A checked statement at the top of CONTROL.
pub(crate) struct Step {
    pub facts: Facts,
    pub control: Control,
}

/// What steps do, and what they ask of the whole program.
#[derive(Default)]
pub(crate) struct Control {
    pub actions: Vec<Action>,
    pub ties: Vec<Tie>,
    /// Pairs of streams that are iterated together.
    pub iterated: Vec<[StreamId; 2]>,
    pub shows: Vec<(StreamView, TextRange)>,
}

/// A step whose functions and variables are not yet linked.
pub(crate) enum Action {
    Launch { name: Name, reported: bool, range: TextRange, task: Box<Task> },
    Show(TextRange),
    Swap(StreamView, StreamView, TextRange),
    If { condition: Box<Glue>, accept: Vec<Action>, reject: Vec<Action> },
    Loop { test: Vec<Action>, body: Vec<Action>, step: Vec<Action>, hints: Vec<Hint>, range: TextRange },
    BreakUnless(Box<Glue>),
    Break(TextRange),
    Continue(TextRange),
    Return(TextRange),
}

/// The work of a kernel that is not yet linked.
pub(crate) enum Task {
    Map(Glue, Shape),
    Fold { elements: Glue, domain: Shape, combine: Instance, result_first: bool, sink: Sink },
    Product([StreamId; 3]),
}

/// Where a fold's results go.
pub(crate) enum Sink {
    Scalar(Capture),
    Blocks(StreamView),
    Prefixes(StreamView),
}

/// What one step needs of the sizes of two streams.
#[derive(Clone, Debug)]
pub(crate) struct Tie {
    pub streams: [StreamId; 2],
    pub relation: Relation,
    pub sizes: Vec<(SizeId, SizeId)>,
    /// The text that asks for it.
    pub range: TextRange,
    /// Where the step starts. Each step gets one error at most.
    pub step: cgis_syntax::TextSize,
}

/// The variables at the top of CONTROL, which later steps see.
#[salsa::tracked]
pub(crate) fn control_variables(db: &dyn Db, root: File) -> FxHashMap<Name, Arc<Symbol>> {
    let mut variables = FxHashMap::default();
    for item in sources(db, root).of(ItemKind::Step) {
        let Some(declaration) = item.syntax::<ast::VarDecl>(db) else { continue };
        // A length may use an earlier `const`, so the values are needed too. The faults are reported with the step.
        let facts = Facts::new(item.clone(), true);
        let mut checker = Checker::new(db, root, Context::ControlDeclaration(&variables), facts);
        checker.declare_in_control(&declaration);
        for (symbol, _) in checker.facts.scopes {
            variables.entry(symbol.name.clone()).or_insert(symbol);
        }
    }
    variables
}

#[salsa::tracked(no_eq)]
pub(crate) fn step(db: &dyn Db, root: File, item: Item) -> Step {
    let syntax = item.syntax::<ast::Stmt>(db);
    let facts = Facts::new(item.clone(), syntax.as_ref().is_none_or(is_broken));
    let mut checker = Checker::new(db, root, Context::Control(item.nth), facts);
    if let Some(stmt) = syntax {
        if matches!(stmt, ast::Stmt::Block(_) | ast::Stmt::EmptyStmt(_)) {
            checker.extension(keyword(stmt.syntax()), Extension::Statement);
        }
        checker.scoped(range_of(&stmt).end(), |checker| checker.step(&stmt));
    }
    Step { facts: checker.facts, control: checker.control }
}

impl Checker<'_> {
    fn step(&mut self, stmt: &ast::Stmt) {
        let range = range_of(stmt);
        match stmt {
            ast::Stmt::Forall(forall) => return self.forall(forall),
            ast::Stmt::Show(show) => return self.show(show).unwrap_or_default(),
            ast::Stmt::MatrixStep(step) => return self.product(step).unwrap_or_default(),
            ast::Stmt::Block(block) => {
                return self.scoped(range.end(), |this| block.statements().for_each(|stmt| this.step(&stmt)));
            }
            ast::Stmt::Hint(hint) => return drop(check_hints(&mut self.facts, [hint.clone()], None)),
            // The parser has reported these, but for the empty statement.
            ast::Stmt::EmptyStmt(_) | ast::Stmt::Gather(_) | ast::Stmt::Lookup(_) | ast::Stmt::Writeback(_) => return,
            ast::Stmt::VarDecl(_) | ast::Stmt::AssignStmt(_) => self.compute(stmt),
            ast::Stmt::CallStmt(call) => return call.call().and_then(|call| self.lone_call(&call)).unwrap_or_default(),
            ast::Stmt::If(choice) => {
                let condition = self.decide(choice.condition(), head(choice.syntax()));
                self.branch_hints(choice, None);
                let (accept, reject) = (self.steps(choice.then_branch()), self.steps(choice.else_branch()));
                self.control.actions.extend(condition.map(|condition| Action::If { condition, accept, reject }));
            }
            ast::Stmt::While(_) | ast::Stmt::DoWhile(_) | ast::Stmt::For(_) => {
                LoopSyntax::of(stmt).into_iter().for_each(|it| self.scoped(range.end(), |this| this.step_loop(it)));
            }
            ast::Stmt::Break(_) => self.control.actions.push(Action::Break(range)),
            ast::Stmt::Continue(_) => self.control.actions.push(Action::Continue(range)),
            ast::Stmt::Return(_) => self.control.actions.push(Action::Return(range)),
        }
        self.extension(keyword(stmt.syntax()), Extension::Statement);
    }

    /// The actions that `fill` adds.
    fn actions(&mut self, fill: impl FnOnce(&mut Self)) -> Vec<Action> {
        let outer = std::mem::take(&mut self.control.actions);
        fill(self);
        std::mem::replace(&mut self.control.actions, outer)
    }

    fn steps(&mut self, stmt: Option<ast::Stmt>) -> Vec<Action> {
        self.actions(|this| stmt.iter().for_each(|stmt| this.scoped(range_of(stmt).end(), |this| this.step(stmt))))
    }

    pub(super) fn launch(&mut self, name: &str, reported: bool, range: TextRange, task: Task) {
        self.control.actions.push(Action::Launch { name: name.into(), reported, range, task: Box::new(task) });
    }

    /// Turns the glue so far into a kernel that runs once.
    fn launch_once(&mut self, range: TextRange) {
        let glue = self.finish("assignment", range);
        self.launch("assignment", false, range, Task::Map(glue, Vec::new()));
    }

    /// A declaration or an assignment.
    fn compute(&mut self, stmt: &ast::Stmt) {
        if let ast::Stmt::AssignStmt(assigns) = stmt {
            for assign in assigns.assigns() {
                self.assign(&assign);
                self.launch_once(range_of(&assign));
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
                    if let Some((value, ty)) = value.zip(symbol.ty.as_ref()) {
                        let capture = Capture::Variable(symbol.clone(), Vec::new());
                        let target = self.capture_value(capture, &symbol.name, ty, Flow::Out, range);
                        target.into_iter().for_each(|target| self.emit_assign(target.into(), value, range));
                    }
                    self.launch_once(range);
                }
                Some(Declared { symbol, .. }) => _ = self.declare(symbol, range.end()),
                None => {}
            }
            self.discard();
        }
    }

    /// The glue that computes a condition.
    fn decide(&mut self, condition: Option<ast::Expr>, head: TextRange) -> Option<Box<Glue>> {
        let glue = self.condition(condition).map(|value| Box::new(self.finish_formula("condition", head, value)));
        self.discard();
        glue
    }

    fn step_loop(&mut self, syntax: LoopSyntax) {
        let range = syntax.head();
        syntax.init.iter().for_each(|init| self.compute(init));
        let test = |this: &mut Self| {
            let condition = this.decide(syntax.condition.clone(), syntax.condition.as_ref().map_or(range, range_of));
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
}
