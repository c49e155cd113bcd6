//! The function that is being built, and the ways to add to it. Nothing here reports a fault.

use cgis_ir::{
    BinaryOp, Constant, Expr, ExprId, ExprKind, Flow, Function, Param, Place, Selector, Stmt, StmtId, StmtKind,
    StreamParam, StreamParamId, Swizzle, Type, UnaryOp, Variable, VariableId, Vector,
};
use cgis_syntax::TextRange;
use rustc_hash::FxHashMap;

use crate::checker::Capture;
use crate::checker::integers::{Provenance, inherited_provenance};
use crate::checker::loops::{Use, UseKind};
use crate::checker::path::{Path, Segment};
use crate::decl::Instance;
use crate::symbol::Storage;

/// The function that is being built.
#[derive(Default)]
pub(crate) struct Draft {
    pub(super) function: Function,
    pub(super) callees: Vec<Instance>,
    pub(super) statements: Vec<TextRange>,
    pub(super) scopes: Vec<TextRange>,
    pub(super) expressions: Vec<(TextRange, ExprId)>,
    /// The statements of the innermost open block.
    pub(super) block: Vec<Stmt>,
    /// What each of its first parameters stands for.
    pub(super) captures: Vec<Capture>,
    /// Whether it is a kernel that is written in a `forall`.
    pub(super) is_inline: bool,
    pub(super) has_gap: bool,
    pub(super) uses: Vec<Use>,
    pub(super) provenance: FxHashMap<ExprId, Provenance>,
}

impl Draft {
    /// Adds an expression, folded if its operands are constants.
    pub(super) fn push(&mut self, kind: ExprKind, ty: impl Into<Type>) -> ExprId {
        let provenance = inherited_provenance(self, &kind);
        let exprs = &mut self.function.exprs;
        let mut expr = Expr { kind, ty: ty.into() };
        // Written out, the zero of an array would take much room and hide what it is.
        let stays = expr.kind == ExprKind::Zero && expr.ty.as_vector().is_none();
        if !stays && let Some(value) = cgis_ir::fold(&expr, exprs) {
            expr.kind = ExprKind::Constant(value);
        }
        let value = exprs.push(expr);
        self.provenance.extend(provenance.map(|provenance| (value, provenance)));
        value
    }

    pub(super) fn push_constant(&mut self, value: Constant) -> ExprId {
        let ty = value.ty.clone();
        self.function.exprs.push(Expr { kind: ExprKind::Constant(value), ty })
    }

    /// Adds an operation whose result has the type of its operands.
    pub(super) fn push_binary(&mut self, op: BinaryOp, left: ExprId, right: ExprId) -> ExprId {
        self.push(ExprKind::Binary(op, left, right), self.ty(left).clone())
    }

    pub(super) fn push_variable(&mut self, variable: VariableId) -> ExprId {
        self.push(ExprKind::Variable(variable), self.function.variables[variable].ty.clone())
    }

    /// The field of `value` that `fields` lead to.
    pub(super) fn push_fields(&mut self, value: ExprId, fields: &[u32]) -> ExprId {
        let field = |value, &index| self.push(ExprKind::Field(value, index), self.ty(value).at(&[index]).clone());
        fields.iter().fold(value, field)
    }

    pub(super) fn ty(&self, value: ExprId) -> &Type {
        &self.function.exprs[value].ty
    }

    pub(super) fn vector(&self, value: ExprId) -> Option<Vector> {
        self.ty(value).as_vector()
    }

    pub(crate) fn constant(&self, value: ExprId) -> Option<Constant> {
        if let ExprKind::Constant(constant) = &self.function.exprs[value].kind { Some(constant.clone()) } else { None }
    }

    /// Adds a variable. One of unknown type gets any, since such code is never run.
    pub(super) fn add_variable(&mut self, name: &str, ty: Option<&Type>, scope: TextRange) -> VariableId {
        self.scopes.push(scope);
        self.function.variables.push(Variable { name: name.into(), ty: or_any(ty) })
    }

    pub(super) fn add_stream(&mut self, name: &str, ty: Option<&Type>, dimensions: usize, flow: Flow) -> StreamParamId {
        self.function.streams.push(StreamParam {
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

    /// Numbers a statement, before those inside it.
    pub(super) fn number(&mut self, range: TextRange) -> StmtId {
        self.statements.push(range);
        StmtId::new(self.statements.len() - 1)
    }

    pub(super) fn emit(&mut self, kind: StmtKind, range: TextRange) {
        let id = self.number(range);
        self.block.push(Stmt { id, kind });
    }

    pub(super) fn emit_assign(&mut self, place: Place, value: ExprId, range: TextRange) {
        self.emit(StmtKind::Assign { place, components: None, value }, range);
    }

    /// The parameter of the closure for `capture`, which `add` makes at its first use with this flow. A kernel in a
    /// `forall` has one for all flows, so that its statements see each other's assignments.
    pub(super) fn capture(&mut self, capture: Capture, flow: Flow, add: impl FnOnce(&mut Self) -> Param) -> Param {
        let Draft { function, captures, is_inline, .. } = self;
        let fits =
            |(known, param): (&Capture, &Param)| *known == capture && (*is_inline || function.flow(*param) == flow);
        let Some(index) = captures.iter().zip(&function.params).position(fits) else {
            let param = add(self);
            self.function.params.push(param);
            self.captures.push(capture);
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

    /// Changes a vector's base type and repeats it, as needed. The caller has made sure that this is allowed.
    pub(super) fn cast(&mut self, mut value: ExprId, to: Vector) -> ExprId {
        let Some(from) = self.vector(value) else { return value };
        if from.base != to.base {
            value = self.push(ExprKind::Convert(value), to.base.times(from.width));
        }
        if from.width != to.width {
            value = self.push(ExprKind::Swizzle(value, Swizzle::new((0..to.width).map(|_| 0))), to);
        }
        value
    }

    /// The variable through which a closure reaches a global value.
    pub(super) fn capture_value(
        &mut self,
        capture: Capture,
        name: &str,
        ty: &Type,
        flow: Flow,
        range: TextRange,
    ) -> Option<VariableId> {
        match self.capture(capture, flow, |this| Param::Value(this.add_variable(name, Some(ty), range), flow)) {
            Param::Value(variable, _) => Some(variable),
            Param::Stream(_) => None,
        }
    }

    /// The way that `segments` take, as a place has it.
    pub(super) fn selectors(&mut self, segments: &[Segment]) -> Vec<Selector> {
        let selector = |segment: &Segment| match segment {
            Segment::Part(number) => Selector::Part(*number),
            Segment::Component(number) => Selector::Index(self.push_constant(Constant::int((*number).into()))),
            Segment::Index(index, _) => Selector::Index(*index),
        };
        segments.iter().map(selector).collect()
    }

    /// What `segment` leads to in `value`.
    pub(super) fn push_segment(&mut self, value: ExprId, segment: &Segment) -> ExprId {
        let kind = match segment {
            Segment::Part(number) => ExprKind::Field(value, *number),
            Segment::Component(number) => ExprKind::Swizzle(value, Swizzle::new([*number])),
            Segment::Index(index, _) => ExprKind::Index(value, *index),
        };
        self.push(kind, self.ty(value).step(segment.number().unwrap_or(0)).1)
    }

    pub(super) fn swizzled(&mut self, value: ExprId, ty: Vector, swizzle: Swizzle) -> ExprId {
        self.push(ExprKind::Swizzle(value, swizzle), ty.base.times(swizzle.width()))
    }

    /// Whether `path` lies in an `inplace` parameter.
    pub(super) fn is_in_place(&self, path: &Path) -> bool {
        matches!(path.symbol.storage, Storage::StreamParam { id, .. } if self.function.streams[id].is_in_place)
    }

    /// Whether a procedure is called in `value`.
    pub(super) fn has_call(&self, value: ExprId) -> bool {
        let function = &self.function;
        let mut found = false;
        function.walk_expr(value, &mut |id| found |= matches!(function.exprs[id].kind, ExprKind::Call(_)));
        found
    }

    /// Whether `value` only compares and joins what is at hand. It can then neither fault nor take long, so nobody
    /// can tell whether a short circuit skips it.
    pub(super) fn is_harmless(&self, value: ExprId) -> bool {
        let function = &self.function;
        let mut harmless = true;
        function.walk_expr(value, &mut |id| {
            harmless &= match function.exprs[id].kind {
                ExprKind::Constant(_) | ExprKind::Variable(_) | ExprKind::Position(_) | ExprKind::Extent(..) => true,
                ExprKind::Field(..) | ExprKind::Swizzle(..) | ExprKind::Compose(_) | ExprKind::Select { .. } => true,
                ExprKind::Unary(op, _) => matches!(op, UnaryOp::Not | UnaryOp::All | UnaryOp::Any),
                ExprKind::Binary(op, ..) => {
                    op.is_comparison() || matches!(op, BinaryOp::And | BinaryOp::Or | BinaryOp::Xor)
                }
                _ => false,
            };
        });
        harmless
    }

    /// Notes a use of `path`, or of those components of it.
    pub(super) fn note_use(&mut self, path: &Path, components: Option<&[u8]>, kind: UseKind) {
        self.uses.push(Use::new(path, components, kind));
    }
}

fn or_any(ty: Option<&Type>) -> Type {
    ty.cloned().unwrap_or(Vector::BOOL.into())
}
