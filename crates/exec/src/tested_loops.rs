//! The loops of CONTROL that branch on what their own kernels compute.
//!
//! Waiting for a GPU costs as much as a dozen short launches. So the host does not wait for such a test, but
//! [guesses](crate::session) its outcome. This finds the tests, and the kernels that must be able to do nothing after a
//! wrong guess.

use std::collections::{BTreeMap, BTreeSet};

use cgis_ir::{ExpansionId, KernelId, Span, Step, StepKind};
use cgis_opt::positions::Bound;
use cgis_opt::{Kernel, Plan, ScalarSlotId};

/// The host keeps a copy of the scalars for each guess, which does not pay if they are larger.
const MAX_SCALAR_BYTES: usize = 64 << 10;

/// A loop of CONTROL with a test that depends on the device.
#[derive(Clone, Debug)]
pub struct TestedLoop {
    pub head: Span,
    /// The kernels that it may launch, at any depth.
    pub kernels: BTreeSet<KernelId>,
    /// The first step at which the host waits all the same, with the reason.
    pub obstacle: Option<(Span, &'static str)>,
    /// By the kernel that computes the condition. Those of inner loops are not among them.
    pub(crate) tests: BTreeMap<KernelId, Test>,
}

/// A branch whose condition depends on the device.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Test {
    pub(crate) condition: ScalarSlotId,
    /// The outcome that stays in the loop. If both do, it is the one that skips the `if`.
    pub(crate) likely: bool,
    /// The kernel that is likely to be the next on the device.
    pub(crate) follower: Option<KernelId>,
}

/// The launches of one iteration, in the order of the text.
#[derive(Default)]
struct Iteration {
    launches: Vec<KernelId>,
    /// The branches outside inner loops, each with the index of its condition's launch.
    branches: Vec<(usize, Test)>,
    entered: BTreeSet<(ExpansionId, Nesting)>,
}

/// Whether a step stands directly in the loop that is looked at, or in a loop inside that.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Nesting {
    Direct,
    Inner,
}

impl TestedLoop {
    /// What a GPU does with such a loop.
    pub const SENTENCE: &str = "The loop's test stays on the device, and the host looks only now and then.";

    /// All such loops of a plan. One comes before those that stand inside it.
    pub fn all(plan: &Plan) -> Vec<Self> {
        if plan.scalars.bytes > MAX_SCALAR_BYTES {
            return Vec::new();
        }
        plan.program.all_steps().into_iter().filter_map(|step| Self::of(plan, step)).collect()
    }

    fn of(plan: &Plan, step: &Step) -> Option<Self> {
        let StepKind::Loop { test, body, step: last, .. } = &step.kind else { return None };
        let mut iteration = Iteration::default();
        for block in [test, body, last] {
            iteration.add_block(plan, block, Nesting::Direct);
        }
        let produced = produced_scalars(plan, &iteration.launches);
        let mut tests = BTreeMap::new();
        for &(index, test) in &iteration.branches {
            let kernel = plan.kernel(iteration.launches[index]);
            if needs_device(kernel, &produced) && !kernel.effects.logs {
                let mut later = iteration.launches[index + 1..].iter().chain(&iteration.launches[..index]);
                let follower = later.find(|&&next| !plan.kernel(next).stays_on_host(plan)).copied();
                tests.insert(iteration.launches[index], Test { follower, ..test });
            }
        }
        if tests.is_empty() {
            return None;
        }
        let obstacle = iteration.launches.iter().find_map(|&kernel| {
            Some((plan.program.kernels[kernel].span, reason_to_wait(plan.kernel(kernel), &produced)?))
        });
        Some(Self { head: step.span, kernels: iteration.launches.into_iter().collect(), obstacle, tests })
    }
}

impl Iteration {
    fn add_block(&mut self, plan: &Plan, steps: &[Step], nesting: Nesting) {
        for step in steps {
            let branch = match &step.kind {
                StepKind::BreakUnless(condition) => Some((*condition, true)),
                StepKind::If { condition, accept, reject } => Some((*condition, leaves(reject) && !leaves(accept))),
                &StepKind::Launch(kernel) => {
                    self.launches.push(kernel);
                    None
                }
                &StepKind::Enter(expansion) => {
                    if self.entered.insert((expansion, nesting)) {
                        self.add_block(plan, &plan.program.expansions[expansion].body, nesting);
                    }
                    None
                }
                StepKind::Loop { .. } | StepKind::Show | StepKind::Swap(..) | StepKind::Clear(_) => None,
                StepKind::Break | StepKind::Continue | StepKind::Return => None,
                StepKind::Call(_) | StepKind::Choose(_) | StepKind::Require(_) | StepKind::Refuse(_) => {
                    unreachable!("a program is expanded before it runs")
                }
            };
            if nesting == Nesting::Direct
                && let Some((condition, likely)) = branch
            {
                let condition = plan.scalars.slot_ids(&condition.into()).next().expect("a condition has a leaf");
                self.add_branch(plan, Test { condition, likely, follower: None });
            }
            let within = if matches!(step.kind, StepKind::Loop { .. }) { Nesting::Inner } else { nesting };
            for block in step.kind.blocks() {
                self.add_block(plan, block, within);
            }
        }
    }

    /// Notes a branch, if the last launch does nothing but set its condition.
    fn add_branch(&mut self, plan: &Plan, test: Test) {
        let Some(&last) = self.launches.last() else { return };
        let effects = &plan.kernel(last).effects;
        if effects.scalars_written.iter().eq([&test.condition]) && !effects.buffers.iter().any(|used| used.is_written())
        {
            self.branches.push((self.launches.len() - 1, test));
        }
    }
}

/// Whether some steps end by leaving their loop.
fn leaves(steps: &[Step]) -> bool {
    steps.last().is_some_and(|last| matches!(last.kind, StepKind::Break | StepKind::Return))
}

/// Whether the host cannot run a kernel without the scalars that the device has `produced`, or not at all.
fn needs_device(kernel: &Kernel, produced: &BTreeSet<ScalarSlotId>) -> bool {
    kernel.scalar_map().is_none() || !kernel.effects.scalars_read.is_disjoint(produced)
}

/// The scalars that these launches may leave on the device, even if the host has all at the start.
fn produced_scalars(plan: &Plan, launches: &[KernelId]) -> BTreeSet<ScalarSlotId> {
    let mut produced = BTreeSet::new();
    loop {
        let known = produced.len();
        for &kernel in launches {
            if needs_device(plan.kernel(kernel), &produced) {
                produced.extend(&plan.kernel(kernel).effects.scalars_written);
            }
        }
        if produced.len() == known {
            return produced;
        }
    }
}

/// Why the host waits at each launch of a kernel, in a loop whose launches have `produced` some scalars.
fn reason_to_wait(kernel: &Kernel, produced: &BTreeSet<ScalarSlotId>) -> Option<&'static str> {
    let is_produced = |bound: &Bound| matches!(bound, Bound::Scalar(slot) if produced.contains(slot));
    if kernel.effects.logs {
        Some("The host waits for the device at a step of the loop that can print or fail an assertion.")
    } else if kernel.bounds.iter().flatten().any(is_produced) {
        Some("The host waits for the device at a step of the loop, to learn the bounds of its counters.")
    } else if kernel.cost.may_run_long() {
        Some("While a run can be stopped, the host waits for the device at a step whose own loops may be long.")
    } else {
        None
    }
}
