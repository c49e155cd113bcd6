//! Lining things up across lines: the declarations of data, and the comments after code.

use super::printer::Blank;
use super::source::Source;
use super::style::{Join, Step};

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
    /// The step that joins the type to the flow. The name's follows the type's token.
    pub(super) step: usize,
}

/// A comment that ends a line of code.
pub(super) struct Remark {
    /// The index of the blank before it.
    pub(super) blank: usize,
    /// Where the code ends.
    pub(super) column: usize,
    /// Changes at each empty line, and with the indentation.
    pub(super) paragraph: usize,
}

/// Lines up the types and the names of declarations that follow each other without an empty line.
pub(super) fn align_data(rows: &[DataRow], source: &Source, steps: &mut [Step]) {
    let widths = |row: &DataRow| {
        [row.first..row.ty, row.ty..row.ty + 1].map(|cell| cell.map(|at| source.token(at).width() + 1).sum::<usize>())
    };
    for table in rows.chunk_by(|above, row| above.end == row.first && !source.blank_before(row.first)) {
        for cell in 0..2 {
            let widest = table.iter().map(|row| widths(row)[cell]).max().unwrap_or(0);
            for row in table {
                steps[row.step + 2 * cell] = Step::Join(Join::Spaces(1 + widest - widths(row)[cell]));
            }
        }
    }
}

/// Lines up the remarks of each paragraph.
pub(super) fn align_remarks(mut remarks: &[Remark], blanks: &mut [Blank]) {
    while let Some(first) = remarks.first() {
        let (mut least, mut most) = (first.column, first.column);
        let fitting = remarks.iter().take_while(|remark| {
            let (low, high) = (least.min(remark.column), most.max(remark.column));
            let fits = remark.paragraph == first.paragraph && high - low <= MAX_COMMENT_SHIFT;
            if fits {
                (least, most) = (low, high);
            }
            fits
        });
        let table;
        (table, remarks) = remarks.split_at(fitting.count());
        table.iter().for_each(|remark| blanks[remark.blank].spaces = most - remark.column + COMMENT_GAP);
    }
}
