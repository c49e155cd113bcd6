//! Copies of functions that hand a value back to their callers.
//!
//! A tapped copy has two more `inout` parameters: the value, and whether it has been set. Expressions change no data,
//! so a statement stays as it is, and new statements before it compute the value a second time, under the conditions
//! of the `?:`, `and` and `or` around it. A call in an expression that leads to a tap is repeated in the same way.

use cgis_ir::{
    Arg, BinaryOp, Branch, Call, Constant, Expr, ExprId, ExprKind, Flow, Function, FunctionId, FunctionSource, Loop,
    Param, Place, Program, Selector, Stmt, StmtId, StmtKind, Type, Variable, VariableId, Vector,
};
use rustc_hash::FxHashMap;

use super::subject::TapPoint;

/// A function that is being written, with its side table.
pub(super) struct Builder {
    pub(super) function: Function,
    source: FunctionSource,
}

/// Writes the tapped copy of one function.
struct Tapper<'a> {
    builder: Builder,
    points: Vec<TapPoint>,
    /// The tapped copies of the functions that it may call.
    copies: &'a FxHashMap<FunctionId, FunctionId>,
    value: VariableId,
    reached: VariableId,
    /// A variable that is tapped at the function's end, and a `bool` that says whether it has had a value.
    watched: Option<(VariableId, VariableId)>,
}

/// The copy of a function that hands back what it sees at `points`, and what the `copies` of its callees see.
pub(super) fn tapped(
    program: &Program,
    id: FunctionId,
    points: Vec<TapPoint>,
    ty: &Type,
    copies: &FxHashMap<FunctionId, FunctionId>,
) -> Builder {
    let original = &program.functions[id];
    let mut builder = Builder::copy_of(program, id);
    let (value, reached) = (builder.variable("captured", ty.clone()), builder.variable("reached", Vector::BOOL.into()));
    builder.function.params.extend([value, reached].map(|variable| Param::Value(variable, Flow::InOut)));
    let mut body = Vec::new();
    let mut watched = None;
    if let [TapPoint::Variable(variable)] = points[..] {
        let has_value = builder.variable("has_value", Vector::BOOL.into());
        if original.params.iter().any(|param| matches!(param, Param::Value(it, _) if *it == variable)) {
            body.push(builder.set_flag(has_value, true));
        }
        watched = Some((variable, has_value));
    }
    let mut tapper = Tapper { builder, points, copies, value, reached, watched };
    body.extend(tapper.block(&original.body));
    tapper.leave(&mut body);
    tapper.builder.function.body = body;
    tapper.builder
}

impl Tapper<'_> {
    fn block(&mut self, block: &[Stmt]) -> Vec<Stmt> {
        let mut out = Vec::new();
        block.iter().for_each(|stmt| self.statement(stmt, &mut out));
        out
    }

    fn statement(&mut self, stmt: &Stmt, out: &mut Vec<Stmt>) {
        match &stmt.kind {
            StmtKind::Assign { place, value, .. } => {
                [*value].into_iter().chain(place.indices()).for_each(|operand| self.expr(operand, out));
                out.push(stmt.clone());
                self.after_write(place, out);
            }
            StmtKind::Call(call) => self.call(stmt.id, call.clone(), out),
            StmtKind::If { condition, accept, reject } => {
                self.expr(*condition, out);
                let [accept, reject] = [accept, reject].map(|side| Branch { body: self.block(&side.body), ..*side });
                out.push(Stmt { id: stmt.id, kind: StmtKind::If { condition: *condition, accept, reject } });
            }
            StmtKind::Loop(repeated) => self.repeat(stmt.id, repeated, out),
            StmtKind::Return => {
                self.leave(out);
                out.push(stmt.clone());
            }
            // The other values are computed only where it fails, and that ends the run.
            StmtKind::Assert { condition, .. } => {
                self.expr(*condition, out);
                out.push(stmt.clone());
            }
            StmtKind::Store(_) | StmtKind::Print(_) | StmtKind::Break | StmtKind::Continue => {
                stmt.kind.operands().into_iter().for_each(|operand| self.expr(operand, out));
                out.push(stmt.clone());
            }
        }
    }

    fn call(&mut self, id: StmtId, mut call: Call, out: &mut Vec<Stmt>) {
        call.operands().into_iter().for_each(|operand| self.expr(operand, out));
        let mut result = None;
        for (number, arg) in call.args.iter().enumerate() {
            if let Arg::Place(place) = arg
                && self.points.contains(&TapPoint::Result(id, number))
            {
                result = Some(self.builder.later_read(place, out));
            }
        }
        let written: Vec<Place> = call.places().cloned().collect();
        self.redirect(&mut call);
        out.push(Stmt { id, kind: StmtKind::Call(call) });
        written.iter().for_each(|place| self.after_write(place, out));
        if let Some(value) = result {
            self.take(value, out);
        }
    }

    /// Makes a call go to the tapped copy of its callee, if there is one.
    fn redirect(&mut self, call: &mut Call) {
        if let Some(&copy) = self.copies.get(&self.builder.function.callees[call.callee]) {
            call.callee = self.builder.function.callees.push(copy);
            call.args.extend([self.value, self.reached].map(|variable| Arg::Place(variable.into())));
        }
    }

    /// A loop's test and its step cannot hold new statements. If they need some, they move to the start of its body.
    fn repeat(&mut self, id: StmtId, repeated: &Loop, out: &mut Vec<Stmt>) {
        let mut test = Vec::new();
        let mut step = self.block(&repeated.step);
        let body = self.block(&repeated.body);
        self.expr(repeated.condition, &mut test);
        if test.is_empty() && step == repeated.step {
            return out.push(Stmt { id, kind: StmtKind::Loop(Loop { body, ..repeated.clone() }) });
        }
        let builder = &mut self.builder;
        let leave = vec![builder.statement(StmtKind::Break)];
        test.push(builder.choice(repeated.condition, Vec::new(), leave));
        if !repeated.test_first {
            step.append(&mut test);
        }
        let has_begun = builder.variable("has_begun", Vector::BOOL.into());
        out.push(builder.set_flag(has_begun, false));
        let is_later_iteration = builder.read(has_begun);
        let opening = vec![builder.choice(is_later_iteration, step, Vec::new()), builder.set_flag(has_begun, true)];
        let condition = builder.constant(Constant::bool(true));
        let body = [opening, test, body].concat();
        let kind = StmtKind::Loop(Loop { condition, test_first: true, body, step: Vec::new(), max_count: None });
        out.push(Stmt { id, kind });
    }

    /// Adds the statements that take whatever is tapped in an expression.
    fn expr(&mut self, id: ExprId, out: &mut Vec<Stmt>) {
        let Expr { kind, ty } = self.builder.function.exprs[id].clone();
        let is_bool = |ty: &Type| *ty == Vector::BOOL.into();
        match kind {
            ExprKind::Select { condition, accept, reject } if is_bool(&self.builder.function.exprs[condition].ty) => {
                self.sides(condition, [Some(accept), Some(reject)], out);
            }
            ExprKind::Binary(BinaryOp::And, left, right) if is_bool(&ty) => self.sides(left, [Some(right), None], out),
            ExprKind::Binary(BinaryOp::Or, left, right) if is_bool(&ty) => self.sides(left, [None, Some(right)], out),
            ExprKind::Call(call) if self.copies.contains_key(&self.builder.function.callees[call.callee]) => {
                call.operands().into_iter().for_each(|operand| self.expr(operand, out));
                let mut call = self.builder.copy_call(&call);
                call.args.push(Arg::Place(self.builder.variable("result", ty).into()));
                self.redirect(&mut call);
                out.push(self.builder.statement(StmtKind::Call(call)));
            }
            kind => kind.operands().into_iter().for_each(|operand| self.expr(operand, out)),
        }
        if self.points.contains(&TapPoint::Value(id)) {
            let value = self.builder.copy(id);
            self.take(value, out);
        }
    }

    /// The same for a condition, and for what is computed only if that holds, or only if it does not.
    fn sides(&mut self, condition: ExprId, sides: [Option<ExprId>; 2], out: &mut Vec<Stmt>) {
        self.expr(condition, out);
        let [accept, reject] = sides.map(|side| {
            let mut block = Vec::new();
            if let Some(side) = side {
                self.expr(side, &mut block);
            }
            block
        });
        if !accept.is_empty() || !reject.is_empty() {
            let condition = self.builder.copy(condition);
            out.push(self.builder.choice(condition, accept, reject));
        }
    }

    fn take(&mut self, value: ExprId, out: &mut Vec<Stmt>) {
        out.extend([self.builder.assign(self.value, value), self.builder.set_flag(self.reached, true)]);
    }

    fn after_write(&mut self, place: &Place, out: &mut Vec<Stmt>) {
        if let Some((_, has_value)) = self.watched.filter(|(variable, _)| *variable == place.variable) {
            out.push(self.builder.set_flag(has_value, true));
        }
    }

    /// Adds what has to happen when the function ends.
    fn leave(&mut self, out: &mut Vec<Stmt>) {
        if let Some((variable, has_value)) = self.watched {
            let value = self.builder.read(variable);
            let condition = self.builder.read(has_value);
            let mut taking = Vec::new();
            self.take(value, &mut taking);
            out.push(self.builder.choice(condition, taking, Vec::new()));
        }
    }
}

impl Builder {
    pub(super) fn copy_of(program: &Program, id: FunctionId) -> Self {
        Self { function: program.functions[id].clone(), source: program.sources.functions[id.index()].clone() }
    }

    pub(super) fn add_to(self, program: &mut Program) -> FunctionId {
        program.sources.functions.push(self.source);
        program.functions.push(self.function)
    }

    pub(super) fn variable(&mut self, name: &str, ty: Type) -> VariableId {
        self.source.scopes.push(self.source.span);
        self.function.variables.push(Variable { name: name.into(), ty })
    }

    pub(super) fn expr(&mut self, kind: ExprKind, ty: Type) -> ExprId {
        self.function.exprs.push(Expr { kind, ty })
    }

    pub(super) fn constant(&mut self, value: Constant) -> ExprId {
        self.expr(ExprKind::Constant(value.clone()), value.ty)
    }

    pub(super) fn read(&mut self, variable: VariableId) -> ExprId {
        self.expr(ExprKind::Variable(variable), self.function.variables[variable].ty.clone())
    }

    pub(super) fn statement(&mut self, kind: StmtKind) -> Stmt {
        self.source.statements.push(self.source.span);
        Stmt { id: StmtId::new(self.source.statements.len() - 1), kind }
    }

    pub(super) fn choice(&mut self, condition: ExprId, accept: Vec<Stmt>, reject: Vec<Stmt>) -> Stmt {
        let [accept, reject] = [accept, reject].map(|body| Branch { body, ..Branch::default() });
        self.statement(StmtKind::If { condition, accept, reject })
    }

    fn assign(&mut self, variable: VariableId, value: ExprId) -> Stmt {
        self.statement(StmtKind::Assign { place: variable.into(), components: None, value })
    }

    fn set_flag(&mut self, variable: VariableId, holds: bool) -> Stmt {
        let value = self.constant(Constant::bool(holds));
        self.assign(variable, value)
    }

    /// An expression for what `place` holds later on, with its indices as they are now.
    fn later_read(&mut self, place: &Place, out: &mut Vec<Stmt>) -> ExprId {
        let mut value = self.read(place.variable);
        for &selector in &place.path {
            let (kind, number) = match selector {
                Selector::Part(number) => (ExprKind::Field(value, number), number),
                Selector::Index(index) => {
                    let variable = self.variable("index", Vector::INT.into());
                    let index = self.copy(index);
                    out.push(self.assign(variable, index));
                    (ExprKind::Index(value, self.read(variable)), 0)
                }
            };
            value = self.expr(kind, self.function.exprs[value].ty.step(number).1);
        }
        value
    }

    /// A copy of a whole expression, since each may have only one user.
    fn copy(&mut self, id: ExprId) -> ExprId {
        let Expr { mut kind, ty } = self.function.exprs[id].clone();
        for operand in kind.operands_mut() {
            *operand = self.copy(*operand);
        }
        self.expr(kind, ty)
    }

    fn copy_call(&mut self, call: &Call) -> Call {
        let mut call = call.clone();
        for operand in call.operands_mut() {
            *operand = self.copy(*operand);
        }
        call
    }
}
