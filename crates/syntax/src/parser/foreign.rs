//! Messages for text that is no CGiS, above all the spellings of C, GLSL, HLSL and CUDA.

use super::recover::quote;
use super::{Parser, Place, Silence, expr, global};
use crate::lexer::{bare_number, is_word_char};
use crate::{PLACEHOLDER, SyntaxError, SyntaxKind as K, TextRange, TextSize};

/// The error for the current token, which the lexer did not know.
pub(super) fn unknown_token(p: &Parser) -> SyntaxError {
    let (text, range) = (p.nth_text(0), p.range());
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
                '−' | '–' => error.help("write the ASCII minus sign").replace("-"),
                _ if first.is_whitespace() => error.help("write a plain space").replace(" "),
                _ => error.help("remove it"),
            }
        }
    }
}

fn bad_number(text: &str, range: TextRange) -> SyntaxError {
    let (kind, len) = bare_number(text);
    let (number, suffix) = text.split_at(len);
    let mended = match (kind, suffix.to_ascii_lowercase().as_str()) {
        (K::Int, "f" | "lf" | "h") => Some(format!("{number}.0")),
        (K::Int, "u" | "ul" | "ull") => number.parse::<u32>().ok().map(|value| format!("0x{value:X}")),
        (_, "f" | "lf" | "h" | "u" | "ul" | "ull" | "l" | "ll") => Some(number.to_owned()),
        _ => None,
    };
    match mended {
        Some(mended) => SyntaxError::new(range, "numbers have no suffixes", format!("has the suffix `{suffix}`"))
            .help(format!("write {}: `1` is an `int`, `0x1` a `uint` and `1.0` a `float`", quote(&mended)))
            .replace(mended),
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
    let glued = p.last_end == range.start() && !p.text[..range.start().into()].ends_with(['(', '[']);
    let before = if glued { " " } else { "" };
    let after = if p.ahead[1].range.start() == range.end() { " " } else { "" };
    let error = SyntaxError::new(range, format!("CGiS has no `{}`", p.nth_text(0)), "not an operator");
    p.slip(error.help(format!("write `{word}`")).replace(format!("{before}{word}{after}")));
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
    let (word, range) = (p.nth_text(0), p.range());
    let (marker, mut operands) = (p.marker(), Vec::new());
    p.bump();
    p.bump();
    p.commas(|p| {
        let start = p.range().start();
        expr::expr(p);
        operands.push(&p.text[p.range_from(start)]);
    });
    let mut error = SyntaxError::new(range, format!("`{word}` is an operator, not a function"), "not a function")
        .help(format!("write it between its operands: `(a {word} b)`"));
    if p.eat(K::RParen) && p.silence == Silence::None && operands.len() > 1 {
        let binds_loosely = |text: &str| text.contains(['?', '&', '|', '^', '~']) || text.contains(" m");
        let guard = |text: &&str| if binds_loosely(text) { format!("({text})") } else { (*text).to_owned() };
        let operands: Vec<_> = operands.iter().map(guard).collect();
        error = error.fix(p.range_from(range.start()), format!("({})", operands.join(&format!(" {word} "))));
    }
    p.slip(error);
    p.wrap(marker, K::Error);
}

/// Whether the n-th token is a reserved type, or one of C's 64-bit types.
fn nth_is_number_type(p: &Parser, n: usize) -> bool {
    p.nth(n) == K::BuiltinType || p.nth(n) == K::Ident && matches!(p.nth_text(n), "double" | "long" | "ulong")
}

/// Whether C's cast stands here. `(double)` by itself may be a variable.
pub(super) fn at_cast(p: &Parser) -> bool {
    let before_operand = matches!(p.nth(3), K::Ident | K::Int | K::Hex | K::Float | K::LParen | K::BuiltinFn);
    let is_cast = p.nth(1) == K::BuiltinType || before_operand && p.nth_text(3) != "within";
    p.at(K::LParen) && nth_is_number_type(p, 1) && p.nth(2) == K::RParen && is_cast
}

/// Parses `(float)x`.
pub(super) fn cast(p: &mut Parser) {
    let (ty, range) = (p.nth_text(1), p.range().cover(p.ahead[2].range));
    let error = SyntaxError::new(range, "CGiS has no casts", "a cast").help(format!("convert with `{ty}(…)`"));
    let reported = p.errors.len();
    p.node(K::Error, |p| {
        p.slip(error);
        let fresh = p.errors.len() > reported;
        (0..3).for_each(|_| p.bump());
        let (start, grouped) = (p.range().start(), p.at(K::LParen));
        expr::operand(p);
        if fresh && p.last_end > start {
            let operand = &p.text[p.range_from(start)];
            let grouped = grouped && operand.ends_with(')') && operand.matches(')').count() == 1;
            let mended = if grouped { format!("{ty}{operand}") } else { format!("{ty}({operand})") };
            p.errors[reported].fix = Some((p.range_from(range.start()), mended));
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
    let (word, range) = (p.nth_text(0), p.range());
    let removed = TextRange::new(range.start(), p.ahead[1].range.start());
    let error = |message: &str| SyntaxError::new(range, message, "not allowed here");
    p.slip(match word {
        "const" => error("`const` stands only before a declaration with a value")
            .help("remove it; an `in` parameter is a copy, so the caller's value is safe")
            .fix(removed, ""),
        "long" if p.nth_text(1) == "long" => {
            error("CGiS has no `long long`").help("a `long` has 64 bits").fix(removed, "")
        }
        "unsigned" if p.nth_text(1).starts_with("int") || p.nth_text(1) == "long" => {
            error("CGiS has no `unsigned`").help(format!("write `u{}`", p.nth_text(1))).fix(removed, "u")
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
            p.slip(SyntaxError::new(range, "a hint starts with `#HINT`", "not `#HINT`").replace("#HINT"));
            p.bump();
            global::hint_rest(p);
        });
    }
    let error = SyntaxError::new(range, "CGiS has no preprocessor", "a directive");
    p.slip(match word {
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

/// The error for a `return` with a value; `start` is where the word starts.
pub(super) fn return_value(start: TextSize) -> SyntaxError {
    SyntaxError::new(TextRange::at(start, TextSize::of("return")), "`return` takes no value", "has a value")
        .help("assign the value to an `out` parameter")
}
