//! The shape of the text: what folds, and how a selection grows.

use cgis_hir::{Encoding, File, TextRange, TextSize};
use cgis_syntax::{SyntaxElement, SyntaxKind as K, SyntaxNode};

use super::OutlineKind;
use crate::Analysis;

/// The most steps of a growing selection. Editors get them as nested JSON, whose depth they limit.
const MAX_SELECTIONS: usize = 48;

/// Lines that can be hidden behind the first of them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Fold {
    pub first_line: u32,
    pub last_line: u32,
    pub kind: FoldKind,
}

/// What a [`Fold`] hides.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FoldKind {
    Code,
    Comment,
    Imports,
    /// A section, a run, or the `//@` lines that all runs share.
    Region,
}

impl Analysis {
    /// What can be folded in `file`, at most one for a first line. A closing bracket's line stays visible.
    pub fn folds(&self, file: File) -> Vec<Fold> {
        let index = file.line_index(&self.db);
        let root = file.parse(&self.db).syntax();
        let line = |offset| index.line_col(offset, Encoding::Utf8).line;
        let fold =
            |range: TextRange, kind| Fold { first_line: line(range.start()), last_line: line(range.end()), kind };
        let text = file.text(&self.db);
        let starts_line = |offset| {
            let before = &text[TextRange::new(index.line_range(line(offset)).start(), offset)];
            before.chars().rev().all(|c| c.is_whitespace() || c == '\u{feff}')
        };

        let regions = self.outline(file).into_iter().filter(|it| it.kind == OutlineKind::Section);
        let regions = regions.chain(self.run_entries(file).into_iter().filter(|it| it.kind == OutlineKind::Run));
        let mut folds: Vec<Fold> = regions.map(|it| fold(it.place.range, FoldKind::Region)).collect();
        let mut groups: Vec<Fold> = Vec::new();
        for element in root.descendants_with_tokens() {
            let range = element.text_range();
            let kind = match element.kind() {
                K::LineComment if starts_line(range.start()) => FoldKind::Comment,
                K::Import => FoldKind::Imports,
                K::RunLine => FoldKind::Region,
                K::BlockComment => {
                    folds.push(fold(range, FoldKind::Comment));
                    continue;
                }
                _ => {
                    let inside = element.as_node().into_iter().flat_map(bracketed).map(|it| fold(it, FoldKind::Code));
                    folds.extend(inside.map(|it| Fold { last_line: it.last_line.saturating_sub(1), ..it }));
                    continue;
                }
            };
            let next = fold(range, kind);
            let starts_run = element.as_node().is_some_and(|node| node.children().any(|it| it.kind() == K::RunName));
            match groups.last_mut().filter(|last| last.kind == kind && last.last_line + 1 == next.first_line) {
                Some(last) if !starts_run => last.last_line = next.last_line,
                _ => groups.push(next),
            }
        }
        folds.append(&mut groups);
        folds.retain(|fold| fold.first_line < fold.last_line);
        folds.sort_by_key(|fold| (fold.first_line, std::cmp::Reverse(fold.last_line)));
        folds.dedup_by_key(|fold| fold.first_line);
        folds
    }

    /// Ever larger ranges around `offset`, up to the whole file. There is always one.
    pub fn selections(&self, file: File, offset: TextSize) -> Vec<TextRange> {
        let whole = TextRange::up_to(TextSize::of(&**file.text(&self.db)));
        let token = self.tokens_touching(file, offset).max_by_key(|it| (it.kind().is_word(), !it.kind().is_trivia()));
        let mut ranges: Vec<TextRange> = Vec::new();
        if let Some(token) = token {
            if token.kind() != K::Whitespace {
                ranges.push(token.text_range());
            }
            for node in token.parent_ancestors() {
                for outer in bracketed(&node).filter(|outer| outer.contains_range(token.text_range())) {
                    let text = &file.text(&self.db)[outer];
                    let inside = text[1..text.len() - 1].trim_start();
                    let start = outer.end() - TextSize::of(inside) - TextSize::new(1);
                    let inner = TextRange::at(start, TextSize::of(inside.trim_end()));
                    if inner.contains_range(token.text_range()) {
                        ranges.push(inner);
                    }
                    ranges.push(outer);
                }
                ranges.push(node.text_range());
            }
        }
        ranges.dedup();
        ranges.truncate(MAX_SELECTIONS - 1);
        ranges.push(whole);
        ranges.dedup();
        ranges
    }
}

/// The pairs of brackets directly in `node`, each with what is between them.
fn bracketed(node: &SyntaxNode) -> impl Iterator<Item = TextRange> + use<> {
    let mut open = None;
    node.children_with_tokens().filter_map(move |child: SyntaxElement| match child.kind() {
        K::LBrace | K::LParen | K::LBracket => {
            open = Some(child.text_range());
            None
        }
        K::RBrace | K::RParen | K::RBracket => Some(open.take()?.cover(child.text_range())),
        _ => None,
    })
}
