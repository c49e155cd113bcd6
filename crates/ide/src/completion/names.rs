//! Values, types, procedures and members, and the type that a place asks for.

use std::sync::Arc;

use cgis_hir::{
    Builtin, COMPONENT_LETTERS, INDEX_FUNCTIONS, ItemKind, Parameter, Signature, Symbol, SymbolKind as S,
    built_in_types, callable, callable_names, constant_symbols, control_symbols, field_symbols, interface_symbols,
    outer_values, struct_symbols,
};
use cgis_ir::{Base, Format, Type, Vector};
use cgis_syntax::{AstNode, SyntaxKind as K, SyntaxToken, ast, is_reserved};

use super::cursor::Region;
use super::snippets::CallForm;
use super::{Completer, CompletionKind, MAX_COMPLETIONS, snippets};

/// The most components of a swizzle.
const MAX_SWIZZLE: usize = 4;

impl<'a> Completer<'a> {
    /// The values that can be named here, the latest local first.
    pub(super) fn visible(&self) -> Vec<Arc<Symbol>> {
        let db = &self.analysis.db;
        let root = self.root;
        let at = self.cursor.typed.start();
        let last = self.cursor.previous.as_ref().map_or(at, |token| token.text_range().end());
        let mut values = Vec::new();
        if let Some((facts, start)) = self.facts {
            if self.cursor.region == Region::RunLine {
                return outer_values(db, root, &facts.item);
            }
            // A scope that the text leaves open ends at the last token.
            let is_open =
                self.cursor.previous.as_ref().is_some_and(|it| !matches!(it.kind(), K::RBrace | K::Semicolon));
            let holds = |scope: cgis_hir::TextRange| {
                scope.start() <= at
                    && (scope.end() > last
                        || scope.end() == last && is_open
                        || scope.end() == facts.item.range(db).end())
            };
            values.extend(facts.scopes.iter().rev().filter(|(_, it)| holds(*it + start)).map(|(it, _)| it.clone()));
        }
        if let Some(declared) = self.cursor.enclosing().find_map(ast::Var::cast).and_then(|var| var.name()) {
            values.retain(|symbol| symbol.name != declared.text());
        }
        // No bound sees a counter.
        if self.cursor.forall().is_none() {
            values.retain(|symbol| symbol.kind != S::Counter);
        }
        let is_earlier = |symbol: &&Arc<Symbol>| {
            let place = symbol.site.item.range(db);
            symbol.site.item.file != self.file || place.end() <= last && place.end() < at
        };
        let in_constant = matches!(self.cursor.region, Region::Items(_))
            && self.cursor.words.first().is_some_and(|it| it.text() == "const");
        let is_own = |symbol: &Arc<Symbol>| self.facts.is_some_and(|(facts, _)| facts.item == symbol.site.item);
        let is_listed_before = |symbol: &Arc<Symbol>| {
            let current = self.cursor.enclosing().find_map(ast::Var::cast).map(|var| var.syntax().text_range().start());
            current.is_some_and(|current| symbol.site.resolve(db).range.end() <= current)
        };
        let is_usable = |it: &&Arc<Symbol>| if is_own(it) { is_listed_before(it) } else { is_earlier(it) };
        let constants = constant_symbols(db, root).filter(|it| !in_constant || is_usable(it));
        // A local may have taken the name of a constant of the library.
        let constants: Vec<_> = constants.filter(|it| values.iter().all(|local| local.name != it.name)).collect();
        values.extend(constants.into_iter().cloned());
        if !matches!(self.cursor.region, Region::Body | Region::Steps) && !in_constant {
            values.extend(interface_symbols(db, root).cloned());
        }
        if self.cursor.region == Region::Control {
            values.extend(control_symbols(db, root).filter(|it| is_earlier(it) && !is_own(it)).cloned());
        }
        values
    }

    /// Offers the visible values that pass `test`.
    pub(super) fn values(&mut self, test: impl Fn(&Symbol) -> bool) {
        for symbol in self.visible().iter().filter(|symbol| test(symbol)) {
            self.offer_symbol(symbol);
        }
    }

    /// Offers every type.
    pub(super) fn types(&mut self) {
        let procedure = self.cursor.enclosing().find_map(ast::Procedure::cast);
        for variable in procedure.iter().flat_map(ast::Procedure::type_params) {
            self.offer(variable.text(), CompletionKind::Type);
        }
        let analysis = self.analysis;
        for symbol in struct_symbols(&analysis.db, self.root) {
            self.offer_symbol(symbol);
        }
        for (symbol, _) in self.importable(ItemKind::Struct) {
            self.offer_import(symbol);
        }
        for ty in self.built_in_types() {
            self.offer_word(&ty.to_string(), CompletionKind::Type);
        }
    }

    /// The built-in types that may stand here, and that no struct hides.
    fn built_in_types(&self) -> Vec<Type> {
        let structs: Vec<_> = struct_symbols(&self.analysis.db, self.root).collect();
        let is_free = |name: &str| !self.is_strict() && structs.iter().all(|own| own.name != name);
        built_in_types().filter(|ty| is_reserved(&ty.to_string()) || is_free(&ty.to_string())).collect()
    }

    /// Offers the procedures that pass `test`, to be written in this form.
    pub(super) fn callables(&mut self, test: impl Fn(&Symbol, Option<&Signature>) -> bool, form: CallForm) {
        let db = &self.analysis.db;
        let root = self.root;
        let form = if self.is_before_parenthesis() { CallForm::Name } else { form };
        // Only a procedure of steps may call itself.
        let own = if self.cursor.region != Region::Steps { self.facts.map(|(facts, _)| &facts.item) } else { None };
        let all = self.matching_callables("").into_iter().filter_map(|name| callable(db, root, name));
        let importable = self.importable(ItemKind::Procedure).into_iter().map(|it| (it, true));
        let all = all.map(|it| (it, false)).chain(importable);
        let fitting = all.filter(|((symbol, signature), _)| own != Some(&symbol.site.item) && test(symbol, *signature));
        for ((symbol, signature), needs_import) in fitting.take(MAX_COMPLETIONS) {
            let candidate = if needs_import { self.offer_import(symbol) } else { self.offer_symbol(symbol) };
            let Some((candidate, signature)) = candidate.zip(signature) else { continue };
            candidate.completion.snippet = snippets::call(&symbol.name, signature, form);
            candidate.ty = signature.params.last().and_then(|last| last.ty.clone());
        }
    }

    /// The procedures that match with `prefix` before their names; first those that start with what is typed.
    pub(super) fn matching_callables(&self, prefix: &str) -> Vec<&'a str> {
        let names = callable_names(&self.analysis.db, self.root);
        let matching = names.filter(|name| self.matches(prefix.bytes().chain(name.bytes())));
        let mut ranked: Vec<_> = matching.map(|name| (!self.starts(name), name)).collect();
        ranked.sort_unstable();
        ranked.into_iter().map(|(_, name)| name).collect()
    }

    /// Whether the word at the cursor has its arguments already.
    pub(super) fn is_before_parenthesis(&self) -> bool {
        let rest = self.file.text(&self.analysis.db).get(self.cursor.typed.end().into()..).unwrap_or_default();
        rest.trim_start_matches(|c: char| c.is_alphanumeric() || c == '_' || c == ' ').starts_with('(')
    }

    /// Offers what can go on an expression.
    pub(super) fn expression(&mut self) {
        let cursor = self.cursor;
        let kinds = self.cursor.kinds();
        let in_run_line = cursor.region == Region::RunLine;
        let first = cursor.words.first().map_or("", |first| first.text());
        let is_condition = in_run_line && matches!(first, "require" | "until");
        let after_operand = matches!(
            kinds.last(),
            Some(K::Ident | K::Int | K::Hex | K::Float | K::String | K::TrueKw | K::FalseKw | K::RParen | K::RBracket)
        );
        if after_operand && !(is_condition && kinds.len() == 1) {
            self.keywords(&["and", "or", "xor", "max", "min"]);
            return self.keywords(if in_run_line && first == "expect" { &["within"] } else { &[] });
        }
        let param = self.parameter();
        let expected = param.and_then(|param| param.ty.clone()).or_else(|| self.expected_by_operator());
        self.expected = expected.or((is_condition && kinds.len() == 1).then_some(Vector::BOOL.into()));
        let is_place = param.is_some_and(|param| param.flow.writes() || param.is_stream());
        for symbol in self.visible() {
            let Some(candidate) = self.offer_symbol(&symbol) else { continue };
            let owner = symbol.iterated().unwrap_or(&symbol);
            candidate.unfit = match param {
                Some(param) => !snippets::allows(owner, param.flow) || symbol.dimensions() != param.sizes.len(),
                None => symbol.kind == S::Stream && cursor.is_at_step(),
            };
        }
        if is_place {
            return;
        }
        for (symbol, _) in self.importable(ItemKind::Const) {
            self.offer_import(symbol);
        }
        if in_run_line && first == "each" {
            for signal in cgis_hir::Signal::ALL {
                self.offer_typed(signal.name(), CompletionKind::Variable, signal.ty());
            }
        }
        if in_run_line && !is_condition {
            let target = self
                .visible()
                .into_iter()
                .find(|it| cursor.words.iter().take(2).any(|word| word.text() == it.name.as_str()));
            // A `let` can serve any stream.
            let served = if first == "let" { self.visible() } else { Vec::from_iter(target) };
            let axes = served.iter().map(|it| it.dimensions()).max().unwrap_or(0);
            let positions = [["x", "u"], ["y", "v"], ["z", "w"]].into_iter().take(axes);
            let typed = positions.flat_map(|[whole, part]| [(whole, Vector::INT), (part, Vector::FLOAT)]);
            for (word, ty) in typed.chain((axes > 0).then_some(("random", Vector::FLOAT))) {
                self.offer_typed(word, CompletionKind::Variable, ty);
            }
        }
        if cursor.forall().is_some_and(|forall| forall.iterators().next().is_some()) {
            let dimensions = self.visible().iter().find_map(|it| Some(it.iterated()?.dimensions())).unwrap_or(2);
            for (name, axes) in INDEX_FUNCTIONS {
                if axes.iter().all(|&axis| usize::from(axis) < dimensions) {
                    self.offer_typed(name, CompletionKind::Function, Base::Int.times(axes.len() as u8));
                }
            }
        }
        if !self.is_strict() && !matches!(cursor.region, Region::Items(_)) {
            self.callables(|_, signature| signature.is_some_and(Signature::gives_value), CallForm::Value);
        }
        for builtin in Builtin::ALL {
            self.offer_word(builtin.name, CompletionKind::Function);
        }
        for word in ["true", "false"] {
            self.offer_typed(word, CompletionKind::Keyword, Vector::BOOL);
        }
        self.keywords(&["not"]);
        if !cursor.typed.is_empty() && !self.is_strict() {
            let db = &self.analysis.db;
            let root = self.root;
            for ty in self.built_in_types().iter().filter(|ty| ty.base().is_some_and(Base::is_number)) {
                if callable(db, root, &ty.to_string()).is_none() {
                    self.offer_word(&ty.to_string(), CompletionKind::Function);
                }
            }
        }
    }

    /// Offers what the length of an array is made of.
    pub(super) fn length(&mut self) {
        self.expected = Some(Vector::INT.into());
        self.values(|it| it.value().is_some_and(|value| value.ty.base() == Some(Base::Int)));
    }

    /// Offers what may follow the colon after a stream's sizes.
    pub(super) fn layouts(&mut self) {
        self.keywords(&["matrix", "vector"]);
        if self.cursor.region != Region::Steps {
            self.keywords(&["packing"]);
        }
        let declared = self.cursor.enclosing().find_map(ast::Declarator::cast).and_then(|it| it.name());
        let element = declared.and_then(|name| self.type_of(&[name.token()?])).and_then(|ty| ty.as_vector());
        let stores = |format: &Format| element.is_some_and(|ty| format.bases().contains(&ty.base));
        if !self.is_strict() {
            for format in Format::ALL.into_iter().filter(stores) {
                self.keywords(&[format.name()]);
            }
        }
    }

    fn offer_typed(&mut self, word: &str, kind: CompletionKind, ty: Vector) {
        if let Some(candidate) = self.offer_word(word, kind) {
            candidate.ty = Some(ty.into());
        }
    }

    /// The parameter whose argument starts at the cursor.
    fn parameter(&self) -> Option<&'a Parameter> {
        self.cursor.words.last().filter(|last| matches!(last.kind(), K::LParen | K::Comma))?;
        let (bracket, commas) = self.cursor.open_brackets().pop()?;
        callable(&self.analysis.db, self.root, self.cursor.callee(bracket)?.text())?.1?.params.get(commas)
    }

    /// The type that the last token asks for after it.
    fn expected_by_operator(&self) -> Option<Type> {
        let words = &self.cursor.words;
        match self.cursor.kinds()[..] {
            [.., K::IfKw | K::WhileKw, K::LParen] | [.., K::AndKw | K::OrKw | K::XorKw | K::NotKw] => {
                Some(Vector::BOOL.into())
            }
            [.., K::LBracket] => Some(Vector::INT.into()),
            [] | [.., K::LParen | K::Comma | K::Question | K::Semicolon] => None,
            _ => self.type_of(&words[..words.len() - 1]),
        }
    }

    /// The type of the operand that `words` end with.
    fn type_of(&self, words: &[SyntaxToken]) -> Option<Type> {
        let (last, rest) = words.split_last()?;
        if let Some((dot, base)) = rest.split_last()
            && dot.kind() == K::Dot
        {
            return match self.type_of(base)? {
                Type::Vector(vector) if last.text().len() <= MAX_SWIZZLE => {
                    Some(vector.base.times(last.text().len() as u8).into())
                }
                ty => ty.fields().iter().find(|field| field.name == last.text()).map(|field| field.ty.clone()),
            };
        }
        let named = self.visible().into_iter().find(|symbol| symbol.name == last.text());
        named.and_then(|symbol| symbol.ty.clone()).or_else(|| {
            let (facts, start) = self.facts?;
            let range = last.text_range();
            let declared = facts.references.iter().find(|it| it.range + start == range);
            let checked = facts.types.iter().find(|(it, _)| it.end() + start == range.end());
            declared.and_then(|it| it.symbol.ty.clone()).or(checked.map(|(_, ty)| ty.clone()))
        })
    }

    /// Offers the fields or the swizzles of what stands before the dot.
    pub(super) fn members(&mut self) {
        let words = &self.cursor.words;
        let analysis = self.analysis;
        let Some(ty) = self.type_of(&words[..words.len() - 1]) else { return };
        for field in field_symbols(&analysis.db, self.root, &ty) {
            self.offer_symbol(field);
        }
        let path = words.iter().rev().take_while(|it| matches!(it.kind(), K::Ident | K::Dot)).count();
        let owner = words[words.len() - path].text();
        let is_stream = self.visible().iter().any(|it| it.name == owner && it.dimensions() > 0);
        if let Some(vector) = ty.as_vector().filter(|vector| vector.width > 1 && !is_stream) {
            let mut holders = words.iter().last().into_iter().flat_map(SyntaxToken::parent_ancestors);
            let field = holders.next().filter(|it| it.prev_sibling_or_token().is_none());
            let is_target = field.and(holders.next()).is_some_and(|it| it.kind() == K::Assign);
            let is_mask = is_target || path == words.len() && words[1].kind() == K::Dot;
            self.swizzles(vector, is_mask);
        }
    }

    /// Offers what is typed and each longer swizzle by one letter, or at first each letter and each leading run.
    fn swizzles(&mut self, vector: Vector, is_mask: bool) {
        for letters in COMPONENT_LETTERS.map(|letters| &letters[..vector.width.into()]) {
            let mut all = vec![self.typed.to_owned()];
            all.extend(letters.chars().map(|letter| format!("{}{letter}", self.typed)));
            all.extend((self.typed.len() + 2..=letters.len()).map(|length| letters[..length].to_owned()));
            for swizzle in all.iter().filter(|it| (1..=MAX_SWIZZLE).contains(&it.len())) {
                let components: Option<Vec<usize>> = swizzle.chars().map(|letter| letters.find(letter)).collect();
                if components.is_some_and(|it| !is_mask || it.is_sorted_by(|a, b| a < b))
                    && let Some(candidate) = self.offer(swizzle, CompletionKind::Field)
                {
                    candidate.ty = Some(vector.base.times(swizzle.len() as u8).into());
                }
            }
        }
    }
}
