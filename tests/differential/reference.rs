//! Runs a whole program as the language defines it, with no part of `cgis-exec`.
//!
//! The back ends share an optimiser, so they can agree and both be wrong. This has none: the tree-walking evaluator
//! runs one position after the other, in storage order. A kernel reads one copy of the memory and writes another.

use std::collections::HashMap;
use std::ops::Range;

use cgis_ir::{
    BinaryOp, Binding, Bits, Constant, Direction, Domain, Evaluator, Exit, FoldTarget, Frame, FunctionId, Given,
    Launch, Param, Program, ScalarView, Step, StepKind, Stored, StreamId, StreamView, Stuck, Work, World, scalar,
    shape,
};

use crate::devices::Trial;
use crate::memory::{Line, Memory};

/// The statements that one position may run.
const FUEL: u64 = 10_000_000;

/// A program in the middle of a run.
struct Machine<'a> {
    program: &'a Program,
    sizes: Vec<u32>,
    /// The data as it was before the running kernel.
    before: Memory,
    /// The data with all writes so far.
    now: Memory,
    position: Vec<u32>,
    /// The streams that the running kernel takes in place.
    in_place: Vec<StreamView>,
}

/// The data after all executions of a trial.
pub(crate) fn run(program: &Program, trial: &Trial) -> Memory {
    let mut machine = Machine {
        program,
        sizes: trial.sizes.clone(),
        before: trial.inputs.clone(),
        now: trial.inputs.clone(),
        position: Vec::new(),
        in_place: Vec::new(),
    };
    for _ in 0..trial.executions {
        machine.steps(&program.control);
    }
    machine.now
}

impl Machine<'_> {
    fn steps(&mut self, steps: &[Step]) -> Exit {
        for step in steps {
            if self.now.failure.is_some() {
                return Exit::Return;
            }
            let exit = self.step(step);
            if exit != Exit::End {
                return exit;
            }
        }
        Exit::End
    }

    fn step(&mut self, step: &Step) -> Exit {
        match &step.kind {
            StepKind::Launch(kernel) => self.kernel(&self.program.kernels[*kernel].work),
            StepKind::Show => self.show(),
            StepKind::Swap(a, b) => self.swap(a, b),
            StepKind::If { condition, accept, reject } => {
                return self.steps(if self.now.scalars[condition.index()] == [0] { reject } else { accept });
            }
            StepKind::Loop { test, body, step, .. } => return self.repeat(&[&test[..], body].concat(), step),
            StepKind::BreakUnless(condition) if self.now.scalars[condition.index()] != [0] => {}
            StepKind::BreakUnless(_) => return Exit::Break,
            StepKind::Break => return Exit::Break,
            StepKind::Continue => return Exit::Continue,
            StepKind::Return => return Exit::Return,
            StepKind::Clear(stream) => self.now.streams[stream.index()].fill(0),
            StepKind::Enter(expansion) => _ = self.steps(&self.program.expansions[*expansion].body),
            StepKind::Call(_) | StepKind::Choose(_) | StepKind::Require(_) | StepKind::Refuse(_) => {
                unreachable!("the program has been expanded")
            }
        }
        Exit::End
    }

    fn repeat(&mut self, body: &[Step], step: &[Step]) -> Exit {
        loop {
            for part in [body, step] {
                match self.steps(part) {
                    Exit::Break => return Exit::End,
                    Exit::Return => return Exit::Return,
                    Exit::End | Exit::Continue => {}
                }
            }
        }
    }

    fn show(&mut self) {
        let view = &self.program.show.as_ref().unwrap().stream;
        let components = &self.now.streams[view.global.index()];
        self.now.picture = (0..self.len(view)).flat_map(|i| components[self.components(view, i)].to_vec()).collect();
    }

    fn swap(&mut self, a: &StreamView, b: &StreamView) {
        self.before = self.now.clone();
        for number in 0..self.len(a) {
            self.write(a, number, &self.read(b, number));
            self.write(b, number, &self.read(a, number));
        }
    }

    fn kernel(&mut self, work: &Work) {
        self.before = self.now.clone();
        match work {
            Work::Map(launch) => self.map(launch),
            Work::Fold { elements, combine, target } => self.fold(elements, *combine, target),
            Work::Product { left, right, result } => self.product(*left, *right, *result),
            Work::Sort { keys, moved } => self.sort(keys, moved),
        }
    }

    /// The extents of a launch's positions.
    fn domain(&self, launch: &Launch) -> Vec<u32> {
        match &launch.domain {
            Domain::Shape(shape) => shape::extents(shape, &self.sizes),
            Domain::Counters(counters) => {
                counters.iter().map(|it| (self.before.scalars[it.bound.index()][0] as i32).max(0) as u32).collect()
            }
        }
    }

    fn map(&mut self, launch: &Launch) {
        let (function, domain) = (&self.program.functions[launch.function], self.domain(launch));
        for (binding, &param) in launch.bindings.iter().zip(&function.params) {
            if let (Binding::Stream(view), Param::Stream(stream)) = (binding, param)
                && function.streams[stream].is_in_place
            {
                self.in_place.push(view.clone());
            }
        }
        for number in 0..domain.iter().product::<u32>() as usize {
            let results = match self.call_at(launch, &domain, number) {
                Err(Stuck::Failed) => return self.now.failure = self.now.lines.pop(),
                results => results.unwrap(),
            };
            for ((binding, &param), components) in launch.bindings.iter().zip(&function.params).zip(results) {
                if !function.flow(param).writes() {
                    continue;
                }
                match binding {
                    Binding::Element(view) => self.write(view, number, &components),
                    Binding::Scalar(view) => self.write_scalar(view, &components),
                    Binding::Size(_) | Binding::Stream(_) => {}
                }
            }
        }
        self.in_place.clear();
    }

    /// Joins the positions one by one. After each, the result so far of its block or line is written to the target.
    fn fold(&mut self, elements: &Launch, combine: FunctionId, target: &FoldTarget) {
        let domain = self.domain(elements);
        let mut numbers: Vec<usize> = (0..domain.iter().product::<u32>() as usize).collect();
        match target {
            FoldTarget::Prefixes(_, Direction { is_reversed: true, .. }) => numbers.reverse(),
            FoldTarget::Scalar(view) => self.write_scalar(view, &vec![0; self.scalar_components(view).len()]),
            FoldTarget::Prefixes(..) | FoldTarget::Blocks(_) => {}
        }
        let mut results: HashMap<usize, Vec<Bits>> = HashMap::new();
        for number in numbers {
            let mut value = self.call_at(elements, &domain, number).unwrap().pop().unwrap();
            let block = match target {
                FoldTarget::Blocks(view) => self.block(view, &domain),
                &FoldTarget::Prefixes(_, Direction { axis: Some(axis), .. }) => {
                    let axis = usize::from(axis);
                    number - (self.position[axis] * domain[..axis].iter().product::<u32>()) as usize
                }
                FoldTarget::Scalar(_) | FoldTarget::Prefixes(..) => 0,
            };
            if let Some(earlier) = results.remove(&block) {
                value = Evaluator::new(&self.program.functions, FUEL).value(combine, &[value, earlier]).unwrap();
            }
            match target {
                FoldTarget::Scalar(view) => self.write_scalar(view, &value),
                FoldTarget::Blocks(view) => self.write(view, block, &value),
                FoldTarget::Prefixes(view, _) => self.write(view, number, &value),
            }
            results.insert(block, value);
        }
    }

    /// No key of a random program is NaN.
    fn sort(&mut self, keys: &StreamView, moved: &[StreamView]) {
        let base = self.program.element_type(keys).base().unwrap();
        let is_less = |a: usize, b: usize| {
            scalar::binary(BinaryOp::Less, base, self.read(keys, a)[0], self.read(keys, b)[0]) != 0
        };
        let mut order: Vec<usize> = (0..self.len(keys)).collect();
        order.sort_by(|&a, &b| is_less(b, a).cmp(&is_less(a, b)));
        for view in moved {
            for (to, &from) in order.iter().enumerate() {
                self.write(view, to, &self.read(view, from));
            }
        }
    }

    /// The number of the element of `target` whose block of the domain holds the current position.
    fn block(&self, target: &StreamView, domain: &[u32]) -> usize {
        let blocks = self.extents(target.global);
        let axes = self.position.iter().zip(domain).rev().zip(blocks.iter().rev());
        axes.fold(0, |number, ((at, size), count)| number * count + at / (size / count)) as usize
    }

    fn product(&mut self, left: StreamId, right: StreamId, result: StreamId) {
        let inner = self.extents(left)[0] as usize;
        let (left, right) = (&self.before.streams[left.index()], &self.before.streams[right.index()]);
        let columns = right.len() / inner;
        for (number, bits) in self.now.streams[result.index()].iter_mut().enumerate() {
            let (row, column) = (number / columns, number % columns);
            let term = |k: usize| {
                f32::from_bits(left[row * inner + k] as u32) * f32::from_bits(right[k * columns + column] as u32)
            };
            *bits = (0..inner).map(term).sum::<f32>().to_bits().into();
        }
    }

    /// Calls a launched function at the position with this number, and returns the final components of each parameter.
    fn call_at(&mut self, launch: &Launch, domain: &[u32], number: usize) -> Result<Vec<Vec<Bits>>, Stuck> {
        self.position = shape::position(number as u64, domain);
        let args = launch.bindings.iter().map(|binding| match binding {
            Binding::Element(view) => Given::Value(self.read(view, number)),
            Binding::Scalar(view) => {
                Given::Value(self.before.scalars[view.global.index()][self.scalar_components(view)].to_vec())
            }
            Binding::Size(size) => Given::Value(vec![self.sizes[size.index()].into()]),
            Binding::Stream(view) => Given::Stream(view.clone()),
        });
        let args = args.collect();
        Evaluator::new(&self.program.functions, FUEL).within(self).call_with(launch.function, args)
    }

    fn extents(&self, stream: StreamId) -> Vec<u32> {
        shape::extents(&self.program.streams[stream].shape, &self.sizes)
    }

    fn len(&self, view: &StreamView) -> usize {
        shape::count(&self.program.streams[view.global].shape, &self.sizes) as usize
    }

    /// Where an element of `view` lies among the components of its stream.
    fn components(&self, view: &StreamView, number: usize) -> Range<usize> {
        let ty = &self.program.streams[view.global].element;
        let start = number * ty.components() as usize;
        let field = ty.components_at(&view.fields);
        start + field.start..start + field.end
    }

    fn scalar_components(&self, view: &ScalarView) -> Range<usize> {
        self.program.scalars[view.global].ty.components_at(&view.fields)
    }

    fn read(&self, view: &StreamView, number: usize) -> Vec<Bits> {
        self.before.streams[view.global.index()][self.components(view, number)].to_vec()
    }

    fn write(&mut self, view: &StreamView, number: usize, value: &[Bits]) {
        let components = self.components(view, number);
        let codec = self.program.element_codec(view);
        self.now.streams[view.global.index()][components].copy_from_slice(&codec.decode(&codec.encode(value)));
    }

    fn write_scalar(&mut self, view: &ScalarView, value: &[Bits]) {
        let components = self.scalar_components(view);
        self.now.scalars[view.global.index()][components].copy_from_slice(value);
    }
}

impl World for Machine<'_> {
    fn position(&self) -> &[u32] {
        &self.position
    }

    fn extent(&self, stream: &StreamView, axis: usize) -> u32 {
        self.extents(stream.global)[axis]
    }

    fn element(&mut self, stream: &StreamView, number: usize) -> Result<Vec<Bits>, Stuck> {
        let memory = if self.in_place.contains(stream) { &self.now } else { &self.before };
        Ok(memory.streams[stream.global.index()][self.components(stream, number)].to_vec())
    }

    fn store(&mut self, stream: &StreamView, number: usize, stored: Stored) -> Result<(), Stuck> {
        let mut value = self.now.streams[stream.global.index()][self.components(stream, number)].to_vec();
        let bases = self.program.element_type(stream).bases();
        for (at, bits) in stored.components {
            value[at] = stored.combine.map_or(bits, |combine| scalar::binary(combine.op(), bases[at], value[at], bits));
        }
        self.write(stream, number, &value);
        Ok(())
    }

    fn print(&mut self, _: &Frame, values: Vec<Constant>) {
        self.now.lines.push(Line { position: self.position.clone(), values });
        self.now.line_count += 1;
    }

    fn reach(&mut self, _: &Frame) -> Result<(), Stuck> {
        Ok(())
    }
}
