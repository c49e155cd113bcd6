//! Functions of C and the like: their headers, their `return`s, and the names that CGiS does not let them have.

use std::ops::Range;

use cgis_hir::{Diagnostic, Fix, SymbolKind, TextRange, foreign};
use cgis_syntax::{AstNode, SyntaxKind as K, ast, is_reserved};

use super::overloads::Overload;
use super::tokens::Tokens;
use crate::actions::{Edit, QuickFix, Source};

/// The words before a type that change nothing here.
const QUALIFIERS: &[&str] = &[
    "static",
    "inline",
    "const",
    "constexpr",
    "precise",
    "highp",
    "mediump",
    "lowp",
    "__device__",
    "__host__",
    "__global__",
    "__inline__",
    "__forceinline__",
];

/// A function, by the numbers of its tokens.
pub(super) struct Function {
    first: usize,
    name: usize,
    /// The `)` after its parameters.
    header_end: usize,
    /// Its last `}`, or the `;` of a prototype.
    last: usize,
}

impl Function {
    pub(super) fn range(&self, tokens: &Tokens) -> TextRange {
        tokens.span(self.first, self.last)
    }

    fn tokens(&self) -> Range<usize> {
        self.first..self.last + 1
    }

    fn is_prototype(&self) -> bool {
        self.last == self.header_end + 1
    }

    /// The type of its result; none for `void`.
    fn result_type(&self, tokens: &Tokens) -> Option<String> {
        let words = (self.first..self.name).map(|at| tokens.text(at)).filter(|word| !QUALIFIERS.contains(word));
        Some(words.collect::<Vec<_>>().join(" ")).filter(|ty| ty != "void")
    }

    /// The `return`s that have a value.
    fn returns<'t>(&self, tokens: &'t Tokens) -> impl Iterator<Item = usize> + use<'t> {
        self.tokens().filter(|&at| tokens.text(at) == "return" && tokens.kind(at + 1) != K::Semicolon)
    }
}

impl Tokens<'_> {
    /// The functions before CONTROL, and their prototypes.
    pub(super) fn functions(&self) -> Vec<Function> {
        let mut functions = Vec::new();
        let (mut at, mut starts_item) = (0, true);
        while !matches!(self.kind(at), K::End | K::ControlKw) {
            let kind = self.kind(at);
            if starts_item && let Some(function) = self.function_at(at) {
                at = function.last + 1;
                functions.push(function);
                continue;
            }
            starts_item = matches!(kind, K::Semicolon | K::LBrace | K::Hash | K::InterfaceKw | K::CodeKw);
            at = match kind {
                K::Hash => self.after_directive(at),
                K::LBrace => self.closer(at).unwrap_or(self.len()) + 1,
                _ => at + 1,
            };
        }
        let defined: Vec<&str> =
            functions.iter().filter(|it| !it.is_prototype()).map(|it| self.text(it.name)).collect();
        functions.retain(|function| defined.contains(&self.text(function.name)));
        functions
    }

    fn function_at(&self, first: usize) -> Option<Function> {
        let opener = (first..).find(|&at| !self.kind(at).is_word()).filter(|&at| self.kind(at) == K::LParen)?;
        let name = opener.checked_sub(1).filter(|&name| name > first)?;
        if (first..name).any(|at| !matches!(self.kind(at), K::Ident | K::BuiltinType)) || self.text(first) == "steps" {
            return None;
        }
        let header_end = self.closer(opener)?;
        let last = match self.kind(header_end + 1) {
            K::LBrace => self.closer(header_end + 1)?,
            K::Semicolon => header_end + 1,
            _ => return None,
        };
        let function = Function { first, name, header_end, last };
        // Without a `return`, the word before the name is more likely a misspelt `procedure`.
        let is_c = function.is_prototype()
            || function.result_type(self).is_none_or(|ty| !ty.is_empty() && function.returns(self).next().is_some());
        if is_c { Some(function) } else { None }
    }

    /// Whether `range` lies before the parameters of a function.
    pub(super) fn is_function_header(&self, range: TextRange) -> bool {
        self.functions().iter().any(|it| self.span(it.first, it.name).contains_range(range))
    }

    pub(super) fn is_glsl(&self) -> bool {
        let is_type =
            |word: &str| (word.contains("vec") || word.contains("mat")) && foreign::type_named(word).is_some();
        self.texts_of(K::Ident).any(|word| word == "fract" || word.ends_with(['2', '3', '4']) && is_type(word))
    }

    /// Whether this is a shader's text, where arrays are passed by value and `round` need not go away from zero.
    fn is_shader(&self) -> bool {
        self.is_glsl() || self.texts_of(K::Ident).any(|word| matches!(word, "lerp" | "frac" | "saturate" | "mul"))
    }
}

impl Source<'_> {
    /// The edits that make a procedure of `function`. They leave its expressions to the later passes.
    pub(super) fn as_procedure(self, tokens: &Tokens, function: &Function) -> Vec<Edit> {
        if function.is_prototype() {
            return vec![self.delete(function.range(tokens))];
        }
        let before_name = TextRange::new(tokens.range(function.first).start(), tokens.range(function.name).start());
        let mut edits = vec![self.edit(before_name, "procedure ")];
        let mut params = tokens.members(function.name + 1, function.header_end);
        if params.len() == 1 && params[0].len() == 1 && tokens.text(params[0].start) == "void" {
            edits.push(self.edit(tokens.range(params.remove(0).start), ""));
        }
        for param in &params {
            edits.extend(self.give_flow(tokens, function, param.clone()));
        }
        if let Some(ty) = function.result_type(tokens) {
            let name = self.fresh_variable("result", tokens, function.tokens());
            let end = params.last().map_or(function.header_end - 1, |last| last.end - 1);
            let comma = if params.is_empty() { "" } else { ", " };
            edits.push(self.edit(TextRange::empty(tokens.range(end).end()), format!("{comma}out {ty} {name}")));
            for at in function.returns(tokens) {
                edits.extend(self.assign_returned(tokens, at, &name, function.last).into_iter().flatten());
            }
        }
        edits.extend(self.respell_words(tokens, function));
        edits
    }

    /// Adds the `edits` that name each overloaded function after its parameters' types, as in `hash_vec2`.
    pub(super) fn rename_overloads(
        self,
        tokens: &Tokens,
        functions: &[Function],
        edits: &mut Vec<Edit>,
    ) -> Vec<Overload> {
        let defined: Vec<&Function> = functions.iter().filter(|function| !function.is_prototype()).collect();
        let mut overloads: Vec<Overload> = Vec::new();
        for function in &defined {
            let old_name = tokens.text(function.name);
            let is_shared = defined.iter().filter(|other| tokens.text(other.name) == old_name).count() > 1;
            if !is_shared {
                continue;
            }
            let words = (function.name..function.header_end).map(|at| tokens.text(at));
            let types: Vec<&str> = words.filter(|word| foreign::type_named(word).is_some()).collect();
            let is_taken = |name: &str| self.has_own(name) || overloads.iter().any(|it| it.new_name == name);
            let new_name = tokens.fresh_name(&[&[old_name], &types[..]].concat().join("_"), 0..tokens.len(), is_taken);
            edits.push(self.edit(tokens.range(function.name), &new_name));
            let undecided = self.undecided_name(old_name);
            let is_call = |&at: &usize| {
                (tokens.text(at), tokens.kind(at + 1)) == (old_name, K::LParen)
                    && functions.iter().all(|it| it.name != at)
            };
            edits.extend((0..tokens.len()).filter(is_call).map(|at| self.edit(tokens.range(at), &undecided)));
            overloads.push(Overload { old_name: undecided, new_name });
        }
        overloads
    }

    /// Writes the flow that a parameter has in C, and drops what qualifies it there.
    fn give_flow(self, tokens: &Tokens, function: &Function, param: Range<usize>) -> Vec<Edit> {
        let find = |text: &str| param.clone().find(|&at| tokens.text(at) == text);
        let qualifiers = param.clone().filter(|&at| QUALIFIERS.contains(&tokens.text(at)));
        let mut edits: Vec<Edit> = qualifiers.map(|at| self.edit(tokens.with_blanks(at), "")).collect();
        let is_flow = |at: usize| matches!(tokens.kind(at), K::InKw | K::OutKw | K::InoutKw);
        if param.clone().any(|at| is_flow(at) && tokens.kind(at + 1).is_word()) {
            return edits;
        }
        if let Some(reference) = find("&") {
            let joins_words = tokens.touches_next(reference - 1) && tokens.touches_next(reference);
            edits.push(self.edit(tokens.range(reference), if joins_words { " " } else { "" }));
        }
        // C hands over an array itself, and a shader a copy.
        let changes_array = find("[").is_some_and(|bracket| {
            if tokens.is_shader() {
                return false;
            }
            let mut uses =
                (function.header_end..function.last).filter(|&at| tokens.text(at) == tokens.text(bracket - 1));
            function.result_type(tokens).is_none() || uses.any(|at| tokens.is_assigned(at))
        });
        let is_shared = (find("&").is_some() || changes_array) && find("const").is_none();
        let start = TextRange::empty(tokens.range(param.start).start());
        edits.push(self.edit(start, if is_shared { "inout " } else { "in " }));
        edits
    }

    /// Rewrites the tokens of a function that mean something else in CGiS: reserved names, octal numbers and `round`.
    fn respell_words(self, tokens: &Tokens, function: &Function) -> Vec<Edit> {
        let is_declared = |&at: &usize| {
            let is_free_in_c =
                !matches!(tokens.kind(at), K::BuiltinType | K::TrueKw | K::FalseKw | K::ElseKw | K::DoKw);
            is_free_in_c
                && is_reserved(tokens.text(at))
                && matches!(tokens.kind_before(at), K::BuiltinType | K::Ident | K::Comma | K::Amp)
                && matches!(tokens.kind(at + 1), K::Eq | K::Comma | K::Semicolon | K::RParen | K::LBracket)
        };
        let reserved: Vec<&str> = function.tokens().filter(is_declared).map(|at| tokens.text(at)).collect();
        let rounds_away = !tokens.is_shader() && !self.has_own("round");
        let respelled = |at: usize| {
            let text = tokens.text(at);
            let next = tokens.kind(at + 1);
            if reserved.contains(&text) && next != K::LParen && !next.is_word() && tokens.kind_before(at) != K::Dot {
                Some(self.fresh_variable(&format!("{text}_"), tokens, function.tokens()))
            } else if tokens.kind(at) == K::Int && text.len() > 1 && text.starts_with('0') {
                u64::from_str_radix(text, 8).ok().map(|number| number.to_string())
            } else {
                (rounds_away && text == "round" && next == K::LParen).then(|| "roundf".to_owned())
            }
        };
        function.tokens().filter_map(|at| Some(self.edit(tokens.range(at), respelled(at)?))).collect()
    }

    /// Turns the `return value;` at `at` into an assignment to `name` and a `return;`. `body_end` closes the function.
    fn assign_returned(self, tokens: &Tokens, at: usize, name: &str, body_end: usize) -> Option<[Edit; 2]> {
        let semicolon = tokens.next_outside_brackets(at, K::Semicolon)?;
        let (opening, closing) = if semicolon + 1 == body_end {
            ("", ";".to_owned())
        } else if tokens.lacks_block(at) {
            ("{ ", "; return; }".to_owned())
        } else {
            ("", format!(";{}return;", self.gap_before(tokens.range(at).start())))
        };
        Some([
            self.edit(tokens.with_blanks(at), format!("{opening}{name} = ")),
            self.edit(tokens.range(semicolon), closing),
        ])
    }

    /// Fixes a `return` with a value in a procedure whose last parameter is an `out` value. It is sure if no other is.
    pub(super) fn assign_result(self, word: TextRange) -> Option<QuickFix> {
        let procedure = self.around::<ast::Procedure>(word)?;
        let is_result = |param: &ast::Param| param.flow() == Some(ast::Flow::Out) && param.dim_list().is_none();
        let name = procedure.params().last().filter(is_result)?.name()?;
        let tokens = self.tokens();
        let body_end = tokens.closer(tokens.starting_at(procedure.body()?.syntax().text_range().start())?)?;
        let edits = self.assign_returned(&tokens, tokens.starting_at(word.start())?, name.text(), body_end)?;
        let fix = Fix { title: format!("Assign the value to `{}`", name.text()), edits: edits.into() };
        Some(QuickFix { fix, is_sure: procedure.params().filter(is_result).count() == 1 })
    }

    /// Gives another name to a variable or a parameter that hides an outer name, as C lets it.
    pub(super) fn rename_shadowing(self, diagnostic: &Diagnostic) -> Option<Fix> {
        let range = diagnostic.primary.place.range;
        let symbol = self.symbol(range)?;
        if !matches!(symbol.kind, SymbolKind::Local | SymbolKind::LocalConstant | SymbolKind::Parameter) {
            return None;
        }
        let (facts, start) = self.facts(range)?;
        let tokens = self.tokens();
        let name = self.fresh_variable(&symbol.name, &tokens, 0..tokens.len());
        let uses = facts.references.iter().filter(|reference| reference.symbol.site == symbol.site);
        let edits = uses.map(|reference| self.edit(reference.range + start, name.clone())).collect();
        Some(Fix { title: format!("Rename to `{name}`"), edits })
    }
}
