//! Chooses the line breaks and the indentation.
//!
//! This is a pretty-printer in the manner of Oppen's. A first pass, [`widths_needed`], measures for each possible break
//! how much text follows before the next break of its own group or of one around it. The second pass walks the
//! instructions with a stack of open groups, and takes a break where that text would not fit on the line. Outer groups
//! thus break before inner ones, and the time is linear. Where a break is optional, one that the author made is kept.

use super::columns::{TrailingComment, align_stencils, align_trailing_comments};
use super::source::{Piece, Source};
use super::style::{Group, Instruction, Join, opens};
use crate::lexer::is_line_end;
use crate::{SyntaxKind as K, TextRange};

/// The column after which code wraps.
const WIDTH: usize = 120;

/// One level of indentation.
const INDENT: usize = 4;

/// The last column that wrapped lines are aligned to.
const MAX_ALIGN: usize = 60;

/// Deeper nesting is not indented further, so that the result's size stays linear.
const MAX_INDENT: usize = 80;

/// The white space to put at `range`: line ends, then spaces.
pub(super) struct Blank {
    pub(super) range: TextRange,
    pub(super) lines: usize,
    pub(super) spaces: usize,
}

/// An open group.
#[derive(Clone, Copy, Default)]
struct Frame {
    /// The indentation of its first line, and of the others.
    base: usize,
    indent: usize,
    /// The line on which its current entry began.
    line: usize,
    /// Whether it is in a block that stays on one line.
    flat: bool,
    /// Whether its first entry is on a new line.
    hangs: bool,
}

#[derive(Default)]
struct Printer {
    blanks: Vec<Blank>,
    trailing: Vec<TrailingComment>,
    frame: Frame,
    outer: Vec<Frame>,
    line: usize,
    column: usize,
    /// The indentation of the current line.
    margin: usize,
    paragraph: usize,
    /// The kind of the last piece; none between a join and its token.
    last: Option<K>,
}

/// The white space before each piece of `source`.
pub(super) fn print(source: &Source, instructions: &[Instruction]) -> Vec<Blank> {
    let widths_needed = widths_needed(source, instructions);
    let mut printer = Printer::default();
    let mut token = 0;
    for (&instruction, &need) in instructions.iter().zip(&widths_needed) {
        match instruction {
            Instruction::Open(group) => printer.open(group, need),
            Instruction::Close => printer.frame = printer.outer.pop().unwrap_or_default(),
            Instruction::Join(join) => {
                let moved =
                    join == Join::Operator && matches!(source.with_comments(token + 1), [next] if next.lines > 0);
                printer.join(join, source.with_comments(token), need, moved);
            }
            Instruction::Token => {
                printer.advance(source.token(token));
                token += 1;
            }
        }
    }
    align_stencils(&source.pieces, &mut printer.blanks);
    align_trailing_comments(&printer.trailing, &mut printer.blanks);
    printer.blanks
}

/// The columns that each instruction needs on its line. A join needs those up to the next break of its own group or one
/// around it. A block needs all of its own, and more than there are if the author broke it.
fn widths_needed(source: &Source, instructions: &[Instruction]) -> Vec<usize> {
    let mut widths_needed = vec![0; instructions.len()];
    let mut token = 0;
    let mut width = 0;
    let mut breaks = 0;
    let mut groups = Vec::new();
    let mut joins = Vec::<(usize, usize, usize)>::new();
    for (index, &instruction) in instructions.iter().enumerate() {
        match instruction {
            Instruction::Open(_) => groups.push((index, width, breaks)),
            Instruction::Close => {
                if let Some((open, start, before)) = groups.pop() {
                    widths_needed[open] = if breaks == before { width - start + "}".len() } else { WIDTH + 1 };
                }
            }
            Instruction::Token => {
                width += source.token(token).width();
                token += 1;
            }
            Instruction::Join(join) => {
                let depth = match join {
                    Join::Soft | Join::Operator => groups.len(),
                    Join::Line | Join::Paragraph | Join::Below | Join::End => 0,
                    _ => usize::MAX,
                };
                while let Some((earlier, _, start)) = joins.pop_if(|(_, deep, _)| *deep >= depth) {
                    widths_needed[earlier] = width - start;
                }
                if matches!(join, Join::Soft | Join::Operator | Join::Hang(_)) {
                    joins.push((index, groups.len(), width));
                }
                let comments = source.with_comments(token).iter().filter(|piece| piece.kind == K::BlockComment);
                width += spaces(join) + comments.map(|comment| comment.width() + 1).sum::<usize>();
                breaks += usize::from(source.breaks_before(token));
            }
        }
    }
    widths_needed
}

/// How wide a join is where it does not break.
fn spaces(join: Join) -> usize {
    match join {
        Join::Spaces(count) | Join::Hang(count) => count,
        Join::Closer => 0,
        _ => 1,
    }
}

impl Printer {
    fn open(&mut self, group: Group, need: usize) {
        let outer = self.frame;
        let base = match group {
            Group::Statement => outer.indent,
            Group::Block { .. } => outer.base,
            Group::Aligned => self.margin,
        };
        let fits = outer.line == self.line && self.column + need <= WIDTH;
        let flat = outer.flat || fits && matches!(group, Group::Block { short: true });
        self.frame = Frame { base, indent: (base + INDENT).min(MAX_INDENT), line: self.line, flat, hangs: false };
        self.outer.push(outer);
        // After a bracket or `=`, the first entry's column is not known yet.
        if matches!(group, Group::Aligned) && self.last.is_none() {
            self.align();
        }
    }

    /// Lets the group's further lines start at the current column.
    fn align(&mut self) {
        if self.column <= MAX_ALIGN {
            self.frame.indent = self.column;
        }
    }

    /// Whether a join breaks the line, given whether the author did.
    fn breaks(&self, join: Join, need: usize, broken: bool) -> bool {
        let Frame { indent, line, flat, hangs, .. } = self.frame;
        let overflows = self.column + need > WIDTH && self.column > indent;
        !flat
            && match join {
                Join::Spaces(_) | Join::Beside => false,
                Join::Soft | Join::Operator => broken || overflows || line != self.line,
                Join::Hang(_) => broken || overflows && self.column > MAX_ALIGN,
                Join::Closer => broken && hangs,
                Join::Below | Join::Line | Join::Paragraph | Join::End => true,
            }
    }

    /// Lays out all that stands before the token which ends `pieces`. `moved` is a break from after that token.
    fn join(&mut self, join: Join, pieces: &[Piece], need: usize, moved: bool) {
        let Some((&token, comments)) = pieces.split_last() else { return };
        let Frame { base, indent, .. } = self.frame;
        let (before, first_line) = (self.last, self.line);
        let broken = self.blanks.is_empty() || pieces.iter().any(|piece| piece.lines > 0);
        let is_empty_block = join == Join::End && before == Some(K::LBrace) && comments.is_empty();
        let breaks = !is_empty_block && self.breaks(join, need, broken || moved);
        // A comment goes with the entry after it, but stays with the statement before it.
        let starts_entry = matches!(join, Join::Soft | Join::Operator | Join::Hang(_));
        let added = (breaks && !broken).then_some(if starts_entry { 0 } else { comments.len() });
        let spaced = matches!(join, Join::Line | Join::Paragraph | Join::End);
        let mut wants_blank = join == Join::Paragraph && pieces.iter().all(|piece| piece.lines <= 1);
        let mut after_brace = before == Some(K::LBrace);
        for (index, &piece) in pieces.iter().enumerate() {
            let is_token = index == comments.len();
            let kept = piece.lines > 0 && (breaks || !comments.is_empty());
            if self.blanks.is_empty() {
                self.blank(piece, 0, 0);
                wants_blank = false;
            } else if piece.kind == K::End {
                self.blank(piece, 1, 0);
            } else if kept || added == Some(index) {
                let at_edge = std::mem::take(&mut after_brace) || is_token && join == Join::End;
                let empty_line = std::mem::take(&mut wants_blank) || spaced && piece.lines > 1 && !at_edge;
                let outdents = match join {
                    Join::Beside | Join::Below => true,
                    Join::End | Join::Closer => is_token,
                    _ => false,
                };
                self.blank(piece, 1 + usize::from(empty_line), if outdents { base } else { indent });
            } else if comments.is_empty() {
                self.blank(piece, 0, if is_empty_block { 0 } else { spaces(join) });
            } else {
                self.beside_comment(piece, join, index == 0 && before.is_some_and(opens) && !spaced);
            }
            if !is_token {
                self.advance(piece);
            }
        }
        if matches!(join, Join::Hang(_)) {
            self.frame.hangs = self.line != first_line;
            self.align();
        }
        if starts_entry || matches!(join, Join::Beside | Join::Below) && token.kind != K::LBrace {
            self.frame.line = self.line;
        }
        self.last = None;
    }

    /// Puts a comment, or the token after one, on the current line.
    fn beside_comment(&mut self, piece: Piece, join: Join, after_bracket: bool) {
        let tight = match piece.kind {
            K::LineComment => {
                let comment =
                    TrailingComment { blank: self.blanks.len(), column: self.column, paragraph: self.paragraph };
                self.trailing.push(comment);
                false
            }
            K::BlockComment => after_bracket,
            kind => join == Join::Closer || matches!(kind, K::Comma | K::Semicolon),
        };
        self.blank(piece, 0, usize::from(!tight));
    }

    fn blank(&mut self, piece: Piece, lines: usize, spaces: usize) {
        self.blanks.push(Blank { range: piece.space, lines, spaces });
        if lines > 0 {
            self.paragraph += usize::from(lines > 1 || spaces != self.margin);
            (self.line, self.column, self.margin) = (self.line + 1, 0, spaces);
        }
        self.column += spaces;
    }

    fn advance(&mut self, piece: Piece) {
        if piece.text.contains(is_line_end) {
            (self.line, self.column) = (self.line + 1, 0);
        }
        self.column += piece.width();
        self.last = Some(piece.kind);
    }
}
