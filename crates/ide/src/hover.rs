//! What a name, an expression, a keyword or a hint means where it stands.

mod declaration;
mod hints;
pub(crate) mod manual;
mod stencil;
mod stream;
#[cfg(test)]
pub(crate) mod tests;

use cgis_hir::{Conversion, Facts, File, Reference, Symbol, SymbolKind, TextRange, TextSize, facts};
use cgis_ir::{Base, Type};
use cgis_syntax::{AstNode, SyntaxKind as K, SyntaxNode, SyntaxToken, ast};

pub(crate) use self::declaration::comment as declaration_comment;
use crate::Analysis;
use crate::kernels::{BUILT_IN_STATEMENTS, is_in_steps};

/// What to show for a piece of text.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Hover {
    pub range: TextRange,
    pub sections: Vec<HoverSection>,
}

/// One block of a hover, or of the text beside a completion or a signature.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum HoverSection {
    /// A declaration or a type, in CGiS.
    Code(String),
    /// Our own Markdown. Of the user's text it holds only names, in backticks.
    Prose(String),
    /// The user's words, which must stay plain text.
    Comment(String),
    /// Lines that need a fixed-width font.
    Drawing(String),
}

impl Analysis {
    /// The hover for the name, the word or the innermost expression at `offset`.
    pub fn hover(&self, file: File, offset: TextSize) -> Option<Hover> {
        let token = self.token_at(file, offset)?;
        let root = self.context(file);
        let parent = token.parent()?;
        let mut range = token.text_range();
        let facts = facts(&self.db, root, file, range.start());
        let start = facts.map_or(range.start(), |facts| facts.item.range(&self.db).start());
        if let Some(entry) = ast::HintEntry::cast(parent.clone()) {
            return hints::hover(&entry, &token, facts, start, self.db.options().profile);
        }
        let mut sections = Vec::new();
        if let Some(facts) = facts {
            if let Some(reference) = facts.references.iter().find(|reference| reference.range + start == range) {
                sections = self.describe(root, &reference.symbol);
                // A field's conversion is that of the path that it ends.
                let whole = parent.parent().filter(|it| it.kind() == K::Field).map_or(range, |it| it.text_range());
                sections.extend(conversions(facts, start, whole, &[]));
                return Some(Hover { range, sections });
            }
            let expression = token.parent_ancestors().find_map(ast::Expr::cast);
            let whole = expression.as_ref().map(|it| it.syntax().text_range());
            if let Some((found, ty)) = facts.types.iter().find(|(it, _)| Some(*it + start) == whole) {
                range = *found + start;
                sections.push(HoverSection::Code(ty.to_string()));
                let operands: Vec<_> = parent.children().map(|child| child.text_range()).collect();
                sections.extend(conversions(facts, start, range, &operands));
            }
        }
        sections.extend(word_meaning(&token).map(HoverSection::Prose));
        if facts.is_some_and(|facts| is_store(facts, start, &parent)) {
            sections.extend(manual::meaning("store").map(HoverSection::Prose));
        }
        match token.kind() {
            K::GatherKw => sections.extend(ast::Gather::cast(parent).and_then(|it| stencil::drawing(&it, None))),
            K::ForKw | K::WhileKw | K::DoKw => {
                sections.extend(facts.and_then(|it| hints::iterations(it, start, &parent)))
            }
            _ => {}
        }
        if sections.is_empty() { None } else { Some(Hover { range, sections }) }
    }

    /// The token under a cursor. At the end of a word, that is the word, unless an operator or an operand follows.
    pub(crate) fn token_at(&self, file: File, offset: TextSize) -> Option<SyntaxToken> {
        let root = file.parse(&self.db).syntax();
        let offset = offset.min(root.text_range().end());
        let tokens = [token_before(&root, offset), token_before(&root, offset + TextSize::new(1))];
        let tokens = tokens.into_iter().flatten().filter(|token| !token.kind().is_trivia());
        tokens.max_by_key(|token| !matches!(token.kind(), K::Comma | K::RBracket | K::RParen | K::Semicolon))
    }

    /// All that there is to say about a symbol of the program `root`.
    fn describe(&self, root: File, symbol: &Symbol) -> Vec<HoverSection> {
        let declared = self.declaration(symbol);
        let value = symbol.value().map(|value| declaration::shortened(value.to_string()));
        let value = value.filter(|value| !declared.ends_with(&format!("= {value}")));
        let mut sections = vec![HoverSection::Code(declared)];
        sections.extend(declaration_comment(self, symbol).map(HoverSection::Comment));
        sections.extend(value.map(|value| HoverSection::Prose(format!("Its value is `{value}`."))));
        match symbol.kind {
            SymbolKind::Stream => {
                sections.extend(stream::sections(&self.db, root, symbol));
                sections.extend(self.packing_sections(root, &symbol.name).into_iter().flatten());
            }
            SymbolKind::StreamParameter => {
                let param = declaration::declaring_node(self, symbol).and_then(ast::Param::cast);
                sections.extend(param.and_then(|param| stream::rules(&param)));
            }
            SymbolKind::LocalStream => sections.push(stream::local(&self.db, root, symbol)),
            SymbolKind::KernelSize => {
                let dim = declaration::declaring_node(self, symbol);
                sections.extend(dim.and_then(|dim| size_meaning(&dim)).map(HoverSection::Prose));
            }
            SymbolKind::Gathered => {
                let gather = declaration::declaring_node(self, symbol).and_then(|it| ast::Gather::cast(it.parent()?));
                sections.extend(gather.and_then(|gather| stencil::drawing(&gather, Some(&symbol.name))));
            }
            _ => {}
        }
        sections
    }
}

/// The token that holds the byte before `offset`. Unlike `token_at_offset`, this does not visit every item.
pub(crate) fn token_before(root: &SyntaxNode, offset: TextSize) -> Option<SyntaxToken> {
    let byte = TextRange::new(offset.checked_sub(TextSize::new(1))?, offset);
    root.text_range().contains_range(byte).then(|| root.covering_element(byte))?.into_token()
}

/// Whether `node` is an assignment to an element of a stream.
fn is_store(facts: &Facts, start: TextSize, node: &SyntaxNode) -> bool {
    let is_target = |it: &&Reference| it.range.start() + start == node.text_range().start();
    node.kind() == K::Assign && facts.references.iter().find(is_target).is_some_and(|it| it.symbol.dimensions() > 0)
}

/// The conversions of an expression's `operands`, and then of the `whole` of it.
fn conversions(facts: &Facts, start: TextSize, whole: TextRange, operands: &[TextRange]) -> Option<HoverSection> {
    let sentences = facts.conversions.iter().filter_map(|conversion| {
        let range = conversion.range + start;
        let subject = match (operands.iter().position(|operand| *operand == range), operands.len()) {
            _ if range == whole => "Here it",
            (None, _) => return None,
            (Some(0), 2) => "The left side",
            (Some(_), 2) => "The right side",
            (Some(_), _) => "An operand",
        };
        let Conversion { from, to, .. } = conversion;
        let loss = conversion_loss(conversion).map(|loss| format!(" {loss}")).unwrap_or_default();
        Some(format!("{subject} is converted from `{from}` to `{to}`.{loss}"))
    });
    let sentences: Vec<String> = sentences.collect();
    (!sentences.is_empty()).then(|| HoverSection::Prose(sentences.join(" ")))
}

/// What a conversion can do to a value, if that may come as a surprise.
pub(crate) fn conversion_loss(conversion: &Conversion) -> Option<&'static str> {
    use Base::{Double, Float, Int, Long, Uint, Ulong};
    Some(match (conversion.from.base, conversion.to.base) {
        (Float | Double, Int | Long) => "The value is rounded down.",
        (Float | Double, Uint | Ulong) => "The value is rounded down, and a negative one becomes 0.",
        (Double, Float) => "The value is rounded to about seven digits.",
        (Long | Ulong, Float) if conversion.operand => "The value is rounded to about seven digits.",
        (Long | Ulong, Int | Uint) if !conversion.operand => "Only the low 32 bits are kept.",
        (Uint, Int) if conversion.operand => "A value above 2147483647 turns negative.",
        (Ulong, Long) if conversion.operand => "A value above 9223372036854775807 turns negative.",
        _ => return None,
    })
}

/// Which size of which stream parameter `dim` stands for.
fn size_meaning(dim: &SyntaxNode) -> Option<String> {
    let param = dim.ancestors().find_map(ast::Param::cast)?;
    let axis = param.dim_list()?.dims().position(|it| it.syntax() == dim)?;
    Some(format!("The size of `{}` along {}.", param.name()?.text(), ["x", "y", "z"].get(axis)?))
}

/// The manual's text for a token that names no symbol.
fn word_meaning(token: &SyntaxToken) -> Option<String> {
    let parent = token.parent()?;
    let text = token.text();
    let in_run_line = token.parent_ancestors().any(|it| it.kind() == K::RunLine);
    let is_callee = parent.parent().is_some_and(|it| it.kind() == K::Call);
    let key = match (token.kind(), parent.kind()) {
        (K::Underscore, K::Dim) => return Some(size_meaning(&parent)? + " A name in its place lets the body read it."),
        (K::Ident, _) if token.parent_ancestors().any(|it| it.kind() == K::RunName) => "//@ run",
        (K::Ident, _) if token.parent_ancestors().any(|it| it.kind() == K::Header) => "PROGRAM",
        (K::Ident, K::TypeRef) if Type::from_name(text).is_some() => text,
        (K::Ident, K::NameRef) if is_callee && Type::from_name(text).is_some() => text,
        (K::Ident | K::ShowKw, _) if in_run_line && !is_callee => return manual::run_meaning(text),
        (K::Ident, K::NameRef) if is_callee && (BUILT_IN_STATEMENTS.contains(&text) || text.starts_with("index")) => {
            text
        }
        (K::Ident, K::Forall) if text != "scan" => &format!("scan {text}"),
        (K::Ident, K::Break | K::Continue | K::Return | K::Const | K::VarDecl | K::Forall) => text,
        (K::Ident, K::Procedure | K::Param | K::Border | K::Layout) => text,
        (K::Ident, _) | (_, K::Name | K::NameRef | K::Error) | (K::Colon, K::Assign) => return None,
        (K::InKw, K::IteratorDecl) => "forall",
        (K::Lt, K::CounterDecl) => "forall <",
        (K::InternKw, K::Data) if is_in_steps(&parent) => "steps intern",
        (K::Colon, K::Conditional) => "?",
        (K::Plus, K::Assign) => "++",
        (K::Minus, K::Assign) => "--",
        (K::MinKw | K::MaxKw | K::Eq, K::Assign)
            if let Some(ast::AssignOp::Compound(op)) = ast::Assign::cast(parent.clone())?.op() =>
        {
            &format!("{}=", op.text())
        }
        (K::LBracket | K::RBracket, K::Length) => "[]",
        (K::PlusEq | K::MinKw | K::MaxKw, K::Writeback) => &format!("writeback {text}"),
        (K::HintKw | K::RunMarker, _) | (_, K::Binary | K::Prefix | K::Conditional | K::Assign | K::Var) => text,
        (kind, _) if kind.is_word() => text,
        _ => return None,
    };
    manual::meaning(key)
}
