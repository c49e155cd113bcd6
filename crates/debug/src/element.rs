//! Steps through single elements with the evaluator. Their results are dropped, since the launch makes them again.

use std::collections::HashMap;

use cgis_driver::Driver;
use cgis_ir::{
    Bits, Evaluator, FoldTarget, Frame, FunctionId, Given, KernelId, Launch, StreamView, Stuck, Work, World,
};

use super::data::Data;
use super::guide::Guide;
use super::map::Point;

/// What a stop in a reduction shows.
const FOLD_CAVEAT: &str = "A reduction is shown element by element, in storage order. The run itself joins neighbours \
                           in a tree, so its floats can round differently.";

/// The data, with a guide that sees each statement.
struct Guided<'a> {
    guide: &'a mut Guide,
    data: Data<'a>,
    /// Whether this element runs only to get to a later one.
    passing: bool,
}

impl Guide {
    /// Runs the element with this number.
    pub(super) fn step_element(&mut self, driver: &mut Driver, launch: &Launch, number: u64) {
        let mut world = Guided { guide: self, data: Data::new(driver, &launch.domain), passing: false };
        // This fails only if the run is to end, which the watch then reports.
        let _ = world.run(launch, number);
        self.end_element();
    }

    /// Folds as the language defines it, until nothing is left to stop at. With `only`, it stops in no other element.
    pub(super) fn step_fold(&mut self, driver: &mut Driver, kernel: KernelId, only: Option<u64>) {
        self.caveat = Some(FOLD_CAVEAT);
        let map = self.map.clone();
        if let Work::Fold { elements, combine, target } = &map.program.kernels[kernel].work {
            let mut world = Guided { guide: self, data: Data::new(driver, &elements.domain), passing: false };
            let _ = world.fold(kernel, elements, *combine, target, only);
        }
        self.caveat = None;
    }

    fn end_element(&mut self) {
        self.spent = self.hit.len();
        self.pace.end_element();
    }
}

impl Guided<'_> {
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

    fn fold(
        &mut self,
        kernel: KernelId,
        elements: &Launch,
        combine: FunctionId,
        target: &FoldTarget,
        only: Option<u64>,
    ) -> Result<(), Stuck> {
        let domain = self.data.domain().to_vec();
        let blocks = if let FoldTarget::Blocks(view) = target { self.data.shape(view) } else { Vec::new() };
        let mut results: HashMap<Vec<u32>, Vec<Bits>> = HashMap::new();
        for number in 0..only.map_or_else(|| domain.iter().map(|&size| u64::from(size)).product(), |only| only + 1) {
            let traps = self.guide.requests.get().traps.clone();
            if !self.guide.pace.enters() && traps.within(&self.guide.map, kernel, &self.guide.hit).is_empty() {
                break;
            }
            self.passing = only.is_some_and(|only| number < only);
            let mut value = self.run(elements, number)?;
            let axes = self.data.position().iter().zip(&domain).rev().zip(blocks.iter().rev());
            let block: Vec<u32> = axes.map(|((at, size), count)| at / (size / count)).collect();
            if let Some(earlier) = results.remove(&block) {
                value = self.call(combine, vec![Given::Value(value), Given::Value(earlier)])?;
            }
            results.insert(block, value);
            self.guide.end_element();
        }
        Ok(())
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

    fn reach(&mut self, frame: &Frame) -> Result<(), Stuck> {
        if self.passing {
            let requests = self.guide.requests.get();
            self.passing = !requests.pause && !requests.ended;
        }
        if self.passing {
            return Ok(());
        }
        self.guide.pass(Point::In(frame.function, frame.statement), Some(frame), &mut self.data)
    }
}
