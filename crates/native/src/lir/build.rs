//! Builds a function from nested branches and loops.
//!
//! As in the optimiser, a *pure* operation reuses an equal one where that is visible, and is otherwise placed in front
//! of the outermost loop that does not change its arguments. The loops over a launch's positions are loops like any
//! other. So what is the same for a row, such as its address, is computed once for that row.

use cgis_ir::{Base, BinaryOp};
use cgis_opt::analysis::Range;
use rustc_hash::FxHashMap;

use super::{Args, Class, FRAME, Function, Instr, Label, Op, Reg, Register, ZERO, tidy};
use crate::frame::{FrameLayout, Request};
use crate::isa::{Isa, MAX_LANES};

/// How often the body of a loop, a side of a branch and a rare side are guessed to run, for each time that they are
/// reached.
const LOOP_FREQUENCY: f32 = 8.0;
const SIDE_FREQUENCY: f32 = 0.75;
const RARE_FREQUENCY: f32 = 1.0 / 256.0;
/// Deep nests all count alike, so that sums of frequencies keep their digits.
const MAX_FREQUENCY: f32 = 1e8;

/// A function that is being built.
pub(crate) struct Builder {
    pub(crate) isa: Isa,
    /// The lanes that stand for positions: all of a register, or just one.
    pub(crate) lanes: usize,
    pub(crate) frame: FrameLayout,
    pub(super) registers: Vec<Info>,
    pub(super) immediates: FxHashMap<u32, Reg>,
    /// The lanes of each constant vector. A mask has ones in all bits of the lanes in which it holds.
    pub(super) constants: FxHashMap<Reg, [u32; MAX_LANES]>,
    numbered: FxHashMap<(Op, Args), Reg>,
    /// Outermost first.
    open: Vec<OpenBlock>,
    /// The instructions that set constants. They go before all other code, where no branch can skip them.
    prologue: Vec<Instr>,
    /// Code that seldom runs. It goes after all other code.
    rare: Vec<Instr>,
    blocks_opened: usize,
    labels: u32,
}

pub(super) struct Info {
    pub(super) register: Register,
    /// The depth and the number of the block that defines it.
    scope: (usize, usize),
    /// For an integer, its values as an `int`.
    pub(super) range: Range,
    /// The pure operation that computes it.
    pub(super) definition: Option<(Op, Args)>,
}

pub(crate) struct OpenBlock {
    number: usize,
    instrs: Vec<Instr>,
    frequency: f32,
    repeated: Option<OpenLoop>,
}

struct OpenLoop {
    start: Label,
    end: Label,
    parameters: Vec<Reg>,
    results: Vec<Reg>,
}

/// How often the first side of a branch is taken.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Likelihood {
    Often,
    Rarely,
}

/// A branch that is being built.
pub(crate) struct OpenBranch {
    likelihood: Likelihood,
    /// The start of the side that is not reached by falling through.
    other: Label,
    end: Label,
    results: Vec<Reg>,
}

impl Builder {
    pub(crate) fn new(isa: Isa, lanes: usize) -> Self {
        let mut builder = Self {
            isa,
            lanes,
            frame: FrameLayout::default(),
            registers: Vec::new(),
            immediates: FxHashMap::default(),
            constants: FxHashMap::default(),
            numbered: FxHashMap::default(),
            open: vec![OpenBlock { number: 0, instrs: Vec::new(), frequency: 1.0, repeated: None }],
            prologue: Vec::new(),
            rare: Vec::new(),
            blocks_opened: 0,
            labels: 0,
        };
        assert_eq!([builder.new_register(Class::Integer, 0), builder.immediate(0)], [FRAME, ZERO]);
        builder
    }

    pub(crate) fn finish(mut self) -> Function {
        self.effect(Op::Return, &[]);
        let mut instrs = self.open.pop().expect("the function's block is open").instrs;
        assert!(self.open.is_empty(), "every block is closed before its function");
        instrs.splice(..0, self.prologue);
        instrs.append(&mut self.rare);
        let registers: Vec<Register> = self.registers.iter().map(|info| info.register).collect();
        let instrs = tidy::tidy(instrs, &registers);
        Function { isa: self.isa, instrs, registers, labels: self.labels as usize, frame: self.frame }
    }

    pub(super) fn info(&self, reg: Reg) -> &Info {
        &self.registers[reg.0 as usize]
    }

    pub(crate) fn class(&self, reg: Reg) -> Class {
        self.info(reg).register.class
    }

    /// The pure operation that computes a register.
    pub(super) fn definition(&self, reg: Reg) -> Option<(Op, &[Reg])> {
        self.info(reg).definition.as_ref().map(|(op, args)| (*op, &args[..]))
    }

    pub(super) fn new_register(&mut self, class: Class, depth: usize) -> Reg {
        self.registers.push(Info {
            register: Register { class, immediate: None },
            scope: (depth, self.open[depth].number),
            range: Range::of_type(Base::Int),
            definition: None,
        });
        Reg(self.registers.len() as u32 - 1)
    }

    fn depth(&self) -> usize {
        self.open.len() - 1
    }

    /// Whether the block that defines a register is open.
    fn is_visible(&self, reg: Reg) -> bool {
        let (depth, number) = self.info(reg).scope;
        self.open.get(depth).is_some_and(|block| block.number == number)
    }

    fn push(&mut self, depth: usize, op: Op, result: Option<Reg>, args: &[Reg]) {
        assert!(args.iter().all(|&arg| self.is_visible(arg)), "{op:?} uses only what is defined on the way to it");
        let block = &mut self.open[depth];
        let instr = Instr { op, result, args: args.into(), frequency: block.frequency };
        if matches!(op, Op::Constant(_)) { self.prologue.push(instr) } else { block.instrs.push(instr) }
    }

    /// The result of an operation that may be shared and hoisted.
    pub(crate) fn pure(&mut self, op: Op, class: Class, args: &[Reg]) -> Reg {
        let key = (op, Args::from_slice(args));
        if let Some(&known) = self.numbered.get(&key).filter(|&&known| self.is_visible(known)) {
            return known;
        }
        let depth = if matches!(op, Op::Constant(_)) { 0 } else { self.hoisted_depth(args) };
        let result = self.new_register(class, depth);
        self.push(depth, op, Some(result), args);
        self.registers[result.0 as usize].definition = Some(key.clone());
        self.numbered.insert(key, result);
        result
    }

    /// The result of an operation that keeps its place among the effects.
    pub(crate) fn ordered(&mut self, op: Op, class: Class, args: &[Reg]) -> Reg {
        let result = self.new_register(class, self.depth());
        self.push(self.depth(), op, Some(result), args);
        result
    }

    pub(crate) fn effect(&mut self, op: Op, args: &[Reg]) {
        self.push(self.depth(), op, None, args);
    }

    pub(crate) fn request(&mut self, request: Request) {
        let number = self.frame.request(request);
        self.effect(Op::Request(number), &[]);
    }

    /// The value that a register has here. A copy of it is a variable, which `assign` can change.
    pub(crate) fn copy(&mut self, reg: Reg) -> Reg {
        self.ordered(Op::Copy, self.class(reg), &[reg])
    }

    /// Changes a variable. Only `copy` may read one, since nothing else knows when it changes.
    pub(crate) fn assign(&mut self, variable: Reg, value: Reg) {
        self.push(self.depth(), Op::Assign, Some(variable), &[value]);
    }

    /// The depth of the block in which a pure operation on `args` goes.
    fn hoisted_depth(&self, args: &[Reg]) -> usize {
        let needed = args.iter().map(|&arg| self.info(arg).scope.0).max().unwrap_or(0);
        let outermost = (needed + 1..self.open.len()).find(|&depth| self.open[depth].repeated.is_some());
        outermost.map_or(self.depth(), |body| body - 1)
    }

    /// Builds code that acts as a pure operation on `args`, where that would go.
    pub(crate) fn hoisted<T>(&mut self, args: &[Reg], build: impl FnOnce(&mut Self) -> T) -> T {
        let mut inner = self.open.split_off(self.hoisted_depth(args) + 1);
        let result = build(self);
        self.open.append(&mut inner);
        result
    }

    fn label(&mut self) -> Label {
        self.labels += 1;
        Label(self.labels - 1)
    }

    fn open_block(&mut self, factor: f32) {
        self.blocks_opened += 1;
        let frequency = (self.open[self.depth()].frequency * factor).min(MAX_FREQUENCY);
        self.open.push(OpenBlock { number: self.blocks_opened, instrs: Vec::new(), frequency, repeated: None });
    }

    fn close_block(&mut self) {
        let mut block = self.open.pop().expect("a block is open");
        let outer = &mut self.open.last_mut().expect("a block lies in another").instrs;
        // Nearly all code lies in the innermost of several loops, and should not be copied for each.
        if outer.len() < block.instrs.len() {
            block.instrs.splice(..0, outer.drain(..));
            *outer = block.instrs;
        } else {
            outer.append(&mut block.instrs);
        }
    }

    /// Ends a block that lies out of the way, with a jump.
    fn close_rare_block(&mut self, next: Label) {
        self.effect(Op::Jump(next), &[]);
        self.rare.append(&mut self.open.pop().expect("a block is open").instrs);
    }

    /// Jumps if an integer that is 0 or 1 is as `holds` says.
    fn jump_if(&mut self, condition: Reg, holds: bool, label: Label) {
        if let Some(value) = self.value(condition) {
            if (value != 0) == holds {
                self.effect(Op::Jump(label), &[]);
            }
            return;
        }
        match self.definition(condition) {
            Some((Op::Integer(op, base), &[a, b])) if op.is_comparison() => {
                let op = if holds { op } else { op.negated().expect("a comparison has an opposite") };
                self.effect(Op::Branch(op, base, label), &[a, b]);
            }
            Some((Op::AnyLane, &[mask])) => self.effect(Op::BranchOnLanes { on_any: holds, label }, &[mask]),
            _ => {
                let op = if holds { BinaryOp::NotEqual } else { BinaryOp::Equal };
                self.effect(Op::Branch(op, Base::Uint, label), &[condition, ZERO]);
            }
        }
    }

    /// Starts the side of a branch that runs if `condition` holds.
    pub(crate) fn open_if(&mut self, condition: Reg, likelihood: Likelihood) -> OpenBranch {
        let branch = OpenBranch { likelihood, other: self.label(), end: self.label(), results: Vec::new() };
        self.jump_if(condition, likelihood == Likelihood::Rarely, branch.other);
        match likelihood {
            Likelihood::Often => self.open_block(SIDE_FREQUENCY),
            Likelihood::Rarely => {
                self.open_block(RARE_FREQUENCY);
                self.effect(Op::Label(branch.other), &[]);
            }
        }
        branch
    }

    /// Ends that side with its results, and starts the other.
    pub(crate) fn open_else(&mut self, branch: &mut OpenBranch, results: &[Reg]) {
        for &value in results {
            let result = self.new_register(self.class(value), self.depth() - 1);
            self.assign(result, value);
            branch.results.push(result);
        }
        match branch.likelihood {
            Likelihood::Often => {
                self.effect(Op::Jump(branch.end), &[]);
                self.close_block();
                self.open_block(SIDE_FREQUENCY);
                self.effect(Op::Label(branch.other), &[]);
            }
            Likelihood::Rarely => {
                self.close_rare_block(branch.end);
                self.open_block(1.0);
            }
        }
    }

    /// Ends the second side, and returns the results of the side that has run.
    pub(crate) fn close_if(&mut self, branch: OpenBranch, results: &[Reg]) -> Vec<Reg> {
        assert_eq!(results.len(), branch.results.len(), "both sides have as many results");
        for (&result, &value) in branch.results.iter().zip(results) {
            self.assign(result, value);
        }
        self.close_block();
        self.effect(Op::Label(branch.end), &[]);
        branch.results
    }

    /// Ends a branch that has one side, and no results.
    pub(crate) fn close_without_else(&mut self, mut branch: OpenBranch) {
        self.open_else(&mut branch, &[]);
        self.close_if(branch, &[]);
    }

    /// Starts a loop whose results have these classes, and returns its parameters.
    pub(crate) fn open_loop(&mut self, initial: &[Reg], results: &[Class]) -> Vec<Reg> {
        let outer = self.depth();
        let results = results.iter().map(|&class| self.new_register(class, outer)).collect();
        self.open_block(LOOP_FREQUENCY);
        let mut parameters = Vec::new();
        for &first in initial {
            let parameter = self.new_register(self.class(first), outer + 1);
            self.push(outer, Op::Assign, Some(parameter), &[first]);
            parameters.push(parameter);
        }
        let repeated = OpenLoop { start: self.label(), end: self.label(), parameters: parameters.clone(), results };
        self.effect(Op::Label(repeated.start), &[]);
        self.open[outer + 1].repeated = Some(repeated);
        parameters
    }

    /// Leaves the innermost loop unless `condition` holds, with the results that `results` then builds.
    pub(crate) fn break_unless(&mut self, condition: Reg, results: impl FnOnce(&mut Self) -> Vec<Reg>) {
        let repeated = self.open.iter().rev().find_map(|block| block.repeated.as_ref()).expect("a break is in a loop");
        let end = repeated.end;
        let variables = repeated.results.clone();
        let leaving = self.label();
        self.jump_if(condition, false, leaving);
        self.open_block(1.0 / LOOP_FREQUENCY);
        self.effect(Op::Label(leaving), &[]);
        let values = results(self);
        assert_eq!(values.len(), variables.len(), "a break gives all results of its loop");
        for (variable, value) in variables.into_iter().zip(values) {
            self.assign(variable, value);
        }
        self.close_rare_block(end);
    }

    /// Ends the body of a loop with the parameters of the next iteration, and returns the loop's results.
    pub(crate) fn close_loop(&mut self, next: &[Reg]) -> Vec<Reg> {
        let depth = self.depth();
        let repeated = self.open[depth].repeated.take().expect("the innermost block is a loop");
        assert_eq!(next.len(), repeated.parameters.len(), "each parameter has its next value");
        // All are set as if at once.
        let saved = |&value: &Reg| if repeated.parameters.contains(&value) { self.copy(value) } else { value };
        let next: Vec<Reg> = next.iter().map(saved).collect();
        for (&parameter, value) in repeated.parameters.iter().zip(next) {
            self.assign(parameter, value);
        }
        self.effect(Op::Jump(repeated.start), &[]);
        self.close_block();
        self.effect(Op::Label(repeated.end), &[]);
        repeated.results
    }

    /// Runs `body` for each number below `count`, which is not 0.
    pub(crate) fn count_to(&mut self, count: u32, body: impl FnOnce(&mut Self, Reg)) {
        let counter = self.open_loop(&[ZERO], &[])[0];
        self.assume(counter, Range { low: 0, high: i128::from(count) - 1 });
        body(self, counter);
        let next = self.integer_with(BinaryOp::Add, Base::Int, counter, 1);
        let goes_on = self.integer_with(BinaryOp::Less, Base::Int, next, count);
        self.break_unless(goes_on, |_| Vec::new());
        self.close_loop(&[next]);
    }
}
