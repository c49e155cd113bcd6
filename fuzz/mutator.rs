//! Changes to whole words and lines, which leave more inputs sound than changes to bytes do.

use fastrand::Rng;

/// Numbers at the edges of what the types hold.
const NUMBERS: &str = "0 1 2 3 4 5 31 32 33 255 256 65535 65536 16777217 2147483647 2147483648 4294967295 4294967296 \
    4096 4097 9223372036854775807 9223372036854775808 -9223372036854775808 0xFFFFFFFFFFFFFFFF 1e308 \
    18446744073709551615 0xFFFFFFFF 1u 0.0 0.5 1e38 1e39 1e-46 1e999 -1 -2147483648 (1/0) (0.0/0.0)";

/// Pieces that few seeds have.
const RARITIES: [&str; 16] =
    ["é", "😀", "\u{feff}", "\r", "\r\n", "\t", "/**/", "/*", "//", "//@", "\"", "\\", "\0", "_", "nan", "\\u00e9"];

/// A dictionary: the words and the lines of the seeds, as far as those are text.
pub(crate) struct Mutator {
    words: Vec<Vec<u8>>,
    lines: Vec<Vec<u8>>,
}

impl Mutator {
    pub(crate) fn new(seeds: &[Vec<u8>]) -> Self {
        let is_code = |line: &&[u8]| str::from_utf8(line).is_ok() && !is_comment(line);
        let mut lines: Vec<_> = seeds.iter().flat_map(|seed| lines(seed)).filter(is_code).collect();
        lines.sort_unstable();
        lines.dedup();
        let mut words: Vec<_> = lines.iter().flat_map(|line| words(line)).map(<[u8]>::to_vec).collect();
        words.sort_unstable();
        words.dedup();
        Self { words, lines: lines.into_iter().map(<[u8]>::to_vec).collect() }
    }

    /// `input` with one change.
    pub(crate) fn mutate(&self, input: &[u8], dice: &mut Rng) -> Vec<u8> {
        let by_line = dice.u8(..4) == 0;
        let (mut parts, known) = if by_line { (lines(input), &self.lines) } else { (words(input), &self.words) };
        let mut places = code_places(&parts);
        let known = &known[dice.usize(..known.len())][..];
        let Some(&at) = dice.choice(&places) else { return [input, known].concat() };
        let other = places[dice.usize(..places.len())];
        match dice.u8(..if by_line { 5 } else { 16 }) {
            0 => drop(parts.remove(at)),
            1 => parts.insert(at, known),
            2 => parts.swap(at, other),
            3 => drop(parts.splice(at..at, parts[other..].iter().copied().take(dice.usize(1..9)).collect::<Vec<_>>())),
            4 => drop(parts.drain(at..parts.len().min(at + dice.usize(1..9)))),
            5 => parts.insert(at, dice.choice(RARITIES).unwrap_or_default().as_bytes()),
            6 | 7 => parts[at] = known,
            8..11 => {
                places.retain(|&place| parts[place][0].is_ascii_digit());
                let number = dice.choice(NUMBERS.split(' ').collect::<Vec<_>>()).unwrap_or_default();
                parts[dice.choice(places).unwrap_or(at)] = number.as_bytes();
            }
            _ => {
                // A word nearby of the same sort is likely to be in scope.
                places.retain(|&place| place.abs_diff(at) < 80 && sort(parts[place][0]) == sort(parts[at][0]));
                parts[at] = parts[dice.choice(places).unwrap_or(at)];
            }
        }
        parts.concat()
    }
}

/// Which of the parts are neither white space nor in a comment.
fn code_places(parts: &[&[u8]]) -> Vec<usize> {
    let mut in_comment = false;
    let is_code = |&place: &usize| {
        in_comment |= is_comment(parts[place]);
        let code = !in_comment && !parts[place].trim_ascii().is_empty();
        in_comment &= !parts[place].contains(&b'\n');
        code
    };
    (0..parts.len()).filter(is_code).collect()
}

fn is_comment(part: &[u8]) -> bool {
    matches!(part.trim_ascii(), b"//" | [b'/', b'/', b' ', ..])
}

fn lines(text: &[u8]) -> Vec<&[u8]> {
    text.split_inclusive(|&byte| byte == b'\n').collect()
}

fn words(text: &[u8]) -> Vec<&[u8]> {
    text.chunk_by(|&a, &b| sort(a) == sort(b) && sort(a) != Sort::Mark).collect()
}

/// What a byte can be a part of.
#[derive(PartialEq)]
enum Sort {
    Word,
    Operator,
    Space,
    /// Nothing longer than itself.
    Mark,
}

fn sort(byte: u8) -> Sort {
    match byte {
        b'_' | 0x80.. => Sort::Word,
        _ if byte.is_ascii_alphanumeric() => Sort::Word,
        _ if byte.is_ascii_whitespace() => Sort::Space,
        _ if b"+-*/%<>=!&|^@".contains(&byte) => Sort::Operator,
        _ => Sort::Mark,
    }
}
