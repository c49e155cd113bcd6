//! Gives functions, kernels and variables their places in a program.

use cgis_ir::{
    Access, Arg, Binding, Call, FileId, Flow, FoldTarget, Formula, Function, FunctionId, FunctionSource, Id, Kernel,
    KernelId, Launch, Name, Param, Program, Scalar, ScalarId, Shape, SourceFile, Span, Step, StepKind, Stmt, StmtKind,
    Type, Vector, View, Work,
};
use cgis_ir::{Expr, ExprKind};
use cgis_syntax::TextRange;
use rustc_hash::FxHashMap;

use crate::checker::{Action, Capture, Glue, Sink, Task, Unlinked, body};
use crate::decl::Instance;
use crate::{Db, Diagnostic, File, Item, Run, Site};

/// A program that is being put together. Its methods give `None` only for code with errors.
pub(super) struct Linker<'db> {
    pub db: &'db dyn Db,
    pub root: File,
    pub program: Program,
    pub run: Run,
    /// The faults that show only once a run's lines are put together.
    pub errors: Vec<Diagnostic>,
    files: FxHashMap<File, FileId>,
    procedures: FxHashMap<Instance, FunctionId>,
    variables: FxHashMap<Site, ScalarId>,
    step_count: usize,
}

impl<'db> Linker<'db> {
    pub(super) fn new(db: &'db dyn Db, root: File) -> Self {
        let mut linker = Self {
            db,
            root,
            program: Program::default(),
            run: Run::default(),
            errors: Vec::new(),
            files: FxHashMap::default(),
            procedures: FxHashMap::default(),
            variables: FxHashMap::default(),
            step_count: 0,
        };
        linker.file(root);
        linker
    }

    fn file(&mut self, file: File) -> FileId {
        let source = || SourceFile { path: file.path(self.db).into(), text: file.quoted_text(self.db).clone() };
        *self.files.entry(file).or_insert_with(|| self.program.sources.files.push(source()))
    }

    pub(super) fn span(&mut self, site: &Site) -> Span {
        let place = site.resolve(self.db);
        Span { file: self.file(place.file), start: place.range.start().into(), end: place.range.end().into() }
    }

    /// Adds `function`, which is that of `code` or a changed copy of it.
    fn add(&mut self, mut function: Function, code: &Unlinked, glue: bool) -> Option<FunctionId> {
        function.callees = code.callees.iter().map(|callee| self.procedure(callee)).collect::<Option<_>>()?;
        let span = self.span(&code.site);
        let item = code.site.item.range(self.db);
        let base = u32::from(item.start());
        let spans = |ranges: &[TextRange]| {
            let within = |range: &TextRange| Span {
                start: base + u32::from(range.start()),
                end: base + u32::from(range.end()),
                ..span
            };
            ranges.iter().map(within).collect()
        };
        self.program.sources.functions.push(FunctionSource {
            span,
            end: if glue { span.end } else { item.end().into() },
            glue,
            statements: spans(&code.statements),
            scopes: spans(&code.scopes),
        });
        Some(self.program.functions.push(function))
    }

    fn procedure(&mut self, instance: &Instance) -> Option<FunctionId> {
        if let Some(&known) = self.procedures.get(instance) {
            return Some(known);
        }
        let body = body(self.db, self.root, instance.clone());
        if body.facts.has_errors() {
            return None;
        }
        let id = self.add(body.code.function.clone(), &body.code, false)?;
        super::hints::record(&mut self.program.hints, id, &body.facts.constructs);
        self.procedures.insert(instance.clone(), id);
        Some(id)
    }

    fn binding(&mut self, capture: &Capture) -> Option<Binding> {
        let (symbol, fields) = match capture {
            Capture::Global(binding) => return Some(binding.clone()),
            Capture::Variable(symbol, fields) => (symbol, fields.clone()),
        };
        if !self.variables.contains_key(&symbol.site) {
            let scalar = self.hidden_scalar(symbol.name.clone(), symbol.ty.clone()?, &symbol.site);
            self.variables.insert(symbol.site.clone(), scalar);
        }
        Some(Binding::Scalar(View { global: self.variables[&symbol.site], fields }))
    }

    pub(super) fn hidden_scalar(&mut self, name: Name, ty: Type, site: &Site) -> ScalarId {
        let span = self.span(site);
        self.program.scalars.push(Scalar { name, ty, access: Access::Hidden, span })
    }

    pub(super) fn formula(&mut self, glue: &Glue) -> Option<Formula> {
        let bindings = glue.captures.iter().map(|capture| self.binding(capture)).collect::<Option<_>>()?;
        Some(Formula { function: self.add(glue.code.function.clone(), &glue.code, true)?, bindings })
    }

    fn launch(&mut self, glue: &Glue, domain: &Shape) -> Option<Launch> {
        let Formula { function, bindings } = self.formula(glue)?;
        Some(Launch { function, bindings, domain: domain.clone() })
    }

    /// A kernel that stores the result of `glue` in `target`.
    pub(super) fn storing(&mut self, glue: &Glue, target: Binding, domain: &Shape) -> Option<KernelId> {
        let mut launch = self.launch(glue, domain)?;
        launch.bindings.push(target);
        let (name, span) = (glue.code.function.name.clone(), self.span(&glue.code.site));
        Some(self.program.kernels.push(Kernel { name, reported: false, work: Work::Map(launch), span }))
    }

    pub(super) fn steps(&mut self, item: &Item, actions: &[Action]) -> Option<Vec<Step>> {
        let mut steps = Vec::new();
        for action in actions {
            let (kind, site) = match action {
                Action::Launch { name, reported, range, task } => {
                    let work = self.work(task)?;
                    let span = self.span(&item.site(*range));
                    let kernel =
                        self.program.kernels.push(Kernel { name: name.clone(), reported: *reported, work, span });
                    (StepKind::Launch(kernel), item.site(*range))
                }
                Action::If { condition: glue, accept, reject } => {
                    let condition = self.decide(glue, &mut steps)?;
                    let accept = self.steps(item, accept)?;
                    let reject = self.steps(item, reject)?;
                    (StepKind::If { condition, accept, reject }, glue.code.site.clone())
                }
                Action::Loop { test, body, step, range, .. } => {
                    let test = self.steps(item, test)?;
                    let body = self.steps(item, body)?;
                    let step = self.steps(item, step)?;
                    (StepKind::Loop { test, body, step, max_count: None }, item.site(*range))
                }
                Action::BreakUnless(glue) => {
                    (StepKind::BreakUnless(self.decide(glue, &mut steps)?), glue.code.site.clone())
                }
                Action::Swap(a, b, range) => (StepKind::Swap(a.clone(), b.clone()), item.site(*range)),
                Action::Show(range) => (StepKind::Show, item.site(*range)),
                Action::Break(range) => (StepKind::Break, item.site(*range)),
                Action::Continue(range) => (StepKind::Continue, item.site(*range)),
                Action::Return(range) => (StepKind::Return, item.site(*range)),
            };
            let step = self.step(kind, &site);
            if let Action::Loop { hints, .. } = action
                && let Some(counts) = super::hints::max_count(hints)
            {
                self.program.hints.control_loops.insert(step.id, counts);
            }
            steps.push(step);
        }
        Some(steps)
    }

    fn step(&mut self, kind: StepKind, site: &Site) -> Step {
        let id = Id::new(self.step_count);
        self.step_count += 1;
        Step { id, span: self.span(site), kind }
    }

    /// Adds the launch that computes a condition to `steps`. Returns the scalar that it sets.
    fn decide(&mut self, glue: &Glue, steps: &mut Vec<Step>) -> Option<ScalarId> {
        let condition = self.hidden_scalar("condition".into(), Vector::BOOL.into(), &glue.code.site);
        let kernel = self.storing(glue, Binding::Scalar(condition.into()), &Vec::new())?;
        steps.push(self.step(StepKind::Launch(kernel), &glue.code.site));
        Some(condition)
    }

    fn work(&mut self, task: &Task) -> Option<Work> {
        Some(match task {
            Task::Map(glue, domain) => Work::Map(self.launch(glue, domain)?),
            &Task::Product([left, right, result]) => Work::Product { left, right, result },
            Task::Fold { elements, domain, combine, result_first, sink } => {
                let target = match sink {
                    Sink::Blocks(view) => FoldTarget::Blocks(view.clone()),
                    Sink::Prefixes(view) => FoldTarget::Prefixes(view.clone()),
                    Sink::Scalar(capture) => {
                        let Binding::Scalar(view) = self.binding(capture)? else { return None };
                        FoldTarget::Scalar(view)
                    }
                };
                let combine = self.procedure(combine)?;
                let combine = if *result_first { self.result_last(combine)? } else { combine };
                Work::Fold { elements: self.launch(elements, domain)?, combine, target }
            }
        })
    }

    /// Glue that calls a reduction whose `reduce` parameter comes first, and itself has it last.
    fn result_last(&mut self, reduction: FunctionId) -> Option<FunctionId> {
        let inner = &self.program.functions[reduction];
        let mut outer = Function { name: inner.name.clone(), ..Function::default() };
        let [Param::Value(result, _), Param::Value(element, _)] = inner.params[..] else { return None };
        let [element, result] =
            [element, result].map(|variable| outer.variables.push(inner.variables[variable].clone()));
        outer.params = vec![Param::Value(element, Flow::In), Param::Value(result, Flow::InOut)];
        let value =
            outer.exprs.push(Expr { kind: ExprKind::Variable(element), ty: outer.variables[element].ty.clone() });
        let call =
            Call { callee: outer.callees.push(reduction), args: vec![Arg::Place(result.into()), Arg::Value(value)] };
        outer.body.push(Stmt { id: Id::new(0), kind: StmtKind::Call(call) });
        let span = self.program.sources.functions[reduction.index()].span;
        self.program.sources.functions.push(FunctionSource {
            span,
            end: span.end,
            glue: true,
            statements: vec![span],
            scopes: vec![span; 2],
        });
        Some(self.program.functions.push(outer))
    }
}
