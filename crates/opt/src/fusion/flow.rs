//! The flow that a parameter really has.
//!
//! A kernel in a `forall` takes each iterator that it writes as `inout`. If it sets the whole element before it looks
//! at it, the old one need not be in memory.

use cgis_ir::{Arena, Arg, ExprKind, Flow, Function, Param, Place, Stmt, StmtKind, VariableId, walk};

/// What some statements do first with a variable.
#[derive(Clone, Copy, PartialEq)]
enum First {
    Nothing,
    /// They replace all of it, on every way through them.
    Set,
    /// They may read it, set a part of it, or leave the function.
    Other,
}

/// The flow of `param`, but `out` for an `inout` value whose first value is never seen.
pub(super) fn real_flow(functions: &Arena<Function>, function: &Function, param: Param) -> Flow {
    match param {
        Param::Value(variable, Flow::InOut)
            if Search { functions, function, variable }.block(&function.body) == First::Set =>
        {
            Flow::Out
        }
        Param::Value(..) | Param::Stream(_) => function.flow(param),
    }
}

struct Search<'a> {
    functions: &'a Arena<Function>,
    function: &'a Function,
    variable: VariableId,
}

impl Search<'_> {
    fn block(&self, block: &[Stmt]) -> First {
        block.iter().map(|stmt| self.statement(stmt)).find(|&first| first != First::Nothing).unwrap_or(First::Nothing)
    }

    fn statement(&self, stmt: &Stmt) -> First {
        if self.reads(stmt) {
            return First::Other;
        }
        match &stmt.kind {
            StmtKind::Assign { place, components, .. } => self.write(place, components.is_none()),
            StmtKind::Call(call) => {
                let callee = &self.functions[self.function.callees[call.callee]];
                let mut writes = call.args.iter().zip(&callee.params).filter_map(|(arg, &param)| match arg {
                    Arg::Place(place) => Some(self.write(place, callee.flow(param) == Flow::Out)),
                    Arg::Value(_) | Arg::Stream(..) => None,
                });
                writes.find(|&first| first != First::Nothing).unwrap_or(First::Nothing)
            }
            StmtKind::If { accept, reject, .. } => match (self.block(&accept.body), self.block(&reject.body)) {
                (accepted, rejected) if accepted == rejected => accepted,
                _ => First::Other,
            },
            // The body may not run at all, and a jump may skip any part of it.
            StmtKind::Loop(repeated) => {
                let mut first = First::Nothing;
                for block in [&repeated.body, &repeated.step] {
                    walk(block, &mut |inner| {
                        let is_simple = !matches!(inner.kind, StmtKind::If { .. } | StmtKind::Loop(_));
                        if self.reads(inner) || is_simple && self.statement(inner) != First::Nothing {
                            first = First::Other;
                        }
                    });
                }
                first
            }
            StmtKind::Return => First::Other,
            StmtKind::Break | StmtKind::Continue | StmtKind::Store(_) => First::Nothing,
            StmtKind::Print(_) | StmtKind::Assert { .. } => First::Nothing,
        }
    }

    /// Whether the variable stands in an expression of the statement itself.
    fn reads(&self, stmt: &Stmt) -> bool {
        let mut found = false;
        for operand in stmt.kind.operands() {
            self.function.walk_expr(operand, &mut |id| {
                found |= self.function.exprs[id].kind == ExprKind::Variable(self.variable);
            });
        }
        found
    }

    fn write(&self, place: &Place, replaces: bool) -> First {
        if place.variable != self.variable {
            First::Nothing
        } else if replaces && place.path.is_empty() {
            First::Set
        } else {
            First::Other
        }
    }
}
