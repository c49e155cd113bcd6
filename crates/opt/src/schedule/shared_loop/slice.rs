//! Forward slices: the values that depend on some others, through their arguments or through the conditions that choose
//! them. The walk repeats until no value is added, since a loop carries dependence backwards in the code.

use crate::ssa::{Block, Function, Instruction, Op, Value};

/// The values that depend on the given ones, and those themselves.
pub(super) struct ForwardSlice {
    is_member: Vec<bool>,
    has_changed: bool,
}

impl ForwardSlice {
    /// Follows `sources` through `block`.
    pub(super) fn of(function: &Function, block: &Block, sources: &[Value]) -> Self {
        let mut slice = Self { is_member: vec![false; function.values.len()], has_changed: false };
        slice.mark(sources);
        while std::mem::take(&mut slice.has_changed) {
            slice.block(function, block);
        }
        slice
    }

    /// The same in a whole function, for the results of the instructions that pass `test`.
    pub(super) fn of_results(function: &Function, test: impl Fn(&Op) -> bool) -> Self {
        let mut sources = Vec::new();
        function.walk(&function.body, &mut |instruction| {
            if test(&instruction.op) {
                sources.extend_from_slice(&instruction.results);
            }
        });
        Self::of(function, &function.body, &sources)
    }

    pub(super) fn contains(&self, value: Value) -> bool {
        self.is_member[value.index()]
    }

    pub(super) fn contains_any(&self, values: &[Value]) -> bool {
        values.iter().any(|&value| self.contains(value))
    }

    fn mark(&mut self, values: &[Value]) {
        for value in values {
            self.has_changed |= !std::mem::replace(&mut self.is_member[value.index()], true);
        }
    }

    fn pass_on(&mut self, sources: &[Value], targets: &[Value]) {
        for (&source, &target) in sources.iter().zip(targets) {
            if self.contains(source) {
                self.mark(&[target]);
            }
        }
    }

    fn block(&mut self, function: &Function, block: &Block) {
        for Instruction { op, args, results, .. } in function.instructions_of(block) {
            if let Op::Loop(repeated) = op {
                let body = &repeated.body;
                self.pass_on(args, &body.parameters);
                self.block(function, body);
                self.pass_on(&body.results, &body.parameters);
                for id in function.breaks(body) {
                    let exit = &function.instructions[id].args;
                    self.pass_on(&exit[1..], results);
                    if self.contains(exit[0]) || self.breaks_in_dependent_branch(function, body) {
                        self.mark(results);
                    }
                }
                continue;
            }
            if self.contains_any(args) {
                self.mark(results);
            }
            for side in op.blocks() {
                self.block(function, side);
                self.pass_on(&side.results, results);
            }
        }
    }

    fn breaks_in_dependent_branch(&self, function: &Function, body: &Block) -> bool {
        function.any(body, &|Instruction { op, args, .. }| {
            let has_break = || op.blocks().iter().any(|side| !function.breaks(side).is_empty());
            matches!(op, Op::If(_)) && self.contains(args[0]) && has_break()
        })
    }
}
