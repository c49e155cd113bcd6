//! Expressions, and the built-in functions.

use cgis_ir::{Base, ExprId, ExprKind, Type, UnaryOp, Vector};
use cgis_syntax::{TextRange, ast};

use crate::checker::Checker;
use crate::checker::integers::Origin;
use crate::checker::path::Path;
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
            ast::Expr::Index(index) => self.index(index)?,
            ast::Expr::Call(call) => Operand::Value(self.call_value(call)?),
            ast::Expr::Literal(literal) => Operand::Value(self.literal(literal)?),
            ast::Expr::StringLiteral(text) => {
                self.report(Code::TypeMismatch, range_of(text), "a string is no value")
                    .help("only `print` takes strings, and `assert` after its condition");
                return None;
            }
            ast::Expr::Vector(vector) => Operand::Value(self.vector_of(vector)?),
            ast::Expr::Paren(paren) => Operand::Value(self.value(&paren.inner()?)?),
            ast::Expr::Prefix(prefix) => Operand::Value(self.prefix(prefix)?),
            ast::Expr::Binary(binary) => Operand::Value(self.binary(binary)?),
            ast::Expr::Conditional(conditional) => Operand::Value(self.conditional(conditional)?),
        };
        if let Some(ty) = self.operand_type(&operand) {
            self.facts.types.push((range_of(expr), ty));
        }
        if let Operand::Value(value) = operand {
            self.note_value(range_of(expr), value);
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
        let value = self.operand(expr).and_then(|operand| self.operand_value(&operand));
        self.draft.has_gap |= value.is_none();
        value
    }

    /// The value of an expression that is about to be converted to the base type `to`, if that is known.
    pub(super) fn value_for(&mut self, expr: &ast::Expr, to: Option<Base>) -> Option<ExprId> {
        let term = self.term(expr);
        self.settle(term, to)
    }

    /// Notes the type that a place asks for.
    pub(super) fn expect(&mut self, range: TextRange, ty: Option<&Type>) {
        self.facts.expectations.extend(ty.map(|ty| (range, ty.clone())));
    }

    /// The value of a condition.
    pub(super) fn condition(&mut self, expr: Option<ast::Expr>) -> Option<ExprId> {
        self.converted(expr, Some(&Vector::BOOL.into()))
    }

    fn call_value(&mut self, call: &ast::Call) -> Option<ExprId> {
        match call.callee()? {
            ast::Callee::Name(name) => match self.index_axes(call) {
                Some(axes) => self.position(call, axes),
                None => match self.unreserved_type(name.text()) {
                    Some(ty) => self.conversion(call, &ty),
                    None if self.is_log_name(name.text()) => {
                        self.report(
                            Code::BadCall,
                            range_of(call),
                            format!("`{}` is a statement, not a value", name.text()),
                        );
                        None
                    }
                    None => self.call_as_value(call, &name),
                },
            },
            ast::Callee::Index(_) => self.position(call, self.index_axes(call)?),
            ast::Callee::Builtin(name) => self.builtin(call, Builtin::named(name.text())?),
            ast::Callee::Conversion(ty) => self.conversion(call, &Type::from_name(ty.text())?),
        }
    }

    /// The only argument of a built-in function or a conversion, which goes to the base type `to`.
    pub(super) fn only_argument(&mut self, call: &ast::Call, name: &str, to: Base) -> Option<(ExprId, TextRange)> {
        let args: Vec<_> = call.args().map(|arg| (self.value_for(&arg, Some(to)), range_of(&arg))).collect();
        if let [(value, range)] = args[..] {
            return Some((value?, range));
        }
        let message = format!("`{name}` takes one argument, but is given {}", args.len());
        self.report(Code::BadCall, range_of(call), message);
        if let Some(ty) = Vector::from_name(name) {
            self.advise_brackets(call, ty);
        }
        None
    }

    /// Adds to the last fault that `call` should be a vector of type `ty` in brackets.
    pub(super) fn advise_brackets(&mut self, call: &ast::Call, ty: Vector) {
        let args: Vec<String> = call.args().map(|arg| cgis_syntax::AstNode::syntax(&arg).to_string()).collect();
        let text = format!("[{}]", args.join(", "));
        if let Some(fault) = self.facts.faults.last_mut().filter(|_| !args.is_empty()) {
            fault.help(format!(
                "in CGiS, a vector is written `{text}` and has its entries' type; `{ty}(…)` converts it"
            ));
        }
    }

    fn builtin(&mut self, call: &ast::Call, builtin: &Builtin) -> Option<ExprId> {
        let (value, range) = self.only_argument(call, builtin.name, Base::Float)?;
        let logical = matches!(builtin.op, UnaryOp::All | UnaryOp::Any);
        let Some(ty) = self.vector(value).filter(|ty| ty.base.is_number() != logical) else {
            let wanted = if logical { "`bool`s" } else { "numbers" };
            let message = format!("`{}` takes {wanted}, but this is {}", builtin.name, a_type(self.ty(value)));
            let help = self.ty(value).items().map(|_| "apply it to each element or row, in a loop".into());
            self.report(Code::TypeMismatch, range, message).help = help;
            return None;
        };
        let real = ty.base.floating();
        let (operand, result) = match builtin.op {
            _ if logical => (ty, Vector::BOOL),
            UnaryOp::Abs if ty.base.is_integer() => return Some(self.magnitude(value, ty)),
            _ => (real.times(ty.width), real.times(ty.width)),
        };
        let value = self.convert(value, range, operand, true);
        Some(self.push(ExprKind::Unary(builtin.op, value), result))
    }

    /// The `abs` of an integer `value` of type `ty`, which is unsigned.
    fn magnitude(&mut self, mut value: ExprId, ty: Vector) -> ExprId {
        let was_signed = ty.base.is_signed_integer();
        if was_signed {
            value = self.push(ExprKind::Unary(UnaryOp::Abs, value), ty.base.unsigned().times(ty.width));
        }
        self.draft.origins.insert(value, Origin::Magnitude { was_signed });
        value
    }
}
