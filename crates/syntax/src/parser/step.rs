//! The parallel steps of CONTROL.

use super::{Parser, Place, expr, global, stmt};
use crate::{SyntaxError, SyntaxKind as K};

/// Whether a step starts here. `scan` is one only before an iterator; else it is a call.
pub(super) fn at_step(p: &Parser) -> bool {
    match p.current() {
        K::ForallKw | K::ShowKw | K::MatvecmulKw | K::MatmatmulKw => p.nth(1) != K::Eq,
        K::Ident => {
            matches!((p.nth(1), p.nth(2), p.nth(3)), (K::LParen, K::Ident | K::BuiltinType, K::InKw | K::Ident))
                && p.at_word("scan")
        }
        _ => false,
    }
}

/// Parses the step that starts here.
pub(super) fn step(p: &mut Parser) {
    let (kind, rest): (K, fn(&mut Parser)) = match p.current() {
        K::ShowKw => (K::Show, show),
        K::MatvecmulKw | K::MatmatmulKw => (K::MatrixStep, matrix_step),
        _ => (K::Forall, forall),
    };
    p.node(kind, |p| {
        if p.place != Place::Control {
            let message = format!("`{}` stands only in CONTROL", p.nth_text(0));
            let error = SyntaxError::new(p.range(), message, "in a procedure");
            p.error(error.help("a procedure works on one element; move this step to CONTROL"));
        }
        p.bump();
        p.expect(K::LParen);
        rest(p);
    });
}

fn show(p: &mut Parser) {
    expr::data_path(p);
    p.close(K::RParen);
    p.semicolon();
}

fn matrix_step(p: &mut Parser) {
    expr::name_expr(p);
    for _ in 0..2 {
        if p.expect(K::Comma) {
            expr::name_expr(p);
        }
    }
    p.close(K::RParen);
    p.semicolon();
}

fn forall(p: &mut Parser) {
    loop {
        p.commas(|p| p.node(K::IteratorDecl, iterator));
        let separator = usize::from(p.at(K::Semicolon));
        if p.nth(separator) != K::Ident || p.nth(separator + 1) != K::InKw {
            break;
        }
        p.expected("`,`");
        p.eat(K::Semicolon);
    }
    p.close(K::RParen);
    global::hints(p);
    if at_step(p) && p.starts_line() {
        return p.expected("a call");
    }
    if !p.eat(K::LBrace) {
        return kernel_call(p);
    }
    global::hints(p);
    if p.at(K::RBrace) {
        p.expected("a call");
    }
    stmt::block_rest(p, |p| {
        kernel_call(p);
        global::hints(p);
    });
}

fn iterator(p: &mut Parser) {
    let typed = p.nth(1).is_word() && p.nth(2) == K::InKw && p.nth(1) != K::InKw;
    if typed || p.at(K::BuiltinType) && p.nth(1) != K::InKw {
        global::type_ref(p);
    }
    p.name(K::Name, "an iterator's name");
    if !p.expect(K::InKw) && matches!(p.current(), K::Colon | K::Eq) {
        p.leaf(K::Error);
    }
    expr::data_path(p);
}

fn kernel_call(p: &mut Parser) {
    if p.at(K::Ident) && p.nth(1) == K::LParen {
        return stmt::call_statement(p);
    }
    let ended = p.at(K::RBrace) || p.at_item();
    let error = if ended { p.missing("a call") } else { p.unexpected("a call") };
    p.error(match p.current() {
        K::Unknown => error,
        K::RParen => p.surplus(),
        _ => error.help("a step only calls procedures; put other statements into one"),
    });
    if !ended {
        p.node(K::Error, |p| p.nested(stmt::statement));
    }
}
