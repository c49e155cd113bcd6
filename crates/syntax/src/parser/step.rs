//! The steps that stand only in CONTROL and in procedures of steps.

use super::{Code, Parser, expr, forall};
use crate::{SyntaxError, SyntaxKind as K};

/// Whether a step starts here.
pub(super) fn at_step(p: &Parser) -> bool {
    match p.current() {
        K::ForallKw | K::ShowKw | K::MatvecmulKw | K::MatmatmulKw => p.nth(1) != K::Eq,
        _ => forall::at_scan(p),
    }
}

/// Parses the step that starts here.
pub(super) fn step(p: &mut Parser) {
    let (kind, parse): (K, fn(&mut Parser)) = match p.current() {
        K::ShowKw => (K::Show, show),
        K::MatvecmulKw | K::MatmatmulKw => (K::MatrixStep, matrix_step),
        K::ForallKw => (K::Forall, forall::forall),
        _ => (K::Forall, forall::scan),
    };
    p.node(kind, |p| {
        if p.code == Code::Kernel {
            let message = format!("`{}` is a step, and cannot stand in a kernel", p.nth_text(0));
            let error = SyntaxError::new(p.range(), message, "in a kernel");
            p.error(error.help("a kernel works on one position; move this to CONTROL, or to a procedure of `steps`"));
        }
        p.bump();
        parse(p);
    });
}

fn show(p: &mut Parser) {
    p.expect(K::LParen);
    expr::data_path(p);
    p.close(K::RParen);
    p.semicolon();
}

fn matrix_step(p: &mut Parser) {
    p.expect(K::LParen);
    expr::name_expr(p);
    for _ in 0..2 {
        if p.expect(K::Comma) {
            expr::name_expr(p);
        }
    }
    p.close(K::RParen);
    p.semicolon();
}
