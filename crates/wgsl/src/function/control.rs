//! Prints the branches and loops of a function.
//!
//! WGSL has no values that come out of a block, so the results of an `if` or a loop are variables that are declared before
//! it, and that each way out assigns. Every loop is a `loop` with `break`s. One without a proved bound gets a further
//! exit, as its [`LoopExit`] says, since a driver may delete a loop that it takes to be endless.

use cgis_opt::analysis::{TripCount, speculated_iterations};
use cgis_opt::schedule::LoopExit;
use cgis_opt::ssa::{Block, If, Instruction, InstructionId, Loop, Op, Value};

use super::Printer;
use crate::expression::{Expression, Form};
use crate::module::emit;
use crate::status::GuardedLoop;

/// What a break has to do.
#[derive(Clone)]
pub(super) struct Exit {
    /// By result of the loop, the variable to assign, unless a parameter holds the result already.
    targets: Vec<Option<String>>,
    /// The condition of an opaque exit, with the break at the top level of the body that also tests it.
    opaque: Option<(Expression, InstructionId)>,
}

/// A loop whose variables have been declared.
pub(super) struct LoopParts<'m> {
    instruction: &'m Instruction,
    repeated: &'m Loop,
    pub(super) exit: LoopExit,
    /// How many times the schedule has its body written.
    pub(super) copies: u32,
    /// Those of its parameters.
    pub(super) variables: Vec<String>,
    /// As in [`Exit`].
    targets: Vec<Option<String>>,
}

impl<'m> Printer<'m, '_> {
    pub(super) fn branch(&mut self, branch: &'m If, condition: Value, results: &[Value]) {
        // A side without instructions only gives the variables their first values.
        let idle = branch.sides.iter().rposition(|side| side.instructions.is_empty());
        let mut targets = Vec::new();
        for (index, &result) in results.iter().enumerate() {
            let initial = idle.map(|side| self.get(branch.sides[side].results[index]));
            targets.push(self.declare(result, initial));
        }
        let test = if idle == Some(0) { self.negated(condition) } else { self.get(condition) };
        let mut opening = format!("if {} {{", test.text);
        for (_, side) in branch.sides.iter().enumerate().filter(|&(side, _)| idle != Some(side)) {
            emit!(self.module, "{}", std::mem::replace(&mut opening, "} else {".to_owned()));
            self.block(side);
            for (target, &value) in targets.iter().zip(&side.results) {
                self.assign(target, value);
            }
        }
        emit!(self.module, "}}");
    }

    pub(super) fn repeat(&mut self, instruction: &'m Instruction, repeated: &'m Loop) {
        let mut variables = Vec::new();
        for (&parameter, &initial) in repeated.body.parameters.iter().zip(&instruction.args) {
            let initial = self.get(initial);
            variables.push(self.declare(parameter, Some(initial)));
        }
        let targets = self.loop_results(&instruction.results, &repeated.body);
        let policy = self.module.schedule.loops;
        let exit = policy.exit(self.function, instruction);
        let copies = policy.body_copies(self.function, instruction);
        let parts = LoopParts { instruction, repeated, exit, copies, variables, targets };
        let most_iterations = repeated.trip_count.most().unwrap_or(u32::MAX);
        if let Some(iterations) = speculated_iterations(self.function, &repeated.body, most_iterations) {
            self.speculate(&parts, iterations);
        } else {
            self.write_loop(&parts, |printer| printer.iterations(&parts, copies));
        }
    }

    /// Emits so many copies of a loop's body.
    pub(super) fn iterations(&mut self, parts: &LoopParts<'m>, copies: u32) {
        for _ in 0..copies {
            self.block(&parts.repeated.body);
            self.assign_next(&parts.variables, &parts.repeated.body.results);
        }
    }

    /// Emits a loop with its extra exit, around what `write_body` emits.
    pub(super) fn write_loop(&mut self, parts: &LoopParts<'m>, write_body: impl FnOnce(&mut Self)) {
        let LoopParts { repeated, exit, .. } = *parts;
        let counter = self.open_loop(parts);
        let even = if exit == LoopExit::Opaque { counter } else { None };
        let opaque = even.as_ref().map(|even| Expression::shares_bits(even, &self.module.opaque(1)));
        let is_break = |&id: &InstructionId| matches!(self.function.instructions[id].op, Op::BreakUnless);
        let first_break = repeated.body.instructions.iter().copied().find(is_break);
        if let (Some(opaque), None) = (&opaque, first_break) {
            emit!(self.module, "if {} {{\nbreak;\n}}", opaque.text);
        }
        self.exits.push(Exit { targets: parts.targets.clone(), opaque: opaque.zip(first_break) });
        write_body(self);
        self.exits.pop();
        emit!(self.module, "}}");
        // Only running the loop tells the counter's last value, so this keeps the loop alive even if it has no results.
        if let Some(even) = even {
            self.module.has_opaque_exits = true;
            emit!(self.module, "is_cut = is_cut | ({even} == {});", self.module.opaque(1));
        }
    }

    /// Gives a loop's results their spellings. Returns the variable that breaks must assign for each, if any.
    fn loop_results(&mut self, results: &[Value], body: &Block) -> Vec<Option<String>> {
        let function = self.function;
        let breaks = function.breaks(body);
        let mut targets = Vec::new();
        for (index, &result) in results.iter().enumerate() {
            let mut given = breaks.iter().map(|&id| function.instructions[id].args[1 + index]);
            match given.next().filter(|&first| body.parameters.contains(&first) && given.all(|other| other == first)) {
                Some(parameter) => {
                    self.spellings[result.index()] = Some(self.get(parameter));
                    targets.push(None);
                }
                None => targets.push(Some(self.declare(result, None))),
            }
        }
        targets
    }

    /// Emits the start of a loop, with its guard. Returns the counter that an extra exit has.
    fn open_loop(&mut self, parts: &LoopParts) -> Option<String> {
        let LoopParts { instruction, repeated, exit, copies, .. } = *parts;
        self.module.has_loops = true;
        if exit == LoopExit::None {
            emit!(self.module, "loop {{");
            return None;
        }
        let counter = self.module.temporary();
        emit!(self.module, "var {counter} = 0u;\nloop {{");
        if exit == LoopExit::Opaque {
            // It stays even, but the driver does not know that the exit tests its lowest bit.
            emit!(self.module, "{counter} += 2u;");
            return Some(counter);
        }
        let statement = instruction.statement.expect("a loop comes from a statement");
        let is_open_ended = !matches!(repeated.trip_count, TripCount::Exactly(_));
        let mut spent = self.module.is_out_of_fuel(GuardedLoop { statement, is_open_ended, copies }, &counter);
        if self.function.has_barrier(&repeated.body) {
            spent = self.module.uniform_condition(&spent);
        }
        emit!(self.module, "{counter} += 1u;\nif {spent} {{\nbreak;\n}}");
        Some(counter)
    }

    /// Assigns a loop's variables their next values, all as if at once.
    fn assign_next(&mut self, variables: &[String], next: &[Value]) {
        let mut values = Vec::new();
        for &value in next {
            let value = self.get(value);
            values.push(if value.form == Form::Fixed || next.len() == 1 {
                value.text
            } else {
                self.module.hold(&value.text)
            });
        }
        for (variable, value) in variables.iter().zip(values) {
            emit!(self.module, "{variable} = {value};");
        }
    }

    pub(super) fn break_unless(&mut self, id: InstructionId, condition: Value, results: &[Value]) {
        let Exit { targets, opaque } = self.exits.last().expect("a break stands in a loop").clone();
        let mut leaves = self.negated(condition);
        if let Some((opaque, tested_by)) = opaque
            && tested_by == id
        {
            leaves = leaves.or(&opaque);
        }
        emit!(self.module, "if {} {{", leaves.text);
        for (target, &value) in targets.iter().zip(results) {
            if let Some(target) = target {
                self.assign(target, value);
            }
        }
        emit!(self.module, "break;\n}}");
    }
}
