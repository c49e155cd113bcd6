//! Splits text into tokens, one at a time and without any state.

use crate::SyntaxKind as K;

/// No token depends on more bytes after its end than this.
pub(crate) const LOOKAHEAD_BYTES: u32 = 8;

/// The length of `<<<` and `>>=`.
const LONGEST_OPERATOR: usize = 3;

/// White space, wherever it stands.
pub(crate) const BYTE_ORDER_MARK: char = '\u{feff}';

/// The kind and the length of the token that `text` starts with. A `//@` line is a comment here.
pub(crate) fn first_token(text: &str) -> (K, usize) {
    let Some(first) = text.chars().next() else { return (K::End, 0) };
    let second = text.as_bytes().get(1);
    match first {
        _ if is_space(first) => (K::Whitespace, run(text, is_space)),
        '/' if second == Some(&b'/') => (K::LineComment, run(text, |c| !is_line_end(c))),
        '/' if second == Some(&b'*') => match text[2..].find("*/") {
            Some(inner) => (K::BlockComment, inner + 4),
            None => (K::Unknown, text.len()),
        },
        '"' => {
            let len = 1 + run(&text[1..], |c| c != '"' && !is_line_end(c));
            if text[len..].starts_with('"') { (K::String, len + 1) } else { (K::Unknown, len) }
        }
        '#' if starts_with_word(text, "#HINT") => (K::HintKw, "#HINT".len()),
        '0'..='9' => number(text),
        '.' if second.is_some_and(u8::is_ascii_digit) => number(text),
        _ if is_word_char(first) => {
            let word = &text[..run(text, is_word_char)];
            (if word.is_ascii() { K::of_word(word) } else { K::Unknown }, word.len())
        }
        _ => (1..=LONGEST_OPERATOR)
            .rev()
            .find_map(|len| Some((K::from_text(text.get(..len)?)?, len)))
            .unwrap_or((K::Unknown, first.len_utf8())),
    }
}

/// A number. With a suffix it is one unknown token, so that it gives one error.
fn number(text: &str) -> (K, usize) {
    let (kind, len) = bare_number(text);
    let rest = &text[len..];
    let before_operator = ["max", "min", "and", "or", "xor"].iter().any(|word| starts_with_word(rest, word));
    match run(rest, is_word_char) {
        suffix if suffix == 0 || before_operator => (kind, len),
        suffix => (K::Unknown, len + suffix),
    }
}

/// The longest valid number that `text` starts with.
pub(crate) fn bare_number(text: &str) -> (K, usize) {
    let digits = |from: usize| run(&text[from..], |c| c.is_ascii_digit());
    if let Some(hex) = text.strip_prefix("0x").or_else(|| text.strip_prefix("0X"))
        && let len @ 1.. = run(hex, |c| c.is_ascii_hexdigit())
    {
        return (K::Hex, 2 + len);
    }
    let whole = digits(0);
    let mut len = whole;
    if text[len..].strip_prefix('.').is_some_and(|rest| !starts_with_swizzle(rest)) {
        len += 1 + digits(len + 1);
    }
    if let Some(exponent) = text[len..].strip_prefix(['e', 'E']) {
        let start = len + 1 + usize::from(exponent.starts_with(['+', '-']));
        if let count @ 1.. = digits(start) {
            len = start + count;
        }
    }
    (if len == whole { K::Int } else { K::Float }, len)
}

/// Whether the dot before `text` starts a swizzle, as in `1.xy`, and does not end a float.
fn starts_with_swizzle(text: &str) -> bool {
    let mut word = text.chars().take_while(|&c| is_word_char(c)).take(4).peekable();
    word.peek().is_some() && word.all(|c| "xyzwrgba".contains(c))
}

fn starts_with_word(text: &str, word: &str) -> bool {
    text.strip_prefix(word).is_some_and(|rest| !rest.starts_with(|c: char| c.is_ascii_alphanumeric() || c == '_'))
}

/// The length of the longest start of `text` whose characters all pass `test`.
fn run(text: &str, test: impl Fn(char) -> bool) -> usize {
    text.find(|c| !test(c)).unwrap_or(text.len())
}

fn is_space(c: char) -> bool {
    c.is_ascii_whitespace() || c == BYTE_ORDER_MARK
}

/// Whether `c` ends a line.
pub(crate) fn is_line_end(c: char) -> bool {
    matches!(c, '\n' | '\r')
}

/// Whether `c` is meant as part of a name. Letters beyond ASCII count, to keep `café` in one piece.
pub(crate) fn is_word_char(c: char) -> bool {
    c.is_alphanumeric() || c == '_' || c == crate::PLACEHOLDER
}
