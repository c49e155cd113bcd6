//! A file as a flat list of tokens, for constructs of which the parser makes no tree.

use cgis_hir::{TextRange, TextSize};
use cgis_syntax::SyntaxKind as K;

use crate::actions::Source;
use crate::actions::draft::numbered;

/// The tokens of a file, without blanks, comments and `//@` lines. Past the last, each is an empty [`K::End`].
pub(super) struct Tokens<'a> {
    text: &'a str,
    all: Vec<(K, TextRange)>,
}

impl<'a> Source<'a> {
    pub(super) fn tokens(self) -> Tokens<'a> {
        let all = self.file.parse(self.db).syntax().descendants_with_tokens().filter_map(|it| it.into_token());
        let mut line_end = TextSize::new(0);
        let code = all.filter(|token| {
            if let (K::RunMarker, Some(line)) = (token.kind(), token.parent()) {
                line_end = line.text_range().end();
            }
            !token.kind().is_trivia() && token.text_range().start() >= line_end
        });
        Tokens { text: self.text(), all: code.map(|token| (token.kind(), token.text_range())).collect() }
    }
}

impl<'a> Tokens<'a> {
    pub(super) fn len(&self) -> usize {
        self.all.len()
    }

    pub(super) fn kind(&self, at: usize) -> K {
        self.all.get(at).map_or(K::End, |(kind, _)| *kind)
    }

    /// The kind of the token before `at`, which is [`K::End`] before the first.
    pub(super) fn kind_before(&self, at: usize) -> K {
        at.checked_sub(1).map_or(K::End, |before| self.kind(before))
    }

    pub(super) fn range(&self, at: usize) -> TextRange {
        self.all.get(at).map_or(TextRange::empty(TextSize::of(self.text)), |(_, range)| *range)
    }

    pub(super) fn text(&self, at: usize) -> &'a str {
        &self.text[self.range(at)]
    }

    /// The range from the token `first` to the token `last`.
    pub(super) fn span(&self, first: usize, last: usize) -> TextRange {
        self.range(first).cover(self.range(last))
    }

    /// The range of a token and the blanks after it.
    pub(super) fn with_blanks(&self, at: usize) -> TextRange {
        let rest = &self.text[self.range(at).end().into()..];
        let blanks = TextSize::of(rest) - TextSize::of(rest.trim_start_matches([' ', '\t']));
        self.range(at).cover_offset(self.range(at).end() + blanks)
    }

    /// The texts of all tokens of one kind.
    pub(super) fn texts_of(&self, kind: K) -> impl Iterator<Item = &'a str> {
        self.all.iter().filter(move |(own, _)| *own == kind).map(|(_, range)| &self.text[*range])
    }

    /// The token that starts at `offset`.
    pub(super) fn starting_at(&self, offset: TextSize) -> Option<usize> {
        self.all.binary_search_by_key(&offset, |(_, range)| range.start()).ok()
    }

    pub(super) fn starts_line(&self, at: usize) -> bool {
        let gap = |before: usize| TextRange::new(self.range(before).end(), self.range(at).start());
        at >= self.len() || at.checked_sub(1).is_none_or(|before| self.text[gap(before)].contains(['\n', '\r']))
    }

    /// Whether nothing stands between the token `at` and the next.
    pub(super) fn touches_next(&self, at: usize) -> bool {
        self.range(at).end() == self.range(at + 1).start()
    }

    /// The token that closes the bracket `opener`.
    pub(super) fn closer(&self, opener: usize) -> Option<usize> {
        let mut open = Vec::new();
        for at in opener..self.len() {
            match self.kind(at) {
                K::LParen => open.push(K::RParen),
                K::LBracket => open.push(K::RBracket),
                K::LBrace => open.push(K::RBrace),
                kind @ (K::RParen | K::RBracket | K::RBrace) if open.pop() != Some(kind) => return None,
                _ => {}
            }
            if open.is_empty() {
                return (at > opener).then_some(at);
            }
        }
        None
    }

    /// The first token of this kind from `from` on, outside brackets. None if a bracket around them closes first.
    pub(super) fn next_outside_brackets(&self, from: usize, wanted: K) -> Option<usize> {
        let mut at = from;
        loop {
            match self.kind(at) {
                kind if kind == wanted => return Some(at),
                K::End | K::RParen | K::RBracket | K::RBrace => return None,
                K::LParen | K::LBracket | K::LBrace => at = self.closer(at)? + 1,
                _ => at += 1,
            }
        }
    }

    /// The tokens of each member of the list between the brackets `opener` and `closer`. Empty members are left out.
    pub(super) fn members(&self, opener: usize, closer: usize) -> Vec<std::ops::Range<usize>> {
        let mut members = Vec::new();
        let mut start = opener + 1;
        while start < closer {
            let end = self.next_outside_brackets(start, K::Comma).unwrap_or(closer);
            members.extend(Some(start..end).filter(|member| !member.is_empty()));
            start = end + 1;
        }
        members
    }

    /// The first token after the preprocessor's line that starts at `hash`.
    pub(super) fn after_directive(&self, hash: usize) -> usize {
        let ends_line = |&at: &usize| self.starts_line(at) && self.kind_before(at) != K::Backslash;
        (hash + 1..self.len()).find(ends_line).unwrap_or(self.len())
    }

    /// Whether the statement at `at` is the only one under an `if`, an `else` or a loop.
    pub(super) fn lacks_block(&self, at: usize) -> bool {
        matches!(self.kind_before(at), K::RParen | K::ElseKw | K::DoKw)
    }

    /// Whether the name at `at`, or a part of it, is assigned to.
    pub(super) fn is_assigned(&self, mut at: usize) -> bool {
        let is_increment =
            |at: usize| matches!(self.kind(at), K::Plus | K::Minus) && self.kind(at + 1) == self.kind(at);
        if at.checked_sub(2).is_some_and(is_increment) {
            return true;
        }
        loop {
            match (self.kind(at + 1), self.closer(at + 1)) {
                (K::LBracket, Some(closer)) => at = closer,
                (K::Dot, _) => at += 2,
                (next, _) => return is_increment(at + 1) || (K::Eq..=K::ShrEq).contains(&next),
            }
        }
    }

    /// `name`, with a number after it if one of `tokens` has that spelling or `is_taken` says so.
    pub(super) fn fresh_name(
        &self,
        name: &str,
        tokens: std::ops::Range<usize>,
        is_taken: impl Fn(&str) -> bool,
    ) -> String {
        numbered(name, "_", |name| is_taken(name) || tokens.clone().any(|at| self.text(at) == name))
    }
}
