//! Declarations of variables, and assignments.

use super::recover::quote;
use super::{Code, Parser, Place, expr, foreign, global};
use crate::ast::AssignOp;
use crate::{SyntaxError, SyntaxKind as K};

/// Whether a declaration of variables starts here.
pub(super) fn at_var_decl(p: &Parser) -> bool {
    let misnamed = p.nth(1).is_word() && matches!(p.nth(2), K::Eq | K::Semicolon | K::Comma);
    let named = p.nth(1) == K::Ident || misnamed && !p.nth_is_extremum_assignment(1);
    p.at(K::BuiltinType) && !matches!(p.nth(1), K::LParen | K::Eq)
        || p.at(K::Ident) && named
        || foreign::at_qualifier(p)
}

/// Parses `type name = init,…`, perhaps after `const`.
pub(super) fn var_decl(p: &mut Parser) {
    if p.at_const() {
        return constants(p);
    }
    global::type_ref(p);
    p.commas(|p| p.node(K::Var, var));
}

/// Parses `const type name = init,…`.
pub(super) fn constants(p: &mut Parser) {
    p.bump();
    global::declared_type(p);
    loop {
        p.commas(|p| p.node(K::Var, constant));
        if at_initialised_name(p, 0) && !p.starts_line() {
            p.error(p.omitted(","));
            continue;
        }
        if p.place != Place::Item || p.at(K::Semicolon) || p.starts_line() || p.at_item() {
            break;
        }
        p.expected("`,` or `;`");
        // The later names of a broken list stay declared.
        p.skip_until(|p| p.at(K::Semicolon) || p.ahead[0].at_margin || at_next_name(p));
        if !p.eat(K::Comma) {
            break;
        }
    }
}

/// Whether `name =` or `name[n] =` starts at the n-th token; only recovery asks.
fn at_initialised_name(p: &Parser, n: usize) -> bool {
    let is_array = (p.nth(n + 1), p.nth(n + 3), p.nth(n + 4)) == (K::LBracket, K::RBracket, K::Eq);
    p.nth(n) == K::Ident && (p.nth(n + 1) == K::Eq || is_array)
}

/// Whether this comma leads to the next name of a declaration.
fn at_next_name(p: &Parser) -> bool {
    p.at(K::Comma) && at_initialised_name(p, 1)
}

fn constant(p: &mut Parser) {
    global::declared_name(p, "the constant's name");
    if p.expect(K::Eq) {
        init(p);
    }
}

fn var(p: &mut Parser) {
    global::declared_name(p, "a variable's name");
    if p.at(K::Lt) && (p.nth(2) == K::Gt || p.nth(4) == K::Gt) {
        let error = SyntaxError::new(p.range(), "a variable cannot be a stream", "a stream's size");
        p.error(error.help(match p.code {
            Code::Steps => "start the declaration with `intern`, or declare an array, as in `a[4]`",
            Code::Kernel | Code::Control => "declare an array, as in `a[4]`, or a stream in INTERFACE, with `intern`",
        }));
    } else if p.eat(K::Eq) {
        init(p);
    }
}

/// Parses an expression, or entries in braces.
pub(super) fn init(p: &mut Parser) {
    if !p.at(K::LBrace) {
        return expr::expr(p);
    }
    p.node(K::InitList, |p| {
        p.bump();
        p.nested(|p| {
            init(p);
            while !at_next_name(p) && p.eat(K::Comma) {
                init(p);
            }
        });
        if at_next_name(p) {
            p.error(p.omitted("}"));
        } else if !p.expect(K::RBrace) {
            p.skip_to(&[]);
            p.eat(K::RBrace);
        }
    });
}

/// Whether an assignment may start here.
pub(super) fn at_assign(p: &Parser) -> bool {
    p.at(K::Ident) || p.nth_is_increment(0) && p.nth(2) == K::Ident
}

/// Parses `assign,…`.
pub(super) fn assigns(p: &mut Parser) {
    p.commas(|p| p.node(K::Assign, assign));
}

fn assign(p: &mut Parser) {
    if p.nth_is_increment(0) {
        return prefix_increment(p);
    }
    expr::path(p);
    if p.eat(K::Colon) {
        p.name(K::NameRef, "a `bool` variable");
    }
    if AssignOp::from_token(p.current()).is_some() {
        p.bump();
        expr::expr(p);
    } else if p.nth_is_extremum_assignment(0) {
        p.bump();
        p.bump();
        expr::expr(p);
    } else if p.nth_is_increment(0) {
        p.bump();
        p.bump();
    } else if p.at(K::Rotl) && p.code != Code::Kernel {
        let error = SyntaxError::new(p.range(), "CGiS has no `<<<…>>>` launches", "not an assignment");
        p.error(error.help("run a kernel with `forall (i < n) kernel(i);` or `forall (a in A) kernel(a);`"));
    } else if p.at(K::Unknown) {
        p.expected("`=`");
    } else {
        p.error(p.missing("`=`").help("an expression is not a statement: assign its value, or call a procedure"));
    }
}

/// Parses `++i`.
fn prefix_increment(p: &mut Parser) {
    let range = p.range().cover(p.ahead[1].range);
    p.node(K::Error, |p| (0..2).for_each(|_| p.bump()));
    let start = p.range().start();
    expr::path(p);
    let operator = &p.text[range];
    let name = &p.text[p.range_from(start)];
    let fixed = format!("{name}{operator}");
    let error = SyntaxError::new(range, format!("`{operator}` stands after its variable"), "stands before it");
    p.recoverable_error(error.help(format!("write {}", quote(&fixed))).fix(p.range_from(range.start()), fixed).sure());
}
