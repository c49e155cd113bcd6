//! The parameters of the call, or the positions of the index, that is being typed.

use std::ops::Range;

use cgis_hir::{File, TextSize, callable, facts, range_of};
use cgis_ir::Type;
use cgis_syntax::{AstNode, SyntaxKind as K, SyntaxToken, ast};

use crate::completion::cursor::{Cursor, Region};
use crate::hover::{declaration_comment, manual};
use crate::{Analysis, HoverSection};

/// The brackets of a call.
const ROUND: [&str; 2] = ["(", ")"];

/// The brackets of an index.
const SQUARE: [&str; 2] = ["[", "]"];

/// A signature, and the place of the cursor in it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SignatureHelp {
    /// The name, and the parameters with their flows.
    pub label: String,
    /// Where each parameter stands in the label, in bytes.
    pub parameters: Vec<Range<usize>>,
    /// The number of arguments before the cursor's, which may be too many.
    pub active: usize,
    pub documentation: Option<HoverSection>,
}

impl Analysis {
    /// The signature of the innermost call or index whose brackets hold `offset`.
    pub fn signature_help(&self, file: File, offset: TextSize) -> Option<SignatureHelp> {
        let cursor = Cursor::new(&file.parse(&self.db).syntax(), offset)?;
        let root = self.context(file);
        cursor.open_brackets().into_iter().rev().find_map(|(bracket, active)| {
            if cursor.words[bracket].kind() == K::LBracket {
                let before = cursor.words.get(bracket.checked_sub(1)?)?;
                return self
                    .index_help(file, before, active)
                    .or_else(|| self.element_help(file, &cursor.words[bracket], active));
            }
            let callee = cursor.callee(bracket)?;
            let name = callee.text();
            let Some((symbol, Some(signature))) = callable(&self.db, root, name) else {
                let documentation = manual::meaning(name).map(HoverSection::Prose);
                if let Some(row) = Type::from_name(name).and_then(|ty| ty.matrix_row()) {
                    let rows: Vec<String> = (0..row.width).map(|number| format!("in {row} row{number}")).collect();
                    let rows: Vec<&str> = rows.iter().map(String::as_str).collect();
                    return Some(help(name, ROUND, &rows, active, documentation));
                }
                let params = built_in_parameters(callee.kind(), name)?;
                let repeats = params.last().is_some_and(|last| last.ends_with('…'));
                let active = if repeats { active.min(params.len() - 1) } else { active };
                return Some(help(name, ROUND, params, active, documentation));
            };
            let mut params: Vec<&str> = signature.params.iter().map(|param| param.text.as_str()).collect();
            let as_value = signature.gives_value() && (bracket > 1 || cursor.region == Region::RunLine);
            let result = params.pop_if(|_| as_value);
            let mut help =
                help(name, ROUND, &params, active, declaration_comment(self, symbol).map(HoverSection::Comment));
            help.label.extend(result.map(|result| format!(" → {result}")));
            Some(help)
        })
    }

    /// The positions that follow `name`, if that is a stream.
    fn index_help(&self, file: File, name: &SyntaxToken, active: usize) -> Option<SignatureHelp> {
        let facts = facts(&self.db, self.context(file), file, name.text_range().start())?;
        let start = facts.item.range(&self.db).start();
        let mention = facts.references.iter().find(|it| it.range + start == name.text_range());
        let stream = mention.map(|it| &it.symbol).filter(|it| it.dimensions() > 0)?;
        let positions = ["x", "y", "z"].get(..stream.dimensions())?;
        let documentation = declaration_comment(self, stream).map(HoverSection::Comment);
        let mut help = help(name.text(), SQUARE, positions, active, documentation);
        help.label.extend(stream.ty.as_ref().map(|ty| format!(" → {ty}")));
        Some(help)
    }

    /// The indices that `bracket` takes, if it follows an array, a vector or a matrix.
    fn element_help(&self, file: File, bracket: &SyntaxToken, active: usize) -> Option<SignatureHelp> {
        let base = ast::Index::cast(bracket.parent()?)?.base()?;
        let facts = facts(&self.db, self.context(file), file, range_of(&base).start())?;
        let start = facts.item.range(&self.db).start();
        let (_, ty) = facts.types.iter().find(|(range, _)| *range + start == range_of(&base))?;
        let indices = format!("0 … {}", ty.axes().first()? - 1);
        let mut help = help(&ty.to_string(), [" at ", ""], &[&indices], active, None);
        help.label += &format!(" → {}", ty.step(0).1);
        Some(help)
    }
}

fn built_in_parameters(kind: K, name: &str) -> Option<&'static [&'static str]> {
    Some(match (kind, name) {
        (K::BuiltinFn | K::BuiltinType, _) => &["in value"],
        (K::IndexFn, _) | (_, "indexZ" | "indexXYZ") => &["iterator"],
        (K::ShowKw, _) => &["in stream"],
        (K::MatvecmulKw, _) => &["in float A<K,M>", "in float v<K>", "out float r<M>"],
        (K::MatmatmulKw, _) => &["in float A<K,M>", "in float B<N,K>", "out float C<N,M>"],
        _ if Type::from_name(name).is_some() => &["in value"],
        (_, "swap") => &["inout first", "inout second"],
        (_, "sort") => &["inout keys", "inout others…"],
        (_, "print") => &["in strings and values…"],
        (_, "assert") => &["in bool condition", "in strings and values…"],
        _ => return None,
    })
}

fn help(
    name: &str,
    [open, close]: [&str; 2],
    params: &[&str],
    active: usize,
    documentation: Option<HoverSection>,
) -> SignatureHelp {
    let mut start = name.len() + open.len();
    let place = |param: &&str| {
        let range = start..start + param.len();
        start = range.end + ", ".len();
        range
    };
    let parameters = params.iter().map(place).collect();
    SignatureHelp { label: format!("{name}{open}{}{close}", params.join(", ")), parameters, active, documentation }
}

#[cfg(test)]
mod tests {
    use crate::fixture::Fixture;

    /// The signature for a cursor in a body, with the active parameter in brackets.
    #[track_caller]
    fn check(body: &str, expected: &str) {
        let fixture = Fixture::new(&format!(
            "PROGRAM p; INTERFACE CODE procedure mix(in float a, in float2 b, out float c) {{ c = a; }}
             template<T> copy(in T from, out T to) {{ to = from; }} instance copy<int> keep;
             procedure f(inout float x, in int2 S<_,_>) {{ {body} }} CONTROL"
        ));
        let help = fixture.analysis().signature_help(fixture.main, fixture.cursor).map(|mut help| {
            if let Some(range) = help.parameters.get(help.active) {
                help.label.insert(range.end, ']');
                help.label.insert(range.start, '[');
            }
            help.label
        });
        assert_eq!(help.unwrap_or_default(), expected);
    }

    #[test]
    fn the_active_parameter_follows_the_commas_of_the_innermost_call() {
        check("mix($0", "mix([in float a], in float2 b, out float c)");
        check("mix(x, [1, $0", "mix(in float a, [in float2 b], out float c)");
        check("if (x > 0) mix(x, [1, 2], x$0);", "mix(in float a, in float2 b, [out float c])");
        check("mix(sin($0), x);", "sin([in value])");
        check("keep(1, $0", "keep(in int from, [out int to])");
    }

    #[test]
    fn a_call_as_a_value_lacks_its_last_parameter() {
        check("x = mix(x, $0", "mix(in float a, [in float2 b]) → out float c");
    }

    #[test]
    fn an_index_shows_a_position_for_each_dimension() {
        check("x = S[$0", "S[[x], y] → int2");
        check("mix(S[1, $0].x, x, x);", "S[x, [y]] → int2");
        check("x = S[sin($0", "sin([in value])");
        check("mix(x[$0", "mix([in float a], in float2 b, out float c)");
    }

    #[test]
    fn an_index_into_a_value_shows_its_range() {
        check("float k[3][5]; x = k[$0", "float[3][5] at [0 … 2] → float[5]");
        check("float k[3][5]; k[1][$0] = x;", "float[5] at [0 … 4] → float");
        check("float k[$0", "");
    }

    #[test]
    fn a_matrix_takes_its_rows() {
        check("x = double2x2(x, $0", "double2x2(in double2 row0, [in double2 row1])");
        check("x = long($0", "long([in value])");
    }

    #[test]
    fn the_last_parameter_of_print_and_assert_repeats() {
        check("print(\"a, b\", x, $0", "print([in strings and values…])");
        check("assert(x > $0", "assert([in bool condition], in strings and values…)");
    }

    #[test]
    fn other_parentheses_have_none() {
        check("if (x $0> 0) x = 1;", "");
        check("mix(x, x, x)$0;", "");
    }
}
