//! Times other schedules on the user's device, and offers the winners as hints.
//!
//! A *trial* is a whole run of the program with other hints on one `forall`, so each schedule meets the data and the
//! neighbours that it will have later. The `forall`s are searched one after the other, the slowest first, and each
//! keeps its winner while the next is searched.

mod agreement;
mod bench;
mod report;
mod search;

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use cgis_hir::{Profile, Runnable};
use cgis_ir::{FileId, Program, ScheduleHints, Span};
use cgis_project::hints::Foralls;

use self::bench::Trials;
pub use self::report::{FileEdits, TunedForall, Tuning, Winner};
use self::search::Search;
use crate::options::RunOptions;
use crate::report::{KernelReport, Report};
use crate::runner::{Progress, Runner, in_library};

/// How long the search goes on, unless the user says otherwise.
pub const DEFAULT_BUDGET: Duration = Duration::from_secs(60);

/// A `forall` with less than this share of all kernels' time is left alone.
const LEAST_SHARE: f64 = 0.01;

/// A `forall` or a `scan` that ran.
struct Forall {
    file: FileId,
    start: u32,
    /// The spans of all its kernels.
    kernels: Vec<Span>,
    /// The entries that they have in the first run's report.
    entries: Vec<KernelReport>,
}

/// The `forall`s in the text of each file that is not the library's.
type Texts = BTreeMap<FileId, Foralls>;

impl Forall {
    fn ms(&self) -> f64 {
        self.entries.iter().map(|entry| entry.ms).sum()
    }

    /// The schedule hints that stand on it.
    fn hints(&self, program: &Program) -> ScheduleHints {
        let written = program.hints.schedules.get(&self.kernels[0]).into_iter().flatten();
        written.filter(|hint| !hint.is_inherited).map(|hint| (hint.tunable, hint.value)).collect()
    }
}

impl Runner {
    /// Runs a program as it is, and then tries other schedules for about `budget`. The report is that of the first run,
    /// and has a [`Report::tuning`] if that ended well.
    pub fn tune(
        &mut self,
        runnable: &Runnable,
        options: &RunOptions,
        budget: Duration,
        mut tell: impl FnMut(Progress),
    ) -> Report {
        tell(Progress::Opening);
        if let Some(cpu) = self.open_device(options).filter(|device| device.profile() == Profile::Cpu) {
            return Report { device: Some(cpu), tuning: Some(Tuning::default()), ..Report::of(runnable) };
        }
        let (mut trials, mut report) = Trials::start(self, runnable, options, &mut tell);
        if !report.succeeded() {
            return report;
        }
        let program = &runnable.program;
        let mut tuning = Tuning::default();
        let texts = texts(program);
        let mut waiting = foralls(program, &texts, &report.kernels);
        let start = Instant::now();
        while let Some(forall) = waiting.pop() {
            let rest: f64 = waiting.iter().map(Forall::ms).sum();
            let time = budget.saturating_sub(start.elapsed()).mul_f64(share_of_time(forall.ms(), rest, waiting.len()));
            let found = Search::new(trials.on(&forall, time)).run(forall.hints(program));
            if let Some(winner) = &found.winner {
                trials.keep(&forall, winner.hints);
                let edits = texts[&forall.file].edits(forall.start, winner.hints);
                tuning.add_edits(&program.sources.files[forall.file], edits);
            }
            tuning.foralls.push(TunedForall::new(program, &forall, found));
        }
        report.diagnostics.extend(trials.finish());
        Report { tuning: Some(tuning), ..report }
    }
}

/// How much of the time that is left goes to a `forall` of `ms`, when so many `others` of `rest` in all still wait. It
/// lies between an equal share and one by their times.
fn share_of_time(ms: f64, rest: f64, others: usize) -> f64 {
    if others == 0 { 1.0 } else { (ms / (ms + rest)).midpoint(1.0 / (others + 1) as f64) }
}

fn texts(program: &Program) -> Texts {
    let own = program.sources.files.iter().filter(|&(file, _)| !in_library(program, Span { file, start: 0, end: 0 }));
    own.map(|(id, file)| (id, Foralls::new(&file.text))).collect()
}

/// The `forall`s that are worth a search, the slowest last.
fn foralls(program: &Program, texts: &Texts, entries: &[KernelReport]) -> Vec<Forall> {
    let procedures = program.procedures.values().iter().map(|procedure| &procedure.kernels);
    let kernels = procedures.chain([&program.kernels]).flat_map(|kernels| kernels.values());
    let mut spans: BTreeMap<(FileId, u32), Vec<Span>> = BTreeMap::new();
    for span in kernels.filter(|kernel| kernel.reported).map(|kernel| kernel.span) {
        if let Some(start) = texts.get(&span.file).and_then(|foralls| foralls.start(span.start)) {
            spans.entry((span.file, start)).or_default().push(span);
        }
    }
    let total: f64 = entries.iter().map(|entry| entry.ms).sum();
    let mut foralls = Vec::new();
    for ((file, start), kernels) in spans {
        let own = entries.iter().filter(|entry| entry.schedule.is_some() && kernels.contains(&entry.span));
        foralls.push(Forall { file, start, entries: own.cloned().collect(), kernels });
    }
    foralls.retain(|forall| forall.ms() > total * LEAST_SHARE);
    foralls.sort_by(|a, b| a.ms().total_cmp(&b.ms()));
    foralls
}
