//! Turns a function in SSA form into straight-line code for lanes that run in lock step.
//!
//! All lanes run every instruction. A *mask* says which of them the source would run there; the others compute garbage,
//! which is harmless since operations cannot fail. So an `if` becomes both its sides, and selects of their results.
//! Only stores, logs, probes and breaks look at the mask for their meaning. Besides that, it lets a branch or a loop
//! skip the chunks in which no lane is active.
//!
//! A loop that all lanes leave together is just a jump. Any other has a mask of the lanes that are still in it, and a
//! register for each result, which a lane writes for the last time as it leaves.
//!
//! A 64-bit value takes two registers. So a list of values becomes a list of *words*, which may be longer.

mod operation;

use cgis_ir::{Base, BinaryOp, UnaryOp};
use cgis_opt::analysis::{Uniformity, arithmetic};
use cgis_opt::ssa::{self, Block, Function, Instruction, Statement, Value};
use cgis_opt::{Destinations, Plan};

use self::operation::Arrays;
use super::code::{Code, Column, Op, words};
use super::registers::{self, Virtual, VirtualInstr};

/// The code for `function`, which has been expanded for lanes. Its parameters are the inputs.
pub(super) fn translate(plan: &Plan, function: &Function, destinations: &Destinations, counts: bool) -> Code {
    let mut translator = Translator {
        plan,
        function,
        destinations,
        uniformity: Uniformity::of(function),
        registers: vec![Vec::new(); function.values.len()],
        arrays: Arrays::default(),
        kinds: Vec::new(),
        prologue: Vec::new(),
        body: Vec::new(),
        statement: None,
        mask: Virtual::new(0),
        loops: Vec::new(),
        uncounted: counts.then_some(0),
        keeps_records_of_loop: false,
    };
    translator.mask = translator.varying(Op::Valid, &[]);
    let inputs = 0..translator.word_count(&function.body.parameters);
    let inputs = inputs.map(|input| translator.varying(Op::Input(input), &[])).collect();
    translator.bind(&function.body.parameters, inputs);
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
    destinations: &'a Destinations,
    uniformity: Uniformity,
    /// By value, the registers that hold its words.
    registers: Vec<Vec<Virtual>>,
    arrays: Arrays,
    /// By register.
    kinds: Vec<Kind>,
    /// The instructions that compute what is invariant, and all others. Jumps count from the start of the body.
    prologue: Vec<VirtualInstr>,
    body: Vec<VirtualInstr>,
    statement: Option<Statement>,
    /// The lanes that reach the current instruction.
    mask: Virtual,
    loops: Vec<OpenLoop>,
    /// If the code counts its operations, those since it last did.
    uncounted: Option<u32>,
    keeps_records_of_loop: bool,
}

/// A loop that is being translated.
struct OpenLoop {
    /// Unless all lanes leave together, the mask of those that are still in it.
    active: Option<Virtual>,
    results: Vec<Virtual>,
    /// The instructions that jump to its end.
    exits: Vec<usize>,
    breaks: usize,
}

impl Translator<'_> {
    fn finish(mut self) -> Code {
        // The caller reads every lane of an output, so a uniform one is copied into a full register.
        let mut outputs = self.registers_of(&self.function.body.results);
        for output in &mut outputs {
            if self.kinds[output.index()] != Kind::Varying {
                *output = self.varying(Op::Copy, &[*output]);
            }
        }
        let start = self.prologue.len();
        for instr in &mut self.body {
            if let Op::Filter(target) | Op::Repeat(target) = &mut instr.op {
                *target += start as u32;
            }
        }
        let varies: Vec<bool> = self.kinds.iter().map(|&kind| kind == Kind::Varying).collect();
        self.prologue.append(&mut self.body);
        let code = registers::allocate(self.prologue, start, &outputs, &varies);
        Code {
            tables: self.arrays.tables,
            local_entries: self.arrays.local_entries,
            keeps_records_of_loop: self.keeps_records_of_loop,
            ..code
        }
    }

    /// Adds an instruction to the body, and returns its index.
    fn push(&mut self, op: Op, result: Option<Virtual>, args: &[Virtual]) -> usize {
        self.body.push(VirtualInstr { op, result, args: args.to_vec(), statement: self.statement });
        self.body.len() - 1
    }

    /// Adds an instruction whose result goes into a new register.
    fn define(&mut self, kind: Kind, op: Op, args: &[Virtual]) -> Virtual {
        let result = Virtual::new(self.kinds.len());
        self.kinds.push(kind);
        let instr = VirtualInstr { op, result: Some(result), args: args.to_vec(), statement: self.statement };
        if kind == Kind::Invariant {
            self.prologue.push(instr)
        } else {
            self.body.push(instr)
        }
        result
    }

    fn varying(&mut self, op: Op, args: &[Virtual]) -> Virtual {
        self.define(Kind::Varying, op, args)
    }

    /// Adds an instruction whose result differs only as much as its arguments do.
    fn compute(&mut self, op: Op, args: &[Virtual]) -> Virtual {
        let kind = args.iter().map(|arg| self.kinds[arg.index()]).max().unwrap_or(Kind::Invariant);
        self.define(kind, op, args)
    }

    fn and(&mut self, a: Virtual, b: Virtual) -> Virtual {
        self.compute(Op::Binary(BinaryOp::And, Base::Bool), &[a, b])
    }

    fn word_count(&self, values: &[Value]) -> u32 {
        values.iter().map(|&value| words(self.function.ty(value))).sum()
    }

    /// The registers of the words of some values.
    fn registers_of(&mut self, values: &[Value]) -> Vec<Virtual> {
        let mut registers = Vec::new();
        for &value in values {
            if self.registers[value.index()].is_empty() {
                let bits = self.function.constant(value).expect("a value is translated before its uses");
                for word in 0..words(self.function.ty(value)) {
                    let register = self.compute(Op::Constant((bits >> (word * u32::BITS)) as u32), &[]);
                    self.registers[value.index()].push(register);
                }
            }
            registers.extend(&self.registers[value.index()]);
        }
        registers
    }

    fn bind(&mut self, values: &[Value], registers: Vec<Virtual>) {
        let mut registers = registers.into_iter();
        for &value in values {
            self.registers[value.index()] = registers.by_ref().take(words(self.function.ty(value)) as usize).collect();
        }
    }

    /// The active lanes in which `condition` holds.
    fn lanes_where(&mut self, condition: Value) -> Virtual {
        if self.function.constant(condition) == Some(1) {
            return self.mask;
        }
        let condition = self.registers_of(&[condition])[0];
        self.and(self.mask, condition)
    }

    fn block(&mut self, block: &Block) -> Vec<Virtual> {
        for instruction in self.function.instructions_of(block) {
            self.instruction(instruction);
        }
        self.count_operations();
        self.registers_of(&block.results)
    }

    /// Counts the operations since the last count, for each active lane.
    fn count_operations(&mut self) {
        if let Some(operations @ 1..) = self.uncounted.as_mut().map(std::mem::take) {
            self.push(Op::Count(operations), None, &[self.mask]);
        }
    }

    fn instruction(&mut self, instruction: &Instruction) {
        if matches!(instruction.op, ssa::Op::If(_) | ssa::Op::Loop(_) | ssa::Op::BreakUnless) {
            self.count_operations();
        }
        self.uncounted = self.uncounted.map(|before| before + arithmetic(self.function, instruction));
        self.statement = instruction.statement;
        let args = self.registers_of(&instruction.args);
        let mut results = Vec::new();
        match &instruction.op {
            ssa::Op::Pure(operation) => results = self.operation(*operation, &instruction.args, &args),
            &ssa::Op::Store { slot, address, components, combine } => {
                let lanes = self.lanes_where(instruction.args[0]);
                let args = [&[lanes], &args[1..]].concat();
                if self.destinations.direct.contains(&slot) {
                    self.store(slot, address, components, combine, &args);
                } else {
                    self.record(slot, address, components, combine, &args);
                }
            }
            &ssa::Op::Read { slot, address } => {
                for column in Column::addressed(&self.plan.layout, slot, address) {
                    results.push(self.varying(Op::Read(column), &args));
                }
            }
            &ssa::Op::Log { message, is_failure } => {
                let lanes = self.lanes_where(instruction.args[0]);
                self.push(if is_failure { Op::Fail(message) } else { Op::Print(message) }, None, &[lanes]);
                for &word in &args[1..] {
                    self.push(Op::LogWord, None, &[word]);
                }
            }
            &ssa::Op::ReadLocal(local) => {
                for entries in self.arrays.local(self.function, local) {
                    results.push(self.varying(Op::ReadLocal(entries), &args));
                }
            }
            &ssa::Op::WriteLocal(local) => {
                let lanes = self.lanes_where(instruction.args[0]);
                for (entries, &word) in self.arrays.local(self.function, local).into_iter().zip(&args[2..]) {
                    self.push(Op::WriteLocal(entries), None, &[lanes, args[1], word]);
                }
            }
            &ssa::Op::Probe { site, probe } => {
                let lanes = self.lanes_where(instruction.args[0]);
                self.push(Op::Probe(site, probe), None, &[lanes, args[1], args[2], args[3]]);
            }
            op @ ssa::Op::Workgroup(_) => unreachable!("only a GPU runs {op:?}"),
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

    /// Translates one side of an `if`, for the chunks in which some lane takes it.
    fn side(&mut self, block: &Block, condition: Virtual) -> Vec<Virtual> {
        if block.instructions.is_empty() {
            return self.registers_of(&block.results);
        }
        let outer = self.mask;
        let breaks = self.loops.last().map(|open| open.breaks);
        self.push(Op::Enter, None, &[]);
        let skip = self.push(Op::Filter(0), None, &[outer, condition]);
        self.mask = self.and(outer, condition);
        let results = self.block(block);
        self.leave(&[skip]);
        self.mask = outer;
        if let Some(&OpenLoop { active: Some(active), breaks: after, .. }) = self.loops.last()
            && Some(after) != breaks
            && outer != active
        {
            self.mask = self.and(outer, active);
        }
        results
    }

    /// Ends what the last `Enter` began, and makes some jumps lead here.
    fn leave(&mut self, jumps: &[usize]) {
        let end = self.push(Op::Leave, None, &[]) as u32;
        for &jump in jumps {
            self.body[jump].op = Op::Filter(end);
        }
    }

    fn repeat(&mut self, instruction: &Instruction, repeated: &ssa::Loop, initial: &[Virtual]) -> Vec<Virtual> {
        let body = &repeated.body;
        let outer = self.mask;
        let mut open = OpenLoop { active: None, results: Vec::new(), exits: Vec::new(), breaks: 0 };
        if self.uniformity.uniform_exit(self.function, repeated).is_none() {
            // The results are copied from anything, only to have registers before the loop starts.
            open.results =
                (0..self.word_count(&instruction.results)).map(|_| self.varying(Op::Copy, &[outer])).collect();
            self.mask = self.varying(Op::Copy, &[outer]);
            open.active = Some(self.mask);
        }
        let mut carried = Vec::new();
        let function = self.function;
        let owners = body.parameters.iter().flat_map(|&it| std::iter::repeat_n(it, words(function.ty(it)) as usize));
        for (parameter, &first) in owners.zip(initial) {
            let kind = if self.uniformity.varies(parameter) { Kind::Varying } else { Kind::Uniform };
            carried.push(self.define(kind, Op::Copy, &[first]));
        }
        self.bind(&body.parameters, carried.clone());

        let start = self.push(Op::Enter, None, &[]) + 1;
        if !self.function.instructions_of(body).any(|inner| matches!(inner.op, ssa::Op::BreakUnless)) {
            open.exits.push(self.push(Op::Filter(0), None, &[self.mask, self.mask]));
        }
        self.loops.push(open);
        let next = self.block(body);
        self.statement = instruction.statement;
        self.copy_to_carried(&carried, next);
        self.push(Op::Repeat(start as u32), None, &[]);
        let open = self.loops.pop().expect("the loop was opened above");
        self.leave(&open.exits);
        self.mask = outer;
        open.results
    }

    /// Copies `next` into a loop's `carried` registers, all as if at once.
    fn copy_to_carried(&mut self, carried: &[Virtual], mut next: Vec<Virtual>) {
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
        if let Some(active) = open.active {
            for (&result, &value) in open.results.iter().zip(values) {
                self.push(Op::Select, Some(result), &[mask, value, result]);
            }
            if mask == active {
                self.push(Op::Binary(BinaryOp::And, Base::Bool), Some(active), &[stays, active]);
                open.exits.push(self.push(Op::Filter(0), None, &[active, active]));
            } else {
                self.push(Op::Select, Some(active), &[mask, stays, active]);
                self.mask = self.and(mask, stays);
            }
        } else {
            open.results = values.to_vec();
            open.exits.push(self.push(Op::Filter(0), None, &[mask, stays]));
        }
        self.loops.push(open);
    }
}
