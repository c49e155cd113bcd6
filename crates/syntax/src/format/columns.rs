//! Lining things up across lines: declarations of data, comments after code, and gathers that are written as their
//! stencil looks.

use std::collections::BTreeMap;
use std::ops::Range;

use super::printer::Blank;
use super::source::{Piece, Source};
use super::style::{Instruction, Join};
use crate::SyntaxKind as K;

/// The least space between code and a comment after it.
const COMMENT_GAP: usize = 2;

/// The most that a comment moves to the right to line up with others.
const MAX_COMMENT_SHIFT: usize = 32;

/// A declaration of data.
pub(super) struct DataRow {
    /// The numbers of its first token, of its type, and of the token after it.
    pub(super) first: usize,
    pub(super) ty: usize,
    pub(super) end: usize,
    /// The instruction that joins the type to the flow. The name's follows the type's token.
    pub(super) instruction: usize,
}

/// A comment that ends a line of code.
pub(super) struct TrailingComment {
    /// The index of the blank before it.
    pub(super) blank: usize,
    /// Where the code ends.
    pub(super) column: usize,
    /// Changes at each empty line, and with the indentation.
    pub(super) paragraph: usize,
}

/// Lines up the types and the names of declarations that follow each other without an empty line.
pub(super) fn align_data(rows: &[DataRow], source: &Source, instructions: &mut [Instruction]) {
    let widths = |row: &DataRow| {
        [row.first..row.ty, row.ty..row.ty + 1].map(|cell| cell.map(|at| source.token(at).width() + 1).sum::<usize>())
    };
    for table in rows.chunk_by(|above, row| above.end == row.first && !source.blank_before(row.first)) {
        for cell in 0..2 {
            let widest = table.iter().map(|row| widths(row)[cell]).max().unwrap_or(0);
            for row in table {
                instructions[row.instruction + 2 * cell] =
                    Instruction::Join(Join::Spaces(1 + widest - widths(row)[cell]));
            }
        }
    }
}

/// Lines up the trailing comments of each paragraph.
pub(super) fn align_trailing_comments(mut trailing: &[TrailingComment], blanks: &mut [Blank]) {
    while let Some(first) = trailing.first() {
        let mut least = first.column;
        let mut most = first.column;
        let fitting = trailing.iter().take_while(|comment| {
            let (low, high) = (least.min(comment.column), most.max(comment.column));
            let fits = comment.paragraph == first.paragraph && high - low <= MAX_COMMENT_SHIFT;
            if fits {
                (least, most) = (low, high);
            }
            fits
        });
        let table;
        (table, trailing) = trailing.split_at(fitting.count());
        for comment in table {
            blanks[comment.blank].spaces = most - comment.column + COMMENT_GAP;
        }
    }
}

/// The widest that a stencil may become.
const MAX_STENCIL_WIDTH: usize = 100;

/// One `name<x,y>` with the `,` or `;` after it.
struct Cell {
    /// The index of its name among the pieces.
    name: usize,
    x: i64,
    y: i64,
    width: usize,
}

/// Puts the entries with one x offset below each other, in each gather that has one line for each y offset.
///
/// This follows the choice of line breaks, and has no part in it.
pub(super) fn align_stencils(pieces: &[Piece], blanks: &mut [Blank]) {
    for (start, _) in pieces.iter().enumerate().filter(|(_, piece)| piece.kind == K::GatherKw) {
        let find = |kind| start + pieces[start..].iter().position(|piece| piece.kind == kind).unwrap_or(0);
        if let Some(cells) = stencil_cells(pieces, find(K::Colon) + 1..find(K::Semicolon) + 1) {
            align_stencil(&cells, blanks);
        }
    }
}

/// The entries in `range`, if all have two offsets and there is no comment.
fn stencil_cells(pieces: &[Piece], range: Range<usize>) -> Option<Vec<Cell>> {
    let mut cells = Vec::new();
    let mut name = range.start;
    while name < range.end {
        let end = name + pieces[name..range.end].iter().position(|piece| piece.kind == K::Gt)? + 2;
        let entry = pieces.get(name..end).filter(|entry| entry.iter().all(|piece| !piece.kind.is_trivia()))?;
        let text: String = entry.iter().map(|piece| piece.text).collect();
        let (x, y) = text.split(['<', '>']).nth(1)?.split_once(',')?;
        cells.push(Cell { name, x: x.parse().ok()?, y: y.parse().ok()?, width: text.len() });
        name = end;
    }
    Some(cells)
}

fn align_stencil(cells: &[Cell], blanks: &mut [Blank]) {
    let rows: Vec<_> = cells.chunk_by(|_, next| blanks[next.name].lines == 0).collect();
    let is_row = |row: &&[Cell]| row.is_sorted_by(|left, right| left.y == right.y && left.x < right.x);
    let mut widths = BTreeMap::new();
    for cell in cells {
        widths.entry(cell.x).and_modify(|width| *width = cell.width.max(*width)).or_insert(cell.width);
    }
    let mut total = 0;
    let mut place = |width| {
        total += width + 1;
        total - width - 1
    };
    let starts: BTreeMap<_, _> = widths.into_iter().map(|(x, width)| (x, place(width))).collect();
    let descends = rows.is_sorted_by(|above, below| above[0].y < below[0].y);
    if rows.len() < 2 || !descends || !rows.iter().all(is_row) || total > MAX_STENCIL_WIDTH {
        return;
    }
    for row in rows {
        let mut column = 0;
        for cell in row {
            blanks[cell.name].spaces += starts[&cell.x] - column;
            column = starts[&cell.x] + cell.width + 1;
        }
    }
}
