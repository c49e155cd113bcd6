//! The places at which a program can stop.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::sync::Arc;

use cgis_hir::{Database, Encoding, File, LineCol, Location, Module, Scope};
use cgis_ir::{
    ExpansionId, FunctionId, KernelId, Launch, Program, Span, Step, StepId, StepKind, StmtId, StmtKind, Work, walk,
};

use super::Source;

/// A place to stop at.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Point {
    /// A step of CONTROL, or of one expansion of a procedure of steps.
    Step(Option<ExpansionId>, StepId),
    /// A statement of a procedure, or else its end.
    In(FunctionId, Option<StmtId>),
}

impl Point {
    /// The expansion that it is a step of.
    pub(super) fn expansion(self) -> Option<ExpansionId> {
        if let Self::Step(expansion, _) = self { expansion } else { None }
    }

    /// The procedure that it is in.
    pub(super) fn function(self) -> Option<FunctionId> {
        if let Self::In(function, _) = self { Some(function) } else { None }
    }
}

/// Where a [`Point`] stands.
#[derive(Clone, Copy)]
pub(super) struct SourcePlace {
    pub(super) span: Span,
    pub(super) file: File,
    pub(super) at: LineCol,
    pub(super) stops: Stops,
}

/// What can stop a run at a point.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Stops {
    AlsoBreakpoints,
    /// A breakpoint on its line does not apply. The step of a `for` leaves that to the test that follows it.
    OnlyStepping,
}

/// What decides, beside a [`Point`], what the names there stand for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Context {
    /// That of the step, or of the step that launches.
    pub(super) expansion: Option<ExpansionId>,
    /// The number of dimensions of the running launch, or zero.
    pub(super) axes: u8,
}

/// A kernel that a step launches.
pub(super) struct Launched {
    pub(super) context: Context,
    /// The functions that it may run.
    pub(super) reach: HashSet<FunctionId>,
}

/// A program with its points. A wrapper has none.
pub(super) struct SourceMap {
    pub(super) root: File,
    pub(super) program: Arc<Program>,
    pub(super) places: HashMap<Point, SourcePlace>,
    /// Those that CONTROL can launch.
    pub(super) kernels: HashMap<KernelId, Launched>,
    /// The functions that have an `assert`.
    asserting: HashSet<FunctionId>,
}

impl SourceMap {
    pub(super) fn new(db: &Database, root: File, program: Arc<Program>) -> Self {
        let mut asserting = HashSet::new();
        for (id, function) in program.functions.iter() {
            walk(&function.body, &mut |stmt| {
                if let StmtKind::Assert { .. } = stmt.kind {
                    asserting.insert(id);
                }
            });
        }
        let mut map =
            Self { root, program: program.clone(), places: HashMap::new(), kernels: HashMap::new(), asserting };
        map.add_steps(db, None, &program.control, Stops::AlsoBreakpoints);
        for (id, expansion) in program.expansions.iter() {
            map.add_steps(db, Some(id), &expansion.body, Stops::AlsoBreakpoints);
        }
        let reached: HashSet<FunctionId> = map.kernels.values().flat_map(|it| &it.reach).copied().collect();
        for id in reached.into_iter().filter(|id| !program.sources.functions[id.index()].is_wrapper) {
            let mut steps = Vec::new();
            walk(&program.functions[id].body, &mut |stmt| {
                if let StmtKind::Loop(repeated) = &stmt.kind {
                    steps.extend(repeated.step.iter().map(|step| step.id));
                }
                let stops = if steps.contains(&stmt.id) { Stops::OnlyStepping } else { Stops::AlsoBreakpoints };
                map.add(db, Point::In(id, Some(stmt.id)), program.sources.statement(id, stmt.id), stops);
            });
            let source = &program.sources.functions[id.index()];
            let closing_brace = Span { start: source.end - 1, end: source.end, ..source.span };
            map.add(db, Point::In(id, None), closing_brace, Stops::OnlyStepping);
        }
        map
    }

    fn add(&mut self, db: &Database, point: Point, span: Span, stops: Stops) {
        let file = db.file(&self.program.sources.files[span.file].path);
        let at = file.line_index(db).line_col(span.start.into(), Encoding::Utf16);
        self.places.insert(point, SourcePlace { span, file, at, stops });
    }

    /// Adds `steps`, which are those of CONTROL unless they have an `owner`.
    /// An `if` or a loop stops at the launch that computes its condition.
    fn add_steps(&mut self, db: &Database, owner: Option<ExpansionId>, steps: &[Step], stops: Stops) {
        for Step { id, span, kind } in steps {
            match kind {
                StepKind::Launch(kernel) => {
                    self.add(db, Point::Step(owner, *id), *span, stops);
                    let work = &self.program.kernels[*kernel].work;
                    let axes = work.launch().map_or(0, |launch| launch.domain.dimensions() as u8);
                    let context = Context { expansion: owner, axes };
                    self.kernels.insert(*kernel, Launched { context, reach: reach(&self.program, work) });
                }
                StepKind::If { accept, reject, .. } => {
                    self.add_steps(db, owner, accept, Stops::AlsoBreakpoints);
                    self.add_steps(db, owner, reject, Stops::AlsoBreakpoints);
                }
                StepKind::Loop { test, body, step, .. } => {
                    if test.is_empty() && body.is_empty() && step.is_empty() {
                        self.add(db, Point::Step(owner, *id), *span, Stops::AlsoBreakpoints);
                    }
                    self.add_steps(db, owner, test, Stops::AlsoBreakpoints);
                    self.add_steps(db, owner, body, Stops::AlsoBreakpoints);
                    let tests_last = step.iter().any(|step| matches!(step.kind, StepKind::BreakUnless(_)));
                    let stops = if tests_last { Stops::AlsoBreakpoints } else { Stops::OnlyStepping };
                    self.add_steps(db, owner, step, stops);
                }
                StepKind::BreakUnless(_) => {}
                StepKind::Choose(_) | StepKind::Require(_) | StepKind::Refuse(_) => {
                    unreachable!("no expansion has what is decided before the run")
                }
                StepKind::Show
                | StepKind::Swap(..)
                | StepKind::Break
                | StepKind::Continue
                | StepKind::Return
                | StepKind::Clear(_)
                | StepKind::Call(_)
                | StepKind::Enter(_) => {
                    self.add(db, Point::Step(owner, *id), *span, Stops::AlsoBreakpoints);
                }
            }
        }
    }

    /// The launch that a kernel makes for each position, unless it is a product or a sort.
    pub(super) fn launch(&self, kernel: KernelId) -> Option<&Launch> {
        self.program.kernels[kernel].work.launch()
    }

    /// Whether a kernel can reach an `assert`.
    pub(super) fn may_fail(&self, kernel: KernelId) -> bool {
        self.kernels[&kernel].reach.iter().any(|function| self.asserting.contains(function))
    }

    /// The contexts in which a run can come to `point`.
    pub(super) fn contexts(&self, point: Point) -> BTreeSet<Context> {
        match point {
            Point::Step(expansion, _) => [Context { expansion, axes: 0 }].into(),
            Point::In(function, _) => {
                self.kernels.values().filter(|it| it.reach.contains(&function)).map(|it| it.context).collect()
            }
        }
    }

    /// What is visible at `point`.
    pub(super) fn scope(&self, db: &Database, point: Point, Context { expansion, axes }: Context) -> Scope {
        let location = Location { span: self.places[&point].span, function: point.function(), expansion, axes };
        Scope::at(db, self.root, &self.program, location)
    }
}

impl SourcePlace {
    /// Its file, as the user knows it.
    pub(super) fn source(&self, db: &Database) -> Source {
        Module::of(db, self.file).map_or_else(|| Source::File(self.file.path(db).into()), Source::Library)
    }
}

fn reach(program: &Program, work: &Work) -> HashSet<FunctionId> {
    let mut pending = match work {
        Work::Map(launch) => vec![launch.function],
        Work::Fold { elements, combine, .. } => vec![elements.function, *combine],
        Work::Product { .. } | Work::Sort { .. } => Vec::new(),
    };
    let mut found = HashSet::new();
    while let Some(function) = pending.pop() {
        if found.insert(function) {
            pending.extend(program.functions[function].callees.values());
        }
    }
    found
}
