//! The formatter. It only ever replaces the white space between tokens and comments.
//!
//! `source` lists the tokens with the comments before them, `style` says from the tree how neighbours join, and
//! `printer` chooses the line breaks. A break that the printer adds is one that it would keep, and no width that it
//! measures depends on the text's breaks, so a second pass changes nothing.

mod columns;
mod printer;
mod source;
mod style;

use self::source::Source;
use crate::{ErrorKind, PLACEHOLDER, Parse, SyntaxError, TextRange, TextSize, decode, parse};

/// Other white space for a range of white space.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Respacing {
    /// What goes.
    pub range: TextRange,
    /// What comes.
    pub text: String,
}

/// The smallest changes that format a file, in text order, or its first syntax error.
///
/// `//@` lines are comments here, so their faults do not count.
pub fn format_edits(parse: &Parse) -> Result<Vec<Respacing>, &SyntaxError> {
    if let Some(error) = parse.errors().iter().find(|error| error.kind != ErrorKind::Run) {
        return Err(error);
    }
    let source = Source::new(parse);
    let mut line_end = source::first_line_end(parse.text()).unwrap_or("\n");
    let blanks = printer::print(&source, &style::plan(parse.green(), &source)).into_iter();
    let edits = blanks.filter_map(|blank| {
        let old = &parse.text()[blank.range];
        line_end = source::first_line_end(old).unwrap_or(line_end);
        difference(blank.range, old, &(line_end.repeat(blank.lines) + &" ".repeat(blank.spaces)))
    });
    Ok(edits.collect())
}

/// A file's formatted bytes, or its first syntax error, whose range is in the [decoded](decode) text.
pub fn format(bytes: &[u8]) -> Result<Vec<u8>, Box<SyntaxError>> {
    let mut text = decode(bytes);
    let parse = parse(&text);
    text.clear();
    let mut done = 0;
    for edit in format_edits(&parse).map_err(|error| Box::new(error.clone()))? {
        text.extend([&parse.text()[done..edit.range.start().into()], &edit.text]);
        done = edit.range.end().into();
    }
    text.push_str(&parse.text()[done..]);
    // The placeholders are still in order, so each gets back the bytes that it stood for.
    let mut originals = bytes
        .utf8_chunks()
        .flat_map(|chunk| chunk.valid().matches(PLACEHOLDER).map(str::as_bytes).chain(chunk.invalid().chunks(1)));
    let parts = text.split(PLACEHOLDER).flat_map(|part| [part.as_bytes(), originals.next().unwrap_or_default()]);
    Ok(parts.collect::<Vec<_>>().concat())
}

/// The change from `old`, which stands at `range`, to `new`, without what they share at either end.
fn difference(range: TextRange, old: &str, new: &str) -> Option<Respacing> {
    if old == new {
        return None;
    }
    // An editor has no position between the two halves of a CRLF.
    let splits = |text: &str, at: usize| text[..at].ends_with('\r') && text[at..].starts_with('\n');
    let mut head = old.bytes().zip(new.bytes()).take_while(|(a, b)| a == b).count();
    head -= usize::from(splits(old, head) || splits(new, head));
    let old = &old[head..];
    let new = &new[head..];
    let mut tail = old.bytes().rev().zip(new.bytes().rev()).take_while(|(a, b)| a == b).count();
    tail -= usize::from(splits(old, old.len() - tail) || splits(new, new.len() - tail));
    let range = TextRange::at(range.start() + TextSize::new(head as u32), TextSize::of(&old[..old.len() - tail]));
    Some(Respacing { range, text: new[..new.len() - tail].to_owned() })
}
