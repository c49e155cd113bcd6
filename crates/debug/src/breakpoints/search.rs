//! Breakpoints as the back end looks for them among the elements of a launch.
//!
//! The search only proposes elements, and the evaluator then tests the condition again. So wherever a condition fails,
//! or may never end, the search gets a breakpoint too. It proposes that element, and the evaluator says what is wrong.

use cgis_exec::{Breakpoint, Condition};
use cgis_hir::Holder;
use cgis_ir::{
    Arena, Arg, BinaryOp, Binding, Branch, Branching, Expr, ExprId, ExprKind, Function, FunctionId, Stmt, StmtId,
    StmtKind, Target, Variable, VariableId, Vector,
};

use super::Trap;
use crate::data::{Data, PROBE_FUEL};
use crate::map::Point;
use crate::spin::{increment, operation};

/// The rounds after which the loops of one call in a condition are suspect. A round has a few statements.
const MAX_ROUNDS: u32 = (PROBE_FUEL / 4) as u32;

/// The number of the statements at which a condition gives up. No function is so long as to have it already.
const GIVING_UP: usize = 1 << 30;

impl Trap {
    /// What to look for in `data`. The functions that the condition needs are added to `functions`.
    ///
    /// A condition that reads a stream which the function lacks is left out, so that it is tested in each element.
    pub(crate) fn for_search(&self, functions: &mut Arena<Function>, data: &mut Data) -> Vec<Breakpoint> {
        let Point::In(function, Some(stmt)) = self.point else { return Vec::new() };
        let mut breakpoints = Vec::new();
        let condition = self.condition.as_ref().and_then(|probe| {
            let args = probe.args.iter().map(|holder| argument(holder, &mut functions[function], data));
            let args = args.collect::<Option<_>>()?;
            let base = functions.len();
            let moved = |id: &FunctionId| FunctionId::new(base + id.index());
            for original in probe.functions.values() {
                let mut copy =
                    Function { callees: original.callees.values().iter().map(moved).collect(), ..original.clone() };
                let rounds = copy.variables.push(Variable { name: "rounds".into(), ty: Vector::UINT.into() });
                add_exits(&mut copy.body, &mut copy.exprs, rounds);
                let function = functions.push(copy);
                breakpoints.push(Breakpoint { function, stmt: StmtId::new(GIVING_UP), condition: None });
            }
            Some(Condition { function: moved(&probe.function), args })
        });
        breakpoints.push(Breakpoint { function, stmt, condition });
        breakpoints
    }
}

/// Makes a function give up where an assertion fails, and once its loops have run too many `rounds`.
fn add_exits(block: &mut [Stmt], exprs: &mut Arena<Expr>, rounds: VariableId) {
    for Stmt { id, kind } in block {
        match kind {
            StmtKind::Assert { condition, .. } => *kind = give_up_unless(*condition),
            StmtKind::If { accept, reject, .. } => {
                add_exits(&mut accept.body, exprs, rounds);
                add_exits(&mut reject.body, exprs, rounds);
            }
            StmtKind::Loop(repeated) => {
                add_exits(&mut repeated.body, exprs, rounds);
                let count = increment(exprs, rounds);
                let test = give_up_unless(operation(exprs, BinaryOp::Less, rounds, MAX_ROUNDS, Vector::BOOL));
                repeated.body.splice(..0, [count, test].map(|kind| Stmt { id: *id, kind }));
            }
            StmtKind::Assign { .. }
            | StmtKind::Call(_)
            | StmtKind::Break
            | StmtKind::Continue
            | StmtKind::Return
            | StmtKind::Store(_)
            | StmtKind::Print(_) => {}
        }
    }
}

fn give_up_unless(condition: ExprId) -> StmtKind {
    let side = |body| Branch { body, branching: Branching::Free };
    let exit = Stmt { id: StmtId::new(GIVING_UP), kind: StmtKind::Return };
    StmtKind::If { condition, accept: side(Vec::new()), reject: side(vec![exit]) }
}

/// What `function` passes to a condition for `holder`. A global value is a constant, since no launch changes it.
fn argument(holder: &Holder, function: &mut Function, data: &mut Data) -> Option<Arg> {
    let value = match holder {
        Holder::Variable(variable) => return Some(Arg::Place((*variable).into())),
        Holder::Stream(stream) => return Some(Arg::Stream(*stream, Vec::new())),
        Holder::Global(Binding::Scalar(view)) => data.driver.value(view).ok()?,
        Holder::Global(Binding::Size(size)) => data.driver.value(Target::Size(*size)).ok()?,
        Holder::Global(Binding::Element(_) | Binding::Stream(_)) => return None,
        Holder::Extent(..) | Holder::Position | Holder::Counter(_) => unreachable!("a condition finds these by itself"),
    };
    Some(Arg::Value(function.exprs.push(Expr { ty: value.ty.clone(), kind: ExprKind::Constant(value) })))
}
