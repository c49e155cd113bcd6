//! Semantic tokens, in the protocol's standard types and modifiers, as far as the editor has declared them.

use cgis_ide::{ColouredToken, File, SymbolKind as Declared, TextRange, TextSize, TokenClass};
use tower_lsp_server::ls_types::{
    Position, SemanticToken, SemanticTokenModifier as Modifier, SemanticTokenType as Type, SemanticTokens,
    SemanticTokensLegend, SemanticTokensParams, SemanticTokensRangeParams, SemanticTokensRangeResult,
    SemanticTokensResult,
};

use crate::abilities::Abilities;
use crate::view::View;

/// The types that are sent.
pub(crate) static TYPES: [Type; 16] = [
    Type::COMMENT,
    Type::KEYWORD,
    Type::NUMBER,
    Type::STRING,
    Type::OPERATOR,
    Type::MACRO,
    Type::NAMESPACE,
    Type::TYPE,
    Type::STRUCT,
    Type::TYPE_PARAMETER,
    Type::FUNCTION,
    Type::PROPERTY,
    Type::VARIABLE,
    Type::PARAMETER,
    Type::CLASS,
    Type::ENUM_MEMBER,
];

const DECLARATION: u32 = 1;
const READONLY: u32 = 1 << 1;
const STATIC: u32 = 1 << 2;
const MODIFICATION: u32 = 1 << 3;
const DEFAULT_LIBRARY: u32 = 1 << 4;

/// The modifiers that are sent, in the order of those bits.
pub(crate) static MODIFIERS: [Modifier; 5] =
    [Modifier::DECLARATION, Modifier::READONLY, Modifier::STATIC, Modifier::MODIFICATION, Modifier::DEFAULT_LIBRARY];

/// The types and modifiers that an editor gets; none if it takes no type.
pub(crate) fn legend(abilities: Abilities) -> Option<SemanticTokensLegend> {
    let token_types: Vec<Type> = abilities.token_types.iter().cloned().collect();
    let token_modifiers = abilities.token_modifiers.iter().cloned().collect();
    if token_types.is_empty() { None } else { Some(SemanticTokensLegend { token_types, token_modifiers }) }
}

/// The tokens of a whole document.
pub(crate) fn full(view: &View, file: File, _: &SemanticTokensParams) -> Option<SemanticTokensResult> {
    Some(encode(view, file, TextRange::up_to(TextSize::of(&**file.text(view.analysis.db())))).into())
}

/// The tokens of a part of it.
pub(crate) fn part(view: &View, file: File, params: &SemanticTokensRangeParams) -> Option<SemanticTokensRangeResult> {
    Some(encode(view, file, view.text_range(file, params.range)).into())
}

fn encode(view: &View, file: File, range: TextRange) -> SemanticTokens {
    let lines = file.line_index(view.analysis.db());
    let mut data = Vec::new();
    let mut last = Position::default();
    for token in view.analysis.coloured_tokens(file, range) {
        let Some((token_type, token_modifiers_bitset)) = in_legend(&view.abilities, style(&token)) else { continue };
        let whole = view.range(file, token.range);
        // Few editors take a token of several lines.
        for line in whole.start.line..=whole.end.line {
            let start = whole.start.max(Position::new(line, 0));
            let end =
                if line == whole.end.line { whole.end } else { view.position(file, lines.line_range(line).end()) };
            if start < end {
                let delta_line = line - last.line;
                let length = end.character - start.character;
                let delta_start = start.character - if delta_line == 0 { last.character } else { 0 };
                data.push(SemanticToken { delta_line, delta_start, length, token_type, token_modifiers_bitset });
                last = start;
            }
        }
    }
    SemanticTokens { result_id: None, data }
}

/// A style as the index and the bits that it has in the editor's legend.
fn in_legend(abilities: &Abilities, (ty, modifiers): (Type, u32)) -> Option<(u32, u32)> {
    let index = abilities.token_types.iter().position(|declared| *declared == ty)?;
    let declared = (0..MODIFIERS.len()).filter(|&bit| abilities.token_modifiers.contains(&MODIFIERS[bit]));
    let bits = declared.enumerate().map(|(place, bit)| ((modifiers >> bit) & 1) << place).sum();
    Some((index as u32, bits))
}

/// A token's type and modifiers. Themes colour types but seldom modifiers, so streams, iterators and sizes each borrow
/// a type that CGiS has no other name for.
fn style(token: &ColouredToken) -> (Type, u32) {
    let (ty, modifiers) = match token.class {
        TokenClass::Comment => (Type::COMMENT, 0),
        TokenClass::Keyword => (Type::KEYWORD, 0),
        TokenClass::Number => (Type::NUMBER, 0),
        TokenClass::String => (Type::STRING, 0),
        TokenClass::Operator => (Type::OPERATOR, 0),
        TokenClass::BuiltinType => (Type::TYPE, DEFAULT_LIBRARY),
        TokenClass::BuiltinFunction => (Type::FUNCTION, DEFAULT_LIBRARY),
        TokenClass::BuiltinValue => (Type::VARIABLE, DEFAULT_LIBRARY | READONLY),
        TokenClass::Member => (Type::PROPERTY, 0),
        TokenClass::Annotation => (Type::MACRO, 0),
        TokenClass::Title => (Type::NAMESPACE, DECLARATION),
        TokenClass::Symbol(kind) => match kind {
            Declared::Struct => (Type::STRUCT, 0),
            Declared::Field => (Type::PROPERTY, 0),
            Declared::TypeVariable => (Type::TYPE_PARAMETER, 0),
            Declared::Procedure | Declared::Template | Declared::Instance => (Type::FUNCTION, 0),
            Declared::Constant | Declared::LocalConstant | Declared::Let => (Type::VARIABLE, READONLY),
            Declared::Size => (Type::NUMBER, READONLY | STATIC),
            Declared::KernelSize => (Type::NUMBER, READONLY),
            Declared::Scalar => (Type::VARIABLE, STATIC),
            Declared::Stream => (Type::CLASS, STATIC),
            Declared::StreamParameter | Declared::LocalStream => (Type::CLASS, 0),
            Declared::Counter => (Type::ENUM_MEMBER, READONLY),
            Declared::Parameter => (Type::PARAMETER, 0),
            Declared::Iterator => (Type::ENUM_MEMBER, 0),
            Declared::Local | Declared::Gathered | Declared::LookedUp | Declared::ControlVariable => {
                (Type::VARIABLE, 0)
            }
        },
    };
    (ty, modifiers | (u32::from(token.declared) * DECLARATION) | (u32::from(token.written) * MODIFICATION))
}
