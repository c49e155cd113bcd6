//! A symbol's declaration, and the comment that goes with it.

use std::iter::successors;

use cgis_hir::{FileRange, Symbol, SymbolKind, TextSize};
use cgis_syntax::{AstNode, SyntaxKind, SyntaxNode, SyntaxToken, ast};

use crate::Analysis;

/// The most characters that are shown of a constant's value.
const MAX_VALUE: usize = 400;

impl Analysis {
    /// A symbol's declaration, by itself and without a body.
    pub(crate) fn declaration(&self, symbol: &Symbol) -> String {
        declaring_node(self, symbol).and_then(|node| as_written(symbol, &node)).unwrap_or_else(|| {
            let typed = symbol.ty.as_ref().map_or(symbol.name.to_string(), |ty| ty.declaration(&symbol.name));
            format!("{typed} // {}", symbol.kind.name())
        })
    }
}

/// The declaration that `node` makes, where its text says all there is to say.
fn as_written(symbol: &Symbol, node: &SyntaxNode) -> Option<String> {
    let Symbol { name, ty, .. } = symbol;
    let type_in = |holder: &SyntaxNode| Some(holder.children().find_map(ast::TypeRef::cast)?.text().to_owned());
    let typed = |holder: SyntaxNode| {
        let own = node.children().filter_map(ast::Name::cast).find(|own| own.text() == name)?;
        let lengths = own.lengths().map(|length| one_line(length.syntax(), length.syntax().text_range().end()));
        Some(format!("{} {name}{}", type_in(&holder)?, lengths.collect::<String>()))
    };
    match node.kind() {
        SyntaxKind::Param => Some(one_line(node, node.text_range().end())),
        SyntaxKind::Instance => Some(one_line(node, node.text_range().end()).trim_end_matches(';').into()),
        SyntaxKind::Var if matches!(symbol.kind, SymbolKind::Constant | SymbolKind::LocalConstant) => {
            Some(format!("const {} {}", type_in(&node.parent()?)?, shortened(one_line(node, node.text_range().end()))))
        }
        SyntaxKind::Procedure => {
            Some(one_line(node, ast::Procedure::cast(node.clone())?.param_list()?.syntax().text_range().end()))
        }
        SyntaxKind::Declarator if symbol.kind != SymbolKind::Size => {
            let data = ast::Data::cast(node.parent()?)?;
            let head = one_line(data.syntax(), data.ty()?.syntax().text_range().end());
            Some(format!("{head} {}", one_line(node, node.text_range().end())))
        }
        SyntaxKind::Struct => {
            let fields = ast::Struct::cast(node.clone())?.fields();
            let lines =
                fields.map(|field| format!("    {}\n", one_line(field.syntax(), field.syntax().text_range().end())));
            Some(format!("struct {{\n{}}} {name}", lines.collect::<String>()))
        }
        SyntaxKind::FieldDecl => typed(node.clone()),
        SyntaxKind::Var => typed(node.parent()?),
        SyntaxKind::CounterDecl => Some(format!("int {}", one_line(node, node.text_range().end()))),
        SyntaxKind::IteratorDecl => {
            let stream = ast::IteratorDecl::cast(node.clone())?.stream()?;
            Some(format!(
                "{} in {}",
                ty.as_ref()?.declaration(name),
                one_line(stream.syntax(), node.text_range().end())
            ))
        }
        _ => None,
    }
}

/// The start of a constant's text, if that is a long table.
pub(super) fn shortened(text: String) -> String {
    text.char_indices().nth(MAX_VALUE).map(|(cut, _)| format!("{}…", &text[..cut])).unwrap_or(text)
}

/// The text of `node` up to `end`, with one space for each run of spaces and comments.
pub(super) fn one_line(node: &SyntaxNode, end: TextSize) -> String {
    let tokens = node.descendants_with_tokens().filter_map(|element| element.into_token());
    let tokens = tokens.take_while(|token| token.text_range().end() <= end);
    let code = tokens.filter(|token| token.parent_ancestors().all(|parent| parent.kind() != SyntaxKind::RunLine));
    let text: String =
        code.map(|token| if token.kind().is_trivia() { " ".into() } else { token.to_string() }).collect();
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}

/// The node that has the symbol's name as a child.
pub(super) fn declaring_node(analysis: &Analysis, symbol: &Symbol) -> Option<SyntaxNode> {
    let FileRange { file, range } = symbol.site.resolve(&analysis.db);
    let root = file.parse(&analysis.db).syntax();
    let found = root.text_range().contains_range(range).then(|| root.covering_element(range))?;
    found.ancestors().find_map(ast::Name::cast)?.syntax().parent()
}

/// The comment on the lines right above a declaration, or else the one at the end of its line.
pub(crate) fn comment(analysis: &Analysis, symbol: &Symbol) -> Option<String> {
    use SyntaxKind::{Declarator, GatherEntry, LookupEntry, RunLet, Var};
    let node = declaring_node(analysis, symbol)?;
    if symbol.kind == SymbolKind::Size {
        return None;
    }
    let is_part = matches!(node.kind(), Declarator | GatherEntry | LookupEntry | RunLet | Var);
    let whole = if is_part { node.parent()? } else { node.clone() };
    let comments = [&node, &whole].into_iter().find_map(|it| above(it).or_else(|| beside(it)))?;
    let lines: Vec<&str> = comments.iter().flat_map(|comment| bare_lines(comment.text())).collect();
    Some(lines.join("\n").trim().to_owned()).filter(|text| !text.is_empty())
}

fn line_ends(token: &SyntaxToken) -> usize {
    let text = if token.kind() == SyntaxKind::Whitespace { token.text() } else { "" };
    text.matches(['\n', '\r']).count() - text.matches("\r\n").count()
}

fn above(node: &SyntaxNode) -> Option<Vec<SyntaxToken>> {
    let before = |token: &SyntaxToken| successors(token.prev_token(), SyntaxToken::prev_token);
    let starts_line = |token: &SyntaxToken| {
        let first = before(token).find(|it| it.kind() != SyntaxKind::Whitespace || line_ends(it) > 0);
        first.is_none_or(|it| line_ends(&it) > 0)
    };
    let gap = before(&node.first_token()?).take_while(|token| token.kind().is_trivia() && line_ends(token) < 2);
    let mut comments: Vec<_> = gap.filter(|it| it.kind() != SyntaxKind::Whitespace).take_while(starts_line).collect();
    comments.reverse();
    if comments.is_empty() { None } else { Some(comments) }
}

fn beside(node: &SyntaxNode) -> Option<Vec<SyntaxToken>> {
    use SyntaxKind::{Comma, LineComment, Whitespace};
    let mut after = successors(node.last_token()?.next_token(), SyntaxToken::next_token);
    let next = after.find(|token| !matches!(token.kind(), Comma | Whitespace) || line_ends(token) > 0)?;
    (next.kind() == LineComment).then(|| vec![next])
}

/// A comment's lines, without its markers.
fn bare_lines(comment: &str) -> Vec<&str> {
    match comment.strip_prefix("/*") {
        Some(rest) => {
            let lines = rest.trim_end_matches("*/").lines().flat_map(|line| line.split('\r'));
            lines.map(|line| line.trim().trim_start_matches('*').trim()).collect()
        }
        None => vec![comment.trim_start_matches('/').trim()],
    }
}
