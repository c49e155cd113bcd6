//! The places at which a program can stop.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use cgis_hir::{Database, Encoding, File, LineCol, Module, Scope, TextRange, item_at};
use cgis_ir::{FunctionId, KernelId, Launch, Program, Span, Step, StmtId, StmtKind, Work, walk};
use cgis_syntax::SyntaxKind;

use super::Source;

/// A place to stop at.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Point {
    Launch(KernelId),
    /// Any other step, by its address in the program.
    Step(usize),
    /// A statement of a procedure, or else its end.
    In(FunctionId, Option<StmtId>),
}

impl Point {
    /// The point before `step`.
    pub(super) fn of(step: &Step) -> Self {
        if let Step::Launch(kernel) = step {
            Self::Launch(*kernel)
        } else {
            Self::Step(std::ptr::from_ref(step).addr())
        }
    }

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
        map.add_steps(db, &program.control, true, &mut plain_steps(db, root).into_iter());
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
            let name = program.sources.functions[id.index()].span;
            if let Some(item) = item_at(db, db.file(&program.sources.files[name.file].path), name.end.into()) {
                let end = u32::from(item.range(db).end());
                map.add(db, Point::In(id, None), Span { start: end - 1, end, ..name }, false);
            }
        }
        map
    }

    fn add(&mut self, db: &Database, point: Point, span: Span, breaks: bool) {
        let file = db.file(&self.program.sources.files[span.file].path);
        let at = file.line_index(db).line_col(span.start.into(), Encoding::Utf16);
        self.spots.insert(point, Spot { span, file, at, breaks });
    }

    /// Adds `steps`. Those that hold no span take the next of `plain`.
    fn add_steps(&mut self, db: &Database, steps: &[Step], breaks: bool, plain: &mut impl Iterator<Item = TextRange>) {
        let program = self.program.clone();
        for step in steps {
            match step {
                Step::Launch(kernel) => {
                    self.add(db, Point::of(step), program.kernels[*kernel].span, breaks);
                    self.reach.insert(*kernel, reach(&program, &program.kernels[*kernel].work));
                }
                Step::If { condition, accept, reject } => {
                    // A loop's test is an `if` whose `break` is not in the text.
                    let text = program.sources.text(program.scalars[*condition].span);
                    if text.split(|c: char| !c.is_alphanumeric() && c != '_').next() == Some("if") {
                        [accept, reject].into_iter().for_each(|side| self.add_steps(db, side, true, plain));
                    }
                }
                Step::Loop { body, step: advance, span, .. } if body.is_empty() && advance.is_empty() => {
                    self.add(db, Point::of(step), *span, true);
                }
                Step::Loop { body, step, .. } => {
                    self.add_steps(db, body, true, plain);
                    self.add_steps(db, step, matches!(step.last(), Some(Step::If { .. })), plain);
                }
                Step::Show | Step::Swap(..) | Step::Break | Step::Continue | Step::Return => {
                    if let Some((range, file)) = plain.next().zip(program.sources.files.ids().next()) {
                        let span = Span { file, start: range.start().into(), end: range.end().into() };
                        self.add(db, Point::of(step), span, true);
                    }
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

/// Where each `show`, `swap` and jump of CONTROL stands, in text order.
fn plain_steps(db: &Database, root: File) -> Vec<TextRange> {
    use SyntaxKind::{Break, CallStmt, Continue, Forall, Procedure, Return, Show};
    let items = root.parse(db).syntax().children().filter(|item| item.kind() != Procedure);
    let steps = items.flat_map(|item| item.descendants());
    let steps = steps.filter(|node| matches!(node.kind(), Show | CallStmt | Break | Continue | Return));
    steps.filter(|node| node.ancestors().all(|outer| outer.kind() != Forall)).map(|node| node.text_range()).collect()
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
