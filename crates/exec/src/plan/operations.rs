//! How much arithmetic a kernel does, as far as its code says.
//!
//! An operator or a built-in function is one operation for each component, so a multiply-add is two. Moving a value is
//! none. A branch counts as its cheaper side.

use cgis_ir::{BinaryOp, Call, ExprKind, Function, FunctionId, Loop, Program, Stmt, StmtKind, UnaryOp, Work, walk};

use super::count;

/// The operations of a cross product.
const CROSS: u32 = 9;

/// By kernel, the operations of one launch, unless they depend on how often a loop runs.
pub fn operations(program: &Program, sizes: &[u32]) -> Vec<Option<f64>> {
    let mut functions = Vec::new();
    for function in program.functions.values() {
        let ways = Counter::new(function, &functions).block(&function.body);
        functions.push(ways.map(Ways::least));
    }
    let each = |function: FunctionId| functions[function.index()];
    let kernels = program.kernels.values().iter().map(|kernel| match &kernel.work {
        Work::Map(launch) => Some(each(launch.function)? * count(&launch.domain, sizes) as f64),
        Work::Fold { elements, combine, .. } => {
            Some((each(elements.function)? + each(*combine)?) * count(&elements.domain, sizes) as f64)
        }
        &Work::Product { left, result, .. } => {
            let depth = count(&program.streams[left].shape[..1], sizes);
            Some(2.0 * depth as f64 * count(&program.streams[result].shape, sizes) as f64)
        }
    });
    kernels.collect()
}

/// By expression, its operations and those of its operands. `callee` gives those inside a call.
pub(crate) fn of_expressions(function: &Function, callee: impl Fn(&Call) -> Option<f64>) -> Vec<Option<f64>> {
    let mut all: Vec<Option<f64>> = Vec::new();
    for expr in function.exprs.values() {
        let width = |id: &cgis_ir::ExprId| function.exprs[*id].ty.words();
        let own = match &expr.kind {
            ExprKind::Unary(UnaryOp::All | UnaryOp::Any, operand) => width(operand) - 1,
            ExprKind::Binary(BinaryOp::Dot, operand, _) => 2 * width(operand) - 1,
            ExprKind::Binary(BinaryOp::Cross, ..) => CROSS,
            ExprKind::Unary(..) | ExprKind::Binary(..) | ExprKind::Convert(_) => expr.ty.words(),
            _ => 0,
        };
        let operands: Option<Vec<f64>> = expr.kind.operands().iter().map(|id| all[id.index()]).collect();
        all.push(operands.and_then(|operands| match (&expr.kind, &operands[..]) {
            (ExprKind::Select { condition, .. }, &[test, accept, reject]) if width(condition) == 1 => {
                Some(test + accept.min(reject))
            }
            (ExprKind::Call(call), _) => Some(operands.iter().sum::<f64>() + callee(call)?),
            _ => Some(operands.iter().sum::<f64>() + f64::from(own)),
        }));
    }
    all
}

/// The fewest operations on the ways out of a block; infinite where there is no such way.
#[derive(Clone, Copy)]
struct Ways {
    /// To its end.
    through: f64,
    /// To a jump.
    jumping: f64,
}

impl Ways {
    const fn straight(through: f64) -> Self {
        Self { through, jumping: f64::INFINITY }
    }

    const fn least(self) -> f64 {
        self.through.min(self.jumping)
    }

    fn then(self, next: Self) -> Self {
        Self { through: self.through + next.through, jumping: self.jumping.min(self.through + next.jumping) }
    }
}

/// Counts within one function.
struct Counter<'a> {
    function: &'a Function,
    /// By function, for those before this one.
    functions: &'a [Option<f64>],
    exprs: Vec<Option<f64>>,
}

impl<'a> Counter<'a> {
    fn new(function: &'a Function, functions: &'a [Option<f64>]) -> Self {
        let exprs = of_expressions(function, |call| functions[function.callees[call.callee].index()]);
        Self { function, functions, exprs }
    }

    fn block(&self, block: &[Stmt]) -> Option<Ways> {
        block.iter().try_fold(Ways::straight(0.0), |ways, stmt| Some(ways.then(self.statement(&stmt.kind)?)))
    }

    fn statement(&self, kind: &StmtKind) -> Option<Ways> {
        let own = kind.operands().iter().map(|id| self.exprs[id.index()]).sum::<Option<f64>>()?;
        Some(match kind {
            StmtKind::Assign { .. } | StmtKind::Store { .. } => Ways::straight(own),
            StmtKind::Call(call) => Ways::straight(own + self.functions[self.function.callees[call.callee].index()]?),
            StmtKind::If { accept, reject, .. } => {
                let (a, b) = (self.block(&accept.body)?, self.block(&reject.body)?);
                Ways::straight(own).then(Ways { through: a.through.min(b.through), jumping: a.jumping.min(b.jumping) })
            }
            StmtKind::Loop(repeated) => {
                let round = own + self.block(&repeated.body)?.least() + self.block(&repeated.step)?.least();
                Ways::straight(round * f64::from(self.rounds(repeated)?))
            }
            StmtKind::Break | StmtKind::Continue | StmtKind::Return => Ways { through: f64::INFINITY, jumping: 0.0 },
        })
    }

    /// The rounds of a loop that nothing but its counter can end.
    fn rounds(&self, repeated: &Loop) -> Option<u32> {
        let condition = &self.function.exprs[repeated.condition].kind;
        let mut fixed = matches!(condition, ExprKind::Binary(op, ..) if op.is_comparison());
        walk(&repeated.body, &mut |stmt| fixed &= !matches!(stmt.kind, StmtKind::Break | StmtKind::Return));
        repeated.proved_rounds.filter(|_| fixed)
    }
}
