//! Steps through single elements with the evaluator. Their results are dropped, since the launch makes them again.

use std::collections::HashMap;

use cgis_driver::Driver;
use cgis_ir::{
    Bits, Constant, Direction, Evaluator, FoldTarget, Frame, FunctionId, Given, Launch, Stored, StreamView, Stuck,
    Work, World,
};

use super::data::Data;
use super::guide::Guide;
use super::launch::Tour;
use super::map::Point;
use super::output;

/// What a stop in a reduction shows.
const FOLD_CAVEAT: &str = "A reduction is shown element by element, in storage order. The run itself joins neighbours \
                           in a tree, so its floats can round differently.";

/// The data, with a guide that sees each statement.
struct Guided<'a> {
    guide: &'a mut Guide,
    data: Data<'a>,
    role: Role,
}

/// Why an element is run.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Role {
    /// To stop wherever it should.
    Stepped,
    /// To get to a later one.
    Passing,
    /// To stop at its assertion, which the launch has seen fail.
    Failing,
}

impl Guide {
    /// Runs the element with this number.
    pub(super) fn step_element(&mut self, driver: &mut Driver, tour: &Tour, number: u64) {
        // This fails at an assertion, as the launch will, or if the run is to end, which the watch then reports.
        let _ = Guided::new(self, driver, tour, Role::Stepped).run(tour.launch, number);
        self.end_element();
    }

    /// Runs the element with this number up to the assertion that fails in it.
    pub(super) fn step_to_failure(&mut self, driver: &mut Driver, tour: &Tour, number: u64) {
        let _ = Guided::new(self, driver, tour, Role::Failing).run(tour.launch, number);
    }

    /// Folds as the language defines it, until nothing is left to stop at. With `only`, it stops in no other element.
    pub(super) fn step_fold(&mut self, driver: &mut Driver, tour: &Tour, only: Option<u64>) {
        self.caveat = Some(FOLD_CAVEAT);
        let map = self.map.clone();
        if let Work::Fold { combine, target, .. } = &map.program.kernels[tour.kernel].work {
            let _ = Guided::new(self, driver, tour, Role::Stepped).fold(tour, *combine, target, only);
        }
        self.caveat = None;
    }

    fn end_element(&mut self) {
        self.spent = self.hit.len();
        self.pace.end_element();
    }
}

impl<'a> Guided<'a> {
    fn new(guide: &'a mut Guide, driver: &'a mut Driver, tour: &Tour, role: Role) -> Self {
        Self { guide, data: Data::before(driver, tour.launch, &tour.extents), role }
    }

    /// The components of the last parameter after a call of `function`; none if it has no parameters.
    fn call(&mut self, function: FunctionId, args: Vec<Given>) -> Result<Vec<Bits>, Stuck> {
        let map = self.guide.map.clone();
        let mut results = Evaluator::new(&map.program.functions, u64::MAX).within(self).call_with(function, args)?;
        Ok(results.pop().unwrap_or_default())
    }

    fn run(&mut self, launch: &Launch, number: u64) -> Result<Vec<Bits>, Stuck> {
        self.data.go_to(number);
        let args = launch.bindings.iter().map(|binding| self.data.bound(binding)).collect::<Result<_, _>>()?;
        self.call(launch.function, args)
    }

    fn fold(&mut self, tour: &Tour, combine: FunctionId, target: &FoldTarget, only: Option<u64>) -> Result<(), Stuck> {
        let is_reversed = matches!(target, FoldTarget::Prefixes(_, direction) if direction.is_reversed);
        let mut results: HashMap<Vec<u32>, Vec<Bits>> = HashMap::new();
        for turn in 0..tour.count() {
            let traps = self.guide.traps();
            if !self.guide.pace.enters() && traps.within(&self.guide.map, tour.kernel, &self.guide.hit).is_empty() {
                break;
            }
            let number = if is_reversed { tour.count() - 1 - turn } else { turn };
            self.role = if only.is_some_and(|only| number != only) { Role::Passing } else { Role::Stepped };
            let mut value = self.run(tour.launch, number)?;
            let block = self.block(target);
            if let Some(earlier) = results.remove(&block) {
                value = self.call(combine, vec![Given::Value(value), Given::Value(earlier)])?;
            }
            results.insert(block, value);
            self.guide.end_element();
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

impl World for Guided<'_> {
    fn position(&self) -> &[u32] {
        self.data.position()
    }

    fn extent(&self, stream: &StreamView, axis: usize) -> u32 {
        self.data.extent(stream, axis)
    }

    fn element(&mut self, stream: &StreamView, number: usize) -> Result<Vec<Bits>, Stuck> {
        self.data.element(stream, number)
    }

    fn store(&mut self, stream: &StreamView, number: usize, stored: Stored) -> Result<(), Stuck> {
        self.data.store(stream, number, stored)
    }

    fn print(&mut self, frame: &Frame, values: Vec<Constant>) {
        let (line, is_assertion) = output::line(&self.guide.map.program, frame, values, self.data.position());
        if is_assertion {
            self.guide.stop_at_failure(&line, frame, &mut self.data);
        } else if self.role == Role::Stepped {
            self.guide.show_early(&line);
        }
    }

    fn reach(&mut self, frame: &Frame) -> Result<(), Stuck> {
        if self.role == Role::Passing {
            let requests = self.guide.requests.get();
            if requests.pause || requests.ended {
                self.role = Role::Stepped;
            }
        }
        match self.role {
            Role::Stepped => self.guide.pass(Point::In(frame.function, frame.statement), Some(frame), &mut self.data),
            Role::Passing | Role::Failing => Ok(()),
        }
    }
}
