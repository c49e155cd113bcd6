//! Steps through single elements with the evaluator. Their results are dropped, since the launch makes them again.

use std::collections::HashMap;

use cgis_driver::Driver;
use cgis_ir::{Bits, Constant, Direction, Evaluator, FoldTarget, Frame, FunctionId, Given, Launch, Stuck, Work};

use super::controller::Controller;
use super::data::{Data, Observed, Observer};
use super::launch::PendingLaunch;
use super::map::Point;
use super::output;

/// What a stop in a reduction shows.
const FOLD_CAVEAT: &str = "A reduction is shown element by element, in storage order. The run itself joins neighbours \
                           in a tree, so its floats can round differently.";

/// Runs the elements of one launch on a copy of its data.
struct ElementRunner<'a> {
    data: Data<'a>,
    watcher: Watcher<'a>,
}

/// Shows the controller each statement of an element, as far as its mode asks for that.
struct Watcher<'a> {
    controller: &'a mut Controller,
    mode: Mode,
}

/// Why an element is run.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Mode {
    /// To stop wherever it should.
    Stepped,
    /// To get to a later one.
    Passing,
    /// To stop at its assertion, which the launch has seen fail.
    Failing,
}

impl Controller {
    /// Runs the element with this number.
    pub(super) fn step_element(&mut self, driver: &mut Driver, pending: &PendingLaunch, number: u64) {
        // This fails at an assertion, as the launch will, or if the run is to end, which the watch then reports.
        let _ = ElementRunner::new(self, driver, pending, Mode::Stepped).run(pending.launch, number);
        self.end_element();
    }

    /// Runs the element with this number up to the assertion that fails in it.
    pub(super) fn step_to_failure(&mut self, driver: &mut Driver, pending: &PendingLaunch, number: u64) {
        let _ = ElementRunner::new(self, driver, pending, Mode::Failing).run(pending.launch, number);
    }

    /// Folds as the language defines it, until nothing is left to stop at. With `only`, it stops in no other element.
    pub(super) fn step_fold(&mut self, driver: &mut Driver, pending: &PendingLaunch, only: Option<u64>) {
        self.caveat = Some(FOLD_CAVEAT);
        let map = self.map.clone();
        if let Work::Fold { combine, target, .. } = &map.program.kernels[pending.kernel].work {
            let _ = ElementRunner::new(self, driver, pending, Mode::Stepped).fold(pending, *combine, target, only);
        }
        self.caveat = None;
    }

    fn end_element(&mut self) {
        self.spent = self.hit.len();
        self.stepper.end_element();
    }
}

impl<'a> ElementRunner<'a> {
    fn new(controller: &'a mut Controller, driver: &'a mut Driver, pending: &PendingLaunch, mode: Mode) -> Self {
        Self { data: Data::before(driver, pending.launch, &pending.extents), watcher: Watcher { controller, mode } }
    }

    /// The components of the last parameter after a call of `function`; none if it has no parameters.
    fn call(&mut self, function: FunctionId, args: Vec<Given>) -> Result<Vec<Bits>, Stuck> {
        let map = self.watcher.controller.map.clone();
        let mut world = Observed { data: &mut self.data, observer: &mut self.watcher };
        let mut results =
            Evaluator::new(&map.program.functions, u64::MAX).within(&mut world).call_with(function, args)?;
        Ok(results.pop().unwrap_or_default())
    }

    fn run(&mut self, launch: &Launch, number: u64) -> Result<Vec<Bits>, Stuck> {
        self.data.go_to(number);
        let args = launch.bindings.iter().map(|binding| self.data.bound(binding)).collect::<Result<_, _>>()?;
        self.call(launch.function, args)
    }

    fn fold(
        &mut self,
        pending: &PendingLaunch,
        combine: FunctionId,
        target: &FoldTarget,
        only: Option<u64>,
    ) -> Result<(), Stuck> {
        let is_reversed = matches!(target, FoldTarget::Prefixes(_, direction) if direction.is_reversed);
        let mut results: HashMap<Vec<u32>, Vec<Bits>> = HashMap::new();
        for index in 0..pending.count() {
            let controller = &self.watcher.controller;
            if !controller.stepper.enters()
                && controller.breakpoints().within(&controller.map, pending.kernel, &controller.hit).is_empty()
            {
                break;
            }
            let number = if is_reversed { pending.count() - 1 - index } else { index };
            self.watcher.mode = if only.is_some_and(|only| number != only) { Mode::Passing } else { Mode::Stepped };
            let mut value = self.run(pending.launch, number)?;
            let block = self.block(target);
            if let Some(earlier) = results.remove(&block) {
                value = self.call(combine, vec![Given::Value(value), Given::Value(earlier)])?;
            }
            results.insert(block, value);
            self.watcher.controller.end_element();
            if only == Some(number) {
                break;
            }
        }
        Ok(())
    }

    /// What the element has in common with all that are folded with it, and with no others.
    fn block(&self, target: &FoldTarget) -> Vec<u32> {
        let mut position = self.data.position().to_vec();
        match target {
            FoldTarget::Scalar(_) | FoldTarget::Prefixes(_, Direction { axis: None, .. }) => Vec::new(),
            FoldTarget::Prefixes(_, Direction { axis: Some(axis), .. }) => {
                position.remove(usize::from(*axis));
                position
            }
            FoldTarget::Blocks(view) => {
                let axes = position.iter().zip(self.data.domain()).rev().zip(self.data.shape(view).into_iter().rev());
                axes.map(|((at, size), count)| at / (size / count)).collect()
            }
        }
    }
}

impl Observer for Watcher<'_> {
    fn print(&mut self, frame: &Frame, values: Vec<Constant>, data: &mut Data) {
        let (line, is_assertion) = output::line(&self.controller.map.program, frame, values, data.position());
        if is_assertion {
            self.controller.stop_at_failure(&line, frame, data);
        } else if self.mode == Mode::Stepped {
            self.controller.show_early(&line);
        }
    }

    fn reach(&mut self, frame: &Frame, data: &mut Data) -> Result<(), Stuck> {
        if self.mode == Mode::Passing {
            let requests = self.controller.requests.get();
            if requests.pause || requests.ended {
                self.mode = Mode::Stepped;
            }
        }
        match self.mode {
            Mode::Stepped => self.controller.pass(Point::In(frame.function, frame.statement), Some(frame), data),
            Mode::Passing | Mode::Failing => Ok(()),
        }
    }
}
