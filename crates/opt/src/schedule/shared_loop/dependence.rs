//! Which values depend on some others, through their arguments or through the conditions that choose them.

use crate::ssa::{Block, Function, Instruction, Op, Value};

/// The values that depend on the given ones, and those themselves.
pub(super) struct Dependence {
    holds: Vec<bool>,
    has_changed: bool,
}

impl Dependence {
    /// Follows `sources` through `block`.
    pub(super) fn on(function: &Function, block: &Block, sources: &[Value]) -> Self {
        let mut dependence = Self { holds: vec![false; function.values.len()], has_changed: false };
        dependence.mark(sources);
        while std::mem::take(&mut dependence.has_changed) {
            dependence.block(function, block);
        }
        dependence
    }

    /// The same in a whole function, for the results of the instructions that pass `test`.
    pub(super) fn on_results(function: &Function, test: impl Fn(&Op) -> bool) -> Self {
        let mut sources = Vec::new();
        function.walk(&function.body, &mut |instruction| {
            if test(&instruction.op) {
                sources.extend_from_slice(&instruction.results);
            }
        });
        Self::on(function, &function.body, &sources)
    }

    pub(super) fn holds(&self, value: Value) -> bool {
        self.holds[value.index()]
    }

    pub(super) fn holds_for_any(&self, values: &[Value]) -> bool {
        values.iter().any(|&value| self.holds(value))
    }

    fn mark(&mut self, values: &[Value]) {
        for value in values {
            self.has_changed |= !std::mem::replace(&mut self.holds[value.index()], true);
        }
    }

    fn pass_on(&mut self, sources: &[Value], targets: &[Value]) {
        for (&source, &target) in sources.iter().zip(targets) {
            if self.holds(source) {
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
                    if self.holds(exit[0]) || self.breaks_in_dependent_branch(function, body) {
                        self.mark(results);
                    }
                }
                continue;
            }
            if self.holds_for_any(args) {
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
            matches!(op, Op::If(_)) && self.holds(args[0]) && has_break()
        })
    }
}
