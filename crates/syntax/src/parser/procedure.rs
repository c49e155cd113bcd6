//! The code items: procedures, procedures of steps, templates and instances.

use super::access::{angled, at_border};
use super::{Code, LOOKAHEAD, Parser, Place, foreign, global, step, stmt};
use crate::ast::Flow;
use crate::{SyntaxError, SyntaxKind as K, TextRange};

/// How many words stand before a `(` here, as in `void f(`; none if no `(` follows them.
fn words_before_params(p: &Parser) -> usize {
    let is_word = |n: usize| matches!(p.nth(n), K::Ident | K::BuiltinType | K::BuiltinFn);
    (0..LOOKAHEAD).find(|&n| !is_word(n)).filter(|&n| p.nth(n) == K::LParen).unwrap_or(0)
}

/// Whether a procedure starts here without its keyword, as C's functions do.
pub(super) fn at_function(p: &Parser) -> bool {
    match words_before_params(p) {
        0 => false,
        1 => nth_is_flow(p, 2) || (p.nth(2), p.nth(3)) == (K::RParen, K::LBrace),
        _ => true,
    }
}

/// Whether `steps name(` stands here. Anywhere else, `steps` is a name like any other.
pub(super) fn at_steps(p: &Parser) -> bool {
    p.at_word("steps") && words_before_params(p) == 2
}

/// Whether `<T> name(` stands here, after no keyword or a misspelled one.
pub(super) fn at_template(p: &Parser) -> bool {
    let n = usize::from(p.at(K::Ident));
    let listed =
        matches!((p.nth(n + 2), p.nth(n + 4)), (K::Gt, K::LParen) | (K::Comma, K::Gt) if p.nth(n + 3) == K::Ident);
    (p.nth(n), p.nth(n + 1)) == (K::Lt, K::Ident) && listed
}

/// Whether `template<float>` stands here, after no keyword or a misspelled one.
pub(super) fn at_instance(p: &Parser) -> bool {
    let n = usize::from(p.nth(1) == K::Ident);
    p.at(K::Ident) && (p.nth(n + 1), p.nth(n + 2)) == (K::Lt, K::BuiltinType)
}

/// Parses a procedure or a template, of either kind.
pub(super) fn procedure(p: &mut Parser) {
    let after_procedure = p.at(K::ProcedureKw).then(|| TextRange::new(p.range().start(), p.ahead[1].range.start()));
    let declared = if p.at(K::TemplateKw) || at_template(p) {
        p.keyword(K::TemplateKw, K::Lt);
        p.node(K::TypeParamList, |p| angled(p, type_param));
        if p.at(K::ProcedureKw) && p.nth(1) == K::Ident {
            let removed = TextRange::new(p.range().start(), p.ahead[1].range.start());
            p.error(p.unexpected("the template's name").help("remove `procedure`").fix(removed, "").sure());
            p.leaf(K::Error);
        }
        true
    } else {
        p.eat(K::ProcedureKw)
    };
    if p.at_word("steps") && (!declared || p.nth(1) == K::Ident) {
        steps_keyword(p, after_procedure);
    } else {
        function_prefix(p, declared);
    }
    p.name(K::Name, "the procedure's name");
    p.node(K::ParamList, params);
    global::hints(p);
    p.node(K::Block, body);
    p.code = Code::Kernel;
    statements_after_body(p);
}

/// Takes the word `steps`. `surplus` is the word `procedure` before it, if that was written too.
fn steps_keyword(p: &mut Parser, surplus: Option<TextRange>) {
    if let Some(surplus) = surplus {
        let error = SyntaxError::new(p.range(), "a procedure of steps starts with `steps` alone", "after `procedure`");
        p.recoverable_error(error.help("remove `procedure`").fix(surplus, "").sure());
    }
    p.bump();
    p.code = Code::Steps;
}

/// Reports and skips what C puts before a function's name.
fn function_prefix(p: &mut Parser, declared: bool) {
    let count = words_before_params(p).saturating_sub(1);
    if count == 0 {
        if !declared {
            p.keyword(K::ProcedureKw, K::Ident);
        }
        return;
    }
    let range = p.range().cover(p.ahead[count - 1].range);
    let error = SyntaxError::new(range, "a procedure is declared with `procedure`, and has no result type", "not CGiS");
    p.error(if p.nth(count - 1) == K::BuiltinType {
        let ty = p.nth_text(count - 1);
        error.help(format!("write `procedure name(in {ty} x, out {ty} result)`, which can be called as a value"))
    } else {
        let fixed = if declared { "" } else { "procedure" };
        error.help("write `procedure name(in float x, out float y)`").replace(fixed)
    });
    p.node(K::Error, |p| (0..count).for_each(|_| p.bump()));
}

fn type_param(p: &mut Parser) {
    if (p.at_word("typename") || p.at_word("class")) && p.nth(1) == K::Ident {
        foreign::qualifier(p);
    }
    p.name(K::Name, "a type variable");
}

fn params(p: &mut Parser) {
    if !p.expect(K::LParen) {
        p.skip_to(&[K::LParen, K::LBrace, K::InKw, K::OutKw, K::InoutKw, K::ReduceKw]);
        if !p.eat(K::LParen) && Flow::from_token(p.current()).is_none() {
            return;
        }
    }
    while !p.at(K::RParen) {
        p.commas(|p| p.node(K::Param, param));
        if !nth_is_flow(p, usize::from(p.at(K::Semicolon))) {
            break;
        }
        p.expected("`,`");
        p.eat(K::Semicolon);
    }
    p.close(K::RParen);
}

/// Whether the n-th token is a flow, given that a parameter may start there.
fn nth_is_flow(p: &Parser, n: usize) -> bool {
    Flow::from_token(p.nth(n)).is_some() || p.nth_text(n) == "inplace"
}

fn param(p: &mut Parser) {
    let flow = p.nth_text(0);
    let flow_range = p.range();
    if nth_is_flow(p, 0) {
        if p.code == Code::Steps && matches!(flow, "reduce" | "inplace") {
            let message = format!("a procedure of steps takes no `{flow}` parameter");
            let error = SyntaxError::new(flow_range, message, "only a kernel does");
            p.recoverable_error(
                error
                    .help("write `inout`; its steps may still reduce into it, or work on it in place")
                    .replace("inout"),
            );
        }
        p.bump();
    } else if matches!(p.current(), K::Ident | K::BuiltinType) {
        let error =
            SyntaxError::new(p.range(), "this parameter has no flow", "expected `in`, `out`, `inout` or `reduce`");
        p.error(error.help("write `in` before the type of a parameter that is only read"));
    } else {
        return p.expected("a parameter");
    }
    global::declared_type(p);
    global::declared_name(p, "the parameter's name");
    let is_stream = p.at(K::Lt);
    if is_stream {
        p.node(K::DimList, |p| angled(p, |p| p.node(K::Dim, dim)));
    } else if flow == "inplace" {
        let error = SyntaxError::new(flow_range, "only a stream parameter can be `inplace`", "this one is a value");
        p.recoverable_error(error.help("write `inout`, or give it sizes, as in `a<_>`").replace("inout"));
    }
    foreign::length_after_sizes(p);
    border(p, is_stream);
}

/// Parses the border after a parameter, if there is one.
fn border(p: &mut Parser, is_stream: bool) {
    if at_border(p) {
        let removed = TextRange::new(p.last_end, p.range().end());
        if p.code == Code::Steps {
            let error = SyntaxError::new(p.range(), "a procedure of steps takes no border", "a border");
            p.recoverable_error(
                error.help("name it on the parameter of the kernel that reads the stream").fix(removed, ""),
            );
        } else if !is_stream {
            let error = SyntaxError::new(p.range(), "only a stream parameter has a border", "follows a value");
            p.recoverable_error(
                error.help("name it where the neighbours are read, as in `gather x wrap: left<-1>;`").fix(removed, ""),
            );
        }
        p.leaf(K::Border);
    }
    if is_stream && p.at(K::Ident) && matches!(p.nth(1), K::Comma | K::RParen) {
        p.recoverable_error(
            p.unexpected("`,` or `)`").help("a stream may have one border: `clamp`, `wrap`, `mirror` or `zero`"),
        );
        p.leaf(K::Error);
    }
}

fn dim(p: &mut Parser) {
    if !p.eat(K::Underscore) {
        p.name(K::Name, "`_` or a name for the size");
    }
}

fn body(p: &mut Parser) {
    if !p.at(K::LBrace) {
        p.error(match p.current() {
            K::Semicolon => {
                p.unexpected("`{`").help("a procedure needs no prototype: it may be called before its declaration")
            }
            K::RParen => p.surplus(),
            _ => p.missing("`{`"),
        });
        let at_local = p.at_const() && !p.ahead[0].at_margin;
        if !at_local && !stmt::at_statement(p) {
            p.skip_to(&[K::LBrace]);
        }
        if !at_local && (p.eat(K::Semicolon) && !p.at(K::LBrace) || p.at_item()) {
            return;
        }
    }
    p.eat(K::LBrace);
    p.place = Place::Body { indented: !p.ahead[0].at_margin };
    stmt::block_rest(p);
    p.place = Place::Item;
}

/// Takes in the statements that a body has lost by closing too early.
fn statements_after_body(p: &mut Parser) {
    let indented = stmt::at_statement(p) && !p.ahead[0].at_margin && !p.at(K::HintKw) && !step::at_step(p);
    if !p.at(K::RBrace) && (!indented || at_function(p)) {
        return;
    }
    p.error(if p.at(K::RBrace) {
        p.surplus()
    } else {
        SyntaxError::new(p.range(), "this statement stands outside the procedure", "the body has already ended")
            .help("look for a missing `{` or a `}` too many above")
    });
    p.skip_until(|p| p.ahead[0].at_margin && (at_function(p) || step::at_step(p)));
}

/// Parses `instance template<types> name;`.
pub(super) fn instance(p: &mut Parser) {
    p.keyword(K::InstanceKw, K::Ident);
    p.name(K::NameRef, "a template's name");
    if p.expect(K::Lt) || p.at(K::BuiltinType) {
        p.commas(global::type_ref);
        if p.at(K::Ident) && p.nth(1) == K::Semicolon {
            p.error(p.omitted(">"));
        } else {
            p.close(K::Gt);
        }
    }
    p.name(K::Name, "a name for the instance");
    p.semicolon();
}
