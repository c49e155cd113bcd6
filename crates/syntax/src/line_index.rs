//! Offsets as lines and columns, and bytes as text.

use crate::{TextRange, TextSize};

/// What [`decode`] puts for each byte that is not UTF-8.
pub const PLACEHOLDER: char = char::REPLACEMENT_CHARACTER;

/// The text of a file, with one [`PLACEHOLDER`] for each byte that is not UTF-8.
pub fn decode(bytes: &[u8]) -> String {
    let mut text = String::with_capacity(bytes.len());
    for chunk in bytes.utf8_chunks() {
        text.push_str(chunk.valid());
        text.extend(chunk.invalid().iter().map(|_| PLACEHOLDER));
    }
    text
}

/// What a column counts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Encoding {
    /// UTF-8 bytes.
    Utf8,
    /// UTF-16 units.
    Utf16,
    /// Characters.
    Chars,
}

/// A position; both numbers count from 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct LineCol {
    pub line: u32,
    pub col: u32,
}

/// A character of more than one byte.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
struct WideChar {
    start: u32,
    len: u32,
    /// The surplus of all such characters before it, in UTF-16 and in characters.
    before: [u32; 2],
}

impl WideChar {
    /// How many more bytes than columns it takes.
    fn surplus(self, encoding: Encoding) -> u32 {
        match encoding {
            Encoding::Utf8 => 0,
            Encoding::Utf16 if self.len == 4 => 2,
            Encoding::Utf16 | Encoding::Chars => self.len - 1,
        }
    }

    /// The same for the whole text up to its end.
    fn surplus_so_far(self, encoding: Encoding) -> u32 {
        self.surplus(encoding)
            + match encoding {
                Encoding::Utf8 => 0,
                Encoding::Utf16 => self.before[0],
                Encoding::Chars => self.before[1],
            }
    }
}

/// How many more bytes than columns a text has, whose wide characters are these.
fn surplus_of(wide: &[WideChar], encoding: Encoding) -> u32 {
    wide.last().map_or(0, |last| last.surplus_so_far(encoding))
}

/// Converts between offsets and positions. LF, CRLF and a lone CR each end a line.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct LineIndex {
    /// Each line without its line end; never empty.
    lines: Vec<TextRange>,
    wide: Vec<WideChar>,
}

impl LineIndex {
    /// Indexes `text`.
    pub fn new(text: &str) -> Self {
        const BLOCK: usize = 512;
        let bytes = text.as_bytes();
        let mut lines = Vec::new();
        let mut wide = Vec::new();
        let mut start = 0u32;
        // This runs after every keystroke, so both searches take many bytes at a time.
        for at in memchr::memchr2_iter(b'\n', b'\r', bytes) {
            if !bytes[..=at].ends_with(b"\r\n") {
                lines.push(TextRange::new(start.into(), (at as u32).into()));
            }
            start = at as u32 + 1;
        }
        for (first, block) in (0u32..).step_by(BLOCK).zip(bytes.chunks(BLOCK)).filter(|(_, block)| !block.is_ascii()) {
            for (start, byte) in (first..).zip(block).filter(|(_, byte)| **byte >= 0xC0) {
                let before = [Encoding::Utf16, Encoding::Chars].map(|encoding| surplus_of(&wide, encoding));
                wide.push(WideChar { start, len: byte.leading_ones(), before });
            }
        }
        lines.push(TextRange::new(start.into(), TextSize::of(text)));
        Self { lines, wide }
    }

    /// The number of lines; text that ends with a line end has an empty last line.
    pub fn line_count(&self) -> u32 {
        self.lines.len() as u32
    }

    /// A line without its line end. Past the last line, the empty range at the end of the text.
    pub fn line_range(&self, line: u32) -> TextRange {
        let end = || TextRange::empty(self.lines.last().map_or(0.into(), |last| last.end()));
        self.lines.get(line as usize).copied().unwrap_or_else(end)
    }

    /// The position of `offset`, clamped to its line and to the start of its character.
    pub fn line_col(&self, offset: TextSize, encoding: Encoding) -> LineCol {
        let line = self.lines.partition_point(|line| line.start() <= offset) as u32 - 1;
        let range = self.line_range(line);
        let offset = u32::from(offset.min(range.end()));
        let [earlier, passed] =
            [range.start().into(), offset].map(|at| self.wide.partition_point(|wide| wide.start + wide.len <= at));
        let offset = self.wide.get(passed).map_or(offset, |next| offset.min(next.start));
        let surplus = surplus_of(&self.wide[..passed], encoding) - surplus_of(&self.wide[..earlier], encoding);
        LineCol { line, col: offset - u32::from(range.start()) - surplus }
    }

    /// The offset of `position`, clamped to its line and to the start of its character.
    pub fn offset(&self, position: LineCol, encoding: Encoding) -> TextSize {
        let range = self.line_range(position.line);
        let mut offset = u32::from(range.start()).saturating_add(position.col);
        for wide in self.wide_in(range) {
            if offset < wide.start + wide.len - wide.surplus(encoding) {
                offset = offset.min(wide.start);
                break;
            }
            offset = offset.saturating_add(wide.surplus(encoding));
        }
        range.end().min(offset.into())
    }

    fn wide_in(&self, line: TextRange) -> &[WideChar] {
        let index = |at: TextSize| self.wide.partition_point(|wide| wide.start < at.into());
        &self.wide[index(line.start())..index(line.end())]
    }
}
