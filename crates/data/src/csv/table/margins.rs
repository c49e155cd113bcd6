//! The rows and columns of a table that are no data: the names of rows, totals, and rows without a value.

use cgis_driver::Code;
use cgis_driver::diagnostic::Diagnostic;

use super::{Line, Table, counts_from};
use crate::csv::cells::is_value;
use crate::csv::columns::loosely;

/// The labels of a row that sums up others, wherever it stands.
const TOTALS: [&str; 6] = ["total", "totals", "subtotal", "grandtotal", "gesamt", "gesamtergebnis"];

/// More of them, which are taken so only below all data.
const LAST_TOTALS: [&str; 6] = ["sum", "summe", "mean", "average", "all", "overall"];

impl Table<'_> {
    /// Warns of rows that may be spacing, or elements whose values are all missing. `above` is the line above the data.
    pub(super) fn note_missing_rows(&mut self, above: Option<&Line>) {
        let mut missing = self.empty_rows.clone();
        missing.retain(|&offset| above.is_none_or(|above| offset > above.offset));
        missing.extend(self.blanks_in_one_column());
        let Some(&offset) = missing.first() else { return };
        let message = match missing.len() {
            1 => "this row has no values, and is left out".to_owned(),
            count => format!("this row and {} more have no values, and are left out", count - 1),
        };
        let place = self.place_in(&Line { offset, cells: 0..0 }, None);
        let help = "if the values are missing, write `nan` for each, as pandas does with `na_rep=\"nan\"`; else delete the row";
        self.warnings.push(Diagnostic::warning(Code::BadData, place, message).help(help));
    }

    /// Where a table of one column has empty lines between its rows, unless it has them between all.
    fn blanks_in_one_column(&self) -> Vec<usize> {
        if self.lines.iter().any(|line| line.cells.len() > 1) {
            return Vec::new();
        }
        let blank_between = |pair: &[Line]| {
            let mut lines = self.text[pair[0].offset..pair[1].offset].split_inclusive('\n');
            let length = lines.next()?.len();
            lines.next()?.trim().is_empty().then_some(pair[0].offset + length)
        };
        let blanks: Vec<usize> = self.lines.windows(2).filter_map(blank_between).collect();
        if blanks.len() > 1 && blanks.len() == self.lines.len() - 1 { Vec::new() } else { blanks }
    }

    /// Leaves out the rows that are labelled as totals, with a warning.
    pub(super) fn take_totals(&mut self) {
        let label = |line: &Line, words: &[&str]| {
            let is_label =
                |cell: &str| cell.starts_with(char::is_alphabetic) && words.contains(&loosely(cell).as_str());
            self.texts(line).position(is_label)
        };
        let last_labels = [TOTALS, LAST_TOTALS].concat();
        let Some(last) = self.lines.iter().rposition(|line| label(line, &last_labels).is_none()) else { return };
        let (mut data, mut totals) = (Vec::new(), Vec::new());
        for (row, line) in self.lines.iter().enumerate() {
            match label(line, if row > last { &last_labels } else { &TOTALS }) {
                Some(column) => totals.push((row, column)),
                None => data.push(line.clone()),
            }
        }
        let Some(&(row, column)) = totals.first() else { return };
        let message = match totals.len() {
            1 => "this row is taken for a total of the others, and is left out".to_owned(),
            count => format!("this row and {} more are taken for totals of the others, and are left out", count - 1),
        };
        let help = "if it is data, give it another label; else delete it";
        self.warnings.push(Diagnostic::warning(Code::BadData, self.place(row, Some(column)), message).help(help));
        self.lines = data;
    }

    /// Finds the row names of R's `write.table`, whose header has no cell for them. `above` is the line above the data.
    pub(super) fn find_row_names(&mut self, above: Option<Line>) {
        let width = self.lines.first().map_or(0, |first| first.cells.len());
        if width < 2 || self.header.is_some() {
            return;
        }
        let header = above
            .filter(|line| line.cells.len() == width - 1 && !self.is_comment(line) && !self.texts(line).any(is_value));
        let are_numbered = counts_from(1, self.lines.iter().map(|line| &self.cells[line.cells.start]));
        // R quotes the names of rows, and no numbers.
        let is_quoted_alone = |line: &Line| {
            let text = self.text[line.offset..].split(['\r', '\n']).next().unwrap_or_default();
            text.starts_with('"') && text.matches('"').count() < 2 * width
        };
        let are_quoted = self.lines.iter().all(is_quoted_alone);
        self.has_row_names = match header {
            // A title of one cell could stand above two columns.
            Some(_) => are_quoted || are_numbered && width > 2,
            None => are_quoted && are_numbered,
        };
        if self.has_row_names
            && let Some(header) = header
        {
            self.names = std::iter::once("").chain(self.texts(&header)).map(String::from).collect();
            self.header = Some(header);
        }
    }
}
