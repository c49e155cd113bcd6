//! The `//@` lines, each parsed apart from the code around it.

use super::{Parser, Place, TokenCache, assign, expr};
use crate::lexer::is_line_end;
use crate::{ErrorKind, RUN_MARKER, SyntaxError, SyntaxKind as K, TextRange, TextSize};

/// Adds the node for `line`, which starts where `outer` stands.
pub(super) fn run_line(outer: &mut Parser, line: &str) {
    let start = outer.last_end;
    let end = outer.last_end + TextSize::of(line);
    let mut p = Parser::new(&outer.text[..end.into()], start + TextSize::of(RUN_MARKER), Place::Run, outer.cache);
    p.depth = outer.depth;
    p.last_end = start;
    p.push_token(K::RunMarker, RUN_MARKER);
    if let Some(error) = doubled_marker(line, start) {
        p.error(error);
    }
    directive(&mut p);
    if !p.at(K::End) {
        p.error(p.unexpected("the end of the line"));
        p.skip_until(|_| false);
    }
    p.trivia();
    p.wrap_all(0, K::RunLine);
    outer.elements.append(&mut p.elements);
    outer.errors.extend(p.errors.into_iter().map(|error| SyntaxError { kind: ErrorKind::Run, ..error }));
    outer.last_end = end;
}

/// The error for a `line` that starts with two markers, as it does when an editor has supplied the first.
fn doubled_marker(line: &str, start: TextSize) -> Option<SyntaxError> {
    let rest = line[RUN_MARKER.len()..].trim_start();
    if !rest.starts_with(RUN_MARKER) {
        return None;
    }
    let second = start + TextSize::of(line) - TextSize::of(rest);
    let error = SyntaxError::new(
        TextRange::at(second, TextSize::of(RUN_MARKER)),
        "this line starts with `//@` twice",
        "this makes a comment of the rest",
    );
    Some(
        error.help("remove one; to switch the line off, start it with `// //@`").fix(TextRange::new(start, second), ""),
    )
}

/// The error for a current token that is all that is left of a marker, after an editor has uncommented its line.
pub(super) fn uncommented_marker(p: &Parser) -> Option<SyntaxError> {
    if p.nth_text(0) != "@" || p.place == Place::Run || !(p.starts_line() || p.range().start() == 0.into()) {
        return None;
    }
    let rest = p.text[p.range().end().into()..].split(is_line_end).next()?;
    let mut cache = TokenCache::default();
    let mut trial = Parser::new(rest, 0.into(), Place::Run, &mut cache);
    trial.depth = p.depth;
    directive(&mut trial);
    if trial.elements.is_empty() || !trial.errors.is_empty() || !trial.at(K::End) {
        return None;
    }
    let error = SyntaxError::new(p.range(), "this `//@` line has lost its `//`", "only half of `//@`");
    Some(error.help("write `// //@` to switch the line off, or `//@` to keep it").replace("// //@"))
}

fn directive(p: &mut Parser) {
    let (kind, rest): (K, fn(&mut Parser)) = match p.nth_text(0) {
        "" => return,
        _ if matches!(p.nth(1), K::Eq | K::Dot) => return p.node(K::RunSet, setting),
        "require" => (K::RunRequire, expr::expr),
        "until" => (K::RunUntil, expr::expr),
        _ if p.nth(1) == K::LBracket => return p.node(K::RunSet, setting),
        "each" => (K::RunEach, update),
        "let" => (K::RunLet, definition),
        "run" => (K::RunName, |p| p.name(K::Name, "a name for the run")),
        "steps" => (K::RunSteps, count),
        "swap" => (K::RunSwap, swap),
        "show" => (K::RunShow, show),
        "expect" => (K::RunExpect, expectation),
        _ => {
            let help = "write `name = value`, or start with `run`, `let`, `each`, `require`, `steps`, `swap`, \
                        `until`, `show every` or `expect`";
            return p.error(p.unexpected("a setting").help(help));
        }
    };
    p.node(kind, |p| {
        p.bump();
        rest(p);
    });
}

fn setting(p: &mut Parser) {
    expr::path(p);
    if p.expect(K::Eq) && !p.eat(K::String) {
        assign::init(p);
    }
}

fn update(p: &mut Parser) {
    expr::path(p);
    if p.expect(K::Eq) {
        assign::init(p);
    }
}

fn definition(p: &mut Parser) {
    p.name(K::Name, "a name");
    if p.expect(K::Eq) {
        expr::expr(p);
    }
}

fn count(p: &mut Parser) {
    p.expect(K::Int);
}

fn swap(p: &mut Parser) {
    expr::name_expr(p);
    p.eat(K::Comma);
    expr::name_expr(p);
}

fn show(p: &mut Parser) {
    if !p.at_word("every") {
        return p.expected("`every`");
    }
    p.bump();
    count(p);
}

fn expectation(p: &mut Parser) {
    setting(p);
    if p.at_word("within") {
        p.bump();
        if !p.eat(K::Float) && !p.eat(K::Int) {
            p.expected("a number");
        }
    }
}
