//! Computes as much of a condition as the scalars on the host allow.

use cgis_ir::{Base, BinaryOp, Bits};
use cgis_opt::ssa::{Block, Function, Instruction, Op, Operation, Value};
use cgis_opt::{ScalarLayout, ScalarSlotId};

use super::{Interpreter, Run};
use crate::log::Log;

struct PartialRun<'a> {
    run: Run<'a>,
    has_scalar: &'a dyn Fn(ScalarSlotId) -> bool,
    /// By value, whether its bits are right.
    known: Vec<bool>,
}

impl Interpreter {
    /// The result of a function that computes a condition and has no effects, unless that depends on a stream or on a
    /// scalar that the host lacks.
    pub(in crate::session) fn decide(
        &mut self,
        function: &Function,
        layout: &ScalarLayout,
        scalars: &[u8],
        has_scalar: &dyn Fn(ScalarSlotId) -> bool,
    ) -> Option<bool> {
        self.bits.clear();
        self.bits.extend(function.values.ids().map(|value| function.constant(value).unwrap_or(0)));
        let known = function.values.ids().map(|value| function.constant(value).is_some()).collect();
        let run = Run { function, layout, scalars, state: self, log: Log::default() };
        let mut partial = PartialRun { run, has_scalar, known };
        partial.block(&function.body);
        partial.get(function.body.results[0]).map(|bits| bits != 0)
    }
}

impl PartialRun<'_> {
    fn get(&self, value: Value) -> Option<Bits> {
        self.known[value.index()].then(|| self.run.state.bits[value.index()])
    }

    fn set(&mut self, value: Value, bits: Option<Bits>) {
        self.known[value.index()] = bits.is_some();
        self.run.state.bits[value.index()] = bits.unwrap_or(0);
    }

    /// The results of loops, calls and locals stay unknown.
    fn block(&mut self, block: &Block) {
        for Instruction { op, args, results, .. } in self.run.function.instructions_of(block) {
            if let Op::Pure(operation) = op {
                for (component, &result) in results.iter().enumerate() {
                    self.set(result, self.operation(*operation, args, component));
                }
            } else if let Op::If(branch) = op {
                branch.sides.iter().for_each(|side| self.block(side));
                for (index, &result) in results.iter().enumerate() {
                    let [accepted, rejected] = branch.sides.each_ref().map(|side| side.results[index]);
                    self.set(result, self.select(args[0], accepted, rejected));
                }
            }
        }
    }

    fn select(&self, condition: Value, accepted: Value, rejected: Value) -> Option<Bits> {
        match self.get(condition) {
            Some(0) => self.get(rejected),
            Some(_) => self.get(accepted),
            None => self.get(accepted).filter(|&bits| self.get(rejected) == Some(bits)),
        }
    }

    fn operation(&self, operation: Operation, args: &[Value], component: usize) -> Option<Bits> {
        let any_is =
            |bits| args.iter().any(|&arg| self.run.function.ty(arg) == Base::Bool && self.get(arg) == Some(bits));
        let is_known = match operation {
            Operation::Binary(BinaryOp::And) if any_is(0) => return Some(0),
            Operation::Binary(BinaryOp::Or) if any_is(1) => return Some(1),
            Operation::Select => return self.select(args[0], args[1], args[2]),
            Operation::Scalar(slot) => (self.has_scalar)(slot),
            Operation::Convert(_)
            | Operation::Reinterpret(_)
            | Operation::Round(_)
            | Operation::Unary(_)
            | Operation::Binary(_) => args.iter().all(|&arg| self.get(arg).is_some()),
            Operation::ScalarAt { .. } | Operation::Table(_) | Operation::Pick | Operation::Position(_) => false,
            Operation::Element(_) | Operation::Gather { .. } | Operation::Load(..) => false,
        };
        is_known.then(|| self.run.operation(operation, args, component))
    }
}
