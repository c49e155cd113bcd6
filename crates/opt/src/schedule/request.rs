//! What a strategy is asked for, and what it says when it has to decline.

use cgis_ir::{ScheduleHints, Tunable};

use super::Target;
use crate::Plan;
use crate::ssa::Statement;

/// What kept a transformation from a kernel that nearly suits it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Obstacle {
    /// What was not done, as in "private bins".
    pub transformation: &'static str,
    /// A clause that can follow "because", as in "the target has 100,000 elements".
    pub reason: String,
    pub statement: Option<Statement>,
}

/// The search for one schedule.
pub(crate) struct Request<'a> {
    pub(crate) plan: &'a Plan,
    pub(crate) target: Target,
    pub(crate) hints: ScheduleHints,
    pub(crate) obstacles: Vec<Obstacle>,
}

impl<'a> Request<'a> {
    pub(crate) fn new(plan: &'a Plan, target: Target, hints: ScheduleHints) -> Self {
        Self { plan, target, hints, obstacles: Vec::new() }
    }

    /// The value that a hint gives to `tunable`.
    pub(crate) fn hint(&self, tunable: Tunable) -> Option<u32> {
        self.hints.get(tunable)
    }

    /// The threads that a hint asks for, if they are a power of two that the device allows, and otherwise as many of
    /// `usual` as it allows.
    pub(crate) fn threads(&self, usual: u32) -> u32 {
        let most = self.target.capacity.threads;
        let hinted = self.hint(Tunable::Threads).filter(|&threads| threads.is_power_of_two() && threads <= most);
        hinted.unwrap_or(usual.min(most))
    }

    /// Notes an obstacle, and declines.
    pub(crate) fn decline<T>(
        &mut self,
        transformation: &'static str,
        reason: impl Into<String>,
        statement: Option<Statement>,
    ) -> Option<T> {
        self.obstacles.push(Obstacle { transformation, reason: reason.into(), statement });
        None
    }
}
