//! Expressions and paths.
//!
//! Operators are parsed by precedence climbing. [`tighter_than`] reads one operand, and then takes operators for as
//! long as they bind more tightly than a given [`Level`]. It reads each right operand with that operator's own level as
//! the limit, so operators of one level group to the left.

use super::{Marker, Parser, foreign};
use crate::ast::BinaryOp;
use crate::{SyntaxError, SyntaxKind as K};

/// How tightly an operator binds, loosest first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Level {
    Any,
    Conditional,
    Or,
    Xor,
    And,
    BitOr,
    BitXor,
    BitAnd,
    Not,
    Extremum,
    Equality,
    Order,
    Shift,
    Sum,
    Product,
    Sign,
}

/// The level of an operator that follows its first operand.
pub(crate) fn infix_level(kind: K) -> Option<Level> {
    if kind == K::Question {
        return Some(Level::Conditional);
    }
    Some(match BinaryOp::from_token(foreign::logical_word(kind).unwrap_or(kind))? {
        BinaryOp::Mul | BinaryOp::Div | BinaryOp::Rem | BinaryOp::Cross | BinaryOp::Dot => Level::Product,
        BinaryOp::Add | BinaryOp::Sub => Level::Sum,
        BinaryOp::Shl | BinaryOp::Shr | BinaryOp::Rotl | BinaryOp::Rotr => Level::Shift,
        BinaryOp::Lt | BinaryOp::Le | BinaryOp::Gt | BinaryOp::Ge => Level::Order,
        BinaryOp::Eq | BinaryOp::Ne => Level::Equality,
        BinaryOp::Max | BinaryOp::Min => Level::Extremum,
        BinaryOp::BitAnd => Level::BitAnd,
        BinaryOp::BitXor => Level::BitXor,
        BinaryOp::BitOr => Level::BitOr,
        BinaryOp::And => Level::And,
        BinaryOp::Xor => Level::Xor,
        BinaryOp::Or => Level::Or,
    })
}

/// Parses an expression.
pub(super) fn expr(p: &mut Parser) {
    tighter_than(p, Level::Any);
}

/// Parses what a sign may stand before.
pub(super) fn operand(p: &mut Parser) {
    tighter_than(p, Level::Sign);
}

fn tighter_than(p: &mut Parser, floor: Level) {
    p.nested(|p| {
        let marker = p.marker();
        let start = p.last_end;
        prefix(p);
        while let Some(level) = infix_level(p.current()).filter(|&level| level > floor) {
            if p.last_end == start || !p.may_chain() {
                break;
            }
            infix(p, marker, level);
        }
    });
}

fn infix(p: &mut Parser, marker: Marker, level: Level) {
    if p.eat(K::Question) {
        expr(p);
        if p.expect(K::Colon) {
            expr(p);
        }
        return p.wrap(marker, K::Conditional);
    }
    if p.nth_is_increment(0) && matches!(p.nth(2), K::Semicolon | K::Comma | K::RParen | K::RBracket) {
        increment_as_value(p);
        return p.wrap(marker, K::Error);
    }
    foreign::logical_operator(p);
    p.bump();
    tighter_than(p, level);
    p.wrap(marker, K::Binary);
}

fn increment_as_value(p: &mut Parser) {
    let range = p.range().cover(p.ahead[1].range);
    let error = SyntaxError::new(range, format!("`{}` gives no value", &p.text[range]), "used as a value");
    p.recoverable_error(error.help("make it a statement of its own"));
    p.bump();
    p.bump();
}

fn prefix(p: &mut Parser) {
    let level = match p.current() {
        K::Minus | K::Plus => Level::Sign,
        K::NotKw | K::Tilde => Level::Not,
        K::Bang => return foreign::negation(p),
        _ => return postfix(p),
    };
    p.node(K::Prefix, |p| {
        p.bump();
        tighter_than(p, level);
    });
}

fn postfix(p: &mut Parser) {
    let marker = p.marker();
    let start = p.last_end;
    let first = p.range().start();
    primary(p);
    while p.last_end > start && matches!(p.current(), K::Dot | K::LBracket) && p.may_chain() {
        selector(p, marker);
    }
    if p.last_end > start && foreign::at_power(p) {
        foreign::power(p, marker, first);
    }
}

/// Parses `.name` or `[positions]` after what started at `marker`.
fn selector(p: &mut Parser, marker: Marker) {
    if p.eat(K::Dot) {
        p.name(K::NameRef, "a field or a swizzle");
        return p.wrap(marker, K::Field);
    }
    bracketed(p);
    p.wrap(marker, K::Index);
}

fn primary(p: &mut Parser) {
    match (p.current(), p.nth(1)) {
        (K::Ident | K::BuiltinType | K::BuiltinFn | K::IndexFn, K::LParen) => call(p),
        (K::Ident, _) => name_expr(p),
        (K::Int | K::Hex | K::Float | K::TrueKw | K::FalseKw, _) => p.leaf(K::Literal),
        _ if foreign::at_cast(p) => foreign::cast(p),
        (K::LParen, _) => paren(p),
        (K::LBracket, _) => p.node(K::Vector, bracketed),
        (K::MaxKw | K::MinKw, K::LParen) => foreign::prefix_extremum(p),
        _ => not_an_expr(p),
    }
}

fn not_an_expr(p: &mut Parser) {
    let error = p.missing("an expression");
    match p.current() {
        K::Unknown if error.fix.is_some() => {
            p.recoverable_error(error);
            p.leaf(K::Error);
        }
        K::Unknown => {
            p.error(error);
            p.leaf(K::Error);
        }
        K::String => {
            p.error(error.help("a string stands only as a whole argument of `print` or `assert`"));
            p.leaf(K::Error);
        }
        K::BuiltinFn | K::IndexFn => {
            p.error(error.help(format!("`{0}` is a built-in function: call it as `{0}(…)`", p.nth_text(0))));
        }
        K::LBrace => p.error(error.help(
            "vectors stand in `[…]`; `{…}` only initialises a struct, an array or a matrix where it is declared",
        )),
        _ => p.error(error),
    }
}

/// Parses a name that is used as a value.
pub(super) fn name_expr(p: &mut Parser) {
    p.node(K::NameExpr, |p| p.name(K::NameRef, "a name"));
}

/// Parses `(expr)`.
pub(super) fn paren(p: &mut Parser) {
    p.node(K::Paren, |p| {
        p.bump();
        expr(p);
        p.close(K::RParen);
    });
}

fn bracketed(p: &mut Parser) {
    p.bump();
    p.commas(expr);
    p.close(K::RBracket);
}

/// Parses `callee(arguments)`.
pub(super) fn call(p: &mut Parser) {
    let callee = p.nth_text(0);
    p.node(K::Call, |p| {
        match p.current() {
            K::Ident => p.leaf(K::NameRef),
            K::BuiltinType => p.leaf(K::TypeRef),
            _ => p.bump(),
        }
        p.node(K::ArgList, |p| p.nested(|p| arguments(p, callee)));
    });
}

fn arguments(p: &mut Parser, callee: &str) {
    p.expect(K::LParen);
    if !p.at(K::RParen) {
        p.commas(|p| argument(p, callee));
    }
    p.close(K::RParen);
}

fn argument(p: &mut Parser, callee: &str) {
    if !p.at(K::String) || infix_level(p.nth(1)).is_some() {
        return expr(p);
    }
    match callee {
        // With `_refuse`, the library turns down sizes.
        "print" | "assert" | "_refuse" => p.leaf(K::StringLiteral),
        "printf" | "puts" => {
            let error = SyntaxError::new(p.range(), format!("CGiS has no `{callee}`"), "a string");
            p.recoverable_error(error.help("write `print(\"rho\", rho);`, which puts a space between its arguments"));
            p.leaf(K::Error);
        }
        _ => expr(p),
    }
}

/// Parses a name with any fields and indices.
pub(super) fn path(p: &mut Parser) {
    selectors(p, |_| {});
}

/// Parses a path that names a whole stream or scalar, or a field of one.
pub(super) fn data_path(p: &mut Parser) {
    selectors(p, |p| {
        let error = SyntaxError::new(p.range(), "a single element cannot be named here", "an index");
        p.recoverable_error(error.help("name the whole stream, or a field of it"));
    });
}

fn selectors(p: &mut Parser, before_index: fn(&mut Parser)) {
    let marker = p.marker();
    let start = p.last_end;
    name_expr(p);
    while p.last_end > start && matches!(p.current(), K::Dot | K::LBracket) && p.may_chain() {
        if p.at(K::LBracket) {
            before_index(p);
        }
        selector(p, marker);
    }
}
