//! The places at which a program can stop.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use cgis_hir::{Database, Encoding, File, LineCol, Module, Scope};
use cgis_ir::{FunctionId, KernelId, Launch, Program, Span, Step, StepId, StepKind, StmtId, StmtKind, Work, walk};

use super::Source;

/// A place to stop at.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Point {
    Step(StepId),
    /// A statement of a procedure, or else its end.
    In(FunctionId, Option<StmtId>),
}

impl Point {
    /// The procedure that it is in.
    pub(super) fn function(self) -> Option<FunctionId> {
        if let Self::In(function, _) = self { Some(function) } else { None }
    }
}

/// Where a [`Point`] stands.
#[derive(Clone, Copy)]
pub(super) struct Spot {
    pub(super) span: Span,
    pub(super) file: File,
    pub(super) at: LineCol,
    /// Whether a breakpoint on its line applies. The step of a `for` leaves that to the test that follows it.
    pub(super) breaks: bool,
}

/// A program with its points. Glue has none.
pub(super) struct Map {
    pub(super) root: File,
    pub(super) program: Arc<Program>,
    pub(super) spots: HashMap<Point, Spot>,
    /// The functions that each kernel of CONTROL may run.
    pub(super) reach: HashMap<KernelId, HashSet<FunctionId>>,
}

impl Map {
    pub(super) fn new(db: &Database, root: File, program: Arc<Program>) -> Self {
        let mut map = Self { root, program: program.clone(), spots: HashMap::new(), reach: HashMap::new() };
        map.add_steps(db, &program.control, true);
        let reached: HashSet<FunctionId> = map.reach.values().flatten().copied().collect();
        for id in reached.into_iter().filter(|id| !program.sources.functions[id.index()].glue) {
            let mut steps = Vec::new();
            walk(&program.functions[id].body, &mut |stmt| {
                if let StmtKind::Loop(repeated) = &stmt.kind {
                    steps.extend(repeated.step.iter().map(|step| step.id));
                }
                map.add(
                    db,
                    Point::In(id, Some(stmt.id)),
                    program.sources.statement(id, stmt.id),
                    !steps.contains(&stmt.id),
                );
            });
            let source = &program.sources.functions[id.index()];
            let closing_brace = Span { start: source.end - 1, end: source.end, ..source.span };
            map.add(db, Point::In(id, None), closing_brace, false);
        }
        map
    }

    fn add(&mut self, db: &Database, point: Point, span: Span, breaks: bool) {
        let file = db.file(&self.program.sources.files[span.file].path);
        let at = file.line_index(db).line_col(span.start.into(), Encoding::Utf16);
        self.spots.insert(point, Spot { span, file, at, breaks });
    }

    /// Adds `steps`. An `if` or a loop stops at the launch that computes its condition.
    fn add_steps(&mut self, db: &Database, steps: &[Step], breaks: bool) {
        for Step { id, span, kind } in steps {
            match kind {
                StepKind::Launch(kernel) => {
                    self.add(db, Point::Step(*id), *span, breaks);
                    self.reach.insert(*kernel, reach(&self.program, &self.program.kernels[*kernel].work));
                }
                StepKind::If { accept, reject, .. } => {
                    self.add_steps(db, accept, true);
                    self.add_steps(db, reject, true);
                }
                StepKind::Loop { test, body, step, .. } => {
                    if test.is_empty() && body.is_empty() && step.is_empty() {
                        self.add(db, Point::Step(*id), *span, true);
                    }
                    self.add_steps(db, test, true);
                    self.add_steps(db, body, true);
                    let tests_last = step.iter().any(|step| matches!(step.kind, StepKind::BreakUnless(_)));
                    self.add_steps(db, step, tests_last);
                }
                StepKind::BreakUnless(_) => {}
                StepKind::Show | StepKind::Swap(..) | StepKind::Break | StepKind::Continue | StepKind::Return => {
                    self.add(db, Point::Step(*id), *span, true);
                }
            }
        }
    }

    /// The launch that a kernel makes for each position, unless it is a product.
    pub(super) fn launch(&self, kernel: KernelId) -> Option<&Launch> {
        self.program.kernels[kernel].work.launch()
    }

    /// The number of dimensions of a kernel's positions.
    pub(super) fn axes(&self, kernel: KernelId) -> u8 {
        self.launch(kernel).map_or(0, |launch| launch.domain.len() as u8)
    }

    /// What is visible at `point`, in a launch of so many dimensions.
    pub(super) fn scope(&self, db: &Database, point: Point, axes: u8) -> Scope {
        Scope::at(db, self.root, &self.program, point.function(), self.spots[&point].span, axes)
    }
}

impl Spot {
    /// Its file, as the user knows it.
    pub(super) fn source(&self, db: &Database) -> Source {
        Module::of(db, self.file).map_or_else(|| Source::File(self.file.path(db).into()), Source::Library)
    }
}

fn reach(program: &Program, work: &Work) -> HashSet<FunctionId> {
    let mut pending = match work {
        Work::Map(launch) => vec![launch.function],
        Work::Fold { elements, combine, .. } => vec![elements.function, *combine],
        Work::Product { .. } => Vec::new(),
    };
    let mut found = HashSet::new();
    while let Some(function) = pending.pop() {
        if found.insert(function) {
            pending.extend(program.functions[function].callees.values());
        }
    }
    found
}
