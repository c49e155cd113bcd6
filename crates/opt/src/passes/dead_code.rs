//! Dead code elimination.
//!
//! Everything counts as dead until a result of the function or an effect is found to need it. So a variable that a loop
//! only hands to itself goes too. A loop that may not end counts as an effect, since it must go on running. The writes
//! to a local are needed as soon as one of its reads is.

use rustc_hash::FxHashMap;

use crate::analysis::TripCount;
use crate::ssa::{Block, Definition, Function, InstructionId, LocalId, Op, Value};

/// Removes dead instructions, and the dead results and parameters of `if`s and loops.
pub(super) fn eliminate(function: &mut Function) {
    let mut liveness = Liveness {
        function,
        values: vec![false; function.values.len()],
        instructions: vec![false; function.instructions.len()],
        parents: vec![None; function.instructions.len()],
        breaks: FxHashMap::default(),
        carried: FxHashMap::default(),
        writes: FxHashMap::default(),
        pending: function.body.results.iter().copied().map(Item::Value).collect(),
    };
    liveness.scan_block(&function.body, None);
    liveness.propagate();
    let Liveness { values, instructions, .. } = liveness;

    let mut body = std::mem::take(&mut function.body);
    Sweep { function, values, instructions }.block(&mut body, &[]);
    function.body = body;
}

/// Something that has been found to be live.
enum Item {
    Value(Value),
    Instruction(InstructionId),
}

struct Liveness<'a> {
    function: &'a Function,
    values: Vec<bool>,
    instructions: Vec<bool>,
    /// By instruction, the one that holds its block.
    parents: Vec<Option<InstructionId>>,
    /// By loop, the breaks that end it.
    breaks: FxHashMap<InstructionId, Vec<InstructionId>>,
    /// By parameter of a loop, its first and its next value.
    carried: FxHashMap<Value, [Value; 2]>,
    /// By local, its writes, until they are found to be live.
    writes: FxHashMap<LocalId, Vec<InstructionId>>,
    pending: Vec<Item>,
}

impl Liveness<'_> {
    /// Fills the tables, and notes the effects.
    fn scan_block(&mut self, block: &Block, parent: Option<InstructionId>) {
        for &id in &block.instructions {
            let instruction = &self.function.instructions[id];
            self.parents[id.index()] = parent;
            match &instruction.op {
                Op::Store { .. } | Op::Log { .. } | Op::Probe { .. } => self.pending.push(Item::Instruction(id)),
                Op::Workgroup(op) if op.has_effect() => self.pending.push(Item::Instruction(id)),
                Op::Workgroup(_) => {}
                Op::Loop(repeated) => {
                    if repeated.trip_count == TripCount::Unknown {
                        self.pending.push(Item::Instruction(id));
                    }
                    self.breaks.insert(id, self.function.breaks(&repeated.body));
                    for (index, &parameter) in repeated.body.parameters.iter().enumerate() {
                        self.carried.insert(parameter, [instruction.args[index], repeated.body.results[index]]);
                    }
                }
                Op::WriteLocal(local) => self.writes.entry(*local).or_default().push(id),
                Op::Pure(_) | Op::Read { .. } | Op::ReadLocal(_) | Op::If(_) | Op::BreakUnless | Op::Call(_) => {}
            }
            for inner in instruction.op.blocks() {
                self.scan_block(inner, Some(id));
            }
        }
    }

    fn propagate(&mut self) {
        while let Some(item) = self.pending.pop() {
            match item {
                Item::Value(value) if !std::mem::replace(&mut self.values[value.index()], true) => self.value(value),
                Item::Instruction(id) if !std::mem::replace(&mut self.instructions[id.index()], true) => {
                    self.instruction(id);
                }
                Item::Value(_) | Item::Instruction(_) => {}
            }
        }
    }

    fn need(&mut self, values: &[Value]) {
        self.pending.extend(values.iter().copied().map(Item::Value));
    }

    fn value(&mut self, value: Value) {
        let function = self.function;
        match function.values[value].definition {
            Definition::Constant(_) => {}
            Definition::Parameter => {
                if let Some(&sources) = self.carried.get(&value) {
                    self.need(&sources);
                }
            }
            Definition::Result(id, index) => {
                self.pending.push(Item::Instruction(id));
                if let Op::If(branch) = &function.instructions[id].op {
                    self.need(&branch.sides.each_ref().map(|side| side.results[index]));
                }
                for &exit in self.breaks.get(&id).into_iter().flatten() {
                    self.pending.push(Item::Value(function.instructions[exit].args[1 + index]));
                }
            }
        }
    }

    fn instruction(&mut self, id: InstructionId) {
        let instruction = &self.function.instructions[id];
        self.pending.extend(self.parents[id.index()].map(Item::Instruction));
        match &instruction.op {
            Op::Pure(_)
            | Op::Store { .. }
            | Op::Read { .. }
            | Op::Log { .. }
            | Op::Workgroup(_)
            | Op::Probe { .. }
            | Op::WriteLocal(_)
            | Op::If(_) => self.need(&instruction.args),
            Op::ReadLocal(local) => {
                self.need(&instruction.args);
                self.pending.extend(self.writes.remove(local).into_iter().flatten().map(Item::Instruction));
            }
            Op::Loop(_) => self.pending.extend(self.breaks[&id].iter().copied().map(Item::Instruction)),
            Op::BreakUnless => self.need(&instruction.args[..1]),
            // All calls of one procedure keep one signature.
            Op::Call(call) => {
                self.need(&instruction.args);
                self.need(&call.body.results);
            }
        }
    }
}

/// Removes what is not marked as live.
struct Sweep<'a> {
    function: &'a mut Function,
    values: Vec<bool>,
    instructions: Vec<bool>,
}

/// Those of `values` whose flags are set.
fn kept<T: FromIterator<Value>>(values: &[Value], flags: &[bool]) -> T {
    values.iter().zip(flags).filter(|(_, flag)| **flag).map(|(&value, _)| value).collect()
}

impl Sweep<'_> {
    fn flags(&self, values: &[Value]) -> Vec<bool> {
        values.iter().map(|value| self.values[value.index()]).collect()
    }

    /// `exit` says which results of the innermost loop are live.
    fn block(&mut self, block: &mut Block, exit: &[bool]) {
        block.instructions.retain(|id| self.instructions[id.index()]);
        for &id in &block.instructions {
            self.instruction(id, exit);
        }
    }

    fn instruction(&mut self, id: InstructionId, exit: &[bool]) {
        let live_results = self.flags(&self.function.instructions[id].results);
        // The blocks are taken out while their instructions, which lie in the same arena, are changed.
        let mut op = std::mem::replace(&mut self.function.instructions[id].op, Op::BreakUnless);
        match &mut op {
            Op::Pure(_) | Op::Store { .. } | Op::Probe { .. } | Op::ReadLocal(_) | Op::WriteLocal(_) => {}
            Op::Read { .. } | Op::Log { .. } | Op::Workgroup(_) => {}
            Op::If(branch) => {
                for side in &mut branch.sides {
                    side.results = kept(&side.results, &live_results);
                    self.block(side, exit);
                }
                self.keep_results(id, &live_results);
            }
            Op::Loop(repeated) => {
                let live_parameters = self.flags(&repeated.body.parameters);
                let args = &mut self.function.instructions[id].args;
                *args = kept(args, &live_parameters);
                repeated.body.parameters = kept(&repeated.body.parameters, &live_parameters);
                repeated.body.results = kept(&repeated.body.results, &live_parameters);
                self.block(&mut repeated.body, &live_results);
                self.keep_results(id, &live_results);
            }
            Op::BreakUnless => {
                let args = &mut self.function.instructions[id].args;
                *args = kept(args, &[&[true], exit].concat());
            }
            Op::Call(call) => self.block(&mut call.body, &[]),
        }
        self.function.instructions[id].op = op;
    }

    fn keep_results(&mut self, id: InstructionId, flags: &[bool]) {
        let Function { instructions, values, .. } = &mut *self.function;
        instructions[id].results = kept(&instructions[id].results, flags);
        for (index, &result) in instructions[id].results.iter().enumerate() {
            values[result].definition = Definition::Result(id, index);
        }
    }
}
