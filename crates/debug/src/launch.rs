//! One launch under the debugger: the elements to step through, then the launch itself.
//!
//! A kernel sees the data as it was before its launch, so any element can be evaluated ahead of the launch without
//! changing a result. The back end [searches](crate::breakpoints) for the next element that reaches a breakpoint, the
//! evaluator steps through that one, and this repeats until none is left. A new breakpoint or a pause interrupts a
//! search or a long launch. Both can be done again, since a search changes nothing, and the data that such a launch
//! writes is saved before it.

use cgis_driver::Driver;
use cgis_exec::{ErrorKind, Result, Watch};
use cgis_ir::{Binding, FoldTarget, KernelId, Launch, Target, Work};

use super::Reason;
use super::breakpoints::{Breakpoints, STUCK_ITERATIONS, find_stuck};
use super::controller::Controller;
use super::data::{Data, number_of};
use super::stepper::Goal;

/// What is left to look at in one launch.
pub(super) struct PendingLaunch<'a> {
    pub(super) kernel: KernelId,
    pub(super) launch: &'a Launch,
    /// Those of its positions.
    pub(super) extents: Vec<u32>,
    /// The first element that may still be stopped in, if any may.
    from: Option<u64>,
    /// Whether that is the only one.
    is_single: bool,
}

impl PendingLaunch<'_> {
    /// The number of its positions.
    pub(super) fn count(&self) -> u64 {
        self.extents.iter().map(|&extent| u64::from(extent)).product()
    }
}

/// What [`Controller::advance`] has done.
enum Progress {
    Stepped,
    Launched,
}

impl Controller {
    /// Stops wherever it should in `kernel`, and then launches it.
    pub(super) fn debug_launch(&mut self, driver: &mut Driver, kernel: KernelId) -> Result<()> {
        let map = self.map.clone();
        let Some(launch) = map.launch(kernel) else { return driver.launch(kernel) };
        let extents = driver.extents(kernel)?;
        let mut pending = PendingLaunch { kernel, launch, from: Some(0), is_single: extents.is_empty(), extents };
        if !pending.is_single
            && let Some(element) = &self.element
        {
            pending.from = number_of(element, &pending.extents);
            pending.is_single = true;
            self.found_element |= pending.from.is_some();
        }
        // An entry inside a launch is that of the chosen element, not of a call in an assignment.
        if pending.count() == 0 || self.stepper.goal == Goal::ElementEntry && pending.extents.is_empty() {
            pending.from = None;
        }
        loop {
            let interrupt = Watch::default();
            let pause = {
                let mut requests = self.requests.get();
                requests.interrupt = interrupt.clone();
                requests.pause
            };
            let breakpoints = self.breakpoints();
            self.check_ended(driver)?;
            if pause {
                self.pause(driver, &pending)?;
                continue;
            }
            match self.advance(driver, &mut pending, &breakpoints, interrupt) {
                Ok(Progress::Launched) => return self.check_ended(driver),
                Err(error) if error.kind != ErrorKind::Cancelled && error.kind != ErrorKind::Timeout => {
                    return Err(error);
                }
                Ok(Progress::Stepped) | Err(_) => {}
            }
        }
    }

    /// Steps through the next element that needs it, or else makes the launch.
    fn advance(
        &mut self,
        driver: &mut Driver,
        pending: &mut PendingLaunch,
        breakpoints: &Breakpoints,
        interrupt: Watch,
    ) -> Result<Progress> {
        let map = self.map.clone();
        let live = breakpoints.within(&map, pending.kernel, &self.hit);
        if let Some(from) = pending.from
            && (self.stepper.enters() || !live.is_empty())
        {
            if let Work::Fold { .. } = map.program.kernels[pending.kernel].work {
                pending.from = None;
                self.step_fold(driver, pending, pending.is_single.then_some(from));
                return Ok(Progress::Stepped);
            }
            let found = if pending.is_single || self.stepper.enters() {
                Some(from)
            } else {
                let mut functions = map.program.functions.clone();
                let data = &mut Data::new(driver);
                let wanted: Vec<_> =
                    live.iter().flat_map(|breakpoint| breakpoint.for_search(&mut functions, data)).collect();
                driver.set_watch(interrupt.clone());
                driver.first_hit(pending.kernel, from, &wanted, &functions)?
            };
            if let Some(number) = found {
                self.check_ended(driver)?;
                let has_more = !pending.is_single && number + 1 < pending.count();
                pending.from = if has_more { Some(number + 1) } else { None };
                self.step_element(driver, pending, number);
                return Ok(Progress::Stepped);
            }
        }
        self.launch(driver, pending, interrupt).map(|()| Progress::Launched)
    }

    /// Makes the launch. One that is interrupted, or in which an assertion fails, leaves the data as it was.
    fn launch(&mut self, driver: &mut Driver, pending: &PendingLaunch, interrupt: Watch) -> Result<()> {
        self.check_ended(driver)?;
        let may_fail = self.stop_on_failure && self.map.may_fail(pending.kernel);
        if !may_fail && !driver.plan().kernel(pending.kernel).cost.may_run_long() {
            return driver.launch(pending.kernel);
        }
        let saved = self.written(driver, pending)?;
        driver.set_watch(interrupt);
        let Err(error) = driver.launch(pending.kernel) else { return Ok(()) };
        self.check_ended(driver)?;
        let failure = driver.failed_assertion().map(|line| line.element.clone().unwrap_or_default());
        for (data, bytes) in &saved {
            driver.write(data, bytes)?;
        }
        if may_fail
            && let Some(element) = failure
            && self.output.failed_at.as_ref() != Some(&element)
        {
            self.show_printed(driver);
            let number = number_of(&element, &pending.extents).expect("an assertion fails at one of the positions");
            self.step_to_failure(driver, pending, number);
        }
        Err(error)
    }

    /// A copy of all that a launch may write, so that it can be undone.
    fn written(&self, driver: &mut Driver, pending: &PendingLaunch) -> Result<Vec<(Target, Vec<u8>)>> {
        let function = &self.map.program.functions[pending.launch.function];
        let mut all: Vec<Target> = Vec::new();
        for (binding, &param) in pending.launch.bindings.iter().zip(&function.params) {
            if function.flow(param).writes() {
                all.push(match binding {
                    Binding::Scalar(view) => view.into(),
                    Binding::Element(view) | Binding::Stream(view) => view.into(),
                    Binding::Size(_) => unreachable!("no launch writes a size"),
                });
            }
        }
        if let Work::Fold { target, .. } = &self.map.program.kernels[pending.kernel].work {
            all.push(match target {
                FoldTarget::Scalar(view) => view.into(),
                FoldTarget::Blocks(view) | FoldTarget::Prefixes(view, _) => view.into(),
            });
        }
        all.into_iter().map(|data| driver.read(&data).map(|bytes| (data, bytes))).collect()
    }

    /// Stops in an element that is stuck in a loop, or else before the launch.
    fn pause(&mut self, driver: &mut Driver, pending: &PendingLaunch) -> Result<()> {
        let stuck = find_stuck(driver, &self.map, pending.kernel);
        self.check_ended(driver)?;
        if let Some(number) = stuck {
            self.requests.get().pause = false;
            self.stepper.goal = Goal::Pause(STUCK_ITERATIONS);
            self.step_element(driver, pending, number);
        } else {
            self.stepper.leave_launch();
            // This fails only if the run is to end, which the watch then reports.
            let _ = self.stop(Reason::Pause, None, &mut Data::new(driver));
        }
        Ok(())
    }
}
