//! Turns a function in SSA form into straight-line code for lanes that run in lock step.
//!
//! All lanes run every instruction. A *mask* says which of them the source would run there; the others compute garbage,
//! which is harmless since operations cannot fail. So an `if` becomes both its sides, and selects of their results. Only
//! stores, probes and breaks look at the mask for their meaning. Besides that, it lets a branch or a loop skip the chunks
//! in which no lane is active.
//!
//! A loop that all lanes leave together is just a jump. Any other has a mask of the lanes that are still in it, and a
//! register for each result, which a lane writes for the last time as it leaves.

use cgis_ir::{Base, BinaryOp, UnaryOp};
use cgis_opt::Plan;
use cgis_opt::analysis::Uniformity;
use cgis_opt::ssa::{self, Address, Block, Function, Instruction, Operation, Statement, Value};

use super::code::{Code, Column, Op};
use super::registers::{self, Step, Virtual};

/// The code for `function`, which has been expanded for lanes. Its parameters are the inputs.
pub(super) fn translate(plan: &Plan, function: &Function) -> Code {
    let mut translator = Translator {
        plan,
        function,
        uniformity: Uniformity::of(function),
        homes: vec![None; function.values.len()],
        kinds: Vec::new(),
        prologue: Vec::new(),
        body: Vec::new(),
        statement: None,
        mask: Virtual::new(0),
        loops: Vec::new(),
    };
    translator.mask = translator.varying(Op::Valid, &[]);
    for (input, &parameter) in (0..).zip(&function.body.parameters) {
        translator.homes[parameter.index()] = Some(translator.varying(Op::Input(input), &[]));
    }
    translator.block(&function.body);
    translator.finish()
}

/// What differs between the values that a register holds.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Kind {
    /// Nothing, in the whole launch. It is computed once.
    Invariant,
    /// All lanes hold the same.
    Uniform,
    Varying,
}

struct Translator<'a> {
    plan: &'a Plan,
    function: &'a Function,
    uniformity: Uniformity,
    /// By value, the register that holds it.
    homes: Vec<Option<Virtual>>,
    /// By register.
    kinds: Vec<Kind>,
    /// The steps that compute what is invariant, and all others. Jumps count from the start of the body.
    prologue: Vec<Step>,
    body: Vec<Step>,
    statement: Option<Statement>,
    /// The lanes that reach the current instruction.
    mask: Virtual,
    loops: Vec<OpenLoop>,
}

/// A loop that is being translated.
struct OpenLoop {
    /// Unless all lanes leave together, the mask of those that are still in it.
    going: Option<Virtual>,
    results: Vec<Virtual>,
    /// The steps that jump to its end.
    exits: Vec<usize>,
    breaks: usize,
}

impl Translator<'_> {
    fn finish(mut self) -> Code {
        // The caller reads every lane of an output, so a uniform one is copied into a full register.
        let mut outputs = self.homes_of(&self.function.body.results);
        for output in &mut outputs {
            if self.kinds[output.index()] != Kind::Varying {
                *output = self.varying(Op::Copy, &[*output]);
            }
        }
        let start = self.prologue.len();
        for step in &mut self.body {
            if let Op::Narrow(target) | Op::Repeat(target) = &mut step.op {
                *target += start as u32;
            }
        }
        let varies: Vec<bool> = self.kinds.iter().map(|&kind| kind == Kind::Varying).collect();
        self.prologue.append(&mut self.body);
        registers::allocate(self.prologue, start, &outputs, &varies)
    }

    /// Adds a step to the body, and returns its index.
    fn push(&mut self, op: Op, result: Option<Virtual>, args: &[Virtual]) -> usize {
        self.body.push(Step { op, result, args: args.to_vec(), statement: self.statement });
        self.body.len() - 1
    }

    /// Adds a step whose result goes into a new register.
    fn define(&mut self, kind: Kind, op: Op, args: &[Virtual]) -> Virtual {
        let result = Virtual::new(self.kinds.len());
        self.kinds.push(kind);
        let step = Step { op, result: Some(result), args: args.to_vec(), statement: self.statement };
        if kind == Kind::Invariant {
            self.prologue.push(step)
        } else {
            self.body.push(step)
        }
        result
    }

    fn varying(&mut self, op: Op, args: &[Virtual]) -> Virtual {
        self.define(Kind::Varying, op, args)
    }

    /// Adds a step whose result differs only as much as its arguments do.
    fn compute(&mut self, op: Op, args: &[Virtual]) -> Virtual {
        let kind = args.iter().map(|arg| self.kinds[arg.index()]).max().unwrap_or(Kind::Invariant);
        self.define(kind, op, args)
    }

    fn and(&mut self, a: Virtual, b: Virtual) -> Virtual {
        self.compute(Op::Binary(BinaryOp::And, Base::Bool), &[a, b])
    }

    fn home(&mut self, value: Value) -> Virtual {
        if let (None, Some(bits)) = (self.homes[value.index()], self.function.constant(value)) {
            self.homes[value.index()] = Some(self.compute(Op::Constant(bits), &[]));
        }
        self.homes[value.index()].expect("a value is translated before its uses")
    }

    fn homes_of(&mut self, values: &[Value]) -> Vec<Virtual> {
        values.iter().map(|&value| self.home(value)).collect()
    }

    fn bind(&mut self, values: &[Value], homes: Vec<Virtual>) {
        for (value, home) in values.iter().zip(homes) {
            self.homes[value.index()] = Some(home);
        }
    }

    /// The active lanes in which `condition` holds.
    fn lanes_where(&mut self, condition: Value) -> Virtual {
        if self.function.constant(condition) == Some(1) {
            return self.mask;
        }
        let condition = self.home(condition);
        self.and(self.mask, condition)
    }

    fn block(&mut self, block: &Block) -> Vec<Virtual> {
        for instruction in self.function.instructions_of(block) {
            self.instruction(instruction);
        }
        self.homes_of(&block.results)
    }

    fn instruction(&mut self, instruction: &Instruction) {
        self.statement = instruction.statement;
        let args = self.homes_of(&instruction.args);
        let mut results = Vec::new();
        match &instruction.op {
            ssa::Op::Pure(operation) => results = self.operation(*operation, &instruction.args, &args),
            &ssa::Op::Store { slot, address, combine } => {
                assert_eq!(address, Address::Index, "addresses have been expanded");
                let lanes = self.lanes_where(instruction.args[0]);
                let combine = combine.map(|combine| (combine, self.plan.layout[slot].ty.base));
                for (column, &value) in Column::of(&self.plan.layout, slot).zip(&args[2..]) {
                    self.push(Op::Scatter(column, combine), None, &[lanes, args[1], value]);
                }
            }
            &ssa::Op::Probe { site, probe } => {
                let lanes = self.lanes_where(instruction.args[0]);
                self.push(Op::Probe(site, probe), None, &[lanes, args[1], args[2], args[3]]);
            }
            ssa::Op::If(branch) => {
                let otherwise = self.compute(Op::Unary(UnaryOp::Not, Base::Bool), &args);
                let accepted = self.side(&branch.sides[0], args[0]);
                let rejected = self.side(&branch.sides[1], otherwise);
                for (accept, reject) in accepted.into_iter().zip(rejected) {
                    results.push(self.compute(Op::Select, &[args[0], accept, reject]));
                }
            }
            ssa::Op::Loop(repeated) => results = self.repeat(instruction, repeated, &args),
            ssa::Op::BreakUnless => self.break_unless(args[0], &args[1..]),
            ssa::Op::Call(call) => {
                self.bind(&call.body.parameters, args);
                results = self.block(&call.body);
            }
        }
        self.bind(&instruction.results, results);
    }

    fn operation(&mut self, operation: Operation, values: &[Value], args: &[Virtual]) -> Vec<Virtual> {
        let (layout, function) = (&self.plan.layout, self.function);
        let ty = || function.ty(values[0]);
        match operation {
            Operation::Position(axis) => vec![self.varying(Op::Position(axis), &[])],
            Operation::Scalar(slot) => {
                let bytes = self.plan.scalars.slots[slot].bytes.clone().step_by(size_of::<u32>());
                bytes.map(|byte| self.compute(Op::Scalar(byte as u32), &[])).collect()
            }
            Operation::Element(slot) => {
                self.operation(Operation::Gather { slot, offsets: [0; 3], wrap: false }, &[], &[])
            }
            Operation::Gather { slot, offsets, wrap } => {
                Column::of(layout, slot).map(|column| self.varying(Op::Load { column, offsets, wrap }, &[])).collect()
            }
            Operation::Load(slot, address) => {
                assert_eq!(address, Address::Index, "addresses have been expanded");
                Column::of(layout, slot).map(|column| self.compute(Op::Lookup(column), args)).collect()
            }
            // Registers have no types.
            Operation::Bits => args.to_vec(),
            Operation::Convert(to) if to.is_integer() && ty().is_integer() => args.to_vec(),
            Operation::Convert(to) => vec![self.compute(Op::Convert(ty(), to), args)],
            Operation::Unary(op) => vec![self.compute(Op::Unary(op, ty()), args)],
            Operation::Binary(op) => vec![self.compute(Op::Binary(op, ty()), args)],
            Operation::Select => vec![self.compute(Op::Select, args)],
        }
    }

    /// Translates one side of an `if`, for the chunks in which some lane takes it.
    fn side(&mut self, block: &Block, condition: Virtual) -> Vec<Virtual> {
        if block.instructions.is_empty() {
            return self.homes_of(&block.results);
        }
        let outer = self.mask;
        let breaks = self.loops.last().map(|open| open.breaks);
        self.push(Op::Enter, None, &[]);
        let skip = self.push(Op::Narrow(0), None, &[outer, condition]);
        self.mask = self.and(outer, condition);
        let results = self.block(block);
        self.leave(&[skip]);
        self.mask = outer;
        if let Some(&OpenLoop { going: Some(going), breaks: after, .. }) = self.loops.last()
            && Some(after) != breaks
            && outer != going
        {
            self.mask = self.and(outer, going);
        }
        results
    }

    /// Ends what the last `Enter` began, and makes some jumps lead here.
    fn leave(&mut self, jumps: &[usize]) {
        let end = self.push(Op::Leave, None, &[]) as u32;
        for &jump in jumps {
            self.body[jump].op = Op::Narrow(end);
        }
    }

    fn repeat(&mut self, instruction: &Instruction, repeated: &ssa::Loop, initial: &[Virtual]) -> Vec<Virtual> {
        let (body, outer) = (&repeated.body, self.mask);
        let mut open = OpenLoop { going: None, results: Vec::new(), exits: Vec::new(), breaks: 0 };
        if self.uniformity.uniform_exit(self.function, repeated).is_none() {
            // The results are copied from anything, only to have registers before the loop starts.
            open.results = instruction.results.iter().map(|_| self.varying(Op::Copy, &[outer])).collect();
            self.mask = self.varying(Op::Copy, &[outer]);
            open.going = Some(self.mask);
        }
        let mut carried = Vec::new();
        for (&parameter, &first) in body.parameters.iter().zip(initial) {
            let kind = if self.uniformity.varies(parameter) { Kind::Varying } else { Kind::Uniform };
            carried.push(self.define(kind, Op::Copy, &[first]));
        }
        self.bind(&body.parameters, carried.clone());

        let start = self.push(Op::Enter, None, &[]) + 1;
        if !self.function.instructions_of(body).any(|inner| matches!(inner.op, ssa::Op::BreakUnless)) {
            open.exits.push(self.push(Op::Narrow(0), None, &[self.mask, self.mask]));
        }
        self.loops.push(open);
        let next = self.block(body);
        self.statement = instruction.statement;
        self.hand_on(&carried, next);
        self.push(Op::Repeat(start as u32), None, &[]);
        let open = self.loops.pop().expect("the loop was opened above");
        self.leave(&open.exits);
        self.mask = outer;
        open.results
    }

    /// Copies `next` into a loop's `carried` registers, all as if at once.
    fn hand_on(&mut self, carried: &[Virtual], mut next: Vec<Virtual>) {
        for value in next.iter_mut().filter(|value| carried.contains(value)) {
            *value = self.compute(Op::Copy, &[*value]);
        }
        for (&register, value) in carried.iter().zip(next) {
            self.push(Op::Copy, Some(register), &[value]);
        }
    }

    fn break_unless(&mut self, stays: Virtual, values: &[Virtual]) {
        let mut open = self.loops.pop().expect("a break stands in a loop");
        let mask = self.mask;
        open.breaks += 1;
        if let Some(going) = open.going {
            for (&result, &value) in open.results.iter().zip(values) {
                self.push(Op::Select, Some(result), &[mask, value, result]);
            }
            if mask == going {
                self.push(Op::Binary(BinaryOp::And, Base::Bool), Some(going), &[stays, going]);
                open.exits.push(self.push(Op::Narrow(0), None, &[going, going]));
            } else {
                self.push(Op::Select, Some(going), &[mask, stays, going]);
                self.mask = self.and(mask, stays);
            }
        } else {
            open.results = values.to_vec();
            open.exits.push(self.push(Op::Narrow(0), None, &[mask, stays]));
        }
        self.loops.push(open);
    }
}
