//! Hover, and the markup of all documentation.

use cgis_ide::{File, HoverSection, TextRange};
use tower_lsp_server::ls_types::*;

use crate::view::View;

/// What is known about the code at a position.
pub(crate) fn answer(view: &View, file: File, at: &TextDocumentPositionParams) -> Option<Hover> {
    let offset = view.offset(file, at.position);
    let mut traced = view.values.remarks(view).iter();
    let traced = traced.find(|it| it.statement.file == file && it.statement.range.contains_inclusive(offset));
    let (range, mut sections) = match view.analysis.hover(file, offset) {
        Some(hover) => (hover.range, hover.sections),
        None => (traced?.statement.range, Vec::new()),
    };
    sections.extend(profile(view, file, range));
    sections.extend(traced.map(|remark| HoverSection::Comment(remark.account.clone())));
    let contents = if view.abilities.markdown || view.abilities.plain_hovers {
        HoverContents::Markup(markup(&sections, view.abilities.markdown))
    } else {
        // The protocol's first form of a hover is a string of Markdown.
        HoverContents::Scalar(MarkedString::String(markup(&sections, true).value))
    };
    Some(Hover { contents, range: Some(view.range(file, range)) })
}

/// What the latest run says about the call whose name stands at `name`.
fn profile(view: &View, file: File, name: TextRange) -> Option<HoverSection> {
    let measured = view.results.latest(file)?;
    let call = measured.standing(view).calls.into_iter().find(|call| call.range.start() == name.start())?;
    measured.account_of(&call).map(HoverSection::Comment)
}

/// The text beside a completion or a signature.
pub(super) fn documentation(section: HoverSection, markdown: bool) -> Documentation {
    let content = markup(&[section], markdown);
    if markdown { Documentation::MarkupContent(content) } else { Documentation::String(content.value) }
}

fn markup(sections: &[HoverSection], markdown: bool) -> MarkupContent {
    use HoverSection::*;
    let blocks = sections.iter().map(|section| match section {
        Code(code) if markdown => fenced("cgis", code),
        Drawing(lines) if markdown => fenced("text", lines),
        Comment(text) if markdown => escaped(text),
        Code(text) | Drawing(text) | Comment(text) | Prose(text) => text.clone(),
    });
    let kind = if markdown { MarkupKind::Markdown } else { MarkupKind::PlainText };
    MarkupContent { kind, value: blocks.collect::<Vec<_>>().join("\n\n") }
}

/// A code block that nothing in `code` can close.
fn fenced(language: &str, code: &str) -> String {
    let longest = code.split(|c| c != '`').map(str::len).max().unwrap_or_default();
    let fence = "`".repeat(longest.max(2) + 1);
    format!("{fence}{language}\n{code}\n{fence}")
}

/// Markdown that shows `text` as it is, line by line.
fn escaped(text: &str) -> String {
    let mut markdown = String::new();
    for c in text.chars() {
        match c {
            '\n' => markdown.push_str("  "),
            ',' | ';' | '\'' | '"' | '?' => {}
            _ if c.is_ascii_punctuation() => markdown.push('\\'),
            _ => {}
        }
        markdown.push(c);
    }
    markdown
}
