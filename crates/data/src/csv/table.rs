//! Finds a table's separator, its header and its rows of cells.
//!
//! Spreadsheets, pandas, R and people all write tables differently, and no file says which did. So the layout is
//! inferred in stages: first the separator, then the lines above the data, and then the [`margins`] that are no data. A
//! wrong guess would give wrong numbers in silence. Where a row can be read in two ways, the table therefore gets a
//! warning, or is refused.

mod margins;

use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use cgis_driver::Code;
use cgis_driver::diagnostic::{Diagnostic, Fallible, Place};
use cgis_driver::wording::counted;
use csv::{ReaderBuilder, StringRecord};

use super::cells::is_value;
use crate::DataFile;

/// A text as rows of equally many cells.
pub(super) struct Table<'a> {
    path: &'a Path,
    text: Arc<str>,
    pub(super) separator: u8,
    /// The cells of all lines that have any, without the blanks around them and the empty ones at the end.
    cells: StringRecord,
    /// The lines of data.
    lines: Vec<Line>,
    /// The line that has a name for each column.
    header: Option<Line>,
    /// Those names.
    pub(super) names: Vec<String>,
    /// Where the lines start that have nothing but separators.
    empty_rows: Vec<usize>,
    /// Whether the first column names the rows, although no header says so.
    has_row_names: bool,
    /// The warnings about rows that are left out.
    pub(super) warnings: Vec<Diagnostic>,
}

/// What the first line of a file holds. Excel may start with one such as `sep=;`.
#[derive(Clone, Copy, PartialEq, Eq)]
enum FirstLine {
    NamesSeparator,
    Cells,
}

/// A line that has cells.
#[derive(Clone)]
struct Line {
    /// Where it starts in the text.
    offset: usize,
    cells: Range<usize>,
}

impl<'a> Table<'a> {
    /// The table in a text, which has at least one row.
    pub(super) fn parse(file: DataFile<'a>, text: Arc<str>) -> Fallible<Self> {
        let declared = text.trim_start_matches('"').strip_prefix("sep=").and_then(|rest| rest.bytes().next());
        let separator = declared.filter(u8::is_ascii).unwrap_or_else(|| separator(&text, file));
        let mut table = Self {
            path: file.path,
            text,
            separator,
            cells: StringRecord::new(),
            lines: Vec::new(),
            header: None,
            names: Vec::new(),
            empty_rows: Vec::new(),
            has_row_names: false,
            warnings: Vec::new(),
        };
        table
            .split(if declared.is_some() { FirstLine::NamesSeparator } else { FirstLine::Cells })
            .map_err(|error| file.damaged("CSV", error))?;
        let above = table.take_header(&file.name());
        table.note_missing_rows(above.as_ref());
        table.take_totals();
        table.find_row_names(above);
        let Some(first) = table.lines.first() else {
            return Err(file.fault(Code::BadData, format!("has no numbers, but {}", file.description())).into());
        };
        // Where a header names the columns, those at the end may be empty.
        let width = first.cells.len().max(table.names.len());
        let ragged =
            |line: &Line| if table.names.is_empty() { line.cells.len() != width } else { line.cells.len() > width };
        if let Some(row) = table.lines.iter().position(ragged) {
            let found = counted(table.lines[row].cells.len(), "cell");
            let message = format!("this row has {found}, but the first has {}", first.cells.len());
            let fault = Diagnostic::error(Code::SizeMismatch, table.place(row, None), message);
            return Err(fault.labelled("this one differs").also(table.place(0, None), "from this one").into());
        }
        Ok(table)
    }

    pub(super) fn rows(&self) -> usize {
        self.lines.len()
    }

    /// The columns, but for the index that pandas and R put first.
    pub(super) fn columns(&self) -> Range<usize> {
        let is_index = |name: &&String| name.is_empty() || name.starts_with("Unnamed: ") || *name == "...1";
        let index = self.names.iter().take_while(is_index).count().max(self.has_row_names.into());
        let end = self.lines[0].cells.len().max(self.names.len());
        index.min(end - 1)..end
    }

    /// A cell's text, if its row is that long.
    pub(super) fn cell(&self, row: usize, column: usize) -> Option<&str> {
        self.lines[row].cells.clone().nth(column).map(|index| &self.cells[index])
    }

    /// The place of a row, or of a cell in it.
    pub(super) fn place(&self, row: usize, column: Option<usize>) -> Place {
        self.place_in(&self.lines[row], column)
    }

    /// The place of the header.
    pub(super) fn header_place(&self) -> Place {
        self.place_in(self.header.as_ref().unwrap_or(&self.lines[0]), None)
    }

    /// Whether the header is a comment, and so may be about anything.
    pub(super) fn header_is_comment(&self) -> bool {
        self.header.as_ref().is_some_and(|line| self.is_comment(line))
    }

    fn place_in(&self, line: &Line, column: Option<usize>) -> Place {
        let text = self.text[line.offset..].split(['\r', '\n']).next().unwrap_or_default();
        let mut range = 0..if column.is_some() { 0 } else { text.len() };
        for cell in self.texts(line).take(column.map_or(0, |column| column + 1)) {
            range =
                text[range.end..].find(cell).map_or(0..text.len(), |at| range.end + at..range.end + at + cell.len());
        }
        Place::in_text(self.path, &self.text, [range.start, range.end].map(|at| (line.offset + at) as u32))
    }

    fn texts(&self, line: &Line) -> impl Iterator<Item = &str> + Clone + use<'_, 'a> {
        line.cells.clone().map(|index| &self.cells[index])
    }

    fn is_comment(&self, line: &Line) -> bool {
        is_comment(&self.text[line.offset..])
    }

    /// Collects the lines that have cells.
    fn split(&mut self, first: FirstLine) -> csv::Result<()> {
        let mut builder = ReaderBuilder::new();
        builder.delimiter(self.separator).has_headers(first == FirstLine::NamesSeparator).flexible(true);
        let mut reader = builder.from_reader(self.text.as_bytes());
        let mut record = StringRecord::new();
        while reader.read_record(&mut record)? {
            let rest = &self.text[record.position().map_or(0, |position| position.byte() as usize)..];
            let rest = rest.trim_start_matches(['\r', '\n']);
            let cells = || {
                record
                    .iter()
                    .map(|cell| cell.trim_matches(|c: char| c.is_whitespace() || "\"\u{feff}\u{1a}".contains(c)))
            };
            // This is how pandas writes a missing value that is alone in its row.
            let missing = record.len() == 1 && rest.starts_with("\"\"");
            let used = cells()
                .enumerate()
                .filter(|(_, cell)| missing || !cell.is_empty())
                .last()
                .map_or(0, |(last, _)| last + 1);
            let start = self.cells.len();
            let kept = cells().take(used).filter(|cell| missing || self.separator != b' ' || !cell.is_empty());
            kept.for_each(|cell| self.cells.push_field(cell));
            let offset = self.text.len() - rest.len();
            if used > 0 {
                self.lines.push(Line { offset, cells: start..self.cells.len() });
            } else if record.len() > 1 && self.separator != b' ' {
                self.empty_rows.push(offset);
            }
        }
        Ok(())
    }

    /// Removes the titles, the header and the comments from the lines. Returns the last of those above the data.
    ///
    /// The last line that is no comment gives the width of the data. From the top, lines are passed over while they
    /// are comments, have no value in any cell, or are a title of another width. The last of them that names each
    /// column is the header, unless it holds only units.
    fn take_header(&mut self, target: &str) -> Option<Line> {
        let mut lines = std::mem::take(&mut self.lines);
        let width = lines.iter().rfind(|line| !self.is_comment(line)).map_or(0, |line| line.cells.len());
        let mut skipped = 0;
        for (index, line) in
            lines.iter().enumerate().filter(|(_, line)| line.cells.clone().any(|cell| !self.cells[cell].is_empty()))
        {
            let mut names: Vec<_> = self.texts(line).collect();
            let is_header = !names.iter().any(|name| is_value(name))
                || names.len() > 1
                    && names[0].is_empty()
                    && [0, 1].iter().any(|&first| counts_from(first, names[1..].iter().copied()));
            let is_title = self.header.is_none() && names.len() != width && !names[0].is_empty() && !is_value(names[0]);
            if self.is_comment(line) {
                names = names.iter().map(|name| name.trim_start_matches(['#', ' '])).collect();
                if names.len() != width {
                    names = names
                        .iter()
                        .flat_map(|name| name.split([',', ';', ' ', '\t']))
                        .filter(|name| !name.is_empty())
                        .collect();
                }
                if names.len() != width {
                    names.clear();
                }
            } else if !is_header && !is_title {
                break;
            }
            // A row of units may follow the header, and a title of as many words may precede it.
            let is_units =
                self.header.is_some() && names.iter().all(|name| name.is_empty() || name.starts_with(['(', '[']));
            if names.len() >= width && (is_header || self.is_comment(line)) && !is_units {
                let names = names.into_iter().map(String::from).collect();
                self.names = names;
                self.header = Some(line.clone());
            }
            skipped = index + 1;
        }
        if width == 1 && self.ends_in_faulty_value(&lines[..skipped], target) {
            skipped -= 1;
        }
        let above = lines.drain(..skipped).next_back();
        lines.retain(|line| !self.is_comment(line));
        self.lines = lines;
        // A title with many words or commas is no header.
        if self.separator == b' ' && self.names.len() > width {
            self.names.clear();
            self.header = None;
        }
        above
    }

    /// Whether the last of the lines above a single column, such as `about 1.5`, is rather a value than a name.
    fn ends_in_faulty_value(&self, lines: &[Line], target: &str) -> bool {
        let Some((last, above)) = lines.split_last().filter(|(last, _)| !self.is_comment(last)) else { return false };
        let mut words = self.texts(last).flat_map(str::split_whitespace);
        words.any(|word| is_value(word) && (!above.is_empty() || word.contains('.')) && !word.starts_with('('))
            || above.last().is_some_and(|line| self.texts(line).eq([target]))
                && !self.cells[last.cells.start].starts_with(['(', '['])
    }

    /// Looks for a first row that may as well be the column numbers of pandas. Above floats as pandas writes them it is
    /// refused. Elsewhere it is as likely to be data, and gets a warning.
    pub(super) fn check_numbered(&self) -> Fallible<Option<Diagnostic>> {
        let first = &self.lines[0];
        let rest = || self.lines[1..].iter().flat_map(|line| self.texts(line));
        if self.header.is_some() || self.rows() == 1 || !counts_from(0, self.texts(first)) {
            return Ok(None);
        }
        let is_whole = |cell: &str| cell.parse::<i64>().is_ok();
        // Pandas gives a column one type, and writes each float with a point.
        let has_one_type = |column| {
            let mut kinds = (1..self.rows()).map(|row| self.cell(row, column).is_some_and(is_whole));
            kinds.next().is_some_and(|first| kinds.all(|kind| kind == first))
        };
        let place = self.place(0, None);
        let numbers = "the numbers that pandas gives its columns";
        let help = "save it with `header=False`, or delete the row; if it is data, write its `0` as `0.0`";
        if !rest().any(is_whole) && (first.cells.len() > 1 || rest().any(|cell| cell.ends_with(".0"))) {
            let message = format!("this row may be data, or {numbers}");
            return Err(Diagnostic::error(Code::BadData, place, message).help(help).into());
        }
        let message = format!("this row is read as data, but it may be {numbers}");
        Ok(self.columns().all(has_one_type).then(|| Diagnostic::warning(Code::BadData, place, message).help(help)))
    }
}

/// Whether the cells are `first` and the numbers that follow it.
fn counts_from<'a>(first: usize, cells: impl Iterator<Item = &'a str>) -> bool {
    cells.zip(first..).all(|(cell, number)| cell == number.to_string())
}

/// How many lines from the end have a say in which separator a file has.
const SAMPLED_LINES: usize = 200;

/// Whether a text starts with a comment, and not with one of Excel's errors.
pub(super) fn is_comment(text: &str) -> bool {
    let first = || text.split([',', ';', '\t', '\r', '\n']).next().unwrap_or_default();
    text.trim_start_matches(' ').starts_with('#') && !is_value(first())
}

/// The separator that the lines of numbers have.
///
/// It samples the last lines, since titles at the start may hold any character. A semicolon or a tab there settles it.
/// A comma may also be decimal, and is taken so where blanks separate numbers such as `1,5`, or where a single column
/// of floats is wanted and found.
pub(super) fn separator(text: &str, file: DataFile) -> u8 {
    let lines = || text.split(['\r', '\n']).map(str::trim).filter(|line| !line.is_empty() && !is_comment(line));
    let unquoted = |line: &str| line.split('"').step_by(2).collect::<Vec<_>>().join("0");
    let is_numbers = |line: &&str| line.split([',', ';', '\t', ' ', '"']).all(|cell| cell.is_empty() || is_value(cell));
    let mut sample: Vec<_> = lines().rev().take(SAMPLED_LINES).filter(is_numbers).map(unquoted).collect();
    if sample.is_empty() {
        sample.extend(lines().next_back().map(unquoted));
    }
    let has = |separator: u8| sample.iter().any(|line| line.as_bytes().contains(&separator));
    // In `1,5 2,5` the commas are decimal.
    let decimal = |word: &str| word.split_once(',').is_none_or(|(a, b)| !a.is_empty() && b.parse::<f64>().is_ok());
    let spaced = has(b' ') && sample.iter().all(|line| is_numbers(&line.as_str()) && line.split(' ').all(decimal));
    // So they are in a single column of floats, under a header of one name.
    let single = file.dimensions() < 2
        && file.ty().as_vector().is_some_and(|vector| vector.width == 1 && vector.base.is_floating())
        && lines().take_while(|line| !is_numbers(line)).last().is_some_and(|header| !header.contains([',', ' ']))
        && lines().filter(is_numbers).nth(1).is_some()
        && sample.iter().all(|line| decimal(line) && !line.contains('.'));
    match [b';', b'\t'].into_iter().find(|&separator| has(separator)) {
        Some(separator) => separator,
        None if spaced => b' ',
        None if single && has(b',') => b';',
        None if has(b' ') && !has(b',') => b' ',
        None => b',',
    }
}
