//! Literals, vectors in brackets, and the precision in which an expression of literals is worked out.
//!
//! In `double d = 1.0 / 3` the quotient has to be computed in 64 bits, or it would have only the digits of a `float`.
//! But the type that an expression goes to is known only once its neighbours have been checked. So an expression that
//! is made of literals alone is deferred as a [`Term`], with the base type that it has in 32 bits, and
//! [`Checker::finish_term`] checks it when the destination is known. Only the conditions of its `?:`s can mention
//! names. They are checked at once, so that all names are still met in text order.

use cgis_ir::{Base, Bits, Constant, ExprId, ExprKind, UnaryOp, Vector};
use cgis_syntax::{AstNode, SyntaxKind, SyntaxNode, SyntaxToken, TextRange, ast};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::checker::Checker;
use crate::checker::integers::Provenance;
use crate::checker::operators::result_base;
use crate::extensions::Extension;
use crate::items::range_of;
use crate::words::a_type;
use crate::{Builtin, Code};

/// The sign before a number's digits. It is part of the literal, since `-2147483648` fits an `int` and its digits do
/// not.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Sign {
    Plus,
    Minus,
}

/// The number that `text` is as a `base`, if it fits.
fn number(kind: SyntaxKind, text: &str, sign: Sign, base: Base) -> Option<Constant> {
    let bits = match (kind, base) {
        (SyntaxKind::Float, Base::Float) => text.parse::<f32>().ok().filter(|it| it.is_finite())?.to_bits().into(),
        (SyntaxKind::Float, _) => text.parse::<f64>().ok().filter(|it| it.is_finite())?.to_bits(),
        _ => {
            let magnitude = if kind == SyntaxKind::Hex { u64::from_str_radix(&text[2..], 16) } else { text.parse() };
            let value = i128::from(magnitude.ok()?) * if sign == Sign::Minus { -1 } else { 1 };
            // Among `ulong`s, the sign wraps as it does before any other.
            let wraps = sign == Sign::Minus && base == Base::Ulong;
            Some(base.truncate(value as Bits)).filter(|&bits| wraps || base.integer(bits) == value)?
        }
    };
    Some(Constant::single(base, bits))
}

/// The types that a literal of this kind may have, in the order in which they are tried.
fn bases(kind: SyntaxKind, precision: Precision) -> &'static [Base] {
    match (kind, precision) {
        (SyntaxKind::Float, Precision::Single) => &[Base::Float],
        (SyntaxKind::Float, Precision::Double | Precision::Unsigned) => &[Base::Double],
        (SyntaxKind::Float, Precision::Open) => &[Base::Float, Base::Double],
        (SyntaxKind::Hex, Precision::Single) => &[Base::Uint],
        (SyntaxKind::Hex, Precision::Double) | (_, Precision::Unsigned) => &[Base::Ulong],
        (SyntaxKind::Hex, Precision::Open) => &[Base::Uint, Base::Ulong],
        (_, Precision::Single) => &[Base::Int],
        (_, Precision::Double) => &[Base::Long],
        (_, Precision::Open) => &[Base::Int, Base::Long, Base::Ulong],
    }
}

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
                if base.is_none() {
                    self.others.insert(expr.syntax().clone());
                }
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
                let base = self.base(&index.base()?)?;
                if index.positions().all(|it| self.base(&it).is_some()) { Some(base) } else { None }
            }
            ast::Expr::Literal(_) | ast::Expr::NameExpr(_) | ast::Expr::Field(_) | ast::Expr::StringLiteral(_) => None,
        }
    }
}

impl Checker<'_> {
    pub(super) fn literal(&mut self, literal: &ast::Literal) -> Option<ExprId> {
        let token = literal.token()?;
        match token.kind() {
            SyntaxKind::TrueKw => Some(self.draft.push_constant(Constant::bool(true))),
            SyntaxKind::FalseKw => Some(self.draft.push_constant(Constant::bool(false))),
            _ => self.number_literal(&token, Sign::Plus, token.text_range()),
        }
    }

    /// The number `token`, which takes up `range` with its sign.
    pub(super) fn number_literal(&mut self, token: &SyntaxToken, sign: Sign, range: TextRange) -> Option<ExprId> {
        let kind = token.kind();
        let text = token.text();
        let bases = bases(kind, self.literals.precision());
        if let Some(value) = bases.iter().find_map(|&base| number(kind, text, sign, base)) {
            let value = self.draft.push_constant(value);
            if kind == SyntaxKind::Int {
                self.draft.provenance.insert(value, Provenance::Digits(range));
            }
            return Some(value);
        }
        let base = *bases.last().expect("a literal has a type");
        let (extent, wider) = match base {
            Base::Int => {
                self.integer(text, sign, range);
                self.offer_other_type(text, sign, range);
                return None;
            }
            Base::Uint => ("ends at 0xFFFFFFFF", Some(Base::Ulong)),
            Base::Float => ("ends near 3.4e38", Some(Base::Double)),
            Base::Long => ("goes from -9223372036854775808 to 9223372036854775807", None),
            Base::Ulong => ("ends at 18446744073709551615, or 0xFFFFFFFFFFFFFFFF", None),
            Base::Double | Base::Bool => ("ends near 1.8e308", None),
        };
        let message = format!("this number does not fit {}, which {extent}", a_type(base.name()));
        let wider = wider.filter(|&wider| number(kind, text, sign, wider).is_some());
        self.report(Code::BadLiteral, range, message).help =
            wider.map(|wider| format!("for 64 bits, write `{}({text})`", wider.name()));
        None
    }

    /// The `int` with these decimal digits and this sign.
    pub(super) fn integer(&mut self, digits: &str, sign: Sign, range: TextRange) -> Option<i32> {
        let magnitude = digits.parse::<i64>().ok();
        let value = magnitude
            .and_then(|magnitude| i32::try_from(if sign == Sign::Minus { -magnitude } else { magnitude }).ok());
        if value.is_none() {
            self.report(Code::BadLiteral, range, "this number does not fit an `int`")
                .label("outside -2147483648 to 2147483647");
        }
        value
    }

    /// Adds to the last fault how to write a number that is too large for an `int`. In C it is a `long`.
    fn offer_other_type(&mut self, digits: &str, sign: Sign, range: TextRange) {
        let expected = self.facts.expectations.last().filter(|(at, _)| *at == range).and_then(|(_, ty)| ty.base());
        let number = format!("{}{digits}", if sign == Sign::Minus { "-" } else { "" });
        let spellings = [
            (Base::Long, number.parse::<i64>().ok().map(|_| format!("long({number})"))),
            (Base::Uint, number.parse::<u32>().ok().map(|value| format!("{value:#X}"))),
            (Base::Float, Some(format!("{number}.0"))),
        ];
        let mut spellings: Vec<(Base, String)> =
            spellings.into_iter().filter_map(|(base, text)| Some((base, text?))).collect();
        spellings.sort_by_key(|(base, _)| Some(*base) != expected);

        let site = self.facts.site(range);
        let fault = self.facts.faults.last_mut().expect("the number has been reported");
        let ways: Vec<String> =
            spellings.iter().map(|(base, text)| format!("`{text}` for {}", a_type(base.name()))).collect();
        fault.help(format!("write {}", ways.join(", or ")));
        fault.first_fix_is_sure = spellings[0].0 == Base::Long || Some(spellings[0].0) == expected;
        for (_, text) in spellings {
            fault.fix(format!("Change to `{text}`"), site.clone(), text);
        }
    }

    pub(super) fn vector_of(&mut self, vector: &ast::Vector) -> Option<ExprId> {
        let range = range_of(vector);
        let terms: Vec<_> = vector.entries().map(|entry| self.term_side(Some(entry))).collect();
        let common = terms.iter().try_fold(Base::Uint, |all, (term, _)| Some(all.max(self.term_base(term)?)));
        let entries: Vec<_> = terms.into_iter().map(|(term, range)| (self.finish_term(term, common), range)).collect();
        let mut parts = Vec::new();
        let mut base: Option<Base> = None;
        for &(value, range) in &entries {
            let Some(value) = value else { continue };
            let Some(ty) =
                self.draft.vector(value).filter(|ty| base.is_none_or(|base| base.is_number() == ty.base.is_number()))
            else {
                let message = format!("{} cannot be part of this vector", a_type(self.draft.ty(value)));
                self.report(Code::TypeMismatch, range, message).help("a vector is all numbers, or all `bool`s");
                return None;
            };
            base = base.max(Some(ty.base));
            parts.push((value, ty, range));
        }
        let width = parts.iter().map(|(_, ty, _)| usize::from(ty.width)).sum::<usize>() + entries.len() - parts.len();
        if width > 4 {
            self.report(Code::TypeMismatch, range, format!("this vector has {width} components, but four is the most"));
            return None;
        }
        let is_plain =
            |&(value, ty, _): &(ExprId, Vector, TextRange)| self.draft.constant(value).is_some() && ty.width == 1;
        if parts.len() < entries.len() || !parts.iter().all(is_plain) {
            self.extension(range, Extension::Vector);
        }
        let base = base?;
        if parts.len() != entries.len() {
            return None;
        }
        let parts: Vec<ExprId> = parts
            .into_iter()
            .map(|(value, ty, range)| self.convert_operand(value, range, base.times(ty.width)))
            .collect();
        Some(if let [only] = parts[..] {
            only
        } else {
            self.draft.push(ExprKind::Compose(parts), base.times(width as u8))
        })
    }

    /// Checks `expr`, unless it is a literal expression.
    pub(super) fn term(&mut self, expr: &ast::Expr) -> Term {
        self.deferred_literal(expr).map_or_else(|| Term::Value(self.value(expr)), Term::Literal)
    }

    /// The same with its place.
    pub(super) fn term_side(&mut self, expr: Option<ast::Expr>) -> (Term, TextRange) {
        expr.map_or((Term::Value(None), TextRange::default()), |expr| (self.term(&expr), range_of(&expr)))
    }

    /// `expr`, if it is a literal expression and no part of a larger one.
    pub(super) fn deferred_literal(&mut self, expr: &ast::Expr) -> Option<Literal> {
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
            Term::Value(value) => self.draft.ty((*value)?).base(),
            Term::Literal(literal) => Some(literal.base),
        }
    }

    /// The value of a term that is about to be converted to the base type `to`, if that is known.
    pub(super) fn finish_term(&mut self, term: Term, to: Option<Base>) -> Option<ExprId> {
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
        let signed = self.draft.vector(value?).filter(|ty| ty.base == Base::Long && to == Some(Base::Ulong));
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
