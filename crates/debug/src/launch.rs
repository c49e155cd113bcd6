//! One launch under the debugger: the elements to step through, then the launch itself.

use cgis_driver::Driver;
use cgis_exec::{ErrorKind, Result, Watch};
use cgis_ir::{Binding, FoldTarget, KernelId, Launch, Target, Work};

use super::Reason;
use super::breakpoints::Traps;
use super::data::{Data, number_of};
use super::guide::Guide;
use super::pace::Goal;
use super::spin;

/// What is left to look at in one launch.
pub(super) struct Tour<'a> {
    pub(super) kernel: KernelId,
    pub(super) launch: &'a Launch,
    /// Those of its positions.
    pub(super) extents: Vec<u32>,
    /// The first element that may still be stopped in, if any may.
    from: Option<u64>,
    /// Whether that is the only one.
    alone: bool,
}

impl Tour<'_> {
    /// The number of its positions.
    pub(super) fn count(&self) -> u64 {
        self.extents.iter().map(|&extent| u64::from(extent)).product()
    }
}

impl Guide {
    /// Stops wherever it should in `kernel`, and then launches it.
    pub(super) fn conduct(&mut self, driver: &mut Driver, kernel: KernelId) -> Result<()> {
        let map = self.map.clone();
        let Some(launch) = map.launch(kernel) else { return driver.launch(kernel) };
        let extents = driver.extents(kernel)?;
        let mut tour = Tour { kernel, launch, from: Some(0), alone: extents.is_empty(), extents };
        if let Some(element) = self.element.as_ref().filter(|_| !tour.alone) {
            (tour.from, tour.alone) = (number_of(element, &tour.extents), true);
            self.found_element |= tour.from.is_some();
        }
        // An entry inside a launch is that of the chosen element, not of a call in an assignment.
        if tour.count() == 0 || self.pace.goal == Goal::ElementEntry && tour.extents.is_empty() {
            tour.from = None;
        }
        loop {
            let attention = Watch::default();
            let pause = {
                let mut requests = self.requests.get();
                requests.attention = attention.clone();
                requests.pause
            };
            let traps = self.traps();
            self.carry_on(driver)?;
            if pause {
                self.pause(driver, &tour)?;
                continue;
            }
            match self.advance(driver, &mut tour, &traps, attention) {
                Ok(true) => return self.carry_on(driver),
                Err(error) if error.kind != ErrorKind::Cancelled && error.kind != ErrorKind::Timeout => {
                    return Err(error);
                }
                Ok(false) | Err(_) => {}
            }
        }
    }

    /// Steps through the next element that needs it, or else makes the launch. Returns whether it did the latter.
    fn advance(&mut self, driver: &mut Driver, tour: &mut Tour, traps: &Traps, attention: Watch) -> Result<bool> {
        let map = self.map.clone();
        let live = traps.within(&map, tour.kernel, &self.hit);
        if let Some(from) = tour.from.filter(|_| self.pace.enters() || !live.is_empty()) {
            if let Work::Fold { .. } = map.program.kernels[tour.kernel].work {
                tour.from = None;
                self.step_fold(driver, tour, tour.alone.then_some(from));
                return Ok(false);
            }
            let found = if tour.alone || self.pace.enters() {
                Some(from)
            } else {
                let mut functions = map.program.functions.clone();
                let data = &mut Data::new(driver);
                let wanted: Vec<_> = live.iter().flat_map(|trap| trap.for_search(&mut functions, data)).collect();
                driver.set_watch(attention.clone());
                driver.first_hit(tour.kernel, from, &wanted, &functions)?
            };
            if let Some(number) = found {
                self.carry_on(driver)?;
                let count = tour.count();
                tour.from = Some(number + 1).filter(|&next| !tour.alone && next < count);
                self.step_element(driver, tour, number);
                return Ok(false);
            }
        }
        self.launch(driver, tour, attention).map(|()| true)
    }

    /// Makes the launch. One that is interrupted, or in which an assertion fails, leaves the data as it was.
    fn launch(&mut self, driver: &mut Driver, tour: &Tour, attention: Watch) -> Result<()> {
        self.carry_on(driver)?;
        let may_fail = self.stop_on_failure && self.map.may_fail(tour.kernel);
        if !may_fail && !driver.plan().kernel(tour.kernel).cost.may_run_long() {
            return driver.launch(tour.kernel);
        }
        let saved = self.written(driver, tour)?;
        driver.set_watch(attention);
        let Err(error) = driver.launch(tour.kernel) else { return Ok(()) };
        self.carry_on(driver)?;
        let failure = driver.failed_assertion().map(|line| line.element.clone().unwrap_or_default());
        for (data, bytes) in &saved {
            driver.write(data, bytes)?;
        }
        if let Some(element) = failure.filter(|it| may_fail && self.output.failed_at.as_ref() != Some(it)) {
            self.show_printed(driver);
            let number = number_of(&element, &tour.extents).expect("an assertion fails at one of the positions");
            self.step_to_failure(driver, tour, number);
        }
        Err(error)
    }

    /// A copy of all that a launch may write, so that it can be undone.
    fn written(&self, driver: &mut Driver, tour: &Tour) -> Result<Vec<(Target, Vec<u8>)>> {
        let function = &self.map.program.functions[tour.launch.function];
        let mut all: Vec<Target> = Vec::new();
        for (binding, &param) in tour.launch.bindings.iter().zip(&function.params) {
            if function.flow(param).writes() {
                all.push(match binding {
                    Binding::Scalar(view) => view.into(),
                    Binding::Element(view) | Binding::Stream(view) => view.into(),
                    Binding::Size(_) => unreachable!("no launch writes a size"),
                });
            }
        }
        if let Work::Fold { target, .. } = &self.map.program.kernels[tour.kernel].work {
            all.push(match target {
                FoldTarget::Scalar(view) => view.into(),
                FoldTarget::Blocks(view) | FoldTarget::Prefixes(view, _) => view.into(),
            });
        }
        all.into_iter().map(|data| driver.read(&data).map(|bytes| (data, bytes))).collect()
    }

    /// Stops in an element that is stuck in a loop, or else before the launch.
    fn pause(&mut self, driver: &mut Driver, tour: &Tour) -> Result<()> {
        let stuck = spin::find(driver, &self.map, tour.kernel);
        self.carry_on(driver)?;
        if let Some(number) = stuck {
            self.requests.get().pause = false;
            self.pace.goal = Goal::Pause(spin::ROUNDS);
            self.step_element(driver, tour, number);
        } else {
            self.pace.leave_launch();
            // This fails only if the run is to end, which the watch then reports.
            let _ = self.stop(Reason::Pause, None, &mut Data::new(driver));
        }
        Ok(())
    }
}
