//! Edits that fit the text around them: its lines, its indentation and its commas.

use cgis_hir::{Database, File, TextRange, TextSize};
use cgis_syntax::{AstNode, SyntaxKind, SyntaxNode, ast};

use super::{Edit, Source, range_of};

const BLANKS: [char; 2] = [' ', '\t'];
const LINE_ENDS: [char; 2] = ['\n', '\r'];
/// One level of indentation, in a file that shows none.
const DEFAULT_INDENT: &str = "    ";

/// `edits` in order, with their files' line ends, and with a space wherever two tokens would run together. What falls
/// into a deletion is merged with it.
pub(super) fn tidy(db: &Database, mut edits: Vec<Edit>) -> Vec<Edit> {
    edits.sort_by_key(|(place, _)| (place.file, place.range.start(), place.range.end()));
    edits.dedup_by(|later, earlier| {
        let overlaps = later.0.file == earlier.0.file && later.0.range.start() < earlier.0.range.end();
        if overlaps {
            earlier.0.range = earlier.0.range.cover(later.0.range);
        }
        overlaps || later == earlier
    });
    for (place, new) in edits.iter_mut().filter(|(_, new)| new.contains(LINE_ENDS)) {
        let old = place.file.text(db);
        let line_end = old.find(LINE_ENDS).and_then(|at| line_end_at(&old[at..])).unwrap_or("\n");
        *new = lines(new).join(line_end);
    }
    edits.dedup_by(|later, earlier| {
        let touches = later.0.file == earlier.0.file && later.0.range.start() == earlier.0.range.end();
        if touches {
            earlier.0.range = earlier.0.range.cover(later.0.range);
            earlier.1 += &later.1;
        }
        touches
    });
    for (place, new) in edits.iter_mut().filter(|(place, _)| !place.range.is_empty()) {
        keep_apart(place.file.text(db), place.range, new);
    }
    edits
}

/// The text of `file` after those of the [`tidy`] `edits` that are in it.
pub(super) fn apply(db: &Database, file: File, edits: &[Edit]) -> String {
    let old = file.text(db);
    let mut text = String::new();
    let mut copied = 0;
    for (place, new) in edits.iter().filter(|(place, _)| place.file == file) {
        text += &old[copied..place.range.start().into()];
        text += new;
        copied = place.range.end().into();
    }
    text + &old[copied..]
}

/// Puts a space at each end of `new` that would join a token of `text`, which the text at `range` did not.
fn keep_apart(text: &str, range: TextRange, new: &mut String) {
    let before = &text[..range.start().into()];
    let old = &text[range];
    let after = &text[range.end().into()..];
    if joins(before, if new.is_empty() { after } else { new }) && !joins(before, old) {
        new.insert(0, ' ');
    }
    if joins(new, after) && !joins(old, after) {
        new.push(' ');
    }
}

/// Whether the end of one text and the start of the next would be read as one token.
fn joins(left: &str, right: &str) -> bool {
    match left.chars().next_back().zip(right.chars().next()) {
        Some(('+', '+') | ('-', '-') | ('/', '/' | '*')) => true,
        Some((last, first)) => is_in_word(last) && is_in_word(first),
        None => false,
    }
}

/// Whether a name or a number can hold this character.
pub(super) fn is_in_word(character: char) -> bool {
    character.is_ascii_alphanumeric() || character == '_'
}

/// The lines of `text`, whatever ends them.
pub(super) fn lines(text: &str) -> Vec<&str> {
    text.split("\r\n").flat_map(|part| part.split(LINE_ENDS)).collect()
}

/// The line end that `text` starts with.
fn line_end_at(text: &str) -> Option<&'static str> {
    ["\r\n", "\n", "\r"].into_iter().find(|end| text.starts_with(end))
}

impl<'a> Source<'a> {
    /// The part of its line that stands before `offset`.
    pub(super) fn before(self, offset: TextSize) -> &'a str {
        self.text()[..offset.into()].rsplit(LINE_ENDS).next().unwrap_or_default().trim_start_matches('\u{feff}')
    }

    /// The part of its line that stands after `offset`.
    pub(super) fn after(self, offset: TextSize) -> &'a str {
        self.text()[offset.into()..].split(LINE_ENDS).next().unwrap_or_default()
    }

    /// The indentation of the line of `offset`.
    pub(super) fn indent(self, offset: TextSize) -> &'a str {
        let line = self.before(offset);
        &line[..line.len() - line.trim_start_matches(BLANKS).len()]
    }

    /// What parts a new statement from the one at `offset`: a new line if that one starts a line, or else a space.
    pub(super) fn gap_before(self, offset: TextSize) -> String {
        if self.before(offset) == self.indent(offset) { format!("\n{}", self.indent(offset)) } else { " ".into() }
    }

    /// One level of indentation, as the first procedure that shows it has it.
    pub(super) fn indent_unit(self) -> &'a str {
        let procedures = self.file.parse(self.db).syntax().children().filter_map(ast::Procedure::cast);
        let mut steps = procedures.filter_map(|procedure| {
            let inner = self.indent(range_of(&procedure.body()?.statements().next()?).start());
            inner.strip_prefix(self.indent(range_of(&procedure).start())).filter(|step| !step.is_empty())
        });
        steps.next().unwrap_or(DEFAULT_INDENT)
    }

    /// The end of the line, if only a comment follows `offset` on it; or else `offset`.
    pub(super) fn past_comment(self, offset: TextSize) -> TextSize {
        let rest = self.after(offset);
        let words = rest.trim_start();
        let is_comment = words.starts_with("//") && !words.starts_with("//@");
        if words.is_empty() || is_comment { offset + TextSize::of(rest) } else { offset }
    }

    /// Deletes `range` with the blanks beside it, or with its lines if it has them to itself.
    pub(super) fn delete(self, range: TextRange) -> Edit {
        let (before, after) = (self.before(range.start()), self.after(range.end()));
        let (mut start, mut end) = (range.start(), range.end());
        match (before.trim_end_matches(BLANKS), after.trim_start_matches(BLANKS)) {
            ("", "") => {
                (start, end) = (start - TextSize::of(before), end + TextSize::of(after));
                end += TextSize::of(line_end_at(&self.text()[end.into()..]).unwrap_or_default());
            }
            ("", rest) => end += TextSize::of(after) - TextSize::of(rest),
            (kept, _) if kept.len() < before.len() && after.starts_with(is_in_word) => {}
            (kept, _) => start -= TextSize::of(before) - TextSize::of(kept),
        }
        self.edit(TextRange::new(start, end), "")
    }

    /// Removes a statement or an item. An item's comments go with it.
    pub(super) fn remove(self, node: &SyntaxNode) -> Edit {
        let range = node.text_range();
        match node.parent().map(|parent| parent.kind()) {
            _ if matches!(node.kind(), SyntaxKind::Hint | SyntaxKind::RunLine) => self.delete(range),
            _ if is_in_for_header(node) => self.edit(range, ""),
            Some(SyntaxKind::Block) => self.delete(range),
            Some(SyntaxKind::SourceFile) => self.remove_item(node),
            Some(SyntaxKind::LocalData) if let Some(statement) = node.parent() => self.remove(&statement),
            _ => self.edit(range, "{}"),
        }
    }

    fn remove_item(self, node: &SyntaxNode) -> Edit {
        let mut range = node.text_range();
        let starts_line = |range: TextRange| self.before(range.start()).trim().is_empty();
        if starts_line(range) && self.after(self.past_comment(range.end())).is_empty() {
            range = range.cover_offset(self.past_comment(range.end()));
            for earlier in std::iter::successors(node.prev_sibling_or_token(), |it| it.prev_sibling_or_token()) {
                match earlier.kind() {
                    SyntaxKind::Whitespace if lines(&self.text()[earlier.text_range()]).len() == 2 => {}
                    SyntaxKind::LineComment if starts_line(earlier.text_range()) => {
                        range = range.cover(earlier.text_range());
                    }
                    _ => break,
                }
            }
        }
        let (mut place, nothing) = self.delete(range);
        // Of the empty lines above and below, one is enough.
        let above = &self.text()[..place.range.start().into()];
        let below = &self.text()[place.range.end().into()..];
        if let Some(end) = line_end_at(below).filter(|end| above.ends_with(&end.repeat(2))) {
            place.range = place.range.cover_offset(place.range.end() + TextSize::of(end));
        }
        (place, nothing)
    }

    /// Removes members of lists with their commas, and each statement or declaration that this leaves empty.
    pub(super) fn remove_members(self, gone: &[SyntaxNode]) -> Vec<Edit> {
        let remove = |node: &SyntaxNode| {
            let list = node.parent()?;
            let is_argument =
                |other: &SyntaxNode| list.kind() == SyntaxKind::ArgList && ast::Expr::can_cast(other.kind());
            let members: Vec<SyntaxNode> =
                list.children().filter(|other| other.kind() == node.kind() || is_argument(other)).collect();
            let (earlier, rest) = members.split_at(members.iter().position(|member| member == node)?);
            let all_go = |members: &[SyntaxNode]| members.iter().all(|member| gone.contains(member));
            let range = node.text_range();
            Some(if all_go(&members) && !matches!(list.kind(), SyntaxKind::ArgList | SyntaxKind::ParamList) {
                self.remove(&list)
            } else if all_go(rest) {
                self.edit(earlier.last().map_or(range, |last| range.cover_offset(last.text_range().end())), "")
            } else {
                self.edit(range.cover_offset(rest.get(1)?.text_range().start()), "")
            })
        };
        gone.iter().filter_map(remove).collect()
    }

    /// Inserts `text` as member number `index` of a list in parentheses.
    pub(super) fn insert_member(self, list: &SyntaxNode, index: usize, text: &str) -> Edit {
        let members = list.children().filter(|it| it.kind() == SyntaxKind::Param || ast::Expr::can_cast(it.kind()));
        let members: Vec<TextRange> = members.map(|member| member.text_range()).collect();
        let (offset, text) = match (members.get(index), members.last()) {
            (Some(next), _) => (next.start(), format!("{text}, ")),
            (None, Some(last)) => (last.end(), format!(", {text}")),
            (None, None) => (list.text_range().start() + TextSize::of('('), text.into()),
        };
        self.edit(TextRange::empty(offset), text)
    }
}

/// Whether a statement stands in the parentheses of a `for`.
pub(super) fn is_in_for_header(node: &SyntaxNode) -> bool {
    node.parent().and_then(ast::For::cast).is_some_and(|it| it.body().is_none_or(|body| body.syntax() != node))
}
