//! Hover, and the markup of all documentation.

use cgis_ide::{File, HoverSection, TextRange};
use tower_lsp_server::ls_types::*;

use crate::view::View;

/// What is known about the code at a position.
pub(crate) fn answer(view: &View, file: File, at: &TextDocumentPositionParams) -> Option<Hover> {
    let offset = view.offset(file, at.position);
    let mut traced = view.values.hints(view).iter();
    let traced = traced.find(|it| it.statement.file == file && it.statement.range.contains_inclusive(offset));
    let (range, mut sections) = match view.analysis.hover(file, offset) {
        Some(hover) => (hover.range, hover.sections),
        None => (traced?.statement.range, Vec::new()),
    };
    sections.extend(profile(view, file, range));
    sections.extend(traced.map(|hint| HoverSection::Comment(hint.explanation.clone())));
    let contents = if view.abilities.markdown {
        HoverContents::Markup(MarkupContent { kind: MarkupKind::Markdown, value: markdown(&sections) })
    } else if view.abilities.plain_hovers {
        HoverContents::Markup(MarkupContent { kind: MarkupKind::PlainText, value: plain_text(&sections) })
    } else {
        // The protocol's first form of a hover is a string of Markdown.
        HoverContents::Scalar(MarkedString::String(markdown(&sections)))
    };
    Some(Hover { contents, range: Some(view.range(file, range)) })
}

/// What the latest run says about the call whose name stands at `name`.
fn profile(view: &View, file: File, name: TextRange) -> Option<HoverSection> {
    let measured = view.results.latest(file)?;
    let call = measured.staleness(view).calls.into_iter().find(|call| call.range.start() == name.start())?;
    measured.explanation_of(&call).map(HoverSection::Comment)
}

/// The text beside a completion or a signature.
pub(super) fn documentation(section: HoverSection, takes_markdown: bool) -> Documentation {
    if takes_markdown {
        Documentation::MarkupContent(MarkupContent { kind: MarkupKind::Markdown, value: markdown(&[section]) })
    } else {
        Documentation::String(plain_text(&[section]))
    }
}

fn markdown(sections: &[HoverSection]) -> String {
    let blocks = sections.iter().map(|section| match section {
        HoverSection::Code(code) => fenced("cgis", code),
        HoverSection::Drawing(lines) => fenced("text", lines),
        HoverSection::Comment(text) => escaped(text),
        HoverSection::Prose(text) => text.clone(),
    });
    blocks.collect::<Vec<_>>().join("\n\n")
}

fn plain_text(sections: &[HoverSection]) -> String {
    use HoverSection::*;
    let blocks = sections.iter().map(|(Code(text) | Drawing(text) | Comment(text) | Prose(text))| text.as_str());
    blocks.collect::<Vec<_>>().join("\n\n")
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
