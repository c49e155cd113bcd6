//! Has the back end search the elements of a launch: for one that reaches a breakpoint, or for one that is stuck in a
//! loop.
//!
//! The search only proposes elements, and the evaluator then tests the condition again. So wherever a condition fails,
//! or may never end, the search gets a breakpoint too. It proposes that element, and the evaluator says what is wrong.
//!
//! A stuck element is found in the same way. Each loop that may be long gets a counter, and a breakpoint whose
//! condition is that the counter has grown too high.

use std::time::{Duration, Instant};

use cgis_driver::Driver;
use cgis_exec::{Breakpoint, Condition, Watch};
use cgis_hir::Holder;
use cgis_ir::{
    Arena, Arg, BinaryOp, Binding, Branch, Branching, Constant, Expr, ExprId, ExprKind, Flow, Function, FunctionId,
    KernelId, Param, Stmt, StmtId, StmtKind, Target, Variable, VariableId, Vector,
};

use super::BoundBreakpoint;
use crate::data::{Data, EXPRESSION_FUEL};
use crate::map::{Point, SourceMap};

/// The iterations after which the loops of one call in a condition are suspect. An iteration has a few statements.
const MAX_ITERATIONS: u32 = (EXPRESSION_FUEL / 4) as u32;

/// The number of the statements at which a condition gives up. No function is so long as to have it already.
const GIVING_UP: usize = 1 << 30;

impl BoundBreakpoint {
    /// What to look for in `data`. The functions that the condition needs are added to `functions`.
    ///
    /// A condition that reads a stream which the function lacks is left out, so that it is tested in each element.
    pub(crate) fn for_search(&self, functions: &mut Arena<Function>, data: &mut Data) -> Vec<Breakpoint> {
        let Point::In(function, Some(stmt)) = self.point else { return Vec::new() };
        let mut breakpoints = Vec::new();
        let condition = self.condition.as_ref().and_then(|expression| {
            let args = expression.args.iter().map(|holder| argument(holder, &mut functions[function], data));
            let args = args.collect::<Option<_>>()?;
            let base = functions.len();
            let moved = |id: &FunctionId| FunctionId::new(base + id.index());
            for original in expression.functions.values() {
                let mut copy =
                    Function { callees: original.callees.values().iter().map(moved).collect(), ..original.clone() };
                let iterations = copy.variables.push(Variable { name: "iterations".into(), ty: Vector::UINT.into() });
                add_exits(&mut copy.body, &mut copy.exprs, iterations);
                let function = functions.push(copy);
                breakpoints.push(Breakpoint { function, stmt: StmtId::new(GIVING_UP), condition: None });
            }
            Some(Condition { function: moved(&expression.function), args })
        });
        breakpoints.push(Breakpoint { function, stmt, condition });
        breakpoints
    }
}

/// Makes a function give up where an assertion fails, and once its loops have run too many `iterations`.
fn add_exits(block: &mut [Stmt], exprs: &mut Arena<Expr>, iterations: VariableId) {
    for Stmt { id, kind } in block {
        match kind {
            StmtKind::Assert { condition, .. } => *kind = give_up_unless(*condition),
            StmtKind::If { accept, reject, .. } => {
                add_exits(&mut accept.body, exprs, iterations);
                add_exits(&mut reject.body, exprs, iterations);
            }
            StmtKind::Loop(repeated) => {
                add_exits(&mut repeated.body, exprs, iterations);
                let count = increment(exprs, iterations);
                let test = give_up_unless(operation(exprs, BinaryOp::Less, iterations, MAX_ITERATIONS, Vector::BOOL));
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

/// An element is taken to be stuck once the loops of one call have run so many iterations.
pub(crate) const STUCK_ITERATIONS: u32 = 4096;

/// How long a pause may spend on the search.
const STUCK_SEARCH_TIME: Duration = Duration::from_secs(5);

/// The number of the first element of `kernel` that is stuck. This replaces the driver's watch.
pub(crate) fn find_stuck(driver: &mut Driver, map: &SourceMap, kernel: KernelId) -> Option<u64> {
    let long = driver.plan().kernel(kernel).long_loops();
    if long.is_empty() {
        return None;
    }
    let mut functions = map.program.functions.clone();
    let stuck_test = functions.push(stuck_test());
    let mut breakpoints = Vec::new();
    for &id in &map.kernels[&kernel].reach {
        let function = &mut functions[id];
        let counter = function.variables.push(Variable { name: "iterations".into(), ty: Vector::UINT.into() });
        let loops: Vec<StmtId> = long.iter().filter(|(owner, _)| *owner == id).map(|&(_, stmt)| stmt).collect();
        count_iterations(&mut function.body, &mut function.exprs, counter, &loops);
        let condition = || Some(Condition { function: stuck_test, args: vec![Arg::Place(counter.into())] });
        breakpoints.extend(loops.into_iter().map(|stmt| Breakpoint { function: id, stmt, condition: condition() }));
    }
    driver.set_watch(Watch::default().with_deadline(Instant::now().checked_add(STUCK_SEARCH_TIME)));
    driver.first_hit(kernel, 0, &breakpoints, &functions).ok().flatten()
}

/// Makes each of `loops` add its iterations to `counter`.
fn count_iterations(block: &mut [Stmt], exprs: &mut Arena<Expr>, counter: VariableId, loops: &[StmtId]) {
    for Stmt { id, kind } in block {
        match kind {
            StmtKind::If { accept, reject, .. } => {
                [accept, reject].into_iter().for_each(|side| count_iterations(&mut side.body, exprs, counter, loops));
            }
            StmtKind::Loop(repeated) => {
                count_iterations(&mut repeated.body, exprs, counter, loops);
                if loops.contains(id) {
                    repeated.step.push(Stmt { id: *id, kind: increment(exprs, counter) });
                }
            }
            StmtKind::Assign { .. }
            | StmtKind::Call(_)
            | StmtKind::Break
            | StmtKind::Continue
            | StmtKind::Return
            | StmtKind::Store(_)
            | StmtKind::Print(_)
            | StmtKind::Assert { .. } => {}
        }
    }
}

/// The function that says whether a count is over [`STUCK_ITERATIONS`].
fn stuck_test() -> Function {
    let mut stuck_test = Function::default();
    let [count, over] =
        [Vector::UINT, Vector::BOOL].map(|ty| stuck_test.variables.push(Variable { name: "it".into(), ty: ty.into() }));
    let value = operation(&mut stuck_test.exprs, BinaryOp::Greater, count, STUCK_ITERATIONS, Vector::BOOL);
    stuck_test.params = vec![Param::Value(count, Flow::In), Param::Value(over, Flow::Out)];
    stuck_test
        .body
        .push(Stmt { id: StmtId::new(0), kind: StmtKind::Assign { place: over.into(), components: None, value } });
    stuck_test
}

/// The statement that adds 1 to a `uint` variable.
fn increment(exprs: &mut Arena<Expr>, counter: VariableId) -> StmtKind {
    let value = operation(exprs, BinaryOp::Add, counter, 1, Vector::UINT);
    StmtKind::Assign { place: counter.into(), components: None, value }
}

/// Adds an operation on a `uint` variable and a number.
fn operation(exprs: &mut Arena<Expr>, op: BinaryOp, left: VariableId, right: u32, ty: Vector) -> ExprId {
    let operands = [ExprKind::Variable(left), ExprKind::Constant(Constant::uint(right))];
    let [left, right] = operands.map(|kind| exprs.push(Expr { kind, ty: Vector::UINT.into() }));
    exprs.push(Expr { kind: ExprKind::Binary(op, left, right), ty: ty.into() })
}
