//! What a report says of the schedules that a GPU ran, and of the hints that they did not obey.

use std::collections::BTreeMap;

use cgis_driver::diagnostic::{Diagnostic, Place};
use cgis_driver::lines::{SourceLine, SourceLines};
use cgis_exec::{TestedLoop, UsedSchedule};
use cgis_hir::Code;
use cgis_ir::{KernelId, Program, ScheduleHints, Span, Tunable, WrittenHint};
use cgis_opt::Plan;
use cgis_protocol as protocol;
use serde::{Deserialize, Serialize};

/// How a GPU ran one call.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ScheduleReport {
    /// In plain words.
    pub description: String,
    /// Its numbers, as hints would set them.
    pub settings: ScheduleHints,
    /// What is done about the loop of CONTROL around it, if that tests a result.
    pub control_loop: Option<String>,
    pub obstacles: Vec<ObstacleReport>,
}

/// Why a transformation that nearly applied did not.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ObstacleReport {
    pub reason: String,
    /// The line that stopped it.
    pub at: SourceLine,
}

impl ScheduleReport {
    /// One for each kernel that has `used` a schedule.
    pub(crate) fn all(plan: &Plan, used: &[UsedSchedule], lines: &SourceLines) -> BTreeMap<KernelId, Self> {
        let loops = if used.is_empty() { Vec::new() } else { TestedLoop::all(plan) };
        let around = |kernel| loops.iter().rfind(|tested| tested.kernels.contains(&kernel));
        used.iter().map(|used| (used.kernel, Self::new(used, around(used.kernel), lines))).collect()
    }

    /// That of a kernel which may stand in a `tested` loop of CONTROL.
    fn new(used: &UsedSchedule, tested: Option<&TestedLoop>, lines: &SourceLines) -> Self {
        let obstacle = |reason: &str, span| ObstacleReport { reason: reason.into(), at: lines.of(span) };
        let mut obstacles: Vec<_> = used.obstacles.iter().map(|(reason, span)| obstacle(reason, *span)).collect();
        let mut control_loop = None;
        match tested.map(|tested| tested.obstacle) {
            Some(Some((span, reason))) => obstacles.push(obstacle(reason, span)),
            Some(None) => control_loop = Some(TestedLoop::SENTENCE.into()),
            None => {}
        }
        Self { description: used.description.clone(), settings: used.settings, control_loop, obstacles }
    }

    /// All that there is to say of it, a line for each thing.
    pub fn lines(&self) -> Vec<String> {
        let obstacles = self.obstacles.iter().map(|it| format!("{} (line {})", it.reason, it.at));
        [self.description.clone()].into_iter().chain(self.control_loop.clone()).chain(obstacles).collect()
    }

    /// A kernel's `schedule`, as users see it.
    pub(crate) fn to_protocol(&self) -> protocol::Schedule {
        let obstacle = |it: &ObstacleReport| protocol::Obstacle { reason: it.reason.clone(), at: it.at.to_protocol() };
        protocol::Schedule {
            description: self.description.clone(),
            settings: self.settings.iter().map(|(parameter, value)| (parameter.name().into(), value.into())).collect(),
            control_loop: self.control_loop.clone(),
            obstacles: self.obstacles.iter().map(obstacle).collect(),
        }
    }
}

/// The value that `tunable` has in a schedule with these `settings`.
pub(crate) fn setting(settings: ScheduleHints, tunable: Tunable) -> Option<u32> {
    settings.get(tunable).or(tunable.off())
}

/// A warning for each hint that applies to some kernel that ran, and that none of those obeyed.
pub(crate) fn ineffective_hints(program: &Program, used: &[UsedSchedule]) -> Vec<Diagnostic> {
    let mut by_place: BTreeMap<_, (WrittenHint, Vec<&UsedSchedule>)> = BTreeMap::new();
    for schedule in used {
        let kernel = &program.kernels[schedule.kernel];
        for hint in kernel.hints.iter().filter_map(|(tunable, _)| origin(program, kernel.span, tunable)) {
            by_place.entry((hint.span.file, hint.span.start)).or_insert((hint, Vec::new())).1.push(schedule);
        }
    }
    let is_ignored = |(hint, schedules): &&(WrittenHint, Vec<&UsedSchedule>)| {
        schedules.iter().all(|schedule| setting(schedule.settings, hint.tunable) != Some(hint.value))
    };
    by_place.values().filter(is_ignored).map(|(hint, schedules)| warning(program, hint, schedules[0])).collect()
}

/// The hint that sets `tunable` for the kernel at `span`. A fused kernel may have it from one of the calls that follow.
fn origin(program: &Program, span: Span, tunable: Tunable) -> Option<WrittenHint> {
    let calls = program.hints.schedules.iter().filter(|(call, _)| call.file == span.file && call.start >= span.start);
    let hints =
        calls.filter_map(|(call, hints)| Some((call.start, *hints.iter().find(|hint| hint.tunable == tunable)?)));
    hints.min_by_key(|&(start, _)| start).map(|(_, hint)| hint)
}

fn warning(program: &Program, hint: &WrittenHint, used: &UsedSchedule) -> Diagnostic {
    let asked = hint.tunable.spell(hint.value);
    let name = &program.kernels[used.kernel].name;
    let message = match setting(used.settings, hint.tunable) {
        Some(value) => format!("`{asked}` was not obeyed; `{name}` ran with `{}`", hint.tunable.spell(value)),
        None => format!("`{asked}` was not obeyed; the schedule of `{name}` has no such number"),
    };
    let mut warning = Diagnostic::warning(Code::HintIneffective, Place::in_program(program, hint.span), message)
        .labelled(format!("it ran as: {}", used.description))
        .help("the kernel or the device does not allow it; remove it, or let `cgis tune` choose");
    for (reason, span) in &used.obstacles {
        warning = warning.also(Place::in_program(program, *span), reason);
    }
    warning
}
