//! Promotes locals to values, which is what puts an array into registers (*scalar replacement*).
//!
//! A local is promoted once all its indices are constants, which is usually after unrolling. A very short one is
//! promoted in any case: an index then picks among its entries, and a write selects the new value for each.
//!
//! The function is copied with a table of the current value of each entry. As in lowering, the entries that differ
//! where control flow joins become results of the `if` or parameters of the loop.

use std::collections::{BTreeMap, BTreeSet};

use cgis_ir::{Base, BinaryOp, Bits};

use super::copy::Copy;
use super::picks::MAX_SELECTED;
use crate::Plan;
use crate::ssa::{Block, Call, Function, If, Instruction, LocalId, Loop, Op, Value};

/// One entry of a local.
type Entry = (LocalId, Bits);

/// The locals that are used, and are very short or have only constant indices.
pub(super) fn promotable(function: &Function) -> BTreeSet<LocalId> {
    let mut short = function.used_locals();
    short.retain(|&local| function.locals[local].length as usize <= MAX_SELECTED);
    &short | &function.locals_whose_indices(|index| function.constant(index).is_some())
}

/// An equal function without these locals.
pub(super) fn promote(plan: &Plan, source: &Function, locals: &BTreeSet<LocalId>) -> Function {
    let mut promoter = Promoter { copy: Copy::new(plan, source), locals, state: BTreeMap::new(), loops: Vec::new() };
    let results = promoter.block(&source.body);
    promoter.copy.builder.finish(results)
}

struct Promoter<'a> {
    copy: Copy<'a>,
    locals: &'a BTreeSet<LocalId>,
    /// The entries that have been written. The others are zero.
    state: BTreeMap<Entry, Value>,
    /// The loops around the current instruction, as the entries that each can change.
    loops: Vec<Vec<Entry>>,
}

impl Promoter<'_> {
    /// The entries that an instruction may read or write, if its local is promoted.
    fn entries(&self, instruction: &Instruction) -> Option<Vec<Entry>> {
        let (local, index) = instruction.local_access().filter(|(local, _)| self.locals.contains(local))?;
        Some(match self.copy.source.constant(index) {
            Some(index) => vec![(local, index)],
            None => (0..self.copy.source.locals[local].length).map(|index| (local, index.into())).collect(),
        })
    }

    fn ty(&self, (local, _): Entry) -> Base {
        self.copy.source.locals[local].ty
    }

    fn get(&mut self, entry: Entry) -> Value {
        self.state.get(&entry).copied().unwrap_or_else(|| self.copy.builder.constant(self.ty(entry), 0))
    }

    fn get_all(&mut self, entries: &[Entry]) -> Vec<Value> {
        entries.iter().map(|&entry| self.get(entry)).collect()
    }

    fn set_all(&mut self, entries: &[Entry], values: &[Value]) {
        self.state.extend(entries.iter().copied().zip(values.iter().copied()));
    }

    /// The entries that some blocks may write.
    fn written_in(&self, blocks: &[Block]) -> Vec<Entry> {
        let mut written = BTreeSet::new();
        for block in blocks {
            self.copy.source.walk(block, &mut |instruction| {
                if matches!(instruction.op, Op::WriteLocal(_)) {
                    written.extend(self.entries(instruction).into_iter().flatten());
                }
            });
        }
        written.into_iter().collect()
    }

    fn block(&mut self, block: &Block) -> Vec<Value> {
        for instruction in self.copy.source.instructions_of(block) {
            if self.copy.builder.is_unreachable() {
                return self.copy.zeros(&block.results);
            }
            self.copy.builder.statement = instruction.statement;
            let args = self.copy.of_all(&instruction.args);
            let results = self.instruction(instruction, &args);
            self.copy.bind(&instruction.results, &results);
        }
        self.copy.of_all(&block.results)
    }

    fn instruction(&mut self, instruction: &Instruction, args: &[Value]) -> Vec<Value> {
        match (&instruction.op, self.entries(instruction)) {
            (Op::ReadLocal(_), Some(entries)) => match self.get_all(&entries)[..] {
                [only] => vec![only],
                ref options => vec![self.copy.builder.pick(args[0], options)],
            },
            (Op::WriteLocal(_), Some(entries)) => {
                for entry @ (_, index) in entries {
                    let old = self.get(entry);
                    let is_chosen = self.copy.builder.binary_with(BinaryOp::Equal, args[1], index);
                    let condition = self.copy.builder.and(args[0], is_chosen);
                    self.state.insert(entry, self.copy.builder.select(condition, args[2], old));
                }
                Vec::new()
            }
            (Op::If(branch), _) => self.branch(instruction, branch, args[0]),
            (Op::Loop(repeated), _) => self.repeat(instruction, repeated, args),
            (Op::BreakUnless, _) => {
                let changed = self.loops.last().expect("a break stands in a loop").clone();
                let results = [&args[1..], &self.get_all(&changed)].concat();
                self.copy.builder.break_unless(args[0], &results);
                Vec::new()
            }
            (Op::Call(call), _) => self.call(instruction, call, args),
            (
                op @ (Op::Pure(_)
                | Op::Store { .. }
                | Op::Read { .. }
                | Op::Log { .. }
                | Op::Workgroup(_)
                | Op::Probe { .. }
                | Op::ReadLocal(_)
                | Op::WriteLocal(_)),
                _,
            ) => self.copy.builder.add(op, args).to_vec(),
        }
    }

    fn branch(&mut self, instruction: &Instruction, branch: &If, condition: Value) -> Vec<Value> {
        let changed = self.written_in(&branch.sides);
        let before = self.get_all(&changed);
        let sides = branch.sides.each_ref().map(|side| {
            self.copy.builder.open_block();
            let mut results = self.block(side);
            // What a side writes before it breaks reaches only the loop's results.
            results.extend(if self.copy.builder.is_unreachable() { before.clone() } else { self.get_all(&changed) });
            self.set_all(&changed, &before);
            self.copy.builder.close_block(results)
        });
        self.copy.builder.statement = instruction.statement;
        let results = self.copy.builder.push_if(condition, sides, branch.hints);
        self.set_all(&changed, &results[instruction.results.len()..]);
        results
    }

    fn repeat(&mut self, instruction: &Instruction, repeated: &Loop, args: &[Value]) -> Vec<Value> {
        let changed = self.written_in(std::slice::from_ref(&repeated.body));
        let changed_types: Vec<Base> = changed.iter().map(|&entry| self.ty(entry)).collect();
        let initial = [args, &self.get_all(&changed)].concat();

        self.copy.builder.open_loop();
        self.copy.parameters(&repeated.body);
        let parameters: Vec<Value> = changed_types.iter().map(|&ty| self.copy.builder.parameter(ty)).collect();
        self.set_all(&changed, &parameters);
        self.loops.push(changed.clone());
        let next = [self.block(&repeated.body), self.get_all(&changed)].concat();
        self.loops.pop();
        let body = self.copy.builder.close_block(next);

        let types =
            instruction.results.iter().map(|&result| self.copy.source.ty(result)).chain(changed_types).collect();
        self.copy.builder.statement = instruction.statement;
        let results = self.copy.builder.push_loop(Loop { body, ..*repeated }, &initial, types);
        self.set_all(&changed, &results[instruction.results.len()..]);
        results.to_vec()
    }

    fn call(&mut self, instruction: &Instruction, call: &Call, args: &[Value]) -> Vec<Value> {
        self.copy.builder.open_call();
        self.copy.parameters(&call.body);
        let results = self.block(&call.body);
        let body = self.copy.builder.close_block(results);
        self.copy.builder.statement = instruction.statement;
        self.copy.builder.push_call(Call { callee: call.callee.clone(), body }, args).to_vec()
    }
}
