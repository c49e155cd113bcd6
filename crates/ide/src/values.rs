//! Where the values of a trace stand in the text, and which code it has skipped.

use cgis_hir::{File, FileRange, TextRange, TextSize};
use cgis_syntax::{AstNode, SyntaxKind, SyntaxNode, ast};

use crate::Analysis;
use crate::subjects::one_line;

impl Analysis {
    /// Where the value of a statement goes: after it, and after its semicolon. A declaration without a value has none.
    pub fn value_offset(&self, statement: FileRange) -> Option<TextSize> {
        let node = self.node_of(statement);
        if ast::Var::cast(node.clone()).is_some_and(|var| var.init().is_none()) {
            return None;
        }
        let end = statement.range.end();
        let mut tokens = std::iter::successors(node.last_token(), |token| token.next_token()).skip(1);
        let next = tokens.find(|token| !token.kind().is_trivia()).filter(|_| node.text_range().end() == end);
        Some(next.filter(|token| token.kind() == SyntaxKind::Semicolon).map_or(end, |token| token.text_range().end()))
    }

    /// The text of one argument of a call.
    pub fn argument_text(&self, call: FileRange, number: usize) -> Option<String> {
        Some(one_line(ast::Call::cast(self.node_of(call))?.args().nth(number)?.syntax()))
    }

    /// The largest statements that hold some of those that were `missed`, and none that was `reached`, in text order.
    pub fn skipped(&self, file: File, reached: &[TextRange], missed: &[TextRange]) -> Vec<TextRange> {
        let mut starts: Vec<TextSize> = reached.iter().map(|range| range.start()).collect();
        starts.sort();
        let is_idle = |node: &SyntaxNode| {
            let first = starts.get(starts.partition_point(|&start| start < node.text_range().start()));
            first.is_none_or(|&start| start >= node.text_range().end())
        };
        let largest = |&range: &TextRange| {
            let idle = self.node_of(FileRange { file, range }).ancestors().take_while(is_idle);
            idle.filter(|node| ast::Stmt::can_cast(node.kind())).last().map_or(range, |node| node.text_range())
        };
        let mut ranges: Vec<TextRange> = missed.iter().map(largest).collect();
        ranges.sort_by_key(|range| range.start());
        ranges.dedup();
        ranges
    }

    /// The smallest node that covers a place, or the largest of those that have the same text, short of a statement.
    fn node_of(&self, FileRange { file, range }: FileRange) -> SyntaxNode {
        let root = file.parse(&self.db).syntax();
        let smallest = root.covering_element(range).ancestors().next().unwrap_or(root);
        let same = smallest.ancestors().take_while(|it| it.text_range() == range && !ast::Stmt::can_cast(it.kind()));
        same.last().unwrap_or(smallest)
    }
}
