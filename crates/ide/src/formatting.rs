//! Formatting.

pub use cgis_syntax::{Respacing, SyntaxError};

use crate::{Analysis, File, TextRange, TextSize};

impl Analysis {
    /// The smallest edits that format a file, or only the lines that `selection` touches; or the first syntax error.
    pub fn format(&self, file: File, selection: Option<TextRange>) -> Result<Vec<Respacing>, &SyntaxError> {
        let parse = file.parse(&self.db);
        let mut edits = cgis_syntax::format_edits(parse)?;
        if let Some(lines) = selection.map(|range| whole_lines(parse.text(), range)) {
            edits.retain(|edit| edit.range.intersect(lines).is_some());
        }
        Ok(edits)
    }
}

/// The lines that `range` touches, without the last one's end. A range that ends where a line starts leaves it out.
fn whole_lines(text: &str, range: TextRange) -> TextRange {
    const ENDS: [char; 2] = ['\r', '\n'];
    let selected = text[range].strip_suffix('\n').unwrap_or(&text[range]);
    let last = range.start() + TextSize::of(selected.strip_suffix('\r').unwrap_or(selected));
    let before = text[..range.start().into()].rsplit(ENDS).next().unwrap_or_default();
    let after = text[last.into()..].split(ENDS).next().unwrap_or_default();
    TextRange::new(range.start() - TextSize::of(before), last + TextSize::of(after))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::fixture::Fixture;

    /// The text after formatting the first `selected` in it.
    fn check(text: &str, selected: &str) -> String {
        let (fixture, mut result) = (Fixture::new(text), text.to_owned());
        let range = TextRange::at(TextSize::of(&text[..text.find(selected).unwrap()]), TextSize::of(selected));
        for edit in fixture.analysis().format(fixture.main, Some(range)).unwrap().iter().rev() {
            result.replace_range(std::ops::Range::<usize>::from(edit.range), &edit.text);
        }
        result
    }

    #[test]
    fn a_selection_stands_for_its_lines() {
        for end in ["\n", "\r\n", "\r"] {
            let text = "procedure p(){\na=1;\n b=2;  c=3; \nd=4;\n}".replace('\n', end);
            let wanted = "procedure p(){\na=1;\n    b = 2;\n    c = 3;\n    d=4;\n}".replace('\n', end);
            assert_eq!(check(&text, "=2"), wanted);
            let line = format!("a=1;{end}");
            assert_eq!(check(&text, &line), text.replace("a=1", "    a = 1"));
        }
    }
}
