//! What stands to the left of a cursor. It goes by tokens, since the tree of a half-typed statement says little.

use std::iter::successors;

use cgis_hir::{ConstructKind, TextRange, TextSize};
use cgis_syntax::ast::{self, SectionKind};
use cgis_syntax::{AstNode, SyntaxElement, SyntaxKind as K, SyntaxNode, SyntaxToken};

use crate::hover::token_before;

/// The most tokens of one statement that are looked at.
const MAX_TOKENS: usize = 4000;

/// The parts of a file that differ in what may stand there.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Region {
    /// Between items: in this section, or else in a fragment or before all sections.
    Items(Option<SectionKind>),
    Struct,
    /// The body of a procedure that is a kernel.
    Body,
    /// The body of a procedure of steps.
    Steps,
    Control,
    RunLine,
}

/// A place in the text.
pub(crate) struct Cursor {
    /// The start of a word or a quoted path, up to the cursor.
    pub(crate) typed: TextRange,
    /// Whether that is in quotes.
    pub(crate) quoted: bool,
    pub(crate) region: Region,
    /// The last token before `typed`.
    pub(crate) previous: Option<SyntaxToken>,
    /// The construct whose finished head the statement stands under.
    pub(crate) head: Option<ConstructKind>,
    /// The statement's tokens before `typed`, without heads and hints.
    pub(crate) words: Vec<SyntaxToken>,
}

impl Cursor {
    /// The place at `offset`, unless that is in a comment.
    pub(crate) fn new(root: &SyntaxNode, offset: TextSize) -> Option<Self> {
        let offset = offset.min(root.text_range().end());
        let left = token_before(root, offset);
        let (mut start, mut quoted) = (offset, false);
        if let Some(left) = &left {
            let (range, text) = (left.text_range(), left.text());
            let inside = offset < range.end() || left.kind() == K::Unknown;
            match left.kind() {
                K::LineComment => return None,
                _ if inside && text.starts_with("/*") => return None,
                _ if inside && text.starts_with('"') => (start, quoted) = (range.start() + TextSize::of('"'), true),
                kind if kind.is_word() || kind == K::HintKw => start = range.start(),
                _ => {}
            }
        }
        let in_run_line = left.as_ref().is_some_and(|left| is_in(left, K::RunLine));
        let mut before = successors(left, SyntaxToken::prev_token)
            .filter(move |token| !token.kind().is_trivia() && token.text_range().end() <= start)
            .filter(|token| !(quoted && token.text().starts_with('"')))
            .filter(|token| in_run_line || !is_in(token, K::RunLine))
            .peekable();
        // The `#` of a half-typed `#HINT` is a token of its own.
        let is_hint = |hash: &SyntaxToken| {
            hash.kind() == K::Hash && hash.text_range().end() == start && parent_kind(hash) != Some(K::Binary)
        };
        if let Some(hash) = before.next_if(is_hint) {
            start = hash.text_range().start();
        }
        let previous = before.peek().cloned();
        let mut words: Vec<_> = before.take_while(|token| !ends_statement(token)).take(MAX_TOKENS).collect();
        words.reverse();
        let region = if in_run_line { Region::RunLine } else { region(root, previous.as_ref(), start) };
        let mut head = None;
        while let Some((length, found)) = leading_head(&words) {
            words.drain(..length);
            head = found.or(head);
        }
        Some(Self { typed: TextRange::new(start, offset), quoted, region, previous, head, words })
    }

    /// The kinds of the statement's tokens.
    pub(crate) fn kinds(&self) -> Vec<K> {
        self.words.iter().map(SyntaxToken::kind).collect()
    }

    /// The brackets that are still open, innermost last: the index of each, and the number of commas in it.
    pub(crate) fn open_brackets(&self) -> Vec<(usize, usize)> {
        let mut open: Vec<(usize, usize)> = Vec::new();
        for (index, word) in self.words.iter().enumerate() {
            match word.kind() {
                K::LParen | K::LBracket | K::LBrace => open.push((index, 0)),
                K::RParen | K::RBracket | K::RBrace => _ = open.pop(),
                K::Comma => open.last_mut().into_iter().for_each(|(_, commas)| *commas += 1),
                _ => {}
            }
        }
        open
    }

    /// The word that is called, if the bracket at `index` opens arguments.
    pub(crate) fn callee(&self, index: usize) -> Option<&SyntaxToken> {
        let word = self.words.get(index.checked_sub(1)?)?;
        if self.words[index].kind() != K::LParen {
            return None;
        }
        if word.kind().is_word() && parent_kind(word) != Some(K::Name) { Some(word) } else { None }
    }

    /// The nodes around the last token that are not closed before the cursor, innermost first.
    pub(crate) fn enclosing(&self) -> impl Iterator<Item = SyntaxNode> {
        let around = self.previous.iter().flat_map(SyntaxToken::parent_ancestors);
        around.filter(|node| !is_closed(node, self.typed.start()))
    }

    /// The `forall` or `scan` whose body holds the cursor.
    pub(crate) fn forall(&self) -> Option<ast::Forall> {
        let is_header_end = |it: &SyntaxElement| it.kind() == K::RParen && it.text_range().end() <= self.typed.start();
        let forall = self.enclosing().find_map(ast::Forall::cast)?;
        if forall.syntax().children_with_tokens().any(|it| is_header_end(&it)) { Some(forall) } else { None }
    }

    /// Whether the statement at the cursor is a step, and not part of a kernel.
    pub(crate) fn is_at_step(&self) -> bool {
        matches!(self.region, Region::Steps | Region::Control) && self.forall().is_none()
    }
}

fn parent_kind(token: &SyntaxToken) -> Option<K> {
    token.parent().map(|parent| parent.kind())
}

fn is_in(token: &SyntaxToken, kind: K) -> bool {
    token.parent_ancestors().any(|node| node.kind() == kind)
}

fn is_closed(node: &SyntaxNode, offset: TextSize) -> bool {
    let last = node.last_token().filter(|last| last.text_range().end() <= offset);
    last.is_some_and(|last| matches!(last.kind(), K::RBrace | K::Semicolon))
}

fn ends_statement(token: &SyntaxToken) -> bool {
    match token.kind() {
        K::Semicolon => parent_kind(token) != Some(K::For),
        K::LBrace => parent_kind(token) != Some(K::InitList),
        K::RBrace => !matches!(parent_kind(token), Some(K::InitList | K::Struct)),
        kind => matches!(kind, K::InterfaceKw | K::CodeKw | K::ControlKw | K::RunMarker),
    }
}

fn region(root: &SyntaxNode, previous: Option<&SyntaxToken>, offset: TextSize) -> Region {
    let is_struct_end = |it: &SyntaxToken| it.kind() == K::Semicolon && parent_kind(it) == Some(K::Struct);
    for node in previous.into_iter().flat_map(SyntaxToken::parent_ancestors) {
        if let Some(procedure) = node.parent().and_then(ast::Procedure::cast)
            && node.kind() == K::Block
            && !is_closed(&node, offset)
        {
            return if procedure.is_steps() { Region::Steps } else { Region::Body };
        } else if node.kind() == K::Struct && !previous.is_some_and(is_struct_end) {
            return Region::Struct;
        }
    }
    let green = root.green();
    let mut end = TextSize::new(0);
    let markers = green.children().filter_map(|child| {
        end += child.text_len();
        if child.kind() == K::Section.into() && end <= offset { Some(end) } else { None }
    });
    match markers.last().and_then(|end| ast::Section::cast(token_before(root, end)?.parent()?)?.kind()) {
        Some(SectionKind::Control) => Region::Control,
        section => Region::Items(section),
    }
}

/// The length of the finished head or hint that `words` start with, and which head it is.
fn leading_head(words: &[SyntaxToken]) -> Option<(usize, Option<ConstructKind>)> {
    let first = words.first()?;
    let head = match first.kind() {
        K::ElseKw => return Some((1, Some(ConstructKind::Else))),
        K::DoKw => return Some((1, Some(ConstructKind::Loop))),
        K::IfKw => Some(ConstructKind::Then),
        K::WhileKw | K::ForKw if parent_kind(first) != Some(K::DoWhile) => Some(ConstructKind::Loop),
        K::ProcedureKw | K::TemplateKw => Some(ConstructKind::Procedure),
        K::Ident if parent_kind(first) == Some(K::Procedure) => Some(ConstructKind::Procedure),
        K::ForallKw => Some(ConstructKind::Forall),
        K::Ident if parent_kind(first) == Some(K::Forall) => Some(ConstructKind::Forall),
        K::HintKw | K::WhileKw => None,
        _ => return None,
    };
    let mut depth = 0;
    let close = words.iter().position(|word| {
        depth += i32::from(word.kind() == K::LParen) - i32::from(word.kind() == K::RParen);
        word.kind() == K::RParen && depth == 0
    });
    Some((close? + 1, head))
}
