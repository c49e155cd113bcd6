//! Declarations of global data, with their sizes and layouts.

use super::global::{declared_name, declared_type};
use super::{Code, Parser, access, expr, foreign};
use crate::{SyntaxError, SyntaxKind as K};

/// Parses `extern flow type declarators;` or `intern type declarators;`.
pub(super) fn data(p: &mut Parser) {
    const FLOWS: [K; 3] = [K::InKw, K::OutKw, K::InoutKw];
    let is_flow = |kind: K| FLOWS.contains(&kind);
    if p.eat(K::ExternKw) {
        p.skip_stray("`in`, `out` or `inout`", &FLOWS);
        if is_flow(p.current()) {
            p.bump();
        } else {
            let help = "say what the host does with it: sets it (`in`), reads it (`out`), or both (`inout`)";
            p.error(p.missing("`in`, `out` or `inout`").help(help));
        }
    } else if !p.eat(K::InternKw) {
        let help = "start with `extern in`, `extern out` or `extern inout` if the host touches it, else with `intern`";
        p.error(p.unexpected("`extern` or `intern`").help(help));
    }
    if is_flow(p.current()) {
        p.error(p.unexpected("a type").help("only `extern` data has a flow, and only one"));
    }
    while is_flow(p.current()) || p.at(K::ReduceKw) || p.at(K::Ident) && is_flow(p.nth(1)) {
        p.expected("a type");
        p.leaf(K::Error);
    }
    declared_type(p);
    loop {
        p.commas(|p| p.node(K::Declarator, declarator));
        if at_declarator(p, 0) {
            p.error(p.omitted(","));
            continue;
        }
        if p.at(K::Semicolon) || p.starts_line() || p.at_item() {
            break;
        }
        p.expected("`,` or `;`");
        p.skip_until(|p| p.at(K::Semicolon) || p.starts_line() || p.at(K::Comma) && at_declarator(p, 1));
        if !p.eat(K::Comma) {
            break;
        }
    }
    p.semicolon();
}

/// Whether the n-th token looks like the name in a declarator; only recovery asks.
fn at_declarator(p: &Parser, n: usize) -> bool {
    p.nth(n) == K::Ident && matches!(p.nth(n + 1), K::Lt | K::LBracket | K::Comma | K::Semicolon)
}

fn declarator(p: &mut Parser) {
    declared_name(p, "a name");
    let sized = p.at(K::Lt) || access::at_unopened_list(p);
    if sized {
        p.node(K::SizeList, sizes);
    }
    if !sized && p.code == Code::Steps {
        let help = "give it a size, as in `a<n>`, or remove `intern` to declare a variable";
        p.error(p.missing("a stream's sizes").help(help));
    }
    foreign::length_after_sizes(p);
    if p.at(K::Colon) {
        if !sized {
            let error = SyntaxError::new(p.range(), "only a stream has a layout", "follows a scalar");
            p.error(error.help("give it a size, as in `a<N>`, or remove the layout"));
        }
        p.bump();
        p.node(K::Layout, layout);
    }
    if matches!(p.current(), K::Eq | K::Ge) {
        p.error(initial_value(p));
        p.skip_to(&[K::Comma]);
    }
}

fn initial_value(p: &Parser) -> SyntaxError {
    SyntaxError::new(p.range(), "data takes no initial value", "not allowed here").help(match p.code {
        Code::Steps => "a local stream starts as zero; fill it with a `forall`",
        Code::Kernel | Code::Control => "set it in a `//@ name = value` line, or declare a `const`",
    })
}

fn sizes(p: &mut Parser) {
    p.expect(K::Lt);
    size(p);
    // In `a<N, b<N>` the comma belongs to the declaration.
    while p.at(K::Comma) && p.nth(2) != K::Lt {
        p.bump();
        size(p);
    }
    match p.current() {
        K::Ge => {}
        K::Comma | K::Colon => p.error(p.omitted(">")),
        K::Plus | K::Minus | K::Star | K::Slash | K::Percent | K::Shl => {
            p.error(p.unexpected("`>`").help("put a computed size in parentheses, as in `<(N + 1)>`"));
            p.close(K::Gt);
        }
        _ => p.close(K::Gt),
    }
}

fn size(p: &mut Parser) {
    match p.current() {
        K::Int => p.leaf(K::Literal),
        K::LParen => expr::paren(p),
        kind if kind.is_word() => expr::name_expr(p),
        _ => p.expected("a size (a name or a whole number)"),
    }
}

fn layout(p: &mut Parser) {
    if p.at_word("packing") && matches!(p.nth(1), K::LParen | K::Int) {
        p.bump();
        p.expect(K::LParen);
        if p.expect(K::Int) && p.at(K::Ident) {
            p.error(p.omitted(")"));
        } else {
            p.close(K::RParen);
        }
        p.eat(K::Colon);
        if !p.eat(K::Ident) {
            p.expected("channel letters, such as `RG`");
        }
    } else if !p.eat(K::Ident) {
        p.expected("a format, `matrix`, `vector`, `packing` or channel letters");
    }
}
