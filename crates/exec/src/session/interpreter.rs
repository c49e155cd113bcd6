//! Runs a kernel on scalars alone, on the host.
//!
//! A loop of CONTROL runs such kernels for its test and its step in every iteration, between launches that may take
//! only microseconds. So this interprets their optimised code, and allocates nothing unless they print.

use cgis_ir::{Base, BinaryOp, Bits, Encoding, scalar};
use cgis_opt::ssa::{Block, Function, Instruction, LocalId, Op, Operation, Value};
use cgis_opt::{ScalarLayout, ScalarSlotId};

use crate::log::{Log, MAX_PRINTED_LINES, Record};

/// The instructions that the host spends on a kernel before it leaves it to the device.
const FUEL: u32 = 500_000;
/// A kernel that costs at most so many instructions is sure not to spend that.
pub(super) const SURELY_SHORT: u64 = 1_000;

/// Why a block did not reach its end.
enum Exit<'a> {
    /// With these results for the innermost loop.
    Break(&'a [Value]),
    OutOfFuel,
}

/// The memory that is kept from one kernel to the next.
#[derive(Default)]
pub(super) struct Interpreter {
    /// By value, its bits.
    bits: Vec<Bits>,
    passing: Vec<Bits>,
    /// The entries of all locals, and by local the first of its own.
    entries: Vec<Bits>,
    starts: Vec<usize>,
    fuel: u32,
}

impl Interpreter {
    /// The bits of the results of a function that has no positions, streams or probes, and what it logs, unless it
    /// takes too long.
    pub(super) fn run(&mut self, function: &Function, layout: &ScalarLayout, scalars: &[u8]) -> Option<(&[Bits], Log)> {
        self.fuel = FUEL;
        self.bits.clear();
        self.bits.extend(function.values.ids().map(|value| function.constant(value).unwrap_or(0)));
        self.entries.clear();
        self.starts.clear();
        for local in function.locals.values() {
            self.starts.push(self.entries.len());
            self.entries.resize(self.entries.len() + local.length as usize, 0);
        }
        let mut run = Run { function, layout, scalars, state: self, log: Log::default() };
        run.block(&function.body).ok()?;
        let log = run.log;
        self.collect(&function.body.results);
        Some((&self.passing, log))
    }

    /// The entry of a local that the value `index` numbers.
    fn entry(&mut self, local: LocalId, index: Value) -> &mut Bits {
        &mut self.entries[self.starts[local.index()] + self.bits[index.index()] as usize]
    }

    fn collect(&mut self, values: &[Value]) {
        self.passing.clear();
        self.passing.extend(values.iter().map(|value| self.bits[value.index()]));
    }

    /// Gives `targets` the bits of `sources`, all as if at once.
    fn pass(&mut self, sources: &[Value], targets: &[Value]) {
        self.collect(sources);
        for (target, &bits) in targets.iter().zip(&self.passing) {
            self.bits[target.index()] = bits;
        }
    }
}

struct Run<'a> {
    function: &'a Function,
    layout: &'a ScalarLayout,
    scalars: &'a [u8],
    state: &'a mut Interpreter,
    log: Log,
}

impl<'a> Run<'a> {
    fn block(&mut self, block: &'a Block) -> Result<(), Exit<'a>> {
        let cost = block.instructions.len() as u32 + 1;
        self.state.fuel = self.state.fuel.checked_sub(cost).ok_or(Exit::OutOfFuel)?;
        self.function.instructions_of(block).try_for_each(|instruction| self.instruction(instruction))
    }

    fn instruction(&mut self, Instruction { op, args, results, .. }: &'a Instruction) -> Result<(), Exit<'a>> {
        match op {
            Op::Pure(operation) => {
                for (component, result) in results.iter().enumerate() {
                    self.state.bits[result.index()] = self.operation(*operation, args, component);
                }
            }
            Op::ReadLocal(local) => self.state.bits[results[0].index()] = *self.state.entry(*local, args[0]),
            Op::WriteLocal(local) => {
                if self.state.bits[args[0].index()] != 0 {
                    *self.state.entry(*local, args[1]) = self.state.bits[args[2].index()];
                }
            }
            Op::If(branch) => {
                let side = &branch.sides[usize::from(self.state.bits[args[0].index()] == 0)];
                self.block(side)?;
                self.state.pass(&side.results, results);
            }
            Op::Loop(repeated) => {
                let body = &repeated.body;
                self.state.pass(args, &body.parameters);
                let values = loop {
                    match self.block(body) {
                        Ok(()) => self.state.pass(&body.results, &body.parameters),
                        Err(Exit::Break(values)) => break values,
                        Err(Exit::OutOfFuel) => return Err(Exit::OutOfFuel),
                    }
                };
                self.state.pass(values, results);
            }
            Op::BreakUnless if self.state.bits[args[0].index()] == 0 => return Err(Exit::Break(&args[1..])),
            Op::BreakUnless => {}
            Op::Call(call) => {
                self.state.pass(args, &call.body.parameters);
                self.block(&call.body)?;
                self.state.pass(&call.body.results, results);
            }
            Op::Log { .. } if self.state.bits[args[0].index()] == 0 => {}
            &Op::Log { message, is_failure } => {
                let words = args[1..].iter().map(|word| self.state.bits[word.index()] as u32).collect();
                let record = Record { message, position: 0, words };
                if is_failure {
                    self.log.failure = Some(record);
                } else {
                    self.log.count += 1;
                    if self.log.records.len() < MAX_PRINTED_LINES {
                        self.log.records.push(record);
                    }
                }
            }
            Op::Store { .. } | Op::Read { .. } | Op::Probe { .. } | Op::Workgroup(_) => {
                unreachable!("a kernel with {op:?} runs on the device")
            }
        }
        Ok(())
    }

    /// The component that starts at this byte of the scalars.
    fn scalar(&self, base: Base, byte: usize) -> Bits {
        Encoding { base, format: None }.read(&self.scalars[byte..])
    }

    /// The bits of one result of an operation.
    fn operation(&self, operation: Operation, args: &[Value], component: usize) -> Bits {
        let arg = |index: usize| self.state.bits[args[index].index()];
        match operation {
            Operation::Scalar(slot) => {
                let slot = &self.layout.slots[slot];
                self.scalar(slot.ty.base, slot.bytes.start + component * slot.ty.base.bytes() as usize)
            }
            Operation::ScalarAt { ty, .. } => self.scalar(ty, arg(0) as usize * size_of::<u32>()),
            Operation::Table(table) => self.function.tables[table].entries[arg(0) as usize],
            Operation::Pick => unreachable!("picks have been resolved"),
            Operation::Round(format) => format.round(self.function.ty(args[0]), arg(0)),
            Operation::Convert(to) => scalar::convert(self.function.ty(args[0]), to, arg(0)),
            Operation::Reinterpret(_) => arg(0),
            Operation::Unary(op) => scalar::unary(op, self.function.ty(args[0]), arg(0)),
            Operation::Binary(op) => scalar::binary(op, self.function.ty(args[0]), arg(0), arg(1)),
            Operation::Select => arg(if arg(0) != 0 { 1 } else { 2 }),
            Operation::Position(_) | Operation::Element(_) | Operation::Gather { .. } | Operation::Load(..) => {
                unreachable!("a kernel with {operation:?} runs on the device")
            }
        }
    }
}

/// Computes as much of a condition as the scalars on the host allow.
///
/// Each value is known or unknown. Both sides of an `if` run, and `and`, `or` and a select have a known result
/// wherever the unknown operands cannot change it.
struct PartialRun<'a> {
    run: Run<'a>,
    has_scalar: &'a dyn Fn(ScalarSlotId) -> bool,
    /// By value, whether its bits are right.
    known: Vec<bool>,
}

impl Interpreter {
    /// The result of a function that computes a condition and has no effects, unless that depends on a stream or on a
    /// scalar that the host lacks.
    pub(super) fn decide(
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
