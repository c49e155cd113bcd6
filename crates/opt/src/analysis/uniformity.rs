//! Which values are the same at all positions that compute them together.
//!
//! Everything starts as uniform. Variation then spreads from the position, the elements and the function's parameters,
//! through arguments and through the conditions that choose a value, until nothing changes.
//!
//! If it spreads from all data, the values that are left follow from constants and loop counters alone. Unrolling makes
//! constants of those.

use crate::ssa::{Block, Function, Instruction, Loop, Op, Operation, Value};

/// The uniform values of a function.
pub struct Uniformity {
    varies: Vec<bool>,
    sources: Sources,
    has_changed: bool,
}

/// What counts as varying from the start.
#[derive(Clone, Copy, PartialEq)]
enum Sources {
    Position,
    /// Also everything that is read from memory.
    PositionAndData,
}

impl Uniformity {
    /// Analyses `function`.
    pub fn of(function: &Function) -> Self {
        Self::spread(function, Sources::Position)
    }

    /// The same, but what depends on any scalar or stream varies.
    pub(crate) fn across_data(function: &Function) -> Self {
        Self::spread(function, Sources::PositionAndData)
    }

    fn spread(function: &Function, sources: Sources) -> Self {
        let mut uniformity = Self { varies: vec![false; function.values.len()], sources, has_changed: true };
        for &parameter in &function.body.parameters {
            uniformity.mark(parameter);
        }
        while std::mem::take(&mut uniformity.has_changed) {
            uniformity.block(function, &function.body);
        }
        uniformity
    }

    /// Whether a value can differ between positions.
    pub fn varies(&self, value: Value) -> bool {
        self.varies[value.index()]
    }

    /// The break of a loop that all positions leave together, since it is the only one and its condition is uniform.
    pub fn uniform_exit<'a>(&self, function: &'a Function, repeated: &Loop) -> Option<&'a Instruction> {
        let exit = &function.instructions[repeated.body.instructions[function.single_exit(repeated)?]];
        (!self.varies(exit.args[0])).then_some(exit)
    }

    /// Whether some loop of the function may run longer at one position than at another.
    pub fn has_divergent_loop(&self, function: &Function) -> bool {
        function.any(&function.body, &|instruction| {
            matches!(&instruction.op, Op::Loop(repeated) if self.uniform_exit(function, repeated).is_none())
        })
    }

    fn mark(&mut self, value: Value) {
        self.has_changed |= !std::mem::replace(&mut self.varies[value.index()], true);
    }

    fn mark_all(&mut self, values: &[Value]) {
        for &value in values {
            self.mark(value);
        }
    }

    /// Marks each of `targets` whose source varies.
    fn propagate(&mut self, sources: &[Value], targets: &[Value]) {
        for (&source, &target) in sources.iter().zip(targets) {
            if self.varies(source) {
                self.mark(target);
            }
        }
    }

    fn block(&mut self, function: &Function, block: &Block) {
        for Instruction { op, args, results, .. } in function.instructions_of(block) {
            match op {
                Op::Pure(Operation::Position(_) | Operation::Element(_) | Operation::Gather { .. })
                | Op::ReadLocal(_)
                | Op::Workgroup(_)
                | Op::Read { .. } => {
                    self.mark_all(results);
                }
                Op::Pure(Operation::Scalar(_) | Operation::ScalarAt { .. } | Operation::Load(..))
                    if self.sources == Sources::PositionAndData =>
                {
                    self.mark_all(results);
                }
                Op::Pure(_) | Op::If(_) => {
                    if args.iter().any(|&arg| self.varies(arg)) {
                        self.mark_all(results);
                    }
                    for side in op.blocks() {
                        self.block(function, side);
                        self.propagate(&side.results, results);
                    }
                }
                Op::Loop(repeated) => {
                    self.propagate(args, &repeated.body.parameters);
                    self.block(function, &repeated.body);
                    self.propagate(&repeated.body.results, &repeated.body.parameters);
                    match self.uniform_exit(function, repeated) {
                        Some(exit) => self.propagate(&exit.args[1..], results),
                        None => self.mark_all(results),
                    }
                }
                Op::Call(call) => {
                    self.propagate(args, &call.body.parameters);
                    self.block(function, &call.body);
                    self.propagate(&call.body.results, results);
                }
                Op::Store { .. } | Op::Log { .. } | Op::Probe { .. } | Op::WriteLocal(_) | Op::BreakUnless => {}
            }
        }
    }
}
