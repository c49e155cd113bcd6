//! What a counted run says of each line.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;

use cgis_driver::wording::counted;
use cgis_exec::{ControlLoop, Count, Findings};
use cgis_hir::{Encoding, LineIndex};
use cgis_ir::{Branching, ExprKind, FileId, Function, FunctionId, KernelId, Program, Span, StmtId, StmtKind, walk};
use cgis_protocol as protocol;
use serde::{Deserialize, Serialize};

use crate::report::rounded;
use crate::runner::in_library;

/// What must be said wherever counts are shown.
pub const COUNTS_NOTE: &str = "These are counts from a run on the CPU, not GPU times.";

/// The share of divergent groups from which a short branch is better converted.
const DIVERGENT_SHARE: f64 = 0.25;

/// The counts of one source file.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct FileCounts {
    pub path: PathBuf,
    pub text: Arc<str>,
    /// In order; those on which a statement of a launched kernel starts.
    pub lines: Vec<LineCounts>,
}

/// The counts of one line.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct LineCounts {
    /// From 1.
    pub line: u32,
    /// The offset of its first statement.
    pub start: u32,
    /// Those of its busiest statement.
    pub runs: u64,
    /// The elements of all launches of the kernels that have that statement.
    pub elements: u64,
    pub branches: Vec<BranchCounts>,
    pub loops: Vec<LoopCounts>,
}

/// The counts of one `if`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct BranchCounts {
    pub head: Span,
    /// The groups of neighbouring elements that came to it, and those of them that took both sides.
    pub groups: u64,
    pub divergent: u64,
    /// Whether it has no hint, and costs little to compute for all elements.
    is_short: bool,
}

/// The counts of one loop.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct LoopCounts {
    /// How often it was started.
    pub runs: u64,
    /// Those of all runs, and those of the longest.
    pub iterations: u64,
    pub most: u32,
}

/// A statement's counts over all its kernels and instances.
#[derive(Default)]
struct Total {
    /// By kernel and function, the runs of the busiest statement that was made from it.
    runs: BTreeMap<(KernelId, Option<FunctionId>), u64>,
    elements: BTreeMap<KernelId, u64>,
    branch: Option<BranchCounts>,
    repeated: Option<LoopCounts>,
}

impl Total {
    fn add(&mut self, program: &Program, count: &Count, head: Span) {
        let (function, stmt) = count.statement;
        // A step is one statement to its author, however many wrappers it has.
        let procedure = if program.sources.functions[function.index()].is_wrapper { None } else { Some(function) };
        let runs = self.runs.entry((count.kernel, procedure)).or_default();
        *runs = count.runs.max(*runs);
        self.elements.insert(count.kernel, count.elements);
        if let Some((groups, divergent)) = count.groups {
            let is_short = is_short(&program.functions[function], stmt);
            let branch = self.branch.get_or_insert(BranchCounts { head, groups: 0, divergent: 0, is_short });
            branch.groups += groups;
            branch.divergent += divergent;
        }
        if let Some((iterations, most)) = count.iterations {
            self.add_loop(count.runs, iterations, most);
        }
    }

    fn add_loop(&mut self, runs: u64, iterations: u64, most: u32) {
        let all = self.repeated.get_or_insert(LoopCounts { runs: 0, iterations: 0, most: 0 });
        all.runs += runs;
        all.iterations += iterations;
        all.most = all.most.max(most);
    }
}

/// The counts of the user's files, the program's own first.
pub(crate) fn gather(program: &Program, Findings { counts, loops, .. }: &Findings) -> Vec<FileCounts> {
    let mut files: BTreeMap<FileId, BTreeMap<(u32, u32), Total>> = BTreeMap::new();
    for count in counts {
        let span = program.sources.statement(count.statement.0, count.statement.1);
        if !in_library(program, span) {
            files.entry(span.file).or_default().entry((span.start, span.end)).or_default().add(program, count, span);
        }
    }
    for &ControlLoop { head, runs, iterations: (iterations, most), .. } in
        loops.iter().filter(|it| !in_library(program, it.head))
    {
        let total = files.entry(head.file).or_default().entry((head.start, head.end)).or_default();
        total.add_loop(runs, iterations, most);
    }
    let files = files.into_iter().map(|(file, totals)| {
        let source = &program.sources.files[file];
        let index = LineIndex::new(&source.text);
        let mut lines = BTreeMap::new();
        for ((start, _), total) in totals {
            let line = index.line_col(start.into(), Encoding::Utf8).line + 1;
            let counts = lines.entry(line).or_insert(LineCounts { line, start, ..LineCounts::default() });
            let figures = match &total.repeated {
                // A loop of CONTROL lies in no kernel.
                Some(repeated) if total.runs.is_empty() => (repeated.runs, repeated.runs),
                _ => (total.runs.values().sum(), total.elements.values().sum()),
            };
            (counts.runs, counts.elements) = figures.max((counts.runs, counts.elements));
            counts.branches.extend(total.branch.filter(|branch| branch.groups > 0));
            counts.loops.extend(total.repeated.filter(|repeated| repeated.runs > 0));
        }
        FileCounts { path: source.path.clone(), text: source.text.clone(), lines: lines.into_values().collect() }
    });
    files.collect()
}

/// A number with about three digits, and no needless zeros.
fn figure(value: f64) -> String {
    let decimals = if value >= 100.0 { 0 } else { 1 + usize::from(value < 10.0) };
    match format!("{value:.decimals$}").parse() {
        Ok(0.0) if value > 0.0 => "<0.01".into(),
        shortened => shortened.unwrap_or(value).to_string(),
    }
}

impl FileCounts {
    /// Its entries of a report's `lines`.
    pub(crate) fn to_protocol(&self) -> impl Iterator<Item = protocol::LineCounts> {
        let branch = |it: &BranchCounts| protocol::BranchCounts { groups: it.groups, divergent: rounded(it.share()) };
        let repeated = |it: &LoopCounts| protocol::LoopCounts { mean_rounds: rounded(it.mean()), max_rounds: it.most };
        self.lines.iter().map(move |line| protocol::LineCounts {
            file: self.path.to_string_lossy().into_owned(),
            line: line.line,
            runs: line.runs,
            per_element: rounded(line.per_element()),
            branches: line.branches.iter().map(branch).collect(),
            loops: line.loops.iter().map(repeated).collect(),
        })
    }
}

impl LineCounts {
    fn per_element(&self) -> f64 {
        self.runs as f64 / self.elements.max(1) as f64
    }

    /// How often it ran for each element, as a short text.
    pub fn rate(&self) -> String {
        format!("{}×", figure(self.per_element()))
    }

    /// A few words on each of its loops and branches.
    pub fn remarks(&self) -> Vec<String> {
        let loops = self.loops.iter().map(|it| match figure(it.mean()) {
            _ if it.iterations == it.runs * u64::from(it.most) => counted(it.most as usize, "iteration"),
            mean => format!("{mean} iterations, at most {}", it.most),
        });
        loops.chain(self.branches.iter().map(|it| format!("{}% diverge", figure(it.share() * 100.0)))).collect()
    }

    /// What all its figures mean, in sentences.
    pub fn explanation(&self) -> String {
        let runs = counted(self.runs as usize, "time");
        let elements = counted(self.elements as usize, "element");
        let mut lines = vec![format!("This line ran {runs}, for {elements}.")];
        lines.extend(
            self.loops.iter().map(|it| {
                format!("The loop took {} iterations on average, and at most {}.", figure(it.mean()), it.most)
            }),
        );
        lines.extend(self.branches.iter().map(|BranchCounts { groups, divergent, .. }| {
            let size = cgis_exec::GROUP;
            format!("{divergent} of {groups} groups of {size} elements took both sides; a GPU runs both for those.")
        }));
        lines.push(COUNTS_NOTE.into());
        lines.join("\n")
    }
}

impl BranchCounts {
    fn share(&self) -> f64 {
        self.divergent as f64 / self.groups as f64
    }

    /// Whether the figures speak for `force_conversion`.
    pub fn wants_conversion(&self) -> bool {
        self.is_short && self.share() >= DIVERGENT_SHARE
    }
}

impl LoopCounts {
    fn mean(&self) -> f64 {
        self.iterations as f64 / self.runs as f64
    }
}

/// The most operations on both sides of a short branch.
const MAX_OPERATIONS: usize = 8;

/// Whether `stmt` is an `if` without hints, whose sides only assign a little arithmetic.
fn is_short(function: &Function, stmt: StmtId) -> bool {
    let mut is_short = false;
    walk(&function.body, &mut |found| {
        if let (true, StmtKind::If { accept, reject, .. }) = (found.id == stmt, &found.kind) {
            let operations = accept.body.iter().chain(&reject.body).map(|inner| operations(function, &inner.kind));
            is_short = [accept.branching, reject.branching] == [Branching::Free; 2]
                && operations.sum::<Option<usize>>().is_some_and(|sum| sum <= MAX_OPERATIONS);
        }
    });
    is_short
}

/// Those of an assignment that neither calls nor reads a stream.
fn operations(function: &Function, stmt: &StmtKind) -> Option<usize> {
    let StmtKind::Assign { value, .. } = stmt else { return None };
    let mut sum = Some(0);
    function.walk_expr(*value, &mut |id| match function.exprs[id].kind {
        ExprKind::Call(_) | ExprKind::Lookup(..) | ExprKind::Gather { .. } => sum = None,
        ExprKind::Unary(..) | ExprKind::Binary(..) | ExprKind::Select { .. } => sum = sum.map(|sum| sum + 1),
        _ => {}
    });
    sum
}
