//! Writes schedule hints into a file's text, and leaves all else as it is.

use std::io::Write;
use std::ops::Range;
use std::path::Path;

use cgis_driver::diagnostic::{Diagnostic, Fallible, Place};
use cgis_driver::loader::{read_source, unreadable};
use cgis_hir::{Code, HintKind, Profile};
use cgis_ir::ScheduleHints;
use cgis_syntax::{AstNode, PLACEHOLDER, SyntaxKind, SyntaxNode, SyntaxToken, TextSize, ast};

use crate::files::write_whole;

/// A range of a file's text, and the text that takes its place.
pub type Edit = (Range<u32>, String);

/// The `forall`s and `scan`s of one file.
pub struct Foralls(Vec<ast::Forall>);

impl Foralls {
    /// Finds those of `text`.
    pub fn new(text: &str) -> Self {
        Self(cgis_syntax::parse(text).syntax().descendants().filter_map(ast::Forall::cast).collect())
    }

    /// Where the one that holds the kernel at `offset` starts, if one does.
    pub fn start(&self, offset: u32) -> Option<u32> {
        self.around(offset).map(|forall| forall.syntax().text_range().start().into())
    }

    fn around(&self, offset: u32) -> Option<&ast::Forall> {
        self.0.iter().find(|forall| forall.syntax().text_range().contains(TextSize::new(offset)))
    }

    /// The edits, in order, that make `hints` the only schedule hints for wgpu on the `forall` at `offset`.
    ///
    /// They take the place of the first old one, so that the text keeps its layout.
    pub fn edits(&self, offset: u32, hints: ScheduleHints) -> Vec<Edit> {
        let forall = self.around(offset).expect("a `forall` stands there");
        let first_old = forall.hints().flat_map(|hint| hint.entries()).find(is_schedule_hint);
        let replaced = if hints.is_empty() { None } else { first_old };
        let mut edits = Vec::new();
        if let Some(entry) = &replaced {
            edits.push(insertion(entry.syntax().text_range().start(), hints.to_string()));
        } else if !hints.is_empty() {
            let close = forall.syntax().children_with_tokens().find(|child| child.kind() == SyntaxKind::RParen);
            let end = close.expect("a sound `forall` has a header").text_range().end();
            edits.push(insertion(end, format!(" #HINT({hints})")));
        }
        for hint in forall.hints() {
            let gone = old_tokens(&hint, replaced.as_ref()).into_iter().filter(|token| !is_of_comment(token));
            edits.extend(gone.map(|token| deletion(&token)));
        }
        edits.sort_by_key(|(range, _)| (range.start, range.end));
        merge_neighbours(edits)
    }
}

/// Makes `edits` in the file at `path`, unless that no longer has the `text` which they are for.
pub fn write(path: &Path, text: &str, edits: &[Edit]) -> Fallible<()> {
    let old = read_source(path).map_err(|why| unreadable(path, &why))?;
    if cgis_syntax::decode(&old) != text {
        let message = format!("`{}` has changed since it was read, so it is left as it is", path.display());
        return Err(Diagnostic::error(Code::Io, Place::whole(path), message).into());
    }
    write_whole(path, |out| out.write_all(&apply(&old, edits)))
}

fn apply(old: &[u8], edits: &[Edit]) -> Vec<u8> {
    let mut new = old.to_vec();
    for (range, text) in edits.iter().rev() {
        new.splice(undecoded(old, range.start)..undecoded(old, range.end), text.bytes());
    }
    new
}

/// The place in `bytes` of an offset into their decoded text, where each byte that is not UTF-8 is a placeholder.
fn undecoded(bytes: &[u8], offset: u32) -> usize {
    let mut place = 0;
    let mut left = offset as usize;
    for chunk in bytes.utf8_chunks() {
        let (valid, invalid) = (chunk.valid().len(), chunk.invalid().len());
        if left <= valid {
            break;
        }
        place += valid + invalid;
        left -= valid + invalid * PLACEHOLDER.len_utf8();
    }
    place + left
}

/// Whether `entry` is a schedule hint that wgpu reads.
fn is_schedule_hint(entry: &ast::HintEntry) -> bool {
    let kind = entry.name().and_then(|name| HintKind::from_name(name.text()));
    let is_for_wgpu = entry.profile().is_none_or(|prefix| Profile::from_name(prefix.text()) == Some(Profile::Wgpu));
    is_for_wgpu && kind.is_some_and(|kind| kind.tunable().is_some())
}

/// The tokens of the schedule hints in `hint` with their commas, or all if nothing would be left. The commas of
/// `replaced` stay.
fn old_tokens(hint: &ast::Hint, replaced: Option<&ast::HintEntry>) -> Vec<SyntaxToken> {
    let stays = |entry: &ast::HintEntry| !is_schedule_hint(entry) || Some(entry) == replaced;
    let entries: Vec<ast::HintEntry> = hint.entries().collect();
    let Some(last_staying) = entries.iter().rposition(stays) else {
        let mut all = tokens(hint.syntax());
        let before = all[0].prev_token().filter(is_blank);
        all.extend(before.or_else(|| all[all.len() - 1].next_token().filter(|it| it.kind() == SyntaxKind::Whitespace)));
        return all;
    };
    let mut gone: Vec<_> =
        entries.iter().filter(|it| is_schedule_hint(it)).flat_map(|it| tokens(it.syntax())).collect();
    let commas = tokens(hint.syntax()).into_iter().filter(|token| token.kind() == SyntaxKind::Comma);
    for (number, (entry, comma)) in entries.iter().zip(commas).enumerate() {
        if !stays(entry) || number >= last_staying {
            gone.extend(comma.next_token().filter(is_blank));
            gone.push(comma);
        }
    }
    gone
}

fn tokens(node: &SyntaxNode) -> Vec<SyntaxToken> {
    node.descendants_with_tokens().filter_map(|element| element.into_token()).collect()
}

/// Whether `token` is white space within a line.
fn is_blank(token: &SyntaxToken) -> bool {
    token.kind() == SyntaxKind::Whitespace && !token.text().contains(['\n', '\r'])
}

/// Whether `token` is a comment, or the white space after one.
fn is_of_comment(token: &SyntaxToken) -> bool {
    let is_comment = |token: &SyntaxToken| matches!(token.kind(), SyntaxKind::LineComment | SyntaxKind::BlockComment);
    is_comment(token) || token.kind() == SyntaxKind::Whitespace && token.prev_token().is_some_and(|it| is_comment(&it))
}

fn insertion(offset: TextSize, text: String) -> Edit {
    (offset.into()..offset.into(), text)
}

fn deletion(token: &SyntaxToken) -> Edit {
    (token.text_range().start().into()..token.text_range().end().into(), String::new())
}

/// Joins sorted edits that touch or overlap.
fn merge_neighbours(edits: Vec<Edit>) -> Vec<Edit> {
    let mut merged: Vec<Edit> = Vec::new();
    for (range, text) in edits {
        match merged.last_mut() {
            Some((last, joined)) if range.start <= last.end => {
                last.end = last.end.max(range.end);
                joined.push_str(&text);
            }
            _ => merged.push((range, text)),
        }
    }
    merged
}

#[cfg(test)]
mod tests {
    use cgis_ir::Tunable;

    use super::*;

    const START: &str = "PROGRAM p; INTERFACE extern out int A<4>; CODE CONTROL forall (a in A)";

    /// `old` and `new` stand between the header and the body. Writing again changes nothing.
    #[track_caller]
    fn check(old: &str, hints: ScheduleHints, new: &str) {
        let rewritten = |text: &str| {
            let edits = Foralls::new(text).edits(START.len() as u32 - 1, hints);
            String::from_utf8(apply(text.as_bytes(), &edits)).unwrap()
        };
        let expected = format!("{START}{new}a = 1;");
        assert_eq!(rewritten(&format!("{START}{old}a = 1;")), expected);
        assert_eq!(rewritten(&expected), expected);
    }

    fn two() -> ScheduleHints {
        ScheduleHints::default().with(Tunable::Threads, 64).with(Tunable::Tile, 0)
    }

    #[test]
    fn hints_follow_the_header() {
        check(" ", two(), " #HINT(threads=64, no_tiles) ");
        check(" // why\r\n  ", two(), " #HINT(threads=64, no_tiles) // why\r\n  ");
    }

    #[test]
    fn they_take_the_place_of_older_ones() {
        check("\n  #HINT(sweeps = 2, WGPU:tile=8)\n  ", two(), "\n  #HINT(threads=64, no_tiles)\n  ");
        check(" #HINT(sweeps=2) #HINT(tile=8) ", two(), " #HINT(threads=64, no_tiles) ");
        check(
            " #HINT(CUDA:tile=8, tile=4, no_FBO, sweeps=2) ",
            two(),
            " #HINT(CUDA:tile=8, threads=64, no_tiles, no_FBO) ",
        );
    }

    #[test]
    fn without_hints_the_older_ones_go() {
        let none = ScheduleHints::default();
        check(" #HINT(sweeps=2, tile=8)\n  ", none, "\n  ");
        check(" // why\n  #HINT(sweeps=2) ", none, " // why\n  ");
        check(" #HINT(tile=4, CUDA:tile=8) ", none, " #HINT(CUDA:tile=8) ");
    }

    #[test]
    fn comments_stay() {
        check(" #HINT(tile=8 /* fits */, sweeps=2) ", two(), " #HINT(threads=64, no_tiles /* fits */) ");
        check(" #HINT(tile=8, // fits\n sweeps=2) ", ScheduleHints::default(), "// fits\n  ");
    }

    #[test]
    fn a_file_keeps_bytes_that_are_not_text_and_is_not_written_once_changed() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("p.cgis");
        let old = [b"// caf\xe9\n", START.as_bytes(), b" a = 1;"].concat();
        std::fs::write(&path, &old).unwrap();
        let text = cgis_syntax::decode(&old);
        let edits = Foralls::new(&text).edits(text.len() as u32 - 1, two());
        write(&path, &text, &edits).unwrap();
        let new = [b"// caf\xe9\n", START.as_bytes(), b" #HINT(threads=64, no_tiles) a = 1;"].concat();
        assert_eq!(std::fs::read(&path).unwrap(), new);
        assert!(write(&path, &text, &edits).unwrap_err().message.contains("has changed"));
        assert_eq!(std::fs::read(&path).unwrap(), new);
    }
}
