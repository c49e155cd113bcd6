//! Expressions, and the conversions that assignments apply to them.

use cgis_ir::{Base, ExprId, ExprKind, Type, UnaryOp, Vector};
use cgis_syntax::{TextRange, ast};

use crate::checker::Checker;
use crate::checker::names::Path;
use crate::extensions::Extension;
use crate::facts::{Conversion, Fault};
use crate::items::range_of;
use crate::words::a_type;
use crate::{Builtin, Code};

/// A checked expression. A path is left as it is until it is known whether it is read, written or a stream.
#[derive(Clone)]
pub(super) enum Operand {
    Path(Path),
    Value(ExprId),
}

impl Checker<'_> {
    pub(super) fn operand(&mut self, expr: &ast::Expr) -> Option<Operand> {
        let operand = match expr {
            ast::Expr::NameExpr(name) => self.name(&name.name()?)?,
            ast::Expr::Field(field) => self.field(field)?,
            ast::Expr::Index(index) => Operand::Value(self.index(index)?),
            ast::Expr::Call(call) => Operand::Value(self.call_value(call)?),
            ast::Expr::Literal(literal) => Operand::Value(self.literal(literal)?),
            ast::Expr::Vector(vector) => Operand::Value(self.vector_of(vector)?),
            ast::Expr::Paren(paren) => Operand::Value(self.value(&paren.inner()?)?),
            ast::Expr::Prefix(prefix) => Operand::Value(self.prefix(prefix)?),
            ast::Expr::Binary(binary) => Operand::Value(self.binary(binary)?),
            ast::Expr::Conditional(conditional) => Operand::Value(self.conditional(conditional)?),
        };
        if let Some(ty) = self.operand_type(&operand) {
            self.facts.types.push((range_of(expr), ty));
        }
        Some(operand)
    }

    fn name(&mut self, name: &ast::NameRef) -> Option<Operand> {
        match self.setting_name(name) {
            Some(value) => value.map(Operand::Value),
            None => self.resolve(name).map(Operand::Path),
        }
    }

    pub(super) fn operand_type(&self, operand: &Operand) -> Option<Type> {
        match operand {
            Operand::Path(path) => path.ty.clone(),
            Operand::Value(value) => Some(self.ty(*value).clone()),
        }
    }

    pub(super) fn operand_value(&mut self, operand: &Operand) -> Option<ExprId> {
        match operand {
            Operand::Path(path) => self.read(path),
            Operand::Value(value) => Some(*value),
        }
    }

    /// The value of an expression.
    pub(crate) fn value(&mut self, expr: &ast::Expr) -> Option<ExprId> {
        let operand = self.operand(expr)?;
        self.operand_value(&operand)
    }

    /// The value of an expression, converted to `ty` as an assignment does.
    pub(crate) fn converted(&mut self, expr: Option<ast::Expr>, ty: Option<&Type>) -> Option<ExprId> {
        let expr = expr?;
        self.expect(range_of(&expr), ty);
        let value = self.value(&expr)?;
        self.coerce(value, range_of(&expr), ty?)
    }

    /// Notes the type that a place asks for.
    pub(super) fn expect(&mut self, range: TextRange, ty: Option<&Type>) {
        self.facts.expectations.extend(ty.map(|ty| (range, ty.clone())));
    }

    /// Whether an assignment converts `from` to `to`.
    pub(super) fn converts(from: &Type, to: &Type) -> bool {
        match (from, to) {
            (Type::Vector(from), Type::Vector(to)) => {
                from.base.is_number() == to.base.is_number() && (from.width == to.width || from.width == 1)
            }
            _ => from == to,
        }
    }

    /// Converts `value` to `ty` as an assignment does.
    pub(super) fn coerce(&mut self, value: ExprId, range: TextRange, ty: &Type) -> Option<ExprId> {
        if !Self::converts(self.ty(value), ty) {
            self.mismatch(range, &self.ty(value).clone(), ty);
            return None;
        }
        Some(ty.as_vector().map_or(value, |ty| self.convert(value, range, ty, false)))
    }

    /// Applies a conversion that is allowed, and notes it.
    pub(super) fn convert(&mut self, value: ExprId, range: TextRange, to: Vector, operand: bool) -> ExprId {
        if let Some(from) = self.vector(value).filter(|&from| from != to) {
            self.facts.conversions.push(Conversion { range, from, to, operand });
        }
        self.cast(value, to)
    }

    /// Reports a value of type `found` where `wanted` belongs, with the way from one to the other.
    pub(super) fn mismatch(&mut self, range: TextRange, found: &Type, wanted: &Type) -> &mut Fault {
        let help = match (found.as_vector(), wanted.as_vector()) {
            (Some(found), Some(wanted)) => match (found.base, wanted.base) {
                (Base::Bool, Base::Bool) if wanted.width == 1 => {
                    "join the components with `hand(…)` or `hor(…)`".into()
                }
                (Base::Bool, base) if base.is_number() => "a `bool` is no number; write `condition ? 1 : 0`".into(),
                (base, Base::Bool) if base.is_number() => "a number is no `bool`; compare it, as in `n != 0`".into(),
                _ if found.width > wanted.width => {
                    format!("pick components with a swizzle, such as `.{}`", &"xyzw"[..wanted.width.into()])
                }
                _ => "build the longer vector in brackets, as in `[v, 0]`".into(),
            },
            (None, None) => "structs match only by name".into(),
            (None, _) => "pick one of its fields".into(),
            (_, None) => format!("declare a variable with braces, as in `{wanted} s = {{…}};`"),
        };
        let message = format!("{} is needed here, but this is {}", a_type(wanted), a_type(found));
        self.report(Code::TypeMismatch, range, message).help(help)
    }

    /// The value of a condition.
    pub(super) fn condition(&mut self, expr: Option<ast::Expr>) -> Option<ExprId> {
        self.converted(expr, Some(&Vector::BOOL.into()))
    }

    fn call_value(&mut self, call: &ast::Call) -> Option<ExprId> {
        match call.callee()? {
            ast::Callee::Name(name) => match self.index_axes(call) {
                Some(axes) => self.position(call, axes),
                None => self.call_as_value(call, &name),
            },
            ast::Callee::Index(_) => self.position(call, self.index_axes(call)?),
            ast::Callee::Builtin(name) => self.builtin(call, Builtin::named(name.text())?),
            ast::Callee::Conversion(ty) => self.conversion(call, Vector::from_name(ty.text())?),
        }
    }

    /// The only argument of a built-in function or a conversion.
    fn only_argument(&mut self, call: &ast::Call, name: &str) -> Option<(ExprId, TextRange)> {
        let args: Vec<_> = call.args().map(|arg| (self.value(&arg), range_of(&arg))).collect();
        if let [(value, range)] = args[..] {
            return Some((value?, range));
        }
        let message = format!("`{name}` takes one argument, but is given {}", args.len());
        self.report(Code::BadCall, range_of(call), message);
        if Vector::from_name(name).is_some() {
            self.offer_brackets(call);
        }
        None
    }

    /// Adds to the last fault that `call` should be a vector in brackets.
    pub(super) fn offer_brackets(&mut self, call: &ast::Call) {
        let args: Vec<String> = call.args().map(|arg| cgis_syntax::AstNode::syntax(&arg).to_string()).collect();
        let (site, text) = (self.facts.site(range_of(call)), format!("[{}]", args.join(", ")));
        if let Some(fault) = self.facts.faults.last_mut().filter(|_| !args.is_empty()) {
            fault.help(format!("in CGiS, a vector is written `{text}`")).fix(
                "Write the vector in brackets",
                site,
                text,
            );
        }
    }

    fn builtin(&mut self, call: &ast::Call, builtin: &Builtin) -> Option<ExprId> {
        let (value, range) = self.only_argument(call, builtin.name)?;
        let logical = matches!(builtin.op, UnaryOp::All | UnaryOp::Any);
        let Some(ty) = self.vector(value).filter(|ty| ty.base.is_number() != logical) else {
            let wanted = if logical { "`bool`s" } else { "numbers" };
            let message = format!("`{}` takes {wanted}, but this is {}", builtin.name, a_type(self.ty(value)));
            self.report(Code::TypeMismatch, range, message);
            return None;
        };
        let (operand, result) = match (builtin.op, ty.base) {
            _ if logical => (ty, Vector::BOOL),
            (UnaryOp::Abs, Base::Uint) => return Some(value),
            (UnaryOp::Abs, Base::Int) => (ty, Base::Uint.times(ty.width)),
            _ => (Base::Float.times(ty.width), Base::Float.times(ty.width)),
        };
        let value = self.convert(value, range, operand, true);
        Some(self.push(ExprKind::Unary(builtin.op, value), result))
    }

    fn conversion(&mut self, call: &ast::Call, ty: Vector) -> Option<ExprId> {
        self.extension(range_of(call), Extension::Conversion);
        let (value, range) = self.only_argument(call, &ty.to_string())?;
        if !ty.base.is_number() {
            self.report(Code::TypeMismatch, range_of(call), format!("nothing converts to `{ty}`"))
                .help("compare a number instead, as in `n != 0`");
            return None;
        }
        if !Self::converts(self.ty(value), &ty.into()) {
            return self.coerce(value, range, &ty.into());
        }
        Some(self.cast(value, ty))
    }
}
