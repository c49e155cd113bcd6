//! What the text leaves unsaid: types, flows at calls, and conversions that can change a value.

#[cfg(test)]
mod tests;

use cgis_hir::{Facts, File, SymbolKind, TextRange, TextSize, callable, facts};
use cgis_ir::Type;
use cgis_syntax::{AstNode, SyntaxKind as K, SyntaxNode, ast};

use crate::Analysis;
use crate::hover::conversion_loss;

/// A label to show inside the text.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct InlayHint {
    pub offset: TextSize,
    pub kind: InlayKind,
    pub label: String,
    /// Plain text.
    pub tooltip: Option<String>,
    /// Whether the label, with a space after it, may be written into the text.
    pub insertable: bool,
}

/// The kinds of [`InlayHint`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum InlayKind {
    /// The type of an iterator, or of a name that `gather` or `lookup` declares.
    Type,
    /// `out`, `inout` or `reduce` before an argument.
    Flow,
    /// `int(` or `)` around a value that is silently converted.
    Conversion,
    /// A stream's texture or buffer, after its declaration.
    Packing,
}

impl Analysis {
    /// The hints in `range`, in text order.
    pub fn inlay_hints(&self, file: File, range: TextRange) -> Vec<InlayHint> {
        let root = self.context(file);
        let mut hints = Vec::new();
        let items = file.parse(&self.db).syntax().children().filter(|it| it.text_range().intersect(range).is_some());
        for item in items {
            for node in item.descendants() {
                if let Some(call) = ast::CallStmt::cast(node.clone()).and_then(|it| it.call()) {
                    flows(self, root, &call, &mut hints);
                }
                if node != item && node.kind() != K::RunLine {
                    continue;
                }
                let facts = facts(&self.db, root, file, node.text_range().start());
                if let Some(facts) = facts.filter(|facts| facts.item.range(&self.db) == node.text_range()) {
                    types(facts, &node, &mut hints);
                    conversions(facts, &node, &mut hints);
                }
            }
        }
        hints.retain(|hint| range.contains_inclusive(hint.offset));
        hints.sort_by_key(|hint| (hint.offset, hint.label != ")", hint.kind == InlayKind::Conversion));
        hints
    }
}

fn types(facts: &Facts, item: &SyntaxNode, hints: &mut Vec<InlayHint>) {
    for (symbol, _) in &facts.scopes {
        let (Some(ty), range) = (&symbol.ty, symbol.site.range + item.text_range().start()) else { continue };
        let is_stated = || {
            let iterator = item.covering_element(range).ancestors().find_map(ast::IteratorDecl::cast);
            iterator.is_some_and(|iterator| iterator.ty().is_some())
        };
        let insertable = match symbol.kind {
            SymbolKind::Gathered | SymbolKind::LookedUp => false,
            // No name stands for an array type, so it cannot be stated.
            SymbolKind::Iterator if !is_stated() => !matches!(ty, Type::Array(_)),
            _ => continue,
        };
        let offset = range.start();
        let label = ty.to_string();
        hints.push(InlayHint { offset, kind: InlayKind::Type, label, tooltip: None, insertable });
    }
}

fn flows(analysis: &Analysis, root: File, call: &ast::Call, hints: &mut Vec<InlayHint>) {
    let Some(ast::Callee::Name(name)) = call.callee() else { return };
    let Some((_, Some(signature))) = callable(&analysis.db, root, name.text()) else { return };
    for (arg, param) in call.args().zip(&signature.params).filter(|(_, param)| param.flow.writes()) {
        let Some((keyword, _)) = param.text.split_once(' ').filter(|(word, _)| !word.is_empty()) else { continue };
        let offset = arg.syntax().text_range().start();
        let tooltip = Some(param.text.clone());
        hints.push(InlayHint { offset, kind: InlayKind::Flow, label: keyword.into(), tooltip, insertable: false });
    }
}

fn conversions(facts: &Facts, item: &SyntaxNode, hints: &mut Vec<InlayHint>) {
    for conversion in &facts.conversions {
        let range = conversion.range + item.text_range().start();
        let Some(loss) = conversion_loss(conversion) else { continue };
        if is_exact_literal(item, range) {
            continue;
        }
        let tooltip = format!("Converted from {} to {}. {loss}", conversion.from, conversion.to);
        for (offset, label) in [(range.start(), format!("{}(", conversion.to)), (range.end(), ")".into())] {
            let tooltip = Some(tooltip.clone());
            hints.push(InlayHint { offset, kind: InlayKind::Conversion, label, tooltip, insertable: false });
        }
    }
}

/// Whether `range` is a number that an `int` holds as it is.
fn is_exact_literal(item: &SyntaxNode, range: TextRange) -> bool {
    item.covering_element(range).into_token().is_some_and(|token| match token.kind() {
        K::Hex => i32::from_str_radix(&token.text()[2..], 16).is_ok(),
        K::Float => token.text().parse::<f32>().is_ok_and(|value| value.fract() == 0.0 && value < i32::MAX as f32),
        _ => false,
    })
}
