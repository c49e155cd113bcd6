//! The patterns of launches that a device's runner watches for, to send each as one.
//!
//! They are the [neighbours](cgis_ir::Neighbours) of a fused program, and several *sweeps*: iterations of a loop, or
//! executions of CONTROL, that do the same on the device. Whether a loop runs that often is left to the run, so it
//! does not matter how it is spelt.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet};

use cgis_ir::{BufferId, KernelId, SlotId, Step, StepKind, StreamView, Tunable};

use super::{Sequence, neighbours};
use crate::schedule::{Obstacle, Schedule, Strategy, Target};
use crate::{Kernel, Plan};

/// The most launches and swaps of an iteration that is repeated.
const MAX_ITERATION_ACTIONS: usize = 16;
/// The most launches of several iterations that become one.
const MAX_SWEPT_LAUNCHES: usize = 16;

/// What a device is asked to do.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Action {
    Launch(KernelId),
    /// Exchanges two buffers.
    Swap(BufferId, BufferId),
}

/// Actions that can be carried out together: by one launch, and then the swaps.
#[derive(Clone, Debug)]
pub struct Merge {
    pub actions: Vec<Action>,
    /// What has to come next, since it overwrites what the launch does not store.
    pub sequel: Vec<Action>,
    /// The iterations that `actions` is made of.
    pub sweeps: u32,
    unstored: BTreeSet<SlotId>,
}

/// All patterns of one plan.
#[derive(Default)]
pub struct Merges {
    /// The longest come first.
    pub list: Vec<Merge>,
    /// What has kept a kernel from being merged with itself or with the next.
    pub obstacles: Vec<(KernelId, Obstacle)>,
}

impl Merges {
    /// Those that pay on `target`.
    pub fn of(plan: &Plan, target: Target) -> Self {
        let program = &plan.program;
        let mut merges = Self::default();
        for found in program.neighbours.iter().flatten() {
            let actions = found.kernels.iter().copied().map(Action::Launch).collect();
            merges.list.push(Merge { actions, sequel: Vec::new(), sweeps: 1, unstored: found.unstored.clone() });
        }
        if program.neighbours.is_some() {
            merges.obstacles = neighbours::obstacles(plan);
        }
        for step in program.all_steps() {
            if let StepKind::Loop { test, body, step, .. } = &step.kind {
                merges.add_sweeps(plan, &[test, body, step], target);
            }
        }
        // CONTROL may well run only once, so nothing is missed where it does not repeat.
        let noted = merges.obstacles.len();
        merges.add_sweeps(plan, &[&program.control], target);
        merges.obstacles.truncate(noted);
        merges.list.sort_by_key(|merge| std::cmp::Reverse(merge.actions.len()));
        merges
    }

    /// Adds the patterns for some blocks that repeat: for the best number of sweeps, and halves of that for the last
    /// ones.
    fn add_sweeps(&mut self, plan: &Plan, blocks: &[&[Step]], target: Target) {
        let mut iteration = Vec::new();
        if blocks.iter().try_for_each(|block| add_actions(plan, block, &mut iteration)).is_none() {
            return;
        }
        let Some(first) = launches(&iteration).next() else { return };
        let span = |kernel: KernelId| plan.program.kernels[kernel].span;
        if plan.program.neighbours.is_none() && launches(&iteration).any(|kernel| span(kernel) != span(first)) {
            return;
        }
        let iterations = (MAX_SWEPT_LAUNCHES / launches(&iteration).count()) as u32 + 1;
        let parts = renamed_parts(plan, &iteration.repeat(iterations as usize));
        let parts = parts.iter().map(AsRef::as_ref).collect();
        let repeated = Sequence { parts, unstored: BTreeSet::new(), sweeps: iterations };
        let mut sweeps = Schedule::sweeps(plan, &repeated, target).unwrap_or_else(|obstacles| {
            self.obstacles.extend(obstacles.into_iter().map(|obstacle| (first, obstacle)));
            1
        });
        while sweeps > 1 {
            let Sequence { unstored, .. } = repeated.first_iterations(plan, sweeps);
            let sequel = if unstored.is_empty() { Vec::new() } else { iteration.clone() };
            self.list.push(Merge { actions: iteration.repeat(sweeps as usize), sequel, sweeps, unstored });
            sweeps /= 2;
        }
    }
}

impl Merge {
    /// The kernels that it launches, in order.
    pub fn kernels(&self) -> impl Iterator<Item = KernelId> {
        launches(&self.actions)
    }

    /// The schedule of its launch, unless `target` is better off without.
    pub fn schedule(&self, plan: &Plan, target: Target) -> Option<Schedule> {
        let mut schedule = self.with_sequence(plan, |sequence| Schedule::of_sequence(plan, sequence, target))?;
        if let Strategy::Cooperative(merged) = &mut schedule.strategy {
            merged.settings = merged.settings.with(Tunable::Sweeps, self.sweeps);
        }
        Some(schedule)
    }

    fn with_sequence<T>(&self, plan: &Plan, ask: impl FnOnce(&Sequence) -> T) -> T {
        let parts = renamed_parts(plan, &self.actions);
        let parts = parts.iter().map(AsRef::as_ref).collect();
        ask(&Sequence { parts, unstored: self.unstored.clone(), sweeps: self.sweeps })
    }
}

fn launches(actions: &[Action]) -> impl Iterator<Item = KernelId> {
    actions.iter().filter_map(|action| if let Action::Launch(kernel) = *action { Some(kernel) } else { None })
}

/// Adds what some steps have the device do each time, unless that cannot be merged. What they do only under a condition
/// is left out: it breaks the pattern when it happens.
fn add_actions(plan: &Plan, steps: &[Step], actions: &mut Vec<Action>) -> Option<()> {
    for step in steps {
        match &step.kind {
            &StepKind::Launch(kernel) if plan.kernel(kernel).stays_on_host(plan) => {}
            &StepKind::Launch(kernel) if plan.kernel(kernel).can_be_merged() => actions.push(Action::Launch(kernel)),
            StepKind::Swap(a, b) => actions.extend(swapped_buffers(plan, a, b)?),
            StepKind::Enter(expansion) => add_actions(plan, &plan.program.expansions[*expansion].body, actions)?,
            StepKind::Launch(_) | StepKind::Loop { .. } => return None,
            StepKind::If { .. } | StepKind::Show | StepKind::Clear(_) => {}
            StepKind::BreakUnless(_) | StepKind::Break | StepKind::Continue | StepKind::Return => {}
            StepKind::Call(_) | StepKind::Choose(_) | StepKind::Require(_) | StepKind::Refuse(_) => {
                unreachable!("a program is expanded before it is planned")
            }
        }
        if actions.len() > MAX_ITERATION_ACTIONS {
            return None;
        }
    }
    Some(())
}

/// The exchanges of whole buffers that swap two streams, unless they share theirs with others.
fn swapped_buffers(plan: &Plan, a: &StreamView, b: &StreamView) -> Option<Vec<Action>> {
    let layout = &plan.layout;
    let pairs = layout.slots(a).iter().zip(layout.slots(b)).filter(|(first, _)| first.plane == 0);
    pairs.map(|(a, b)| (layout.is_alone(a) && layout.is_alone(b)).then_some(Action::Swap(a.buffer, b.buffer))).collect()
}

/// The kernels of some actions, each on the leaves that had its data before the first swap.
fn renamed_parts<'a>(plan: &'a Plan, actions: &[Action]) -> Vec<Cow<'a, Kernel>> {
    let layout = &plan.layout;
    let leaves = |buffer| layout.leaves().filter(move |&slot| layout[slot].buffer == buffer);
    let mut names = BTreeMap::new();
    let mut parts = Vec::new();
    for &action in actions {
        match action {
            Action::Launch(kernel) if names.is_empty() => parts.push(Cow::Borrowed(plan.kernel(kernel))),
            Action::Launch(kernel) => {
                let rename = |slot| names.get(&slot).copied().unwrap_or(slot);
                parts.push(Cow::Owned(plan.kernel(kernel).renamed(plan, rename)));
            }
            Action::Swap(a, b) => {
                for (a, b) in leaves(a).zip(leaves(b)) {
                    let [first, second] = [a, b].map(|slot| names.get(&slot).copied().unwrap_or(slot));
                    names.extend([(a, second), (b, first)]);
                }
            }
        }
    }
    parts
}
