//! Literal expressions, which are worked out in 64 bits where they are converted to a 64-bit type.
//!
//! Where one goes is known only once its neighbours have been checked. So it waits as a [`Term`], with the base type
//! that it has in 32 bits, and is checked when it is settled. Only the conditions of its `?:`s can mention names. They
//! are checked at once, so that all names are still met in text order.

use cgis_ir::{Base, ExprId, UnaryOp};
use cgis_syntax::{AstNode, SyntaxKind, SyntaxNode, TextRange, ast};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::Builtin;
use crate::checker::Checker;
use crate::checker::operators::result_base;
use crate::items::range_of;

/// An expression that has been checked, unless it is a literal expression.
pub(super) enum Term {
    Value(Option<ExprId>),
    Literal(Literal),
}

/// A literal expression that waits to learn where it goes.
pub(super) struct Literal {
    expr: ast::Expr,
    /// Its base type in 32 bits, by which it meets other operands.
    base: Base,
    conditions: FxHashMap<TextRange, Option<ExprId>>,
}

/// The types that literals have.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Precision {
    /// `int`, `uint` and `float`.
    Single,
    /// `long`, `ulong` and `double`.
    Double,
    /// The same, but decimal integers are `ulong`s, since one of them fits nothing else.
    Unsigned,
    /// The first that fits. The value goes to a type that is faulty or a template's variable.
    Open,
}

/// The checker's state for literal expressions.
#[derive(Default)]
pub(super) struct Literals {
    /// Of the one that is being settled, if any.
    precision: Option<Precision>,
    conditions: FxHashMap<TextRange, Option<ExprId>>,
    /// Operations that are known to be none, so that a long chain is walked once.
    others: FxHashSet<SyntaxNode>,
}

impl Literals {
    pub(super) fn precision(&self) -> Precision {
        self.precision.unwrap_or(Precision::Single)
    }

    /// The base type of `expr` in 32 bits, if it is a literal expression.
    fn base(&mut self, expr: &ast::Expr) -> Option<Base> {
        match expr {
            ast::Expr::Literal(literal) => Some(match literal.token()?.kind() {
                SyntaxKind::Int => Base::Int,
                SyntaxKind::Hex => Base::Uint,
                SyntaxKind::Float => Base::Float,
                _ => Base::Bool,
            }),
            ast::Expr::NameExpr(_) | ast::Expr::Field(_) | ast::Expr::StringLiteral(_) => None,
            _ if self.others.contains(expr.syntax()) => None,
            _ => {
                let base = self.operation_base(expr);
                self.others.extend(base.is_none().then(|| expr.syntax().clone()));
                base
            }
        }
    }

    fn operation_base(&mut self, expr: &ast::Expr) -> Option<Base> {
        match expr {
            ast::Expr::Paren(paren) => self.base(&paren.inner()?),
            ast::Expr::Prefix(prefix) => self.base(&prefix.operand()?),
            ast::Expr::Binary(it) => Some(result_base(it.op()?, self.base(&it.lhs()?)?, self.base(&it.rhs()?)?)),
            ast::Expr::Conditional(it) => Some(self.base(&it.then_value()?)?.max(self.base(&it.else_value()?)?)),
            ast::Expr::Vector(vector) => {
                vector.entries().try_fold(Base::Uint, |all, it| Some(all.max(self.base(&it)?)))
            }
            ast::Expr::Call(call) => {
                let ast::Callee::Builtin(name) = call.callee()? else { return None };
                let argument = call.args().try_fold(Base::Uint, |all, it| Some(all.max(self.base(&it)?)))?;
                Some(match Builtin::named(name.text())?.op {
                    UnaryOp::All | UnaryOp::Any => Base::Bool,
                    UnaryOp::Abs if argument.is_integer() => Base::Uint,
                    _ => Base::Float,
                })
            }
            ast::Expr::Index(index) => {
                self.base(&index.base()?).filter(|_| index.positions().all(|it| self.base(&it).is_some()))
            }
            ast::Expr::Literal(_) | ast::Expr::NameExpr(_) | ast::Expr::Field(_) | ast::Expr::StringLiteral(_) => None,
        }
    }
}

impl Checker<'_> {
    /// Checks `expr`, unless it is a literal expression.
    pub(super) fn term(&mut self, expr: &ast::Expr) -> Term {
        self.waiting_literal(expr).map_or_else(|| Term::Value(self.value(expr)), Term::Literal)
    }

    /// The same with its place.
    pub(super) fn term_side(&mut self, expr: Option<ast::Expr>) -> (Term, TextRange) {
        expr.map_or((Term::Value(None), TextRange::default()), |expr| (self.term(&expr), range_of(&expr)))
    }

    /// `expr`, if it is a literal expression and no part of a larger one.
    pub(super) fn waiting_literal(&mut self, expr: &ast::Expr) -> Option<Literal> {
        if self.literals.precision.is_some() {
            return None;
        }
        let base = self.literals.base(expr)?;
        let mut literal = Literal { expr: expr.clone(), base, conditions: FxHashMap::default() };
        self.check_conditions(expr.syntax(), &mut literal);
        Some(literal)
    }

    /// Checks the conditions below `node` that are no literal expressions.
    fn check_conditions(&mut self, node: &SyntaxNode, literal: &mut Literal) {
        let condition = ast::Conditional::cast(node.clone()).and_then(|choice| choice.condition());
        for child in node.children().filter(|child| child.kind() != SyntaxKind::RunLine) {
            match condition.as_ref().filter(|it| *it.syntax() == child && self.literals.base(it).is_none()) {
                Some(condition) => _ = literal.conditions.insert(child.text_range(), self.value(condition)),
                None => self.check_conditions(&child, literal),
            }
        }
    }

    /// The value of the condition of a `?:`, which may have been checked ahead.
    pub(super) fn choice_condition(&mut self, condition: &ast::Expr) -> Option<ExprId> {
        self.literals.conditions.remove(&range_of(condition)).unwrap_or_else(|| self.value(condition))
    }

    /// The base type by which `term` meets others.
    pub(super) fn term_base(&self, term: &Term) -> Option<Base> {
        match term {
            Term::Value(value) => self.ty((*value)?).base(),
            Term::Literal(literal) => Some(literal.base),
        }
    }

    /// The value of a term that is about to be converted to the base type `to`, if that is known.
    pub(super) fn settle(&mut self, term: Term, to: Option<Base>) -> Option<ExprId> {
        let Literal { expr, conditions, .. } = match term {
            Term::Value(value) => return value,
            Term::Literal(literal) => literal,
        };
        self.literals.precision = Some(match to {
            Some(Base::Ulong) if exceeds_long(&expr, &conditions) => Precision::Unsigned,
            Some(Base::Ulong | Base::Long | Base::Double) => Precision::Double,
            Some(Base::Uint | Base::Int | Base::Float | Base::Bool) => Precision::Single,
            None => Precision::Open,
        });
        self.literals.conditions = conditions;
        let value = self.value(&expr);
        self.literals.precision = None;
        self.literals.conditions.clear();
        // As a `long`, it would turn the `ulong` that it has met as an `int` into a `long` too.
        let signed = self.vector(value?).filter(|ty| ty.base == Base::Long && to == Some(Base::Ulong));
        signed.map_or(value, |ty| Some(self.cast(value?, Base::Ulong.times(ty.width))))
    }
}

/// Whether `expr` has a decimal literal that is too large for a `long`, outside these conditions.
fn exceeds_long(expr: &ast::Expr, conditions: &FxHashMap<TextRange, Option<ExprId>>) -> bool {
    expr.syntax().descendants().filter_map(ast::Literal::cast).any(|literal| {
        let digits = literal.token().filter(|token| token.kind() == SyntaxKind::Int);
        let is_negated =
            literal.syntax().parent().and_then(ast::Prefix::cast).and_then(|it| it.op()) == Some(ast::PrefixOp::Neg);
        digits.is_some_and(|digits| digits.text().parse::<i64>().is_err())
            && !is_negated
            && !conditions.keys().any(|condition| condition.contains_range(range_of(&literal)))
    })
}
