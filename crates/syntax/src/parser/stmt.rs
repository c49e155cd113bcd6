//! The statements that procedures and CONTROL share.

use super::assign::{assigns, at_assign, at_var_decl, var_decl};
use super::recover::quote;
use super::{Code, Parser, Place, Silence, access, data, expr, foreign, global, step};
use crate::ast::AssignOp;
use crate::{SyntaxError, SyntaxKind as K};

/// Whether the next tokens look like the start of a statement; only recovery asks.
pub(super) fn at_statement(p: &Parser) -> bool {
    match p.current() {
        K::IfKw | K::ElseKw | K::ForKw | K::WhileKw | K::DoKw | K::HintKw => true,
        K::GatherKw | K::LookupKw | K::WritebackKw => true,
        K::InternKw => p.code == Code::Steps,
        K::BuiltinType => p.nth(1) == K::Ident && p.nth(2) != K::InKw,
        K::Ident => match p.nth(1) {
            K::Ident => matches!(p.nth(2), K::Eq | K::Semicolon | K::LBracket),
            K::LBracket => p.starts_line(),
            K::Dot => AssignOp::from_token(p.nth(3)).is_some() || p.nth(3) == K::Dot,
            next => next == K::LParen || p.nth_assigns(1),
        },
        _ => step::at_step(p),
    }
}

/// Parses a statement, taking at least one token unless a `}` or an item follows.
pub(super) fn statement(p: &mut Parser) {
    if p.silence == Silence::Statement {
        p.silence = Silence::None;
    }
    p.nested(|p| match p.current() {
        _ if p.at(K::RBrace) || p.at_item() => p.expected("a statement"),
        _ if step::at_step(p) => step::step(p),
        K::LBrace => block(p),
        K::Semicolon => p.leaf(K::EmptyStmt),
        K::HintKw => global::hint(p),
        K::Hash => foreign::directive(p),
        K::IfKw => p.node(K::If, if_statement),
        K::WhileKw => p.node(K::While, while_loop),
        K::DoKw => p.node(K::DoWhile, do_loop),
        K::ForKw => p.node(K::For, for_loop),
        K::GatherKw | K::LookupKw | K::WritebackKw => access::access(p),
        K::InternKw if p.code == Code::Steps => p.node(K::LocalData, |p| p.node(K::Data, data::data)),
        K::Ident if at_jump(p) => jump(p),
        K::Ident if foreign::at_enumeration(p) => foreign::enumeration(p),
        K::Ident if p.nth(1) == K::LParen => call_statement(p),
        _ if at_var_decl(p) => terminated(p, K::VarDecl, var_decl),
        _ if at_assign(p) => terminated(p, K::AssignStmt, assigns),
        _ => p.node(K::Error, not_a_statement),
    });
}

fn terminated(p: &mut Parser, kind: K, parse: fn(&mut Parser)) {
    p.node(kind, |p| {
        parse(p);
        p.semicolon();
    });
}

fn not_a_statement(p: &mut Parser) {
    let error = p.unexpected("a statement");
    p.error(match p.current() {
        K::ElseKw => SyntaxError::new(p.range(), "this `else` follows no `if`", "has no `if`")
            .help("put braces around the statements between `if` and `else`, with no `;` after them"),
        K::InternKw if p.nth(1) != K::Eq => {
            error.help("declare the stream in INTERFACE, or among the steps of a procedure of steps")
        }
        K::ExternKw | K::StructKw | K::ImportKw if p.nth(1) != K::Eq => {
            error.help(format!("move this `{}` to INTERFACE", p.nth_text(0)))
        }
        K::RParen | K::RBracket => p.surplus(),
        kind if kind.is_word() && AssignOp::from_token(p.nth(1)).is_some() => foreign::reserved_name(p),
        _ => error,
    });
    let opens_statement = matches!(p.current(), K::ElseKw | K::RParen | K::Unknown);
    p.bump();
    if opens_statement && !p.starts_line() && (at_statement(p) || p.at(K::LBrace)) {
        statement(p);
    } else {
        p.skip_statement();
    }
}

fn block(p: &mut Parser) {
    p.node(K::Block, |p| {
        p.bump();
        block_rest(p);
    });
}

/// Parses the statements of a block and its closing brace.
pub(super) fn block_rest(p: &mut Parser) {
    while !p.at(K::RBrace) && !p.at_item() {
        statement(p);
    }
    if !p.eat(K::RBrace) {
        p.left_open = true;
        let error = SyntaxError::new(p.gap(), "missing `}`", "a block is still open here");
        p.error(error.help("close each `{` with a `}`").replace("\n}"));
    }
}

/// Parses the hints and the statement under `if`, `else` or a loop.
fn branch(p: &mut Parser) {
    global::hints(p);
    statement(p);
}

fn loop_body(p: &mut Parser) {
    p.loops += 1;
    branch(p);
    p.loops -= 1;
}

fn condition(p: &mut Parser) {
    let opened = p.expect(K::LParen);
    expr::expr(p);
    if opened || p.at(K::RParen) {
        p.close(K::RParen);
    }
}

fn if_statement(p: &mut Parser) {
    p.bump();
    condition(p);
    branch(p);
    if p.eat(K::ElseKw) {
        branch(p);
    }
}

fn while_loop(p: &mut Parser) {
    p.bump();
    condition(p);
    loop_body(p);
}

fn do_loop(p: &mut Parser) {
    p.bump();
    loop_body(p);
    if p.expect(K::WhileKw) {
        condition(p);
        p.eat(K::Semicolon);
    }
}

fn for_loop(p: &mut Parser) {
    p.bump();
    p.expect(K::LParen);
    if at_var_decl(p) {
        p.node(K::VarDecl, var_decl);
    } else if !p.at(K::Semicolon) {
        p.node(K::AssignStmt, assigns);
    }
    header_semicolon(p);
    if !matches!(p.current(), K::Semicolon | K::RParen) {
        expr::expr(p);
    }
    header_semicolon(p);
    if !p.at(K::RParen) {
        p.node(K::AssignStmt, assigns);
    }
    p.close(K::RParen);
    loop_body(p);
}

fn header_semicolon(p: &mut Parser) {
    if !p.eat(K::Semicolon) {
        p.error(p.missing("`;`").help("a loop's header reads `for (int i = 0; i < n; i += 1)`"));
        p.skip_to(&[K::RParen, K::LBrace]);
        p.eat(K::Semicolon);
    }
}

/// Whether this is `break`, `continue` or `return`, and not a name that is spelled so.
fn at_jump(p: &Parser) -> bool {
    let is_name = match p.nth(1) {
        K::Ident => matches!(p.nth(2), K::Eq | K::Comma | K::Semicolon | K::LBracket),
        K::LParen | K::Dot | K::Colon => true,
        // `return [a, b];` gets the message for a result.
        K::LBracket => p.touches_next(0) || !p.at_word("return"),
        _ => p.nth_assigns(1),
    };
    !is_name && matches!(p.nth_text(0), "break" | "continue" | "return")
}

fn jump(p: &mut Parser) {
    let word = p.nth_text(0);
    let range = p.range();
    let kind = match word {
        "break" => K::Break,
        "continue" => K::Continue,
        _ => K::Return,
    };
    p.node(kind, |p| {
        p.bump();
        if kind != K::Return && p.loops == 0 {
            let error = SyntaxError::new(range, format!("`{word}` stands outside any loop"), "not in a loop");
            p.recoverable_error(error.help(match (p.place, p.code) {
                (Place::Control, Code::Kernel) => "the body of a `forall` is a kernel; leave it with `return;`",
                _ => "remove it, or leave with `return;`",
            }));
        }
        if kind == K::Return && !matches!(p.current(), K::Semicolon | K::RBrace) && !p.starts_line() {
            p.recoverable_error(foreign::return_value(range.start()));
            return p.skip_statement();
        }
        p.semicolon();
    });
}

/// Parses `name(arguments);`.
fn call_statement(p: &mut Parser) {
    let word = p.nth_text(0);
    let range = p.range();
    // Only what follows the `)` tells `scan (i < n) …` from a call with a comparison.
    let like_counters = word == "scan" && (p.nth(2), p.nth(3)) == (K::Ident, K::Lt);
    p.node(K::CallStmt, |p| {
        expr::call(p);
        if like_counters && (p.at(K::LBrace) || at_statement(p)) {
            p.error(step::scan_with_counters(range));
            return p.node(K::Error, statement);
        }
        match word {
            "switch" if p.at(K::LBrace) => {
                let error = SyntaxError::new(range, "CGiS has no `switch`", "not a statement");
                p.error(error.help("write a chain of `if` and `else if`"));
            }
            "return" if !p.at(K::Semicolon) && !p.starts_line() => p.error(foreign::return_value(range.start())),
            _ if p.at(K::LBrace) => {
                let error = SyntaxError::new(range, format!("{} is not a keyword", quote(word)), "taken for a call");
                p.error(error.help("only `if`, `else`, `for`, `while`, `do` and `forall` take a block"));
            }
            _ => {}
        }
        p.semicolon();
    });
}
