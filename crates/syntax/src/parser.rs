//! A recursive-descent parser. This file is its cursor and tree builder; the grammar is in the submodules.
//!
//! The tree is built bottom-up on one stack of finished elements. A rule remembers the stack's height as a [`Marker`],
//! parses its parts, and then wraps all above the marker in a node. So a left operand can become the child of an
//! operator that is seen only after it. The parser never backtracks, and sees at most [`LOOKAHEAD`] tokens, which is
//! what lets `reparse` know how much text an item depends on.

mod access;
mod assign;
mod data;
mod expr;
mod file;
mod foreign;
mod global;
mod procedure;
mod recover;
mod run;
mod step;
mod stmt;

use rowan::GreenToken;
use rustc_hash::FxHashMap;

pub(crate) use self::expr::infix_level;
pub(crate) use self::file::{Chunk, Context, chunk};
use crate::ast::AssignOp;
use crate::lexer::{first_token, is_line_end};
use crate::{GreenNode, NodeOrToken, SyntaxError, SyntaxKind as K, TextRange, TextSize};

/// How many tokens the grammar can see, the current one included.
const LOOKAHEAD: usize = 6;

type Element = NodeOrToken<GreenNode, GreenToken>;

/// Lets equal tokens share their memory.
pub(crate) type TokenCache<'t> = FxHashMap<(K, &'t str), GreenToken>;

/// A token that is not trivia.
#[derive(Clone, Copy)]
struct Token {
    kind: K,
    range: TextRange,
    /// Whether it is the first on its line.
    starts_line: bool,
    /// Whether it stands in the first column.
    at_margin: bool,
}

impl Token {
    /// The first token of `text` at or after `from`.
    fn after(text: &str, from: TextSize) -> Self {
        let mut start = usize::from(from);
        loop {
            let (kind, len) = first_token(&text[start..]);
            if !kind.is_trivia() {
                let trivia = &text[from.into()..start];
                return Self {
                    kind,
                    range: TextRange::at(from + TextSize::of(trivia), TextSize::of(&text[start..start + len])),
                    starts_line: kind == K::End || trivia.contains(is_line_end),
                    at_margin: trivia.ends_with(is_line_end),
                };
            }
            start += len;
        }
    }
}

/// What is being parsed.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Place {
    /// A global, or a code item up to its body.
    Item,
    /// A procedure's body, and whether its first statement is indented.
    Body { indented: bool },
    /// A step of CONTROL.
    Control,
    /// A `//@` line.
    Run,
}

/// Which statements may stand here.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Code {
    /// Those of a kernel, be it a procedure or the body of a `forall`.
    Kernel,
    /// CONTROL's steps.
    Control,
    /// CONTROL's steps and local streams, in a procedure of steps.
    Steps,
}

/// For how long errors go unreported, since they may follow from one that was.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Silence {
    None,
    Statement,
    Item,
}

/// Where a node will start.
#[derive(Clone, Copy)]
struct Marker(usize);

/// The state of parsing one top-level item or one `//@` line.
struct Parser<'t, 'c> {
    text: &'t str,
    cache: &'c mut TokenCache<'t>,
    ahead: [Token; LOOKAHEAD],
    /// The end of the last token taken.
    last_end: TextSize,
    /// The finished elements that have no parent yet, each with its height.
    elements: Vec<(Element, usize)>,
    errors: Vec<SyntaxError>,
    silence: Silence,
    place: Place,
    code: Code,
    /// How many constructs are open.
    depth: usize,
    /// How many loops are open that a `break` could leave.
    loops: usize,
    /// How many brackets of any shape are open.
    brackets: usize,
    /// Whether a block has lacked its `}`.
    left_open: bool,
    /// Whether a `const` in the first column is taken for the next item, in a body that lacks its `}`.
    const_ends_body: bool,
}

impl<'t, 'c> Parser<'t, 'c> {
    fn new(text: &'t str, start: TextSize, place: Place, cache: &'c mut TokenCache<'t>) -> Self {
        let mut end = start;
        let ahead = std::array::from_fn(|_| {
            let token = Token::after(text, end);
            end = token.range.end();
            token
        });
        Self {
            text,
            cache,
            ahead,
            last_end: start,
            elements: Vec::new(),
            errors: Vec::new(),
            silence: Silence::None,
            place,
            code: Code::Kernel,
            depth: 0,
            loops: 0,
            brackets: 0,
            left_open: false,
            const_ends_body: false,
        }
    }

    fn nth(&self, n: usize) -> K {
        self.ahead[n].kind
    }

    fn nth_text(&self, n: usize) -> &'t str {
        &self.text[self.ahead[n].range]
    }

    fn current(&self) -> K {
        self.nth(0)
    }

    fn range(&self) -> TextRange {
        self.ahead[0].range
    }

    /// The range from `start` to the end of the last token taken.
    fn range_from(&self, start: TextSize) -> TextRange {
        TextRange::new(start.min(self.last_end), self.last_end)
    }

    /// The empty range after the last token taken.
    fn gap(&self) -> TextRange {
        TextRange::empty(self.last_end)
    }

    fn starts_line(&self) -> bool {
        self.ahead[0].starts_line
    }

    fn at(&self, kind: K) -> bool {
        self.current() == kind
    }

    /// Whether the current token is this word, which is not reserved.
    fn at_word(&self, word: &str) -> bool {
        self.at(K::Ident) && self.nth_text(0) == word
    }

    /// Whether the n-th token and the next spell `++` or `--`.
    fn nth_is_increment(&self, n: usize) -> bool {
        matches!(self.nth(n), K::Plus | K::Minus) && self.nth(n) == self.nth(n + 1) && self.touches_next(n)
    }

    /// Whether the n-th token and the next spell `min=` or `max=`.
    fn nth_is_extremum_assignment(&self, n: usize) -> bool {
        matches!(self.nth(n), K::MinKw | K::MaxKw) && self.nth(n + 1) == K::Eq && self.touches_next(n)
    }

    /// Whether the n-th token starts the operator of an assignment.
    fn nth_assigns(&self, n: usize) -> bool {
        AssignOp::from_token(self.nth(n)).is_some() || self.nth_is_increment(n) || self.nth_is_extremum_assignment(n)
    }

    /// Whether nothing stands between the n-th token and the next.
    fn touches_next(&self, n: usize) -> bool {
        self.ahead[n].range.end() == self.ahead[n + 1].range.start()
    }

    /// Takes the current token, and the trivia before it, into the tree.
    fn bump(&mut self) {
        let token = self.ahead[0];
        match token.kind {
            K::End => return,
            K::LParen | K::LBrace | K::LBracket => self.brackets += 1,
            K::RParen | K::RBrace | K::RBracket => self.brackets = self.brackets.saturating_sub(1),
            _ => {}
        }
        self.trivia();
        self.push_token(token.kind, &self.text[token.range]);
        let next = Token::after(self.text, self.ahead[LOOKAHEAD - 1].range.end());
        self.ahead.copy_within(1.., 0);
        self.ahead[LOOKAHEAD - 1] = next;
    }

    fn eat(&mut self, kind: K) -> bool {
        let found = self.at(kind);
        if found {
            self.bump();
        }
        found
    }

    /// Takes the trivia before the current token, parsing the `//@` lines in it.
    fn trivia(&mut self) {
        while self.last_end < self.range().start() {
            let rest = &self.text[self.last_end.into()..];
            let (kind, len) = first_token(rest);
            if self.place != Place::Run && rest.starts_with(crate::RUN_MARKER) {
                run::run_line(self, &rest[..len]);
            } else {
                self.push_token(kind, &rest[..len]);
            }
        }
    }

    fn push_token(&mut self, kind: K, text: &'t str) {
        let token = self.cache.entry((kind, text)).or_insert_with(|| GreenToken::new(kind.into(), text));
        self.elements.push((token.clone().into(), 0));
        self.last_end += TextSize::of(text);
    }

    fn marker(&self) -> Marker {
        Marker(self.elements.len())
    }

    /// Makes a node of what was taken since `marker`, without leading trivia; none if there is no token.
    fn wrap(&mut self, marker: Marker, kind: K) {
        let is_trivia = |element: &Element| {
            let kind = K::from(element.kind());
            kind.is_trivia() || kind == K::RunLine
        };
        let taken = &mut self.elements[marker.0..];
        let is_real = |(element, _): &(Element, usize)| !is_trivia(element) && element.text_len() > 0.into();
        let Some(first) = taken.iter().position(is_real) else { return };
        // The mark of a fault before the first token moves past the trivia, into the node.
        taken[..first].sort_by_key(|(element, _)| !is_trivia(element));
        let start = marker.0 + taken[..first].partition_point(|(element, _)| is_trivia(element));
        self.wrap_all(start, kind);
    }

    fn wrap_all(&mut self, start: usize, kind: K) {
        let height = self.elements[start..].iter().map(|&(_, height)| height).max().unwrap_or(0);
        let node = GreenNode::new(kind.into(), self.elements.drain(start..).map(|(element, _)| element));
        self.elements.push((node.into(), height + 1));
    }

    /// Makes a node of what `parse` takes.
    fn node(&mut self, kind: K, parse: impl FnOnce(&mut Self)) {
        let marker = self.marker();
        parse(self);
        self.wrap(marker, kind);
    }

    /// Makes a node of the current token.
    fn leaf(&mut self, kind: K) {
        self.node(kind, Self::bump);
    }

    /// Parses `entry,…`.
    fn commas(&mut self, mut entry: impl FnMut(&mut Self)) {
        entry(self);
        while self.eat(K::Comma) {
            entry(self);
        }
    }
}
