//! Finds the element that keeps a launch from ending.

use std::time::{Duration, Instant};

use cgis_driver::Driver;
use cgis_exec::{Breakpoint, Condition, Watch};
use cgis_ir::{
    Arena, Arg, BinaryOp, Constant, Expr, ExprId, ExprKind, Flow, Function, KernelId, Param, Stmt, StmtId, StmtKind,
    Variable, VariableId, Vector,
};

use super::map::Map;

/// An element is taken to be stuck once the loops of one call have run so many rounds.
pub(super) const ROUNDS: u32 = 4096;

/// How long a pause may spend on the search.
const PATIENCE: Duration = Duration::from_secs(5);

/// The number of the first element of `kernel` that is stuck. This replaces the driver's watch.
pub(super) fn find(driver: &mut Driver, map: &Map, kernel: KernelId) -> Option<u64> {
    let long = driver.plan().kernel(kernel).long_loops();
    if long.is_empty() {
        return None;
    }
    let mut functions = map.program.functions.clone();
    let (test, mut breakpoints) = (functions.push(test()), Vec::new());
    for &id in &map.kernels[&kernel].reach {
        let function = &mut functions[id];
        let counter = function.variables.push(Variable { name: "rounds".into(), ty: Vector::UINT.into() });
        let loops: Vec<StmtId> = long.iter().filter(|(owner, _)| *owner == id).map(|&(_, stmt)| stmt).collect();
        count_rounds(&mut function.body, &mut function.exprs, counter, &loops);
        let condition = || Some(Condition { function: test, args: vec![Arg::Place(counter.into())] });
        breakpoints.extend(loops.into_iter().map(|stmt| Breakpoint { function: id, stmt, condition: condition() }));
    }
    driver.set_watch(Watch::default().with_deadline(Instant::now().checked_add(PATIENCE)));
    driver.first_hit(kernel, 0, &breakpoints, &functions).ok().flatten()
}

/// Makes each of `loops` add its rounds to `counter`.
fn count_rounds(block: &mut [Stmt], exprs: &mut Arena<Expr>, counter: VariableId, loops: &[StmtId]) {
    for Stmt { id, kind } in block {
        match kind {
            StmtKind::If { accept, reject, .. } => {
                [accept, reject].into_iter().for_each(|side| count_rounds(&mut side.body, exprs, counter, loops));
            }
            StmtKind::Loop(repeated) => {
                count_rounds(&mut repeated.body, exprs, counter, loops);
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

/// The function that says whether a count is over [`ROUNDS`].
fn test() -> Function {
    let mut test = Function::default();
    let [count, over] =
        [Vector::UINT, Vector::BOOL].map(|ty| test.variables.push(Variable { name: "it".into(), ty: ty.into() }));
    let value = operation(&mut test.exprs, BinaryOp::Greater, count, ROUNDS, Vector::BOOL);
    test.params = vec![Param::Value(count, Flow::In), Param::Value(over, Flow::Out)];
    test.body.push(Stmt { id: StmtId::new(0), kind: StmtKind::Assign { place: over.into(), components: None, value } });
    test
}

/// The statement that adds 1 to a `uint` variable.
pub(super) fn increment(exprs: &mut Arena<Expr>, counter: VariableId) -> StmtKind {
    let value = operation(exprs, BinaryOp::Add, counter, 1, Vector::UINT);
    StmtKind::Assign { place: counter.into(), components: None, value }
}

/// Adds an operation on a `uint` variable and a number.
pub(super) fn operation(exprs: &mut Arena<Expr>, op: BinaryOp, left: VariableId, right: u32, ty: Vector) -> ExprId {
    let operands = [ExprKind::Variable(left), ExprKind::Constant(Constant::uint(right))];
    let [left, right] = operands.map(|kind| exprs.push(Expr { kind, ty: Vector::UINT.into() }));
    exprs.push(Expr { kind: ExprKind::Binary(op, left, right), ty: ty.into() })
}
