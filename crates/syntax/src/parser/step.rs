//! The steps that stand only in CONTROL and in procedures of steps: `forall`, `scan`, `show` and the matrix products.

use super::{Code, LOOKAHEAD, Parser, expr, global, stmt};
use crate::ast::AXES;
use crate::{SyntaxError, SyntaxKind as K, TextRange};

/// Whether a step starts here.
pub(super) fn at_step(p: &Parser) -> bool {
    match p.current() {
        K::ForallKw | K::ShowKw | K::MatvecmulKw | K::MatmatmulKw => p.nth(1) != K::Eq,
        _ => at_scan(p),
    }
}

/// Parses the step that starts here.
pub(super) fn step(p: &mut Parser) {
    let (kind, parse): (K, fn(&mut Parser)) = match p.current() {
        K::ShowKw => (K::Show, show),
        K::MatvecmulKw | K::MatmatmulKw => (K::MatrixStep, matrix_step),
        K::ForallKw => (K::Forall, forall),
        _ => (K::Forall, scan),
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

/// Whether a `scan` starts here. Without an iterator or further words, it is a call of a procedure of that name.
fn at_scan(p: &Parser) -> bool {
    if !p.at_word("scan") {
        return false;
    }
    match (1..LOOKAHEAD).find(|&n| p.nth(n) != K::Ident) {
        Some(1) => matches!((p.nth(1), p.nth(2), p.nth(3)), (K::LParen, K::Ident | K::BuiltinType, K::InKw | K::Ident)),
        Some(n) => p.nth(n) == K::LParen,
        None => false,
    }
}

/// Parses what follows `forall`.
fn forall(p: &mut Parser) {
    let mut earlier = Vec::new();
    header(p, |p| {
        let kind = if at_counter(p) { K::CounterDecl } else { K::IteratorDecl };
        if earlier.first().is_some_and(|&first| first != kind) && p.current().is_word() {
            let error = SyntaxError::new(p.range(), "a `forall` has counters or iterators, not both", "the other kind");
            p.error(
                error.help("read a stream at a counter with `S[i]`, or take an iterator's position with `indexX(a)`"),
            );
        } else if kind == K::CounterDecl && earlier.len() == AXES.len() {
            let error = SyntaxError::new(p.range(), "a `forall` has at most three counters", "a fourth");
            p.error(error.help("count the others with a `for` loop in the body"));
        }
        earlier.push(kind);
        p.node(kind, if kind == K::CounterDecl { counter } else { iterator });
    });
    body(p, stmt::statement);
}

/// Parses what follows `scan`.
fn scan(p: &mut Parser) {
    if AXES.iter().any(|axis| p.at_word(axis)) {
        p.bump();
    }
    if p.at_word("reverse") {
        p.bump();
    }
    while p.at(K::Ident) {
        p.error(p.unexpected("`(`").help("`scan` may be followed by one axis, `x`, `y` or `z`, and then by `reverse`"));
        p.leaf(K::Error);
    }
    header(p, |p| {
        if at_counter(p) {
            p.error(scan_with_counters(p.range()));
            p.node(K::CounterDecl, counter);
        } else {
            p.node(K::IteratorDecl, iterator);
        }
    });
    body(p, scan_body);
}

/// The error for counters in the header of a `scan`.
pub(super) fn scan_with_counters(range: TextRange) -> SyntaxError {
    SyntaxError::new(range, "`scan` takes no counters", "needs streams")
        .help("name the stream to scan and the one for the results, as in `scan (a in A, s in Sums) add(a, s);`")
}

/// Parses `(entry,…)`.
fn header(p: &mut Parser, mut entry: impl FnMut(&mut Parser)) {
    p.expect(K::LParen);
    loop {
        p.commas(&mut entry);
        let separator = usize::from(p.at(K::Semicolon));
        if p.nth(separator) != K::Ident || !matches!(p.nth(separator + 1), K::InKw | K::Lt) {
            break;
        }
        p.expected("`,`");
        p.eat(K::Semicolon);
    }
    p.close(K::RParen);
}

/// Whether a counter starts here, perhaps with a type or with `<=`.
fn at_counter(p: &Parser) -> bool {
    let name = usize::from(p.at(K::BuiltinType) && p.nth(1) == K::Ident);
    p.nth(name).is_word() && matches!(p.nth(name + 1), K::Lt | K::Le)
}

fn counter(p: &mut Parser) {
    if p.at(K::BuiltinType) && p.nth(1) == K::Ident {
        let removed = TextRange::new(p.range().start(), p.ahead[1].range.start());
        let error = SyntaxError::new(p.range(), "a counter is declared without a type", "a type");
        p.recoverable_error(error.help("remove it: every counter is an `int`").fix(removed, ""));
        p.leaf(K::Error);
    }
    p.name(K::Name, "a counter's name");
    if !p.eat(K::Lt) {
        p.error(p.unexpected("`<`").help("a counter runs from 0 to below its bound; write `i < n + 1` to include `n`"));
        p.leaf(K::Error);
    }
    expr::expr(p);
}

fn iterator(p: &mut Parser) {
    let typed = p.nth(1).is_word() && p.nth(2) == K::InKw && p.nth(1) != K::InKw;
    if typed || p.at(K::BuiltinType) && p.nth(1) != K::InKw {
        global::type_ref(p);
    }
    p.name(K::Name, "an iterator's name");
    if p.at(K::Eq) && p.nth(1) == K::Int {
        return c_header(p);
    }
    if !p.expect(K::InKw) && matches!(p.current(), K::Colon | K::Eq) {
        p.leaf(K::Error);
    }
    expr::data_path(p);
}

/// Skips the rest of `i = 0; i < n; i++`.
fn c_header(p: &mut Parser) {
    p.error(p.unexpected("`<` or `in`").help("a counter starts at 0 and needs only its bound: `forall (i < n)`"));
    let brackets = p.brackets;
    p.skip_until(|p| p.starts_line() || p.at(K::LBrace) || p.at(K::RParen) && p.brackets == brackets);
}

/// Parses the hints and the body. No `break` leads out of it, into a loop of steps.
fn body(p: &mut Parser, parse: fn(&mut Parser)) {
    global::hints(p);
    if at_step(p) && p.starts_line() && p.ahead[0].at_margin {
        return p.expected("a call or a statement");
    }
    let code = std::mem::replace(&mut p.code, Code::Kernel);
    let loops = std::mem::take(&mut p.loops);
    parse(p);
    p.code = code;
    p.loops = loops;
}

/// Parses a call, or braces of calls.
fn scan_body(p: &mut Parser) {
    if !p.at(K::LBrace) {
        return scan_call(p);
    }
    p.node(K::Block, |p| {
        p.bump();
        skip_to_call(p);
        scan_call(p);
        skip_to_call(p);
        while !p.at(K::RBrace) && !p.at_item() {
            scan_call(p);
            skip_to_call(p);
        }
        stmt::block_rest(p);
    });
}

/// Parses the hints and empty statements between calls.
fn skip_to_call(p: &mut Parser) {
    while matches!(p.current(), K::HintKw | K::Semicolon) {
        if p.at(K::HintKw) { global::hint(p) } else { p.leaf(K::EmptyStmt) }
    }
}

fn scan_call(p: &mut Parser) {
    if !p.at(K::Ident) || p.nth(1) != K::LParen {
        p.error(p.missing("a call").help("`scan` calls a reduction: a procedure with a `reduce` parameter"));
    }
    stmt::statement(p);
}
