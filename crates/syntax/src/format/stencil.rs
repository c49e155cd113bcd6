//! Gathers that are written row by row, as their stencil looks.

use std::collections::BTreeMap;
use std::ops::Range;

use super::printer::Blank;
use super::source::Piece;
use crate::SyntaxKind as K;

/// The widest that a stencil may become.
const MAX_WIDTH: usize = 100;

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
        if let Some(cells) = cells(pieces, find(K::Colon) + 1..find(K::Semicolon) + 1) {
            align(&cells, blanks);
        }
    }
}

/// The entries in `range`, if all have two offsets and there is no comment.
fn cells(pieces: &[Piece], range: Range<usize>) -> Option<Vec<Cell>> {
    let (mut cells, mut name) = (Vec::new(), range.start);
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

fn align(cells: &[Cell], blanks: &mut [Blank]) {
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
    if rows.len() < 2 || !descends || !rows.iter().all(is_row) || total > MAX_WIDTH {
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
