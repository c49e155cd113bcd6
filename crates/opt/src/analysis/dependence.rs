//! On which axes of the position each value depends. Positions that differ only along other axes can share it.
//!
//! In a matrix product over x and y, `a[k, y]` depends on y alone, `b[x, k]` on x alone, and `k` on neither. That is
//! how the schedules know which loads the threads of a workgroup have in common.
//!
//! This is a forward data-flow analysis. Every value starts with the empty set of axes, and takes on those of its
//! arguments and of the conditions that choose it. Sets only grow, so the walk repeats until none changes. What comes
//! out of a loop that only some positions run, or that they leave at different times, counts as depending on every
//! axis.

use super::TripCount;
use crate::ssa::{Block, Function, Instruction, Loop, Op, Operation, Value};

/// A set of axes, with x as the lowest bit.
pub(crate) type Axes = u8;
pub(crate) const X_AXIS: Axes = 0b001;
pub(crate) const ALL_AXES: Axes = 0b111;

/// The extents along some axes.
pub(crate) fn extents(domain: &[u32], axes: Axes) -> Vec<u32> {
    (0..).zip(domain).filter(|(axis, _)| axes >> axis & 1 != 0).map(|(_, &extent)| extent).collect()
}

/// The axes that each value of a function depends on.
pub(crate) struct Dependence {
    axes: Vec<Axes>,
    has_changed: bool,
}

impl Dependence {
    pub(crate) fn of(function: &Function) -> Self {
        let mut dependence = Self { axes: vec![0; function.values.len()], has_changed: true };
        dependence.add(&function.body.parameters, ALL_AXES);
        while std::mem::take(&mut dependence.has_changed) {
            dependence.block(function, &function.body);
        }
        dependence
    }

    pub(crate) fn axes(&self, value: Value) -> Axes {
        self.axes[value.index()]
    }

    /// The axes that any of `values` depends on.
    pub(crate) fn of_all(&self, values: &[Value]) -> Axes {
        values.iter().fold(0, |axes, &value| axes | self.axes(value))
    }

    /// The only break of a loop, if all positions take it in the same iteration.
    pub(crate) fn common_exit<'a>(&self, function: &'a Function, repeated: &Loop) -> Option<&'a Instruction> {
        let exit = &function.instructions[repeated.body.instructions[function.single_exit(repeated)?]];
        (matches!(repeated.trip_count, TripCount::Exactly(_)) || self.axes(exit.args[0]) == 0).then_some(exit)
    }

    /// Whether a loop has two loads of which each depends on an axis that the other does not, as a matrix product has.
    pub(crate) fn has_crossing_loads(&self, function: &Function, repeated: &Loop) -> bool {
        let mut loads = Vec::new();
        function.walk(&repeated.body, &mut |instruction| {
            if matches!(instruction.op, Op::Pure(Operation::Load(..))) {
                loads.push(self.of_all(&instruction.results));
            }
        });
        loads.sort_unstable();
        loads.dedup();
        loads.iter().any(|&a| loads.iter().any(|&b| a & !b != 0 && b & !a != 0))
    }

    fn add(&mut self, values: &[Value], axes: Axes) {
        for value in values {
            self.has_changed |= axes & !self.axes[value.index()] != 0;
            self.axes[value.index()] |= axes;
        }
    }

    fn propagate(&mut self, sources: &[Value], targets: &[Value]) {
        for (&source, &target) in sources.iter().zip(targets) {
            self.add(&[target], self.axes(source));
        }
    }

    fn block(&mut self, function: &Function, block: &Block) {
        for Instruction { op, args, results, .. } in function.instructions_of(block) {
            match op {
                Op::Pure(Operation::Element(_) | Operation::Gather { .. }) => self.add(results, ALL_AXES),
                Op::Pure(_) => {
                    let axes = match function.values[results[0]].affine {
                        Some(affine) => (0..).zip(affine.factors).map(|(axis, it)| Axes::from(it != 0) << axis).sum(),
                        None => self.of_all(args),
                    };
                    self.add(results, axes);
                }
                Op::If(branch) => {
                    let chosen_by = self.axes(args[0]);
                    for side in &branch.sides {
                        self.block(function, side);
                        self.propagate(&side.results, results);
                        self.add(results, if chosen_by != 0 && function.has_loop(side) { ALL_AXES } else { chosen_by });
                    }
                }
                Op::Loop(repeated) => {
                    self.propagate(args, &repeated.body.parameters);
                    self.block(function, &repeated.body);
                    self.propagate(&repeated.body.results, &repeated.body.parameters);
                    match self.common_exit(function, repeated) {
                        Some(exit) => self.propagate(&exit.args[1..], results),
                        None => self.add(results, ALL_AXES),
                    }
                }
                Op::ReadLocal(_) | Op::Read { .. } | Op::Call(_) | Op::Workgroup(_) => self.add(results, ALL_AXES),
                Op::Store { .. } | Op::Log { .. } | Op::Probe { .. } | Op::WriteLocal(_) | Op::BreakUnless => {}
            }
        }
    }
}
