//! What each token is, for colouring.

use cgis_hir::{File, Reference, SymbolKind, TextRange, TextSize};
use cgis_ir::Type;
use cgis_syntax::{SyntaxKind as K, SyntaxToken};
use rustc_hash::FxHashMap;

use crate::Analysis;
use crate::kernels::BUILT_IN_STATEMENTS;

/// A token with its meaning. Only a comment can span lines.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ColouredToken {
    pub range: TextRange,
    pub class: TokenClass,
    /// Whether the name is declared here.
    pub declared: bool,
    /// Whether it is written here, or is a parameter whose changes reach the caller.
    pub written: bool,
}

/// The kinds of [`ColouredToken`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TokenClass {
    Comment,
    Keyword,
    Number,
    String,
    Operator,
    BuiltinType,
    BuiltinFunction,
    /// `x`, `random` and the like on a `//@` line.
    BuiltinValue,
    /// A swizzle, or a field of a template's type variable.
    Member,
    /// A word of a hint or of a layout.
    Annotation,
    /// The name of the program or of a run.
    Title,
    Symbol(SymbolKind),
}

impl Analysis {
    /// The tokens that overlap `range`, in text order; but not punctuation, or names that stand for nothing.
    pub fn coloured_tokens(&self, file: File, range: TextRange) -> Vec<ColouredToken> {
        let overlaps = |other: TextRange| other.intersect(range).is_some_and(|common| !common.is_empty());
        let items = self.facts_in(file).filter(|facts| overlaps(facts.item.range(&self.db)));
        let references = items.flat_map(|facts| self.placed(facts, |_| true));
        let names: FxHashMap<TextSize, &Reference> = references.map(|(place, it)| (place.range.start(), it)).collect();

        let root = file.parse(&self.db).syntax();
        let mut tokens = Vec::new();
        for child in root.children_with_tokens().filter(|child| overlaps(child.text_range())) {
            let inside = child.as_node().into_iter().flat_map(|node| node.descendants_with_tokens());
            let all = inside.filter_map(|element| element.into_token()).chain(child.as_token().cloned());
            let wanted = all.filter(|token| overlaps(token.text_range()));
            tokens.extend(wanted.filter_map(|token| colour(&token, names.get(&token.text_range().start()).copied())));
        }
        tokens
    }
}

fn colour(token: &SyntaxToken, reference: Option<&Reference>) -> Option<ColouredToken> {
    let range = token.text_range();
    let Some(Reference { symbol, usage, .. }) = reference else {
        return classify(token).map(|class| ColouredToken { range, class, declared: false, written: false });
    };
    let is_parameter = matches!(symbol.kind, SymbolKind::Parameter | SymbolKind::StreamParameter);
    let flow = if is_parameter { symbol.flow.as_ref().map(|(flow, _)| flow) } else { None };
    let written = usage.iter().chain(flow).any(|flow| flow.writes());
    Some(ColouredToken { range, class: TokenClass::Symbol(symbol.kind), declared: usage.is_none(), written })
}

/// The class of a token that names no symbol.
fn classify(token: &SyntaxToken) -> Option<TokenClass> {
    let parent = token.parent()?;
    Some(match token.kind() {
        K::LineComment | K::BlockComment => TokenClass::Comment,
        K::Int | K::Hex | K::Float => TokenClass::Number,
        K::String => TokenClass::String,
        K::BuiltinType => TokenClass::BuiltinType,
        K::BuiltinFn | K::IndexFn => TokenClass::BuiltinFunction,
        K::HintKw => TokenClass::Annotation,
        K::RunMarker => TokenClass::Keyword,
        kind if kind.is_keyword() => TokenClass::Keyword,
        K::Ident => match (parent.kind(), parent.parent().map(|node| node.kind())) {
            (K::HintEntry | K::Layout, _) => TokenClass::Annotation,
            (K::Name, Some(K::Header | K::RunName)) => TokenClass::Title,
            (K::NameRef, Some(K::Field)) => TokenClass::Member,
            (K::NameRef, Some(K::Call)) if is_built_in_call(token.text()) => TokenClass::BuiltinFunction,
            (K::TypeRef, _) | (K::NameRef, Some(K::Call)) if Type::from_name(token.text()).is_some() => {
                TokenClass::BuiltinType
            }
            (K::NameRef, _) if is_run_value(token) => TokenClass::BuiltinValue,
            (K::Name | K::NameRef | K::TypeRef | K::Error, _) => return None,
            // The parser wraps every name, so a bare word is one of the unreserved keywords.
            _ => TokenClass::Keyword,
        },
        K::Whitespace | K::Colon | K::Semicolon => return None,
        _ if matches!(parent.kind(), K::Binary | K::Prefix | K::Assign | K::CounterDecl) => TokenClass::Operator,
        _ => return None,
    })
}

fn is_built_in_call(name: &str) -> bool {
    BUILT_IN_STATEMENTS.contains(&name) || matches!(name, "indexZ" | "indexXYZ")
}

fn is_run_value(token: &SyntaxToken) -> bool {
    let is_in = |kind| token.parent_ancestors().any(|node| node.kind() == kind);
    matches!(token.text(), "x" | "y" | "z" | "u" | "v" | "w" | "random") && is_in(K::RunLine)
        || cgis_hir::Signal::named(token.text()).is_some() && is_in(K::RunEach)
}
