//! The statements that reach other elements: `gather`, `lookup` and `writeback`.

use super::{Code, Parser};
use crate::ast::BorderKind;
use crate::{SyntaxError, SyntaxKind as K};

/// Parses one of the three statements.
pub(super) fn access(p: &mut Parser) {
    let (kind, entry): (K, fn(&mut Parser)) = match p.current() {
        K::GatherKw => (K::Gather, gather_entry),
        K::LookupKw => (K::Lookup, |p| positioned(p, K::LookupEntry, K::Name)),
        _ => (K::Writeback, |p| positioned(p, K::WritebackEntry, K::NameRef)),
    };
    p.node(kind, |p| {
        if p.code != Code::Kernel {
            let message = format!("`{}` stands only in a kernel", p.nth_text(0));
            let error = SyntaxError::new(p.range(), message, "among steps");
            p.error(error.help("move it into a procedure, or into the body of a `forall`"));
        }
        p.bump();
        p.name(K::NameRef, "a parameter's name");
        separator(p, kind);
        p.commas(entry);
        p.semicolon();
    });
}

/// Parses what stands between the parameter and the entries.
fn separator(p: &mut Parser, kind: K) {
    if kind == K::Gather && at_border(p) {
        p.leaf(K::Border);
    } else if kind == K::Writeback && matches!(p.current(), K::PlusEq | K::MinKw | K::MaxKw) {
        return p.bump();
    }
    if !p.eat(K::Colon) {
        p.expected(match kind {
            K::Gather => "`:`, `clamp:`, `wrap:`, `mirror:` or `zero:`",
            K::Lookup => "`:`",
            _ => "`:`, `+=`, `min` or `max`",
        });
        if p.nth(1) == K::Colon && p.at(K::Ident) {
            p.leaf(K::Error);
            p.bump();
        }
    }
}

/// Whether the current token names a border.
pub(super) fn at_border(p: &Parser) -> bool {
    p.at(K::Ident) && BorderKind::from_word(p.nth_text(0)).is_some()
}

/// Whether a list of one or two entries follows that lacks only its `<`.
pub(super) fn at_unopened_list(p: &Parser) -> bool {
    let closed = p.nth(1) == K::Gt || (p.nth(1), p.nth(3)) == (K::Comma, K::Gt);
    closed && matches!(p.current(), K::Ident | K::Int | K::Underscore)
}

/// Parses `<entry,…>`.
pub(super) fn angled(p: &mut Parser, entry: impl FnMut(&mut Parser)) {
    if p.expect(K::Lt) || at_unopened_list(p) {
        p.commas(entry);
        p.close(K::Gt);
    }
}

fn gather_entry(p: &mut Parser) {
    p.node(K::GatherEntry, |p| {
        p.name(K::Name, "a name for the neighbour");
        angled(p, |p| p.node(K::Offset, offset));
    });
}

fn offset(p: &mut Parser) {
    if matches!(p.current(), K::Plus | K::Minus) {
        p.bump();
    }
    if !p.eat(K::Int) {
        p.error(p.missing("a whole number").help("offsets are fixed; `S[i]` reads at a computed position"));
    }
}

fn positioned(p: &mut Parser, kind: K, name: K) {
    p.node(kind, |p| {
        let reported = p.errors.len();
        p.name(name, "a variable's name");
        p.node(K::PositionList, |p| angled(p, |p| p.name(K::NameRef, "a variable that holds the position")));
        if let Some(error) = p.errors.get_mut(reported).filter(|error| error.help.is_none() && error.fix.is_none()) {
            error.help = Some(match kind {
                K::LookupEntry => "an entry is `e<i>`, with names alone; `S[i + 1]` reads at any position".into(),
                _ => "an entry is `e<i>`, with names alone; `S[i + 1] = e;` stores at any position".into(),
            });
        }
    });
}
