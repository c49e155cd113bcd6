//! Types, and the globals other than data: structs, constants, imports and hints.

use super::{Parser, assign, expr, foreign};
use crate::{SyntaxError, SyntaxKind as K, TextRange};

/// Parses a type.
pub(super) fn type_ref(p: &mut Parser) {
    p.skip_stray("a type", &[K::BuiltinType, K::Ident]);
    while foreign::at_qualifier(p) {
        foreign::qualifier(p);
    }
    match p.current() {
        K::BuiltinType | K::Ident => p.leaf(K::TypeRef),
        _ => return p.expected("a type"),
    }
    foreign::length_before_name(p);
}

/// Parses a type that a name follows. A lone word is taken for the name, so that it is declared.
pub(super) fn declared_type(p: &mut Parser) {
    if p.at(K::Ident) && matches!(p.nth(1), K::Lt | K::Comma | K::Semicolon | K::RParen | K::Eq) {
        let error = SyntaxError::new(p.range(), "a declaration needs a type and a name", "only one word");
        return p.error(error.help("write the type before the name, as in `float x`"));
    }
    type_ref(p);
}

/// Parses the name of a variable, parameter, field, constant or global, with the lengths that make it an array.
pub(super) fn declared_name(p: &mut Parser, what: &str) {
    foreign::pointer(p);
    p.name(K::Name, what);
    while p.at(K::LBracket) {
        p.node(K::Length, length);
    }
}

fn length(p: &mut Parser) {
    p.bump();
    if p.at(K::RBracket) {
        p.error(p.missing("a length").help("an array has a fixed length, as in `a[4]`; a stream is `a<N>`, or `a<_>`"));
    } else {
        expr::expr(p);
    }
    if p.at(K::Comma) && matches!(p.nth(1), K::Int | K::Ident) && matches!(p.nth(2), K::RBracket | K::Comma) {
        p.error(p.unexpected("`]`").help("give each length its own brackets, as in `a[3][5]`"));
    }
    p.close(K::RBracket);
}

/// Parses `struct { fields } name;`.
pub(super) fn struct_item(p: &mut Parser) {
    if p.at_word("typedef") && p.nth(1) == K::StructKw {
        let removed = TextRange::new(p.range().start(), p.ahead[1].range.start());
        let error = p.unexpected("`struct`").help("`struct { … } name;` declares a type by itself");
        p.error(error.fix(removed, "").sure());
        p.leaf(K::Error);
    }
    p.keyword(K::StructKw, K::LBrace);
    if p.at(K::Ident) && p.nth(1) == K::LBrace {
        return struct_named_first(p);
    }
    fields(p);
    p.name(K::Name, "the struct's name");
    p.semicolon();
}

/// Parses the rest of C's `struct name { fields };`.
fn struct_named_first(p: &mut Parser) {
    let name = p.nth_text(0);
    let range = p.range();
    let reported = p.errors.len();
    let error = SyntaxError::new(range, "a struct's name stands after its fields", "stands before them");
    p.error(error.help("write `struct { … } name;`"));
    p.leaf(K::Name);
    let start = p.range().start();
    fields(p);
    let fix = (p.range_from(range.start()), format!("{} {name}", &p.text[p.range_from(start)]));
    if p.at(K::Semicolon)
        && let Some(error) = p.errors.get_mut(reported)
    {
        error.fix = Some(fix);
        error.is_sure = true;
    }
    p.semicolon();
}

fn fields(p: &mut Parser) {
    p.expect(K::LBrace);
    if p.at(K::RBrace) {
        p.error(SyntaxError::new(p.range(), "a struct needs a field", "no field").help("add one, as in `float x;`"));
    }
    // A lone name before the next item is the struct's own, after a missing brace.
    let at_own_name = |p: &Parser| {
        let more_fields =
            p.nth(2) == K::RBrace || matches!(p.nth(2), K::Ident | K::BuiltinType) && !p.ahead[2].at_margin;
        p.at(K::Ident) && p.nth(1) == K::Semicolon && !more_fields
    };
    while !p.at(K::RBrace) && !p.at_item() && !at_own_name(p) {
        if matches!(p.current(), K::Ident | K::BuiltinType) {
            p.node(K::FieldDecl, field);
        } else {
            p.error(p.unexpected("a field"));
            p.leaf(K::Error);
        }
    }
    p.expect(K::RBrace);
}

fn field(p: &mut Parser) {
    declared_type(p);
    p.commas(|p| declared_name(p, "a field's name"));
    p.semicolon();
}

/// Parses `const type name = init,…;`.
pub(super) fn constant(p: &mut Parser) {
    assign::constants(p);
    p.semicolon();
}

/// Parses `import "path";`.
pub(super) fn import(p: &mut Parser) {
    p.keyword(K::ImportKw, K::String);
    p.expect(K::String);
    p.semicolon();
}

/// Parses any number of hints.
pub(super) fn hints(p: &mut Parser) {
    while p.at(K::HintKw) || p.at(K::Hash) && p.nth_text(1).eq_ignore_ascii_case("hint") {
        if p.at(K::Hash) { foreign::directive(p) } else { hint(p) }
    }
}

/// Parses `#HINT(entries)`.
pub(super) fn hint(p: &mut Parser) {
    p.node(K::Hint, hint_rest);
}

/// Parses a hint from its word on.
pub(super) fn hint_rest(p: &mut Parser) {
    p.bump();
    if p.expect(K::LParen) || !p.starts_line() && p.at(K::Ident) {
        p.commas(|p| p.node(K::HintEntry, hint_entry));
        p.close(K::RParen);
    }
}

fn hint_entry(p: &mut Parser) {
    if p.at(K::Ident) && p.nth(1) == K::Colon {
        p.bump();
        p.bump();
    }
    if !p.eat(K::Ident) {
        p.expected("a hint's name");
    } else if p.eat(K::Eq) {
        p.expect(K::Int);
    }
}
