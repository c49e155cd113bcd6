//! A file as a flat list of tokens, each with the comments and line ends before it.

use crate::lexer::{BYTE_ORDER_MARK, first_token, is_line_end};
use crate::{Parse, SyntaxKind as K, TextRange, TextSize};

/// A token or a comment, with the white space before it.
#[derive(Clone, Copy)]
pub(super) struct Piece<'t> {
    pub(super) kind: K,
    pub(super) text: &'t str,
    pub(super) space: TextRange,
    /// How many line ends that white space holds.
    pub(super) lines: usize,
}

/// All pieces of a file. The last is an empty token.
pub(super) struct Source<'t> {
    pub(super) pieces: Vec<Piece<'t>>,
    /// For each token, its index in `pieces`.
    tokens: Vec<usize>,
}

impl<'t> Source<'t> {
    pub(super) fn new(parse: &'t Parse) -> Self {
        let text = parse.text();
        let mut source = Self { pieces: Vec::new(), tokens: Vec::new() };
        let mut rest = text.strip_prefix(BYTE_ORDER_MARK).unwrap_or(text);
        loop {
            let start = TextSize::of(text) - TextSize::of(rest);
            let (space, after) = match first_token(rest) {
                (K::Whitespace, len) => rest.split_at(len),
                _ => ("", rest),
            };
            let (kind, len) = first_token(after);
            if !kind.is_trivia() {
                source.tokens.push(source.pieces.len());
            }
            let lines = space.matches(is_line_end).count() - space.matches("\r\n").count();
            let space = TextRange::at(start, TextSize::of(space));
            source.pieces.push(Piece { kind, text: &after[..len], space, lines });
            if kind == K::End {
                return source;
            }
            rest = &after[len..];
        }
    }

    /// The token of that number.
    pub(super) fn token(&self, index: usize) -> Piece<'t> {
        self.pieces[self.tokens[index]]
    }

    /// The comments between a token and the one before it, and then the token.
    pub(super) fn with_comments(&self, index: usize) -> &[Piece<'t>] {
        let first = index.checked_sub(1).map_or(0, |before| self.tokens[before] + 1);
        &self.pieces[first..=self.tokens[index]]
    }

    /// Whether a line ends between a token and the one before it.
    pub(super) fn breaks_before(&self, index: usize) -> bool {
        self.with_comments(index).iter().any(|piece| piece.lines > 0 || piece.text.contains(is_line_end))
    }

    /// Whether an empty line lies between a token and the one before it.
    pub(super) fn blank_before(&self, index: usize) -> bool {
        self.with_comments(index).iter().any(|piece| piece.lines > 1)
    }
}

impl Piece<'_> {
    /// How many columns its last line takes.
    pub(super) fn width(&self) -> usize {
        self.text.chars().rev().take_while(|&c| !is_line_end(c)).count()
    }
}

/// The first line end in `text`, as it is spelled there.
pub(super) fn first_line_end(text: &str) -> Option<&'static str> {
    let rest = &text[text.find(is_line_end)?..];
    ["\r\n", "\r", "\n"].into_iter().find(|end| rest.starts_with(end))
}
