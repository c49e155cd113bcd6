//! Messages for text that is no CGiS, above all the spellings of C, GLSL, HLSL and CUDA.
//!
//! A fix here is sure only if it is right whatever the types are. The editor's quick fixes take the others further.

use super::expr::{Level, infix_level};
use super::recover::quote;
use super::{Marker, Parser, Place, Silence, expr, global};
use crate::ast::AssignOp;
use crate::lexer::{bare_number, first_token, is_word_char};
use crate::{PLACEHOLDER, SyntaxError, SyntaxKind as K, TextRange, TextSize};

/// The error for the current token, which the lexer did not know.
pub(super) fn unknown_token(p: &Parser) -> SyntaxError {
    let text = p.nth_text(0);
    let range = p.range();
    let first = text.chars().next().unwrap_or(PLACEHOLDER);
    match first {
        '/' => SyntaxError::new(TextRange::at(range.start(), 2.into()), "this comment never ends", "it starts here")
            .help("close it with `*/`"),
        '"' => SyntaxError::new(range, "this string never ends", "it starts here")
            .help("close it with `\"` on the same line"),
        '0'..='9' | '.' => bad_number(text, range),
        _ if text.contains(PLACEHOLDER) => SyntaxError::new(range, "this text is not UTF-8", "an invalid byte")
            .help("save the file as UTF-8; only comments may hold other bytes"),
        _ if is_word_char(first) => {
            SyntaxError::new(range, format!("{} is not a valid name", quote(text)), "not ASCII")
                .help("names are made of ASCII letters, digits and `_`")
        }
        _ => {
            let shown =
                if first.is_ascii_graphic() && first != '`' { quote(text) } else { format!("U+{:04X}", first as u32) };
            let error = SyntaxError::new(range, format!("the character {shown} has no meaning here"), "not CGiS");
            match first {
                '\'' => error.help("paths stand in double quotes, and there are no character literals"),
                '−' | '–' => error.help("write the ASCII minus sign").replace("-").sure(),
                _ if first.is_whitespace() => error.help("write a plain space").replace(" ").sure(),
                _ => error.help("remove it"),
            }
        }
    }
}

fn bad_number(text: &str, range: TextRange) -> SyntaxError {
    let (kind, len) = bare_number(text);
    let (number, suffix) = text.split_at(len);
    let suffix_letters = suffix.to_ascii_lowercase();
    let is_octal = kind == K::Int && number.len() > 1 && number.starts_with('0');
    let fixed = match (kind, suffix_letters.as_str()) {
        _ if is_octal => None,
        (K::Int, "f" | "h") => Some(format!("{number}.0")),
        (K::Float, "f" | "h") | (K::Hex, "u") => Some(number.to_owned()),
        (K::Int, "u") => number.parse::<u32>().ok().map(|value| format!("0x{value:X}")),
        (K::Int | K::Float, "lf") | (K::Float, "l") => Some(format!("double({number})")),
        (K::Int | K::Hex, "l" | "ll") => Some(format!("long({number})")),
        (K::Int | K::Hex, "ul" | "ull" | "lu" | "llu") => Some(format!("ulong({number})")),
        _ => None,
    };
    match fixed {
        Some(fixed) => {
            let error = SyntaxError::new(range, "numbers have no suffixes", format!("has the suffix `{suffix}`"))
                .help(format!("write {}: `1` is an `int`, `0x1` a `uint` and `1.0` a `float`", quote(&fixed)))
                .replace(fixed);
            // In C an unsigned number makes its neighbour unsigned, and here it turns signed itself.
            if suffix_letters.contains('u') { error } else { error.sure() }
        }
        None => SyntaxError::new(range, format!("{} is neither a number nor a name", quote(text)), "not a number")
            .help("numbers look like `42`, `0x2A`, `4.2` or `1e-3`, and names do not start with a digit"),
    }
}

/// The error for the current token, a reserved word where a name belongs.
pub(super) fn reserved_name(p: &Parser) -> SyntaxError {
    let what = match p.current() {
        K::BuiltinType => "a built-in type",
        K::BuiltinFn | K::IndexFn => "a built-in function",
        _ => "reserved",
    };
    SyntaxError::new(p.range(), format!("{} is {what}, so it cannot be a name", quote(p.nth_text(0))), "not a name")
        .help("choose another name")
}

/// The word for one of C's logical operators.
pub(super) fn logical_word(kind: K) -> Option<K> {
    match kind {
        K::AmpAmp => Some(K::AndKw),
        K::PipePipe => Some(K::OrKw),
        K::CaretCaret => Some(K::XorKw),
        K::Bang => Some(K::NotKw),
        _ => None,
    }
}

/// Reports the current token if it is `&&`, `||`, `^^` or `!`.
pub(super) fn logical_operator(p: &mut Parser) {
    let Some(word) = logical_word(p.current()).and_then(K::text) else { return };
    let range = p.range();
    let touches_previous = p.last_end == range.start() && !p.text[..range.start().into()].ends_with(['(', '[']);
    let before = if touches_previous { " " } else { "" };
    let after = if p.ahead[1].range.start() == range.end() { " " } else { "" };
    let error = SyntaxError::new(range, format!("CGiS has no `{}`", p.nth_text(0)), "not an operator");
    p.recoverable_error(error.help(format!("write `{word}`")).replace(format!("{before}{word}{after}")).sure());
}

/// Parses `!a`. It binds as tightly as a sign, while `not` would reach over a sum or a comparison after it.
pub(super) fn negation(p: &mut Parser) {
    let start = p.range().start();
    let reported = p.errors.len();
    p.node(K::Prefix, |p| {
        logical_operator(p);
        let is_reported = p.errors.len() > reported;
        p.bump();
        let operand_start = p.range().start();
        expr::operand(p);
        if is_reported && infix_level(p.current()).is_some_and(|level| level > Level::Not) {
            let fixed = format!("(not {})", &p.text[p.range_from(operand_start)]);
            p.errors[reported].fix = Some((p.range_from(start), fixed));
        }
    });
}

/// Whether `**` stands here.
pub(super) fn at_power(p: &Parser) -> bool {
    p.at(K::Star) && p.nth(1) == K::Star && p.touches_next(0)
}

/// Parses the `** b` of Python's `a ** b`. Its `a` starts at `marker`, which is `start` in the text.
pub(super) fn power(p: &mut Parser, marker: Marker, start: TextSize) {
    let base = &p.text[p.range_from(start)];
    let error = SyntaxError::new(p.range().cover(p.ahead[1].range), "CGiS has no `**`", "not an operator");
    let reported = p.errors.len();
    p.recoverable_error(error.help("write `x * x`, or `pow(x, y)` with `import \"std/math.cgish\";`"));
    let is_reported = p.errors.len() > reported;
    p.bump();
    p.bump();
    let exponent_start = p.range().start();
    expr::operand(p);
    if is_reported && p.silence == Silence::Statement {
        let fixed = format!("pow({base}, {})", &p.text[p.range_from(exponent_start)]);
        p.errors[reported].fix = Some((p.range_from(start), fixed));
    }
    p.wrap(marker, K::Error);
}

/// The error for an `=` where an expression or a list should end.
pub(super) fn misplaced_operator(p: &Parser) -> Option<SyntaxError> {
    (p.at(K::Eq) && p.place != Place::Item).then(|| {
        SyntaxError::new(p.range(), "an assignment is not a value", "cannot stand in an expression")
            .help("compare with `==`, or make each assignment a statement of its own")
    })
}

/// Parses `max(a, b)` or `min(a, b)`.
pub(super) fn prefix_extremum(p: &mut Parser) {
    let word = p.nth_text(0);
    let range = p.range();
    let error = SyntaxError::new(range, format!("`{word}` is an operator, not a function"), "not a function");
    let previous = p.elements.iter().rev().map(|(element, _)| K::from(element.kind())).find(|kind| !kind.is_trivia());
    let marker = p.marker();
    let reported = p.errors.len();
    p.recoverable_error(error.help(format!("write it between its operands: `(a {word} b)`")));
    let is_reported = p.errors.len() > reported;
    p.bump();
    p.bump();

    // An operand keeps the comments around it.
    let mut operands = Vec::new();
    p.commas(|p| {
        let start = p.last_end;
        expr::expr(p);
        let operand = &p.text[TextRange::new(start, p.range().start())];
        let operand = if operand.contains("//") { operand.trim_start() } else { operand.trim() };
        operands.push(if is_reported && binds_loosely(operand) { format!("({operand})") } else { operand.to_owned() });
    });
    if p.eat(K::RParen) && is_reported && p.silence == Silence::Statement && operands.len() > 1 {
        let is_opener =
            |kind| matches!(kind, K::LParen | K::LBracket | K::Comma) || AssignOp::from_token(kind).is_some();
        let is_closer = matches!(p.current(), K::RParen | K::RBracket | K::Comma | K::Semicolon);
        let joined = operands.join(&format!(" {word} "));
        let fixed = if previous.is_some_and(is_opener) && is_closer { joined } else { format!("({joined})") };
        p.errors[reported].fix = Some((p.range_from(range.start()), fixed));
        p.errors[reported].is_sure = true;
    }
    p.wrap(marker, K::Error);
}

/// Whether an expression has, outside its brackets, an operator that binds no more tightly than `max`.
fn binds_loosely(mut text: &str) -> bool {
    let mut depth = 0_usize;
    let mut is_first = true;
    while !text.is_empty() {
        let (kind, len) = first_token(text);
        let is_call = is_first && matches!(kind, K::MaxKw | K::MinKw);
        let is_loose = infix_level(kind).is_some_and(|level| level <= Level::Extremum) && !is_call;
        match kind {
            K::LParen | K::LBracket => depth += 1,
            K::RParen | K::RBracket => depth = depth.saturating_sub(1),
            _ if depth == 0 && (is_loose || matches!(kind, K::Tilde | K::NotKw)) => return true,
            _ => {}
        }
        is_first &= kind.is_trivia();
        text = &text[len..];
    }
    false
}

/// Whether the n-th token is a reserved type, or one of C's 64-bit types.
fn nth_is_number_type(p: &Parser, n: usize) -> bool {
    p.nth(n) == K::BuiltinType || p.nth(n) == K::Ident && matches!(p.nth_text(n), "double" | "long" | "ulong")
}

/// The type that C's cast here names, and how many tokens the cast has. `(double)` by itself may be a variable.
fn cast_type<'t>(p: &Parser<'t, '_>) -> Option<(&'t str, usize)> {
    if !p.at(K::LParen) {
        return None;
    }
    if (p.nth_text(1), p.nth_text(2), p.nth(3)) == ("unsigned", "int", K::RParen) {
        return Some(("uint", 4));
    }
    let before_operand = matches!(p.nth(3), K::Ident | K::Int | K::Hex | K::Float | K::LParen | K::BuiltinFn);
    let is_cast = p.nth(1) == K::BuiltinType || before_operand && p.nth_text(3) != "within";
    let ty = match p.nth_text(1) {
        "unsigned" => "uint",
        name if nth_is_number_type(p, 1) => name,
        _ => return None,
    };
    if is_cast && p.nth(2) == K::RParen { Some((ty, 3)) } else { None }
}

/// Whether C's cast stands here.
pub(super) fn at_cast(p: &Parser) -> bool {
    cast_type(p).is_some()
}

/// Parses `(float)x`.
pub(super) fn cast(p: &mut Parser) {
    let Some((ty, tokens)) = cast_type(p) else { return };
    let range = p.range().cover(p.ahead[tokens - 1].range);
    let is_signed = ty.starts_with("int") || ty == "long";
    let help = if is_signed {
        format!("convert with `{ty}(…)`, which rounds down; `{ty}(trunc(…))` rounds towards zero, as a cast does")
    } else {
        format!("convert with `{ty}(…)`")
    };
    let error = SyntaxError::new(range, "CGiS has no casts", "a cast").help(help);
    let reported = p.errors.len();
    p.node(K::Error, |p| {
        p.recoverable_error(error);
        let fresh = p.errors.len() > reported;
        for _ in 0..tokens {
            p.bump();
        }
        let start = p.range().start();
        let grouped = p.at(K::LParen);
        expr::operand(p);
        if fresh && p.last_end > start {
            let operand = &p.text[p.range_from(start)];
            let grouped = grouped && operand.ends_with(')') && operand.matches(')').count() == 1;
            let fixed = if grouped { format!("{ty}{operand}") } else { format!("{ty}({operand})") };
            p.errors[reported].fix = Some((p.range_from(range.start()), fixed));
            // C's integers round and meet one another in other ways.
            p.errors[reported].is_sure = !is_signed && !ty.starts_with('u');
        }
    });
}

/// Whether this is a word such as `unsigned` or `static` before a type.
pub(super) fn at_qualifier(p: &Parser) -> bool {
    let before_type = nth_is_number_type(p, 1) && !p.ahead[1].starts_line;
    let is_qualifier = p.nth(1) == K::BuiltinType || matches!(p.nth_text(0), "unsigned" | "long" | "static");
    p.at(K::Ident) && is_qualifier && before_type && matches!(p.nth(2), K::Ident | K::Star | K::Amp) || p.at_const()
}

/// Skips the word before a type.
pub(super) fn qualifier(p: &mut Parser) {
    let word = p.nth_text(0);
    let range = p.range();
    let removed = TextRange::new(range.start(), p.ahead[1].range.start());
    let error = |message: &str| SyntaxError::new(range, message, "not allowed here");
    p.recoverable_error(match word {
        "const" => error("`const` stands only before a declaration with a value")
            .help("remove it; an `in` parameter is a copy, so the caller's value is safe")
            .fix(removed, "")
            .sure(),
        "long" if p.nth_text(1) == "long" => {
            error("CGiS has no `long long`").help("a `long` has 64 bits").fix(removed, "").sure()
        }
        "unsigned" if p.nth_text(1).starts_with("int") || p.nth_text(1) == "long" => {
            let ty = format!("u{}", p.nth_text(1));
            let is_long_long = (p.nth_text(1), p.nth_text(2)) == ("long", "long");
            let words = range.cover(p.ahead[1 + usize::from(is_long_long)].range);
            error("CGiS has no `unsigned`").help(format!("write `{ty}`")).fix(words, ty).sure()
        }
        "highp" | "mediump" | "lowp" | "register" | "typename" | "class" => {
            error(&format!("CGiS has no qualifier `{word}`")).help("remove it").fix(removed, "").sure()
        }
        _ => error(&format!("CGiS has no qualifier {}", quote(word))).help("remove it").fix(removed, ""),
    });
    p.leaf(K::Error);
}

/// Skips the `[4]` of `float[4] a`, if there is one.
pub(super) fn length_before_name(p: &mut Parser) {
    if p.at(K::LBracket) {
        misplaced_length(p, "an array's length stands after its name", "write it as in `float a[4]`");
    }
}

/// Skips the `[4]` of `a<N>[4]`, if there is one.
pub(super) fn length_after_sizes(p: &mut Parser) {
    if p.at(K::LBracket) {
        misplaced_length(p, "an array's length stands before the stream's sizes", "write it as in `a[4]<N>`");
    }
}

fn misplaced_length(p: &mut Parser, message: &str, help: &str) {
    p.error(SyntaxError::new(p.range(), message, "a length").help(help));
    while p.at(K::LBracket) {
        p.leaf(K::Error);
        p.skip_to(&[K::RBracket]);
        p.eat(K::RBracket);
    }
}

/// Skips the `*` or `&` before a declared name, if there is one.
pub(super) fn pointer(p: &mut Parser) {
    while matches!(p.current(), K::Star | K::Amp) {
        let error = SyntaxError::new(p.range(), "CGiS has no pointers or references", "not a name");
        p.error(error.help("a parameter can be a stream, as in `in float a<_>`, or be `out` or `inout`"));
        p.leaf(K::Error);
    }
}

/// Parses a line that starts with `#`. A `#define` among the items still declares its name.
pub(super) fn directive(p: &mut Parser) {
    let word = if p.nth(1).is_word() && !p.ahead[1].starts_line { p.nth_text(1) } else { "" };
    let range = if word.is_empty() { p.range() } else { p.range().cover(p.ahead[1].range) };
    if word.eq_ignore_ascii_case("hint") {
        return p.node(K::Hint, |p| {
            p.recoverable_error(
                SyntaxError::new(range, "a hint starts with `#HINT`", "not `#HINT`").replace("#HINT").sure(),
            );
            p.bump();
            global::hint_rest(p);
        });
    }
    let error = SyntaxError::new(range, "CGiS has no preprocessor", "a directive");
    p.recoverable_error(match word {
        "define" => error.help("declare a constant, as in `const float PI = 3.14159;`, or a procedure"),
        "include" => error.help("write `import \"file.cgish\";`"),
        "pragma" => error.help("steer the compiler with `#HINT(…)`"),
        _ => error.help("remove this line"),
    });
    let marker = p.marker();
    p.leaf(K::Error);
    let declares = word == "define" && p.place == Place::Item && p.nth(1) == K::Ident && !p.ahead[1].starts_line;
    if declares {
        p.leaf(K::Error);
        p.node(K::Var, |p| p.leaf(K::Name));
    }
    p.node(K::Error, |p| {
        let mut continued = false;
        while !p.at(K::End) && (continued || !p.starts_line()) {
            continued = p.at(K::Backslash);
            p.bump();
        }
    });
    p.wrap(marker, if declares { K::Const } else { K::Error });
}

/// Whether C's `enum` stands here. The word by itself is a name like any other.
pub(super) fn at_enumeration(p: &Parser) -> bool {
    let word = usize::from(p.at_word("typedef"));
    let is_name = |n: usize| p.nth(n) == K::Ident || p.nth(n) == K::StructKw;
    let opens = |n: usize| matches!(p.nth(n), K::LBrace | K::Colon);
    let after_name = is_name(word + 1) && (opens(word + 2) || is_name(word + 2) && opens(word + 3));
    p.nth_text(word) == "enum" && (p.nth(word + 1) == K::LBrace || after_name)
}

/// Parses `enum name { A, B = 2 };`. Among the items it still declares its constants.
pub(super) fn enumeration(p: &mut Parser) {
    let word = p.ahead[usize::from(p.at_word("typedef"))].range;
    let marker = p.marker();
    let error = SyntaxError::new(word, "CGiS has no `enum`", "not a type");
    p.recoverable_error(error.help("declare constants, as in `const int RED = 0, GREEN = 1;`"));
    p.skip_until(|p| p.at(K::LBrace) || p.at(K::Semicolon));
    while matches!(p.current(), K::LBrace | K::Comma) {
        p.leaf(K::Error);
        if p.at(K::Ident) {
            p.node(K::Var, |p| p.leaf(K::Name));
        }
        p.skip_to(&[K::Comma]);
    }
    if p.at(K::RBrace) {
        p.skip_until(|p| p.at(K::Semicolon) || p.starts_line());
    }
    p.eat(K::Semicolon);
    p.wrap(marker, if p.place == Place::Item { K::Const } else { K::Error });
}

/// The error for a `return` with a value; `start` is where the word starts.
pub(super) fn return_value(start: TextSize) -> SyntaxError {
    SyntaxError::new(TextRange::at(start, TextSize::of("return")), "`return` takes no value", "has a value")
        .help("assign the value to an `out` parameter")
}
