//! Adds expressions, variables and statements to the function that is being built.

use cgis_ir::{
    BinaryOp, Constant, Expr, ExprId, ExprKind, Flow, Param, Place, Stmt, StmtId, StmtKind, StreamParam, StreamParamId,
    Swizzle, Type, Variable, VariableId, Vector,
};
use cgis_syntax::TextRange;

use crate::checker::{Capture, Checker, Closure, Draft, Unlinked};

impl Checker<'_> {
    /// Adds an expression, folded if its operands are constants.
    pub(super) fn push(&mut self, kind: ExprKind, ty: impl Into<Type>) -> ExprId {
        let provenance = self.inherited_provenance(&kind);
        let exprs = &mut self.draft.function.exprs;
        let mut expr = Expr { kind, ty: ty.into() };
        // Written out, the zero of an array would take much room and hide what it is.
        let stays = expr.kind == ExprKind::Zero && expr.ty.as_vector().is_none();
        if !stays && let Some(value) = cgis_ir::fold(&expr, exprs) {
            expr.kind = ExprKind::Constant(value);
        }
        let value = exprs.push(expr);
        self.draft.provenance.extend(provenance.map(|provenance| (value, provenance)));
        value
    }

    pub(super) fn push_constant(&mut self, value: Constant) -> ExprId {
        let ty = value.ty.clone();
        self.draft.function.exprs.push(Expr { kind: ExprKind::Constant(value), ty })
    }

    /// Adds an operation whose result has the type of its operands.
    pub(super) fn push_binary(&mut self, op: BinaryOp, left: ExprId, right: ExprId) -> ExprId {
        self.push(ExprKind::Binary(op, left, right), self.ty(left).clone())
    }

    pub(super) fn push_variable(&mut self, variable: VariableId) -> ExprId {
        self.push(ExprKind::Variable(variable), self.draft.function.variables[variable].ty.clone())
    }

    /// The field of `value` that `fields` lead to.
    pub(super) fn push_fields(&mut self, value: ExprId, fields: &[u32]) -> ExprId {
        let field = |value, &index| self.push(ExprKind::Field(value, index), self.ty(value).at(&[index]).clone());
        fields.iter().fold(value, field)
    }

    pub(crate) fn ty(&self, value: ExprId) -> &Type {
        &self.draft.function.exprs[value].ty
    }

    pub(crate) fn vector(&self, value: ExprId) -> Option<Vector> {
        self.ty(value).as_vector()
    }

    pub(crate) fn constant(&self, value: ExprId) -> Option<Constant> {
        if let ExprKind::Constant(constant) = &self.draft.function.exprs[value].kind {
            Some(constant.clone())
        } else {
            None
        }
    }

    /// Changes a vector's base type and repeats it, as needed. The caller has made sure that this is allowed.
    pub(crate) fn cast(&mut self, mut value: ExprId, to: Vector) -> ExprId {
        let Some(from) = self.vector(value) else { return value };
        if from.base != to.base {
            self.warn_of_lost_fraction(value, to.base);
            value = self.push(ExprKind::Convert(value), to.base.times(from.width));
        }
        if from.width != to.width {
            value = self.push(ExprKind::Swizzle(value, Swizzle::new((0..to.width).map(|_| 0))), to);
        }
        value
    }

    /// Adds a variable. One of unknown type gets any, since such code is never run.
    pub(super) fn add_variable(&mut self, name: &str, ty: Option<&Type>, scope: TextRange) -> VariableId {
        self.draft.scopes.push(scope);
        self.draft.function.variables.push(Variable { name: name.into(), ty: or_any(ty) })
    }

    pub(super) fn add_stream(&mut self, name: &str, ty: Option<&Type>, dimensions: usize, flow: Flow) -> StreamParamId {
        self.draft.function.streams.push(StreamParam {
            name: name.into(),
            element: or_any(ty),
            dimensions: dimensions as u8,
            flow,
            border: None,
            is_in_place: false,
        })
    }

    /// Stores `value` in a new variable.
    pub(super) fn temporary(&mut self, name: &str, value: ExprId, range: TextRange) -> VariableId {
        let variable = self.add_variable(name, Some(&self.ty(value).clone()), range);
        self.emit_assign(variable.into(), value, range);
        variable
    }

    /// Notes that the text at `range` has become `value`, if it is computed at each position, so that it can be
    /// captured.
    pub(super) fn note_value(&mut self, range: TextRange, value: ExprId) {
        if self.is_in_kernel() || self.domain.is_some() {
            self.draft.expressions.push((range, value));
        }
    }

    /// Numbers a statement, before those inside it.
    pub(super) fn number(&mut self, range: TextRange) -> StmtId {
        self.draft.statements.push(range);
        StmtId::new(self.draft.statements.len() - 1)
    }

    pub(super) fn emit(&mut self, kind: StmtKind, range: TextRange) {
        let id = self.number(range);
        self.draft.block.push(Stmt { id, kind });
    }

    pub(super) fn emit_assign(&mut self, place: Place, value: ExprId, range: TextRange) {
        self.emit(StmtKind::Assign { place, components: None, value }, range);
    }

    /// The statements that `fill` emits.
    pub(super) fn collect(&mut self, fill: impl FnOnce(&mut Self)) -> Vec<Stmt> {
        let outer = std::mem::take(&mut self.draft.block);
        fill(self);
        std::mem::replace(&mut self.draft.block, outer)
    }

    /// The parameter of the closure for `capture`, which `add` makes at its first use with this flow. A kernel in a
    /// `forall` has one for all flows, so that its statements see each other's assignments.
    pub(super) fn capture(&mut self, capture: Capture, flow: Flow, add: impl FnOnce(&mut Self) -> Param) -> Param {
        let Draft { function, captures, is_inline, .. } = &mut self.draft;
        let fits =
            |(known, param): (&Capture, &Param)| *known == capture && (*is_inline || function.flow(*param) == flow);
        let Some(index) = captures.iter().zip(&function.params).position(fits) else {
            let param = add(self);
            self.draft.function.params.push(param);
            self.draft.captures.push(capture);
            return param;
        };
        if function.flow(function.params[index]) != flow {
            match &mut function.params[index] {
                Param::Value(_, known) => *known = Flow::InOut,
                Param::Stream(stream) => function.streams[*stream].flow = Flow::InOut,
            }
        }
        function.params[index]
    }

    /// Ends the function, and starts an empty one.
    pub(super) fn finish(&mut self, name: &str, range: TextRange) -> Closure {
        let mut draft = std::mem::take(&mut self.draft);
        draft.function.name = name.into();
        draft.function.body = draft.block;
        let code = Unlinked {
            function: draft.function,
            callees: draft.callees,
            site: self.facts.site(range),
            statements: draft.statements,
            scopes: draft.scopes,
            expressions: draft.expressions,
            is_wrapper: true,
            has_gap: draft.has_gap,
        };
        Closure { code, captures: draft.captures }
    }

    /// Ends a closure that gives `value` through one more parameter.
    pub(crate) fn finish_formula(&mut self, name: &str, range: TextRange, value: ExprId) -> Closure {
        let result = self.temporary("result", value, range);
        self.draft.function.params.push(Param::Value(result, Flow::Out));
        self.finish(name, range)
    }

    /// Drops a faulty closure.
    pub(super) fn discard(&mut self) {
        self.draft = Default::default();
    }
}

fn or_any(ty: Option<&Type>) -> Type {
    ty.cloned().unwrap_or(Vector::BOOL.into())
}
