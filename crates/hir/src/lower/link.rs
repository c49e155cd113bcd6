//! Gives functions, kernels and variables their places in a program.

use cgis_ir::{
    Access, Arg, Binding, Branching, Call, FileId, Flow, FoldTarget, Formula, Function, FunctionId, FunctionSource, Id,
    Inlining, Kernel, KernelId, Launch, Name, Param, Program, Scalar, ScalarId, Shape, SourceFile, Span, Step, Stmt,
    StmtId, StmtKind, Type, Vector, View, Work,
};
use cgis_ir::{Expr, ExprKind};
use cgis_syntax::TextRange;
use rustc_hash::FxHashMap;

use crate::checker::{Action, Capture, Glue, Sink, Task, Unlinked, body};
use crate::decl::Instance;
use crate::facts::{Construct, ConstructKind};
use crate::{Db, Diagnostic, File, Hint, HintKind, Item, Profile, Site};

/// A program that is being put together. Its methods give `None` only for code with errors.
pub(super) struct Linker<'db> {
    pub db: &'db dyn Db,
    pub root: File,
    pub profile: Profile,
    pub program: Program,
    /// The faults that show only once a run's lines are put together.
    pub errors: Vec<Diagnostic>,
    files: FxHashMap<File, FileId>,
    procedures: FxHashMap<Instance, FunctionId>,
    variables: FxHashMap<Site, ScalarId>,
}

impl<'db> Linker<'db> {
    pub(super) fn new(db: &'db dyn Db, root: File, profile: Profile) -> Self {
        let (files, procedures, variables) = Default::default();
        let mut linker =
            Self { db, root, profile, program: Program::default(), errors: Vec::new(), files, procedures, variables };
        linker.file(root);
        linker
    }

    fn file(&mut self, file: File) -> FileId {
        let source = || SourceFile { path: file.path(self.db).into(), text: file.text(self.db).clone() };
        *self.files.entry(file).or_insert_with(|| self.program.sources.files.push(source()))
    }

    pub(super) fn span(&mut self, site: &Site) -> Span {
        let place = site.resolve(self.db);
        Span { file: self.file(place.file), start: place.range.start().into(), end: place.range.end().into() }
    }

    /// Adds `function`, which is that of `code` or a changed copy of it.
    fn add(&mut self, mut function: Function, code: &Unlinked, glue: bool) -> Option<FunctionId> {
        function.callees = code.callees.iter().map(|callee| self.procedure(callee)).collect::<Option<_>>()?;
        let (span, base) = (self.span(&code.site), u32::from(code.site.item.range(self.db).start()));
        let spans = |ranges: &[TextRange]| {
            let within = |range: &TextRange| Span {
                start: base + u32::from(range.start()),
                end: base + u32::from(range.end()),
                ..span
            };
            ranges.iter().map(within).collect()
        };
        let source = FunctionSource { span, glue, statements: spans(&code.statements), scopes: spans(&code.scopes) };
        self.program.sources.functions.push(source);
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
        let mut function = body.code.function.clone();
        let steering = Steering { constructs: &body.facts.constructs, profile: self.profile };
        function.inlining = match steering.hint(ConstructKind::Procedure, None, HintKind::ForceInline) {
            Some(hint) if hint.kind == HintKind::ForceInline => Inlining::Always,
            Some(_) => Inlining::Never,
            None => Inlining::Free,
        };
        steering.apply(&mut function.body);
        let id = self.add(function, &body.code, false)?;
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
            let step = match action {
                Action::Launch { name, reported, range, task } => {
                    let (work, span) = (self.work(task)?, self.span(&item.site(*range)));
                    Step::Launch(self.program.kernels.push(Kernel {
                        name: name.clone(),
                        reported: *reported,
                        work,
                        span,
                    }))
                }
                Action::If { condition: glue, accept, reject } => {
                    let condition = self.hidden_scalar("condition".into(), Vector::BOOL.into(), &glue.code.site);
                    steps.push(Step::Launch(self.storing(glue, Binding::Scalar(condition.into()), &Vec::new())?));
                    Step::If { condition, accept: self.steps(item, accept)?, reject: self.steps(item, reject)? }
                }
                Action::Loop { test, body, step, hints, range } => {
                    let test = self.steps(item, test)?;
                    Step::Loop {
                        test: test.len(),
                        body: [test, self.steps(item, body)?].concat(),
                        step: self.steps(item, step)?,
                        max_count: Hint::in_force(hints, HintKind::MaxCount, self.profile).and_then(|hint| hint.value),
                        span: self.span(&item.site(*range)),
                    }
                }
                Action::Swap(a, b) => Step::Swap(a.clone(), b.clone()),
                Action::Show => Step::Show,
                Action::Break => Step::Break,
                Action::Continue => Step::Continue,
                Action::Return => Step::Return,
            };
            steps.push(step);
        }
        Some(steps)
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
            glue: true,
            statements: vec![span],
            scopes: vec![span; 2],
        });
        Some(self.program.functions.push(outer))
    }
}

/// The hints of one procedure, as one profile sees them.
struct Steering<'a> {
    constructs: &'a [Construct],
    profile: Profile,
}

impl Steering<'_> {
    fn hint(&self, kind: ConstructKind, stmt: Option<StmtId>, hint: HintKind) -> Option<&Hint> {
        let construct = self.constructs.iter().find(|construct| (construct.kind, construct.stmt) == (kind, stmt))?;
        Hint::in_force(&construct.hints, hint, self.profile)
    }

    fn apply(&self, block: &mut [Stmt]) {
        for Stmt { id, kind } in block {
            match kind {
                StmtKind::If { accept, reject, .. } => {
                    for (branch, side) in [(accept, ConstructKind::Then), (reject, ConstructKind::Else)] {
                        branch.branching = match self.hint(side, Some(*id), HintKind::ForceConversion) {
                            Some(hint) if hint.kind == HintKind::ForceConversion => Branching::Select,
                            Some(_) => Branching::Jump,
                            None => Branching::Free,
                        };
                        self.apply(&mut branch.body);
                    }
                }
                StmtKind::Loop(repeated) => {
                    repeated.max_count =
                        self.hint(ConstructKind::Loop, Some(*id), HintKind::MaxCount).and_then(|it| it.value);
                    self.apply(&mut repeated.body);
                }
                _ => {}
            }
        }
    }
}
