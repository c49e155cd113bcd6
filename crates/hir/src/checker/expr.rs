//! Expressions, with the built-in functions and `?:`.

use cgis_ir::{Base, ExprId, ExprKind, Type, UnaryOp, Vector};
use cgis_syntax::{AstNode, TextRange, ast};

use crate::builtins::INDEX_FUNCTIONS;
use crate::checker::Checker;
use crate::checker::integers::Provenance;
use crate::checker::path::Path;
use crate::decl::{Instance, callable_named, signature};
use crate::extensions::Extension;
use crate::items::range_of;
use crate::words::{a_type, count};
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
            Operand::Value(value) => Some(self.draft.ty(*value).clone()),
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
        self.finish_term(term, to)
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
        if let Some(fault) = self.facts.faults.last_mut()
            && !args.is_empty()
        {
            fault.help(format!(
                "in CGiS, a vector is written `{text}` and has its entries' type; `{ty}(…)` converts it"
            ));
        }
    }

    fn builtin(&mut self, call: &ast::Call, builtin: &Builtin) -> Option<ExprId> {
        let (value, range) = self.only_argument(call, builtin.name, Base::Float)?;
        let logical = matches!(builtin.op, UnaryOp::All | UnaryOp::Any);
        let Some(ty) = self.draft.vector(value).filter(|ty| ty.base.is_number() != logical) else {
            let wanted = if logical { "`bool`s" } else { "numbers" };
            let message = format!("`{}` takes {wanted}, but this is {}", builtin.name, a_type(self.draft.ty(value)));
            let help = self.draft.ty(value).items().map(|_| "apply it to each element or row, in a loop".into());
            self.report(Code::TypeMismatch, range, message).help = help;
            return None;
        };
        let real = ty.base.floating();
        let (operand, result) = match builtin.op {
            _ if logical => (ty, Vector::BOOL),
            UnaryOp::Abs if ty.base.is_integer() => return Some(self.magnitude(value, ty)),
            _ => (real.times(ty.width), real.times(ty.width)),
        };
        let value = self.convert_operand(value, range, operand);
        Some(self.draft.push(ExprKind::Unary(builtin.op, value), result))
    }

    /// The `abs` of an integer `value` of type `ty`, which is unsigned.
    fn magnitude(&mut self, mut value: ExprId, ty: Vector) -> ExprId {
        let was_signed = ty.base.is_signed_integer();
        if was_signed {
            value = self.draft.push(ExprKind::Unary(UnaryOp::Abs, value), ty.base.unsigned().times(ty.width));
        }
        self.draft.provenance.insert(value, Provenance::Magnitude { was_signed });
        value
    }

    pub(super) fn conditional(&mut self, conditional: &ast::Conditional) -> Option<ExprId> {
        let condition = conditional.condition().and_then(|condition| self.selector_value(&condition));
        let ((accept, left), (reject, right)) =
            (self.term_side(conditional.then_value()), self.term_side(conditional.else_value()));
        let base = self.term_base(&accept).zip(self.term_base(&reject)).map(|(a, b)| a.max(b));
        let (accept, reject) = (self.finish_term(accept, base), self.finish_term(reject, base));
        let (mut accept, mut reject) = (accept?, reject?);
        let (a, b) = (self.draft.ty(accept).clone(), self.draft.ty(reject).clone());
        let wide =
            condition.and_then(|(value, range)| Some((self.draft.vector(value).filter(|ty| ty.width > 1)?, range)));
        match (&a, &b) {
            (Type::Vector(a), Type::Vector(b)) => {
                let mut common = self.meet("`?:`", right, (*a, left), (*b, right))?;
                if let Some((mask, range)) = wide {
                    common.width = self.per_component(mask, range, &common.into())?;
                }
                (accept, reject) =
                    (self.convert_operand(accept, left, common), self.convert_operand(reject, right, common));
            }
            _ if let Some((mask, range)) = wide => {
                self.per_component(mask, range, if a.as_vector().is_some() { &b } else { &a })?;
            }
            (Type::Matrix(first), Type::Matrix(second)) if first.length == second.length => {
                let base = base?;
                let side = first.length as u8;
                accept = self.matrix_operand_as((accept, left), base, side);
                reject = self.matrix_operand_as((reject, right), base, side);
            }
            _ if a == b => {}
            _ => {
                let site = self.facts.site(left);
                let fault = self.mismatch(right, &b, &a).also(site, format!("the other side is `{a}`"));
                if a.items().or(b.items()).is_some() {
                    fault.help("give both sides one type");
                }
                return None;
            }
        }
        Some(
            self.draft
                .push(ExprKind::Select { condition: condition?.0, accept, reject }, self.draft.ty(accept).clone()),
        )
    }

    /// The condition of a `?:`, which is a `bool` of any width.
    fn selector_value(&mut self, condition: &ast::Expr) -> Option<(ExprId, TextRange)> {
        let range = range_of(condition);
        let single = Vector::BOOL.into();
        self.expect(range, Some(&single));
        let value = self.choice_condition(condition)?;
        if self.draft.vector(value).is_some_and(|ty| ty.base == Base::Bool && ty.width > 1) {
            self.extension(range, Extension::VectorChoice);
            return Some((value, range));
        }
        Some((self.coerce(value, range, &single)?, range))
    }

    /// The width of the result, if the condition `mask` can choose between the components of such `sides`.
    fn per_component(&mut self, mask: Vector, range: TextRange, sides: &Type) -> Option<u8> {
        if sides.as_vector().is_some_and(|ty| ty.width == 1 || ty.width == mask.width) {
            return Some(mask.width);
        }
        self.report(Code::TypeMismatch, range, format!("{} cannot choose between `{sides}`s", a_type(mask)))
            .help("it chooses per component, between vectors as wide; `hand(…)` or `hor(…)` makes one `bool` of it");
        None
    }

    /// Notes that the text at `range` has become `value`, if it is computed at each position, so that it can be
    /// captured.
    pub(super) fn note_value(&mut self, range: TextRange, value: ExprId) {
        if self.is_in_kernel() || self.domain.is_some() {
            self.draft.expressions.push((range, value));
        }
    }

    /// The axes that `call` reads, if it is `indexX(a)` or a function like it.
    pub(super) fn index_axes(&self, call: &ast::Call) -> Option<&'static [u8]> {
        let axes = |name: &str| INDEX_FUNCTIONS.into_iter().find(|(known, _)| *known == name).map(|(_, axes)| axes);
        match call.callee()? {
            ast::Callee::Index(token) => axes(token.text()),
            // The newer names are not reserved: a procedure that can be called in this way comes first.
            ast::Callee::Name(name) => {
                let found = axes(name.text())?;
                self.domain.as_ref()?;
                let callable = callable_named(self.db, self.root, name.text().into()).as_ref();
                let own =
                    callable.and_then(|it| it.instance.clone()).map(|it: Instance| signature(self.db, self.root, it));
                let is_hidden = own.is_some_and(|own| own.gives_value() && own.params.len() == call.args().count() + 1);
                if is_hidden { None } else { Some(found) }
            }
            _ => None,
        }
    }

    /// The value of `indexX(a)` or a function like it.
    fn position(&mut self, call: &ast::Call, axes: &[u8]) -> Option<ExprId> {
        let range = range_of(call);
        let name = call.syntax().first_token()?;
        let args: Vec<Option<Operand>> = call.args().map(|arg| self.operand(&arg)).collect();
        let args: Vec<Operand> = args.into_iter().collect::<Option<_>>()?;
        let path = if let [Operand::Path(path)] = &args[..] {
            Some(path).filter(|path| path.fields.is_empty() && path.inner.is_empty())
        } else {
            None
        };
        let Some(stream) = path.and_then(|path| path.symbol.iterated()) else {
            self.report(Code::BadCall, range, format!("`{name}` takes one iterator"))
                .help(format!("write `{name}(a)` as an argument in a `forall (a in A)`"));
            return None;
        };
        let needed = usize::from(*axes.last()?) + 1;
        if stream.dimensions() < needed {
            let message = format!(
                "`{name}` needs {}, but `{}` has {}",
                count(needed, "dimension"),
                stream.name,
                stream.dimensions()
            );
            self.report(Code::BadCall, range, message).also(stream.site.clone(), "declared here");
            return None;
        }
        if needed == 3 {
            self.extension(range, Extension::ThirdDimension);
        }
        let parts: Vec<ExprId> =
            axes.iter().map(|&axis| self.draft.push(ExprKind::Position(axis), Vector::INT)).collect();
        Some(if let [only] = parts[..] {
            only
        } else {
            self.draft.push(ExprKind::Compose(parts), Base::Int.times(axes.len() as u8))
        })
    }
}
