//! The schedules that a session has really run, in the words that users see.

use std::collections::BTreeMap;

use cgis_ir::{KernelId, ScheduleHints, Span};
use cgis_opt::Plan;
use cgis_opt::schedule::{Obstacle, Schedule};

/// How a GPU ran one kernel, by itself or merged with others.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct UsedSchedule {
    pub kernel: KernelId,
    /// In plain words.
    pub description: String,
    /// Its values for the tunables that it obeys.
    pub settings: ScheduleHints,
    /// For each transformation that nearly applied, why it did not, and what stopped it.
    pub obstacles: Vec<(String, Span)>,
}

/// What is known of the launches so far. Noting the same again is cheap, and changes nothing.
#[derive(Default)]
pub(super) struct UsedSchedules {
    alone: BTreeMap<KernelId, UsedSchedule>,
    /// These count before the others, since only the launches that are left over run alone.
    merged: BTreeMap<KernelId, UsedSchedule>,
    /// What kept each kernel from being merged.
    refusals: BTreeMap<KernelId, Vec<(String, Span)>>,
}

impl UsedSchedule {
    fn new(plan: &Plan, kernel: KernelId, schedule: &Schedule) -> Self {
        let obstacles = schedule.obstacles.iter().map(|obstacle| explain(plan, kernel, obstacle)).collect();
        Self { kernel, description: schedule.description(), settings: schedule.settings(), obstacles }
    }
}

impl UsedSchedules {
    /// Notes a launch of `kernel` by itself.
    pub(super) fn note(&mut self, plan: &Plan, kernel: KernelId, schedule: &Schedule) {
        self.alone.entry(kernel).or_insert_with(|| UsedSchedule::new(plan, kernel, schedule));
    }

    /// Notes a launch of a sort.
    pub(super) fn note_sort(&mut self, kernel: KernelId) {
        self.alone.entry(kernel).or_insert_with(|| UsedSchedule {
            kernel,
            description: "a radix sort, with tiles in workgroup memory".into(),
            settings: ScheduleHints::default(),
            obstacles: Vec::new(),
        });
    }

    /// Notes that `kernel` is a part of a launch that does the work of several.
    pub(super) fn note_merged(&mut self, plan: &Plan, kernel: KernelId, schedule: &Schedule) {
        self.merged.entry(kernel).or_insert_with(|| UsedSchedule::new(plan, kernel, schedule));
    }

    /// Notes what kept `kernel` from being a part of such a launch.
    pub(super) fn note_refusal(&mut self, plan: &Plan, kernel: KernelId, obstacles: &[Obstacle]) {
        self.refusals.entry(kernel).or_default().extend(obstacles.iter().map(|it| explain(plan, kernel, it)));
    }

    /// Forgets the launches of a kernel that gets another schedule.
    pub(super) fn forget_launch(&mut self, kernel: KernelId) {
        self.alone.remove(&kernel);
    }

    /// Forgets the launches so far, whose schedules a change of guards may change.
    pub(super) fn forget_launches(&mut self) {
        self.alone.clear();
        self.merged.clear();
    }

    /// One for each kernel that was launched, in the order of their ids.
    pub(super) fn all(&self) -> Vec<UsedSchedule> {
        let mut all = self.alone.clone();
        for (kernel, used) in &mut all {
            used.obstacles.extend(self.refusals.get(kernel).into_iter().flatten().cloned());
        }
        all.extend(self.merged.clone());
        for used in all.values_mut() {
            used.obstacles.sort_by(|a, b| (a.1.file, a.1.start, &a.0).cmp(&(b.1.file, b.1.start, &b.0)));
            used.obstacles.dedup();
        }
        all.into_values().collect()
    }
}

/// An obstacle in words, at its statement or else at the kernel's call.
fn explain(plan: &Plan, kernel: KernelId, obstacle: &Obstacle) -> (String, Span) {
    let Obstacle { transformation, reason, statement } = obstacle;
    let span = match *statement {
        Some((function, stmt)) => plan.program.sources.statement(function, stmt),
        None => plan.program.kernels[kernel].span,
    };
    (format!("without {transformation}, because {reason}"), span)
}
