//! Gives functions and kernels their places in a program.

use cgis_ir::{
    Access, Arg, Binding, Call, Domain, FileId, Flow, Formula, Function, FunctionId, FunctionSource, Id, Kernel,
    KernelId, Launch, Name, Param, Program, Scalar, ScalarId, ScheduleHints, Shape, SourceFile, Span, Stmt, StmtKind,
    Type, View, Work,
};
use cgis_ir::{Expr, ExprKind};
use cgis_syntax::{TextRange, TextSize};
use rustc_hash::FxHashMap;

use crate::checker::{Capture, Closure, Unlinked, body};
use crate::decl::Instance;
use crate::whole::Equalities;
use crate::{Db, Diagnostic, File, Run, Site};

/// A program that is being put together. Its methods give `None` only for code with errors.
#[derive(Clone)]
pub(super) struct Linker<'db> {
    pub db: &'db dyn Db,
    pub root: File,
    pub program: Program,
    pub run: Run,
    /// The faults that show only once a run's lines are put together.
    pub errors: Vec<Diagnostic>,
    files: FxHashMap<File, FileId>,
    procedures: FxHashMap<Instance, FunctionId>,
    /// The hidden scalars of variables and of counters' bounds.
    pub variables: FxHashMap<Site, ScalarId>,
    pub step_count: usize,
    /// The procedures of steps, by their ids. They are linked after their callers.
    pub called: Vec<Instance>,
    pub equalities: Equalities,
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
            called: Vec::new(),
            equalities: Equalities::default(),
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

    /// Adds the function of `code`, whose text ends at `end`.
    fn add(&mut self, code: &Unlinked, end: TextSize) -> Option<FunctionId> {
        if code.has_gap {
            return None;
        }
        let mut function = code.function.clone();
        function.callees = code.callees.iter().map(|callee| self.procedure(callee)).collect::<Option<_>>()?;
        let span = self.span(&code.site);
        let item = code.site.item.range(self.db);
        let base = u32::from(item.start());
        let within = |range: &TextRange| Span {
            start: base + u32::from(range.start()),
            end: base + u32::from(range.end()),
            ..span
        };
        let spans = |ranges: &[TextRange]| ranges.iter().map(within).collect();
        self.program.sources.functions.push(FunctionSource {
            span,
            end: end.into(),
            is_wrapper: code.is_wrapper,
            statements: spans(&code.statements),
            scopes: spans(&code.scopes),
        });
        let id = self.program.functions.push(function);
        self.program.sources.expressions.extend(code.expressions.iter().map(|(at, value)| (within(at), id, *value)));
        Some(id)
    }

    pub(super) fn procedure(&mut self, instance: &Instance) -> Option<FunctionId> {
        if let Some(&known) = self.procedures.get(instance) {
            return Some(known);
        }
        let body = body(self.db, self.root, instance.clone());
        if body.facts.has_errors() {
            return None;
        }
        let id = self.add(&body.code, instance.item.range(self.db).end())?;
        super::hints::record(&mut self.program.hints, id, &body.facts.constructs);
        self.procedures.insert(instance.clone(), id);
        Some(id)
    }

    pub(super) fn binding(&mut self, capture: &Capture) -> Option<Binding> {
        Some(match capture {
            Capture::Global(binding) => binding.clone(),
            Capture::Signal(signal) => Binding::Scalar(self.run.scalar_of(*signal)?.into()),
            Capture::Variable(symbol, fields) => {
                Binding::Scalar(View { global: self.variable(symbol)?, fields: fields.clone() })
            }
        })
    }

    pub(super) fn hidden_scalar(&mut self, name: Name, ty: Type, site: &Site) -> ScalarId {
        let span = self.span(site);
        self.program.scalars.push(Scalar { name, ty, access: Access::Hidden, span })
    }

    pub(super) fn formula(&mut self, closure: &Closure) -> Option<Formula> {
        let bindings = closure.captures.iter().map(|capture| self.binding(capture)).collect::<Option<_>>()?;
        Some(Formula { function: self.add(&closure.code, closure.code.site.resolve(self.db).range.end())?, bindings })
    }

    pub(super) fn launch(&mut self, closure: &Closure, domain: Domain) -> Option<Launch> {
        let Formula { function, bindings } = self.formula(closure)?;
        Some(Launch { function, bindings, domain })
    }

    /// A kernel that stores the result of `closure` in `target`.
    pub(super) fn storing(&mut self, closure: &Closure, target: Binding, domain: &Shape) -> Option<KernelId> {
        let mut launch = self.launch(closure, Domain::Shape(domain.clone()))?;
        launch.bindings.push(target);
        let name = closure.code.function.name.clone();
        let span = self.span(&closure.code.site);
        Some(self.program.kernels.push(Kernel {
            name,
            reported: false,
            work: Work::Map(launch),
            hints: ScheduleHints::default(),
            span,
        }))
    }

    /// A wrapper that calls a reduction whose `reduce` parameter comes first, and itself has it last.
    pub(super) fn result_last(&mut self, reduction: FunctionId) -> Option<FunctionId> {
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
            is_wrapper: true,
            statements: vec![span],
            scopes: vec![span; 2],
        });
        Some(self.program.functions.push(outer))
    }
}
