//! The numbers in a table's cells.

use cgis_driver::Code;
use cgis_driver::array::Datum;
use cgis_driver::diagnostic::{Diagnostic, Fallible};
use cgis_ir::Base;

use super::table::Table;
use crate::DataFile;
use crate::number::{self, Number};
use crate::values::Values;

/// The most characters of a cell that a message quotes.
const MAX_QUOTED: usize = 40;

/// What people and programs write where they have no value.
const MISSING: [&str; 8] = ["na", "n/a", "<na>", "null", "none", "-", "?", "#n/a"];

/// Some columns of a table, whose commas are known to be decimal.
pub(super) struct Cells<'a> {
    table: &'a Table<'a>,
    columns: Vec<usize>,
}

impl<'a> Cells<'a> {
    /// The columns, unless a comma or a point in them could be there to group thousands.
    pub(super) fn new(table: &'a Table<'a>, columns: Vec<usize>) -> Fallible<Self> {
        let cells = Self { table, columns };
        cells.check_marks()?;
        Ok(cells)
    }

    /// Some of the columns.
    pub(super) fn only(&self, columns: Vec<usize>) -> Self {
        Self { table: self.table, columns }
    }

    /// The cells, row after row, as the target's value with these sizes.
    pub(super) fn read(&self, file: DataFile, shape: Vec<u32>) -> Fallible<Datum> {
        let mut values = Values::new(file, 0);
        for (row, column, cell) in self.all() {
            let base = values.base();
            let place = || self.table.place(row, cell.and(Some(column)));
            let number = cell.and_then(|cell| parse(cell, base));
            if number.is_some_and(|number| values.push(number, place)) {
                continue;
            }
            let name = file.name();
            let fault = |code, message| file.fault_at(code, place(), message);
            let gap = "fill it in; pandas writes `nan` for a missing float if given `na_rep=\"nan\"`";
            return Err(Box::new(match (cell, number) {
                (None, _) => {
                    let message = format!("this row ends before column {}, which `{name}` needs", column + 1);
                    fault(Code::SizeMismatch, message).help(gap)
                }
                (Some(""), _) => {
                    let message = format!("column {} is empty here, but `{name}` needs a value", column + 1);
                    fault(Code::BadData, message).help(gap)
                }
                (Some(cell), Some(_)) => {
                    fault(Code::BadData, format!("`{name}` gets {}, {}", quoted(cell), number::does_not_fit(base)))
                }
                (Some(cell), None) => {
                    let help =
                        "write it plainly, without a unit or separators of thousands; `nan` and `inf` are floats";
                    fault(Code::BadData, format!("`{name}` needs a number, but this cell is {}", quoted(cell)))
                        .help(help)
                }
            }));
        }
        Ok(values.finish(shape))
    }

    /// Each cell, with its row and column.
    fn all(&self) -> impl Iterator<Item = (usize, usize, Option<&str>)> {
        let row = move |row| self.columns.iter().map(move |&column| (row, column, self.table.cell(row, column)));
        (0..self.table.rows()).flat_map(row)
    }

    fn check_marks(&self) -> Fallible<()> {
        let cells = || self.all().filter_map(|(row, column, cell)| Some((row, column, cell?)));
        let with =
            |mark: char| cells().filter(move |(_, _, cell)| cell.contains(mark) && parse(cell, Base::Float).is_some());
        let fault = |row, column, message: String| {
            let fault = Diagnostic::error(Code::BadData, self.table.place(row, Some(column)), message);
            fault.help("save the numbers with decimal points, commas between them, and no separators of thousands")
        };
        let comma = with(',').next();
        if let Some((row, column, cell)) = comma
            && let Some((other_row, other_column, other)) = with('.').next()
        {
            let fault = fault(row, column, format!("{} has a comma, but {} has a point", quoted(cell), quoted(other)));
            let other = self.table.place(other_row, Some(other_column));
            return Err(fault.also(other, "only one of the two can be decimal").into());
        }
        // A spreadsheet uses semicolons where the comma is decimal, and the point separates thousands.
        let (mark, name) = if self.table.separator == b';' { ('.', "point") } else { (',', "comma") };
        let is_grouped = |cell: &str| {
            let (whole, rest) = cell.trim_start_matches(['-', '+']).split_once(mark).unwrap_or_default();
            (1..=3).contains(&whole.len()) && !whole.starts_with('0') && rest.len() == 3
        };
        let Some((row, column, cell)) = with(mark).next() else { return Ok(()) };
        // A program that writes three decimals gives them to the whole column.
        let has_whole = || cells().any(|(_, other, cell)| other == column && cell.parse::<i64>().is_ok());
        if with(mark).all(|(_, _, cell)| is_grouped(cell)) && (mark == ',' || has_whole()) {
            let message = format!("the {name} in {} may be decimal, or may separate thousands", quoted(cell));
            return Err(fault(row, column, message).into());
        }
        Ok(())
    }
}

/// A cell's number, which may have a decimal comma or a typeset minus.
fn parse(cell: &str, base: Base) -> Option<Number> {
    Number::parse(cell, base).or_else(|| Number::parse(&cell.replacen(',', ".", 1).replace('\u{2212}', "-"), base))
}

/// Whether a cell is meant as a value, even a faulty one, and not as a name.
pub(super) fn is_value(cell: &str) -> bool {
    let digits = cell.trim_start_matches(|c: char| !c.is_alphanumeric() && c != '#');
    digits.starts_with(char::is_numeric) && cell.chars().filter(|c| c.is_alphabetic()).count() <= 2
        || parse(cell, Base::Float).is_some()
        || MISSING.iter().any(|word| cell.eq_ignore_ascii_case(word))
        || cell.starts_with('#') && cell.ends_with(['!', '?']) && !cell.contains(' ')
}

/// A cell as a message names it.
fn quoted(cell: &str) -> String {
    let start: String = cell.chars().take(MAX_QUOTED).collect();
    format!("`{}{}`", start.escape_debug(), if start.len() < cell.len() { "…" } else { "" })
}
