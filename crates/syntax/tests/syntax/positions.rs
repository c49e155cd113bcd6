//! Offsets as lines and columns.

use cgis_syntax::{Encoding, LineCol, LineIndex, TextSize};

const TEXT: &str = "a\r\né€😀b\rc\n";

#[test]
fn columns_count_in_each_encoding() {
    let index = LineIndex::new(TEXT);
    let offset = TextSize::of("a\r\né€😀");
    for (encoding, col) in [(Encoding::Utf8, 9), (Encoding::Utf16, 4), (Encoding::Chars, 3)] {
        assert_eq!(index.line_col(offset, encoding), LineCol { line: 1, col });
        assert_eq!(index.offset(LineCol { line: 1, col }, encoding), offset);
    }
}

#[test]
fn every_line_end_counts_once() {
    let index = LineIndex::new(TEXT);
    let lines: Vec<_> = (0..index.line_count()).map(|line| &TEXT[index.line_range(line)]).collect();
    assert_eq!(lines, ["a", "é€😀b", "c", ""]);
}

#[test]
fn positions_clamp() {
    let index = LineIndex::new(TEXT);
    let before = |line, col| &TEXT[..index.offset(LineCol { line, col }, Encoding::Utf16).into()];
    assert_eq!([before(0, u32::MAX), before(1, 3), before(9, 0)], ["a", "a\r\né€", TEXT]);
    let position = |offset: u32| index.line_col(offset.into(), Encoding::Chars);
    assert_eq!([2, 6, 99].map(position), [(0, 1), (1, 1), (3, 0)].map(|(line, col)| LineCol { line, col }));
}
