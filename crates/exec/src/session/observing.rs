//! Executing CONTROL one step at a time, for a debugger.

use cgis_ir::{KernelId, ScalarId, Step, StreamView};

use super::Session;
use crate::Result;
use crate::plan::{self, Stepper};

/// Is shown each step of CONTROL, and makes the launches.
pub trait Observer: Send {
    /// Is called before `step`, which lies in the session's program.
    fn before(&mut self, session: &mut Session, step: &Step) -> Result<()>;

    /// Has to [launch](Session::launch) `kernel`.
    fn launch(&mut self, session: &mut Session, kernel: KernelId) -> Result<()>;
}

struct Observed<'a> {
    session: &'a mut Session,
    observer: &'a mut dyn Observer,
}

impl Session {
    /// Hands all later executions to `observer`.
    pub fn set_observer(&mut self, observer: Option<Box<dyn Observer>>) {
        self.observer = observer;
    }

    /// Whether a kernel has a loop that is not proved to end.
    pub fn may_not_end(&self, kernel: KernelId) -> bool {
        self.plan.task(kernel).traits.unbounded
    }

    /// Walks CONTROL, under the observer if there is one.
    pub(super) fn walk(&mut self, control: &[Step]) -> Result<()> {
        let Some(mut observer) = self.observer.take() else { return plan::execute(control, self) };
        let result = plan::execute(control, &mut Observed { session: self, observer: &mut *observer });
        self.observer = Some(observer);
        result
    }
}

impl Stepper for Observed<'_> {
    fn before(&mut self, step: &Step) -> Result<()> {
        self.observer.before(self.session, step)
    }

    fn launch(&mut self, kernel: KernelId) -> Result<()> {
        self.observer.launch(self.session, kernel)
    }

    fn show(&mut self) {
        self.session.show();
    }

    fn swap(&mut self, a: &StreamView, b: &StreamView) -> Result<()> {
        self.session.swap(a, b)
    }

    fn holds(&mut self, condition: ScalarId) -> Result<bool> {
        self.session.holds(condition)
    }

    fn poll(&mut self) -> Result<()> {
        self.session.poll()
    }
}
