//! Diagnostics as a terminal shows them.
//!
//! ariadne draws the arrows under one quoted line at a time. So it never sees a line end, a byte-order mark, a control
//! character or a line of a million numbers, and the margin is ours.

use std::fmt::Write;
use std::ops::Range;
use std::path::Path;

use ariadne::{Config, Report, ReportKind, Source};
use cgis_driver::diagnostic::{Diagnostic, Label, Place};
use cgis_run::COMMAND_LINE;

use crate::console::{BOLD, CYAN, DIM, GREEN, RED, YELLOW, paint, plain};

/// The longest line that is quoted whole, in bytes.
const MAX_LINE: usize = 160;

/// How much of a longer line is quoted before a place, and twice as much from its start on.
const CONTEXT: usize = 36;

/// The line that ariadne puts between its margin and the text.
const MARGIN: char = '│';

/// A line, or a part of one, with the labels on it.
struct Quote<'a> {
    place: &'a Place,
    text: &'a str,
    /// The bytes of the whole line, and of what is shown.
    line: Range<usize>,
    shown: Range<usize>,
    labels: Vec<&'a Label>,
}

/// A diagnostic with its places quoted, ending in a line break.
pub(crate) fn render(diagnostic: &Diagnostic) -> String {
    let colour = if diagnostic.is_error() { RED } else { YELLOW };
    let head = paint(colour.bold(), format_args!("{}[{}]", diagnostic.severity.name(), diagnostic.code));
    let mut out = format!("{head}{}\n", paint(BOLD, format_args!(": {}", plain(&diagnostic.message))));
    let quotes = quotes(diagnostic);
    let width = quotes.iter().map(|quote| quote.place.start.line.to_string().len()).max().unwrap_or(0).max(2);
    let mut row = |number: &str, mark: &str, text: &str| {
        let _ = writeln!(out, "{} {text}", paint(DIM, format_args!(" {number:>width$} {mark}")));
    };
    let primary = &diagnostic.primary.place;
    if primary.text.is_some() || !is_flag(primary) {
        row("", if quotes.is_empty() { "──" } else { "╭─" }, &address(primary));
    }
    let mut file = &primary.file;
    for quote in &quotes {
        if quote.place.file != *file {
            file = &quote.place.file;
            row("", "├─", &address(quote.place));
        }
        let style = if quote.place == primary { colour } else { CYAN };
        let number = if is_flag(quote.place) { String::new() } else { quote.place.start.line.to_string() };
        for (index, text) in quote.draw().iter().enumerate() {
            if index == 0 { row(&number, "│", text) } else { row("", "│", &paint(style, text)) }
        }
    }
    let help = diagnostic.help.iter().flat_map(|help| help.lines()).enumerate();
    for (index, line) in help {
        let lead = if index == 0 { paint(GREEN.bold(), "help:") } else { "     ".into() };
        let _ = writeln!(out, "{:width$}  {lead} {}", "", plain(line));
    }
    out
}

fn is_flag(place: &Place) -> bool {
    place.file == Path::new(COMMAND_LINE)
}

/// A place as terminals and editors follow it.
fn address(place: &Place) -> String {
    let file = plain(&place.file.to_string_lossy());
    match place.text {
        _ if is_flag(place) => "on the command line".into(),
        Some(_) => format!("{file}:{}:{}", place.start.line, place.start.column),
        None => file,
    }
}

/// What to quote, the primary place first.
fn quotes(diagnostic: &Diagnostic) -> Vec<Quote<'_>> {
    let mut quotes: Vec<Quote> = Vec::new();
    for label in diagnostic.labels() {
        let Some(new) = Quote::new(label) else { continue };
        match quotes.iter_mut().find(|old| old.place.file == new.place.file && old.shown == new.shown) {
            Some(old) => old.labels.push(label),
            None => quotes.push(new),
        }
    }
    quotes
}

impl<'a> Quote<'a> {
    fn new(label: &'a Label) -> Option<Self> {
        let text = label.place.text.as_deref()?;
        let at = text.floor_char_boundary(label.place.start.offset as usize);
        let start = text[..at].rfind(['\n', '\r']).map_or(0, |end| end + 1);
        let line = start..text[at..].find(['\n', '\r']).map_or(text.len(), |length| at + length);
        let shown = if line.len() <= MAX_LINE {
            line.clone()
        } else {
            text.floor_char_boundary(at.saturating_sub(CONTEXT)).max(start)
                ..text.floor_char_boundary(at + 2 * CONTEXT).min(line.end)
        };
        Some(Self { place: &label.place, text, line, shown, labels: vec![label] })
    }

    /// The quoted text up to an offset.
    fn up_to(&self, offset: usize) -> String {
        let end = self.text.floor_char_boundary(offset).clamp(self.shown.start, self.shown.end);
        let dots = if self.shown.start > self.line.start { "…" } else { "" };
        plain(&format!("{dots}{}", self.text[self.shown.start..end].trim_start_matches('\u{feff}')))
    }

    /// The text, then the rows below it. A place of several lines is marked on its first.
    fn draw(&self) -> Vec<String> {
        let text = self.up_to(self.shown.end) + if self.shown.end < self.line.end { "…" } else { "" };
        let bare = matches!(self.labels[..], [only] if only.text.is_empty());
        let labels = self.labels.iter().map(|label| {
            let [start, end] =
                [label.place.start, label.place.end].map(|at| self.up_to(at.offset as usize).chars().count());
            let words = if label.text.is_empty() { "here".into() } else { plain(&label.text) };
            // Labels further right come first, so that no arrows cross.
            ariadne::Label::new(start..end.max(start + 1)).with_message(words).with_order(-(start as i32))
        });
        let config = Config::new().with_color(false);
        let report = Report::build(ReportKind::Error, 0..0).with_config(config).with_labels(labels).finish();
        let mut drawn = Vec::new();
        // The blank lets a place at the end of the line have a column; writing to memory cannot fail.
        let _ = report.write(Source::from(format!("{text} ")), &mut drawn);
        let drawn = String::from_utf8_lossy(&drawn);
        let rows = drawn.lines().filter_map(|row| row.split_once(MARGIN)).map(|(_, row)| row.trim_end());
        let mut rows: Vec<_> = rows.skip(1).map(|row| row.strip_prefix(' ').unwrap_or(row).to_owned()).collect();
        if bare && rows.len() > 1 {
            rows.truncate(2);
            rows[1] = rows[1].replace(['┬', '─'], "^");
        }
        rows
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use cgis_driver::Code;

    use super::*;

    fn place(text: &str, marked: &str) -> Place {
        let start = text.rfind(marked).unwrap() as u32;
        Place::in_text(Path::new("a.cgis"), &Arc::from(text), [start, start + marked.len() as u32])
    }

    fn lines(diagnostic: &Diagnostic) -> Vec<String> {
        anstream::adapter::strip_str(&render(diagnostic)).to_string().lines().map(str::to_owned).collect()
    }

    #[test]
    fn both_places_and_the_next_step_are_shown() {
        let text = "extern in float a;\n\nk(a);\n";
        let fault = Diagnostic::error(Code::Flow, place(text, "a"), "no").labelled("written");
        let expected = [
            "error[flow]: no",
            "    ╭─ a.cgis:3:3",
            "  3 │ k(a);",
            "    │   ┬",
            "    │   ╰── written",
            "  1 │ extern in float a;",
            "    │        ─┬",
            "    │         ╰── declared",
            "    help: fix it",
        ];
        assert_eq!(lines(&fault.also(place(text, "in"), "declared").help("fix it")), expected);
    }

    #[test]
    fn line_ends_marks_tabs_and_wide_characters_keep_the_columns() {
        let quoted = |text: &str| lines(&Diagnostic::error(Code::Syntax, place(text, "bad"), "no"))[1..].to_vec();
        assert_eq!(quoted("\u{feff}x bad\r\ny"), ["    ╭─ a.cgis:1:3", "  1 │ x bad", "    │   ^^^"]);
        assert_eq!(quoted("a\rb\r\n\tbad\rc"), ["    ╭─ a.cgis:3:2", "  3 │     bad", "    │     ^^^"]);
        assert_eq!(quoted("/*é字\x1b\x0c*/bad"), ["    ╭─ a.cgis:1:9", "  1 │ /*é字��*/bad", "    │          ^^^"]);
    }

    #[test]
    fn a_long_line_is_cut_around_the_place() {
        let text = format!("{0}bad{0}", "é".repeat(100_000));
        let rows = lines(&Diagnostic::error(Code::Syntax, place(&text, "bad"), "no"));
        assert_eq!(rows[1], "    ╭─ a.cgis:1:100001");
        assert_eq!(rows[2], format!("  1 │ …{}bad{}…", "é".repeat(18), "é".repeat(34)));
        assert_eq!(rows[3], format!("    │ {}^^^", " ".repeat(19)));
    }

    #[test]
    fn the_end_of_a_line_or_an_empty_file_can_be_marked() {
        assert_eq!(lines(&Diagnostic::error(Code::Syntax, place("x = 1", ""), "no"))[3], "    │      ^");
        assert_eq!(lines(&Diagnostic::error(Code::Syntax, place("", ""), "no"))[3], "    │ ^");
    }
}
